# Sets cuda_archs, the GPU code to embed.
oldest_arch = '75'
portable_arch = 'compute_' + oldest_arch
known_archs = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
cuda_archs = get_option('cuda-archs')

if cuda_archs == ['native']
  cuda_archs = []
  cards = []
  nvidia_smi = find_program('nvidia-smi', required: false)
  if nvidia_smi.found()
    query = run_command(nvidia_smi, '--query-gpu=compute_cap,name', '--format=csv,noheader', check: false)
    cards = query.returncode() == 0 ? query.stdout().strip().split('\n') : []
  endif

  foreach card : cards
    fields = card.split(', ')
    number = fields[0].replace('.', '')
    if fields.length() < 2 or number == fields[0]
      continue
    elif number.version_compare('< ' + oldest_arch)
      warning('The @0@ is left out: the GPU backend needs Turing or later.'.format(fields[1]))
    else
      # The driver compiles the PTX for a GPU that is newer than the toolkit.
      arch = 'sm_' + number in known_archs ? 'sm_' + number : portable_arch
      cuda_archs += arch in cuda_archs ? [] : arch
    endif
  endforeach
  cuda_archs += cuda_archs.length() == 0 ? portable_arch : []
elif cuda_archs.length() == 0
  # Machine code also runs on later GPUs of its generation, and the PTX on all that follow.
  foreach arch : ['sm_75', 'sm_80', 'sm_87', 'sm_90', 'sm_100', 'sm_110', 'sm_120']
    for_arm_only = arch in ['sm_87', 'sm_110']
    if arch in known_archs and (host_machine.cpu_family() == 'aarch64' or not for_arm_only)
      cuda_archs += arch
    endif
  endforeach
  cuda_archs += portable_arch
endif

foreach arch : cuda_archs
  parts = arch.split('_')
  if parts.length() != 2 or parts[0] not in ['sm', 'compute']
    error('cuda-archs takes names such as sm_90 or compute_75, or native alone, not ' + arch)
  elif parts[1].version_compare('< ' + oldest_arch)
    error('cuda-archs has @0@, but the GPU backend needs Turing (sm_75) or later'.format(arch))
  endif
endforeach
