/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The first two passes down the columns in the multi-rate arithmetic, for any vector width. The
 * including file defines `Ints`, `Floats` and their functions. */
#pragma once

#include "filter/convolve/cpu/rows-deep.h"

/* With a sum for each of SEP_SUPPORT rows, enough to hide the latency of a multiply-add. */
#define REDUCE_VECTORS 2

/* Multiplies the other channels of each pixel by its alpha. The products fit in a word. */
static inline Ints
weigh_pixels (Ints levels, int alpha_channel)
{
  static const uint32_t orders[4][4] = { { ~0U, ~0xFFU, ~0xFFU, ~0xFFU },
    { ~0xFBU, ~0U, ~0xFBU, ~0xFBU }, { ~0xF7U, ~0xF7U, ~0U, ~0xF7U },
    { ~0xF3U, ~0xF3U, ~0xF3U, ~0U } };
  const Ints order = ints_load_order ((const uint8_t *) orders[alpha_channel]);
  const Totals one_in_alpha = (Totals) ((Totals) order == ~0U) >> 31;

  return (Ints) ((Words) levels * (Words) ((Totals) ints_shuffle (levels, order) | one_in_alpha));
}

static inline __attribute__ ((always_inline)) Floats
load_samples (const SepFineLines *in, SepSampleKind kind, int p, ptrdiff_t i)
{
  if (kind == SEP_SAMPLES_FLOATS)
    return floats_load ((const float *) in->lines[p] + i);

  Ints levels = kind == SEP_SAMPLES_WORDS
      ? ints_shift_right (ints_load_words (in->lines[p] + 2 * i), ints_splat (in->shift))
      : ints_load_bytes (in->lines[p] + i);

  if (kind == SEP_SAMPLES_PIXELS)
    levels = weigh_pixels (levels, in->alpha_channel);
  return __builtin_convertvector((Levels) levels, Floats);
}

static inline __attribute__ ((always_inline)) void
prefetch_lines (const SepFineLines *in, int count, ptrdiff_t offset)
{
  for (int p = 0; offset % SEP_CACHE_LINE == 0 && p < count; p++)
    __builtin_prefetch (in->next[p] + offset, 0, 2);
}

static inline void
spread (const float taps[SEP_SUPPORT], Floats values, Floats sums[SEP_SUPPORT])
{
  for (int k = 0; k < SEP_SUPPORT; k++)
    sums[k] = floats_fma (floats_splat (taps[k]), values, sums[k]);
}

/* Samples become floats in registers: as lines they would not fit in the first cache. */
static inline __attribute__ ((always_inline)) void
reduce_lines (const SepResampler *resampler, SepFineLines in, SepSampleKind kind,
    float *const all_rows[SEP_SUPPORT], int n)
{
  float *const rows[SEP_SUPPORT] = { all_rows[0], all_rows[1], all_rows[2], all_rows[3] };
  const ptrdiff_t size = kind == SEP_SAMPLES_WORDS ? 2 : 1;
  const int fine = resampler->fine;

  for (ptrdiff_t i = 0; i < n; i += REDUCE_VECTORS * LANES) {
    Floats sums[REDUCE_VECTORS][SEP_SUPPORT];

    if (kind != SEP_SAMPLES_FLOATS)
      prefetch_lines (&in, fine, i * size);
    for (int k = 0; k < SEP_SUPPORT; k++)
      for (ptrdiff_t v = 0; v < REDUCE_VECTORS; v++)
        sums[v][k] = k == 0 ? floats_splat (0) : floats_load (rows[k] + i + v * LANES);
    for (int p = 0; p < fine; p++)
      for (ptrdiff_t v = 0; v < REDUCE_VECTORS; v++)
        spread (resampler->reduce[p], load_samples (&in, kind, p, i + v * LANES), sums[v]);
    for (int k = 0; k < SEP_SUPPORT; k++)
      for (ptrdiff_t v = 0; v < REDUCE_VECTORS; v++)
        floats_store (rows[k] + i + v * LANES, sums[v][k]);
  }
}

static void
reduce_columns (
    const SepResampler *resampler, const SepFineLines *in, float *const sums[SEP_SUPPORT], int n)
{
  if (in->kind == SEP_SAMPLES_BYTES)
    reduce_lines (resampler, *in, SEP_SAMPLES_BYTES, sums, n);
  else if (in->kind == SEP_SAMPLES_PIXELS)
    reduce_lines (resampler, *in, SEP_SAMPLES_PIXELS, sums, n);
  else if (in->kind == SEP_SAMPLES_WORDS)
    reduce_lines (resampler, *in, SEP_SAMPLES_WORDS, sums, n);
  else
    reduce_lines (resampler, *in, SEP_SAMPLES_FLOATS, sums, n);
}

/* The independent sums are those of the rows, since a box has few columns. They share their
 * inputs, which are gathered first: where they lie, most straddle two cache lines. */
static void
smooth_columns (const SepTapGroup *group, float *const out[SEP_SMOOTHED_ROWS], int n)
{
  const ptrdiff_t spacing = group->spacing;
  Floats column[SEP_SMOOTHED_ROWS * SEP_GROUP_TAPS];

  for (ptrdiff_t i = 0; i < n; i += LANES) {
    Floats sums[SEP_SMOOTHED_ROWS];

    for (ptrdiff_t t = 0; t < (SEP_SMOOTHED_ROWS - 1) * spacing + group->count; t++) {
      column[t] = floats_load (group->rows[t] + i);
      __builtin_prefetch (group->rows[t] + i + PREFETCH_FLOATS);
    }
    for (int r = 0; r < SEP_SMOOTHED_ROWS; r++)
      sums[r] = floats_splat (0);
    for (ptrdiff_t t = 0; t < group->count; t++)
      for (ptrdiff_t r = 0; r < SEP_SMOOTHED_ROWS; r++)
        sums[r] = floats_fma (floats_splat (group->taps[t]), column[r * spacing + t], sums[r]);
    for (int r = 0; group->adds && r < SEP_SMOOTHED_ROWS; r++)
      sums[r] += floats_load (out[r] + i);
    for (int r = 0; r < SEP_SMOOTHED_ROWS; r++)
      floats_store (out[r] + i, sums[r]);
  }
}
