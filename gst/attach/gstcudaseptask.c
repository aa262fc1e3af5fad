/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the source pad's task does: it waits for the branches, attaches and pushes. */
#include "gst/attach/gstcudaseppairing.h"
#include "gst/meta/gstcudasepwritable.h"

/* A live branch may miss the first few frames, which is not worth a warning. */
#define LIVE_START_UP (2 * GST_SECOND)
/* Silence is counted in steps of this, so that a stopped process is not a stalled branch. */
#define SILENCE_STEP (100 * GST_MSECOND)

static const char *const side_names[GST_CUDA_SEP_N_SIDES] = { "boxes", "mask" };

#define HAS_SIDE(self, kind) ((self)->sides[kind].pad || (self)->was_released[kind])

/* Frames then do not wait for it until it is heard again. */
static gboolean
has_stalled (const GstCudaSepPairing *self, const GstCudaSepSide *side)
{
  return self->stall_timeout > 0 && side->silence >= self->stall_timeout;
}

/* Returns TRUE if the frame has waited long enough for this side. Otherwise it has waited for that
 * or for a change. */
static gboolean
await_clock (GstCudaSepPairing *self, int kind, const GstCudaSepItem *item, GstClock *clock)
{
  /* A frame that came late waits as long as any other, for boxes that are known to come. */
  const gboolean is_worth_more =
      kind == GST_CUDA_SEP_SIDE_BOXES && self->sides[kind].branch.last_start != G_MININT64;
  const GstClockTime time = gst_element_get_base_time (self->element) +
      (GstClockTime) MAX (item->span.start, 0) + gst_cuda_sep_pairing_get_wait (self, kind) +
      (is_worth_more ? (GstClockTime) item->lateness : self->upstream_latency);

  if (gst_clock_get_time (clock) >= time)
    return TRUE;
  self->deadline = gst_clock_new_single_shot_id (clock, time);
  g_mutex_unlock (&self->lock);
  gst_clock_id_wait (self->deadline, NULL); /* Only this thread changes it. */
  g_mutex_lock (&self->lock);
  g_clear_pointer (&self->deadline, gst_clock_id_unref);
  return FALSE;
}

/* The same without a clock, where only has_stalled () ends the wait. */
static gboolean
await_stall (GstCudaSepPairing *self, GstCudaSepSide *side)
{
  const gint64 start = g_get_monotonic_time ();
  const GstClockTime step = MIN (self->stall_timeout - side->silence, SILENCE_STEP);

  if (self->stall_timeout == 0 || (self->live && !self->playing)) {
    g_cond_wait (&self->changed, &self->lock);
    return FALSE;
  }
  g_cond_wait_until (&self->changed, &self->lock, start + 1 + (gint64) GST_TIME_AS_USECONDS (step));
  side->silence += MIN ((GstClockTime) (g_get_monotonic_time () - start) * GST_USECOND, step);
  return FALSE;
}

/* Returns TRUE if the oldest frame can leave. Otherwise it has waited, and the item may be gone. */
static gboolean
await_branches (GstCudaSepPairing *self, const GstCudaSepItem *item)
{
  g_autoptr (GstClock) clock =
      self->live && self->playing ? gst_element_get_clock (self->element) : NULL;
  gboolean awaited[GST_CUDA_SEP_N_SIDES];

  for (int kind = 0; kind < GST_CUDA_SEP_N_SIDES; kind++) {
    GstCudaSepSide *side = &self->sides[kind];

    awaited[kind] = side->pad && !gst_cuda_sep_branch_advance (&side->branch, item->span) &&
        !has_stalled (self, side);
    self->awaiting_branch |= awaited[kind];
  }
  /* Advancing may have made room for a branch, and waiting makes room for frames. */
  g_cond_broadcast (&self->changed);
  for (int kind = 0; kind < GST_CUDA_SEP_N_SIDES; kind++)
    if (awaited[kind] &&
        !(clock ? await_clock (self, kind, item, clock) : await_stall (self, &self->sides[kind])))
      return FALSE;
  return TRUE;
}

/* An accurate seek to what the segment shows. It begins a step early and ends a step late, for the
 * neighbours of the first and last frames, and since decoders move a timestamp that they clip. */
