/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The deep arithmetic on the int8 tensor cores, with both passes in one kernel.
 *
 * It works as tensor_fused.cu does: a pass is a product with a banded matrix, a thread block walks
 * down its region 16 rows at a time, and the intermediate stays in registers. But samples have two
 * bytes here, and taps and the intermediate have BYTES, which is two or three.
 *
 * On Hopper a matrix product keeps its scheduler from issuing anything else for six cycles. So
 * every other instruction of a step adds to the time, and all that can is kept out of the steps. */
#include <cuda_pipeline.h>

#include "cuda/convolve/kernels/tensor_deep_epilogue.cuh"
#include "cuda/convolve/kernels/tensor_deep_input.cuh"
#include "cuda/kernels/dependent_launch.h"

/* The totals of a tile, with `bias` added: its sums without their lowest BYTES - 1 bytes, modulo
 * 2^32. Horner's rule works inward from both ends, so that two sets of accumulators serve all
 * weights. add () is given each set with a weight w, and adds the products of bytes that weigh
 * 256^w; there are none for -1. */
template <int BYTES, typename Add>
DEVICE void
sum_products (uint32_t (&totals)[2][4], int bias, Add add)
{
  int low[2][4] = {}, high[2][4] = {};

  add (high, BYTES, low, 0);
#pragma unroll
  for (int i = 0; i < 8; i++) {
    high[i / 4][i % 4] = horner_step (high[i / 4][i % 4], bias);
    low[i / 4][i % 4] >>= 8 * (BYTES - 2);
  }
  add (high, BYTES - 1, low, BYTES == 3 ? 1 : -1);
#pragma unroll
  for (int i = 0; i < 8; i++)
    totals[i / 4][i % 4] = (uint32_t) high[i / 4][i % 4] + (low[i / 4][i % 4] >> 8);
}

/* A lane's fragments of one pass's banded matrix. */
template <int BYTES, int K_STEPS>
struct Taps {
  uint4 fragments[K_STEPS][BYTES]; /* from the lowest byte up */

  /* Starts the asynchronous copy of a pass from the table to this offset in shared memory. */
  static DEVICE void prefetch (const BlockRegion &block, const SepLaunchTaps &pass, int offset)
  {
#pragma unroll 1
    for (int i = threadIdx.x; i < 1 + K_STEPS * BYTES * SEP_WARP_SIZE; i += SEP_TENSOR_THREADS)
      __pipeline_memcpy_async (
          shared_part<uint4> (offset) + i, block.taps<uint4> (pass) + i, sizeof (uint4));
  }

  /* Takes the pass's address in shared memory, plus 16 bytes for each lane before this one. */
  DEVICE void load (const uint8_t *pass)
  {
#pragma unroll
    for (int i = 0; i < K_STEPS * BYTES; i++)
      fragments[i / BYTES][i % BYTES] =
          load_matrices (pass + sizeof (SepDeepRounding) + i * SEP_DEEP_FRAGMENT_BYTES);
  }
};

/* A column of tiles of one channel, on their way through both passes. */
template <int BYTES, int K_STEPS>
class TileColumn
{
  static constexpr int WINDOW_TILES = 2 * K_STEPS;

  using Sums = int[2][4];

  /* A sliding window, the newest tile last, by byte from the top and by half. Each word has four
   * rows of the lane's column. */
  uint32_t intermediate[BYTES][2][WINDOW_TILES] = {};

  /* Rounds the row pass's totals, and appends them to the window byte by byte. */
  DEVICE void append (const uint32_t (&totals)[2][4], const SepDeepRounding &rounding)
  {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      uint32_t rows[4];

#pragma unroll
      for (int r = 0; r < 4; r++)
        rows[r] = totals[r / 2][2 * half + r % 2] * rounding.scale + rounding.bias;
#pragma unroll
      for (int byte = 0; byte < BYTES; byte++) {
        const int pair = byte < 2 ? 0x7362 : 0x5140;

        intermediate[byte][half][WINDOW_TILES - 1] =
            __byte_perm (__byte_perm (rows[0], rows[1], pair), __byte_perm (rows[2], rows[3], pair),
                byte == 1 ? 0x5410 : 0x7632);
      }
    }
  }

