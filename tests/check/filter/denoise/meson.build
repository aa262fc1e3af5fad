behaviour_lib = static_library('sepbehaviour', 'arithmetic.c', 'cameras.c', 'estimate.c', 'film.c',
  'light.c', 'picture.c', 'reference-filter.c', 'reference-light.c', 'reference-motion.c',
  'reference-noise.c', 'reference-tracks.c',
  dependencies: check_support_dep)

test('denoise-cpu',
  executable('test-denoise-cpu', 'cpu.c', link_with: behaviour_lib, dependencies: check_support_dep),
  env: ['CK_FORK=no'],
  suite: 'denoise',
  timeout: 300)
