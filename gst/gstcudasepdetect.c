/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-cudasepdetect
 *
 * Finds faces, follows them through the frames in which the model misses or skips them, and
 * attaches their boxes.
 *
 * |[
 * gst-launch-1.0 v4l2src ! videoconvert ! cudasepdetect ! cudasepredact \
 *   ! videoconvert ! autovideosink
 * ]|
 */
#include <math.h>
#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#include "gst/gstcudasepelements.h"
#include "gst/inference/gstcudaseplookahead.h"
#include "gst/memory/gstcudasepallocation.h"
#include "gst/meta/gstcudasepannouncement.h"
#include "gst/meta/gstcudasepdetections.h"
#include "gst/meta/gstcudasepwritable.h"

#define DEFAULT_MIN_CONFIDENCE 0.25
#define AUTOMATIC_LOOK_AHEAD (-1)
#define FILE_LOOK_AHEAD 5
#define MAX_FRAMES 256

/* Each needs memory for a tile. */
#define MAX_AUTOMATIC_THREADS 8

/* What upstream's pool is asked to spare. A camera's driver has 32 buffers at most. */
#define BORROWED_FRAMES 12

enum {
  PROP_MIN_CONFIDENCE = GST_CUDA_SEP_INFERENCE_PROP_MODEL + 1,
  PROP_INTERVAL,
  PROP_LOOK_AHEAD,
  PROP_ROTATIONS,
};

G_DECLARE_FINAL_TYPE (
    GstCudaSepDetect, gst_cuda_sep_detect, GST, CUDA_SEP_DETECT, GstCudaSepInference)

typedef struct {
  guint n_threads;
  guint interval;
  int look_ahead;
} Timing;

struct _GstCudaSepDetect {
  GstCudaSepInference parent;

  /* Under the object lock. */
  double min_confidence;
  gboolean rotations;
  Timing requested;
  Timing timing; /* as of the last start */
  guint64 n_faces;

  /* From PAUSED until READY. A flush and a state change use it under `queue_lock`. */
  GstCudaSepLookAhead *queue;
  GMutex queue_lock;

  /* Under the sink pad's stream lock. */
  GstCudaSepSchedule schedule;
  GstCudaSepWatch watch;
  gboolean announced;
  guint n_borrowed; /* how many frames upstream knows that we hold */

  GHashTable *first_seen; /* the pushing thread's: from a track's id to a timestamp */
};

G_DEFINE_TYPE (GstCudaSepDetect, gst_cuda_sep_detect, GST_TYPE_CUDA_SEP_INFERENCE)
GST_ELEMENT_REGISTER_DEFINE (
    cudasepdetect, "cudasepdetect", GST_RANK_NONE, gst_cuda_sep_detect_get_type ())

/* Tiles run side by side, which scales better than threads within one run. */
static SepModel *
load_model (const char *name, G_GNUC_UNUSED guint n_threads, GError **error)
{
  g_autoptr (SepModel) model = sep_model_new (name, 1, error);

  return model && sep_faces_check_model (model, error) ? g_steal_pointer (&model) : NULL;
}

static GstCudaSepSchedule
make_schedule (const Timing *timing, gboolean live)
{
  const guint n_cores = g_get_num_processors ();
  /* Live, the model never rests, and the rest of the pipeline needs a core too. */
  const guint automatic = CLAMP (n_cores - live, 1, MAX_AUTOMATIC_THREADS);
  GstCudaSepSchedule schedule = {
    .live = live,
    .n_threads = timing->n_threads > 0 ? MIN (timing->n_threads, n_cores) : automatic,
    .interval = timing->interval,
    .look_ahead = timing->look_ahead,
  };

  if (timing->interval == 0)
    schedule.interval = live ? GST_CUDA_SEP_WHEN_IDLE : 1;
  if (timing->look_ahead == AUTOMATIC_LOOK_AHEAD)
    schedule.look_ahead =
        live ? GST_CUDA_SEP_UNTIL_SEARCHED : MAX (FILE_LOOK_AHEAD, (int) schedule.interval - 1);
  return schedule;
}

static guint
count_awaited_frames (GstCudaSepInference *base, gboolean live)
{
  const GstCudaSepSchedule schedule = make_schedule (&GST_CUDA_SEP_DETECT (base)->timing, live);

  return schedule.look_ahead == GST_CUDA_SEP_UNTIL_SEARCHED ? MAX (schedule.interval, 1) - 1
                                                            : (guint) schedule.look_ahead;
}

/* Rounded outward and clipped, since scalers wrap a negative corner. A single field's rows count
 * twice, as in its caps. */
