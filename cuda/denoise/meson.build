cuda_sources += files('denoiser.c')
kernel_sources += {'denoise': files('kernels/denoise.cu')}
