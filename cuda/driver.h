/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CUDA driver API, loaded at run time into one table. */
#pragma once

#include <cuda.h>

#include "filter/backend.h"

G_BEGIN_DECLS

/* F (name, parameters, arguments). cuda.h turns each name into its versioned symbol. */
/* clang-format off */
#define SEP_CUDA_FUNCTIONS(F) \
  F (cuDriverGetVersion, (int *version), (version)) \
  F (cuInit, (unsigned flags), (flags)) \
  F (cuDeviceGetCount, (int *count), (count)) \
  F (cuDeviceGet, (CUdevice *device, int ordinal), (device, ordinal)) \
  F (cuDeviceGetName, (char *name, int size, CUdevice device), (name, size, device)) \
  F (cuDeviceGetAttribute, (int *value, CUdevice_attribute which, CUdevice device), \
      (value, which, device)) \
  F (cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device), (context, device)) \
  F (cuDevicePrimaryCtxRelease, (CUdevice device), (device)) \
  F (cuCtxPushCurrent, (CUcontext context), (context)) \
  F (cuCtxPopCurrent, (CUcontext *context), (context)) \
  F (cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *mode), (mode)) \
  F (cuCtxGetDevice, (CUdevice *device), (device)) \
  F (cuMemAlloc, (CUdeviceptr *memory, size_t size), (memory, size)) \
  F (cuMemFree, (CUdeviceptr memory), (memory)) \
  F (cuMemHostAlloc, (void **memory, size_t size, unsigned flags), (memory, size, flags)) \
  F (cuMemFreeHost, (void *memory), (memory)) \
  F (cuMemHostRegister, (void *memory, size_t size, unsigned flags), (memory, size, flags)) \
  F (cuMemHostUnregister, (void *memory), (memory)) \
  F (cuMemGetInfo, (size_t *available, size_t *total), (available, total)) \
  F (cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream), \
      (to, from, size, stream)) \
  F (cuMemcpy2DAsync, (const CUDA_MEMCPY2D *copy, CUstream stream), (copy, stream)) \
  F (cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t size, CUstream stream), \
      (to, value, size, stream)) \
  F (cuStreamCreate, (CUstream *stream, unsigned flags), (stream, flags)) \
  F (cuStreamDestroy, (CUstream stream), (stream)) \
  F (cuStreamSynchronize, (CUstream stream), (stream)) \
  F (cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *status), (stream, status)) \
  F (cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), (stream, event, flags)) \
  F (cuEventCreate, (CUevent *event, unsigned flags), (event, flags)) \
  F (cuEventDestroy, (CUevent event), (event)) \
  F (cuEventRecord, (CUevent event, CUstream stream), (event, stream)) \
  F (cuEventQuery, (CUevent event), (event)) \
  F (cuEventSynchronize, (CUevent event), (event)) \
  F (cuModuleLoadData, (CUmodule *module, const void *image), (module, image)) \
  F (cuModuleUnload, (CUmodule module), (module)) \
  F (cuModuleGetFunction, (CUfunction *function, CUmodule module, const char *name), \
      (function, module, name)) \
  F (cuFuncGetAttribute, (int *value, CUfunction_attribute which, CUfunction function), \
      (value, which, function)) \
  F (cuFuncSetAttribute, (CUfunction function, CUfunction_attribute which, int value), \
      (function, which, value)) \
  F (cuOccupancyMaxActiveBlocksPerMultiprocessor, \
      (int *blocks, CUfunction function, int threads, size_t shared), \
      (blocks, function, threads, shared)) \
  F (cuLaunchKernel, \
      (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
          unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **params, \
          void **extra), \
      (function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, params, \
          extra)) \
  F (cuLaunchKernelEx, \
      (const CUlaunchConfig *config, CUfunction function, void **params, void **extra), \
      (config, function, params, extra)) \
  F (cuTexObjectCreate, \
      (CUtexObject *texture, const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *how, \
          const CUDA_RESOURCE_VIEW_DESC *view), \
      (texture, resource, how, view)) \
  F (cuTexObjectDestroy, (CUtexObject texture), (texture))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration */
#define SEP_CUDA_MEMBER(name, parameters, arguments) CUresult (*name) parameters;
/* clang-format on */

typedef struct {
  CUresult (*cuGetErrorName) (CUresult result, const char **name);
  CUresult (*cuGetErrorString) (CUresult result, const char **text);
  SEP_CUDA_FUNCTIONS (SEP_CUDA_MEMBER)
} SepCudaDriver;

/* Filled once by sep_cuda_driver_load (). Only tests change it afterwards, to wrap its entries. */
extern SepCudaDriver sep_cuda_driver;

/* Fails with SEP_ERROR_UNAVAILABLE where there is no driver, or one too old for this build. */
gboolean sep_cuda_driver_load (GError **error);

/* TRUE on success. Otherwise sets the error to the call's name and the driver's reason, or logs
 * them where `error` is NULL, as it is while releasing things. */
gboolean sep_cuda_check (CUresult result, const char *call, GError **error);

#define SEP_CUDA_CALL(error, name, ...) \
  sep_cuda_check (sep_cuda_driver.name (__VA_ARGS__), #name, (error))

G_END_DECLS
