/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/attach/gstcudasepbranch.h"

#define MAX_ENTRIES 256
#define MAX_BYTES ((gsize) 64 << 20)
/* Matroska and FLV round timestamps to this. */
#define MAX_ROUNDING GST_MSECOND

const char *const gst_cuda_sep_branch_names[GST_CUDA_SEP_N_BRANCHES] = { "boxes", "mask" };

typedef struct {
  GstCudaSepSpan span;
  GstCudaSepAnnotation annotation;
  gboolean old; /* it was the newest for some frame, or came before a seek */
  gboolean forgotten; /* it was old at a flush, so its span means nothing now */
} Entry;

static gsize
entry_size (const Entry *entry)
{
  return entry->annotation.mask ? gst_buffer_get_size (entry->annotation.mask) : 0;
}

static void
drop (GstCudaSepBranch *branch, Entry *entry)
{
  branch->n_bytes -= entry_size (entry);
  gst_cuda_sep_annotation_clear (&entry->annotation);
  g_free (entry);
}

void
gst_cuda_sep_branch_drop_oldest (GstCudaSepBranch *branch)
{
  drop (branch, g_queue_pop_head (&branch->entries));
}

void
gst_cuda_sep_branch_clear (GstCudaSepBranch *branch)
{
  while (branch->entries.length > 0)
    gst_cuda_sep_branch_drop_oldest (branch);
  branch->gap_end = G_MININT64;
  branch->ended = FALSE;
}

void
gst_cuda_sep_branch_init (GstCudaSepBranch *branch, GstCudaSepBranchKind kind)
{
  *branch = (GstCudaSepBranch){ .kind = kind, .gap_end = G_MININT64 };
  gst_cuda_sep_stream_init (&branch->stream);
}

static void
add_gap (GstCudaSepBranch *branch, GstClockTime timestamp, GstClockTime duration)
{
  branch->gap_end = gst_cuda_sep_stream_place (&branch->stream, timestamp, duration).end;
}

gboolean
gst_cuda_sep_branch_add_event (GstCudaSepBranch *branch, GstEvent *event)
{
  GstClockTime timestamp = 0;
  GstClockTime duration = 0;
  GstFormat format = GST_FORMAT_UNDEFINED;
  gint64 position = 0;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_STREAM_START:
      branch->ended = FALSE;
      branch->n_received = 0;
      break;
    case GST_EVENT_EOS:
      branch->ended = TRUE;
      break;
    case GST_EVENT_GAP:
      gst_event_parse_gap (event, &timestamp, &duration);
      add_gap (branch, timestamp, duration);
      break;
    case GST_EVENT_SEGMENT_DONE:
      gst_event_parse_segment_done (event, &format, &position);
      if (format == GST_FORMAT_TIME)
        add_gap (branch, (GstClockTime) position, 0);
      break;
    case GST_EVENT_FLUSH_START:
    case GST_EVENT_FLUSH_STOP:
      gst_cuda_sep_branch_clear (branch);
      break;
    default:
      break;
  }
  return gst_cuda_sep_stream_follow (&branch->stream, event);
}

/* The flags alone do not tell, since videorate marks the frames that it repeats as gaps. */
static gboolean
stands_for_a_gap (GstBuffer *buffer)
{
  return gst_buffer_get_size (buffer) == 0 &&
      (GST_BUFFER_FLAGS (buffer) & (GST_BUFFER_FLAG_GAP | GST_BUFFER_FLAG_CORRUPTED)) != 0;
}

