/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The passes for 64-bit Arm. A fixed pair is two rows of whole blocks, one after the other. */
#include <arm_neon.h>

#include "filter/convolve/cpu/rows-pointwise.h"

typedef float32x4_t Floats;
typedef int32x4_t Ints;

#define THREE_BYTE_VECTORS 2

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

static inline Ints
ints_load (const void *from)
{
  return (Ints) vld1q_u8 (from);
}

#define ints_load_once ints_load
#define ints_load_order ints_load
#define ints_splat vdupq_n_s32

static inline Ints
ints_load_bytes (const uint8_t *from)
{
  static const uint32_t order[] = { ~0xFFU, ~0xFEU, ~0xFDU, ~0xFCU };
  uint32_t four;

  memcpy (&four, from, sizeof four);
  return (Ints) vqtbl1q_u8 ((uint8x16_t) vdupq_n_u32 (four), (uint8x16_t) ints_load (order));
}

static inline Ints
ints_load_words (const uint8_t *from)
{
  return (Ints) vmovl_u16 ((uint16x4_t) vld1_u8 (from));
}

static inline void
ints_store (void *to, Ints values)
{
  vst1q_u8 (to, (uint8x16_t) values);
}

static inline void
ints_store_twins (void *to, Ints even, Ints odd, int step)
{
  if (step == 1)
    vst2q_s32 (to, ((int32x4x2_t){ { even, odd } }));
  else if (step == 2)
    vst2q_s64 (to, ((int64x2x2_t){ { (int64x2_t) even, (int64x2_t) odd } }));
  else
    vst1q_s32_x2 (to, ((int32x4x2_t){ { even, odd } }));
}

static inline Ints
ints_shift_right (Ints values, Ints shift)
{
  return vshlq_s32 (values, vnegq_s32 (shift));
}

static inline Ints
ints_shuffle (Ints bytes, Ints order)
{
  return (Ints) vqtbl1q_u8 ((uint8x16_t) bytes, (uint8x16_t) order);
}

/* All lanes have the same taps. The products of one vector share its shuffle. */
static inline Ints
ints_dot (Ints sums, Ints taps, Ints couples)
{
  static const uint8_t order[] = { 0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15 };
  const int16x8_t halves = (int16x8_t) ints_shuffle (couples, ints_load (order));

  sums = vmlal_laneq_s16 (sums, vget_low_s16 (halves), (int16x8_t) taps, 0);
  return vmlal_high_laneq_s16 (sums, halves, (int16x8_t) taps, 1);
}

static inline Ints
ints_mix (Ints first, Ints second)
{
  return vbslq_s32 (vdupq_n_u32 (0xFFFF), first, second);
}

static inline Ints
ints_min_words (Ints a, Ints b)
{
  return (Ints) vminq_u16 ((uint16x8_t) a, (uint16x8_t) b);
}

static inline Ints
ints_to_words (Ints a, Ints b)
{
  return (Ints) vqmovun_high_s32 (vqmovun_s32 (a), b);
}

#include "filter/convolve/cpu/rows-columns.h"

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

const SepRowFunctions sep_rows_neon = SEP_ROW_FUNCTIONS ("neon");
