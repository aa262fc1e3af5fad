cuda_sources += files('batch.c', 'convolver.c', 'pieces.c', 'route.c', 'table.c', 'tensor.c')
kernel_sources += {'upload': files('kernels/upload.cu')}

# Each route has its table in routes/, and its kernels in kernels/.
foreach name : ['copy', 'multirate', 'streamed', 'tensor_fused', 'tensor_passes', 'texture',
    'tiled']
  cuda_sources += files('routes' / name + '.c')
  kernel_sources += {name: files('kernels' / name + '.cu')}
endforeach
