/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the parts of the GPU backend share: the current context, memory, copies and launches. */
#pragma once

#include "cuda/context.h"
#include "cuda/driver.h"
#include "filter/copy.h"

G_BEGIN_DECLS

/* Kernels get planes whose base and stride are multiples of this, and may read up to the stride. */
#define SEP_CUDA_ALIGNMENT 16

struct SepCudaContext {
  CUcontext handle;
  CUdevice device;
  char name[128];
  int n_multiprocessors;
  int max_shared_bytes; /* for one block */
  gboolean has_tensor_cores;
  gboolean needs_ptx; /* the build has no machine code for it, so the driver compiles the kernels */
  gpointer owner;
  GDestroyNotify release;
};

/* Everything below, and in operation.h, needs the context pushed. */

static inline CUdeviceptr
sep_cuda_address (gconstpointer memory)
{
  return GPOINTER_TO_SIZE (memory);
}

/* SEP_MEMORY_DEVICE or SEP_MEMORY_PINNED. Freeing NULL does nothing. */
gpointer sep_cuda_alloc (SepMemory memory, gsize size, GError **error);
void sep_cuda_free (SepMemory memory, gpointer block);

/* Whole pages of SEP_MEMORY_PINNED, for transfers only. Large blocks come sooner this way. */
gpointer sep_cuda_pages_alloc (gsize size, GError **error);
void sep_cuda_pages_free (gpointer block);

/* Allocates one SEP_MEMORY_DEVICE or SEP_MEMORY_PINNED frame, aligned for kernels and textures. */
gboolean sep_cuda_frame_alloc (
    SepFrame *frame, SepMemory memory, const SepLayout *layout, GError **error);
/* Frees such a frame, if it was allocated, and zeroes it. */
void sep_cuda_frame_clear (SepFrame *frame);

/* Queues a copy between pinned or device frames. */
gboolean sep_cuda_copy_rect (const SepPlaneRect *rect, const SepFrame *from, const SepFrame *to,
    CUstream stream, GError **error);
/* The same for rows [top, bottom) of one plane. */
gboolean sep_cuda_copy_rows (const SepLayout *layout, int plane, const SepFrame *from,
    const SepFrame *to, int top, int bottom, CUstream stream, GError **error);

/* Queues a kernel that takes one struct by value. */
gboolean sep_cuda_launch (CUfunction kernel, guint blocks, guint threads, guint shared_bytes,
    gpointer argument, CUstream stream, GError **error);
/* The same as a programmatic dependent launch, where the kernel was compiled for one.
 * `architecture` is 0 at first, and keeps the driver's answer for the kernel's module. */
gboolean sep_cuda_launch_dependent (CUfunction kernel, int *architecture, guint blocks,
    guint threads, guint shared_bytes, gpointer argument, CUstream stream, GError **error);

G_END_DECLS
