/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The `tensor` method for small radii: the intermediate never leaves the registers, so the frame
 * is read once and written once. */
#include "cuda/kernels/tensor_output.cuh"

constexpr int STAGES = 4;

template <typename P, int CHUNKS, typename Output>
DEVICE void
filter_segment (const Segment &segment, uint4 *shared, Output &output)
{
  constexpr int REACH = sep_tensor_reach (CHUNKS);
  constexpr int SLABS = 2 * CHUNKS; /* that one slab of the output depends on */
  const SlabReader<P, STAGES> reader (segment, shared, CHUNKS);
  const int top = segment.top - REACH;
  const int bottom = top + sep_round_up (segment.bottom - segment.top, TILE) + 2 * REACH;
  TapChunk row_taps[CHUNKS][P::TAP_SETS];
  TapChunk column_taps[CHUNKS];
  uint4 middle[SLABS][P::TILES] = {};

  reader.start (top, bottom);
#pragma unroll
  for (int chunk = 0; chunk < CHUNKS; chunk++) {
    load_row_taps<P> (segment, chunk, row_taps[chunk]);
    column_taps[chunk] = load_column_taps (segment, chunk);
  }

  for (int index = 0, y = top; y < bottom; index++, y += TILE) {
    const uint8_t *rows[2];
    RowSums row_sums[2][P::TILES] = {};
    TileSums sums[P::TILES];

    reader.next (index, y, bottom, rows);
#pragma unroll
    for (int half = 0; half < 2; half++)
#pragma unroll
      for (int chunk = 0; chunk < CHUNKS; chunk++)
        add_row_chunk<P> (
            row_sums[half], row_taps[chunk], rows[half], SEP_TENSOR_CHUNK * chunk - REACH);
#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++) {
#pragma unroll
      for (int slab = 0; slab < SLABS - 1; slab++)
        middle[slab][tile] = middle[slab + 1][tile];
      middle[SLABS - 1][tile] = finish_rows (
          row_sums[0][tile], row_sums[1][tile], segment.patch.row_taps[tile % P::TAP_SETS].bits);
    }
    if (index < SLABS - 1)
      continue;

#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++) {
      ColumnSums column_sums = start_columns<Output> (segment);

#pragma unroll
      for (int chunk = 0; chunk < CHUNKS; chunk++)
        add_column_chunk (
            column_sums, column_taps[chunk], middle[2 * chunk][tile], middle[2 * chunk + 1][tile]);
      sums[tile] = total (column_sums);
    }
    output.template write<P> (segment, reader.warp_left (), y - REACH, sums);
  }
}

template <int CHUNKS, typename Output>
DEVICE void
filter (const SepLaunch &launch)
{
  __shared__ uint4 slabs[STAGES * sep_tensor_slab_bytes (4, CHUNKS) / VECTOR];
  __shared__ Output outputs[SEP_TENSOR_WARPS];
  const Segment segment (launch);

  with_packing (segment.plane.layout, [&] (auto packing) {
    filter_segment<decltype (packing), CHUNKS> (segment, slabs, outputs[warp_index ()]);
  });
}

extern "C" __global__ void
__launch_bounds__ (TENSOR_THREADS, 4)
    sep_tensor_narrow_plain (const __grid_constant__ SepLaunch launch)
{
  filter<1, PlainOutput> (launch);
}

extern "C" __global__ void
__launch_bounds__ (TENSOR_THREADS, 4)
    sep_tensor_narrow_combined (const __grid_constant__ SepLaunch launch)
{
  filter<1, CombinedOutput> (launch);
}

extern "C" __global__ void
__launch_bounds__ (TENSOR_THREADS, 3)
    sep_tensor_wide_plain (const __grid_constant__ SepLaunch launch)
{
  filter<SEP_TENSOR_MAX_FUSED_CHUNKS, PlainOutput> (launch);
}

extern "C" __global__ void
__launch_bounds__ (TENSOR_THREADS, 3)
    sep_tensor_wide_combined (const __grid_constant__ SepLaunch launch)
{
  filter<SEP_TENSOR_MAX_FUSED_CHUNKS, CombinedOutput> (launch);
}
