# A registry without plugins, so that no stand-in driver leaves its mark on a shared one.
unusable = executable('unusable', 'unusable.c', dependencies: check_support_dep)
unusable_env = {
  'GST_PLUGIN_SYSTEM_PATH_1_0': '',
  'GST_REGISTRY': meson.current_build_dir() / 'unusable-registry.bin',
}

if not have_cuda
  test('built-without-cuda', unusable, args: ['built without CUDA'], env: unusable_env,
    suite: 'cuda')
  subdir_done()
endif

subdir('convolve')
subdir('denoise')
subdir('stand-in')

causes = {
  'no-driver': {'folder': unloadable_dir, 'message': 'driver.*libcuda.so.1'},
  'no-device': {'devices': '0', 'message': 'no CUDA-capable device'},
  'bad-device-id': {'id': '3', 'message': 'device 3'},
  'driver-too-old': {'version': '11040', 'message': '11\\.4'},
}
gst_inspect = find_program(gst_dep.get_variable('toolsdir') / 'gst-inspect-1.0', required: false)

foreach name, cause : causes
  driver_env = environment(unusable_env + {
    'STAND_IN_DEVICES': cause.get('devices', '1'),
    'STAND_IN_VERSION': cause.get('version', '99000'),
  })
  # Meson puts the folder of a library that a test depends on first on the path.
  driver = 'folder' in cause ? [] : [stand_in]
  driver_env.prepend('LD_LIBRARY_PATH', cause.get('folder', stand_in_dir))
  test(name, unusable, args: [cause['message'], cause.get('id', [])],
    depends: driver, env: driver_env, suite: 'cuda')

  # A stock program cannot load a plugin built with sanitizers.
  if gst_inspect.found() and get_option('b_sanitize') == 'none'
    test(name + '-inspect', gst_inspect,
      args: ['--gst-plugin-load=' + plugin.full_path(), '--no-colors', 'cudasepconv'],
      depends: [plugin, driver], env: driver_env, suite: 'cuda')
  endif
endforeach

test('cards', executable('cards', 'cards.c', c_args: cuda_args,
    dependencies: [check_support_dep, cuda_headers_dep]),
  depends: stand_in, suite: 'cuda',
  env: {'LD_LIBRARY_PATH': stand_in_dir, 'STAND_IN_DEVICES': '1', 'STAND_IN_VERSION': '99000'})

rig_args = ['-DHAVE_CUDA_MEMORY=@0@'.format(have_cuda_memory.to_int())]
rig_deps = [check_support_dep, cuda_headers_dep, gst_cuda_dep,
  dependency('gstreamer-app-1.0', version: gst_req)]
rig_lib = static_library('seprig', 'clip.c', 'footprint.c', 'injector.c', 'ledger.c', 'rig.c',
  'soak-stream.c', have_cuda_memory ? 'device.c' : [],
  c_args: rig_args, dependencies: rig_deps)
rig_dep = declare_dependency(compile_args: rig_args, link_with: rig_lib, dependencies: rig_deps)

gpu_tests = ['capture', 'faults', 'lifetime', 'pinned', 'soak']
if have_cuda_memory
  gpu_tests += ['contexts', 'cudamemory', 'nvdec', 'ordering']
endif

foreach name : gpu_tests
  test(name, executable(name, name + '.c', dependencies: rig_dep),
    args: name == 'soak' ? ['10'] : [],
    is_parallel: name not in ['lifetime', 'soak'],
    suite: ['cuda', 'gpu'], timeout: name == 'nvdec' ? 900 : 300)
endforeach
