install_data('cudasep-fetch', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')

tools_deps = [dependency('gstreamer-app-1.0', required: get_option('tools'))]
# FFmpeg 4.4 and libvips 8.12 are those of Ubuntu 22.04.
foreach name, version : {'libavformat': '58.76', 'libavcodec': '58.134', 'libavutil': '56.70',
    'libswscale': '5.9', 'libswresample': '3.9', 'vips': '8.12'}
  tools_deps += dependency(name, version: '>= ' + version, include_type: 'system',
    required: get_option('tools'))
endforeach

have_tools = true
foreach found : tools_deps
  have_tools = have_tools and found.found()
endforeach
summary('The command cudasep', have_tools, bool_yn: true)
if not have_tools
  subdir_done()
endif

# The plugin is linked in, so that the command runs wherever it is installed.
cudasep = executable('cudasep',
  files(
    'boxes/csv.c', 'boxes/record.c', 'boxes/review.c', 'boxes/rows.c', 'boxes/timeline.c',
    'picture/formats.c', 'picture/picture.c', 'picture/tags.c',
    'video/clip.c', 'video/containers.c', 'video/decoder.c', 'video/display.c', 'video/encoder.c',
    'video/filtered.c', 'video/frames.c', 'video/layout.c', 'video/nvdec.c', 'video/reader.c',
    'video/sound.c', 'video/subtitles.c', 'video/tags.c', 'video/track.c', 'video/video.c',
    'video/writer.c',
    'console.c', 'job.c', 'main.c', 'mask.c', 'options.c', 'output.c', 'pipeline.c', 'plan.c',
    'properties.c', 'task.c', 'values.c'),
  c_args: ['-D_GNU_SOURCE', '-DVERSION="@0@"'.format(meson.project_version())],
  dependencies: [elements_dep, tools_deps],
  install: true)

install_man('cudasep.1')
install_data('cudasep.bash', rename: 'cudasep',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions')
