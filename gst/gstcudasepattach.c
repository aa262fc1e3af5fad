/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-cudasepattach
 *
 * Attaches the boxes or masks that a side branch found to the frames of the main stream.
 *
 * |[
 * gst-launch-1.0 v4l2src ! videoconvert ! cudasepattach name=a ! \
 *     cudasepconv mask=true area=outside sigma=25 ! videoconvert ! autovideosink \
 *     filesrc location=mask.png ! pngdec ! a.mask
 * ]|
 */
#include "gst/attach/gstcudaseppairing.h"
#include "gst/gstcudasepelements.h"
#include "gst/memory/gstcudasepallocation.h"
#include "gst/meta/gstcudasepmaskreader.h"

#define DEFAULT_MAX_AGE (500 * GST_MSECOND)
#define DEFAULT_STALL_TIMEOUT (5 * GST_SECOND)
#define MAX_LATENCY (3600 * GST_SECOND)
#define ANY_VIDEO "video/x-raw(ANY)"
#define SIDE_RANGE "(int) [ 1, " G_STRINGIFY (SEP_MAX_DIMENSION) " ]"
/* Applications often give their masks no rate. */
#define MASK_VIDEO \
  "video/x-raw, format = (string) " GST_VIDEO_FORMATS_ALL ", width = " SIDE_RANGE \
  ", height = " SIDE_RANGE

enum {
  PROP_MAX_AGE = 1,
  PROP_STALL_TIMEOUT,
  PROP_LATENCY,
};

static GstStaticPadTemplate pad_templates[] = {
  GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (ANY_VIDEO)),
  GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (ANY_VIDEO)),
  GST_STATIC_PAD_TEMPLATE ("boxes", GST_PAD_SINK, GST_PAD_REQUEST, GST_STATIC_CAPS (ANY_VIDEO)),
  GST_STATIC_PAD_TEMPLATE ("mask", GST_PAD_SINK, GST_PAD_REQUEST, GST_STATIC_CAPS (MASK_VIDEO)),
};

G_DECLARE_FINAL_TYPE (GstCudaSepAttach, gst_cuda_sep_attach, GST, CUDA_SEP_ATTACH, GstElement)

struct _GstCudaSepAttach {
  GstElement parent;

  GstCudaSepPairing pairing;
  gboolean latency_is_stale; /* for the main stream's thread */
  GstCudaSepMaskReader mask_reader; /* for the mask branch's thread */
};

G_DEFINE_TYPE (GstCudaSepAttach, gst_cuda_sep_attach, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE_WITH_CODE (cudasepattach, "cudasepattach", GST_RANK_NONE,
    gst_cuda_sep_attach_get_type (), gst_cuda_sep_metas_register ())

#define PAIRING(object) (&GST_CUDA_SEP_ATTACH (object)->pairing)

/* A branch that is not yet complete fails the query, which must not hold up a live stream. */
static gboolean
ask_branch_latency (GstElement *element, GstPad *pad, G_GNUC_UNUSED gpointer data)
{
  GstCudaSepPairing *pairing = PAIRING (element);
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime latency = 0;
  gboolean live = FALSE;

  if (pad == pairing->sinkpad)
    return TRUE;
  if (gst_pad_peer_query (pad, query))
    gst_query_parse_latency (query, &live, &latency, NULL);

  GST_CUDA_SEP_PAIRING_LOCK (pairing);
  pairing->sides[gst_cuda_sep_side_kind (pad)].reported_latency =
      live ? MIN (latency, MAX_LATENCY) : 0;
  return TRUE;
}

static gboolean
src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstCudaSepPairing *pairing = PAIRING (parent);
  GstClockTime min = 0;
  GstClockTime max = 0;
  GstClockTime wait = 0;
  gboolean live = FALSE;

  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return gst_pad_query_default (pad, parent, query);
  gst_element_foreach_sink_pad (pairing->element, ask_branch_latency, NULL);
  if (!gst_pad_peer_query (pairing->sinkpad, query))
    return FALSE;
  gst_query_parse_latency (query, &live, &min, &max);

  GST_CUDA_SEP_PAIRING_LOCK (pairing);
  pairing->live = live;
  pairing->upstream_latency = MIN (min, MAX_LATENCY);
  gst_cuda_sep_pairing_notify (pairing);
  for (int kind = 0; live && kind < GST_CUDA_SEP_N_SIDES; kind++)
    wait = MAX (wait, gst_cuda_sep_pairing_get_wait (pairing, kind));
  /* Frames that wait for a branch do not block their source, so the maximum grows as well. */
  gst_query_set_latency (query, live, min + wait, GST_CLOCK_TIME_IS_VALID (max) ? max + wait : max);
  return TRUE;
}

