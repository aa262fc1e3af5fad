# These run stock programs, which cannot load a plugin with sanitizers or for another machine.
if get_option('tests').disabled() or get_option('b_sanitize') != 'none' or meson.is_cross_build()
  subdir_done()
endif

test('includes', find_program('includes.py'), suite: 'project')
test('fetch', find_program('fetch.py'), suite: 'project', timeout: 120)
test('toolkits', find_program('toolkits'), suite: 'project', timeout: 120)

if find_program('gst-launch-1.0', required: false).found()
  docs_env = {
    'GST_PLUGIN_PATH': meson.project_build_root() / 'gst',
    'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
  }
  foreach name, gpu : {'docs': []} + (have_cuda_memory ? {'docs-gpu': ['gpu']} : {})
    test(name, find_program('pipelines.py'),
      args: [meson.project_source_root(), 'gpu' in gpu ? '--gpu' : []],
      depends: plugin, env: docs_env, protocol: 'tap', suite: ['project'] + gpu, timeout: 300)
  endforeach
  test('files', find_program('files.py'), args: meson.project_source_root() / 'README.md',
    depends: plugin, env: docs_env, protocol: 'tap', suite: 'project', timeout: 300)
  python = import('python').find_installation('/usr/bin/python3', modules: ['gi', 'numpy'],
    required: false)
  if python.found()
    test('recipes', python, args: files('recipes.py'),
      depends: plugin, env: docs_env, protocol: 'tap', suite: 'project', timeout: 300)
  endif
endif
