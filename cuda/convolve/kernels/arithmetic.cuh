/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each arithmetic of filter/convolve/arithmetic.h, for kernels that multiply one tap at a time. */
#pragma once

#include <type_traits>

#include "cuda/convolve/kernels/segment.cuh"

/* An arithmetic's read () takes a sample that the border rule has chosen; i or y is -1 for black.
 * Its `source` gives the word at (plane, sample, row of the plane). */
template <typename Source>
DEVICE int
read_level (const Segment &segment, Source source, int channel, int i, int y)
{
  if ((i | y) < 0)
    return segment.plane.layout.channels[channel].black;
  return source (segment.plane, i, segment.plane_row (y)) >> segment.plane.combine.shift;
}

template <typename Number>
struct UnweightedArithmetic {
  using Value = Number;
  using Tap = Number;

  template <typename Source>
  static DEVICE Value read (const Segment &segment, Source source, int channel, int i, int y)
  {
    return read_level (segment, source, channel, i, y);
  }

  /* Whether a row's own levels are all that convert () needs. */
  static DEVICE bool converts (const Segment &)
  {
    return true;
  }

  /* The value of levels[i], where `levels` is whole pixels. */
  static DEVICE Value convert (const Segment &, const int *levels, int i)
  {
    return levels[i];
  }
};

struct FixedArithmetic : UnweightedArithmetic<int> {
  static DEVICE int add (int sum, int tap, int value)
  {
    return sum + tap * value;
  }
  static DEVICE int finish_row (int sum, int bits)
  {
    return sep_fixed_row (sum, bits);
  }

  static DEVICE float finish_column (const Segment &segment, int sum, int, int)
  {
    return sep_fixed_level (sum, segment.patch.column_taps.bits);
  }
};

struct FloatArithmetic : UnweightedArithmetic<float> {
  static DEVICE float add (float sum, float tap, float value)
  {
    return fmaf (tap, value, sum);
  }
  static DEVICE float finish_row (float sum, int)
  {
    return sum;
  }
  static DEVICE float finish_column (const Segment &, float sum, int, int)
  {
    return sum;
  }
};

struct GroupedArithmetic : FloatArithmetic {
};

struct WeightedArithmetic {
  using Value = float2; /* weight * level, and weight */
  using Tap = float;

  template <typename Source>
  static DEVICE Value read (const Segment &segment, Source source, int channel, int i, int y)
  {
    const float weight = find_weight (segment, segment.patch.weights, source, channel, i, y);

    return make_float2 (weight * read_level (segment, source, channel, i, y), weight);
  }

  static DEVICE bool converts (const Segment &segment)
  {
    return segment.patch.weights == SEP_WEIGHTS_ALPHA &&
        segment.patch.plane == segment.launch.alpha_plane;
  }

  /* A pixel has four channels, with alpha first or last. */
  static DEVICE Value convert (const Segment &segment, const int *levels, int i)
  {
    const int alpha = segment.launch.alpha_channel;
    const float weight = i % 4 == alpha ? 1 : alpha == 0 ? levels[i & ~3] : levels[i | 3];

    return make_float2 (weight * levels[i], weight);
  }

  static DEVICE Value add (Value sum, float tap, Value value)
  {
    return make_float2 (fmaf (tap, value.x, sum.x), fmaf (tap, value.y, sum.y));
  }

  static DEVICE Value finish_row (Value sum, int)
  {
    return sum;
  }

  static DEVICE float finish_column (const Segment &segment, Value sum, int i, int y)
  {
    const SepPlane &layout = segment.plane.layout;
    const SepCombine &combine = segment.plane.combine;
    const int channel = channel_of (layout, i);
    int fallback = 0;

    if (!sep_is_weighted (segment.patch.weights, layout.channels[channel].component))
      return sum.x;
    if (sum.y <= 0 && i < layout.row_samples && y >= segment.top && y < segment.bottom)
      fallback = combine.conceals
          ? combine.colour[channel]
          : load_word (segment.launch, segment.input_row (y), i) >> combine.shift;
    return sep_unweight (sum.x, sum.y, fallback);
  }
};

/* RUN consecutive outputs of one pass. fetch (k) is the value under output 0's tap k; each is
 * fetched once, and slides through the registers. */
template <typename Arithmetic, int RUN, typename Fetch>
DEVICE void
sum_taps (const typename Arithmetic::Tap *taps, int count, Fetch fetch,
    typename Arithmetic::Value (&sums)[RUN])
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
convolve (const typename Arithmetic::Tap *taps, int count, Fetch fetch,
    typename Arithmetic::Value (&sums)[RUN])
{
  if constexpr (std::is_same_v<Arithmetic, GroupedArithmetic>) {
    for (float &sum : sums)
      sum = 0;
    for (int first = 0; first < count; first += SEP_GROUP_TAPS) {
      float group[RUN];

      sum_taps<Arithmetic> (
          taps + first, min (count - first, SEP_GROUP_TAPS),
          [&] (int k) { return fetch (first + k); }, group);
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
write_column (const Segment &segment, int i, int right, int y, const float (&levels)[RUN])
{
  constexpr int COMBINED_ROWS = 8; /* at a time, since each takes three registers */
  const SepCombine &combine = segment.plane.combine;

  if (combine.plain) {
    store_column<Word, RUN> (segment, i, y, rows_to_write<RUN> (segment, i, right, y),
        [&] (int r) { return sep_round (levels[r], combine.max_level) << combine.shift; });
    return;
  }
#pragma unroll
  for (int first = 0; first < RUN; first += COMBINED_ROWS)
    combine_column<Word, COMBINED_ROWS> (segment, i, right, y + first, levels + first);
}

/* Runs the column pass for RUN rows of column i, and writes them. */
template <typename Arithmetic, int RUN, typename Fetch>
DEVICE void
finish_columns (const Segment &segment, const typename Arithmetic::Tap *taps, int i, int right,
    int y, Fetch fetch)
{
  typename Arithmetic::Value sums[RUN];
  float levels[RUN];

  convolve<Arithmetic> (taps, segment.patch.column_taps.count, fetch, sums);
#pragma unroll
  for (int r = 0; r < RUN; r++)
    levels[r] = Arithmetic::finish_column (segment, sums[r], i, y + r);
  if (segment.launch.sample_bytes == 1)
    write_column<uint8_t> (segment, i, right, y, levels);
  else
    write_column<uint16_t> (segment, i, right, y, levels);
}
