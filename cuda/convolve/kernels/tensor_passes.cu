/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The `tensor` method for large radii, boxes and masks: two passes over a 16-bit intermediate in
 * device memory.
 *
 * The intermediate keeps the layout of the registers: for each warp-wide column, slab after slab
 * of tiles, each lane's part one vector. A strip of the column pass is one such column. */
#include "cuda/convolve/kernels/tensor_epilogue.cuh"
#include "cuda/kernels/launch_bounds.cuh"

DEVICE uint4 *
find_intermediate (const BlockRegion &block, int n_tiles, int column, int y)
{
  const SepLaunchPatch &patch = block.patch;

  return (uint4 *) (block.launch.scratch + patch.scratch_offset + column * patch.scratch_pitch +
             (y - patch.top) / TILE * n_tiles * SEP_TENSOR_TILE_WORDS) +
      lane_index ();
}

template <typename P>
DEVICE void
filter_rows (const BlockRegion &block, uint4 *shared)
{
  constexpr int UNROLLED = 2 / P::TAP_SETS; /* K steps, whose taps fit the registers */
  const int k_steps = block.patch.row_taps[0].k_steps;
  const int n_slabs = (block.bottom - block.top) / TILE;
  const int swap = P::swap (block);
  RowReader<P, 2> reader (block, shared, k_steps, block.top, n_slabs);
  const RowTapReader<P> first_taps (block);
  const bool in_patch = reader.warp_left () < block.patch.right;
  uint4 *intermediate = find_intermediate (
      block, P::TILES, block.strip * SEP_TENSOR_WARPS + warp_index (), block.top);

  for (int index = 0; index < n_slabs; index++, intermediate += P::TILES * SEP_WARP_SIZE) {
    const uint8_t *rows[2];
    RowSums sums[2][P::TILES] = {};
    RowTapReader<P> row_reader = first_taps;

    reader.next (rows);
    reader.prefetch_rows ();
    if (!in_patch)
      continue;

#pragma unroll UNROLLED
    for (int k_step = 0; k_step < k_steps; k_step++) {
      TapFragment taps[P::TAP_SETS];

      row_reader.next (taps);
#pragma unroll
      for (int half = 0; half < 2; half++)
        add_row_k_step<P> (sums[half], taps, rows[half],
            SEP_TENSOR_K * k_step - sep_tensor_radius (k_steps), swap);
    }
#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++)
      intermediate[tile * SEP_WARP_SIZE] = round_to_intermediate (
          sums[0][tile], sums[1][tile], block.patch.row_taps[tile % P::TAP_SETS ^ swap].scale);
  }
}

/* The warps take turns at the slabs of one column, so that they find each other's in the cache. */
template <typename Epilogue>
DEVICE void
filter_columns (const BlockRegion &block, int n_tiles, typename Epilogue::Staging &staging)
{
  constexpr int TILES = Epilogue::TILES;
  const int slab = n_tiles * SEP_WARP_SIZE;
  constexpr int TURN = SEP_TENSOR_WARPS * TILE;
  const int top = block.top + warp_index () * TILE;
  Epilogue epilogue (block, staging, block.patch.origin + block.strip * n_tiles * TILE, top);

  for (int y = top; y < block.bottom; y += TURN) {
    const uint4 *intermediate = find_intermediate (block, n_tiles, block.strip, y);
    const int k_steps = block.patch.column_taps.k_steps;
    auto column_reader = read_column_taps (block);
    TileSums high[TILES] = {}, cross[TILES] = {}, sums[TILES];

    for (TileSums &low : sums)
      for (int i = 0; i < 8; i++)
        low.halves[i / 4][i % 4] = epilogue.rounding ();
    /* The next turn's last slab is the one that no warp will have read. A lane takes 64 bytes. */
    if (y + TURN < block.bottom && lane_index () < slab / 4)
      prefetch (intermediate + (2 * k_steps - 1 + SEP_TENSOR_WARPS) * slab +
          3 * unhoisted (lane_index ()));
#pragma unroll 1
    for (int rest = k_steps; rest > 0; rest--, intermediate += 2 * slab) {
      const TapFragment taps = column_reader.next ();

#pragma unroll
      for (int tile = 0; tile < TILES; tile++) {
        const uint4 *own = intermediate + (tile < TILES - 1 ? tile : n_tiles - 1) * SEP_WARP_SIZE;
        const uint4 upper = __ldg (own);
        const uint4 lower = __ldg (own + slab);

#pragma unroll
        for (int half = 0; half < 2; half++) {
          add_column_products<2> (high[tile].halves[half], taps, upper, lower, half);
          add_column_products<1> (cross[tile].halves[half], taps, upper, lower, half);
          add_column_products<0> (sums[tile].halves[half], taps, upper, lower, half);
        }
      }
    }
#pragma unroll
    for (int tile = 0; tile < TILES; tile++)
      for (int i = 0; i < 8; i++) {
        int &sum = sums[tile].halves[i / 4][i % 4];

        sum = horner_step (
            horner_step (high[tile].halves[i / 4][i % 4], cross[tile].halves[i / 4][i % 4]), sum);
      }
    epilogue.write (sums, TURN);
  }
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, 3) sep_tensor_rows (const __grid_constant__ SepLaunch launch)
{
  extern __shared__ uint4 shared[];
  const BlockRegion block (launch);

  with_packing (
      block.plane.layout, [&] (auto packing) { filter_rows<decltype (packing)> (block, shared); });
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, __CUDA_ARCH__ < 1200 ? 3 : 2)
    sep_tensor_columns_round (const __grid_constant__ SepLaunch launch)
{
  __shared__ RoundEpilogue<Packing<1, 1>>::Staging staging[SEP_TENSOR_WARPS];
  const BlockRegion block (launch);

  with_packing (block.plane.layout, [&] (auto packing) {
    filter_columns<RoundEpilogue<decltype (packing)>> (
        block, packing.TILES, staging[warp_index ()]);
  });
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, resident_blocks (3, 2, 2))
    sep_tensor_columns_blend (const __grid_constant__ SepLaunch launch)
{
  __shared__ BlendEpilogue::Staging staging[SEP_TENSOR_WARPS];
  const BlockRegion block (launch);

  filter_columns<BlendEpilogue> (
      block, sep_tensor_warp_tiles (block.plane.layout.n_channels), staging[warp_index ()]);
}
