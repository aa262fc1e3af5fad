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
  double shift[2], horizontal[4], vertical[4], sum = 0;

  ref_motion_at (motion, mean, x, y, shift);
  cubic (shift[0] - floor (shift[0]), horizontal);
  cubic (shift[1] - floor (shift[1]), vertical);
  for (int i = 0; i < 16; i++)
    sum += horizontal[i % 4] * vertical[i / 4] *
        ref_clamped (
            mean, x + (int) floor (shift[0]) - 1 + i % 4, y + (int) floor (shift[1]) - 1 + i / 4);
  return sum;
}

/* Coefficients are in deviations of the model's noise. */
typedef struct {
  double mean[8][8], past[8][8], output[8][8];
  RefState state;
  gboolean is_moving;
  double residual[2];
} Block;

static const double half_sizes[2] = { 10, 54 };

/* The errors of the past, in units of what noise alone would give. */
typedef struct {
  double expected[2], ratio, fine_ratio, bias_evidence, excess_dc_bias;
} Errors;

static Errors
follow_errors (Block *block, const RefNoise *noise)
{
  RefState *state = &block->state;
  const double *local = state->local, *variance = state->variance;
  Errors errors = { .expected = { local[0] * (1 + variance[0]), local[1] * (1 + variance[1]) } };
  double ratios[2] = { 0 }, biases = 0;

  EACH_OF_64 (u, v) {
    const double error = block->past[v][u] - block->mean[v][u];
    const int half = u + v > 3;

    ratios[half] += error * error / (errors.expected[half] * half_sizes[half]);
    if (u + v <= 2) {
      state->bias[v][u] += SEP_BIAS_RATE * (error * sqrt (noise->power) - state->bias[v][u]);
      biases += ref_square (state->bias[v][u]) / (6 * noise->power);
    }
  }

  const double chance = noise->bias_factor * SEP_BIAS_RATE / (2 - SEP_BIAS_RATE) *
      (1 + SEP_BIAS_RELATIVE * MAX (ratios[0] - 1, 0));

  errors.ratio = (ratios[0] + ratios[1]) / 2;
  errors.fine_ratio = ratios[1];
  errors.bias_evidence =
      ref_square (CLAMP (biases / errors.expected[0] - SEP_BIAS_THRESHOLD * chance, 0, 100));
  errors.excess_dc_bias =
      MAX (ref_square (state->bias[0][0]) / (noise->power * errors.expected[0]) -
              SEP_DC_BIAS_THRESHOLD * chance,
          0);
  state->drift += SEP_DRIFT_RATE * (MIN (errors.ratio, 10) - 1 - state->drift);
  return errors;
}

