/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/coverage.h"

#include <string.h>

static int
get_pixel (const SepCoverage *coverage, int i)
{
  return coverage->x[i] << coverage->x_shift[i];
}

void
sep_coverage_start (SepCoverage *coverage, const SepTile *tile, int length)
{
  const SepMask *mask = &tile->job->plan->cover.mask;

  coverage->tile = tile;
  coverage->length = length;
  coverage->settled_band = coverage->mask_rows[0] = coverage->mask_rows[1] = -1;
  coverage->n_runs = 0;
  for (int i = 1; i <= length; i++) {
    if (i == length ||
        (tile->job->plan->cover.sectors &&
            (get_pixel (coverage, i) ^ get_pixel (coverage, i - 1)) >> SEP_SECTOR_SHIFT))
      coverage->run_ends[coverage->n_runs++] = i;
  }

  memset (coverage->mask, 0, length * sizeof (float));
  for (int i = 0; mask->data && i < length; i++)
    coverage->places[i] = sep_mask_place (coverage->x[i],
        sep_divide_up (tile->layout->width, 1 << coverage->x_shift[i]), mask->width);
}

static const float *
stretch_mask_row (SepCoverage *coverage, const SepMask *mask, int row)
{
  float *across = coverage->across[row % 2];

  if (coverage->mask_rows[row % 2] != row)
    coverage->tile->functions->mask_across (mask, row, coverage->places, across, coverage->length);
  coverage->mask_rows[row % 2] = row;
  return across;
}

static void
read_mask (SepCoverage *coverage, const SepMask *mask, int row)
{
  const SepTile *tile = coverage->tile;
  const SepMaskPlace place = sep_mask_place (row, sep_tile_get_plane (tile)->height, mask->height);

  tile->functions->mask_down (stretch_mask_row (coverage, mask, place.index),
      stretch_mask_row (coverage, mask, sep_mask_next_row (mask, place)), place.fraction,
      coverage->mask, coverage->length);
}

static void
add_span (SepCoverage *coverage, int start, int end)
{
  if (coverage->n_spans > 0 && coverage->spans[coverage->n_spans - 1].end == start)
    coverage->spans[coverage->n_spans - 1].end = end;
  else if (start < end)
    coverage->spans[coverage->n_spans++] = (SepSpan){ start, end };
}

static void
add_own_spans (SepCoverage *coverage, SepSpan run)
{
  const int own = coverage->tile->patch->group;

  for (int i = run.start; i < run.end; i++) {
    const int start = i;

    while (i < run.end && coverage->group[i] == own)
      i++;
    add_span (coverage, start, i);
  }
}

static void
cover_run (SepCoverage *coverage, SepSector sector, SepSpan run, int row)
{
  const SepTile *tile = coverage->tile;
  const SepCover *cover = &tile->job->plan->cover;
  const SepCombine *combine = sep_tile_get_combine (tile);
  const SepNearest nearest = { coverage->x, coverage->x_shift, coverage->distance,
    coverage->group };
  const int distance = sector.group >= 0 ? 0 : combine->ramp_end;
  const gboolean far = sector.group == SEP_GROUP_NONE;

  for (int i = run.start; !far && i < run.end; i++) {
    coverage->distance[i] = distance;
    coverage->group[i] = SEP_GROUP_NONE;
  }
  for (int m = sector.first; m < sector.end; m++)
    tile->functions->approach (
        combine, &cover->boxes[cover->members[m]], row, &nearest, run.start, run.end);
  tile->functions->cover (combine, far ? NULL : coverage->distance + run.start,
      coverage->mask + run.start, coverage->factors + run.start, coverage->shares + run.start,
      run.end - run.start);

  if (combine->divided && sector.group == SEP_GROUP_MIXED)
    add_own_spans (coverage, run);
  else
    add_span (coverage, run.start, run.end);
}

void
sep_coverage_move_to (SepCoverage *coverage, int y)
{
  const SepTile *tile = coverage->tile;
  const SepCover *cover = &tile->job->plan->cover;
  const SepCombine *combine = sep_tile_get_combine (tile);
  const int row = sep_tile_plane_row (tile, y);
  const int band = (row << combine->y_shift) >> SEP_SECTOR_SHIFT;
  SepSpan run = { 0 };

  if (band == coverage->settled_band)
    return;
  coverage->settled_band = cover->mask.data ? -1 : band;
  if (cover->mask.data)
    read_mask (coverage, &cover->mask, row);

  coverage->n_spans = 0;
  for (int r = 0; r < coverage->n_runs; r++) {
    run = (SepSpan){ run.end, coverage->run_ends[r] };

    const SepSector sector =
        sep_cover_sector (cover, get_pixel (coverage, run.start), row << combine->y_shift);

    if (combine->divided && !sep_sector_has_group (cover, sector, tile->patch->group))
      continue;
    if (sector.group == SEP_GROUP_MIXED)
      coverage->settled_band = -1;
    cover_run (coverage, sector, run, row);
  }
}
