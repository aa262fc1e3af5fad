/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudasepneighbours.h"

#include <gst/video/gstvideofilter.h>

#include "gst/gstcudasepdebug.h"

/* What lies on one path from our pad, among the elements that accept any caps feature. */
typedef struct {
  gboolean has_filter; /* an element that works on raw video, unlike a queue */
  gboolean needs_pixels; /* now, or once a user moves a slider */
  gboolean deinterlaces;
} Path;

/* `end` is the pad at the far end of the path. */
typedef gboolean (*PathPredicate) (GstPad *end, const Path *path, gconstpointer data);

/* Set during try_memory (), whose queries reach this element and other cudasep filters again. */
static GPrivate in_trial_query;

static gboolean
passes_any_memory (const GstCaps *caps)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++)
    if (gst_caps_features_is_any (gst_caps_get_features (caps, i)))
      return TRUE;
  return gst_caps_is_any (caps);
}

static gboolean
has_factory_name (GstElement *element, const char *name)
{
  GstElementFactory *factory = gst_element_get_factory (element);

  return factory && g_str_equal (GST_OBJECT_NAME (factory), name);
}

/* Such a filter can leave passthrough at any frame, without renegotiating. */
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

/* videocrop, deinterlace and adjustable filters accept CUDAMemory in queries, and then fail on the
 * first frame that they have to process. Other filters refuse it in try_memory (). */
static void
add_filter (Path *path, GstElement *element, gboolean upstream)
{
  g_autoptr (GstElement) bin = GST_ELEMENT (gst_element_get_parent (element));

  path->has_filter = TRUE;
  /* Its videocrop looks idle until the caps have arrived. */
  path->needs_pixels |= bin && has_factory_name (bin, "aspectratiocrop");
  /* If cropping is turned on later, videocrop adds a crop meta, which needs no pixels. */
  if (upstream && has_factory_name (element, "videocrop")) {
    int left, right, top, bottom;

    g_object_get (element, "left", &left, "right", &right, "top", &top, "bottom", &bottom, NULL);
    path->needs_pixels |= (left | right | top | bottom) != 0;
  } else if (is_adjustable (element)) {
    path->needs_pixels = TRUE;
  } else if (has_factory_name (element, "deinterlace")) {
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

static gboolean
is_fed_by (GstPad *src_pad, const char *factory_name)
{
  g_autoptr (GstElement) element = gst_pad_get_parent_element (src_pad);
  g_autoptr (GPtrArray) links = list_internal_links (src_pad);
  gboolean found = element && has_factory_name (element, factory_name);

  for (guint i = 0; i < links->len && !found; i++) {
    g_autoptr (GstPad) peer = gst_pad_get_peer (links->pdata[i]);

    found = peer && is_fed_by (peer, factory_name);
  }
  return found;
}

/* aspectratiocrop pushes its caps while it holds a lock that its caps query takes, so a query from
 * within that event would deadlock. Behind it the pad's template must do. */
static GstCaps *
query_upstream_caps (GstPad *src_pad, GstCaps *filter)
{
  g_autoptr (GstCaps) all = gst_pad_get_pad_template_caps (src_pad);

  return is_fed_by (src_pad, "aspectratiocrop") ? gst_caps_intersect (filter, all)
                                                : gst_pad_query_caps (src_pad, filter);
}

/* Follows every path from the pad, through bins too. Returns whether the predicate holds for any.
 */
static gboolean
any_path (GstPad *pad, Path path, PathPredicate predicate, gconstpointer data)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);

  if (!peer)
    return FALSE;
  if (!GST_IS_PROXY_PAD (peer)) {
    g_autoptr (GstCaps) caps = gst_pad_get_pad_template_caps (peer);
    g_autoptr (GstElement) element = gst_pad_get_parent_element (peer);
    /* Our analyzers map any memory that we do, and forward the buffer unchanged. */
    const gboolean is_analyzer = element &&
        (has_factory_name (element, "cudasepdetect") ||
            has_factory_name (element, "cudasepsegment"));

    if (!is_analyzer && !passes_any_memory (caps))
      return predicate (peer, &path, data);
    if (!is_analyzer && element && !gst_caps_is_any (caps))
      add_filter (&path, element, GST_PAD_IS_SRC (peer));
  }

  g_autoptr (GPtrArray) links = list_internal_links (peer);
  gboolean result = links->len == 0 && predicate (peer, &path, data);

  for (guint i = 0; i < links->len; i++)
    result |= any_path (links->pdata[i], path, predicate, data);
  return result;
}

