/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The passes in plain C, against which the others are tested. A pair is two rows, one after the
 * other. Sums are kept for a block at a time, which compilers can vectorize. */
#include "filter/convolve/cpu/rows-deep.h"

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

static void
sum_couples (const SepCoupleSum *sum, void *const *const lists[2], uint32_t *const out[2], int n)
{
  sum_couples_in_c (sum, lists, out, n);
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
