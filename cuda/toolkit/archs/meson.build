# Sets cuda_archs, the GPU code to embed, and machine_code_archs, the numbers of those that are no PTX.
oldest_arch = '75'
# PTX for the GPUs that are newer than the toolkit. This is the latest that every toolkit knows.
future_arch = 'compute_90'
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
      ptx = number.version_compare('> 90') ? future_arch : 'compute_' + oldest_arch
      arch = 'sm_' + number in known_archs ? 'sm_' + number : ptx
      cuda_archs += arch in cuda_archs ? [] : arch
    endif
  endforeach
  if cuda_archs.length() == 0
    warning('cuda-archs=native found no GPU to build for, so the plugin gets only PTX, which a',
      'driver as new as this toolkit has to compile at the first start.',
      'To build for other machines, use -Dcuda-archs= for all GPUs, or name theirs.')
    cuda_archs += 'compute_' + oldest_arch
  endif
elif cuda_archs.length() == 0
  # Machine code also runs on later GPUs of its generation. But code for sm_80 would use only half
  # the floating-point rate of sm_86 and sm_89. Those two get the same instructions, so one serves both.
  foreach arch : ['sm_75', 'sm_80', 'sm_86', 'sm_87', 'sm_90', 'sm_100', 'sm_110', 'sm_120']
    for_arm_only = arch in ['sm_87', 'sm_110']
    if arch in known_archs and (host_machine.cpu_family() == 'aarch64' or not for_arm_only)
      cuda_archs += arch
    endif
  endforeach
  cuda_archs += future_arch
endif

machine_code_archs = []
foreach arch : cuda_archs
  parts = arch.split('_')
  if parts.length() != 2 or parts[0] not in ['sm', 'compute']
    error('cuda-archs takes names such as sm_90 or compute_75, or native alone, not ' + arch)
  elif parts[1].version_compare('< ' + oldest_arch)
    error('cuda-archs has @0@, but the GPU backend needs Turing (sm_75) or later'.format(arch))
  endif
  machine_code_archs += parts[0] == 'sm' ? parts[1].strip('af') : []
endforeach