static SepRegion
to_region (const SepBounds *bounds, const GstVideoInfo *info)
{
  const float y_scale = (float) info->height / GST_VIDEO_INFO_FIELD_HEIGHT (info);
  const gint64 left = (gint64) CLAMP (floorf (bounds->x0), 0, info->width);
  const gint64 top = (gint64) CLAMP (floorf (bounds->y0 * y_scale), 0, info->height);
  const gint64 right = (gint64) CLAMP (ceilf (bounds->x1), 0, info->width);
  const gint64 bottom = (gint64) CLAMP (ceilf (bounds->y1 * y_scale), 0, info->height);

  return (SepRegion){ left, top, right - left, bottom - top };
}

#ifdef HAVE_ANALYTICS
static void
attach_record (GstCudaSepDetect *self, GstBuffer *buffer, const GstCudaSepDetection *face,
    GHashTable *still_seen)
{
  GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta (buffer);
  const GstClockTime now = GST_BUFFER_PTS (buffer);
  const GstClockTime *known = g_hash_table_lookup (self->first_seen, &face->track_id);
  const GstClockTime first_seen = known ? *known : now;
  const SepRegion *box = &face->box;
  GstAnalyticsODMtd detection;
  GstAnalyticsTrackingMtd track;

  g_hash_table_insert (still_seen, g_memdup2 (&face->track_id, sizeof face->track_id),
      g_memdup2 (&first_seen, sizeof first_seen));
  if (!meta)
    meta = gst_buffer_add_analytics_relation_meta (buffer);
  if (gst_analytics_relation_meta_add_od_mtd (meta, face->label, (int) box->x, (int) box->y,
          (int) box->width, (int) box->height, face->confidence, &detection) &&
      gst_analytics_relation_meta_add_tracking_mtd (meta, face->track_id, first_seen, &track)) {
    gst_analytics_tracking_mtd_update_last_seen (&track, now);
    gst_analytics_relation_meta_set_relation (
        meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection.id, track.id);
  }
}
#endif

static GHashTable *
make_track_table (void)
{
  return g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, g_free);
}

static GstBuffer *
annotate (GstCudaSepInference *base, GstBuffer *buffer, const GstVideoInfo *info,
    const GstCudaSepArrival *arrival, const GArray *faces)
{
  GstCudaSepDetect *self = GST_CUDA_SEP_DETECT (base);
  GHashTable *still_seen = make_track_table ();
  guint n_attached = 0;

  buffer = gst_cuda_sep_make_metas_writable (buffer);
  for (guint i = 0; i < faces->len; i++) {
    const SepFace *face = &g_array_index (faces, SepFace, i);
    const GstCudaSepDetection detection = {
      .label = g_quark_from_static_string ("face"),
      .confidence = face->confidence,
      .box = to_region (&face->bounds, info),
      .tracked = TRUE,
      .track_id = face->track,
    };

    if (detection.box.width == 0 || detection.box.height == 0)
      continue;
    gst_cuda_sep_detection_attach (buffer, &detection);
#ifdef HAVE_ANALYTICS
    attach_record (self, buffer, &detection, still_seen);
#endif
    n_attached++;
  }
  g_hash_table_unref (self->first_seen);
  self->first_seen = still_seen;

  if (arrival->boxes_were_complete)
    gst_cuda_sep_mark_inspected (buffer, info);
  else
    gst_cuda_sep_mark_boxes_unknown (buffer);

  GST_OBJECT_LOCK (self);
  self->n_faces += n_attached;
  GST_OBJECT_UNLOCK (self);
  return buffer;
}

static gboolean
is_live (GstCudaSepInference *base)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  gboolean live = FALSE;

  if (gst_pad_peer_query (base->sink_pad, query))
    gst_query_parse_latency (query, &live, NULL, NULL);
  return live;
}

/* Upstream may have ignored what we asked for, so half of a pool with a limit is always left. */
static gboolean
would_starve_source (GstCudaSepDetect *self, GstBuffer *buffer)
{
  const guint n_spare = gst_cuda_sep_count_spare_buffers (buffer);

  return n_spare < G_MAXUINT &&
      gst_cuda_sep_look_ahead_count_frames (self->queue) >= MIN (self->n_borrowed, n_spare);
}

static void
announce (GstCudaSepDetect *self)
{
  if (!self->announced)
    gst_cuda_sep_look_ahead_add_event (self->queue, gst_cuda_sep_announcement_new ());
  self->announced = TRUE;
}

