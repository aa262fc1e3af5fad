/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-cudasepattach
 *
 * Attaches the boxes or masks that a side branch found to the frames of the main stream, whose
 * pixels it never touches.
 *
 * |[
 * gst-launch-1.0 v4l2src ! videoconvert ! cudasepattach name=a ! \
 *     cudasepconv mask=true area=outside sigma=25 ! videoconvert ! autovideosink \
 *     filesrc location=mask.png ! pngdec ! videoconvert ! a.mask
 * ]|
 */

/* GstAggregator gives the thread and the latency, but the data waits in a GstCudaSepPairing. The
 * base class's own queues treat all pads alike: they flush only together, and hold one buffer each
 * until every pad has one, which deadlocks after a tee whose branch skips frames. */
#include <gst/base/gstaggregator.h>

#include "gst/meta/gstcudasepmetas.h"
#include "gst/attach/gstcudaseppairing.h"
#include "gst/gstcudasepelements.h"

#define DEFAULT_MAX_AGE (500 * GST_MSECOND)
#define DEFAULT_STALL_TIMEOUT (5 * GST_SECOND)
#define ANY_VIDEO "video/x-raw(ANY)"
/* Applications often give their masks no rate. */
#define MASK_VIDEO \
  "video/x-raw, format = (string) GRAY8, width = " GST_VIDEO_SIZE_RANGE \
  ", height = " GST_VIDEO_SIZE_RANGE

enum {
  PROP_MAX_AGE = 1,
  PROP_STALL_TIMEOUT,
};

static GstStaticPadTemplate pad_templates[] = {
  GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (ANY_VIDEO)),
  GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (ANY_VIDEO)),
  GST_STATIC_PAD_TEMPLATE ("boxes", GST_PAD_SINK, GST_PAD_REQUEST, GST_STATIC_CAPS (ANY_VIDEO)),
  GST_STATIC_PAD_TEMPLATE ("mask", GST_PAD_SINK, GST_PAD_REQUEST, GST_STATIC_CAPS (MASK_VIDEO)),
};

G_DECLARE_FINAL_TYPE (GstCudaSepAttach, gst_cuda_sep_attach, GST, CUDA_SEP_ATTACH, GstAggregator)

struct _GstCudaSepAttach {
  GstAggregator parent;

  GstPad *main_pad;
  GstCudaSepPairing *pairing;
  gboolean latency_is_stale; /* for the main stream's thread */

  /* Under the object lock. */
  GstCudaSepPairingLimits limits;
  GstClockTime branch_latency;
};

G_DEFINE_TYPE (GstCudaSepAttach, gst_cuda_sep_attach, GST_TYPE_AGGREGATOR)
GST_ELEMENT_REGISTER_DEFINE_WITH_CODE (cudasepattach, "cudasepattach", GST_RANK_NONE,
    gst_cuda_sep_attach_get_type (), gst_cuda_sep_metas_register ())

#define PARENT_CLASS GST_AGGREGATOR_CLASS (gst_cuda_sep_attach_parent_class)

/* A branch that is not yet complete fails the query, which must not hold up a live stream. */
static gboolean
ask_branch_latency (GstElement *element, GstPad *pad, gpointer data)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime *largest = data;
  GstClockTime latency = 0;
  gboolean live = FALSE;

  if (pad != GST_CUDA_SEP_ATTACH (element)->main_pad && gst_pad_peer_query (pad, query))
    gst_query_parse_latency (query, &live, &latency, NULL);
  if (live && GST_CLOCK_TIME_IS_VALID (latency))
    *largest = MAX (*largest, latency);
  return TRUE;
}

/* The base class counts only the main stream, and the `latency` property. */
static GstClockTime
allow_for_branches (GstCudaSepAttach *self, GstClockTime latency)
{
  GstClockTime of_branches = 0;

  g_object_get (self, "latency", &of_branches, NULL);
  GST_OBJECT_LOCK (self);
  of_branches += self->branch_latency;
  GST_OBJECT_UNLOCK (self);
  return MAX (latency, of_branches);
}

