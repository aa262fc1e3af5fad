behaviour_lib = static_library('sepbehaviour', 'estimate.c', 'film.c', 'picture.c',
  link_with: cases_lib,
  dependencies: check_support_dep)

denoise_suites = {'cpu': 'denoise'}
if have_cuda
  denoise_suites += {'gpu': 'gpu'}
endif

foreach name, suite : denoise_suites
  test('denoise-' + name,
    executable('test-denoise-' + name, name + '.c',
      link_with: behaviour_lib,
      dependencies: check_support_dep),
    env: ['CK_FORK=no'],
    suite: suite,
    timeout: 300)
endforeach
