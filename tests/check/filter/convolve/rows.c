/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compares a table of row functions with plain C on seeded data. It needs only the C library, so
 * that .ci/run can build it on SIMDe for instructions that this processor lacks.
 *
 * Tests the fastest table that the processor has, or the one that -DTABLE= names. */
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "filter/convolve/cpu/rows.h"

#ifndef TABLE
#define TABLE *sep_rows_select (sep_cpu_get_features ())
#endif

#define N_CASES 1500
#define MAX_WIDTH (4 * SEP_BLOCK)
#define MAX_TAPS 48
#define MAX_DEEP_TAPS (2 * SEP_DEEP_MAX_RADIUS + 1)
#define MAX_PAIRS (MAX_TAPS / 2)
#define LINE (MAX_WIDTH + 4 * MAX_TAPS + SEP_BLOCK)
#define EXIT_SKIPPED 77

/* All that one case computes. Only the first n samples of each are compared. */
typedef struct {
  uint8_t rounded[2][MAX_WIDTH];
  float fixed_levels[2][MAX_WIDTH];
  float float_levels[2][MAX_WIDTH];
  uint16_t deep_words[2][MAX_WIDTH];
  float deep_levels[2][MAX_WIDTH];
  float reduced[SEP_SUPPORT][MAX_WIDTH];
  float smoothed[SEP_SMOOTHED_ROWS][MAX_WIDTH];
  float coverage[MAX_WIDTH];
  int keys[SEP_SUBTILE_HEIGHT][SEP_SUBTILE_WIDTH];
  int bounds[MAX_WIDTH];
  int greatest;
  uint16_t packed[MAX_WIDTH], combined[MAX_WIDTH];
} Results;

typedef struct {
  const SepRowFunctions *functions;
  unsigned short state[3];
  int n;
  Results results;
} Run;

static int
draw (Run *run, int low, int high)
{
  return low + (int) (nrand48 (run->state) % (high - low + 1));
}

/* Noise, or only the extremes, which drive the sums furthest. */
static void
draw_bytes (Run *run, uint8_t *bytes, int n)
{
  const int extremes = draw (run, 0, 1);

  for (int i = 0; i < n; i++)
    bytes[i] = extremes ? draw (run, 0, 1) * UINT8_MAX : draw (run, 0, UINT8_MAX);
}

/* The magnitudes of `count` such taps sum to at most 1.9, which the fixed arithmetic has room for.
 */
static int16_t
draw_tap (Run *run, int bits, int count)
{
  const int limit = sep_clamp ((int) (1.9 * (1 << bits) / count), 0, INT16_MAX);

  return (int16_t) draw (run, -limit / 3, limit);
}

static void
run_fixed (Run *run)
{
  int16_t row_list[MAX_TAPS / 2 + 1][2][2] = { 0 };
  int16_t late_list[MAX_TAPS / 2 + 1][2][2] = { 0 };
  int16_t column_list[MAX_TAPS + 1] = { 0 };
  SepRowTaps rows = { .fixed = row_list, .late = late_list };
  SepColumnTaps columns = { .fixed = column_list };
  alignas (64) int16_t ring[MAX_PAIRS][2 * MAX_WIDTH];
  void *pairs[MAX_PAIRS];
  Results *results = &run->results;

  rows.count = draw (run, 1, MAX_TAPS);
  rows.step = draw (run, 1, 4);
  for (int parity = 0; parity < 2; parity++) {
    const bool own = parity == 0 || rows.step % 2 == 0;

    rows.bits[parity] = own ? draw (run, 8, 22) : rows.bits[0];
    for (int k = 0; k < rows.count; k++) {
      const int tap =
          own ? draw_tap (run, rows.bits[parity], rows.count) : row_list[k / 2][0][k % 2];

      sep_row_taps_set_fixed (&rows, k, parity, (int16_t) tap);
    }
  }
  columns.n_pairs = draw (run, 1, MAX_PAIRS);
  columns.bits = draw (run, 8, 15);
  for (int k = 1; k < 2 * columns.n_pairs; k++)
    column_list[k] = draw_tap (run, columns.bits, 2 * columns.n_pairs - 1);

  /* No more than the row pass may touch, so that AddressSanitizer sees the rest. */
  const int length = sep_whole_blocks (run->n) + (rows.count - 1) * rows.step + SEP_BLOCK;
  uint8_t *lines[2] = { malloc (length), malloc (length) };
  void *scratch = calloc (length, 8);
  const SepLinePair in = { { lines[0], lines[1] }, { lines[0], lines[1] } };

  for (int j = 0; j < columns.n_pairs; j++) {
    draw_bytes (run, lines[0], length);
    draw_bytes (run, lines[1], length);
    pairs[j] = ring[j];
    run->functions->fixed_rows (&rows, &in, scratch, ring[j], run->n);
  }
  free (scratch);
  free (lines[0]);
  free (lines[1]);
  run->functions->fixed_columns (
      &columns, pairs, (uint8_t *[]){ results->rounded[0], results->rounded[1] }, run->n);
  run->functions->fixed_levels (&columns, pairs,
      (float *[]){ results->fixed_levels[0], results->fixed_levels[1] }, (SepRange){ 0, run->n },
      run->n);
}

