/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A libcuda.so.1 that can run nothing. STAND_IN_VERSION and STAND_IN_DEVICES, in the environment,
 * say which version it reports and how many devices. */
#include <stdlib.h>

#include "cuda/driver.h"

static int
setting (const char *name)
{
  const char *text = getenv (name);

  return text != NULL ? (int) strtol (text, NULL, 10) : 0;
}

static CUresult
get_version (int *version)
{
  *version = setting ("STAND_IN_VERSION");
  return CUDA_SUCCESS;
}

static CUresult
init (G_GNUC_UNUSED unsigned flags)
{
  return setting ("STAND_IN_DEVICES") > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static CUresult
count_devices (int *count)
{
  *count = setting ("STAND_IN_DEVICES");
  return *count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

static const SepCudaDriver working = {
  .cuDriverGetVersion = get_version,
  .cuInit = init,
  .cuDeviceGetCount = count_devices,
};

#define EXPORT(name, parameters, arguments) \
  CUresult name parameters \
  { \
    return working.name != NULL ? working.name arguments : CUDA_ERROR_NOT_SUPPORTED; \
  }
SEP_CUDA_FUNCTIONS (EXPORT)

CUresult
cuGetErrorName (CUresult error, const char **pStr)
{
  *pStr = error == CUDA_ERROR_NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : "CUDA_ERROR_NOT_SUPPORTED";
  return CUDA_SUCCESS;
}

CUresult
cuGetErrorString (CUresult error, const char **pStr)
{
  *pStr = error == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected"
                                        : "operation not supported";
  return CUDA_SUCCESS;
}
