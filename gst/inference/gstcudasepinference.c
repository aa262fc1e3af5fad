/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/inference/gstcudasepinference.h"

#include "filter/backend.h"
#include "gst/base/gstcudasepcaps.h"
#include "gst/base/gstcudasepformat.h"
#include "gst/meta/gstcudasepmetas.h"

#define DEFAULT_FRAME_PERIOD (GST_SECOND / 30)
#define PARAM_MUTABLE_READY (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY)

enum {
  PROP_N_THREADS = GST_CUDA_SEP_INFERENCE_PROP_MODEL + 1,
  PROP_STATS,
};

G_DEFINE_ABSTRACT_TYPE (GstCudaSepInference, gst_cuda_sep_inference, GST_TYPE_ELEMENT)

void
gst_cuda_sep_inference_post_error (GstCudaSepInference *self, const GError *error)
{
  if (g_error_matches (error, SEP_INFER_ERROR, SEP_INFER_ERROR_MISSING))
    GST_ELEMENT_ERROR (self, RESOURCE, NOT_FOUND, ("%s", error->message), (NULL));
  else if (g_error_matches (error, SEP_INFER_ERROR, SEP_INFER_ERROR_UNUSABLE))
    GST_ELEMENT_ERROR (self, LIBRARY, INIT, ("%s", error->message), (NULL));
  else if (error->domain == SEP_INFER_ERROR)
    GST_ELEMENT_ERROR (self, LIBRARY, FAILED, ("%s", error->message), (NULL));
  else
    GST_ELEMENT_ERROR (self, STREAM, FORMAT, ("%s", error->message), (NULL));
}

gboolean
gst_cuda_sep_inference_map (
    GstCudaSepInference *self, GstBuffer *buffer, GstCudaSepPicture *picture)
{
  g_autoptr (GError) error = NULL;

  if (gst_cuda_sep_picture_map (picture, buffer, &self->info, self->orientation, &error))
    return TRUE;
  gst_cuda_sep_mapping_clear (&picture->mapping);
  gst_cuda_sep_inference_post_error (self, error);
  return FALSE;
}

static void
post_latency (GstCudaSepInference *self)
{
  gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
}

void
gst_cuda_sep_inference_count_frame (
    GstCudaSepInference *self, const SepModelCost *cost, GstClockTime delay)
{
  GST_OBJECT_LOCK (self);
  self->n_frames++;
  self->cost.runs += cost->runs;
  self->cost.microseconds += cost->microseconds;

  const gboolean changed = gst_cuda_sep_latency_add (&self->latency, delay) && self->live;

  GST_OBJECT_UNLOCK (self);
  if (changed)
    post_latency (self);
}

/* Cameras and screen casts send such buffers in place of a frame that they lost. */
static gboolean
holds_no_frame (const GstCudaSepInference *self, GstBuffer *buffer)
{
  GstCudaSepMapping mapping = { 0 };
  SepLayout layout;

  gst_cuda_sep_layout_from_info (&layout, &self->info);
  return gst_buffer_get_size (buffer) == 0 ||
      ((GST_BUFFER_FLAGS (buffer) & (GST_BUFFER_FLAG_CORRUPTED | GST_BUFFER_FLAG_GAP)) &&
          !gst_cuda_sep_mapping_init (&mapping, buffer, &self->info, &layout, NULL));
}

static GstFlowReturn
chain (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstCudaSepInference *self = GST_CUDA_SEP_INFERENCE (parent);
  const gboolean restart = self->restart;

  if (!self->info.finfo) {
    gst_buffer_unref (buffer);
    return GST_FLOW_NOT_NEGOTIATED;
  }
  if (holds_no_frame (self, buffer)) {
    if (!self->warned_of_no_frame)
      GST_ELEMENT_WARNING (self, STREAM, FORMAT, ("Dropped a buffer which holds no whole frame"),
          ("Further ones are dropped without a warning."));
    self->warned_of_no_frame = TRUE;
    gst_buffer_unref (buffer);
    return GST_FLOW_OK;
  }
  self->restart = FALSE;
  return GST_CUDA_SEP_INFERENCE_GET_CLASS (self)->take_frame (self, buffer, restart);
}

static gboolean
take_caps (GstCudaSepInference *self, GstEvent *event)
{
  g_autoptr (GError) error = NULL;
  GstCaps *caps = NULL;
  GstVideoInfo info;

  gst_event_parse_caps (event, &caps);
  if (!gst_cuda_sep_caps_parse (caps, &info, &error)) {
    self->info.finfo = NULL;
    gst_cuda_sep_inference_post_error (self, error);
    return FALSE;
  }
  self->info = info;

  const GstClockTime period = info.fps_n > 0
      ? gst_util_uint64_scale_int (GST_SECOND, info.fps_d, GST_VIDEO_INFO_FIELD_RATE_N (&info))
      : DEFAULT_FRAME_PERIOD;

  GST_OBJECT_LOCK (self);
  const gboolean changed = self->live && period != self->frame_period;

  self->frame_period = period;
  GST_OBJECT_UNLOCK (self);
  if (changed)
    post_latency (self);
  return TRUE;
}

