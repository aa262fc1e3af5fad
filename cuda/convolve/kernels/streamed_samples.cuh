/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the streamed kernels turn four neighbouring samples into floats, and back. */
#pragma once

#include "cuda/convolve/kernels/quotients.cuh"
#include "cuda/convolve/kernels/ptx.cuh"
#include "cuda/convolve/kernels/block_region.cuh"
#include "cuda/convolve/kernels/streamed.h"

constexpr int COLUMNS = SEP_STREAMED_COLUMNS;

using Four = float[COLUMNS];

/* SEP_ARITHMETIC_WEIGHTED on pixels of four bytes, which it rotates so that alpha comes last. The
 * filtered alpha is also the sum of the colours' weights, so four signals are enough. */
class WeightedPixels
{
  static constexpr int ALPHA = COLUMNS - 1;
  static constexpr float LEAST_USUAL_WEIGHT = 0x1p-60F;

  const int first; /* the channel after alpha */

  DEVICE uint32_t rotate (uint32_t pixel) const
  {
    return __funnelshift_r (pixel, pixel, 8 * first);
  }

  /* LEAST_USUAL_WEIGHT and SEP_STREAMED_MAX_TAP keep the quotients in range. */
  static DEVICE void divide (Four &sums)
  {
    const Quotients quotients (sums[ALPHA]);

#pragma unroll
    for (int i = 0; i < ALPHA; i++)
      sums[i] = quotients.of (sums[i]);
  }

public:
  DEVICE explicit WeightedPixels (const BlockRegion &block)
      : first ((block.launch.alpha_channel + 1) % COLUMNS)
  {
  }

  /* The multiply-add also takes the bias off each colour, and the product is exact. */
  DEVICE void read (uint32_t pixel, Four &values) const
  {
    const float weight = values[ALPHA] = byte_to_float (rotate (pixel), ALPHA);

#pragma unroll
    for (int i = 0; i < ALPHA; i++)
      values[i] = fmaf (weight, biased_byte (rotate (pixel), i), weight * -0x1p23F);
  }

  /* Turns rows of sums into levels. input (r) is the pixel that row r replaces. */
  template <int N, typename Input>
  DEVICE void finish (Four (&sums)[N], Input input) const
  {
    float least = sums[0][ALPHA];

#pragma unroll
    for (int r = 1; r < N; r++)
      least = fminf (least, sums[r][ALPHA]);
    if (least >= LEAST_USUAL_WEIGHT) {
#pragma unroll
      for (int r = 0; r < N; r++)
        divide (sums[r]);
      return;
    }

    uint32_t pixels[N];

#pragma unroll
    for (int r = 0; r < N; r++)
      pixels[r] = input (r);
#pragma unroll
    for (int r = 0; r < N; r++)
#pragma unroll
      for (int i = 0; i < ALPHA; i++)
        sums[r][i] = sep_unweight (sums[r][i], sums[r][ALPHA], word (pixels[r], i));
  }

  DEVICE int word (uint32_t pixel, int i) const
  {
    return rotate (pixel) >> 8 * i & 0xFF;
  }

  DEVICE int place (int i) const
  {
    return (first + i) % COLUMNS;
  }

  DEVICE uint32_t pack (const int (&words)[COLUMNS]) const
  {
    const uint32_t pixel = pack_saturated (words[0], words[1], words[2], words[3]);

    return __funnelshift_l (pixel, pixel, 8 * first);
  }

  DEVICE uint32_t round (const Four &levels) const
  {
    int rounded[COLUMNS];

#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
      rounded[i] = __float2int_rz (levels[i] + 0.5F);
    return pack (rounded);
  }
};
