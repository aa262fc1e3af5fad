/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The `tiled` method: both passes in shared memory, for every arithmetic and for radii that fit.
 *
 * A block walks down its region a tile at a time. The row pass appends to the intermediate, whose
 * last rows then move up to be the next tile's halo. */
#include <cuda_pipeline.h>
#include <type_traits>

#include "cuda/convolve/kernels/arithmetic.cuh"
#include "cuda/kernels/launch_bounds.cuh"

constexpr int WARPS = SEP_TILED_THREADS / SEP_WARP_SIZE;

template <typename Arithmetic>
constexpr int RUN_OF = sep_tiled_run (std::is_same_v<Arithmetic, WeightedArithmetic>);

/* The window of input that a block holds in shared memory: SEP_TILED_ROWS rows from `top` down. */
template <typename Arithmetic>
struct Tile {
  typename Arithmetic::Value *values;
  int pitch;
  int left, top;

  /* Loads samples [first, end) one at a time, which serves every arithmetic and border. */
  DEVICE void load_samples (const BlockRegion &block, int first, int end) const
  {
    constexpr int ROWS = SEP_TILED_ROWS / WARPS;
    const SepPlane &layout = block.plane.layout;
    const auto memory = [&] (const SepLaunchPlane &plane, int i, int row) {
      return load_word (Arithmetic::sample_bytes (block.launch),
          plane.input + (ptrdiff_t) row * plane.input_stride, i);
    };

#pragma unroll 1
    for (int i = first + lane_index (); i < end; i += SEP_WARP_SIZE) {
      const int channel = channel_of (layout, i);
      const int source = sep_border_sample (block.launch.border, &layout.channels[channel], i);
      typename Arithmetic::Value column[ROWS];

#pragma unroll
      for (int r = 0; r < ROWS; r++)
        column[r] = Arithmetic::read (
            block, memory, channel, source, block.source_row (top + warp_index () * ROWS + r));
#pragma unroll
      for (int r = 0; r < ROWS; r++)
        values[(warp_index () * ROWS + r) * pitch + i - left] = column[r];
    }
  }

  /* Loads samples [first, end), which are whole vectors within the picture's rows. */
  template <typename Word>
  DEVICE void load_vectors (const BlockRegion &block, int first, int end) const
  {
    using Vector = std::conditional_t<sizeof (Word) == 1, uint2, uint4>;
    constexpr int STEP = SEP_TILED_THREADS / SEP_TILED_ROWS * SEP_TILED_VECTOR;
    constexpr int AT_ONCE = WARPS * RUN_OF<Arithmetic> / STEP + 1; /* a strip and a small halo */
    /* A warp takes four vectors of eight rows, which spreads its stores over the banks. */
    const int row = warp_index () % 4 * 8 + lane_index () / 4;
    const Word *words = (const Word *) block.input_row (block.source_row (top + row));
    const int shift = block.plane.combine.shift;

#pragma unroll 1
    for (int i = first + (warp_index () / 4 * 4 + lane_index () % 4) * SEP_TILED_VECTOR; i < end;
         i += AT_ONCE * STEP) {
      Vector vectors[AT_ONCE] = {}; /* or the last ones would keep their registers throughout */

#pragma unroll
      for (int v = 0; v < AT_ONCE; v++)
        if (i + v * STEP < end)
          vectors[v] = __ldg ((const Vector *) (words + i + v * STEP));
#pragma unroll
      for (int v = 0; v < AT_ONCE && i + v * STEP < end; v++) {
        Word loaded[SEP_TILED_VECTOR];
        int levels[SEP_TILED_VECTOR];

        memcpy (loaded, &vectors[v], sizeof loaded);
#pragma unroll
        for (int k = 0; k < SEP_TILED_VECTOR; k++)
          levels[k] = sizeof (Word) == 1 ? loaded[k] : loaded[k] >> shift;
#pragma unroll
        for (int k = 0; k < SEP_TILED_VECTOR; k++)
          values[row * pitch + i - left + v * STEP + k] = Arithmetic::convert (block, levels, k);
      }
    }
  }

  DEVICE void load (const BlockRegion &block, int width) const
  {
    const SepPlane &layout = block.plane.layout;
    const bool has_black_rows = block.launch.border == SEP_BORDER_BLACK &&
        (top < 0 || top + SEP_TILED_ROWS > block.field_height);
    const int real_samples = sep_plane_real_samples (&layout);
    const int first = max (left, 0);
    const int end = has_black_rows || !Arithmetic::converts (block)
        ? first
        : sep_clamp (real_samples & -SEP_TILED_VECTOR, first, left + width);

    if (Arithmetic::sample_bytes (block.launch) == 1)
      load_vectors<uint8_t> (block, first, end);
    else
      load_vectors<uint16_t> (block, first, end);
#pragma unroll 1
    for (int side = 0; side < 2 && end - first < width; side++)
      load_samples (block, side == 0 ? left : end, side == 0 ? first : left + width);
  }
};

/* Starts a pass's taps on their way to shared memory, and returns where they end. The cache answers
 * in order, so a tap there would wait for other blocks' loads of the frame. */
