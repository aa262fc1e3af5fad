/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/attach/gstcudasepbranch.h"

#include "gst/attach/gstcudaseppaths.h"
#include "gst/meta/gstcudasepmaskreader.h"

#define MAX_AHEAD 256
#define MAX_BYTES_AHEAD ((gsize) 64 << 20)
/* Of the side buffers that share one time, a frame gets this many up to its own, and after it. */
#define MAX_OF_ONE_TIME 16
#define NO_TIME G_MININT64

/* What is kept of a side buffer. */
typedef struct {
  GstCudaSepSpan span;
  GstClockTimeDiff step; /* the branch's usual one, when this came */
  GArray *boxes; /* GstCudaSepDetection, or NULL where they are unknown */
  SepSize size;
  double display_aspect;
  GstBuffer *mask;
  GstBuffer *hiding_mask; /* in `past`, the maximum of all there up to this one. It may be NULL. */
  GstBuffer *maximum; /* of the hiding mask before and this one, once it was needed */
} Entry;

/* A frame's time as the branch counts it, and how far off a side buffer of that time may be. */
typedef struct {
  GstClockTimeDiff time, slack;
  gboolean is_over; /* the branch has finished the frame's segment */
} Instant;

/* How a frame is served by the last entries of `past`, and the first of `ahead`. */
typedef enum {
  UNSERVED,
  OWN,
  BETWEEN,
  TRAILING
} Service;

static void
entry_free (gpointer data)
{
  Entry *entry = data;

  g_clear_pointer (&entry->boxes, g_array_unref);
  gst_clear_buffer (&entry->mask);
  gst_clear_buffer (&entry->hiding_mask);
  gst_clear_buffer (&entry->maximum);
  g_free (entry);
}

static void
drop_entries (GstCudaSepBranch *branch)
{
  g_queue_clear_full (&branch->ahead, entry_free);
  g_queue_clear_full (&branch->past, entry_free);
  branch->bytes_ahead = 0;
  branch->gap_end = NO_TIME;
  branch->n_exact = branch->n_missed = branch->n_passed = 0;
}

void
gst_cuda_sep_branch_reset (GstCudaSepBranch *branch)
{
  drop_entries (branch);
  gst_clear_buffer (&branch->only_mask);
  *branch =
      (GstCudaSepBranch){ .last_start = NO_TIME, .gap_end = NO_TIME, .segment_end.start = NO_TIME };
  gst_cuda_sep_stream_init (&branch->stream);
}

static gboolean
differ (GstClockTimeDiff a, GstClockTimeDiff b)
{
  return ABS (a - b) > GST_CUDA_SEP_ROUNDING;
}

/* A branch that was left behind has caught up, and what it sent meanwhile is of other pictures. */
static void
rejoin (GstCudaSepBranch *branch)
{
  if (branch->left_behind)
    drop_entries (branch);
  branch->left_behind = branch->elsewhere = FALSE;
}

static GstCudaSepSpan
place (GstCudaSepBranch *branch, GstClockTime timestamp, GstClockTime duration)
{
  GstCudaSepSpan span = gst_cuda_sep_stream_place (&branch->stream, timestamp, duration);
  /* Backwards, the timestamp is the end of the span. The picture is of that moment. */
  const GstClockTimeDiff shift =
      (span.backwards ? span.end - span.start : 0) - (branch->by_stream_time ? span.origin : 0);

  span.start += shift;
  span.end += shift;
  return span;
}

static Instant
locate (const GstCudaSepBranch *branch, GstCudaSepSpan frame)
{
  const GstClockTimeDiff duration = frame.end - frame.start;
  const gboolean backwards =
      branch->shares_source ? frame.backwards : branch->stream.segment.rate < 0;

  return (Instant){
    .time = (backwards ? frame.end : frame.start) - (branch->by_stream_time ? frame.origin : 0),
    /* At very high rates a millisecond is another frame. */
    .slack = duration > 0 ? MIN (GST_CUDA_SEP_ROUNDING, duration / 4) : GST_CUDA_SEP_ROUNDING,
    .is_over = !branch->seeking &&
        (branch->ended ||
            (frame.start < branch->segment_end.start &&
                !differ (frame.origin, branch->segment_end.origin))),
  };
}

static void
follow_flush (GstCudaSepBranch *branch)
{
  /* A fixed mask comes again as the first picture, and a video's last one must not count as it. */
  if (branch->ended && branch->only_mask)
    branch->n_received = 0;
  gst_clear_buffer (&branch->only_mask);
  drop_entries (branch);
  branch->by_stream_time |= branch->seeking;
  rejoin (branch);
  branch->ended = branch->seeking = FALSE;
  branch->flushed = TRUE;
  branch->last_start = branch->segment_end.start = NO_TIME;
}

