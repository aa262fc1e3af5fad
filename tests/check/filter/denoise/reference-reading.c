/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>

#include "tests/check/filter/denoise/reference.h"

#define MOST_PROBES (REF_MOST_WIDTH / 8 * (REF_MOST_HEIGHT / 8))

typedef struct {
  double bands[REF_BANDS], energy, change;
  int bin;
  gboolean is_plain;
} Probe;

struct RefReader {
  RefTrack tracks[MOST_PROBES];
  gboolean restarts;
  double levels[REF_BINS], spectrum[REF_BANDS], power, trust, floor;
  double lasting, fresh, bareness;
  int n_measured, n_tracked, n_rising;
};

static const int band_of_diagonal[15] = { 0, 0, 0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4 };
static const double band_sizes[REF_BANDS] = { 5, 9, 13, 21, 15 };

RefReader *
ref_reader_new (void)
{
  return g_new0 (RefReader, 1);
}

static double
mean_of_bands (const double bands[REF_BANDS])
{
  double sum = 0;

  for (int band = 0; band < REF_BANDS; band++)
    sum += bands[band] * band_sizes[band] / 63;
  return sum;
}

static Probe
analyse (double block[8][8], double weight)
{
  Probe probe = { 0 };

  ref_transform (block, FALSE);
  for (int i = 1; i < 64; i++) {
    const int band = band_of_diagonal[i / 8 + i % 8];

    probe.bands[band] += weight * ref_square (block[i / 8][i % 8]) / band_sizes[band];
  }
  probe.energy = mean_of_bands (probe.bands);
  probe.change = (5 * probe.bands[0] + weight * ref_square (block[0][0])) / 6;
  return probe;
}

static int
count_probes (int size)
{
  return MIN (size / 8, 32);
}

static Probe
take_probe (const RefInput *input, int column, int row)
{
  static const double frequencies[] = { 0.093, 0.38, 0.86 };
  const RefPlane *now = input->now;
  const int left = (8 * column + 3 * row % 8) * (now->width - 8) / (8 * count_probes (now->width));
  const int top = (8 * row + 3 * column % 8) * (now->height - 8) / (8 * count_probes (now->height));
  double block[8][8], difference[8][8], shift[2], leak = 0, total = 0.001;

  ref_motion_at (input->motion, now, left + 4, top + 4, shift);

  const RefPair whole = { ref_nearest (shift[0]), ref_nearest (shift[1]) };
  const double slip = ref_square (shift[0] - whole.x) + ref_square (shift[1] - whole.y);

  for (int y = 0; y < 8; y++) {
    for (int x = 0; x < 8; x++) {
      block[y][x] = now->at[top + y][left + x];
      difference[y][x] = block[y][x] -
          ref_mirrored (input->last ? input->last : now, left + x + whole.x, top + y + whole.y);
    }
  }

  const Probe alone = analyse (block, 1), moved = analyse (difference, 0.5);
  Probe probe = alone;

  for (int band = 0; band < 3; band++) {
    const double lost = slip * frequencies[band];

    leak +=
        band_sizes[band] * lost * (1 + lost / 2) * MAX (alone.bands[band] - moved.bands[band], 0);
    total += band_sizes[band] * moved.bands[band];
  }
  if (input->last && alone.energy >= moved.energy / 2) {
    for (int band = 0; band < REF_BANDS; band++)
      probe.bands[band] =
          moved.bands[band] / (leak > 3 * total ? 1 : 1 + 2.7 * ref_square (leak / total));
    probe.energy = mean_of_bands (probe.bands);
    probe.is_plain = probe.energy > alone.energy / 5;
  }
  probe.change = moved.change;
  probe.bin = ref_brightness (input, left + 4, top + 4) / 32;
  return probe;
}

typedef struct {
  int count;
  double at[MOST_PROBES];
} List;

