/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* System memory that the GPU can transfer without a copy. */
#pragma once

#include <gst/video/video.h>

#include "cuda/context.h"

G_BEGIN_DECLS

/* Pinned memory cannot be paged out, so past either cap an allocator gives ordinary memory. There
 * are blocks for a decoder with 16 threads and 16 reference frames. Copies get a quarter more. */
#define GST_CUDA_SEP_MAX_PINNED_BLOCKS 48
#define GST_CUDA_SEP_MAX_PINNED_BYTES ((gsize) 1 << 30)

/* Borrowed. Unlike GStreamer's own, it returns NULL when memory runs out, and does not abort. */
GstAllocator *gst_cuda_sep_ordinary_allocator (void);

/* Its memory keeps the context alive, and may be freed on any thread. A copy of that memory is
 * pinned too: FFmpeg's decoders keep their reference frames, so what they push is a copy. */
GstAllocator *gst_cuda_sep_pinned_allocator_new (SepCudaContext *context);

/* A video pool that starts with at most one buffer, whatever minimum it is given, and grows on
 * demand: pinning is slow, and a pool would rotate through spare buffers past the caps too. */
GstBufferPool *gst_cuda_sep_pinned_pool_new (void);

/* Also TRUE for a share of such memory. */
gboolean gst_cuda_sep_memory_is_pinned (GstMemory *memory);

G_END_DECLS
