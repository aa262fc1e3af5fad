/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Streams a strip of 8-bit rows through shared memory, 16 at a time, borders included. */
#pragma once

#include <cuda_pipeline.h>

#include "cuda/convolve/kernels/tensor_tiles.cuh"

constexpr int VECTOR = sizeof (uint4);

/* A pipeline of STAGES buffers in shared memory, of 16 rows each. The window is the bytes of a row
 * that a stage holds: the strip and its halo.
 *
 * Addresses advance from stage to stage. Given an index instead, the compiler derives them afresh
 * each time, from registers that are slow to read. */
template <typename P, int STAGES>
class RowReader
{
  static constexpr int WARP_ROWS = TILE / SEP_TENSOR_WARPS;
  static constexpr int ROW_THREADS = SEP_WARP_SIZE / WARP_ROWS;
  static constexpr int ROW_STEP = ROW_THREADS * VECTOR;
  static constexpr int BLACK = (uint16_t) -1; /* no pixel begins that far into a row */
  /* The border is filled by the pixel where that is one access, and else by the byte. */
  static constexpr int UNIT = P::TAP_SETS == 1 && P::CHANNELS != 3 ? P::CHANNELS : 1;
  using Unit =
      std::conditional_t<UNIT == 4, uint32_t, std::conditional_t<UNIT == 2, uint16_t, uint8_t>>;

  const BlockRegion &block;
  const int halo, window, pitch;
  const int left; /* the window's first byte in a row of the plane */
  /* For each unit of the window beyond the picture, the byte where its stand-in begins, or BLACK.
   */
  uint16_t *const sources;
  uint8_t *const stages;
  int n_beyond;

  /* The thread copies a vector every ROW_STEP from one row, for less than `length` bytes. */
  const uint8_t *from; /* in the picture's first row */
  uint8_t *to;
  int length;
  int row;
  int steps_left; /* of 16 rows, yet to be prefetched */

  const uint8_t *lane_pixels; /* in the stage last returned */
  int stage = STAGES - 1;

  /* Only packed 4:2:2 can end on a spare sample. Looking for one in the other formats too slows the
   * kernel for radius 24 by 9%. */
  DEVICE int right_border () const
  {
    const SepPlane &layout = block.plane.layout;

    return P::TAP_SETS == 2 ? sep_plane_real_samples (&layout) : layout.row_samples;
  }

  DEVICE int beyond (int index) const
  {
    const int i = min (left, 0) + index * UNIT;

    return i < 0 ? i : right_border () + i;
  }

  static DEVICE int channel_at (int i)
  {
    return (i + P::CHANNELS * SEP_MAX_DIMENSION) % P::CHANNELS;
  }

  /* Which of its 16 rows a stage holds at this index. */
  static DEVICE int row_at (unsigned index)
  {
    return sep_interleave_halves (index / 8, index % 8);
  }

  DEVICE Unit black (int i) const
  {
    Unit unit = 0;

    for (int k = 0; k < UNIT; k++)
      unit |= block.plane.layout.channels[UNIT == 1 ? channel_at (i) : k].black << 8 * k;
    return unit;
  }

  DEVICE void fill_black_row () const
  {
    const int first = threadIdx.x % ROW_THREADS;
    Unit *units = (Unit *) (to - max (-left, 0) - first * VECTOR);

#pragma unroll 1
    for (int i = first; i < window / UNIT; i += ROW_THREADS)
      units[i] = black (left + i * UNIT);
  }

  DEVICE void find_sources () const
  {
#pragma unroll 1
    for (int index = threadIdx.x; index < n_beyond; index += SEP_TENSOR_THREADS) {
      const int c = channel_at (beyond (index));
      const SepChannel channel = { .step = P::step (c ^ P::swap (block)),
        .width = block.plane.layout.channels[c].width };

      sources[index] = sep_border_sample (block.launch.border, &channel, beyond (index));
    }
  }

