/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Brings a warp's strip to shared memory, a slab of rows at a time, borders included. */
#pragma once

#include <cuda_pipeline.h>

#include "cuda/convolve/kernels/segment.cuh"
#include "cuda/convolve/kernels/streamed.h"

constexpr int ROWS = SEP_STREAMED_ROWS;
constexpr int VECTOR = sizeof (uint4);

/* Serves planes of one, two or four channels that all have the same step. A row of a slab holds
 * the window, which is the strip and its halo. Rows lie an odd number of vectors apart, so that
 * lanes which read one column of them all miss each other's banks. */
template <typename Word, int RADIUS>
class StripReader
{
  static constexpr int STAGES = 2;
  static constexpr int ROW_LANES = SEP_WARP_SIZE / ROWS;
  static constexpr int VECTOR_WORDS = VECTOR / sizeof (Word);
  /* Halos are whole sectors of the cache, so that no two copies fetch the same one. */
  static constexpr int BIN_WORDS = 32 / sizeof (Word);
  static constexpr int MAX_WINDOW =
      SEP_STREAMED_SAMPLES + 2 * sep_round_up (RADIUS * SEP_MAX_CHANNELS, BIN_WORDS);
  static constexpr int PITCH = MAX_WINDOW + VECTOR_WORDS;

  const Segment &segment;
  const int step, halo;
  const int left; /* the window's first sample */
  const int end; /* the first row that is not needed */
  const uint8_t *const first_words; /* that the lane copies, in the picture's first row */
  Word *const slabs;
  int top; /* of the slab at hand */
  int stage = 0;

  DEVICE int window () const
  {
    return SEP_STREAMED_SAMPLES + 2 * halo;
  }

  DEVICE Word black (int i) const
  {
    return segment.plane.layout.channels[i & (step - 1)].black << segment.plane.combine.shift;
  }

  DEVICE void request (int into, int first_row) const
  {
    const int first = lane_index () % ROW_LANES * VECTOR_WORDS;
    const int row = first_row + lane_index () / ROW_LANES;
    const int source = segment.source_row (row);
    Word *to = slabs + (into * ROWS + lane_index () / ROW_LANES) * PITCH;

    if (source < 0) {
#pragma unroll 1
      for (int i = lane_index () % ROW_LANES; i < window (); i += ROW_LANES)
        to[i] = black (i);
    } else if (row < end) {
      const Word *from = (const Word *) (first_words +
          (uint64_t) (unsigned) source * (unsigned) segment.input_step);
      const unsigned limit = min (left + window (), segment.plane.layout.row_samples);

#pragma unroll
      for (int i = 0; i < MAX_WINDOW; i += ROW_LANES * VECTOR_WORDS)
        if ((unsigned) (left + first + i) < limit)
          __pipeline_memcpy_async (to + first + i, from + i, VECTOR);
    }
    __pipeline_commit ();
  }

  /* Sets sample i, which lies beyond the picture, in every row: from the slab where it can. */
  DEVICE void fill_column (int i) const
  {
    const int pixel = i >> step / 2;
    const int x =
        sep_border_index (segment.launch.border, pixel, segment.plane.layout.channels[0].width);
    const int source = i + (x - pixel) * step;
    Word *rows = slabs + stage * ROWS * PITCH - left;
    Word words[ROWS];

    if (x >= 0 && (unsigned) (source - left) >= window ()) {
#pragma unroll 1
      for (int r = 0; r < ROWS; r++)
        rows[r * PITCH + i] =
            ((const Word *) segment.input_row (segment.source_row (top + r)))[source];
      return;
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++)
      words[r] = x < 0 ? black (i) : rows[r * PITCH + source];
#pragma unroll
    for (int r = 0; r < ROWS; r++)
      rows[r * PITCH + i] = words[r];
  }

public:
  using Room = uint4[STAGES * ROWS * PITCH / VECTOR_WORDS];

  /* Starts on the rows that the segment's outputs depend on. */
  DEVICE StripReader (const Segment &work, Room &room, int strip_left)
      : segment (work), step (work.plane.layout.n_channels),
        halo (sep_round_up (RADIUS * step, BIN_WORDS)), left (strip_left - halo),
        end (work.bottom + RADIUS),
        first_words (
            work.input + (left + lane_index () % ROW_LANES * VECTOR_WORDS) * (int) sizeof (Word)),
        slabs ((Word *) room), top (work.top - RADIUS)
  {
#pragma unroll 1
    for (int i = 0; i < STAGES; i++)
      request (i, top + i * ROWS);
  }

  /* Waits for the next slab, and gives the strip's first sample in one of its rows. */
  DEVICE const Word *acquire (int row) const
  {
    const int row_samples = segment.plane.layout.row_samples;
    const int n_before = max (RADIUS * step - (left + halo), 0);
    const int n_after = sep_clamp (
        left + halo + SEP_STREAMED_SAMPLES + RADIUS * step - row_samples, 0, RADIUS * step);

    __pipeline_wait_prior (STAGES - 1);
    __syncwarp ();
    if (n_before + n_after > 0) {
#pragma unroll 1
      for (int index = lane_index () - n_before; index < n_after; index += SEP_WARP_SIZE)
        fill_column (index < 0 ? index : row_samples + index);
      __syncwarp ();
    }
    return slabs + (stage * ROWS + row) * PITCH + halo;
  }

  /* Starts another slab on its way into that room, which no lane reads any more. */
  DEVICE void release ()
  {
    request (stage, top + STAGES * ROWS);
    stage = stage == STAGES - 1 ? 0 : stage + 1;
    top += ROWS;
  }
};