static void
run_float (Run *run, const SepCombine *combine)
{
  float row_list[MAX_TAPS][2];
  float column_list[MAX_TAPS + 1] = { 0 };
  SepRowTaps rows = { .real = row_list };
  SepColumnTaps columns = { .real = column_list };
  float ring[MAX_PAIRS][2 * MAX_WIDTH];
  float levels[LINE];
  float weights[LINE];
  uint8_t words[2 * LINE];
  void *pairs[MAX_PAIRS];
  Results *results = &run->results;

  rows.count = draw (run, 1, MAX_TAPS / 4);
  rows.step = draw (run, 1, 4);
  for (int k = 0; k < 2 * rows.count; k++)
    row_list[k / 2][k % 2] = (float) draw (run, -300, 1300) / 500 / (float) rows.count;
  columns.n_pairs = draw (run, 1, MAX_PAIRS / 4);
  for (int k = 1; k < 2 * columns.n_pairs; k++)
    column_list[k] = (float) draw (run, -300, 1300) / 1000 / (float) columns.n_pairs;

  for (int r = 0; r < 2 * columns.n_pairs; r++) {
    draw_bytes (run, words, sizeof words);
    run->functions->unpack (combine, words, levels, LINE);
    if (draw (run, 0, 9) == 0) {
      run->functions->spread_alpha (levels, draw (run, 0, 3), weights, LINE);
      run->functions->weigh (levels, weights, LINE);
    } else if (draw (run, 0, 9) == 0) {
      run->functions->premultiply (words, draw (run, 0, 3), (uint8_t *) weights, levels, LINE);
    }
    pairs[r / 2] = ring[r / 2];
    run->functions->float_row (
        &rows, levels, ring[r / 2] + r % 2 * sep_whole_blocks (run->n), run->n);
  }
  run->functions->float_columns (
      &columns, pairs, (float *[]){ results->float_levels[0], results->float_levels[1] }, run->n);
  run->functions->unweigh (combine, words, results->fixed_levels[0], draw (run, -1, 3),
      results->float_levels[1], run->n);
}

/* Their magnitudes sum to at most 2^bits. Most lists are symmetric, and so may be folded. */
static void
draw_deep_taps (Run *run, SepDeepTaps *deep, int32_t *taps, int bits)
{
  const int count = draw (run, 1, draw (run, 0, 9) == 0 ? MAX_DEEP_TAPS : MAX_TAPS / 2);
  const int limit = sep_clamp ((1 << bits) / count, 0, deep->pass.bytes == 2 ? 0x7F7F : 0x7F7F7F);
  const int least = draw (run, 0, 1) ? limit - limit / 8 : -limit / 3;
  const bool symmetric = draw (run, 0, 3) > 0;
  /* Then all low parts are as large as they can be. */
  const int low_mask = deep->pass.bytes == 3 && draw (run, 0, 1) ? 0xFFF : 0;

  for (int k = 0; k < count; k++) {
    const int tap = (draw (run, least, limit) & ~low_mask) | low_mask / 2;

    taps[k] = symmetric && 2 * k >= count ? taps[count - 1 - k] : tap;
  }
  deep->taps = taps;
  deep->count = count;
}

