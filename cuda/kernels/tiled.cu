/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The `tiled` method: both passes in shared memory, for every form and for radii that fit.
 *
 * A block walks down its segment a tile at a time. The row pass appends to the intermediate, whose
 * last rows then move up to be the next tile's halo. */
#include "cuda/kernels/forms.cuh"

constexpr int WARPS = SEP_TILED_THREADS / SEP_WARP_SIZE;
constexpr int RUN = SEP_TILED_RUN;

/* Loads samples [left, left + width) of the rows from y down, borders included. */
template <typename Form>
DEVICE void
load_tile (
    const Segment &segment, int left, int width, int y, typename Form::Value *tile, int pitch)
{
  /* So many loads start before the first is awaited: a strip and a small halo at once. */
  constexpr int COLUMNS = SEP_TILED_SAMPLES / SEP_WARP_SIZE + 1;
  constexpr int ROWS = SEP_TILED_ROWS / WARPS;
  const SepPlane &layout = segment.plane.layout;
  const auto memory = [&] (const SepLaunchPlane &plane, int i, int row) {
    return segment.load_word (plane.input + (ptrdiff_t) row * plane.input_stride, i);
  };
  int rows[ROWS];

  tile += warp_index () * ROWS * pitch;
#pragma unroll
  for (int r = 0; r < ROWS; r++)
    rows[r] = segment.source_row (y + warp_index () * ROWS + r);

  for (int first = lane_index (); first < width; first += COLUMNS * SEP_WARP_SIZE) {
    typename Form::Value values[COLUMNS][ROWS];

#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
      int i = left + min (first + c * SEP_WARP_SIZE, width - 1);
      const int channel = channel_of (layout, i);

      if (i < 0 || i >= layout.row_samples - SEP_MAX_CHANNELS)
        i = sep_border_sample (segment.launch.border, &layout.channels[channel], i);
#pragma unroll
      for (int r = 0; r < ROWS; r++)
        values[c][r] = Form::read (segment, memory, channel, i, rows[r]);
    }
#pragma unroll
    for (int c = 0; c < COLUMNS; c++)
#pragma unroll
      for (int r = 0; r < ROWS; r++)
        if (first + c * SEP_WARP_SIZE < width)
          tile[r * pitch + first + c * SEP_WARP_SIZE] = values[c][r];
  }
}

/* Each warp takes one run, and each of its lanes a row. */
template <typename Form, typename Value>
DEVICE void
filter_rows (const Segment &segment, const RowRun<RUN> &run, const Value *input, Value *middle)
{
  const SepLaunchTaps &pass = segment.patch.row_taps[run.channel % 2];
  const Value *window = input + run.first - pass.before * run.step;
  Value sums[RUN];

  convolve<Form> (
      segment, pass, [&] (int k) { return window[k * run.step]; }, sums);
#pragma unroll
  for (int r = 0; r < RUN; r++)
    middle[run.first + r * run.step] = Form::finish_row (sums[r], pass.bits);
}

template <typename Form>
DEVICE void
filter_segment (const SepLaunch &launch)
{
  using Value = typename Form::Value;
  constexpr int PITCH = SEP_TILED_MIDDLE_PITCH;
  extern __shared__ uint4 shared[];

  const Segment segment (launch);
  const SepPlane &layout = segment.plane.layout;
  const int width = sep_strip_samples (SEP_TILED_SAMPLES, RUN, layout.n_channels);
  const int left = segment.patch.origin + segment.strip * width;
  const int halo = sep_tiled_halo (&layout, segment.patch.row_taps, 0);
  const int window = halo + width + sep_tiled_halo (&layout, segment.patch.row_taps, 1);
  const int input_pitch = sep_tiled_input_pitch (&layout, segment.patch.row_taps);
  const int kept_rows = segment.patch.column_taps.count - 1;
  const int lookahead = kept_rows - segment.patch.column_taps.before;
  const RowRun<RUN> run (layout, warp_index ());
  const int column = threadIdx.x % SEP_TILED_SAMPLES;
  const int first_row = threadIdx.x / SEP_TILED_SAMPLES * RUN;
  Value *input = (Value *) shared;
  Value *middle = input + SEP_TILED_ROWS * input_pitch;

  for (int y = segment.top - kept_rows; y < segment.bottom; y += SEP_TILED_ROWS) {
    load_tile<Form> (segment, left - halo, window, y + lookahead, input, input_pitch);
    __syncthreads ();
    if (first_row == 0)
      for (int row = 0; row < kept_rows; row++)
        middle[row * PITCH + column] = middle[(row + SEP_TILED_ROWS) * PITCH + column];
    __syncthreads ();
    if (run.first < width)
      filter_rows<Form> (segment, run, input + lane_index () * input_pitch + halo,
          middle + (kept_rows + lane_index ()) * PITCH);
    __syncthreads ();
    if (y + first_row + RUN > segment.top && y + first_row < segment.bottom && column < width)
      finish_columns<Form, RUN> (segment, left + column, left + width, y + first_row,
          [&] (int k) { return middle[(first_row + k) * PITCH + column]; });
  }
}

extern "C" __global__ void
__launch_bounds__ (SEP_TILED_THREADS, 4) sep_tiled_fixed (const __grid_constant__ SepLaunch launch)
{
  filter_segment<FixedForm> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TILED_THREADS, 4) sep_tiled_float (const __grid_constant__ SepLaunch launch)
{
  filter_segment<FloatForm> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TILED_THREADS, 2)
    sep_tiled_weighted (const __grid_constant__ SepLaunch launch)
{
  filter_segment<WeightedForm> (launch);
}
