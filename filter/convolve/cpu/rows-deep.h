/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The deep passes for any vector width, on the couples of couples.h. The including file defines
 * `Ints`, the ints_ functions, and THREE_BYTE_VECTORS: 2, or 4 if that many leave enough registers.
 *
 * In a pair of rows, a vector of even pixels is followed by one of the odd pixels between them,
 * and then by the third bytes of both, if any. */
#pragma once

#include "filter/convolve/cpu/rows-float.h"

#define DEEP_VECTORS 4
#define DEEP_INLINE static inline __attribute__ ((always_inline))

/* Lanes past a row's end hold what an earlier tile left there, so their sums may wrap. */
typedef uint32_t Totals __attribute__ ((vector_size (sizeof (Ints))));
typedef int32_t Levels __attribute__ ((vector_size (sizeof (Ints))));
typedef uint16_t Words __attribute__ ((vector_size (sizeof (Ints))));

/* What a pass's loop needs of its taps, where no store can change it. */
typedef struct {
  int bytes;
  const SepCoupleTaps *taps;
  ptrdiff_t last; /* the last couple of the list */
  ptrdiff_t n_folded;
  SepRange third;
  const int *stage_ends, *last_stage;
  Totals low_start, high_start, low_bits, low_mask;

  /* The couples come from two lines in turn, or else from the ring. */
  bool in_ring;
  const uint32_t *lines[2];
  ptrdiff_t step;
  void *const *pairs;
} DeepLoop;

static inline Totals
splat_totals (int value)
{
  return (Totals) ints_splat (value);
}

DEEP_INLINE DeepLoop
start_deep_loop (const SepDeepTaps *deep, int bytes, bool in_ring)
{
  return (DeepLoop){ .bytes = bytes,
    .taps = deep->couples,
    .last = deep->count / 2,
    .n_folded = deep->n_folded,
    .third = deep->third,
    .stage_ends = deep->stage_ends,
    .last_stage = deep->stage_ends + deep->n_stages - 1,
    .low_start = splat_totals (in_ring ? 0 : deep->start),
    .low_bits = splat_totals (deep->low_bits),
    .low_mask = splat_totals ((1 << deep->low_bits) - 1),
    .in_ring = in_ring,
    .step = deep->step };
}

/* How many are summed at once. Taps of three bytes keep the high sums busy too. */
DEEP_INLINE int
count_vectors (int bytes)
{
  const int counts[] = { [2] = DEEP_VECTORS, [3] = THREE_BYTE_VECTORS };

  return counts[bytes];
}

DEEP_INLINE Ints
load_couples (const DeepLoop *loop, ptrdiff_t j, ptrdiff_t i, ptrdiff_t v)
{
  return ints_load_once (loop->in_ring
          ? (const uint32_t *) loop->pairs[j] + i + (v / 2 * 2 * (loop->bytes - 1) + v % 2) * LANES
          : loop->lines[v % 2] + j * loop->step + i + v / 2 * LANES);
}

static inline Ints
splat_couple (const int16_t *taps)
{
  int32_t couple;

  memcpy (&couple, taps, sizeof couple);
  return ints_splat (couple);
}

/* A count for each lane takes one instruction, where a common count takes two. */
static inline Totals
shift_totals (Totals totals, Totals bits)
{
  return (Totals) ints_shift_right ((Ints) totals, (Ints) bits);
}

static inline void
add_dot (Totals *sums, const int16_t taps[2], Ints couples)
{
  *sums = (Totals) ints_dot ((Ints) *sums, splat_couple (taps), couples);
}

typedef struct {
  Totals low[2][DEEP_VECTORS], high[2][DEEP_VECTORS];
} DeepSums;

DEEP_INLINE void
add_couples (const DeepLoop *loop, DeepSums *sums, int output, int v, ptrdiff_t j, Ints couples)
{
  add_dot (&sums->low[output][v], loop->taps[j].low[output], couples);
  if (loop->bytes == 3)
    add_dot (&sums->high[output][v], loop->taps[j].high[output], couples);
}

/* The mirror image of a couple straddles two others. For the second output it is the one that the
 * first output had a step earlier. */
DEEP_INLINE void
add_folded (const DeepLoop *loop, DeepSums *sums, ptrdiff_t i, ptrdiff_t first, ptrdiff_t end)
{
  const int n_vectors = count_vectors (loop->bytes);
  Words mirrors[DEEP_VECTORS];

  for (int v = 0; v < n_vectors; v++)
    mirrors[v] = (Words) ints_mix (load_couples (loop, loop->last - first + (first > 0), i, v),
        load_couples (loop, loop->last - first, i, v));
  for (ptrdiff_t j = first; j < end; j++) {
    for (int v = 0; v < n_vectors; v++) {
      const Words own = (Words) load_couples (loop, j, i, v);

      add_couples (loop, sums, 1, v, j, (Ints) (own + mirrors[v]));
      mirrors[v] = (Words) ints_mix (
          load_couples (loop, loop->last - j, i, v), load_couples (loop, loop->last - j - 1, i, v));
      add_couples (loop, sums, 0, v, j, (Ints) (own + mirrors[v]));
    }
  }
}

