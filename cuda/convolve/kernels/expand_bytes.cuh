/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last four passes of the multi-rate arithmetic, for the plain blur of a whole plane of bytes
 * at stride 1. There the small pictures are largest, so a block smooths the coarse samples of its
 * own tile into shared memory, and expands them from there. */
#pragma once

#include "cuda/convolve/kernels/multirate_bytes.h"
#include "cuda/convolve/kernels/smooth.cuh"

namespace expand_bytes
{

constexpr int THREADS = SEP_BYTES_THREADS;
constexpr int ROWS = SEP_BYTES_COARSE_ROWS;
constexpr int MAX_TAPS = SEP_BYTES_MAX_TAPS;
constexpr int RUN = SEP_BYTES_RUN;
constexpr int LEAD = SEP_SUPPORT - 1;

/* A row in shared memory has one channel after the other, each with whole runs and their halo. */
SEP_CONSTEXPR int
find_span (int n_channels, int coarse)
{
  return sep_round_up (THREADS * sep_bytes_pixels (n_channels, coarse) / coarse + LEAD, RUN) +
      MAX_TAPS - 1;
}

/* An odd number of vectors, so that lanes on neighbouring rows miss each other's banks. */
constexpr int PITCH = 4 * find_span (4, 4) | 4;

struct Shared {
  float4 expand_taps[SEP_MAX_FINE]; /* for the columns */
  alignas (16) float rows[ROWS][PITCH];
  alignas (16) float smooth_taps[2][SEP_BYTES_MAX_TAPS + 3];
};

static_assert (sizeof (Shared) <= SEP_BYTES_SHARED);

/* A block's part of a piece. */
struct Tile {
  const SepByteExpansion &piece;
  SepRange pixels, rows;
  int left, top, width; /* in coarse samples */
  int span; /* from one channel to the next in shared memory */

