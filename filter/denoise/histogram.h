/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Histograms of a channel's block statistics and tracks. Kernels include this too.
 *
 * Starting from a zeroed SepHistogram, the steps are:
 *   sep_histogram_survey                            for each block
 *   sep_histogram_least_energy                             once
 *   sep_histogram_count, sep_histogram_count_track  for each block and track
 *   sep_histogram_limit                             for each row of the histogram
 *   sep_histogram_add, sep_histogram_add_track      for each block and track
 * The calls of one step may run at once. They only add integers, so their order does not matter. */
#pragma once

#include "filter/denoise/fitted.h"
#include "filter/denoise/statistics.h"

/* Energies are counted in quarters of an octave, from 2^-24 to 2^14. */
#define SEP_ENERGY_BUCKETS 152
#define SEP_FIRST_BUCKET ((127 - 24) * 4)
#define SEP_SUM_UNIT 4096.0F

/* The histogram's rows after those of the brightness bins. */
#define SEP_ALL_BINS SEP_BRIGHTNESS_BINS
#define SEP_TRACKS_ROW (SEP_ALL_BINS + 1)

/* In pure noise, neighbouring blocks' energies differ by less than EVEN_SPREAD. A block with
 * CLEANER_FACTOR times less than such an area is not from the camera, but from a bar or a slide. */
#define SEP_EVEN_SPREAD 3.0F
#define SEP_CLEANER_FACTOR 12

/* In a single picture, the fractions of low-energy blocks that indicate texture and noise. */
#define SEP_TEXTURE_FRACTION 0.14F
#define SEP_NOISE_FRACTION 0.23F
#define SEP_LEAST_CONFIDENCE 0.2F

#ifdef __CUDA_ARCH__
#define sep_histogram_increase(counter, amount) atomicAdd (counter, amount)
#define sep_histogram_raise(most, value) atomicMax (most, value)
#else
#define sep_histogram_increase(counter, amount) (*(counter) += (amount))
#define sep_histogram_raise(most, value) (*(most) = *(most) > (value) ? *(most) : (value))
#endif

typedef struct {
  int even[SEP_ENERGY_BUCKETS]; /* blocks of mostly noise whose neighbours have similar energy */
  float least_energy; /* blocks with less energy are left out; 0 without an area of even noise */

  int counts[SEP_TRACKS_ROW + 1][SEP_ENERGY_BUCKETS];
  int totals[SEP_TRACKS_ROW + 1];
  float limits[SEP_TRACKS_ROW + 1]; /* a block with more energy holds more than noise */

  /* Of the blocks and tracks under the limit, in units of the limit over SEP_SUM_UNIT. */
  int n_quiet, n_quiet_tracks;
  int energies[SEP_BRIGHTNESS_BINS];
  int bands[SEP_NOISE_BANDS];
  int long_term, short_term;

  int n_textureless; /* tracks that hold little except noise */
  int n_differing; /* blocks that differ at all from the last frame */
  int n_noisy; /* blocks that differ by more than a small fraction of the known noise */

  int n_alike; /* blocks under their own brightness bin's limit, however high that is */
} SepHistogram;

typedef struct {
  float quantile; /* of the blocks' energies, from which a limit is derived */
  float headroom; /* a limit, over that quantile */
  float spread; /* the highest limit of a brightness bin, over that of all bins */
  float steepness; /* the most that band 0 over band 1 may be, relative to band 1 over band 2 */
} SepSelection;

/* In a single picture, detail is mistaken for noise more easily than in a difference. */
SEP_INLINE SepSelection
sep_selection (const SepDenoisePicture *picture)
{
  SepSelection selection;

  selection.quantile = picture->has_last ? 0.2F : 0.0625F;
  selection.headroom = picture->has_last ? 1.55F : 1.4F;
  selection.spread = picture->has_last ? 3 : 1.25F;
  selection.steepness = picture->has_last ? 1 : 0.8F;
  return selection;
}