static gboolean
handle_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstCudaSepInference *self = GST_CUDA_SEP_INFERENCE (parent);
  const GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_CAPS && !take_caps (self, event)) {
    gst_event_unref (event);
    return FALSE;
  }
  if (type == GST_EVENT_TAG) {
    const SepOrientation before = self->orientation;

    gst_cuda_sep_orientation_update (&self->orientation, pad, event);
    self->restart |= self->orientation != before;
  }
  if (type == GST_EVENT_STREAM_START)
    self->orientation = SEP_ORIENTATION_AS_STORED;
  if (type == GST_EVENT_STREAM_START || type == GST_EVENT_CAPS || type == GST_EVENT_SEGMENT ||
      type == GST_EVENT_FLUSH_STOP)
    self->restart = TRUE;
  return GST_CUDA_SEP_INFERENCE_GET_CLASS (self)->sink_event (self, event);
}

static gboolean
forward_event (GstCudaSepInference *self, GstEvent *event)
{
  return gst_pad_push_event (self->src_pad, event);
}

static gboolean
forward_query (GstCudaSepInference *self, GstQuery *query)
{
  return gst_pad_peer_query (self->src_pad, query);
}

static gboolean
handle_sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstCudaSepInference *self = GST_CUDA_SEP_INFERENCE (parent);
  GstCaps *filter = NULL;

  /* Queries also reach an inactive pad, and a stopped element has nothing to drain. */
  if (GST_QUERY_IS_SERIALIZED (query))
    return !GST_PAD_IS_FLUSHING (pad) &&
        GST_CUDA_SEP_INFERENCE_GET_CLASS (self)->serialized_query (self, query);
  if (!gst_pad_query_default (pad, parent, query))
    return FALSE;

  /* Our template would make a decoder give CUDAMemory to a sink that takes any caps. Linking asks
   * without a filter, and must hear of CUDAMemory. */
  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS)
    gst_query_parse_caps (query, &filter);
  if (filter) {
    g_autoptr (GstCaps) downstream = gst_pad_peer_query_caps (self->src_pad, NULL);

    if (!gst_cuda_sep_caps_has_cuda_feature (downstream))
      gst_cuda_sep_caps_remove_cuda (query, TRUE);
  }
  return TRUE;
}

