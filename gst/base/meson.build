elements_sources += files(
  'gstcudasepbase.c',
  'gstcudasepcaps.c',
  'gstcudasepformat.c',
  'gstcudaseplatency.c',
  'gstcudasepneighbours.c',
  'gstcudasepplanner.c',
  'gstcudasepqueue.c',
  'gstcudasepring.c',
  'gstcudasepstats.c')
