elements_sources += files(
  'gstcudasepannotation.c',
  'gstcudasepbacklog.c',
  'gstcudasepbranch.c',
  'gstcudaseppairing.c',
  'gstcudasepstream.c')
