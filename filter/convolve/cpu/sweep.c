/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/sweep.h"

#include <string.h>

/* Tiles are as wide as keeps the ring within this, but never under SEP_TILE_UNIT. */
#define RING_TARGET_BYTES (256 * 1024)

#define MAX_PAIRS (SEP_MAX_RADIUS + 1)
/* The chroma taps of YUY2 are spread to the luma's step, which doubles their number. */
#define MAX_ROW_TAPS (2 * SEP_MAX_TAPS)

struct SepSweep {
  const SepTile *tile;
  SepSource *source;
  SepWriter *writer;

  SepRowTaps row_taps;
  gint16 row_fixed[MAX_ROW_TAPS / 2 + 1][2][2];
  gint16 row_late[MAX_ROW_TAPS / 2 + 1][2][2];
  float row_real[MAX_ROW_TAPS][2];
  SepColumnTaps column_taps;
  gint16 column_fixed[2 * MAX_PAIRS + 1];
  float column_real[2 * MAX_PAIRS + 1];
  SepCoupleSum deep_rows, deep_columns;
  void *deep_couples[SEP_MAX_COUPLES]; /* the row pass's list, within `couples` */

  /* Each ring is listed twice over, so that its pairs are in order from any start. */
  void *pairs[SEP_N_SIGNALS][2 * MAX_PAIRS];
  gsize pair_bytes;
  int newest_rows[2];

  SEP_ALIGNED guint8 couples[SEP_MAX_LINE * 8];
  SEP_ALIGNED float lines[SEP_N_SIGNALS][SEP_MAX_LINE];
  SEP_ALIGNED float results[SEP_N_SIGNALS][2][SEP_MAX_TILE_WIDTH];
  SEP_ALIGNED float group_sums[2][SEP_MAX_TILE_WIDTH];
  SEP_ALIGNED guint32 totals[2][SEP_MAX_TILE_WIDTH];
  SEP_ALIGNED guint8 rounded[2][SEP_MAX_TILE_WIDTH];
  SEP_ALIGNED guint8
      ring[(sizeof (float[2][SEP_TILE_UNIT]) + SEP_CACHE_LINE) * MAX_PAIRS * SEP_N_SIGNALS];
};

gsize
sep_sweep_get_size (void)
{
  return sizeof (SepSweep);
}

static int
count_pairs (const SepPatch *patch)
{
  return patch->column_taps->count / 2 + 1;
}

/* For one column of one pair. */
static int
count_pair_bytes (const SepPatch *patch)
{
  return patch->arithmetic == SEP_ARITHMETIC_FIXED || patch->arithmetic == SEP_ARITHMETIC_DEEP
      ? sizeof (gint16[2])
      : sizeof (float[2]);
}

/* A second ring holds the weights, or the deep intermediate's third bytes. */
static int
count_rings (const SepTile *tile)
{
  return tile->patch->arithmetic == SEP_ARITHMETIC_DEEP
      ? tile->patch->column_taps->deep.bytes - 1
      : sep_patch_count_signals (tile->patch, tile->layout);
}

/* The deep arithmetic keeps a row's even pixels apart from its odd ones, each in so many places. */
static int
count_half_row (const SepTile *tile)
{
  const int step = sep_tile_get_plane (tile)->n_channels;

  return sep_whole_blocks (sep_divide_up (tile->width, 2 * step) * step);
}

int
sep_sweep_get_unit (const SepPatch *patch)
{
  return patch->arithmetic == SEP_ARITHMETIC_DEEP ? 2 * SEP_TILE_UNIT : SEP_TILE_UNIT;
}

int
sep_sweep_get_max_width (const SepPatch *patch)
{
  const int rings = patch->arithmetic == SEP_ARITHMETIC_DEEP ? patch->column_taps->deep.bytes - 1
      : patch->weights                                       ? SEP_N_SIGNALS
                                                             : 1;
  const int width = RING_TARGET_BYTES / (rings * count_pairs (patch) * count_pair_bytes (patch));
  const int unit = sep_sweep_get_unit (patch);

  return CLAMP (width / unit * unit, unit, SEP_MAX_TILE_WIDTH);
}

