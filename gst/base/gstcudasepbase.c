/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudasepbase.h"

#include "gst/gstcudasepdebug.h"
#include "gst/gstcudasepenums.h"
#include "gst/memory/gstcudasepmapping.h"
#include "gst/base/gstcudasepformat.h"
#include "gst/base/gstcudasepneighbours.h"

GST_DEBUG_CATEGORY (gst_cuda_sep_debug);
GST_DEBUG_CATEGORY (gst_cuda_sep_timing_debug);

#define DEFAULT_MAX_IN_FLIGHT 2
#define PARAM_MUTABLE_READY (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY)

enum {
  PROP_BACKEND = 1,
  PROP_CUDA_DEVICE_ID,
  PROP_MAX_IN_FLIGHT,
  PROP_N_THREADS,
  PROP_STATS,
};

G_DEFINE_ABSTRACT_TYPE (GstCudaSepBase, gst_cuda_sep_base, GST_TYPE_BASE_TRANSFORM)
#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_cuda_sep_base_parent_class)

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (object);

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_BACKEND:
      self->request.backend = g_value_get_enum (value);
      break;
    case PROP_CUDA_DEVICE_ID:
      self->request.device_id = g_value_get_int (value);
      break;
    case PROP_MAX_IN_FLIGHT:
      self->request.options.n_slots = g_value_get_uint (value);
      break;
    case PROP_N_THREADS:
      self->request.options.n_threads = g_value_get_uint (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
}

static GstStructure *
make_stats (GstCudaSepBase *self)
{
  const GstCudaSepBaseClass *klass = GST_CUDA_SEP_BASE_GET_CLASS (self);
  GstStructure *stats = gst_cuda_sep_stats_to_structure (&self->stats);

  if (klass->extend_stats)
    klass->extend_stats (self, stats);
  return stats;
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (object);

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_BACKEND:
      g_value_set_enum (value, (int) self->request.backend);
      break;
    case PROP_CUDA_DEVICE_ID:
      g_value_set_int (value, self->request.device_id);
      break;
    case PROP_MAX_IN_FLIGHT:
      g_value_set_uint (value, self->request.options.n_slots);
      break;
    case PROP_N_THREADS:
      g_value_set_uint (value, self->request.options.n_threads);
      break;
    case PROP_STATS:
      g_value_take_boxed (value, make_stats (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
  GST_OBJECT_UNLOCK (self);
}

static SepScan
get_scan (const GstVideoInfo *info, const GstBuffer *buffer)
{
  switch (GST_VIDEO_INFO_INTERLACE_MODE (info)) {
    case GST_VIDEO_INTERLACE_MODE_INTERLEAVED:
      return SEP_SCAN_INTERLEAVED;
    case GST_VIDEO_INTERLACE_MODE_ALTERNATE:
      return SEP_SCAN_SINGLE_FIELD;
    case GST_VIDEO_INTERLACE_MODE_MIXED:
      return GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED)
          ? SEP_SCAN_INTERLEAVED
          : SEP_SCAN_PROGRESSIVE;
    default:
      return SEP_SCAN_PROGRESSIVE;
  }
}

static GstCudaSepInput
describe_input (const GstCudaSepBase *self, GstBuffer *buffer)
{
  const GstSegment *segment = &self->parent.segment;

  return (GstCudaSepInput){
    .buffer = buffer,
    .info = &self->video.info,
    .layout = &self->video.layout,
    .scan = get_scan (&self->video.info, buffer),
    .running_time = segment->format == GST_FORMAT_TIME
        ? gst_segment_to_running_time (segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer))
        : GST_CLOCK_TIME_NONE,
  };
}

/* `can_share` says whether there is a context for CUDAMemory. */
static GstCudaSepMemoryPolicy
choose_policy (GstCudaSepBackendChoice choice, gboolean on_gpu, gboolean can_share)
{
  if (choice == GST_CUDA_SEP_BACKEND_CPU)
    return GST_CUDA_SEP_POLICY_CUDA_AS_FALLBACK;
  if (!can_share)
    return GST_CUDA_SEP_POLICY_SYSTEM_ONLY;
  return on_gpu ? GST_CUDA_SEP_POLICY_PREFER_CUDA : GST_CUDA_SEP_POLICY_CUDA_AS_FALLBACK;
}

/* The device is only opened in start (). Before that, assume a GPU, so that CUDAMemory pads link.
 */
