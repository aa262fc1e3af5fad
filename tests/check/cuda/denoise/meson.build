test('denoise-gpu',
  executable('test-denoise-gpu', 'bytes.c', link_with: behaviour_lib, dependencies: check_support_dep),
  suite: 'gpu',
  timeout: 300)