static gboolean
needs_system_memory (G_GNUC_UNUSED GstPad *end, const Path *path, gconstpointer video)
{
  g_autoptr (GstCaps) progressive =
      gst_caps_from_string ("video/x-raw(ANY), interlace-mode = (string) progressive");

  return path->needs_pixels || (path->deinterlaces && !gst_caps_can_intersect (video, progressive));
}

/* Whether the producer could send this video in this memory, and downstream would accept it. */
static gboolean
try_memory (GstPad *producer, const GstCaps *video, gboolean cuda)
{
  g_autoptr (GstCaps) moved = gst_cuda_sep_caps_with_memory_feature (video, cuda);
  g_autoptr (GstCaps) offered = query_upstream_caps (producer, moved);
  g_autoptr (GstCaps) accepted = gst_pad_peer_query_caps (producer, offered);

  return gst_caps_can_intersect (accepted, offered);
}

static gboolean
force_producer (GstPad *producer, const Path *path, gconstpointer prefer_cuda)
{
  g_autoptr (GstCaps) all = gst_pad_get_pad_template_caps (producer);

  if (!path->has_filter || !gst_cuda_sep_caps_has_cuda_feature (all))
    return FALSE;

  g_autoptr (GstCaps) current = gst_pad_get_current_caps (producer);
  g_autoptr (GstCaps) video =
      current ? gst_caps_ref (current) : query_upstream_caps (producer, all);

  if (GPOINTER_TO_INT (prefer_cuda) && !needs_system_memory (producer, path, video) &&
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

/* Returns TRUE if upstream can send system memory, and either a filter on the way needs that or
 * `prefer_cuda` is FALSE. A producer that has already chosen CUDAMemory is told to renegotiate:
 * a decoder's size and format are only known after its first negotiation. */
static gboolean
force_system_memory (GstPad *sink_pad, gboolean prefer_cuda)
{
  if (g_private_get (&in_trial_query))
    return FALSE;

  g_private_set (&in_trial_query, sink_pad);
  const gboolean forced =
      any_path (sink_pad, (Path){ 0 }, force_producer, GINT_TO_POINTER (prefer_cuda));
  g_private_set (&in_trial_query, NULL);
  return forced;
}

/* Upstream sends a CAPS query before it chooses, and ACCEPT_CAPS afterwards. To force system memory
 * both refuse CUDAMemory, except while it is negotiated: such buffers may still be queued. */
gboolean
gst_cuda_sep_neighbours_query_caps (
    GstBaseTransform *trans, GstCudaSepMemoryPolicy policy, GstQuery *query)
{
  const GstBaseTransformClass *klass = g_type_class_peek (GST_TYPE_BASE_TRANSFORM);
  const gboolean forced =
      force_system_memory (trans->sinkpad, policy == GST_CUDA_SEP_POLICY_PREFER_CUDA);

  if (!klass->query (trans, GST_PAD_SINK, query))
    return FALSE;
  if (forced) {
    g_autoptr (GstCaps) current = gst_pad_get_current_caps (trans->sinkpad);

    gst_cuda_sep_caps_remove_cuda (query, current && gst_cuda_sep_caps_are_cuda (current));
  }
  return TRUE;
}

gboolean
gst_cuda_sep_neighbours_prefer_cuda (GstBaseTransform *trans, const GstCaps *video)
{
  if (any_path (trans->srcpad, (Path){ 0 }, needs_system_memory, video))
    return FALSE;

  g_autoptr (GstPad) peer = gst_pad_get_peer (trans->sinkpad);
  g_autoptr (GstCaps) upstream =
      peer ? query_upstream_caps (peer, GST_CAPS_ANY) : gst_caps_new_any ();
  g_autoptr (GstCaps) downstream = gst_pad_peer_query_caps (trans->srcpad, NULL);

  return gst_cuda_sep_caps_should_output_cuda (upstream, downstream);
}
