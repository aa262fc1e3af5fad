cases_lib = static_library('sepcases', 'cases.c', dependencies: check_support_dep)

foreach name : ['parts', 'promises', 'rows']
  test('filter-' + name,
    executable('test-filter-' + name, name + '.c',
      link_with: cases_lib,
      dependencies: check_support_dep),
    env: ['CK_FORK=no'],
    suite: 'filter',
    timeout: 300)
endforeach

if have_cuda
  test('filter-gpu',
    executable('test-filter-gpu', 'gpu.c',
      link_with: cases_lib,
      dependencies: [check_support_dep, cuda_headers_dep]),
    suite: 'gpu',
    timeout: 300)
endif
