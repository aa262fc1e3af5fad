/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The expansion for all but a plain blur: it divides by the weights, finds the filter's coverage
 * from the boxes and the mask, and combines with the input. */
#pragma once

#include "cuda/convolve/kernels/expand_boxes.cuh"
#include "cuda/convolve/kernels/mask.cuh"

namespace expand
{

constexpr unsigned ALL_SAMPLES = (1 << SAMPLES) - 1;

/* Turns the expanded signals into filtered levels. With one signal the thread has one pixel, whose
 * alpha is first or last. */
template <bool ALL_HAVE_WEIGHT, int SIGNALS, typename Fallback>
DEVICE void
unweigh (const float (&sums)[SIGNALS][SAMPLES], bool alpha_first, Fallback fallback,
    float (&levels)[SAMPLES])
{
  const int alpha = alpha_first ? 0 : SAMPLES - 1;
  float weights[SAMPLES];
  float least = 1;

#pragma unroll
  for (int s = 0; s < SAMPLES; s++) {
    weights[s] = SIGNALS > 1 ? sums[SIGNALS - 1][s]
        : s == alpha         ? 1
        : alpha_first        ? sums[0][0]
                             : sums[0][SAMPLES - 1];
    levels[s] = Quotients (weights[s]).of (sums[0][s]);
    least = fminf (least, weights[s]);
  }
  if (!ALL_HAVE_WEIGHT && least <= 0) {
#pragma unroll
    for (int s = 0; s < SAMPLES; s++)
      levels[s] = weights[s] > 0 ? levels[s] : fallback (s);
  }
}

/* The rest of sep_combine () without a branch, for a level that is not negative. */
DEVICE uint32_t
blend (float input, float filtered, float coverage, float max_level)
{
  const float level = fminf (filtered, max_level);

  return drop_fraction ((coverage < 1 ? fmaf (coverage, level - input, input) : level) + SEP_HALF);
}

/* What a warp does with a run of rows. Branches cost as much as arithmetic here, so a blur under a
 * mask alone has three loops without any. */
enum Run {
  RUN_ANY,
  RUN_KEPT,
  RUN_COVERED,
  RUN_BLENDED,
};

template <typename Word, int SIGNALS, bool BOXES>
DEVICE void
walk (const Column<SAMPLES> &column)
{
  using Vector = Words<Word, SAMPLES>;
  extern __shared__ uint4 ring[];
  const SepPlane &layout = column.plane.layout;
  const SepCombine &combine = column.plane.combine;
  const SepMask &whole_mask = column.launch.cover.mask;
  Boxes boxes (column);
  const unsigned samples = column.own;
  Vector *inputs = (Vector *) ring + threadIdx.x;

  if (!__any_sync (ALL_LANES, samples != 0)) {
    wait_for_input (column.launch);
    return;
  }
  /* No launch writes the input, so it can arrive while the smoothing still runs. */
  if (samples != 0) {
    const uint8_t *from = column.input_row (column.top) + column.i * sizeof (Word);

#pragma unroll 4
    for (int r = 0; r < column.bottom - column.top; r++, from += column.input_step)
      __pipeline_memcpy_async (inputs + r * SEP_EXPAND_THREADS, from, sizeof (Vector));
  }
  __pipeline_commit ();

  const bool masked = whole_mask.data;
  const bool filters = SIGNALS > 1 || column.piece.n_signals > 0;
  const bool weighs = column.piece.weights;
  const bool alpha_first = column.launch.alpha_channel == 0;
  const bool adjusts = sep_adjusts (&combine);
  const bool is_inside = combine.area == SEP_AREA_INSIDE;
  const bool is_simple = !BOXES && filters && !adjusts &&
      column.piece.weights == (SIGNALS > 1 ? SEP_WEIGHTS_COVER : SEP_WEIGHTS_NONE) &&
      combine.channels == (1U << layout.n_channels) - 1 &&
      !__any_sync (ALL_LANES, samples != 0 && samples != ALL_SAMPLES);
  const bool has_ramp = BOXES && combine.ramp_end > 1;
  const int shift = sizeof (Word) == 1 ? 0 : combine.shift;
  const float max_level = combine.max_level;
  Expander<SAMPLES, SIGNALS> expander (column);
  MaskColumns<SAMPLES> mask (whole_mask);
  MaskRows rows;
  uint8_t *output = column.output_row (column.top) + column.i * sizeof (Word);
  float selected[SAMPLES], colours[SAMPLES];

#pragma unroll
  for (int s = 0; s < SAMPLES; s++) {
    const int channel = channel_of (layout, column.i + s);

    selected[s] = combine.channels >> channel & 1;
    colours[s] = combine.colour[channel];
    if (masked)
      mask.place (s, column.x (s), layout.channels[channel].width);
  }
  wait_for_input (column.launch);
  if (filters)
    expander.start ();
  __pipeline_wait_prior (0);

  const auto filter = [&] (auto run, Vector input, float (&levels)[SAMPLES]) {
    float sums[SIGNALS][SAMPLES];

    if (SIGNALS > 1 || (run.value == RUN_ANY && weighs)) {
      expander.next (0, sums);
      unweigh<run.value == RUN_COVERED> (
          sums, alpha_first,
          [&] (int s) { return combine.conceals ? colours[s] : input.level (s); }, levels);
    } else if (run.value != RUN_ANY || filters) {
      expander.next (SEP_HALF, sums);
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        levels[s] = sums[0][s] - SEP_HALF;
    } else {
      memcpy (levels, colours, sizeof levels);
    }
    /* Finding each sample's channel costs a fifth of the time, and only chroma needs it. */
    if (run.value == RUN_ANY && adjusts && combine.chroma == 0) {
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        levels[s] = fmaxf (sep_adjust (&combine, 0, input.level (s), levels[s]), 0);
    } else if (run.value == RUN_ANY && adjusts) {
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        levels[s] = fmaxf (
            sep_adjust (&combine, channel_of (layout, column.i + s), input.level (s), levels[s]),
            0);
    }
  };

  const auto write_row = [&] (auto run, int y) {
    const float fraction =
        run.value == RUN_ANY || run.value == RUN_BLENDED ? rows.fraction (y - column.top) : 0;
    const Vector words = *inputs;
    Vector input = words;
    [[maybe_unused]] int distance[SAMPLES] = {};
    float levels[SAMPLES] = {};

    /* sep_coverage (). A whole patch is the outside of nothing. */
    const auto cover = [&] (int s) {
      float inside = sep_mask_harden (&combine, mask.at (s, fraction));

      if constexpr (BOXES)
        inside = fmaxf (inside, has_ramp ? sep_nearness (&combine, distance[s]) : distance[s] == 0);
      return (run.value == RUN_ANY ? selected[s] : 1) * (is_inside ? inside : 1 - inside);
    };
    const auto combined = [&] (int s) {
      const float coverage = run.value == RUN_COVERED ? 1 : cover (s);
      const uint32_t level = blend (input.level (s), levels[s], coverage, max_level);

      /* A sample that is left alone keeps its low bits too. */
      return sizeof (Word) == 1 ? level : coverage == 0 ? words.at (s) : level << shift;
    };

    if constexpr (BOXES)
      boxes.next (y, distance);
    input.drop_low_bits (shift);
    if (run.value == RUN_KEPT)
      expander.skip ();
    else
      filter (run, input, levels);

    const Vector result = run.value == RUN_KEPT ? words : Vector::pack (combined);

    if (run.value == RUN_ANY)
      column.store (output, result, samples);
    else if (samples != 0)
      result.stream_out (output);
  };

#pragma unroll 1
  for (int y = column.top; y < column.bottom;) {
    const int r = y - column.top;
    int end = filters ? min (y + expander.enter_interval (), column.bottom) : column.bottom;

    const auto write_rows = [&] (auto run) {
#pragma unroll 1
      for (; y < end; y++, output += column.output_step, inputs += SEP_EXPAND_THREADS)
        write_row (run, y);
    };

    if (masked) {
      if (r % SEP_WARP_SIZE == 0)
        rows.look_up (whole_mask, column.plane_row (y + lane_index ()), layout.height);
      mask.move_to (rows.index (r));
      end = min (end, y + rows.count_alike (r));
    }
    if (!is_simple)
      write_rows (Constant<RUN_ANY> ());
    else if (mask.is_flat (is_inside ? UINT8_MAX : 0))
      write_rows (Constant<RUN_COVERED> ());
    else if (mask.is_flat (is_inside ? 0 : UINT8_MAX))
      write_rows (Constant<RUN_KEPT> ());
    else
      write_rows (Constant<RUN_BLENDED> ());
  }
}

template <typename Word, int SIGNALS>
DEVICE void
run_combined (const SepLaunch &launch)
{
  const Column<SAMPLES> column (launch, find_assignment (launch));

  if (launch.cover.bins)
    walk<Word, SIGNALS, true> (column);
  else
    walk<Word, SIGNALS, false> (column);
  outlast_last_kernel ();
}

} // namespace expand
