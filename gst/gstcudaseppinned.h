/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* System memory that the GPU can transfer without a copy. */
#pragma once

#include <gst/video/video.h>

#include "cuda/context.h"

G_BEGIN_DECLS

/* Pinned memory cannot be paged out, so past either cap an allocator gives ordinary memory. */
#define GST_CUDA_SEP_MAX_PINNED_BLOCKS 32
#define GST_CUDA_SEP_MAX_PINNED_BYTES ((gsize) 1 << 30)

/* Its memory keeps the context alive, and may be freed on any thread. */
GstAllocator *gst_cuda_sep_pinned_allocator_new (SepCudaContext *context);

/* A video pool that starts with at most this many buffers, whatever minimum it is given, and grows
 * on demand. A pool rotates through all its buffers, so spare ones past the caps would be used. */
GstBufferPool *gst_cuda_sep_pinned_pool_new (guint max_preallocated);

/* Also TRUE for a share of such memory. */
gboolean gst_cuda_sep_memory_is_pinned (GstMemory *memory);

G_END_DECLS
