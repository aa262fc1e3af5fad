/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Streams a strip of 8-bit rows through shared memory, a slab of 16 at a time, borders included. */
#pragma once

#include <cuda_pipeline.h>

#include "cuda/kernels/tensor_tiles.cuh"

constexpr int TENSOR_THREADS = SEP_TENSOR_WARPS * SEP_WARP_SIZE;
constexpr int VECTOR = sizeof (uint4);

/* STAGES slabs are in shared memory or on their way there. */
template <typename P, int STAGES>
class SlabReader
{
  static constexpr int ROW_THREADS = TENSOR_THREADS / TILE;

  const Segment &segment;
  uint8_t *const slabs;
  const int halo, window, pitch;
  const int left; /* the window's first byte in a row of the plane */
  const int row_bytes;

  /* The picture row that this thread brings to row threadIdx.x / ROW_THREADS of a slab. */
  DEVICE int own_row (int slab_top) const
  {
    const int index = threadIdx.x / ROW_THREADS;

    return segment.source_row (slab_top + interleave_halves (index / 8, index % 8));
  }

  DEVICE uint8_t *own_bytes (int stage) const
  {
    return slabs + (stage * TILE + threadIdx.x / ROW_THREADS) * pitch;
  }

  DEVICE int black (int i) const
  {
    return segment.plane.layout.channels[(i % P::CHANNELS + P::CHANNELS) % P::CHANNELS].black;
  }

  DEVICE void request (int stage, int slab_top) const
  {
    const int y = own_row (slab_top);
    const int member = threadIdx.x % ROW_THREADS;
    uint8_t *to = own_bytes (stage);

    if (y < 0) {
#pragma unroll 1
      for (int i = member; i < window; i += ROW_THREADS)
        to[i] = black (left + i);
      return;
    }

    const uint8_t *from = segment.input_row (y) + left + member * VECTOR;

    to += member * VECTOR;
#pragma unroll 4
    for (int i = 0; i < window; i += ROW_THREADS * VECTOR)
      if (i + member * VECTOR < window && (unsigned) (left + i + member * VECTOR) < row_bytes)
        __pipeline_memcpy_async (to + i, from + i, VECTOR);
  }

  /* Packed 4:2:2 of odd width ends on a spare luma sample, which is border too. */
  DEVICE int right_border () const
  {
    return row_bytes - (P::TAP_SETS == 2 ? 2 : 0);
  }

  /* Fills bytes [first, end) of the thread's row, from the slab itself where it has the sample. */
  DEVICE void fill_border (int stage, int slab_top, int first, int end) const
  {
    uint8_t *row = own_bytes (stage) - left;

#pragma unroll 2
    for (int i = first + threadIdx.x % ROW_THREADS; i < end; i += ROW_THREADS) {
      const int index = (i % P::CHANNELS + P::CHANNELS) % P::CHANNELS;
      const SepChannel channel = { .step = P::step (index),
        .width = segment.plane.layout.channels[index].width };
      const int source = sep_border_sample (segment.launch.border, &channel, i);

      if (source < 0)
        row[i] = black (i);
      else if ((unsigned) (source - left) >= window)
        row[i] = segment.input_row (own_row (slab_top))[source];
      else if (source != i)
        row[i] = row[source];
    }
  }

public:
  DEVICE SlabReader (const Segment &work, void *shared, int chunks)
      : segment (work), slabs ((uint8_t *) shared), halo (sep_tensor_halo (P::CHANNELS, chunks)),
        window (sep_tensor_window (P::CHANNELS, chunks)),
        pitch (sep_tensor_pitch (P::CHANNELS, window)),
        left (work.patch.origin + work.strip * SEP_TENSOR_WARPS * P::WARP_BYTES - halo),
        row_bytes (work.plane.layout.row_samples)
  {
  }

  /* The warp's first byte in a row of the plane. */
  DEVICE int warp_left () const
  {
    return left + halo + warp_index () * P::WARP_BYTES;
  }

  /* Starts the first of the slabs from row `top` down to `bottom` on their way. */
  DEVICE void start (int top, int bottom) const
  {
#pragma unroll 1
    for (int stage = 0; stage < STAGES - 1; stage++) {
      if (top + stage * TILE < bottom)
        request (stage, top + stage * TILE);
      __pipeline_commit ();
    }
  }

  /* Waits for the next slab, whose number is `index`, and releases the one before it. Gives the
   * warp's first byte in the lane's row of each half. The whole block calls it. */
  DEVICE void next (unsigned index, int slab_top, int bottom, const uint8_t *(&rows)[2]) const
  {
    const int stage = index % STAGES;
    const int ahead = slab_top + (STAGES - 1) * TILE;

    __pipeline_wait_prior (STAGES - 2);
    if (left < 0 || left + window > right_border ()) {
      __syncwarp (); /* one warp brings a whole row */
      fill_border (stage, slab_top, left, 0);
      fill_border (stage, slab_top, right_border (), min (left + window, row_bytes + halo));
    }
    __syncthreads ();
    if (ahead < bottom)
      request ((index + STAGES - 1) % STAGES, ahead);
    __pipeline_commit ();

    rows[0] = slabs + (stage * TILE + quad_index ()) * pitch + halo + warp_index () * P::WARP_BYTES;
    rows[1] = rows[0] + TILE / 2 * pitch;
  }
};
