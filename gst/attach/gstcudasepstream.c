/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/attach/gstcudasepstream.h"

#define ASSUMED_PERIOD (GST_SECOND / 30)
/* 18 years, so that sums and differences of times cannot overflow. */
#define MAX_TIME ((GstClockTimeDiff) 1 << 59)
/* So many buffers in a row without timestamps take the time of the last that had one, and pair by
 * their order. A guess could be another frame's time, in a branch that skips. */
#define MAX_UNTIMED 8

void
gst_cuda_sep_stream_init (GstCudaSepStream *stream)
{
  *stream = (GstCudaSepStream){ 0 };
  gst_video_info_init (&stream->info);
  gst_segment_init (&stream->segment, GST_FORMAT_TIME);
}

static GstClockTimeDiff
to_running_time (const GstSegment *segment, GstClockTime position)
{
  GstClockTime time = 0;
  const int sign = gst_segment_to_running_time_full (segment, GST_FORMAT_TIME, position, &time);

  return sign * (GstClockTimeDiff) MIN (time, MAX_TIME);
}

static void
follow_segment (GstCudaSepStream *stream, GstEvent *event)
{
  const GstSegment *segment = &stream->segment;

  gst_event_copy_segment (event, &stream->segment);
  stream->flushed = FALSE;
  stream->awaits_timestamp = stream->has_timestamps;
  if (segment->format != GST_FORMAT_TIME)
    return;
  if (!stream->has_segment)
    stream->pad_offset = (GstClockTimeDiff) MIN (segment->base, MAX_TIME) -
        (GstClockTimeDiff) MIN (segment->offset, MAX_TIME);
  stream->has_segment = TRUE;

  const double lead = (double) segment->time / (segment->rate * segment->applied_rate);

  stream->origin = to_running_time (segment, segment->start) - stream->pad_offset -
      (GstClockTimeDiff) CLAMP (lead, (double) -MAX_TIME, (double) MAX_TIME);
}

gboolean
gst_cuda_sep_stream_follow (GstCudaSepStream *stream, GstEvent *event)
{
  GstCaps *caps = NULL;

  gst_cuda_sep_watch_event (&stream->watch, event);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      gst_event_parse_caps (event, &caps);
      if (!gst_video_info_from_caps (&stream->info, caps) || stream->info.height < 1)
        gst_video_info_init (&stream->info);
      return stream->info.width > 0;
    case GST_EVENT_STREAM_START:
      stream->start_seqnum = gst_event_get_seqnum (event);
      if (!gst_event_parse_group_id (event, &stream->group))
        stream->group = GST_GROUP_ID_INVALID;
      break;
    case GST_EVENT_SEGMENT:
      follow_segment (stream, event);
      break;
    case GST_EVENT_FLUSH_STOP:
      gst_segment_init (&stream->segment, GST_FORMAT_TIME);
      stream->flush_seqnum = gst_event_get_seqnum (event);
      stream->flushed = TRUE;
      stream->next_start = 0;
      stream->untimed_allowance = 0;
      break;
    default:
      break;
  }
  return TRUE;
}

GstCudaSepSpan
gst_cuda_sep_stream_place (GstCudaSepStream *stream, GstClockTime timestamp, GstClockTime duration)
{
  const GstVideoInfo *info = &stream->info;
  const gboolean timed =
      GST_CLOCK_TIME_IS_VALID (timestamp) && stream->segment.format == GST_FORMAT_TIME;

  if (!GST_CLOCK_TIME_IS_VALID (duration))
    duration =
        info->fps_n > 0 ? gst_util_uint64_scale_int (GST_SECOND, info->fps_d, info->fps_n) : 0;
  duration = MIN (duration, MAX_TIME);

  GstCudaSepSpan span = { stream->next_start, stream->next_start + (GstClockTimeDiff) duration,
    stream->origin, stream->segment.base, stream->segment.rate < 0 };

  if (timed) {
    const GstClockTimeDiff first = to_running_time (&stream->segment, timestamp);
    const GstClockTimeDiff last =
        to_running_time (&stream->segment, timestamp + MIN (duration, G_MAXUINT64 - 1 - timestamp));

    /* Played backwards, a buffer starts at its end. */
    span.start = MIN (first, last);
    span.end = MAX (first, last);
    stream->last_timed = span;
    stream->has_timestamps = TRUE;
    stream->awaits_timestamp = FALSE;
    stream->untimed_allowance = MAX_UNTIMED;
  }
  stream->next_start =
      MIN (duration > 0 ? span.end : span.start + (GstClockTimeDiff) ASSUMED_PERIOD, MAX_TIME);
  if (!timed && stream->untimed_allowance > 0 && !stream->awaits_timestamp) {
    stream->untimed_allowance--;
    return stream->last_timed;
  }
  return span;
}
