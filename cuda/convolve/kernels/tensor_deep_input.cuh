/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Brings a strip of 16-bit samples to shared memory, 16 rows at a time, with its borders. On the
 * way it separates the channels, and the low bytes from the high ones.
 *
 * Taps of two bytes take levels at the top of their words, as P010 has them. Taps of three take
 * them at the bottom. */
#pragma once

#include "cuda/convolve/kernels/tensor_deep_context.cuh"

constexpr int WARP_ROWS = TILE / SEP_TENSOR_WARPS;

/* Where in a stage a warp keeps its row r. At this spacing its stores miss each other's banks. */
DEVICE constexpr int
place_of (unsigned warp, unsigned r)
{
  return warp / 2 * 8 + warp % 2 + r % 2 * 4 + r / 2 * 2;
}

/* Which of a step's rows lies at this place of a stage. */
DEVICE int
row_at (unsigned place)
{
  return sep_interleave_halves (place / 8, place % 8);
}

/* Two words as the row pass takes them, but for stray low bits. One with stray high bits counts as
 * full scale. */
DEVICE uint32_t
align_levels (uint32_t words, int bytes, const SepCombine &rule)
{
  const uint32_t limits = rule.max_level * 0x10001U;

  if (rule.shift > 0)
    return bytes == 2 ? words : words >> rule.shift & limits;
  return __vminu2 (words, limits) << (bytes == 2 ? __clz (limits) : 0);
}

/* Calls keep what few steps need out of each shape's code. */
__device__ __noinline__ static int
find_stand_in (SepBorder border, int position, int size)
{
  return sep_border_index (border, position, size);
}

/* Works out where the border's samples come from, for the window that begins at pixel `left`.
 * Returns how many there are in a row. */
DEVICE int
list_border_samples (const BlockRegion &block, SepDeepShape shape, int left)
{
  const int window = sep_deep_window (shape);
  const int width = block.plane.layout.channels[0].width;
  const int radius = sep_launch_taps_radius (&block.patch.row_taps[0]);
  const int before = sep_clamp (-left, 0, radius);
  const int count = before + sep_clamp (left + window - width, 0, radius);
  auto *list = shared_part<SepDeepBorderSample> (sep_deep_shared (shape).border_samples);

#pragma unroll 1
  for (int i = threadIdx.x; i < count; i += SEP_TENSOR_THREADS) {
    const int x = i - before + (i < before ? 0 : width);
    const int source = find_stand_in (block.launch.border, x, width);

#pragma unroll 1
    for (int channel = 0; channel < shape.n_channels; channel++) {
      const int origin = channel * window - left;

      list[channel * count + i] = { origin + x,
        source < 0                                ? -1
            : (unsigned) (source - left) < window ? origin + source
                                                  : -2 - (source * shape.n_channels + channel) };
    }
  }
  return count * shape.n_channels;
}

/* For the window that begins at pixel `left`. */
DEVICE void
describe_reader (const BlockRegion &block, SepDeepShape shape, int left)
{
  const int place = place_of (warp_index (), lane_index () / ROW_THREADS);
  const int own = threadIdx.x % ROW_THREADS * VECTOR;
  const int first = left * shape.n_channels + own;
  const int end =
      min ((left + sep_deep_window (shape)) * shape.n_channels, block.plane.layout.row_samples);
  const auto vectors_before = [&] (int sample) {
    return 2U << sep_divide_up (max (sample - first, 0), TURN);
  };
  /* The first rows are on their way while the block starts. A thread takes 128 bytes. */
  const int x = first + own * (ROW_THREADS - 1);
  const int y = block.top - sep_tensor_radius (shape.k_steps) + place;

  if ((unsigned) x < end && (unsigned) y < block.field_height)
    prefetch ((const uint16_t *) block.input_row (y) + x);
  context ().readers[threadIdx.x] = { (const uint4 *) ((const uint16_t *) block.input + first),
    (uint16_t) (vectors_before (end) - vectors_before (0)),
    (uint16_t) (place * sep_deep_pitch (shape) + sep_deep_pixel (shape, own)), row_at (place) };
}

/* Sets a border sample that is black or lies outside the window, in the warp's rows of the step
 * that begins at row `top`. The first of those is at offset `to`. */
__device__ __noinline__ static void
fetch_border_sample (
    SepBorder border, int bytes, int top, int source, int channel, int to, int pitch)
{
  const Context &own = context ();
  uint32_t words[WARP_ROWS];

#pragma unroll
  for (int r = 0; r < WARP_ROWS; r++) {
    int y = top + row_at (place_of (warp_index (), r));

    if ((unsigned) y >= own.height)
      y = find_stand_in (border, y, own.height);
    words[r] = source == -1 ? own.rule.colour[channel] << own.rule.shift
                            : __ldg (row_address (own.source - 2 - source, y, own.input.step));
  }
#pragma unroll
  for (int r = 0; r < WARP_ROWS; r++) {
    const uint32_t word = align_levels (words[r], bytes, own.rule);
    uint8_t *low = shared_part<uint8_t> (to + place_of (0, r) * pitch);

    low[0] = bytes == 2 ? word & own.input.low_mask : word;
    low[TILE * pitch] = word >> 8;
  }
}

/* A step's vectors wait in registers while the step before it is filtered. */
template <int BYTES, int K_STEPS, int CHANNELS>
class DeepReader
{
public:
  static constexpr int WINDOW = sep_deep_window ({ BYTES, K_STEPS, CHANNELS });
  static constexpr int PITCH = sep_deep_pitch ({ BYTES, K_STEPS, CHANNELS });

