/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The filter pass. A thread block loads a tile into shared memory, each thread filters one
 * block in its registers, and the four blocks over each cell add up. */
#pragma once

#include "cuda/denoise/kernels/block.cuh"

/* The samples under a tile's blocks, from one cell above and to the left of the tile. */
constexpr int REGION_COLUMNS = SEP_FILTER_COLUMNS + 1, REGION_ROWS = SEP_FILTER_ROWS + 1;
constexpr int REGION_WIDTH = REGION_COLUMNS * SEP_CELL, REGION_HEIGHT = REGION_ROWS * SEP_CELL;

struct alignas (16) Region {
  float now[REGION_HEIGHT][REGION_WIDTH], past[REGION_HEIGHT][REGION_WIDTH];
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
  float gains[REGION_HEIGHT]; /* of the light, for each row of the region */
  /* Here these take no registers until they are needed. */
  SepBlockRule rule;
  Place place;
};

static DEVICE SepBlockRule
get_rule (const Scales &scales)
{
  SepBlockRule rule = scales.rule;

  rule.whiten = scales.whiten;
  rule.colour = scales.colour;
  return rule;
}

/* The column and row of this thread's block. */
static DEVICE SepOffset
find_block (Place place)
{
  return { int (place.column * (SEP_FILTER_COLUMNS - 1) + threadIdx.x % SEP_FILTER_COLUMNS),
    int (place.row * (SEP_FILTER_ROWS - 1) + threadIdx.x / SEP_FILTER_COLUMNS) };
}

