/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Brings a strip of 16-bit samples to shared memory, 16 rows at a time, with its borders. On the
 * way it separates the channels, and the low bytes from the high ones. */
#pragma once

#include "cuda/convolve/kernels/tensor_deep.h"
#include "cuda/convolve/kernels/tensor_tiles.cuh"

extern __shared__ uint4 deep_shared[];

/* A thread keeps to one of the 16 rows. Its vectors wait in registers for a whole step, except for
 * the last ones of the widest windows, which are loaded when they are needed. Its part of shared
 * memory begins at byte OFFSET. */
template <int CHANNELS, int K_STEPS, int OFFSET>
class DeepReader
{
public:
  static constexpr int WINDOW = sep_deep_window (CHANNELS, K_STEPS);
  static constexpr int PITCH = sep_deep_pitch (CHANNELS, K_STEPS);

private:
  static constexpr int VECTOR = 8; /* samples */
  static constexpr int ROW_THREADS = SEP_TENSOR_THREADS / TILE;
  static constexpr int STRIDE = ROW_THREADS * VECTOR;
  static constexpr int VECTORS = sep_divide_up (WINDOW * CHANNELS, STRIDE);
  /* Before Hopper, the widest kernel has registers for only one. */
  static constexpr int MAX_PREFETCHED = __CUDA_ARCH__ < 900 && K_STEPS > 4 ? 1
      : K_STEPS > (CHANNELS < 4 ? 4 : 1)                                   ? 4
                                                                           : 6;
  static constexpr int PREFETCHED = VECTORS < MAX_PREFETCHED ? VECTORS : MAX_PREFETCHED;

  const BlockRegion &block;
  const int left; /* the window's first pixel */
  const int first; /* the thread's first sample in a row of the plane */
  const unsigned end; /* the sample at which the window or the row ends */
  int n_beyond; /* the samples of a row of the window that the border makes up */
  uint4 vectors[PREFETCHED] = {};

  /* The picture's row for one of a stage's 16 places, or -1 for black. */
  DEVICE int source_row (int step, unsigned place) const
  {
    const int y = block.top - sep_tensor_radius (K_STEPS) + step * TILE +
        sep_interleave_halves (place / 8, place % 8);

    if ((unsigned) y < block.field_height)
      return y;
    return sep_border_index (block.launch.border, y, unhoisted (block.field_height));
  }

  /* Loads the thread's vectors from `index` on, as far as they lie in the picture. */
  template <int N>
  DEVICE void load (int step, int index, uint4 (&to)[N]) const
  {
    const int i = first + index * STRIDE;
    const int y = source_row (step, threadIdx.x / ROW_THREADS);

    if (y < 0) {
      const auto pair = [&] (int c) -> uint32_t {
        const SepChannel *channels = block.plane.layout.channels;

        return (channels[c % CHANNELS].black | channels[(c + 1) % CHANNELS].black << 16)
            << block.plane.combine.shift;
      };

      for (uint4 &vector : to)
        vector = make_uint4 (pair (0), pair (2), pair (0), pair (2));
      return;
    }

    const uint16_t *row = (const uint16_t *) block.input_row (y) + i;

#pragma unroll
    for (int v = 0; v < N; v++)
      if ((unsigned) (i + v * STRIDE) < end)
        to[v] = __ldg ((const uint4 *) (row + v * STRIDE));
  }

  /* sep_deep_sample () on each word. */
  template <int N>
  DEVICE void make_levels (uint4 (&words)[N]) const
  {
    const int shift = block.plane.combine.shift;
    const uint32_t limits = block.plane.combine.max_level * 0x10001U;

    if (shift > 0) {
      for (uint4 &v : words)
        v = make_uint4 (v.x >> shift & limits, v.y >> shift & limits, v.z >> shift & limits,
            v.w >> shift & limits);
    } else if (limits != ~0U) {
      for (uint4 &v : words)
        v = make_uint4 (__vminu2 (v.x, limits), __vminu2 (v.y, limits), __vminu2 (v.z, limits),
            __vminu2 (v.w, limits));
    }
  }

  /* Stores the thread's vectors from `index` on. */
  template <int N>
  DEVICE void scatter (int index, uint4 (&words)[N], uint8_t *to_stage) const
  {
    const int own = threadIdx.x % ROW_THREADS * VECTOR;
    uint8_t *row = to_stage + (threadIdx.x / ROW_THREADS * PITCH + own / CHANNELS);

    make_levels (words);
#pragma unroll
    for (int i = 0; i < 2 * N; i++) {
      const int v = i / 2, byte = i % 2, sample = (index + v) * STRIDE;
      const uint32_t front = __byte_perm (words[v].x, words[v].y, 0x6420 + 0x1111 * byte);
      const uint32_t back = __byte_perm (words[v].z, words[v].w, 0x6420 + 0x1111 * byte);
      uint8_t *to = row + byte * TILE * PITCH + sample / CHANNELS;

      if (sample + STRIDE > WINDOW * CHANNELS && sample + own >= WINDOW * CHANNELS)
        continue;
#pragma unroll
      for (int c = 0; c < CHANNELS; c++) {
        if constexpr (CHANNELS == 1)
          *(uint2 *) to = make_uint2 (front, back);
        else if constexpr (CHANNELS == 2)
          *(uint32_t *) (to + c * WINDOW) = __byte_perm (front, back, 0x6420 + 0x1111 * c);
        else
          *(uint16_t *) (to + c * WINDOW) = __byte_perm (front, back, 0x40 + 0x11 * c);
      }
    }
  }

