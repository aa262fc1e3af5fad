/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The epilogue for deep samples: turns a warp's column totals into words of the frame. */
#pragma once

#include "cuda/convolve/kernels/tensor_deep_input.cuh"

/* A lane's totals: for each of the warp's tiles, four neighbouring pixels in two rows. */
template <int TILES>
using Totals = uint32_t[TILES][2][4];

/* Among boxes or under a mask, the totals wait in the scratch until the filter no longer needs the
 * registers. This is where the strip's row y begins there. */
DEVICE uint32_t *
scratch_row (const BlockRegion &block, int strip_samples, int y)
{
  const SepLaunchPatch &patch = block.patch;

  return block.launch.scratch +
      (patch.scratch_offset + block.strip * patch.scratch_pitch + (y - patch.top) * strip_samples);
}

/* It starts afresh from the launch, so that nothing stays in a register for it. */
__device__ __noinline__ static void
blend_scratch (const SepLaunch &launch)
{
  const BlockRegion block (launch);

  if (block.patch.scratch_pitch == 0)
    return;
  __syncthreads ();

  const SepDeepPass pass = block.deep_pass (block.patch.column_taps);
  const int width =
      sep_deep_strip_samples (block.plane.layout.n_channels, block.patch.column_taps.k_steps);
  const int left = block.patch.origin + block.strip * width;

#pragma unroll 1
  for (int item = threadIdx.x; block.top + item / width * TILE < block.bottom;
       item += SEP_TENSOR_THREADS) {
    const int y = block.top + item / width * TILE;
    const uint32_t *totals = scratch_row (block, width, y) + item % width;
    float levels[TILE];

#pragma unroll
    for (int r = 0; r < TILE; r++)
      levels[r] = sep_deep_level (&pass, block.plane.combine.max_level, totals[r * width]);
    combine_column<TILE> (block, 2, left + item % width, left + width, y, levels);
  }
}

/* In each of its two rows, a lane's samples form runs that it stores with one instruction each. */
template <int CHANNELS, int TILES>
class DeepEpilogue
{
  static constexpr int STRIP = SEP_TENSOR_WARPS * TILE * TILES;
  static constexpr int RUN = CHANNELS == 1 ? 4 : TILES == CHANNELS ? 8 : TILES; /* samples */
  static constexpr int N_RUNS = 4 * TILES / RUN;
  static constexpr int RUN_SPACING = CHANNELS == 1 ? TILE : TILES == CHANNELS ? RUN : CHANNELS;
  static constexpr int ROW_SPACING = sep_interleave_halves (1, 0);

  using Run = std::conditional_t<RUN == 8, uint4,
      std::conditional_t<RUN == 4, uint2, std::conditional_t<RUN == 2, uint32_t, uint16_t>>>;
  using Words = uint32_t[2][N_RUNS][4];

  const BlockRegion &block;
  const int first; /* the lane's first sample in a row of the plane */
  const SepDeepPass pass;
  const int y; /* its upper row */

  /* The tile of sample s of a run, which is also its channel counted from the lane's first. */
  static DEVICE constexpr int tile (int run, int s)
  {
    return CHANNELS == 1 ? run : (run * RUN_SPACING + s) % CHANNELS;
  }

  static DEVICE uint32_t total (const Totals<TILES> &totals, int row, int run, int s)
  {
    return totals[tile (run, s)][row][CHANNELS == 1 ? s : (run * RUN_SPACING + s) / CHANNELS];
  }

  /* Calls body (row, run, s) for each pair of samples. A run of one makes a pair with itself. */
  template <typename Body>
  static DEVICE void for_each_pair (Body body)
  {
#pragma unroll
    for (int i = 0; i < 2 * N_RUNS; i++)
#pragma unroll
      for (int s = 0; s < RUN; s += 2)
        body (i / N_RUNS, i % N_RUNS, s);
  }