static GstFlowReturn
take_frame (GstCudaSepInference *base, GstBuffer *buffer, gboolean restart)
{
  GstCudaSepDetect *self = GST_CUDA_SEP_DETECT (base);
  const GstCudaSepVerdict verdict = gst_cuda_sep_watch_frame (&self->watch, buffer, &base->info);

  if (restart)
    self->schedule = make_schedule (&self->timing, is_live (base));

  GST_OBJECT_LOCK (self);
  const GstCudaSepArrival arrival = {
    .schedule = self->schedule,
    .settings = { (float) self->min_confidence, self->rotations },
    .restart = restart,
    .boxes_were_complete = verdict == GST_CUDA_SEP_BOXES_COMPLETE,
  };

  GST_OBJECT_UNLOCK (self);

  announce (self);
  if (would_starve_source (self, buffer)) {
    GstBuffer *copy = gst_buffer_copy_deep (buffer);

    if (copy) {
      gst_buffer_unref (buffer);
      buffer = copy;
    }
  }
  return gst_cuda_sep_look_ahead_add (self->queue, buffer, &arrival);
}

static void
cancel (GstCudaSepDetect *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->queue_lock);

  if (self->queue)
    gst_cuda_sep_look_ahead_cancel (self->queue);
}

/* Upstream has been told that the held frames went well, so a failure is ours to report. */
static void
finish_stream (GstCudaSepDetect *self)
{
  const GstFlowReturn flow = gst_cuda_sep_look_ahead_drain (self->queue);

  if (flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS)
    GST_ELEMENT_FLOW_ERROR (self, flow);
}

static gboolean
sink_event (GstCudaSepInference *base, GstEvent *event)
{
  GstCudaSepDetect *self = GST_CUDA_SEP_DETECT (base);

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_START) {
    /* Downstream first, or an EOS behind the dropped frames could reach it. */
    const gboolean pushed = gst_pad_push_event (base->src_pad, event);

    cancel (self);
    return pushed;
  }
  if (!GST_EVENT_IS_SERIALIZED (event))
    return gst_pad_push_event (base->src_pad, event);

  gst_cuda_sep_watch_event (&self->watch, event);
  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_STOP:
      gst_cuda_sep_look_ahead_reset (self->queue);
      break;
    case GST_EVENT_EOS:
      finish_stream (self);
      break;
    case GST_EVENT_STREAM_START:
      self->announced = FALSE;
      G_GNUC_FALLTHROUGH;
    /* After these, the next frame may be long in coming. */
    case GST_EVENT_CAPS:
    case GST_EVENT_SEGMENT:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_STREAM_GROUP_DONE:
    case GST_EVENT_GAP:
      gst_cuda_sep_look_ahead_release (self->queue);
      break;
    default:
      if (gst_video_event_parse_still_frame (event, NULL))
        gst_cuda_sep_look_ahead_release (self->queue);
  }
  return gst_cuda_sep_look_ahead_add_event (self->queue, event);
}

static gboolean
serialized_query (GstCudaSepInference *base, GstQuery *query)
{
  GstCudaSepDetect *self = GST_CUDA_SEP_DETECT (base);

  gst_cuda_sep_look_ahead_drain (self->queue);

  const gboolean answered = gst_pad_peer_query (base->src_pad, query);

  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION || GST_PAD_IS_FLUSHING (base->src_pad))
    return answered;
  gst_cuda_sep_reserve_buffers (query, BORROWED_FRAMES);
  self->n_borrowed = BORROWED_FRAMES;
  return TRUE;
}

static gboolean
start (GstCudaSepDetect *self)
{
  GstCudaSepInference *base = GST_CUDA_SEP_INFERENCE (self);
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  self->timing = self->requested;
  self->timing.n_threads = base->n_threads;
  self->n_faces = 0;
  GST_OBJECT_UNLOCK (self);

  self->watch = (GstCudaSepWatch){ 0 };
  self->announced = FALSE;
  self->n_borrowed = 0;
  g_hash_table_remove_all (self->first_seen);
  g_mutex_lock (&self->queue_lock);
  self->queue = gst_cuda_sep_look_ahead_new (base, annotate, &error);
  g_mutex_unlock (&self->queue_lock);
  if (error)
    gst_cuda_sep_inference_post_error (base, error);
  return error == NULL;
}

static void
stop (GstCudaSepDetect *self)
{
  g_mutex_lock (&self->queue_lock);
  GstCudaSepLookAhead *queue = g_steal_pointer (&self->queue);

  g_mutex_unlock (&self->queue_lock);
  g_clear_pointer (&queue, gst_cuda_sep_look_ahead_free);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstCudaSepDetect *self = GST_CUDA_SEP_DETECT (element);
  const gboolean starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  const gboolean stops = transition == GST_STATE_CHANGE_PAUSED_TO_READY;

  if (starts && !start (self))
    return GST_STATE_CHANGE_FAILURE;
  if (stops)
    cancel (self);

  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_cuda_sep_detect_parent_class)->change_state (element, transition);

  if (stops || (starts && result == GST_STATE_CHANGE_FAILURE))
    stop (self);
  return result;
}

