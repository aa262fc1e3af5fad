/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How a filtered sample and the input combine into the output: components, regions, the unsharp
 * mask and the offset. Kernels include this too. */
#pragma once

#include "filter/convolve/arithmetic.h"

typedef enum {
  SEP_AREA_WHOLE,
  SEP_AREA_INSIDE,
  SEP_AREA_OUTSIDE,
} SepArea;

/* Inclusive bounds. A plan's boxes are in pixels of the full-size picture, and clipped to it. */
typedef struct {
  int left, top, right, bottom;
  int group; /* the patches that filter this box */
} SepBox;

/* One plane's rule. Amounts are in levels. */
typedef struct {
  SepArea area;
  int ramp_end; /* the squared distance from a box at which its ramp has ended */
  int y_shift; /* from picture rows to this plane's rows */
  int pairs_rows; /* 1 where rows alternate between fields and are subsampled within each */
  unsigned channels; /* bit c: channel c is filtered */
  float sharpen;
  float threshold;
  float offset;
  int max_level;
  int shift;
  int plain; /* the output is just sep_round (filtered) << shift */
} SepCombine;

/* A box on a channel's grid, rounded outward. */
SEP_INLINE SepBox
sep_box_on_grid (SepBox box, const SepCombine *combine, int x_shift)
{
  box.left >>= x_shift;
  box.right >>= x_shift;
  box.top = (box.top >> combine->y_shift) & ~combine->pairs_rows;
  box.bottom = (box.bottom >> combine->y_shift) | combine->pairs_rows;
  return box;
}

/* Pixels from the range [low, high] of a grid to the range [first, last]; 0 where they meet. */
SEP_INLINE int
sep_gap (int low, int high, int first, int last, int shift)
{
  return (last < low ? low - last : first > high ? first - high : 0) << shift;
}

/* The squared distance in pixels to a box on the grid, from column x and row y of the plane (not
 * of the field).
 *
 * A sample belongs to the nearest box, and of equally near ones to the first. Under
 * SEP_AREA_INSIDE a patch writes only the samples nearer than ramp_end that belong to a box of its
 * group, so no sample is written twice. */
SEP_INLINE int
sep_box_distance (const SepBox *box, const SepCombine *combine, int x_shift, int x, int y)
{
  const int dx = sep_gap (box->left, box->right, x, x, x_shift);
  const int dy = sep_gap (box->top, box->bottom, y, y, combine->y_shift);

  return dx * dx + dy * dy;
}

/* The filtered sample's share of the output, at a squared distance from the nearest box. */
SEP_INLINE float
sep_coverage (const SepCombine *combine, int distance)
{
  if (combine->area == SEP_AREA_WHOLE)
    return 1;

  float nearness = distance == 0 ? 1.0F : 0.0F;

  if (distance > 0 && distance < combine->ramp_end) {
    const float rest = (float) (combine->ramp_end - distance) / (float) combine->ramp_end;

    nearness = rest * rest;
  }
  return combine->area == SEP_AREA_INSIDE ? nearness : 1 - nearness;
}

/* The output word for an input word. A channel that is not filtered has coverage 0. */
SEP_INLINE int
sep_combine (const SepCombine *combine, int input, float filtered, float coverage)
{
  if (coverage == 0)
    return input;

  const float level = (float) (input >> combine->shift);
  float result = filtered;

  if (combine->sharpen > 0) {
    const float detail = level - filtered;

    result = fabsf (detail) < combine->threshold ? level : fmaf (combine->sharpen, detail, level);
  }
  result += combine->offset;
  if (coverage < 1)
    result = fmaf (coverage, sep_saturate (result, combine->max_level) - level, level);
  return sep_round (result, combine->max_level) << combine->shift;
}
