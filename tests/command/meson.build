if not have_tools or get_option('tests').disabled() or meson.is_cross_build()
  subdir_done()
endif

python = import('python').find_installation('/usr/bin/python3', modules: 'numpy', required: false)
if not python.found()
  subdir_done()
endif

foreach name : ['boxes', 'faces', 'pictures', 'safety', 'videos'] + (have_cuda_memory ? ['gpu'] : [])
  test('command-' + name, python, args: ['-B', files(name + '.py')], depends: cudasep,
    env: {'CUDASEP': cudasep.full_path(), 'GST_REGISTRY': meson.current_build_dir() / 'registry.bin'},
    suite: name == 'gpu' ? 'gpu' : 'command', timeout: 600)
endforeach
