/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fixed arithmetic as matrix products on the tensor cores.
 *
 * One pass over a tile of 16 x 16 samples is a banded (Toeplitz) matrix of taps times the samples
 * of the tile and its halo. mma.m16n8k32 takes 32 of those samples at a time, which is one K step,
 * and gives 16 x 8 accumulators. So a tile has two halves, and `half` is 0 or 1. Taps and the
 * intermediate are split into high and low bytes, which keeps the products exact.
 *
 * Lane l of a warp is member l % 4 of quad l / 4. Rows and columns are numbered so that every
 * register holds four neighbours, and the row pass's accumulators already lie where the column pass
 * needs its operands: nothing moves between lanes. */
#pragma once

#include "cuda/convolve/kernels/ptx.cuh"
#include "cuda/convolve/kernels/block_region.cuh"

constexpr int TILE = SEP_TENSOR_TILE;

DEVICE int
quad_index ()
{
  return lane_index () / 4;
}

DEVICE int
quad_member ()
{
  return lane_index () % 4;
}

/* How a warp's bytes of a row split into tiles of one channel each. A step is the bytes from one
 * sample of a channel to its next. Only in packed 4:2:2 do even and odd channels differ in it.
 * Its luma has the even tiles, also where it has the odd bytes. */
template <int EVEN_STEP, int ODD_STEP>
struct Packing {
  static constexpr int CHANNELS = ODD_STEP;
  static constexpr int TILES = sep_tensor_warp_tiles (CHANNELS);
  static constexpr int WARP_BYTES = TILES * TILE;
  static constexpr int TAP_SETS = EVEN_STEP == ODD_STEP ? 1 : 2;

  /* 1 where the bytes of each pair change places. */
  static DEVICE int swap (const BlockRegion &block)
  {
    return TAP_SETS == 2 && block.plane.layout.channels[0].step == 4;
  }

  static DEVICE constexpr int step (int tile)
  {
    return tile % 2 ? ODD_STEP : EVEN_STEP;
  }
  static DEVICE constexpr int phase (int tile)
  {
    return tile % step (tile);
  }
  static DEVICE constexpr int first_pixel (int tile)
  {
    return tile / step (tile) * TILE;
  }

  static DEVICE constexpr int byte (int tile, int pixel)
  {
    return (first_pixel (tile) + pixel) * step (tile) + phase (tile);
  }
};

template <typename Body>
DEVICE void
with_packing (const SepPlane &layout, Body body)
{
  if (layout.n_channels == 1)
    body (Packing<1, 1> ());
  else if (layout.n_channels == 2)
    body (Packing<2, 2> ());
  else if (layout.n_channels == 3)
    body (Packing<3, 3> ());
  else if (layout.channels[0].step != layout.channels[1].step)
    body (Packing<2, 4> ());
  else
    body (Packing<4, 4> ());
}

/* A lane's fragment of the banded matrix for one K step: the taps' high bytes, and their low ones.
 */
struct TapFragment {
  uint4 high, low;
};

/* A lane's place in one pass's taps. Its quad computes the outputs `first` and `first + APART`. */
template <int APART>
class TapReader
{
  const SepTapQuad *quads;

public:
  DEVICE TapReader (const BlockRegion &block, const SepLaunchTaps &pass, int first)
      : quads (block.taps<SepTapQuad> (pass) + (TILE + 4 * quad_member () - first))
  {
  }

  /* Word by word, so that each lands in the register where the product needs it. */
  DEVICE TapFragment next ()
  {
    const SepTapQuad *parts[] = { quads, quads - APART, quads + TILE, quads + TILE - APART };
    TapFragment k_step;

    k_step.high = make_uint4 (__ldg (&parts[0]->high), __ldg (&parts[1]->high),
        __ldg (&parts[2]->high), __ldg (&parts[3]->high));
    k_step.low = make_uint4 (__ldg (&parts[0]->low), __ldg (&parts[1]->low), __ldg (&parts[2]->low),
        __ldg (&parts[3]->low));
    quads += SEP_TENSOR_K;
    return k_step;
  }
};

template <typename P>
class RowTapReader
{
  TapReader<2> even, odd;

public:
  DEVICE explicit RowTapReader (const BlockRegion &block)
      : even (
            block, block.patch.row_taps[P::swap (block)], sep_interleave_halves (0, quad_index ())),
        odd (block, block.patch.row_taps[1 - P::swap (block)],
            sep_interleave_halves (0, quad_index ()))
  {
  }

  DEVICE void next (TapFragment (&taps)[P::TAP_SETS])
  {
    taps[0] = even.next ();
    if constexpr (P::TAP_SETS == 2)
      taps[1] = odd.next ();
  }
};

DEVICE TapReader<TILE / 2>
read_column_taps (const BlockRegion &block)
{
  return { block, block.patch.column_taps, quad_index () };
}

