filter_sources += files('history.c')

subdir('cpu')
