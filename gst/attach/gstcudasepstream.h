/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a sink pad of cudasepattach has been told, and so where its buffers lie in running time. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Running times, which are negative before the segment. */
typedef struct {
  GstClockTimeDiff start, end;
} GstCudaSepSpan;

typedef struct {
  guint32 origin; /* the seqnum of its stream-start, which the branches of a tee share */
  GstVideoInfo info; /* of size 0 until there are caps */
  GstSegment segment;
  GstClockTimeDiff next_start; /* for a buffer without a timestamp */
} GstCudaSepStream;

void gst_cuda_sep_stream_init (GstCudaSepStream *stream);

/* Takes note of any event. FALSE for caps that describe no picture. */
gboolean gst_cuda_sep_stream_follow (GstCudaSepStream *stream, GstEvent *event);

/* A missing duration is that of the caps' rate, or else 0. Buffers without timestamps count at the
 * caps' rate, or 30 a second. */
GstCudaSepSpan gst_cuda_sep_stream_place (
    GstCudaSepStream *stream, GstClockTime timestamp, GstClockTime duration);

G_END_DECLS
