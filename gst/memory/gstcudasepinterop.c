/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/memory/gstcudasepinterop.h"

#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>

G_STATIC_ASSERT (GST_CUDA_SEP_MAP_DEVICE == GST_MAP_CUDA);

gboolean
gst_cuda_sep_interop_load (void)
{
  if (!gst_cuda_load_library ())
    return FALSE;
  gst_cuda_memory_init_once ();
  return TRUE;
}

GstObject *
gst_cuda_sep_interop_share (SepCudaContext *context)
{
  GstCudaContext *shared = gst_cuda_context_new_wrapped (
      sep_cuda_context_get_handle (context), sep_cuda_context_get_device (context));

  /* The wrapper owns nothing, and an object's data is released after its last use of the handle. */
  if (shared)
    g_object_set_data_full (G_OBJECT (shared), "cudasepconv-context",
        sep_cuda_context_ref (context), (GDestroyNotify) sep_cuda_context_unref);
  return GST_OBJECT_CAST (shared);
}

gpointer
gst_cuda_sep_interop_get_handle (GstObject *shared)
{
  return GST_IS_CUDA_CONTEXT (shared) ? gst_cuda_context_get_handle (GST_CUDA_CONTEXT (shared))
                                      : NULL;
}

GstObject *
gst_cuda_sep_interop_get_memory_context (GstMemory *memory)
{
  return gst_is_cuda_memory (memory) ? GST_OBJECT_CAST (GST_CUDA_MEMORY_CAST (memory)->context)
                                     : NULL;
}

const GstVideoInfo *
gst_cuda_sep_interop_get_memory_info (GstMemory *memory)
{
  return gst_is_cuda_memory (memory) ? &GST_CUDA_MEMORY_CAST (memory)->info : NULL;
}

GstObject *
gst_cuda_sep_interop_get_pool_context (GstBufferPool *pool)
{
  return GST_IS_CUDA_BUFFER_POOL (pool) ? GST_OBJECT_CAST (GST_CUDA_BUFFER_POOL (pool)->context)
                                        : NULL;
}

gpointer
gst_cuda_sep_interop_get_memory_stream (G_GNUC_UNUSED GstMemory *memory)
{
#if GST_CHECK_VERSION(1, 24, 0)
  if (gst_is_cuda_memory (memory))
    return gst_cuda_stream_get_handle (gst_cuda_memory_get_stream (GST_CUDA_MEMORY_CAST (memory)));
#endif
  return NULL;
}

GstBufferPool *
gst_cuda_sep_interop_pool_new (GstObject *shared)
{
  return gst_cuda_buffer_pool_new (GST_CUDA_CONTEXT (shared));
}