gboolean
gst_cuda_sep_branch_add_event (GstCudaSepBranch *branch, GstEvent *event)
{
  const GstCudaSepStream before = branch->stream;
  GstClockTime timestamp = 0;
  GstClockTime duration = 0;
  GstFormat format = GST_FORMAT_UNDEFINED;
  gint64 position = 0;
  GstCudaSepSpan gap;

  if (!gst_cuda_sep_stream_follow (&branch->stream, event))
    return FALSE;
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_STREAM_START:
      gst_clear_buffer (&branch->only_mask);
      branch->n_received = 0;
      branch->ended = FALSE;
      break;
    case GST_EVENT_SEGMENT:
      rejoin (branch);
      branch->by_stream_time |=
          before.flushed && !branch->shares_source && differ (before.origin, branch->stream.origin);
      break;
    case GST_EVENT_EOS:
      branch->ended = TRUE;
      break;
    case GST_EVENT_GAP:
      gst_event_parse_gap (event, &timestamp, &duration);
      gap = place (branch, timestamp, duration);
      branch->gap_end = gap.backwards ? gap.start : gap.end;
      break;
    case GST_EVENT_SEGMENT_DONE:
      gst_event_parse_segment_done (event, &format, &position);
      /* Sources differ in the position that they give, but none passes the segment's edge. */
      timestamp = before.segment.rate < 0 ? before.segment.start : before.segment.stop;
      if (format == GST_FORMAT_TIME)
        branch->segment_end = gst_cuda_sep_stream_place (&branch->stream,
            GST_CLOCK_TIME_IS_VALID (timestamp) ? timestamp : (guint64) position, 0);
      break;
    case GST_EVENT_FLUSH_START:
    case GST_EVENT_FLUSH_STOP:
      follow_flush (branch);
      break;
    default:
      break;
  }
  return TRUE;
}

/* The usual step is the median of the last three, so that one pause does not count. */
static void
note_step (GstCudaSepBranch *branch, GstClockTimeDiff start)
{
  GstClockTimeDiff *steps = branch->steps;

  if (branch->last_start != NO_TIME && start > branch->last_start + GST_CUDA_SEP_ROUNDING) {
    steps[2] = steps[1];
    steps[1] = steps[0];
    steps[0] = branch->last_step = (start - branch->last_start) / (1 + branch->n_untimed);
    branch->usual_step = steps[1] == 0
        ? steps[0]
        : CLAMP (steps[2], MIN (steps[0], steps[1]), MAX (steps[0], steps[1]));
  }
  branch->last_start = start;
}

void
gst_cuda_sep_branch_add_buffer (GstCudaSepBranch *branch, GstBuffer *buffer, GstBuffer *mask)
{
  GstCudaSepStream *stream = &branch->stream;
  const GstVideoInfo *info = &stream->info;

  /* Nothing tells how many frames the branch has skipped before this one. */
  if (!GST_BUFFER_PTS_IS_VALID (buffer) && !stream->has_timestamps &&
      GST_BUFFER_IS_DISCONT (buffer) && branch->last_start != NO_TIME) {
    stream->awaits_timestamp = TRUE;
    branch->gap_end = G_MAXINT64;
  }
  if (stream->awaits_timestamp && !GST_BUFFER_PTS_IS_VALID (buffer))
    return;

  Entry *entry = g_new0 (Entry, 1);

  entry->span = place (branch, GST_BUFFER_PTS (buffer), GST_BUFFER_DURATION (buffer));
  /* An application that answers frames through an appsrc shows a seek only by its timestamps. */
  if (branch->left_behind && entry->span.start <= branch->last_start / 2)
    rejoin (branch);

  const gboolean borrows =
      !GST_BUFFER_PTS_IS_VALID (buffer) && entry->span.start == branch->last_start;

  note_step (branch, entry->span.start);
  branch->n_untimed = borrows ? branch->n_untimed + 1 : 0;
  entry->step = branch->usual_step > 0 ? branch->usual_step : entry->span.end - entry->span.start;
  /* One that has borrowed its time lies some steps after that. */
  entry->step *= 1 + branch->n_untimed;
  if (!GST_BUFFER_DURATION_IS_VALID (buffer) || branch->n_untimed > 0)
    entry->span.end = entry->span.start + entry->step;

  entry->display_aspect = gst_cuda_sep_display_aspect (info);
  if (mask) {
    entry->mask = gst_buffer_ref (mask);
    branch->bytes_ahead += gst_buffer_get_size (mask);
  } else if (gst_cuda_sep_watch_frame (&stream->watch, buffer, info) ==
      GST_CUDA_SEP_BOXES_COMPLETE) {
    entry->boxes = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));
    entry->size = (SepSize){ info->width, info->height };
    gst_cuda_sep_detections_list (buffer, entry->boxes);
  }
  gst_buffer_replace (&branch->only_mask, branch->n_received++ == 0 ? mask : NULL);
  g_queue_push_tail (&branch->ahead, entry);
  branch->gap_end = NO_TIME;
}

