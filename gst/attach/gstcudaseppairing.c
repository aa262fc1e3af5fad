/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/attach/gstcudaseppairing.h"

#include "gst/attach/gstcudasepbacklog.h"

/* A live branch always misses the first few frames, which is not worth a warning. */
#define LIVE_START_UP (2 * GST_SECOND)
#define NEVER G_MAXINT64

#define LOCK(self) \
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&(self)->lock)

typedef struct {
  GstPad *pad; /* NULL while there is no such branch */
  GstCudaSepBranch branch;
  gboolean flushing;
  int n_streams; /* that it has started */
  gint64 heard_at; /* monotonic time */
  gboolean stalled; /* frames do not wait for it until it is heard again */
  gboolean overrun; /* it does not wait for frames until one comes */
  GstClockTimeDiff excused_until; /* running time, or NEVER before the first frame */
  gboolean warned;
} Side;

struct GstCudaSepPairing {
  GstElement *element;
  GMutex lock; /* for all below */
  GCond changed;
  GstClockID deadline; /* what the pushing thread is waiting for, if it is the clock */
  GstCudaSepPairingLimits limits;
  gboolean running, playing, flushing;
  int n_seeks; /* that are under way */

  GstCudaSepBacklog backlog;
  gboolean awaiting_branch, pushing; /* what is happening to the oldest item */
  int n_streams; /* that have started to leave */
  gboolean ended; /* EOS has left */
  GstFlowReturn flow;

  Side sides[GST_CUDA_SEP_N_BRANCHES];
};

static void
notify (GstCudaSepPairing *self)
{
  if (self->deadline)
    gst_clock_id_unschedule (self->deadline);
  g_cond_broadcast (&self->changed);
}

static void
reset_side (GstCudaSepPairing *self, GstCudaSepBranchKind kind, GstPad *pad)
{
  Side *side = &self->sides[kind];

  gst_cuda_sep_branch_clear (&side->branch);
  *side = (Side){ .pad = pad, .excused_until = NEVER };
  gst_cuda_sep_branch_init (&side->branch, kind);
  notify (self);
}

void
gst_cuda_sep_pairing_reset (GstCudaSepPairing *self)
{
  LOCK (self);
  gst_cuda_sep_backlog_reset (&self->backlog);
  self->n_streams = 0;
  self->flushing = self->ended = FALSE;
  self->flow = GST_FLOW_OK;
  for (int kind = 0; kind < GST_CUDA_SEP_N_BRANCHES; kind++)
    reset_side (self, kind, self->sides[kind].pad);
}

GstCudaSepPairing *
gst_cuda_sep_pairing_new (GstElement *element)
{
  GstCudaSepPairing *self = g_new0 (GstCudaSepPairing, 1);

  self->element = element;
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  gst_cuda_sep_pairing_reset (self);
  return self;
}

void
gst_cuda_sep_pairing_free (GstCudaSepPairing *self)
{
  gst_cuda_sep_pairing_reset (self);
  g_cond_clear (&self->changed);
  g_mutex_clear (&self->lock);
  g_free (self);
}

void
gst_cuda_sep_pairing_set_limits (GstCudaSepPairing *self, GstCudaSepPairingLimits limits)
{
  LOCK (self);
  self->limits = limits;
  notify (self);
}

void
gst_cuda_sep_pairing_set_running (GstCudaSepPairing *self, gboolean running)
{
  LOCK (self);
  self->running = running;
  notify (self);
}

void
gst_cuda_sep_pairing_set_playing (GstCudaSepPairing *self, gboolean playing)
{
  LOCK (self);
  self->playing = playing;
  notify (self);
}

void
gst_cuda_sep_pairing_begin_seek (GstCudaSepPairing *self)
{
  LOCK (self);
  self->n_seeks++;
  for (int kind = 0; kind < GST_CUDA_SEP_N_BRANCHES; kind++)
    gst_cuda_sep_branch_mark_all_old (&self->sides[kind].branch);
  notify (self);
}

