# Toolkits are laid out in many ways, but nvcc knows where its own parts are.
fs = import('fs')
cuda_h = run_command(nvcc, '-M', '-x', 'cu', '-include', 'cuda.h', '/dev/null', check: true).stdout()
foreach header : cuda_h.split()
  if fs.name(header) == 'cuda.h'
    cuda_headers_dep = declare_dependency(compile_args: ['-isystem', fs.parent(header)])
  endif
endforeach
nvcc_steps = run_command(nvcc, '--dryrun', '-x', 'cu', '-E', '/dev/null', check: true).stderr()
bin2c = find_program(nvcc_steps.split('_HERE_=')[1].split('\n')[0] / 'bin2c', 'bin2c')

cuda_archs = get_option('cuda-archs')
if cuda_archs.length() == 0
  # Machine code also runs on later GPUs of its generation, and the PTX on all that follow.
  known_archs = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  foreach arch : ['sm_75', 'sm_80', 'sm_87', 'sm_90', 'sm_100', 'sm_110', 'sm_120']
    for_arm_only = arch in ['sm_87', 'sm_110']
    if arch in known_archs and (host_machine.cpu_family() == 'aarch64' or not for_arm_only)
      cuda_archs += arch
    endif
  endforeach
  cuda_archs += 'compute_75'
endif

# Contraction would make the bytes depend on the compiler.
nvcc_args = ['-std=c++17', '-fmad=false', '-I' + meson.project_source_root()]
if get_option('werror')
  nvcc_args += ['-Werror', 'all-warnings']
endif
foreach arch : cuda_archs
  parts = arch.split('_')
  if parts.length() != 2 or parts[0] not in ['sm', 'compute']
    error('cuda-archs takes names such as sm_90 or compute_75, not ' + arch)
  endif
  nvcc_args += '-gencode=arch=compute_@0@,code=@1@'.format(parts[1], arch)
endforeach

# Arguments of custom_target that turn NAME.cu into a fatbin, and that into sep_cuda_NAME_image.
compile_kernel = {
  'output': '@BASENAME@.fatbin',
  'depfile': '@BASENAME@.d',
  'command': [nvcc, nvcc_args, '-fatbin', '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
}
embed_fatbin = {
  'output': '@BASENAME@-image.c',
  'capture': true,
  'command': [bin2c, '--const', '--type', 'longlong', '--name', 'sep_cuda_@BASENAME@_image', '@INPUT@'],
}
