/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Exact sums of products that outgrow 32 bits, from multipliers that take 16.
 *
 * A couple is two 16-bit values in one 32-bit word, which successive taps meet: a sample and its
 * right neighbour, or the one below. A list of couples gives two outputs, the second of them one
 * sample further on. The sum is cut into terms, the lightest first, which a 32-bit accumulator
 * takes in turn. Between them it drops low bits, or hands its high bits on to the total. */
#pragma once

#include "filter/convolve/deep.h"

#define SEP_MAX_COUPLES (SEP_DEEP_MAX_RADIUS + 1)
#define SEP_MAX_TERMS 32

typedef struct {
  int list; /* of couples: 0, or 1 for the intermediate's third bytes */
  int first, end; /* within that list */
  /* Before the term: the accumulator's bits from `carry_bit` up, unless that is negative, move to
   * the total. Then it is shifted right. */
  int carry_bit, shift;
  const int16_t *taps; /* couple j meets two from 2 * j + 1 for output 0, and from 2 * j for 1 */
} SepTerm;

typedef struct {
  int start;
  uint32_t start_total;
  int last_shift; /* takes the accumulator to the total's unit */
  int n_terms;
  SepTerm terms[SEP_MAX_TERMS];
  int16_t taps[3][2 * SEP_MAX_COUPLES + 1];
} SepCoupleSum;

/* The row pass of the deep arithmetic, on couples of levels less half their range. */
void sep_couple_sum_init_rows (
    SepCoupleSum *sum, const SepDeepPass *pass, const int32_t *taps, int count, int depth);

/* Its column pass, on couples of the intermediate's top two bytes, and of its third. */
void sep_couple_sum_init_columns (
    SepCoupleSum *sum, const SepDeepPass *pass, const int32_t *taps, int count);
