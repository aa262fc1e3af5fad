/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/resamplers.h"

#include <float.h>
#include <string.h>

#include "filter/convolve/taps.h"

/* Enough for every rounded sigma that boxes can have, on every plane. */
#define MAX_KEPT 256

/* Unless sigma is so many times the decimation, not even the promise for 8 bits is kept. */
#define MIN_SIGMA_PER_FACTOR 1.5
/* Further decimation would save nothing. */
#define MAX_STRIDE 8

/* The resampling kernel is exp (slope * (sqrt (1 - width * x * x) - 1)) on [-1, 1]. With a support
 * of four it aliases a third as much as the cubic spline. */
typedef struct {
  double slope, width;
  double shortening; /* the smoothing taps end early by this fraction of the kernels' variance */
  double variance_gain, excess_gain; /* on the cumulants that theory asks of those taps */
} Recipe;

/* The first two minimize find_error () where sigma is 1.75 and 1.53 times the decimation. The
 * second lets decimation by 4 begin where the fused tensor kernel ends. The third has the second's
 * kernel, for the luma of packed 4:2:2, which shares a reduction with such chroma. */
static const Recipe recipes[] = {
  { 10.26, 0.883, 0.37, 1, 1 },
  { 9.45, 0.8756, 0.525, 1.0009, 1.155 },
  { 9.45, 0.8756, 0.41, 1, 1 },
};

/* Without a slope, the kernel is a discrete B-spline. Its aliases fall with the fourth or fifth
 * power of sigma, so it is the better one where little error is allowed. */
static const Recipe spline = { .shortening = 0.5, .variance_gain = 1, .excess_gain = 1 };

/* In sigmas. Beyond the first lies a thirtieth of a 16-bit level, and nothing beyond the second. */
#define UNCUT_EDGE 5.0
#define UNCUT_RADIUS 7

typedef struct {
  SepGaussian wanted; /* for pixelation: the cell's side as sigma, and no allowance */
  const SepResampler *twin;
  SepResampler *resampler; /* NULL where there is none */
} Entry;

struct SepResamplers {
  GArray *entries;
};

/* Of a resampling kernel about its centre, in samples. */
typedef struct {
  double second, fourth;
} Cumulants;

static SepResampler *
resampler_new (int fine, int stride, int count, int offset)
{
  SepResampler *resampler = g_new0 (SepResampler, 1);

  *resampler = (SepResampler){ fine, stride, count, offset, .smooth = g_new0 (float, count),
    .expand = g_malloc0_n ((gsize) fine * stride, sizeof *resampler->expand) };
  return resampler;
}

static void
resampler_free (SepResampler *resampler)
{
  g_free (resampler->expand);
  g_free (resampler->smooth);
  g_free (resampler);
}

static void
clear_entry (gpointer entry)
{
  g_clear_pointer (&((Entry *) entry)->resampler, resampler_free);
}

SepResamplers *
sep_resamplers_new (void)
{
  SepResamplers *resamplers = g_new0 (SepResamplers, 1);

  resamplers->entries = g_array_new (FALSE, FALSE, sizeof (Entry));
  g_array_set_clear_func (resamplers->entries, clear_entry);
  return resamplers;
}

void
sep_resamplers_free (SepResamplers *resamplers)
{
  g_array_unref (resamplers->entries);
  g_free (resamplers);
}

void
sep_resamplers_trim (SepResamplers *resamplers)
{
  if (resamplers->entries->len > MAX_KEPT)
    g_array_set_size (resamplers->entries, 0);
}

/* Four boxes of `factor` samples and one of four, convolved, are SEP_SUPPORT * factor wide. */
static void
make_spline (int factor, double *weights)
{
  weights[0] = 1;
  for (int box = 0; box <= SEP_SUPPORT; box++)
    for (int i = SEP_SUPPORT * factor - 1; i > 0; i--)
      for (int back = 1; back <= i && back < (box < SEP_SUPPORT ? factor : SEP_SUPPORT); back++)
        weights[i] += weights[i - back];
}

/* Writes the resampling kernel as polyphase taps[p][k], with k reversed if `from_end`. The four
 * taps of each phase sum to `total`, so that a flat picture stays flat. */
static Cumulants
make_kernel (
    const Recipe *recipe, float (*taps)[SEP_SUPPORT], int factor, double total, gboolean from_end)
{
  double splined[SEP_SUPPORT * SEP_MAX_FINE * MAX_STRIDE] = { 0 };
  double second = 0;
  double fourth = 0;

  if (factor == 1) {
    taps[0][from_end ? 2 : 1] = 1;
    return (Cumulants){ 0 };
  }
  if (recipe == &spline)
    make_spline (factor, splined);
  for (int p = 0; p < factor; p++) {
    double places[SEP_SUPPORT];
    double weights[SEP_SUPPORT];
    double sum = 0;

    for (int k = 0; k < SEP_SUPPORT; k++) {
      const double x = (places[k] = (k - 2) * factor + p + 0.5) / (2 * factor);

      sum += weights[k] = recipe == &spline
          ? splined[k * factor + p]
          : exp (recipe->slope * (sqrt (1 - recipe->width * x * x) - 1));
    }
    for (int k = 0; k < SEP_SUPPORT; k++) {
      const double square = places[k] * places[k];

      taps[p][from_end ? SEP_SUPPORT - 1 - k : k] = (float) (total * weights[k] / sum);
      second += square * weights[k] / sum / factor;
      fourth += square * square * weights[k] / sum / factor;
    }
  }
  return (Cumulants){ second, fourth - 3 * second * second };
}

