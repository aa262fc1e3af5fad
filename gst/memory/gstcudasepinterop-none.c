/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stands in for GStreamer's CUDA library in a build without it. */
#include "gst/memory/gstcudasepinterop.h"

gboolean
gst_cuda_sep_interop_load (void)
{
  return FALSE;
}

GstObject *
gst_cuda_sep_interop_share (G_GNUC_UNUSED SepCudaContext *context)
{
  g_return_val_if_reached (NULL);
}

gpointer
gst_cuda_sep_interop_get_handle (G_GNUC_UNUSED GstObject *shared)
{
  return NULL;
}

GstObject *
gst_cuda_sep_interop_get_memory_context (G_GNUC_UNUSED GstMemory *memory)
{
  return NULL;
}

const GstVideoInfo *
gst_cuda_sep_interop_get_memory_info (G_GNUC_UNUSED GstMemory *memory)
{
  return NULL;
}

GstObject *
gst_cuda_sep_interop_get_pool_context (G_GNUC_UNUSED GstBufferPool *pool)
{
  return NULL;
}

gpointer
gst_cuda_sep_interop_get_memory_stream (G_GNUC_UNUSED GstMemory *memory)
{
  return NULL;
}

GstBufferPool *
gst_cuda_sep_interop_pool_new (G_GNUC_UNUSED GstObject *shared)
{
  g_return_val_if_reached (NULL);
}