/* Lays the taps of even and odd samples over one step, and starts the source on their reach. */
static void
prepare_rows (SepSweep *sweep)
{
  const SepPatch *patch = sweep->tile->patch;
  const SepPlane *plane = &sweep->tile->layout->planes[patch->plane];
  const int channels[2] = { 0, 1 % plane->n_channels };
  const int step = MIN (plane->channels[0].step, plane->channels[channels[1]].step);
  SepRowTaps *rows = &sweep->row_taps;
  int before = 0;
  int after = 0;

  for (int parity = 0; parity < 2; parity++) {
    const SepTaps *taps = patch->row_taps[channels[parity]];
    const int spacing = plane->channels[channels[parity]].step / step;

    before = MAX (before, taps->before * spacing);
    after = MAX (after, (taps->count - 1 - taps->before) * spacing);
    if (patch->arithmetic == SEP_ARITHMETIC_FIXED)
      rows->bits[parity] = taps->bits;
  }
  rows->step = step;
  rows->count = before + 1 + after;
  memset (rows->fixed, 0, (rows->count / 2 + 1) * sizeof (rows->fixed[0]));
  memset (rows->late, 0, (rows->count / 2 + 1) * sizeof (rows->late[0]));
  memset (rows->real, 0, rows->count * sizeof (rows->real[0]));

  for (int parity = 0; parity < 2; parity++) {
    const SepTaps *taps = patch->row_taps[channels[parity]];
    const int spacing = plane->channels[channels[parity]].step / step;

    for (int k = 0; k < taps->count; k++) {
      const int place = before + (k - taps->before) * spacing;

      if (patch->arithmetic == SEP_ARITHMETIC_FIXED)
        sep_row_taps_set_fixed (rows, place, parity, (gint16) taps->fixed[k]);
      else
        rows->real[place][parity] = taps->real[k];
    }
  }
  sep_source_init (sweep->source, sweep->tile, before * step, after * step);
}

static void
prepare_columns (SepSweep *sweep)
{
  const SepPatch *patch = sweep->tile->patch;
  const SepTaps *taps = patch->column_taps;
  SepColumnTaps *columns = &sweep->column_taps;
  guint8 *next = sweep->ring;

  columns->n_pairs = count_pairs (patch);
  for (int k = 0; k < 2 * columns->n_pairs; k++) {
    if (patch->arithmetic == SEP_ARITHMETIC_FIXED)
      columns->fixed[k + 1] = (gint16) (k < taps->count ? taps->fixed[k] : 0);
    else
      columns->real[k + 1] = k < taps->count ? taps->real[k] : 0;
  }
  if (patch->arithmetic == SEP_ARITHMETIC_FIXED)
    columns->bits = taps->bits;

  sweep->pair_bytes = (gsize) count_pair_bytes (patch) *
      (patch->arithmetic == SEP_ARITHMETIC_DEEP ? 2 * count_half_row (sweep->tile)
                                                : sep_whole_blocks (sweep->tile->width));
  for (int signal = 0; signal < count_rings (sweep->tile); signal++) {
    for (int j = 0; j < columns->n_pairs; j++) {
      sweep->pairs[signal][j] = sweep->pairs[signal][j + columns->n_pairs] = next;
      /* An odd number of cache lines, so that a column does not crowd into a few cache sets. */
      next += sweep->pair_bytes + SEP_CACHE_LINE;
    }
  }
}

static gboolean
sums_in_groups (const SepTile *tile)
{
  return tile->patch->arithmetic == SEP_ARITHMETIC_FLOAT && tile->layout->depth == 16;
}

static void
add_row (float *restrict sums, const float *restrict more, int n)
{
  for (int i = 0; i < sep_whole_blocks (n); i++)
    sums[i] += more[i];
}

