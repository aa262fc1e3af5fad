/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/inference/gstcudaseplookahead.h"

#include "infer/tracker.h"

/* The most frames that are held only to keep the workers busy. */
#define MAX_SPARE_FRAMES 32
/* A live source must not wait, so there is room for this many searches' time of frames. */
#define LIVE_SEARCHES 5
#define MIN_PERIOD (GST_SECOND / 240)

/* Behind a tee, the other branch's queue may fill before the first frame's look-ahead has arrived,
 * and would stay full until that frame has prerolled. */
#define PREROLL_PATIENCE (2 * G_TIME_SPAN_SECOND)

/* Upstream is not told of a failure yet, or its own error could reach the bus before the cause. */
#define POSTING_ERROR GST_FLOW_CUSTOM_ERROR

typedef struct {
  GstCudaSepPicture input;
  GstCudaSepArrival arrival;
  SepTrackedFrame tracked;
  gboolean starts_scene;
  guint n_restarts; /* up to and including its own */

  /* Under the lock. */
  gboolean is_last; /* no frame waits for one behind this */
  GQueue events; /* those that came after it */
  SepFaceSearch *search; /* NULL unless it was chosen */
  gboolean chosen_late; /* when the next frame or event showed that it is the last */
  guint n_started, n_unfinished; /* tiles */
  gint64 chosen_at, started_at;
  SepModelCost cost;
} Frame;

struct GstCudaSepLookAhead {
  GstCudaSepInference *element;
  GstCudaSepAnnotateFunc annotate;
  GThreadPool *workers;
  GThread *pusher;

  SepScene scene; /* the streaming thread's */
  SepTracker *tracker; /* the pushing thread's */

  GMutex lock;
  GCond changed;
  GPtrArray *frames; /* the oldest first, which stays until it and its events have been pushed */
  guint n_tracked; /* how many of them the tracker has taken; it is too late to search those */
  guint n_searching;
  guint n_unsearched; /* frames added since the last one that was chosen */
  guint n_tiles; /* of the last search */
  GstClockTime search_time; /* of the last search, from its first tile's start to its end */
  GstClockTime search_delay; /* the same with its wait for the workers */
  gint64 last_arrival;
  gboolean prerolled;
  guint n_restarts;
  GstFlowReturn flow;
  gboolean flow_reported;
  GstFlowReturn refusal; /* frames are dropped unless this is OK */
  gboolean quit;
};

static Frame *
get_frame (const GstCudaSepLookAhead *self, guint index)
{
  return self->frames->pdata[index];
}

static Frame *
get_newest (const GstCudaSepLookAhead *self)
{
  return self->frames->len > 0 ? get_frame (self, self->frames->len - 1) : NULL;
}

static void
free_frame (Frame *frame)
{
  g_clear_pointer (&frame->search, sep_face_search_free);
  g_clear_pointer (&frame->tracked.found, g_array_unref);
  g_clear_pointer (&frame->tracked.faces, g_array_unref);
  gst_cuda_sep_mapping_clear (&frame->input.mapping);
  g_free (frame);
}

/* Searching. All but run_tile () are called with the lock. */

static gboolean
search_newest (GstCudaSepLookAhead *self)
{
  Frame *frame = get_newest (self);

  if (self->n_tracked >= self->frames->len || frame->search || self->refusal != GST_FLOW_OK)
    return FALSE;
  frame->search =
      sep_face_search_new (self->element->model, &frame->input.picture, &frame->arrival.settings);
  frame->chosen_at = g_get_monotonic_time ();
  frame->n_unfinished = self->n_tiles = sep_face_search_count_tiles (frame->search);
  self->n_searching++;
  self->n_unsearched = 0;
  for (guint i = 0; i < self->n_tiles; i++)
    g_thread_pool_push (self->workers, frame, NULL);
  return TRUE;
}

static void
search_if_idle (GstCudaSepLookAhead *self)
{
  const Frame *newest = get_newest (self);

  if (newest && newest->arrival.schedule.interval == GST_CUDA_SEP_WHEN_IDLE &&
      self->n_searching == 0)
    search_newest (self);
}

/* A face that has entered since the last search would otherwise never be found. */
static void
mark_last (GstCudaSepLookAhead *self)
{
  Frame *frame = get_newest (self);

  if (!frame)
    return;
  frame->is_last = TRUE;
  if (frame->arrival.schedule.look_ahead != 0 && search_newest (self))
    frame->chosen_late = TRUE;
  g_cond_broadcast (&self->changed);
}

