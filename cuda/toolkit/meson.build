# Finds a toolkit that works, and sets have_cuda. With one, it also sets cuda_headers_dep,
# compile_kernel and embed_fatbin.
cuda_option = get_option('cuda')
have_cuda = false
refusals = []

foreach name : ['nvcc', get_option('cuda-prefix') / 'bin' / 'nvcc']
  nvcc = find_program(name, required: cuda_option.disabled() ? cuda_option : false)
  if not nvcc.found()
    continue
  endif

  # nvcc refuses a g++ or a glibc that is newer than it knows, even for an empty file.
  trial = run_command(nvcc, '-ptx', '-x', 'cu', '/dev/null',
    '-o', meson.current_build_dir() / 'trial.ptx', check: false)
  release = run_command(nvcc, '--version', check: false).stdout().split('release ')
  nvcc_version = release.get(1, '0').split(',')[0]
  if release.length() > 1 and nvcc_version.version_compare('< 12')
    refusal = 'is from CUDA @0@, older than 12'.format(nvcc_version)
  elif trial.returncode() != 0
    lines = trial.stderr().strip().split('\n')
    errors = []
    foreach line : lines
      errors += line.contains('error') ? line.strip() : []
    endforeach
    refusal = 'cannot compile here: ' + errors.get(0, lines[0])
  else
    have_cuda = true
    break
  endif
  # Both names often lead to one toolkit.
  if not ''.join(refusals).contains(refusal)
    refusals += nvcc.full_path() + ' ' + refusal
  endif
endforeach

if not have_cuda
  cause = cuda_option.disabled() ? 'the cuda option is disabled' : 'no nvcc of CUDA 12 or later found'
  cause = refusals.length() > 0 ? '; '.join(refusals) : cause
  cuda_option.require(false, error_message: cause)
  summary('GPU backend', 'none, so the plugin is CPU-only: ' + cause)
  subdir_done()
endif

subdir('archs')
summary('GPU backend', 'CUDA @0@ for @1@'.format(nvcc_version, ' '.join(cuda_archs)))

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

# Contraction would make the bytes depend on the compiler.
nvcc_args = ['-std=c++17', '-fmad=false', '-I' + meson.project_source_root()]
nvcc_args += ['--threads=0', '-Xfatbin=-compress-all']
# The stronger compression needs a driver for CUDA 12.4, and CUDA 12's builds run on older ones.
if nvcc_version.version_compare('>= 13')
  nvcc_args += '--compress-mode=size'
endif
if get_option('werror')
  nvcc_args += ['-Werror', 'all-warnings']
endif
foreach arch : cuda_archs
  nvcc_args += '-gencode=arch=compute_@0@,code=@1@'.format(arch.split('_')[1], arch)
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