static gboolean
query_latency (GstCudaSepAttach *self, GstQuery *query)
{
  GstClockTime of_branches = 0;
  GstClockTime min = 0;
  GstClockTime max = 0;
  gboolean live = FALSE;

  gst_element_foreach_sink_pad (GST_ELEMENT (self), ask_branch_latency, &of_branches);
  GST_OBJECT_LOCK (self);
  self->branch_latency = of_branches;
  GST_OBJECT_UNLOCK (self);
  if (!PARENT_CLASS->src_query (GST_AGGREGATOR (self), query))
    return FALSE;
  gst_query_parse_latency (query, &live, &min, &max);

  /* Frames that wait for a branch do not block their source, so the maximum grows as well. */
  const GstClockTime wait = live ? allow_for_branches (self, min) - min : 0;

  gst_query_set_latency (query, live, min + wait, GST_CLOCK_TIME_IS_VALID (max) ? max + wait : max);
  return TRUE;
}

/* How long after its running time a frame must leave, or GST_CLOCK_TIME_NONE unless live. */
static GstClockTime
get_latency (GstCudaSepAttach *self)
{
  /* The base class keeps its last answer, which may be from before the sources had started. */
  if (self->latency_is_stale) {
    g_autoptr (GstQuery) query = gst_query_new_latency ();

    self->latency_is_stale = !query_latency (self, query);
  }
  return allow_for_branches (self, gst_aggregator_get_latency (GST_AGGREGATOR (self)));
}

static GstFlowReturn
chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (parent);

  if (pad == self->main_pad)
    return gst_cuda_sep_pairing_add_frame (self->pairing, buffer, get_latency (self));

  const GstFlowReturn flow = gst_cuda_sep_pairing_add_side_buffer (self->pairing, pad, buffer);

  gst_buffer_unref (buffer);
  return flow;
}

static GstFlowReturn
aggregate (GstAggregator *aggregator, G_GNUC_UNUSED gboolean timeout)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (aggregator);
  GstFlowReturn last_flow = GST_FLOW_OK;
  GstFlowReturn flow = GST_FLOW_OK;
  GstMiniObject *object = gst_cuda_sep_pairing_next (self->pairing, &last_flow);

  if (!object)
    return GST_FLOW_FLUSHING;

  if (GST_IS_BUFFER (object)) {
    GstBuffer *frame = GST_BUFFER_CAST (object);

    gst_aggregator_selected_samples (aggregator, GST_BUFFER_PTS (frame), GST_BUFFER_DTS (frame),
        GST_BUFFER_DURATION (frame), NULL);
    flow = gst_pad_push (aggregator->srcpad, frame);
  } else if (GST_EVENT_TYPE (object) == GST_EVENT_RECONFIGURE) {
    gst_pad_push_event (self->main_pad, GST_EVENT_CAST (object));
  } else {
    /* Upstream has finished, so it will not learn of a failure and report it. */
    if (GST_EVENT_TYPE (object) == GST_EVENT_EOS &&
        (last_flow == GST_FLOW_NOT_LINKED || last_flow < GST_FLOW_EOS))
      GST_ELEMENT_FLOW_ERROR (self, last_flow);
    gst_pad_push_event (aggregator->srcpad, GST_EVENT_CAST (object));
  }
  gst_cuda_sep_pairing_done (self->pairing, flow);
  return GST_FLOW_OK;
}

static GstFlowReturn
handle_main_event (GstCudaSepAttach *self, GstEvent *event)
{
  const GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_CAPS || type == GST_EVENT_SEGMENT)
    self->latency_is_stale = TRUE;
  if (GST_EVENT_IS_SERIALIZED (event) && type != GST_EVENT_FLUSH_STOP)
    return gst_cuda_sep_pairing_add_event (self->pairing, event);

  /* FLUSH_STOP can come alone. */
  if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
    gst_cuda_sep_pairing_set_flushing (self->pairing, TRUE);
  if (type == GST_EVENT_FLUSH_STOP)
    gst_cuda_sep_pairing_discard (self->pairing, event);

  const gboolean handled = gst_pad_push_event (GST_AGGREGATOR_SRC_PAD (self), event);

  if (type == GST_EVENT_FLUSH_STOP)
    gst_cuda_sep_pairing_set_flushing (self->pairing, FALSE);
  return handled ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static GstFlowReturn