static void
merge (Block *block, const RefNoise *noise, double least_prior)
{
  const Errors errors = follow_errors (block, noise);
  RefState *state = &block->state;
  const double drift = SEP_FROM_DRIFT *
      MAX (state->drift - (block->is_moving ? SEP_MOVING_DRIFT_THRESHOLD : SEP_DRIFT_THRESHOLD), 0);
  const double priors[2] = { MAX (state->variance[0], least_prior),
    MAX (state->variance[1], least_prior) };
  const double process[2] = { priors[0] + drift + SEP_FROM_BIAS * errors.bias_evidence,
    priors[1] + drift + SEP_FROM_BIAS_TO_HIGH * errors.bias_evidence };
  const double most = block->is_moving
      ? 1
      : 1 + noise->max_local * MAX (1 - SEP_BIAS_VETO * errors.bias_evidence, 0);
  const double shown = 1 - noise->clean_weight * CLAMP (-3 - 4 * state->drift, 0, 1);
  double variances[2] = { 0 }, kept[2] = { 0 };

  EACH_OF_64 (u, v) {
    const int half = u + v > 3;
    const double error = block->past[v][u] - block->mean[v][u];
    const double dc = u + v == 0
        ? SEP_DC_PROCESS_NOISE * priors[0] + SEP_FROM_DC_BIAS * errors.excess_dc_bias
        : 0;
    const double fine = half && block->is_moving ? SEP_FROM_MOTION *
            MAX (errors.fine_ratio - SEP_MOTION_THRESHOLD, 0) * pow ((u + v) / 8.0, 4)
                                                 : 0;
    const double outlier =
        SEP_FROM_OUTLIER * ref_square (error * error / (100 * errors.expected[half]));
    const double keep = 1 / (1 + process[half] + dc + fine + outlier);

    block->mean[v][u] += keep * error;
    kept[half] += keep / half_sizes[half];
    variances[half] +=
        (ref_square (1 - keep) + keep * keep * state->variance[half]) / half_sizes[half];
    if (u + v <= 2)
      state->bias[v][u] /= 1 + process[0];
  }
  for (int half = 0; half < 2; half++) {
    const double seen =
        state->local[half] * MIN (errors.ratio, 2) * (half ? SEP_LOCAL_HIGH_MARGIN : 1);

    state->local[half] += SEP_LOCAL_RATE * (CLAMP (seen, 1, most) - state->local[half]);
    state->variance[half] = variances[half];
    block->residual[half] = shown * (1 + SEP_LOCAL_SHRINK * kept[half] * (state->local[half] - 1)) /
        (1 + (1 / variances[half] - 1) * noise->independence) /
        (1 + SEP_CHANGED_SHRINK * ref_square (1 - kept[half]));
  }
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
shrink (Block *block, double strength)
{
  const double residual = block->residual[1];
  double fine = 0;

  EACH_OF_64 (u, v)
    fine += u + v > 3 ? ref_square (block->mean[v][u]) / 54 : 0;
  fine = MAX (fine - 0.9 * residual, 0);

  EACH_OF_64 (u, v) {
    const double signal = ref_square (block->mean[v][u]) +
        SEP_NEIGHBOUR_WEIGHT * (neighbours (block, u, v, 1, 0) + neighbours (block, u, v, 0, 1)) +
        SEP_TEXTURE_WEIGHT * fine * residual / (0.05 * fine + residual + 1e-20);
    const double half = strength *
        (u + v <= 3 ? SEP_SHRINK_LOW * block->residual[0]
                    : SEP_SHRINK_HIGH * residual * (u + v > 7 ? 1.5 : 1));

    block->output[v][u] = block->mean[v][u];
    if (u + v > 0 && half > 0)
      block->output[v][u] *= signal * signal / (signal * signal + half * half);
  }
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
    const double height = ref_square (value - level) / (MAX (energy / 2, 16 * residual) + 1e-9);
    double *result = &output->at[top + i / 4][left + i % 4];

    *result += CLAMP (2 * (height - 1), 0, 1) * (value - *result);
  }
}

void
ref_filter (RefHistory *history, const RefInput *input, const RefNoise *noise, gboolean has_past,
    double spatial, double temporal, RefPlane *output)
{
  const RefPlane *now = input->now;
  const double power = noise->power;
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
    Block block = { .state = { .variance = { 1, 1 }, .local = { 1, 1 } }, .residual = { 1, 1 } };
    double shift[2];

    if (has_past) {
      ref_motion_at (input->motion, now, left + 4, top + 4, shift);

      const int x = CLAMP (column + ref_nearest (shift[0] / 4), 0, columns);
      const int y = CLAMP (row + ref_nearest (shift[1] / 4), 0, rows);

      block.state = last->states[y][x];
      block.is_moving = shift[0] != 0 || shift[1] != 0;
    }
    EACH_OF_64 (x, y) {
      block.mean[y][x] = ref_mirrored (now, left + x, top + y);
      block.past[y][x] =
          ref_relit (&noise->light, now, ref_mirrored (past, left + x, top + y), top + y);
    }
    ref_transform (block.mean, FALSE);
    ref_transform (block.past, FALSE);
    EACH_OF_64 (u, v) {
      block.mean[v][u] /= sqrt (power * noise->shape[v][u]);
      block.past[v][u] /= sqrt (power * noise->shape[v][u]);
    }

    if (has_past)
      merge (&block, noise, 1 / (pow (48, temporal) - 1));
    shrink (&block, spatial);
    EACH_OF_64 (u, v) {
      block.mean[v][u] *= sqrt (power * noise->shape[v][u]);
      block.output[v][u] *= sqrt (power * noise->shape[v][u]);
    }
    overlap (&history->mean, block.mean, left, top);
    overlap (output, block.output, left, top);
    history->states[row][column] = block.state;
    residuals[row][column] = block.residual[1] * power;
  }

  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++)
      keep_points (output, &history->mean, 4 * column, 4 * row, residuals[row + 1][column]);
}