static void
sum_row_groups (SepSweep *sweep, const float *in, float *out)
{
  const SepRowTaps *taps = &sweep->row_taps;
  const int n = sweep->tile->width;

  memset (out, 0, sep_whole_blocks (n) * sizeof (float));
  for (int first = 0; first < taps->count; first += SEP_GROUP_TAPS) {
    const SepRowTaps group = { .count = MIN (taps->count - first, SEP_GROUP_TAPS),
      .step = taps->step,
      .real = taps->real + first };

    sweep->tile->functions->float_row (
        &group, in + (ptrdiff_t) first * taps->step, sweep->group_sums[0], n);
    add_row (out, sweep->group_sums[0], n);
  }
}

static void
sum_column_groups (SepSweep *sweep, void *const *pairs, float *const out[2])
{
  const SepTaps *taps = sweep->tile->patch->column_taps;
  float *const sums[2] = { sweep->group_sums[0], sweep->group_sums[1] };
  const int n = sweep->tile->width;

  for (int r = 0; r < 2; r++)
    memset (out[r], 0, sep_whole_blocks (n) * sizeof (float));
  for (int first = 0; first < taps->count; first += SEP_GROUP_TAPS) {
    const int count = MIN (taps->count - first, SEP_GROUP_TAPS);
    float padded[SEP_GROUP_TAPS + 3] = { 0 };
    const SepColumnTaps group = { .n_pairs = count / 2 + 1, .real = padded };

    memcpy (padded + 1, taps->real + first, count * sizeof (float));
    sweep->tile->functions->float_columns (&group, pairs + first / 2, sums, n);
    for (int r = 0; r < 2; r++)
      add_row (out[r], sums[r], n);
  }
}

static void
filter_float_row (SepSweep *sweep, int row, int slot, int offset)
{
  const SepTile *tile = sweep->tile;

  sep_source_read_signals (sweep->source, row, sweep->lines[SEP_LEVELS], sweep->lines[SEP_WEIGHTS]);
  for (int signal = 0; signal < sep_patch_count_signals (tile->patch, tile->layout); signal++) {
    float *out = (float *) sweep->pairs[signal][slot] + offset;

    if (sums_in_groups (tile))
      sum_row_groups (sweep, sweep->lines[signal], out);
    else
      tile->functions->float_row (&sweep->row_taps, sweep->lines[signal], out, tile->width);
  }
}

static void
prepare_deep (SepSweep *sweep)
{
  const SepTile *tile = sweep->tile;
  const SepTaps *rows = tile->patch->row_taps[0];
  const SepTaps *columns = tile->patch->column_taps;

  sep_couple_sum_init_rows (
      &sweep->deep_rows, &rows->deep, rows->fixed, rows->count, tile->layout->depth);
  sep_couple_sum_init_columns (
      &sweep->deep_columns, &columns->deep, columns->fixed, columns->count);
  for (ptrdiff_t j = 0; j <= rows->count / 2; j++)
    sweep->deep_couples[j] = (guint32 *) sweep->couples + j * sweep->row_taps.step;
}

static void
filter_deep_rows (SepSweep *sweep, const int rows[2], int slot)
{
  const SepTile *tile = sweep->tile;
  const int half = count_half_row (tile);

  for (int r = 0; r < 2; r++) {
    tile->functions->couple_pixels (sep_tile_get_combine (tile),
        sep_source_read (sweep->source, rows[r], 0), sweep->row_taps.step, sweep->couples,
        sweep->source->length);
    tile->functions->sum_couples (&sweep->deep_rows, (void *const *[2]){ sweep->deep_couples },
        (guint32 *[]){ sweep->totals[r], sweep->totals[r] + half }, half);
  }
  tile->functions->couple_rows (&tile->patch->row_taps[0]->deep, sweep->totals[0], sweep->totals[1],
      sweep->pairs[0][slot], sweep->pairs[1][slot], 2 * half);
}

