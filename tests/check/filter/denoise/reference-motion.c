/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>

#include "tests/check/filter/denoise/reference.h"

/* The mean of 4x4 pixels. */
static int
thumbnail (const RefPlane *plane, int column, int row)
{
  double sum = 0;

  for (int i = 0; i < 16; i++)
    sum += ref_clamped (plane, 4 * column + i % 4, 4 * row + i / 4);
  return ref_nearest (sum / 16);
}

int
ref_brightness (const RefInput *input, int x, int y)
{
  const RefPlane *plane = input->now;

  return thumbnail (input->luma, x * plane->x_scale / 4, y * plane->y_scale / 4);
}

void
ref_motion_at (const RefMotion *motion, const RefPlane *plane, int x, int y, double shift[2])
{
  const RefPair vector = motion->at[CLAMP (y, 0, plane->height - 1) * plane->y_scale / 16]
                                   [CLAMP (x, 0, plane->width - 1) * plane->x_scale / 16];

  shift[0] = vector.x / 16.0 / plane->x_scale;
  shift[1] = vector.y / 16.0 / plane->y_scale;
}

/* For 32x32 pixels, in whole pixels. */
static RefPair
search (const RefPlane *now, const RefPlane *last, int column, int row)
{
  int block[8][8], around[24][24], least = G_MAXINT;
  RefPair best = { 0, 0 };

  for (int i = 0; i < 8 * 8; i++)
    block[i / 8][i % 8] = thumbnail (now, 8 * column + i % 8, 8 * row + i / 8);
  for (int i = 0; i < 24 * 24; i++)
    around[i / 24][i % 24] = thumbnail (last, 8 * column - 8 + i % 24, 8 * row - 8 + i / 24);
  for (int y = -8; y <= 8; y++) {
    for (int x = -8; x <= 8; x++) {
      int cost = 1;

      for (int i = 0; i < 8 * 8; i++)
        cost += abs (block[i / 8][i % 8] - around[8 + y + i / 8][8 + x + i % 8]);
      cost *= 64 + abs (x) + abs (y);
      if (cost < least) {
        least = cost;
        best = (RefPair){ 4 * x, 4 * y };
      }
    }
  }
  return best;
}

typedef struct {
  const RefPlane *now, *past;
  int left, top;
} Block;

/* The block's squared difference from its past, and `penalty` times the noise that this shows. */
static int
cost_at (const Block *block, RefPair offset, int penalty)
{
  int sum = 0;

  for (int y = block->top; y < block->top + 16; y++)
    for (int x = block->left; x < block->left + 16; x++)
      sum += (int) ref_square (
          ref_clamped (block->now, x, y) - ref_clamped (block->past, x + offset.x, y + offset.y));
  return sum + (sum / 16 + 1) * penalty / 16;
}

static RefPair
best_whole_offset (const Block *block, const RefPair candidates[8])
{
  RefPair start = { 0, 0 }, best = start;
  int least = G_MAXINT;

  for (int i = 0; i < 8; i++) {
    const int cost = cost_at (block, candidates[i], candidates[i].x || candidates[i].y ? 6 : 0);

    if (cost < least) {
      least = cost;
      start = candidates[i];
    }
  }
  least = G_MAXINT;
  for (int y = -2; y <= 2; y++) {
    for (int x = -2; x <= 2; x++) {
      const RefPair offset = { start.x + x, start.y + y };
      const int cost = cost_at (block, offset, 12 * (abs (x) + abs (y)));

      if (cost < least) {
        least = cost;
        best = offset;
      }
    }
  }
  return best;
}

/* Of two quantities over a block, about their means. */
static double
covariance (const double a[256], const double b[256])
{
  double mean = 0, sum = 0;

  for (int i = 0; i < 256; i++)
    mean += a[i] / 256;
  for (int i = 0; i < 256; i++)
    sum += (a[i] - mean) * b[i];
  return sum;
}

