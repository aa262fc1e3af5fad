/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fixed passes for AVX2 and AVX-512. Both multiply couples of 16-bit values with couples of
 * taps, so each 32-bit lane holds two values that successive taps meet: in the row pass a sample
 * and its right neighbour, and in a pair of rows a sample and the one below.
 *
 * The including file defines `Ints` and the ints_ functions. */
#pragma once

#include "filter/cpu/rows-float.h"

#define FIXED_VECTORS 4

/* Sums have a type with 32-bit lanes, or GCC keeps a second copy of each and runs out of registers.
 */
typedef int32_t Sums __attribute__ ((vector_size (sizeof (Ints))));

static inline Sums
add_products (Sums sums, Ints taps, Ints couples)
{
  return (Sums) ints_dot ((Ints) sums, taps, couples);
}

static void
fixed_rows (const SepRowTaps *taps, const SepLinePair *in, void *scratch, int16_t *pair, int n)
{
  const int n_couples = (taps->count + 1) / 2;
  const ptrdiff_t advance = (ptrdiff_t) 2 * taps->step;
  const ptrdiff_t length = sep_whole_blocks (n) + (n_couples - 1) * advance;
  const int shifts[2] = { taps->bits[0] - SEP_ROW_FRACTION_BITS,
    taps->bits[1] - SEP_ROW_FRACTION_BITS };
  const int halves[2] = { 1 << (shifts[0] - 1), 1 << (shifts[1] - 1) };
  const Ints shift = ints_splat_two (shifts);
  const Ints half = ints_splat_two (halves);
  const Ints order = ints_couple_order (taps->step);
  const uint8_t *upper_row = in->lines[0];
  const uint8_t *lower_row = in->lines[1];
  int32_t *upper = scratch;
  int32_t *lower = upper + sep_whole_blocks ((int) length);

  for (ptrdiff_t i = 0; i < length; i += LANES) {
    ints_store (upper + i, ints_load_couples (upper_row + i, order));
    ints_store (lower + i, ints_load_couples (lower_row + i, order));
  }

  for (ptrdiff_t i = 0; i < n; i += FIXED_VECTORS * LANES) {
    Sums sums[2][FIXED_VECTORS];

    __builtin_prefetch (in->next[0] + i);
    __builtin_prefetch (in->next[1] + i);
    for (int v = 0; v < FIXED_VECTORS; v++)
      sums[0][v] = sums[1][v] = (Sums) half;
    for (ptrdiff_t k = 0, at = i; k < n_couples; k++, at += advance) {
      const Ints tap = ints_splat_two (taps->fixed[k]);

      for (int v = 0; v < FIXED_VECTORS; v++) {
        sums[0][v] = add_products (sums[0][v], tap, ints_load (upper + at + v * LANES));
        sums[1][v] = add_products (sums[1][v], tap, ints_load (lower + at + v * LANES));
      }
    }
    for (int v = 0; v < FIXED_VECTORS; v++)
      ints_store (
          pair + 2 * (i + v * LANES), ints_join ((Ints) sums[0][v], (Ints) sums[1][v], shift));
  }
}

static inline Ints
splat_couple (const int16_t *taps)
{
  int32_t couple;

  memcpy (&couple, taps, sizeof couple);
  return ints_splat (couple);
}

static inline void
sum_columns (const SepColumnTaps *taps, void *const *pairs, ptrdiff_t i, int start,
    Sums sums[2][FIXED_VECTORS])
{
  for (int v = 0; v < FIXED_VECTORS; v++)
    sums[0][v] = sums[1][v] = (Sums) ints_splat (start);
  for (ptrdiff_t j = 0; j < taps->n_pairs; j++) {
    const int32_t *couples = (const int32_t *) pairs[j] + i;
    const Ints upper = splat_couple (taps->fixed + 2 * j + 1);
    const Ints lower = splat_couple (taps->fixed + 2 * j);

    for (int v = 0; v < FIXED_VECTORS; v++) {
      const Ints values = ints_load_once (couples + v * LANES);

      sums[0][v] = add_products (sums[0][v], upper, values);
      sums[1][v] = add_products (sums[1][v], lower, values);
    }
  }
}

static void
fixed_columns (const SepColumnTaps *taps, void *const *pairs, uint8_t *const out[2], int n)
{
  const int shift = taps->bits + SEP_ROW_FRACTION_BITS;

  for (ptrdiff_t i = 0; i < n; i += FIXED_VECTORS * LANES) {
    Sums sums[2][FIXED_VECTORS];

    sum_columns (taps, pairs, i, 1 << (shift - 1), sums);
    for (int row = 0; row < 2; row++) {
      Ints levels[FIXED_VECTORS];

      for (int v = 0; v < FIXED_VECTORS; v++)
        levels[v] = (Ints) (sums[row][v] >> shift);
      ints_store (out[row] + i, ints_to_bytes (levels));
    }
  }
}

static void
fixed_levels (const SepColumnTaps *taps, void *const *pairs, float *const out[2], int n)
{
  const int shift = taps->bits + SEP_ROW_FRACTION_BITS - SEP_RESULT_FRACTION_BITS;

  for (ptrdiff_t i = 0; i < n; i += FIXED_VECTORS * LANES) {
    Sums sums[2][FIXED_VECTORS];

    sum_columns (taps, pairs, i, 0, sums);
    for (int row = 0; row < 2; row++)
      for (int v = 0; v < FIXED_VECTORS; v++)
        floats_store (out[row] + i + v * LANES,
            __builtin_convertvector(sums[row][v] >> shift, Floats) *
                (1.0F / (1 << SEP_RESULT_FRACTION_BITS)));
  }
}
