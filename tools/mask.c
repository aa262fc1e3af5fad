/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/mask.h"

#include "tools/picture/picture.h"

static gboolean
open_still (Mask *mask, const char *path, GError **error)
{
  g_autoptr (GstSample) sample = picture_load_sample (path, error);

  if (!sample)
    return FALSE;
  mask->caps = gst_caps_ref (gst_sample_get_caps (sample));
  mask->still = gst_buffer_ref (gst_sample_get_buffer (sample));
  return TRUE;
}

static gboolean
open_video (Mask *mask, const char *path, GError **error)
{
  mask->clip = clip_open (path, -1, error);
  if (!mask->clip)
    return FALSE;

  Layout layout = layout_of_frame (mask->clip->frame);

  mask->turn = clip_get_turn (mask->clip);
  layout.format = frames_choose_format (layout.format, mask->turn);
  mask->caps = layout_to_caps (&layout, clip_get_rate (mask->clip));
  mask->converter = converter_new (&layout);
  return TRUE;
}

Mask *
mask_open (const char *path, GError **error)
{
  Mask *mask = g_new0 (Mask, 1);

  if (picture_recognize (path) ? open_still (mask, path, error) : open_video (mask, path, error))
    return mask;
  g_prefix_error (error, "the mask %s: ", path);
  mask_free (mask);
  return NULL;
}

gboolean
mask_push_until (Mask *mask, GstClockTime time, GError **error)
{
  if (mask->still) {
    gst_app_src_push_buffer (mask->source, g_steal_pointer (&mask->still));
    gst_app_src_end_of_stream (mask->source);
  }
  while (mask->clip && mask->clip->frame && mask->next_time <= time + GST_MSECOND) {
    g_autoptr (AVFrame) frame = converter_convert (mask->converter, mask->clip->frame, error);

    if (!frame)
      return FALSE;

    GstBuffer *buffer = frame_to_buffer (frame, mask->clip->stream->time_base);

    mask->next_time = GST_BUFFER_PTS (buffer);
    gst_app_src_push_buffer (mask->source, buffer);
    if (!clip_advance (mask->clip, error)) {
      g_prefix_error (error, "the mask: ");
      return FALSE;
    }
    if (!mask->clip->frame)
      gst_app_src_end_of_stream (mask->source);
  }
  return TRUE;
}

void
mask_free (Mask *mask)
{
  gst_clear_caps (&mask->caps);
  gst_clear_buffer (&mask->still);
  g_clear_pointer (&mask->clip, clip_free);
  g_clear_pointer (&mask->converter, converter_free);
  g_free (mask);
}
