/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The search and refine passes, on four pixels in each word, and the move pass. */
#pragma once

#include <limits.h>

#include "cuda/denoise/kernels/threads.cuh"

/* Reads rows of words at any alignment, and up to one word beyond them. */
struct Window {
  const unsigned *words;
  int pitch, shift;

  /* `corner` is aligned. */
  DEVICE Window (const uint8_t *corner, int byte_pitch, int x, int y)
      : words (reinterpret_cast<const unsigned *> (corner) + y * (byte_pitch / 4) + (x >> 2)),
        pitch (byte_pitch / 4), shift (8 * (x & 3))
  {
  }

  DEVICE unsigned aligned (int word, int y) const
  {
    return (words + y * pitch)[word];
  }

  DEVICE unsigned at (int word, int y) const
  {
    return __funnelshift_r (aligned (word, y), aligned (word + 1, y), shift);
  }

  /* The word that begins `x` bytes into the row, for x up to 4. */
  DEVICE unsigned slide (int x, int y) const
  {
    return x == 4 ? at (1, y) : __funnelshift_r (at (0, y), at (1, y), 8 * x);
  }
};

static DEVICE unsigned
search_column (const SepDenoisePicture &picture, int block, int x)
{
  const int pitch = picture.thumbnail_pitch;
  const int corner =
      (block / picture.coarse_columns * pitch + block % picture.coarse_columns) * SEP_COARSE_SIZE;
  const Window now (picture.thumbnail + corner, pitch, 0, 0);
  const Window last (
      picture.last_thumbnail + corner, pitch, x - SEP_COARSE_RANGE, -SEP_COARSE_RANGE);
  unsigned sums[SEP_COARSE_POSITIONS] = {}, best = UINT_MAX;

#pragma unroll 1
  for (int word = 0; word < SEP_COARSE_SIZE / 4; word++) {
#pragma unroll
    for (int y = 0; y < SEP_COARSE_POSITIONS; y++)
#pragma unroll
      for (int row = 0; row < SEP_COARSE_SIZE; row++)
        sums[y] += __vsadu4 (now.aligned (word, row), last.at (word, y + row));
  }
#pragma unroll
  for (int y = 0; y < SEP_COARSE_POSITIONS; y++)
    best = min (best, sep_coarse_key (sums[y], { x - SEP_COARSE_RANGE, y - SEP_COARSE_RANGE }));
  return best;
}

static DEVICE void
search (const SepDenoisePicture &picture)
{
  __shared__ unsigned keys[SEP_SEARCH_THREADS];
  const int block = blockIdx.x * SEP_SEARCH_BLOCKS + threadIdx.x / SEP_COARSE_POSITIONS;
  const int x = threadIdx.x % SEP_COARSE_POSITIONS;
  const bool exists = block < picture.coarse_columns * picture.coarse_rows;
  unsigned best = exists ? search_column (picture, block, x) : 0;

  keys[threadIdx.x] = best;
  __syncthreads ();
  if (!exists || x > 0)
    return;
#pragma unroll
  for (int i = 1; i < SEP_COARSE_POSITIONS; i++)
    best = min (best, keys[threadIdx.x + i]);
  picture.coarse_motion[block] = sep_coarse_vector (best);
}

/* A thread's part of a motion block: one word of several rows. Neighbouring threads then read
 * neighbouring words, also across blocks that move alike. */
constexpr int STRIP_COLUMNS = SEP_MOTION_BLOCK / 4;
constexpr int STRIP_ROWS = SEP_MOTION_BLOCK * STRIP_COLUMNS / SEP_GROUP_SIZE;

struct Strip {
  unsigned guide[STRIP_ROWS];
  const uint8_t *reference;
  int pitch;

  DEVICE Window window (int x, int y) const
  {
    return Window (reference, pitch, x, y);
  }
};

