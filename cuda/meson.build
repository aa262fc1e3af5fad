subdir('toolkit')

if have_cuda
  cuda_sources = files('backend.c', 'context.c', 'device.c', 'driver.c')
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
endif

cuda_lib = static_library('sepcuda', cuda_sources,
  dependencies: [filter_dep, gmodule_dep, cuda_headers_dep],
  gnu_symbol_visibility: 'hidden')

cuda_dep = declare_dependency(link_with: cuda_lib, dependencies: [filter_dep, gmodule_dep])