gboolean
gst_cuda_sep_branch_is_full (const GstCudaSepBranch *branch)
{
  return branch->ahead.length >= MAX_AHEAD || branch->bytes_ahead >= MAX_BYTES_AHEAD;
}

/* Whether it has been sought to a step before the frame that is next. That frame gets all up to and
 * of its time: a decoder may have clipped its timestamp, or left out others of that time. */
static gboolean
is_leading_in (const GstCudaSepBranch *branch)
{
  return branch->flushed && branch->by_stream_time && branch->past.length > 0;
}

void
gst_cuda_sep_branch_skip_oldest (GstCudaSepBranch *branch)
{
  Entry *entry = g_queue_pop_head (&branch->ahead);
  const Entry *last = g_queue_peek_tail (&branch->past);
  const gboolean joins = is_leading_in (branch) ||
      (last && ABS (entry->span.start - last->span.start) <= locate (branch, last->span).slack);

  if (entry->mask) {
    branch->bytes_ahead -= gst_buffer_get_size (entry->mask);
    entry->hiding_mask = joins ? gst_cuda_sep_masks_maximum (last->hiding_mask, entry->mask)
                               : gst_buffer_ref (entry->mask);
  }
  if (!joins)
    g_queue_clear_full (&branch->past, entry_free);
  if (branch->past.length == MAX_OF_ONE_TIME)
    entry_free (g_queue_pop_head (&branch->past));
  g_queue_push_tail (&branch->past, entry);
}

static gboolean
is_at (const Entry *entry, Instant instant)
{
  return entry && ABS (entry->span.start - instant.time) <= instant.slack;
}

/* The segments of one source may overlap in running time after a seek without a flush. */
static gboolean
is_of_another_segment (const GstCudaSepBranch *branch, const Entry *entry, GstCudaSepSpan frame)
{
  return entry && branch->shares_source && differ (entry->span.origin, frame.origin);
}

gboolean
gst_cuda_sep_branch_advance (GstCudaSepBranch *branch, GstCudaSepSpan frame)
{
  const Instant instant = locate (branch, frame);
  const Entry *entry = NULL;

  if (!branch->left_behind)
    branch->frames_origin = frame.origin;
  branch->elsewhere = !branch->by_stream_time && differ (branch->frames_origin, frame.origin);
  if (branch->elsewhere)
    drop_entries (branch);

  while ((entry = g_queue_peek_head (&branch->ahead))) {
    if (is_of_another_segment (branch, entry, frame)) {
      if (entry->span.base > frame.base)
        return TRUE;
    } else if (branch->n_missed > 0 &&
        is_at (entry, (Instant){ branch->missed_time, .slack = instant.slack })) {
      branch->n_missed--;
    } else if (is_at (entry, instant) && is_leading_in (branch)) {
      branch->n_passed++;
    } else if (entry->span.start >= instant.time - instant.slack) {
      return TRUE;
    }
    gst_cuda_sep_branch_skip_oldest (branch);
  }
  return instant.is_over || branch->gap_end > instant.time + instant.slack;
}

/* Whether `time` is at most `max_age` after the entry's end. */
static gboolean
is_recent (const Entry *entry, GstClockTimeDiff time, GstClockTime max_age)
{
  return time <= entry->span.end || (GstClockTime) (time - entry->span.end) <= max_age;
}

static Service
serve (GstCudaSepBranch *branch, GstCudaSepSpan frame, GstClockTime max_age)
{
  const Instant instant = locate (branch, frame);
  const Entry *next = g_queue_peek_head (&branch->ahead);
  const Entry *last = g_queue_peek_tail (&branch->past);
  const gboolean is_over = next ? is_of_another_segment (branch, next, frame) : instant.is_over;
  const gboolean has_passed_own = branch->n_passed > 0 && is_at (last, instant);

  branch->flushed = FALSE;
  branch->n_passed = has_passed_own ? branch->n_passed - 1 : 0;
  if (has_passed_own || (!is_over && is_at (next, instant))) {
    if (!has_passed_own)
      gst_cuda_sep_branch_skip_oldest (branch);
    branch->n_exact++;
    return OWN;
  }

  /* A branch that has seen every frame has not skipped this one, but stopped. */
  const gboolean skips = branch->n_exact < (branch->has_skipped ? MAX_OF_ONE_TIME : 2);

  if (!next) {
    branch->n_missed = branch->missed_time == instant.time ? branch->n_missed + 1 : 1;
    branch->missed_time = instant.time;
  }
  if (!last || last->span.start > instant.time + instant.slack ||
      is_of_another_segment (branch, last, frame))
    return UNSERVED;
  /* Nothing moves evenly from one segment to the next. */
  if (next && !differ (last->span.origin, next->span.origin) &&
      is_recent (last, next->span.start - instant.slack, max_age)) {
    branch->has_skipped = TRUE;
    branch->n_exact = 0;
    return BETWEEN;
  }
  return skips && (is_over || is_at (last, instant)) &&
          instant.time + instant.slack < last->span.start + last->step
      ? TRAILING
      : UNSERVED;
}

