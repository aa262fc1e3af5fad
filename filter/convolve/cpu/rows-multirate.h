/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The passes of the multi-rate arithmetic, which each table's file compiles for its instruction
 * set. The lanes lie along a row, or across the rows of a bundle. */
#pragma once

#include "filter/convolve/cpu/lanes.h"

/* Independent sums, enough to hide the latency of a multiply-add. */
#define BLOCK_LANES (SEP_BLOCK / SEP_BUNDLE)
#define SMOOTH_RUN 8

/* With a constant count, the taps and sums stay in registers. */
static inline __attribute__ ((always_inline)) void
reduce_lines (const SepResampler *resampler, const float *const *all_lines,
    float *const sums[SEP_SUPPORT], int first, int count, int n)
{
  float taps[SEP_SUPPORT][SEP_SUPPORT];
  const float *lines[SEP_SUPPORT];
  float *const rows[SEP_SUPPORT] = { sums[0], sums[1], sums[2], sums[3] };

  for (int p = 0; p < count; p++) {
    memcpy (taps[p], resampler->reduce[first + p], sizeof taps[p]);
    lines[p] = all_lines[first + p];
  }
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < SEP_SUPPORT; k++) {
      float sum = k == 0 && first == 0 ? 0 : rows[k][i];

      for (int p = 0; p < count; p++)
        sum = fmaf (taps[p][k], lines[p][i], sum);
      rows[k][i] = sum;
    }
  }
}

static void
reduce_columns (
    const SepResampler *resampler, const float *const *lines, float *const sums[SEP_SUPPORT], int n)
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

static inline SepLanes
add_product (SepLanes sums, float tap, const float *values)
{
  return sep_lanes_fma (sep_lanes_splat (tap), sep_lanes_load (values), sums);
}

static void
sum_rows (const float *taps, const float *const *rows, int count, float start, const float *base,
    float *out, int n)
{
  for (ptrdiff_t i = 0; i < n; i += SEP_BLOCK) {
    SepLanes sums[BLOCK_LANES];

    for (int v = 0; v < BLOCK_LANES; v++)
      sums[v] = sep_lanes_splat (start);
    for (int k = 0; k < count; k++)
      for (ptrdiff_t v = 0; v < BLOCK_LANES; v++)
        sums[v] = add_product (sums[v], taps[k], rows[k] + i + v * SEP_BUNDLE);
    for (ptrdiff_t v = 0; v < BLOCK_LANES; v++)
      sep_lanes_store (out + i + v * SEP_BUNDLE,
          sep_lanes_add (sums[v],
              base ? sep_lanes_load (base + i + v * SEP_BUNDLE) : sep_lanes_splat (-start)));
  }
}

/* In vectors of `width`, which is at most n. The last overlaps the one before it. */
static inline __attribute__ ((always_inline)) void
expand_vectors (
    const float *all_taps, float *const all_rows[SEP_SUPPORT], uint8_t *out, int n, int width)
{
  const float taps[] = { all_taps[0], all_taps[1], all_taps[2], all_taps[3] };
  const float *const rows[] = { all_rows[0], all_rows[1], all_rows[2], all_rows[3] };

  for (ptrdiff_t next = 0; next < n; next += width) {
    const ptrdiff_t first = next < n - width ? next : n - width;

#ifndef __clang__
#pragma GCC ivdep
#pragma GCC unroll 1
#endif
    for (int i = 0; i < width; i++) {
      float raised = SEP_HALF;

      for (int k = 0; k < SEP_SUPPORT; k++)
        raised = fmaf (taps[k], rows[k][first + i], raised);
      out[first + i] = (uint8_t) (int) raised;
    }
  }
}

static void
expand_bytes (const float *taps, float *const rows[SEP_SUPPORT], const SepByteRows *to)
{
  SepByteRows out = *to;

  for (int r = 0; r < out.height; r++, taps += SEP_SUPPORT, out.data += out.stride) {
    if (out.width >= 32)
      expand_vectors (taps, rows, out.data, out.width, 32);
    else if (out.width >= 8)
      expand_vectors (taps, rows, out.data, out.width, 8);
    else
      expand_vectors (taps, rows, out.data, out.width, 1);
  }
}

static void
bundle (float *const rows[SEP_BUNDLE], float *bundled, int n)
{
  for (ptrdiff_t i = 0; i < n; i += SEP_BUNDLE) {
    SepLanes square[SEP_BUNDLE];

    for (int r = 0; r < SEP_BUNDLE; r++)
      square[r] = sep_lanes_load (rows[r] + i);
    sep_lanes_transpose (square);
    for (int r = 0; r < SEP_BUNDLE; r++)
      sep_lanes_store (bundled + (i + r) * SEP_BUNDLE, square[r]);
  }
}

