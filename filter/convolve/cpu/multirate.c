/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/multirate.h"

#define LEAD (SEP_SUPPORT - 1)
/* A bundle, and the rows before or after it that are still in use. */
#define MAX_RING_ROWS (SEP_MAX_BUNDLE + LEAD)

/* An odd number of cache lines, so that a column does not crowd into a few cache sets. */
#define PADDING (SEP_BLOCK + SEP_CACHE_LINE / (int) sizeof (float))
#define MAX_WIDTH (SEP_MULTIRATE_TILE_WIDTH + 2 * SEP_BLOCK + PADDING)
/* The reduced samples under a tile and its smoothing taps. At most they are a whole row: the cells
 * of SEP_FILL_CELLS can be that large, but they end with the picture. Only what is needed is
 * touched.
 */
#define MAX_FINE_WIDTH ((SEP_MAX_DIMENSION + 4 * SEP_SUPPORT) * SEP_MAX_CHANNELS)

struct SepMultirate {
  SEP_ALIGNED float lines[SEP_N_SIGNALS][SEP_MAX_FINE][MAX_WIDTH];
  SEP_ALIGNED float ring[SEP_N_SIGNALS][MAX_RING_ROWS][MAX_WIDTH];
  SEP_ALIGNED float wide[MAX_WIDTH * SEP_MAX_BUNDLE];
  SEP_ALIGNED float narrow[MAX_WIDTH * SEP_MAX_BUNDLE];
  SEP_ALIGNED float smoothed[SEP_MAX_BUNDLE][MAX_WIDTH];
  SEP_ALIGNED float fine[MAX_FINE_WIDTH * SEP_MAX_BUNDLE];
};

gsize
sep_multirate_get_size (void)
{
  return sizeof (SepMultirate);
}

/* A channel of a bundle that begins at this column of n_channels samples. */
static SepBundle
get_channel (float *bundle, const SepTile *tile, int channel, int column)
{
  const SepPlane *plane = sep_tile_get_plane (tile);
  const int step = plane->channels[channel].step;

  return (SepBundle){ bundle + (ptrdiff_t) channel * tile->functions->bundle_rows,
    column * (plane->n_channels / step), step };
}

static void
get_ring_rows (
    SepMultirate *work, const SepTile *tile, int signal, int first, float **rows, int count)
{
  const int ring_rows = tile->functions->bundle_rows + LEAD;

  for (int r = 0, index = first % ring_rows; r < count; r++, index++)
    rows[r] = work->ring[signal][index < ring_rows ? index : index - ring_rows];
}

/* Reduces along `count` rows of the ring, from row `first` of the tile, and stores them. */
static void
reduce_bundle (SepMultirate *work, const SepTile *part, const SepReduced *reduced, int signal,
    int first, int count)
{
  const SepPlane *plane = sep_tile_get_plane (part);
  const SepResampler *resampler = part->patch->across[0];
  const SepRange columns = { part->left, part->left + part->width };
  float *rows[SEP_MAX_BUNDLE];

  get_ring_rows (work, part, signal, first + LEAD, rows, part->functions->bundle_rows);
  part->functions->bundle (
      rows, work->wide, (part->width + LEAD) * resampler->fine * plane->n_channels);
  for (int c = 0; c < plane->n_channels; c++) {
    if (sep_is_own_channel (plane, c))
      part->functions->reduce_rows (resampler,
          get_channel (work->wide, part, c, (columns.first - LEAD) * resampler->fine),
          get_channel (work->narrow, part, c, columns.first),
          sep_channel_columns (plane, c, columns));
  }

  for (int r = 0; r < part->functions->bundle_rows; r++) {
    const int row = part->top + first + r - reduced->reduction->rows.first;
    const int column = (columns.first - reduced->reduction->columns.first) * plane->n_channels;

    rows[r] =
        r < count ? reduced->signals[signal] + row * reduced->pitch + column : work->smoothed[r];
  }
  part->functions->unbundle (work->narrow, rows, part->width * plane->n_channels);
}

/* Weights from elsewhere than a pixel's own bytes are applied beforehand. */
static SepSampleKind
get_sample_kind (const SepTile *tile)
{
  if (!tile->patch->weights)
    return tile->layout->sample_bytes == 1 ? SEP_SAMPLES_BYTES : SEP_SAMPLES_WORDS;
  return tile->layout->sample_bytes == 1 &&
          sep_weights_are_own_alpha (tile->patch->weights, sep_tile_get_plane (tile))
      ? SEP_SAMPLES_PIXELS
      : SEP_SAMPLES_FLOATS;
}

