checker_lib = static_library('sepchecker', 'checker.c', dependencies: check_support_dep)

foreach name : ['cover', 'multirate', 'parts', 'promises', 'rows']
  test('filter-' + name,
    executable('test-filter-' + name, name + '.c', link_with: checker_lib,
      dependencies: check_support_dep),
    env: ['CK_FORK=no'],
    suite: 'filter',
    timeout: 300)
endforeach
