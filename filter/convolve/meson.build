filter_sources += files('bins.c', 'boxes.c', 'combine.c', 'deep-taps.c', 'footprint.c',
  'plan.c', 'precision.c', 'resamplers.c', 'taps.c')

subdir('cpu')
