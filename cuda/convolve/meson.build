cuda_sources += files('batch.c', 'convolver.c', 'route.c', 'table.c', 'tensor.c')

# Each route has its table in routes/, and its kernels in kernels/.
foreach name : ['copy', 'streamed', 'tensor_fused', 'tensor_passes', 'texture', 'tiled']
  cuda_sources += files('routes' / name + '.c')
  kernel_sources += {name: files('kernels' / name + '.cu')}
endforeach