/* A float's exponent and first two mantissa bits are a logarithm that every machine agrees on. */
SEP_INLINE int
sep_energy_bucket (float energy)
{
  int bits;

  memcpy (&bits, &energy, sizeof bits);
  return sep_clamp ((bits >> 21) - SEP_FIRST_BUCKET, 0, SEP_ENERGY_BUCKETS - 1);
}

/* The energy at which a bucket ends. */
SEP_INLINE float
sep_bucket_edge (int bucket)
{
  const int bits = (SEP_FIRST_BUCKET + bucket + 1) << 21;
  float edge;

  memcpy (&edge, &bits, sizeof edge);
  return edge;
}

SEP_INLINE int
sep_buckets_total (const int counts[SEP_ENERGY_BUCKETS])
{
  int total = 0;

  SEP_UNROLL_SOME
  for (int i = 0; i < SEP_ENERGY_BUCKETS; i++)
    total += counts[i];
  return total;
}

/* The first bucket up to which there are `wanted` entries. */
SEP_INLINE int
sep_buckets_find (const int counts[SEP_ENERGY_BUCKETS], int wanted)
{
  int seen = 0, bucket = 0;

  SEP_UNROLL_SOME
  for (int i = 0; i < SEP_ENERGY_BUCKETS; i++) {
    seen += counts[i];
    bucket += seen < wanted;
  }
  return bucket;
}

/* Noise is even over an area, which missed motion hardly ever is. */
SEP_INLINE void
sep_histogram_survey (SepHistogram *hist, const SepDenoiseChannel *channel, int index)
{
  const SepBlockStats *stats = &channel->stats[index];
  const int columns = channel->stats_columns, column = index % columns, row = index / columns;
  float least = stats->energy, most = stats->energy;

  if (!stats->is_mostly_noise || column == 0 || column == columns - 1 || row == 0 ||
      row == channel->stats_rows - 1)
    return;
  SEP_UNROLL
  for (int i = 0; i < 9; i++) {
    const float energy = stats[(i / 3 - 1) * columns + i % 3 - 1].energy;

    least = sep_min (least, energy);
    most = sep_max (most, energy);
  }
  if (most < SEP_EVEN_SPREAD * least)
    sep_histogram_increase (&hist->even[sep_energy_bucket (stats->energy)], 1);
}

/* The noisiest even area of some size sets `least_energy`. A smaller one keeps its last value. */
SEP_INLINE void
sep_histogram_least_energy (SepHistogram *hist, const SepDenoisePicture *picture,
    const SepDenoiseChannel *channel, const SepNoiseModel *model)
{
  const int least_area = 4 + channel->stats_columns * channel->stats_rows / 200;
  const int total = sep_buckets_total (hist->even);

  if (total >= least_area)
    hist->least_energy = sep_bucket_edge (sep_buckets_find (hist->even, total - least_area + 1)) /
        SEP_CLEANER_FACTOR;
  if (picture->has_last && total > 0 && hist->least_energy < model->least_energy &&
      sep_bucket_edge (sep_buckets_find (hist->even, total)) >
          0.5F * SEP_CLEANER_FACTOR * model->least_energy)
    hist->least_energy = model->least_energy;
}

SEP_INLINE void
sep_histogram_count (SepHistogram *hist, const SepBlockStats *stats)
{
  if (stats->energy < hist->least_energy)
    return;
  sep_histogram_increase (&hist->counts[stats->bin][sep_energy_bucket (stats->energy)], 1);
  sep_histogram_increase (&hist->counts[SEP_ALL_BINS][sep_energy_bucket (stats->energy)], 1);
}

SEP_INLINE void
sep_histogram_count_track (SepHistogram *hist, const SepTrackEstimate *estimate)
{
  if (estimate->change < hist->least_energy)
    return;
  sep_histogram_increase (
      &hist->counts[SEP_TRACKS_ROW][sep_energy_bucket (estimate->long_term)], 1);
}