static void
run_tile (gpointer frame_data, gpointer data)
{
  GstCudaSepLookAhead *self = data;
  Frame *frame = frame_data;
  g_autoptr (GError) error = NULL;
  gint64 microseconds = 0;

  g_mutex_lock (&self->lock);
  const guint tile = frame->n_started++;
  const gboolean wanted = self->refusal == GST_FLOW_OK;

  if (tile == 0)
    frame->started_at = g_get_monotonic_time ();
  g_mutex_unlock (&self->lock);
  if (wanted)
    sep_face_search_run_tile (frame->search, tile, &microseconds, &error);

  g_mutex_lock (&self->lock);
  if (error && self->refusal == GST_FLOW_OK) {
    self->refusal = POSTING_ERROR;
    g_mutex_unlock (&self->lock);
    gst_cuda_sep_inference_post_error (self->element, error);
    g_mutex_lock (&self->lock);
    self->refusal = GST_FLOW_ERROR;
  }
  frame->cost.microseconds += microseconds;
  if (--frame->n_unfinished == 0) {
    const gint64 now = g_get_monotonic_time ();

    frame->cost.runs = 1;
    self->search_time = (now - frame->started_at) * GST_USECOND;
    self->search_delay = (now - frame->chosen_at) * GST_USECOND;
    self->n_searching--;
    search_if_idle (self);
  }
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
}

/* Pushing. */

typedef enum {
  HEAD_READY,
  HEAD_AWAITS_SEARCH,
  HEAD_AWAITS_FRAME,
} HeadState;

/* `n_needed` is how many frames must be tracked before the oldest has all its faces. */
static HeadState
examine_head (const GstCudaSepLookAhead *self, guint *n_needed)
{
  const int look_ahead = get_frame (self, 0)->arrival.schedule.look_ahead;
  gboolean covered = FALSE;

  *n_needed = 1;
  for (guint i = 0; i < self->frames->len; i++) {
    const Frame *frame = get_frame (self, i);
    const gboolean farthest = (int) i == look_ahead;

    /* Whether a late choice is known by now depends on timing, and a file's result must not. */
    if (frame->search && !(farthest && frame->chosen_late)) {
      if (frame->n_unfinished > 0)
        return covered ? HEAD_READY : HEAD_AWAITS_SEARCH;
      *n_needed = i + 1;
      /* It waits for no further search, but gains from those that ended while a sink held us up. */
      covered = look_ahead == GST_CUDA_SEP_UNTIL_SEARCHED;
    }
    if (farthest || frame->is_last)
      return HEAD_READY;
  }
  return covered ? HEAD_READY : HEAD_AWAITS_FRAME;
}

/* Returns that `n_needed`, or 0 if the oldest frame is to be dropped or there is none any more. */
static guint
await_head (GstCudaSepLookAhead *self)
{
  for (;;) {
    guint n_needed = 0;

    if (self->frames->len == 0) {
      if (self->quit)
        return 0;
    } else if (self->refusal != GST_FLOW_OK) {
      if (self->n_searching == 0)
        return 0;
    } else {
      const HeadState state = examine_head (self, &n_needed);
      const gint64 deadline = self->last_arrival + PREROLL_PATIENCE;

      if (state == HEAD_READY)
        return n_needed;
      if (state == HEAD_AWAITS_FRAME && !self->prerolled && get_frame (self, 0)->search) {
        if (g_get_monotonic_time () >= deadline)
          return n_needed;
        g_cond_wait_until (&self->changed, &self->lock, deadline);
        continue;
      }
    }
    g_cond_wait (&self->changed, &self->lock);
  }
}

/* Lets go of the lock meanwhile. */
static void
track (GstCudaSepLookAhead *self, guint n_needed)
{
  g_autofree Frame **frames = g_new (Frame *, n_needed);
  g_autofree SepTrackedFrame **tracked = g_new (SepTrackedFrame *, n_needed);
  const guint first = self->n_tracked;

  for (guint i = 0; i < n_needed; i++) {
    frames[i] = get_frame (self, i);
    tracked[i] = &frames[i]->tracked;
  }
  self->n_tracked = MAX (first, n_needed);

  g_mutex_unlock (&self->lock);
  for (guint i = first; i < n_needed; i++) {
    if (frames[i]->starts_scene)
      sep_tracker_reset (self->tracker);
    if (frames[i]->search)
      tracked[i]->found = sep_face_search_collect (frames[i]->search);
    sep_tracker_advance (self->tracker, tracked, i + 1);
  }
  g_mutex_lock (&self->lock);
}

