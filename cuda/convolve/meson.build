cuda_sources += files('batch.c', 'convolver.c', 'routes.c', 'table.c')

foreach name : ['copy', 'tensor_fused', 'tensor_passes', 'texture', 'tiled']
  kernel_sources += {name: files('kernels' / name + '.cu')}
endforeach