sink_event_pre_queue (GstAggregator *aggregator, GstAggregatorPad *pad, GstEvent *event)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (aggregator);

  if (GST_PAD (pad) == self->main_pad)
    return handle_main_event (self, event);

  const GstFlowReturn flow =
      gst_cuda_sep_pairing_add_side_event (self->pairing, GST_PAD (pad), event);

  gst_event_unref (event);
  return flow;
}

/* Answers a query of `pad` from beyond `other`, as if the two neighbours were linked. */
static gboolean
proxy_query (GstPad *pad, GstPad *other, GstQuery *query)
{
  g_autoptr (GstCaps) raw_video = gst_pad_get_pad_template_caps (pad);
  GstCaps *caps = NULL;

  if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS) {
    gst_query_parse_accept_caps (query, &caps);
    gst_query_set_accept_caps_result (query,
        gst_caps_can_intersect (caps, raw_video) && gst_pad_peer_query_accept_caps (other, caps));
    return TRUE;
  }
  if (GST_QUERY_TYPE (query) != GST_QUERY_CAPS)
    return gst_pad_peer_query (other, query);

  gst_query_parse_caps (query, &caps);

  g_autoptr (GstCaps) of_peer = gst_pad_peer_query_caps (other, caps);
  g_autoptr (GstCaps) result =
      gst_caps_intersect_full (of_peer, raw_video, GST_CAPS_INTERSECT_FIRST);

  gst_query_set_caps_result (query, result);
  return TRUE;
}

static gboolean
sink_query_pre_queue (GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *query)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (aggregator);

  if (GST_PAD (pad) == self->main_pad)
    return (!GST_QUERY_IS_SERIALIZED (query) ||
               gst_cuda_sep_pairing_await_turn (self->pairing, query)) &&
        proxy_query (self->main_pad, aggregator->srcpad, query);

  if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION) {
    /* A tee offers upstream only what all its branches take. */
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
    return TRUE;
  }
  if (GST_QUERY_IS_SERIALIZED (query))
    return GST_QUERY_TYPE (query) == GST_QUERY_DRAIN;
  return gst_pad_query_default (GST_PAD (pad), GST_OBJECT (self), query);
}

static gboolean
src_query (GstAggregator *aggregator, GstQuery *query)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (aggregator);

  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY)
    return query_latency (self, query);
  return proxy_query (aggregator->srcpad, self->main_pad, query);
}

/* Whoever follows the frames upstream, as the filters do, must not stray into a branch. */
static GstIterator *
iterate_src_links (G_GNUC_UNUSED GstPad *pad, GstObject *parent)
{
  g_auto (GValue) main_pad = G_VALUE_INIT;

  if (!parent)
    return NULL;
  g_value_init (&main_pad, GST_TYPE_PAD);
  g_value_set_object (&main_pad, GST_CUDA_SEP_ATTACH (parent)->main_pad);
  return gst_iterator_new_single (GST_TYPE_PAD, &main_pad);
}

static void
seek_branches (GstCudaSepAttach *self, GstEvent *event)
{
  for (int kind = 0; kind < GST_CUDA_SEP_N_BRANCHES; kind++) {
    g_autoptr (GstPad) pad = gst_cuda_sep_pairing_get_pad_to_seek (self->pairing, kind);

    if (pad && !gst_pad_push_event (pad, gst_event_ref (event)))
      GST_ELEMENT_WARNING (self, CORE, SEEK,
          ("The %s branch did not follow a seek, so it may be out of step with the frames",
              gst_cuda_sep_branch_names[kind]),
          (NULL));
  }
}