  /* Each warp completes the rows that it has brought, from shared memory where it can. */
  DEVICE void fill_border () const
  {
    const int first_row = warp_index () * WARP_ROWS;
    uint8_t *rows = stages + (stage * TILE + first_row) * pitch - left;

#pragma unroll 1
    for (int index = lane_index (); index < n_beyond; index += SEP_WARP_SIZE) {
      const int source = sources[index];
      const int i = beyond (index);
      const auto unit_at = [&] (int r, int byte) -> Unit & {
        return *(Unit *) (rows + r * pitch + byte);
      };

      if (source == BLACK) {
        for (int r = 0; r < WARP_ROWS; r++)
          unit_at (r, i) = black (i);
      } else if ((unsigned) (source - left) >= window) {
        const int top = row - row_at (threadIdx.x / ROW_THREADS) - (STAGES - 1) * TILE;

#pragma unroll 1
        for (int r = 0; r < WARP_ROWS; r++)
          unit_at (r, i) =
              *(const Unit *) (block.input_row (block.source_row (top + row_at (first_row + r))) +
                  source);
      } else if (source != i) {
        Unit units[WARP_ROWS];

        for (int r = 0; r < WARP_ROWS; r++)
          units[r] = unit_at (r, source);
        for (int r = 0; r < WARP_ROWS; r++)
          unit_at (r, i) = units[r];
      }
    }
  }

public:
  /* Starts on so many steps of 16 rows from row `top` down. Takes sep_tensor_shared_bytes (). */
  DEVICE RowReader (const BlockRegion &work, void *shared, int k_steps, int top, int n_steps)
      : block (work), halo (sep_tensor_halo (P::CHANNELS, k_steps)),
        window (sep_tensor_window (P::CHANNELS, k_steps)),
        pitch (sep_tensor_pitch (P::CHANNELS, window)),
        left (work.patch.origin + work.strip * SEP_TENSOR_WARPS * P::WARP_BYTES - halo),
        sources ((uint16_t *) shared),
        stages ((uint8_t *) shared + sep_tensor_shared_bytes (P::CHANNELS, k_steps, 0)),
        row (top + row_at (threadIdx.x / ROW_THREADS)), steps_left (n_steps)
  {
    const int row_bytes = work.plane.layout.row_samples;
    const int first = max (-left, 0) + threadIdx.x % ROW_THREADS * VECTOR;

    from = work.input + (left + first);
    to = stages + threadIdx.x / ROW_THREADS * pitch + first - TILE * pitch;
    length = min (window, row_bytes - left) - first;
#pragma unroll 1
    for (int i = 0; i < STAGES - 1; i++) {
      to += TILE * pitch;
      prefetch_rows ();
    }

    lane_pixels = stages + (stage * TILE + quad_index ()) * pitch + (warp_left () - left) +
        4 * quad_member () * P::CHANNELS;
    n_beyond =
        (max (-left, 0) + max (min (left + window, row_bytes + halo) - right_border (), 0)) / UNIT;
    if (n_beyond > 0) {
      find_sources ();
      __syncthreads ();
    }
  }

  /* The warp's first byte in a row of the plane. */
  DEVICE int warp_left () const
  {
    return left + halo + warp_index () * P::WARP_BYTES;
  }

  /* Starts the asynchronous copy of 16 more rows, into the stage that next () has released. */
  DEVICE void prefetch_rows ()
  {
    int source = row, bytes = steps_left > 0 ? length : 0;

    if ((unsigned) row >= block.field_height && steps_left > 0) {
      source = block.source_row (row);
      if (source < 0) {
        fill_black_row ();
        bytes = 0;
      }
    }

    const uint8_t *vectors = from + (uint64_t) (unsigned) source * (unsigned) block.input_step;

#pragma unroll 4
    for (int i = 0; i < window; i += ROW_STEP)
      if (i < bytes)
        __pipeline_memcpy_async (to + i, vectors + i, VECTOR);
    __pipeline_commit ();
    row += TILE;
    steps_left--;
  }

  /* Waits for the next stage and releases the one before it. Gives the lane's four pixels of the
   * warp's first tile, in its row of each half. The whole block calls it, and then prefetch_rows
   * (). */
  DEVICE void next (const uint8_t *(&pixels)[2])
  {
    to += (stage == 0 ? 1 - STAGES : 1) * TILE * pitch;
    stage = stage == STAGES - 1 ? 0 : stage + 1;
    lane_pixels += (stage == 0 ? 1 - STAGES : 1) * TILE * pitch;

    __pipeline_wait_prior (STAGES - 2);
    if (n_beyond > 0) {
      __syncwarp ();
      fill_border ();
    }
    __syncthreads ();
    pixels[0] = lane_pixels;
    pixels[1] = lane_pixels + TILE / 2 * pitch;
  }
};
