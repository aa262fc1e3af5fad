filter_sources += files('forms.c', 'plan.c', 'resamplers.c', 'sectors.c', 'taps.c')

subdir('cpu')
