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
  SepDeepTaps deep_rows, deep_columns;

  /* Each ring is listed twice over, so that its pairs are in order from any start. */
  void *pairs[SEP_N_SIGNALS][2 * MAX_PAIRS];
  gsize pair_bytes;
  int newest_rows[2];

  SEP_ALIGNED guint8 couples[SEP_MAX_LINE * 8];
  SEP_ALIGNED float lines[SEP_N_SIGNALS][SEP_MAX_LINE];
  SEP_ALIGNED float results[SEP_N_SIGNALS][2][SEP_MAX_TILE_WIDTH];
  SEP_ALIGNED float group_sums[2][SEP_MAX_TILE_WIDTH];
  SEP_ALIGNED guint8 rounded[2][SEP_MAX_TILE_WIDTH * sizeof (guint16)];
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
  if (patch->arithmetic == SEP_ARITHMETIC_DEEP)
    return (patch->column_taps->deep.bytes - 1) * (int) sizeof (gint16[2]);
  return patch->arithmetic == SEP_ARITHMETIC_FIXED ? sizeof (gint16[2]) : sizeof (float[2]);
}

int
sep_sweep_get_max_width (const SepPatch *patch)
{
  const int rings = patch->weights ? SEP_N_SIGNALS : 1;
  const int width = RING_TARGET_BYTES / (rings * count_pairs (patch) * count_pair_bytes (patch));

  return CLAMP (width / SEP_TILE_UNIT * SEP_TILE_UNIT, SEP_TILE_UNIT, SEP_MAX_TILE_WIDTH);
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

  sweep->pair_bytes = (gsize) count_pair_bytes (patch) * sep_whole_blocks (sweep->tile->width);
  for (int signal = 0; signal < sep_patch_count_signals (patch, sweep->tile->layout); signal++) {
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
describe_deep (const SepSweep *sweep, const SepTaps *taps, SepDeepTaps *deep)
{
  deep->pass = taps->deep;
  deep->taps = taps->fixed;
  deep->count = taps->count;
  deep->step = sweep->row_taps.step;
  deep->max_level = sep_tile_get_combine (sweep->tile)->max_level;
  deep->word_shift = sep_tile_get_combine (sweep->tile)->shift;
}

static void
prepare_deep (SepSweep *sweep)
{
  describe_deep (sweep, sweep->tile->patch->row_taps[0], &sweep->deep_rows);
  describe_deep (sweep, sweep->tile->patch->column_taps, &sweep->deep_columns);
  sep_deep_taps_couple_rows (&sweep->deep_rows);
  sep_deep_taps_couple_columns (&sweep->deep_columns, &sweep->deep_rows);
}

static gboolean
is_deep (const SepTile *tile)
{
  return tile->patch->arithmetic == SEP_ARITHMETIC_DEEP;
}

static gboolean
sums_integers (const SepTile *tile)
{
  return tile->patch->arithmetic == SEP_ARITHMETIC_FIXED || is_deep (tile);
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
    for (int signal = 0; signal < sep_patch_count_signals (tile->patch, tile->layout); signal++)
      memmove (
          sweep->pairs[signal][slot], sweep->pairs[signal][slot + n_pairs - 1], sweep->pair_bytes);
  } else if (sums_integers (tile)) {
    gint16 *pair = sweep->pairs[SEP_LEVELS][slot];
    SepLinePair in;

    for (int r = 0; r < 2; r++) {
      in.lines[r] = sep_source_read (sweep->source, rows[r], sweep->lines[r]);
      in.next[r] =
          sep_source_locate (sweep->source, sep_source_find_row (sweep->source, y + 2 + r));
    }

    if (is_deep (tile))
      tile->functions->deep_rows (&sweep->deep_rows, &in, sweep->couples, pair, tile->width);
    else
      tile->functions->fixed_rows (&sweep->row_taps, &in, sweep->couples, pair, tile->width);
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

/* The plain blur goes straight into the frame, where whole blocks fit there. */
static void
write_rounded (SepSweep *sweep, int y, int oldest)
{
  const SepTile *tile = sweep->tile;
  const int n_rows = MIN (tile->bottom - y, 2);
  const gboolean direct = n_rows == 2 && tile->width % SEP_BLOCK == 0;
  guint8 *const out[2] = { direct ? get_output (tile, y) : sweep->rounded[0],
    direct ? get_output (tile, y + 1) : sweep->rounded[1] };
  void *const *pairs = sweep->pairs[SEP_LEVELS] + oldest;

  if (is_deep (tile))
    tile->functions->deep_columns (&sweep->deep_columns, pairs, out, tile->width);
  else
    tile->functions->fixed_columns (&sweep->column_taps, pairs, out, tile->width);
  for (int r = 0; r < n_rows && !direct; r++)
    memcpy (get_output (tile, y + r), out[r], (gsize) tile->width * tile->layout->sample_bytes);
}

/* Runs the column pass only on the blocks that one of the two rows needs. */
static void
write_levels (SepSweep *sweep, int y, int oldest)
{
  const SepTile *tile = sweep->tile;
  float *const out[2] = { sweep->results[SEP_LEVELS][0], sweep->results[SEP_LEVELS][1] };
  void *const *pairs = sweep->pairs[SEP_LEVELS] + oldest;
  bool done[SEP_MAX_TILE_WIDTH / SEP_BLOCK] = { 0 };

  for (int r = 0; r < MIN (tile->bottom - y, 2); r++) {
    sep_writer_move_to (sweep->writer, y + r);
    for (SepRange part; sep_writer_next_blocks (sweep->writer, &part);) {
      while (part.first < part.end && done[part.first / SEP_BLOCK])
        part.first += SEP_BLOCK;
      if (is_deep (tile))
        tile->functions->deep_levels (&sweep->deep_columns, pairs, out, part, tile->width);
      else
        tile->functions->fixed_levels (&sweep->column_taps, pairs, out, part, tile->width);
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
  if (is_deep (tile))
    prepare_deep (sweep);
  sep_writer_start (writer, tile);

  for (; slot < n_pairs - 1; slot++, next_row += 2)
    fill_slot (sweep, next_row, slot);
  for (int y = tile->top; y < tile->bottom; y += 2, next_row += 2) {
    fill_slot (sweep, next_row, slot);
    slot = slot + 1 < n_pairs ? slot + 1 : 0;
    if (!sums_integers (tile))
      write_floats (sweep, y, slot);
    else if (plain)
      write_rounded (sweep, y, slot);
    else
      write_levels (sweep, y, slot);
  }
}