static GstFlowReturn
main_chain (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (parent);

  /* Downstream need not ask, and may have asked before the sources had started. */
  if (self->latency_is_stale) {
    g_autoptr (GstQuery) query = gst_query_new_latency ();

    self->latency_is_stale = !src_query (self->pairing.srcpad, parent, query);
  }
  return gst_cuda_sep_pairing_add_frame (&self->pairing, buffer);
}

static GstFlowReturn
main_event (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (parent);
  const GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_CAPS || type == GST_EVENT_SEGMENT)
    self->latency_is_stale = TRUE;
  if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
    return gst_cuda_sep_pairing_flush (&self->pairing, event) ? GST_FLOW_OK : GST_FLOW_ERROR;
  if (GST_EVENT_IS_SERIALIZED (event))
    return gst_cuda_sep_pairing_add_event (&self->pairing, event);
  return gst_pad_push_event (self->pairing.srcpad, event) ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static gboolean
main_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstCudaSepPairing *pairing = PAIRING (parent);

  if (GST_QUERY_IS_SERIALIZED (query) && !gst_cuda_sep_pairing_await_turn (pairing, query))
    return FALSE;
  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION)
    return gst_pad_query_default (pad, parent, query);
  gst_pad_peer_query (pairing->srcpad, query);
  gst_cuda_sep_reserve_buffers (query, GST_CUDA_SEP_POOLED_FRAMES);
  return TRUE;
}

static GstFlowReturn
side_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (parent);
  g_autoptr (GstEvent) taken = event;

  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START &&
      gst_cuda_sep_side_kind (pad) == GST_CUDA_SEP_SIDE_MASK)
    gst_cuda_sep_mask_reader_clear (&self->mask_reader);
  return gst_cuda_sep_pairing_add_side_event (&self->pairing, pad, taken);
}

static GstFlowReturn
side_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstCudaSepAttach *self = GST_CUDA_SEP_ATTACH (parent);
  g_autoptr (GstBuffer) taken = buffer;
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_autoptr (GstBuffer) mask = NULL;
  GstVideoInfo info;

  if (!caps || !gst_video_info_from_caps (&info, caps))
    return GST_FLOW_NOT_NEGOTIATED;
  /* The flags alone do not tell a gap, since videorate sets one on the frames that it repeats. */
  if (gst_buffer_get_size (taken) == 0 &&
      GST_BUFFER_FLAGS (taken) & (GST_BUFFER_FLAG_GAP | GST_BUFFER_FLAG_CORRUPTED))
    return GST_BUFFER_PTS_IS_VALID (taken)
        ? side_event (pad, parent, gst_event_new_gap (taken->pts, taken->duration))
        : GST_FLOW_OK;
  if (gst_cuda_sep_side_kind (pad) == GST_CUDA_SEP_SIDE_MASK &&
      !(mask = gst_cuda_sep_mask_reader_read (&self->mask_reader, taken, &info))) {
    GST_ELEMENT_ERROR (
        self, RESOURCE, NO_SPACE_LEFT, ("Could not read a mask: out of memory"), (NULL));
    return GST_FLOW_ERROR;
  }
  return gst_cuda_sep_pairing_add_side_buffer (&self->pairing, pad, taken, mask);
}

