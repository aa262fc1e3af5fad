cuda_sources += files('batch.c', 'convolver.c', 'pieces.c', 'variant.c', 'table.c', 'tensor.c')
cuda_sources += files('variants/multirate_bytes.c')
kernel_sources += {'upload': files('kernels/upload.cu')}

# Each variant has its table in variants/, and its kernels in kernels/.
foreach name : ['copy', 'multirate', 'streamed', 'tensor_deep', 'tensor_fused',
    'tensor_passes', 'texture', 'tiled']
  cuda_sources += files('variants' / name + '.c')
  kernel_sources += {name: files('kernels' / name + '.cu')}
endforeach
