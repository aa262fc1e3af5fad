subdir('denoise')