/* The limit lies so far above the quietest that nearly all pure noise stays under it. */
SEP_INLINE void
sep_histogram_limit (SepHistogram *hist, const SepDenoisePicture *picture, int row)
{
  const float fraction =
      row == SEP_TRACKS_ROW ? SEP_TRACK_QUANTILE : sep_selection (picture).quantile;
  const float headroom =
      row == SEP_TRACKS_ROW ? SEP_TRACK_HEADROOM : sep_selection (picture).headroom;
  const int total = sep_buckets_total (hist->counts[row]);
  const int bucket = sep_buckets_find (hist->counts[row], (int) ceilf (fraction * (float) total));

  hist->totals[row] = total;
  hist->limits[row] = sep_bucket_edge (bucket) * headroom;
}

/* All blocks of one brightness may be moving or textured, so the limit of all bins caps each. */
SEP_INLINE float
sep_histogram_bin_limit (const SepHistogram *hist, const SepDenoisePicture *picture, int bin)
{
  return sep_min (hist->limits[bin], hist->limits[SEP_ALL_BINS] * sep_selection (picture).spread);
}

SEP_INLINE void
sep_histogram_add (SepHistogram *hist, const SepDenoisePicture *picture, const SepNoiseModel *model,
    const SepBlockStats *stats)
{
  const int bin = stats->bin;
  const float limit = sep_histogram_bin_limit (hist, picture, bin);

  if (picture->has_last) {
    if (stats->in_place > 0)
      sep_histogram_increase (&hist->n_differing, 1);
    if (stats->in_place > 0.1F * model->power)
      sep_histogram_increase (&hist->n_noisy, 1);
  }

  if (stats->energy >= hist->least_energy && stats->energy <= hist->limits[bin])
    sep_histogram_increase (&hist->n_alike, 1);
  if (stats->energy < hist->least_energy || stats->energy > limit)
    return;

  const float scale = SEP_SUM_UNIT / limit;

  sep_histogram_increase (&hist->n_quiet, 1);
  sep_histogram_increase (&hist->energies[bin], (int) (stats->energy * scale));
  SEP_UNROLL
  for (int band = 0; band < SEP_NOISE_BANDS; band++)
    sep_histogram_increase (&hist->bands[band], (int) (stats->bands[band] * scale));
}

SEP_INLINE void
sep_histogram_add_track (SepHistogram *hist, const SepTrackEstimate *estimate)
{
  const float limit = hist->limits[SEP_TRACKS_ROW], scale = SEP_SUM_UNIT / limit;

  if (estimate->change < hist->least_energy)
    return;
  if (estimate->texture < SEP_TEXTURELESS_FACTOR * limit)
    sep_histogram_increase (&hist->n_textureless, 1);
  if (estimate->long_term > limit)
    return;

  sep_histogram_increase (&hist->n_quiet_tracks, 1);
  sep_histogram_increase (&hist->long_term, (int) (estimate->long_term * scale));
  sep_histogram_increase (&hist->short_term, (int) (sep_min (estimate->short_term, limit) * scale));
}

/* The mean energy of the blocks under their limits. Noise varies with brightness, and with one
 * limit for all, only the darkest would be among them. */
SEP_INLINE float
sep_histogram_power (const SepHistogram *hist, const SepDenoisePicture *picture)
{
  float sum = 0;

  SEP_UNROLL
  for (int bin = 0; bin < SEP_BRIGHTNESS_BINS; bin++)
    sum += (float) hist->energies[bin] * sep_histogram_bin_limit (hist, picture, bin);
  return sum / (sep_max ((float) hist->n_quiet, 1) * SEP_SUM_UNIT);
}

/* In a single picture, noise gives many blocks nearly the lowest energy. With texture, the
 * energies spread widely. */
SEP_INLINE float
sep_histogram_confidence (const SepHistogram *hist)
{
  const float fraction = (float) hist->n_alike / (float) (hist->totals[SEP_ALL_BINS] + 1);

  return sep_min (
      sep_max ((fraction - SEP_TEXTURE_FRACTION) / (SEP_NOISE_FRACTION - SEP_TEXTURE_FRACTION),
          SEP_LEAST_CONFIDENCE),
      1);
}
