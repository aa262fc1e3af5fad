/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The `texture` method: two passes that read through texture objects, for every arithmetic and
 * radius.
 *
 * The intermediate holds each strip as rows of SEP_TEXTURE_THREADS values. */
#include "cuda/convolve/kernels/arithmetic.cuh"

constexpr int RUN = SEP_TEXTURE_RUN;

DEVICE int
strip_width (const Segment &segment)
{
  return sep_strip_samples (SEP_TEXTURE_THREADS, RUN, segment.plane.layout.n_channels);
}

/* The index of the first word of the strip's row, counted from the patch's top. */
template <typename Value>
DEVICE uint32_t
scratch_row (const Segment &segment, int y)
{
  return segment.patch.scratch_offset + segment.strip * segment.patch.scratch_pitch +
      (y - segment.patch.top) * SEP_TEXTURE_THREADS * (sizeof (Value) / sizeof (uint32_t));
}

/* Each warp takes a row, and each of its lanes a run. */
template <typename Arithmetic>
DEVICE void
filter_rows (const SepLaunch &launch)
{
  using Value = typename Arithmetic::Value;
  const Segment segment (launch);
  const SepPlane &layout = segment.plane.layout;
  const RowRun<RUN> run (layout, lane_index ());
  const SepChannel &channel = layout.channels[run.channel];
  const SepLaunchTaps &pass = segment.patch.row_taps[run.channel % 2];
  const int first = segment.patch.origin + segment.strip * strip_width (segment) + run.first;
  const int first_x = first / run.step - pass.before;
  const int phase = first % run.step;
  const auto texture = [&] (const SepLaunchPlane &plane, int i, int row) -> int {
    return launch.sample_bytes == 1 ? tex2D<uint8_t> (plane.texture, i, row)
                                    : tex2D<uint16_t> (plane.texture, i, row);
  };

  if (run.first >= strip_width (segment) || first >= segment.patch.right)
    return;
  for (int y = segment.top + warp_index (); y < segment.bottom; y += RUN) {
    const int row = segment.source_row (y);
    Value *middle = (Value *) (launch.scratch + scratch_row<Value> (segment, y)) + run.first;
    Value sums[RUN];

    convolve<Arithmetic> (
        segment.taps<typename Arithmetic::Tap> (pass), pass.count,
        [&] (int k) {
          const int x = sep_border_index (launch.border, first_x + k, channel.width);

          return Arithmetic::read (segment, texture, run.channel, x * run.step + phase, row);
        },
        sums);
#pragma unroll
    for (int r = 0; r < RUN; r++)
      middle[r * run.step] = Arithmetic::finish_row (sums[r], pass.bits);
  }
}

template <typename Value>
DEVICE Value
fetch_middle (const SepLaunch &launch, uint32_t row, int column)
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
filter_columns (const SepLaunch &launch)
{
  using Value = typename Arithmetic::Value;
  const Segment segment (launch);
  const int left = segment.patch.origin + segment.strip * strip_width (segment);

  if (left + warp_index () * SEP_WARP_SIZE >= segment.patch.right)
    return;
  for (int y = segment.top; y < segment.bottom; y += RUN)
    finish_columns<Arithmetic, RUN> (segment,
        segment.taps<typename Arithmetic::Tap> (segment.patch.column_taps), left + threadIdx.x,
        left + strip_width (segment), y, [&] (int k) {
          return fetch_middle<Value> (launch, scratch_row<Value> (segment, y + k), threadIdx.x);
        });
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS)
    sep_texture_rows_fixed (const __grid_constant__ SepLaunch launch)
{
  filter_rows<FixedArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS)
    sep_texture_rows_float (const __grid_constant__ SepLaunch launch)
{
  filter_rows<FloatArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS)
    sep_texture_rows_grouped (const __grid_constant__ SepLaunch launch)
{
  filter_rows<GroupedArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS)
    sep_texture_rows_weighted (const __grid_constant__ SepLaunch launch)
{
  filter_rows<WeightedArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS)
    sep_texture_columns_fixed (const __grid_constant__ SepLaunch launch)
{
  filter_columns<FixedArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS)
    sep_texture_columns_float (const __grid_constant__ SepLaunch launch)
{
  filter_columns<FloatArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS)
    sep_texture_columns_grouped (const __grid_constant__ SepLaunch launch)
{
  filter_columns<GroupedArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEXTURE_THREADS)
    sep_texture_columns_weighted (const __grid_constant__ SepLaunch launch)
{
  filter_columns<WeightedArithmetic> (launch);
}