template <typename Tap>
DEVICE Tap *
prefetch_taps (const BlockRegion &block, const SepLaunchTaps &pass, Tap *to)
{
#pragma unroll 1
  for (int k = threadIdx.x; k < pass.count; k += SEP_TILED_THREADS)
    __pipeline_memcpy_async (to + k, block.taps<Tap> (pass) + k, sizeof (Tap));
  __pipeline_commit ();
  return to + pass.count;
}

/* Each warp takes one run, and each of its lanes a row. */
template <typename Arithmetic, typename Value, int RUN>
DEVICE void
filter_rows (const BlockRegion &block, const RowRun<RUN> &run, const typename Arithmetic::Tap *taps,
    const Value *input, Value *intermediate)
{
  const SepLaunchTaps &pass = block.patch.row_taps[run.channel % 2];
  const Value *window = input + run.first - pass.before * run.step;
  Value row[RUN];

  Arithmetic::filter_row (
      block, pass, taps, [&] (int k) { return window[k * run.step]; }, row);
#pragma unroll
  for (int r = 0; r < RUN; r++)
    intermediate[run.first + r * run.step] = row[r];
}

template <typename Arithmetic>
DEVICE void
filter_block (const SepLaunch &launch)
{
  using Value = typename Arithmetic::Value;
  constexpr int RUN = RUN_OF<Arithmetic>;
  constexpr int SAMPLES = WARPS * RUN;
  constexpr int PITCH = SAMPLES + 1;
  extern __shared__ uint4 shared[];

  const BlockRegion block (launch);
  const SepPlane &layout = block.plane.layout;
  const int width = sep_strip_samples (SAMPLES, RUN, layout.n_channels);
  const int left = block.patch.origin + block.strip * width;
  const int halo = sep_tiled_halo (&layout, block.patch.row_taps, 0);
  const int window = halo + width + sep_tiled_halo (&layout, block.patch.row_taps, 1);
  const int input_pitch = sep_tiled_input_pitch (&layout, block.patch.row_taps, SAMPLES);
  const int kept_rows = block.patch.column_taps.count - 1;
  const int lookahead = kept_rows - block.patch.column_taps.before;
  Value *input = (Value *) shared;
  Value *intermediate = input + SEP_TILED_ROWS * input_pitch;
  auto *column_taps =
      (typename Arithmetic::Tap *) (intermediate + (kept_rows + SEP_TILED_ROWS) * PITCH);
  auto *even_taps = prefetch_taps (block, block.patch.column_taps, column_taps);
  auto *odd_taps = prefetch_taps (block, block.patch.row_taps[0], even_taps);

  prefetch_taps (block, block.patch.row_taps[1], odd_taps);
  for (int y = block.top - kept_rows; y < block.bottom; y += SEP_TILED_ROWS) {
    Tile<Arithmetic>{ input, input_pitch, left - halo, y + lookahead }.load (block, window);
    __pipeline_wait_prior (0);
    __syncthreads ();

    const unsigned thread = unhoisted (threadIdx.x);
    const RowRun<RUN> run (layout, thread / SEP_WARP_SIZE);
    const int row = thread % SEP_WARP_SIZE;

    if (run.first < width)
      filter_rows<Arithmetic> (block, run, run.channel % 2 ? odd_taps : even_taps,
          input + row * input_pitch + halo, intermediate + (kept_rows + row) * PITCH);
    __syncthreads ();

    const int column = thread % SAMPLES;
    const int first_row = thread / SAMPLES * RUN;

    if (y + first_row + RUN > block.top && y + first_row < block.bottom && column < width) {
      float levels[RUN];

      Arithmetic::filter_column (
          block, column_taps,
          [&] (int k) { return intermediate[(first_row + k) * PITCH + column]; }, left + column,
          y + first_row, levels);
      write_column (block, Arithmetic::sample_bytes (block.launch), left + column, left + width,
          y + first_row, levels);
    }

    /* Up to RUN rows, a column's upper thread overwrites only what it alone has read. */
    if (kept_rows > RUN)
      __syncthreads ();
    if (first_row == 0 && y + SEP_TILED_ROWS < block.bottom)
      for (int r = 0; r < kept_rows; r++)
        intermediate[r * PITCH + column] = intermediate[(r + SEP_TILED_ROWS) * PITCH + column];
  }
}

extern "C" __global__ void
__launch_bounds__ (SEP_TILED_THREADS, resident_blocks (3, 2, 2))
    sep_tiled_fixed (const __grid_constant__ SepLaunch launch)
{
  filter_block<FixedArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TILED_THREADS, 2) sep_tiled_float (const __grid_constant__ SepLaunch launch)
{
  filter_block<FloatArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TILED_THREADS, resident_blocks (3, 2, 2))
    sep_tiled_deep (const __grid_constant__ SepLaunch launch)
{
  filter_block<DeepArithmetic> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TILED_THREADS, resident_blocks (3, 2, 1))
    sep_tiled_weighted (const __grid_constant__ SepLaunch launch)
{
  filter_block<WeightedArithmetic> (launch);
}
