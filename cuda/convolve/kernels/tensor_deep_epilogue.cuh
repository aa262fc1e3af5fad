/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The epilogue for deep samples: turns a warp's column totals into words of the frame. Where that
 * takes more than rounding, they go through shared memory to one function for all shapes. */
#pragma once

#include "cuda/convolve/kernels/tensor_deep_context.cuh"

/* A thread's row of the 16 whose totals wait in shared memory to be combined with the input. */
struct TotalsRow {
  int y;
  int first; /* the thread's first sample in the plane's row */
  const uint32_t *totals; /* from there on */
  int shift; /* their fractional bits */

  DEVICE float level (uint32_t total, int max_level) const
  {
    const SepDeepPass pass = { .shift = shift, .bias = -(1 << (shift - 1)) }; /* has the rounding */

    return sep_deep_level (&pass, max_level, total);
  }
};

constexpr int MAX_TURNS = 4; /* in the widest strip */

/* Sets of a thread's vectors in such a row, with a bit for each turn. */
struct Turns {
  unsigned alike; /* covered wholly or not at all */
  unsigned covered;
  unsigned mixed;
};

DEVICE int
plane_row (const Context::Area &area, const TotalsRow &row)
{
  return row.y * area.n_fields + area.field;
}

DEVICE SepBin
find_bin (const Context::Area &area, const TotalsRow &row, int i)
{
  return sep_cover_bin (&area.cover, i >> area.channel_shift << area.x_shift,
      plane_row (area, row) << context ().rule.y_shift);
}

DEVICE Turns
classify (const TotalsRow &row, int width)
{
  const Context::Area &area = context ().area;
  const SepCombine &rule = context ().rule;
  const int right = min (context ().left + width, area.right);
  Turns turns = {};

#pragma unroll 1
  for (int i = row.first, bit = 1; i < right; i += TURN, bit *= 2) {
    const int group = rule.area == SEP_AREA_WHOLE ? SEP_GROUP_NONE
        : area.cover.mask.data                    ? SEP_GROUP_MIXED
                                                  : find_bin (area, row, i).group;

    if (group == SEP_GROUP_MIXED || i < area.left || i + VECTOR > right)
      turns.mixed |= bit;
    else if (!rule.divided || group == area.group)
      turns.alike |= bit;
    if ((rule.area == SEP_AREA_INSIDE) == (group >= 0))
      turns.covered |= bit;
  }
  return turns;
}

/* Writes the vector that begins at sample `start`, one sample at a time. */
DEVICE void
write_mixed (const TotalsRow &row, int start)
{
  /* Read afresh for each vector, which spares the callers' registers. */
  const Context &own = *shared_part<Context> (unhoisted (0));
  const Context::Area &area = own.area;
  const SepCombine &rule = own.rule;
  const SepBin bin = find_bin (area, row, start);
  const int y = plane_row (area, row);
  uint16_t *output = row_address (own.target, row.y, own.output.step);
  uint4 inputs = __ldg ((const uint4 *) row_address (own.source + start, row.y, own.input.step));

#pragma unroll 1
  for (int i = start; i < min (start + VECTOR, area.right); i++) {
    const int channel = i % SEP_MAX_CHANNELS, x = i >> area.channel_shift;
    const SepNearestBox nearest =
        sep_bin_find_nearest (&area.cover, bin, &rule, area.x_shift, x, y);
    const float mask = sep_mask_at (&area.cover.mask, x, area.width, y, area.height);

    if (i >= area.left && (!rule.divided || nearest.group == area.group))
      output[i] = sep_combine (&rule, channel, inputs.x & 0xFFFF,
          row.level (row.totals[i - row.first], rule.max_level),
          rule.channels >> channel & 1 ? sep_coverage (&rule, nearest.distance, mask) : 0);
    inputs = make_uint4 (__funnelshift_r (inputs.x, inputs.y, 16),
        __funnelshift_r (inputs.y, inputs.z, 16), __funnelshift_r (inputs.z, inputs.w, 16),
        inputs.w >> 16);
  }
}

