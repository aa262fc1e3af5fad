/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each arithmetic of filter/convolve/arithmetic.h, for kernels that multiply one tap at a time. */
#pragma once

#include "cuda/convolve/kernels/block_region.cuh"
#include "cuda/convolve/kernels/ptx.cuh"

/* RUN consecutive outputs of one pass. fetch (k) is the value under output 0's tap k; each is
 * fetched once, and slides through the registers. add (sum, tap, value) adds a product to a sum. */
template <typename Taps, typename Fetch, typename Sum, int RUN, typename Add>
DEVICE void
sum_taps (Taps tap_at, int count, Fetch fetch, Sum (&sums)[RUN], Add add)
{
  decltype (fetch (0)) window[RUN];
  auto next_tap = tap_at (0);

#pragma unroll
  for (int r = 0; r < RUN; r++) {
    sums[r] = {};
    if (r < RUN - 1)
      window[r] = fetch (r);
  }
  for (int first = 0;; first += RUN) {
#pragma unroll
    for (int k = 0; k < RUN; k++) {
      if (first + k >= count)
        return;

      const auto tap = next_tap;

      next_tap = tap_at (first + k + 1);
      window[(k + RUN - 1) % RUN] = fetch (first + k + RUN - 1);
#pragma unroll
      for (int r = 0; r < RUN; r++)
        add (sums[r], tap, window[(k + r) % RUN]);
    }
  }
}

template <typename Tap>
DEVICE auto
listed (const Tap *taps)
{
  return [taps] (int k) { return taps[k]; };
}

/* An arithmetic's filter_row () and filter_column () make RUN outputs from what fetch () gives, as
 * for sum_taps (). Its read () takes a sample that the border rule has chosen; i or y is -1 for
 * black. The `source` gives the word at (plane, sample, row of the plane). */
template <typename Source>
DEVICE int
read_level (const BlockRegion &block, Source source, int channel, int i, int y)
{
  if ((i | y) < 0)
    return block.plane.layout.channels[channel].black;
  return source (block.plane, i, block.plane_row (y)) >> block.plane.combine.shift;
}

template <typename Number>
struct UnweightedArithmetic {
  using Value = Number;
  using Tap = Number;

  template <typename Source>
  static DEVICE Value read (const BlockRegion &block, Source source, int channel, int i, int y)
  {
    return read_level (block, source, channel, i, y);
  }

  /* Whether a row's own levels are all that convert () needs. */
  static DEVICE bool converts (const BlockRegion &)
  {
    return true;
  }

  /* The value of levels[i], where `levels` is whole pixels. */
  static DEVICE Value convert (const BlockRegion &, const int *levels, int i)
  {
    return levels[i];
  }
};

struct FixedArithmetic : UnweightedArithmetic<int> {
  static DEVICE int sample_bytes (const SepLaunch &)
  {
    return 1;
  }

  template <typename Fetch, int RUN>
  static DEVICE void filter_row (
      const BlockRegion &, const SepLaunchTaps &pass, const int *taps, Fetch fetch, int (&row)[RUN])
  {
    sum_taps (listed (taps), pass.count, fetch, row,
        [] (int &sum, int tap, int value) { sum += tap * value; });
    for (int &sum : row)
      sum = sep_fixed_row (sum, pass.bits);
  }

  template <typename Fetch, int RUN>
  static DEVICE void filter_column (
      const BlockRegion &block, const int *taps, Fetch fetch, int, int, float (&levels)[RUN])
  {
    int sums[RUN];

    sum_taps (listed (taps), block.patch.column_taps.count, fetch, sums,
        [] (int &sum, int tap, int value) { sum += tap * value; });
#pragma unroll
    for (int r = 0; r < RUN; r++)
      levels[r] = sep_fixed_level (sums[r], block.patch.column_taps.bits);
  }
};

struct FloatArithmetic : UnweightedArithmetic<float> {
  static DEVICE int sample_bytes (const SepLaunch &launch)
  {
    return launch.sample_bytes;
  }

  template <typename Fetch, int RUN>
  static DEVICE void filter_row (const BlockRegion &block, const SepLaunchTaps &pass,
      const float *taps, Fetch fetch, float (&row)[RUN])
  {
    const int count = pass.count;
    const int group_taps = block.plane.combine.max_level == UINT16_MAX ? SEP_GROUP_TAPS : count;

    for (float &sum : row)
      sum = 0;
    for (int first = 0; first < count; first += group_taps) {
      float group[RUN];

      sum_taps (
          listed (taps + first), min (count - first, group_taps),
          [&] (int k) { return fetch (first + k); }, group,
          [] (float &sum, float tap, float value) { sum = fmaf (tap, value, sum); });
#pragma unroll
      for (int r = 0; r < RUN; r++)
        row[r] += group[r];
    }
  }

