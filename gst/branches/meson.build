elements_sources += files(
  'gstcudasepannotation.c',
  'gstcudasepbacklog.c',
  'gstcudasepbranch.c',
  'gstcudasepmetas.c',
  'gstcudaseppairing.c',
  'gstcudasepstream.c')
