filtering_suites = ['filtering', 'recipes']
branch_suites = ['metas', 'mark', 'masks', 'passage', 'pairing', 'live', 'interruptions',
  'pipelines', 'hiding', 'sweep'] + filtering_suites

branch_test_sources = ['actors.c', 'joint.c']
foreach name : branch_suites
  branch_test_sources += name + '.c'
endforeach
branch_tests_lib = static_library('sepbranchtests', branch_test_sources,
  c_args: '-DPORTRAIT="@0@"'.format(meson.project_source_root() / 'docs/images/regions.jpg'),
  dependencies: element_test_deps)

foreach backend : element_backends
  prefix = 'attach' + backend['suffix']
  runner = executable('test-' + prefix, 'main.c',
    link_with: [branch_tests_lib, element_tests_lib],
    kwargs: backend['args'])

  foreach name : backend['suite'] == 'gpu' ? filtering_suites : branch_suites
    test(prefix + '-' + name, runner,
      env: ['CK_RUN_CASE=' + name, 'GST_TRACERS=leaks'],
      suite: backend['suite'],
      timeout: 300)
  endforeach
endforeach