  template <typename Fetch, int RUN>
  static DEVICE void filter_column (
      const BlockRegion &block, const float *taps, Fetch fetch, int, int, float (&levels)[RUN])
  {
    filter_row (block, block.patch.column_taps, taps, fetch, levels);
  }
};

/* An exact sum of up to 44 bits, from multipliers several times as fast as those of 64 bits. The
 * estimate is good to 2^29, and gives the bits that `low` has lost. */
struct WideSum {
  uint32_t low;
  float estimate;

  DEVICE void add (int tap, int value)
  {
    low += (uint32_t) tap * value;
    estimate = fmaf ((float) tap, (float) value, estimate);
  }

  /* Without its lowest bits, modulo 2^32. */
  DEVICE uint32_t total (int dropped_bits) const
  {
    const int high = __float2int_rn ((estimate - (float) low) * 0x1p-32F);

    return __funnelshift_r (low, high, dropped_bits);
  }
};

class DeepArithmetic : public UnweightedArithmetic<int>
{
  template <typename Fetch, int RUN, typename Add>
  static DEVICE void sum_wide (const SepDeepPass &pass, const int *taps, int count, Fetch fetch,
      uint32_t (&totals)[RUN], Add add)
  {
    constexpr int PART = 8; /* outputs at a time, since each takes up to five registers */

#pragma unroll
    for (int first = 0; first < RUN; first += PART) {
      WideSum sums[PART];

      sum_taps (
          listed (taps), count, [&] (int k) { return fetch (first + k); }, sums, add);
#pragma unroll
      for (int r = 0; r < PART; r++)
        totals[first + r] = sums[r].total (pass.dropped_bits);
    }
  }

  /* A column's sum of two-byte taps has 34 bits, so their low and high bytes are summed apart. That
   * is still one instruction for each tap, as one takes a tap from each half of the list. */
  template <typename Fetch, int RUN>
  static DEVICE void sum_pairs (const int *taps, int count, Fetch fetch, uint32_t (&totals)[RUN])
  {
    const int apart = count / 2;
    int2 sums[RUN];

    sum_taps (
        [&] (int k) {
          /* Both halves have the middle tap. */
          return __byte_perm (taps[k], k == 0 && count % 2 ? 0 : taps[k + apart], 0x5140);
        },
        count - apart, [&] (int k) { return __byte_perm (fetch (k), fetch (k + apart), 0x7632); },
        sums,
        [] (int2 &sum, uint32_t bytes, uint32_t values) {
          sum = { dot_low_unsigned (values, bytes, sum.x),
            __dp2a_hi ((int) values, (int) bytes, sum.y) };
        });
#pragma unroll
    for (int r = 0; r < RUN; r++)
      totals[r] = sums[r].y + (sums[r].x >> 8);
  }

public:
  static DEVICE int sample_bytes (const SepLaunch &)
  {
    return 2;
  }

  template <typename Source>
  static DEVICE int read (const BlockRegion &block, Source source, int channel, int i, int y)
  {
    return sep_deep_sample (
        read_level (block, source, channel, i, y), block.plane.combine.max_level);
  }

  static DEVICE int convert (const BlockRegion &block, const int *levels, int i)
  {
    return sep_deep_sample (levels[i], block.plane.combine.max_level);
  }

  template <typename Fetch, int RUN>
  static DEVICE void filter_row (const BlockRegion &block, const SepLaunchTaps &pass,
      const int *taps, Fetch fetch, int (&row)[RUN])
  {
    const SepDeepPass rows = block.deep_pass (pass);
    uint32_t totals[RUN];

    if (rows.dropped_bits == 0)
      sum_taps (listed (taps), pass.count, fetch, totals,
          [] (uint32_t &sum, uint32_t tap, int value) { sum += tap * value; });
    else
      sum_wide (rows, taps, pass.count, fetch, totals,
          [] (WideSum &sum, int tap, int value) { sum.add (tap, value); });
#pragma unroll
    for (int r = 0; r < RUN; r++)
      row[r] = sep_deep_intermediate (&rows, totals[r]);
  }