/* Adds `fine` rows of the frame to the ring, where row `index` is then complete. */
static void
add_rows (SepMultirate *work, SepSource *source, int reduced_row, int index)
{
  const SepTile *tile = source->tile;
  const SepResampler *down = tile->patch->down;
  SepFineLines in = { get_sample_kind (tile), tile->job->plan->alpha_channel,
    .shift = tile->layout->shift };

  for (int p = 0; p < down->fine; p++) {
    const int y = reduced_row * down->fine + p;
    const int row = sep_source_find_row (source, y);
    const int next = sep_source_find_row (source, y + down->fine);

    if (in.kind == SEP_SAMPLES_FLOATS) {
      sep_source_prefetch (source, next);
      sep_source_read_signals (
          source, row, work->lines[SEP_LEVELS][p], work->lines[SEP_WEIGHTS][p]);
    } else {
      in.lines[p] = sep_source_read (source, row, work->lines[SEP_LEVELS][p]);
      in.next[p] = sep_source_locate (source, next);
    }
  }
  for (int signal = 0; signal < sep_patch_count_signals (tile->patch, tile->layout); signal++) {
    float *rows[SEP_SUPPORT];

    for (int p = 0; in.kind == SEP_SAMPLES_FLOATS && p < down->fine; p++)
      in.lines[p] = (const guint8 *) work->lines[signal][p];
    get_ring_rows (work, tile, signal, index, rows, SEP_SUPPORT);
    tile->functions->reduce_columns (
        down, &in, (float *[]){ rows[3], rows[2], rows[1], rows[0] }, tile->width);
  }
}

void
sep_multirate_reduce (
    SepMultirate *work, SepSource *source, const SepTile *part, const SepReduced *reduced)
{
  const int column_samples = part->patch->across[0]->fine * sep_tile_get_plane (part)->n_channels;
  const int height = part->bottom - part->top;
  SepTile samples = *part;

  samples.left = (part->left - LEAD) * column_samples;
  samples.width = (part->width + LEAD) * column_samples;
  sep_source_init (source, &samples, 0, 0);

  for (int row = -LEAD; row < height; row++) {
    const int count = row % part->functions->bundle_rows + 1;

    add_rows (work, source, part->top + row, row + LEAD);
    if (row >= 0 && (count == part->functions->bundle_rows || row == height - 1))
      for (int signal = 0; signal < sep_patch_count_signals (part->patch, part->layout); signal++)
        reduce_bundle (work, part, reduced, signal, row + 1 - count, count);
  }
}

/* Smooths down n columns of a reduction, into the coarse rows from `top` on. */
static void
smooth_columns (const SepTile *tile, const SepReduced *reduced, const float *samples, int top,
    float *const out[SEP_SMOOTHED_ROWS], int n)
{
  const SepResampler *down = tile->patch->down;
  const SepRange known = reduced->reduction->rows;
  const SepBorder border = reduced->reduction->row_border;

  for (int first = 0; first < down->count; first += SEP_GROUP_TAPS) {
    SepTapGroup group;
    int listed = 0;

    group.taps = down->smooth + first;
    group.count = MIN (down->count - first, SEP_GROUP_TAPS);
    group.spacing = MIN (down->stride, group.count);
    group.adds = first > 0;
    for (int r = 0; r < SEP_SMOOTHED_ROWS; r++) {
      const int start = (top + r) * down->stride + down->offset + first;

      for (int t = listed - r * group.spacing; t < group.count; t++)
        group.rows[listed++] =
            samples + (sep_reduced_index (border, known, start + t) - known.first) * reduced->pitch;
    }
    tile->functions->smooth_columns (&group, out, n);
  }
}

/* Fills work->fine with these columns of a bundle of coarse rows, smoothed down the columns. */
static void
smooth_bundle (SepMultirate *work, const SepTile *tile, const SepReduced *reduced, int signal,
    SepRange columns, SepRange rows)
{
  const int n_channels = sep_tile_get_plane (tile)->n_channels;
  const int width = sep_range_length (columns) * n_channels;
  const float *samples = reduced->signals[signal] +
      (ptrdiff_t) (columns.first - reduced->reduction->columns.first) * n_channels;
  float *smoothed[SEP_MAX_BUNDLE];

  for (int r = 0; r < tile->functions->bundle_rows; r++)
    smoothed[r] = work->smoothed[r];
  for (int i = 0; i < width; i += SEP_MULTIRATE_TILE_WIDTH) {
    const int n = MIN (width - i, SEP_MULTIRATE_TILE_WIDTH);

    for (int r = 0; r < sep_range_length (rows); r += SEP_SMOOTHED_ROWS)
      smooth_columns (tile, reduced, samples + i, rows.first + r, smoothed + r, n);
    tile->functions->bundle (
        smoothed, work->fine + (ptrdiff_t) i * tile->functions->bundle_rows, n);
  }
}

