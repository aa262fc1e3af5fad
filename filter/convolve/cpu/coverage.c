/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/coverage.h"

typedef struct {
  SepBox box;
  SepSpan reach; /* holds its ramp */
  int gap; /* squared, to the current row, and no more than ramp_end */
} NearBox;

void
sep_coverage_init (SepCoverage *coverage)
{
  coverage->boxes = g_array_new (FALSE, FALSE, sizeof (NearBox));
}

void
sep_coverage_clear (SepCoverage *coverage)
{
  g_clear_pointer (&coverage->boxes, g_array_unref);
}

/* The squared distance from a box to rows [top, last] of the tile's field, up to ramp_end. */
static int
row_gap (const SepTile *tile, const SepBox *box, int top, int last)
{
  const SepCombine *combine = sep_tile_get_combine (tile);
  const SepBox on_grid = sep_box_on_grid (*box, combine, 0);
  const int gap = sep_gap (on_grid.top, on_grid.bottom, sep_tile_plane_row (tile, top),
      sep_tile_plane_row (tile, last), combine->y_shift);

  return MIN (gap * gap, combine->ramp_end);
}

static void
find_near_boxes (SepCoverage *coverage, const SepPlane *plane)
{
  const SepTile *tile = coverage->tile;
  const GArray *boxes = tile->job->plan->boxes;
  const int ramp_end = sep_tile_get_combine (tile)->ramp_end;
  const int ramp = (int) sqrt (ramp_end);
  int shift = 0; /* from pixels to groups of n_channels samples */

  for (int c = 0; c < plane->n_channels; c++)
    shift = MAX (shift, plane->channels[c].x_shift);

  g_array_set_size (coverage->boxes, 0);
  for (guint i = 0; i < boxes->len; i++) {
    const SepBox *box = &g_array_index (boxes, SepBox, i);
    const int start = (MAX (box->left - ramp, 0) >> shift) * plane->n_channels - tile->left;
    const int end = (((box->right + ramp) >> shift) + 1) * plane->n_channels - tile->left;
    const NearBox near = { *box, { MAX (start, 0), MIN (end, tile->width) }, ramp_end };

    if (near.reach.start < near.reach.end &&
        row_gap (tile, box, tile->top, tile->bottom - 1) < ramp_end)
      g_array_append_val (coverage->boxes, near);
  }
}

void
sep_coverage_start_tile (SepCoverage *coverage, const SepTile *tile)
{
  const SepPlane *plane = &tile->layout->planes[tile->patch->plane];

  coverage->tile = tile;
  for (int c = 0; c < plane->n_channels; c++) {
    const SepChannel *channel = &plane->channels[c];
    const int advance = plane->n_channels / channel->step;
    int x = (tile->left + c) / channel->step;

    for (int i = c; i < tile->width; i += plane->n_channels, x += advance) {
      coverage->selected[i] = (float) (sep_tile_get_combine (tile)->channels >> c & 1);
      coverage->x[i] = x;
      coverage->x_shift[i] = channel->x_shift;
    }
  }
  find_near_boxes (coverage, plane);
}

static void
find_own_spans (SepCoverage *coverage)
{
  const int width = coverage->tile->width;
  const int own = coverage->tile->patch->group;

  coverage->n_spans = 0;
  for (int i = 0; i < width; i++) {
    const int start = i;

    while (i < width && coverage->group[i] == own)
      i++;
    if (i > start)
      coverage->spans[coverage->n_spans++] = (SepSpan){ start, i };
  }
}

/* Returns FALSE if every box is as far from row y as from the row before. */
static gboolean
update_gaps (SepCoverage *coverage, int y)
{
  gboolean changed = y == coverage->tile->top;

  for (guint i = 0; i < coverage->boxes->len; i++) {
    NearBox *near = &g_array_index (coverage->boxes, NearBox, i);
    const int gap = row_gap (coverage->tile, &near->box, y, y);

    changed |= gap != near->gap;
    near->gap = gap;
  }
  return changed;
}

void
sep_coverage_move_to (SepCoverage *coverage, int y)
{
  const SepTile *tile = coverage->tile;
  const SepCombine *combine = sep_tile_get_combine (tile);
  const SepNearest nearest = { coverage->x, coverage->x_shift, coverage->distance,
    coverage->group };
  const int width = tile->width;
  const int ramp_end = combine->ramp_end;

  if (!update_gaps (coverage, y))
    return;

  for (int i = 0; i < width; i++) {
    coverage->distance[i] = ramp_end;
    coverage->group[i] = -1;
  }
  for (guint i = 0; i < coverage->boxes->len; i++) {
    const NearBox *near = &g_array_index (coverage->boxes, NearBox, i);

    if (near->gap < ramp_end)
      tile->functions->approach (combine, &near->box, sep_tile_plane_row (tile, y), &nearest,
          near->reach.start, near->reach.end);
  }
  tile->functions->cover (combine, coverage->distance, coverage->selected, coverage->shares, width);

  if (combine->area == SEP_AREA_INSIDE) {
    find_own_spans (coverage);
  } else {
    coverage->spans[0] = (SepSpan){ 0, width };
    coverage->n_spans = 1;
  }
}
