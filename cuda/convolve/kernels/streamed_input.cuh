/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Brings a warp's strip to shared memory, eight rows at a time, borders included. */
#pragma once

#include <cuda_pipeline.h>

#include "cuda/convolve/kernels/block_region.cuh"
#include "cuda/convolve/kernels/streamed.h"

constexpr int ROWS = SEP_STREAMED_ROWS;
constexpr int VECTOR = sizeof (uint4);

/* A row of a pipeline stage holds the window, which is the strip and its halo. Rows lie an odd
 * number of vectors apart, so that lanes which read one column of them all miss each other's banks.
 */
template <int RADIUS>
class StripReader
{
  static constexpr int STAGES = 2;
  static constexpr int ROW_LANES = SEP_WARP_SIZE / ROWS;
  /* Halos are whole sectors of the cache, so that no two copies fetch the same one. */
  static constexpr int SECTOR = 32;
  static constexpr int STEP = SEP_MAX_CHANNELS;
  static constexpr int HALO = sep_round_up (RADIUS * STEP, SECTOR);
  static constexpr int WINDOW = SEP_STREAMED_SAMPLES + 2 * HALO;
  static constexpr int PITCH = WINDOW + VECTOR;

  const BlockRegion &block;
  const int left; /* the window's first sample */
  const int end; /* the first row that is not needed */
  const uint8_t *const first_words; /* that the lane copies, in the picture's first row */
  uint8_t *const stages;
  int top; /* of the stage at hand */
  int stage = 0;

  DEVICE void prefetch_rows (int into, int first_row) const
  {
    const int first = lane_index () % ROW_LANES * VECTOR;
    const int row = first_row + lane_index () / ROW_LANES;
    const int source = block.source_row (row);
    uint8_t *to = stages + (into * ROWS + lane_index () / ROW_LANES) * PITCH;

    if (source < 0) {
#pragma unroll 1
      for (int i = lane_index () % ROW_LANES; i < WINDOW; i += ROW_LANES)
        to[i] = block.plane.layout.channels[i & (STEP - 1)].black;
    } else if (row < end) {
      const uint8_t *from = (const uint8_t *) (first_words +
          (uint64_t) (unsigned) source * (unsigned) block.input_step);
      const unsigned limit = min (left + WINDOW, block.plane.layout.row_samples);

#pragma unroll
      for (int i = 0; i < WINDOW; i += ROW_LANES * VECTOR)
        if ((unsigned) (left + first + i) < limit)
          __pipeline_memcpy_async (to + first + i, from + i, VECTOR);
    }
    __pipeline_commit ();
  }

  /* Sets sample i, which lies beyond the picture, in every row: from the stage where it can. */
  DEVICE void fill_column (int i) const
  {
    const int pixel = i >> 2;
    const int x =
        sep_border_index (block.launch.border, pixel, block.plane.layout.channels[0].width);
    const int source = i + (x - pixel) * STEP;
    uint8_t *rows = stages + stage * ROWS * PITCH - left;
    uint8_t words[ROWS];

    if (x >= 0 && (unsigned) (source - left) >= WINDOW) {
#pragma unroll 1
      for (int r = 0; r < ROWS; r++)
        rows[r * PITCH + i] =
            ((const uint8_t *) block.input_row (block.source_row (top + r)))[source];
      return;
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++)
      words[r] =
          x < 0 ? block.plane.layout.channels[i & (STEP - 1)].black : rows[r * PITCH + source];
#pragma unroll
    for (int r = 0; r < ROWS; r++)
      rows[r * PITCH + i] = words[r];
  }

public:
  using Stages = uint4[STAGES * ROWS * PITCH / VECTOR];

  /* Starts on the rows that the block's outputs depend on. */
  DEVICE StripReader (const BlockRegion &work, Stages &memory, int strip_left)
      : block (work), left (strip_left - HALO), end (work.bottom + RADIUS),
        first_words (work.input + (left + lane_index () % ROW_LANES * VECTOR)),
        stages ((uint8_t *) memory), top (work.top - RADIUS)
  {
#pragma unroll 1
    for (int i = 0; i < STAGES; i++)
      prefetch_rows (i, top + i * ROWS);
  }

  /* Waits for the next stage, and gives the strip's first sample in one of its rows. */
  DEVICE const uint8_t *acquire (int row) const
  {
    const int row_samples = block.plane.layout.row_samples;
    const int n_before = max (RADIUS * STEP - (left + HALO), 0);
    const int n_after = sep_clamp (
        left + HALO + SEP_STREAMED_SAMPLES + RADIUS * STEP - row_samples, 0, RADIUS * STEP);

    __pipeline_wait_prior (STAGES - 1);
    __syncwarp ();
    if (n_before + n_after > 0) {
#pragma unroll 1
      for (int index = lane_index () - n_before; index < n_after; index += SEP_WARP_SIZE)
        fill_column (index < 0 ? index : row_samples + index);
      __syncwarp ();
    }
    return stages + (stage * ROWS + row) * PITCH + HALO;
  }

  /* Starts loading more rows into that stage, which no lane reads any more. */
  DEVICE void release ()
  {
    prefetch_rows (stage, top + STAGES * ROWS);
    stage = stage == STAGES - 1 ? 0 : stage + 1;
    top += ROWS;
  }
};
