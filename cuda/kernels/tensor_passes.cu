/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The `tensor` method for large radii: two passes over a 16-bit intermediate in device memory.
 *
 * The intermediate keeps the layout of the registers: for each warp-wide column, slab after slab
 * of tiles, each lane's part one vector. A strip of the column pass is one such column. */
#include "cuda/kernels/tensor_output.cuh"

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
  const SlabReader<P, 2> reader (segment, shared, chunks);
  const int column = segment.strip * SEP_TENSOR_WARPS + warp_index ();

  reader.start (segment.top, segment.bottom);
  for (int index = 0, y = segment.top; y < segment.bottom; index++, y += TILE) {
    const uint8_t *rows[2];
    RowSums sums[2][P::TILES] = {};

    reader.next (index, y, segment.bottom, rows);
    if (reader.warp_left () >= segment.patch.right)
      continue;

#pragma unroll 2
    for (int chunk = 0; chunk < chunks; chunk++) {
      TapChunk taps[P::TAP_SETS];

      load_row_taps<P> (segment, chunk, taps);
#pragma unroll
      for (int half = 0; half < 2; half++)
        add_row_chunk<P> (
            sums[half], taps, rows[half], SEP_TENSOR_CHUNK * chunk - sep_tensor_reach (chunks));
    }
#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++)
      middle_slab<P> (segment, column, y)[tile * SEP_WARP_SIZE] = finish_rows (
          sums[0][tile], sums[1][tile], segment.patch.row_taps[tile % P::TAP_SETS].bits);
  }
}

/* The warps take turns at the slabs of one column, so that they find each other's in the cache. */
template <typename P, typename Output>
DEVICE void
filter_columns (const Segment &segment, Output &output)
{
  constexpr int SLAB = P::TILES * SEP_WARP_SIZE;

  for (int y = segment.top + warp_index () * TILE; y < segment.bottom;
       y += SEP_TENSOR_WARPS * TILE) {
    const uint4 *middle = middle_slab<P> (segment, segment.strip, y);
    ColumnSums column_sums[P::TILES];
    TileSums sums[P::TILES];

#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++)
      column_sums[tile] = start_columns<Output> (segment);
#pragma unroll 1
    for (int chunk = 0; chunk < segment.patch.column_taps.chunks; chunk++, middle += 2 * SLAB) {
      const TapChunk taps = load_column_taps (segment, chunk);

#pragma unroll
      for (int tile = 0; tile < P::TILES; tile++)
        add_column_chunk (column_sums[tile], taps, __ldg (middle + tile * SEP_WARP_SIZE),
            __ldg (middle + SLAB + tile * SEP_WARP_SIZE));
    }
#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++)
      sums[tile] = total (column_sums[tile]);
    output.template write<P> (
        segment, segment.patch.origin + segment.strip * P::WARP_BYTES, y, sums);
  }
}

template <typename Output>
DEVICE void
filter_columns (const SepLaunch &launch)
{
  __shared__ Output outputs[SEP_TENSOR_WARPS];
  const Segment segment (launch);

  with_packing (segment.plane.layout,
      [&] (auto packing) { filter_columns<decltype (packing)> (segment, outputs[warp_index ()]); });
}

extern "C" __global__ void
__launch_bounds__ (TENSOR_THREADS, 4) sep_tensor_rows (const __grid_constant__ SepLaunch launch)
{
  extern __shared__ uint4 shared[];
  const Segment segment (launch);

  with_packing (segment.plane.layout,
      [&] (auto packing) { filter_rows<decltype (packing)> (segment, shared); });
}

extern "C" __global__ void
__launch_bounds__ (TENSOR_THREADS, 3)
    sep_tensor_columns_plain (const __grid_constant__ SepLaunch launch)
{
  filter_columns<PlainOutput> (launch);
}

extern "C" __global__ void
__launch_bounds__ (TENSOR_THREADS, 3)
    sep_tensor_columns_combined (const __grid_constant__ SepLaunch launch)
{
  filter_columns<CombinedOutput> (launch);
}