void
gst_cuda_sep_branch_add_buffer (GstCudaSepBranch *branch, GstBuffer *buffer)
{
  GstCudaSepStream *stream = &branch->stream;

  if (stands_for_a_gap (buffer)) {
    add_gap (branch, GST_BUFFER_PTS (buffer), GST_BUFFER_DURATION (buffer));
    return;
  }

  Entry *entry = g_new0 (Entry, 1);
  const Entry *last = NULL;

  entry->span =
      gst_cuda_sep_stream_place (stream, GST_BUFFER_PTS (buffer), GST_BUFFER_DURATION (buffer));
  entry->annotation = branch->kind == GST_CUDA_SEP_BRANCH_MASK
      ? gst_cuda_sep_annotation_of_mask (buffer, &stream->info)
      : gst_cuda_sep_annotation_of_boxes (buffer, &stream->info);

  /* Where time has stepped back, the branch's latest word counts. */
  while ((last = g_queue_peek_tail (&branch->entries)) && last->span.start >= entry->span.start)
    drop (branch, g_queue_pop_tail (&branch->entries));
  g_queue_push_tail (&branch->entries, entry);
  branch->n_bytes += entry_size (entry);
  branch->n_received++;
  branch->gap_end = G_MININT64;
}

gboolean
gst_cuda_sep_branch_is_full (const GstCudaSepBranch *branch)
{
  /* A choice can need two: the one that serves, and a later one that proves it the newest. */
  return branch->entries.length >= MAX_ENTRIES ||
      (branch->entries.length >= 2 && branch->n_bytes >= MAX_BYTES);
}

/* How far two timestamps may differ and still mean this frame. */
static GstClockTimeDiff
rounding (GstCudaSepSpan frame)
{
  return frame.end > frame.start ? MIN (MAX_ROUNDING, (frame.end - frame.start) / 4) : MAX_ROUNDING;
}

static gboolean
starts_in_time (const Entry *entry, GstCudaSepSpan frame)
{
  return entry->span.start <= frame.start + rounding (frame);
}

/* Negative unless the entry is over when the frame starts. One without a duration lasts for the
 * frame that it starts with. */
static GstClockTimeDiff
age (const Entry *entry, GstCudaSepSpan frame)
{
  if (entry->span.start >= frame.start - rounding (frame))
    return -1;
  return frame.start + rounding (frame) - entry->span.end;
}

gboolean
gst_cuda_sep_branch_advance (GstCudaSepBranch *branch, GstCudaSepSpan frame)
{
  while (branch->entries.length >= 2 && starts_in_time (branch->entries.head->next->data, frame))
    gst_cuda_sep_branch_drop_oldest (branch);

  const Entry *last = g_queue_peek_tail (&branch->entries);

  return branch->ended || branch->gap_end > frame.start + rounding (frame) ||
      (last && !last->forgotten && age (last, frame) < 0);
}

const GstCudaSepAnnotation *
gst_cuda_sep_branch_choose (GstCudaSepBranch *branch, GstCudaSepSpan frame, GstClockTime max_age)
{
  Entry *entry = g_queue_peek_head (&branch->entries);
  const gboolean for_ever =
      branch->kind == GST_CUDA_SEP_BRANCH_MASK && branch->ended && branch->entries.length == 1;

  if (entry && entry->forgotten)
    return for_ever ? &entry->annotation : NULL;
  if (!entry || !starts_in_time (entry, frame))
    return NULL;

  const GstClockTimeDiff over_for = age (entry, frame);

  entry->old = TRUE;
  return for_ever || over_for < 0 || (GstClockTime) over_for < max_age ? &entry->annotation : NULL;
}

void
gst_cuda_sep_branch_mark_all_old (GstCudaSepBranch *branch)
{
  for (GList *link = branch->entries.head; link; link = link->next)
    ((Entry *) link->data)->old = TRUE;
}

void
gst_cuda_sep_branch_forget_old (GstCudaSepBranch *branch)
{
  const Entry *second = NULL;

  while ((second = g_queue_peek_nth (&branch->entries, 1)) && second->old)
    gst_cuda_sep_branch_drop_oldest (branch);

  Entry *entry = g_queue_peek_head (&branch->entries);

  /* One is kept, because the EOS that makes it the last mask may be on its way. */
  if (entry && entry->old)
    entry->forgotten = TRUE;
}

gboolean
gst_cuda_sep_branch_is_still (const GstCudaSepBranch *branch)
{
  return branch->kind == GST_CUDA_SEP_BRANCH_MASK && branch->n_received == 1 &&
      (branch->ended || branch->stream.info.fps_n == 0);
}