static void
extend_stats (GstCudaSepInference *base, GstStructure *stats)
{
  gst_structure_set (stats, "faces", G_TYPE_UINT64, GST_CUDA_SEP_DETECT (base)->n_faces, NULL);
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstCudaSepDetect *self = GST_CUDA_SEP_DETECT (object);

  if (id == GST_CUDA_SEP_INFERENCE_PROP_MODEL) {
    G_OBJECT_CLASS (gst_cuda_sep_detect_parent_class)->set_property (object, id, value, pspec);
    return;
  }
  GST_OBJECT_LOCK (self);
  if (id == PROP_MIN_CONFIDENCE)
    self->min_confidence = g_value_get_double (value);
  else if (id == PROP_INTERVAL)
    self->requested.interval = g_value_get_uint (value);
  else if (id == PROP_LOOK_AHEAD)
    self->requested.look_ahead = g_value_get_int (value);
  else
    self->rotations = g_value_get_boolean (value);
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstCudaSepDetect *self = GST_CUDA_SEP_DETECT (object);

  if (id == GST_CUDA_SEP_INFERENCE_PROP_MODEL) {
    G_OBJECT_CLASS (gst_cuda_sep_detect_parent_class)->get_property (object, id, value, pspec);
    return;
  }
  GST_OBJECT_LOCK (self);
  if (id == PROP_MIN_CONFIDENCE)
    g_value_set_double (value, self->min_confidence);
  else if (id == PROP_INTERVAL)
    g_value_set_uint (value, self->requested.interval);
  else if (id == PROP_LOOK_AHEAD)
    g_value_set_int (value, self->requested.look_ahead);
  else
    g_value_set_boolean (value, self->rotations);
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  GstCudaSepDetect *self = GST_CUDA_SEP_DETECT (object);

  g_hash_table_unref (self->first_seen);
  g_mutex_clear (&self->queue_lock);
  G_OBJECT_CLASS (gst_cuda_sep_detect_parent_class)->finalize (object);
}

static void
gst_cuda_sep_detect_class_init (GstCudaSepDetectClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstCudaSepInferenceClass *base_class = GST_CUDA_SEP_INFERENCE_CLASS (klass);
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;

  gst_cuda_sep_inference_class_set_model (base_class, "faces.onnx");
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  g_object_class_install_property (object_class, PROP_MIN_CONFIDENCE,
      g_param_spec_double ("min-confidence", "Minimum confidence",
          "The least score of a small face; a large one needs twice as much, up to 0.5", 0, 1,
          DEFAULT_MIN_CONFIDENCE, flags | GST_PARAM_MUTABLE_PLAYING));
  g_object_class_install_property (object_class, PROP_INTERVAL,
      g_param_spec_uint ("interval", "Interval",
          "Run the model on every nth frame (0 = every frame of a file; live, as many as keep up)",
          0, MAX_FRAMES, 0, flags | GST_PARAM_MUTABLE_READY));
  g_object_class_install_property (object_class, PROP_LOOK_AHEAD,
      g_param_spec_int ("look-ahead", "Look-ahead",
          "Frames held back, to follow a face back from where it was first found (-1 = automatic)",
          AUTOMATIC_LOOK_AHEAD, MAX_FRAMES, AUTOMATIC_LOOK_AHEAD, flags | GST_PARAM_MUTABLE_READY));
  g_object_class_install_property (object_class, PROP_ROTATIONS,
      g_param_spec_boolean ("rotations", "Rotations",
          "Also look for faces that lie sideways or upside down, at four times the cost", FALSE,
          flags | GST_PARAM_MUTABLE_PLAYING));

  gst_element_class_set_static_metadata (element_class, "Face detector", "Filter/Analyzer/Video",
      "Finds and follows faces, and attaches their boxes", "The cudasepconv project");
  element_class->change_state = change_state;

  base_class->load_model = load_model;
  base_class->take_frame = take_frame;
  base_class->sink_event = sink_event;
  base_class->serialized_query = serialized_query;
  base_class->count_awaited_frames = count_awaited_frames;
  base_class->extend_stats = extend_stats;
}

static void
gst_cuda_sep_detect_init (GstCudaSepDetect *self)
{
  self->min_confidence = DEFAULT_MIN_CONFIDENCE;
  self->requested.look_ahead = AUTOMATIC_LOOK_AHEAD;
  self->timing = self->requested;
  self->first_seen = make_track_table ();
  g_mutex_init (&self->queue_lock);
}