  static DEVICE SepDeepBorderSample *border_samples ()
  {
    return (SepDeepBorderSample *) ((uint8_t *) deep_shared + OFFSET);
  }

  /* Sets the samples beyond the picture in the warp's rows, from the stage itself where it can. */
  DEVICE void fill_border (int step) const
  {
    constexpr int ROWS = TILE / SEP_TENSOR_WARPS;
    const int thread = unhoisted (threadIdx.x);
    const int first_row = thread / SEP_WARP_SIZE * ROWS;
    uint8_t *low = stage (step) + first_row * PITCH;
    uint8_t *high = low + TILE * PITCH;
    const int own_row = source_row (step, thread / ROW_THREADS);
    int rows[ROWS];

#pragma unroll
    for (int r = 0; r < ROWS; r++)
      rows[r] = __shfl_sync (ALL_LANES, own_row, r * ROW_THREADS);
#pragma unroll 1
    for (int i = thread % SEP_WARP_SIZE; i < n_beyond; i += SEP_WARP_SIZE) {
      const SepDeepBorderSample sample = border_samples ()[i];
      int levels[ROWS];

      if (sample.source >= 0) {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
          levels[r] = low[r * PITCH + sample.source] | high[r * PITCH + sample.source] << 8;
      } else if (sample.source == -1) {
        for (int &level : levels)
          level = block.plane.layout.channels[sample.place / WINDOW].black;
      } else {
        const SepCombine &combine = block.plane.combine;

#pragma unroll
        for (int r = 0; r < ROWS; r++)
          levels[r] = ((const uint16_t *) block.input_row (rows[r]))[-2 - sample.source];
        for (int &level : levels)
          level = sep_deep_sample (level >> combine.shift, combine.max_level);
      }
#pragma unroll
      for (int r = 0; r < ROWS; r++) {
        low[r * PITCH + sample.place] = levels[r];
        high[r * PITCH + sample.place] = levels[r] >> 8;
      }
    }
  }

public:
  /* For the strip that begins at this sample, from the block's halo down. */
  DEVICE DeepReader (const BlockRegion &work, unsigned strip_left)
      : block (work), left (strip_left / CHANNELS - sep_tensor_radius (K_STEPS)),
        first (left * CHANNELS + threadIdx.x % ROW_THREADS * VECTOR),
        end (min ((left + WINDOW) * CHANNELS, work.plane.layout.row_samples))
  {
  }

  /* Starts loading a step's 16 rows. */
  DEVICE void prefetch_rows (int step)
  {
    load (step, 0, vectors);
  }

  /* Works out once where the border's samples come from. A barrier must follow. */
  DEVICE void list_border_samples ()
  {
    const int width = block.plane.layout.channels[0].width;
    const int radius = sep_launch_taps_radius (&block.patch.row_taps[0]);
    const int before = sep_clamp (-left, 0, radius);

    n_beyond = (before + sep_clamp (left + WINDOW - width, 0, radius)) * CHANNELS;
#pragma unroll 1
    for (int i = threadIdx.x; i < n_beyond; i += SEP_TENSOR_THREADS) {
      const int channel = i % CHANNELS;
      const int x = i / CHANNELS - before + (i / CHANNELS < before ? 0 : width);
      const int source = sep_border_index (block.launch.border, x, width);
      const int origin = channel * WINDOW - left;

      border_samples ()[i] = { origin + x,
        source < 0                                ? -1
            : (unsigned) (source - left) < WINDOW ? origin + source
                                                  : -2 - (source * CHANNELS + channel) };
    }
  }

  /* The pipeline stage of a step. */
  static DEVICE uint8_t *stage (int step)
  {
    return (uint8_t *) deep_shared +
        (OFFSET + sep_deep_border_bytes (CHANNELS, K_STEPS) + (step & 1) * 2 * TILE * PITCH);
  }

  /* Puts the prefetched rows into the step's stage. */
  DEVICE void store (int step)
  {
    scatter (0, vectors, stage (step));
#pragma unroll 1
    for (int index = PREFETCHED; index < VECTORS; index += PREFETCHED) {
      load (step, index, vectors);
      scatter (index, vectors, stage (step));
    }
    if (n_beyond > 0) {
      __syncwarp ();
      fill_border (step);
    }
  }
};
