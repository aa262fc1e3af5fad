/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The Kalman step, which averages a block over time. Kernels include this too.
 *
 * The past predicts the input. The prediction error is noise, which changes its sign from frame to
 * frame, or a change of the scene, which does not. The running mean of the signed error is the
 * bias, and `bias_evidence` measures how far the bias exceeds what noise would cause.
 *
 * Each backend loops in its own way over:
 *   sep_kalman_begin
 *   sep_kalman_count   for each coefficient, row by row
 *   sep_kalman_weigh
 *   sep_kalman_apply   for each coefficient, row by row; gives the new mean
 *   sep_kalman_end */
#pragma once

#include "filter/denoise/block.h"

/* In one frame, a squared error counts toward the drift and toward a block's own noise for at most
 * these multiples of what was expected. */
#define SEP_DRIFT_LIMIT 10.0F
#define SEP_LOCAL_LIMIT 2.0F

/* A bias of this many noise variances drops the past, and more could overflow. */
#define SEP_BIAS_LIMIT 100.0F

/* A block that changes this many times less than noise would is in a clean part of the picture. */
#define SEP_CLEAN_AREA_FACTOR 4.0F

/* Sums over the low or the high coefficients. */
typedef struct {
  SepLanes energy; /* of the errors */
  SepLanes outlier; /* the factor on an error's fourth power in its process noise */
  SepLanes kept, kept_squared; /* sums of the past's weights, and of their squares */
} SepKalmanHalf;

typedef struct {
  SepKalmanHalf halves[SEP_HALVES];
  /* An error's variance in units of the noise's. The past's weight is its reciprocal. */
  SepLanes totals[SEP_DIAGONALS];
} SepKalman;

SEP_INLINE float
sep_per_coefficient (int half)
{
  return half == SEP_LOW ? 1.0F / SEP_N_LOW : 1.0F / SEP_N_HIGH;
}

SEP_INLINE void
sep_kalman_begin (SepKalman *kalman)
{
  SEP_UNROLL
  for (int half = 0; half < SEP_HALVES; half++) {
    SepKalmanHalf *sums = &kalman->halves[half];

    sums->energy = sums->kept = sums->kept_squared = sep_lanes_of (0.0F);
  }
}

SEP_INLINE void
sep_kalman_count (SepKalman *kalman, ptrdiff_t u, ptrdiff_t v, SepLanes error)
{
  if (sep_is_low (u, v))
    kalman->halves[SEP_LOW].energy = sep_mad (error, error, kalman->halves[SEP_LOW].energy);
  else
    kalman->halves[SEP_HIGH].energy = sep_mad (error, error, kalman->halves[SEP_HIGH].energy);
}

/* Updates the biases, and returns their mean square. */
SEP_INLINE SepLanes
sep_kalman_bias (SepLanes bias[SEP_N_BIASES], const SepLanes errors[SEP_BLOCK_AREA], float is_new)
{
  SepLanes sum = sep_lanes_of (0.0F);

  SEP_UNROLL
  for (int i = 0; i < SEP_N_BIASES; i++) {
    /* The coefficients with u + v up to 2, row by row. */
    const int coefficient = i < 3 ? i : i < 5 ? SEP_BLOCK + i - 3 : 2 * SEP_BLOCK;

    bias[i] = sep_add_scaled (bias[i], errors[coefficient] - bias[i], SEP_BIAS_RATE * is_new);
    sum = sep_mad (bias[i], bias[i], sum);
  }
  return sum * (1.0F / SEP_N_BIASES);
}

/* Noise is uneven, above all after JPEG. In a block at rest, what differs without a bias is noise.
 * `ratio` is the squared error over its expected value. */
