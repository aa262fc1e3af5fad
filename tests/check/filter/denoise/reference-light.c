/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/filter/denoise/reference.h"

typedef struct {
  double level, past, y;
  double x, residual, weight;
} Block;

/* Weighted means. */
typedef struct {
  double weight, x, r, xx, xr, rr;
} Moments;

double
ref_relit (const RefLight *light, const RefPlane *plane, double level, double y)
{
  const int rows = ref_count_blocks (plane->height);
  const double place = CLAMP ((y - 3.5) * rows / (plane->height - 8) - 7.0 / 16, 0, rows - 1);
  double gain = 1;

  for (int row = 0; row < rows; row++)
    gain += light->gains[row] * MAX (1 - fabs (place - row), 0);
  return gain * level + light->offset;
}

static Block
sample_block (const RefInput *input, int column, int row)
{
  const RefPlane *now = input->now;
  const RefPair corner = ref_block_corner (now, column, row);
  Block block = { .y = corner.y + 3.5 };
  double shift[2];

  ref_motion_at (input->motion, now, corner.x + 4, corner.y + 4, shift);

  const int left = CLAMP (corner.x + ref_nearest (shift[0]), 0, now->width - 8);
  const int top = CLAMP (corner.y + ref_nearest (shift[1]), 0, now->height - 8);

  for (int i = 0; i < 64; i++) {
    block.level += now->at[corner.y + i / 8][corner.x + i % 8] / 64;
    block.past += input->last_mean->at[top + i / 8][left + i % 8] / 64;
  }
  return block;
}

static Moments
weigh (const Block *blocks, int count)
{
  Moments m = { 0 };

  for (const Block *block = blocks; block < blocks + count; block++)
    m.weight += block->weight;
  for (const Block *block = blocks; block < blocks + count; block++) {
    const double w = block->weight / m.weight;

    m.x += w * block->x;
    m.r += w * block->residual;
    m.xx += w * block->x * block->x;
    m.xr += w * block->x * block->residual;
    m.rr += w * block->residual * block->residual;
  }
  return m;
}

/* What stays of an estimate with this variance. */
static double
significant (double value, double variance)
{
  return value * MAX (1 - 16 * variance / ref_square (value), 0);
}

RefLight
ref_fit_light (const RefInput *input)
{
  const int columns = ref_count_blocks (input->now->width);
  const int rows = ref_count_blocks (input->now->height), count = columns * rows;
  Block blocks[REF_MOST_BLOCKS] = { 0 };
  RefLight light = { 0 };
  double centre = 0;

  for (int i = 0; i < count; i++) {
    blocks[i] = sample_block (input, i % columns, i / columns);
    centre += blocks[i].level / count;
  }
  for (int i = 0; i < count; i++)
    light.contrast += fabs (blocks[i].level - centre) / count;
  for (int round = 0;; round++) {
    RefList squares = { .count = count };

    for (int i = 0; i < count; i++) {
      blocks[i].residual =
          blocks[i].level - ref_relit (&light, input->now, blocks[i].past, blocks[i].y);
      squares.at[i] = ref_square (blocks[i].residual);
    }
    light.median = ref_nth_least (&squares, count / 2.0);
    if (round == 2)
      return light;
    for (int i = 0; i < count; i++) {
      blocks[i].x = blocks[i].past - centre;
      blocks[i].weight = pow (1 + ref_square (blocks[i].residual) / (9 * light.median), -2);
    }

    const Moments all = weigh (blocks, count);
    const double spread = all.xx - all.x * all.x + ref_square (2.56);
    const double gain =
        significant ((all.xr - all.x * all.r) / spread, light.median / (all.weight * spread));
    const double offset = all.r - gain * all.x;

    light.offset += offset - gain * centre;
    for (ptrdiff_t row = 0; row < rows; row++) {
      const Moments own = weigh (&blocks[row * columns], columns);
      const double scatter = own.rr - own.r * own.r + light.median / own.weight;

      light.gains[row] += gain +
          significant (own.r - offset - gain * own.x, scatter / own.weight) /
              MAX (centre + own.x, 8);
    }
  }
}
