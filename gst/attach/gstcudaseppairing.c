/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the sink pads' threads do. */
#include "gst/attach/gstcudaseppairing.h"

#include "gst/memory/gstcudasepallocation.h"

/* The frames that may wait. After a tee the branch's queue stops them long before, unless the
 * branch skips, and then it gets nothing more once they have stopped. */
#define MAX_FRAMES 256
#define MAX_ITEMS 1024 /* with events */
#define MAX_BYTES ((gsize) 256 << 20)
#define MAX_BYTES_AFTER_TEE ((gsize) 1 << 30)
/* How long live frames wait for boxes: until the branch has been measured, and at most. */
#define FIRST_DELAY (500 * GST_MSECOND)
#define MAX_DELAY (2 * GST_SECOND)
/* Added to each measured delay. A busy machine holds up a thread for this long. */
#define JITTER (20 * GST_MSECOND)

#define IS_INTERRUPTED(self) (!(self)->running || (self)->flushing)

void
gst_cuda_sep_pairing_notify (GstCudaSepPairing *self)
{
  if (self->deadline)
    gst_clock_id_unschedule (self->deadline);
  g_cond_broadcast (&self->changed);
}

GstClockTime
gst_cuda_sep_pairing_get_wait (const GstCudaSepPairing *self, int kind)
{
  const GstCudaSepSide *side = &self->sides[kind];
  const GstClockTime reported =
      MAX (side->reported_latency, self->upstream_latency) - self->upstream_latency + self->latency;
  const GstClockTime measured = side->delay.n_frames > 0 ? side->delay.reported : FIRST_DELAY;

  if (!side->pad)
    return 0;
  return kind == GST_CUDA_SEP_SIDE_BOXES ? MAX (reported, MIN (measured + self->latency, MAX_DELAY))
                                         : reported;
}

GstBuffer *
gst_cuda_sep_pairing_take_frame (GstCudaSepPairing *self)
{
  GstCudaSepItem *item = g_queue_peek_head (&self->items);

  self->n_frames--;
  self->n_pooled -= item->pooled;
  self->n_bytes -= gst_buffer_get_size (item->frame);
  return g_steal_pointer (&item->frame);
}

void
gst_cuda_sep_pairing_drop_oldest (GstCudaSepPairing *self)
{
  GstCudaSepItem *item = g_queue_peek_head (&self->items);

  if (item->frame)
    gst_buffer_unref (gst_cuda_sep_pairing_take_frame (self));
  gst_clear_event (&item->event);
  g_free (g_queue_pop_head (&self->items));
  g_cond_broadcast (&self->changed);
}

static void
reset_side (GstCudaSepSide *side, GstPad *pad)
{
  *side = (GstCudaSepSide){ .pad = pad, .branch = side->branch, .excused_until = G_MAXINT64 };
  gst_cuda_sep_branch_reset (&side->branch);
}

void
gst_cuda_sep_pairing_reset (GstCudaSepPairing *self)
{
  GST_CUDA_SEP_PAIRING_LOCK (self);
  while (self->items.length > 0)
    gst_cuda_sep_pairing_drop_oldest (self);
  gst_cuda_sep_stream_init (&self->stream);
  for (int kind = 0; kind < GST_CUDA_SEP_N_SIDES; kind++)
    reset_side (&self->sides[kind], self->sides[kind].pad);
  self->flushing = self->live = self->sought = self->ended = self->announced = FALSE;
  self->was_released[GST_CUDA_SEP_SIDE_BOXES] = self->was_released[GST_CUDA_SEP_SIDE_MASK] = FALSE;
  self->n_streams = 0;
  self->lateness = 0;
  self->flow = GST_FLOW_OK;
}