SEP_INLINE void
sep_kalman_learn (
    const SepBlockRule *rule, SepBlocks *blocks, SepLanes ratio, SepLanes bias_evidence)
{
  const SepLanes one = sep_lanes_of (1.0F);
  const SepLanes most =
      1 + rule->max_local * blocks->at_rest * sep_excess (one, SEP_BIAS_VETO * bias_evidence);
  const SepLanes step = sep_lanes_min (ratio, sep_lanes_of (SEP_LOCAL_LIMIT));

  SEP_UNROLL
  for (int half = 0; half < SEP_HALVES; half++) {
    SepLanes *local = &blocks->state[SEP_STATE_LOCAL + half];
    const SepLanes seen = *local * step * (half == SEP_LOW ? 1 : SEP_LOCAL_HIGH_MARGIN);

    *local += (sep_lanes_max (sep_lanes_min (seen, most), one) - *local) *
        (SEP_LOCAL_RATE * rule->is_new);
  }
}

/* Decides from the errors how uncertain the past is. Updates the state, except its variances. */
SEP_INLINE void
sep_kalman_weigh (SepKalman *kalman, const SepBlockRule *rule, SepBlocks *blocks,
    const SepLanes errors[SEP_BLOCK_AREA])
{
  SepLanes *bias = &blocks->state[SEP_STATE_BIAS], *drift = &blocks->state[SEP_STATE_DRIFT];
  SepLanes per_expected[SEP_HALVES], ratios[SEP_HALVES], priors[SEP_HALVES];

  SEP_UNROLL
  for (int half = 0; half < SEP_HALVES; half++) {
    const SepLanes variance = blocks->state[SEP_STATE_VARIANCE + half];

    per_expected[half] =
        sep_reciprocal (rule->noise * blocks->state[SEP_STATE_LOCAL + half] * (1 + variance));
    ratios[half] = kalman->halves[half].energy * per_expected[half] * sep_per_coefficient (half);
    priors[half] = sep_lanes_max (variance * rule->is_new, sep_lanes_of (rule->least_prior));
    /* A coefficient that differs by ten deviations has changed, whatever the others say. */
    kalman->halves[half].outlier =
        SEP_FROM_OUTLIER * 1e-4F * per_expected[half] * per_expected[half];
  }

  /* One frame shows only large changes. Small ones that go on show in the running means. */
  const SepLanes ratio = 0.5F * (ratios[SEP_LOW] + ratios[SEP_HIGH]);

  *drift += (sep_lanes_min (ratio, sep_lanes_of (SEP_DRIFT_LIMIT)) - 1 - *drift) *
      (SEP_DRIFT_RATE * rule->is_new);

  /* The squared bias that noise alone causes. A running mean at this rate leaves rate / (2 - rate)
   * of the variance of independent errors. */
  const SepLanes noise_bias =
      (1 + SEP_BIAS_RELATIVE * sep_excess (ratios[SEP_LOW], sep_lanes_of (1.0F))) *
      (SEP_BIAS_RATE / (2 - SEP_BIAS_RATE) * rule->bias_factor);
  /* A repeated input says nothing new about the bias. */
  const SepLanes per_bias = per_expected[SEP_LOW] * rule->is_new;
  const SepLanes excess_bias =
      sep_lanes_min (sep_excess (sep_kalman_bias (bias, errors, rule->is_new) * per_bias,
                         SEP_BIAS_THRESHOLD * noise_bias),
          sep_lanes_of (SEP_BIAS_LIMIT));
  /* Squared, so that a bias which noise may have caused costs little, and a clear one counts. */
  const SepLanes bias_evidence = excess_bias * excess_bias;
  const SepLanes excess_dc_bias =
      sep_excess (bias[0] * bias[0] * per_bias, SEP_DC_BIAS_THRESHOLD * noise_bias);
  /* A moving block is predicted less well, and a repeated one should match, so both get less room.
   */
  const SepLanes most_drift = SEP_MOVING_DRIFT_THRESHOLD +
      (SEP_DRIFT_THRESHOLD - SEP_MOVING_DRIFT_THRESHOLD) * rule->is_new * blocks->at_rest;
  SepLanes change = *drift;

  /* In a repeated frame the running means stand still, and yet a small object may move. */
  if (rule->is_new == 0)
    change = sep_lanes_max (ratios[SEP_LOW], ratios[SEP_HIGH]) - 1;

  const SepLanes common = 1 + SEP_FROM_DRIFT * sep_excess (change, most_drift);
  const SepLanes low = common + priors[SEP_LOW] + SEP_FROM_BIAS * bias_evidence;
  const SepLanes high = common + priors[SEP_HIGH] + SEP_FROM_BIAS_TO_HIGH * bias_evidence;
  /* Interpolating the past along a vector blurs it, by the fourth power of the frequency i / 8. */
  const SepLanes moving = SEP_FROM_MOTION *
      sep_excess (ratios[SEP_HIGH], sep_lanes_of (SEP_MOTION_THRESHOLD)) * (1 - blocks->at_rest);

  SEP_UNROLL
  for (int i = 0; i < SEP_DIAGONALS; i++) {
    kalman->totals[i] = low;
    if (!sep_is_low (i, 0))
      kalman->totals[i] = sep_add_scaled (high, moving, (float) (i * i * i * i) / 4096);
  }
  kalman->totals[0] += SEP_DC_PROCESS_NOISE * priors[SEP_LOW] + SEP_FROM_DC_BIAS * excess_dc_bias;

  /* The update corrects part of each bias. The floor keeps the rest from becoming subnormal. */
  const SepLanes keep = sep_reciprocal (low);

  SEP_UNROLL
  for (int i = 0; i < SEP_N_BIASES; i++)
    bias[i] = sep_mad (bias[i], keep, sep_lanes_of (1e-10F));
  sep_kalman_learn (rule, blocks, ratio, bias_evidence);
}

