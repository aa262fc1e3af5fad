/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The deep arithmetic on the int8 tensor cores, with both passes in one kernel.
 *
 * It works as tensor_fused.cu does: a pass is a product with a banded matrix, a thread block walks
 * down its region 16 rows at a time, and the intermediate stays in registers. But samples have two
 * bytes here, and taps and the intermediate have BYTES, which is two or three. */
#include <cuda_pipeline.h>

#include "cuda/convolve/kernels/tensor_deep_epilogue.cuh"
#include "cuda/kernels/dependent_launch.h"
#include "cuda/kernels/launch_bounds.cuh"

/* Half a tile's accumulators. by_weight[w] has the products of bytes that weigh 256^w. */
template <int BYTES>
struct ByteSums {
  int by_weight[BYTES + 1][4];

  /* Sum i without its lowest bytes, modulo 2^32. */
  template <int DROPPED_BYTES>
  DEVICE uint32_t total (int i) const
  {
    int low = by_weight[0][i];
    uint32_t high = 0;

#pragma unroll
    for (int w = 1; w <= DROPPED_BYTES; w++)
      low = (low >> 8) + by_weight[w][i];
#pragma unroll
    for (int w = BYTES; w > DROPPED_BYTES; w--)
      high = high * 256 + by_weight[w][i];
    return high * 256 + low;
  }
};

/* A lane's fragments of one pass's banded matrix. Registers hold only one pass's, so they are
 * loaded again for each pass unless both have the same taps. */
template <int BYTES, int K_STEPS>
struct Taps {
  /* In shared memory as in the table, a SepDeepPass precedes the fragments. */
  static constexpr int VECTORS = 1 + K_STEPS * BYTES * SEP_WARP_SIZE;
  static_assert (sizeof (SepDeepPass) == sizeof (uint4));

  uint4 fragments[K_STEPS][BYTES]; /* from the lowest byte up */

  /* Starts their asynchronous copy to shared memory. */
  static DEVICE void prefetch (const BlockRegion &block, const SepLaunchTaps &pass, uint4 *to)
  {
#pragma unroll 1
    for (int i = threadIdx.x; i < VECTORS; i += SEP_TENSOR_THREADS)
      __pipeline_memcpy_async (to + i, block.taps<uint4> (pass) - 1 + i, sizeof (uint4));
    __pipeline_commit ();
  }

  DEVICE void load (const uint4 *shared)
  {
#pragma unroll
    for (int i = 0; i < K_STEPS * BYTES; i++)
      fragments[i / BYTES][i % BYTES] = shared[1 + i * SEP_WARP_SIZE + lane_index ()];
  }

  DEVICE bool equal (const uint4 *shared) const
  {
    uint32_t differences = 0;

#pragma unroll
    for (int i = 0; i < K_STEPS * BYTES; i++) {
      const uint4 a = fragments[i / BYTES][i % BYTES];
      const uint4 b = shared[1 + i * SEP_WARP_SIZE + lane_index ()];

      differences |= (a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w);
    }
    return __all_sync (ALL_LANES, differences == 0);
  }
};

/* A column of tiles of one channel, on their way through both passes. */
template <int BYTES, int K_STEPS>
class TileColumn
{
  static constexpr int WINDOW_TILES = 2 * K_STEPS;

  /* A sliding window, the newest tile last, by byte from the top and by half. Each word has four
   * rows of the lane's column. */
  uint32_t intermediate[BYTES][2][WINDOW_TILES] = {};

