/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/attach/gstcudasepstream.h"

#define ASSUMED_PERIOD (GST_SECOND / 30)
/* 73 years, so that sums and differences of times cannot overflow. */
#define MAX_TIME ((GstClockTime) 1 << 61)

static void
restart (GstCudaSepStream *stream)
{
  gst_segment_init (&stream->segment, GST_FORMAT_TIME);
  stream->next_start = 0;
}

void
gst_cuda_sep_stream_init (GstCudaSepStream *stream)
{
  stream->origin = GST_SEQNUM_INVALID;
  gst_video_info_init (&stream->info);
  restart (stream);
}

static gboolean
follow_caps (GstCudaSepStream *stream, GstEvent *event)
{
  GstCaps *caps = NULL;
  GstVideoInfo info;

  gst_event_parse_caps (event, &caps);
  if (!gst_video_info_from_caps (&info, caps) || info.width < 1 || info.height < 1)
    return FALSE;
  stream->info = info;
  return TRUE;
}

gboolean
gst_cuda_sep_stream_follow (GstCudaSepStream *stream, GstEvent *event)
{
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      return follow_caps (stream, event);
    case GST_EVENT_STREAM_START:
      stream->origin = gst_event_get_seqnum (event);
      break;
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment (event, &stream->segment);
      break;
    case GST_EVENT_FLUSH_STOP:
      restart (stream);
      break;
    default:
      break;
  }
  return TRUE;
}

static GstClockTimeDiff
to_running_time (const GstSegment *segment, GstClockTime position)
{
  GstClockTime time = 0;
  const int sign = gst_segment_to_running_time_full (segment, GST_FORMAT_TIME, position, &time);

  return sign * (GstClockTimeDiff) MIN (time, MAX_TIME);
}

GstCudaSepSpan
gst_cuda_sep_stream_place (GstCudaSepStream *stream, GstClockTime timestamp, GstClockTime duration)
{
  const GstVideoInfo *info = &stream->info;
  GstCudaSepSpan span;

  if (!GST_CLOCK_TIME_IS_VALID (duration))
    duration =
        info->fps_n > 0 ? gst_util_uint64_scale_int (GST_SECOND, info->fps_d, info->fps_n) : 0;
  duration = MIN (duration, MAX_TIME);

  if (GST_CLOCK_TIME_IS_VALID (timestamp) && stream->segment.format == GST_FORMAT_TIME) {
    const GstClockTimeDiff first = to_running_time (&stream->segment, timestamp);
    const GstClockTimeDiff last =
        to_running_time (&stream->segment, timestamp + MIN (duration, G_MAXUINT64 - 1 - timestamp));

    /* Played backwards, a buffer starts at its end. */
    span = (GstCudaSepSpan){ MIN (first, last), MAX (first, last) };
  } else {
    span = (GstCudaSepSpan){ stream->next_start, stream->next_start + (GstClockTimeDiff) duration };
  }
  stream->next_start =
      MIN (duration > 0 ? span.end : span.start + (GstClockTimeDiff) ASSUMED_PERIOD,
          (GstClockTimeDiff) MAX_TIME);
  return span;
}
