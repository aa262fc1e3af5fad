/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The epilogues: they turn a warp's accumulators, 16 rows of its tiles, into bytes of the frame.
 *
 * RoundEpilogue    a plain blur of the whole frame
 * SharpenEpilogue  also reads the input: the unsharp mask, the offset, channels that are left alone
 * BlendEpilogue    anything, above all boxes and masks, sample by sample
 *
 * Each gives a warp its own Staging buffer in shared memory, where the channels interleave again.
 */
#pragma once

#include "cuda/convolve/kernels/tensor_input.cuh"

constexpr int MAX_WARP_BYTES = TILE * sep_tensor_warp_tiles (4);

/* sep_combine () for bytes that are wholly covered and whose rule has no `chroma`, in few
 * instructions. */
class Sharpener
{
  const float gain, threshold, offset;
  const int shift;

public:
  /* Without `sharpen` the gain is -1, which gives back the filtered level. That is exact for any
   * level that does not saturate. */
  DEVICE explicit Sharpener (const BlockRegion &block)
      : gain (block.plane.combine.sharpen > 0 ? block.plane.combine.sharpen : -1),
        threshold (block.plane.combine.sharpen > 0 ? block.plane.combine.threshold : 0),
        offset (block.plane.combine.offset),
        shift (block.patch.column_taps.bits + SEP_ROW_FRACTION_BITS - SEP_RESULT_FRACTION_BITS)
  {
  }

  /* The result has yet to be clamped to a byte. */
  DEVICE int apply (int sum, float level) const
  {
    const float detail = fmaf (sum >> shift, -1.0F / (1 << SEP_RESULT_FRACTION_BITS), level);
    const float result = fabsf (detail) < threshold ? level : fmaf (gain, detail, level);

    return __float2int_rz (result + offset + 0.5F);
  }
};

/* Both epilogues for whole frames, which store whole vectors. */
template <typename P, bool SHARPENS>
class VectorEpilogue
{
  static constexpr int PITCH = sep_tensor_pitch (P::CHANNELS % 2 ? 1 : 2, P::WARP_BYTES);
  /* With four channels of one step, a lane's four pixels are a vector already. */
  static constexpr bool STAGED = P::CHANNELS < 4 || P::TAP_SETS == 2;

  uint8_t *const rows; /* this lane's rows in shared memory */
  const int bits;
  const unsigned step;
  uint8_t *to; /* the lane's vector in the upper half */
  int count; /* of its bytes that lie in the patch */
  int rows_left;

  /* Only where it sharpens. */
  const BlockRegion &block;
  const Sharpener sharpener;
  uint4 inputs[2] = {}; /* what the lane's next vectors replace */
  uint32_t filtered[P::CHANNELS == 3 ? 3 : 1] = {}; /* masks of its bytes, word after word */

  /* What picks the luma out of two words of packed 4:2:2. */
  DEVICE int luma_bytes () const
  {
    return 0x6420 + 0x1111 * P::swap (block);
  }

  /* Word `index` of the lane's four pixels, whose channels are every SPACINGth tile from `first`.
   * It takes the place of `input`. */
  template <int CHANNELS, int SPACING = 1>
  DEVICE uint32_t pack (const TileSums *first, int half, int index, const uint32_t &input) const
  {
    const auto level = [&] (int byte) {
      const int i = 4 * index + byte;
      const int sum = first[i % CHANNELS * SPACING].at (half, i / CHANNELS);

      return SHARPENS ? sharpener.apply (sum, byte_to_float (input, byte)) : sum >> bits;
    };

    return pack_saturated (level (0), level (1), level (2), level (3));
  }

  /* Puts each byte of the input where stage () will put the output's. */
  DEVICE void stage_input (int half) const
  {
    uint8_t *row = rows + 8 * half * PITCH;
    const uint4 &input = inputs[half];

    if constexpr (P::TAP_SETS == 2)
      ((uint2 *) row)[quad_member ()] = make_uint2 (__byte_perm (input.x, input.y, luma_bytes ()),
          __byte_perm (input.z, input.w, luma_bytes ()));
    else if (quad_member () < P::TILES)
      ((uint4 *) row)[quad_member ()] = input;
  }

  /* Leaves in the lane's row of shared memory what other lanes of its quad need for their vectors.
   */
  DEVICE void stage (const TileSums (&sums)[P::TILES], int half) const
  {
    uint8_t *row = rows + 8 * half * PITCH;
    constexpr int STEP = P::CHANNELS;

    if constexpr (P::TAP_SETS == 2) {
      for (int i = 0; i < 2; i++) {
        uint32_t &word = ((uint32_t *) row)[4 * i + quad_member ()];

        word = pack<1> (sums + 2 * i, half, 0, word);
      }
    } else {
#pragma unroll
      for (int tile = 0; tile < P::TILES; tile++) {
        const int first = tile - tile % STEP;
        uint32_t &word = ((uint32_t *) (row + P::byte (first, 4 * quad_member ())))[tile % STEP];

        word = pack<STEP> (sums + first, half, tile % STEP, word);
      }
    }
  }

  DEVICE uint4 gather_vector (const TileSums (&sums)[P::TILES], int half) const
  {
    const uint8_t *row = rows + 8 * half * PITCH;
    const uint4 &input = inputs[half];

    if constexpr (P::TAP_SETS == 2) {
      const int first = P::swap (block) ? 0x1504 : 0x5140;
      const int second = first + 0x2222;
      const uint2 luma = ((const uint2 *) row)[quad_member ()];
      const uint32_t chroma[] = {
        pack<2, 2> (sums + 1, half, 0, __byte_perm (input.x, input.y, luma_bytes () ^ 0x1111)),
        pack<2, 2> (sums + 1, half, 1, __byte_perm (input.z, input.w, luma_bytes () ^ 0x1111)),
      };

      return make_uint4 (__byte_perm (luma.x, chroma[0], first),
          __byte_perm (luma.x, chroma[0], second), __byte_perm (luma.y, chroma[1], first),
          __byte_perm (luma.y, chroma[1], second));
    } else if constexpr (P::CHANNELS == 4) {
      return make_uint4 (pack<4> (sums, half, 0, input.x), pack<4> (sums, half, 1, input.y),
          pack<4> (sums, half, 2, input.z), pack<4> (sums, half, 3, input.w));
    } else {
      return ((const uint4 *) row)[min (quad_member (), P::TILES - 1)];
    }
  }

