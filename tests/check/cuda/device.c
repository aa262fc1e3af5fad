/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/cuda/device.h"

#include "gst/base/gstcudasepformat.h"
#include "tests/check/cuda/rig.h"

GstCudaContext *
sep_device_primary_context (void)
{
  g_assert_true (gst_cuda_load_library ());
  gst_cuda_memory_init_once ();
  return gst_cuda_context_new_wrapped (sep_rig_primary_context (), 0);
}

void
sep_device_share_context (GstElement *element, GstCudaContext *context)
{
  g_autoptr (GstContext) shared = gst_context_new_cuda_context (context);

  gst_element_set_context (element, shared);
}

GPtrArray *
sep_device_upload (GstCudaContext *context, const SepClip *clip)
{
  GPtrArray *frames = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  g_autoptr (GstCaps) caps = sep_caps_new (&clip->info, TRUE);
  GstBufferPool *pool = gst_cuda_buffer_pool_new (context);
  GstStructure *config = gst_buffer_pool_get_config (pool);

  gst_buffer_pool_config_set_params (config, caps, clip->info.size, 0, 0);
  gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  g_assert_true (gst_buffer_pool_set_config (pool, config));
  g_assert_true (gst_buffer_pool_set_active (pool, TRUE));
  for (guint i = 0; i < clip->inputs->len; i++)
    g_ptr_array_add (frames, sep_frame_copy_to_pool (&clip->info, clip->inputs->pdata[i], pool));
  sep_pool_release (pool);
  return frames;
}

gboolean
sep_device_holds (GstBuffer *buffer)
{
  return gst_is_cuda_memory (gst_buffer_peek_memory (buffer, 0));
}

void
sep_device_copy (const GstVideoInfo *info, GstBuffer *from, GstBuffer *to)
{
  const gboolean up = sep_device_holds (to);
  GstVideoFrame source, target;
  SepLayout layout;

  gst_cuda_sep_layout_from_info (&layout, info);
  g_assert_true (gst_cuda_context_push (sep_device_context_of (up ? to : from)));
  g_assert_true (gst_video_frame_map (&source, info, from, GST_MAP_READ | (up ? 0 : GST_MAP_CUDA)));
  g_assert_true (gst_video_frame_map (&target, info, to, GST_MAP_WRITE | (up ? GST_MAP_CUDA : 0)));
  for (int p = 0; p < layout.n_planes; p++) {
    const CUDA_MEMCPY2D copy = {
      .srcMemoryType = up ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
      .srcHost = source.data[p],
      .srcDevice = (CUdeviceptr) source.data[p],
      .srcPitch = source.info.stride[p],
      .dstMemoryType = up ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
      .dstHost = target.data[p],
      .dstDevice = (CUdeviceptr) target.data[p],
      .dstPitch = target.info.stride[p],
      .WidthInBytes = sep_layout_row_bytes (&layout, p),
      .Height = layout.planes[p].height,
    };

    g_assert_cmpint (CuMemcpy2D (&copy), ==, CUDA_SUCCESS);
  }
  gst_video_frame_unmap (&source);
  gst_video_frame_unmap (&target);
  g_assert_true (gst_cuda_context_pop (NULL));
}

GstCudaContext *
sep_device_context_of (GstBuffer *buffer)
{
  g_assert_true (sep_device_holds (buffer));
  return GST_CUDA_MEMORY_CAST (gst_buffer_peek_memory (buffer, 0))->context;
}

void
sep_device_assert_last_unref (GstCudaContext *context)
{
  ASSERT_OBJECT_REFCOUNT (context, "the CUDA context", 1);
  gst_object_unref (context);
}