/* Writes the vectors that are covered alike. `inputs` has each turn's. */
DEVICE void
write_alike (const TotalsRow &row, const SepCombine &rule, Turns turns, uint4 (&inputs)[MAX_TURNS])
{
  auto *to = (uint4 *) row_address (context ().target + row.first, row.y, context ().output.step);
  auto *totals = (const uint4 *) row.totals;

#pragma unroll 1
  for (; turns.alike != 0; turns.alike /= 2, turns.covered /= 2) {
    const unsigned channels = turns.covered & 1 ? rule.channels : 0;
    const auto word = [&] (int c, int input, uint32_t total) {
      const int filtered = sep_combine (&rule, c, input, row.level (total, rule.max_level), 1);

      return channels >> c & 1 ? filtered : input;
    };
    const auto pair = [&] (int c, uint32_t input, uint32_t first, uint32_t second) {
      return __byte_perm (
          word (c, input & 0xFFFF, first), word (c + 1, input >> 16, second), 0x5410);
    };
    const uint4 input = inputs[0], front = totals[0], back = totals[1];

#pragma unroll
    for (int turn = 1; turn < MAX_TURNS; turn++)
      inputs[turn - 1] = inputs[turn];
    stream_out_if_below (0, turns.alike & 1, to,
        { pair (0, input.x, front.x, front.y), pair (2, input.y, front.z, front.w),
            pair (0, input.z, back.x, back.y), pair (2, input.w, back.z, back.w) });
    to += ROW_THREADS;
    totals += 2 * ROW_THREADS;
  }
}

/* For a strip of this width, from row `top` down. Its totals lie in shared memory at `offset`. */
__device__ __noinline__ static void
combine_totals (int width, int top, int bottom, int offset, int shift)
{
  const int r = threadIdx.x / ROW_THREADS, own = threadIdx.x % ROW_THREADS * VECTOR;
  const TotalsRow row = { top + r, context ().left + own,
    shared_part<uint32_t> (offset) + r * sep_deep_totals_pitch (width) + own, shift };
  const unsigned all = (1 << (unsigned) width / TURN) - 1;
  const Turns turns = row.y >= bottom ? Turns{}
      : context ().is_covered         ? Turns{ all, all, 0 }
                                      : classify (row, width);
  auto *from =
      (const uint4 *) row_address (context ().source + row.first, row.y, context ().input.step);
  uint4 inputs[MAX_TURNS] = {};

#pragma unroll
  for (int turn = 0; turn < MAX_TURNS; turn++)
    load_if (turns.alike & 1 << turn, from + turn * ROW_THREADS, inputs[turn]);
  __syncthreads ();

  SepCombine rule = context ().rule;

  /* Apart, so that neither has a branch for each sample. */
  if (rule.sharpen > 0) {
    write_alike (row, rule, turns, inputs);
  } else {
    rule.sharpen = 0;
    write_alike (row, rule, turns, inputs);
  }
#pragma unroll 1
  for (unsigned rest = turns.mixed; rest != 0; rest &= rest - 1)
    write_mixed (row, row.first + (__ffs (rest) - 1) * TURN);
}

/* A row that no step reaches. */
constexpr int FAR_BELOW = 1 << 20;

/* A warp's tiles are first the channels of 16 pixels, and then the next pixels. A lane has four
 * neighbouring pixels in two rows of each. This is its first sample in the strip. */
DEVICE int
first_sample (SepDeepShape shape)
{
  const int tile = warp_index () * sep_deep_warp_tiles (shape);
  const int channel = tile & (shape.n_channels - 1);

  return (tile - channel) * TILE + 4 * quad_member () * shape.n_channels + channel;
}

/* For the strip that begins at sample `left`. */
DEVICE void
describe_writer (const BlockRegion &block, SepDeepShape shape, int left)
{
  const SepCombine &rule = block.plane.combine;
  const int first = left + first_sample (shape);
  const int count = block.patch.right - first;
  const int to_last_pixel =
      max (sep_deep_warp_tiles (shape) - shape.n_channels, 0) * TILE + 3 * shape.n_channels;
  const bool is_whole = count > to_last_pixel;
  const bool takes_words = sep_deep_takes_words (shape, __clz (rule.max_level) - 16, rule.shift);

  context ().writers[threadIdx.x] = { (uint16_t *) block.output + first,
    is_whole ? sep_interleave_halves (0, quad_index ()) : FAR_BELOW,
    is_whole && takes_words ? 0 : max (count, 0) };
}

