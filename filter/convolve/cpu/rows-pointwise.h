/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The row functions that work sample by sample. Each table's file includes them, and the compiler
 * vectorizes them for that instruction set, so the arithmetic stays defined in one place. */
#pragma once

#include <endian.h>
#include <string.h>

#include "filter/convolve/cpu/rows-multirate.h"

static inline bool
has_wide_words (const SepCombine *combine)
{
  return combine->max_level > UINT8_MAX;
}

static inline int
load_word (const uint8_t *words, ptrdiff_t i, bool wide)
{
  uint16_t word;

  if (!wide)
    return words[i];
  memcpy (&word, words + 2 * i, sizeof word);
  return le16toh (word);
}

static inline void
store_word (uint8_t *words, ptrdiff_t i, bool wide, int value)
{
  const uint16_t word = htole16 (value);

  if (wide)
    memcpy (words + 2 * i, &word, sizeof word);
  else
    words[i] = (uint8_t) value;
}

/* These work on a copy of the rule, which no store can change, so its tests leave the loops. */

static void
unpack (const SepCombine *combine, const uint8_t *restrict words, float *restrict levels, int n)
{
  const SepCombine rule = *combine;

  for (int i = 0; i < n; i++)
    levels[i] = (float) (load_word (words, i, has_wide_words (&rule)) >> rule.shift);
}

static void
pack (const SepCombine *combine, const float *restrict levels, uint8_t *restrict words, int n)
{
  const SepCombine rule = *combine;

  for (int i = 0; i < n; i++)
    store_word (
        words, i, has_wide_words (&rule), sep_round (levels[i], rule.max_level) << rule.shift);
}

static inline __attribute__ ((always_inline)) void
combine_words (SepCombine rule, bool wide, const uint8_t *restrict channels,
    const uint8_t *restrict input, const float *restrict filtered, const float *restrict coverage,
    uint8_t *restrict output, int n)
{
  for (int i = 0; i < n; i++)
    store_word (output, i, wide,
        sep_combine (&rule, channels[i], load_word (input, i, wide), filtered[i],
            coverage ? coverage[i] : 1));
}

static inline __attribute__ ((always_inline)) void
combine_any_words (SepCombine rule, const uint8_t *channels, const uint8_t *input,
    const float *filtered, const float *coverage, uint8_t *output, int n)
{
  /* In the last two loops the compiler knows that all channels are alike. */
  if (rule.chroma != 0)
    combine_words (rule, has_wide_words (&rule), channels, input, filtered, coverage, output, n);
  else if (has_wide_words (&rule))
    combine_words (rule, true, channels, input, filtered, coverage, output, n);
  else
    combine_words (rule, false, channels, input, filtered, coverage, output, n);
}

static void
combine_row (const SepCombine *combine, const uint8_t *channels, const uint8_t *input,
    const float *filtered, const float *coverage, uint8_t *output, int n)
{
  if (coverage)
    combine_any_words (*combine, channels, input, filtered, coverage, output, n);
  else
    combine_any_words (*combine, channels, input, filtered, NULL, output, n);
}

static void
spread_alpha (const float *restrict levels, int alpha_channel, float *restrict weights, int n)
{
  typedef float Pixel __attribute__ ((vector_size (4 * sizeof (float))));
  const Pixel is_alpha = { alpha_channel == 0, alpha_channel == 1, alpha_channel == 2,
    alpha_channel == 3 };

  for (int i = 0; i < n; i += 4) {
    const Pixel pixel = levels[i + alpha_channel] * (1 - is_alpha) + is_alpha;

    memcpy (weights + i, &pixel, sizeof pixel);
  }
}

static void
premultiply (const uint8_t *restrict bytes, int alpha_channel, uint8_t *restrict weights,
    float *restrict levels, int n)
{
  const int shift = 8 * alpha_channel;
  const uint32_t one_in_alpha = 1U << shift;
  const uint32_t one_in_colours = 0x01010101U - one_in_alpha;

  for (ptrdiff_t i = 0; i < n / 4; i++) {
    uint32_t pixel;

    memcpy (&pixel, bytes + 4 * i, sizeof pixel);
    pixel = htole32 ((le32toh (pixel) >> shift & UINT8_MAX) * one_in_colours + one_in_alpha);
    memcpy (weights + 4 * i, &pixel, sizeof pixel);
  }
  for (int i = 0; i < n; i++)
    levels[i] = (float) (uint16_t) (bytes[i] * weights[i]);
}

static void
weigh (float *restrict levels, const float *restrict weights, int n)
{
  for (int i = 0; i < n; i++)
    levels[i] *= weights[i];
}

