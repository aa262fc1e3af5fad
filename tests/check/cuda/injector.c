/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/cuda/injector.h"

/* The driver's functions take no user data. */
static SepCudaDriver real;
static int counts[SEP_N_CALLS];
static SepFault armed;

static gboolean
is_due (SepCall call)
{
  const int count = g_atomic_int_add (&counts[call], 1) + 1;

  return call == armed.call && count >= armed.first && count <= armed.last;
}

#define WRAPPER(name, parameters, arguments) \
  static CUresult wrap_##name parameters \
  { \
    if (!is_due (SEP_CALL_##name)) \
      return real.name arguments; \
    if (sep_call_releases (SEP_CALL_##name)) \
      real.name arguments; \
    return SEP_INJECTED_ERROR; \
  }
SEP_CUDA_FUNCTIONS (WRAPPER)

void
sep_injector_install (void)
{
  real = sep_cuda_driver;
#define INSTALL(name, parameters, arguments) sep_cuda_driver.name = wrap_##name;
  SEP_CUDA_FUNCTIONS (INSTALL)
}

void
sep_injector_arm (SepFault fault)
{
  for (int i = 0; i < SEP_N_CALLS; i++)
    g_atomic_int_set (&counts[i], 0);
  armed = fault;
}

int
sep_injector_count (SepCall call)
{
  return g_atomic_int_get (&counts[call]);
}

const char *
sep_call_name (SepCall call)
{
#define NAME(name, parameters, arguments) #name,
  static const char *const names[] = { SEP_CUDA_FUNCTIONS (NAME) };

  return names[call];
}

gboolean
sep_call_releases (SepCall call)
{
  switch (call) {
    case SEP_CALL_cuDevicePrimaryCtxRelease:
    case SEP_CALL_cuCtxPopCurrent:
    case SEP_CALL_cuThreadExchangeStreamCaptureMode:
    case SEP_CALL_cuEventQuery:
    case SEP_CALL_cuStreamIsCapturing:
    case SEP_CALL_cuMemFree:
    case SEP_CALL_cuMemFreeHost:
    case SEP_CALL_cuMemHostUnregister:
    case SEP_CALL_cuStreamDestroy:
    case SEP_CALL_cuEventDestroy:
    case SEP_CALL_cuModuleUnload:
    case SEP_CALL_cuTexObjectDestroy:
      return TRUE;
    default:
      return FALSE;
  }
}
