/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/painter.h"

#include "filter/convolve/cpu/multirate.h"

/* Searching for a box's samples takes as long as painting so many pixels. */
#define SEARCH_PIXELS (128 * 128)
/* The rows of the picture that a row of each field stands for together, at most. */
#define MAX_ROW_SPAN 8

gboolean
sep_painter_serves (const SepPlan *plan)
{
  gint64 spare_pixels = (gint64) (plan->picture.right + 1) * (plan->picture.bottom + 1);

  if (!plan->combine[0].divided || !plan->hard_edges)
    return FALSE;
  /* Direct filtering would repeat the rows around each box. */
  for (guint i = 0; i < plan->patches->len; i++)
    if (g_array_index (plan->patches, SepPatch, i).column_taps)
      return FALSE;
  /* In a pile of large boxes, most of the painting would be painted over. */
  for (const SepBox *box = plan->cover.boxes; box < plan->cover.boxes + plan->boxes->len; box++)
    spare_pixels += SEARCH_PIXELS - (box->right - box->left + 1) * (box->bottom - box->top + 1);
  return spare_pixels >= 0;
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
  SepRange rows = { plan->picture.bottom, 0 };

  for (const SepBox *box = plan->cover.boxes; box < plan->cover.boxes + plan->boxes->len; box++)
    rows = (SepRange){ MIN (rows.first, box->top), MAX (rows.end, box->bottom + 1) };
  /* A row of a subsampled field may begin above its box, or below it. */
  return (SepRange){ MAX (rows.first - MAX_ROW_SPAN, 0), rows.end + MAX_ROW_SPAN };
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