/* Gives the sums of both outputs from place i of the couples on, in the unit of the high ones. */
DEEP_INLINE void
sum_couples (const DeepLoop *loop, ptrdiff_t i, Totals totals[2][DEEP_VECTORS])
{
  const int n_vectors = count_vectors (loop->bytes);
  DeepSums sums;
  ptrdiff_t j;

  for (int s = 0; s < 2 * n_vectors; s++) {
    sums.low[s % 2][s / 2] = loop->low_start;
    sums.high[s % 2][s / 2] = loop->high_start;
  }
  for (j = loop->third.first; loop->in_ring && loop->bytes == 3 && j < loop->third.end; j++) {
    for (int v = 0; v < n_vectors; v++) {
      const Ints couples = load_couples (loop, j, i + 2 * LANES, v);

      add_dot (&sums.low[0][v], loop->taps[j].third[0], couples);
      add_dot (&sums.low[1][v], loop->taps[j].third[1], couples);
    }
  }
  j = 0;
  for (const int *stage = loop->stage_ends;; stage++) {
    const ptrdiff_t end = *stage;

    if (loop->bytes == 3 && j < loop->n_folded) {
      const ptrdiff_t folded_end = end < loop->n_folded ? end : loop->n_folded;

      add_folded (loop, &sums, i, j, folded_end);
      j = folded_end;
    }
    for (; j < end; j++) {
      for (int v = 0; v < n_vectors; v++) {
        const Ints couples = load_couples (loop, j, i, v);

        add_couples (loop, &sums, 0, v, j, couples);
        add_couples (loop, &sums, 1, v, j, couples);
      }
    }
    if (stage == loop->last_stage)
      break;
    for (int s = 0; s < 2 * n_vectors; s++) {
      sums.high[s % 2][s / 2] += shift_totals (sums.low[s % 2][s / 2], loop->low_bits);
      sums.low[s % 2][s / 2] &= loop->low_mask;
    }
  }
  for (int s = 0; s < 2 * n_vectors; s++)
    totals[s % 2][s / 2] =
        sums.high[s % 2][s / 2] + shift_totals (sums.low[s % 2][s / 2], loop->low_bits);
}

/* The bits that those sums have beyond the total, which drops 16 where taps have three bytes. */
DEEP_INLINE int
count_spare_bits (int bytes)
{
  return bytes == 3 ? 16 - SEP_LOW_TAP_BITS : 0;
}

DEEP_INLINE Totals
get_total (Totals sum, int bytes)
{
  return (Totals) ((Levels) sum >> count_spare_bits (bytes));
}

/* Byte shuffles for 8 words, by step / 2: the first puts each sample of an even pixel beside that
 * of the next pixel, and the second merges 4 samples of even pixels with 4 of odd ones. */
static const uint8_t couple_orders[3][16] = {
  { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 },
  { 0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15 },
  { 0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15 },
};
static const uint8_t merge_orders[3][16] = {
  { 0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15 },
  { 0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15 },
  { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 },
};

static inline Ints
splat_word (int word)
{
  return ints_splat ((int) (0x10001U * word));
}

static void
couple_pixels (const SepDeepTaps *deep, const uint8_t *words, uint32_t *couples, ptrdiff_t count)
{
  const Ints order = ints_load_order (couple_orders[deep->step / 2]);
  const Ints max_level = splat_word (deep->max_level);
  const Words middle = (Words) splat_word (deep->max_level / 2 + 1);
  const int shift = deep->word_shift;

  for (ptrdiff_t i = 0; i < count; i += LANES) {
    const Ints levels =
        ints_min_words ((Ints) ((Words) ints_load (words + 4 * i) >> shift), max_level);

    ints_store (couples + i, ints_shuffle ((Ints) ((Words) levels - middle), order));
  }
}

/* With the top bytes of one row in the first words and those of the other in the second, the third
 * bytes are left in the opposite order. */
DEEP_INLINE void
store_intermediates (uint32_t *couples, Totals upper, Totals lower, int bytes)
{
  static const uint8_t orders[2][16] = {
    { 2, 3, 1, 255, 6, 7, 5, 255, 10, 11, 9, 255, 14, 15, 13, 255 },
    { 1, 255, 2, 3, 5, 255, 6, 7, 9, 255, 10, 11, 13, 255, 14, 15 },
  };
  const Ints first = ints_shuffle ((Ints) upper, ints_load_order (orders[0]));
  const Ints second =
      bytes == 3 ? ints_shuffle ((Ints) lower, ints_load_order (orders[1])) : (Ints) lower;

  ints_store (couples, ints_mix (first, second));
  if (bytes == 3)
    ints_store (couples + 2 * LANES, ints_mix (second, first));
}

