infer_lib = static_library('sepinfer',
  'faces.c', 'guided.c', 'model.c', 'motion.c', 'picture.c', 'runtime.c', 'segmenter.c',
  'tracker.c',
  c_args: vectorize_args,
  override_options: vectorize_options,
  include_directories: root_inc,
  dependencies: [glib_dep, gmodule_dep, m_dep],
  gnu_symbol_visibility: 'hidden')

infer_dep = declare_dependency(
  link_with: infer_lib,
  include_directories: root_inc,
  dependencies: [glib_dep, gmodule_dep, m_dep])
