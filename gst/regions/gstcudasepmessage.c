/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepmessage.h"

/* `detection` is NULL for a fixed box. */
static GstStructure *
describe_box (const SepRegion *region, const GstCudaSepDetection *detection)
{
  /* Rounding limits the corners, so that the numbers fit ints. */
  const SepRegion box = sep_region_round (
      (SepFractionalRegion){ region->x, region->y, region->width, region->height }, 1, 1);
  GstStructure *description = gst_structure_new ("box", "x", G_TYPE_INT, (int) box.x, "y",
      G_TYPE_INT, (int) box.y, "width", G_TYPE_INT, (int) box.width, "height", G_TYPE_INT,
      (int) box.height, "fixed", G_TYPE_BOOLEAN, detection == NULL, NULL);

  if (detection && detection->tracked)
    gst_structure_set (description, "track-id", G_TYPE_UINT64, detection->track_id, NULL);
  if (detection && detection->label) {
    /* Labels come from a model's files, and may be any bytes. */
    g_autofree char *label = g_utf8_make_valid (g_quark_to_string (detection->label), -1);

    gst_structure_set (description, "label", G_TYPE_STRING, label, NULL);
  }
  return description;
}

void
gst_cuda_sep_post_hidden_boxes (GstElement *element, GstClockTime timestamp, gboolean whole_frame,
    const GArray *regions, const SepHolder *holder)
{
  const guint n_fixed = regions->len - sep_holder_count (holder);
  GstStructure *details = gst_structure_new ("cudasepredact", "timestamp", G_TYPE_UINT64, timestamp,
      "whole-frame", G_TYPE_BOOLEAN, whole_frame, NULL);
  GValue boxes = G_VALUE_INIT;

  gst_value_array_init (&boxes, regions->len);
  for (guint i = 0; i < regions->len; i++) {
    GValue box = G_VALUE_INIT;

    g_value_take_boxed (g_value_init (&box, GST_TYPE_STRUCTURE),
        describe_box (&g_array_index (regions, SepRegion, i),
            i < n_fixed ? NULL : &sep_holder_get (holder, i - n_fixed)->seen));
    gst_value_array_append_and_take_value (&boxes, &box);
  }
  gst_structure_take_value (details, "boxes", &boxes);
  gst_element_post_message (element, gst_message_new_element (GST_OBJECT (element), details));
}