DEEP_INLINE void
filter_deep_lines (const SepDeepTaps *deep, SepLinePair in, uint32_t *const lines[2],
    uint32_t *pair, int n, int bytes)
{
  DeepLoop loop = start_deep_loop (deep, bytes, false);
  const Totals lift = splat_totals (deep->pass.shift);
  const Totals bias = splat_totals (sep_deep_intermediate (&deep->pass, deep->start_total));
  const int n_vectors = count_vectors (bytes);

  loop.lines[0] = lines[0];
  loop.lines[1] = lines[1];
  for (ptrdiff_t i = 0; i < n; i += n_vectors * LANES) {
    Totals totals[2][DEEP_VECTORS];

    for (ptrdiff_t ahead = 0; ahead < 2 * LANES * n_vectors; ahead += SEP_CACHE_LINE)
      for (int row = 0; row < 2; row++)
        __builtin_prefetch (in.next[row] + 2 * i + ahead);
    sum_couples (&loop, i >> 1, totals);
    for (int v = 0; v < n_vectors; v += 2, pair += 2 * LANES * (bytes - 1)) {
      for (int odd = 0; odd < 2; odd++) {
        const Totals upper = (get_total (totals[odd][v], bytes) << lift) + bias;
        const Totals lower = (get_total (totals[odd][v + 1], bytes) << lift) + bias;

        store_intermediates (pair + odd * LANES, upper, lower, bytes);
      }
    }
  }
}

static void
deep_rows (const SepDeepTaps *deep, const SepLinePair *in, void *scratch, int16_t *pair, int n)
{
  const int count = sep_whole_blocks (n) / 2 + deep->count / 2 * deep->step;
  uint32_t *const lines[2] = { scratch, (uint32_t *) scratch + sep_whole_blocks (count) };

  for (int row = 0; row < 2; row++)
    couple_pixels (deep, in->lines[row], lines[row], count);
  if (deep->pass.bytes == 2)
    filter_deep_lines (deep, *in, lines, (void *) pair, n, 2);
  else
    filter_deep_lines (deep, *in, lines, (void *) pair, n, 3);
}

/* sep_round () of sep_deep_level (), without the floats. */
DEEP_INLINE void
round_deep_columns (
    const SepDeepTaps *deep, void *const *pairs, uint8_t *const out[2], int n, int bytes)
{
  const Ints order = ints_load_order (merge_orders[deep->step / 2]);
  const Ints max_level = splat_word (deep->max_level);
  const Words scale = (Words) splat_word (1 << deep->word_shift);
  const Totals shift = splat_totals (deep->pass.shift + count_spare_bits (bytes));
  uint8_t *const rows[2] = { out[0], out[1] };
  DeepLoop loop = start_deep_loop (deep, bytes, true);

  loop.pairs = pairs;
  loop.high_start = (splat_totals (deep->pass.bias) + (1U << (deep->pass.shift - 1)))
      << count_spare_bits (bytes);
  for (ptrdiff_t i = 0; i < n; i += count_vectors (bytes) * LANES) {
    Totals totals[2][DEEP_VECTORS];

    sum_couples (&loop, i * (bytes - 1), totals);
    for (int row = 0; row < 2; row++) {
      for (int v = 0; v < count_vectors (bytes); v += 2) {
        const Ints levels = ints_to_words ((Ints) shift_totals (totals[row][v], shift),
            (Ints) shift_totals (totals[row][v + 1], shift));

        ints_store (rows[row] + 2 * (i + v * LANES),
            ints_shuffle ((Ints) ((Words) ints_min_words (levels, max_level) * scale), order));
      }
    }
  }
}

static void
deep_columns (const SepDeepTaps *deep, void *const *pairs, uint8_t *const out[2], int n)
{
  if (deep->pass.bytes == 2)
    round_deep_columns (deep, pairs, out, n, 2);
  else
    round_deep_columns (deep, pairs, out, n, 3);
}

DEEP_INLINE void
find_deep_levels (
    const SepDeepTaps *deep, void *const *pairs, float *const out[2], SepRange part, int bytes)
{
  const SepDeepPass pass = deep->pass;
  const int max_level = deep->max_level;
  DeepLoop loop = start_deep_loop (deep, bytes, true);

  loop.pairs = pairs;
  for (ptrdiff_t i = part.first; i < part.end; i += count_vectors (bytes) * LANES) {
    Totals totals[2][DEEP_VECTORS];

    sum_couples (&loop, i * (bytes - 1), totals);
    for (int row = 0; row < 2; row++) {
      for (int v = 0; v < count_vectors (bytes); v += 2) {
        uint32_t merged[2 * LANES];
        float *levels = out[row] + i + v * LANES;

        ints_store_twins (merged, (Ints) get_total (totals[row][v], bytes),
            (Ints) get_total (totals[row][v + 1], bytes), deep->step);
#pragma GCC unroll 1
        for (int s = 0; s < 2 * LANES; s++)
          levels[s] = sep_deep_level (&pass, max_level, merged[s]);
      }
    }
  }
}

static void
deep_levels (const SepDeepTaps *deep, void *const *pairs, float *const out[2], SepRange part,
    int n __attribute__ ((unused)))
{
  if (deep->pass.bytes == 2)
    find_deep_levels (deep, pairs, out, part, 2);
  else
    find_deep_levels (deep, pairs, out, part, 3);
}