  /* Where the pipeline stage for the 16 rows from `top` down begins in shared memory. */
  static DEVICE int stage (int top)
  {
    return SHARED.stages + (top & TILE) * 2 * PITCH;
  }

private:
  static constexpr SepDeepShared SHARED = sep_deep_shared ({ BYTES, K_STEPS, CHANNELS });
  static constexpr int VECTORS = sep_divide_up (WINDOW * CHANNELS, TURN);

  const SepBorder border;
  const SharedView &view;
  uint4 vectors[VECTORS] = {};
  Context::Reader own;
  Context::Input input;
  int y; /* the thread's next row */

  /* For rows beyond the picture, and for words that store () cannot take as they are. */
  DEVICE void mend ()
  {
    const SepCombine rule = context ().rule;
    const unsigned height = context ().height;
    const auto align = [&] () {
      for (uint4 &v : vectors)
        v = make_uint4 (align_levels (v.x, BYTES, rule), align_levels (v.y, BYTES, rule),
            align_levels (v.z, BYTES, rule), align_levels (v.w, BYTES, rule));
    };

    if (border == SEP_BORDER_BLACK && y - TILE >= height) {
      const uint32_t front = (rule.colour[0] | rule.colour[1] << 16) << rule.shift;
      const uint32_t back = (rule.colour[2] | rule.colour[3] << 16) << rule.shift;

      for (uint4 &vector : vectors)
        vector = make_uint4 (front, back, front, back);
    }
    /* Apart, so that each has only its half of align_levels (). */
    if (rule.shift > 0)
      align ();
    else if (rule.max_level < UINT16_MAX)
      align ();
    if (y >= height)
      y = max (find_stand_in (border, y, height), 0);
  }

  /* Stores a vector's low bytes at `to`, and its high bytes 16 rows below. */
  DEVICE void scatter (const uint4 &v, uint8_t *to) const
  {
#pragma unroll
    for (int i = 0; i < 2 * CHANNELS; i++) {
      const int byte = i % 2, c = i / 2;
      const uint32_t mask = BYTES == 2 && byte == 0 ? input.low_mask : ~0U;
      uint8_t *place = to + byte * TILE * PITCH + c * WINDOW;

      if constexpr (CHANNELS == 1)
        *(uint2 *) place = make_uint2 (__byte_perm (v.x, v.y, 0x6420 + 0x1111 * byte) & mask,
            __byte_perm (v.z, v.w, 0x6420 + 0x1111 * byte) & mask);
      else if constexpr (CHANNELS == 2)
        *(uint32_t *) place = mask &
            __byte_perm (__byte_perm (v.x, v.y, c ? 0x7362 : 0x5140),
                __byte_perm (v.z, v.w, c ? 0x7362 : 0x5140), byte ? 0x7632 : 0x5410);
      else
        *(uint16_t *) place =
            mask & __byte_perm (c < 2 ? v.x : v.y, c < 2 ? v.z : v.w, 0x40 + 0x11 * (i % 4));
    }
  }

public:
  DEVICE DeepReader (SepBorder rule, const SharedView &shared) : border (rule), view (shared)
  {
  }

  /* Comes before advance () with the same `top`, and needs no barrier. */
  DEVICE void prepare (int top)
  {
    own = view.reader ();
    input = view.input ();
    y = top + TILE + own.row;
    if (y - TILE >= input.plain_rows)
      mend ();
  }

  /* Puts the loaded rows, which begin at `top`, into their stage. If there are `more`, it starts
   * loading the next 16. */
  DEVICE void advance (int top, bool more)
  {
    const uint4 *row = row_address (own.column, y, input.step);
    const unsigned wanted = more ? own.inside : 0;

#pragma unroll
    for (int v = 0; v < VECTORS; v++)
      if ((v + 1) * TURN <= WINDOW * CHANNELS || own.inside & 2 << v)
        scatter (vectors[v], view.base + (stage (top) + own.place + v * TURN / CHANNELS));
        /* Streaming leaves the kernel's code in L2 for the next frame. But small radii often
         * sharpen, which reads the rows again. */
#pragma unroll
    for (int v = 0; v < VECTORS; v++)
      load_if<(K_STEPS > 1)> (wanted & 2 << v, row + v * ROW_THREADS, vectors[v]);
  }

  /* Comes after it, and sets the samples beyond the picture in the warp's rows. */
  DEVICE void fill_border (int top) const
  {
    if (input.n_border_samples == 0)
      return;

    const unsigned thread = unhoisted (threadIdx.x);
    const int first_row = stage (top) + place_of (thread / SEP_WARP_SIZE, 0) * PITCH;
    const auto at = [&] (int place, int i) -> uint8_t & {
      return view.base[first_row + place + (i % 2 * TILE + place_of (0, i / 2)) * PITCH];
    };

    __syncwarp ();
#pragma unroll 1
    for (int s = thread % SEP_WARP_SIZE; s < input.n_border_samples; s += SEP_WARP_SIZE) {
      const auto [place, source] = ((SepDeepBorderSample *) (view.base + SHARED.border_samples))[s];
      uint8_t bytes[2 * WARP_ROWS];

      if (source < 0) {
        fetch_border_sample (
            border, BYTES, top, source, (unsigned) place / WINDOW, first_row + place, PITCH);
        continue;
      }
#pragma unroll
      for (int i = 0; i < 2 * WARP_ROWS; i++)
        bytes[i] = at (source, i);
#pragma unroll
      for (int i = 0; i < 2 * WARP_ROWS; i++)
        at (place, i) = bytes[i];
    }
  }
};
