/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the denoiser sums up a channel's probes and tracks. Kernels include this too.
 *
 * Starting from a zeroed SepTally, the steps are:
 *   sep_tally_survey                        for each probe
 *   sep_tally_floor                         once
 *   sep_tally_count, sep_tally_count_track  for each probe and track
 *   sep_tally_limit                         for each row of the histogram
 *   sep_tally_add, sep_tally_add_track      for each probe and track
 *   sep_tally_level                         for each brightness bin
 * The calls of one step may run at once. They only add integers, so their order does not matter. */
#pragma once

#include "filter/denoise/fitted.h"
#include "filter/denoise/noise.h"

/* Energies are ranked in quarters of an octave, from 2^-14 to 2^14. */
#define SEP_ENERGY_RANKS 112
#define SEP_FIRST_RANK ((127 - 14) * 4)
#define SEP_TALLY_UNIT 4096.0F

/* The histogram's rows after those of the brightness bins. */
#define SEP_ALL_BINS SEP_BRIGHTNESS_BINS
#define SEP_TRACKS_ROW (SEP_ALL_BINS + 1)

/* Neighbouring probes in noise differ by less than this factor. Beside an area of such probes, one
 * with so many times less energy lies in something else, such as a bar or a slide. */
#define SEP_EVEN_SPREAD 3.0F
#define SEP_CLEANER_FACTOR 12

/* A probe has changed where it differs by so many times the noise, and a floor. */
#define SEP_CUT_FACTOR 3
#define SEP_CUT_FLOOR 16

/* The shares of quiet probes in a single picture that speak for texture and for noise. */
#define SEP_TEXTURE_SHARE 0.14F
#define SEP_NOISE_SHARE 0.23F
#define SEP_LEAST_TRUST 0.2F

#ifdef __CUDA_ARCH__
#define sep_tally_increase(counter, amount) atomicAdd (counter, amount)
#else
#define sep_tally_increase(counter, amount) (*(counter) += (amount))
#endif

typedef struct {
  int even[SEP_ENERGY_RANKS]; /* plain probes whose neighbours all read alike */
  int n_brighter[3]; /* probes that reach 4, 16 and 64 levels */
  float floor; /* what has less energy is left out; 0 without an area of even noise */
  float range; /* as in SepNoiseModel */

  int histogram[SEP_TRACKS_ROW + 1][SEP_ENERGY_RANKS];
  int totals[SEP_TRACKS_ROW + 1];
  float limits[SEP_TRACKS_ROW + 1]; /* what has more energy holds more than noise */

  /* Of the probes and tracks under the limit, in units of the limit over SEP_TALLY_UNIT. */
  int n_quiet[SEP_BRIGHTNESS_BINS], n_quiet_tracks;
  int energies[SEP_BRIGHTNESS_BINS];
  int bands[SEP_NOISE_BANDS];
  int lasting, fresh;
  int n_bare; /* tracks that hold little but noise */

  int n_flickering; /* probes that differ at all from the last field */
  int n_noisy; /* by more than a small share of the known noise */
  int n_changed; /* by much more than noise, even along the motion */
  int n_alike; /* probes under the limit of their own brightness, wherever that lies */
  int n_jumped; /* tracks */

  float levels[SEP_BRIGHTNESS_BINS];
} SepTally;

typedef struct {
  float share; /* of the probes, that count as the quietest */
  float headroom; /* of a limit, above those */
  float spread; /* of a bin's limit, above that of all bins */
  float steepness; /* of the spectrum from band 1 to 0, over that from band 2 to 1 */
} SepCaution;

/* A picture by itself passes much more for noise than a difference does. */
SEP_INLINE SepCaution
sep_caution (const SepDenoiseField *field)
{
  const SepCaution alone = { 0.0625F, 1.4F, 1.25F, 0.8F }, difference = { 0.2F, 1.55F, 3, 1 };

  return field->has_last ? difference : alone;
}

/* A float's exponent and first two bits are a logarithm that every machine agrees on. */
SEP_INLINE int
sep_energy_rank (float energy)
{
  int bits;

  memcpy (&bits, &energy, sizeof bits);
  return sep_clamp ((bits >> 21) - SEP_FIRST_RANK, 0, SEP_ENERGY_RANKS - 1);
}

/* The energy at which a rank ends. */
SEP_INLINE float
sep_rank_edge (int rank)
{
  const int bits = (SEP_FIRST_RANK + rank + 1) << 21;
  float edge;

  memcpy (&edge, &bits, sizeof edge);
  return edge;
}