/* Rounds each phase on its running sum, which keeps its total. The second half mirrors the first.
 */
static void
round_reduce_taps (SepResampler *resampler)
{
  for (int p = 0; 2 * p < resampler->fine; p++) {
    double sum = 0;
    double rounded = 0;

    for (int k = 0; k < SEP_SUPPORT; k++) {
      const double before = rounded;

      sum += resampler->reduce[p][k];
      rounded = ldexp (round (ldexp (sum, SEP_REDUCE_BITS)), -SEP_REDUCE_BITS);
      resampler->reduce[p][k] = resampler->reduce[resampler->fine - 1 - p][SEP_SUPPORT - 1 - k] =
          (float) (rounded - before);
    }
  }
}

/* The smoothing taps have the variance that the two resampling kernels leave, cancel their fourth
 * cumulant, and end where the Gaussian is cut off. */
static SepResampler *
design_gaussian (const Recipe *recipe, const SepGaussian *wanted, int fine, int stride)
{
  const double sigma = wanted->sigma;
  const double cut = wanted->uncut ? UNCUT_EDGE * sigma : sep_gaussian_radius (sigma) + 0.5;
  const int max_radius = (int) cut / fine + 2;
  SepResampler *resampler = resampler_new (fine, stride, 2 * max_radius + 1, 0);
  const Cumulants down = make_kernel (recipe, resampler->reduce, fine, 1.0 / fine, FALSE);
  const Cumulants up = make_kernel (recipe, resampler->expand, fine * stride, 1, TRUE);
  const double spent = down.second + up.second;
  const double variance = MAX (sigma * sigma - spent, DBL_MIN) * recipe->variance_gain;
  const double excess =
      fine > 1 ? -recipe->excess_gain * (down.fourth + up.fourth) / (24 * variance * variance) : 0;
  const double edge = cut / fine * (1 - recipe->shortening * spent / (variance + spent));
  const int radius = (int) ceil (edge - 0.5);
  g_autofree double *taps = g_new (double, radius + 1);
  double total = 0;

  for (int i = 0; i <= radius; i++) {
    const double z = (double) i * i * fine * fine / variance;

    taps[i] = exp (-z / 2) * MAX (1 + excess * (z * z - 6 * z + 3), 0) * MIN (edge + 0.5 - i, 1);
    total += i == 0 ? taps[i] : 2 * taps[i];
  }
  for (int i = -radius; i <= radius; i++)
    resampler->smooth[radius + i] = (float) (taps[ABS (i)] / total);
  if (wanted->for_bytes && fine > 1)
    round_reduce_taps (resampler);
  resampler->count = 2 * radius + 1;
  /* The centres of coarse sample j and of reduced sample (j - 1) * stride + 1 coincide. */
  resampler->offset = 1 - stride - radius;
  return resampler;
}

/* What float32 may lose in one step of a sum that has reached this fraction of full scale. */
static double
step_rounding (double fraction)
{
  return MIN (fraction, 0.5) * FLT_EPSILON / 2;
}

static double
find_rounding (const SepResampler *resampler)
{
  double rounding = (SEP_SUPPORT * (resampler->fine + 1) + 1) * step_rounding (1);
  double total = 0;

  for (int first = 0; first < resampler->count; first += SEP_GROUP_TAPS) {
    double group = 0;

    for (int t = first; t < MIN (first + SEP_GROUP_TAPS, resampler->count); t++)
      rounding += step_rounding (group += resampler->smooth[t]);
    rounding += step_rounding (total += group);
  }
  return rounding;
}

/* The worst error on any picture, as a fraction of full scale. It compares the weight that each
 * phase of the output gives to every input with the Gaussian's. */