/* One channel of four pixels. The compiler shares loads and shuffles between the channels. */
DEVICE uint32_t
gather (const uint8_t *pixels, int step, int phase, int swap)
{
  const uint32_t *words = (const uint32_t *) pixels;

  if (step == 1)
    return words[0];
  if (step == 2) {
    const uint2 pair = *(const uint2 *) pixels;

    return __byte_perm (pair.x, pair.y, 0x6420 + 0x1111 * (phase + swap));
  }
  if (step == 3) {
    const uint32_t start =
        __byte_perm (words[0], words[1], phase == 2 ? 0x52 : 0x630 + 0x111 * phase);

    return __byte_perm (start, words[2], phase == 2 ? 0x7410 : 0x5210 + 0x1000 * phase);
  }

  const uint4 four = *(const uint4 *) pixels;
  const int pair = 0x6240 + 0x1111 * (phase % 2 - swap);

  return __byte_perm (__byte_perm (four.x, four.y, pair), __byte_perm (four.z, four.w, pair),
      phase < 2 ? 0x5410 : 0x7632);
}

/* One step of Horner's rule in base 256. Partial sums may wrap; the whole sum fits. */
DEVICE int
horner_step (int higher, int lower)
{
  return (uint32_t) higher * 256 + lower;
}

/* The row pass's accumulators for half a tile, for the taps' high bytes and their low bytes. */
struct RowSums {
  int high[4];
  int low[4];
};

/* `row` is as a RowReader gives it, and the K step begins at `first_pixel` of each tile. */
template <typename P>
DEVICE void
add_row_k_step (RowSums (&sums)[P::TILES], const TapFragment (&taps)[P::TAP_SETS],
    const uint8_t *row, int first_pixel, int swap)
{
#pragma unroll
  for (int tile = 0; tile < P::TILES; tile++) {
    const int step = P::step (tile);
    const uint8_t *pixels = row + (first_pixel + P::first_pixel (tile)) * step +
        4 * quad_member () * (step - P::CHANNELS);
    const uint32_t first = gather (pixels, step, P::phase (tile), swap);
    const uint32_t second = gather (pixels + TILE * step, step, P::phase (tile), swap);

    mma<int8_t, uint8_t> (sums[tile].high, taps[tile % P::TAP_SETS].high, first, second);
    mma<uint8_t, uint8_t> (sums[tile].low, taps[tile % P::TAP_SETS].low, first, second);
  }
}

/* sep_fixed_row () of two rows of one column: their low bytes, then their high bytes. Scaling the
 * sums up instead of shifting them down leaves the choice of bits to the byte shuffle. */
DEVICE uint32_t
round_row_pair (const RowSums &sums, int column_half, uint32_t scale)
{
  uint32_t lifted[2];

#pragma unroll
  for (int r = 0; r < 2; r++) {
    const int i = 2 * column_half + r;

    lifted[r] = horner_step (sums.high[i], sums.low[i]) * scale + 0x8000;
  }
  return __byte_perm (lifted[0], lifted[1], 0x7362);
}

/* Rounds the row pass's accumulators to 16 bits, as the column pass's operands: the high and low
 * bytes of four rows, for the lane's column in the first half (x, y) and in the second (z, w). */
DEVICE uint4
round_to_intermediate (const RowSums &upper, const RowSums &lower, uint32_t scale)
{
  const uint32_t first[] = { round_row_pair (upper, 0, scale), round_row_pair (lower, 0, scale) };
  const uint32_t second[] = { round_row_pair (upper, 1, scale), round_row_pair (lower, 1, scale) };

  return make_uint4 (__byte_perm (first[0], first[1], 0x7632),
      __byte_perm (first[0], first[1], 0x5410), __byte_perm (second[0], second[1], 0x7632),
      __byte_perm (second[0], second[1], 0x5410));
}

/* Adds to half a tile's accumulators one K step's products of bytes that weigh 256^BYTE_PLACE. */
template <int BYTE_PLACE>
DEVICE void
add_column_products (
    int (&sums)[4], const TapFragment &taps, const uint4 &upper, const uint4 &lower, int half)
{
  const uint32_t high[] = { half ? upper.z : upper.x, half ? lower.z : lower.x };
  const uint32_t low[] = { half ? upper.w : upper.y, half ? lower.w : lower.y };

  if constexpr (BYTE_PLACE == 2) {
    mma<int8_t, int8_t> (sums, taps.high, high[0], high[1]);
  } else if constexpr (BYTE_PLACE == 1) {
    mma<int8_t, uint8_t> (sums, taps.high, low[0], low[1]);
    mma<uint8_t, int8_t> (sums, taps.low, high[0], high[1]);
  } else {
    mma<uint8_t, uint8_t> (sums, taps.low, low[0], low[1]);
  }
}

/* A lane's accumulators for one tile of the column pass. */
struct TileSums {
  int halves[2][4];

  /* Row quad + 8 * row_half, and pixel 4 m + pixel for member m. */
  DEVICE int at (int row_half, int pixel) const
  {
    return halves[pixel / 2][2 * row_half + pixel % 2];
  }
};