static GstCudaSepMemoryPolicy
get_policy (GstCudaSepBase *self)
{
  GST_OBJECT_LOCK (self);
  const GstCudaSepMemoryPolicy policy =
      self->started ? self->policy : choose_policy (self->request.backend, TRUE, TRUE);
  GST_OBJECT_UNLOCK (self);
  return policy;
}

static GstCaps *
transform_caps (GstBaseTransform *trans, G_GNUC_UNUSED GstPadDirection direction, GstCaps *caps,
    GstCaps *filter)
{
  return gst_cuda_sep_caps_transform (caps, filter, get_policy (GST_CUDA_SEP_BASE (trans)));
}

static GstCaps *
fixate_caps (GstBaseTransform *trans, G_GNUC_UNUSED GstPadDirection direction, GstCaps *caps,
    GstCaps *candidates)
{
  return gst_cuda_sep_caps_fixate (caps, candidates,
      get_policy (GST_CUDA_SEP_BASE (trans)) == GST_CUDA_SEP_POLICY_PREFER_CUDA &&
          gst_cuda_sep_neighbours_prefer_cuda (trans, caps));
}

static gboolean
set_caps (GstBaseTransform *trans, GstCaps *input, GstCaps *output)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);
  g_autoptr (GError) error = NULL;
  GstCudaSepVideo video = {
    .cuda_input = gst_cuda_sep_caps_are_cuda (input),
    .cuda_output = gst_cuda_sep_caps_are_cuda (output),
  };

  gst_cuda_sep_ring_drain (self->ring);
  if (!gst_cuda_sep_caps_parse (input, &video.info, &error)) {
    /* GStreamer offers refused caps again with every event and buffer. */
    if (!self->refused_caps || !gst_caps_is_equal (self->refused_caps, input))
      gst_cuda_sep_post_error (trans, error);
    gst_caps_replace (&self->refused_caps, input);
    return FALSE;
  }
  gst_clear_caps (&self->refused_caps);
  gst_cuda_sep_layout_from_info (&video.layout, &video.info);
  self->video = video;
  /* On failure this posts an error, and the caps are accepted anyway: if we refused them, the
   * source would fall back to the default allocator, which aborts when memory runs out. */
  gst_cuda_sep_ring_configure (self->ring);
  return TRUE;
}

static gboolean
decide_allocation (GstBaseTransform *trans, GstQuery *query)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);
  g_autoptr (GError) error = NULL;

  /* Pushing the caps event runs idle probes on this thread, and one may have stopped the element.
   */
  if (!self->ring)
    return FALSE;
  gst_cuda_sep_ring_drain (self->ring);
  if (gst_cuda_sep_output_decide (&self->output, &self->device, query, &error))
    return TRUE;
  gst_cuda_sep_ring_fail (self->ring, error);
  /* Succeed when out of memory, for the reason in set_caps (). A flush lets the next frame retry.
   */
  return g_error_matches (error, SEP_ERROR, SEP_ERROR_NO_MEMORY);
}

static gboolean
propose_allocation (GstBaseTransform *trans, G_GNUC_UNUSED GstQuery *decided, GstQuery *query)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);
  GstCaps *caps = NULL;
  GstVideoInfo info;

  gst_query_parse_allocation (query, &caps, NULL);
  return caps && gst_caps_is_fixed (caps) && gst_cuda_sep_caps_parse (caps, &info, NULL) &&
      gst_cuda_sep_propose_allocation (&self->output, &self->device, query);
}

static gboolean
start (GstBaseTransform *trans)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);
  const GstCudaSepBaseClass *klass = GST_CUDA_SEP_BASE_GET_CLASS (self);
  GstCudaSepDevice *device = &self->device;
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  GstCudaSepDeviceRequest request = self->request;
  self->stats = (GstCudaSepStats){ 0 };
  GST_OBJECT_UNLOCK (self);

  request.options.operation = klass->operation;
  if (!gst_cuda_sep_device_open (device, GST_ELEMENT (self), &request, &error)) {
    gst_cuda_sep_post_error (trans, error);
    return FALSE;
  }
  GST_INFO_OBJECT (self, "filtering on %s (%s)", device->backend->name, device->backend->device);

  self->ring =
      gst_cuda_sep_ring_new (trans, &self->video, device, &self->output, &self->stats, &error);
  if (!self->ring) {
    gst_cuda_sep_device_close (device);
    gst_cuda_sep_post_error (trans, error);
    return FALSE;
  }
  self->warned_of_no_frame = FALSE;
  if (klass->flush)
    klass->flush (self);

  GST_OBJECT_LOCK (self);
  self->started = TRUE;
  self->policy = choose_policy (request.backend, device->on_gpu, device->shared != NULL);
  gst_cuda_sep_stats_set_backend (&self->stats, device->backend);
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static gboolean
stop (GstBaseTransform *trans)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);

  g_clear_pointer (&self->ring, gst_cuda_sep_ring_free);
  gst_clear_caps (&self->refused_caps);
  gst_cuda_sep_output_clear (&self->output, &self->device);
  gst_cuda_sep_device_close (&self->device);

  GST_OBJECT_LOCK (self);
  self->started = FALSE;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

