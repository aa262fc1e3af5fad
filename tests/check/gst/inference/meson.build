inference_suites = ['pictures', 'runtimes', 'loading', 'finding', 'following', 'streaming',
  'segmenting', 'real']
inference_gpu_suites = have_cuda_memory ? ['device'] : []

old_runtime = shared_module('old-runtime', 'old-runtime.c', include_directories: root_inc)

inference_test_sources = ['device.c', 'models.c', 'stage.c']
foreach name : inference_suites
  inference_test_sources += name + '.c'
endforeach
inference_tests_lib = static_library('sepinferencetests', inference_test_sources,
  c_args: '-DPORTRAIT="@0@"'.format(meson.project_source_root() / 'docs/images/regions.jpg'),
  dependencies: element_test_deps)

foreach backend : element_backends
  prefix = 'inference' + backend['suffix']
  runner = executable('test-' + prefix, 'main.c',
    link_with: [inference_tests_lib, element_tests_lib],
    kwargs: backend['args'])

  foreach name : backend['suite'] == 'gpu' ? inference_gpu_suites : inference_suites
    test(prefix + '-' + name, runner,
      env: ['CK_RUN_CASE=' + name, 'GST_TRACERS=leaks', 'OLD_RUNTIME=' + old_runtime.full_path()],
      depends: old_runtime,
      suite: backend['suite'],
      timeout: 300)
  endforeach
endforeach
