/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/source.h"

#include <string.h>

static const SepPlane *
get_plane (const SepTile *tile)
{
  return &tile->layout->planes[tile->patch->plane];
}

static const SepChannel *
get_channel (const SepSource *source, int i)
{
  const SepPlane *plane = get_plane (source->tile);

  return &plane->channels[(source->first + i + SEP_MAX_LINE * plane->n_channels) %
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

void
sep_source_init (SepSource *source, const SepTile *tile, int before, int after)
{
  const int row_end = sep_plane_real_samples (get_plane (tile));

  source->tile = tile;
  source->first = tile->left - before;
  source->length = before + tile->width + after;
  source->inner_start = MAX (-source->first, 0);
  source->inner_end = MIN (row_end - source->first, source->length);
  source->in_place = source->first >= 0 &&
      tile->left + sep_whole_blocks (tile->width) + after + SEP_BLOCK <= row_end;

  find_origins (source, 0, source->inner_start);
  find_origins (source, source->inner_end, source->length);
  if (tile->job->plan->border == SEP_BORDER_BLACK)
    fill_black (source);
}

int
sep_source_find_row (const SepSource *source, int y)
{
  const SepTile *tile = source->tile;
  const SepPlan *plan = tile->job->plan;

  return sep_border_index (plan->border, y,
      sep_field_height (get_plane (tile)->height, plan->n_fields, tile->patch->field));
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
sep_source_read (SepSource *source, int row, int buffer)
{
  const SepTile *tile = source->tile;
  guint8 *line = (guint8 *) source->lines[buffer];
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

/* Up to 2 by 2 alpha samples. Where there are fewer, they count twice. */
static inline float
mean_alpha (const guint8 *const rows[2], int left, int right)
{
  return (float) (rows[0][left] + rows[0][right] + rows[1][left] + rows[1][right]) / 4;
}

static void
extend_weights (
    const SepSource *source, const guint8 *const rows[2], float *weights, int start, int end)
{
  const int shift = get_plane (source->tile)->channels[0].x_shift;

  for (int i = start; i < end; i++) {
    const int x = source->origins[i];

    weights[i] = x < 0 ? 0
                       : mean_alpha (rows, x << shift,
                             MIN ((x << shift) + shift, source->tile->layout->width - 1));
  }
}

void
sep_source_read_weights (const SepSource *source, int row, float *weights)
{
  const SepTile *tile = source->tile;
  const SepPlan *plan = tile->job->plan;
  const SepPlane *plane = get_plane (tile);

  if (row < 0) {
    memset (weights, 0, source->length * sizeof (float));
    return;
  }

  const int height = sep_field_height (tile->layout->height, plan->n_fields, tile->patch->field);
  const int top = row << plane->y_shift;
  const int bottom = MIN (top + plane->y_shift, height - 1);
  const guint8 *const rows[2] = {
    sep_tile_address (tile, &tile->job->input, plan->alpha_plane, top, 0),
    sep_tile_address (tile, &tile->job->input, plan->alpha_plane, bottom, 0),
  };
  const int first = source->first;

  if (plane->channels[0].x_shift == 0) {
    for (int i = source->inner_start; i < source->inner_end; i++)
      weights[i] = mean_alpha (rows, first + i, first + i);
  } else {
    const int width = tile->layout->width;
    const int whole_end = MIN (source->inner_end, width / 2 - first);

    for (int i = source->inner_start; i < whole_end; i++)
      weights[i] = mean_alpha (rows, 2 * (first + i), 2 * (first + i) + 1);
    if (whole_end < source->inner_end)
      weights[whole_end] = mean_alpha (rows, width - 1, width - 1);
  }
  extend_weights (source, rows, weights, 0, source->inner_start);
  extend_weights (source, rows, weights, source->inner_end, source->length);
}