static void
unweigh (const SepCombine *combine, const uint8_t *restrict input, const float *restrict weights,
    int alpha_channel, float *restrict levels, int n)
{
  const SepCombine rule = *combine;

  for (int i = 0; i < n; i++) {
    /* An index would keep the loop from being vectorized. */
    const int even_black = i & 2 ? rule.colour[2] : rule.colour[0];
    const int odd_black = i & 2 ? rule.colour[3] : rule.colour[1];
    const int black = i & 1 ? odd_black : even_black;
    const int level = load_word (input, i, has_wide_words (&rule)) >> rule.shift;
    const float colour =
        sep_unweight (levels[i], weights[i], (float) (rule.conceals ? black : level));

    levels[i] = (i & 3) == alpha_channel ? levels[i] : colour;
  }
}

static inline __attribute__ ((always_inline)) void
bound_shape (SepBox box, const SepRect *restrict rects, int *restrict keys, int n)
{
  for (int i = 0; i < n; i++) {
    const SepRect rect = { rects[i].left, rects[i].top, rects[i].right, rects[i].bottom };
    const int to_bounds = sep_least_box_distance (&box, rect);
    const int to_ellipse = box.x_scale > 0 ? sep_least_ellipse_distance (&box, rect) : 0;

    keys[i] = sep_make_key (to_bounds > to_ellipse ? to_bounds : to_ellipse, box.group);
  }
}

/* With a constant 0, the ellipse's arithmetic leaves the loops. */
static inline SepBox
make_plain (SepBox box)
{
  box.x_scale = 0;
  return box;
}

static void
bound (const SepBox *box, const SepRect *rects, int *keys, int n)
{
  if (box->x_scale > 0)
    bound_shape (*box, rects, keys, n);
  else
    bound_shape (make_plain (*box), rects, keys, n);
}

static inline __attribute__ ((always_inline)) int
approach_shape (SepCombine rule, SepBox box, SepSubtile subtile, int *restrict keys)
{
  int greatest[SEP_SUBTILE_WIDTH] = { 0 };
  int result = 0;

  for (int r = 0; r < SEP_SUBTILE_HEIGHT; r++, keys += subtile.pitch) {
#pragma GCC unroll 1
    for (int i = 0; i < SEP_SUBTILE_WIDTH; i++) {
      const int key = sep_make_key (
          sep_box_distance (&box, &rule, subtile.x_shift[i], subtile.x[i], subtile.top + r),
          box.group);

      keys[i] = key < keys[i] ? key : keys[i];
      greatest[i] = keys[i] > greatest[i] ? keys[i] : greatest[i];
    }
  }
#pragma GCC unroll 1
  for (int i = 0; i < SEP_SUBTILE_WIDTH; i++)
    result = greatest[i] > result ? greatest[i] : result;
  return result;
}

static int
approach (const SepCombine *combine, const SepBox *box, const SepSubtile *subtile)
{
  return box->x_scale > 0 ? approach_shape (*combine, *box, *subtile, subtile->keys)
                          : approach_shape (*combine, make_plain (*box), *subtile, subtile->keys);
}

static void
mask_across (const SepMask *mask, int row, const SepMaskPlace *restrict places,
    float *restrict across, int n)
{
  const SepMask own = *mask;

  for (int i = 0; i < n; i++)
    across[i] = sep_mask_across (&own, row, places[i]);
}

static void
mask_down (const float *restrict upper, const float *restrict lower, float fraction,
    float *restrict mask, int n)
{
  for (int i = 0; i < n; i++)
    mask[i] = sep_mask_down (upper[i], lower[i], fraction);
}

static void
cover (const SepCombine *combine, const int *restrict distance, const float *restrict mask,
    const float *restrict factor, float *restrict coverage, int n)
{
  const SepCombine rule = *combine;

  for (int i = 0; i < n; i++)
    coverage[i] = factor[i] * sep_coverage (&rule, distance[i], mask[i]);
}

static void
cover_flat (const SepCombine *combine, int distance, const float *restrict mask,
    const float *restrict factor, float *restrict coverage, int n)
{
  const SepCombine rule = *combine;

  for (int i = 0; i < n; i++)
    coverage[i] = factor[i] * sep_coverage (&rule, distance, mask[i]);
}

/* The table, of the functions above and of the passes that the including file has defined. */
#define SEP_ROW_FUNCTIONS(table_name) \
  { \
    .name = (table_name), .bundle_rows = SEP_LANES, .fixed_rows = fixed_rows, \
    .fixed_columns = fixed_columns, .fixed_levels = fixed_levels, .float_row = float_row, \
    .float_columns = float_columns, .unpack = unpack, .pack = pack, .combine = combine_row, \
    .spread_alpha = spread_alpha, .premultiply = premultiply, .weigh = weigh, .unweigh = unweigh, \
    .bound = bound, .approach = approach, .cover = cover, .cover_flat = cover_flat, \
    .mask_across = mask_across, .mask_down = mask_down, .reduce_columns = reduce_columns, \
    .smooth_columns = smooth_columns, .expand_columns = expand_columns, \
    .expand_bytes = expand_bytes, .bundle = bundle, .unbundle = unbundle, \
    .reduce_rows = reduce_rows, .smooth_rows = smooth_rows, .expand_rows = expand_rows, \
    .deep_rows = deep_rows, .deep_columns = deep_columns, .deep_levels = deep_levels, \
  }