/* Lets go of the lock meanwhile. */
static void
push_frame (GstCudaSepLookAhead *self, Frame *frame)
{
  /* A frame that arrives just after a search began waits for that one and the next. A quarter of
   * one more allows for uneven searches. */
  const gboolean waits_twice = frame->arrival.schedule.interval == GST_CUDA_SEP_WHEN_IDLE &&
      frame->arrival.schedule.look_ahead == GST_CUDA_SEP_UNTIL_SEARCHED;
  const GstClockTime delay = self->search_delay * (waits_twice ? 9 : 5) / 4;

  g_mutex_unlock (&self->lock);
  GstBuffer *buffer =
      self->annotate (self->element, gst_cuda_sep_mapping_release (&frame->input.mapping),
          &frame->input.info, &frame->arrival, frame->tracked.faces);

  gst_cuda_sep_inference_count_frame (self->element, &frame->cost, delay);

  GstFlowReturn flow = gst_pad_push (self->element->src_pad, buffer);

  g_mutex_lock (&self->lock);
  /* Downstream has had enough of this frame's segment, but upstream is in the next by now. */
  if (flow == GST_FLOW_EOS && frame->n_restarts != self->n_restarts)
    flow = GST_FLOW_OK;
  self->flow_reported &= flow == self->flow;
  self->flow = flow;
  self->prerolled = TRUE;
}

static gpointer
push_frames (gpointer data)
{
  GstCudaSepLookAhead *self = data;

  g_mutex_lock (&self->lock);
  for (;;) {
    const guint n_needed = await_head (self);

    if (self->frames->len == 0)
      break;

    Frame *frame = get_frame (self, 0);

    if (n_needed > 0) {
      track (self, n_needed);
      push_frame (self, frame);
    }
    /* Also those of a dropped frame: a flushing pad keeps the sticky ones. */
    for (GstEvent *event; (event = g_queue_pop_head (&frame->events));) {
      g_mutex_unlock (&self->lock);
      gst_pad_push_event (self->element->src_pad, event);
      g_mutex_lock (&self->lock);
    }
    free_frame (g_ptr_array_remove_index (self->frames, 0));
    self->n_tracked -= self->n_tracked > 0;
    g_cond_broadcast (&self->changed);
  }
  g_mutex_unlock (&self->lock);
  return NULL;
}

/* The streaming thread's side. */

static guint
get_capacity (const GstCudaSepLookAhead *self, const Frame *frame)
{
  const GstCudaSepSchedule *schedule = &frame->arrival.schedule;
  const guint interval = MAX (schedule->interval, 1);
  const guint awaited = schedule->look_ahead < 0 ? interval : (guint) schedule->look_ahead;

  /* Nothing here may grow with the queue, or searches that fall behind would fill the memory. */
  if (schedule->live && schedule->interval == GST_CUDA_SEP_WHEN_IDLE)
    return awaited + MAX_SPARE_FRAMES +
        (guint) (LIVE_SEARCHES * self->search_time / MAX (self->element->frame_period, MIN_PERIOD));
  if (schedule->live)
    return awaited + MAX_SPARE_FRAMES + LIVE_SEARCHES * interval;

  /* A search's smallest tile is too quick to count. */
  const guint n_parallel = sep_divide_up ((int) schedule->n_threads, MAX (self->n_tiles, 2) - 1);

  return awaited + 1 + MIN (interval * (n_parallel + 1), MAX_SPARE_FRAMES);
}

static void
append (GstCudaSepLookAhead *self, Frame *frame)
{
  const GstCudaSepSchedule *schedule = &frame->arrival.schedule;

  g_ptr_array_add (self->frames, frame);
  self->last_arrival = g_get_monotonic_time ();
  self->n_unsearched++;
  /* A scene's first frame has no earlier one to take its faces from. */
  if ((frame->starts_scene && schedule->look_ahead != GST_CUDA_SEP_UNTIL_SEARCHED) ||
      (schedule->interval != GST_CUDA_SEP_WHEN_IDLE &&
          (frame->starts_scene || self->n_unsearched >= schedule->interval)))
    search_newest (self);
  else
    search_if_idle (self);
  g_cond_broadcast (&self->changed);
}

