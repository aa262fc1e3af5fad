/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The deep arithmetic: fixed point for samples of more than 8 bits. Kernels include this too.
 *
 * Taps and the intermediate both have two bytes, or both have three. All sums are exact, so a
 * backend may split and reorder them as suits its multipliers: bytes for the tensor cores, 16-bit
 * words for the CPU. Only one product is shortened, in sep_deep_column_product (). */
#pragma once

#include "filter/layout.h"

/* A tensor kernel holds the intermediate of so many rows above and below in its registers. */
#define SEP_DEEP_MAX_RADIUS 88
#define SEP_DEEP_MAX_TWO_BYTE_RADIUS 40
/* The greatest magnitude of the intermediate's top two bytes. */
#define SEP_DEEP_MAX_UPPER 0x4100

/* What becomes of one pass's sums. */
typedef struct {
  int bytes; /* of a tap and of the intermediate: 2 or 3 */
  int dropped_bits; /* a pass's `total` is its sum without these, modulo 2^32 */
  /* Rows: the left shift that puts the intermediate into the total's top bytes.
   * Columns: the total's fractional bits. */
  int shift;
  /* Rows: rounds the intermediate, and centres it on 0. Columns: undoes that centring. */
  int32_t bias;
} SepDeepPass;

/* A word with stray bits above its depth counts as full scale. */
SEP_INLINE int
sep_deep_sample (int level, int max_level)
{
  return level < max_level ? level : max_level;
}

/* The intermediate is the top `bytes` of this. */
SEP_INLINE int32_t
sep_deep_intermediate (const SepDeepPass *rows, uint32_t total)
{
  return (int32_t) ((total << rows->shift) + (uint32_t) rows->bias);
}

/* Byte 0, 1 or 2 of a tap, where each byte is signed. */
SEP_INLINE int
sep_deep_tap_byte (int tap, int index)
{
  return (((tap + 0x808080) >> 8 * index) & 0xFF) - 0x80;
}

/* The intermediate's third byte meets only the third byte of the tap, which is 0 in a tap of two
 * bytes. That saves two products of bytes in nine. */
SEP_INLINE int64_t
sep_deep_column_product (int tap, int32_t intermediate)
{
  return (int64_t) tap * (intermediate >> 16) +
      (int64_t) (sep_deep_tap_byte (tap, 2) * 256) * (intermediate >> 8 & 0xFF);
}

/* A column's total in levels. It keeps no more bits than a float holds, so sep_round () of it is
 * the biased total rounded half up. */
SEP_INLINE float
sep_deep_level (const SepDeepPass *columns, int max_level, uint32_t total)
{
  const int spare_bits = max_level > 4095 ? 7 : 11;
  const int kept = columns->shift < spare_bits ? columns->shift : spare_bits;
  const int32_t level = (int32_t) (total + (uint32_t) columns->bias) >> (columns->shift - kept);

  return (float) level * ((float) (1 << (11 - kept)) * 0x1p-11F);
}
