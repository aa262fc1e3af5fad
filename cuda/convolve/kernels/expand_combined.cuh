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

/* The rest of sep_combine () without a branch, for a level that is not negative. The input
 * may have stray high bits, unless it is a byte. */
template <typename Word>
DEVICE uint32_t
blend (float input, float filtered, float coverage, float max_level)
{
  const float level = fminf (filtered, max_level);
  const float mixed = fmaf (coverage, level - input, input);
  const float saturated = sizeof (Word) == 1 ? mixed : fminf (mixed, max_level);

  return drop_fraction ((coverage < 1 ? saturated : level) + SEP_HALF);
}

/* What a warp does with a run of rows. Branches cost as much as arithmetic here, so a blur under a
 * mask alone has three loops without any, and a whole frame's unsharp mask and offset have one. */
enum Run {
  RUN_ANY,
  RUN_KEPT,
  RUN_COVERED,
  RUN_BLENDED,
  RUN_ADJUSTED,
};

template <int SIGNALS>
DEVICE void
walk (const Column<SAMPLES> &column)
{
  constexpr int WIDTH = SEP_EXPAND_THREADS * SAMPLES;
  extern __shared__ int4 ring[];
  const SepPlane &layout = column.plane.layout;
  const SepCombine &combine = column.plane.combine;
  const SepMask &whole_mask = column.launch.cover.mask;
  const unsigned samples = column.own;
  const int bytes = column.launch.sample_bytes;
  uint8_t *inputs = (uint8_t *) ring + threadIdx.x * SAMPLES * bytes;
  const auto find_distances = [&] (int r) {
    return ring + column.piece.segment_rows * WIDTH * bytes / sizeof (int4) +
        r * SEP_EXPAND_THREADS + unhoisted (threadIdx.x);
  };

  if (!__any_sync (ALL_LANES, samples != 0)) {
    wait_for_input (column.launch);
    return;
  }
  /* No launch writes the input, so it can arrive while the smoothing still runs. */
  if (samples != 0) {
    with_word (bytes, [&] (auto word) {
      const uint8_t *from = column.input_row (column.top) + column.i * sizeof word;

#pragma unroll 4
      for (int r = 0; r < column.bottom - column.top; r++, from += column.input_step)
        __pipeline_memcpy_async (inputs + r * WIDTH * sizeof word, from, SAMPLES * sizeof word);
    });
  }
  __pipeline_commit ();

  /* The search comes first, since no registers are left for it later. */
  const bool boxed = column.launch.cover.bins && Boxes (column).measure (find_distances (0));
  const bool masked = whole_mask.data;
  const bool filters = SIGNALS > 1 || column.piece.n_signals > 0;
  const bool weighs = column.piece.weights;
  const bool alpha_first = column.launch.alpha_channel == 0;
  const bool adjusts = sep_adjusts (&combine);
  const bool is_inside = combine.area == SEP_AREA_INSIDE;
  const bool is_simple = !boxed && filters &&
      (!adjusts || (SIGNALS == 1 && combine.area == SEP_AREA_WHOLE && combine.chroma == 0)) &&
      column.piece.weights == (SIGNALS > 1 ? SEP_WEIGHTS_COVER : SEP_WEIGHTS_NONE) &&
      combine.channels == (1U << layout.n_channels) - 1 &&
      !__any_sync (ALL_LANES, samples != 0 && samples != ALL_SAMPLES);
  const int shift = combine.shift;
  const float max_level = combine.max_level;
  Expander<SAMPLES, SIGNALS> expander (column);
  MaskColumns<SAMPLES> mask (whole_mask);
  MaskRows rows;
  uint8_t *output = column.output_row (column.top) + column.i * bytes;
  unsigned selected = 0; /* bit s: sample s is filtered */
  float colours[SAMPLES];

#pragma unroll
  for (int s = 0; s < SAMPLES; s++) {
    const int channel = channel_of (layout, column.i + s);

    selected |= (combine.channels >> channel & 1) << s;
    colours[s] = combine.colour[channel];
    if (masked)
      mask.place (s, column.x (s), layout.channels[channel].width);
  }
  wait_for_input (column.launch);
  if (filters)
    expander.start ();
  __pipeline_wait_prior (0);

  const auto filter = [&] (auto run, auto input, float (&levels)[SAMPLES]) {
    float sums[SIGNALS][SAMPLES];

    if (SIGNALS > 1 || (run.value == RUN_ANY && weighs)) {
      expander.next (0, sums);
      unweigh<run.value == RUN_COVERED> (
          sums, alpha_first,
          [&] (int s) {
            return combine.conceals ? combine.colour[channel_of (layout, unhoisted (column.i) + s)]
                                    : input.level (s);
          },
          levels);
    } else if (run.value != RUN_ANY || filters) {
      expander.next (SEP_HALF, sums);
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        levels[s] = sums[0][s] - SEP_HALF;
    } else {
      memcpy (levels, colours, sizeof levels);
    }
    /* Finding each sample's channel costs a fifth of the time, and only chroma needs it. */
    if (run.value == RUN_ADJUSTED || (run.value == RUN_ANY && adjusts && combine.chroma == 0)) {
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

  const auto write_row = [&] (auto run, auto word, int y) {
    using Vector = Words<decltype (word), SAMPLES>;
    const float fraction =
        run.value == RUN_ANY || run.value == RUN_BLENDED ? rows.fraction (y - column.top) : 0;
    const Vector words = *(const Vector *) inputs;
    Vector input = words;
    float levels[SAMPLES] = {}, nearness[SAMPLES] = {};

    /* sep_coverage (). A whole patch is the outside of nothing. */
    const auto cover = [&] (int s) {
      float inside = sep_mask_harden (&combine, mask.at (s, fraction));

      if (run.value == RUN_ANY)
        inside = fmaxf (inside, nearness[s]);
      return run.value == RUN_ANY && !(selected >> s & 1) ? 0 : is_inside ? inside : 1 - inside;
    };
    const auto combined = [&] (int s) {
      const float coverage = run.value == RUN_COVERED || run.value == RUN_ADJUSTED ? 1 : cover (s);
      const uint32_t level =
          blend<decltype (word)> (input.level (s), levels[s], coverage, max_level);

      /* A sample that is left alone keeps its low bits too. */
      return sizeof word == 1 ? level : coverage == 0 ? words.at (s) : level << shift;
    };

    if (run.value == RUN_ANY && boxed) {
      const int4 row = *find_distances (y - column.top);
      const int distance[] = { row.x, row.y, row.z, row.w };

#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        nearness[s] = sep_nearness (&combine, distance[s]);
    }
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
      with_word (bytes, [&] (auto word) {
#pragma unroll 1
        for (; y < end; y++, output += column.output_step, inputs += WIDTH * sizeof word)
          write_row (run, word, y);
      });
    };

    if (masked) {
      if (r % SEP_WARP_SIZE == 0)
        rows.look_up (whole_mask, column.plane_row (y + lane_index ()), layout.height);
      mask.move_to (rows.index (r));
      end = min (end, y + rows.count_alike (r));
    }
    if (!is_simple)
      write_rows (Constant<RUN_ANY> ());
    else if (SIGNALS == 1 && adjusts)
      write_rows (Constant<RUN_ADJUSTED> ());
    else if (mask.is_flat (is_inside ? UINT8_MAX : 0))
      write_rows (Constant<RUN_COVERED> ());
    else if (mask.is_flat (is_inside ? 0 : UINT8_MAX))
      write_rows (Constant<RUN_KEPT> ());
    else
      write_rows (Constant<RUN_BLENDED> ());
  }
}

template <int SIGNALS>
DEVICE void
run_combined (const SepLaunch &launch)
{
  walk<SIGNALS> (Column<SAMPLES> (launch, find_assignment (launch)));
  outlast_last_kernel ();
}

} // namespace expand