void
gst_cuda_sep_pairing_end_seek (GstCudaSepPairing *self)
{
  LOCK (self);
  self->n_seeks--;
  notify (self);
}

static gboolean
is_interrupted (const GstCudaSepPairing *self)
{
  return !self->running || self->flushing;
}

/* The monotonic time at which a silence that began at `since` counts as a stall. */
static gint64
stall_time (const GstCudaSepPairing *self, gint64 since)
{
  const GstClockTime timeout = self->limits.stall_timeout;

  return timeout == 0 ? NEVER : since + (gint64) GST_TIME_AS_USECONDS (timeout);
}

static void
wait_until (GstCudaSepPairing *self, gint64 monotonic_time)
{
  if (monotonic_time == NEVER)
    g_cond_wait (&self->changed, &self->lock);
  else
    g_cond_wait_until (&self->changed, &self->lock, monotonic_time);
}

static gboolean
has_room_for_a_frame (const GstCudaSepPairing *self)
{
  return self->backlog.n_frames == 0 ||
      (self->awaiting_branch && !gst_cuda_sep_backlog_is_full (&self->backlog));
}

GstFlowReturn
gst_cuda_sep_pairing_add_frame (GstCudaSepPairing *self, GstBuffer *frame, GstClockTime latency)
{
  g_autoptr (GstBuffer) taken = frame;

  LOCK (self);
  while (!is_interrupted (self) && self->flow == GST_FLOW_OK && !has_room_for_a_frame (self))
    g_cond_wait (&self->changed, &self->lock);
  if (is_interrupted (self))
    return GST_FLOW_FLUSHING;
  if (self->flow != GST_FLOW_OK)
    return self->flow;
  if (!gst_cuda_sep_backlog_add_frame (&self->backlog, g_steal_pointer (&taken), latency))
    return GST_FLOW_NOT_NEGOTIATED;

  for (int kind = 0; kind < GST_CUDA_SEP_N_BRANCHES; kind++)
    self->sides[kind].overrun = FALSE;
  g_cond_broadcast (&self->changed);
  return GST_FLOW_OK;
}

GstFlowReturn
gst_cuda_sep_pairing_add_event (GstCudaSepPairing *self, GstEvent *event)
{
  g_autoptr (GstEvent) taken = event;

  LOCK (self);
  if (is_interrupted (self))
    return GST_FLOW_FLUSHING;
  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START && self->flow == GST_FLOW_EOS)
    self->flow = GST_FLOW_OK;
  if (!gst_cuda_sep_backlog_add_event (&self->backlog, g_steal_pointer (&taken)))
    return GST_FLOW_NOT_NEGOTIATED;
  g_cond_broadcast (&self->changed);
  return GST_FLOW_OK;
}

/* An allocation query overtakes frames, and caps behind a frame that awaits a branch, since after a
 * tee the branch may be waiting for the very thread that asks. */
static gboolean
must_wait (const GstCudaSepPairing *self, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION)
    return gst_cuda_sep_backlog_has_caps (&self->backlog) && !self->awaiting_branch;
  return self->backlog.items.length > 0;
}

gboolean
gst_cuda_sep_pairing_await_turn (GstCudaSepPairing *self, GstQuery *query)
{
  LOCK (self);
  while (!is_interrupted (self) && must_wait (self, query))
    g_cond_wait (&self->changed, &self->lock);
  if (is_interrupted (self))
    return FALSE;
  /* Downstream may answer otherwise once it has the caps. */
  if (gst_cuda_sep_backlog_has_caps (&self->backlog))
    gst_cuda_sep_backlog_add_event (&self->backlog, gst_event_new_reconfigure ());
  return TRUE;
}

void
gst_cuda_sep_pairing_set_flushing (GstCudaSepPairing *self, gboolean flushing)
{
  LOCK (self);
  self->flushing = flushing;
  self->ended = FALSE;
  self->flow = GST_FLOW_OK;
  notify (self);
}

