/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An object may have moved by more than its size, and the matcher needs an overlap. So the boxes
 * that it leaves are padded more and more, which pairs the nearest first. */
#include "gst/attach/gstcudaseppaths.h"

#include "gst/regions/gstcudasepmatcher.h"

#define FIRST_PADDING 4

static SepRegion
pad_box (SepRegion box, gint64 padding)
{
  return (SepRegion){ box.x - padding, box.y - padding, box.width + 2 * padding,
    box.height + 2 * padding };
}

/* Drops the empty boxes. The others lose their tracks, since a tracker may have changed an id. */
static void
pad_boxes (GArray *boxes, gint64 padding)
{
  GstCudaSepDetection *all = (gpointer) boxes->data;
  guint n_kept = 0;

  for (guint i = 0; i < boxes->len; i++) {
    if (sep_region_is_empty (&all[i].box))
      continue;
    all[i].box = pad_box (all[i].box, padding);
    all[i].tracked &= padding == 0;
    all[n_kept++] = all[i];
  }
  g_array_set_size (boxes, n_kept);
}

/* Empties both boxes. */
static void
attach_path (GstBuffer *frame, GstCudaSepDetection *start, GstCudaSepDetection *end, gint64 padding)
{
  GstCudaSepDetection path = *end;

  path.box = pad_box (sep_region_enclose (start->box, end->box), -padding);
  if (path.confidence >= 0)
    path.confidence =
        start->confidence >= 0 ? MAX (start->confidence, path.confidence) : start->confidence;
  gst_cuda_sep_detection_attach (frame, &path);
  start->box.width = end->box.width = 0;
}

void
gst_cuda_sep_attach_paths (GstBuffer *frame, SepSize picture, GArray *earlier, GArray *later)
{
  g_autoptr (GArray) starts = g_array_copy (earlier);
  g_autoptr (GArray) ends = g_array_copy (later);
  SepMatcher *matcher = sep_matcher_new ();

  /* Padded by the picture's longer side, any two boxes in it overlap enough. */
  for (gint64 padding = 0, step = 0; padding < MAX (picture.width, picture.height);
       step = MAX (padding, FIRST_PADDING)) {
    padding += step;
    pad_boxes (starts, step);
    pad_boxes (ends, step);

    const SepMatch *matches = sep_matcher_run (matcher, picture, starts, 0, ends);

    for (guint i = 0; i < ends->len; i++)
      if (matches[i].index != SEP_NO_MATCH)
        attach_path (frame, &g_array_index (starts, GstCudaSepDetection, matches[i].index),
            &g_array_index (ends, GstCudaSepDetection, i), padding);
  }
  sep_matcher_free (matcher);
}
