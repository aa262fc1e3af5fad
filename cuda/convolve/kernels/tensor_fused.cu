/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The `tensor` method for small radii: the intermediate never leaves the registers, so the frame
 * is read once and written once. */
#include "cuda/convolve/kernels/tensor_output.cuh"
#include "cuda/kernels/dependent_launch.h"

constexpr int STAGES = 3;

/* With every chunk at hand, one set of sums serves the three weights in turn. */
template <int POWER, int CHUNKS>
DEVICE void
add_columns (
    TileSums &sums, const TapChunk (&taps)[CHUNKS], const uint4 (&middle)[2 * CHUNKS], int rounding)
{
#pragma unroll
  for (int half = 0; half < 2; half++) {
    for (int &sum : sums.halves[half])
      sum = carry (sum, POWER == 0 ? rounding : 0);
#pragma unroll
    for (int chunk = 0; chunk < CHUNKS; chunk++)
      add_column_products<POWER> (
          sums.halves[half], taps[chunk], middle[2 * chunk], middle[2 * chunk + 1], half);
  }
  if constexpr (POWER > 0)
    add_columns<POWER - 1> (sums, taps, middle, rounding);
}

template <typename P, int CHUNKS, typename Output>
DEVICE void
filter_segment (const Segment &segment, uint4 *shared, typename Output::Staging &staging)
{
  constexpr int REACH = sep_tensor_reach (CHUNKS);
  constexpr int DEPTH = 2 * CHUNKS; /* the tiles of the intermediate that one of the output reads */
  const int n_steps = sep_divide_up (segment.bottom - segment.top, TILE);
  RowReader<P, STAGES> reader (segment, shared, CHUNKS, segment.top - REACH, n_steps + DEPTH - 1);
  Output output (segment, staging, reader.warp_left (), segment.top);
  TapChunk row_taps[CHUNKS][P::TAP_SETS];
  TapChunk column_taps[CHUNKS];
  uint4 middle[P::TILES][DEPTH] = {};
  RowTapReader<P> row_reader (segment);
  auto column_reader = read_column_taps (segment);

#pragma unroll
  for (int chunk = 0; chunk < CHUNKS; chunk++) {
    row_reader.next (row_taps[chunk]);
    column_taps[chunk] = column_reader.next ();
  }

  for (int index = 1 - DEPTH; index < n_steps; index++) {
    const uint8_t *rows[2];
    RowSums row_sums[2][P::TILES] = {};
    TileSums sums[P::TILES] = {};

    reader.next (rows);
#pragma unroll
    for (int half = 0; half < 2; half++)
#pragma unroll
      for (int chunk = 0; chunk < CHUNKS; chunk++)
        add_row_chunk<P> (
            row_sums[half], row_taps[chunk], rows[half], SEP_TENSOR_CHUNK * chunk - REACH);
#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++) {
#pragma unroll
      for (int age = 0; age < DEPTH - 1; age++)
        middle[tile][age] = middle[tile][age + 1];
      middle[tile][DEPTH - 1] = finish_rows (
          row_sums[0][tile], row_sums[1][tile], segment.patch.row_taps[tile % P::TAP_SETS].scale);
    }
    reader.request (); /* only now, or the reads above would queue behind it */
    if (index < 0)
      continue;

#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++)
      add_columns<2> (sums[tile], column_taps, middle[tile], output.rounding ());
    output.write (sums, TILE);
  }
}

template <int CHUNKS, template <typename> class Output>
DEVICE void
filter (const SepLaunch &launch)
{
  __shared__ uint4 stages[sep_tensor_shared_bytes (4, CHUNKS, STAGES) / VECTOR];
  __shared__ typename Output<Packing<1, 1>>::Staging staging[SEP_TENSOR_WARPS];
  const Segment segment (launch);

  let_next_kernel_start ();
  with_packing (segment.plane.layout, [&] (auto packing) {
    using P = decltype (packing);

    filter_segment<P, CHUNKS, Output<P>> (segment, stages, staging[warp_index ()]);
  });
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, 4)
    sep_tensor_narrow_plain (const __grid_constant__ SepLaunch launch)
{
  filter<1, PlainOutput> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, 4)
    sep_tensor_narrow_adjusted (const __grid_constant__ SepLaunch launch)
{
  filter<1, AdjustedOutput> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, 3)
    sep_tensor_narrow_combined (const __grid_constant__ SepLaunch launch)
{
  filter<1, CombinedOutput> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, 2)
    sep_tensor_wide_plain (const __grid_constant__ SepLaunch launch)
{
  filter<SEP_TENSOR_MAX_FUSED_CHUNKS, PlainOutput> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, 2)
    sep_tensor_wide_adjusted (const __grid_constant__ SepLaunch launch)
{
  filter<SEP_TENSOR_MAX_FUSED_CHUNKS, AdjustedOutput> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TENSOR_THREADS, 2)
    sep_tensor_wide_combined (const __grid_constant__ SepLaunch launch)
{
  filter<SEP_TENSOR_MAX_FUSED_CHUNKS, CombinedOutput> (launch);
}