static GstEvent *
make_seek (const GstSegment *segment, GstClockTime step)
{
  const GstClockTime skipped = segment->offset;
  const GstClockTime start = segment->time + (segment->rate > 0 ? skipped : 0);
  const GstClockTime stop = GST_CLOCK_TIME_IS_VALID (segment->stop)
      ? segment->time + (segment->stop - segment->start) - (segment->rate < 0 ? skipped : 0) + step
      : GST_CLOCK_TIME_NONE;

  return gst_event_new_seek (segment->rate, GST_FORMAT_TIME,
      GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE, GST_SEEK_TYPE_SET,
      (gint64) (start - MIN (start, step)), GST_SEEK_TYPE_SET, (gint64) stop);
}

/* Sends a branch with a source of its own to where the frames have landed, once those before the
 * seek have left. The seek itself could take it to another key frame, or cut it off early. */
static void
move_branch (GstCudaSepPairing *self, int kind, const GstCudaSepItem *item)
{
  GstCudaSepSide *side = &self->sides[kind];
  GstCudaSepBranch *branch = &side->branch;
  const guint32 flush_seqnum = item->flush_seqnum;
  const GstSegment *segment = NULL;

  gst_event_parse_segment (item->event, &segment);
  if (!side->pad || branch->shares_source || segment->format != GST_FORMAT_TIME ||
      (flush_seqnum != GST_SEQNUM_INVALID && flush_seqnum == branch->stream.flush_seqnum))
    return;
  if (flush_seqnum == GST_SEQNUM_INVALID)
    gst_cuda_sep_branch_note_jump (branch, FALSE);
  if (gst_cuda_sep_branch_is_still (branch))
    return;

  g_autoptr (GstPad) pad = gst_object_ref (side->pad);
  GstEvent *seek = make_seek (
      segment, (GstClockTime) ((double) branch->usual_step * ABS (branch->stream.segment.rate)));
  const gboolean warned = side->warned_of_seek;

  branch->seeking = TRUE;
  g_mutex_unlock (&self->lock);

  const gboolean followed = gst_pad_push_event (pad, seek);

  if (!followed && !warned)
    GST_ELEMENT_WARNING (self->element, CORE, SEEK,
        ("The %s branch did not follow a seek. It serves no frames until its time starts anew",
            side_names[kind]),
        (NULL));
  g_mutex_lock (&self->lock);
  branch->seeking &= followed;
  side->warned_of_seek |= !followed;
}

/* Returns the oldest item once it can leave, or NULL once stopped. */
static GstCudaSepItem *
await_item (GstCudaSepPairing *self)
{
  while (self->running) {
    GstCudaSepItem *item = self->flushing ? NULL : g_queue_peek_head (&self->items);

    self->awaiting_branch = FALSE;
    if (!item)
      g_cond_wait (&self->changed, &self->lock);
    else if (item->frame && self->flow != GST_FLOW_OK)
      gst_cuda_sep_pairing_drop_oldest (self);
    else if (item->n_branches_to_move > 0)
      move_branch (self, --item->n_branches_to_move, item);
    else if (item->event || await_branches (self, item))
      return item;
  }
  return NULL;
}

/* The first time that a side has not served a frame, returns why. */
static const char *
find_complaint (
    GstCudaSepPairing *self, GstCudaSepSide *side, const GstCudaSepItem *item, gboolean served)
{
  if (served || !self->live)
    side->excused_until = G_MININT64;
  else if (side->excused_until == G_MAXINT64)
    side->excused_until = item->span.start + (GstClockTimeDiff) LIVE_START_UP;
  if (served || side->warned || item->span.start < side->excused_until)
    return NULL;

  side->warned = TRUE;
  if (!side->pad)
    return "has been released";
  if (has_stalled (self, side))
    return "has sent nothing within stall-timeout";
  return "is late, has ended, skips more than max-age, or does not vouch for its boxes";
}

