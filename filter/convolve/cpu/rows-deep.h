/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The deep arithmetic around its sums, which each table's file compiles for its instruction set.
 * Between the passes a row is split: its even pixels come first, and then its odd ones. */
#pragma once

#include "filter/convolve/cpu/rows-pointwise.h"

static inline uint32_t
make_couple (int first, int second)
{
  return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
      ? ((uint32_t) first & 0xFFFF) | (uint32_t) second << 16
      : ((uint32_t) second & 0xFFFF) | (uint32_t) first << 16;
}

/* With a constant step, the compiler finds the shuffles. */
static inline __attribute__ ((always_inline)) void
couple_with_step (
    SepCombine rule, const uint8_t *restrict words, int step, uint16_t *restrict halves, int n)
{
  const uint16_t max_level = rule.max_level;
  const uint16_t middle = max_level / 2 + 1;
  const int shift = rule.shift & 15; /* which tells the compiler that 16-bit lanes will do */

  for (ptrdiff_t i = 0; i < n; i += (ptrdiff_t) 2 * step) {
    for (int s = 0; s < 2 * step; s++) {
      const uint16_t level = load_word (words, i + s, true) >> shift;

      halves[i + s % step * 2 + s / step] = (level < max_level ? level : max_level) - middle;
    }
  }
}

static void
couple_pixels (const SepCombine *combine, const uint8_t *words, int step, void *couples, int n)
{
  if (step == 1)
    couple_with_step (*combine, words, 1, couples, n);
  else if (step == 2)
    couple_with_step (*combine, words, 2, couples, n);
  else
    couple_with_step (*combine, words, 4, couples, n);
}

static void
couple_rows (const SepDeepPass *pass, const uint32_t *restrict upper,
    const uint32_t *restrict lower, uint32_t *restrict high, uint32_t *restrict low, int n)
{
  const SepDeepPass rows = *pass;

  for (int i = 0; i < n; i++) {
    const int32_t first = sep_deep_intermediate (&rows, upper[i]);
    const int32_t second = sep_deep_intermediate (&rows, lower[i]);

    high[i] = make_couple (first >> 16, second >> 16);
    if (rows.bytes == 3)
      low[i] = make_couple (first >> 8 & 0xFF, second >> 8 & 0xFF);
  }
}

static inline __attribute__ ((always_inline)) void
levels_with_step (SepDeepPass columns, int max_level, const uint32_t *restrict totals, int step,
    float *restrict levels, int half)
{
  for (ptrdiff_t i = 0; i < half; i += step) {
    for (int s = 0; s < step; s++) {
      levels[2 * i + s] = sep_deep_level (&columns, max_level, totals[i + s]);
      levels[2 * i + step + s] = sep_deep_level (&columns, max_level, totals[half + i + s]);
    }
  }
}

static void
deep_levels (const SepDeepPass *pass, int max_level, const uint32_t *totals, int step,
    float *levels, int half)
{
  if (step == 1)
    levels_with_step (*pass, max_level, totals, 1, levels, half);
  else if (step == 2)
    levels_with_step (*pass, max_level, totals, 2, levels, half);
  else
    levels_with_step (*pass, max_level, totals, 4, levels, half);
}

/* sep_round () of sep_deep_level (), without the floats. */
static inline int
round_total (const SepDeepPass *columns, const SepCombine *rule, uint32_t total)
{
  const int level =
      (int32_t) (total + (columns->bias + (1U << (columns->shift - 1)))) >> columns->shift;

  return sep_deep_sample (level > 0 ? level : 0, rule->max_level) << rule->shift;
}

/* By way of couples, so that the arithmetic is free of shuffles. */
static inline __attribute__ ((always_inline)) void
words_with_step (SepDeepPass columns, SepCombine rule, const uint32_t *restrict totals, int step,
    uint8_t *restrict words, int half)
{
  for (ptrdiff_t first = 0; first < half; first += SEP_BLOCK) {
    union {
      uint32_t couples[SEP_BLOCK];
      uint16_t halves[2 * SEP_BLOCK];
    } block;

    for (ptrdiff_t i = 0; i < SEP_BLOCK; i++)
      block.couples[i] = make_couple (round_total (&columns, &rule, totals[first + i]),
          round_total (&columns, &rule, totals[half + first + i]));
    for (ptrdiff_t i = 0; i < (ptrdiff_t) 2 * SEP_BLOCK; i += (ptrdiff_t) 2 * step)
      for (int s = 0; s < 2 * step; s++)
        store_word (words, 2 * first + i + s, true, block.halves[i + s % step * 2 + s / step]);
  }
}

static void
deep_words (const SepDeepPass *pass, const SepCombine *combine, const uint32_t *totals, int step,
    uint8_t *words, int half)
{
  if (step == 1)
    words_with_step (*pass, *combine, totals, 1, words, half);
  else if (step == 2)
    words_with_step (*pass, *combine, totals, 2, words, half);
  else
    words_with_step (*pass, *combine, totals, 4, words, half);
}

static inline void
add_term (const SepTerm *term, void *const *couples, ptrdiff_t i, int output, uint32_t *sums)
{
  for (ptrdiff_t j = term->first; j < term->end; j++) {
    const int16_t *values = (const int16_t *) couples[j] + 2 * i;
    const int16_t *taps = term->taps + 2 * j + 1 - output;

    for (ptrdiff_t s = 0; s < SEP_BLOCK; s++)
      sums[s] += (uint32_t) (taps[0] * values[2 * s]) + taps[1] * values[2 * s + 1];
  }
}

/* The plain version of sum_couples (), for the tables that have none of their own. */
static inline void
sum_couples_in_c (
    const SepCoupleSum *sum, void *const *const lists[2], uint32_t *const out[2], int n)
{
  for (ptrdiff_t i = 0; i < n; i += SEP_BLOCK) {
    for (int output = 0; output < 2; output++) {
      uint32_t *totals = out[output] + i;
      uint32_t sums[SEP_BLOCK];

      for (int s = 0; s < SEP_BLOCK; s++) {
        totals[s] = sum->start_total;
        sums[s] = sum->start;
      }
      for (const SepTerm *term = sum->terms; term < sum->terms + sum->n_terms; term++) {
        for (int s = 0; term->carry_bit >= 0 && s < SEP_BLOCK; s++) {
          totals[s] += (int32_t) sums[s] >> term->carry_bit;
          sums[s] &= (1 << term->carry_bit) - 1;
        }
        for (int s = 0; s < SEP_BLOCK; s++)
          sums[s] = (int32_t) sums[s] >> term->shift;
        add_term (term, lists[term->list], i, output, sums);
      }
      for (int s = 0; s < SEP_BLOCK; s++)
        totals[s] += (int32_t) sums[s] >> sum->last_shift;
    }
  }
}
