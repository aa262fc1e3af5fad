/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a sink pad of cudasepattach has been told, and so where its buffers lie in running time. */
#pragma once

#include "gst/meta/gstcudasepannouncement.h"

G_BEGIN_DECLS

/* Matroska and FLV round timestamps to this. */
#define GST_CUDA_SEP_ROUNDING GST_MSECOND

typedef struct {
  GstClockTimeDiff start, end; /* running times, which are negative before the segment */
  /* The running time that stream time 0 has, but for a pad offset. A seek changes it. */
  GstClockTimeDiff origin;
  guint64 base; /* of its segment */
  gboolean backwards;
} GstCudaSepSpan;

typedef struct {
  guint32 start_seqnum, flush_seqnum; /* of the last stream-start and flush */
  guint group; /* of that stream-start */
  GstVideoInfo info; /* of size 0 until there are caps */
  GstCudaSepWatch watch;
  GstSegment segment;
  gboolean flushed; /* since the last segment */
  gboolean has_timestamps;
  gboolean awaits_timestamp; /* nothing else can tell where its next buffer lies */
  GstClockTimeDiff origin;

  /*< private >*/
  gboolean has_segment;
  GstClockTimeDiff pad_offset, next_start;
  GstCudaSepSpan last_timed;
  guint untimed_allowance;
} GstCudaSepStream;

void gst_cuda_sep_stream_init (GstCudaSepStream *stream);

/* Takes note of any event. FALSE for caps that describe no picture. */
gboolean gst_cuda_sep_stream_follow (GstCudaSepStream *stream, GstEvent *event);

/* A missing duration is that of the caps' rate, or else 0. Buffers without timestamps count at the
 * caps' rate, or 30 a second. */
GstCudaSepSpan gst_cuda_sep_stream_place (
    GstCudaSepStream *stream, GstClockTime timestamp, GstClockTime duration);

G_END_DECLS
