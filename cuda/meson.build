subdir('toolkit')

if have_cuda
  cuda_sources = files('backend.c', 'context.c', 'device.c', 'driver.c')
  # The 0 keeps the list from being empty.
  cuda_args = ['-DSEP_MACHINE_CODE_ARCHS=' + ','.join(['0'] + machine_code_archs)]
  kernel_sources = {}
  subdir('convolve')
  subdir('denoise')

  foreach name, source : kernel_sources
    fatbin = custom_target(name + '.fatbin', input: source, kwargs: compile_kernel)
    cuda_sources += custom_target(name + '-image.c', input: fatbin, kwargs: embed_fatbin)
  endforeach
else
  cuda_headers_dep = declare_dependency()
  cuda_sources = files('unavailable.c')
  cuda_args = []
endif

cuda_lib = static_library('sepcuda', cuda_sources,
  c_args: cuda_args,
  dependencies: [filter_dep, gmodule_dep, cuda_headers_dep],
  gnu_symbol_visibility: 'hidden')

cuda_dep = declare_dependency(link_with: cuda_lib, dependencies: [filter_dep, gmodule_dep])
