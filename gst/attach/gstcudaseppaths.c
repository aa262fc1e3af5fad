/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An object may have moved by more than its size, and the matcher needs an overlap. So the boxes
 * that it leaves are padded more and more, which pairs the nearest first. */
#include "gst/attach/gstcudaseppaths.h"

#include "gst/regions/gstcudasepmatcher.h"

#define FIRST_PADDING 4
#define MAX_SIZES_TO_EDGE 5

/* Drops the empty boxes. The others lose their tracks, since a tracker may have changed an id. */
static void
pad_boxes (GArray *boxes, gint64 padding)
{
  GstCudaSepDetection *all = (gpointer) boxes->data;
  guint n_kept = 0;

  for (guint i = 0; i < boxes->len; i++) {
    if (sep_region_is_empty (&all[i].box))
      continue;
    all[i].box = sep_region_pad (all[i].box, padding);
    all[i].tracked &= padding == 0;
    all[n_kept++] = all[i];
  }
  g_array_set_size (boxes, n_kept);
}

void
gst_cuda_sep_attach_paths (GstBuffer *frame, SepSize picture, GArray *earlier, GArray *later)
{
  g_autoptr (GArray) starts = g_array_copy (earlier);
  g_autoptr (GArray) ends = g_array_copy (later);
  SepMatcher *matcher = sep_matcher_new ();
  gint64 padding = 0;

  /* Padded by the picture's longer side, any two boxes in it overlap enough. */
  for (gint64 step = 0; padding < MAX (picture.width, picture.height);
       step = MAX (padding, FIRST_PADDING)) {
    padding += step;
    pad_boxes (starts, step);
    pad_boxes (ends, step);

    const SepMatch *matches = sep_matcher_run (matcher, picture, starts, 0, ends);

    for (guint i = 0; i < ends->len; i++) {
      if (matches[i].index == SEP_NO_MATCH)
        continue;

      GstCudaSepDetection *start = &g_array_index (starts, GstCudaSepDetection, matches[i].index);
      GstCudaSepDetection *path = &g_array_index (ends, GstCudaSepDetection, i);

      path->box = sep_region_pad (sep_region_enclose (start->box, path->box), -padding);
      if (path->confidence >= 0 && (start->confidence < 0 || start->confidence > path->confidence))
        path->confidence = start->confidence;
      gst_cuda_sep_detection_attach (frame, path);
      start->box.width = path->box.width = 0;
    }
  }
  sep_matcher_free (matcher);

  /* What has no partner may have come or gone over the nearer edge of either axis. */
  pad_boxes (g_array_append_vals (starts, ends->data, ends->len), -padding);
  for (guint i = 0; i < 2 * starts->len; i++) {
    GstCudaSepDetection path = g_array_index (starts, GstCudaSepDetection, i / 2);

    if (sep_region_extend_to_edge (&path.box, picture, i % 2, MAX_SIZES_TO_EDGE))
      gst_cuda_sep_detection_attach (frame, &path);
  }
}