static double
find_error (const SepResampler *resampler, const double *exact, int radius)
{
  const int fine = resampler->fine;
  const int coarse = sep_resampler_coarse (resampler);
  const int margin = (SEP_SUPPORT - 1) * coarse;
  const int length = (resampler->count + SEP_SUPPORT - 1) * fine + margin;
  /* taken[margin + i] is the weight that coarse sample 0 gives to sample first + i. The zeros in
   * the margin let the later coarse samples read the same weights, shifted. */
  const int first = (resampler->offset - (SEP_SUPPORT - 1)) * fine;
  g_autofree double *taken = g_new0 (double, margin + length);
  double worst = 0;

  for (int t = 0; t < resampler->count; t++)
    for (int i = 0; i < SEP_SUPPORT * fine; i++)
      taken[margin + t * fine + i] +=
          (double) resampler->smooth[t] * resampler->reduce[i % fine][i / fine];

  /* The second half of the phases mirrors the first. */
  for (int p = 0; 2 * p < coarse; p++) {
    double total = 0;
    double surplus = 0;

    for (int i = 0; i < length; i++) {
      const int tap = first + i - p + radius;
      double weight = 0;

      for (int k = 0; k < SEP_SUPPORT; k++)
        weight += resampler->expand[p][k] * taken[margin + i - k * coarse];
      total += weight;
      surplus += MAX (weight - (tap >= 0 && tap <= 2 * radius ? exact[tap] : 0), 0);
    }
    /* The Gaussian's weights make 1, which gives what is lacking. */
    worst = MAX (worst, surplus + MAX (1 - total, 0));
  }
  return worst + find_rounding (resampler);
}

static double *
make_gaussian (double sigma, int radius)
{
  const int count = 2 * radius + 1;
  double *taps = g_new (double, count);
  double total = 0;

  for (int i = 0; i < count; i++) {
    const double x = i == radius ? 0 : (i - radius) / sigma;

    total += taps[i] = exp (-0.5 * x * x);
  }
  for (int i = 0; i < count; i++)
    taps[i] /= total;
  return taps;
}

static SepResampler *
choose_gaussian (const SepGaussian *wanted, const SepResampler *twin)
{
  const double sigma = wanted->sigma;
  const int largest = (int) CLAMP (sigma / MIN_SIGMA_PER_FACTOR, 1, SEP_MAX_FINE * MAX_STRIDE);
  const int radius = wanted->uncut ? (int) (UNCUT_RADIUS * sigma) : sep_gaussian_radius (sigma);
  g_autofree double *exact = make_gaussian (sigma, radius);

  for (int coarse = largest; coarse >= 1; coarse--) {
    const int fine = twin ? twin->fine : MIN (coarse, SEP_MAX_FINE);

    /* design_gaussian () centres coarse samples between two inputs, which needs `fine` > 1. */
    if (SEP_MAX_FINE % fine != 0 || coarse % fine != 0 || (fine == 1 && coarse > 1))
      continue;
    /* The largest decimation keeps to one recipe, so that boxes can share their reduction. */
    const guint n_recipes = wanted->uncut ? 0 : fine < SEP_MAX_FINE ? G_N_ELEMENTS (recipes) : 1;

    for (guint i = 0; i < n_recipes + (wanted->uncut || fine < SEP_MAX_FINE); i++) {
      SepResampler *resampler =
          design_gaussian (i < n_recipes ? &recipes[i] : &spline, wanted, fine, coarse / fine);

      if ((!twin || sep_resamplers_reduce_alike (resampler, twin)) &&
          find_error (resampler, exact, radius) <= wanted->allowance)
        return resampler;
      resampler_free (resampler);
    }
  }
  return NULL;
}

static SepResampler *
design_cells (int side, const SepResampler *twin)
{
  int fine = twin ? twin->fine : SEP_MAX_FINE;

  while (side % fine != 0)
    fine /= 2;

  SepResampler *resampler = resampler_new (fine, side / fine, side / fine, 0);

  for (int p = 0; p < fine; p++)
    resampler->reduce[p][SEP_SUPPORT - 1] = 1.0F / (float) fine;
  for (int t = 0; t < resampler->count; t++)
    resampler->smooth[t] = 1.0F / (float) resampler->count;
  for (int p = 0; p < side; p++)
    resampler->expand[p][0] = 1;
  return resampler;
}

const SepResampler *
sep_resamplers_get_gaussian (
    SepResamplers *resamplers, const SepGaussian *wanted, const SepResampler *twin)
{
  Entry made = { .wanted = *wanted, .twin = twin };

  for (guint i = 0; i < resamplers->entries->len; i++) {
    const Entry *entry = &g_array_index (resamplers->entries, Entry, i);

    if (entry->wanted.sigma == wanted->sigma && entry->wanted.uncut == wanted->uncut &&
        entry->wanted.allowance == wanted->allowance &&
        entry->wanted.for_bytes == wanted->for_bytes && entry->twin == twin)
      return entry->resampler;
  }
  made.resampler = wanted->allowance > 0 ? choose_gaussian (wanted, twin)
                                         : design_cells ((int) wanted->sigma, twin);
  g_array_append_val (resamplers->entries, made);
  return made.resampler;
}

const SepResampler *
sep_resamplers_get_cells (SepResamplers *resamplers, int side, const SepResampler *twin)
{
  return sep_resamplers_get_gaussian (resamplers, &(SepGaussian){ .sigma = side }, twin);
}

gboolean
sep_resamplers_reduce_alike (const SepResampler *a, const SepResampler *b)
{
  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it is the bits that must agree */
  return a->fine == b->fine && memcmp (a->reduce, b->reduce, sizeof a->reduce) == 0;
}
