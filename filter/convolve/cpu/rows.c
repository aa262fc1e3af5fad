/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The passes in plain C, against which the others are tested. A pair is two rows, one after the
 * other. Sums are kept for a block at a time, which compilers can vectorize. */
#include "filter/convolve/cpu/rows-pointwise.h"

static int
block_length (int start, int n)
{
  return n - start < SEP_BLOCK ? n - start : SEP_BLOCK;
}

static void
fixed_row_block (const SepRowTaps *taps, const uint8_t *in, int16_t *out, int n)
{
  int sums[SEP_BLOCK] = { 0 };

  for (int k = 0; k < taps->count; k++, in += taps->step) {
    const int16_t even = taps->fixed[k / 2][0][k % 2];
    const int16_t odd = taps->fixed[k / 2][1][k % 2];

    for (int i = 0; i < n; i += 2) {
      sums[i] += even * in[i];
      sums[i + 1] += odd * in[i + 1];
    }
  }
  for (int i = 0; i < n; i++)
    out[i] = (int16_t) sep_fixed_row (sums[i], taps->bits[i % 2]);
}

static void
fixed_rows (const SepRowTaps *taps, const SepLinePair *in, void *scratch, int16_t *pair, int n)
{
  (void) scratch;
  for (int row = 0; row < 2; row++, pair += n)
    for (int start = 0; start < n; start += SEP_BLOCK)
      fixed_row_block (taps, in->lines[row] + start, pair + start, block_length (start, n));
}

static void
fixed_column_block (
    const SepColumnTaps *taps, void *const *pairs, int row, int start, int n, float *levels)
{
  const int length = block_length (start, n);
  int sums[SEP_BLOCK] = { 0 };

  for (int r = 0; r < 2 * taps->n_pairs; r++) {
    const int16_t *in = (const int16_t *) pairs[r / 2] + (r % 2 ? n : 0) + start;

    for (int i = 0; i < length; i++)
      sums[i] += taps->fixed[r + 1 - row] * in[i];
  }
  for (int i = 0; i < length; i++)
    levels[i] = sep_fixed_level (sums[i], taps->bits);
}

static void
fixed_columns (const SepColumnTaps *taps, void *const *pairs, uint8_t *const out[2], int n)
{
  const SepCombine bytes = { .max_level = UINT8_MAX };
  float levels[SEP_BLOCK];

  for (int row = 0; row < 2; row++) {
    for (int start = 0; start < n; start += SEP_BLOCK) {
      fixed_column_block (taps, pairs, row, start, n, levels);
      pack (&bytes, levels, out[row] + start, block_length (start, n));
    }
  }
}

static void
fixed_levels (
    const SepColumnTaps *taps, void *const *pairs, float *const out[2], SepRange part, int n)
{
  for (int row = 0; row < 2; row++)
    for (int start = part.first; start < part.end; start += SEP_BLOCK)
      fixed_column_block (taps, pairs, row, start, n, out[row] + start);
}

static void
float_row (const SepRowTaps *taps, const float *in, float *out, int n)
{
  memset (out, 0, n * sizeof (float));
  for (int k = 0; k < taps->count; k++, in += taps->step)
    for (int i = 0; i < n; i++)
      out[i] = fmaf (taps->real[k][i % 2], in[i], out[i]);
}

static void
float_columns (const SepColumnTaps *taps, void *const *pairs, float *const out[2], int n)
{
  for (int row = 0; row < 2; row++) {
    float *sums = out[row];

    memset (sums, 0, n * sizeof (float));
    for (int r = 0; r < 2 * taps->n_pairs; r++) {
      const float *in = (const float *) pairs[r / 2] + (r % 2 ? sep_whole_blocks (n) : 0);
      const float tap = taps->real[r + 1 - row];

      for (int i = 0; i < n; i++)
        sums[i] = fmaf (tap, in[i], sums[i]);
    }
  }
}

/* The third bytes follow both rows' top two. */
static void
deep_rows (const SepDeepTaps *deep, const SepLinePair *in, void *scratch, int16_t *pair, int n)
{
  int *levels = scratch;

  for (int row = 0; row < 2; row++, pair += n) {
    for (int i = 0; i < n + (deep->count - 1) * deep->step; i++)
      levels[i] = sep_deep_sample (
          load_word (in->lines[row], i, true) >> deep->word_shift, deep->max_level);
    for (int i = 0; i < n; i++) {
      int64_t sum = 0;

      for (int k = 0; k < deep->count; k++)
        sum += (int64_t) deep->taps[k] * levels[i + k * deep->step];

      const int32_t intermediate =
          sep_deep_intermediate (&deep->pass, (uint32_t) (sum >> deep->pass.dropped_bits));

      pair[i] = (int16_t) (intermediate >> 16);
      if (deep->pass.bytes == 3)
        pair[2 * n + i] = (int16_t) (intermediate >> 8 & 0xFF);
    }
  }
}