/* The shifts and biases are those of a blur whose taps sum to as much as they may. */
static void
run_deep (Run *run)
{
  static const int depths[] = { 10, 12, 16 };
  const int depth = depths[draw (run, 0, 2)];
  const int bytes = depth == 16 ? 3 : draw (run, 2, 3);
  const int row_bits = bytes == 2 ? 21 : 27;
  const int column_bits = bytes == 2 ? 18 : 27;
  const int total_bits = column_bits + 15 - depth - 8 * (bytes - 1);
  SepDeepTaps rows = { .max_level = (1 << depth) - 1, .step = 1 << draw (run, 0, 2) };
  int32_t lists[2][MAX_DEEP_TAPS];
  alignas (64) int16_t ring[SEP_MAX_COUPLES][4 * MAX_WIDTH];
  void *pairs[SEP_MAX_COUPLES];
  Results *results = &run->results;

  rows.word_shift = draw (run, 0, 1) * (16 - depth);

  SepDeepTaps columns = rows;
  const int row_drop = 16 * (bytes - 2);
  const int lift = 31 - depth - row_bits + row_drop;

  /* Two bytes at 12 bits leave room for smaller taps only. */
  rows.pass = (SepDeepPass){ bytes, row_drop, lift > 0 ? lift : 0, -(1 << 30) };
  columns.pass = (SepDeepPass){ bytes, 8 * (bytes - 1), total_bits, 1 << (total_bits + depth - 1) };
  draw_deep_taps (run, &rows, lists[0], row_bits + (lift < 0 ? lift : 0));
  draw_deep_taps (run, &columns, lists[1], column_bits);
  sep_deep_taps_couple_rows (&rows);
  sep_deep_taps_couple_columns (&columns, &rows);

  const int length = sep_whole_blocks (run->n) + (rows.count - 1) * rows.step + SEP_BLOCK;
  uint8_t *lines[2] = { calloc (length, 2), calloc (length, 2) };
  void *scratch = calloc (length, 8);
  const SepLinePair in = { { lines[0], lines[1] }, { lines[0], lines[1] } };
  /* A flat picture drives the low sums furthest. */
  const int flat = draw (run, -4, 1);

  for (int j = 0; j <= columns.count / 2; j++) {
    for (int row = 0; row < 2; row++) {
      if (flat >= 0)
        memset (lines[row], flat * UINT8_MAX, length * sizeof (uint16_t));
      else
        draw_bytes (run, lines[row], 2 * length);
    }
    pairs[j] = ring[j];
    run->functions->deep_rows (&rows, &in, scratch, ring[j], run->n);
  }
  free (scratch);
  free (lines[0]);
  free (lines[1]);
  run->functions->deep_columns (&columns, pairs,
      (uint8_t *[]){ (uint8_t *) results->deep_words[0], (uint8_t *) results->deep_words[1] },
      run->n);
  run->functions->deep_levels (&columns, pairs,
      (float *[]){ results->deep_levels[0], results->deep_levels[1] }, (SepRange){ 0, run->n },
      run->n);
}

