/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the streamed kernels turn four neighbouring samples into floats, and back. */
#pragma once

#include "cuda/convolve/kernels/quotients.cuh"
#include "cuda/convolve/kernels/ptx.cuh"
#include "cuda/convolve/kernels/segment.cuh"
#include "cuda/convolve/kernels/streamed.h"

constexpr int COLUMNS = SEP_STREAMED_COLUMNS;

using Four = float[COLUMNS];

/* SEP_ARITHMETIC_FLOAT on 16-bit samples. */
class Words
{
  const int shift, max_level;
  const uint32_t level_bits, bias;

public:
  using Word = uint16_t;
  using Packed = uint2;
  static constexpr bool ONLY_PIXELS = false;

  DEVICE explicit Words (const Segment &segment)
      : shift (segment.plane.combine.shift), max_level (segment.plane.combine.max_level),
        level_bits ((0xFFFFU >> shift << shift) * 0x10001), bias (TWO_TO_THE_23 - (shift << 23))
  {
  }

  /* As byte_to_float (), with a power of two that also undoes the shift. */
  DEVICE void read (Packed samples, Four &values) const
  {
#pragma unroll
    for (int i = 0; i < COLUMNS; i++) {
      const uint32_t pair = (i < 2 ? samples.x : samples.y) & level_bits;

      values[i] = __uint_as_float (__byte_perm (pair, bias, i % 2 ? 0x7632 : 0x7610)) -
          __uint_as_float (bias);
    }
  }

  /* The sums are levels already. */
  template <int N, typename Input>
  DEVICE void finish (Four (&)[N], Input) const
  {
  }

  DEVICE int word (Packed samples, int i) const
  {
    return (i < 2 ? samples.x : samples.y) >> 16 * (i % 2) & 0xFFFF;
  }

  /* The place of value i among the four samples. */
  DEVICE int place (int i) const
  {
    return i;
  }

  DEVICE Packed pack (const int (&words)[COLUMNS]) const
  {
    return make_uint2 (
        __byte_perm (words[0], words[1], 0x5410), __byte_perm (words[2], words[3], 0x5410));
  }

  DEVICE Packed round (const Four &levels) const
  {
    int rounded[COLUMNS];

#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
      rounded[i] = sep_round (levels[i], max_level);

    const Packed pairs = pack (rounded);

    return make_uint2 (pairs.x << shift, pairs.y << shift);
  }
};

/* SEP_ARITHMETIC_WEIGHTED on pixels of four bytes, which it turns so that alpha comes last. The
 * filtered alpha is also the sum of the colours' weights, so four signals are enough. */
class WeightedPixels
{
  static constexpr int ALPHA = COLUMNS - 1;
  static constexpr float LEAST_USUAL_WEIGHT = 0x1p-60F;

  const int first; /* the channel after alpha */

  DEVICE uint32_t turn (uint32_t pixel) const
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
  using Word = uint8_t;
  using Packed = uint32_t;
  static constexpr bool ONLY_PIXELS = true;

  DEVICE explicit WeightedPixels (const Segment &segment)
      : first ((segment.launch.alpha_channel + 1) % COLUMNS)
  {
  }

  /* The multiply-add also takes the bias off each colour, and the product is exact. */
  DEVICE void read (Packed pixel, Four &values) const
  {
    const float weight = values[ALPHA] = byte_to_float (turn (pixel), ALPHA);

#pragma unroll
    for (int i = 0; i < ALPHA; i++)
      values[i] = fmaf (weight, biased_byte (turn (pixel), i), weight * -0x1p23F);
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

    Packed pixels[N];

#pragma unroll
    for (int r = 0; r < N; r++)
      pixels[r] = input (r);
#pragma unroll
    for (int r = 0; r < N; r++)
#pragma unroll
      for (int i = 0; i < ALPHA; i++)
        sums[r][i] = sep_unweight (sums[r][i], sums[r][ALPHA], word (pixels[r], i));
  }

  DEVICE int word (Packed pixel, int i) const
  {
    return turn (pixel) >> 8 * i & 0xFF;
  }

  DEVICE int place (int i) const
  {
    return (first + i) % COLUMNS;
  }

  DEVICE Packed pack (const int (&words)[COLUMNS]) const
  {
    const uint32_t pixel = pack_saturated (words[0], words[1], words[2], words[3]);

    return __funnelshift_l (pixel, pixel, 8 * first);
  }

  DEVICE Packed round (const Four &levels) const
  {
    int rounded[COLUMNS];

#pragma unroll
    for (int i = 0; i < COLUMNS; i++)
      rounded[i] = __float2int_rz (levels[i] + 0.5F);
    return pack (rounded);
  }
};
