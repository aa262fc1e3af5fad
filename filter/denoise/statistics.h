/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Noise statistics of blocks spread over the picture. Kernels include this too.
 *
 * A block's motion-compensated difference is noise plus any motion that was missed. The block by
 * itself is noise plus detail. Both overestimate, so the blocks with the least energy are used. */
#pragma once

#include "filter/denoise/motion.h"

/* Bands are diagonals of the block: this gives u + v of 0-2, 3-4, 5-6, 7-9 and 10-14. */
SEP_INLINE int
sep_noise_band (int coefficient)
{
  const int diagonal = coefficient % SEP_BLOCK + coefficient / SEP_BLOCK;

  return (diagonal > 2) + (diagonal > 4) + (diagonal > 6) + (diagonal > 9);
}

/* Coefficients in a band, not counting the block's mean. */
SEP_INLINE float
sep_noise_band_size (int band)
{
  return band == 0 ? 5.0F : band == 1 ? 9.0F : band == 2 ? 13.0F : band == 3 ? 21.0F : 15.0F;
}

/* Where sampled block `index` of `count` begins along an axis. Staggered by `across`, so that the
 * blocks meet a codec's block grid in every phase. */
SEP_INLINE int
sep_stats_position (int index, int count, int across, int size)
{
  return size > SEP_BLOCK ? (8 * index + 3 * across % 8) * (size - SEP_BLOCK) / (8 * count) : 0;
}

SEP_INLINE SepOffset
sep_stats_corner (const SepDenoiseChannel *channel, int index)
{
  const int column = index % channel->stats_columns, row = index / channel->stats_columns;
  const SepOffset corner = {
    sep_stats_position (column, channel->stats_columns, row, channel->width),
    sep_stats_position (row, channel->stats_rows, column, channel->height),
  };

  return corner;
}

/* Where a block was in the last field, to the nearest sample so that its noise is not blurred. */
SEP_INLINE SepOffset
sep_stats_past (const SepDenoiseField *field, const SepDenoiseChannel *channel, SepOffset corner)
{
  const SepOffset offset =
      sep_vector_round (sep_motion_at (field, channel, corner.x + SEP_CELL, corner.y + SEP_CELL),
          channel->x_shift, channel->y_shift);
  const SepOffset past = { corner.x + offset.x, corner.y + offset.y };

  return past;
}

SEP_INLINE uint16_t
sep_stats_word (const SepDenoiseChannel *channel, const uint16_t *samples, int x, int y)
{
  const ptrdiff_t row = sep_denoise_mirror (y, channel->height);

  return samples[row * channel->pitch + sep_denoise_mirror (x, channel->width)];
}

SEP_INLINE float
sep_stats_sample (const SepDenoiseChannel *channel, const uint16_t *samples, int x, int y)
{
  return (float) sep_stats_word (channel, samples, x, y) * SEP_SAMPLE_UNIT;
}

/* Sums of a block's squared orthonormal coefficients. */
typedef struct {
  float bands[SEP_NOISE_BANDS];
  float level;
} SepSpectrum;

SEP_INLINE SepBlockStats
sep_spectrum_energies (const SepSpectrum *spectrum, float weight)
{
  SepBlockStats stats = { { 0 }, 0, 0, 0, 0, 0 };

  SEP_UNROLL
  for (int band = 0; band < SEP_NOISE_BANDS; band++) {
    stats.bands[band] = spectrum->bands[band] * (weight / sep_noise_band_size (band));
    stats.energy += spectrum->bands[band] * (weight / (SEP_BLOCK_AREA - 1));
  }
  stats.change = (spectrum->bands[0] + spectrum->level) * (weight / (sep_noise_band_size (0) + 1));
  return stats;
}

/* What a backend measures at a block; the last two are 0 without a last field. The transform goes
 * down the columns first. Each line is summed in order, and the lines' sums add up in pairs. */
typedef struct {
  SepSpectrum block;
  SepSpectrum difference; /* from the block at sep_stats_past () */
  float in_place; /* the sum of squared differences from the last field, in place */
} SepStatsSums;

/* The squared distance, in samples, by which sep_stats_past () misses the motion. */
SEP_INLINE float
sep_stats_misalignment (
    const SepDenoiseField *field, const SepDenoiseChannel *channel, SepOffset corner)
{
  const SepVector vector = sep_motion_at (field, channel, corner.x + SEP_CELL, corner.y + SEP_CELL);
  const SepOffset whole = sep_vector_round (vector, channel->x_shift, channel->y_shift);
  const int one = 256;
  const int x = vector.x * (one >> (SEP_VECTOR_BITS + channel->x_shift)) - whole.x * one;
  const int y = vector.y * (one >> (SEP_VECTOR_BITS + channel->y_shift)) - whole.y * one;

  return (float) (x * x + y * y) * (1.0F / (float) (one * one));
}

/* The fraction of a difference that is noise. Misalignment leaks detail into it, and that looks as
 * white as noise. The leakage is predicted from the detail in the first three bands. */
SEP_INLINE float
sep_stats_noise_fraction (
    const SepBlockStats *alone, const SepBlockStats *moved, float misalignment)
{
  float leak = 0, total = 1e-3F;

  SEP_UNROLL
  for (int band = 0; band < 3; band++) {
    /* The factors are a quarter of the band's mean squared frequency, in radians per sample. */
    const float leakage = misalignment * (band == 0 ? 0.093F : band == 1 ? 0.38F : 0.86F);
    const float detail = sep_max (alone->bands[band] - moved->bands[band], 0);

    leak += sep_noise_band_size (band) * leakage * (1 + 0.5F * leakage) * detail;
    total += sep_noise_band_size (band) * moved->bands[band];
  }

  /* The prediction is rough: subtracted, it would often leave 0, and the lowest values decide. One
   * far above the whole difference is wrong: the misalignment runs along an edge. */
  const float ratio = leak / total;

  return ratio > 3 ? 1 : 1 / (1 + 2.7F * ratio * ratio);
}

SEP_INLINE SepBlockStats
sep_stats_conclude (const SepDenoiseField *field, const SepDenoiseChannel *channel,
    SepOffset corner, const SepStatsSums *sums)
{
  /* A difference holds the noise of two fields. */
  const SepBlockStats moved = sep_spectrum_energies (&sums->difference, 0.5F);
  const SepBlockStats alone = sep_spectrum_energies (&sums->block, 1);
  const float fraction =
      sep_stats_noise_fraction (&alone, &moved, sep_stats_misalignment (field, channel, corner));
  SepBlockStats stats = sep_spectrum_energies (&sums->difference, 0.5F * fraction);

  /* The block's own energy is taken only if clearly lower, or the choice would bias the estimate. A
   * difference from a flat block is the block itself, and holds the noise of one field only. */
  if (!field->has_last || alone.energy < 0.5F * moved.energy ||
      fabsf (alone.energy - 2 * moved.energy) < 1e-4F * alone.energy)
    stats = alone;
  else
    stats.is_mostly_noise = stats.energy > 0.2F * alone.energy;
  /* Borders, captions and clipped highlights say nothing about the picture's noise. */
  if (alone.energy == 0)
    stats.energy = -1;
  stats.change = moved.change;
  stats.in_place = sums->in_place * (0.5F / SEP_BLOCK_AREA);
  stats.brightness =
      sep_denoise_brightness (field, channel, corner.x + SEP_CELL, corner.y + SEP_CELL);
  return stats;
}

SEP_INLINE int
sep_stats_bin (const SepBlockStats *stats)
{
  return stats->brightness * SEP_BRIGHTNESS_BINS / 256;
}
