/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The filter pass. A thread block moves a tile's past into shared memory, each thread filters one
 * block in its registers, and the four blocks over each cell add up. */
#pragma once

#include "cuda/kernels/denoise_threads.cuh"
#include "filter/denoise-block.h"

/* The samples under a tile's blocks, from one cell above and to the left of the tile. */
constexpr int REGION_COLUMNS = SEP_FILTER_COLUMNS + 1, REGION_ROWS = SEP_FILTER_ROWS + 1;
constexpr int REGION_WIDTH = REGION_COLUMNS * SEP_CELL, REGION_HEIGHT = REGION_ROWS * SEP_CELL;

struct alignas (16) Region {
  float now[REGION_HEIGHT][REGION_WIDTH], past[REGION_HEIGHT][REGION_WIDTH];
};

struct alignas (16) Quad {
  float at[SEP_CELL];
};

/* The lower cells of all blocks, on their way to the threads below. */
struct Overlap {
  Quad output[SEP_CELL][SEP_FILTER_THREADS], mean[SEP_CELL][SEP_FILTER_THREADS];
};

union Tile {
  Region region;
  Overlap overlap;
};

struct alignas (16) Scales {
  float whiten[SEP_BLOCK_AREA], colour[SEP_BLOCK_AREA];
};

static DEVICE Quad &
quad_at (float *first)
{
  return *reinterpret_cast<Quad *> (first);
}

/* Reads a cell of the last mean from where it was. */
static DEVICE void
move_cell (
    const SepDenoiseChannel &channel, SepVector vector, int left, int top, Quad (&cell)[SEP_CELL])
{
  constexpr int SIDE = SEP_CELL + SEP_SHIFT_TAPS - 1;
  const SepShift across = sep_shift_for (vector.x, channel.x_shift);
  const SepShift down = sep_shift_for (vector.y, channel.y_shift);
  const int first = left + across.first;
  float window[SIDE][SIDE], rows[SIDE][SEP_CELL];
  const auto row = [&] (int y) {
    return channel.last_mean +
        sep_clamp (top + down.first + y, 0, channel.height - 1) * channel.pitch;
  };

  /* Away from the edges, a row's samples share one address. */
  if (first >= 0 && first + SIDE <= channel.width) {
#pragma unroll
    for (int i = 0; i < SIDE * SIDE; i++)
      window[i / SIDE][i % SIDE] = __ldg (row (i / SIDE) + first + i % SIDE);
  } else {
#pragma unroll
    for (int i = 0; i < SIDE * SIDE; i++)
      window[i / SIDE][i % SIDE] =
          __ldg (row (i / SIDE) + sep_clamp (first + i % SIDE, 0, channel.width - 1));
  }

#pragma unroll
  for (int x = 0; x < SEP_CELL; x++) {
#pragma unroll
    for (int y = 0; y < SIDE; y++)
      rows[y][x] = sep_shift_apply (
          &across, window[y][x], window[y][x + 1], window[y][x + 2], window[y][x + 3]);
#pragma unroll
    for (int y = 0; y < SEP_CELL; y++)
      cell[y].at[x] =
          sep_shift_apply (&down, rows[y][x], rows[y + 1][x], rows[y + 2][x], rows[y + 3][x]);
  }
}

/* Fills the region wherever it lies in the picture. `origin` is its first sample. */
static DEVICE void
load_region (const SepDenoiseField &field, const SepDenoiseChannel &channel, SepOffset origin,
    bool has_past, Region &region)
{
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < REGION_COLUMNS * REGION_ROWS; i += SEP_FILTER_THREADS) {
    const int x = i % REGION_COLUMNS * SEP_CELL, y = i / REGION_COLUMNS * SEP_CELL;
    const int left = origin.x + x, top = origin.y + y;
    uint2 pairs[SEP_CELL];
    Quad past[SEP_CELL];

    if (left < 0 || left >= channel.width || top < 0 || top >= channel.height)
      continue;

    const SepVector vector = sep_motion_at (&field, &channel, left, top);

#pragma unroll
    for (int k = 0; k < SEP_CELL; k++)
      pairs[k] = *reinterpret_cast<const uint2 *> (
          channel.samples + min (top + k, channel.height - 1) * channel.pitch + left);
    if (has_past)
      move_cell (channel, vector, left, top, past);
#pragma unroll
    for (int k = 0; k < SEP_CELL; k++) {
      const Quad now = { { (pairs[k].x & 0xFFFF) * SEP_SAMPLE_UNIT,
          (pairs[k].x >> 16) * SEP_SAMPLE_UNIT, (pairs[k].y & 0xFFFF) * SEP_SAMPLE_UNIT,
          (pairs[k].y >> 16) * SEP_SAMPLE_UNIT } };

      /* Without a past, the input stands in for it. */
      if (!has_past)
        past[k] = now;
      quad_at (&region.now[y + k][x]) = now;
      quad_at (&region.past[y + k][x]) = past[k];
    }
  }
}