static DEVICE unsigned
add_squared_differences (unsigned a, unsigned b, unsigned sum)
{
  const unsigned differences = __vabsdiffu4 (a, b);

  return __dp4a (differences, differences, sum);
}

/* Adds (a - b) . (c - d). The differences do not fit bytes, but the four products are exact. */
static DEVICE int
add_product (unsigned a, unsigned b, unsigned c, unsigned d, int sum)
{
  return __dp4a (a, c, __dp4a (b, d, unsigned (sum))) - __dp4a (a, d, __dp4a (b, c, 0U));
}

static DEVICE SepOffset
from_member (SepOffset offset, int member)
{
  return { __shfl_sync (ALL_LANES, offset.x, member, SEP_GROUP_SIZE),
    __shfl_sync (ALL_LANES, offset.y, member, SEP_GROUP_SIZE) };
}

/* Each member of the group proposes one candidate. */
static DEVICE SepOffset
best_candidate (const Strip &strip, SepOffset proposal)
{
  static_assert (SEP_N_CANDIDATES == SEP_GROUP_SIZE);
  unsigned best = UINT_MAX;

#pragma unroll
  for (int i = 0; i < SEP_N_CANDIDATES; i++) {
    const SepOffset candidate = from_member (proposal, i);
    const Window moved = strip.window (candidate.x, candidate.y);
    unsigned sum = 0;

#pragma unroll
    for (int y = 0; y < STRIP_ROWS; y++)
      sum = add_squared_differences (strip.guide[y], moved.at (0, y), sum);
    best = min (best, sep_candidate_key (group_sum (sum), candidate, i));
  }
  return from_member (proposal, sep_motion_key_index (best));
}

static DEVICE SepOffset
best_step (const Strip &strip, SepOffset start)
{
  const Window around = strip.window (start.x - SEP_STEP_RANGE, start.y - SEP_STEP_RANGE);
  unsigned sums[SEP_STEP_POSITIONS * SEP_STEP_POSITIONS] = {}, best = UINT_MAX;

#pragma unroll
  for (int i = 0; i < SEP_STEP_POSITIONS * SEP_STEP_POSITIONS; i++)
#pragma unroll
    for (int y = 0; y < STRIP_ROWS; y++)
      sums[i] = add_squared_differences (strip.guide[y],
          around.slide (i % SEP_STEP_POSITIONS, y + i / SEP_STEP_POSITIONS), sums[i]);
#pragma unroll
  for (int i = 0; i < SEP_STEP_POSITIONS * SEP_STEP_POSITIONS; i++)
    best = min (best, sep_step_key (group_sum (sums[i]), i));

  const SepOffset step = sep_search_offset (sep_motion_key_index (best), SEP_STEP_RANGE);

  return { start.x + step.x, start.y + step.y };
}

static DEVICE SepGradients
sum_gradients (const Strip &strip, SepOffset offset)
{
  const Window around = strip.window (offset.x - 1, offset.y - 1);
  const Window still = strip.window (0, 0);
  constexpr unsigned ONES = 0x01010101;
  SepGradients sums = {};

#pragma unroll
  for (int y = 0; y < STRIP_ROWS; y++) {
    const unsigned left = around.slide (0, y + 1), right = around.slide (2, y + 1);
    const unsigned above = around.slide (1, y), below = around.slide (1, y + 2);
    const unsigned middle = around.slide (1, y + 1), guide = strip.guide[y];

    sums.xx = add_squared_differences (right, left, sums.xx);
    sums.xy = add_product (right, left, below, above, sums.xy);
    sums.yy = add_squared_differences (below, above, sums.yy);
    sums.xd = add_product (right, left, guide, middle, sums.xd);
    sums.yd = add_product (below, above, guide, middle, sums.yd);
    sums.dd = add_squared_differences (guide, middle, sums.dd);
    sums.at_rest = add_squared_differences (guide, still.aligned (0, y), sums.at_rest);
    sums.displaced = add_squared_differences (middle, still.aligned (0, y), sums.displaced);
    sums.x = add_product (right, left, ONES, 0, sums.x);
    sums.y = add_product (below, above, ONES, 0, sums.y);
    sums.d = add_product (guide, middle, ONES, 0, sums.d);
    sums.d_at_rest = add_product (guide, still.aligned (0, y), ONES, 0, sums.d_at_rest);
  }
  return { group_sum (sums.xx), group_sum (sums.xy), group_sum (sums.yy), group_sum (sums.xd),
    group_sum (sums.yd), group_sum (sums.dd), group_sum (sums.at_rest), group_sum (sums.displaced),
    group_sum (sums.x), group_sum (sums.y), group_sum (sums.d), group_sum (sums.d_at_rest) };
}