gboolean
gst_cuda_sep_pairing_set_pad (GstCudaSepPairing *self, GstPad *pad, gboolean begins)
{
  const int kind = gst_cuda_sep_side_kind (pad);

  GST_CUDA_SEP_PAIRING_LOCK (self);
  if (begins && self->sides[kind].pad)
    return FALSE;
  self->was_released[kind] |= !begins && self->running;
  reset_side (&self->sides[kind], begins ? pad : NULL);
  gst_cuda_sep_pairing_notify (self);
  return TRUE;
}

/* How long ago the clock passed this running time. FALSE unless live frames are playing. */
static gboolean
get_lateness (const GstCudaSepPairing *self, GstClockTimeDiff time, GstClockTimeDiff *lateness)
{
  const GstClockTime now = self->live && self->playing
      ? gst_element_get_current_running_time (self->element)
      : GST_CLOCK_TIME_NONE;

  *lateness = GST_CLOCK_TIME_IS_VALID (now) ? (GstClockTimeDiff) now - time : 0;
  return GST_CLOCK_TIME_IS_VALID (now);
}

/* Live frames are taken for the latency that they add. While a branch is awaited, frames of any
 * size are taken until they span the widest hole that it may leave. */
static gboolean
has_room (const GstCudaSepPairing *self, GstClockTimeDiff start)
{
  if (self->n_frames == 0 || self->n_frames >= MAX_FRAMES)
    return self->n_frames == 0;

  const GstClockTimeDiff span = start - ((GstCudaSepItem *) self->items.head->data)->span.start;
  gboolean fits = FALSE;

  for (int kind = 0; kind < GST_CUDA_SEP_N_SIDES; kind++) {
    const GstCudaSepBranch *branch = &self->sides[kind].branch;
    const GstClockTimeDiff excess =
        span - (self->live ? (GstClockTimeDiff) gst_cuda_sep_pairing_get_wait (self, kind) : 0);

    fits |= span > 0 && excess <= 0;
    fits |= self->awaiting_branch &&
        (self->n_bytes < (branch->shares_source ? MAX_BYTES_AFTER_TEE : MAX_BYTES) ||
            (span > 0 && (GstClockTime) MAX (excess - branch->usual_step, 0) <= self->max_age));
  }
  return fits;
}

GstFlowReturn
gst_cuda_sep_pairing_add_frame (GstCudaSepPairing *self, GstBuffer *frame)
{
  g_autoptr (GstBuffer) taken = frame;
  GstCudaSepStream *stream = &self->stream;
  GstCudaSepItem item = { 0 };
  const guint n_spare = gst_cuda_sep_count_spare_buffers (frame);

  GST_CUDA_SEP_PAIRING_LOCK (self);
  if (stream->info.width == 0)
    return IS_INTERRUPTED (self) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  item.info = stream->info;
  item.span =
      gst_cuda_sep_stream_place (stream, GST_BUFFER_PTS (frame), GST_BUFFER_DURATION (frame));
  item.complete =
      gst_cuda_sep_watch_frame (&stream->watch, frame, &item.info) == GST_CUDA_SEP_BOXES_COMPLETE;
  get_lateness (self, item.span.start, &item.lateness);
  item.lateness = MAX (item.lateness, (GstClockTimeDiff) self->upstream_latency);
  self->lateness = MIN (item.lateness, self->lateness + (item.lateness - self->lateness) / 8);

  while (!IS_INTERRUPTED (self) && self->flow == GST_FLOW_OK && !has_room (self, item.span.start))
    g_cond_wait (&self->changed, &self->lock);
  item.pooled = self->n_pooled < CLAMP (n_spare, 1, GST_CUDA_SEP_POOLED_FRAMES);
  /* A live source may have few buffers without using a GstBufferPool. */
  if (!item.pooled && (n_spare < G_MAXUINT || (self->live && !frame->pool))) {
    g_mutex_unlock (&self->lock);
    taken = gst_buffer_copy_deep (frame);
    gst_buffer_unref (frame);
    g_mutex_lock (&self->lock);
  }
  if (IS_INTERRUPTED (self))
    return GST_FLOW_FLUSHING;
  if (self->flow != GST_FLOW_OK || !taken)
    return taken ? self->flow : GST_FLOW_ERROR;

  item.frame = g_steal_pointer (&taken);
  g_queue_push_tail (&self->items, g_memdup2 (&item, sizeof item));
  self->n_frames++;
  self->n_pooled += item.pooled;
  self->n_bytes += gst_buffer_get_size (item.frame);
  for (int kind = 0; kind < GST_CUDA_SEP_N_SIDES; kind++)
    self->sides[kind].overrun = FALSE;
  g_cond_broadcast (&self->changed);
  return GST_FLOW_OK;
}

