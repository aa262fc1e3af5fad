elements_sources = files(
  'gstcudasepattach.c',
  'gstcudasepconv.c',
  'gstcudasepdenoise.c',
  'gstcudasepdetect.c',
  'gstcudasepenums.c',
  'gstcudasepredact.c',
  'gstcudasepsegment.c',
  'plugin.c')
elements_deps = [cuda_dep, gst_dep, gst_base_dep, gst_video_dep]

# Each folder includes only those before it.
subdir('memory')
subdir('meta')
subdir('base')
subdir('regions')
subdir('attach')
subdir('inference')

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
