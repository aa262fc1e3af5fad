/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The `tensor` method for large radii: two passes over a 16-bit intermediate in device memory.
 *
 * The intermediate keeps the layout of the registers: for each warp-wide column, slab after slab
 * of tiles, each lane's part one vector. A strip of the column pass is one such column. */
#include "cuda/convolve/kernels/tensor_output.cuh"

template <typename P>
DEVICE uint4 *
middle_slab (const Segment &segment, int column, int y)
{
  const SepLaunchPatch &patch = segment.patch;

  return (uint4 *) (segment.launch.scratch + patch.scratch_offset + column * patch.scratch_pitch +
             (y - patch.top) / TILE * P::TILES * SEP_TENSOR_TILE_WORDS) +
      lane_index ();
}

template <typename P>
DEVICE void
filter_rows (const Segment &segment, uint4 *shared)
{
  const int chunks = segment.patch.row_taps[0].chunks;
  const int n_slabs = (segment.bottom - segment.top) / TILE;
  RowReader<P, 2> reader (segment, shared, chunks, segment.top, n_slabs);
  const RowTapReader<P> first_taps (segment);
  const bool in_patch = reader.warp_left () < segment.patch.right;
  uint4 *middle =
      middle_slab<P> (segment, segment.strip * SEP_TENSOR_WARPS + warp_index (), segment.top);

  for (int index = 0; index < n_slabs; index++, middle += P::TILES * SEP_WARP_SIZE) {
    const uint8_t *rows[2];
    RowSums sums[2][P::TILES] = {};
    RowTapReader<P> row_reader = first_taps;

    reader.next (rows);
    reader.request ();
    if (!in_patch)
      continue;

#pragma unroll 2
    for (int chunk = 0; chunk < chunks; chunk++) {
      TapChunk taps[P::TAP_SETS];

      row_reader.next (taps);
#pragma unroll
      for (int half = 0; half < 2; half++)
        add_row_chunk<P> (
            sums[half], taps, rows[half], SEP_TENSOR_CHUNK * chunk - sep_tensor_reach (chunks));
    }
#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++)
      middle[tile * SEP_WARP_SIZE] = finish_rows (
          sums[0][tile], sums[1][tile], segment.patch.row_taps[tile % P::TAP_SETS].scale);
  }
}

/* The warps take turns at the slabs of one column, so that they find each other's in the cache. */
template <typename P, typename Output>
DEVICE void
filter_columns (const Segment &segment, typename Output::Staging &room)
{
  constexpr int SLAB = P::TILES * SEP_WARP_SIZE;
  constexpr int TURN = SEP_TENSOR_WARPS * TILE;
  const int top = segment.top + warp_index () * TILE;
  const int chunks = segment.patch.column_taps.chunks;
  Output output (segment, room, segment.patch.origin + segment.strip * P::WARP_BYTES, top);

  for (int y = top; y < segment.bottom; y += TURN) {
    const uint4 *middle = middle_slab<P> (segment, segment.strip, y);
    auto column_reader = read_column_taps (segment);
    TileSums high[P::TILES] = {}, cross[P::TILES] = {}, sums[P::TILES];

    for (TileSums &low : sums)
      for (int i = 0; i < 8; i++)
        low.halves[i / 4][i % 4] = output.rounding ();
    /* The next turn's last slab is the one that no warp will have read. A lane takes 64 bytes. */
    if (y + TURN < segment.bottom && lane_index () < SLAB / 4)
      prefetch (middle + (2 * chunks - 1 + SEP_TENSOR_WARPS) * SLAB + 3 * lane_index ());
#pragma unroll 1
    for (int rest = chunks; rest > 0; rest--, middle += 2 * SLAB) {
      const TapChunk taps = column_reader.next ();

#pragma unroll
      for (int tile = 0; tile < P::TILES; tile++) {
        const uint4 upper = __ldg (middle + tile * SEP_WARP_SIZE);
        const uint4 lower = __ldg (middle + SLAB + tile * SEP_WARP_SIZE);

#pragma unroll
        for (int half = 0; half < 2; half++) {
          add_column_products<2> (high[tile].halves[half], taps, upper, lower, half);
          add_column_products<1> (cross[tile].halves[half], taps, upper, lower, half);
          add_column_products<0> (sums[tile].halves[half], taps, upper, lower, half);
        }
      }
    }
#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++)
      for (int i = 0; i < 8; i++) {
        int &sum = sums[tile].halves[i / 4][i % 4];

        sum =
            carry (carry (high[tile].halves[i / 4][i % 4], cross[tile].halves[i / 4][i % 4]), sum);
      }
    output.write (sums, TURN);
  }
}

template <template <typename> class Output>
DEVICE void
filter_columns (const SepLaunch &launch)
{
  __shared__ typename Output<Packing<1, 1>>::Staging rooms[SEP_TENSOR_WARPS];
  const Segment segment (launch);

  with_packing (segment.plane.layout, [&] (auto packing) {
    using P = decltype (packing);

    filter_columns<P, Output<P>> (segment, rooms[warp_index ()]);
  });
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, 3) sep_tensor_rows (const __grid_constant__ SepLaunch launch)
{
  extern __shared__ uint4 shared[];
  const Segment segment (launch);

  with_packing (segment.plane.layout,
      [&] (auto packing) { filter_rows<decltype (packing)> (segment, shared); });
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, 3)
    sep_tensor_columns_plain (const __grid_constant__ SepLaunch launch)
{
  filter_columns<PlainOutput> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, 3)
    sep_tensor_columns_combined (const __grid_constant__ SepLaunch launch)
{
  filter_columns<CombinedOutput> (launch);
}
