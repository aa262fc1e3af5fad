subdir('check')
subdir('command')
subdir('examples')
subdir('benchmarks')
subdir('project')

foreach tool : ['memcheck', 'racecheck']
  add_test_setup(tool,
    exe_wrapper: ['compute-sanitizer', '--tool', tool, '--error-exitcode', '1'],
    env: {'CUDASEPCONV_TEST_QUICK': '1', 'CUDASEPCONV_REQUIRE_GPU': '1'})
endforeach