void
gst_cuda_sep_pairing_discard (GstCudaSepPairing *self, GstEvent *flush_stop)
{
  LOCK (self);
  while (self->pushing)
    g_cond_wait (&self->changed, &self->lock);

  gst_cuda_sep_backlog_flush (&self->backlog, flush_stop);
  for (int kind = 0; kind < GST_CUDA_SEP_N_BRANCHES; kind++) {
    gst_cuda_sep_branch_forget_old (&self->sides[kind].branch);
    self->sides[kind].excused_until = NEVER;
  }
}

void
gst_cuda_sep_pairing_relink (GstCudaSepPairing *self)
{
  LOCK (self);
  if (self->flow == GST_FLOW_NOT_LINKED)
    self->flow = GST_FLOW_OK;
}

static Side *
find_side (GstCudaSepPairing *self, const GstPad *pad)
{
  for (int kind = 0; kind < GST_CUDA_SEP_N_BRANCHES; kind++)
    if (self->sides[kind].pad == pad)
      return &self->sides[kind];
  return NULL;
}

gboolean
gst_cuda_sep_pairing_add_branch (GstCudaSepPairing *self, GstCudaSepBranchKind kind, GstPad *pad)
{
  LOCK (self);
  if (self->sides[kind].pad)
    return FALSE;
  reset_side (self, kind, pad);
  return TRUE;
}

void
gst_cuda_sep_pairing_remove_branch (GstCudaSepPairing *self, GstPad *pad)
{
  LOCK (self);
  const Side *side = find_side (self, pad);

  if (side)
    reset_side (self, side->branch.kind, NULL);
}

static gboolean
shares_source (const GstCudaSepPairing *self, const Side *side)
{
  return self->backlog.stream.origin != GST_SEQNUM_INVALID &&
      side->branch.stream.origin == self->backlog.stream.origin;
}

/* A flush of the main stream alone must not stop a branch, which nothing would start again. */
static GstFlowReturn
side_flow (const GstCudaSepPairing *self, const Side *side, const GstPad *pad)
{
  if (!self->running || side->pad != pad || side->flushing)
    return GST_FLOW_FLUSHING;
  if (self->flow <= GST_FLOW_EOS)
    return self->flow;
  /* It may have begun its next stream before the frames have. */
  return self->ended && side->n_streams <= self->n_streams ? GST_FLOW_EOS : GST_FLOW_OK;
}

/* A branch that is far ahead waits for the frames. But where that blocks their common source, and
 * no frame comes, it loses its oldest annotations. */
static GstFlowReturn
await_room (GstCudaSepPairing *self, Side *side, const GstPad *pad)
{
  while (
      side_flow (self, side, pad) == GST_FLOW_OK && gst_cuda_sep_branch_is_full (&side->branch)) {
    const gboolean starves_frames = shares_source (self, side) && self->backlog.items.length == 0;
    const gint64 give_up_at = starves_frames ? stall_time (self, g_get_monotonic_time ()) : NEVER;

    if (side->overrun) {
      gst_cuda_sep_branch_drop_oldest (&side->branch);
    } else {
      wait_until (self, give_up_at);
      side->overrun = g_get_monotonic_time () >= give_up_at && self->backlog.items.length == 0;
    }
  }
  return side_flow (self, side, pad);
}

static void
hear (GstCudaSepPairing *self, Side *side)
{
  side->heard_at = g_get_monotonic_time ();
  side->stalled = FALSE;
  notify (self);
}

GstFlowReturn
gst_cuda_sep_pairing_add_side_buffer (GstCudaSepPairing *self, GstPad *pad, GstBuffer *buffer)
{
  LOCK (self);
  Side *side = find_side (self, pad);
  const GstFlowReturn flow = side ? await_room (self, side, pad) : GST_FLOW_FLUSHING;

  if (flow != GST_FLOW_OK)
    return flow;
  if (side->branch.stream.info.width == 0)
    return GST_FLOW_NOT_NEGOTIATED;
  gst_cuda_sep_branch_add_buffer (&side->branch, buffer);
  hear (self, side);
  return GST_FLOW_OK;
}

