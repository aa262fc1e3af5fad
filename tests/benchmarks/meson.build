if get_option('benchmarks').disable_auto_if(meson.is_subproject()).disabled()
  subdir_done()
endif

benchmark_sources = files('cpu.c', 'denoise.c', 'in-place.c', 'inference.c', 'load.c', 'main.c',
  'peers.c', 'planner.c', 'report.c', 'stream.c')
benchmark_deps = [elements_dep]
benchmark_args = []

if have_cuda
  benchmark_sources += files('decoders.c', 'element.c', 'gpu.c', 'kernels.c')
  benchmark_sources += custom_target('plain_copy-image.c', kwargs: embed_fatbin,
    input: custom_target('plain_copy.fatbin', kwargs: compile_kernel, input: 'plain_copy.cu'))
  benchmark_deps += cuda_headers_dep
  benchmark_args += '-DHAVE_CUDA'

  npp_prefix = get_option('npp-prefix')
  npp_headers_dep = declare_dependency(compile_args: ['-isystem', npp_prefix / 'include'])
  npp_dep = cc.find_library('nppif',
    dirs: [npp_prefix / 'lib64', npp_prefix / 'lib'], required: get_option('npp'))
  if npp_dep.found() and cc.check_header('nppi_filtering_functions.h',
      dependencies: [npp_headers_dep, cuda_headers_dep], required: get_option('npp'))
    benchmark_sources += files('npp.c')
    benchmark_deps += [npp_dep, npp_headers_dep]
    benchmark_args += '-DHAVE_NPP'
  endif
endif

opencv_dep = dependency('opencv4', include_type: 'system', required: get_option('opencv'))
if opencv_dep.found() and add_languages('cpp', native: false, required: get_option('opencv'))
  benchmark_sources += files('opencv.cpp')
  benchmark_deps += opencv_dep
  benchmark_args += '-DHAVE_OPENCV'
endif

benchmark_program = executable('cudasepconv-benchmark', benchmark_sources,
  c_args: benchmark_args,
  dependencies: benchmark_deps)

benchmark('tables', benchmark_program, timeout: 600)
# Without OpenGL, whose elements crash in GStreamer 1.20 where there is no display.
test('benchmark-runs', benchmark_program, args: '--quick', env: {'GST_GL_PLATFORM': 'none'},
  suite: 'benchmarks', timeout: 120)
