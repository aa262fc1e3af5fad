cuda_memory = get_option('cuda-memory').require(have_cuda,
  error_message: 'CUDAMemory needs the GPU backend')
gst_cuda_library_dep = dependency('gstreamer-cuda-1.0', version: '>= 1.22', required: cuda_memory)
gst_cuda_dep = declare_dependency(
  compile_args: '-DGST_USE_UNSTABLE_API',
  dependencies: [gst_cuda_library_dep, cuda_headers_dep])

# Its headers include the toolkit's cudaGL.h and OpenGL's gl.h, which may be missing.
have_cuda_memory = gst_cuda_library_dep.found() and cc.check_header('gst/cuda/gstcudautils.h',
  dependencies: gst_cuda_dep, required: cuda_memory)
if not have_cuda_memory
  gst_cuda_dep = declare_dependency()
endif
summary('CUDAMemory', have_cuda_memory, bool_yn: true)

elements_deps += gst_cuda_dep
elements_sources += files(
  'gstcudasepallocation.c',
  'gstcudasepdevice.c',
  'gstcudasepmapping.c',
  'gstcudaseppinned.c',
  have_cuda_memory ? 'gstcudasepinterop.c' : 'gstcudasepinterop-none.c')