static gboolean
side_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION) {
    /* A tee offers upstream only what all its branches take. */
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
    return TRUE;
  }
  if (GST_QUERY_IS_SERIALIZED (query))
    return GST_QUERY_TYPE (query) == GST_QUERY_DRAIN;
  return gst_pad_query_default (pad, parent, query);
}

/* Branches get no QoS, since a detector that skips frames to catch up hides less. They follow a
 * seek once its segment tells where it has led. */
static gboolean
src_event (G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstCudaSepPairing *pairing = PAIRING (parent);

  g_mutex_lock (&pairing->lock);
  pairing->sought |= GST_EVENT_TYPE (event) == GST_EVENT_SEEK;
  if (GST_EVENT_TYPE (event) == GST_EVENT_RECONFIGURE && pairing->flow == GST_FLOW_NOT_LINKED)
    pairing->flow = GST_FLOW_OK;
  g_mutex_unlock (&pairing->lock);
  return gst_pad_push_event (pairing->sinkpad, event);
}

/* Queries, and filters that follow the frames upstream, must not stray into a branch. */
static GstIterator *
iterate_src_links (G_GNUC_UNUSED GstPad *pad, GstObject *parent)
{
  g_auto (GValue) main_pad = G_VALUE_INIT;

  g_value_init (&main_pad, GST_TYPE_PAD);
  g_value_set_object (&main_pad, PAIRING (parent)->sinkpad);
  return gst_iterator_new_single (GST_TYPE_PAD, &main_pad);
}

static gboolean
activate_src (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  GstCudaSepPairing *pairing = PAIRING (parent);

  if (mode != GST_PAD_MODE_PUSH)
    return FALSE;
  g_mutex_lock (&pairing->lock);
  pairing->running = active;
  gst_cuda_sep_pairing_notify (pairing);
  g_mutex_unlock (&pairing->lock);
  return active ? gst_pad_start_task (pad, gst_cuda_sep_pairing_push_next, pairing, NULL)
                : gst_pad_stop_task (pad);
}

static GstPad *
request_new_pad (GstElement *element, GstPadTemplate *template, G_GNUC_UNUSED const char *name,
    G_GNUC_UNUSED const GstCaps *caps)
{
  GstPad *pad = gst_pad_new_from_template (template, template->name_template);

  if (!gst_cuda_sep_pairing_set_pad (PAIRING (element), pad, TRUE)) {
    gst_object_unref (gst_object_ref_sink (pad));
    return NULL;
  }
  gst_pad_set_chain_function (pad, side_chain);
  gst_pad_set_event_full_function (pad, side_event);
  gst_pad_set_query_function (pad, side_query);
  gst_element_add_pad (element, pad);
  gst_element_post_message (element, gst_message_new_latency (GST_OBJECT (element)));
  return pad;
}

static void
release_pad (GstElement *element, GstPad *pad)
{
  gst_cuda_sep_pairing_set_pad (PAIRING (element), pad, FALSE);
  gst_pad_set_active (pad, FALSE);
  gst_element_remove_pad (element, pad);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstCudaSepPairing *pairing = PAIRING (element);

  g_mutex_lock (&pairing->lock);
  pairing->playing = GST_STATE_TRANSITION_NEXT (transition) == GST_STATE_PLAYING;
  gst_cuda_sep_pairing_notify (pairing);
  g_mutex_unlock (&pairing->lock);

  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_cuda_sep_attach_parent_class)->change_state (element, transition);

  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gst_cuda_sep_pairing_reset (pairing);
    gst_cuda_sep_mask_reader_clear (&GST_CUDA_SEP_ATTACH (element)->mask_reader);
  }
  return result;
}

static GstClockTime *
find_property (GstCudaSepPairing *pairing, guint id)
{
  if (id == PROP_LATENCY)
    return &pairing->latency;
  return id == PROP_MAX_AGE ? &pairing->max_age : &pairing->stall_timeout;
}

