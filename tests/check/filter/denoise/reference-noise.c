/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>

#include "tests/check/filter/denoise/reference.h"

typedef struct {
  double bands[REF_BANDS], energy;
  int bin;
  gboolean is_mostly_noise;
} Stats;

struct RefEstimator {
  RefTrack tracks[REF_MOST_BLOCKS];
  gboolean restarts;
  double spectrum[REF_BANDS], power, confidence, floor, usual_residual;
  double long_term, short_term, textureless;
  int n_measured, n_tracked, n_rising;
};

static const int band_of_diagonal[15] = { 0, 0, 0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4 };
static const double band_sizes[REF_BANDS] = { 5, 9, 13, 21, 15 };

RefEstimator *
ref_estimator_new (void)
{
  return g_new0 (RefEstimator, 1);
}

static double
mean_of_bands (const double bands[REF_BANDS])
{
  double sum = 0;

  for (int band = 0; band < REF_BANDS; band++)
    sum += bands[band] * band_sizes[band] / 63;
  return sum;
}

static Stats
analyse (double block[8][8], double weight)
{
  Stats stats = { 0 };

  ref_transform (block, FALSE);
  for (int i = 1; i < 64; i++) {
    const int band = band_of_diagonal[i / 8 + i % 8];

    stats.bands[band] += weight * ref_square (block[i / 8][i % 8]) / band_sizes[band];
  }
  stats.energy = mean_of_bands (stats.bands);

  return stats;
}

int
ref_count_blocks (int size)
{
  return MIN (size / 8, 32);
}

RefPair
ref_block_corner (const RefPlane *plane, int column, int row)
{
  return (RefPair){ (8 * column + 3 * row % 8) * (plane->width - 8) /
        (8 * ref_count_blocks (plane->width)),
    (8 * row + 3 * column % 8) * (plane->height - 8) / (8 * ref_count_blocks (plane->height)) };
}

static Stats
measure_block (const RefInput *input, int column, int row)
{
  static const double frequencies[] = { 0.093, 0.38, 0.86 };
  const RefPlane *now = input->now;
  const int left = ref_block_corner (now, column, row).x,
            top = ref_block_corner (now, column, row).y;
  double block[8][8], difference[8][8], shift[2], leak = 0, total = 1e-9;

  ref_motion_at (input->motion, now, left + 4, top + 4, shift);

  const RefPair whole = { ref_nearest (shift[0]), ref_nearest (shift[1]) };
  const double misalignment = ref_square (shift[0] - whole.x) + ref_square (shift[1] - whole.y);

  for (int y = 0; y < 8; y++) {
    for (int x = 0; x < 8; x++) {
      block[y][x] = now->at[top + y][left + x];
      difference[y][x] = block[y][x] -
          ref_mirrored (input->last ? input->last : now, left + x + whole.x, top + y + whole.y);
    }
  }

  const Stats spatial = analyse (block, 1), temporal = analyse (difference, 0.5);
  Stats stats = spatial;

  for (int band = 0; band < 3; band++) {
    const double leakage = misalignment * frequencies[band];

    leak += band_sizes[band] * leakage * (1 + leakage / 2) *
        MAX (spatial.bands[band] - temporal.bands[band], 0);
    total += band_sizes[band] * temporal.bands[band];
  }
  if (input->last && spatial.energy >= temporal.energy / 2) {
    for (int band = 0; band < REF_BANDS; band++)
      stats.bands[band] =
          temporal.bands[band] / (leak > 3 * total ? 1 : 1 + 2.7 * ref_square (leak / total));
    stats.energy = mean_of_bands (stats.bands);
    stats.is_mostly_noise = stats.energy > spatial.energy / 5;
  }

  stats.bin = ref_brightness (input, left + 4, top + 4) / 32;
  return stats;
}

