/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/couples.h"

#include <glib.h>

/* A tap of three bytes is split here, which leaves its upper parts one term. */
#define LOW_BITS 12

typedef struct {
  SepCoupleSum *sum;
  int weight; /* the accumulator's unit is 2^weight */
  gint64 reach; /* the magnitude that it may have */
} Builder;

static SepTerm *
start_term (Builder *builder, SepTerm term, int weight, gboolean carry)
{
  SepCoupleSum *sum = builder->sum;

  g_assert (sum->n_terms < SEP_MAX_TERMS);
  term.carry_bit = carry ? sum->last_shift : -1;
  term.shift = weight - builder->weight;
  builder->reach = ((carry ? 1 << sum->last_shift : builder->reach) >> term.shift) + 1;
  builder->weight = weight;
  sum->last_shift -= term.shift;
  sum->terms[sum->n_terms] = term;
  return &sum->terms[sum->n_terms++];
}

/* Adds a list of taps that weigh 2^weight, for values of this magnitude. */
static void
add_terms (Builder *builder, SepTerm whole, int weight, gint64 largest_value)
{
  SepTerm *term = NULL;
  gint64 reaches[2] = { 0 };

  for (int j = 0; j < whole.end; j++) {
    const int16_t *taps = whole.taps + (ptrdiff_t) 2 * j;
    const gint64 more[2] = { largest_value * (ABS (taps[1]) + ABS (taps[2])),
      largest_value * (ABS (taps[0]) + ABS (taps[1])) };

    if (more[0] + more[1] == 0)
      continue;

    const gboolean full = (term ? MAX (reaches[0] + more[0], reaches[1] + more[1])
                                : (builder->reach >> (weight - builder->weight)) +
                                      MAX (more[0], more[1])) >= G_MAXINT32;

    if (!term || full) {
      whole.first = j;
      term = start_term (builder, whole, weight, full);
      reaches[0] = reaches[1] = builder->reach;
    }
    term->end = j + 1;
    reaches[0] += more[0];
    reaches[1] += more[1];
    builder->reach = MAX (reaches[0], reaches[1]);
  }
}

/* The row pass has levels less `middle`. The column pass has a `middle` of 0. */
static void
init (SepCoupleSum *sum, const SepDeepPass *pass, const int32_t *taps, int count, int middle)
{
  const int low_bits = pass->bytes == 2 ? 0 : LOW_BITS;
  const int largest_value = middle > 0 ? middle : SEP_DEEP_MAX_UPPER;
  const int end = count / 2 + 1;
  Builder builder = { sum, .reach = 1 << pass->dropped_bits };
  gint64 start = 0;

  *sum = (SepCoupleSum){ .last_shift = pass->dropped_bits };
  for (int k = 0; k < count; k++) {
    const int high = (taps[k] + (1 << low_bits) / 2) >> low_bits;

    sum->taps[0][k + 1] = (int16_t) (taps[k] - high * (1 << low_bits));
    sum->taps[1][k + 1] = (int16_t) (middle > 0 ? 0 : sep_deep_tap_byte (taps[k], 2));
    sum->taps[2][k + 1] = (int16_t) high;
    start += (gint64) middle * taps[k];
  }
  sum->start = (int) (start & ((1 << pass->dropped_bits) - 1));
  sum->start_total = (uint32_t) (start >> pass->dropped_bits);
  add_terms (&builder, (SepTerm){ .end = end, .taps = sum->taps[0] }, 0, largest_value);
  add_terms (&builder, (SepTerm){ .list = 1, .end = end, .taps = sum->taps[1] }, 8, G_MAXUINT8);
  add_terms (&builder, (SepTerm){ .end = end, .taps = sum->taps[2] }, low_bits, largest_value);
}

void
sep_couple_sum_init_rows (
    SepCoupleSum *sum, const SepDeepPass *pass, const int32_t *taps, int count, int depth)
{
  init (sum, pass, taps, count, 1 << (depth - 1));
}

void
sep_couple_sum_init_columns (
    SepCoupleSum *sum, const SepDeepPass *pass, const int32_t *taps, int count)
{
  init (sum, pass, taps, count, 0);
}
