cuda_memory = get_option('cuda-memory').require(have_cuda,
  error_message: 'CUDAMemory needs the GPU backend')
gst_cuda_library_dep = dependency('gstreamer-cuda-1.0', version: '>= 1.22', required: cuda_memory)
gst_cuda_dep = declare_dependency(
  compile_args: '-DGST_USE_UNSTABLE_API',
  dependencies: [gst_cuda_library_dep, cuda_headers_dep])

# Its headers include the toolkit's cudaGL.h and OpenGL's gl.h, which may be missing.
have_cuda_memory = gst_cuda_library_dep.found() and cc.check_header('gst/cuda/gstcudautils.h',
  dependencies: gst_cuda_dep, required: cuda_memory)
if not have_cuda_memory
  gst_cuda_dep = declare_dependency()
endif
summary('CUDAMemory', have_cuda_memory, bool_yn: true)

elements_sources = files(
  'gstcudasepallocation.c',
  'gstcudasepattach.c',
  'gstcudasepbase.c',
  'gstcudasepcaps.c',
  'gstcudasepconv.c',
  'gstcudasepdenoise.c',
  'gstcudasepdevice.c',
  'gstcudasepenums.c',
  'gstcudasepflight.c',
  'gstcudasepformat.c',
  have_cuda_memory ? 'gstcudasepinterop.c' : 'gstcudasepinterop-none.c',
  'gstcudasepmapping.c',
  'gstcudasepnegotiation.c',
  'gstcudasepneighbours.c',
  'gstcudaseppinned.c',
  'gstcudasepplanner.c',
  'gstcudasepqueue.c',
  'gstcudasepredact.c',
  'gstcudasepstats.c',
  'gstcudasepvalues.c',
  'plugin.c')

elements_deps = [cuda_dep, gst_dep, gst_base_dep, gst_video_dep, gst_cuda_dep]

subdir('boxes')
subdir('branches')

plugins_install_dir = get_option('libdir') / 'gstreamer-1.0'
install_static_plugin = get_option('default_library') != 'shared'

elements_lib = static_library('gstcudasepconv', elements_sources,
  c_args: [
    '-DHAVE_CUDA_MEMORY=@0@'.format(have_cuda_memory.to_int()),
    '-DORIGIN="@0@"'.format(get_option('package-origin')),
    '-DPACKAGE="@0@"'.format(meson.project_name()),
    '-DVERSION="@0@"'.format(meson.project_version())],
  dependencies: elements_deps,
  gnu_symbol_visibility: 'hidden',
  install: install_static_plugin,
  install_dir: plugins_install_dir)

plugin = shared_module('gstcudasepconv',
  objects: elements_lib.extract_all_objects(recursive: false),
  dependencies: elements_deps,
  install: true,
  install_dir: plugins_install_dir)

# For whoever links the plugin in and calls GST_PLUGIN_STATIC_REGISTER (cudasepconv): tests,
# benchmarks, and a parent project, which finds it as dependency('gstcudasepconv').
elements_dep = declare_dependency(link_with: elements_lib, dependencies: elements_deps)
meson.override_dependency('gstcudasepconv', elements_dep)

if install_static_plugin
  import('pkgconfig').generate(elements_lib,
    description: 'The cudasepconv GStreamer plugin, for static linking',
    install_dir: plugins_install_dir / 'pkgconfig')
endif
