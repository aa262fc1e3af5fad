filtering_suites = ['filtering', 'recipes']
branch_suites = ['metas', 'passage', 'pairing', 'interruptions', 'pipelines'] + filtering_suites

branch_test_sources = ['joint.c']
foreach name : branch_suites
  branch_test_sources += name + '.c'
endforeach
branch_tests_lib = static_library('sepbranchtests', branch_test_sources,
  c_args: '-DPORTRAIT="@0@"'.format(meson.project_source_root() / 'docs/images/regions.jpg'),
  dependencies: element_test_deps)

foreach backend : have_cuda ? ['cpu', 'cuda'] : ['cpu']
  prefix = backend == 'cpu' ? 'branches' : 'branches-gpu'
  runner = executable('test-' + prefix, 'main.c',
    c_args: '-DTEST_BACKEND="@0@"'.format(backend),
    link_args: '-lc', # for the reason given one folder up
    link_with: [branch_tests_lib, element_tests_lib],
    dependencies: element_test_deps)

  foreach name : backend == 'cpu' ? branch_suites : filtering_suites
    test(prefix + '-' + name, runner,
      env: ['CK_RUN_CASE=' + name, 'GST_TRACERS=leaks'],
      suite: backend == 'cpu' ? 'elements' : 'gpu',
      timeout: 300)
  endforeach
endforeach
