project('cudasepconv', 'c',
  version: '0.2.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
gst_req = '>= 1.20'

glib_dep = dependency('glib-2.0')
gmodule_dep = dependency('gmodule-no-export-2.0')
gst_dep = dependency('gstreamer-1.0', version: gst_req)
gst_base_dep = dependency('gstreamer-base-1.0', version: gst_req)
gst_video_dep = dependency('gstreamer-video-1.0', version: gst_req)
m_dep = cc.find_library('m', required: false)

# Contraction would make the bytes depend on the compiler and the processor.
add_project_arguments('-ffp-contract=off', '-DG_LOG_DOMAIN="cudasepconv"', language: 'c')
add_project_arguments(
  cc.get_supported_arguments('-Wmissing-prototypes', '-Wshadow', '-Wvla', '-Wwrite-strings'),
  language: 'c')
# In full, debugging information would add half to the plugin's size. Line numbers are enough for a
# backtrace; --buildtype=debug or -Dc_args=-g2 adds the variables.
if get_option('buildtype') == 'debugoptimized' and get_option('debug')
  add_project_arguments(cc.get_supported_arguments('-g1', '-gno-column-info'), language: 'c')
endif
add_project_link_arguments(cc.get_supported_link_arguments('-gz'), language: 'c')

root_inc = include_directories('.')

subdir('filter')
subdir('cuda')
subdir('infer')
subdir('gst')
subdir('tools')
subdir('tests')
