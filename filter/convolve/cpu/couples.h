/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The taps of the deep arithmetic, laid out for multipliers that take 16 bits and sum into 32.
 *
 * A couple is two 16-bit values in one 32-bit word, which successive taps meet: a sample and its
 * right neighbour, or the one below. A list of couples gives two outputs, the second of them one
 * sample further on. Each output has a low and a high sum, and the low one carries into the high
 * one before it can overflow. */
#pragma once

#include "filter/convolve/deep.h"
#include "filter/convolve/multirate.h"

#define SEP_MAX_COUPLES (SEP_DEEP_MAX_RADIUS + 1)
/* A tap of three bytes is split here, which lets the high sum hold the whole of a pass. */
#define SEP_LOW_TAP_BITS 12

/* What one couple is multiplied by, for each output. */
typedef struct {
  int16_t low[2][2], high[2][2];
  int16_t third[2][2]; /* also for the low sum. Third bytes have the lower row first. */
} SepCoupleTaps;

typedef struct {
  SepDeepPass pass;
  const int32_t *taps;
  int count;
  int step; /* the samples of a pixel: 1, 2 or 4 */
  int max_level, word_shift;

  /* The rest is set by the functions below. */
  int low_bits; /* the high sum's unit is 2^low_bits */
  int start; /* of the low sum */
  uint32_t start_total; /* what the sums lack of the pass's total */
  SepRange third; /* the couples of the intermediate's third bytes whose taps are not 0 */
  int n_folded; /* the first couples, which are added to their mirror images and stand for both */
  int n_stages; /* with a carry between each two */
  int stage_ends[SEP_MAX_COUPLES];
  SepCoupleTaps couples[SEP_MAX_COUPLES];
} SepDeepTaps;

/* The row pass works on couples of levels less half their range. */
void sep_deep_taps_couple_rows (SepDeepTaps *rows);

/* The column pass works on couples of the intermediate that these rows give. */
void sep_deep_taps_couple_columns (SepDeepTaps *columns, const SepDeepTaps *rows);