static int
compare (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

double
ref_nth_least (RefList *list, double nth)
{
  qsort (list->at, list->count, sizeof (double), compare);

  const double value = MAX (list->count > 0 ? list->at[(int) ceil (nth - 1e-6) - 1] : 0, 0x1p-24);
  const double step = exp2 (floor (log2 (value)) - 2);

  return (floor (value / step) + 1) * step;
}

static double
find_floor (const Stats *all_stats, int columns, int rows, double last)
{
  const int least_area = 4 + columns * rows / 200;
  RefList even = { 0 };
  double floor = 0;

  for (int i = columns; i < columns * (rows - 1); i++) {
    double least = G_MAXDOUBLE, most = 0;

    if (i % columns == 0 || i % columns == columns - 1 || !all_stats[i].is_mostly_noise)
      continue;
    for (int k = 0; k < 9; k++) {
      least = fmin (least, all_stats[i + (k / 3 - 1) * columns + k % 3 - 1].energy);
      most = fmax (most, all_stats[i + (k / 3 - 1) * columns + k % 3 - 1].energy);
    }
    if (most < 3 * least)
      even.at[even.count++] = all_stats[i].energy;
  }
  if (even.count >= least_area)
    floor = ref_nth_least (&even, even.count + 1 - least_area) / 12;
  return even.count > 0 && ref_nth_least (&even, even.count) > 6 * last ? MAX (floor, last) : floor;
}

/* One frame's estimate from the block statistics. */
typedef struct {
  double power, spectrum[REF_BANDS], alike;
} Survey;

static Survey
survey_blocks (const RefEstimator *estimator, const Stats *all_stats, int count, gboolean is_first)
{
  RefList lists[REF_BINS + 1] = { 0 }, *all = &lists[REF_BINS];
  double own_limits[REF_BINS + 1], n_quiet = 0;
  Survey survey = { 0 };

  for (int i = 0; i < count; i++) {
    RefList *own = &lists[all_stats[i].bin];

    if (all_stats[i].energy >= estimator->floor)
      own->at[own->count++] = all->at[all->count++] = all_stats[i].energy;
  }
  for (int bin = 0; bin <= REF_BINS; bin++)
    own_limits[bin] = ref_nth_least (&lists[bin], lists[bin].count / (is_first ? 16.0 : 5.0)) *
        (is_first ? 1.4 : 1.55);

  for (const Stats *stats = all_stats; stats < all_stats + count; stats++) {
    const double limit = MIN (own_limits[stats->bin], own_limits[REF_BINS] * (is_first ? 1.25 : 3));

    if (stats->energy < estimator->floor)
      continue;

    survey.alike += (stats->energy <= own_limits[stats->bin]) / (all->count + 1.0);
    if (stats->energy > limit)
      continue;
    for (int band = 0; band < REF_BANDS; band++)
      survey.spectrum[band] += stats->bands[band] / limit;
    survey.power += stats->energy;
    n_quiet++;
  }
  survey.power /= n_quiet;

  double *spectrum = survey.spectrum;

  /* Without any energy, the noise counts as white. */
  for (int band = 0; band < REF_BANDS; band++)
    spectrum[band] += 1.0 / 4096;

  const double steepness = (is_first ? 0.8 : 1) * spectrum[1] / spectrum[2];

  spectrum[0] = MIN (spectrum[0], spectrum[1] * CLAMP (steepness, 1, 4));

  const double mean = mean_of_bands (spectrum);

  for (int band = 0; band < REF_BANDS; band++)
    spectrum[band] /= mean;
  return survey;
}

static void
learn_from_blocks (
    RefEstimator *estimator, const Survey *survey, gboolean is_first, gboolean is_cut)
{
  const double rise = is_first ? 1 : survey->power / estimator->power;

  if ((is_cut ? rise > 0.5 : estimator->n_measured > 0 && rise > 2) && ++estimator->n_rising < 3)
    return;
  if (rise < 0.5 && (estimator->n_measured >= 3 || estimator->n_tracked >= 8) &&
      estimator->long_term <= 1.5 * estimator->short_term) {
    estimator->long_term = estimator->short_term = estimator->textureless = estimator->n_tracked =
        0;
    estimator->restarts = TRUE;
  }
  estimator->n_rising = 0;
  estimator->n_measured = rise > 2 || rise < 0.5 ? 1 : MIN (estimator->n_measured + !is_first, 8);
  estimator->confidence = is_first ? CLAMP ((survey->alike - 0.14) / 0.09, 0.2, 1) : 1;

  for (int band = 0; band < REF_BANDS; band++)
    estimator->spectrum[band] +=
        (survey->spectrum[band] - estimator->spectrum[band]) / MAX (estimator->n_measured, 1);
  estimator->power += (survey->power - estimator->power) / MAX (estimator->n_measured, 1);
}

static void
learn_from_tracks (RefEstimator *estimator, const RefTrack **tracks, int count)
{
  RefList list = { .count = count };
  double long_term = 0, short_term = 0, n_quiet = 0, textureless = 0;

  for (int i = 0; i < count; i++)
    list.at[i] = tracks[i]->long_term;

  const double limit =
      SEP_TRACK_HEADROOM * ref_nth_least (&list, SEP_TRACK_QUANTILE * (float) count);

  for (int i = 0; i < count; i++) {
    textureless += (tracks[i]->texture < SEP_TEXTURELESS_FACTOR * limit) / (double) count;
    if (tracks[i]->long_term <= limit) {
      n_quiet++;
      long_term += tracks[i]->long_term;
      short_term += MIN (tracks[i]->short_term, limit);
    }
  }
  estimator->n_tracked = MIN (estimator->n_tracked + 1, 8);
  long_term = long_term / n_quiet - estimator->long_term;
  estimator->long_term +=
      long_term / (long_term > 0 ? MIN (estimator->n_tracked, 2) : estimator->n_tracked);
  estimator->short_term += (short_term / n_quiet - estimator->short_term) / estimator->n_tracked;
  estimator->textureless += (textureless - estimator->textureless) / estimator->n_tracked;
}

static RefNoise
conclude (const RefEstimator *estimator, gboolean is_chroma)
{
  /* The first is for the block's level. */
  static const double short_term_shape[] = { SEP_SHORT_TERM_DC, 1, 1, SEP_SHORT_TERM_FINE };
  static const double persistent_shape[] = { SEP_PERSISTENT_DC, 1, SEP_PERSISTENT_BAND_1,
    SEP_PERSISTENT_FINE };
  const double block_power =
      estimator->n_tracked ? MIN (estimator->power, 3 * estimator->long_term) : estimator->power;
  const double persistent =
      MAX (estimator->long_term - SEP_LONG_TERM_MARGIN * estimator->short_term, 0);
  const double persistent_fraction = persistent > 0 ? persistent / estimator->long_term : 0;
  const double low_frequency = MAX (
      estimator->short_term - SEP_SHORT_TERM_MARGIN * MAX (estimator->spectrum[1], 1) * block_power,
      0);
  const double textureless = ref_square (estimator->textureless);
  const double boost =
      1 + textureless * (is_chroma ? SEP_TEXTURELESS_CHROMA_WEIGHT : SEP_TEXTURELESS_WEIGHT);
  const double evidence = MAX (block_power,
      ((is_chroma ? SEP_LONG_TERM_CHROMA_EVIDENCE : SEP_LONG_TERM_EVIDENCE) +
          SEP_TEXTURELESS_EVIDENCE * textureless) *
          estimator->long_term);
  const double white = is_chroma ? SEP_ADDED_CHROMA_WHITE : SEP_ADDED_WHITE;
  const double clean = is_chroma ? SEP_CLEAN_CHROMA_POWER : SEP_CLEAN_POWER;
  double variances[1 + REF_BANDS];
  RefNoise noise = {
    .bias_factor = is_chroma ? SEP_CHROMA_BIAS_FACTOR : 1,
    .max_local = SEP_LOCAL_MAX,
    .independence = 1 - persistent_fraction + persistent_fraction * SEP_PERSISTENT_INDEPENDENCE,
    .clean_weight = MAX (1 - 4 * persistent_fraction, 0),
    .reported = sqrt (block_power + persistent / 3),
  };

  for (int i = 0; i <= REF_BANDS; i++)
    variances[i] = block_power * (estimator->spectrum[MAX (i - 1, 0)] + white) +
        boost * low_frequency * (is_chroma ? SEP_SHORT_TERM_CHROMA_WEIGHT : SEP_SHORT_TERM_WEIGHT) *
            short_term_shape[MIN (i, 3)] +
        boost * persistent * (is_chroma ? SEP_PERSISTENT_CHROMA_WEIGHT : SEP_PERSISTENT_WEIGHT) *
            persistent_shape[MIN (i, 3)];
  for (int i = 0; i <= REF_BANDS; i++)
    variances[i] = MAX (variances[i], SEP_FAINTEST_VARIANCE);

  const double power = mean_of_bands (variances + 1);

  for (int i = 0; i < 64; i++)
    noise.shape[i / 8][i % 8] = variances[i == 0 ? 0 : 1 + band_of_diagonal[i / 8 + i % 8]] / power;
  noise.power = fmax (power * estimator->confidence / (1 + pow (clean / evidence, 3)), 1e-7);
  return noise;
}

RefNoise
ref_estimate_noise (RefEstimator *estimator, const RefInput *input, gboolean follows_cut)
{
  const int columns = ref_count_blocks (input->now->width),
            rows = ref_count_blocks (input->now->height);
  const gboolean is_first = input->last == NULL;
  const int n_tracks = ref_follow_tracks (estimator->tracks, estimator->long_term, input,
      is_first || follows_cut || estimator->restarts);
  const RefTrack *valid[REF_MOST_BLOCKS];
  Stats all_stats[REF_MOST_BLOCKS] = { 0 };
  int n_valid = 0;

  for (int i = 0; i < columns * rows; i++)
    all_stats[i] = measure_block (input, i % columns, i / columns);
  estimator->floor = find_floor (all_stats, columns, rows, estimator->floor);
  for (const RefTrack *track = estimator->tracks; track < estimator->tracks + n_tracks; track++) {
    if (track->is_valid && track->long_term + track->leak >= estimator->floor)
      valid[n_valid++] = track;
  }

  const Survey survey = survey_blocks (estimator, all_stats, columns * rows, is_first);
  const RefLight light = is_first ? (RefLight){ 0 } : ref_fit_light (input);
  const double known = MAX (estimator->power * estimator->spectrum[0], estimator->long_term);
  const double usual = MAX (estimator->usual_residual, known / 64);
  const double most =
      MAX ((input->now == input->luma ? 2 : 12) * usual + 0.25, 0.07 * ref_square (light.contrast));
  const gboolean is_cut = estimator->restarts = light.median > most;

  estimator->usual_residual +=
      0.3 * (MIN (light.median, 12 * usual + 0.25) - estimator->usual_residual);

  if (n_valid == 0 || (is_cut && 3 * survey.power < estimator->long_term))
    estimator->long_term = estimator->short_term = estimator->textureless = estimator->n_tracked =
        0;
  else if (!is_cut)
    learn_from_tracks (estimator, valid, n_valid);
  learn_from_blocks (estimator, &survey, is_first, is_cut);

  RefNoise noise = conclude (estimator, input->now != input->luma);

  noise.light = light;
  noise.is_cut = is_cut;
  return noise;
}
