/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/attach/gstcudasepbacklog.h"

#define MAX_FRAMES 256
#define MAX_BYTES ((gsize) 256 << 20)

GstBuffer *
gst_cuda_sep_backlog_take_frame (GstCudaSepBacklog *backlog)
{
  GstCudaSepItem *item = g_queue_peek_head (&backlog->items);

  backlog->n_frames--;
  backlog->n_bytes -= gst_buffer_get_size (item->frame);
  return g_steal_pointer (&item->frame);
}

void
gst_cuda_sep_backlog_drop_oldest (GstCudaSepBacklog *backlog)
{
  GstCudaSepItem *item = g_queue_peek_head (&backlog->items);

  if (item->frame)
    gst_buffer_unref (gst_cuda_sep_backlog_take_frame (backlog));
  gst_clear_event (&item->event);
  g_free (g_queue_pop_head (&backlog->items));
}

void
gst_cuda_sep_backlog_reset (GstCudaSepBacklog *backlog)
{
  while (backlog->items.length > 0)
    gst_cuda_sep_backlog_drop_oldest (backlog);
  gst_cuda_sep_stream_init (&backlog->stream);
}

static gboolean
outlives_a_flush (const GstCudaSepItem *item)
{
  return item->event && GST_EVENT_IS_STICKY (item->event) &&
      !gst_cuda_sep_item_is (item, GST_EVENT_SEGMENT) &&
      !gst_cuda_sep_item_is (item, GST_EVENT_EOS) &&
      !gst_cuda_sep_item_is (item, GST_EVENT_STREAM_GROUP_DONE);
}

void
gst_cuda_sep_backlog_flush (GstCudaSepBacklog *backlog, GstEvent *flush_stop)
{
  for (guint n = backlog->items.length; n > 0; n--) {
    if (outlives_a_flush (g_queue_peek_head (&backlog->items)))
      g_queue_push_tail (&backlog->items, g_queue_pop_head (&backlog->items));
    else
      gst_cuda_sep_backlog_drop_oldest (backlog);
  }
  gst_cuda_sep_stream_follow (&backlog->stream, flush_stop);
}

gboolean
gst_cuda_sep_backlog_add_frame (GstCudaSepBacklog *backlog, GstBuffer *frame, GstClockTime latency)
{
  GstCudaSepStream *stream = &backlog->stream;

  if (stream->info.width == 0) {
    gst_buffer_unref (frame);
    return FALSE;
  }

  GstCudaSepItem *item = g_new (GstCudaSepItem, 1);

  *item = (GstCudaSepItem){
    .frame = frame,
    .span = gst_cuda_sep_stream_place (stream, GST_BUFFER_PTS (frame), GST_BUFFER_DURATION (frame)),
    .size = { stream->info.width, stream->info.height },
    .latency = latency,
  };
  g_queue_push_tail (&backlog->items, item);
  backlog->n_frames++;
  backlog->n_bytes += gst_buffer_get_size (frame);
  return TRUE;
}

gboolean
gst_cuda_sep_backlog_add_event (GstCudaSepBacklog *backlog, GstEvent *event)
{
  if (!gst_cuda_sep_stream_follow (&backlog->stream, event)) {
    gst_event_unref (event);
    return FALSE;
  }

  GstCudaSepItem *item = g_new0 (GstCudaSepItem, 1);

  item->event = event;
  g_queue_push_tail (&backlog->items, item);
  return TRUE;
}

gboolean
gst_cuda_sep_backlog_is_full (const GstCudaSepBacklog *backlog)
{
  return backlog->n_frames >= MAX_FRAMES || backlog->n_bytes >= MAX_BYTES;
}

gboolean
gst_cuda_sep_backlog_has_caps (const GstCudaSepBacklog *backlog)
{
  for (const GList *link = backlog->items.head; link; link = link->next)
    if (gst_cuda_sep_item_is (link->data, GST_EVENT_CAPS))
      return TRUE;
  return FALSE;
}