/* Fills the region's columns beside the picture, and then its rows above and below. */
static DEVICE void
mirror_region (const SepDenoiseChannel &channel, SepOffset origin, Region &region)
{
  /* Blocks reach one cell before the picture, and less than two beyond it. */
  constexpr int BAND = 3 * SEP_CELL;
  const auto outside = [] (int i, int size) { return i - SEP_CELL + (i < SEP_CELL ? 0 : size); };

  if (origin.x < 0 || origin.x + REGION_WIDTH > channel.width) {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < BAND * REGION_HEIGHT; i += SEP_FILTER_THREADS) {
      const int x = outside (i % BAND, channel.width) - origin.x, y = i / BAND;
      const int source = sep_block_mirror (origin.x + x, channel.width) - origin.x;

      if (x >= 0 && x < REGION_WIDTH) {
        region.now[y][x] = region.now[y][source];
        region.past[y][x] = region.past[y][source];
      }
    }
    __syncthreads ();
  }
  if (origin.y < 0 || origin.y + REGION_HEIGHT > channel.height) {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < BAND * REGION_COLUMNS; i += SEP_FILTER_THREADS) {
      const int x = i % REGION_COLUMNS * SEP_CELL;
      const int y = outside (i / REGION_COLUMNS, channel.height) - origin.y;
      const int source = sep_block_mirror (origin.y + y, channel.height) - origin.y;

      if (y >= 0 && y < REGION_HEIGHT) {
        quad_at (&region.now[y][x]) = quad_at (&region.now[source][x]);
        quad_at (&region.past[y][x]) = quad_at (&region.past[source][x]);
      }
    }
    __syncthreads ();
  }
}

static DEVICE void
load_block (float (&block)[SEP_BLOCK_AREA], float (*rows)[REGION_WIDTH], int left)
{
#pragma unroll
  for (int i = 0; i < SEP_BLOCK_AREA; i += SEP_CELL) {
    const Quad quad = quad_at (&rows[i / SEP_BLOCK][left + i % SEP_BLOCK]);

#pragma unroll
    for (int x = 0; x < SEP_CELL; x++)
      block[i + x] = quad.at[x];
  }
}

/* Adds row y of the next thread's block and of this one's, where they overlap. */
static DEVICE Quad
overlap_across (Quad sum, const float (&block)[SEP_BLOCK_AREA], int y)
{
#pragma unroll
  for (int x = 0; x < SEP_CELL; x++) {
    const float *own = &block[y * SEP_BLOCK + x];

    sum.at[x] = sep_block_overlap (sum.at[x], __shfl_down_sync (ALL_LANES, own[0], 1), x, y);
    sum.at[x] = sep_block_overlap (sum.at[x], own[SEP_CELL], SEP_CELL + x, y);
  }
  return sum;
}

/* Stores the first `count` samples of a cell's row. */
static DEVICE void
store_output (const SepDenoiseField &field, const SepDenoiseChannel &channel, int left, int y,
    int count, const Quad &levels)
{
  uint8_t *to = channel.output + y * channel.output_stride + left * channel.step;
  int bytes[SEP_CELL];

#pragma unroll
  for (int x = 0; x < SEP_CELL; x++)
    bytes[x] = sep_denoise_word (levels.at[x], 8, 0);
  if (&channel == field.channels)
    *reinterpret_cast<unsigned *> (field.reference + y * field.guide_pitch + left) =
        pack_bytes (bytes);
  if (!channel.output)
    return;

  if (channel.step == 1 && count >= SEP_CELL) {
    *reinterpret_cast<unsigned *> (to) = pack_bytes (bytes);
  } else if (field.sample_bytes == 1) {
#pragma unroll
    for (int x = 0; x < SEP_CELL; x++)
      if (x < count)
        to[x * channel.step] = bytes[x];
  } else {
#pragma unroll
    for (int x = 0; x < SEP_CELL; x++)
      if (x < count)
        *reinterpret_cast<uint16_t *> (to + x * channel.step) =
            sep_denoise_word (levels.at[x], field.depth, field.shift);
  }
}