public:
  /* Drops the oldest tile, which makes room for filter_rows (). Under a condition, this would
   * double the window's registers. */
  DEVICE void slide ()
  {
#pragma unroll
    for (int i = 0; i < BYTES * 2; i++)
#pragma unroll
      for (int tile = 0; tile < WINDOW_TILES - 1; tile++)
        intermediate[i / 2][i % 2][tile] = intermediate[i / 2][i % 2][tile + 1];
  }

  /* Takes the lane's addresses for ldmatrix, in the samples' low bytes and in their high ones. */
  DEVICE void filter_rows (const Taps<BYTES, K_STEPS> &taps, const uint8_t *low,
      const uint8_t *high, const SepDeepRounding &rounding)
  {
    uint4 samples[K_STEPS][2];
    uint32_t totals[2][4];

    sum_products<BYTES> (
        totals, 0, [&] (Sums &upper, int upper_weight, Sums &lower, int lower_weight) {
#pragma unroll
          for (int i = 0; i < 2 * K_STEPS; i++) {
            const int k = i / 2, byte = i % 2;
            uint4 &both = samples[k][byte];
            const auto add = [&] (Sums &sums, int b) {
              if (b >= 0 && b < BYTES) {
                mma<int8_t, uint8_t> (sums[0], taps.fragments[k][b], both.x, both.y);
                mma<int8_t, uint8_t> (sums[1], taps.fragments[k][b], both.z, both.w);
              }
            };

            if (upper_weight == BYTES)
              both = load_matrices ((byte ? high : low) + k * SEP_TENSOR_K);
            add (upper, upper_weight - byte);
            add (lower, lower_weight - byte);
          }
        });
    append (totals, rounding);
  }

  /* The totals of sep_deep_column_product (), with `bias` added, by row and pixel. */
  DEVICE void filter_columns (
      const Taps<BYTES, K_STEPS> &taps, int bias, uint32_t (&totals)[2][4]) const
  {
    uint32_t halves[2][4];
    const auto add = [&] (Sums &sums, int weight) {
#pragma unroll
      for (int i = 0; i < 2 * K_STEPS; i++) {
        const int k = i / 2, half = i % 2;
        const uint4 *tap = taps.fragments[k];
        const auto rows = [&] (int byte, int lower) {
          return intermediate[byte][half][2 * k + lower];
        };

        if (weight > 0)
          mma<int8_t, int8_t> (sums[half], tap[weight - 1], rows (0, 0), rows (0, 1));
        if (weight >= 0 && weight < BYTES)
          mma<int8_t, uint8_t> (sums[half], tap[weight], rows (1, 0), rows (1, 1));
        if (BYTES == 3 && weight == 1)
          mma<int8_t, uint8_t> (
              sums[half], tap[BYTES - 1], rows (BYTES - 1, 0), rows (BYTES - 1, 1));
      }
    };

    sum_products<BYTES> (
        halves, bias, [&] (Sums &upper, int upper_weight, Sums &lower, int lower_weight) {
          add (upper, upper_weight);
          add (lower, lower_weight);
        });
#pragma unroll
    for (int i = 0; i < 8; i++)
      totals[i % 4 / 2][i / 4 * 2 + i % 2] = halves[i / 4][i % 4];
  }
};

