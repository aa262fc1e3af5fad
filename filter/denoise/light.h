/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Measures how the light has changed since the last frame: fades, exposure, flicker, and the bands
 * of a rolling shutter. Kernels include this too.
 *
 * A gain, an offset and a gain for each row are fitted to the sampled blocks' mean levels, by
 * iteratively reweighted least squares. What the fit leaves unexplained shows cuts.
 *
 * Starting from a zeroed SepLightFit, the steps of each round are:
 *   sep_light_count   for each block
 *   sep_light_median  once; round SEP_LIGHT_ROUNDS ends here
 *   sep_light_terms   for each block; the caller adds them up for each row, and for all rows
 *   sep_light_solve   for each row of blocks
 * The calls of one step may run at once, as in histogram.h. */
#pragma once

#include "filter/denoise/histogram.h"

#define SEP_LIGHT_ROUNDS 2

/* The weighted sums are integers, so that their order does not matter. This is a weight of 1. */
#define SEP_LIGHT_UNIT 65536.0F

/* A block's weight is a quarter where its squared residual is this multiple of the median. */
#define SEP_LIGHT_OUTLIER 9.0F

/* A gain within this many squared standard errors of 0 is taken as 0, or it would add noise. */
#define SEP_LIGHT_SIGNIFICANCE 16.0F

/* In 16 bits, the guide covers the blocks within this many mean absolute deviations of the mean
 * level, and half as much again. One hot object then saturates, and does not flatten the rest. */
#define SEP_GUIDE_DEVIATIONS 2

/* A gain is not fitted to levels that span much less than a hundredth of the guide's range. */
#define SEP_LIGHT_LEAST_SPREAD 1e-4F

/* Under this level, a band is more offset than gain. */
#define SEP_LIGHT_DARKEST 8.0F

/* Sums of products. w is a block's weight, x its past level about sep_light_centre (), and r its
 * residual over the median. */
typedef struct {
  int w, wx, wr, wxx, wxr, wrr;
} SepLightSums;

typedef struct {
  int n_blocks, level_sum, deviation_sum; /* of the blocks that are not flat, in `samples` */
  int brightest, darkest_below_white; /* of the blocks that the guide is to cover */
  float mean; /* level */
  float median; /* of the squared residuals */
  SepLight light;
  int counts[SEP_LIGHT_ROUNDS + 1][SEP_ENERGY_BUCKETS]; /* of the squared residuals */
} SepLightFit;

SEP_INLINE float
sep_light_residual (const SepLightFit *fit, const SepBlockStats *stats)
{
  return stats->level -
      sep_light_apply (
          stats->past_level, sep_light_gain (&fit->light, stats->row), fit->light.offset);
}

/* The mean absolute deviation of the blocks' levels, in units of `samples`. */
SEP_INLINE int
sep_light_contrast (const SepLightFit *fit)
{
  return fit->deviation_sum / sep_clamp (fit->n_blocks, 1, SEP_MAX_STATS);
}

/* Flat blocks are borders, captions and clipped highlights, which do not follow the light. */
SEP_INLINE void
sep_light_count (SepLightFit *fit, int round, const SepBlockStats *stats)
{
  const float residual = sep_light_residual (fit, stats);

  if (stats->energy < 0)
    return;
  sep_histogram_increase (&fit->counts[round][sep_energy_bucket (residual * residual)], 1);

  const int level = (int) (stats->level / SEP_SAMPLE_UNIT);
  const int deviation = (int) (fabsf (stats->level - fit->mean) / SEP_SAMPLE_UNIT);

  if (round == 0) {
    sep_histogram_increase (&fit->n_blocks, 1);
    sep_histogram_increase (&fit->level_sum, level);
  } else if (round == 1) {
    sep_histogram_increase (&fit->deviation_sum, deviation);
  } else if (deviation <= SEP_GUIDE_DEVIATIONS * sep_light_contrast (fit)) {
    sep_histogram_raise (&fit->brightest, level);
    sep_histogram_raise (&fit->darkest_below_white, UINT16_MAX - level);
  }
}

SEP_INLINE void
sep_light_median (SepLightFit *fit, int round)
{
  fit->median = sep_bucket_edge (sep_buckets_find (fit->counts[round], (fit->n_blocks + 1) / 2));
  fit->mean = (float) fit->level_sum * SEP_SAMPLE_UNIT / sep_max ((float) fit->n_blocks, 1);
}

