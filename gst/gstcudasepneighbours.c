/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/gstcudasepneighbours.h"

#include "gst/gstcudasepcaps.h"
#include "gst/gstcudasepdebug.h"

/* What lies on one way from our pad, among the elements that pass any memory on. */
typedef struct {
  gboolean has_filter; /* an element that works on raw video, unlike a queue */
  gboolean crops;
  gboolean deinterlaces;
} Way;

/* Judges a way by the pad at its far end. */
typedef gboolean (*Judge) (GstPad *end, const Way *way, gconstpointer data);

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

/* These two agree to memory that they cannot work on. The others refuse it in a trial. */
static void
note_filter (Way *way, GstElement *element)
{
  way->has_filter = TRUE;
  if (is_made_by (element, "videocrop")) {
    int left, right, top, bottom;

    g_object_get (element, "left", &left, "right", &right, "top", &top, "bottom", &bottom, NULL);
    way->crops |= (left | right | top | bottom) != 0;
  } else if (is_made_by (element, "deinterlace")) {
    g_auto (GValue) mode = G_VALUE_INIT;

    g_object_get_property (G_OBJECT (element), "mode", &mode);

    g_autofree char *nick = gst_value_serialize (&mode);

    way->deinterlaces |= !g_str_equal (nick, "disabled");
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

/* Follows every way from the pad, through bins too. Returns whether the judge says yes to any. */
static gboolean
judge_ways (GstPad *pad, Way way, Judge judge, gconstpointer data)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);

  if (!peer)
    return FALSE;
  if (!GST_IS_PROXY_PAD (peer)) {
    g_autoptr (GstCaps) caps = gst_pad_get_pad_template_caps (peer);
    g_autoptr (GstElement) element = gst_pad_get_parent_element (peer);

    if (!passes_any_memory (caps))
      return judge (peer, &way, data);
    if (element && !gst_caps_is_any (caps))
      note_filter (&way, element);
  }

  g_autoptr (GPtrArray) links = list_internal_links (peer);
  gboolean verdict = links->len == 0 && judge (peer, &way, data);

  for (guint i = 0; i < links->len; i++)
    verdict |= judge_ways (links->pdata[i], way, judge, data);
  return verdict;
}

static gboolean
would_fail_at_work (G_GNUC_UNUSED GstPad *end, const Way *way, gconstpointer video)
{
  g_autoptr (GstCaps) progressive =
      gst_caps_from_string ("video/x-raw(ANY), interlace-mode = (string) progressive");

  return way->crops || (way->deinterlaces && !gst_caps_can_intersect (video, progressive));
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
steer_producer (GstPad *producer, const Way *way, gconstpointer prefer_cuda)
{
  g_autoptr (GstCaps) all = gst_pad_get_pad_template_caps (producer);

  if (!way->has_filter || !gst_cuda_sep_caps_name_cuda (all))
    return FALSE;

  g_autoptr (GstCaps) current = gst_pad_get_current_caps (producer);
  g_autoptr (GstCaps) video = current ? gst_caps_ref (current) : gst_pad_query_caps (producer, all);

  if (GPOINTER_TO_INT (prefer_cuda) && !would_fail_at_work (producer, way, video) &&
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

gboolean
gst_cuda_sep_neighbours_steer_upstream (GstPad *sink_pad, gboolean prefer_cuda)
{
  if (g_private_get (&in_trial))
    return FALSE;

  g_private_set (&in_trial, sink_pad);
  const gboolean steered =
      judge_ways (sink_pad, (Way){ 0 }, steer_producer, GINT_TO_POINTER (prefer_cuda));
  g_private_set (&in_trial, NULL);
  return steered;
}

gboolean
gst_cuda_sep_neighbours_need_system_output (GstPad *src_pad, const GstCaps *video)
{
  return judge_ways (src_pad, (Way){ 0 }, would_fail_at_work, video);
}
