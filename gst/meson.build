elements_deps = [cuda_dep, gst_dep, gst_base_dep, gst_video_dep]

elements_lib = static_library('sepelements', 'gstcudasepformat.c',
  dependencies: elements_deps,
  gnu_symbol_visibility: 'hidden')

# For tests and benchmarks, which reach below the elements.
elements_dep = declare_dependency(link_with: elements_lib, dependencies: elements_deps)
