/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the denoiser samples the noise, in blocks spread over the picture. Kernels include this too.
 *
 * What is left of a block after subtracting its past is noise, plus any motion that was missed. The
 * block by itself is noise plus detail. Both err upward, so the quietest probes tell the truth. */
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

/* Where probe `index` of `count` begins along an axis. Staggered by `across`, so that probes meet
 * a codec's block grid in every phase. */
SEP_INLINE int
sep_probe_position (int index, int count, int across, int size)
{
  return size > SEP_BLOCK ? (8 * index + 3 * across % 8) * (size - SEP_BLOCK) / (8 * count) : 0;
}

SEP_INLINE SepOffset
sep_probe_corner (const SepDenoiseChannel *channel, int index)
{
  const int column = index % channel->probe_columns, row = index / channel->probe_columns;
  const SepOffset corner = {
    sep_probe_position (column, channel->probe_columns, row, channel->width),
    sep_probe_position (row, channel->probe_rows, column, channel->height),
  };

  return corner;
}

/* Where a probe was in the last field, to the nearest sample so that its noise is not blurred. */
SEP_INLINE SepOffset
sep_probe_past (const SepDenoiseField *field, const SepDenoiseChannel *channel, SepOffset corner)
{
  const SepOffset offset =
      sep_vector_round (sep_motion_at (field, channel, corner.x + SEP_CELL, corner.y + SEP_CELL),
          channel->x_shift, channel->y_shift);
  const SepOffset past = { corner.x + offset.x, corner.y + offset.y };

  return past;
}

SEP_INLINE uint16_t
sep_probe_word (const SepDenoiseChannel *channel, const uint16_t *samples, int x, int y)
{
  const ptrdiff_t row = sep_denoise_mirror (y, channel->height);

  return samples[row * channel->pitch + sep_denoise_mirror (x, channel->width)];
}

SEP_INLINE float
sep_probe_sample (const SepDenoiseChannel *channel, const uint16_t *samples, int x, int y)
{
  return (float) sep_probe_word (channel, samples, x, y) * SEP_SAMPLE_UNIT;
}

/* Sums of a block's squared orthonormal coefficients. */
typedef struct {
  float bands[SEP_NOISE_BANDS];
  float level;
} SepSpectrum;

SEP_INLINE SepProbe
sep_spectrum_energies (const SepSpectrum *spectrum, float weight)
{
  SepProbe probe = { { 0 }, 0, 0, 0, 0, 0 };

  SEP_UNROLL
  for (int band = 0; band < SEP_NOISE_BANDS; band++) {
    probe.bands[band] = spectrum->bands[band] * (weight / sep_noise_band_size (band));
    probe.energy += spectrum->bands[band] * (weight / (SEP_BLOCK_AREA - 1));
  }
  probe.change = (spectrum->bands[0] + spectrum->level) * (weight / (sep_noise_band_size (0) + 1));
  return probe;
}

/* What a backend measures at a probe; the last two are 0 without a last field. The transform goes
 * down the columns first. Each line is summed in order, and the lines' sums add up in pairs. */
typedef struct {
  SepSpectrum block;
  SepSpectrum difference; /* from the block at sep_probe_past () */
  float flicker; /* the sum of squared differences from the last field, in place */
} SepProbeSums;

/* The squared distance, in samples, by which sep_probe_past () misses the motion. */
SEP_INLINE float
sep_probe_slip (const SepDenoiseField *field, const SepDenoiseChannel *channel, SepOffset corner)
{
  const SepVector vector = sep_motion_at (field, channel, corner.x + SEP_CELL, corner.y + SEP_CELL);
  const SepOffset whole = sep_vector_round (vector, channel->x_shift, channel->y_shift);
  const int one = 256;
  const int x = vector.x * (one >> (SEP_VECTOR_BITS + channel->x_shift)) - whole.x * one;
  const int y = vector.y * (one >> (SEP_VECTOR_BITS + channel->y_shift)) - whole.y * one;

  return (float) (x * x + y * y) * (1.0F / (float) (one * one));
}

/* The share of a difference that is noise. Detail that slipped leaks into it, and there looks as
 * white as noise. The leak can be told from the detail in the first three bands. */
SEP_INLINE float
sep_probe_noise_share (const SepProbe *alone, const SepProbe *moved, float slip)
{
  float leak = 0, total = 1e-3F;

  SEP_UNROLL
  for (int band = 0; band < 3; band++) {
    /* The factors are a quarter of the band's mean squared frequency, in radians per sample. */
    const float lost = slip * (band == 0 ? 0.093F : band == 1 ? 0.38F : 0.86F);
    const float detail = sep_max (alone->bands[band] - moved->bands[band], 0);

    leak += sep_noise_band_size (band) * lost * (1 + 0.5F * lost) * detail;
    total += sep_noise_band_size (band) * moved->bands[band];
  }

  /* Subtracting so rough a figure would often leave nothing, and the quietest probes decide. A leak
   * far above the whole difference did not happen: the block has slipped along an edge. */
  const float ratio = leak / total;

  return ratio > 3 ? 1 : 1 / (1 + 2.7F * ratio * ratio);
}

SEP_INLINE SepProbe
sep_probe_conclude (const SepDenoiseField *field, const SepDenoiseChannel *channel,
    SepOffset corner, const SepProbeSums *sums)
{
  /* A difference holds the noise of two fields. */
  const SepProbe moved = sep_spectrum_energies (&sums->difference, 0.5F);
  const SepProbe alone = sep_spectrum_energies (&sums->block, 1);
  const float share =
      sep_probe_noise_share (&alone, &moved, sep_probe_slip (field, channel, corner));
  SepProbe probe = sep_spectrum_energies (&sums->difference, 0.5F * share);

  /* Only a clear lead counts, or the choice itself would favour low readings. The difference from
   * a flat block is the block itself, and holds the noise of one field only. */
  if (!field->has_last || alone.energy < 0.5F * moved.energy ||
      fabsf (alone.energy - 2 * moved.energy) < 1e-4F * alone.energy)
    probe = alone;
  else
    probe.is_plain = probe.energy > 0.2F * alone.energy;
  /* Borders, captions and clipped highlights say nothing about the picture's noise. */
  if (alone.energy == 0)
    probe.energy = -1;
  probe.change = moved.change;
  probe.flicker = sums->flicker * (0.5F / SEP_BLOCK_AREA);
  probe.brightness =
      sep_denoise_brightness (field, channel, corner.x + SEP_CELL, corner.y + SEP_CELL);
  return probe;
}

SEP_INLINE int
sep_probe_bin (const SepProbe *probe)
{
  return probe->brightness * SEP_BRIGHTNESS_BINS / 256;
}
