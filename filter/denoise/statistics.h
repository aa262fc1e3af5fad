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

/* Where sampled block `index` of `count` begins along an axis. Its index on the `other` axis
 * staggers it by eighths of a step, so that the blocks meet a codec's grid in every phase. */
SEP_INLINE int
sep_stats_position (int index, int count, int other, int size)
{
  return size > SEP_BLOCK ? (8 * index + 3 * other % 8) * (size - SEP_BLOCK) / (8 * count) : 0;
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

/* Where a block was in the last frame, to the nearest sample so that its noise is not blurred. */
SEP_INLINE SepOffset
sep_stats_past (
    const SepDenoisePicture *picture, const SepDenoiseChannel *channel, SepOffset corner)
{
  const SepOffset offset =
      sep_vector_round (sep_motion_at (picture, channel, corner.x + SEP_CELL, corner.y + SEP_CELL),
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

SEP_INLINE int
sep_stats_has_past_level (const SepDenoisePicture *picture, const SepDenoiseChannel *channel)
{
  return picture->has_last && channel->width >= SEP_BLOCK && channel->height >= SEP_BLOCK;
}

/* The sum of column x of `last_mean` in the block at `past`, which is moved into the picture. */
SEP_INLINE float
sep_stats_past_column (const SepDenoiseChannel *channel, SepOffset past, int x)
{
  const float *column = channel->last_mean +
      (ptrdiff_t) sep_clamp (past.y, 0, channel->height - SEP_BLOCK) * channel->pitch +
      sep_clamp (past.x, 0, channel->width - SEP_BLOCK) + x;
  float sum = 0;

  SEP_UNROLL
  for (ptrdiff_t y = 0; y < SEP_BLOCK; y++)
    sum += column[y * channel->pitch];
  return sum;
}

/* Sums of a block's squared orthonormal coefficients. */
typedef struct {
  float bands[SEP_NOISE_BANDS];
} SepSpectrum;

SEP_INLINE SepBlockStats
sep_spectrum_energies (const SepSpectrum *spectrum, float weight)
{
  SepBlockStats stats = { { 0 }, 0, 0, 0, 0, 0, 0, 0 };

  SEP_UNROLL
  for (int band = 0; band < SEP_NOISE_BANDS; band++) {
    stats.bands[band] = spectrum->bands[band] * (weight / sep_noise_band_size (band));
    stats.energy += spectrum->bands[band] * (weight / (SEP_BLOCK_AREA - 1));
  }

  return stats;
}

/* What a backend measures at a block; differences are 0 without a last frame. The transform goes
 * down the columns first. Each line is summed in order, and the lines' sums add up in pairs. */
typedef struct {
  SepSpectrum block;
  SepSpectrum difference; /* from the block at sep_stats_past () */
  float in_place; /* the sum of squared differences from the last frame, in place */
  float level, past_level; /* the sums of the samples, and of sep_stats_past_column () */
} SepStatsSums;

/* The squared distance, in samples, by which sep_stats_past () misses the motion. */
SEP_INLINE float
sep_stats_misalignment (
    const SepDenoisePicture *picture, const SepDenoiseChannel *channel, SepOffset corner)
{
  const SepVector vector =
      sep_motion_at (picture, channel, corner.x + SEP_CELL, corner.y + SEP_CELL);
  const SepOffset whole = sep_vector_round (vector, channel->x_shift, channel->y_shift);
  const int one = 256;
  const int x = vector.x * (one >> (SEP_VECTOR_FRACTION_BITS + channel->x_shift)) - whole.x * one;
  const int y = vector.y * (one >> (SEP_VECTOR_FRACTION_BITS + channel->y_shift)) - whole.y * one;

  return (float) (x * x + y * y) * (1.0F / (float) (one * one));
}

/* The fraction of a difference that is noise. Misaligned texture leaks into the difference, and
 * looks as white as noise. The leakage is predicted from the texture in the first three bands. */
SEP_INLINE float
sep_stats_noise_fraction (
    const SepBlockStats *spatial, const SepBlockStats *temporal, float misalignment)
{
  float leak = 0, total = 1e-9F;

  SEP_UNROLL
  for (int band = 0; band < 3; band++) {
    /* The factors are a quarter of the band's mean squared frequency, in radians per sample. */
    const float leakage = misalignment * (band == 0 ? 0.093F : band == 1 ? 0.38F : 0.86F);
    const float texture = sep_max (spatial->bands[band] - temporal->bands[band], 0);

    leak += sep_noise_band_size (band) * leakage * (1 + 0.5F * leakage) * texture;
    total += sep_noise_band_size (band) * temporal->bands[band];
  }

  /* The predicted leakage is rough. Subtracting it would often leave 0, and the quietest blocks
   * decide, so it divides. A prediction far above the whole difference is wrong, and is ignored:
   * the misalignment then runs along an edge. */
  const float ratio = leak / total;

  return ratio > 3 ? 1 : 1 / (1 + 2.7F * ratio * ratio);
}

SEP_INLINE SepBlockStats
sep_stats_conclude (const SepDenoisePicture *picture, const SepDenoiseChannel *channel,
    SepOffset corner, const SepStatsSums *sums)
{
  /* A difference holds the noise of two frames. */
  const SepBlockStats temporal = sep_spectrum_energies (&sums->difference, 0.5F);
  const SepBlockStats spatial = sep_spectrum_energies (&sums->block, 1);
  const float fraction = sep_stats_noise_fraction (
      &spatial, &temporal, sep_stats_misalignment (picture, channel, corner));
  SepBlockStats stats = sep_spectrum_energies (&sums->difference, 0.5F * fraction);

  /* The block's own energy is taken only if clearly lower, or the choice would bias the estimate. A
   * difference from a flat block is the block itself, and holds the noise of one frame only. */
  if (!picture->has_last || spatial.energy < 0.5F * temporal.energy ||
      fabsf (spatial.energy - 2 * temporal.energy) < 1e-4F * spatial.energy)
    stats = spatial;
  else
    stats.is_mostly_noise = stats.energy > 0.2F * spatial.energy;
  /* Borders, captions and clipped highlights say nothing about the picture's noise. */
  if (spatial.energy == 0)
    stats.energy = -1;
  stats.level = sums->level * (1.0F / SEP_BLOCK_AREA);
  stats.past_level = sep_stats_has_past_level (picture, channel)
      ? sums->past_level * (1.0F / SEP_BLOCK_AREA)
      : stats.level;
  stats.row = sep_light_row (channel, (float) corner.y + 0.5F * (SEP_BLOCK - 1));
  stats.in_place = sums->in_place * (0.5F / SEP_BLOCK_AREA);

  /* The thumbnail holds the guide's brightness, at a quarter of the size. */
  const ptrdiff_t x = (sep_clamp (corner.x + SEP_CELL, 0, channel->width - 1) << channel->x_shift) /
      SEP_THUMBNAIL_SCALE;
  const ptrdiff_t y =
      (sep_clamp (corner.y + SEP_CELL, 0, channel->height - 1) << channel->y_shift) /
      SEP_THUMBNAIL_SCALE;

  stats.bin = picture->thumbnail[y * picture->thumbnail_pitch + x] * SEP_BRIGHTNESS_BINS / 256;
  return stats;
}
