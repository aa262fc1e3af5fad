/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <string.h>

#include "tests/check/filter/denoise/reference.h"

#define EACH_OF_64(u, v) \
  for (int i_ = 0, u = 0, v = 0; i_ < 64; i_++, (u) = i_ % 8, (v) = i_ / 8) /* NOLINT */

void
ref_transform (double block[8][8], gboolean inverse)
{
  static double basis[8][8];

  if (basis[0][0] == 0)
    EACH_OF_64 (x, u)
      basis[u][x] = sqrt (u == 0 ? 0.125 : 0.25) * cos ((2 * x + 1) * u * G_PI / 16);
  /* Each pass transforms the rows, and transposes. */
  for (int pass = 0; pass < 2; pass++) {
    double result[8][8] = { 0 };

    EACH_OF_64 (to, row)
      for (int from = 0; from < 8; from++)
        result[to][row] += block[row][from] * (inverse ? basis[from][to] : basis[to][from]);
    memcpy (block, result, sizeof result);
  }
}

/* The weights of the samples from 1 before to 2 after. They total 1, and centre on the fraction. */
static void
cubic (double fraction, double weights[4])
{
  const double bulge = fraction * (1 - fraction);

  weights[0] = -bulge * (0.51 - 0.34 * fraction);
  weights[3] = -bulge * (0.17 + 0.34 * fraction);
  weights[2] = fraction + weights[0] - 2 * weights[3];
  weights[1] = 1 - weights[0] - weights[2] - weights[3];
}

static double
moved (const RefPlane *mean, const RefMotion *motion, int x, int y)
{
  double shift[2], across[4], down[4], sum = 0;

  ref_motion_at (motion, mean, x, y, shift);
  cubic (shift[0] - floor (shift[0]), across);
  cubic (shift[1] - floor (shift[1]), down);
  for (int i = 0; i < 16; i++)
    sum += across[i % 4] * down[i / 4] *
        ref_clamped (
            mean, x + (int) floor (shift[0]) - 1 + i % 4, y + (int) floor (shift[1]) - 1 + i / 4);
  return sum;
}

/* Coefficients are in deviations of their noise. */
typedef struct {
  double mean[8][8], past[8][8], output[8][8];
  double variance, drift;
} Block;

/* Returns the fraction of the assumed noise that the block shows. */
static double
merge (Block *block, double least_prior, gboolean has_past, double clean_weight)
{
  const double before = block->variance, prior = MAX (before, least_prior);
  double low = 0, high = 0, variance = 0;

  EACH_OF_64 (u, v) {
    const double energy = ref_square (block->past[v][u] - block->mean[v][u]);

    low += u + v <= 3 ? energy / 10 : 0;
    high += u + v > 3 ? energy / 54 : 0;
  }
  if (has_past)
    block->drift += 0.65 * (MIN ((low + high) / 2 - 1 - 1.5 * before, 9) - block->drift);
  low = MAX (low - 1.4 * (1 + before), 0);
  high = MAX (high - 1.2 * (1 + before), 0);

  EACH_OF_64 (u, v) {
    const double step = block->past[v][u] - block->mean[v][u];
    const double process = (u + v == 0 ? 3.8 : 1) * prior + 1.9 * MAX (block->drift - 0.5, 0) +
        0.4 * high + (u + v <= 3 ? 0.22 : 0.3) * low +
        0.0004 * ref_square (step * step / (1 + before));
    const double kept = has_past ? 1 / (1 + process) : 0;

    block->mean[v][u] += kept * step;
    variance += (ref_square (1 - kept) + ref_square (kept) * before) / 64;
  }
  block->variance = variance;
  return 1 - clean_weight * CLAMP (1 - 4 * (1 + 1.5 * before + block->drift), 0, 1);
}

/* Where a neighbour is missing, or is the block's level, the opposite one counts twice. */
static double
neighbours (const Block *block, int u, int v, int du, int dv)
{
  const gboolean has_lower = u >= du && v >= dv && u + v > 1, has_upper = u + du < 8 && v + dv < 8;
  const double lower = has_lower ? ref_square (block->mean[v - dv][u - du]) : 0;
  const double upper = has_upper ? ref_square (block->mean[v + dv][u + du]) : 0;

  return (lower + upper) * (has_lower && has_upper ? 1 : 2);
}

static void
shrink (Block *block, double residual, double strength)
{
  double fine = 0;

  EACH_OF_64 (u, v)
    fine += u + v > 3 ? ref_square (block->mean[v][u]) / 54 : 0;
  fine = MAX (fine - 0.95 * residual, 0);

  EACH_OF_64 (u, v) {
    const double signal = ref_square (block->mean[v][u]) +
        0.45 * (neighbours (block, u, v, 1, 0) + neighbours (block, u, v, 0, 1)) +
        2.6 * fine * residual / (0.04 * fine + residual + 1e-20);
    const double half = 12.5 * strength * residual * (u + v > 7 ? 1.5 : 1);

    block->output[v][u] = block->mean[v][u];
    if (u + v > 0 && half > 0)
      block->output[v][u] *= signal * signal / (signal * signal + half * half);
  }
}