static DEVICE void
refine (const SepDenoisePicture &picture)
{
  const int columns = 2 * picture.coarse_columns, n_blocks = columns * 2 * picture.coarse_rows;
  const int group = blockIdx.x * SEP_GROUPS + threadIdx.x / SEP_GROUP_SIZE;
  const int member = threadIdx.x % SEP_GROUP_SIZE;
  /* Spare groups repeat the last block, so that every shuffle finds its whole warp. */
  const int block = min (group, n_blocks - 1), column = block % columns, row = block / columns;
  const int corner =
      (row * SEP_MOTION_BLOCK + member / STRIP_COLUMNS * STRIP_ROWS) * picture.guide_pitch +
      column * SEP_MOTION_BLOCK + member % STRIP_COLUMNS * 4;
  const Window guide (picture.guide + corner, picture.guide_pitch, 0, 0);
  Strip strip = { {}, picture.reference + corner, picture.guide_pitch };

#pragma unroll
  for (int y = 0; y < STRIP_ROWS; y++)
    strip.guide[y] = guide.aligned (0, y);

  const SepOffset start =
      best_candidate (strip, sep_motion_candidate (&picture, column, row, member));
  const SepOffset offset = best_step (strip, start);
  const SepGradients sums = sum_gradients (strip, offset);

  if (group < n_blocks && member == 0)
    picture.motion[block] = sep_motion_vector (&picture, offset, &sums);
}

static DEVICE void
move (const SepDenoisePicture &picture, Place place)
{
  constexpr int FOOTPRINT = SEP_CELL + SEP_SHIFT_TAPS - 1;
  const SepDenoiseChannel &channel = picture.channels[place.channel];
  const SepOffset cell = find_cell (place);

  if (cell.x >= channel.width || cell.y >= channel.height)
    return;

  const SepVector vector = sep_motion_at (&picture, &channel, cell.x, cell.y);
  const SepShift horizontal = sep_shift_for (vector.x, channel.x_shift);
  const SepShift vertical = sep_shift_for (vector.y, channel.y_shift);
  float rows[FOOTPRINT][SEP_CELL];
  Quad moved[SEP_CELL];

#pragma unroll
  for (int y = 0; y < FOOTPRINT; y++) {
    const int row = max (min (cell.y + vertical.first + y, channel.height - 1), 0) * channel.pitch;
    float at[FOOTPRINT];

#pragma unroll
    for (int x = 0; x < FOOTPRINT; x++)
      at[x] = channel.last_mean[unsigned (
          row + max (min (cell.x + horizontal.first + x, channel.width - 1), 0))];
#pragma unroll
    for (int x = 0; x < SEP_CELL; x++)
      rows[y][x] = sep_shift_apply (&horizontal, at[x], at[x + 1], at[x + 2], at[x + 3]);
  }
  FOR_CELL (x, y)
    moved[y].at[x] =
        sep_shift_apply (&vertical, rows[y][x], rows[y + 1][x], rows[y + 2][x], rows[y + 3][x]);
#pragma unroll
  for (int y = 0; y < SEP_CELL; y++)
    if (cell.y + y < channel.height)
      quad_at (channel.past + (cell.y + y) * channel.pitch + cell.x) = moved[y];
}
