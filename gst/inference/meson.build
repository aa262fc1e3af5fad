elements_sources += files(
  'gstcudasepinference.c',
  'gstcudaseplookahead.c',
  'gstcudaseppicture.c')
elements_deps += infer_dep
