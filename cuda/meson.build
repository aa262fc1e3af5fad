have_cuda = false
cuda_headers_dep = declare_dependency()
cuda_sources = files('unavailable.c')

cuda_lib = static_library('sepcuda', cuda_sources,
  dependencies: [filter_dep, gmodule_dep, cuda_headers_dep],
  gnu_symbol_visibility: 'hidden')

cuda_dep = declare_dependency(link_with: cuda_lib, dependencies: [filter_dep, gmodule_dep])