/* Runs the row pass on rows y and y + 1, into a slot of the ring. */
static void
fill_slot (SepSweep *sweep, int y, int slot)
{
  const SepTile *tile = sweep->tile;
  const int n_pairs = sweep->column_taps.n_pairs;
  const int rows[2] = { sep_source_find_row (sweep->source, y),
    sep_source_find_row (sweep->source, y + 1) };

  /* Beyond a clamped or black border, each pair is like the one before. */
  if (memcmp (rows, sweep->newest_rows, sizeof rows) == 0) {
    for (int signal = 0; signal < count_rings (tile); signal++)
      memmove (
          sweep->pairs[signal][slot], sweep->pairs[signal][slot + n_pairs - 1], sweep->pair_bytes);
  } else if (tile->patch->arithmetic == SEP_ARITHMETIC_FIXED) {
    SepLinePair in;

    for (int r = 0; r < 2; r++) {
      const int next = sep_source_find_row (sweep->source, y + 2 + r);

      in.lines[r] = sep_source_read (sweep->source, rows[r], r);
      in.next[r] =
          sep_tile_address (tile, &tile->job->input, tile->patch->plane, MAX (next, 0), tile->left);
    }

    tile->functions->fixed_rows (
        &sweep->row_taps, &in, sweep->couples, sweep->pairs[SEP_LEVELS][slot], tile->width);
  } else if (tile->patch->arithmetic == SEP_ARITHMETIC_DEEP) {
    for (int r = 0; r < 2; r++)
      sep_source_prefetch (sweep->source, sep_source_find_row (sweep->source, y + 2 + r));
    filter_deep_rows (sweep, rows, slot);
  } else {
    filter_float_row (sweep, rows[0], slot, 0);
    filter_float_row (sweep, rows[1], slot, sep_whole_blocks (tile->width));
  }
  memcpy (sweep->newest_rows, rows, sizeof rows);
}

static guint8 *
get_output (const SepTile *tile, int y)
{
  return sep_tile_address (tile, &tile->job->output, tile->patch->plane, y, tile->left);
}

/* The plain blur of 8-bit samples goes straight into the frame, where whole blocks fit there. */
static void
write_rounded (SepSweep *sweep, int y, int oldest)
{
  const SepTile *tile = sweep->tile;
  const int n_rows = MIN (tile->bottom - y, 2);
  const gboolean direct = n_rows == 2 && tile->width % SEP_BLOCK == 0;
  guint8 *const out[2] = { direct ? get_output (tile, y) : sweep->rounded[0],
    direct ? get_output (tile, y + 1) : sweep->rounded[1] };

  tile->functions->fixed_columns (
      &sweep->column_taps, sweep->pairs[SEP_LEVELS] + oldest, out, tile->width);
  for (int r = 0; r < n_rows && !direct; r++)
    memcpy (get_output (tile, y + r), out[r], tile->width);
}

/* Runs the column pass only on the blocks that one of the two rows needs. */
static void
write_fixed (SepSweep *sweep, int y, int oldest)
{
  const SepTile *tile = sweep->tile;
  float *const out[2] = { sweep->results[SEP_LEVELS][0], sweep->results[SEP_LEVELS][1] };
  bool done[SEP_MAX_TILE_WIDTH / SEP_BLOCK] = { 0 };

  for (int r = 0; r < MIN (tile->bottom - y, 2); r++) {
    sep_writer_move_to (sweep->writer, y + r);
    for (SepRange part; sep_writer_next_blocks (sweep->writer, &part);) {
      while (part.first < part.end && done[part.first / SEP_BLOCK])
        part.first += SEP_BLOCK;
      tile->functions->fixed_levels (
          &sweep->column_taps, sweep->pairs[SEP_LEVELS] + oldest, out, part, tile->width);
      for (int i = part.first; i < part.end; i += SEP_BLOCK)
        done[i / SEP_BLOCK] = true;
    }
    sep_writer_write (sweep->writer, y + r, out[r], NULL);
  }
}