/* A tee's branches have the same stream-start, and a demuxer's streams the same group. */
static void
compare_sources (GstCudaSepPairing *self)
{
  const GstCudaSepStream *frames = &self->stream;

  for (int kind = 0; kind < GST_CUDA_SEP_N_SIDES; kind++) {
    GstCudaSepBranch *branch = &self->sides[kind].branch;

    branch->shares_source |= (frames->start_seqnum != GST_SEQNUM_INVALID &&
                                 frames->start_seqnum == branch->stream.start_seqnum) ||
        (frames->group != GST_GROUP_ID_INVALID && frames->group == branch->stream.group);
  }
}

static GstCudaSepItem *
queue_event (GstCudaSepPairing *self, GstEvent *event)
{
  GstCudaSepItem *item = g_new0 (GstCudaSepItem, 1);

  item->event = event;
  g_queue_push_tail (&self->items, item);
  g_cond_broadcast (&self->changed);
  return item;
}

GstFlowReturn
gst_cuda_sep_pairing_add_event (GstCudaSepPairing *self, GstEvent *event)
{
  g_autoptr (GstEvent) taken = event;

  GST_CUDA_SEP_PAIRING_LOCK (self);
  const GstCudaSepStream before = self->stream;

  while (!IS_INTERRUPTED (self) && self->items.length >= MAX_ITEMS)
    g_cond_wait (&self->changed, &self->lock);
  if (IS_INTERRUPTED (self))
    return GST_FLOW_FLUSHING;
  if (!gst_cuda_sep_stream_follow (&self->stream, event))
    return GST_FLOW_NOT_NEGOTIATED;
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START && self->flow == GST_FLOW_EOS)
    self->flow = GST_FLOW_OK;
  compare_sources (self);
  /* A player that loops may send its seeks straight to the source. */
  self->sought |= (self->stream.segment.flags & GST_SEGMENT_FLAG_SEGMENT) != 0;

  GstCudaSepItem *item = queue_event (self, g_steal_pointer (&taken));

  item->flush_seqnum = before.flushed ? before.flush_seqnum : GST_SEQNUM_INVALID;
  if (self->sought && GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT &&
      (before.flushed || !gst_segment_is_equal (&before.segment, &self->stream.segment)))
    item->n_branches_to_move = GST_CUDA_SEP_N_SIDES;
  return GST_FLOW_OK;
}

static gboolean
holds_caps (const GstCudaSepPairing *self)
{
  for (const GList *link = self->items.head; link; link = link->next) {
    const GstCudaSepItem *item = link->data;

    if (item->event && GST_EVENT_TYPE (item->event) == GST_EVENT_CAPS)
      return TRUE;
  }
  return FALSE;
}

gboolean
gst_cuda_sep_pairing_await_turn (GstCudaSepPairing *self, GstQuery *query)
{
  const gboolean drains = GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION;

  GST_CUDA_SEP_PAIRING_LOCK (self);
  /* It overtakes a frame that awaits a branch, which after a tee may await the thread that asks. */
  while (!IS_INTERRUPTED (self) && !self->awaiting_branch &&
      (drains ? self->items.length > 0 : holds_caps (self)))
    g_cond_wait (&self->changed, &self->lock);
  if (IS_INTERRUPTED (self))
    return FALSE;
  for (const GList *link = self->items.head; drains && link; link = link->next) {
    GstCudaSepItem *item = link->data;
    g_autoptr (GstBuffer) copy =
        item->frame && item->pooled ? gst_buffer_copy_deep (item->frame) : NULL;

    if (copy)
      gst_buffer_replace (&item->frame, copy);
  }
  /* Downstream may answer otherwise once it has the caps. */
  if (holds_caps (self))
    queue_event (self, gst_event_new_reconfigure ());
  return TRUE;
}