  /* Rounds the row pass's accumulators, and appends them to the window byte by byte. */
  DEVICE void append (const ByteSums<BYTES> (&sums)[2], uint32_t scale, uint32_t bias)
  {
    constexpr int DROPPED_BYTES = BYTES == 3 ? 2 : 0;

#pragma unroll
    for (int half = 0; half < 2; half++) {
      uint32_t rows[4];

#pragma unroll
      for (int r = 0; r < 4; r++)
        rows[r] = sums[r / 2].template total<DROPPED_BYTES> (2 * half + r % 2) * scale + bias;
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
  /* Drops the oldest tile, which makes room for filter_rows (). */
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
      const uint8_t *high, uint32_t scale, uint32_t bias)
  {
    ByteSums<BYTES> sums[2] = {};

#pragma unroll
    for (int i = 0; i < 2 * K_STEPS; i++) {
      const int k = i / 2, byte = i % 2;
      const uint4 samples = load_matrices ((byte ? high : low) + k * SEP_TENSOR_K);

#pragma unroll
      for (int b = 0; b < BYTES; b++) {
        const uint4 &tap = taps.fragments[k][b];

        mma<int8_t, uint8_t> (sums[0].by_weight[byte + b], tap, samples.x, samples.y);
        mma<int8_t, uint8_t> (sums[1].by_weight[byte + b], tap, samples.z, samples.w);
      }
    }
    append (sums, scale, bias);
  }

  /* The sums of sep_deep_column_product (). */
  DEVICE void filter_columns (const Taps<BYTES, K_STEPS> &taps, uint32_t (&totals)[2][4]) const
  {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      ByteSums<BYTES> sums = {};

#pragma unroll
      for (int i = 0; i < K_STEPS * BYTES; i++) {
        const int k = i / BYTES, b = i % BYTES;
        const uint4 &tap = taps.fragments[k][b];
        const auto rows = [&] (int byte, int lower) {
          return intermediate[byte][half][2 * k + lower];
        };

        mma<int8_t, int8_t> (sums.by_weight[b + 1], tap, rows (0, 0), rows (0, 1));
        mma<int8_t, uint8_t> (sums.by_weight[b], tap, rows (1, 0), rows (1, 1));
        if (b == 2)
          mma<int8_t, uint8_t> (sums.by_weight[1], tap, rows (BYTES - 1, 0), rows (BYTES - 1, 1));
      }
#pragma unroll
      for (int i = 0; i < 4; i++)
        totals[i / 2][2 * half + i % 2] = sums.template total<BYTES - 1> (i);
    }
  }
};

/* With RELOADS, each tile loads the taps anew, which saves enough registers for one more block. */
template <int BYTES, int K_STEPS, int CHANNELS, bool RELOADS>
DEVICE void
filter_block (const BlockRegion &block)
{
  using PassTaps = Taps<BYTES, K_STEPS>;
  using Reader = DeepReader<CHANNELS, K_STEPS, 2 * PassTaps::VECTORS * sizeof (uint4)>;
  constexpr int TILES = sep_deep_warp_tiles (CHANNELS, K_STEPS);
  constexpr int LEAD = 2 * K_STEPS - 1; /* the steps that only fill the window */
  /* From one of a warp's tiles to the next, which is the next pixels or the next channel. */
  constexpr int NEXT_TILE = CHANNELS == 1 ? TILE : Reader::WINDOW;
  const int left = block.patch.origin + block.strip * sep_deep_strip_samples (CHANNELS, K_STEPS);
  const int n_steps = LEAD + sep_divide_up (block.bottom - block.top, TILE);
  const int channel = warp_index () * TILES % CHANNELS;
  const int x = warp_index () * TILES / CHANNELS * TILE;
  const int lane_offset = (lane_index () / 16 * 8 + lane_index () % 8) * Reader::PITCH +
      channel * Reader::WINDOW + x + lane_index () / 8 % 2 * 16;
  uint4 *const row_taps = deep_shared;
  uint4 *const column_taps = deep_shared + PassTaps::VECTORS;
  Reader reader (block, left);

  reader.prefetch_rows (0);
  PassTaps::prefetch (block, block.patch.row_taps[0], row_taps);
  PassTaps::prefetch (block, block.patch.column_taps, column_taps);
  reader.list_border_samples ();

  const int warp_left = left + x * CHANNELS + channel;
  TileColumn<BYTES, K_STEPS> tiles[TILES];
  PassTaps taps;

  __pipeline_wait_prior (0);
  __syncthreads ();
  taps.load (row_taps);

  const bool alternates = !RELOADS && !taps.equal (column_taps);

  /* Without a branch between them, the compiler interleaves the tiles and runs out of registers. */
  const auto always = [&] (int t) { return t == 0 || block.launch.sample_bytes > -t; };

  /* Rows are prefetched into registers two steps before their row pass, and stored in a pipeline
   * stage one step before it. So one barrier serves each step. The first row pass has no input
   * yet, and its result is never used. */
#pragma unroll 1
  for (int step = -1; step < n_steps; step++) {
    const uint8_t *low = Reader::stage (step) + lane_offset;
    const SepDeepPass &rows = *(const SepDeepPass *) row_taps;
    /* A multiply-add is one instruction, where a shift and an addition are two. */
    const uint32_t scale = unhoisted (1 << rows.shift);

    __syncthreads ();
#pragma unroll
    for (int t = 0; t < TILES; t++, low += NEXT_TILE) {
      tiles[t].slide ();
      if (always (t)) {
        if (RELOADS)
          taps.load (row_taps);
        tiles[t].filter_rows (taps, low, low + TILE * Reader::PITCH, scale, rows.bias);
      }
    }
    if (step + 1 < n_steps)
      reader.store (step + 1);
    if (step + 2 < n_steps)
      reader.prefetch_rows (step + 2);
    __syncwarp ();
    if (step < LEAD)
      continue;

    uint32_t totals[TILES][2][4]; /* CUDA 12.0 crashes on a variable of type Totals */

    if (alternates)
      taps.load (column_taps);
#pragma unroll
    for (int t = 0; t < TILES; t++)
      if (always (t)) {
        if (RELOADS)
          taps.load (column_taps);
        tiles[t].filter_columns (taps, totals[t]);
      }
    DeepEpilogue<CHANNELS, TILES> (
        block, *(const SepDeepPass *) column_taps, warp_left, block.top + (step - LEAD) * TILE)
        .write (totals);
    if (alternates)
      taps.load (row_taps);
  }
}

