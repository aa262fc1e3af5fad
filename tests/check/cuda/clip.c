/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/cuda/clip.h"

#include <gst/check/check.h>

#include "gst/meta/gstcudasepmetas.h"
#include "tests/check/support/frames.h"
#if HAVE_CUDA_MEMORY
#include "tests/check/cuda/device.h"
#endif

GstBuffer *
sep_clip_mask_new (guint index)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_GRAY8, SEP_CLIP_MASK_SIDE, SEP_CLIP_MASK_SIDE);

  GstBuffer *mask = sep_test_buffer_new (&info, SEP_PATTERN_BLOCKS, index);

  gst_buffer_add_video_meta (
      mask, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, info.width, info.height);
  return mask;
}

static GstBuffer *
random_frame (const GstVideoInfo *info, guint32 seed, guint index)
{
  GstBuffer *buffer = sep_test_buffer_new (info, SEP_PATTERN_NOISE, seed << 8 | index);
  g_autoptr (GstBuffer) mask = sep_clip_mask_new (index);

  gst_cuda_sep_mask_attach (buffer, mask);
  gst_buffer_add_video_region_of_interest_meta (buffer, "person", info->width * (index % 8) / 16,
      info->height / 4, info->width / 3, info->height / 2);
  GST_BUFFER_OFFSET (buffer) = index;
  GST_BUFFER_PTS (buffer) = index * SEP_CLIP_FRAME_TIME;
  GST_BUFFER_DURATION (buffer) = SEP_CLIP_FRAME_TIME;
  return buffer;
}

SepClip *
sep_clip_new (
    const char *element, GstVideoFormat format, int width, int height, guint n_frames, guint32 seed)
{
  SepClip *clip = g_new0 (SepClip, 1);
  g_autofree char *description = g_strconcat (element, " backend=cpu", NULL);
  GstElement *reference = gst_object_ref_sink (gst_parse_launch (description, NULL));
  GstHarness *harness = gst_harness_new_with_element (reference, "sink", "src");

  gst_video_info_set_format (&clip->info, format, width, height);
  clip->inputs = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  clip->expected = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  gst_harness_set_src_caps (harness, sep_caps_new (&clip->info, FALSE));
  for (guint i = 0; i < n_frames; i++) {
    GstBuffer *input = random_frame (&clip->info, seed, i);
    g_autoptr (GstBuffer) output = gst_harness_push_and_pull (harness, gst_buffer_ref (input));

    fail_unless (output != NULL, "%s gave no frame", description);

    g_autofree char *change = sep_test_buffers_compare (&clip->info, input, output);

    fail_unless (change != NULL, "%s changed nothing", description);
    g_ptr_array_add (clip->inputs, input);
    g_ptr_array_add (clip->expected, gst_buffer_copy_deep (output));
  }
  gst_harness_teardown (harness);
  gst_object_unref (reference);
  return clip;
}

void
sep_clip_free (SepClip *clip)
{
  g_ptr_array_unref (clip->inputs);
  g_ptr_array_unref (clip->expected);
  g_free (clip);
}

gboolean
sep_frames_equal (const GstVideoInfo *info, GstBuffer *actual, GstBuffer *expected)
{
  g_autoptr (GstBuffer) downloaded = NULL;

#if HAVE_CUDA_MEMORY
  if (sep_device_holds (actual)) {
    downloaded = gst_buffer_new_allocate (NULL, info->size, NULL);
    sep_device_copy (info, actual, downloaded);
  }
#endif

  g_autofree char *difference =
      sep_test_buffers_compare (info, expected, downloaded != NULL ? downloaded : actual);

  if (difference != NULL)
    GST_WARNING ("%s", difference);
  return difference == NULL;
}

GstBuffer *
sep_frame_copy_to_pool (const GstVideoInfo *info, GstBuffer *frame, GstBufferPool *pool)
{
  GstBuffer *copy = NULL;
  GstMapInfo map;

  g_assert_cmpint (gst_buffer_pool_acquire_buffer (pool, &copy, NULL), ==, GST_FLOW_OK);
  gst_buffer_copy_into (copy, frame, GST_BUFFER_COPY_TIMESTAMPS | GST_BUFFER_COPY_META, 0, -1);
#if HAVE_CUDA_MEMORY
  if (sep_device_holds (copy)) {
    sep_device_copy (info, frame, copy);
    return copy;
  }
#endif
  g_assert_true (gst_buffer_map (frame, &map, GST_MAP_READ));
  g_assert_cmpuint (gst_buffer_fill (copy, 0, map.data, info->size), ==, info->size);
  gst_buffer_unmap (frame, &map);
  return copy;
}

GstBufferPool *
sep_pool_from_peer (GstPad *pad, GstCaps *caps)
{
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  GstBufferPool *pool = NULL;
  guint size, min, max;

  g_assert_true (gst_pad_peer_query (pad, query));
  g_assert_cmpuint (gst_query_get_n_allocation_pools (query), >, 0);
  gst_query_parse_nth_allocation_pool (query, 0, &pool, &size, &min, &max);
  g_assert_nonnull (pool);

  GstStructure *config = gst_buffer_pool_get_config (pool);

  gst_buffer_pool_config_set_params (config, caps, size, min, max);
  gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  g_assert_true (gst_buffer_pool_set_config (pool, config));
  g_assert_true (gst_buffer_pool_set_active (pool, TRUE));
  return pool;
}

void
sep_pool_release (GstBufferPool *pool)
{
  gst_buffer_pool_set_active (pool, FALSE);
  gst_object_unref (pool);
}

GstCaps *
sep_caps_new (const GstVideoInfo *info, gboolean cuda_memory)
{
  GstCaps *caps = gst_video_info_to_caps (info);

  if (cuda_memory)
    gst_caps_set_features (caps, 0, gst_caps_features_from_string ("memory:CUDAMemory"));
  return caps;
}
