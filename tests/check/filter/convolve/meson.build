checker_lib = static_library('sepchecker', 'checker.c', dependencies: check_support_dep)

foreach name : ['cover', 'deep', 'multirate', 'parts', 'promises', 'rows']
  test('filter-' + name,
    executable('test-filter-' + name, name + '.c', link_with: checker_lib,
      dependencies: check_support_dep),
    env: ['CK_FORK=no'],
    suite: 'filter',
    timeout: 300)
endforeach

foreach on_gpu : have_cuda ? [false, true] : [false]
  name = on_gpu ? 'filter-gpu-in-place' : 'filter-in-place'
  test(name,
    executable('test-' + name, 'in-place.c', c_args: '-DON_GPU=@0@'.format(on_gpu.to_int()),
      dependencies: check_support_dep),
    env: ['CK_FORK=no'],
    suite: on_gpu ? 'gpu' : 'filter',
    timeout: 300)
endforeach
