foreach name : ['parts', 'promises', 'rows']
  test('filter-' + name,
    executable('test-filter-' + name, name + '.c', dependencies: check_support_dep),
    env: ['CK_FORK=no'],
    suite: 'filter',
    timeout: 300)
endforeach
