/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The compiler's own division, correctly rounded, but with one reciprocal for several values and no
 * branch for subnormals or overflow. No sum of weights that counts comes near those. */
#pragma once

#include "cuda/convolve/kernels/field.cuh"
#include "cuda/convolve/kernels/ptx.cuh"

class Quotients
{
  const float divisor;
  float reciprocal;

public:
  DEVICE explicit Quotients (float weight) : divisor (weight)
  {
    reciprocal = estimate_reciprocal (weight);
    reciprocal = fmaf (reciprocal, fmaf (-divisor, reciprocal, 1), reciprocal);
  }

  DEVICE float of (float value) const
  {
    const float guess = value * reciprocal;

    return fmaf (fmaf (-divisor, guess, value), reciprocal, guess);
  }
};