  DEVICE Tile (const SepByteExpansion &own, int block) : piece (own)
  {
    const int segment = divide_by (block, piece.per_strips);

    pixels.first = (block - segment * piece.n_strips) * piece.strip_width;
    pixels.end = min (pixels.first + piece.strip_width, piece.width);
    rows.first = piece.rows.first + segment * piece.segment_rows;
    rows.end = min (rows.first + piece.segment_rows, piece.rows.end);
    left = pixels.first >> piece.x.shift;
    top = rows.first >> piece.y.shift;
    width = ((pixels.end - 1) >> piece.x.shift) + SEP_SUPPORT - left;
    span = sep_round_up ((unsigned) width, RUN) + MAX_TAPS - 1;
  }
};

/* Applies an odd number of taps. */
template <int N, int LENGTH>
DEVICE void
slide (const float *taps, int count, const float (&values)[LENGTH], float (&sums)[N])
{
  smooth::apply_taps<MAX_TAPS> (
      taps, [&] (int t) { return t % 2 == 1 && t >= count; }, values, sums);
}

DEVICE void
smooth_columns (const Tile &tile, Shared &shared)
{
  const SepByteExpansion &piece = tile.piece;
  const int n_columns = tile.width + piece.x.count - 1;
  const int count = piece.y.count;

#pragma unroll 1
  for (int item = threadIdx.x; item < n_columns * piece.n_channels; item += THREADS) {
    const int channel = (item >= n_columns) + (item >= 2 * n_columns) + (item >= 3 * n_columns);
    const int x = item - channel * n_columns;
    const float *column = opaque (piece.from +
        (channel * piece.picture_size +
            sep_clamp (piece.x.first + tile.left + x, 0, piece.x.last)));
    const int top = unhoisted (piece.y.first + tile.top);
    float values[ROWS + MAX_TAPS - 1], sums[ROWS];

#pragma unroll
    for (int r = 0; r < ROWS + MAX_TAPS - 1; r++) {
      if (r > ROWS && r % 4 == 0 && r - ROWS + 1 >= count)
        break;
      values[r] =
          __ldca (smooth::at_row (column, __viaddmin_s32_relu (top, r, piece.y.last), piece.pitch));
    }
    slide (shared.smooth_taps[1], count, values, sums);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
      shared.rows[r][channel * tile.span + x] = sums[r];
  }
}

/* In place, and so from left to right. */
DEVICE void
smooth_rows (const Tile &tile, Shared &shared)
{
  const int channel_bits = tile.piece.n_channels / 2;
  const int n_items = ROWS * sep_divide_up ((unsigned) tile.width, RUN) << channel_bits;
  const int count = tile.piece.x.count;

#pragma unroll 1
  for (int first = 0; first < n_items; first += THREADS) {
    const unsigned item = first + threadIdx.x;
    const int run = item / ROWS >> channel_bits, channel = item / ROWS - (run << channel_bits);
    float4 *place =
        (float4 *) &shared.rows[0][item % ROWS * PITCH + channel * tile.span + run * RUN];
    alignas (16) float values[RUN + MAX_TAPS - 1], sums[RUN];

    if (item < n_items) {
#pragma unroll
      for (int i = 0; i < RUN + MAX_TAPS - 1; i += 4) {
        if (i > RUN && i - RUN + 1 >= count)
          break;
        *(float4 *) &values[i] = place[i / 4];
      }
      slide (shared.smooth_taps[0], count, values, sums);
    }
    __syncthreads ();
#pragma unroll
    for (int i = 0; item < n_items && i < RUN; i += 4)
      place[i / 4] = *(const float4 *) &sums[i];
  }
}

/* A thread walks down a few pixels, and writes PHASES rows at a time. That is 2 where both axes
 * are decimated by 2, and else 4. */
template <int CHANNELS, int PHASES>
DEVICE void
expand (const Tile &tile, const Shared &shared)
{
  constexpr int PIXELS = sep_bytes_pixels (CHANNELS, PHASES);
  constexpr int SAMPLES = PIXELS * CHANNELS;
  const SepByteExpansion &piece = tile.piece;
  const int x = threadIdx.x * PIXELS;
  const int coarse = PHASES == 2 ? 2 : 1 << piece.y.shift;
  const int height = sep_range_length (tile.rows);
  const float *coarse_row = shared.rows[0] + (x >> piece.x.shift);
  int y = tile.top * coarse - tile.rows.first;
  uint8_t *output = piece.output + (ptrdiff_t) (tile.top * coarse) * piece.step +
      (tile.pixels.first + x) * CHANNELS;
  float4 row_taps[PIXELS];
  float rows[SEP_SUPPORT][SAMPLES] = {};

  const auto advance = [&] () {
#pragma unroll
    for (int s = 0; s < SAMPLES; s++) {
      const float *four = coarse_row + s % CHANNELS * tile.span + s / CHANNELS / PHASES;

#pragma unroll
      for (int k = 0; k < LEAD; k++)
        rows[k][s] = rows[k + 1][s];
      rows[LEAD][s] =
          sum_four (row_taps[s / CHANNELS % PHASES], four[0], four[1], four[2], four[3], 0);
    }
    coarse_row += PITCH;
  };

  if (x + PIXELS > sep_range_length (tile.pixels))
    return;
#pragma unroll
  for (int p = 0; p < PIXELS && p < PHASES; p++)
    row_taps[p] = __ldg ((const float4 *) piece.x.expand + (x & ((1 << piece.x.shift) - 1)) + p);
#pragma unroll
  for (int k = 0; k < LEAD; k++)
    advance ();
#pragma unroll 2
  while (y < height) {
    advance ();
#pragma unroll 1
    for (int phase = 0; phase < coarse; phase += PHASES) {
#pragma unroll
      for (int p = 0; p < PHASES; p++, y++, output += (unsigned) piece.step) {
        const float4 taps = shared.expand_taps[phase + p];
        const auto bytes = truncate_to_bytes<SAMPLES> ([&] (int s) {
          return sum_four (taps, rows[0][s], rows[1][s], rows[2][s], rows[3][s], SEP_HALF);
        });

        stream_out_if_below (y, height, output, bytes.parts);
      }
    }
  }
}

/* The samples at the end of a row that are too few for a thread of expand (). */
DEVICE void
expand_rest (const Tile &tile, const Shared &shared)
{
  const SepByteExpansion &piece = tile.piece;
  const int first = tile.pixels.end & -sep_bytes_pixels (piece.n_channels, 1 << piece.y.shift);

#pragma unroll 1
  for (int i = first * piece.n_channels; i < tile.pixels.end * piece.n_channels; i++) {
    const int x = i >> piece.n_channels / 2;
    const float4 taps = __ldg ((const float4 *) piece.x.expand + (x & (1 << piece.x.shift) - 1));

#pragma unroll 1
    for (int y = tile.rows.first + threadIdx.x; y < tile.rows.end; y += THREADS) {
      const float *coarse = shared.rows[(y >> piece.y.shift) - tile.top] +
          (i & piece.n_channels - 1) * tile.span + (x >> piece.x.shift) - tile.left;
      const auto row = [&] (int k) {
        const float *four = coarse + k * PITCH;

        return sum_four (taps, four[0], four[1], four[2], four[3], 0);
      };

      piece.output[(ptrdiff_t) y * piece.step + i] =
          __float2int_rz (sum_four (shared.expand_taps[y & (1 << piece.y.shift) - 1], row (0),
              row (1), row (2), row (3), SEP_HALF));
    }
  }
}

DEVICE void
run (const SepByteExpansions &launch)
{
  __shared__ Shared shared;
  const int index = find_piece (launch.first_blocks);
  const SepByteExpansion &piece = launch.pieces[index];
  const Tile tile (piece, blockIdx.x - launch.first_blocks[index]);
  const SepByteAxis &axis = warp_index () % 2 ? piece.y : piece.x;

  if (warp_index () < 2)
    shared.smooth_taps[warp_index ()][lane_index ()] = __ldg (axis.smooth + lane_index ());
  else if (lane_index () < 1 << axis.shift && warp_index () == 3)
    shared.expand_taps[lane_index ()] = __ldg ((const float4 *) axis.expand + lane_index ());
  else if (warp_index () == 2)
    prefetch_near (axis.expand);
  __syncthreads ();
  wait_for_last_kernel ();
  smooth_columns (tile, shared);
  __syncthreads ();
  smooth_rows (tile, shared);
  __syncthreads ();
  expand_rest (tile, shared);
  if (piece.n_channels == 4)
    expand<4, 4> (tile, shared);
  else if (piece.n_channels == 2 && piece.y.shift == 1)
    expand<2, 2> (tile, shared);
  else if (piece.n_channels == 2)
    expand<2, 4> (tile, shared);
  else if (piece.y.shift == 1)
    expand<1, 2> (tile, shared);
  else
    expand<1, 4> (tile, shared);
}

} // namespace expand_bytes
