/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The functions that touch samples, in one table for each instruction set. They know nothing of
 * borders or frames, and are free of GLib so that they can be tested with a bare cross compiler. */
#pragma once

#include <stdbool.h>

#include "filter/convolve/bounds.h"
#include "filter/convolve/cpu/couples.h"
#include "filter/convolve/multirate.h"
#include "filter/cpu/instructions.h"

/* The passes may round their `n` up to a multiple of this, and read as many samples beyond that. */
#define SEP_BLOCK 64

#define SEP_CACHE_LINE 64

/* The multi-rate arithmetic filters along a bundle of rows at once: a table's bundle_rows, which is
 * a multiple of SEP_SMOOTHED_ROWS. Sample i of them all lies at i * bundle_rows. */
#define SEP_MAX_BUNDLE 16
/* It smooths down the columns into so many rows at once. */
#define SEP_SMOOTHED_ROWS 8

/* The taps of the row pass: out[i] is the sum over k < count of tap k * in[i + k * step]. Under an
 * even step, even and odd samples may differ, which lets the luma and chroma of YUY2 share a pass.
 */
typedef struct {
  int count;
  int step; /* 1 to 4 */
  int bits[2]; /* [i % 2] */
  int16_t (*fixed)[2][2]; /* [k / 2][i % 2][k % 2], filled up with 0 to count / 2 + 1 couples */
  int16_t (*late)[2][2]; /* the same, with each tap at k + 1 */
  float (*real)[2]; /* [k][i % 2] */
} SepRowTaps;

/* The taps of the column pass, which makes two rows from n_pairs pairs of rows. Row r weighs
 * tap[r + 1] in the upper and tap[r] in the lower, so the lists begin and end with 0. */
typedef struct {
  int n_pairs;
  int bits;
  int16_t *fixed; /* 2 * n_pairs + 1 */
  float *real;
} SepColumnTaps;

/* A sub-tile is the part of a bin whose distances to a box are measured at once. */
#define SEP_SUBTILE_WIDTH 16
#define SEP_SUBTILE_HEIGHT 8

typedef struct {
  const int *x, *x_shift; /* each column's place on its channel's grid */
  int top;
  int *keys; /* of the nearest boxes yet */
  ptrdiff_t pitch;
} SepSubtile;

/* One channel of a bundle: its sample x lies at (x - first) * step. */
typedef struct {
  float *values;
  int first, step;
} SepBundle;

typedef struct {
  uint8_t *data;
  ptrdiff_t stride;
  int width, height;
} SepByteRows;

/* Two rows for the fixed or the deep row pass. */
typedef struct {
  const uint8_t *lines[2];
  const uint8_t *next[2]; /* will be read next, and are worth fetching into the cache meanwhile */
} SepLinePair;

typedef enum {
  SEP_SAMPLES_BYTES,
  SEP_SAMPLES_PIXELS, /* of four bytes, whose colours are weighted by their alpha */
  SEP_SAMPLES_WORDS,
  SEP_SAMPLES_FLOATS,
} SepSampleKind;

/* The rows of the frame under one reduced row. */
typedef struct {
  SepSampleKind kind;
  int alpha_channel; /* of pixels */
  int shift; /* of words */
  const uint8_t *lines[SEP_MAX_FINE];
  const uint8_t *next[SEP_MAX_FINE]; /* as in SepLinePair, unless the lines are floats */
} SepFineLines;

/* Up to SEP_GROUP_TAPS smoothing taps. For output row r, tap t meets rows[r * spacing + t]. */
typedef struct {
  const float *taps;
  int count, spacing;
  bool adds; /* to the sums of earlier taps */
  const float *rows[SEP_SMOOTHED_ROWS * SEP_GROUP_TAPS];
} SepTapGroup;

