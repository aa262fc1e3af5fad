/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/source.h"

#include <string.h>

static const SepChannel *
get_channel (const SepSource *source, int i)
{
  const SepPlane *plane = sep_tile_get_plane (source->tile);

  return &plane->channels[((source->first + i) % plane->n_channels + plane->n_channels) %
      plane->n_channels];
}

static void
find_origins (SepSource *source, int start, int end)
{
  for (int i = start; i < end; i++)
    source->origins[i] = sep_border_sample (
        source->tile->job->plan->border, get_channel (source, i), source->first + i);
}

static void
fill_black (SepSource *source)
{
  const SepLayout *layout = source->tile->layout;

  for (int i = 0; i < source->length; i++) {
    const int word = get_channel (source, i)->black << layout->shift;

    if (layout->sample_bytes == 1)
      ((guint8 *) source->black)[i] = word;
    else
      source->black[i] = GUINT16_TO_LE (word);
  }
}

static void
start_coverage (SepSource *source)
{
  const SepLine line = { source->first, source->length, { source->inner_start, source->inner_end },
    source->origins };

  for (int i = 0; i < line.length; i++)
    source->coverage.factors[i] = sep_line_get_origin (&line, i) >= 0;
  sep_coverage_start (&source->coverage, source->tile, &line);
}

void
sep_source_init (SepSource *source, const SepTile *tile, int before, int after)
{
  const int row_end = sep_plane_real_samples (sep_tile_get_plane (tile));

  source->tile = tile;
  source->first = tile->left - before;
  source->length = before + tile->width + after;
  source->inner_start = CLAMP (-source->first, 0, source->length);
  source->inner_end = CLAMP (row_end - source->first, source->inner_start, source->length);
  source->in_place = source->first >= 0 &&
      tile->left + sep_whole_blocks (tile->width) + after + SEP_BLOCK <= row_end;

  find_origins (source, 0, source->inner_start);
  find_origins (source, source->inner_end, source->length);
  if (tile->job->plan->border == SEP_BORDER_BLACK)
    fill_black (source);
  if (tile->patch->weights & SEP_WEIGHTS_COVER)
    start_coverage (source);
}

int
sep_source_find_row (const SepSource *source, int y)
{
  const SepTile *tile = source->tile;
  const SepPlan *plan = tile->job->plan;

  return sep_border_index (plan->border, y,
      sep_field_height (sep_tile_get_plane (tile)->height, plan->n_fields, tile->patch->field));
}

const guint8 *
sep_source_locate (const SepSource *source, int row)
{
  const SepTile *tile = source->tile;

  return sep_tile_address (
      tile, &tile->job->input, tile->patch->plane, MAX (row, 0), MAX (source->first, 0));
}

void
sep_source_prefetch (const SepSource *source, int row)
{
  const SepTile *tile = source->tile;

  for (int i = source->inner_start; row >= 0 && i < source->inner_end;
       i += SEP_CACHE_LINE / tile->layout->sample_bytes)
    __builtin_prefetch (
        sep_tile_address (tile, &tile->job->input, tile->patch->plane, row, source->first + i), 0,
        2);
}

static inline void
extend (const SepSource *source, const guint8 *row, guint8 *line, gssize size, int start, int end)
{
  const guint8 *black = (const guint8 *) source->black;

  for (int i = start; i < end; i++) {
    const int origin = source->origins[i];

    memcpy (line + i * size, origin < 0 ? black + i * size : row + origin * size, size);
  }
}

static inline void
copy_line (const SepSource *source, const guint8 *row, guint8 *line, gssize size)
{
  extend (source, row, line, size, 0, source->inner_start);
  memcpy (line + source->inner_start * size, row + (source->first + source->inner_start) * size,
      (source->inner_end - source->inner_start) * size);
  extend (source, row, line, size, source->inner_end, source->length);
}

const guint8 *
sep_source_read (const SepSource *source, int row, gpointer buffer)
{
  const SepTile *tile = source->tile;
  guint8 *line = buffer;
  const guint8 *samples;

  if (row < 0)
    return (const guint8 *) source->black;

  samples = sep_tile_address (tile, &tile->job->input, tile->patch->plane, row, 0);
  if (source->in_place)
    return samples + (ptrdiff_t) source->first * tile->layout->sample_bytes;

  /* With a constant size, each sample is one move. */
  if (tile->layout->sample_bytes == 1)
    copy_line (source, samples, line, 1);
  else
    copy_line (source, samples, line, 2);
  return line;
}

/* Two rows of an alpha plane, which are the same unless this plane's rows are subsampled. */
typedef struct {
  const guint8 *rows[2];
  int x_shift, last_x;
  int shift;
  gboolean wide;
} Alpha;