static GstBuffer *
annotate (GstCudaSepPairing *self, const GstCudaSepItem *item, const char **complaints)
{
  GstCudaSepSide *boxes = &self->sides[GST_CUDA_SEP_SIDE_BOXES];
  GstCudaSepSide *mask = &self->sides[GST_CUDA_SEP_SIDE_MASK];
  GstBuffer *frame = gst_cuda_sep_pairing_take_frame (self);

  if (HAS_SIDE (self, GST_CUDA_SEP_SIDE_BOXES) || HAS_SIDE (self, GST_CUDA_SEP_SIDE_MASK))
    frame = gst_cuda_sep_make_metas_writable (frame);
  if (HAS_SIDE (self, GST_CUDA_SEP_SIDE_BOXES)) {
    const gboolean served = gst_cuda_sep_branch_attach_boxes (
        &boxes->branch, frame, item->span, &item->info, self->max_age);

    if (served && item->complete)
      gst_cuda_sep_mark_inspected (frame, &item->info);
    else
      gst_cuda_sep_mark_boxes_unknown (frame);
    complaints[GST_CUDA_SEP_SIDE_BOXES] = find_complaint (self, boxes, item, served);
  }
  if (HAS_SIDE (self, GST_CUDA_SEP_SIDE_MASK))
    complaints[GST_CUDA_SEP_SIDE_MASK] = find_complaint (self, mask, item,
        gst_cuda_sep_branch_attach_mask (
            &mask->branch, frame, item->span, &item->info, self->max_age));
  return frame;
}

/* Both are called with the lock, and let go of it to push. */
static GstFlowReturn
push_frame (GstCudaSepPairing *self, const GstCudaSepItem *item)
{
  const char *complaints[GST_CUDA_SEP_N_SIDES] = { NULL };
  GstBuffer *frame = annotate (self, item, complaints);
  const gboolean announces = HAS_SIDE (self, GST_CUDA_SEP_SIDE_BOXES) && !self->announced;

  g_mutex_unlock (&self->lock);
  for (int kind = 0; kind < GST_CUDA_SEP_N_SIDES; kind++)
    if (complaints[kind])
      GST_ELEMENT_WARNING (self->element, STREAM, FAILED,
          ("Frames are filtered whole, because the %s branch %s", side_names[kind],
              complaints[kind]),
          ("A frame needs a side buffer of its own running time, or one on each side of it. The "
           "branch must keep timestamps and metas, and after a tee it needs a queue."));
  if (announces)
    gst_pad_push_event (self->srcpad, gst_cuda_sep_announcement_new ());

  const GstFlowReturn flow = gst_pad_push (self->srcpad, frame);

  g_mutex_lock (&self->lock);
  /* A flushing pad does not store the event. */
  self->announced |= announces && flow != GST_FLOW_FLUSHING;
  return flow;
}

static void
push_event (GstCudaSepPairing *self, GstEvent *event)
{
  const GstEventType type = GST_EVENT_TYPE (event);
  const GstFlowReturn flow = self->flow;

  self->ended = type == GST_EVENT_EOS;
  if (type == GST_EVENT_STREAM_START) {
    self->n_streams++;
    self->announced = FALSE;
  }
  g_mutex_unlock (&self->lock);
  /* Upstream has finished, so it will not learn of a failure and report it. */
  if (type == GST_EVENT_EOS && (flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS))
    GST_ELEMENT_FLOW_ERROR (self->element, flow);
  gst_pad_push_event (
      GST_EVENT_IS_DOWNSTREAM (event) ? self->srcpad : self->sinkpad, gst_event_ref (event));
  g_mutex_lock (&self->lock);
}

void
gst_cuda_sep_pairing_push_next (gpointer pairing)
{
  GstCudaSepPairing *self = pairing;
  GstFlowReturn flow = GST_FLOW_OK;

  GST_CUDA_SEP_PAIRING_LOCK (self);
  const GstCudaSepItem *item = await_item (self);

  if (!item)
    return;
  self->awaiting_branch = FALSE;
  self->pushing = TRUE;
  g_cond_broadcast (&self->changed);
  if (item->event)
    push_event (self, item->event);
  else
    flow = push_frame (self, item);
  self->pushing = FALSE;
  g_cond_broadcast (&self->changed);

  /* A flushing pad may have refused a sticky event, so the flush decides what stays. */
  if (self->flushing)
    return;
  gst_cuda_sep_pairing_drop_oldest (self);
  if (flow != GST_FLOW_OK)
    self->flow = flow;
}