GstFlowReturn
gst_cuda_sep_look_ahead_add (
    GstCudaSepLookAhead *self, GstBuffer *buffer, const GstCudaSepArrival *arrival)
{
  Frame *frame = g_new0 (Frame, 1);

  if (!gst_cuda_sep_inference_map (self->element, buffer, &frame->input)) {
    free_frame (frame);
    return GST_FLOW_ERROR;
  }
  if (arrival->restart) {
    self->scene = (SepScene){ 0 };
    g_thread_pool_set_max_threads (self->workers, (int) arrival->schedule.n_threads, NULL);
  }
  frame->arrival = *arrival;
  frame->tracked.picture = &frame->input.picture;
  frame->tracked.min_confidence = arrival->settings.min_confidence;
  frame->tracked.faces = g_array_new (FALSE, FALSE, sizeof (SepFace));
  frame->starts_scene =
      !sep_scene_continue (&self->scene, &frame->input.picture, &frame->tracked.shift);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (frame->starts_scene)
    mark_last (self);
  self->n_restarts += arrival->restart;
  frame->n_restarts = self->n_restarts;
  /* Downstream may take a new segment after it has had enough of the last. */
  if (arrival->restart && self->flow == GST_FLOW_EOS)
    self->flow = GST_FLOW_OK;
  while (self->refusal == POSTING_ERROR ||
      (self->refusal == GST_FLOW_OK && self->frames->len >= get_capacity (self, frame)))
    g_cond_wait (&self->changed, &self->lock);
  if (self->refusal != GST_FLOW_OK) {
    free_frame (frame);
    return self->refusal;
  }
  append (self, frame);
  self->flow_reported = TRUE;
  return self->flow;
}

gboolean
gst_cuda_sep_look_ahead_add_event (GstCudaSepLookAhead *self, GstEvent *event)
{
  g_mutex_lock (&self->lock);
  Frame *newest = get_newest (self);

  if (newest)
    g_queue_push_tail (&newest->events, event);
  g_mutex_unlock (&self->lock);
  return newest || gst_pad_push_event (self->element->src_pad, event);
}

guint
gst_cuda_sep_look_ahead_count_frames (GstCudaSepLookAhead *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->frames->len;
}

void
gst_cuda_sep_look_ahead_release (GstCudaSepLookAhead *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  mark_last (self);
}

GstFlowReturn
gst_cuda_sep_look_ahead_drain (GstCudaSepLookAhead *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  mark_last (self);
  while (self->frames->len > 0)
    g_cond_wait (&self->changed, &self->lock);
  return self->flow_reported || self->refusal != GST_FLOW_OK ? GST_FLOW_OK : self->flow;
}

void
gst_cuda_sep_look_ahead_cancel (GstCudaSepLookAhead *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->refusal = GST_FLOW_FLUSHING;
  g_cond_broadcast (&self->changed);
}

void
gst_cuda_sep_look_ahead_reset (GstCudaSepLookAhead *self)
{
  gst_cuda_sep_look_ahead_cancel (self);
  gst_cuda_sep_look_ahead_drain (self);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->refusal = self->flow = GST_FLOW_OK;
  self->prerolled = FALSE;
}

GstCudaSepLookAhead *
gst_cuda_sep_look_ahead_new (
    GstCudaSepInference *element, GstCudaSepAnnotateFunc annotate, GError **error)
{
  GstCudaSepLookAhead *self = g_new0 (GstCudaSepLookAhead, 1);

  self->element = element;
  self->annotate = annotate;
  self->tracker = sep_tracker_new ();
  self->frames = g_ptr_array_new ();
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  self->workers = g_thread_pool_new (run_tile, self, 1, TRUE, NULL);
  if (g_thread_pool_get_num_threads (self->workers) > 0)
    self->pusher = g_thread_try_new ("cudasepdetect", push_frames, self, NULL);
  if (!self->pusher) {
    g_set_error_literal (error, SEP_INFER_ERROR, SEP_INFER_ERROR_RUN, "Could not start a thread");
    g_clear_pointer (&self, gst_cuda_sep_look_ahead_free);
  }
  return self;
}

void
gst_cuda_sep_look_ahead_free (GstCudaSepLookAhead *self)
{
  gst_cuda_sep_look_ahead_cancel (self);
  g_mutex_lock (&self->lock);
  self->quit = TRUE;
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
  g_clear_pointer (&self->pusher, g_thread_join);
  g_thread_pool_free (self->workers, FALSE, TRUE);

  g_ptr_array_unref (self->frames);
  sep_tracker_free (self->tracker);
  g_cond_clear (&self->changed);
  g_mutex_clear (&self->lock);
  g_free (self);
}
