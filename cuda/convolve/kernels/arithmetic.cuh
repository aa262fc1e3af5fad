/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each arithmetic of filter/convolve/arithmetic.h, for kernels that multiply one tap at a time. */
#pragma once

#include <type_traits>

#include "cuda/convolve/kernels/block_region.cuh"

/* An arithmetic's read () takes a sample that the border rule has chosen; i or y is -1 for black.
 * Its `source` gives the word at (plane, sample, row of the plane). */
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
  using Sum = Number;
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
  static DEVICE int add (int sum, int tap, int value)
  {
    return sum + tap * value;
  }
  static DEVICE int finish_row (const BlockRegion &, const SepLaunchTaps &pass, int sum)
  {
    return sep_fixed_row (sum, pass.bits);
  }

  static DEVICE float finish_column (const BlockRegion &block, int sum, int, int)
  {
    return sep_fixed_level (sum, block.patch.column_taps.bits);
  }
};

struct FloatArithmetic : UnweightedArithmetic<float> {
  static DEVICE float add (float sum, float tap, float value)
  {
    return fmaf (tap, value, sum);
  }
  static DEVICE float finish_row (const BlockRegion &, const SepLaunchTaps &, float sum)
  {
    return sum;
  }
  static DEVICE float finish_column (const BlockRegion &, float sum, int, int)
  {
    return sum;
  }
};

/* An exact sum of up to 44 bits, from multipliers several times as fast as those of 64 bits. The
 * estimate is good to 2^29, and gives the bits that `low` has lost. */
struct WideSum {
  uint32_t low;
  float estimate;

  /* Without its lowest bits, modulo 2^32. */
  DEVICE uint32_t total (int dropped_bits) const
  {
    const int high = __float2int_rn ((estimate - (float) low) * 0x1p-32F);

    return __funnelshift_r (low, high, dropped_bits);
  }
};

struct DeepArithmetic : UnweightedArithmetic<int> {
  using Sum = WideSum;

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

  static DEVICE Sum add (Sum sum, int tap, int value)
  {
    return { sum.low + (uint32_t) tap * value, fmaf ((float) tap, (float) value, sum.estimate) };
  }

  static DEVICE int finish_row (const BlockRegion &block, const SepLaunchTaps &taps, Sum sum)
  {
    const SepDeepPass pass = block.deep_pass (taps);

    return sep_deep_intermediate (&pass, sum.total (pass.dropped_bits));
  }

  static DEVICE float finish_column (const BlockRegion &block, Sum sum, int, int)
  {
    const SepDeepPass pass = block.deep_pass (block.patch.column_taps);

    return sep_deep_level (&pass, block.plane.combine.max_level, sum.total (pass.dropped_bits));
  }
};

/* Adds sep_deep_column_product (), whose second term is too small for the estimate to miss. */
template <int BYTES>
struct DeepColumns : DeepArithmetic {
  static DEVICE Sum add (Sum sum, int tap, int value)
  {
    if (BYTES == 3)
      sum.low += sep_deep_tap_byte (tap, 2) * (value & 0xFF00);
    return DeepArithmetic::add (sum, tap, value >> 16);
  }
};

struct WeightedArithmetic {
  using Value = float2; /* weight * level, and weight */
  using Sum = float2;
  using Tap = float;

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

  static DEVICE Value add (Value sum, float tap, Value value)
  {
    return make_float2 (fmaf (tap, value.x, sum.x), fmaf (tap, value.y, sum.y));
  }

  static DEVICE Value finish_row (const BlockRegion &, const SepLaunchTaps &, Value sum)
  {
    return sum;
  }

