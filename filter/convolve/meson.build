filter_sources += files('plan.c', 'taps.c')

subdir('cpu')