/* Writes exactly n, since another thread may write what follows. */
static void
unbundle (const float *bundled, float *const rows[SEP_BUNDLE], int n)
{
  ptrdiff_t i = 0;

  for (; i + SEP_BUNDLE <= n; i += SEP_BUNDLE) {
    SepLanes square[SEP_BUNDLE];

    for (int r = 0; r < SEP_BUNDLE; r++)
      square[r] = sep_lanes_load (bundled + (i + r) * SEP_BUNDLE);
    sep_lanes_transpose (square);
    for (int r = 0; r < SEP_BUNDLE; r++)
      sep_lanes_store (rows[r] + i, square[r]);
  }
  for (; i < n; i++)
    for (int r = 0; r < SEP_BUNDLE; r++)
      rows[r][i] = bundled[i * SEP_BUNDLE + r];
}

static inline float *
lanes_at (SepBundle in, int x)
{
  return in.values + (ptrdiff_t) (x - in.first) * in.step * SEP_BUNDLE;
}

static void
reduce_rows (const SepResampler *resampler, SepBundle in, SepBundle out, SepRange range)
{
  const int fine = resampler->fine;

  for (int j = range.first; j < range.end; j++) {
    SepLanes sums[SEP_SUPPORT];

    for (int k = 0; k < SEP_SUPPORT; k++)
      sums[k] = sep_lanes_splat (0);
    for (int p = 0; p < fine; p++)
      for (int k = 0; k < SEP_SUPPORT; k++)
        sums[k] = add_product (sums[k], resampler->reduce[p][k],
            lanes_at (in, (j - (SEP_SUPPORT - 1) + k) * fine + p));
    sep_lanes_store (lanes_at (out, j),
        sep_lanes_add (sep_lanes_add (sums[0], sums[1]), sep_lanes_add (sums[2], sums[3])));
  }
}

/* `count` coarse samples from j on. Only a single one may read beyond `known`. */
static inline __attribute__ ((always_inline)) void
smooth_run (const SepResampler *resampler, SepBundle in, SepRange known, SepBorder border,
    SepBundle out, int j, int count)
{
  const int start = j * resampler->stride + resampler->offset;
  const ptrdiff_t apart = (ptrdiff_t) resampler->stride * in.step * SEP_BUNDLE;

  for (int first = 0; first < resampler->count; first += SEP_GROUP_TAPS) {
    const int end = sep_clamp (first + SEP_GROUP_TAPS, 0, resampler->count);
    SepLanes sums[SMOOTH_RUN];

    for (int c = 0; c < count; c++)
      sums[c] = sep_lanes_splat (0);
    for (int t = first; t < end; t++) {
      const float *values =
          lanes_at (in, count > 1 ? start + t : sep_reduced_index (border, known, start + t));

      for (int c = 0; c < count; c++)
        sums[c] = add_product (sums[c], resampler->smooth[t], values + c * apart);
    }
    for (int c = 0; c < count; c++) {
      float *total = lanes_at (out, j + c);

      sep_lanes_store (
          total, first > 0 ? sep_lanes_add (sep_lanes_load (total), sums[c]) : sums[c]);
    }
  }
}

static void
smooth_rows (const SepResampler *resampler, SepBundle in, SepRange known, SepBorder border,
    SepBundle out, SepRange range)
{
  for (int j = range.first; j < range.end;) {
    /* The last run overlaps the one before it. */
    const int first = sep_clamp (range.end - SMOOTH_RUN, 0, j);
    const SepRange several = { first, first + SMOOTH_RUN };
    const SepRange read = sep_reduced_range (resampler, several);

    if (first >= range.first && several.end <= range.end && read.first >= known.first &&
        read.end <= known.end) {
      smooth_run (resampler, in, known, border, out, first, SMOOTH_RUN);
      j = several.end;
    } else {
      smooth_run (resampler, in, known, border, out, j++, 1);
    }
  }
}

static void
expand_rows (const SepResampler *resampler, SepBundle in, SepBundle out, SepRange range)
{
  const int coarse = sep_resampler_coarse (resampler);

  for (int x = range.first, j = x / coarse; x < range.end; j++) {
    const int end = sep_clamp ((j + 1) * coarse, 0, range.end);
    const float *taps = resampler->expand[x - j * coarse];
    SepLanes near[SEP_SUPPORT];

    for (int k = 0; k < SEP_SUPPORT; k++)
      near[k] = sep_lanes_load (lanes_at (in, j + k));
    for (; x < end; x++, taps += SEP_SUPPORT) {
      SepLanes sum = sep_lanes_splat (0);

      for (int k = 0; k < SEP_SUPPORT; k++)
        sum = sep_lanes_fma (sep_lanes_splat (taps[k]), near[k], sum);
      sep_lanes_store (lanes_at (out, x), sum);
    }
  }
}
