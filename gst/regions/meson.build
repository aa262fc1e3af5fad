elements_sources += files(
  'gstcudasepclock.c',
  'gstcudasepcolour.c',
  'gstcudasepfinder.c',
  'gstcudasepholder.c',
  'gstcudaseplabels.c',
  'gstcudasepmismatch.c',
  'gstcudaseprefusal.c',
  'gstcudasepsilence.c',
  'gstcudasepvalues.c')
