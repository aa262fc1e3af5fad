/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fixed passes for AVX2 and AVX-512. Both multiply couples of 16-bit values with couples of
 * taps, so each 32-bit lane holds two values that successive taps meet: in the row pass a sample
 * and its right neighbour, and in a pair of rows a sample and the one below.
 *
 * The including file defines `Ints` and the ints_ functions. */
#pragma once

#include "filter/convolve/cpu/rows-columns.h"

#define FIXED_VECTORS 4
#define TWIN_VECTORS (FIXED_VECTORS / 2)

/* Sums have a type with 32-bit lanes, or GCC keeps a second copy of each and runs out of registers.
 */
typedef int32_t Sums __attribute__ ((vector_size (sizeof (Ints))));

static inline Sums
add_products (Sums sums, Ints taps, Ints couples)
{
  return (Sums) ints_dot ((Ints) sums, taps, couples);
}

/* Where a row's sums start, and how far they are shifted at the end. */
typedef struct {
  Ints half, shift;
} Rounding;

static inline Rounding
get_rounding (const SepRowTaps *taps)
{
  const int shifts[2] = { taps->bits[0] - SEP_ROW_FRACTION_BITS,
    taps->bits[1] - SEP_ROW_FRACTION_BITS };
  const int halves[2] = { 1 << (shifts[0] - 1), 1 << (shifts[1] - 1) };

  return (Rounding){ ints_splat_two (halves), ints_splat_two (shifts) };
}

/* The byte shuffle that puts sample i + step beside sample i, in four lanes. */
static inline __m128i
get_couple_order (int step, int spacing)
{
  const __m128i samples = spacing == 1 ? _mm_setr_epi32 (0, 1, 2, 3)
      : step == 1                      ? _mm_setr_epi32 (0, 2, 4, 6)
                                       : _mm_setr_epi32 (0, 1, 4, 5);

  /* A byte index with its top bit set gives 0. */
  return _mm_add_epi32 (_mm_or_si128 (samples, _mm_slli_epi32 (samples, 16)),
      _mm_set1_epi32 ((int) 0x80008000 | step << 16));
}

/* Lays out `count` couples of each line: those of every pixel, or with a spacing of 2, those of
 * every second pixel. */
static inline void
make_couples (const SepLinePair *in, int step, int spacing, ptrdiff_t count, int32_t *couples[2])
{
  const Ints order = ints_repeat_order (get_couple_order (step, spacing), spacing);
  const uint8_t *const lines[2] = { in->lines[0], in->lines[1] };

  couples[1] = couples[0] + sep_whole_blocks ((int) count);
  for (ptrdiff_t i = 0; i < count; i += LANES)
    for (int row = 0; row < 2; row++)
      ints_store (couples[row] + i, ints_load_couples (lines[row] + spacing * i, spacing, order));
}

static inline void
prefetch_next (const SepLinePair *in, ptrdiff_t i)
{
  __builtin_prefetch (in->next[0] + i);
  __builtin_prefetch (in->next[1] + i);
}

static void
filter_single_pixels (
    const SepRowTaps *taps, const SepLinePair *in, void *scratch, int16_t *pair, int n)
{
  const int n_couples = (taps->count + 1) / 2;
  const ptrdiff_t advance = (ptrdiff_t) 2 * taps->step;
  const Rounding rounding = get_rounding (taps);
  int32_t *couples[2] = { scratch };

  make_couples (in, taps->step, 1, sep_whole_blocks (n) + (n_couples - 1) * advance, couples);
  for (ptrdiff_t i = 0; i < n; i += FIXED_VECTORS * LANES) {
    Sums sums[2][FIXED_VECTORS];

    prefetch_next (in, i);
    for (int v = 0; v < FIXED_VECTORS; v++)
      sums[0][v] = sums[1][v] = (Sums) rounding.half;
    for (ptrdiff_t k = 0, at = i; k < n_couples; k++, at += advance) {
      const Ints tap = ints_splat_two (taps->fixed[k]);

      for (int v = 0; v < FIXED_VECTORS; v++)
        for (int row = 0; row < 2; row++)
          sums[row][v] =
              add_products (sums[row][v], tap, ints_load (couples[row] + at + v * LANES));
    }
    for (int v = 0; v < FIXED_VECTORS; v++)
      ints_store (pair + 2 * (i + v * LANES),
          ints_join ((Ints) sums[0][v], (Ints) sums[1][v], rounding.shift));
  }
}

/* One couple serves an even pixel and, with the taps one place later, the odd pixel after it. That
 * halves the loads, which at small steps are mostly unaligned and would set the pace. */
static void
filter_twin_pixels (
    const SepRowTaps *taps, const SepLinePair *in, void *scratch, int16_t *pair, int n)
{
  const int n_couples = taps->count / 2 + 1;
  const ptrdiff_t step = taps->step;
  const Rounding rounding = get_rounding (taps);
  int32_t *couples[2] = { scratch };

  make_couples (in, taps->step, 2, sep_whole_blocks (n) / 2 + (n_couples - 1) * step, couples);
  for (ptrdiff_t i = 0; i < n; i += FIXED_VECTORS * LANES) {
    Sums even[2][TWIN_VECTORS];
    Sums odd[2][TWIN_VECTORS];

    prefetch_next (in, i);
    for (int v = 0; v < TWIN_VECTORS; v++)
      even[0][v] = even[1][v] = odd[0][v] = odd[1][v] = (Sums) rounding.half;
    for (ptrdiff_t k = 0, at = i / 2; k < n_couples; k++, at += step) {
      const Ints even_tap = ints_splat_two (taps->fixed[k]);
      const Ints odd_tap = ints_splat_two (taps->late[k]);

      for (int v = 0; v < TWIN_VECTORS; v++) {
        for (int row = 0; row < 2; row++) {
          const Ints values = ints_load_once (couples[row] + at + v * LANES);

          even[row][v] = add_products (even[row][v], even_tap, values);
          odd[row][v] = add_products (odd[row][v], odd_tap, values);
        }
      }
    }
    for (int v = 0; v < TWIN_VECTORS; v++)
      ints_store_twins (pair + 2 * (i + 2 * LANES * v),
          ints_join ((Ints) even[0][v], (Ints) even[1][v], rounding.shift),
          ints_join ((Ints) odd[0][v], (Ints) odd[1][v], rounding.shift), taps->step);
  }
}

static void
fixed_rows (const SepRowTaps *taps, const SepLinePair *in, void *scratch, int16_t *pair, int n)
{
  if (taps->step <= 2)
    filter_twin_pixels (taps, in, scratch, pair, n);
  else
    filter_single_pixels (taps, in, scratch, pair, n);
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
fixed_levels (const SepColumnTaps *taps, void *const *pairs, float *const out[2], SepRange part,
    int n __attribute__ ((unused)))
{
  const int shift = taps->bits + SEP_ROW_FRACTION_BITS - SEP_RESULT_FRACTION_BITS;

  for (ptrdiff_t i = part.first; i < part.end; i += FIXED_VECTORS * LANES) {
    Sums sums[2][FIXED_VECTORS];

    sum_columns (taps, pairs, i, 0, sums);
    for (int row = 0; row < 2; row++)
      for (int v = 0; v < FIXED_VECTORS; v++)
        floats_store (out[row] + i + v * LANES,
            __builtin_convertvector(sums[row][v] >> shift, Floats) *
                (1.0F / (1 << SEP_RESULT_FRACTION_BITS)));
  }
}