/* GstBaseTransform activates the sink pad before it calls start (). The stream lock keeps out an
 * upstream that is already running until start () has returned. */
static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  const gboolean starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;

  if (starting)
    GST_PAD_STREAM_LOCK (GST_BASE_TRANSFORM_SINK_PAD (element));
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (PARENT_CLASS)->change_state (element, transition);
  if (starting)
    GST_PAD_STREAM_UNLOCK (GST_BASE_TRANSFORM_SINK_PAD (element));
  return result;
}

/* The picture keeps its size, orientation and colours, so metas about those stay true. */
static gboolean
transform_meta (G_GNUC_UNUSED GstBaseTransform *trans, G_GNUC_UNUSED GstBuffer *output,
    GstMeta *meta, G_GNUC_UNUSED GstBuffer *input)
{
  static const char *const kept[] = { GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
    GST_META_TAG_VIDEO_ORIENTATION_STR, GST_META_TAG_VIDEO_COLORSPACE_STR, NULL };

  for (const char *const *tag = gst_meta_api_type_get_tags (meta->info->api); tag && *tag; tag++)
    if (!g_strv_contains (kept, *tag))
      return FALSE;
  return TRUE;
}

static void
before_transform (GstBaseTransform *trans, GstBuffer *buffer)
{
  if (trans->segment.format != GST_FORMAT_TIME)
    return;

  const GstClockTime time =
      gst_segment_to_stream_time (&trans->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer));

  if (GST_CLOCK_TIME_IS_VALID (time))
    gst_object_sync_values (GST_OBJECT (trans), time);
}

static void
drop (GstCudaSepBase *self, GstBuffer *buffer)
{
  const GstCudaSepBaseClass *klass = GST_CUDA_SEP_BASE_GET_CLASS (self);
  const GstCudaSepInput input = describe_input (self, buffer);

  gst_cuda_sep_ring_mark_discont (self->ring);
  if (klass->buffer_dropped)
    klass->buffer_dropped (self, &input);
}

static GstFlowReturn
submit_input_buffer (GstBaseTransform *trans, gboolean is_discont, GstBuffer *buffer)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);

  if (!gst_cuda_sep_ring_update_cuda_context (self->ring, buffer)) {
    gst_buffer_unref (buffer);
    return GST_FLOW_ERROR;
  }
  if (!self->output.pool)
    gst_base_transform_reconfigure_src (trans);
  if (gst_pad_needs_reconfigure (trans->srcpad))
    gst_cuda_sep_ring_drain (self->ring);

  GstFlowReturn flow =
      PARENT_CLASS->submit_input_buffer (trans, is_discont, gst_buffer_ref (buffer));

  /* Negotiation runs idle probes on this thread, and one may have stopped the element. */
  if (!self->ring)
    flow = GST_FLOW_FLUSHING;
  else if (flow == GST_BASE_TRANSFORM_FLOW_DROPPED)
    drop (self, buffer);
  else if (flow != GST_FLOW_OK)
    gst_cuda_sep_ring_mark_discont (self->ring);
  gst_buffer_unref (buffer);
  return flow;
}

/* Cameras and screen casts send such buffers in place of a frame that they lost. */
static gboolean
holds_no_frame (const GstCudaSepBase *self, GstBuffer *buffer)
{
  GstCudaSepMapping mapping = { 0 };

  return gst_buffer_get_size (buffer) == 0 ||
      ((GST_BUFFER_FLAGS (buffer) & (GST_BUFFER_FLAG_CORRUPTED | GST_BUFFER_FLAG_GAP)) &&
          !gst_cuda_sep_mapping_init (
              &mapping, buffer, &self->video.info, &self->video.layout, NULL));
}

