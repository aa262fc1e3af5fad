/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The arithmetic that every backend reproduces bit for bit. Kernels include this too.
 *
 * Rows are filtered first, then columns. Samples beyond the picture come from sep_border_index ().
 * Every multiply-add is an explicit fmaf (), and compilers run with contraction off. */
#pragma once

#include <math.h>

#include "filter/layout.h"

typedef enum {
  /* 8-bit samples, 16-bit taps, 32-bit sums: sep_fixed_row (), then sep_fixed_level (). */
  SEP_ARITHMETIC_FIXED,
  /* Deeper samples in fixed point; see deep.h. */
  SEP_ARITHMETIC_DEEP,
  /* For taps that neither can hold. Each pass starts at 0 and does sum = fmaf (tap, value, sum)
   * from the first tap to the last. At 16 bits the roundings could add up to levels, so there each
   * SEP_GROUP_TAPS taps are summed by themselves, and then those sums in order. */
  SEP_ARITHMETIC_FLOAT,
  /* Float sums without groups, of weight * level and of weight, then sep_unweight (). */
  SEP_ARITHMETIC_WEIGHTED,
  /* Reduce, smooth and expand, with or without weights; see multirate.h. */
  SEP_ARITHMETIC_MULTIRATE,
  /* No filter: each channel has one level. */
  SEP_ARITHMETIC_COLOUR,
} SepArithmetic;

/* The factors of a sample's weight. Beyond a black border the weight is 0, if it has any. */
typedef enum {
  SEP_WEIGHTS_NONE = 0,
  /* For a colour sample, the mean of the alpha samples that it covers within its field. */
  SEP_WEIGHTS_ALPHA = 1 << 0,
  /* For any sample, its sep_coverage (). */
  SEP_WEIGHTS_COVER = 1 << 1,
} SepWeights;

typedef enum {
  SEP_BORDER_CLAMP,
  SEP_BORDER_REFLECT,
  SEP_BORDER_REFLECT_101,
  SEP_BORDER_WRAP,
  SEP_BORDER_BLACK,
} SepBorder;

#define SEP_GROUP_TAPS 32

/* Fractional bits of the fixed arithmetic's 16-bit intermediate, and of its unrounded result. */
#define SEP_ROW_FRACTION_BITS 6
#define SEP_RESULT_FRACTION_BITS 12

SEP_INLINE int
sep_clamp (int value, int low, int high)
{
  return value < low ? low : value > high ? high : value;
}

/* The position in [0, size) that stands in for any position, or -1 for black. */
SEP_INLINE int
sep_border_index (SepBorder border, int position, int size)
{
  if (position >= 0 && position < size)
    return position;
  if (border == SEP_BORDER_BLACK)
    return -1;
  if (border == SEP_BORDER_CLAMP || size == 1)
    return position < 0 ? 0 : size - 1;

  const int mirror = border == SEP_BORDER_REFLECT ? 2 * size - 1 : 2 * size - 2;
  const int period = border == SEP_BORDER_WRAP ? size : mirror + (border == SEP_BORDER_REFLECT);
  int phase = position % period;

  if (phase < 0)
    phase += period;
  return phase < size ? phase : mirror - phase;
}

/* The same for sample i of a row, which may lie outside it and belongs to this channel. */
SEP_INLINE int
sep_border_sample (SepBorder border, const SepChannel *channel, int i)
{
  const int phase = (i % channel->step + channel->step) % channel->step;
  const int x = sep_border_index (border, (i - phase) / channel->step, channel->width);

  return x < 0 ? -1 : x * channel->step + phase;
}

/* A row's sum as the intermediate. `bits` is the number of fractional bits in the pass's taps. */
SEP_INLINE int
sep_fixed_row (int sum, int bits)
{
  const int shift = bits - SEP_ROW_FRACTION_BITS;

  return (sum + (1 << (shift - 1))) >> shift;
}

/* A column's sum in levels. Exact in a float, so sep_round () of it is the sum rounded half up. */
SEP_INLINE float
sep_fixed_level (int sum, int bits)
{
  return (float) (sum >> (bits + SEP_ROW_FRACTION_BITS - SEP_RESULT_FRACTION_BITS)) *
      (1.0F / (1 << SEP_RESULT_FRACTION_BITS));
}

/* Whether a channel's weight has any factor. Else it is 1, and nothing is divided by it. */
SEP_INLINE int
sep_is_weighted (unsigned weights, SepComponent component)
{
  return weights & SEP_WEIGHTS_COVER || (weights && component != SEP_COMPONENT_A);
}

/* Whether the weights of a patch's colours are the levels of its own alpha channel. Then they need
 * no signal of their own. */
SEP_INLINE int
sep_weights_are_own_alpha (unsigned weights, const SepPlane *plane)
{
  return weights == SEP_WEIGHTS_ALPHA && plane->n_channels > 1;
}

/* The fallback is the input's level, or black where the plan conceals. */
SEP_INLINE float
sep_unweight (float weighted_level, float weight, float fallback)
{
  return weight > 0 ? weighted_level / weight : fallback;
}

SEP_INLINE float
sep_saturate (float level, int max_level)
{
  const float positive = level > 0 ? level : 0;

  return positive < (float) max_level ? positive : (float) max_level;
}

/* Rounds half up, within the code range. */
SEP_INLINE int
sep_round (float level, int max_level)
{
#ifdef __CUDA_ARCH__
  return min (__float2uint_rz (level + 0.5F), (unsigned) max_level); /* the conversion saturates */
#else
  const float raised = sep_saturate (level, max_level) + 0.5F;

  return (int) raised;
#endif
}
