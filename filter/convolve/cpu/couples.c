/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/couples.h"

#include <stdbool.h>
#include <stdlib.h>

/* With fewer taps, or with those of two bytes, folding costs more than it saves. */
#define MIN_FOLDED_TAPS 25

typedef struct {
  int least, greatest;
} Values;

static bool
can_fold (const SepDeepTaps *deep, Values values)
{
  for (int k = 0; k < deep->count / 2; k++)
    if (deep->taps[k] != deep->taps[deep->count - 1 - k])
      return false;
  return deep->pass.bytes == 3 && deep->count % 2 == 1 && deep->count >= MIN_FOLDED_TAPS &&
      2 * values.least >= INT16_MIN && 2 * values.greatest <= INT16_MAX;
}

static int
get_tap (const SepDeepTaps *deep, int k, int end)
{
  return k >= 0 && k < end ? deep->taps[k] : 0;
}

/* Returns the most that the third bytes add to a low sum. */
static int64_t
list_third_taps (SepDeepTaps *deep)
{
  int64_t reach = 0;

  for (int j = 0; j <= deep->count / 2; j++) {
    for (int i = 0; i < 4; i++) {
      const int tap =
          sep_deep_tap_byte (get_tap (deep, 2 * j + i % 2 - i / 2, deep->count), 2) * 256;

      deep->couples[j].third[i / 2][1 - i % 2] = (int16_t) tap;
      if (tap != 0)
        deep->third = (SepRange){ deep->third.end > 0 ? deep->third.first : j, j + 1 };
      reach += i < 2 ? UINT8_MAX * abs (tap) : 0;
    }
  }
  return reach;
}

/* Returns the sum of the magnitudes of the low parts. */
static int
split_taps (SepDeepTaps *deep, int j, int output)
{
  /* The taps beyond are the mirror images of the folded ones. */
  const int end = deep->count - (deep->n_folded > 0 ? 2 * deep->n_folded - output : 0);
  SepCoupleTaps *couple = &deep->couples[j];

  for (int i = 0; i < 2; i++) {
    const int tap = get_tap (deep, 2 * j + i - output, end);
    const int high =
        deep->pass.bytes == 3 ? (tap + (1 << (SEP_LOW_TAP_BITS - 1))) >> SEP_LOW_TAP_BITS : 0;

    couple->high[output][i] = (int16_t) high;
    couple->low[output][i] = (int16_t) (tap - high * (1 << SEP_LOW_TAP_BITS));
  }
  return abs (couple->low[output][0]) + abs (couple->low[output][1]);
}

/* The low sums begin with up to `reach`. */
static void
list_taps (SepDeepTaps *deep, Values values, int64_t reach)
{
  const int64_t magnitude = -values.least > values.greatest ? -values.least : values.greatest;
  int64_t reaches[2] = { reach, reach };

  deep->low_bits = deep->pass.bytes == 3 ? SEP_LOW_TAP_BITS : deep->pass.dropped_bits;
  deep->n_folded = can_fold (deep, values) ? deep->count / 4 : 0;
  deep->n_stages = 1;

  /* The second output's middle lies in the first of the mirror images. */
  const int end = deep->count / 2 + 1 - (deep->n_folded > 0 ? deep->n_folded - 1 : 0);

  for (int j = 0; j < end; j++) {
    int64_t more[2];
    bool carries = false;

    for (int output = 0; output < 2; output++) {
      more[output] = split_taps (deep, j, output) * magnitude * (j < deep->n_folded ? 2 : 1);
      /* Where no bits are dropped, the sum may wrap as the total does. */
      carries |= deep->low_bits > 0 && reaches[output] + more[output] > INT32_MAX;
    }
    for (int output = 0; output < 2; output++)
      reaches[output] = (carries ? 1 << deep->low_bits : reaches[output]) + more[output];
    deep->n_stages += carries;
    deep->stage_ends[deep->n_stages - 1] = j + 1;
  }
}

/* The sum of the taps that have this sign. */
static int64_t
sum_taps (const SepDeepTaps *deep, int sign)
{
  int64_t sum = 0;

  for (int k = 0; k < deep->count; k++)
    sum += deep->taps[k] * sign > 0 ? deep->taps[k] : 0;
  return sum;
}

void
sep_deep_taps_couple_rows (SepDeepTaps *rows)
{
  const int middle = rows->max_level / 2 + 1;
  const int64_t start = middle * (sum_taps (rows, -1) + sum_taps (rows, 1));

  rows->start = (int) (start & ((1 << rows->pass.dropped_bits) - 1));
  rows->start_total = (uint32_t) (start >> rows->pass.dropped_bits);
  list_taps (rows, (Values){ -middle, middle - 1 }, rows->start);
}

/* The intermediate's top two bytes where just the taps of this sign meet white. */
static int
find_extreme (const SepDeepTaps *rows, int sign)
{
  const int64_t sum = rows->max_level * sum_taps (rows, sign);

  return sep_deep_intermediate (&rows->pass, (uint32_t) (sum >> rows->pass.dropped_bits)) >> 16;
}

void
sep_deep_taps_couple_columns (SepDeepTaps *columns, const SepDeepTaps *rows)
{
  columns->third = (SepRange){ 0, 0 };
  list_taps (columns, (Values){ find_extreme (rows, -1), find_extreme (rows, 1) },
      list_third_taps (columns));
}
