/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns a warp's column sums, 16 rows of its tiles, into bytes of the frame. Each kind of output
 * gives a warp its own Room in shared memory, where the channels interleave again. */
#pragma once

#include "cuda/convolve/kernels/tensor_input.cuh"

constexpr int MAX_WARP_BYTES = TILE * sep_tensor_warp_tiles (4);

/* For a plain blur: rounds, and stores whole vectors. */
template <typename P>
class PlainOutput
{
  static constexpr int PITCH = sep_tensor_pitch (P::CHANNELS % 2 ? 1 : 2, P::WARP_BYTES);

  uint8_t *const rows; /* the lane's in the room */
  const int bits;
  const unsigned step;
  uint8_t *to; /* the lane's vector in the upper half */
  int count; /* of its bytes that lie in the patch */
  int rows_left;

  /* Word `index` of the lane's four pixels, whose channels are every SPACINGth tile from `first`.
   */
  template <int CHANNELS, int SPACING = 1>
  DEVICE uint32_t pack (const TileSums *first, int half, int index) const
  {
    const auto level = [&] (int i) {
      return first[i % CHANNELS * SPACING].at (half, i / CHANNELS) >> bits;
    };

    return pack_saturated (
        level (4 * index), level (4 * index + 1), level (4 * index + 2), level (4 * index + 3));
  }

  /* Leaves in the lane's row of the room what other lanes of its quad need for their vectors. */
  DEVICE void share (const TileSums (&sums)[P::TILES], int half) const
  {
    uint8_t *row = rows + 8 * half * PITCH;
    constexpr int STEP = P::CHANNELS;

    if constexpr (P::TAP_SETS == 2) {
      for (int i = 0; i < 2; i++)
        ((uint32_t *) row)[4 * i + quad_member ()] = pack<1> (sums + P::LUMA + 2 * i, half, 0);
    } else {
#pragma unroll
      for (int tile = 0; tile < P::TILES; tile++)
        ((uint32_t *) (row + P::byte (tile - tile % STEP, 4 * quad_member ())))[tile % STEP] =
            pack<STEP> (sums + tile - tile % STEP, half, tile % STEP);
    }
  }

  DEVICE uint4 vector (const TileSums (&sums)[P::TILES], int half) const
  {
    const uint8_t *row = rows + 8 * half * PITCH;

    if constexpr (P::TAP_SETS == 2) {
      constexpr int FIRST = P::LUMA == 0 ? 0x5140 : 0x1504;
      constexpr int SECOND = FIRST + 0x2222;
      const uint2 luma = ((const uint2 *) row)[quad_member ()];
      const uint32_t chroma[] = { pack<2, 2> (sums + 1 - P::LUMA, half, 0),
        pack<2, 2> (sums + 1 - P::LUMA, half, 1) };

      return make_uint4 (__byte_perm (luma.x, chroma[0], FIRST),
          __byte_perm (luma.x, chroma[0], SECOND), __byte_perm (luma.y, chroma[1], FIRST),
          __byte_perm (luma.y, chroma[1], SECOND));
    } else if constexpr (P::CHANNELS == 4) {
      return make_uint4 (pack<4> (sums, half, 0), pack<4> (sums, half, 1), pack<4> (sums, half, 2),
          pack<4> (sums, half, 3));
    } else {
      return ((const uint4 *) row)[min (quad_member (), P::TILES - 1)];
    }
  }

  /* Stores the first `count` bytes, 15 at most. */
  static DEVICE void store_part (uint8_t *to, const uint4 &bytes, int count)
  {
    const uint2 pair = count & 8 ? make_uint2 (bytes.z, bytes.w) : make_uint2 (bytes.x, bytes.y);
    const uint32_t word = count & 4 ? pair.y : pair.x;

    if (count & 8)
      *(uint2 *) to = make_uint2 (bytes.x, bytes.y);
    if (count & 4)
      *(uint32_t *) (to + (count & 8)) = pair.x;
    if (count & 2)
      *(uint16_t *) (to + (count & 12)) = word;
    if (count & 1)
      to[count - 1] = word >> 8 * (count & 2);
  }

public:
  using Room = uint4[TILE * sep_tensor_pitch (2, MAX_WARP_BYTES) / VECTOR];

  /* For the warp's bytes from `left` on, in the slabs from row `top` down. */
  DEVICE PlainOutput (const Segment &segment, void *room, int left, int top)
      : rows ((uint8_t *) room + quad_index () * PITCH),
        bits (segment.patch.column_taps.bits + SEP_ROW_FRACTION_BITS), step (segment.output_step)
  {
    const int i = left + VECTOR * quad_member ();

    to = segment.output_row (top + quad_index ()) + i;
    count = quad_member () < P::TILES ? segment.patch.right - i : 0;
    rows_left = segment.bottom - top - quad_index ();
  }

  /* What the column sums start from. */
  DEVICE int rounding () const
  {
    return 1 << (bits - 1);
  }

  /* Writes a slab, and moves down by `advance` rows. */
  DEVICE void write (const TileSums (&sums)[P::TILES], unsigned advance)
  {
    /* With four channels, a lane's four pixels are a vector already. */
    if constexpr (P::CHANNELS < 4 || P::TAP_SETS == 2) {
      __syncwarp ();
      share (sums, 0);
      share (sums, 1);
      __syncwarp ();
    }

    const uint4 upper = vector (sums, 0);
    const uint4 lower = vector (sums, 1);
    uint8_t *to_lower = to + (uint64_t) 8 * step;

    if (count >= VECTOR && rows_left > 0)
      *(uint4 *) to = upper;
    if (count >= VECTOR && rows_left > 8)
      *(uint4 *) to_lower = lower;
    if (count > 0 && count < VECTOR) {
      store_part (to, upper, rows_left > 0 ? count : 0);
      store_part (to_lower, lower, rows_left > 8 ? count : 0);
    }
    to += (uint64_t) advance * step;
    rows_left -= advance;
  }
};

/* For everything else: hands the unrounded levels to combine_column (). */
template <typename P>
class CombinedOutput
{
  const Segment &segment;
  float (*const levels)[MAX_WARP_BYTES + 1];
  const int left;
  int y;

public:
  using Room = float[TILE][MAX_WARP_BYTES + 1];

  DEVICE CombinedOutput (const Segment &work, Room &room, int warp_left, int top)
      : segment (work), levels (room), left (warp_left), y (top)
  {
  }

  DEVICE int rounding () const
  {
    return 0;
  }

  DEVICE void write (const TileSums (&sums)[P::TILES], unsigned advance)
  {
    __syncwarp ();
#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++)
#pragma unroll
      for (int i = 0; i < 8; i++)
        levels[quad_index () + 8 * (i / 4)][P::byte (tile, 4 * quad_member () + i % 4)] =
            sep_fixed_level (sums[tile].at (i / 4, i % 4), segment.patch.column_taps.bits);
    __syncwarp ();

#pragma unroll 1
    for (int column = lane_index (); column < MAX_WARP_BYTES; column += SEP_WARP_SIZE) {
      float filtered[TILE];

#pragma unroll
      for (int r = 0; r < TILE; r++)
        filtered[r] = levels[r][column];
      combine_column<uint8_t, TILE> (segment, left + column, left + P::WARP_BYTES, y, filtered);
    }
    y += advance;
  }
};