  DEVICE uint4 vector (const TileSums (&sums)[P::TILES], int half) const
  {
    const uint4 all = gather_vector (sums, half);
    const uint4 &input = inputs[half];
    const auto choose = [&] (int index, uint32_t word, uint32_t unfiltered) {
      const uint32_t mask = filtered[P::CHANNELS == 3 ? index % 3 : 0];

      return SHARPENS ? (word & mask) | (unfiltered & ~mask) : word;
    };

    return make_uint4 (choose (0, all.x, input.x), choose (1, all.y, input.y),
        choose (2, all.z, input.z), choose (3, all.w, input.w));
  }

  /* Fetches the input 16 rows before it is needed. The address is worked out anew each time,
   * since no register is left for a pointer. */
  DEVICE void fetch_input ()
  {
    const uint8_t *from = block.input_row (block.bottom - rows_left) + (block.patch.right - count);

    if (count > 0 && rows_left > 0)
      inputs[0] = __ldg ((const uint4 *) from);
    if (count > 0 && rows_left > 8)
      inputs[1] = __ldg ((const uint4 *) (from + (ptrdiff_t) 8 * block.input_step));
  }

public:
  static constexpr int TILES = P::TILES;
  using Staging = uint4[TILE * sep_tensor_pitch (2, MAX_WARP_BYTES) / VECTOR];

  /* For the warp's bytes from `left` on, from row `top` down. */
  DEVICE VectorEpilogue (const BlockRegion &work, void *staging, int left, int top)
      : rows ((uint8_t *) staging + quad_index () * PITCH),
        bits (work.patch.column_taps.bits + SEP_ROW_FRACTION_BITS), step (work.output_step),
        block (work), sharpener (work)
  {
    const int i = left + VECTOR * quad_member ();

    to = block.output_row (top + quad_index ()) + i;
    count = quad_member () < P::TILES ? block.patch.right - i : 0;
    rows_left = block.bottom - top - quad_index ();
    if constexpr (SHARPENS) {
      fetch_input ();
#pragma unroll
      for (int byte = 0; byte < sizeof filtered; byte++)
        if (block.plane.combine.channels >> (VECTOR * quad_member () + byte) % P::CHANNELS & 1)
          filtered[byte / 4] |= 0xFFU << 8 * (byte % 4);
    }
  }

  /* What the accumulators start from. */
  DEVICE int rounding () const
  {
    return SHARPENS ? 0 : 1 << (bits - 1);
  }

  /* Writes 16 rows, and moves down by `advance` rows. */
  DEVICE void write (const TileSums (&sums)[P::TILES], unsigned advance)
  {
    if constexpr (STAGED && SHARPENS) {
      __syncwarp ();
      stage_input (0);
      stage_input (1);
    }
    if constexpr (STAGED) {
      __syncwarp ();
      stage (sums, 0);
      stage (sums, 1);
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
    if constexpr (SHARPENS)
      fetch_input ();
  }
};

template <typename P>
using RoundEpilogue = VectorEpilogue<P, false>;
template <typename P>
using SharpenEpilogue = VectorEpilogue<P, true>;

/* Hands the unrounded levels to combine_column (). That takes far longer than looking up the
 * packing does, so one class serves them all. */
class BlendEpilogue
{
  static constexpr int PITCH = MAX_WARP_BYTES + 1;

  const BlockRegion &block;
  float (*const levels)[PITCH];
  const int left;
  int y;

public:
  static constexpr int TILES = sep_tensor_warp_tiles (4); /* of which the last may be spare */
  using Staging = float[TILE][PITCH];

  DEVICE BlendEpilogue (const BlockRegion &work, Staging &staging, int warp_left, int top)
      : block (work), levels (staging), left (warp_left), y (top)
  {
  }

  DEVICE int rounding () const
  {
    return 0;
  }

  DEVICE void write (const TileSums (&sums)[TILES], unsigned advance)
  {
    const SepPlane &layout = block.plane.layout;
    const int width = TILE * sep_tensor_warp_tiles (layout.n_channels);
    const int swap = layout.n_channels == 4 && layout.channels[0].step > layout.channels[1].step;

    __syncwarp ();
#pragma unroll
    for (int tile = 0; tile < TILES && tile * TILE < width; tile++) {
      const int step = layout.channels[layout.n_channels > 1 ? tile % 2 ^ swap : 0].step;
      const int phase = step == 3 ? tile : tile & (step - 1);
      float *first = &levels[quad_index ()]
                            [(tile - phase) * TILE + 4 * quad_member () * step + (phase ^ swap)];

#pragma unroll
      for (int i = 0; i < 8; i++)
        first[8 * (i / 4) * PITCH + i % 4 * step] =
            sep_fixed_level (sums[tile].at (i / 4, i % 4), block.patch.column_taps.bits);
    }
    __syncwarp ();

#pragma unroll 1
    for (int column = lane_index (); column < MAX_WARP_BYTES; column += SEP_WARP_SIZE)
      combine_column<TILE> (block, 1, left + column, left + width, y, &levels[0][column], PITCH);
    y += advance;
  }
};
