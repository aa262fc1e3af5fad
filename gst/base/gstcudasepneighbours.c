/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudasepneighbours.h"

#include <gst/video/gstvideofilter.h>

#include "gst/gstcudasepdebug.h"

/* What lies on one path from our pad, among the elements that pass any memory on. */
typedef struct {
  gboolean has_filter; /* an element that works on raw video, unlike a queue */
  gboolean needs_pixels; /* now, or once a user moves a slider */
  gboolean deinterlaces;
} Path;

/* Judges a path by the pad at its far end. */
typedef gboolean (*Judge) (GstPad *end, const Path *path, gconstpointer data);

/* Set while this thread makes trial queries, which come back to us and to others of our kind. */
static GPrivate in_trial;

static gboolean
passes_any_memory (const GstCaps *caps)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++)
    if (gst_caps_features_is_any (gst_caps_get_features (caps, i)))
      return TRUE;
  return gst_caps_is_any (caps);
}

static gboolean
is_made_by (GstElement *element, const char *name)
{
  GstElementFactory *factory = gst_element_get_factory (element);

  return factory && g_str_equal (GST_OBJECT_NAME (factory), name);
}

/* A slider or a controller can set such a filter to work, and it does not renegotiate first. */
static gboolean
is_adjustable (GstElement *element)
{
  guint count = 0;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (element), &count);

  for (guint i = 0; i < count && GST_IS_VIDEO_FILTER (element); i++)
    if (specs[i]->flags & GST_PARAM_CONTROLLABLE)
      return TRUE;
  return FALSE;
}

/* These agree to memory that they cannot work on. The others refuse it in a trial. */
static void
note_filter (Path *path, GstElement *element, gboolean upstream)
{
  path->has_filter = TRUE;
  /* Given work later, this one crops by a meta, which we read. */
  if (upstream && is_made_by (element, "videocrop")) {
    int left, right, top, bottom;

    g_object_get (element, "left", &left, "right", &right, "top", &top, "bottom", &bottom, NULL);
    path->needs_pixels |= (left | right | top | bottom) != 0;
  } else if (is_adjustable (element)) {
    path->needs_pixels = TRUE;
  } else if (is_made_by (element, "deinterlace")) {
    g_auto (GValue) mode = G_VALUE_INIT;

    g_object_get_property (G_OBJECT (element), "mode", &mode);

    g_autofree char *nick = gst_value_serialize (&mode);

    path->deinterlaces |= !g_str_equal (nick, "disabled");
  }
}

static void
collect_pad (const GValue *pad, gpointer pads)
{
  g_ptr_array_add (pads, g_value_dup_object (pad));
}

static GPtrArray *
list_internal_links (GstPad *pad)
{
  GPtrArray *pads = g_ptr_array_new_with_free_func (gst_object_unref);
  GstIterator *links = gst_pad_iterate_internal_links (pad);

  while (links && gst_iterator_foreach (links, collect_pad, pads) == GST_ITERATOR_RESYNC)
    gst_iterator_resync (links);
  g_clear_pointer (&links, gst_iterator_free);
  return pads;
}

/* Follows every path from the pad, through bins too. Returns whether the judge says yes to any. */
static gboolean
judge_paths (GstPad *pad, Path path, Judge judge, gconstpointer data)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);

  if (!peer)
    return FALSE;
  if (!GST_IS_PROXY_PAD (peer)) {
    g_autoptr (GstCaps) caps = gst_pad_get_pad_template_caps (peer);
    g_autoptr (GstElement) element = gst_pad_get_parent_element (peer);
    /* These read any memory that we do, and pass it on like a queue. */
    const gboolean inspects = element &&
        (is_made_by (element, "cudasepdetect") || is_made_by (element, "cudasepsegment"));

    if (!inspects && !passes_any_memory (caps))
      return judge (peer, &path, data);
    if (!inspects && element && !gst_caps_is_any (caps))
      note_filter (&path, element, GST_PAD_IS_SRC (peer));
  }

  g_autoptr (GPtrArray) links = list_internal_links (peer);
  gboolean verdict = links->len == 0 && judge (peer, &path, data);

  for (guint i = 0; i < links->len; i++)
    verdict |= judge_paths (links->pdata[i], path, judge, data);
  return verdict;
}

