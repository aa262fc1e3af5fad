/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The passes of the multi-rate form. Each table's file includes them, and the compiler vectorizes
 * them for that instruction set: along a row, or across the rows of a bundle. */
#pragma once

#include <string.h>

#include "filter/convolve/cpu/rows.h"

/* The loops below must stay loops until the compiler has turned them into vector instructions. */
#define EACH_LANE _Pragma ("GCC unroll 1") for (int lane = 0; lane < SEP_BUNDLE; lane++)

/* With a constant count, the taps and sums stay in registers. */
static inline __attribute__ ((always_inline)) void
reduce_lines (const SepResampler *resampler, const float *const *all_lines,
    float *const sums[SEP_CELL_REACH], int first, int count, int n)
{
  float taps[SEP_CELL_REACH][SEP_CELL_REACH];
  const float *lines[SEP_CELL_REACH];
  float *const rows[SEP_CELL_REACH] = { sums[0], sums[1], sums[2], sums[3] };

  for (int p = 0; p < count; p++) {
    memcpy (taps[p], resampler->reduce[first + p], sizeof taps[p]);
    lines[p] = all_lines[first + p];
  }
#pragma GCC ivdep
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < SEP_CELL_REACH; k++) {
      float sum = k == 0 && first == 0 ? 0 : rows[k][i];

      for (int p = 0; p < count; p++)
        sum = fmaf (taps[p][k], lines[p][i], sum);
      rows[k][i] = sum;
    }
  }
}

static void
reduce_columns (const SepResampler *resampler, const float *const *lines,
    float *const sums[SEP_CELL_REACH], int n)
{
  if (resampler->fine == 1)
    reduce_lines (resampler, lines, sums, 0, 1, n);
  else if (resampler->fine == 2)
    reduce_lines (resampler, lines, sums, 0, 2, n);
  else
    reduce_lines (resampler, lines, sums, 0, 4, n);
  if (resampler->fine == 8)
    reduce_lines (resampler, lines, sums, 4, 4, n);
}

static void
sum_rows (const float *taps, const float *const *rows, int count, float start, const float *base,
    float *out, int n)
{
  for (int i = 0; i < n; i += SEP_BLOCK) {
    float sums[SEP_BLOCK];

    for (int j = 0; j < SEP_BLOCK; j++)
      sums[j] = start;
    for (int k = 0; k < count; k++) {
      const float *row = rows[k] + i;

#pragma GCC unroll 64
      for (int j = 0; j < SEP_BLOCK; j++)
        sums[j] = fmaf (taps[k], row[j], sums[j]);
    }
    for (int j = 0; j < SEP_BLOCK; j++)
      out[i + j] = sums[j] + (base ? base[i + j] : -start);
  }
}

static void
bundle (float *const rows[SEP_BUNDLE], float *restrict bundled, int n)
{
  const float *from[SEP_BUNDLE];

  memcpy (from, rows, sizeof from);
#pragma GCC ivdep
  for (ptrdiff_t i = 0; i < n; i++)
    for (int lane = 0; lane < SEP_BUNDLE; lane++)
      bundled[i * SEP_BUNDLE + lane] = from[lane][i];
}

static void
unbundle (const float *restrict bundled, float *const rows[SEP_BUNDLE], int n)
{
  float *to[SEP_BUNDLE];

  memcpy (to, rows, sizeof to);
#pragma GCC ivdep
  for (ptrdiff_t i = 0; i < n; i++)
    for (int lane = 0; lane < SEP_BUNDLE; lane++)
      to[lane][i] = bundled[i * SEP_BUNDLE + lane];
}

static inline float *
lanes_at (SepBundle in, int x)
{
  return in.values + (ptrdiff_t) (x - in.first) * in.step * SEP_BUNDLE;
}

typedef struct {
  float lanes[SEP_BUNDLE];
} BundleSums;

static inline void
add_lanes (BundleSums *restrict sums, float tap, const float *restrict values)
{
  EACH_LANE
    sums->lanes[lane] = fmaf (tap, values[lane], sums->lanes[lane]);
}

static void
reduce_rows (const SepResampler *resampler, SepBundle in, SepBundle out, SepRange range)
{
  const int fine = resampler->fine;

  for (int cell = range.first; cell < range.end; cell++) {
    float *restrict result = lanes_at (out, cell);
    BundleSums sums[SEP_CELL_REACH] = { 0 };

    for (int p = 0; p < fine; p++)
#pragma GCC unroll 4
      for (int k = 0; k < SEP_CELL_REACH; k++)
        add_lanes (&sums[k], resampler->reduce[p][k],
            lanes_at (in, (cell - (SEP_CELL_REACH - 1) + k) * fine + p));
    EACH_LANE
      result[lane] = sep_join_chains (
          sums[0].lanes[lane], sums[1].lanes[lane], sums[2].lanes[lane], sums[3].lanes[lane]);
  }
}

static void
smooth_rows (
    const SepResampler *resampler, SepBundle in, SepRange known, SepBundle out, SepRange range)
{
  for (int cell = range.first; cell < range.end; cell++) {
    const int start = cell * resampler->stride + resampler->offset;
    const bool within = start >= known.first && start + resampler->count <= known.end;
    BundleSums total = { 0 };

    for (int first = 0; first < resampler->count; first += SEP_GROUP_TAPS) {
      const int end = sep_clamp (first + SEP_GROUP_TAPS, 0, resampler->count);
      BundleSums group = { 0 };

      for (int t = first; t < end; t++)
        add_lanes (&group, resampler->smooth[t],
            lanes_at (in, within ? start + t : sep_clamp (start + t, known.first, known.end - 1)));
      add_lanes (&total, 1, group.lanes);
    }
    memcpy (lanes_at (out, cell), &total, sizeof total);
  }
}

static void
expand_rows (const SepResampler *resampler, SepBundle in, SepBundle out, SepRange range)
{
  const int coarse = sep_resampler_coarse (resampler);
  int cell = range.first / coarse;
  int p = range.first % coarse;

  for (int x = range.first; x < range.end; x++) {
    BundleSums sum = { 0 };

#pragma GCC unroll 4
    for (int k = 0; k < SEP_CELL_REACH; k++)
      add_lanes (&sum, resampler->expand[p][k], lanes_at (in, cell + k));
    memcpy (lanes_at (out, x), &sum, sizeof sum);
    if (++p == coarse) {
      p = 0;
      cell++;
    }
  }
}