static void
set_flushing (GstCudaSepPairing *self, gboolean flushing)
{
  GST_CUDA_SEP_PAIRING_LOCK (self);
  self->flushing = flushing;
  self->ended = FALSE;
  self->flow = GST_FLOW_OK;
  gst_cuda_sep_pairing_notify (self);
}

static gboolean
outlives_a_flush (GstEvent *event)
{
  return event && GST_EVENT_IS_STICKY (event) && GST_EVENT_TYPE (event) != GST_EVENT_SEGMENT &&
      GST_EVENT_TYPE (event) != GST_EVENT_EOS &&
      GST_EVENT_TYPE (event) != GST_EVENT_STREAM_GROUP_DONE;
}

static void
discard (GstCudaSepPairing *self, GstEvent *flush_stop)
{
  GST_CUDA_SEP_PAIRING_LOCK (self);
  while (self->pushing)
    g_cond_wait (&self->changed, &self->lock);
  for (guint n = self->items.length; n > 0; n--) {
    if (outlives_a_flush (((GstCudaSepItem *) self->items.head->data)->event))
      g_queue_push_tail (&self->items, g_queue_pop_head (&self->items));
    else
      gst_cuda_sep_pairing_drop_oldest (self);
  }
  gst_cuda_sep_stream_follow (&self->stream, flush_stop);
  self->awaiting_branch = FALSE;
  for (int kind = 0; kind < GST_CUDA_SEP_N_SIDES; kind++) {
    gst_cuda_sep_branch_note_jump (&self->sides[kind].branch, TRUE);
    self->sides[kind].excused_until = G_MAXINT64;
  }
}

gboolean
gst_cuda_sep_pairing_flush (GstCudaSepPairing *self, GstEvent *start_or_stop)
{
  const gboolean stops = GST_EVENT_TYPE (start_or_stop) == GST_EVENT_FLUSH_STOP;

  /* FLUSH_STOP can come alone. */
  set_flushing (self, TRUE);
  if (stops)
    discard (self, start_or_stop);

  const gboolean handled = gst_pad_push_event (self->srcpad, start_or_stop);

  if (stops)
    set_flushing (self, FALSE);
  return handled;
}

/* A flush of the main stream alone must not stop a branch, which nothing would start again. */
static GstFlowReturn
side_flow (const GstCudaSepPairing *self, const GstCudaSepSide *side, const GstPad *pad)
{
  if (!self->running || side->pad != pad || side->flushing)
    return GST_FLOW_FLUSHING;
  if (self->flow <= GST_FLOW_EOS)
    return self->flow;
  /* It may have begun its next stream before the frames have. */
  return self->ended && side->n_streams <= self->n_streams ? GST_FLOW_EOS : GST_FLOW_OK;
}

/* A branch that is far ahead waits for the frames. But where that blocks their common source, and
 * no frame comes, it loses its oldest side buffers. */
static GstFlowReturn
await_room (GstCudaSepPairing *self, GstCudaSepSide *side, const GstPad *pad)
{
  while (
      side_flow (self, side, pad) == GST_FLOW_OK && gst_cuda_sep_branch_is_full (&side->branch)) {
    const gint64 timeout = (gint64) GST_TIME_AS_USECONDS (self->stall_timeout);

    if (side->overrun)
      gst_cuda_sep_branch_skip_oldest (&side->branch);
    else if (!side->branch.shares_source || self->items.length > 0 || self->stall_timeout == 0)
      g_cond_wait (&self->changed, &self->lock);
    else if (!g_cond_wait_until (&self->changed, &self->lock, g_get_monotonic_time () + timeout))
      side->overrun = self->items.length == 0;
  }
  return side_flow (self, side, pad);
}