/* The level about which the gain is fitted. The mean may lie outside a magnified guide. */
SEP_INLINE float
sep_light_centre (const SepLightFit *fit, SepGuideScale guide)
{
  return guide.factor > 1 ? (float) guide.black * SEP_SAMPLE_UNIT + 128 / (float) guide.factor
                          : fit->mean;
}

/* One block's terms of its row's sums. */
SEP_INLINE SepLightSums
sep_light_terms (const SepLightFit *fit, const SepBlockStats *stats, SepGuideScale guide)
{
  const float r = sep_light_residual (fit, stats) / sqrtf (fit->median);
  const float x = sep_min (
      sep_max (
          (stats->past_level - sep_light_centre (fit, guide)) * ((float) guide.factor / 256), -1),
      1);
  const float cauchy = 1 + r * r * (1 / SEP_LIGHT_OUTLIER);
  const float w = stats->energy < 0 ? 0 : SEP_LIGHT_UNIT / (cauchy * cauchy);
  const SepLightSums terms = { (int) w, (int) (w * x), (int) (w * r), (int) (w * x * x),
    (int) (w * x * r), (int) (w * r * r) };

  return terms;
}

SEP_INLINE SepLightSums
sep_light_add (SepLightSums a, SepLightSums b)
{
  const SepLightSums sums = { a.w + b.w, a.wx + b.wx, a.wr + b.wr, a.wxx + b.wxx, a.wxr + b.wxr,
    a.wrr + b.wrr };

  return sums;
}

/* Shrinks an estimate with this variance toward 0. */
SEP_INLINE float
sep_light_shrink (float value, float variance)
{
  const float least = SEP_LIGHT_SIGNIFICANCE * variance;

  return value * value > least ? value - least / value : 0;
}

/* Adds to a row's light what the residuals still show, from the row's `own` sums and those of `all`
 * rows. Row 0 also sets the offset. */
SEP_INLINE void
sep_light_solve (SepLightFit *fit, int row, SepLightSums own, SepLightSums all, SepGuideScale guide)
{
  const float w = (float) all.w + 1, x_mean = (float) all.wx / w, r_mean = (float) all.wr / w;
  const float x_spread = (float) all.wxx - (float) all.wx * x_mean + w * SEP_LIGHT_LEAST_SPREAD;
  const float slope = sep_light_shrink (
      ((float) all.wxr - (float) all.wx * r_mean) / x_spread, SEP_LIGHT_UNIT / x_spread);
  const float intercept = r_mean - slope * x_mean;

  const float own_w = (float) own.w + 1, own_x = (float) own.wx / own_w,
              own_r = (float) own.wr / own_w;
  /* The median includes the bands themselves, so a row's own scatter gives its error. One more
   * block's worth keeps a row with few blocks from seeming certain. */
  const float scatter = ((float) own.wrr - (float) own.wr * own_r + SEP_LIGHT_UNIT) / own_w;
  const float band =
      sep_light_shrink (own_r - intercept - slope * own_x, scatter * SEP_LIGHT_UNIT / own_w);

  /* Back from x and r to levels. */
  const float deviation = sqrtf (fit->median), per_level = (float) guide.factor / 256;
  const float gain = deviation * slope * per_level, centre = sep_light_centre (fit, guide);

  fit->light.gains[row] += gain +
      deviation * band /
          sep_max (centre + own_x / per_level, SEP_LIGHT_DARKEST / (float) guide.factor);
  if (row == 0)
    fit->light.offset += deviation * intercept - gain * centre;
}

/* Thermal and industrial cameras use a small part of 16 bits, which the guide's 8 must cover. */
SEP_INLINE SepGuideScale
sep_light_guide_scale (const SepLightFit *fit, int may_magnify)
{
  const int darkest = UINT16_MAX - fit->darkest_below_white, span = fit->brightest - darkest;
  const int factor = may_magnify && span >= 0 ? 65536 / sep_clamp (span * 3 / 2, 256, 65536) : 1;
  const SepGuideScale guide = {
    sep_clamp (darkest + span / 2 - 32768 / factor, 0, 65536 - 65536 / factor), factor
  };

  return guide;
}
