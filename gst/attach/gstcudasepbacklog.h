/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The frames and events of the main stream that have entered cudasepattach and not yet left.
 * Nothing here locks or waits. */
#pragma once

#include "gst/meta/gstcudasepgeometry.h"
#include "gst/attach/gstcudasepstream.h"

G_BEGIN_DECLS

/* An event, or else a frame. */
typedef struct {
  GstEvent *event;
  GstBuffer *frame; /* NULL once it has been taken */
  GstCudaSepSpan span;
  SepSize size;
  GstClockTime latency; /* GST_CLOCK_TIME_NONE unless the stream is live */
  gint64 waiting_since; /* monotonic time, or 0 */
} GstCudaSepItem;

typedef struct {
  GstCudaSepStream stream;
  GQueue items; /* GstCudaSepItem, the oldest first */
  guint n_frames;
  gsize n_bytes;
} GstCudaSepBacklog;

/* Empties one that is zeroed or in use, and forgets its stream. */
void gst_cuda_sep_backlog_reset (GstCudaSepBacklog *backlog);
/* Drops all but the sticky events that upstream will not send again. */
void gst_cuda_sep_backlog_flush (GstCudaSepBacklog *backlog, GstEvent *flush_stop);

/* Both take the object, and fail unless the stream has usable caps. */
gboolean gst_cuda_sep_backlog_add_frame (
    GstCudaSepBacklog *backlog, GstBuffer *frame, GstClockTime latency);
gboolean gst_cuda_sep_backlog_add_event (GstCudaSepBacklog *backlog, GstEvent *event);

gboolean gst_cuda_sep_backlog_is_full (const GstCudaSepBacklog *backlog);
gboolean gst_cuda_sep_backlog_has_caps (const GstCudaSepBacklog *backlog);

/* The frame of the oldest item, which stays until it is dropped. */
GstBuffer *gst_cuda_sep_backlog_take_frame (GstCudaSepBacklog *backlog);
void gst_cuda_sep_backlog_drop_oldest (GstCudaSepBacklog *backlog);

static inline gboolean
gst_cuda_sep_item_is (const GstCudaSepItem *item, GstEventType type)
{
  return item->event && GST_EVENT_TYPE (item->event) == type;
}

G_END_DECLS
