check_support_deps = [elements_dep, gst_check_dep]

check_support_lib = static_library('sepchecksupport', 'cases.c', 'elements.c', 'frames.c', 'gpu.c',
  'lineup.c', 'reference.c', 'reference-cover.c',
  dependencies: check_support_deps)

check_support_dep = declare_dependency(
  link_with: check_support_lib,
  dependencies: check_support_deps)
