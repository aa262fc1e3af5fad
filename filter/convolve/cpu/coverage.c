/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/coverage.h"

#include <string.h>

static void
start_mask (SepCoverage *coverage, const SepMask *mask)
{
  const SepPlane *plane = sep_tile_get_plane (coverage->tile);

  coverage->mask_rows[0] = coverage->mask_rows[1] = -1;
  for (int i = 0; i < coverage->line.length; i++) {
    const int origin = MAX (sep_line_get_origin (&coverage->line, i), 0);
    const SepChannel *channel = &plane->channels[origin % plane->n_channels];

    coverage->places[i] = sep_mask_place (origin / channel->step, channel->width, mask->width);
  }
}

static void
choose_kinds (SepCoverage *coverage, gboolean masked)
{
  const SepCombine *combine = sep_tile_get_combine (coverage->tile);
  const gboolean only_filters = sep_only_filters (combine, sep_tile_get_plane (coverage->tile));
  const SepSpanKind covered = only_filters ? SEP_SPAN_FILTERED : SEP_SPAN_COMBINED;

  coverage->in_box = coverage->far_away = SEP_SPAN_COMBINED;
  if (combine->area == SEP_AREA_INSIDE) {
    coverage->in_box = covered;
  } else if (!masked) {
    coverage->in_box = SEP_SPAN_INPUT;
    coverage->far_away = covered;
  }
}

void
sep_coverage_start (SepCoverage *coverage, const SepTile *tile, const SepLine *line)
{
  const SepMask *mask = &tile->job->plan->cover.mask;

  coverage->tile = tile;
  coverage->line = *line;
  coverage->n_spans = 0;
  choose_kinds (coverage, mask->data != NULL);
  if (mask->data)
    start_mask (coverage, mask);
  else
    memset (coverage->mask, 0, line->length * sizeof (float));
}

static const float *
stretch_mask_row (SepCoverage *coverage, const SepMask *mask, int row)
{
  float *across = coverage->across[row % 2];

  if (coverage->mask_rows[row % 2] != row)
    coverage->tile->functions->mask_across (
        mask, row, coverage->places, across, coverage->line.length);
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
      coverage->mask, coverage->line.length);
}

static void
add_span (SepCoverage *coverage, SepSpan span)
{
  SepSpan *last = &coverage->spans[MAX (coverage->n_spans - 1, 0)];

  if (coverage->n_spans > 0 && last->end == span.start && last->kind == span.kind &&
      last->distance == span.distance)
    last->end = span.end;
  else
    coverage->spans[coverage->n_spans++] = span;
}

static SepSpanKind
get_kind (const SepCoverage *coverage, const SepRun *run)
{
  if (run->ramp != SEP_NO_RAMP)
    return SEP_SPAN_COMBINED;
  return run->group == SEP_GROUP_NONE ? coverage->far_away : coverage->in_box;
}

static void
add_inner_runs (SepCoverage *coverage, const SepNearestRow *row)
{
  const SepTile *tile = coverage->tile;
  const SepLine *line = &coverage->line;
  const gboolean divided = sep_tile_get_combine (tile)->divided;
  const int end = line->first + line->inner.end;
  int start = line->first + line->inner.first;

  for (const SepRun *run = sep_nearest_find_run (row, start); start < end; start = run++->end) {
    if (divided && run->group != tile->patch->group)
      continue;

    const SepRange samples = { start, MIN (run->end, end) };
    const SepSpan span = { samples.first - line->first, samples.end - line->first,
      get_kind (coverage, run), sep_run_get_distance (run) };

    if (span.distance == SEP_DISTANCES_VARY)
      sep_nearest_read (row, run, samples, coverage->distances + span.start);
    add_span (coverage, span);
  }
}

static void
add_border (SepCoverage *coverage, const SepNearestRow *row, int start, int end)
{
  const gboolean has_boxes = sep_nearest_has_boxes (coverage->tile->nearest);

  for (int i = start; has_boxes && i < end; i++) {
    const int origin = MAX (coverage->line.origins[i], 0);

    sep_nearest_read (row, sep_nearest_find_run (row, origin), (SepRange){ origin, origin + 1 },
        coverage->distances + i);
  }
  if (start < end)
    add_span (coverage,
        (SepSpan){
            start, end, SEP_SPAN_COMBINED, has_boxes ? SEP_DISTANCES_VARY : SEP_FAR_DISTANCE });
}

/* Goes beyond the span's end, so spans must be done from left to right. */
static void
find_fractions (SepCoverage *coverage, const SepSpan *span)
{
  const SepRowFunctions *functions = coverage->tile->functions;
  const SepCombine *combine = sep_tile_get_combine (coverage->tile);
  const int i = span->start;
  const int n = sep_round_up (span->end - i, SEP_WHOLE_VECTORS);

  if (span->distance == SEP_DISTANCES_VARY)
    functions->cover (combine, coverage->distances + i, coverage->mask + i, coverage->factors + i,
        coverage->fractions + i, n);
  else
    functions->cover_flat (combine, span->distance, coverage->mask + i, coverage->factors + i,
        coverage->fractions + i, n);
}

void
sep_coverage_move_to (SepCoverage *coverage, int y)
{
  const SepTile *tile = coverage->tile;
  const SepCover *cover = &tile->job->plan->cover;
  const SepLine *line = &coverage->line;
  const int plane_row = sep_tile_plane_row (tile, y);

  /* Without boxes and a mask, all rows are alike. */
  if (!sep_nearest_has_boxes (tile->nearest) && !cover->mask.data && coverage->n_spans > 0)
    return;

  const SepNearestRow *row = sep_nearest_get_row (tile->nearest, tile->patch->plane, plane_row);

  coverage->n_spans = 0;
  add_border (coverage, row, 0, line->inner.first);
  add_inner_runs (coverage, row);
  add_border (coverage, row, line->inner.end, line->length);

  if (cover->mask.data && coverage->n_spans > 0)
    read_mask (coverage, &cover->mask, plane_row);
  for (const SepSpan *span = coverage->spans; span < coverage->spans + coverage->n_spans; span++)
    if (span->kind == SEP_SPAN_COMBINED)
      find_fractions (coverage, span);
}