static void
set_property (GObject *object, guint id, const GValue *value, G_GNUC_UNUSED GParamSpec *pspec)
{
  GstCudaSepPairing *pairing = PAIRING (object);

  g_mutex_lock (&pairing->lock);
  *find_property (pairing, id) = g_value_get_uint64 (value);
  gst_cuda_sep_pairing_notify (pairing);
  g_mutex_unlock (&pairing->lock);
  if (id == PROP_LATENCY)
    gst_element_post_message (pairing->element, gst_message_new_latency (GST_OBJECT (object)));
}

static void
get_property (GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *pspec)
{
  GST_CUDA_SEP_PAIRING_LOCK (PAIRING (object));
  g_value_set_uint64 (value, *find_property (PAIRING (object), id));
}

static void
finalize (GObject *object)
{
  g_cond_clear (&PAIRING (object)->changed);
  g_mutex_clear (&PAIRING (object)->lock);
  G_OBJECT_CLASS (gst_cuda_sep_attach_parent_class)->finalize (object);
}

static void
gst_cuda_sep_attach_class_init (GstCudaSepAttachClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  g_object_class_install_property (object_class, PROP_MAX_AGE,
      g_param_spec_uint64 ("max-age", "Maximum age",
          "The longest hole between two side buffers that is bridged, in nanoseconds", 0,
          G_MAXUINT64, DEFAULT_MAX_AGE, flags));
  g_object_class_install_property (object_class, PROP_STALL_TIMEOUT,
      g_param_spec_uint64 ("stall-timeout", "Stall timeout",
          "How long a stream that is not live waits for a silent branch, in nanoseconds "
          "(0 = for ever)",
          0, G_MAXUINT64, DEFAULT_STALL_TIMEOUT, flags));
  g_object_class_install_property (object_class, PROP_LATENCY,
      g_param_spec_uint64 ("latency", "Latency",
          "How much longer a live frame waits for a branch, in nanoseconds", 0, MAX_LATENCY, 0,
          flags));

  gst_element_class_set_static_metadata (element_class, "Side branch joiner", "Combiner/Video",
      "Attaches the boxes or masks that a side branch found to the main stream's frames",
      "The cudasepconv project");
  for (guint i = 0; i < G_N_ELEMENTS (pad_templates); i++)
    gst_element_class_add_static_pad_template (element_class, &pad_templates[i]);
  element_class->request_new_pad = request_new_pad;
  element_class->release_pad = release_pad;
  element_class->change_state = change_state;
}

static void
gst_cuda_sep_attach_init (GstCudaSepAttach *self)
{
  GstElement *element = GST_ELEMENT (self);
  GstPad *sinkpad = gst_pad_new_from_static_template (&pad_templates[0], "sink");
  GstPad *srcpad = gst_pad_new_from_static_template (&pad_templates[1], "src");

  self->pairing = (GstCudaSepPairing){ element, sinkpad, srcpad, .max_age = DEFAULT_MAX_AGE,
    .stall_timeout = DEFAULT_STALL_TIMEOUT };
  g_mutex_init (&self->pairing.lock);
  g_cond_init (&self->pairing.changed);
  gst_cuda_sep_pairing_reset (&self->pairing);

  GST_PAD_SET_PROXY_CAPS (sinkpad);
  gst_pad_set_chain_function (sinkpad, main_chain);
  gst_pad_set_event_full_function (sinkpad, main_event);
  gst_pad_set_query_function (sinkpad, main_query);
  gst_element_add_pad (element, sinkpad);

  GST_PAD_SET_PROXY_CAPS (srcpad);
  gst_pad_set_activatemode_function (srcpad, activate_src);
  gst_pad_set_event_function (srcpad, src_event);
  gst_pad_set_query_function (srcpad, src_query);
  gst_pad_set_iterate_internal_links_function (srcpad, iterate_src_links);
  gst_element_add_pad (element, srcpad);
}