static gboolean
seek (GstCudaSepAttach *self, GstEvent *event)
{
  GstSeekFlags flags = GST_SEEK_FLAG_NONE;

  /* Without a flush, the source seeks only once the frames that block it have moved on. */
  gst_event_parse_seek (event, NULL, NULL, &flags, NULL, NULL, NULL, NULL);
  if (flags & GST_SEEK_FLAG_FLUSH)
    gst_cuda_sep_pairing_begin_seek (self->pairing);

  const gboolean sought = gst_pad_push_event (self->main_pad, gst_event_ref (event));

  if (sought)
    seek_branches (self, event);
  if (flags & GST_SEEK_FLAG_FLUSH)
    gst_cuda_sep_pairing_end_seek (self->pairing);
  gst_event_unref (event);
  return sought;
}

/* Branches get no QoS, since a detector that skips frames to catch up hides less. */
static gboolean
src_event (GstAggregator *aggregator, GstEvent *event)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (aggregator);

  if (GST_EVENT_TYPE (event) == GST_EVENT_SEEK)
    return seek (self, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_RECONFIGURE)
    gst_cuda_sep_pairing_relink (self->pairing);
  return gst_pad_push_event (self->main_pad, event);
}

/* The caps and the pool are the neighbours' business. */
static gboolean
negotiate (G_GNUC_UNUSED GstAggregator *aggregator)
{
  return TRUE;
}

/* The base class calls aggregate () without waiting for a pad that it believes has ended. */
static gboolean
excuse_pad (GstElement *element, GstPad *pad, G_GNUC_UNUSED gpointer data)
{
  return PARENT_CLASS->sink_event (
      GST_AGGREGATOR (element), GST_AGGREGATOR_PAD (pad), gst_event_new_eos ());
}

static GstPad *
sink_pad_new (GstPadTemplate *template)
{
  GstPad *pad = g_object_new (GST_TYPE_AGGREGATOR_PAD, "name", template->name_template, "direction",
      GST_PAD_SINK, "template", template, NULL);

  gst_pad_set_chain_function (pad, chain);
  return pad;
}

static GstAggregatorPad *
create_new_pad (GstAggregator *aggregator, GstPadTemplate *template, G_GNUC_UNUSED const char *name,
    G_GNUC_UNUSED const GstCaps *caps)
{
  const GstCudaSepBranchKind kind =
      g_str_equal (template->name_template, gst_cuda_sep_branch_names[GST_CUDA_SEP_BRANCH_MASK])
      ? GST_CUDA_SEP_BRANCH_MASK
      : GST_CUDA_SEP_BRANCH_BOXES;
  GstPad *pad = sink_pad_new (template);

  if (!gst_cuda_sep_pairing_add_branch (GST_CUDA_SEP_ATTACH (aggregator)->pairing, kind, pad)) {
    gst_object_unref (gst_object_ref_sink (pad));
    return NULL;
  }
  excuse_pad (GST_ELEMENT (aggregator), pad, NULL);
  return GST_AGGREGATOR_PAD (pad);
}

static void
release_pad (GstElement *element, GstPad *pad)
{
  gst_cuda_sep_pairing_remove_branch (GST_CUDA_SEP_ATTACH (element)->pairing, pad);
  GST_ELEMENT_CLASS (PARENT_CLASS)->release_pad (element, pad);
}

static gboolean
start (GstAggregator *aggregator)
{
  return gst_element_foreach_sink_pad (GST_ELEMENT (aggregator), excuse_pad, NULL);
}

static gboolean
src_activate (GstAggregator *aggregator, G_GNUC_UNUSED GstPadMode mode, gboolean active)
{
  gst_cuda_sep_pairing_set_running (GST_CUDA_SEP_ATTACH (aggregator)->pairing, active);
  return TRUE;
}