/* Each thread completes and stores the cell under the upper right quarter of its block. */
static DEVICE void
finish_cells (const SepDenoiseField &field, const SepDenoiseChannel &channel, int column, int row,
    const float (&output)[SEP_BLOCK_AREA], const float (&mean)[SEP_BLOCK_AREA], Overlap &overlap)
{
  const int left = column * SEP_CELL, top = (row - 1) * SEP_CELL;
  const int above = (threadIdx.x + SEP_FILTER_THREADS - SEP_FILTER_COLUMNS) % SEP_FILTER_THREADS;
  const bool is_complete = threadIdx.x >= SEP_FILTER_COLUMNS &&
      threadIdx.x % SEP_FILTER_COLUMNS < SEP_FILTER_COLUMNS - 1;
  Quad outputs[SEP_CELL], means[SEP_CELL];

#pragma unroll
  for (int y = 0; y < SEP_CELL; y++) {
    overlap.output[y][threadIdx.x] = overlap_across ({}, output, SEP_CELL + y);
    overlap.mean[y][threadIdx.x] = overlap_across ({}, mean, SEP_CELL + y);
  }
  __syncthreads ();
#pragma unroll
  for (int y = 0; y < SEP_CELL; y++) {
    outputs[y] = overlap_across (overlap.output[y][above], output, y);
    means[y] = overlap_across (overlap.mean[y][above], mean, y);
  }

  if (!is_complete || left >= channel.width)
    return;
#pragma unroll
  for (int y = 0; y < SEP_CELL && top + y < channel.height; y++) {
    quad_at (channel.mean + (top + y) * channel.pitch + left) = means[y];
    store_output (field, channel, left, top + y, channel.width - left, outputs[y]);
  }
}

static DEVICE void
filter (const SepDenoiseField &field, Place place)
{
  __shared__ Tile tile;
  __shared__ Scales scales;
  const SepDenoiseChannel &channel = field.channels[place.channel];
  const int x = threadIdx.x % SEP_FILTER_COLUMNS, y = threadIdx.x / SEP_FILTER_COLUMNS;
  const int column = place.column * (SEP_FILTER_COLUMNS - 1) + x;
  const int row = place.row * (SEP_FILTER_ROWS - 1) + y;
  const SepOffset origin = { (column - x - 1) * SEP_CELL, (row - y - 1) * SEP_CELL };
  const bool has_past = sep_denoise_has_past (&field);
  const SepBlockState state = sep_block_past (&field, &channel, has_past, column, row);
  SepBlocks blocks = { sep_block_noise (&field, &channel, channel.model, column, row),
    state.variance, state.drift };
  SepBlockRule rule = sep_block_rule (&field, channel.model, has_past);
  float now[SEP_BLOCK_AREA], past[SEP_BLOCK_AREA];

  if (threadIdx.x < SEP_BLOCK_AREA) {
    scales.whiten[threadIdx.x] = rule.whiten[threadIdx.x];
    scales.colour[threadIdx.x] = rule.colour[threadIdx.x];
  }
  rule.whiten = scales.whiten;
  rule.colour = scales.colour;
  load_region (field, channel, origin, has_past, tile.region);
  __syncthreads ();
  mirror_region (channel, origin, tile.region);
  load_block (now, &tile.region.now[y * SEP_CELL], x * SEP_CELL);
  load_block (past, &tile.region.past[y * SEP_CELL], x * SEP_CELL);
  __syncthreads ();

  /* A block beyond the picture works on leftovers, and reaches no sample that is stored. */
  sep_block_filter (&rule, &blocks, now, past);

  /* A block that two tiles share is stored by the later one. */
  if (column < channel.block_columns && row < channel.block_rows &&
      (x < SEP_FILTER_COLUMNS - 1 || column == channel.block_columns - 1) &&
      (y < SEP_FILTER_ROWS - 1 || row == channel.block_rows - 1))
    channel.states[row * channel.block_columns + column] = { blocks.variance, blocks.drift };

  finish_cells (field, channel, column, row, now, past, tile.overlap);
}
