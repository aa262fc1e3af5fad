/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The `texture` method: two passes that read through texture objects, for every arithmetic and
 * radius.
 *
 * The intermediate holds each strip as rows of SEP_TEXTURE_THREADS values. */
#include "cuda/convolve/kernels/arithmetic.cuh"
#include "cuda/kernels/launch_bounds.cuh"

constexpr int RUN = SEP_TEXTURE_RUN;

DEVICE int
strip_width (const BlockRegion &block)
{
  return sep_strip_samples (SEP_TEXTURE_THREADS, RUN, block.plane.layout.n_channels);
}

/* The index of the first word of the strip's row, counted from the patch's top. */
template <typename Value>
DEVICE uint32_t
scratch_row (const BlockRegion &block, int y)
{
  return block.patch.scratch_offset + block.strip * block.patch.scratch_pitch +
      (y - block.patch.top) * SEP_TEXTURE_THREADS * (sizeof (Value) / sizeof (uint32_t));
}

/* Each warp takes a row, and each of its lanes a run. */
template <typename Arithmetic>
DEVICE void
filter_rows (const SepLaunch &launch)
{
  using Value = typename Arithmetic::Value;
  const BlockRegion block (launch);
  const SepPlane &layout = block.plane.layout;
  const RowRun<RUN> run (layout, lane_index ());
  const SepChannel &channel = layout.channels[run.channel];
  const SepLaunchTaps &pass = block.patch.row_taps[run.channel % 2];
  const int first = block.patch.origin + block.strip * strip_width (block) + run.first;
  const int first_x = first / run.step - pass.before;
  const int phase = first % run.step;
  const auto texture = [&] (const SepLaunchPlane &plane, int i, int row) -> int {
    return Arithmetic::sample_bytes (launch) == 1 ? tex2D<uint8_t> (plane.texture, i, row)
                                                  : tex2D<uint16_t> (plane.texture, i, row);
  };

  if (run.first >= strip_width (block) || first >= block.patch.right)
    return;
  for (int y = block.top + warp_index (); y < block.bottom; y += RUN) {
    const int row = block.source_row (y);
    Value *intermediate = (Value *) (launch.scratch + scratch_row<Value> (block, y)) + run.first;
    Value values[RUN];

    Arithmetic::filter_row (
        block, pass, block.taps<typename Arithmetic::Tap> (pass),
        [&] (int k) {
          const int x = sep_border_index (launch.border, first_x + k, channel.width);

          return Arithmetic::read (block, texture, run.channel, x * run.step + phase, row);
        },
        values);
#pragma unroll
    for (int r = 0; r < RUN; r++)
      intermediate[r * run.step] = values[r];
  }
}

template <typename Value>
DEVICE Value
fetch_intermediate (const SepLaunch &launch, uint32_t row, int column)
{
  constexpr int WORDS = sizeof (Value) / sizeof (uint32_t);
  uint32_t words[WORDS];
  Value value;

#pragma unroll
  for (int w = 0; w < WORDS; w++)
    words[w] = tex1Dfetch<uint32_t> (launch.scratch_texture, row + column * WORDS + w);
  memcpy (&value, words, sizeof value);
  return value;
}

template <typename Arithmetic>
DEVICE void
filter_column (const BlockRegion &block, int i, int y, float (&levels)[RUN])
{
  using Value = typename Arithmetic::Value;
  const int column = unhoisted (threadIdx.x);

  Arithmetic::filter_column (
      block, block.taps<typename Arithmetic::Tap> (block.patch.column_taps),
      [&] (int k) {
        return fetch_intermediate<Value> (block.launch, scratch_row<Value> (block, y + k), column);
      },
      i, y, levels);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS, resident_blocks (4, 2, 2))
    sep_texture_rows_fixed (const __grid_constant__ SepLaunch launch)
{
  filter_rows<FixedArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS, resident_blocks (3, 2, 2))
    sep_texture_rows_float (const __grid_constant__ SepLaunch launch)
{
  filter_rows<FloatArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS, resident_blocks (3, 2, 2))
    sep_texture_rows_deep (const __grid_constant__ SepLaunch launch)
{
  filter_rows<DeepArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS, 2)
    sep_texture_rows_weighted (const __grid_constant__ SepLaunch launch)
{
  filter_rows<WeightedArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS, resident_blocks (3, 2, 2))
    sep_texture_columns (const __grid_constant__ SepLaunch launch)
{
  const BlockRegion block (launch);
  const int left = block.patch.origin + block.strip * strip_width (block);
  const int i = left + threadIdx.x;

  if (left + warp_index () * SEP_WARP_SIZE >= block.patch.right)
    return;
  for (int y = block.top; y < block.bottom; y += RUN) {
    float levels[RUN];

    if (block.patch.arithmetic == SEP_ARITHMETIC_FIXED)
      filter_column<FixedArithmetic> (block, i, y, levels);
    else if (block.patch.arithmetic == SEP_ARITHMETIC_DEEP)
      filter_column<DeepArithmetic> (block, i, y, levels);
    else if (block.patch.arithmetic == SEP_ARITHMETIC_FLOAT)
      filter_column<FloatArithmetic> (block, i, y, levels);
    else
      filter_column<WeightedArithmetic> (block, unhoisted (i), y, levels);
    write_column (block, launch.sample_bytes, unhoisted (i), left + strip_width (block), y, levels);
  }
}
