/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The multi-rate arithmetic, whose cost does not grow with sigma. A wide Gaussian leaves only low
 * frequencies, so it can be applied to a small picture. Kernels include this too.
 *
 * Each axis has fine cells of `fine` samples and coarse cells of `stride` fine ones, both counted
 * from the frame's corner. Six passes follow each other, each a chain of fmaf () in float32:
 *
 * 1. Reduce the columns. Fine cell i takes the samples from (i - 3) * fine to (i + 1) * fine - 1,
 *    in that order and from 0; sample p of the k-th `fine` of them weighs reduce[p][k].
 * 2. Reduce the rows likewise, but with a chain for each k, and then (k0 + k1) + (k2 + k3).
 * 3. Smooth the columns, and 4. the rows, as SEP_ARITHMETIC_GROUPED does. Tap t of coarse cell j
 * lies on fine cell j * stride + offset + t.
 * 5. Expand the rows. Sample p of coarse cell j takes cells j to j + 3, in that order and from 0;
 *    cell j + k weighs expand[p][k].
 * 6. Expand the columns likewise. Without weights the chain starts from SEP_HALF, which is then
 *    subtracted, so that a backend can round by dropping the fraction.
 *
 * No tap is negative, so weighted samples give a result within their own range. */
#pragma once

#include "filter/convolve/arithmetic.h"

/* How many cells a sample touches. */
#define SEP_CELL_REACH 4
#define SEP_MAX_FINE 8
#define SEP_HALF 0.5F

/* Half-open. */
typedef struct {
  int first, end;
} SepRange;

typedef struct {
  int fine; /* a power of two, up to SEP_MAX_FINE */
  int stride;
  int count, offset; /* of the smoothing taps */
  float reduce[SEP_MAX_FINE][SEP_CELL_REACH];
  float *smooth;
  float (*expand)[SEP_CELL_REACH]; /* for each sample of a coarse cell */
} SepResampler;

SEP_INLINE int
sep_range_length (SepRange range)
{
  return range.end - range.first;
}

/* The samples in a coarse cell. */
SEP_INLINE int
sep_resampler_coarse (const SepResampler *resampler)
{
  return resampler->fine * resampler->stride;
}

/* The coarse cells that these samples of the picture are expanded from. */
SEP_INLINE SepRange
sep_coarse_cells (int coarse, SepRange samples)
{
  const SepRange cells = { samples.first / coarse, (samples.end - 1) / coarse + SEP_CELL_REACH };

  return cells;
}

/* The fine cells that these coarse cells are smoothed from. */
SEP_INLINE SepRange
sep_fine_cells (const SepResampler *resampler, SepRange coarse)
{
  const SepRange cells = { coarse.first * resampler->stride + resampler->offset,
    (coarse.end - 1) * resampler->stride + resampler->offset + resampler->count };

  return cells;
}

/* The part of `range` within `bounds`, or else the nearest member of `bounds`. */
SEP_INLINE SepRange
sep_range_clamp (SepRange range, SepRange bounds)
{
  const SepRange clamped = { sep_clamp (range.first, bounds.first, bounds.end - 1),
    sep_clamp (range.end, bounds.first + 1, bounds.end) };

  return clamped;
}
