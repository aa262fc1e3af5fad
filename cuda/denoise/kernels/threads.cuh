/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the denoiser's threads find their work, and add up their results. */
#pragma once

#include "cuda/denoise/kernels/denoise.h"

#define DEVICE __device__ __forceinline__

#define FOR_CELL(x, y) \
  SEP_UNROLL for (int y = 0; y < SEP_CELL; y++) SEP_UNROLL for (int x = 0; x < SEP_CELL; x++)

constexpr unsigned ALL_LANES = 0xFFFFFFFF;

/* A thread block's position in its channel's grid. */
struct Place {
  int channel, column, row;
};

static DEVICE Place
find_place (const SepDenoiseLaunch &launch)
{
  unsigned index = blockIdx.x;
  int channel = 0;

#pragma unroll
  for (int i = 0; i < SEP_DENOISE_CHANNELS - 1; i++) {
    const unsigned count = launch.grids[i].columns * launch.grids[i].rows;

    if (channel == i && index >= count) {
      index -= count;
      channel++;
    }
  }

  const unsigned columns = launch.grids[channel].columns;

  return { channel, int (index % columns), int (index / columns) };
}

/* The first sample of this thread's cell, where each thread has one. */
static DEVICE SepOffset
find_cell (Place place)
{
  return { int (place.column * SEP_CELL_COLUMNS + threadIdx.x % SEP_CELL_COLUMNS) * SEP_CELL,
    int (place.row * SEP_CELL_ROWS + threadIdx.x / SEP_CELL_COLUMNS) * SEP_CELL };
}

/* One row of a cell. */
struct alignas (16) Quad {
  float at[SEP_CELL];
};

static DEVICE Quad &
quad_at (float *first)
{
  return *reinterpret_cast<Quad *> (first);
}

/* Gives each member of a group the total. The whole warp must call it. */
template <typename Number>
static DEVICE Number
group_sum (Number value)
{
#pragma unroll
  for (int distance = 1; distance < SEP_GROUP_SIZE; distance *= 2)
    value += __shfl_xor_sync (ALL_LANES, value, distance);
  return value;
}

static DEVICE unsigned
pack_bytes (const int (&bytes)[4])
{
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | unsigned (bytes[3]) << 24;
}
