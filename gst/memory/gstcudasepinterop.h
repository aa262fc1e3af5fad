/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* All that the elements need of GStreamer's CUDA library. A "shared context" is its
 * GstCudaContext. In a build without that library none ever exists. */
#pragma once

#include <gst/video/video.h>

#include "cuda/context.h"

G_BEGIN_DECLS

#define GST_CUDA_SEP_CONTEXT_TYPE "gst.cuda.context"
#define GST_CUDA_SEP_MEMORY_FEATURE "memory:CUDAMemory"
/* GST_MAP_CUDA: the mapping is a device pointer. */
#define GST_CUDA_SEP_MAP_DEVICE (GST_MAP_FLAG_LAST << 1)

/* Of fixed caps. */
static inline gboolean
gst_cuda_sep_caps_are_cuda (const GstCaps *caps)
{
  return gst_caps_features_contains (gst_caps_get_features (caps, 0), GST_CUDA_SEP_MEMORY_FEATURE);
}

/* Call it after sep_cuda_probe (): GStreamer 1.22 hangs on a second try if its own cuInit fails. */
gboolean gst_cuda_sep_interop_load (void);

/* A new shared context that keeps `context` alive, or NULL. */
GstObject *gst_cuda_sep_interop_share (SepCudaContext *context);
/* The CUcontext, or NULL if the object is NULL or no shared context. */
gpointer gst_cuda_sep_interop_get_handle (GstObject *shared);

/* Borrowed. NULL for any other kind of memory or pool. */
GstObject *gst_cuda_sep_interop_get_memory_context (GstMemory *memory);
const GstVideoInfo *gst_cuda_sep_interop_get_memory_info (GstMemory *memory);
GstObject *gst_cuda_sep_interop_get_pool_context (GstBufferPool *pool);

/* The CUstream that orders work on CUDAMemory. NULL if it names none, as before GStreamer 1.24. */
gpointer gst_cuda_sep_interop_get_memory_stream (GstMemory *memory);

GstBufferPool *gst_cuda_sep_interop_pool_new (GstObject *shared);

G_END_DECLS