/* Calls the code for the patch's K steps and channels, among all that the kernel has. */
template <int KERNEL, int K_STEPS = 1, int CHANNELS = 1>
DEVICE void
dispatch (const BlockRegion &block)
{
  if constexpr (sep_deep_has_code (KERNEL, CHANNELS, K_STEPS))
    if (block.patch.column_taps.k_steps == K_STEPS && block.plane.layout.n_channels == CHANNELS)
      return filter_block<sep_deep_kernel_bytes (KERNEL), K_STEPS, CHANNELS,
          KERNEL == SEP_DEEP_2_RADIUS_40> (block);
  if constexpr (CHANNELS < SEP_MAX_CHANNELS)
    dispatch<KERNEL, K_STEPS, 2 * CHANNELS> (block);
  else if constexpr (K_STEPS < SEP_DEEP_MAX_K_STEPS)
    dispatch<KERNEL, K_STEPS + 1> (block);
}

template <int KERNEL>
DEVICE void
filter (const SepLaunch &launch)
{
  const BlockRegion block (launch);

  /* The next kernel may overwrite the scratch. */
  if (block.patch.scratch_pitch == 0)
    allow_dependent_launch ();
  dispatch<KERNEL> (block);
  blend_scratch (launch);
}

/* As many resident blocks on an SM as leave the taps and the intermediate their registers. */
#define KERNEL(name, index, blocks_per_sm) \
  extern "C" __global__ void __launch_bounds__ (SEP_TENSOR_THREADS, blocks_per_sm) \
      name (const __grid_constant__ SepLaunch launch) \
  { \
    filter<index> (launch); \
  }

KERNEL (sep_tensor_deep_2_radius_8, SEP_DEEP_2_RADIUS_8, 4)
KERNEL (sep_tensor_deep_2_radius_24, SEP_DEEP_2_RADIUS_24, 3)
KERNEL (sep_tensor_deep_2_radius_40, SEP_DEEP_2_RADIUS_40, resident_blocks (3, 2, 2))
KERNEL (sep_tensor_deep_3_radius_8, SEP_DEEP_3_RADIUS_8, resident_blocks (4, 3, 3))
KERNEL (sep_tensor_deep_3_radius_8_packed, SEP_DEEP_3_RADIUS_8_PACKED, 2)
KERNEL (sep_tensor_deep_3_radius_24, SEP_DEEP_3_RADIUS_24, resident_blocks (3, 2, 2))
KERNEL (sep_tensor_deep_3_radius_88, SEP_DEEP_3_RADIUS_88, 2)