typedef struct {
  const char *name;
  int bundle_rows;

  /* Filters two rows into a pair of 2 * n intermediates, in an order that only this table's column
   * functions know. `scratch` holds 8 bytes for each sample that may be read from one row. */
  void (*fixed_rows) (
      const SepRowTaps *taps, const SepLinePair *in, void *scratch, int16_t *pair, int n);
  /* Gives rounded samples. */
  void (*fixed_columns) (
      const SepColumnTaps *taps, void *const *pairs, uint8_t *const out[2], int n);
  /* Gives sep_fixed_level () for a part of the n samples, which begins with a block. */
  void (*fixed_levels) (
      const SepColumnTaps *taps, void *const *pairs, float *const out[2], SepRange part, int n);
  void (*float_row) (const SepRowTaps *taps, const float *in, float *out, int n);
  /* A pair's lower row begins sep_whole_blocks (n) floats after its upper row. */
  void (*float_columns) (const SepColumnTaps *taps, void *const *pairs, float *const out[2], int n);

  /* Like the fixed three, for 16-bit words. Third bytes make a pair twice as long. */
  void (*deep_rows) (
      const SepDeepTaps *taps, const SepLinePair *in, void *scratch, int16_t *pair, int n);
  void (*deep_columns) (const SepDeepTaps *taps, void *const *pairs, uint8_t *const out[2], int n);
  void (*deep_levels) (
      const SepDeepTaps *taps, void *const *pairs, float *const out[2], SepRange part, int n);

  /* Adds `fine` lines to the sums that they belong to. The first of those starts from 0. */
  void (*reduce_columns) (
      const SepResampler *resampler, const SepFineLines *in, float *const sums[SEP_SUPPORT], int n);
  void (*smooth_columns) (const SepTapGroup *group, float *const out[SEP_SMOOTHED_ROWS], int n);
  /* The last pass, as a chain from `start`, which is then subtracted. */
  void (*expand_columns) (
      const float *taps, float *const rows[SEP_SUPPORT], float start, float *out, SepRange part);
  /* The same for a plain blur of 8-bit samples, rounded. Each row has the next taps. */
  void (*expand_bytes) (const float *taps, float *const rows[SEP_SUPPORT], const SepByteRows *out);
  void (*bundle) (float *const *rows, float *bundle, int n);
  void (*unbundle) (const float *bundle, float *const *rows, int n);
  /* These give the samples in `range`. Smoothing reads by sep_reduced_index (). */
  void (*reduce_rows) (const SepResampler *resampler, SepBundle in, SepBundle out, SepRange range);
  void (*smooth_rows) (const SepResampler *resampler, SepBundle in, SepRange known,
      SepBorder border, SepBundle out, SepRange range);
  void (*expand_rows) (const SepResampler *resampler, SepBundle in, SepBundle out, SepRange range);

  /* The rest work sample by sample, on exactly n. Words are 16 bits where max_level exceeds 255. */
  void (*unpack) (const SepCombine *combine, const uint8_t *words, float *levels, int n);
  void (*pack) (const SepCombine *combine, const float *levels, uint8_t *words, int n);
  /* Without `coverage`, all samples are wholly covered. */
  void (*combine) (const SepCombine *combine, const uint8_t *channels, const uint8_t *input,
      const float *filtered, const float *coverage, uint8_t *output, int n);
  /* The weights of pixels of four channels, from their own alpha. */
  void (*spread_alpha) (const float *levels, int alpha_channel, float *weights, int n);
  void (*weigh) (float *levels, const float *weights, int n);
  /* unpack (), spread_alpha () and weigh () at once, for 8-bit pixels. `weights` is scratch. */
  void (*premultiply) (
      const uint8_t *bytes, int alpha_channel, uint8_t *weights, float *levels, int n);
  /* Leaves alpha as it was filtered; its channel is -1 in planes that have none. */
  void (*unweigh) (const SepCombine *combine, const uint8_t *input, const float *weights,
      int alpha_channel, float *levels, int n);
  /* Gives, for each rectangle, a key that the box reaches at best. */
  void (*bound) (const SepBox *box, const SepRect *rects, int *keys, int n);
  /* Lowers the sub-tile's keys to the box's, and returns the greatest that is left. */
  int (*approach) (const SepCombine *combine, const SepBox *box, const SepSubtile *subtile);
  void (*mask_across) (
      const SepMask *mask, int row, const SepMaskPlace *places, float *across, int n);
  void (*mask_down) (const float *upper, const float *lower, float fraction, float *mask, int n);
  /* sep_coverage (), times each sample's `factor`. */
  void (*cover) (const SepCombine *combine, const int *distance, const float *mask,
      const float *factor, float *coverage, int n);
  /* The same where all samples have one distance. */
  void (*cover_flat) (const SepCombine *combine, int distance, const float *mask,
      const float *factor, float *coverage, int n);
} SepRowFunctions;

extern const SepRowFunctions sep_rows_c, sep_rows_avx2, sep_rows_avx512, sep_rows_neon;

/* The fastest table for these instruction sets, which the processor must have. */
const SepRowFunctions *sep_rows_select (SepCpuFeatures features);

static inline void
sep_row_taps_set_fixed (const SepRowTaps *taps, int k, int parity, int16_t tap)
{
  taps->fixed[k / 2][parity][k % 2] = tap;
  taps->late[(k + 1) / 2][parity][(k + 1) % 2] = tap;
}

static inline int
sep_whole_blocks (int n)
{
  return (n + SEP_BLOCK - 1) / SEP_BLOCK * SEP_BLOCK;
}
