/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* 8-bit samples up to radius 24 on the int8 tensor cores, with both passes in one kernel.
 *
 * A thread block walks down its region 16 rows at a time. In each step it takes 16 input rows from
 * a pipeline in shared memory, filters them along the rows, and keeps that intermediate in
 * registers. The column pass over the newest rows of the intermediate then gives 16 rows of
 * accumulators, which an epilogue turns into bytes of the frame. So the frame is read once and
 * written once. tensor_tiles.cuh explains how a pass becomes matrix products. */
#include "cuda/convolve/kernels/tensor_epilogue.cuh"
#include "cuda/kernels/dependent_launch.h"
#include "cuda/kernels/launch_bounds.cuh"

/* Two pipeline stages are being loaded while the third is filtered. */
constexpr int STAGES = 3;

/* The column pass for one tile. Taps and the intermediate have 16 bits, but the tensor cores
 * multiply bytes, so with high bytes H and low bytes L the sum is
 *
 *   (HH * 256 + HL + LH) * 256 + LL + rounding.
 *
 * This is Horner's rule: call it with BYTE_PLACE 2, and each level of the recursion multiplies the
 * accumulators by 256 and adds the products that weigh 256^BYTE_PLACE. One set of accumulators then
 * does the work of three. */
template <int BYTE_PLACE, int K_STEPS>
DEVICE void
add_columns (TileSums &sums, const TapFragment (&taps)[K_STEPS],
    const uint4 (&intermediate)[2 * K_STEPS], int rounding)
{
#pragma unroll
  for (int half = 0; half < 2; half++) {
    for (int &sum : sums.halves[half])
      sum = horner_step (sum, BYTE_PLACE == 0 ? rounding : 0);
#pragma unroll
    for (int k_step = 0; k_step < K_STEPS; k_step++)
      add_column_products<BYTE_PLACE> (sums.halves[half], taps[k_step], intermediate[2 * k_step],
          intermediate[2 * k_step + 1], half);
  }
  if constexpr (BYTE_PLACE > 0)
    add_columns<BYTE_PLACE - 1> (sums, taps, intermediate, rounding);
}

/* P is the plane's Packing. K_STEPS products of 32 samples cover a tile and its halo. */
template <typename P, int K_STEPS, typename Epilogue>
DEVICE void
filter_block (const BlockRegion &block, uint4 *shared, typename Epilogue::Staging &staging)
{
  constexpr int HALO = sep_tensor_radius (K_STEPS); /* on each side, in pixels */
  /* A tile of the output reads so many tiles of the intermediate, one above the other. */
  constexpr int WINDOW_TILES = 2 * K_STEPS;
  const int n_steps = sep_divide_up (block.bottom - block.top, TILE);
  const int swap = P::swap (block);
  RowReader<P, STAGES> reader (
      block, shared, K_STEPS, block.top - HALO, n_steps + WINDOW_TILES - 1);
  Epilogue epilogue (block, staging, reader.warp_left (), block.top);
  TapFragment row_taps[K_STEPS][P::TAP_SETS];
  TapFragment column_taps[K_STEPS];
  uint4 intermediate[P::TILES][WINDOW_TILES] = {}; /* a sliding window, the newest last */
  RowTapReader<P> row_reader (block);
  auto column_reader = read_column_taps (block);

#pragma unroll
  for (int k_step = 0; k_step < K_STEPS; k_step++) {
    row_reader.next (row_taps[k_step]);
    column_taps[k_step] = column_reader.next ();
  }

  /* The steps before 0 only fill the window. */
  for (int index = 1 - WINDOW_TILES; index < n_steps; index++) {
    const uint8_t *rows[2];
    RowSums row_sums[2][P::TILES] = {};
    TileSums sums[P::TILES] = {};

    reader.next (rows);
#pragma unroll
    for (int half = 0; half < 2; half++)
#pragma unroll
      for (int k_step = 0; k_step < K_STEPS; k_step++)
        add_row_k_step<P> (
            row_sums[half], row_taps[k_step], rows[half], SEP_TENSOR_K * k_step - HALO, swap);
#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++) {
#pragma unroll
      for (int age = 0; age < WINDOW_TILES - 1; age++)
        intermediate[tile][age] = intermediate[tile][age + 1];
      intermediate[tile][WINDOW_TILES - 1] = round_to_intermediate (row_sums[0][tile],
          row_sums[1][tile], block.patch.row_taps[tile % P::TAP_SETS ^ swap].scale);
    }
    /* Issued any earlier, these copies would hold up the row pass's reads of shared memory. */
    reader.prefetch_rows ();
    if (index < 0)
      continue;

#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++)
      add_columns<2> (sums[tile], column_taps, intermediate[tile], epilogue.rounding ());
    epilogue.write (sums, TILE);
  }
}

template <int K_STEPS, template <typename> class Epilogue>
DEVICE void
filter (const SepLaunch &launch)
{
  __shared__ uint4 stages[sep_tensor_shared_bytes (4, K_STEPS, STAGES) / VECTOR];
  __shared__ typename Epilogue<Packing<1, 1>>::Staging staging[SEP_TENSOR_WARPS];
  const BlockRegion block (launch);

  /* With programmatic dependent launch, the next kernel of the frame may start beside this one. */
  allow_dependent_launch ();
  with_packing (block.plane.layout, [&] (auto packing) {
    using P = decltype (packing);

    filter_block<P, K_STEPS, Epilogue<P>> (block, stages, staging[warp_index ()]);
  });
}

/* The launch bounds ask for as many resident blocks on an SM as fit without spilling registers,
 * since other blocks hide one's wait for memory. Radius 24 holds twice the taps and intermediate,
 * so it gets fewer. */
#define KERNEL(name, k_steps, Epilogue, blocks_per_sm) \
  extern "C" __global__ void __launch_bounds__ (SEP_TENSOR_THREADS, blocks_per_sm) \
      name (const __grid_constant__ SepLaunch launch) \
  { \
    filter<k_steps, Epilogue> (launch); \
  }

KERNEL (sep_tensor_radius_8_round, 1, RoundEpilogue, resident_blocks (4, 3, 3))
KERNEL (sep_tensor_radius_8_sharpen, 1, SharpenEpilogue, resident_blocks (4, 2, 3))
KERNEL (sep_tensor_radius_24_round, 2, RoundEpilogue, 2)
KERNEL (sep_tensor_radius_24_sharpen, 2, SharpenEpilogue, 2)