static GstFlowReturn
filter_frame (GstCudaSepBase *self, GstBuffer *buffer, GstBuffer **output)
{
  GstCudaSepInput input = describe_input (self, buffer);
  SepJob *job = NULL;
  const GstFlowReturn flow = gst_cuda_sep_ring_reserve (self->ring, buffer, &job, &input.restart);

  if (flow != GST_FLOW_OK)
    return flow;
  return gst_cuda_sep_ring_submit (
      self->ring, GST_CUDA_SEP_BASE_GET_CLASS (self)->prepare_job (self, &input, job), output);
}

static GstFlowReturn
generate_output (GstBaseTransform *trans, GstBuffer **output)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);
  g_autoptr (GstBuffer) buffer = g_steal_pointer (&trans->queued_buf);

  *output = NULL;
  if (!buffer)
    return GST_FLOW_OK;
  if (!holds_no_frame (self, buffer))
    return filter_frame (self, g_steal_pointer (&buffer), output);

  drop (self, buffer);
  if (!self->warned_of_no_frame) {
    self->warned_of_no_frame = TRUE;
    GST_ELEMENT_WARNING (self, STREAM, FORMAT,
        ("Dropped a buffer of %" G_GSIZE_FORMAT " bytes, which holds no whole frame",
            gst_buffer_get_size (buffer)),
        ("Further ones are dropped without a warning."));
  }
  return GST_FLOW_OK;
}

/* Never called, but without it GstBaseTransform works in place and skips the allocation query. */
static GstFlowReturn
transform (G_GNUC_UNUSED GstBaseTransform *trans, G_GNUC_UNUSED GstBuffer *input,
    G_GNUC_UNUSED GstBuffer *output)
{
  g_return_val_if_reached (GST_FLOW_ERROR);
}

static gboolean
sink_event (GstBaseTransform *trans, GstEvent *event)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);
  const GstCudaSepBaseClass *klass = GST_CUDA_SEP_BASE_GET_CLASS (self);

  if (GST_EVENT_IS_SERIALIZED (event))
    gst_cuda_sep_ring_handle_serialized_event (self->ring, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP && klass->flush)
    klass->flush (self);
  else if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && klass->eos)
    klass->eos (self);
  return PARENT_CLASS->sink_event (trans, event);
}

/* A finished frame leaves at once, so the element adds its working time and no frame period. */
static gboolean
query_latency (GstCudaSepBase *self, GstQuery *query)
{
  gboolean live = FALSE;
  GstClockTime min = 0;
  GstClockTime max = 0;

  if (!gst_pad_peer_query (GST_BASE_TRANSFORM_SINK_PAD (self), query))
    return FALSE;
  gst_query_parse_latency (query, &live, &min, &max);

  GST_OBJECT_LOCK (self);
  self->stats.live = live;
  const GstClockTime own = self->stats.own_latency.reported;
  GST_OBJECT_UNLOCK (self);

  gst_query_set_latency (query, live, min + own, GST_CLOCK_TIME_IS_VALID (max) ? max + own : max);
  return TRUE;
}

static gboolean
handle_query (GstBaseTransform *trans, GstPadDirection direction, GstQuery *query)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);

  if (GST_QUERY_TYPE (query) == GST_QUERY_CONTEXT &&
      gst_cuda_sep_device_answer_query (&self->device, GST_ELEMENT (self), query))
    return TRUE;

  /* GstBaseTransform knows only the position of frames that it pushed itself. */
  if (GST_QUERY_TYPE (query) == GST_QUERY_POSITION)
    return gst_pad_peer_query (direction == GST_PAD_SRC ? trans->sinkpad : trans->srcpad, query);

  if (direction == GST_PAD_SINK) {
    if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS || GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS)
      return gst_cuda_sep_neighbours_query_caps (trans, get_policy (self), query);
    if (GST_QUERY_IS_SERIALIZED (query)) {
      /* Queries also reach an inactive pad, and a stopped element has no ring or device. */
      if (GST_PAD_IS_FLUSHING (trans->sinkpad))
        return FALSE;
      gst_cuda_sep_ring_drain (self->ring);
    }
  } else if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY) {
    return query_latency (self, query);
  } else if (GST_QUERY_TYPE (query) == GST_QUERY_SCHEDULING) {
    gst_query_add_scheduling_mode (query, GST_PAD_MODE_PUSH);
    return TRUE;
  }
  return PARENT_CLASS->query (trans, direction, query);
}

