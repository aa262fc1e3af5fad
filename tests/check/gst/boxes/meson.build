test('holding', executable('test-holding', 'holding.c', dependencies: check_support_dep),
  suite: 'elements')

box_suites = ['matching', 'neighbours', 'styles', 'timing']
box_tests_lib = static_library('sepboxtests', 'board.c', 'matching.c', 'neighbours.c', 'styles.c',
  'timing.c',
  dependencies: element_test_deps)

foreach backend : have_cuda ? ['cpu', 'cuda'] : ['cpu']
  prefix = backend == 'cpu' ? 'boxes' : 'boxes-gpu'
  runner = executable('test-' + prefix, 'main.c',
    c_args: '-DTEST_BACKEND="@0@"'.format(backend),
    # First, because some builds of libgstcheck 1.20 export a clock_gettime that stands still.
    link_args: '-lc',
    link_with: [box_tests_lib, element_tests_lib],
    dependencies: element_test_deps)

  foreach name : box_suites
    test(prefix + '-' + name, runner,
      env: ['CK_RUN_CASE=' + name, 'GST_TRACERS=leaks'],
      suite: backend == 'cpu' ? 'elements' : 'gpu',
      timeout: 300)
  endforeach
endforeach