/* The frame after the previous side buffer has had to wait for this one. Returns whether the
 * latency has changed. */
static gboolean
measure_delay (GstCudaSepPairing *self, GstCudaSepSide *side, GstBuffer *buffer)
{
  const GstCudaSepBranch *branch = &side->branch;
  const GstClockTimeDiff extra = branch->last_step - branch->usual_step;
  GstClockTimeDiff delay = 0;

  if (!get_lateness (
          self, branch->last_start + (branch->by_stream_time ? branch->stream.origin : 0), &delay))
    return FALSE;
  /* Waiting out a longer pause would have served no frame. */
  delay +=
      branch->usual_step + ((GstClockTime) MAX (extra, 0) <= self->max_age ? MAX (extra, 0) : 0);
  if (branch->usual_step == 0 && GST_BUFFER_DURATION_IS_VALID (buffer))
    delay += (GstClockTimeDiff) MIN (GST_BUFFER_DURATION (buffer), MAX_DELAY);

  const GstClockTime sample =
      CLAMP (delay - MAX (self->lateness, (GstClockTimeDiff) self->upstream_latency), 0,
          (GstClockTimeDiff) MAX_DELAY) +
      JITTER;

  if (branch->usual_step == 0 && sample < FIRST_DELAY)
    return FALSE;
  /* It rises at once, since every frame is hidden whole until it has. */
  if (sample > side->delay.reported)
    side->delay.average = sample;
  return gst_cuda_sep_latency_add (&side->delay, sample) || side->delay.n_frames == 1;
}

GstFlowReturn
gst_cuda_sep_pairing_add_side_buffer (
    GstCudaSepPairing *self, GstPad *pad, GstBuffer *buffer, GstBuffer *mask)
{
  GstCudaSepSide *side = &self->sides[gst_cuda_sep_side_kind (pad)];
  gboolean has_new_latency = FALSE;

  g_mutex_lock (&self->lock);
  const GstFlowReturn flow = await_room (self, side, pad);

  if (flow == GST_FLOW_OK) {
    gst_cuda_sep_branch_add_buffer (&side->branch, buffer, mask);
    has_new_latency = !mask && measure_delay (self, side, buffer);
    /* What a branch sends from elsewhere must not keep the frames waiting. */
    if (!side->branch.elsewhere)
      side->silence = 0;
    gst_cuda_sep_pairing_notify (self);
  }
  g_mutex_unlock (&self->lock);

  if (has_new_latency)
    gst_element_post_message (self->element, gst_message_new_latency (GST_OBJECT (self->element)));
  return flow;
}

GstFlowReturn
gst_cuda_sep_pairing_add_side_event (GstCudaSepPairing *self, GstPad *pad, GstEvent *event)
{
  GST_CUDA_SEP_PAIRING_LOCK (self);
  GstCudaSepSide *side = &self->sides[gst_cuda_sep_side_kind (pad)];
  const GstEventType type = GST_EVENT_TYPE (event);

  if (side->pad != pad)
    return GST_FLOW_FLUSHING;
  if (!gst_cuda_sep_branch_add_event (&side->branch, event))
    return GST_FLOW_NOT_NEGOTIATED;
  compare_sources (self);
  if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
    side->flushing = type == GST_EVENT_FLUSH_START;
  side->n_streams += type == GST_EVENT_STREAM_START;
  /* Tags and the like pass a detector that delivers nothing, so they are no sign of life. */
  if (type == GST_EVENT_GAP || type == GST_EVENT_FLUSH_STOP)
    side->silence = 0;
  gst_cuda_sep_pairing_notify (self);
  return GST_FLOW_OK;
}