SEP_INLINE SepLanes
sep_kalman_keep (SepKalmanHalf *sums, SepLanes total, SepLanes error)
{
  /* The floor keeps what rounding leaves of an error out of the subnormal numbers. */
  const SepLanes energy = sep_mad (error, error, sep_lanes_of (1e-20F));
  const SepLanes keep = sep_reciprocal (sep_mad (energy * sums->outlier, energy, total));

  sums->kept += keep;
  sums->kept_squared = sep_mad (keep, keep, sums->kept_squared);
  return keep;
}

/* Returns a coefficient of the new mean: the input's, and what its gain leaves of the past. */
SEP_INLINE SepLanes
sep_kalman_apply (SepKalman *kalman, ptrdiff_t u, ptrdiff_t v, SepLanes now, SepLanes error)
{
  if (sep_is_low (u, v))
    return sep_mad (
        sep_kalman_keep (&kalman->halves[SEP_LOW], kalman->totals[u + v], error), error, now);
  return sep_mad (
      sep_kalman_keep (&kalman->halves[SEP_HIGH], kalman->totals[u + v], error), error, now);
}

/* Sets the variances and the residuals of the new mean. */
SEP_INLINE void
sep_kalman_end (const SepKalman *kalman, const SepBlockRule *rule, SepBlocks *blocks)
{
  const SepLanes one = sep_lanes_of (1.0F);
  const SepLanes activity = sep_excess (one, -blocks->state[SEP_STATE_DRIFT]);
  const SepLanes noise =
      rule->noise * (1 - rule->clean_weight * sep_excess (one, SEP_CLEAN_AREA_FACTOR * activity));

  SEP_UNROLL
  for (int half = 0; half < SEP_HALVES; half++) {
    SepLanes *variance = &blocks->state[SEP_STATE_VARIANCE + half];
    const SepLanes kept = kalman->halves[half].kept * sep_per_coefficient (half);
    const SepLanes kept_squared = kalman->halves[half].kept_squared * sep_per_coefficient (half);

    /* New noise averages out; the same noise again does not. */
    *variance = rule->is_new > 0 ? 1 - 2 * kept + (1 + *variance) * kept_squared
                                 : 1 - (1 - *variance) * kept;

    /* Frames with correlated noise average out more slowly than the gains suppose. */
    const SepLanes per_frame = *variance + (1 - *variance) * rule->independence;
    /* Where the past was dropped, something has appeared, which may be faint. */
    const SepLanes local =
        1 + SEP_LOCAL_SHRINK * kept * (blocks->state[SEP_STATE_LOCAL + half] - 1);
    const SepLanes changed = 1 + SEP_CHANGED_SHRINK * rule->is_new * (1 - kept) * (1 - kept);

    blocks->residual[half] = noise * local * *variance * sep_reciprocal (per_frame * changed);
  }
}
