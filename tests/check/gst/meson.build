element_suites = ['base/backends', 'base/buffers', 'base/caps', 'base/flow', 'base/in-place',
  'base/stock', 'base/surgery', 'memory/pools', 'checksums', 'denoise', 'pipelines', 'pixels', 'properties',
  'regions']
element_test_deps = [check_support_dep, dependency('gstreamer-controller-1.0', version: gst_req)]

element_test_sources = ['decoder.c', 'fixture.c']
foreach name : element_suites
  element_test_sources += name + '.c'
endforeach
element_tests_lib = static_library('sepelementtests', element_test_sources,
  dependencies: element_test_deps)

# Few machines have a decimal-comma locale installed, so the build compiles one.
localedef = find_program('localedef', required: false)
locale_env = []
locale_targets = []
if localedef.found() and import('fs').exists('/usr/share/i18n/locales/de_DE')
  locale_env = ['LOCPATH=' + meson.current_build_dir()]
  locale_targets = custom_target('de_DE',
    output: 'de_DE',
    command: [localedef, '-i', 'de_DE', '-f', 'ISO-8859-1', '@OUTPUT@'])
else
  warning('The decimal-comma test is left out: it needs the sources of the locales.')
endif

# With the whole stacks that LeakSanitizer's suppressions need, its hundreds of pipelines take
# minutes. GStreamer's tracer still finds leaked objects.
suite_env = {'stock': ['ASAN_OPTIONS=detect_leaks=0']}

# This folder and those in it build their tests once for each of these.
element_backends = []
foreach name : have_cuda ? ['cpu', 'cuda'] : ['cpu']
  element_backends += {
    'suffix': name == 'cpu' ? '' : '-gpu',
    'suite': name == 'cpu' ? 'elements' : 'gpu',
    'args': {
      'c_args': '-DTEST_BACKEND="@0@"'.format(name),
      # First, because some builds of libgstcheck 1.20 export a clock_gettime that stands still.
      'link_args': '-lc',
      'dependencies': element_test_deps,
    },
  }
endforeach

foreach backend : element_backends
  prefix = 'elements' + backend['suffix']
  runner = executable('test-' + prefix, 'main.c',
    link_with: element_tests_lib,
    kwargs: backend['args'])

  foreach path : element_suites
    name = path.split('/')[-1]
    test(prefix + '-' + name, runner,
      env: ['CK_RUN_CASE=' + name, 'GST_TRACERS=leaks'] + locale_env + suite_env.get(name, []),
      depends: locale_targets,
      suite: backend['suite'],
      timeout: 300)
  endforeach
endforeach
