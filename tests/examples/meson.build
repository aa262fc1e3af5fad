gst_app_dep = dependency('gstreamer-app-1.0', version: gst_req, required: get_option('examples'))
gst_controller_dep = dependency('gstreamer-controller-1.0', version: gst_req,
  required: get_option('examples'))
if not (gst_app_dep.found() and gst_controller_dep.found())
  subdir_done()
endif

# Like any application, these find the plugin through the registry.
example_deps = [gst_app_dep, gst_controller_dep, gst_video_dep]
example_env = {
  'GST_PLUGIN_PATH': meson.project_build_root() / 'gst',
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
}

foreach name : ['appsrc-pinned', 'roi-probe']
  test(name, executable(name, name + '.c', dependencies: example_deps),
    depends: plugin, env: example_env, suite: 'examples', timeout: 120)
endforeach

if have_cuda_memory
  test('shared-context',
    executable('shared-context', 'shared-context.c', dependencies: [example_deps, gst_cuda_dep]),
    depends: plugin, env: example_env, suite: ['examples', 'gpu'], timeout: 120)
endif

test('static-link',
  executable('static-link', 'subproject/static-link.c', dependencies: elements_dep),
  env: {'GST_REGISTRY': meson.current_build_dir() / 'static-registry.bin'},
  suite: 'examples', timeout: 120)

# Neither of these gains from a sanitizer: Python cannot load its plugin, and the other builds anew.
if get_option('b_sanitize') == 'none' and not meson.is_cross_build()
  foreach name, modules : {'blur': ['gi'], 'redact': ['gi', 'numpy']}
    python = import('python').find_installation('/usr/bin/python3', modules: modules,
      required: false)
    if python.found()
      test('python-' + name, python, args: files(name + '.py'),
        depends: plugin, env: example_env, suite: 'examples', timeout: 120)
    endif
  endforeach

  # Without the kernels, which take minutes to compile.
  test('subproject', find_program('build-subproject'),
    args: ['-Dbuildtype=plain', '-Dcudasepconv:cuda=disabled'],
    env: {'GST_REGISTRY': meson.current_build_dir() / 'static-registry.bin'},
    suite: ['examples', 'packaging'], timeout: 300)
endif
