/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The reduction with weights from a mask, from boxes or from any alpha. */
#pragma once

#include "cuda/convolve/kernels/mask.cuh"
#include "cuda/convolve/kernels/reduce.cuh"

namespace reduce
{

__device__ __noinline__ static float
find_any_weight (const SepLaunch &launch, const SepReducePiece &piece, int i, int y)
{
  const Field field (launch, piece.plane, piece.field);
  const auto memory = [&] (const SepLaunchPlane &plane, int sample, int row) {
    return load_word (
        launch.sample_bytes, plane.input + (ptrdiff_t) row * plane.input_stride, sample);
  };

  return find_weight (field, piece.weights, memory, channel_of (field.plane.layout, i), i, y);
}

/* Reduces the weights beside the levels. The lanes look up the next 32
 * rows together. The rows between two of the mask's then take a loop without a branch. */
DEVICE void
walk_weights (const Strip &strip, const RowReader &reader, RowReducer &reducer)
{
  constexpr unsigned BATCH = SEP_REDUCE_BATCH;
  extern __shared__ uint4 batches[];
  const int bytes = strip.launch.sample_bytes;
  const bool mask_alone = strip.piece.weights == SEP_WEIGHTS_COVER && !strip.launch.cover.bins;
  const SepPlane &layout = strip.plane.layout;
  const int fine = strip.piece.fine_y;
  const int shift = strip.plane.combine.shift;
  const int top = (strip.rows.first - LEAD) * fine;
  const int n_rows = strip.rows.end * fine - top;
  const auto sample = [&] (int s) { return min (reader.i + s, layout.row_samples - 1); };
  MaskColumns<SAMPLES> mask (strip.launch.cover.mask);
  MaskRows rows;
  int lane_row = 0;
  Sums level_sums = {}, weight_sums = {};

  /* The thread's words of row r, in a ring of two batches. */
  const auto find_words = [&] (auto word, unsigned r) {
    return (Words<decltype (word), SAMPLES> *) batches + r % (2 * BATCH) * SEP_REDUCE_THREADS +
        threadIdx.x;
  };
  const auto fetch = [&] (int r) {
    with_word (bytes, [&] (auto word) { reader.fetch<BATCH> (top + r, find_words (word, r)); });
  };
  const auto add = [&] (auto words, int r, const float (&weights)[SAMPLES]) {
    const float (&taps)[SEP_SUPPORT] = strip.launch.pieces.reduce_taps[0][fine + (r & (fine - 1))];
    float levels[SAMPLES];

    words.drop_low_bits (shift);
#pragma unroll
    for (int s = 0; s < SAMPLES; s++)
      levels[s] = weights[s] * words.level (s);
    add_row (level_sums, false, taps, levels);
    add_row (weight_sums, false, taps, weights);
  };
  const auto add_masked = [&] (auto word, int r, int end, float whole) {
#pragma unroll 1
    for (const auto *words = find_words (word, r); r < end; r++, words += SEP_REDUCE_THREADS) {
      const float fraction = rows.fraction (r);
      float weights[SAMPLES];

#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        weights[s] = fmaf (-whole, mask.at (s, fraction), whole);
      add (*words, r, weights);
    }
  };
  const auto add_any = [&] (int r) {
    const int row = __shfl_sync (ALL_LANES, lane_row, r);
    Words<uint16_t, SAMPLES> words;
    float weights[SAMPLES];

#pragma unroll
    for (int s = 0; s < SAMPLES; s++)
      weights[s] = row < 0 ? 0 : find_any_weight (strip.launch, strip.piece, sample (s), row);
    with_word (bytes, [&] (auto word) {
      const auto own = *find_words (word, r);

      words = words.pack ([&] (int s) { return own.at (s); });
    });
    add (words, r, weights);
  };

  fetch (0);
  __pipeline_commit ();
#pragma unroll
  for (int s = 0; mask_alone && s < SAMPLES; s++) {
    const SepChannel &channel = layout.channels[channel_of (layout, sample (s))];

    mask.place (s, column_of (sample (s), channel.step), channel.width);
  }
#pragma unroll 1
  for (int r = 0; r < n_rows;) {
    if (r % SEP_WARP_SIZE == 0) {
      lane_row = strip.source_row (top + r + lane_index ());
      if (mask_alone)
        rows.look_up (
            strip.launch.cover.mask, lane_row < 0 ? -1 : strip.plane_row (lane_row), layout.height);
    }
    if (r % BATCH == 0) {
      if (r + BATCH < n_rows)
        fetch (r + BATCH);
      __pipeline_commit ();
      __pipeline_wait_prior (1);
    }

    shift_sums (level_sums);
    shift_sums (weight_sums);

#pragma unroll 1
    for (const int interval_end = r + fine; r < interval_end;) {
      if (!mask_alone) {
        add_any (r++);
        continue;
      }

      const int index = rows.index (r);
      const int end = min (r + rows.count_alike (r), interval_end);

      if (index >= 0)
        mask.move_to (index);
      with_word (bytes, [&] (auto word) { add_masked (word, r, end, index >= 0); });
      r = end;
    }
    if (r > LEAD * fine) {
      reducer.reduce (level_sums[LEAD]);
      if (strip.piece.n_signals > 1)
        reducer.reduce (weight_sums[LEAD], layout.n_channels * strip.piece.to.size);
      reducer.next_row ();
    }
  }
}

DEVICE void
run_weighted (const SepLaunch &launch)
{
  run (launch, [&] (const Strip &strip, Shared &, const RowReader &reader, RowReducer &reducer) {
    wait_for_input (launch);
    walk_weights (strip, reader, reducer);
  });
}

} // namespace reduce
