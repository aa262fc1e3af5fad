# Both are named libcuda.so.1, so each has a folder to itself.
stand_in = shared_library('cuda', 'libcuda.c',
  soversion: '1',
  dependencies: [filter_dep.partial_dependency(compile_args: true, includes: true), glib_dep,
    cuda_headers_dep])
stand_in_dir = meson.current_build_dir()

subdir('unloadable')