/* In each of its rows a lane's samples form runs, which it stores with one instruction each. */
template <int BYTES, int K_STEPS, int CHANNELS>
class DeepEpilogue
{
  static constexpr int TILES = sep_deep_warp_tiles ({ BYTES, K_STEPS, CHANNELS });
  static constexpr int OWN_CHANNELS = TILES < CHANNELS ? TILES : CHANNELS;
  static constexpr int SAMPLES = 4 * TILES; /* of a lane in a row */
  static constexpr int RUN = TILES < CHANNELS ? TILES : CHANNELS == 1 ? 4 : 8;
  static constexpr int ROW_SPACING = sep_interleave_halves (1, 0);

  using Totals = uint32_t[TILES][2][4];

  /* A lane's samples are numbered as they lie in a row. This is how far s is from the first. */
  static DEVICE constexpr int offset (int s)
  {
    return (s / OWN_CHANNELS / 4 * TILE + s / OWN_CHANNELS % 4) * CHANNELS + s % OWN_CHANNELS;
  }

  static DEVICE int total (const Totals &totals, int row, int s)
  {
    const int pixel = s / OWN_CHANNELS;

    return totals[pixel / 4 * OWN_CHANNELS + s % OWN_CHANNELS][row][pixel % 4];
  }

  /* For a lane at the patch's end. */
  static DEVICE void store_part (uint16_t *row, const uint32_t (&pairs)[SAMPLES / 2], int count)
  {
#pragma unroll
    for (int s = 0; s < SAMPLES - OWN_CHANNELS; s++)
      if (offset (s - s % OWN_CHANNELS) < count)
        row[offset (s)] = pairs[s / 2] >> 16 * (s % 2);
  }

public:
  /* Writes the 16 rows from `top` down. Their totals are rounded for `shift` fractional bits. */
  static DEVICE void round (
      const SharedView &view, const Totals &totals, int shift, int top, int bottom)
  {
    const auto [column, own_row, count] = view.writer ();
    const auto [step, spare_bits, mask, word_shift] = view.output ();
    uint32_t pairs[2][SAMPLES / 2];

    /* With the level at the top of 16 bits, one instruction clamps two samples. */
#pragma unroll
    for (int i = 0; i < 2 * SAMPLES; i += 2) {
      const int row = i / SAMPLES, s = i % SAMPLES;

      pairs[row][s / 2] = (BYTES == 2 ? mask : ~0U) &
          pack_saturated (total (totals, row, s) >> (shift - spare_bits),
              total (totals, row, s + 1) >> (shift - spare_bits));
    }
    if (count != 0) {
#pragma unroll
      for (int i = 0; i < SAMPLES; i++)
        pairs[i % 2][i / 2] = (pairs[i % 2][i / 2] & mask) >> word_shift;
#pragma unroll
      for (int row = 0; row < 2 && own_row == FAR_BELOW; row++) {
        const int y = top + sep_interleave_halves (row, (unsigned) unhoisted (lane_index ()) / 4);

        store_part (row_address (column, y, step), pairs[row], y < bottom ? count : 0);
      }
    }
#pragma unroll
    for (int i = 0; i < 2 * SAMPLES; i += RUN) {
      const int row = i / SAMPLES, s = i % SAMPLES, y = top + own_row + row * ROW_SPACING;
      uint16_t *to = row_address (column, y, step) + offset (s);

      if constexpr (RUN > 1)
        stream_out_if_below (y, bottom, to, (const uint32_t (&)[RUN / 2]) pairs[row][s / 2]);
      else if (y < bottom)
        *to = pairs[row][s / 2] >> 16 * (s % 2);
    }
  }

  /* The same, but combined with the input. */
  static DEVICE void combine (const Totals &totals, int shift, int top, int bottom)
  {
    constexpr SepDeepShape SHAPE = { BYTES, K_STEPS, CHANNELS };
    constexpr int STRIP = sep_deep_strip_samples (SHAPE), PITCH = sep_deep_totals_pitch (STRIP);
    static_assert (STRIP <= MAX_TURNS * TURN);
    uint32_t *own = shared_part<uint32_t> (sep_deep_shared (SHAPE).totals) +
        sep_interleave_halves (0, quad_index ()) * PITCH + first_sample (SHAPE);

#pragma unroll
    for (int i = 0; i < 2 * SAMPLES; i++)
      own[i / SAMPLES * ROW_SPACING * PITCH + offset (i % SAMPLES)] =
          total (totals, i / SAMPLES, i % SAMPLES);
    combine_totals (STRIP, top, bottom, sep_deep_shared (SHAPE).totals, shift);
  }
};
