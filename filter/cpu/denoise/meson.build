filter_sources += files('denoiser.c')
