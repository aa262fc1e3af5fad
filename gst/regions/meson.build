elements_sources += files(
  'gstcudasepclock.c',
  'gstcudasepcolour.c',
  'gstcudasepselector.c',
  'gstcudasepholder.c',
  'gstcudaseplabels.c',
  'gstcudasepmasksource.c',
  'gstcudasepmatcher.c',
  'gstcudasepmessage.c',
  'gstcudasepmismatch.c',
  'gstcudaseprefusal.c',
  'gstcudasepvalues.c',
  'gstcudasepwatchdog.c')
