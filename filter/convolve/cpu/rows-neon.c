/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The passes for 64-bit Arm. A fixed pair is two rows of whole blocks, one after the other. */
#include <arm_neon.h>

#include "filter/convolve/cpu/rows-deep.h"

typedef float32x4_t Floats;

#define floats_load vld1q_f32
#define floats_store vst1q_f32
#define floats_splat vdupq_n_f32

static inline Floats
floats_splat_two (const float *two)
{
  return vcombine_f32 (vld1_f32 (two), vld1_f32 (two));
}

static inline Floats
floats_fma (Floats taps, Floats values, Floats sums)
{
  return vfmaq_f32 (sums, taps, values);
}

#include "filter/convolve/cpu/rows-float.h"

#define WORDS ((ptrdiff_t) 8)
#define FIXED_VECTORS 4

/* The sums for one vector of 16-bit values. */
typedef struct {
  int32x4_t low, high;
} Sums;

static inline Sums
multiply_add (Sums sums, int16x8_t taps, int16x8_t values)
{
  return (Sums){ vmlal_s16 (sums.low, vget_low_s16 (taps), vget_low_s16 (values)),
    vmlal_high_s16 (sums.high, taps, values) };
}

/* Shifts right, rounding half up, and saturates to 16 bits. */
static inline int16x8_t
narrow (Sums sums, int32x4_t shift)
{
  const int32x4_t left = vnegq_s32 (shift);

  return vqmovn_high_s32 (vqmovn_s32 (vrshlq_s32 (sums.low, left)), vrshlq_s32 (sums.high, left));
}

static void
fixed_row (const SepRowTaps *taps, const uint8_t *in, int16_t *line, int16_t *out, int n)
{
  const int length = sep_whole_blocks (n) + taps->count * taps->step;
  const int32x2_t bits = vld1_s32 (taps->bits);
  const int32x4_t shift =
      vsubq_s32 (vcombine_s32 (bits, bits), vdupq_n_s32 (SEP_ROW_FRACTION_BITS));

  for (ptrdiff_t i = 0; i < length; i += WORDS)
    vst1q_s16 (line + i, vreinterpretq_s16_u16 (vmovl_u8 (vld1_u8 (in + i))));

  for (ptrdiff_t i = 0; i < n; i += FIXED_VECTORS * WORDS) {
    const int16_t *values = line + i;
    Sums sums[FIXED_VECTORS] = { 0 };

    for (int k = 0; 2 * k < taps->count; k++, values += (ptrdiff_t) 2 * taps->step) {
      const int16x4_t four = vld1_s16 ((const int16_t *) taps->fixed[k]);
      const int16x8_t eight = vcombine_s16 (four, four);
      const int16x8_t first = vuzp1q_s16 (eight, eight);
      const int16x8_t second = vuzp2q_s16 (eight, eight);

      for (int v = 0; v < FIXED_VECTORS; v++) {
        sums[v] = multiply_add (sums[v], first, vld1q_s16 (values + v * WORDS));
        sums[v] = multiply_add (sums[v], second, vld1q_s16 (values + v * WORDS + taps->step));
      }
    }
    for (int v = 0; v < FIXED_VECTORS; v++)
      vst1q_s16 (out + i + v * WORDS, narrow (sums[v], shift));
  }
}

static void
fixed_rows (const SepRowTaps *taps, const SepLinePair *in, void *scratch, int16_t *pair, int n)
{
  fixed_row (taps, in->lines[0], scratch, pair, n);
  fixed_row (taps, in->lines[1], scratch, pair + sep_whole_blocks (n), n);
}

static inline void
sum_columns (
    const SepColumnTaps *taps, void *const *pairs, ptrdiff_t i, int n, Sums sums[2][FIXED_VECTORS])
{
  for (ptrdiff_t j = 0; j < taps->n_pairs; j++) {
    const int16_t *values = (const int16_t *) pairs[j] + i;

    for (int r = 0; r < 2; r++, values += sep_whole_blocks (n)) {
      const int16x8_t upper = vld1q_dup_s16 (taps->fixed + 2 * j + r + 1);
      const int16x8_t lower = vld1q_dup_s16 (taps->fixed + 2 * j + r);

      for (int v = 0; v < FIXED_VECTORS; v++) {
        const int16x8_t value = vld1q_s16 (values + v * WORDS);

        sums[0][v] = multiply_add (sums[0][v], upper, value);
        sums[1][v] = multiply_add (sums[1][v], lower, value);
      }
    }
  }
}

static void
fixed_columns (const SepColumnTaps *taps, void *const *pairs, uint8_t *const out[2], int n)
{
  const int32x4_t shift = vdupq_n_s32 (taps->bits + SEP_ROW_FRACTION_BITS);

  for (ptrdiff_t i = 0; i < n; i += FIXED_VECTORS * WORDS) {
    Sums sums[2][FIXED_VECTORS] = { 0 };

    sum_columns (taps, pairs, i, n, sums);
    for (int row = 0; row < 2; row++)
      for (int v = 0; v < FIXED_VECTORS; v++)
        vst1_u8 (out[row] + i + v * WORDS, vqmovun_s16 (narrow (sums[row][v], shift)));
  }
}

static inline Floats
to_levels (int32x4_t sums, int bits)
{
  const int32x4_t left = vdupq_n_s32 (SEP_RESULT_FRACTION_BITS - SEP_ROW_FRACTION_BITS - bits);

  return vcvtq_n_f32_s32 (vshlq_s32 (sums, left), SEP_RESULT_FRACTION_BITS);
}

static void
fixed_levels (
    const SepColumnTaps *taps, void *const *pairs, float *const out[2], SepRange part, int n)
{
  for (ptrdiff_t i = part.first; i < part.end; i += FIXED_VECTORS * WORDS) {
    Sums sums[2][FIXED_VECTORS] = { 0 };

    sum_columns (taps, pairs, i, n, sums);
    for (int row = 0; row < 2; row++) {
      for (int v = 0; v < FIXED_VECTORS; v++) {
        floats_store (out[row] + i + v * WORDS, to_levels (sums[row][v].low, taps->bits));
        floats_store (out[row] + i + v * WORDS + LANES, to_levels (sums[row][v].high, taps->bits));
      }
    }
  }
}

static void
sum_couples (const SepCoupleSum *sum, void *const *const lists[2], uint32_t *const out[2], int n)
{
  sum_couples_in_c (sum, lists, out, n);
}

const SepRowFunctions sep_rows_neon = SEP_ROW_FUNCTIONS ("neon");