SEP_INLINE int
sep_ranks_total (const int counts[SEP_ENERGY_RANKS])
{
  int total = 0;

  SEP_UNROLL_SOME
  for (int i = 0; i < SEP_ENERGY_RANKS; i++)
    total += counts[i];
  return total;
}

/* The first rank up to which there are `wanted` entries. */
SEP_INLINE int
sep_ranks_find (const int counts[SEP_ENERGY_RANKS], int wanted)
{
  int seen = 0, rank = 0;

  SEP_UNROLL_SOME
  for (int i = 0; i < SEP_ENERGY_RANKS; i++) {
    seen += counts[i];
    rank += seen < wanted;
  }
  return rank;
}

/* Noise is even over an area, which missed motion hardly ever is. */
SEP_INLINE void
sep_tally_survey (SepTally *tally, const SepDenoiseChannel *channel, int index)
{
  const SepProbe *probe = &channel->probes[index];
  const int columns = channel->probe_columns, column = index % columns, row = index / columns;
  float least = probe->energy, most = probe->energy;

  SEP_UNROLL
  for (int i = 0; i < 3; i++)
    if (probe->brightness >= 4 << 2 * i)
      sep_tally_increase (&tally->n_brighter[i], 1);

  if (!probe->is_plain || column == 0 || column == columns - 1 || row == 0 ||
      row == channel->probe_rows - 1)
    return;
  SEP_UNROLL
  for (int i = 0; i < 9; i++) {
    const float energy = probe[(i / 3 - 1) * columns + i % 3 - 1].energy;

    least = sep_min (least, energy);
    most = sep_max (most, energy);
  }
  if (most < SEP_EVEN_SPREAD * least)
    sep_tally_increase (&tally->even[sep_energy_rank (probe->energy)], 1);
}

/* The noisiest even area of some size sets the floor. A smaller one keeps the last field's.
 * This also sets the range. */
SEP_INLINE void
sep_tally_floor (SepTally *tally, const SepDenoiseField *field, const SepDenoiseChannel *channel,
    const SepNoiseModel *model)
{
  const int least_area = 4 + channel->probe_columns * channel->probe_rows / 200;
  const int total = sep_ranks_total (tally->even);

  if (total >= least_area)
    tally->floor =
        sep_rank_edge (sep_ranks_find (tally->even, total - least_area + 1)) / SEP_CLEANER_FACTOR;
  if (field->has_last && total > 0 && tally->floor < model->floor &&
      sep_rank_edge (sep_ranks_find (tally->even, total)) >
          0.5F * SEP_CLEANER_FACTOR * model->floor)
    tally->floor = model->floor;

  /* Industrial cameras send 10, 12 or 14 bits at the bottom of 16. */
  tally->range = 1;
  SEP_UNROLL
  for (int i = 0; i < 3; i++)
    if (field->depth == 16 && tally->n_brighter[i] == 0)
      tally->range /= 16;
}

SEP_INLINE void
sep_tally_count (SepTally *tally, const SepProbe *probe)
{
  if (probe->energy < tally->floor)
    return;
  sep_tally_increase (&tally->histogram[sep_probe_bin (probe)][sep_energy_rank (probe->energy)], 1);
  sep_tally_increase (&tally->histogram[SEP_ALL_BINS][sep_energy_rank (probe->energy)], 1);
}

SEP_INLINE void
sep_tally_count_track (SepTally *tally, const SepTrackReading *reading)
{
  if (reading->change < tally->floor)
    return;
  sep_tally_increase (&tally->histogram[SEP_TRACKS_ROW][sep_energy_rank (reading->lasting)], 1);
  if (reading->has_jumped)
    sep_tally_increase (&tally->n_jumped, 1);
}

/* The limit lies so far above the quietest that nearly all pure noise stays under it. */
SEP_INLINE void
sep_tally_limit (SepTally *tally, const SepDenoiseField *field, int row)
{
  const float share = row == SEP_TRACKS_ROW ? SEP_TRACK_QUIET_SHARE : sep_caution (field).share;
  const float headroom = row == SEP_TRACKS_ROW ? SEP_TRACK_HEADROOM : sep_caution (field).headroom;
  const int total = sep_ranks_total (tally->histogram[row]);
  const int rank = sep_ranks_find (tally->histogram[row], (int) ceilf (share * (float) total));

  tally->totals[row] = total;
  tally->limits[row] = sep_rank_edge (rank) * headroom;
}