GstFlowReturn
gst_cuda_sep_pairing_add_side_event (GstCudaSepPairing *self, GstPad *pad, GstEvent *event)
{
  LOCK (self);
  Side *side = find_side (self, pad);
  const GstEventType type = GST_EVENT_TYPE (event);

  if (!side)
    return GST_FLOW_FLUSHING;
  if (!gst_cuda_sep_branch_add_event (&side->branch, event))
    return GST_FLOW_NOT_NEGOTIATED;
  if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
    side->flushing = type == GST_EVENT_FLUSH_START;
  side->n_streams += type == GST_EVENT_STREAM_START;
  /* Tags and the like pass a detector that delivers nothing, so they are no sign of life. */
  if (type == GST_EVENT_GAP || type == GST_EVENT_FLUSH_STOP)
    hear (self, side);
  notify (self);
  return GST_FLOW_OK;
}

GstPad *
gst_cuda_sep_pairing_get_pad_to_seek (GstCudaSepPairing *self, GstCudaSepBranchKind kind)
{
  LOCK (self);
  const Side *side = &self->sides[kind];

  if (!side->pad || shares_source (self, side) || gst_cuda_sep_branch_is_still (&side->branch))
    return NULL;
  return gst_object_ref (side->pad);
}

/* A branch that the frame should wait for, or NULL. */
static Side *
find_awaited_side (GstCudaSepPairing *self, const GstCudaSepItem *item)
{
  Side *awaited = NULL;

  for (int kind = 0; kind < GST_CUDA_SEP_N_BRANCHES; kind++) {
    Side *side = &self->sides[kind];

    if (side->pad && !gst_cuda_sep_branch_advance (&side->branch, item->span) && !side->stalled)
      awaited = side;
  }
  return awaited;
}

/* Returns TRUE if the clock has reached this time. Otherwise it has waited for that or a change. */
static gboolean
await_clock (GstCudaSepPairing *self, GstClock *clock, GstClockTime running_time)
{
  const GstClockTime time = gst_element_get_base_time (self->element) + running_time;

  if (gst_clock_get_time (clock) >= time)
    return TRUE;

  GstClockID deadline = gst_clock_new_single_shot_id (clock, time);

  self->deadline = deadline;
  g_mutex_unlock (&self->lock);
  gst_clock_id_wait (deadline, NULL);
  g_mutex_lock (&self->lock);
  self->deadline = NULL;
  gst_clock_id_unref (deadline);
  return FALSE;
}

/* Returns TRUE if the oldest frame can leave. Otherwise it has waited, and the item may be gone. */
static gboolean
await_branches (GstCudaSepPairing *self, GstCudaSepItem *item)
{
  Side *side = find_awaited_side (self, item);

  /* Advancing may have made room for a branch, and waiting makes room for frames. */
  g_cond_broadcast (&self->changed);
  if (!side)
    return TRUE;

  g_autoptr (GstClock) clock = gst_element_get_clock (self->element);
  const gboolean live = GST_CLOCK_TIME_IS_VALID (item->latency);
  const gint64 now = g_get_monotonic_time ();

  self->awaiting_branch = TRUE;
  if (live && self->playing && clock)
    return await_clock (self, clock, (GstClockTime) MAX (item->span.start, 0) + item->latency);
  if (item->waiting_since == 0)
    item->waiting_since = now;

  const gint64 give_up_at =
      live && !self->playing ? NEVER : stall_time (self, MAX (item->waiting_since, side->heard_at));

  if (now < give_up_at)
    wait_until (self, give_up_at);
  else
    side->stalled = TRUE;
  return FALSE;
}