/* Brings a bundle of coarse rows to the tile's width, in the ring. */
static void
expand_bundle (
    SepMultirate *work, const SepTile *tile, const SepReduced *reduced, int signal, SepRange rows)
{
  const SepPlane *plane = sep_tile_get_plane (tile);
  const int right = tile->left + tile->width;
  const SepRange own = { tile->left / plane->n_channels, right / plane->n_channels };
  const SepBorder border = reduced->reduction->column_border;
  const SepRange columns = sep_reduced_sources (border, reduced->reduction->columns,
      sep_patch_reduced_columns (tile->patch, plane, tile->left, right));
  float *ring[SEP_MAX_BUNDLE];

  smooth_bundle (work, tile, reduced, signal, columns, rows);
  for (int c = 0; c < plane->n_channels; c++) {
    const SepResampler *resampler = tile->patch->across[c % 2];
    const SepRange part = sep_patch_coarse_columns (tile->patch, plane, c, tile->left, right);
    const SepBundle coarse = { work->narrow, part.first, 1 };

    if (!sep_is_own_channel (plane, c))
      continue;
    tile->functions->smooth_rows (resampler, get_channel (work->fine, tile, c, columns.first),
        sep_channel_columns (plane, c, columns), border, coarse, part);
    tile->functions->expand_rows (resampler, coarse, get_channel (work->wide, tile, c, own.first),
        sep_channel_columns (plane, c, own));
  }
  get_ring_rows (work, tile, signal, rows.first, ring, tile->functions->bundle_rows);
  tile->functions->unbundle (work->wide, ring, MAX (tile->width, tile->functions->bundle_rows));
}

/* The plain blur of 8-bit samples goes straight into the frame. Writes the rows from y on that
 * share their coarse rows, and returns how many they are. */
static int
write_bytes (SepMultirate *work, const SepTile *tile, int y)
{
  const SepPatch *patch = tile->patch;
  const SepFrame *output = &tile->job->output;
  const int coarse = sep_resampler_coarse (patch->down);
  const SepByteRows rows = { sep_tile_address (tile, output, patch->plane, y, tile->left),
    output->stride[patch->plane] * tile->job->plan->n_fields, tile->width,
    MIN (coarse - y % coarse, tile->bottom - y) };
  float *ring[SEP_SUPPORT];

  get_ring_rows (work, tile, SEP_LEVELS, y / coarse, ring, SEP_SUPPORT);
  tile->functions->expand_bytes (patch->down->expand[y % coarse], ring, &rows);
  return rows.height;
}

/* Expands the ring down to row y. */
static void
write_row (SepMultirate *work, SepWriter *writer, int y)
{
  const SepTile *tile = writer->tile;
  const SepPatch *patch = tile->patch;
  const int coarse = sep_resampler_coarse (patch->down);
  const float *taps = patch->down->expand[y % coarse];
  float *ring[SEP_SUPPORT];

  for (SepRange part; sep_writer_next_blocks (writer, &part);) {
    for (int signal = 0; signal < sep_patch_count_signals (patch, tile->layout); signal++) {
      get_ring_rows (work, tile, signal, y / coarse, ring, SEP_SUPPORT);
      tile->functions->expand_columns (
          taps, ring, patch->weights ? 0 : SEP_HALF, work->lines[signal][0], part);
    }
  }
  sep_writer_write (writer, y, work->lines[SEP_LEVELS][0], work->lines[SEP_WEIGHTS][0]);
}

void
sep_multirate_expand (
    SepMultirate *work, SepWriter *writer, const SepTile *tile, const SepReduced *reduced)
{
  const SepResampler *down = tile->patch->down;
  const int coarse = sep_resampler_coarse (down);
  const int n_signals = sep_patch_count_signals (tile->patch, tile->layout);
  const SepRange needed = sep_coarse_range (coarse, (SepRange){ tile->top, tile->bottom });
  const gboolean plain_bytes = sep_tile_get_combine (tile)->plain &&
      tile->layout->sample_bytes == 1 && !tile->patch->weights;
  int next = needed.first; /* the first coarse row that the ring lacks */

  sep_writer_start (writer, tile);
  for (int y = tile->top; y < tile->bottom; y++) {
    if (!sep_writer_move_to (writer, y))
      continue;
    if (next < y / coarse + SEP_SUPPORT) {
      next = MAX (next, y / coarse);
      for (int signal = 0; signal < n_signals; signal++)
        expand_bundle (work, tile, reduced, signal,
            (SepRange){ next, MIN (next + tile->functions->bundle_rows, needed.end) });
      next += tile->functions->bundle_rows;
    }
    if (plain_bytes)
      y += write_bytes (work, tile, y) - 1;
    else
      write_row (work, writer, y);
  }
}
