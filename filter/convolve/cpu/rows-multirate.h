/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The passes of the multi-rate arithmetic, which each table's file compiles for its instruction
 * set. The lanes lie along a row, or across the rows of a bundle. */
#pragma once

#include "filter/convolve/cpu/lanes.h"

/* Independent sums, enough to hide the latency of a multiply-add. */
#define SMOOTH_RUN 8

/* A reduction may outgrow the cache, and more of its rows are read or written at once than the
 * processor foresees. So these ask ahead for it, and for the output. */
#define PREFETCH_FLOATS 32
#define PREFETCH_ROWS 4

static inline SepLanes
add_product (SepLanes sums, float tap, const float *values)
{
  return sep_lanes_fma (sep_lanes_splat (tap), sep_lanes_load (values), sums);
}

static void
expand_columns (const float *all_taps, float *const all_rows[SEP_SUPPORT], float start,
    float *restrict out, SepRange part)
{
  const float taps[] = { all_taps[0], all_taps[1], all_taps[2], all_taps[3] };
  const float *const rows[] = { all_rows[0], all_rows[1], all_rows[2], all_rows[3] };
  const int n = sep_whole_blocks (sep_range_length (part));

  for (ptrdiff_t i = 0; i < n; i++) {
    float sum = start;

    for (int k = 0; k < SEP_SUPPORT; k++)
      sum = fmaf (taps[k], rows[k][part.first + i], sum);
    out[part.first + i] = sum - start;
  }
}

/* In vectors of `width`, which is at most n. The last overlaps the one before it. */
static inline __attribute__ ((always_inline)) void
expand_vectors (const float *all_taps, float *const all_rows[SEP_SUPPORT], uint8_t *out, int n,
    int width, ptrdiff_t ahead)
{
  const float taps[] = { all_taps[0], all_taps[1], all_taps[2], all_taps[3] };
  const float *const rows[] = { all_rows[0], all_rows[1], all_rows[2], all_rows[3] };

  for (ptrdiff_t next = 0; next < n; next += width) {
    const ptrdiff_t first = next < n - width ? next : n - width;

    __builtin_prefetch (out + ahead + first, 1, 2);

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
  const ptrdiff_t ahead = PREFETCH_ROWS * to->stride;
  SepByteRows out = *to;

  for (int r = 0; r < out.height; r++, taps += SEP_SUPPORT, out.data += out.stride) {
    if (out.width >= 64)
      expand_vectors (taps, rows, out.data, out.width, 64, ahead);
    else if (out.width >= 32)
      expand_vectors (taps, rows, out.data, out.width, 32, ahead);
    else if (out.width >= 8)
      expand_vectors (taps, rows, out.data, out.width, 8, ahead);
    else
      expand_vectors (taps, rows, out.data, out.width, 1, ahead);
  }
}

static void
bundle (float *const *rows, float *bundled, int n)
{
  for (ptrdiff_t i = 0; i < n; i += SEP_LANES) {
    SepLanes square[SEP_LANES];

    for (int r = 0; r < SEP_LANES; r++)
      square[r] = sep_lanes_load (rows[r] + i);
    sep_lanes_transpose (square);
    for (int r = 0; r < SEP_LANES; r++)
      sep_lanes_store (bundled + (i + r) * SEP_LANES, square[r]);
  }
}

/* Writes exactly n, since another thread may write what follows. The last square overlaps the one
 * before it. */
static void
unbundle (const float *bundled, float *const *rows, int n)
{
  for (ptrdiff_t i = 0; n < SEP_LANES && i < n; i++)
    for (int r = 0; r < SEP_LANES; r++)
      rows[r][i] = bundled[i * SEP_LANES + r];
  for (ptrdiff_t next = 0; n >= SEP_LANES && next < n; next += SEP_LANES) {
    const ptrdiff_t i = next < n - SEP_LANES ? next : n - SEP_LANES;
    SepLanes square[SEP_LANES];

    for (int r = 0; r < SEP_LANES; r++)
      square[r] = sep_lanes_load (bundled + (i + r) * SEP_LANES);
    sep_lanes_transpose (square);
    for (int r = 0; r < SEP_LANES; r++) {
      sep_lanes_store (rows[r] + i, square[r]);
      __builtin_prefetch (rows[r] + i + PREFETCH_FLOATS, 1);
    }
  }
}

static inline float *
lanes_at (SepBundle in, int x)
{
  return in.values + (ptrdiff_t) (x - in.first) * in.step * SEP_LANES;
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
  const ptrdiff_t apart = (ptrdiff_t) resampler->stride * in.step * SEP_LANES;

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
  /* A small box has only SEP_SUPPORT coarse samples, or a few more. */
  const int run = sep_range_length (range) >= SMOOTH_RUN ? SMOOTH_RUN : SEP_SUPPORT;

  for (int j = range.first; j < range.end;) {
    /* The last run overlaps the one before it. */
    const int first = sep_clamp (range.end - run, 0, j);
    const SepRange several = { first, first + run };
    const SepRange read = sep_reduced_range (resampler, several);

    if (read.first < known.first || read.end > known.end) {
      smooth_run (resampler, in, known, border, out, j++, 1);
      continue;
    }
    if (run == SMOOTH_RUN)
      smooth_run (resampler, in, known, border, out, first, SMOOTH_RUN);
    else
      smooth_run (resampler, in, known, border, out, first, SEP_SUPPORT);
    j = several.end;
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
