elements_sources += files('gstcudasepmetas.c')
