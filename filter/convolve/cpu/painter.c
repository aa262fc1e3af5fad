/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/painter.h"

#include "filter/convolve/cpu/multirate.h"

/* Searching for a box's samples takes as long as painting so many pixels. But boxes that others
 * cover cost a search nothing, so it never takes longer than painting their hull so many times. */
#define SEARCH_PIXELS ((gint64) 128 * 128)
#define MAX_SEARCH_HULLS 2
/* With less of the hull for each box, starting on them all takes longer than the search. */
#define MIN_PIXELS_EACH ((gint64) 32 * 32)
/* The rows of the picture that a row of each field stands for together, at most. */
#define MAX_ROW_SPAN 8

static gint64
count_pixels (const SepBox *box)
{
  return (gint64) (box->right - box->left + 1) * (box->bottom - box->top + 1);
}

static SepBox
find_hull (const SepPlan *plan)
{
  SepBox hull = plan->cover.boxes[0];

  for (const SepBox *box = plan->cover.boxes; box < plan->cover.boxes + plan->boxes->len; box++) {
    hull.left = MIN (hull.left, box->left);
    hull.top = MIN (hull.top, box->top);
    hull.right = MAX (hull.right, box->right);
    hull.bottom = MAX (hull.bottom, box->bottom);
  }
  return hull;
}

gboolean
sep_painter_serves (const SepPlan *plan)
{
  if (!plan->combine[0].divided || !plan->hard_edges)
    return FALSE;
  /* Direct filtering would repeat the rows around each box. */
  for (guint i = 0; i < plan->patches->len; i++)
    if (g_array_index (plan->patches, SepPatch, i).column_taps)
      return FALSE;

  const SepBox hull = find_hull (plan);
  const gint64 pixels = count_pixels (&hull);
  const gint64 n_boxes = plan->boxes->len;
  gint64 painted = 0;

  for (int i = 0; i < n_boxes; i++)
    painted += count_pixels (&plan->cover.boxes[i]);
  return painted <= pixels + MIN (n_boxes * SEARCH_PIXELS, MAX_SEARCH_HULLS * pixels) &&
      n_boxes * MIN_PIXELS_EACH <= pixels + SEARCH_PIXELS;
}

SepCombine
sep_painter_get_combine (const SepPlan *plan, const SepLayout *layout, int plane)
{
  SepCombine combine = plan->combine[plane];

  combine.area = SEP_AREA_WHOLE;
  combine.divided = FALSE;
  combine.plain = sep_only_filters (&combine, &layout->planes[plane]);
  return combine;
}

SepRange
sep_painter_find_rows (const SepPlan *plan)
{
  const SepBox hull = find_hull (plan);

  /* A row of a subsampled field may begin above its box, or below it. */
  return (SepRange){ MAX (hull.top - MAX_ROW_SPAN, 0), hull.bottom + 1 + MAX_ROW_SPAN };
}

void
sep_painter_start (SepPainter *painter, const SepTile *model, SepRange slice)
{
  *painter = (SepPainter){ *model, slice, .patch = (int) model->job->plan->patches->len };
  painter->tile.patch = NULL;
}

/* The first row of the tile's field that does not begin above row y of the picture. */
static int
find_field_row (const SepTile *tile, int y)
{
  const int plane_row = sep_divide_up (y, 1 << sep_tile_get_combine (tile)->y_shift);

  return sep_field_height (plane_row, tile->job->plan->n_fields, tile->patch->field);
}

/* Moves to the next box, and leaves the tile without width at its left edge. */
static gboolean
next_box (SepPainter *painter)
{
  SepTile *tile = &painter->tile;
  const SepPlan *plan = tile->job->plan;

  if (!tile->patch || ++painter->box == tile->patch->boxes.end) {
    if (painter->patch == 0)
      return FALSE;
    tile->patch = &g_array_index (plan->patches, SepPatch, --painter->patch);
    painter->box = tile->patch->boxes.first;
  }

  const SepPatch fitted =
      sep_plan_fit_patch (plan, tile->layout, *tile->patch, plan->cover.boxes[painter->box]);

  tile->left = fitted.left;
  tile->width = 0;
  tile->top = MAX (fitted.top, find_field_row (tile, painter->slice.first));
  tile->bottom = MIN (fitted.bottom, find_field_row (tile, painter->slice.end));
  painter->right = fitted.right;
  return TRUE;
}

gboolean
sep_painter_next (SepPainter *painter)
{
  SepTile *tile = &painter->tile;

  tile->left += tile->width;
  while (tile->left >= painter->right || tile->top >= tile->bottom)
    if (!next_box (painter))
      return FALSE;
  tile->width = MIN (painter->right - tile->left, SEP_MULTIRATE_TILE_WIDTH);
  return TRUE;
}