/* The reduced rows are smoothed, in any order. */
static void
run_multirate (Run *run)
{
  SepResampler resampler = { .fine = 1 << draw (run, 0, 3) };
  SepFineLines in = { .kind = draw (run, SEP_SAMPLES_BYTES, SEP_SAMPLES_FLOATS) };
  uint8_t words[SEP_MAX_FINE][2 * MAX_WIDTH];
  float taps[SEP_GROUP_TAPS];
  SepTapGroup group = { .taps = taps, .count = draw (run, 1, SEP_GROUP_TAPS) };
  float *reduced[SEP_SUPPORT];
  float *smoothed[SEP_SMOOTHED_ROWS];
  Results *results = &run->results;

  in.alpha_channel = draw (run, 0, 3);
  in.shift = in.kind == SEP_SAMPLES_WORDS ? draw (run, 0, 6) : 0;
  for (int p = 0; p < resampler.fine; p++) {
    draw_bytes (run, words[p], sizeof words[p]);
    in.lines[p] = in.next[p] =
        in.kind == SEP_SAMPLES_FLOATS ? (uint8_t *) results->fixed_levels[p % 2] : words[p];
    for (int k = 0; k < SEP_SUPPORT; k++)
      resampler.reduce[p][k] = (float) draw (run, 0, 1000) / 3001;
  }
  for (int k = 0; k < SEP_SUPPORT; k++)
    reduced[k] = results->reduced[k];
  for (int twice = 0; twice < 2; twice++)
    run->functions->reduce_columns (&resampler, &in, reduced, run->n);

  group.spacing = draw (run, 1, group.count);
  for (int t = 0; t < group.count; t++)
    taps[t] = (float) draw (run, 0, 1000) / 7001;
  for (int r = 0; r < SEP_SMOOTHED_ROWS * SEP_GROUP_TAPS; r++)
    group.rows[r] = reduced[draw (run, 0, SEP_SUPPORT - 1)];
  for (int r = 0; r < SEP_SMOOTHED_ROWS; r++)
    smoothed[r] = results->smoothed[r];
  for (int twice = 0; twice < 2; twice++, group.adds = true)
    run->functions->smooth_columns (&group, smoothed, run->n);
}

static SepRect
draw_rect (Run *run)
{
  SepRect rect = { .left = draw (run, 0, 60) };

  rect.top = draw (run, 0, 60);
  rect.right = rect.left + draw (run, 0, 40);
  rect.bottom = rect.top + draw (run, 0, 40);
  return rect;
}

static void
run_search (Run *run, const SepCombine *combine)
{
  int x[SEP_SUBTILE_WIDTH];
  int x_shift[SEP_SUBTILE_WIDTH];
  SepRect rects[MAX_WIDTH];
  Results *results = &run->results;
  const SepSubtile subtile = { x, x_shift, draw (run, 0, 80), results->keys[0], SEP_SUBTILE_WIDTH };

  for (int i = 0; i < SEP_SUBTILE_WIDTH; i++) {
    x_shift[i] = i % 2;
    x[i] = (40 + i) >> x_shift[i];
    for (int r = 0; r < SEP_SUBTILE_HEIGHT; r++)
      results->keys[r][i] = combine->ramp_end << SEP_KEY_SHIFT;
  }
  for (int i = 0; i < run->n; i++)
    rects[i] = draw_rect (run);
  for (int group = 1; group <= 3; group++) {
    const SepRect rect = draw_rect (run);
    SepBox box = { rect.left, rect.top, rect.right, rect.bottom, .group = group };

    if (draw (run, 0, 1)) {
      box.centre_x = (float) (rect.left + rect.right + 1) / 2;
      box.centre_y = (float) (rect.top + rect.bottom + 1) / 2;
      box.x_scale = 2 / (float) (rect.right - rect.left + 1);
      box.y_scale = 2 / (float) (rect.bottom - rect.top + 1);
    }
    run->functions->bound (&box, rects, results->bounds, run->n);
    results->greatest = run->functions->approach (combine, &box, &subtile);
  }
}

static void
run_combine (Run *run, const SepCombine *combine)
{
  int distance[MAX_WIDTH];
  float selected[MAX_WIDTH];
  uint8_t channels[MAX_WIDTH];
  uint8_t words[2 * MAX_WIDTH];
  Results *results = &run->results;

  for (int i = 0; i < run->n; i++) {
    distance[i] = sep_clamp (draw (run, -300, 1000), 0, SEP_FAR_DISTANCE);
    selected[i] = draw (run, 0, 5) > 0;
    channels[i] = i % SEP_MAX_CHANNELS;
  }
  run->functions->cover (
      combine, distance, (float[MAX_WIDTH]){ 0 }, selected, results->coverage, run->n);
  run->functions->cover_flat (
      combine, distance[0], (float[MAX_WIDTH]){ 0 }, selected, results->coverage, run->n / 4);

  draw_bytes (run, words, sizeof words);
  run->functions->pack (combine, results->float_levels[0], (uint8_t *) results->packed, run->n);
  run->functions->combine (combine, channels, words, results->float_levels[0],
      draw (run, 0, 2) > 0 ? results->coverage : NULL, (uint8_t *) results->combined, run->n);
}