/* The annotation that serves the frame. Sets `complaint` the first time that there is none. */
static const GstCudaSepAnnotation *
choose (GstCudaSepPairing *self, Side *side, const GstCudaSepItem *item, const char **complaint)
{
  const GstCudaSepAnnotation *annotation =
      gst_cuda_sep_branch_choose (&side->branch, item->span, self->limits.max_age);

  if (annotation || !GST_CLOCK_TIME_IS_VALID (item->latency))
    side->excused_until = G_MININT64;
  else if (side->excused_until == NEVER)
    side->excused_until = item->span.start + LIVE_START_UP;

  if (!annotation && !side->warned && item->span.start >= side->excused_until) {
    side->warned = TRUE;
    *complaint = side->stalled ? "has sent nothing within stall-timeout"
                               : "is late, has ended, or skips more than max-age";
  }
  return annotation;
}

static GstBuffer *
attach_annotations (GstCudaSepPairing *self, GstCudaSepItem *item, const char **complaints)
{
  Side *boxes = &self->sides[GST_CUDA_SEP_BRANCH_BOXES];
  Side *mask = &self->sides[GST_CUDA_SEP_BRANCH_MASK];
  GstBuffer *frame = gst_cuda_sep_backlog_take_frame (&self->backlog);

  if (boxes->pad)
    frame = gst_cuda_sep_annotation_attach_boxes (
        choose (self, boxes, item, &complaints[GST_CUDA_SEP_BRANCH_BOXES]), frame, item->size);
  if (mask->pad)
    frame = gst_cuda_sep_annotation_attach_mask (
        choose (self, mask, item, &complaints[GST_CUDA_SEP_BRANCH_MASK]), frame);
  return frame;
}

/* Returns the oldest item once it can leave, or NULL once stopped. */
static GstCudaSepItem *
await_item (GstCudaSepPairing *self)
{
  while (self->running) {
    GstCudaSepItem *item = self->flushing ? NULL : g_queue_peek_head (&self->backlog.items);

    if (item && item->frame && self->flow != GST_FLOW_OK) {
      gst_cuda_sep_backlog_drop_oldest (&self->backlog);
      g_cond_broadcast (&self->changed);
    } else if (!item || (item->frame && self->n_seeks > 0)) {
      self->awaiting_branch = FALSE;
      g_cond_wait (&self->changed, &self->lock);
    } else if (item->event || await_branches (self, item)) {
      return item;
    }
  }
  return NULL;
}

GstMiniObject *
gst_cuda_sep_pairing_next (GstCudaSepPairing *self, GstFlowReturn *flow)
{
  const char *complaints[GST_CUDA_SEP_N_BRANCHES] = { NULL };
  GstMiniObject *object = NULL;

  g_mutex_lock (&self->lock);
  GstCudaSepItem *item = await_item (self);

  if (item) {
    object = item->event ? GST_MINI_OBJECT_CAST (gst_event_ref (item->event))
                         : GST_MINI_OBJECT_CAST (attach_annotations (self, item, complaints));
    self->awaiting_branch = FALSE;
    self->pushing = TRUE;
    self->n_streams += gst_cuda_sep_item_is (item, GST_EVENT_STREAM_START);
    self->ended = gst_cuda_sep_item_is (item, GST_EVENT_EOS);
    g_cond_broadcast (&self->changed);
  }
  *flow = self->flow;
  g_mutex_unlock (&self->lock);

  for (int kind = 0; kind < GST_CUDA_SEP_N_BRANCHES; kind++)
    if (complaints[kind])
      GST_ELEMENT_WARNING (self->element, STREAM, FAILED,
          ("Frames are filtered whole, because the %s branch %s", gst_cuda_sep_branch_names[kind],
              complaints[kind]),
          ("A frame needs a side buffer of its own running time, or one that ended less than "
           "max-age before. The branch must keep timestamps, and after a tee it needs a queue."));
  return object;
}

void
gst_cuda_sep_pairing_done (GstCudaSepPairing *self, GstFlowReturn flow)
{
  LOCK (self);
  self->pushing = FALSE;
  /* A flushing pad may have refused a sticky event, so the flush decides what stays. */
  if (!self->flushing) {
    gst_cuda_sep_backlog_drop_oldest (&self->backlog);
    if (flow != GST_FLOW_OK)
      self->flow = flow;
  }
  g_cond_broadcast (&self->changed);
}