/* Fills the region wherever it lies in the picture. `origin` is its first sample. */
static DEVICE void
load_region (const SepDenoiseChannel &channel, SepOffset origin, bool has_past, Region &region)
{
  constexpr int CELLS = REGION_COLUMNS * REGION_ROWS;
  constexpr int ROUNDS = (CELLS + SEP_FILTER_THREADS - 1) / SEP_FILTER_THREADS;
  uint2 pairs[ROUNDS][SEP_CELL];
  Quad past[ROUNDS][SEP_CELL];

  /* Nothing here waits for a load, not even for `has_past`, so that all are under way at once. */
#pragma unroll
  for (int round = 0; round < ROUNDS; round++) {
    const unsigned cell = round * SEP_FILTER_THREADS + threadIdx.x;
    const int left =
        sep_clamp (origin.x + cell % REGION_COLUMNS * SEP_CELL, 0, channel.pitch - SEP_CELL);
    const int top = origin.y + cell / REGION_COLUMNS * SEP_CELL;

#pragma unroll
    for (int y = 0; y < SEP_CELL && cell < CELLS; y++) {
      const int at = max (min (top + y, channel.height - 1), 0) * channel.pitch + left;

      pairs[round][y] = *reinterpret_cast<const uint2 *> (channel.samples + at);
      past[round][y] = quad_at (channel.past + at);
    }
  }

#pragma unroll
  for (int round = 0; round < ROUNDS; round++) {
    const unsigned cell = round * SEP_FILTER_THREADS + threadIdx.x;
    const int left = cell % REGION_COLUMNS * SEP_CELL, top = cell / REGION_COLUMNS * SEP_CELL;

#pragma unroll
    for (int y = 0; y < SEP_CELL && cell < CELLS; y++) {
      const uint2 pair = pairs[round][y];
      const Quad now = { { (pair.x & 0xFFFF) * SEP_SAMPLE_UNIT, (pair.x >> 16) * SEP_SAMPLE_UNIT,
          (pair.y & 0xFFFF) * SEP_SAMPLE_UNIT, (pair.y >> 16) * SEP_SAMPLE_UNIT } };

      quad_at (&region.now[top + y][left]) = now;
      /* Without a past, the input stands in for it. */
      if (has_past)
        quad_at (&region.past[top + y][left]) = past[round][y];
      else
        quad_at (&region.past[top + y][left]) = now;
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
overlap_horizontally (Quad sum, const float (&block)[SEP_BLOCK_AREA], int y)
{
#pragma unroll
  for (int x = 0; x < SEP_CELL; x++) {
    const float *own = &block[y * SEP_BLOCK + x];

    sum.at[x] = sep_block_overlap (sum.at[x], __shfl_down_sync (ALL_LANES, own[0], 1), x, y);
    sum.at[x] = sep_block_overlap (sum.at[x], own[SEP_CELL], SEP_CELL + x, y);
  }
  return sum;
}

/* Stores the part of a cell that lies in the picture. Each case has a loop of its own, which keeps
 * the tests out of the rows. */
static DEVICE void
store_output (const SepDenoisePicture &picture, const SepDenoiseChannel &channel, int left, int top,
    const Quad (&levels)[SEP_CELL])
{
  const int width = channel.width - left, height = channel.height - top;
  int bytes[SEP_CELL][SEP_CELL];

  FOR_CELL (x, y)
    bytes[y][x] = sep_denoise_word (levels[y].at[x], 8, 0);
  /* The margins take what lies beyond the picture, until the next unpack pass fills them. */
  if (&channel == picture.channels) {
    uint8_t *reference = picture.reference + top * picture.guide_pitch + left;
    int guide[SEP_CELL][SEP_CELL];

    FOR_CELL (x, y)
      guide[y][x] = bytes[y][x];
    if (picture.depth == 16 && channel.model->guide.factor > 1)
      FOR_CELL (x, y)
        guide[y][x] =
            sep_guide_byte (sep_denoise_word (levels[y].at[x], 16, 0), channel.model->guide);
#pragma unroll
    for (int y = 0; y < SEP_CELL; y++)
      *reinterpret_cast<unsigned *> (reference + y * picture.guide_pitch) = pack_bytes (guide[y]);
  }
  if (!channel.output)
    return;

  uint8_t *to = channel.output + top * channel.output_stride + left * channel.step;

  if (channel.step == 1 && width >= SEP_CELL && height >= SEP_CELL) {
#pragma unroll
    for (int y = 0; y < SEP_CELL; y++)
      *reinterpret_cast<unsigned *> (to + y * channel.output_stride) = pack_bytes (bytes[y]);
  } else if (picture.sample_bytes == 1) {
    FOR_CELL (x, y)
      if (x < width && y < height)
        to[y * channel.output_stride + x * channel.step] = bytes[y][x];
  } else {
    FOR_CELL (x, y)
      if (x < width && y < height)
        *reinterpret_cast<uint16_t *> (to + y * channel.output_stride + x * channel.step) =
            sep_denoise_word (levels[y].at[x], picture.depth, picture.shift);
  }
}

/* Each thread completes and stores the cell under the upper right quarter of its block. */
static DEVICE void
finish_cells (const SepDenoisePicture &picture, const Place &place,
    const float (&output)[SEP_BLOCK_AREA], const float (&mean)[SEP_BLOCK_AREA], float residual,
    Overlap &overlap)
{
  const int above = (threadIdx.x + SEP_FILTER_THREADS - SEP_FILTER_COLUMNS) % SEP_FILTER_THREADS;
  const bool is_complete = threadIdx.x >= SEP_FILTER_COLUMNS &&
      threadIdx.x % SEP_FILTER_COLUMNS < SEP_FILTER_COLUMNS - 1;
  Quad outputs[SEP_CELL], means[SEP_CELL];

#pragma unroll
  for (int y = 0; y < SEP_CELL; y++) {
    overlap.output[y][threadIdx.x] = overlap_horizontally ({}, output, SEP_CELL + y);
    overlap.mean[y][threadIdx.x] = overlap_horizontally ({}, mean, SEP_CELL + y);
  }
  __syncthreads ();
#pragma unroll
  for (int y = 0; y < SEP_CELL; y++) {
    outputs[y] = overlap_horizontally (overlap.output[y][above], output, y);
    means[y] = overlap_horizontally (overlap.mean[y][above], mean, y);
  }

  const SepDenoiseChannel &channel = picture.channels[place.channel];
  const auto [column, row] = find_block (place);
  const int left = column * SEP_CELL, top = (row - 1) * SEP_CELL;

  if (!is_complete || left >= channel.width || top >= channel.height)
    return;

  float cell_output[SEP_CELL_AREA], cell_mean[SEP_CELL_AREA];

  FOR_CELL (x, y) {
    cell_output[y * SEP_CELL + x] = outputs[y].at[x];
    cell_mean[y * SEP_CELL + x] = means[y].at[x];
  }
  sep_cell_keep_points (cell_output, cell_mean, residual);
  FOR_CELL (x, y) {
    outputs[y].at[x] = cell_output[y * SEP_CELL + x];
    means[y].at[x] = sep_denoise_mean (means[y].at[x]);
  }
#pragma unroll
  for (int y = 0; y < SEP_CELL; y++)
    if (top + y < channel.height)
      quad_at (channel.mean + (top + y) * channel.pitch + left) = means[y];
  store_output (picture, channel, left, top, outputs);
}

/* A block that two tiles share is stored by the later one. */
static DEVICE void
store_state (const SepDenoisePicture &picture, Place place, const SepBlocks &blocks)
{
  const SepDenoiseChannel &channel = picture.channels[place.channel];
  const int x = threadIdx.x % SEP_FILTER_COLUMNS, y = threadIdx.x / SEP_FILTER_COLUMNS;
  const auto [column, row] = find_block (place);

  if (column < channel.block_columns && row < channel.block_rows &&
      (x < SEP_FILTER_COLUMNS - 1 || column == channel.block_columns - 1) &&
      (y < SEP_FILTER_ROWS - 1 || row == channel.block_rows - 1)) {
#pragma unroll
    for (int i = 0; i < SEP_STATE_SIZE; i++)
      channel.states[sep_state_index (&channel, column, row) + i * channel.block_columns] =
          blocks.state[i];
  }
}

static DEVICE void
filter (const SepDenoisePicture &picture, Place place)
{
  __shared__ Tile tile;
  __shared__ Scales scales;
  const SepDenoiseChannel &channel = picture.channels[place.channel];
  const int x = threadIdx.x % SEP_FILTER_COLUMNS, y = threadIdx.x / SEP_FILTER_COLUMNS;
  const auto [column, row] = find_block (place);
  const SepOffset origin = { (column - x - 1) * SEP_CELL, (row - y - 1) * SEP_CELL };
  const bool has_past = sep_denoise_has_past (&picture);
  const SepVector motion = sep_motion_at (&picture, &channel, column * SEP_CELL, row * SEP_CELL);
  const SepLight &light = channel.model->light;
  const float gain =
      sep_light_gain (&light, sep_light_row (&channel, origin.y + int (threadIdx.x)));
  const float offset = has_past ? light.offset : 0;
  const int coefficient = threadIdx.x % SEP_BLOCK_AREA;
  const SepBlockRule rule = sep_block_rule (&picture, channel.model, has_past);
  const float whiten = rule.whiten[coefficient], colour = rule.colour[coefficient];
  float now[SEP_BLOCK_AREA], past[SEP_BLOCK_AREA];

  load_region (channel, origin, has_past, tile.region);
  if (threadIdx.x < SEP_BLOCK_AREA) {
    scales.whiten[coefficient] = whiten;
    scales.colour[coefficient] = colour;
  }
  if (threadIdx.x < REGION_HEIGHT)
    scales.gains[threadIdx.x] = has_past ? gain : 0;
  if (threadIdx.x == 0) {
    scales.rule = rule;
    scales.place = place;
  }

  const float *last_state =
      channel.last_states + sep_state_past_index (&channel, motion, column, row);
  SepBlocks blocks = { has_past && (motion.x || motion.y) ? 0.0F : 1.0F };

#pragma unroll
  for (int i = 0; i < SEP_STATE_SIZE; i++)
    blocks.state[i] = has_past ? last_state[i * channel.block_columns] : sep_state_initial (i);

  __syncthreads ();
  mirror_region (channel, origin, tile.region);
  load_block (now, &tile.region.now[y * SEP_CELL], x * SEP_CELL);
  load_block (past, &tile.region.past[y * SEP_CELL], x * SEP_CELL);
  __syncthreads ();

  SEP_FOR_BLOCK (u, v)
    past[v * SEP_BLOCK + u] =
        sep_light_apply (past[v * SEP_BLOCK + u], scales.gains[y * SEP_CELL + v], offset);

  /* A block beyond the picture works on leftovers, and reaches no sample that is stored. */
  begin_block (get_rule (scales), blocks, now, past);
  store_state (picture, scales.place, blocks); /* now, to free its registers */
  finish_block (get_rule (scales), blocks, now, past);
  finish_cells (picture, scales.place, past, now, blocks.residual[SEP_HIGH], tile.overlap);
}