  static DEVICE float finish_column (const BlockRegion &block, Value sum, int i, int y)
  {
    const SepPlane &layout = block.plane.layout;
    const SepCombine &combine = block.plane.combine;
    const int channel = channel_of (layout, i);
    int fallback = 0;

    if (!sep_is_weighted (block.patch.weights, layout.channels[channel].component))
      return sum.x;
    if (sum.y <= 0 && i < layout.row_samples && y >= block.top && y < block.bottom)
      fallback = combine.conceals
          ? combine.colour[channel]
          : load_word (block.launch, block.input_row (y), i) >> combine.shift;
    return sep_unweight (sum.x, sum.y, fallback);
  }
};

/* RUN consecutive outputs of one pass. fetch (k) is the value under output 0's tap k; each is
 * fetched once, and slides through the registers. */
template <typename Arithmetic, int RUN, typename Fetch>
DEVICE void
sum_taps (const typename Arithmetic::Tap *taps, int count, Fetch fetch,
    typename Arithmetic::Sum (&sums)[RUN])
{
  typename Arithmetic::Value window[RUN];
  auto next_tap = taps[0];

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

      next_tap = taps[first + k + 1];
      window[(k + RUN - 1) % RUN] = fetch (first + k + RUN - 1);
#pragma unroll
      for (int r = 0; r < RUN; r++)
        sums[r] = Arithmetic::add (sums[r], tap, window[(k + r) % RUN]);
    }
  }
}

template <typename Arithmetic, int RUN, typename Fetch>
DEVICE void
convolve (const BlockRegion &block, const typename Arithmetic::Tap *taps, int count, Fetch fetch,
    typename Arithmetic::Sum (&sums)[RUN])
{
  if constexpr (std::is_same_v<Arithmetic, FloatArithmetic>) {
    const int group_taps = block.plane.combine.max_level == UINT16_MAX ? SEP_GROUP_TAPS : count;

    for (float &sum : sums)
      sum = 0;
    for (int first = 0; first < count; first += group_taps) {
      float group[RUN];

      sum_taps<Arithmetic> (
          taps + first, min (count - first, group_taps), [&] (int k) { return fetch (first + k); },
          group);
#pragma unroll
      for (int r = 0; r < RUN; r++)
        sums[r] += group[r];
    }
  } else {
    sum_taps<Arithmetic> (taps, count, fetch, sums);
  }
}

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

template <typename Word, int RUN>
DEVICE void
write_column (const BlockRegion &block, int i, int right, int y, const float (&levels)[RUN])
{
  constexpr int COMBINED_ROWS = 8; /* at a time, since each takes three registers */
  const SepCombine &combine = block.plane.combine;

  if (combine.plain) {
    store_column<Word, RUN> (block, i, y, rows_to_write<RUN> (block, i, right, y),
        [&] (int r) { return sep_round (levels[r], combine.max_level) << combine.shift; });
    return;
  }
#pragma unroll
  for (int first = 0; first < RUN; first += COMBINED_ROWS)
    combine_column<Word, COMBINED_ROWS> (block, i, right, y + first, levels + first);
}

/* Runs the column pass for RUN rows of column i, and writes them. */
template <typename Arithmetic, int RUN, typename Fetch>
DEVICE void
finish_columns (const BlockRegion &block, const typename Arithmetic::Tap *taps, int i, int right,
    int y, Fetch fetch)
{
  typename Arithmetic::Sum sums[RUN];
  float levels[RUN];
  const int count = block.patch.column_taps.count;

  if constexpr (!std::is_same_v<Arithmetic, DeepArithmetic>)
    convolve<Arithmetic> (block, taps, count, fetch, sums);
  else if (block.deep_pass (block.patch.column_taps).bytes == 2)
    sum_taps<DeepColumns<2>> (taps, count, fetch, sums);
  else
    sum_taps<DeepColumns<3>> (taps, count, fetch, sums);
#pragma unroll
  for (int r = 0; r < RUN; r++)
    levels[r] = Arithmetic::finish_column (block, sums[r], i, y + r);
  if (block.launch.sample_bytes == 1)
    write_column<uint8_t> (block, i, right, y, levels);
  else
    write_column<uint16_t> (block, i, right, y, levels);
}