static int
compare (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

/* The nth least, from 1, rounded up to 4, 5, 6 or 7 times a power of two. */
static double
nth_least (List *list, double nth)
{
  qsort (list->at, list->count, sizeof (double), compare);

  const double value = MAX (list->count > 0 ? list->at[(int) ceil (nth - 1e-6) - 1] : 0, 0x1p-14);
  const double step = exp2 (floor (log2 (value)) - 2);

  return (floor (value / step) + 1) * step;
}

static double
find_floor (const Probe *probes, int columns, int rows, double last)
{
  const int least_area = 4 + columns * rows / 200;
  List even = { 0 };
  double floor = 0;

  for (int i = columns; i < columns * (rows - 1); i++) {
    double least = G_MAXDOUBLE, most = 0;

    if (i % columns == 0 || i % columns == columns - 1 || !probes[i].is_plain)
      continue;
    for (int k = 0; k < 9; k++) {
      least = fmin (least, probes[i + (k / 3 - 1) * columns + k % 3 - 1].energy);
      most = fmax (most, probes[i + (k / 3 - 1) * columns + k % 3 - 1].energy);
    }
    if (most < 3 * least)
      even.at[even.count++] = probes[i].energy;
  }
  if (even.count >= least_area)
    floor = nth_least (&even, even.count + 1 - least_area) / 12;
  return even.count > 0 && nth_least (&even, even.count) > 6 * last ? MAX (floor, last) : floor;
}

/* What one frame's probes say. */
typedef struct {
  double levels[REF_BINS], spectrum[REF_BANDS];
  double shares[REF_BINS]; /* of each brightness in the picture */
  double alike;
  int changed; /* percent */
} Survey;

static Survey
survey_probes (const RefReader *reader, const Probe *probes, int count, gboolean is_first)
{
  List lists[REF_BINS + 1] = { 0 }, *all = &lists[REF_BINS];
  double own_limits[REF_BINS + 1], weights[REF_BINS] = { 0 };
  Survey survey = { 0 };

  for (int i = 0; i < count; i++) {
    List *own = &lists[probes[i].bin];

    if (probes[i].energy >= reader->floor)
      own->at[own->count++] = all->at[all->count++] = probes[i].energy;
  }
  for (int bin = 0; bin <= REF_BINS; bin++)
    own_limits[bin] = nth_least (&lists[bin], lists[bin].count / (is_first ? 16.0 : 5.0)) *
        (is_first ? 1.4 : 1.55);

  for (const Probe *probe = probes; probe < probes + count; probe++) {
    const double limit = MIN (own_limits[probe->bin], own_limits[REF_BINS] * (is_first ? 1.25 : 3));
    const double known = MAX (reader->levels[probe->bin] * reader->spectrum[0], reader->lasting);

    survey.changed += probe->change > 3 * CLAMP (limit / 2, known, 4 * known + 16) + 16;
    if (probe->energy < reader->floor)
      continue;
    survey.shares[probe->bin] += 1.0 / all->count;
    survey.alike += (probe->energy <= own_limits[probe->bin]) / (all->count + 1.0);
    for (int band = 0; band < REF_BANDS && probe->energy <= limit; band++)
      survey.spectrum[band] += probe->bands[band] / limit;
    for (int bin = 0; bin < REF_BINS && probe->energy <= limit; bin++) {
      survey.levels[bin] += pow (8, -abs (bin - probe->bin)) * probe->energy;
      weights[bin] += pow (8, -abs (bin - probe->bin));
    }
  }
  survey.changed = 100 * survey.changed / MAX (all->count, (count + 1) / 2);
  for (int bin = 0; bin < REF_BINS; bin++)
    survey.levels[bin] /= weights[bin];

  double *spectrum = survey.spectrum;
  const double steepness = (is_first ? 0.8 : 1) * spectrum[1] / spectrum[2];

  spectrum[0] = MIN (spectrum[0], spectrum[1] * CLAMP (steepness, 1, 4));

  const double mean = mean_of_bands (spectrum);

  for (int band = 0; band < REF_BANDS; band++)
    spectrum[band] /= mean;
  return survey;
}

static double
power_of (const Survey *survey, const double levels[REF_BINS])
{
  double sum = 0;

  for (int bin = 0; bin < REF_BINS; bin++)
    sum += survey->shares[bin] * levels[bin];
  return sum;
}

static void
learn_from_probes (RefReader *reader, const Survey *survey, gboolean is_first, gboolean is_cut)
{
  const double rise =
      is_first ? 1 : power_of (survey, survey->levels) / power_of (survey, reader->levels);

  if (reader->n_measured > 0 && rise > (is_cut ? 0.5 : 2) && ++reader->n_rising < 3)
    return;
  if (rise < 0.3 && reader->n_measured >= 3 && reader->lasting <= 1.4 * reader->fresh) {
    reader->lasting = reader->fresh = reader->bareness = reader->n_tracked = 0;
    reader->restarts = TRUE;
  }
  reader->n_rising = 0;
  reader->n_measured = rise > 2 || rise < 0.5 ? 1 : MIN (reader->n_measured + !is_first, 8);
  reader->trust = is_first ? CLAMP ((survey->alike - 0.14) / 0.09, 0.2, 1) : 1;
  for (int bin = 0; bin < REF_BINS; bin++)
    reader->levels[bin] +=
        (survey->levels[bin] - reader->levels[bin]) / MAX (reader->n_measured, 1);
  for (int band = 0; band < REF_BANDS; band++)
    reader->spectrum[band] +=
        (survey->spectrum[band] - reader->spectrum[band]) / MAX (reader->n_measured, 1);
  reader->power = power_of (survey, reader->levels);
}

static void
learn_from_tracks (RefReader *reader, const RefTrack **tracks, int count)
{
  List list = { .count = count };
  double lasting = 0, fresh = 0, n_quiet = 0, n_bare = 0;

  for (int i = 0; i < count; i++)
    list.at[i] = tracks[i]->lasting;

  const double limit =
      SEP_TRACK_HEADROOM * nth_least (&list, SEP_TRACK_QUIET_SHARE * (float) count);

  for (int i = 0; i < count; i++) {
    if (tracks[i]->lasting <= limit) {
      n_quiet++;
      n_bare += tracks[i]->detail < SEP_BARE_FACTOR * limit;
      lasting += tracks[i]->lasting;
      fresh += MIN (tracks[i]->fresh, limit);
    }
  }
  reader->n_tracked = MIN (reader->n_tracked + 1, 8);
  lasting = lasting / n_quiet - reader->lasting;
  reader->lasting += lasting / (lasting > 0 ? MIN (reader->n_tracked, 2) : reader->n_tracked);
  reader->fresh += (fresh / n_quiet - reader->fresh) / reader->n_tracked;
  reader->bareness += (n_bare / count - reader->bareness) / reader->n_tracked;
}

static RefNoise
conclude (const RefReader *reader, gboolean is_chroma)
{
  /* The first is for the block's level. */
  static const double fresh_shape[] = { SEP_FRESH_LEVEL, 1, SEP_FRESH_BAND_1, SEP_FRESH_FINE };
  static const double held_shape[] = { SEP_HELD_LEVEL, 1, SEP_HELD_BAND_1, SEP_HELD_FINE };
  const double probed =
      reader->n_tracked ? MIN (reader->power, 3 * reader->lasting) : reader->power;
  const double held = MAX (reader->lasting - 1.4 * reader->fresh, 0);
  const double held_share = held > 0 ? held / reader->lasting : 0;
  const double blotches = MAX (reader->fresh - 1.2 * MAX (reader->spectrum[1], 1) * probed, 0);
  const double bare = ref_square (reader->bareness);
  const double evidence =
      MAX (probed, (SEP_BLOTCH_EVIDENCE + SEP_BARE_EVIDENCE * bare) * reader->lasting);
  const double clean = is_chroma ? SEP_CLEAN_CHROMA_POWER : SEP_CLEAN_POWER;
  double variances[1 + REF_BANDS];
  RefNoise noise = {
    .smoothing = 1 + SEP_BARE_SMOOTHING * bare,
    .independence = 1 - held_share + held_share * SEP_HELD_INDEPENDENCE,
    .calm_weight = MAX (1 - 4 * held_share, 0),
    .reported = sqrt (probed + held / 3),
  };

  for (int i = 0; i <= REF_BANDS; i++)
    variances[i] = probed * reader->spectrum[MAX (i - 1, 0)] +
        (1 + SEP_BARE_BOLDNESS * bare) *
            (blotches * (is_chroma ? SEP_FRESH_CHROMA_WEIGHT : SEP_FRESH_WEIGHT) *
                    fresh_shape[MIN (i, 3)] +
                held * (is_chroma ? SEP_HELD_CHROMA_WEIGHT : SEP_HELD_WEIGHT) *
                    held_shape[MIN (i, 3)]);

  const double power = mean_of_bands (variances + 1);

  for (int i = 0; i < 64; i++)
    noise.shape[i / 8][i % 8] =
        MAX (variances[i == 0 ? 0 : 1 + band_of_diagonal[i / 8 + i % 8]] / power, 0.03);
  for (int bin = 0; bin < REF_BINS; bin++)
    noise.levels[bin] = (power + probed * (reader->levels[bin] / reader->power - 1)) *
        reader->trust / (1 + pow (clean / evidence, 3));
  return noise;
}

RefNoise
ref_read_noise (RefReader *reader, const RefInput *input, gboolean follows_cut)
{
  const int columns = count_probes (input->now->width), rows = count_probes (input->now->height);
  const gboolean is_first = input->last == NULL;
  const int n_tracks = ref_follow_tracks (
      reader->tracks, reader->lasting, input, is_first || follows_cut || reader->restarts);
  const RefTrack *speaking[MOST_PROBES];
  Probe probes[MOST_PROBES] = { 0 };
  int n_speaking = 0, n_jumped = 0;

  for (int i = 0; i < columns * rows; i++)
    probes[i] = take_probe (input, i % columns, i / columns);
  reader->floor = find_floor (probes, columns, rows, reader->floor);
  for (const RefTrack *track = reader->tracks; track < reader->tracks + n_tracks; track++) {
    if (track->speaks && track->lasting + track->leak >= reader->floor) {
      speaking[n_speaking++] = track;
      n_jumped += track->has_jumped;
    }
  }

  const Survey survey = survey_probes (reader, probes, columns * rows, is_first);
  const int jumped = n_speaking > 0 ? 100 * n_jumped / n_speaking : 30;
  const gboolean is_unsettled = MIN (survey.changed, jumped) >= 30;
  const gboolean is_cut = reader->restarts = is_unsettled && MAX (survey.changed, jumped) > 60;

  if (is_cut || n_speaking == 0)
    reader->lasting = reader->fresh = reader->bareness = reader->n_tracked = 0;
  else if (!is_unsettled)
    learn_from_tracks (reader, speaking, n_speaking);
  learn_from_probes (reader, &survey, is_first, is_cut);

  RefNoise noise = conclude (reader, input->now != input->luma);

  noise.is_cut = is_cut;
  return noise;
}
