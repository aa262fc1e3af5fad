/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The multi-rate arithmetic, whose cost does not grow with sigma. A wide Gaussian leaves only low
 * frequencies, so it can be applied to a small picture. Kernels include this too.
 *
 * On each axis the frame is decimated by `fine` to reduced samples, and those by `stride` to coarse
 * samples. Both grids start at the frame's corner. Each of six passes is a chain of fmaf ():
 *
 * 1. Reduce the columns. Reduced sample i sums the inputs (i - 3) * fine to (i + 1) * fine - 1, in
 *    that order and from 0. Input (i - 3 + k) * fine + p weighs reduce[p][k].
 * 2. Reduce the rows likewise, but with a chain for each k, and then (k0 + k1) + (k2 + k3).
 * 3. Smooth the columns, and 4. the rows, in groups as SEP_ARITHMETIC_FLOAT does. Tap t of coarse
 *    sample j lies on reduced sample j * stride + offset + t.
 * 5. Expand the rows. Output j * fine * stride + p sums coarse samples j to j + 3, in that order
 *    and from 0. Coarse sample j + k weighs expand[p][k].
 * 6. Expand the columns likewise. Without weights the chain starts from SEP_HALF, which is then
 *    subtracted, so that a backend can round by dropping the fraction.
 *
 * No tap is negative, so weighted samples give a result within their own range. */
#pragma once

#include "filter/convolve/arithmetic.h"

/* The width of a resampling kernel, in samples of the lower rate. */
#define SEP_SUPPORT 4
#define SEP_MAX_FINE 8
#define SEP_HALF 0.5F
/* The fractional bits of the reduction's taps at 8 bits. With no more, the first pass is exact in a
 * float, so a backend may take it in integers. */
#define SEP_REDUCE_BITS 16

/* Half-open. */
typedef struct {
  int first, end;
} SepRange;

typedef struct {
  int fine; /* the first decimation factor: a power of two, up to SEP_MAX_FINE */
  int stride;
  int count, offset; /* of the smoothing taps */
  float reduce[SEP_MAX_FINE][SEP_SUPPORT];
  float *smooth;
  float (*expand)[SEP_SUPPORT]; /* for each phase */
} SepResampler;

SEP_INLINE int
sep_range_length (SepRange range)
{
  return range.end - range.first;
}

/* The whole decimation factor. */
SEP_INLINE int
sep_resampler_coarse (const SepResampler *resampler)
{
  return resampler->fine * resampler->stride;
}

/* The coarse samples that these samples of the picture are expanded from. */
SEP_INLINE SepRange
sep_coarse_range (int coarse, SepRange samples)
{
  const SepRange range = { samples.first / coarse, (samples.end - 1) / coarse + SEP_SUPPORT };

  return range;
}

/* The reduced samples that these coarse samples are smoothed from. */
SEP_INLINE SepRange
sep_reduced_range (const SepResampler *resampler, SepRange coarse)
{
  const SepRange range = { coarse.first * resampler->stride + resampler->offset,
    (coarse.end - 1) * resampler->stride + resampler->offset + resampler->count };

  return range;
}

/* The member of `known` that stands in for reduced sample i. The border is never black. */
SEP_INLINE int
sep_reduced_index (SepBorder border, SepRange known, int i)
{
  return known.first + sep_border_index (border, i - known.first, sep_range_length (known));
}

/* The part of `range` within `bounds`, or else the nearest member of `bounds`. */
SEP_INLINE SepRange
sep_range_clamp (SepRange range, SepRange bounds)
{
  const SepRange clamped = { sep_clamp (range.first, bounds.first, bounds.end - 1),
    sep_clamp (range.end, bounds.first + 1, bounds.end) };

  return clamped;
}

/* The part of `known` that holds the stand-ins of `range`. Within it they keep their border. */
SEP_INLINE SepRange
sep_reduced_sources (SepBorder border, SepRange known, SepRange range)
{
  const int mirrored_first = 2 * known.end - 1 - range.end;
  const int mirrored_end = 2 * known.first + 1 - range.first;

  if (border == SEP_BORDER_WRAP && (range.first < known.first || range.end > known.end))
    return known;
  if (border == SEP_BORDER_REFLECT_101) {
    range.first = mirrored_first < range.first ? mirrored_first : range.first;
    range.end = mirrored_end > range.end ? mirrored_end : range.end;
  }
  return sep_range_clamp (range, known);
}