/* Attaches an entry's boxes, and their paths from the `earlier` ones, which they replace. */
static gboolean
attach_entry (GstBuffer *frame, const Entry *entry, const GstVideoInfo *info, GArray **earlier)
{
  if (!entry->boxes)
    return FALSE;

  const SepSize size = { info->width, info->height };
  GArray *boxes = g_array_copy (entry->boxes);

  for (guint i = 0; i < boxes->len; i++) {
    GstCudaSepDetection *detection = &g_array_index (boxes, GstCudaSepDetection, i);

    detection->box = sep_region_unscale (detection->box, entry->size, size,
        gst_cuda_sep_display_aspect (info) / entry->display_aspect);
    gst_cuda_sep_detection_attach (frame, detection);
  }
  if (*earlier) {
    gst_cuda_sep_attach_paths (frame, size, *earlier, boxes);
    g_array_unref (*earlier);
  }
  *earlier = boxes;
  return TRUE;
}

gboolean
gst_cuda_sep_branch_attach_boxes (GstCudaSepBranch *branch, GstBuffer *frame, GstCudaSepSpan span,
    const GstVideoInfo *info, GstClockTime max_age)
{
  const Instant instant = locate (branch, span);
  const Service service = serve (branch, span, max_age);
  g_autoptr (GArray) earlier = NULL;
  gboolean complete = TRUE;
  const GList *link = NULL;

  if (service == UNSERVED)
    return FALSE;
  for (link = branch->past.head; link; link = link->next)
    complete &= attach_entry (frame, link->data, info, &earlier);
  link = branch->ahead.head;
  if (service == BETWEEN)
    complete &= attach_entry (frame, link->data, info, &earlier);
  /* An earlier frame of this time may have been dropped, so that the count is off. */
  for (int n = 0; n < MAX_OF_ONE_TIME && link && is_at (link->data, instant);
       n++, link = link->next)
    attach_entry (frame, link->data, info, &earlier);
  return complete;
}

gboolean
gst_cuda_sep_branch_attach_mask (GstCudaSepBranch *branch, GstBuffer *frame, GstCudaSepSpan span,
    const GstVideoInfo *info, GstClockTime max_age)
{
  const Instant instant = locate (branch, span);
  const Service service = serve (branch, span, max_age);
  const Entry *last = g_queue_peek_tail (&branch->past);
  Entry *next = g_queue_peek_head (&branch->ahead);
  GstBuffer *for_hiding = service == OWN ? last->hiding_mask : NULL;
  /* Only a video can have been scaled from the frames. A drawn mask is meant to be stretched. */
  const gboolean may_have_borders = branch->shares_source || branch->stream.info.fps_n > 0;

  if (branch->ended && branch->only_mask && service != OWN) {
    gst_cuda_sep_mask_attach (frame, branch->only_mask);
    return TRUE;
  }
  if (service == BETWEEN) {
    if (!next->maximum)
      next->maximum = gst_cuda_sep_masks_maximum (last->hiding_mask, next->mask);
    for_hiding = next->maximum;
  } else if (!last || last->span.start > instant.time + instant.slack ||
      (service != OWN && !is_recent (last, instant.time + instant.slack, max_age))) {
    gst_cuda_sep_mask_attach (frame, NULL); /* An earlier element's must not pass for this one. */
    return FALSE;
  }

  g_autoptr (GstBuffer) unscaled = gst_cuda_sep_mask_unscale (
      for_hiding, may_have_borders ? gst_cuda_sep_display_aspect (info) / last->display_aspect : 1);

  gst_cuda_sep_mask_attach_borrowed (frame, last->mask, unscaled);
  return TRUE;
}

void
gst_cuda_sep_branch_note_jump (GstCudaSepBranch *branch, gboolean flushed)
{
  if (flushed && branch->flushed)
    return;
  if (flushed)
    drop_entries (branch);
  branch->left_behind = !branch->shares_source && branch->last_start != NO_TIME;
}

gboolean
gst_cuda_sep_branch_is_still (const GstCudaSepBranch *branch)
{
  return branch->only_mask && (branch->ended || branch->stream.info.fps_n == 0);
}
