test('guided', executable('test-guided', 'guided.c', dependencies: [infer_dep, gst_check_dep]),
  suite: 'infer')
