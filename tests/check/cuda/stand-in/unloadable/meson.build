# An empty file stops the search for a driver, also on a machine that has one.
configure_file(output: 'libcuda.so.1', command: ['true'], capture: true)
unloadable_dir = meson.current_build_dir()
