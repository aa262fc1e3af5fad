elements_sources += files(
  'gstcudasepbranch.c',
  'gstcudaseppairing.c',
  'gstcudaseppaths.c',
  'gstcudasepstream.c',
  'gstcudaseptask.c')
