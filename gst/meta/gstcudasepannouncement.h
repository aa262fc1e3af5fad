/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sticky event which says that boxes follow. It passes the elements that drop metas, so whoever
 * has seen it can tell a frame that has lost its boxes from a frame with nothing to hide. */
#pragma once

#include "gst/meta/gstcudasepmetas.h"

G_BEGIN_DECLS

#define GST_CUDA_SEP_ANNOUNCEMENT "GstCudaSepBoxesFollow"

/* Push one after each stream-start, before the stream's first frame. */
GstEvent *gst_cuda_sep_announcement_new (void);
gboolean gst_cuda_sep_is_announcement (GstEvent *event);

/* Whether the frames on one sink pad must be marked. Zero it at each start. */
typedef struct {
  gboolean announced; /* by the event or by any mark */
  gboolean awaits_frame; /* none has passed since the event */
  gboolean expires; /* at the next segment, which is that of a new stream */
} GstCudaSepWatch;

typedef enum {
  GST_CUDA_SEP_BOXES_COMPLETE, /* marked, or nothing was announced */
  GST_CUDA_SEP_BOXES_UNKNOWN, /* an earlier element has said that it cannot vouch for the frame */
  GST_CUDA_SEP_BOXES_LOST, /* announced, but without a valid mark */
} GstCudaSepVerdict;

/* Give it every event and every frame. An element that marks frames may mark only those whose
 * boxes were complete when they arrived. */
void gst_cuda_sep_watch_event (GstCudaSepWatch *watch, GstEvent *event);
GstCudaSepVerdict gst_cuda_sep_watch_frame (
    GstCudaSepWatch *watch, GstBuffer *frame, const GstVideoInfo *info);

G_END_DECLS