static RefPair
add_fraction (const Block *block, RefPair offset, double spatial)
{
  const RefPlane *past = block->past;
  double gradient_x[256], gradient_y[256], moved[256], still[256], between[256];

  for (int i = 0; i < 256; i++) {
    const int x = block->left + i % 16 + offset.x, y = block->top + i / 16 + offset.y;
    const double now = ref_clamped (block->now, x - offset.x, y - offset.y);

    gradient_x[i] = ref_clamped (past, x + 1, y) - ref_clamped (past, x - 1, y);
    gradient_y[i] = ref_clamped (past, x, y + 1) - ref_clamped (past, x, y - 1);
    moved[i] = now - ref_clamped (past, x, y);
    still[i] = now - ref_clamped (past, x - offset.x, y - offset.y);
    between[i] = moved[i] - still[i];
  }

  const double error = covariance (moved, moved), at_rest = covariance (still, still);
  const double displaced = covariance (between, between), noise = error / 256 + 0.1;
  const double xx = covariance (gradient_x, gradient_x) + 5 * noise,
               yy = covariance (gradient_y, gradient_y) + 5 * noise;
  const double xy = covariance (gradient_x, gradient_y), xd = covariance (gradient_x, moved),
               yd = covariance (gradient_y, moved);
  const double determinant = MAX (xx * yy - xy * xy, xx * yy / 1000);
  const double x = (yy * xd - xy * yd) / determinant, y = (xx * yd - xy * xd) / determinant;
  const double explained = x * xd + y * yd;
  const double chance = sqrt ((6 + 16 * MAX (1 - spatial, 0)) * noise * displaced);

  if (at_rest - error + explained < chance || (!offset.x && !offset.y && explained <= 24 * noise))
    return (RefPair){ 0, 0 };
  return (RefPair){ ref_nearest (16 * (offset.x + CLAMP (1.67 * x, -0.75, 0.75))),
    ref_nearest (16 * (offset.y + CLAMP (1.67 * y, -0.75, 0.75))) };
}

static RefPair
whole_pixels (const RefMotion *motion, int column, int row)
{
  const RefPair vector =
      motion->at[CLAMP (row, 0, motion->rows - 1)][CLAMP (column, 0, motion->columns - 1)];

  return (RefPair){ ref_nearest (vector.x / 16.0), ref_nearest (vector.y / 16.0) };
}

void
ref_find_motion (RefMotion *motion, const RefPlane *now, const RefPlane *last,
    const RefPlane *last_output, double spatial)
{
  const int columns = motion->columns = (now->width + 31) / 32 * 2;
  const int rows = motion->rows = (now->height + 31) / 32 * 2;
  const RefMotion earlier = *motion;
  RefMotion coarse = { 0 };

  for (int row = 0; row < rows / 2; row++)
    for (int column = 0; column < columns / 2; column++)
      coarse.at[row][column] = search (now, last, column, row);

  for (int row = 0; row < rows; row++) {
    for (int column = 0; column < columns; column++) {
      const Block block = { now, last_output, 16 * column, 16 * row };
      const int side = (column + row) % 2 ? 1 : -1;
      RefPair candidates[8] = { { 0, 0 }, whole_pixels (&earlier, column, row),
        whole_pixels (&earlier, column + side, row), whole_pixels (&earlier, column, row + side) };

      for (int i = 0; i < 4; i++)
        candidates[4 + i] = coarse.at[CLAMP (row - 1 + i / 2 * 2, 0, rows - 1) / 2]
                                     [CLAMP (column - 1 + i % 2 * 2, 0, columns - 1) / 2];
      for (int i = 0; i < 8; i++) {
        candidates[i].x = CLAMP (candidates[i].x, -24 - block.left, 16 * columns + 8 - block.left);
        candidates[i].y = CLAMP (candidates[i].y, -24 - block.top, 16 * rows + 8 - block.top);
      }
      motion->at[row][column] =
          add_fraction (&block, best_whole_offset (&block, candidates), spatial);
    }
  }
}
