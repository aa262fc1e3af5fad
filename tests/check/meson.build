gst_check_dep = dependency('gstreamer-check-1.0', version: gst_req, required: get_option('tests'))
if not gst_check_dep.found()
  subdir_done()
endif

subdir('support')
subdir('filter/convolve')
subdir('filter/denoise')
subdir('gst')
subdir('gst/meta')
subdir('gst/regions')
subdir('gst/attach')
subdir('cuda')