/* GstBaseTransform's QoS messages count only the frames that it pushed itself. */
static gboolean
post_message (GstElement *element, GstMessage *message)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_QOS) {
    guint64 dropped = 0;

    GST_OBJECT_LOCK (element);
    const guint64 processed = GST_CUDA_SEP_BASE (element)->stats.frames;
    GST_OBJECT_UNLOCK (element);

    gst_message_parse_qos_stats (message, NULL, NULL, &dropped);
    gst_message_set_qos_stats (message, GST_FORMAT_BUFFERS, processed, dropped);
  }
  return GST_ELEMENT_CLASS (PARENT_CLASS)->post_message (element, message);
}

static gboolean
activate_src_mode (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstPadMode mode,
    G_GNUC_UNUSED gboolean active)
{
  return mode == GST_PAD_MODE_PUSH;
}

GParamSpec *
gst_cuda_sep_components_param_spec (void)
{
  return g_param_spec_flags ("components", "Components",
      "What is filtered; the rest passes unchanged", gst_cuda_sep_components_get_type (),
      SEP_COMPONENT_ALL, GST_CUDA_SEP_PARAM_MUTABLE_PLAYING);
}

static void
install_properties (GObjectClass *klass)
{
  g_object_class_install_property (klass, PROP_BACKEND,
      g_param_spec_enum ("backend", "Backend", "Where to filter", gst_cuda_sep_backend_get_type (),
          GST_CUDA_SEP_BACKEND_AUTO, PARAM_MUTABLE_READY));
  g_object_class_install_property (klass, PROP_CUDA_DEVICE_ID,
      g_param_spec_int ("cuda-device-id", "CUDA device ID",
          "The GPU to use (-1 = that of the pipeline's context, else device 0)", -1, G_MAXINT, -1,
          PARAM_MUTABLE_READY));
  g_object_class_install_property (klass, PROP_MAX_IN_FLIGHT,
      g_param_spec_uint ("max-in-flight", "Maximum in flight",
          "Frames between input and output, the one being pushed included (1 = no thread of its "
          "own)",
          1, SEP_MAX_IN_FLIGHT, DEFAULT_MAX_IN_FLIGHT, PARAM_MUTABLE_READY));
  g_object_class_install_property (klass, PROP_N_THREADS,
      g_param_spec_uint ("n-threads", "Threads",
          "CPU threads for filtering and for copies into pinned memory (0 = automatic)", 0,
          SEP_MAX_THREADS, 0, PARAM_MUTABLE_READY));
  g_object_class_install_property (klass, PROP_STATS,
      g_param_spec_boxed ("stats", "Statistics", "What has run since the last start, and how fast",
          GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

static void
gst_cuda_sep_base_class_init (GstCudaSepBaseClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);
  g_autoptr (GstCaps) caps = gst_cuda_sep_caps_new_template ();

  GST_DEBUG_CATEGORY_INIT (gst_cuda_sep_debug, "cudasepconv", 0, "Devices, pools and settings");
  GST_DEBUG_CATEGORY_INIT (
      gst_cuda_sep_timing_debug, "cudasepconv-timing", 0, "Where each frame's time goes");

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  install_properties (object_class);

  element_class->change_state = change_state;
  element_class->post_message = post_message;
  gst_element_class_add_pad_template (
      element_class, gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template (
      element_class, gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));

  transform_class->start = start;
  transform_class->stop = stop;
  transform_class->transform_meta = transform_meta;
  transform_class->before_transform = before_transform;
  transform_class->submit_input_buffer = submit_input_buffer;
  transform_class->generate_output = generate_output;
  transform_class->transform = transform;
  transform_class->sink_event = sink_event;
  transform_class->query = handle_query;
  transform_class->transform_caps = transform_caps;
  transform_class->fixate_caps = fixate_caps;
  transform_class->set_caps = set_caps;
  transform_class->decide_allocation = decide_allocation;
  transform_class->propose_allocation = propose_allocation;

  gst_type_mark_as_plugin_api (GST_TYPE_CUDA_SEP_BASE, 0);
}

static void
gst_cuda_sep_base_init (GstCudaSepBase *self)
{
  GstBaseTransform *trans = GST_BASE_TRANSFORM (self);

  self->request.device_id = -1;
  self->request.options.n_slots = DEFAULT_MAX_IN_FLIGHT;

  gst_base_transform_set_qos_enabled (trans, TRUE);
  /* With prefer-passthrough, a caps query's result would not keep the order of its filter. */
  gst_base_transform_set_prefer_passthrough (trans, FALSE);
  gst_pad_set_activatemode_function (trans->srcpad, activate_src_mode);
}
