gst_analytics_dep = dependency('gstreamer-analytics-1.0', version: '>= 1.24',
  required: get_option('analytics'))
summary('GstAnalytics', gst_analytics_dep.found(), bool_yn: true)
if gst_analytics_dep.found()
  elements_deps += declare_dependency(
    compile_args: ['-DHAVE_ANALYTICS', '-DGST_USE_UNSTABLE_API'],
    dependencies: gst_analytics_dep)
endif

elements_sources += files(
  'gstcudasepannouncement.c',
  'gstcudasepdetections.c',
  'gstcudasepgeometry.c',
  'gstcudasepmaskreader.c',
  'gstcudasepmetas.c',
  'gstcudasepwritable.c')
