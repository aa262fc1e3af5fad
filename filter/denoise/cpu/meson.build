filter_sources += files('denoiser.c')

denoise_passes = {'c': []}
if host_machine.cpu_family() == 'x86_64'
  denoise_passes += {'avx2': ['-DSEP_DENOISE_AVX2', '-mavx2', '-mfma']}
elif host_machine.cpu_family() == 'aarch64'
  denoise_passes += {'neon': ['-DSEP_DENOISE_NEON']}
endif

foreach name, args : denoise_passes
  filter_libs += static_library('sepdenoise-' + name, 'passes.c',
    c_args: vectorize_args + args,
    override_options: vectorize_options,
    include_directories: root_inc,
    dependencies: m_dep,
    gnu_symbol_visibility: 'hidden')
endforeach
