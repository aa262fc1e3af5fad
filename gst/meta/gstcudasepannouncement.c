/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/meta/gstcudasepannouncement.h"

GstEvent *
gst_cuda_sep_announcement_new (void)
{
  return gst_event_new_custom (
      GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, gst_structure_new_empty (GST_CUDA_SEP_ANNOUNCEMENT));
}

gboolean
gst_cuda_sep_is_announcement (GstEvent *event)
{
  return GST_EVENT_TYPE (event) == GST_EVENT_CUSTOM_DOWNSTREAM_STICKY &&
      gst_event_has_name (event, GST_CUDA_SEP_ANNOUNCEMENT);
}

void
gst_cuda_sep_watch_event (GstCudaSepWatch *watch, GstEvent *event)
{
  if (gst_cuda_sep_is_announcement (event)) {
    *watch = (GstCudaSepWatch){ .announced = TRUE, .awaits_frame = TRUE };
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START) {
    /* compositor forwards the announcement before it sends its own stream-start. */
    watch->expires = !watch->awaits_frame;
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT && watch->expires) {
    /* No sooner, since deinterlace, videorate and encoders let a stream-start overtake frames. */
    watch->announced = watch->expires = FALSE;
  }
}

GstCudaSepVerdict
gst_cuda_sep_watch_frame (GstCudaSepWatch *watch, GstBuffer *frame, const GstVideoInfo *info)
{
  const GstCudaSepMark mark = gst_cuda_sep_get_mark (frame, info);

  watch->announced |= mark != GST_CUDA_SEP_MARK_NONE;
  watch->awaits_frame = FALSE;
  if (gst_cuda_sep_boxes_are_unknown (frame))
    return GST_CUDA_SEP_BOXES_UNKNOWN;
  return watch->announced && mark != GST_CUDA_SEP_MARK_VALID ? GST_CUDA_SEP_BOXES_LOST
                                                             : GST_CUDA_SEP_BOXES_COMPLETE;
}