  template <typename Fetch, int RUN>
  static DEVICE void filter_column (
      const BlockRegion &block, const int *taps, Fetch fetch, int, int, float (&levels)[RUN])
  {
    const SepDeepPass columns = block.deep_pass (block.patch.column_taps);
    const int count = block.patch.column_taps.count;
    uint32_t totals[RUN];

    if (columns.bytes == 2)
      sum_pairs (taps, count, fetch, totals);
    else
      sum_wide (columns, taps, count, fetch, totals, [] (WideSum &sum, int tap, int value) {
        /* sep_deep_column_product (), whose second term is too small for the estimate to miss. */
        sum.low += sep_deep_tap_byte (tap, 2) * (value & 0xFF00);
        sum.add (tap, value >> 16);
      });
#pragma unroll
    for (int r = 0; r < RUN; r++)
      levels[r] = sep_deep_level (&columns, block.plane.combine.max_level, totals[r]);
  }
};

struct WeightedArithmetic {
  using Value = float2; /* weight * level, and weight */
  using Tap = float;

  static DEVICE int sample_bytes (const SepLaunch &launch)
  {
    return launch.sample_bytes;
  }

  template <typename Source>
  static DEVICE Value read (const BlockRegion &block, Source source, int channel, int i, int y)
  {
    const float weight = find_weight (block, block.patch.weights, source, channel, i, y);

    return make_float2 (weight * read_level (block, source, channel, i, y), weight);
  }

  static DEVICE bool converts (const BlockRegion &block)
  {
    return block.patch.weights == SEP_WEIGHTS_ALPHA &&
        block.patch.plane == block.launch.alpha_plane;
  }

  /* A pixel has four channels, with alpha first or last. */
  static DEVICE Value convert (const BlockRegion &block, const int *levels, int i)
  {
    const int alpha = block.launch.alpha_channel;
    const float weight = i % 4 == alpha ? 1 : alpha == 0 ? levels[i & ~3] : levels[i | 3];

    return make_float2 (weight * levels[i], weight);
  }

  template <typename Fetch, int RUN>
  static DEVICE void filter_row (const BlockRegion &, const SepLaunchTaps &pass, const float *taps,
      Fetch fetch, Value (&row)[RUN])
  {
    sum_taps (listed (taps), pass.count, fetch, row, [] (Value &sum, float tap, Value value) {
      sum = make_float2 (fmaf (tap, value.x, sum.x), fmaf (tap, value.y, sum.y));
    });
  }

  /* For column i, from row `top` down. */
  template <typename Fetch, int RUN>
  static DEVICE void filter_column (const BlockRegion &block, const float *taps, Fetch fetch, int i,
      int top, float (&levels)[RUN])
  {
    const SepPlane &layout = block.plane.layout;
    const SepCombine &combine = block.plane.combine;
    const int channel = channel_of (layout, i);
    const bool weighted = sep_is_weighted (block.patch.weights, layout.channels[channel].component);
    Value sums[RUN];

    filter_row (block, block.patch.column_taps, taps, fetch, sums);
#pragma unroll
    for (int r = 0; r < RUN; r++) {
      const int y = top + r;
      int fallback = 0;

      if (sums[r].y <= 0 && i < layout.row_samples && y >= block.top && y < block.bottom)
        fallback = combine.conceals
            ? combine.colour[channel]
            : load_word (block.launch.sample_bytes, block.input_row (y), i) >> combine.shift;
      levels[r] = weighted ? sep_unweight (sums[r].x, sums[r].y, fallback) : sums[r].x;
    }
  }
};

/* A strip's samples split into runs: RUN neighbours of one channel. */
template <int RUN>
struct RowRun {
  int channel;
  int step;
  int first; /* counted from the strip's left */

  DEVICE RowRun (const SepPlane &layout, int index) : channel (channel_of (layout, index))
  {
    step = layout.channels[channel].step;
    first = (index - channel) * RUN + channel % step + channel / step * RUN * step;
  }
};

/* Writes RUN levels of column i, from row y down, in words of so many bytes. */
template <int RUN>
DEVICE void
write_column (
    const BlockRegion &block, int bytes, int i, int right, int y, const float (&levels)[RUN])
{
  constexpr int COMBINED_ROWS = 8; /* at a time, since each takes three registers */
  const SepCombine &combine = block.plane.combine;
  alignas (float4) float in_memory[RUN];

  if (combine.plain) {
    store_column<RUN> (block, bytes, i, y, rows_to_write<RUN> (block, i, right, y), [&] (int r) {
      return sep_round (levels[r], combine.max_level) << (bytes == 1 ? 0 : combine.shift);
    });
    return;
  }
#pragma unroll
  for (int r = 0; r < RUN; r++)
    in_memory[r] = levels[r];
#pragma unroll 1
  for (int first = 0; first < RUN; first += COMBINED_ROWS)
    combine_column<COMBINED_ROWS> (
        block, bytes, unhoisted (i), right, y + first, in_memory + first);
}
