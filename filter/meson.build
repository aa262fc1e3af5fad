filter_sources = files('backend.c', 'plan.c', 'taps.c', 'workers.c')
filter_libs = []

subdir('cpu')

filter_lib = static_library('sepfilter', filter_sources,
  include_directories: root_inc,
  dependencies: [glib_dep, m_dep],
  link_with: filter_libs,
  gnu_symbol_visibility: 'hidden')

filter_dep = declare_dependency(
  link_with: filter_lib,
  include_directories: root_inc,
  dependencies: [glib_dep, m_dep])
