filter_sources = files('backend.c', 'cpu/backend.c', 'cpu/instructions.c', 'copy.c', 'poller.c',
  'workers.c')
filter_libs = []

# The compiler vectorizes the loops that work sample by sample. For that it needs -O3, and must be
# allowed to compute both sides of a condition and to set no errno. None of these changes a result.
vectorize_args = ['-fno-trapping-math', '-fno-math-errno']
vectorize_options = get_option('optimization') in ['2', 's'] ? ['optimization=3'] : []

subdir('convolve')
subdir('denoise')

filter_lib = static_library('sepfilter', filter_sources,
  include_directories: root_inc,
  dependencies: [glib_dep, m_dep],
  link_with: filter_libs,
  gnu_symbol_visibility: 'hidden')

filter_dep = declare_dependency(
  link_with: filter_lib,
  include_directories: root_inc,
  dependencies: [glib_dep, m_dep])