/* All that has one brightness may be moving or textured, so no bin may stray far from the rest. */
SEP_INLINE float
sep_tally_bin_limit (const SepTally *tally, const SepDenoiseField *field, int bin)
{
  return sep_min (tally->limits[bin], tally->limits[SEP_ALL_BINS] * sep_caution (field).spread);
}

SEP_INLINE void
sep_tally_add (SepTally *tally, const SepDenoiseField *field, const SepNoiseModel *model,
    const SepProbe *probe)
{
  const int bin = sep_probe_bin (probe);
  const float limit = sep_tally_bin_limit (tally, field, bin);

  if (field->has_last) {
    /* A cut must not hide behind the reading that it inflates, nor a rise in noise pass for one.
     * A key frame renews all the lasting noise at once, and is no cut. */
    const float least = SEP_CUT_FLOOR * tally->range;
    const float known = sep_max (model->levels[bin] * model->spectrum[0], model->lasting);
    const float noise = sep_max (known, sep_min (0.5F * limit, 4 * known + least));

    if (probe->flicker > 0)
      sep_tally_increase (&tally->n_flickering, 1);
    if (probe->flicker > 0.1F * model->levels[bin])
      sep_tally_increase (&tally->n_noisy, 1);
    if (probe->change > SEP_CUT_FACTOR * noise + least)
      sep_tally_increase (&tally->n_changed, 1);
  }

  if (probe->energy >= tally->floor && probe->energy <= tally->limits[bin])
    sep_tally_increase (&tally->n_alike, 1);
  if (probe->energy < tally->floor || probe->energy > limit)
    return;

  const float scale = SEP_TALLY_UNIT / limit;

  sep_tally_increase (&tally->n_quiet[bin], 1);
  sep_tally_increase (&tally->energies[bin], (int) (probe->energy * scale));
  SEP_UNROLL
  for (int band = 0; band < SEP_NOISE_BANDS; band++)
    sep_tally_increase (&tally->bands[band], (int) (probe->bands[band] * scale));
}

SEP_INLINE void
sep_tally_add_track (SepTally *tally, const SepTrackReading *reading)
{
  const float limit = tally->limits[SEP_TRACKS_ROW], scale = SEP_TALLY_UNIT / limit;

  if (reading->change < tally->floor || reading->lasting > limit)
    return;
  if (reading->detail < SEP_BARE_FACTOR * limit)
    sep_tally_increase (&tally->n_bare, 1);
  sep_tally_increase (&tally->n_quiet_tracks, 1);
  sep_tally_increase (&tally->lasting, (int) (reading->lasting * scale));
  sep_tally_increase (&tally->fresh, (int) (sep_min (reading->fresh, limit) * scale));
}

/* A bin with few quiet probes leans on its neighbours. */
SEP_INLINE void
sep_tally_level (SepTally *tally, const SepDenoiseField *field, int bin)
{
  float sum = 0, count = 0;

  SEP_UNROLL
  for (int other = 0; other < SEP_BRIGHTNESS_BINS; other++) {
    const int distance = other > bin ? other - bin : bin - other;
    const float weight = (float) (1 << 3 * (SEP_BRIGHTNESS_BINS - 1 - distance));

    sum += weight * (float) tally->energies[other] * sep_tally_bin_limit (tally, field, other);
    count += weight * (float) tally->n_quiet[other];
  }
  tally->levels[bin] = count > 0 ? sum / (count * SEP_TALLY_UNIT) : 0;
}

/* The variance of a picture with the tally's brightnesses and these levels of noise. */
SEP_INLINE float
sep_tally_power (const SepTally *tally, const float levels[SEP_BRIGHTNESS_BINS])
{
  float sum = 0;

  SEP_UNROLL
  for (int bin = 0; bin < SEP_BRIGHTNESS_BINS; bin++)
    sum += levels[bin] * (float) tally->totals[bin];
  return sum > 0 ? sum / (float) tally->totals[SEP_ALL_BINS] : 0;
}

/* In a picture by itself, noise shows as many probes that are about as quiet as the quietest. Those
 * of texture trail off. */
SEP_INLINE float
sep_tally_trust (const SepTally *tally)
{
  const float share = (float) tally->n_alike / (float) (tally->totals[SEP_ALL_BINS] + 1);

  return sep_min (sep_max ((share - SEP_TEXTURE_SHARE) / (SEP_NOISE_SHARE - SEP_TEXTURE_SHARE),
                      SEP_LEAST_TRUST),
      1);
}
