/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/coverage.h"

#include <string.h>

/* In pixels: the most that a subsampled grid takes from a gap along the row. */
#define GRID_SLACK 3
/* Lets a short distance, squared, grow from one row to the next. */
#define GUESS_SLACK 16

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

  for (int i = run.start; i < run.end;) {
    while (i < run.end && coverage->group[i] != own)
      i++;

    const int start = i;

    while (i < run.end && coverage->group[i] == own)
      i++;
    add_span (coverage, start, i);
  }
}

static int
find_greatest (const int *distances, SepSpan run)
{
  int greatest = 0;

  for (int i = run.start; i < run.end; i++)
    greatest = MAX (greatest, distances[i]);
  return greatest;
}

static int
count_own (const SepCoverage *coverage, SepSpan run)
{
  const int own = coverage->tile->patch->group;
  int count = 0;

  for (int i = run.start; i < run.end; i++)
    count += coverage->group[i] == own;
  return count;
}

/* Finds each sample's nearest among the sector's boxes that may come within `limit` of the run.
 * Returns how near the others may come. All distances are squared. */
static int
approach_within (SepCoverage *coverage, SepSector sector, SepSpan run, int row, int limit)
{
  const SepTile *tile = coverage->tile;
  const SepCover *cover = &tile->job->plan->cover;
  const SepCombine *combine = sep_tile_get_combine (tile);
  const SepNearest nearest = { coverage->x, coverage->x_shift, coverage->distance,
    coverage->group };
  const int distance = sector.group >= 0 ? 0 : combine->ramp_end;
  const int left = get_pixel (coverage, run.start) & -(1 << SEP_SECTOR_SHIFT);
  const int right = left + (1 << SEP_SECTOR_SHIFT) - 1;
  int others = G_MAXINT;

  for (int i = run.start; i < run.end; i++) {
    coverage->distance[i] = distance;
    coverage->group[i] = SEP_GROUP_NONE;
  }
  for (int m = sector.first; m < sector.end; m++) {
    const SepBox *box = &cover->boxes[cover->members[m]];
    const SepBox on_grid = sep_box_on_grid (*box, combine, 0);
    const int dx = MAX (sep_gap (box->left, box->right, left, right) - GRID_SLACK, 0);
    const int dy = sep_gap (on_grid.top, on_grid.bottom, row, row) << combine->y_shift;
    const int least = dx * dx + dy * dy;

    if (least >= combine->ramp_end)
      continue;
    if (least <= limit)
      tile->functions->approach (combine, box, row, &nearest, run.start, run.end);
    else
      others = MIN (others, least);
  }
  return others;
}

/* Few of a crowded sector's boxes matter to one row. The last row's distances suggest which, and
 * where they mislead, the search is made again. */
static void
find_nearest (SepCoverage *coverage, SepSector sector, SepSpan run, int row)
{
  const int last = find_greatest (coverage->distance, run);
  const int others = approach_within (coverage, sector, run, row, last + last / 4 + GUESS_SLACK);
  const int greatest = find_greatest (coverage->distance, run);

  if (others <= greatest)
    approach_within (coverage, sector, run, row, greatest);
}

static void
cover_run (SepCoverage *coverage, SepSector sector, SepSpan run, int row)
{
  const SepTile *tile = coverage->tile;
  const SepCombine *combine = sep_tile_get_combine (tile);
  const gboolean far = sector.group == SEP_GROUP_NONE;
  const int length = run.end - run.start;

  if (!far)
    find_nearest (coverage, sector, run, row);

  const int n_own =
      combine->divided && sector.group == SEP_GROUP_MIXED ? count_own (coverage, run) : length;

  if (n_own == 0)
    return;
  tile->functions->cover (combine, far ? NULL : coverage->distance + run.start,
      coverage->mask + run.start, coverage->factors + run.start, coverage->shares + run.start,
      length);

  if (n_own < length)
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