static gboolean
would_fail_at_work (G_GNUC_UNUSED GstPad *end, const Path *path, gconstpointer video)
{
  g_autoptr (GstCaps) progressive =
      gst_caps_from_string ("video/x-raw(ANY), interlace-mode = (string) progressive");

  return path->needs_pixels || (path->deinterlaces && !gst_caps_can_intersect (video, progressive));
}

/* Whether the producer could send this video in this memory, and downstream would accept it. */
static gboolean
try_memory (GstPad *producer, const GstCaps *video, gboolean cuda)
{
  g_autoptr (GstCaps) moved = gst_cuda_sep_caps_in_memory (video, cuda);
  g_autoptr (GstCaps) offered = gst_pad_query_caps (producer, moved);
  g_autoptr (GstCaps) accepted = gst_pad_peer_query_caps (producer, offered);

  return gst_caps_can_intersect (accepted, offered);
}

static gboolean
steer_producer (GstPad *producer, const Path *path, gconstpointer prefer_cuda)
{
  g_autoptr (GstCaps) all = gst_pad_get_pad_template_caps (producer);

  if (!path->has_filter || !gst_cuda_sep_caps_name_cuda (all))
    return FALSE;

  g_autoptr (GstCaps) current = gst_pad_get_current_caps (producer);
  g_autoptr (GstCaps) video = current ? gst_caps_ref (current) : gst_pad_query_caps (producer, all);

  if (GPOINTER_TO_INT (prefer_cuda) && !would_fail_at_work (producer, path, video) &&
      try_memory (producer, video, TRUE))
    return FALSE;
  if (!try_memory (producer, video, FALSE))
    return FALSE;
  if (current && gst_cuda_sep_caps_are_cuda (current)) {
    GST_INFO_OBJECT (producer, "asking for system memory instead of %" GST_PTR_FORMAT, current);
    gst_pad_mark_reconfigure (producer);
  }
  return TRUE;
}

/* Whether upstream should send system memory, because it can, and an element on the way has work
 * to do or `prefer_cuda` is FALSE. If it has chosen CUDAMemory, it is asked to choose again: before
 * its first choice, nobody knows what video it has. */
static gboolean
steer_upstream (GstPad *sink_pad, gboolean prefer_cuda)
{
  if (g_private_get (&in_trial))
    return FALSE;

  g_private_set (&in_trial, sink_pad);
  const gboolean steered =
      judge_paths (sink_pad, (Path){ 0 }, steer_producer, GINT_TO_POINTER (prefer_cuda));
  g_private_set (&in_trial, NULL);
  return steered;
}

/* Upstream asks for caps before it chooses its memory, and has them accepted afterwards. Where it
 * is steered to system memory, CUDAMemory is refused, unless such frames may be under way. */
gboolean
gst_cuda_sep_neighbours_query_caps (GstBaseTransform *trans, GstCudaSepOffer offer, GstQuery *query)
{
  const GstBaseTransformClass *klass = g_type_class_peek (GST_TYPE_BASE_TRANSFORM);
  const gboolean steered = steer_upstream (trans->sinkpad, offer == GST_CUDA_SEP_OFFER_CUDA_FIRST);

  if (!klass->query (trans, GST_PAD_SINK, query))
    return FALSE;
  if (steered) {
    g_autoptr (GstCaps) current = gst_pad_get_current_caps (trans->sinkpad);

    gst_cuda_sep_caps_avoid_cuda (query, current && gst_cuda_sep_caps_are_cuda (current));
  }
  return TRUE;
}

gboolean
gst_cuda_sep_neighbours_prefer_cuda (GstBaseTransform *trans, const GstCaps *video)
{
  if (judge_paths (trans->srcpad, (Path){ 0 }, would_fail_at_work, video))
    return FALSE;

  g_autoptr (GstCaps) upstream = gst_pad_peer_query_caps (trans->sinkpad, NULL);
  g_autoptr (GstCaps) downstream = gst_pad_peer_query_caps (trans->srcpad, NULL);

  return gst_cuda_sep_caps_call_for_cuda (upstream, downstream);
}