static void
write_floats (SepSweep *sweep, int y, int oldest)
{
  const SepTile *tile = sweep->tile;

  for (int signal = 0; signal < sep_patch_count_signals (tile->patch, tile->layout); signal++) {
    float *const out[2] = { sweep->results[signal][0], sweep->results[signal][1] };
    void *const *pairs = sweep->pairs[signal] + oldest;

    if (sums_in_groups (tile))
      sum_column_groups (sweep, pairs, out);
    else
      tile->functions->float_columns (&sweep->column_taps, pairs, out, tile->width);
  }
  for (int r = 0; r < MIN (tile->bottom - y, 2); r++) {
    sep_writer_move_to (sweep->writer, y + r);
    sep_writer_write (
        sweep->writer, y + r, sweep->results[SEP_LEVELS][r], sweep->results[SEP_WEIGHTS][r]);
  }
}

static void
write_deep (SepSweep *sweep, int y, int oldest)
{
  const SepTile *tile = sweep->tile;
  const int half = count_half_row (tile);
  const SepDeepPass *pass = &tile->patch->column_taps->deep;
  const SepCombine *combine = sep_tile_get_combine (tile);
  const int step = sweep->row_taps.step;
  float *levels = sweep->results[SEP_LEVELS][0];

  tile->functions->sum_couples (&sweep->deep_columns,
      (void *const *[]){ sweep->pairs[0] + oldest, sweep->pairs[1] + oldest },
      (guint32 *[]){ sweep->totals[0], sweep->totals[1] }, 2 * half);
  for (int r = 0; r < MIN (tile->bottom - y, 2); r++) {
    guint8 *words = 2 * half == tile->width ? get_output (tile, y + r) : (guint8 *) levels;

    if (combine->plain) {
      tile->functions->deep_words (pass, combine, sweep->totals[r], step, words, half);
      if (2 * half != tile->width)
        memcpy (get_output (tile, y + r), words, tile->width * sizeof (guint16));
      continue;
    }
    tile->functions->deep_levels (pass, combine->max_level, sweep->totals[r], step, levels, half);
    sep_writer_move_to (sweep->writer, y + r);
    sep_writer_write (sweep->writer, y + r, levels, NULL);
  }
}

void
sep_sweep_run (SepSweep *sweep, SepSource *source, SepWriter *writer, const SepTile *tile)
{
  const gboolean plain = sep_tile_get_combine (tile)->plain;
  const int n_pairs = count_pairs (tile->patch);
  int next_row = tile->top - tile->patch->column_taps->before;
  int slot = 0;

  sweep->tile = tile;
  sweep->source = source;
  sweep->writer = writer;
  sweep->row_taps =
      (SepRowTaps){ .fixed = sweep->row_fixed, .late = sweep->row_late, .real = sweep->row_real };
  sweep->column_taps = (SepColumnTaps){ .fixed = sweep->column_fixed, .real = sweep->column_real };
  sweep->newest_rows[0] = G_MININT;
  prepare_rows (sweep);
  prepare_columns (sweep);
  if (tile->patch->arithmetic == SEP_ARITHMETIC_DEEP)
    prepare_deep (sweep);
  sep_writer_start (writer, tile);

  for (; slot < n_pairs - 1; slot++, next_row += 2)
    fill_slot (sweep, next_row, slot);
  for (int y = tile->top; y < tile->bottom; y += 2, next_row += 2) {
    fill_slot (sweep, next_row, slot);
    slot = slot + 1 < n_pairs ? slot + 1 : 0;
    if (tile->patch->arithmetic == SEP_ARITHMETIC_DEEP)
      write_deep (sweep, y, slot);
    else if (tile->patch->arithmetic != SEP_ARITHMETIC_FIXED)
      write_floats (sweep, y, slot);
    else if (plain)
      write_rounded (sweep, y, slot);
    else
      write_fixed (sweep, y, slot);
  }
}
