/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/device.h"

/* These Turing cards emulate the tensor cores' instructions, slowly. No attribute tells them from
 * the others. */
#define WITHOUT_TENSOR_CORES "\\b(GTX 16\\d0|MX[45]50|T[456]\\d0|T[12]\\d00|CMP 30HX)\\b"

gboolean
sep_cuda_probe (int device, GError **error)
{
  int count = 0;

  if (!sep_cuda_driver_load (error))
    return FALSE;
  if (!SEP_CUDA_CALL (error, cuInit, 0) || !SEP_CUDA_CALL (error, cuDeviceGetCount, &count)) {
    if (error)
      (*error)->code = SEP_ERROR_UNAVAILABLE;
    return FALSE;
  }
  if (device >= count)
    g_set_error (error, SEP_ERROR, SEP_ERROR_UNAVAILABLE,
        "There is no CUDA device %d: this machine has %d, counted from 0", device, count);
  return device < count;
}

/* Machine code runs on the GPUs of its major version that are no older. */
static gboolean
has_machine_code (int major, int minor)
{
  static const int built[] = { SEP_MACHINE_CODE_ARCHS };

  for (guint i = 0; i < G_N_ELEMENTS (built); i++)
    if (built[i] / 10 == major && built[i] % 10 <= minor)
      return TRUE;
  return FALSE;
}

static gboolean
get_attribute (const SepCudaContext *context, CUdevice_attribute which, int *value, GError **error)
{
  return SEP_CUDA_CALL (error, cuDeviceGetAttribute, value, which, context->device);
}

static gboolean
describe_device (SepCudaContext *context, GError **error)
{
  int major = 0;
  int minor = 0;

  if (!SEP_CUDA_CALL (
          error, cuDeviceGetName, context->name, sizeof context->name, context->device) ||
      !get_attribute (
          context, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &context->n_multiprocessors, error) ||
      !get_attribute (context, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
          &context->max_shared_bytes, error) ||
      !get_attribute (context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major, error) ||
      !get_attribute (context, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor, error))
    return FALSE;
  context->has_tensor_cores = !g_regex_match_simple (WITHOUT_TENSOR_CORES, context->name, 0, 0);
  context->needs_ptx = !has_machine_code (major, minor);
  return TRUE;
}

static void
release_primary (gpointer device)
{
  SEP_CUDA_CALL (NULL, cuDevicePrimaryCtxRelease, GPOINTER_TO_INT (device));
}

SepCudaContext *
sep_cuda_context_new (int device, GError **error)
{
  g_autoptr (SepCudaContext) context = g_atomic_rc_box_new0 (SepCudaContext);

  if (!sep_cuda_probe (device, error) ||
      !SEP_CUDA_CALL (error, cuDeviceGet, &context->device, device) ||
      !describe_device (context, error) ||
      !SEP_CUDA_CALL (error, cuDevicePrimaryCtxRetain, &context->handle, context->device))
    return NULL;
  context->owner = GINT_TO_POINTER (context->device);
  context->release = release_primary;
  return g_steal_pointer (&context);
}

SepCudaContext *
sep_cuda_context_new_wrapped (
    gpointer handle, gpointer owner, GDestroyNotify release, GError **error)
{
  g_autoptr (SepCudaContext) context = g_atomic_rc_box_new0 (SepCudaContext);

  *context = (SepCudaContext){ .handle = handle, .owner = owner, .release = release };
  if (!sep_cuda_driver_load (error) || !sep_cuda_context_push (context, error))
    return NULL;

  const gboolean described =
      SEP_CUDA_CALL (error, cuCtxGetDevice, &context->device) && describe_device (context, error);

  sep_cuda_context_pop ();
  return described ? g_steal_pointer (&context) : NULL;
}

SepCudaContext *
sep_cuda_context_ref (SepCudaContext *context)
{
  return g_atomic_rc_box_acquire (context);
}

static void
clear_context (gpointer data)
{
  const SepCudaContext *context = data;

  if (context->release)
    context->release (context->owner);
}

void
sep_cuda_context_unref (SepCudaContext *context)
{
  g_atomic_rc_box_release_full (context, clear_context);
}

gpointer
sep_cuda_context_get_handle (const SepCudaContext *context)
{
  return context->handle;
}

int
sep_cuda_context_get_device (const SepCudaContext *context)
{
  return context->device;
}

/* While any thread captures a graph in global mode, allocating or waiting on another would break
 * that capture, unless the other thread's own mode is relaxed. */
static _Thread_local CUstreamCaptureMode callers_mode;
static _Thread_local guint n_pushes;

gboolean
sep_cuda_context_push (SepCudaContext *context, GError **error)
{
  if (!SEP_CUDA_CALL (error, cuCtxPushCurrent, context->handle))
    return FALSE;
  if (n_pushes++ == 0) {
    callers_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    SEP_CUDA_CALL (NULL, cuThreadExchangeStreamCaptureMode, &callers_mode);
  }
  return TRUE;
}

void
sep_cuda_context_pop (void)
{
  CUcontext popped;

  if (--n_pushes == 0)
    SEP_CUDA_CALL (NULL, cuThreadExchangeStreamCaptureMode, &callers_mode);
  SEP_CUDA_CALL (NULL, cuCtxPopCurrent, &popped);
}

gpointer
sep_cuda_pinned_alloc (SepCudaContext *context, gsize size, GError **error)
{
  if (!sep_cuda_context_push (context, error))
    return NULL;

  gpointer memory = sep_cuda_pages_alloc (size, error);

  sep_cuda_context_pop ();
  return memory;
}

void
sep_cuda_pinned_free (SepCudaContext *context, gpointer memory)
{
  const gboolean pushed = sep_cuda_context_push (context, NULL);

  sep_cuda_pages_free (memory);
  if (pushed)
    sep_cuda_context_pop ();
}