static void
deep_column_block (
    const SepDeepTaps *deep, void *const *pairs, int row, int start, int n, float *levels)
{
  const int length = block_length (start, n);
  int64_t sums[SEP_BLOCK] = { 0 };

  for (int k = 0, r = row; k < deep->count; k++, r++) {
    const int16_t *in = (const int16_t *) pairs[r / 2] + (r % 2 ? n : 0) + start;

    for (int i = 0; i < length; i++)
      sums[i] += sep_deep_column_product (
          deep->taps[k], in[i] * 65536 + (deep->pass.bytes == 3 ? in[2 * n + i] * 256 : 0));
  }
  for (int i = 0; i < length; i++)
    levels[i] = sep_deep_level (
        &deep->pass, deep->max_level, (uint32_t) (sums[i] >> deep->pass.dropped_bits));
}

static void
deep_columns (const SepDeepTaps *deep, void *const *pairs, uint8_t *const out[2], int n)
{
  const SepCombine words = { .max_level = deep->max_level, .shift = deep->word_shift };
  float levels[SEP_BLOCK];

  for (int row = 0; row < 2; row++) {
    for (int start = 0; start < n; start += SEP_BLOCK) {
      deep_column_block (deep, pairs, row, start, n, levels);
      pack (&words, levels, out[row] + (ptrdiff_t) 2 * start, block_length (start, n));
    }
  }
}

static void
deep_levels (const SepDeepTaps *deep, void *const *pairs, float *const out[2], SepRange part, int n)
{
  for (int row = 0; row < 2; row++)
    for (int start = part.first; start < part.end; start += SEP_BLOCK)
      deep_column_block (deep, pairs, row, start, n, out[row] + start);
}

static void
read_levels (const SepFineLines *in, int p, ptrdiff_t start, float *levels, int n)
{
  const bool wide = in->kind == SEP_SAMPLES_WORDS;
  const SepCombine words = { .max_level = wide ? UINT16_MAX : UINT8_MAX, .shift = in->shift };
  uint8_t weights[SEP_BLOCK];

  if (in->kind == SEP_SAMPLES_FLOATS)
    memcpy (levels, (const float *) in->lines[p] + start, n * sizeof (float));
  else if (in->kind == SEP_SAMPLES_PIXELS)
    premultiply (in->lines[p] + start, in->alpha_channel, weights, levels, n);
  else
    unpack (&words, in->lines[p] + (start << wide), levels, n);
}

static void
reduce_columns (
    const SepResampler *resampler, const SepFineLines *in, float *const sums[SEP_SUPPORT], int n)
{
  float levels[SEP_BLOCK];

  memset (sums[0], 0, n * sizeof (float));
  for (int start = 0; start < n; start += SEP_BLOCK) {
    for (int p = 0; p < resampler->fine; p++) {
      read_levels (in, p, start, levels, SEP_BLOCK);
      for (int k = 0; k < SEP_SUPPORT; k++)
        for (int i = 0; i < block_length (start, n); i++)
          sums[k][start + i] = fmaf (resampler->reduce[p][k], levels[i], sums[k][start + i]);
    }
  }
}

static void
smooth_columns (const SepTapGroup *group, float *const out[SEP_SMOOTHED_ROWS], int n)
{
  for (int start = 0; start < n; start += SEP_BLOCK) {
    for (int r = 0; r < SEP_SMOOTHED_ROWS; r++) {
      const int length = block_length (start, n);
      float sums[SEP_BLOCK] = { 0 };

      for (int t = 0; t < group->count; t++)
        for (int i = 0; i < length; i++)
          sums[i] = fmaf (group->taps[t], group->rows[r * group->spacing + t][start + i], sums[i]);
      for (int i = 0; i < length; i++)
        out[r][start + i] = group->adds ? sums[i] + out[r][start + i] : sums[i];
    }
  }
}

const SepRowFunctions sep_rows_c = SEP_ROW_FUNCTIONS ("c");

const SepRowFunctions *
sep_rows_select (SepCpuFeatures features)
{
#if defined(__x86_64__)
  if (features & SEP_CPU_AVX512)
    return &sep_rows_avx512;
  if (features & SEP_CPU_AVX2)
    return &sep_rows_avx2;
#elif defined(__aarch64__)
  if (features & SEP_CPU_NEON)
    return &sep_rows_neon;
#else
  (void) features;
#endif
  return &sep_rows_c;
}
