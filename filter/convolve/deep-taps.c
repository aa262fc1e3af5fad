/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Quantizes taps for the arithmetic of deep.h, and bounds the error that results. */
#include "filter/convolve/taps.h"

#include <math.h>

/* The sum of the taps' magnitudes stays near these powers of two. More bits would cost the CPU
 * more partial sums. */
#define TWO_BYTE_ROW_BITS 21
#define TWO_BYTE_COLUMN_BITS 18
#define THREE_BYTE_BITS 27

/* Sums over a pass's taps, in units of a tap of 1. */
typedef struct {
  double exact, quantized;
  double magnitude; /* of the quantized taps */
  double error; /* the magnitudes of their errors */
  double unmet, unmet_magnitude; /* the parts that the intermediate's third byte does not meet */
} Sums;

/* Rounds to the most fractional bits, up to `bits`, that the limits allow. */
static gboolean
quantize (SepTaps *taps, int bytes, int bits, Sums *sums)
{
  const double largest_tap = bytes == 2 ? 0x7F7F : 0x7F7F7F;
  const double largest_sum = ldexp (1.5, bits);
  double largest = 0;
  double magnitude = 0;

  for (int k = 0; k < taps->count; k++) {
    largest = MAX (largest, fabs (taps->exact[k]));
    magnitude += fabs (taps->exact[k]);
  }
  while (ldexp (largest, bits) > largest_tap || ldexp (magnitude, bits) > largest_sum)
    bits--;

  *sums = (Sums){ 0 };
  taps->bits = bits;
  for (int k = 0; k < taps->count; k++) {
    const int tap = taps->fixed[k] = (int) lround (ldexp (taps->exact[k], bits));
    const double unmet = ldexp (tap - sep_deep_tap_byte (tap, 2) * 65536, -bits);

    sums->exact += taps->exact[k];
    sums->quantized += ldexp (tap, -bits);
    sums->magnitude += ldexp (ABS (tap), -bits);
    sums->error += fabs (ldexp (tap, -bits) - taps->exact[k]);
    sums->unmet += bytes == 3 ? unmet : 0;
    sums->unmet_magnitude += bytes == 3 ? fabs (unmet) : 0;
  }
  return MAX (taps->before, taps->count - 1 - taps->before) <=
      (bytes == 2 ? SEP_DEEP_MAX_TWO_BYTE_RADIUS : SEP_DEEP_MAX_RADIUS);
}

double
sep_taps_quantize_deep (SepTaps *rows, SepTaps *columns, int depth, int bytes)
{
  /* Both passes work on levels less this, which halves what an error of a tap can do. */
  const double middle = 1 << (depth - 1);
  const int row_drop = bytes == 2 ? 0 : 16;
  const int column_drop = 8 * (bytes - 1);
  Sums x;
  Sums y;

  if (!quantize (rows, bytes, bytes == 2 ? TWO_BYTE_ROW_BITS : THREE_BYTE_BITS, &x) ||
      !quantize (columns, bytes, bytes == 2 ? TWO_BYTE_COLUMN_BITS : THREE_BYTE_BITS, &y))
    return INFINITY;

  /* The fractional bits of the intermediate's top two bytes, and of the column's total. */
  const int upper_bits = ilogb ((SEP_DEEP_MAX_UPPER - 1) / (middle * MAX (x.magnitude, 1)));
  const int total_bits = columns->bits + upper_bits - column_drop;
  const int lift = 16 + upper_bits - (rows->bits - row_drop);

  /* Rounding to a 16-bit word must have a bit to drop. */
  if (lift < 0 || lift > 16 || total_bits <= 16 - depth)
    return INFINITY;

  const double step = ldexp (1, -upper_bits - 8 * (bytes - 2));
  const double row_floor = row_drop > 0 ? ldexp (0.5, row_drop - rows->bits) : 0;
  const double row_error = middle * x.error + row_floor + step / 2 + ldexp (1, -16 - upper_bits);
  const double third_byte = ldexp (255 / 512.0, -upper_bits); /* its mean, in levels */

  rows->deep = (SepDeepPass){ bytes, row_drop, lift,
    (int32_t) lround (ldexp (step / 2 + row_floor - middle * x.quantized, 16 + upper_bits)) };
  columns->deep = (SepDeepPass){ bytes, column_drop, total_bits,
    (int32_t) lround (
        ldexp (middle * x.exact * y.exact + third_byte * y.unmet, total_bits) + 0.5) };
  /* Then come the total's floor with its bias, and what sep_deep_level () drops. */
  return y.magnitude * row_error + middle * (x.magnitude + x.error) * y.error +
      third_byte * y.unmet_magnitude + ldexp (1, -total_bits) + ldexp (1, MAX (depth, 12) - 23);
}
