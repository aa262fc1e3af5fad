/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns a warp's column sums, 16 rows of its tiles, into bytes of the frame. Each kind of output
 * is a warp's own room in shared memory, where the channels interleave again. */
#pragma once

#include "cuda/kernels/tensor_input.cuh"

constexpr int MAX_WARP_BYTES = TILE * sep_tensor_warp_tiles (4);

/* For a plain blur: rounds, and stores whole vectors. */
class PlainOutput
{
  uint4 room[TILE * sep_tensor_pitch (2, MAX_WARP_BYTES) / VECTOR];

  static DEVICE int shift (const Segment &segment)
  {
    return segment.patch.column_taps.bits + SEP_ROW_FRACTION_BITS;
  }

  /* Word `index` of the lane's four pixels, whose channels are the tiles from `first` on. */
  template <int STEP>
  static DEVICE uint32_t pack (const TileSums *first, int row_half, int index, int bits)
  {
    const auto level = [&] (int i) { return first[i % STEP].at[row_half][i / STEP] >> bits; };

    return pack_saturated (
        level (4 * index), level (4 * index + 1), level (4 * index + 2), level (4 * index + 3));
  }

  static DEVICE void store (const Segment &segment, int i, int y, const uint4 &bytes)
  {
    const int count = segment.patch.right - i;
    uint8_t *to = segment.output_row (y) + i;

    if (y >= segment.bottom)
      return;
    if (count >= VECTOR) {
      *(uint4 *) to = bytes;
      return;
    }
#pragma unroll 1
    for (int k = 0; k < count; k++)
      to[k] = (k < 4 ? bytes.x : k < 8 ? bytes.y : k < 12 ? bytes.z : bytes.w) >> 8 * (k % 4);
  }

  template <typename P>
  static DEVICE void interleave (uint8_t *row, const TileSums (&sums)[P::TILES], int half, int bits)
  {
    constexpr int STEP = P::CHANNELS;

#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++) {
      uint8_t *pixels = row + P::byte (tile, 4 * quad_member ()) - P::phase (tile);

      if constexpr (P::TAP_SETS == 1) {
        ((uint32_t *) pixels)[tile % STEP] =
            pack<STEP> (sums + tile - tile % STEP, half, tile % STEP, bits);
      } else {
        const uint32_t four = pack<1> (sums + tile, half, 0, bits);

#pragma unroll
        for (int k = 0; k < 4; k++)
          pixels[k * P::step (tile) + P::phase (tile)] = four >> 8 * k;
      }
    }
  }

public:
  /* What the column sums start from. */
  static DEVICE int rounding (const Segment &segment)
  {
    return 1 << (shift (segment) - 1);
  }

  template <typename P>
  DEVICE void write (const Segment &segment, int left, int y, const TileSums (&sums)[P::TILES])
  {
    constexpr int PITCH = sep_tensor_pitch (P::CHANNELS == 2 ? 2 : 1, P::WARP_BYTES);
    const int bits = shift (segment);
    const int column = VECTOR * quad_member ();
    uint8_t *rows = (uint8_t *) room + quad_index () * PITCH;

    if constexpr (P::CHANNELS == 4 && P::TAP_SETS == 1) {
      /* Four pixels are a vector already. */
#pragma unroll
      for (int half = 0; half < 2; half++)
        store (segment, left + column, y + quad_index () + 8 * half,
            make_uint4 (pack<4> (sums, half, 0, bits), pack<4> (sums, half, 1, bits),
                pack<4> (sums, half, 2, bits), pack<4> (sums, half, 3, bits)));
    } else {
      __syncwarp ();
#pragma unroll
      for (int half = 0; half < 2; half++)
        interleave<P> (rows + 8 * half * PITCH, sums, half, bits);
      __syncwarp ();
#pragma unroll
      for (int half = 0; half < 2; half++)
        if (column < P::WARP_BYTES)
          store (segment, left + column, y + quad_index () + 8 * half,
              *(const uint4 *) (rows + 8 * half * PITCH + column));
    }
  }
};

/* For everything else: hands the unrounded levels to write_column (). */
class CombinedOutput
{
  float levels[TILE][MAX_WARP_BYTES + 1];

public:
  static DEVICE int rounding (const Segment &)
  {
    return 0;
  }

  template <typename P>
  DEVICE void write (const Segment &segment, int left, int y, const TileSums (&sums)[P::TILES])
  {
    constexpr int ROWS = TILE / 2;

    __syncwarp ();
#pragma unroll
    for (int tile = 0; tile < P::TILES; tile++)
#pragma unroll
      for (int i = 0; i < 8; i++)
        levels[quad_index () + 8 * (i / 4)][P::byte (tile, 4 * quad_member () + i % 4)] =
            sep_fixed_level (sums[tile].at[i / 4][i % 4], segment.patch.column_taps.bits);
    __syncwarp ();

#pragma unroll 1
    for (int quarter = 0; quarter < 4; quarter++) {
      const int column = quarter % 2 * SEP_WARP_SIZE + lane_index ();
      const int top = quarter / 2 * ROWS;
      float filtered[ROWS];

#pragma unroll
      for (int r = 0; r < ROWS; r++)
        filtered[r] = levels[top + r][column];
      write_column (segment, left + column, left + P::WARP_BYTES, y + top, filtered);
    }
  }
};

template <typename Output>
DEVICE ColumnSums
start_columns (const Segment &segment)
{
  const int start = Output::rounding (segment);

  return { {}, {}, { { start, start, start, start }, { start, start, start, start } } };
}