  /* Rounds to 16 bits with the level at the top, so that one instruction clamps two samples. */
  DEVICE void round (const Totals<TILES> &totals, Words &words) const
  {
    const SepCombine &combine = block.plane.combine;
    const int spare_bits = __clz (combine.max_level) - 16;
    const uint32_t mask = (combine.max_level << spare_bits) * 0x10001U;
    const uint32_t rounding = pass.bias + (1 << (pass.shift - 1));

    for_each_pair ([&] (int row, int run, int s) {
      const auto word = [&] (int index) {
        return (int) (total (totals, row, run, index % RUN) + rounding) >>
            (pass.shift - spare_bits);
      };

      words[row][run][s / 2] =
          (pack_saturated (word (s), word (s + 1)) & mask) >> (spare_bits - combine.shift);
    });
  }

  /* For the unsharp mask, the offset and channels that are left alone. */
  DEVICE void sharpen (const Totals<TILES> &totals, Words &words) const
  {
    const SepCombine rule = block.plane.combine;

#pragma unroll
    for (int i = 0; i < 2 * N_RUNS; i++) {
      const int row = min (y + i / N_RUNS * ROW_SPACING, block.bottom - 1);
      const int x = first + i % N_RUNS * RUN_SPACING;
      const Run input = __ldg ((const Run *) ((const uint16_t *) block.input_row (row) +
          (x < block.patch.right ? x : 0)));

      memcpy (words[i / N_RUNS][i % N_RUNS], &input, sizeof input);
    }
    for_each_pair ([&] (int row, int run, int s) {
      const auto word = [&] (int index, int input) {
        const int channel =
            CHANNELS == 1 ? 0 : (TILES < CHANNELS ? first % CHANNELS : 0) + tile (run, index);
        const float level = sep_deep_level (&pass, rule.max_level, total (totals, row, run, index));
        const int filtered = sep_combine (&rule, channel, input, level, 1);

        return CHANNELS == 1 || rule.channels >> channel & 1 ? filtered : input;
      };
      uint32_t &pair = words[row][run][s / 2];

      pair = __byte_perm (word (s, pair & 0xFFFF), word ((s + 1) % RUN, pair >> 16), 0x5410);
    });
  }

  DEVICE void store (const Words &words) const
  {
    const int count = block.patch.right - first;
    uint8_t *upper = block.output_row (y) + first * sizeof (uint16_t);
    const auto address = [&] (int row, int run) {
      return upper + row * ROW_SPACING * block.output_step + run * RUN_SPACING * sizeof (uint16_t);
    };

    if (count >= (N_RUNS - 1) * RUN_SPACING + RUN && y + ROW_SPACING < block.bottom) {
#pragma unroll
      for (int i = 0; i < 2 * N_RUNS; i++) {
        Run run;

        memcpy (&run, words[i / N_RUNS][i % N_RUNS], sizeof run);
        __stcs ((Run *) address (i / N_RUNS, i % N_RUNS), run);
      }
      return;
    }

    const int n_samples = unhoisted (count);

#pragma unroll
    for (int i = 0; i < 8 * TILES; i++) {
      const int row = i / RUN / N_RUNS, run = i / RUN % N_RUNS, s = i % RUN;

      if (y + row * ROW_SPACING < block.bottom && run * RUN_SPACING + s < n_samples)
        ((uint16_t *) address (row, run))[s] = words[row][run][s / 2] >> 16 * (s % 2);
    }
  }

  DEVICE void write_scratch (const Totals<TILES> &totals) const
  {
    uint32_t *to = scratch_row (block, STRIP, y) + (unhoisted (first) - block.patch.origin) % STRIP;

#pragma unroll
    for (int i = 0; i < 8 * TILES; i++) {
      const int row = i / RUN / N_RUNS, run = i / RUN % N_RUNS, s = i % RUN;

      to[row * ROW_SPACING * STRIP + run * RUN_SPACING + s] = total (totals, row, run, s);
    }
  }

public:
  /* For 16 rows of a warp whose first tile begins at this sample. */
  DEVICE DeepEpilogue (
      const BlockRegion &region, const SepDeepPass &columns, int warp_left, int top)
      : block (region), first (warp_left + 4 * quad_member () * CHANNELS), pass (columns),
        y (top + sep_interleave_halves (0, quad_index ()))
  {
  }

  DEVICE void write (const Totals<TILES> &totals) const
  {
    Words words = {};

    if (block.patch.scratch_pitch > 0) {
      write_scratch (totals);
    } else {
      if (block.plane.combine.plain)
        round (totals, words);
      else
        sharpen (totals, words);
      store (words);
    }
  }
};