static gboolean
handle_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstCudaSepInference *self = GST_CUDA_SEP_INFERENCE (parent);
  const GstCudaSepInferenceClass *klass = GST_CUDA_SEP_INFERENCE_GET_CLASS (self);
  GstClockTime min, max;
  gboolean live;

  if (!gst_pad_query_default (pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return TRUE;

  gst_query_parse_latency (query, &live, &min, &max);
  GST_OBJECT_LOCK (self);
  const guint awaited = klass->count_awaited_frames ? klass->count_awaited_frames (self, live) : 0;
  const GstClockTime own = awaited * self->frame_period + (live ? self->latency.reported : 0);

  self->live = live;
  GST_OBJECT_UNLOCK (self);
  gst_query_set_latency (query, live, min + own, GST_CLOCK_TIME_IS_VALID (max) ? max + own : max);
  return TRUE;
}

static gboolean
ensure_model (GstCudaSepInference *self)
{
  GST_OBJECT_LOCK (self);
  g_autofree char *name = g_strdup (self->model_name);
  const guint n_threads = self->n_threads;
  const gboolean stale = self->model_is_stale;

  self->model_is_stale = FALSE;
  GST_OBJECT_UNLOCK (self);
  if (self->model && !stale)
    return TRUE;

  g_autoptr (GError) error = NULL;

  g_clear_pointer (&self->model, sep_model_free);
  self->model = GST_CUDA_SEP_INFERENCE_GET_CLASS (self)->load_model (name, n_threads, &error);
  if (!self->model)
    gst_cuda_sep_inference_post_error (self, error);
  return self->model != NULL;
}

static void
start (GstCudaSepInference *self)
{
  self->info.finfo = NULL;
  self->orientation = SEP_ORIENTATION_AS_STORED;
  self->restart = TRUE;
  self->warned_of_no_frame = FALSE;

  GST_OBJECT_LOCK (self);
  self->n_frames = 0;
  self->cost = (SepModelCost){ 0 };
  self->latency = (GstCudaSepLatency){ 0 };
  self->live = FALSE;
  GST_OBJECT_UNLOCK (self);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstCudaSepInference *self = GST_CUDA_SEP_INFERENCE (element);
  const gboolean starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;

  if ((starts || transition == GST_STATE_CHANGE_NULL_TO_READY) && !ensure_model (self))
    return GST_STATE_CHANGE_FAILURE;
  if (starts)
    start (self);
  if (transition == GST_STATE_CHANGE_READY_TO_NULL)
    g_clear_pointer (&self->model, sep_model_free);
  return GST_ELEMENT_CLASS (gst_cuda_sep_inference_parent_class)
      ->change_state (element, transition);
}

static GstStructure *
make_stats (GstCudaSepInference *self)
{
  const GstCudaSepInferenceClass *klass = GST_CUDA_SEP_INFERENCE_GET_CLASS (self);
  GstStructure *stats = gst_structure_new ("application/x-cudasep-inference-stats", "frames",
      G_TYPE_UINT64, self->n_frames, "model-runs", G_TYPE_UINT64, self->cost.runs, "model-time",
      G_TYPE_UINT64, (guint64) self->cost.microseconds * GST_USECOND, NULL);

  if (klass->extend_stats)
    klass->extend_stats (self, stats);
  return stats;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstCudaSepInference *self = GST_CUDA_SEP_INFERENCE (object);

  GST_OBJECT_LOCK (self);
  if (id == GST_CUDA_SEP_INFERENCE_PROP_MODEL) {
    const char *name = g_value_get_string (value);

    g_free (self->model_name);
    self->model_name = g_strdup (name && *name ? name : G_PARAM_SPEC_STRING (pspec)->default_value);
  } else {
    self->n_threads = g_value_get_uint (value);
  }
  self->model_is_stale = TRUE;
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *pspec)
{
  GstCudaSepInference *self = GST_CUDA_SEP_INFERENCE (object);

  GST_OBJECT_LOCK (self);
  if (id == GST_CUDA_SEP_INFERENCE_PROP_MODEL)
    g_value_set_string (value, self->model_name);
  else if (id == PROP_N_THREADS)
    g_value_set_uint (value, self->n_threads);
  else
    g_value_take_boxed (value, make_stats (self));
  GST_OBJECT_UNLOCK (self);
}

void
gst_cuda_sep_inference_class_set_model (GstCudaSepInferenceClass *klass, const char *name)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  g_object_class_install_property (object_class, GST_CUDA_SEP_INFERENCE_PROP_MODEL,
      g_param_spec_string ("model", "Model", "An ONNX file: a path, or a name in the data folder",
          name, PARAM_MUTABLE_READY | G_PARAM_CONSTRUCT));
}

static void
finalize (GObject *object)
{
  g_free (GST_CUDA_SEP_INFERENCE (object)->model_name);
  G_OBJECT_CLASS (gst_cuda_sep_inference_parent_class)->finalize (object);
}

static void
gst_cuda_sep_inference_class_init (GstCudaSepInferenceClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  g_autoptr (GstCaps) caps = gst_cuda_sep_caps_new_template ();

  gst_cuda_sep_metas_register ();
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  g_object_class_install_property (object_class, PROP_N_THREADS,
      g_param_spec_uint ("n-threads", "Threads", "CPU threads for the model (0 = automatic)", 0,
          SEP_MAX_THREADS, 0, PARAM_MUTABLE_READY));
  g_object_class_install_property (object_class, PROP_STATS,
      g_param_spec_boxed ("stats", "Statistics", "What has run since the last start, and how fast",
          GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));

  gst_element_class_add_pad_template (
      element_class, gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template (
      element_class, gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  element_class->change_state = change_state;
  klass->sink_event = forward_event;
  klass->serialized_query = forward_query;
}

static GstPad *
make_pad (const char *name)
{
  GstElementClass *klass = g_type_class_peek (GST_TYPE_CUDA_SEP_INFERENCE);
  GstPad *pad = gst_pad_new_from_template (gst_element_class_get_pad_template (klass, name), name);

  GST_PAD_SET_PROXY_CAPS (pad);
  GST_PAD_SET_ACCEPT_INTERSECT (pad);
  return pad;
}

static void
gst_cuda_sep_inference_init (GstCudaSepInference *self)
{
  self->frame_period = DEFAULT_FRAME_PERIOD;
  self->sink_pad = make_pad ("sink");
  gst_pad_set_chain_function (self->sink_pad, chain);
  gst_pad_set_event_function (self->sink_pad, handle_sink_event);
  gst_pad_set_query_function (self->sink_pad, handle_sink_query);
  gst_element_add_pad (GST_ELEMENT (self), self->sink_pad);

  self->src_pad = make_pad ("src");
  gst_pad_set_query_function (self->src_pad, handle_src_query);
  gst_element_add_pad (GST_ELEMENT (self), self->src_pad);
}
