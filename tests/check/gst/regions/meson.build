test('holding', executable('test-holding', 'holding.c', dependencies: check_support_dep),
  suite: 'elements')

box_suites = ['masks', 'matching', 'neighbours', 'remnants', 'styles', 'timing']
box_tests_lib = static_library('sepboxtests', 'board.c', 'masks.c', 'matching.c', 'neighbours.c',
  'remnants.c', 'styles.c', 'timing.c',
  dependencies: element_test_deps)

foreach backend : element_backends
  prefix = 'regions' + backend['suffix']
  runner = executable('test-' + prefix, 'main.c',
    link_with: [box_tests_lib, element_tests_lib],
    kwargs: backend['args'])

  foreach name : box_suites
    test(prefix + '-' + name, runner,
      env: ['CK_RUN_CASE=' + name, 'GST_TRACERS=leaks'],
      suite: backend['suite'],
      timeout: 300)
  endforeach
endforeach