static inline int
read_alpha (const Alpha *alpha, int row, ptrdiff_t x)
{
  const guint8 *bytes = alpha->rows[row];

  return alpha->wide ? (bytes[2 * x] | bytes[2 * x + 1] << 8) >> alpha->shift : bytes[x];
}

/* Up to 2 by 2 alpha samples. Where there are fewer, they count twice. */
static inline float
mean_alpha (const Alpha *alpha, int left, int right)
{
  return (float) (read_alpha (alpha, 0, left) + read_alpha (alpha, 0, right) +
             read_alpha (alpha, 1, left) + read_alpha (alpha, 1, right)) /
      4;
}

static inline float
alpha_over (const Alpha *alpha, int x)
{
  return mean_alpha (
      alpha, x << alpha->x_shift, MIN ((x << alpha->x_shift) + alpha->x_shift, alpha->last_x));
}

static void
read_alpha_plane (const SepSource *source, int row, float *restrict weights)
{
  const SepTile *tile = source->tile;
  const SepPlan *plan = tile->job->plan;
  const SepPlane *plane = sep_tile_get_plane (tile);
  const int height = sep_field_height (tile->layout->height, plan->n_fields, tile->patch->field);
  const int top = row << plane->y_shift;
  const int bottom = MIN (top + plane->y_shift, height - 1);
  const Alpha alpha = {
    .rows = { sep_tile_address (tile, &tile->job->input, plan->alpha_plane, top, 0),
        sep_tile_address (tile, &tile->job->input, plan->alpha_plane, bottom, 0) },
    .x_shift = plane->channels[0].x_shift,
    .last_x = tile->layout->width - 1,
    .shift = tile->layout->shift,
    .wide = tile->layout->sample_bytes == 2,
  };
  const int first = source->first;
  /* The samples that cover whole pairs of columns, in loops that the compiler can vectorize. */
  const int whole_end = CLAMP (
      (tile->layout->width >> alpha.x_shift) - first, source->inner_start, source->inner_end);

  for (int i = source->inner_start; alpha.x_shift == 0 && i < whole_end; i++)
    weights[i] = mean_alpha (&alpha, first + i, first + i);
  for (int i = source->inner_start; alpha.x_shift > 0 && i < whole_end; i++)
    weights[i] = mean_alpha (&alpha, 2 * (first + i), 2 * (first + i) + 1);
  for (int i = whole_end; i < source->inner_end; i++)
    weights[i] = alpha_over (&alpha, first + i);
  for (int i = 0; i < source->inner_start; i++)
    weights[i] = source->origins[i] < 0 ? 0 : alpha_over (&alpha, source->origins[i]);
  for (int i = source->inner_end; i < source->length; i++)
    weights[i] = source->origins[i] < 0 ? 0 : alpha_over (&alpha, source->origins[i]);
}

static void
read_weights (SepSource *source, int row, const float *levels, float *weights)
{
  const SepTile *tile = source->tile;
  const SepPlan *plan = tile->job->plan;
  const guint factors = tile->patch->weights;
  const gsize size = source->length * sizeof (float);

  if (row < 0) {
    memset (weights, 0, size);
    return;
  }
  if (factors & SEP_WEIGHTS_ALPHA && tile->patch->plane == plan->alpha_plane)
    tile->functions->spread_alpha (levels, plan->alpha_channel, weights, source->length);
  else if (factors & SEP_WEIGHTS_ALPHA)
    read_alpha_plane (source, row, weights);

  if (factors & SEP_WEIGHTS_COVER) {
    sep_coverage_move_to (&source->coverage, row);
    if (factors & SEP_WEIGHTS_ALPHA)
      tile->functions->weigh (weights, source->coverage.fractions, source->length);
    else
      memcpy (weights, source->coverage.fractions, size);
  }
}

void
sep_source_read_signals (SepSource *source, int row, float *levels, float *weights)
{
  const SepTile *tile = source->tile;
  const guint8 *words = sep_source_read (source, row, source->line);

  if (tile->layout->sample_bytes == 1 &&
      sep_weights_are_own_alpha (tile->patch->weights, sep_tile_get_plane (tile))) {
    tile->functions->premultiply (
        words, tile->job->plan->alpha_channel, (guint8 *) weights, levels, source->length);
    return;
  }
  tile->functions->unpack (sep_tile_get_combine (tile), words, levels, source->length);
  if (tile->patch->weights) {
    read_weights (source, row, levels, weights);
    tile->functions->weigh (levels, weights, source->length);
  }
}
