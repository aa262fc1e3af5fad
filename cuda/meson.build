cuda_option = get_option('cuda')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: cuda_option)
have_cuda = nvcc.found()

if have_cuda
  nvcc_version = run_command(nvcc, '--version', check: true).stdout()
  nvcc_version = nvcc_version.split('release ')[1].split(',')[0]
  have_cuda = cuda_option.require(nvcc_version.version_compare('>= 12'),
    error_message: 'it needs nvcc from CUDA 12 or later, not ' + nvcc_version).allowed()
endif

if have_cuda
  cuda_sources = files('backend.c', 'context.c', 'device.c', 'driver.c')
  kernel_sources = {}
  subdir('toolkit')
  subdir('convolve')
  subdir('denoise')

  foreach name, source : kernel_sources
    fatbin = custom_target(name + '.fatbin', input: source, kwargs: compile_kernel)
    cuda_sources += custom_target(name + '-image.c', input: fatbin, kwargs: embed_fatbin)
  endforeach
  summary('GPU backend', 'CUDA @0@ for @1@'.format(nvcc_version, ' '.join(cuda_archs)))
else
  cuda_headers_dep = declare_dependency()
  cuda_sources = files('unavailable.c')
  summary('GPU backend', 'none, so the plugin is CPU-only: ' +
    (cuda_option.disabled() ? 'the cuda option is disabled' : 'no nvcc of CUDA 12 or later found'))
endif

cuda_lib = static_library('sepcuda', cuda_sources,
  dependencies: [filter_dep, gmodule_dep, cuda_headers_dep],
  gnu_symbol_visibility: 'hidden')

cuda_dep = declare_dependency(link_with: cuda_lib, dependencies: [filter_dep, gmodule_dep])