static double
noise_at (const RefNoise *noise, int brightness)
{
  const double place = CLAMP (brightness - 16, 0, 223) / 32.0;
  const int bin = (int) place;

  return noise->levels[bin] * (bin + 1 - place) + noise->levels[bin + 1] * (place - bin);
}

static void
overlap (RefPlane *plane, double block[8][8], int left, int top)
{
  static const double window[8] = { 0.22, 0.4, 0.6, 0.78, 0.78, 0.6, 0.4, 0.22 };

  ref_transform (block, TRUE);
  EACH_OF_64 (x, y)
    if (left + x >= 0 && left + x < plane->width && top + y >= 0 && top + y < plane->height)
      plane->at[top + y][left + x] += window[x] * window[y] * block[y][x];
}

static void
keep_points (RefPlane *output, const RefPlane *mean, int left, int top, double residual)
{
  double level = 0, energy = 0;

  for (int i = 0; i < 16; i++)
    level += mean->at[top + i / 4][left + i % 4] / 16;
  for (int i = 0; i < 16; i++)
    energy += ref_square (mean->at[top + i / 4][left + i % 4] - level);
  for (int i = 0; i < 16; i++) {
    const double value = mean->at[top + i / 4][left + i % 4];
    const double height = ref_square (value - level) / (MAX (energy / 2, 24 * residual) + 1e-9);
    double *result = &output->at[top + i / 4][left + i % 4];

    *result += CLAMP (2 * (height - 1), 0, 1) * (value - *result);
  }
}

void
ref_filter (RefHistory *history, const RefInput *input, const RefNoise *noise, gboolean has_past,
    double spatial, double temporal, RefPlane *output)
{
  const RefPlane *now = input->now;
  const int columns = now->width / 4, rows = now->height / 4;
  g_autofree RefHistory *last = g_memdup2 (history, sizeof *history);
  g_autofree RefPlane *past = g_memdup2 (now, sizeof *now);
  double residuals[REF_MOST_HEIGHT / 4 + 1][REF_MOST_WIDTH / 4 + 1] = { 0 };

  g_assert_true (now->width % 4 == 0 && now->height % 4 == 0);
  for (int i = 0; has_past && i < now->width * now->height; i++)
    past->at[i / now->width][i % now->width] =
        moved (&last->mean, input->motion, i % now->width, i / now->width);
  *output = history->mean =
      (RefPlane){ now->width, now->height, now->x_scale, now->y_scale, { { 0 } } };

  for (int i = 0; i < (rows + 1) * (columns + 1); i++) {
    const int row = i / (columns + 1), column = i % (columns + 1);
    const int left = 4 * column - 4, top = 4 * row - 4;
    const double power = noise_at (noise, ref_brightness (input, left + 4, top + 4));
    Block block = { .variance = 1 };
    double shift[2];

    if (has_past) {
      ref_motion_at (input->motion, now, left + 4, top + 4, shift);

      const int x = CLAMP (column + ref_nearest (shift[0] / 4), 0, columns);
      const int y = CLAMP (row + ref_nearest (shift[1] / 4), 0, rows);

      block.variance = last->variance[y][x];
      block.drift = last->drift[y][x];
    }
    EACH_OF_64 (x, y) {
      block.mean[y][x] = ref_mirrored (now, left + x, top + y);
      block.past[y][x] = ref_mirrored (past, left + x, top + y);
    }
    ref_transform (block.mean, FALSE);
    ref_transform (block.past, FALSE);
    EACH_OF_64 (u, v) {
      block.mean[v][u] /= sqrt (power * noise->shape[v][u]);
      block.past[v][u] /= sqrt (power * noise->shape[v][u]);
    }

    const double shown =
        merge (&block, 1 / (pow (48, temporal) - 1), has_past, noise->clean_weight);
    const double residual = shown / (1 + (1 / block.variance - 1) * noise->independence);

    shrink (&block, residual, spatial * noise->smoothing);
    EACH_OF_64 (u, v) {
      block.mean[v][u] *= sqrt (power * noise->shape[v][u]);
      block.output[v][u] *= sqrt (power * noise->shape[v][u]);
    }
    overlap (&history->mean, block.mean, left, top);
    overlap (output, block.output, left, top);
    history->variance[row][column] = block.variance;
    history->drift[row][column] = block.drift;
    residuals[row][column] = residual * power;
  }

  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++)
      keep_points (output, &history->mean, 4 * column, 4 * row, residuals[row + 1][column]);
}
