subdir('check')
subdir('examples')
subdir('benchmarks')