static void
run_case (Run *run, const SepRowFunctions *functions, int seed)
{
  static const SepCombine depths[] = { { .max_level = 255 }, { .max_level = 1023, .shift = 6 },
    { .max_level = 65535 } };
  SepCombine combine = depths[seed % 3];

  *run = (Run){ .functions = functions, .state = { 0x330E, seed, seed * 40503 } };
  run->n = draw (run, 1, MAX_WIDTH);
  combine.area = draw (run, SEP_AREA_WHOLE, SEP_AREA_OUTSIDE);
  combine.ramp_end = draw (run, 1, 900);
  combine.sharpen = seed % 2 ? 0 : (float) draw (run, 1, 300) / 100;
  combine.threshold = (float) draw (run, 0, combine.max_level / 4);
  combine.offset = (float) draw (run, -200, 200) / 10;
  combine.chroma = draw (run, 0, 1) * draw (run, 0, 15);
  combine.chroma_bias = (float) draw (run, -200, 200);
  combine.conceals = draw (run, 0, 1);
  for (int c = 0; c < SEP_MAX_CHANNELS; c++)
    combine.colour[c] = draw (run, 0, combine.max_level);

  run_fixed (run);
  run_float (run, &combine);
  run_deep (run);
  run_multirate (run);
  run_search (run, &combine);
  run_combine (run, &combine);
}

#define SAME(member) \
  (memcmp (expected->member, actual->member, n * sizeof (expected->member[0])) == 0)

static const char *
find_difference (const Results *expected, const Results *actual, int n)
{
  /* NOLINTBEGIN(bugprone-suspicious-memory-comparison): floats must match bit for bit */
  if (!SAME (rounded[0]) || !SAME (rounded[1]))
    return "the fixed arithmetic's samples";
  if (!SAME (fixed_levels[0]) || !SAME (fixed_levels[1]))
    return "the fixed arithmetic's levels";
  if (!SAME (float_levels[0]) || !SAME (float_levels[1]))
    return "the float arithmetic's levels";
  if (!SAME (deep_words[0]) || !SAME (deep_words[1]))
    return "the deep arithmetic's samples";
  if (!SAME (deep_levels[0]) || !SAME (deep_levels[1]))
    return "the deep arithmetic's levels";
  for (int r = 0; r < SEP_SMOOTHED_ROWS; r++)
    if (!SAME (reduced[r % SEP_SUPPORT]) || !SAME (smoothed[r]))
      return "the multi-rate arithmetic's rows";
  if (!SAME (bounds) || expected->greatest != actual->greatest ||
      memcmp (expected->keys, actual->keys, sizeof expected->keys) != 0)
    return "the nearest boxes";
  if (!SAME (coverage))
    return "the boxes' ramps";
  if (!SAME (packed) || !SAME (combined))
    return "the output words";
  /* NOLINTEND(bugprone-suspicious-memory-comparison) */
  return NULL;
}

int
main (void)
{
  const SepRowFunctions *tested = &TABLE;

  if (tested == &sep_rows_c) {
    puts ("Skipped, this processor runs only plain C");
    return EXIT_SKIPPED;
  }
  for (int seed = 0; seed < N_CASES; seed++) {
    Run expected;
    Run actual;
    const char *difference;

    run_case (&expected, &sep_rows_c, seed);
    run_case (&actual, tested, seed);
    difference = find_difference (&expected.results, &actual.results, expected.n);
    if (difference != NULL) {
      printf ("%s, seed %d, %d samples: %s differ\n", tested->name, seed, expected.n, difference);
      return EXIT_FAILURE;
    }
  }
  printf ("%s equals plain C in %d cases\n", tested->name, N_CASES);
  return EXIT_SUCCESS;
}