template <int BYTES, int K_STEPS, int CHANNELS>
DEVICE void
filter_block (const BlockRegion &block)
{
  using Reader = DeepReader<BYTES, K_STEPS, CHANNELS>;
  using Epilogue = DeepEpilogue<BYTES, K_STEPS, CHANNELS>;
  constexpr SepDeepShape SHAPE = { BYTES, K_STEPS, CHANNELS };
  constexpr int TILES = sep_deep_warp_tiles (SHAPE);
  constexpr int HALO = sep_tensor_radius (K_STEPS);
  constexpr int ROW_PASS = sep_deep_shared (SHAPE).row_pass;
  constexpr int COLUMN_PASS = sep_deep_shared (SHAPE).column_pass;
  /* Where there are registers for it, taps that serve both passes are loaded only once. */
  constexpr bool KEEPS_TAPS =
      BYTES == 2 ? K_STEPS < 3 : K_STEPS < SEP_DEEP_MAX_K_STEPS || CHANNELS == 1;
  const SharedView view{};
  const uint8_t *lane_taps = pinned_part (lane_index () * sizeof (uint4));
  const uint8_t *lane_samples =
      pinned_part ((lane_index () / 16 * 8 + lane_index () % 8) * Reader::PITCH +
          warp_index () * TILES % CHANNELS * Reader::WINDOW +
          warp_index () * TILES / CHANNELS * TILE + lane_index () / 8 % 2 * 16);
  const int first = pinned (block.top), bottom = pinned (block.bottom);
  const int extras = pinned (sep_deep_combines (&block.plane.combine, &block.patch) |
      !block.patch.column_taps.is_row_taps << 1);
  Reader reader (block.launch.border, view);
  TileColumn<BYTES, K_STEPS> tiles[TILES];
  Taps<BYTES, K_STEPS> taps = {};

  taps.prefetch (block, block.patch.row_taps[0], ROW_PASS);
  taps.prefetch (block, block.patch.column_taps, COLUMN_PASS);
  __pipeline_commit ();

  /* A step's column pass gives the 16 rows from `top` down, and its row pass takes the last that
   * this needs. Those were loaded into registers two steps earlier, and stored in a pipeline stage
   * one step earlier. So one barrier serves each step, and the first two only load and store. */
#pragma unroll 1
  for (int top = first - 2 * HALO - 2 * TILE; top < bottom; top += TILE) {
    const int next = top + HALO + TILE;

    reader.prepare (next);
    __syncthreads ();
    reader.advance (next, top + 2 * TILE < bottom);
    reader.fill_border (next);
#pragma unroll
    for (auto &tile : tiles)
      tile.slide ();
    if (top < first - 2 * HALO) {
      __pipeline_wait_prior (0);
      if (KEEPS_TAPS) {
        __syncthreads ();
        taps.load (lane_taps + ROW_PASS);
      }
      continue;
    }

    const SepDeepRounding rows = view.rounding (ROW_PASS);

    if (!KEEPS_TAPS)
      taps.load (lane_taps + ROW_PASS);
#pragma unroll
    for (int t = 0; t < TILES; t++) {
      const uint8_t *low = lane_samples +
          (Reader::stage (top + HALO) + t % CHANNELS * Reader::WINDOW + t / CHANNELS * TILE);

      tiles[t].filter_rows (taps, low, low + TILE * Reader::PITCH, rows);
    }
    if (top < first)
      continue;

    const bool combines = extras & 1, has_own_taps = extras & 2;
    const SepDeepRounding columns = view.rounding (COLUMN_PASS);
    uint32_t totals[TILES][2][4];

    if (!KEEPS_TAPS || has_own_taps)
      taps.load (lane_taps + COLUMN_PASS);
#pragma unroll
    for (int t = 0; t < TILES; t++)
      tiles[t].filter_columns (taps, columns.bias, totals[t]);
    if (combines) {
      Epilogue::combine (totals, columns.shift, top, bottom);
      if (KEEPS_TAPS) /* the call has had their registers */
        taps.load (lane_taps + ROW_PASS);
    } else {
      Epilogue::round (view, totals, columns.shift, top, bottom);
      if (KEEPS_TAPS && has_own_taps)
        taps.load (lane_taps + ROW_PASS);
    }
  }
}

/* Calls the code for the shape, among all that the kernel has. */
template <int KERNEL, int BYTES = 2, int K_STEPS = 1, int CHANNELS = 1>
DEVICE void
dispatch (const BlockRegion &block, SepDeepShape shape)
{
  if constexpr (sep_deep_has_code (KERNEL, { BYTES, K_STEPS, CHANNELS }))
    if (shape.bytes == BYTES && shape.k_steps == K_STEPS && shape.n_channels == CHANNELS)
      return filter_block<BYTES, K_STEPS, CHANNELS> (block);
  if constexpr (CHANNELS < SEP_MAX_CHANNELS)
    dispatch<KERNEL, BYTES, K_STEPS, 2 * CHANNELS> (block, shape);
  else if constexpr (K_STEPS < SEP_DEEP_MAX_K_STEPS)
    dispatch<KERNEL, BYTES, K_STEPS + 1> (block, shape);
  else if constexpr (BYTES == 2)
    dispatch<KERNEL, 3> (block, shape);
}

template <int KERNEL>
DEVICE void
filter (const SepLaunch &launch)
{
  const BlockRegion block (launch);
  const SepDeepShape shape = sep_deep_shape (&block.plane.layout, &block.patch);
  const int left = block.patch.origin + block.strip * sep_deep_strip_samples (shape);
  const int window_left = sep_deep_pixel (shape, left) - sep_tensor_radius (shape.k_steps);

  allow_dependent_launch ();
  describe_reader (block, shape, window_left);
  describe_writer (block, shape, left);

  const int n_border_samples = list_border_samples (block, shape, window_left);

  if (threadIdx.x == 0)
    describe_block (block, shape, left, n_border_samples);
  __syncthreads ();
  dispatch<KERNEL> (block, shape);
}

/* As many resident blocks on an SM as leave the taps and the intermediate their registers. */
#define KERNEL(name, index, blocks_per_sm) \
  extern "C" __global__ void __launch_bounds__ (SEP_TENSOR_THREADS, blocks_per_sm) \
      name (const __grid_constant__ SepLaunch launch) \
  { \
    filter<index> (launch); \
  }

KERNEL (sep_tensor_deep_narrow, SEP_DEEP_NARROW, 3)
KERNEL (sep_tensor_deep_wide, SEP_DEEP_WIDE, 2)