static gboolean
stop (GstAggregator *aggregator)
{
  gst_cuda_sep_pairing_reset (GST_CUDA_SEP_ATTACH (aggregator)->pairing);
  return TRUE;
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  gst_cuda_sep_pairing_set_playing (GST_CUDA_SEP_ATTACH (element)->pairing,
      GST_STATE_TRANSITION_NEXT (transition) == GST_STATE_PLAYING);
  return GST_ELEMENT_CLASS (PARENT_CLASS)->change_state (element, transition);
}

static GstClockTime *
find_limit (GstCudaSepAttach *self, guint id)
{
  return id == PROP_MAX_AGE ? &self->limits.max_age : &self->limits.stall_timeout;
}

static void
set_property (GObject *object, guint id, const GValue *value, G_GNUC_UNUSED GParamSpec *pspec)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (object);

  GST_OBJECT_LOCK (self);
  *find_limit (self, id) = g_value_get_uint64 (value);
  const GstCudaSepPairingLimits limits = self->limits;
  GST_OBJECT_UNLOCK (self);
  gst_cuda_sep_pairing_set_limits (self->pairing, limits);
}

static void
get_property (GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  g_value_set_uint64 (value, *find_limit (GST_CUDA_SEP_ATTACH (object), id));
  GST_OBJECT_UNLOCK (object);
}

static void
finalize (GObject *object)
{
  gst_cuda_sep_pairing_free (GST_CUDA_SEP_ATTACH (object)->pairing);
  G_OBJECT_CLASS (PARENT_CLASS)->finalize (object);
}

static void
gst_cuda_sep_attach_class_init (GstCudaSepAttachClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstAggregatorClass *aggregator_class = GST_AGGREGATOR_CLASS (klass);
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  g_object_class_install_property (object_class, PROP_MAX_AGE,
      g_param_spec_uint64 ("max-age", "Maximum age",
          "How long after its end a side buffer still serves, in nanoseconds", 0, G_MAXUINT64,
          DEFAULT_MAX_AGE, flags));
  g_object_class_install_property (object_class, PROP_STALL_TIMEOUT,
      g_param_spec_uint64 ("stall-timeout", "Stall timeout",
          "How long a stream that is not live waits for a silent branch, in nanoseconds "
          "(0 = for ever)",
          0, G_MAXUINT64, DEFAULT_STALL_TIMEOUT, flags));

  gst_element_class_set_static_metadata (element_class, "Side branch joiner", "Combiner/Video",
      "Attaches the boxes or masks that a side branch found to the main stream's frames",
      "The cudasepconv project");
  for (guint i = 0; i < G_N_ELEMENTS (pad_templates); i++)
    gst_element_class_add_static_pad_template_with_gtype (
        element_class, &pad_templates[i], GST_TYPE_AGGREGATOR_PAD);
  element_class->release_pad = release_pad;
  element_class->change_state = change_state;

  aggregator_class->create_new_pad = create_new_pad;
  aggregator_class->start = start;
  aggregator_class->stop = stop;
  aggregator_class->src_activate = src_activate;
  aggregator_class->negotiate = negotiate;
  aggregator_class->aggregate = aggregate;
  aggregator_class->sink_event_pre_queue = sink_event_pre_queue;
  aggregator_class->sink_query_pre_queue = sink_query_pre_queue;
  aggregator_class->src_event = src_event;
  aggregator_class->src_query = src_query;
}

static void
gst_cuda_sep_attach_init (GstCudaSepAttach *self)
{
  GstElement *element = GST_ELEMENT (self);

  self->limits = (GstCudaSepPairingLimits){ DEFAULT_MAX_AGE, DEFAULT_STALL_TIMEOUT };
  self->pairing = gst_cuda_sep_pairing_new (element);
  gst_cuda_sep_pairing_set_limits (self->pairing, self->limits);
  self->main_pad = sink_pad_new (gst_element_get_pad_template (element, "sink"));
  gst_element_add_pad (element, self->main_pad);
  gst_pad_set_iterate_internal_links_function (GST_AGGREGATOR_SRC_PAD (self), iterate_src_links);
}
