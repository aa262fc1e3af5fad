/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/taps.h"

#include <string.h>

#include "filter/convolve/arithmetic.h"

/* The tensor kernel lifts the intermediate into a sum's upper half, so it drops 16 bits at most. */
#define MAX_BITS (SEP_ROW_FRACTION_BITS + 16)
#define MIN_BITS 8
#define ROW_SCALE (1 << SEP_ROW_FRACTION_BITS)

/* Under this fraction of the largest weight a tap changes no result, and only costs time. */
#define NEGLIGIBLE 1e-14

/* The sums of a list's positive and negative members, both as magnitudes. */
typedef struct {
  double positive, negative;
} Mass;

static void
mass_add (Mass *mass, double value)
{
  if (value > 0)
    mass->positive += value;
  else
    mass->negative -= value;
}

/* The largest magnitude of a weighted sum of values in [low, high], where low <= 0 <= high. */
static double
mass_peak (Mass mass, double low, double high)
{
  return MAX (
      mass.positive * high - mass.negative * low, mass.negative * high - mass.positive * low);
}

static double
largest_weight (const SepTaps *taps)
{
  double largest = 0;

  for (int k = 0; k < taps->count; k++)
    largest = MAX (largest, fabs (taps->exact[k]));
  return largest;
}

/* Drops negligible ends and fills in the float arithmetic. */
static void
finish (SepTaps *taps)
{
  /* Denormal floats would slow some CPUs a hundredfold. */
  const double smallest = MAX (largest_weight (taps) * NEGLIGIBLE, 1e-18);
  int first = 0;
  int last = taps->count - 1;

  for (int k = 0; k < taps->count; k++)
    if (fabs (taps->exact[k]) < smallest)
      taps->exact[k] = 0;
  while (first < taps->before && taps->exact[first] == 0)
    first++;
  while (last > taps->before && taps->exact[last] == 0)
    last--;

  taps->count = last - first + 1;
  taps->before -= first;
  memmove (taps->exact, taps->exact + first, taps->count * sizeof (double));
  for (int k = 0; k < taps->count; k++)
    taps->real[k] = (float) taps->exact[k];
}

void
sep_taps_init_gaussian (SepTaps *taps, double sigma, int radius)
{
  double *centre;
  double total = 1;

  if (sigma == 0)
    radius = 0;
  else if (radius == 0)
    radius = sep_gaussian_radius (sigma);

  taps->count = 2 * radius + 1;
  taps->before = radius;
  centre = taps->exact + radius;
  centre[0] = 1;
  for (int i = 1; i <= radius; i++) {
    centre[i] = centre[-i] = exp (-0.5 * (i / sigma) * (i / sigma));
    total += 2 * centre[i];
  }
  for (int k = 0; k < taps->count; k++)
    taps->exact[k] /= sigma < 0 ? -total : total;
  if (sigma < 0)
    centre[0] += 2;
  finish (taps);
}

/* Returns whether the sum is far enough from 0 to divide by. */
static gboolean
sum_weights (const double *weights, int count, double *total)
{
  double magnitude = 0;

  *total = 0;
  for (int k = 0; k < count; k++) {
    *total += weights[k];
    magnitude += fabs (weights[k]);
  }
  return *total != 0 && fabs (*total) >= 1e-9 * magnitude;
}

double
sep_taps_custom_gain (const double *weights, int count, gboolean normalize)
{
  double total = 0;

  return sum_weights (weights, count, &total) && normalize ? 1 : total;
}

void
sep_taps_init_custom (SepTaps *taps, const double *weights, int count, gboolean normalize)
{
  double total = 0;

  if (!sum_weights (weights, count, &total) || !normalize)
    total = 1;

  taps->count = count;
  taps->before = count / 2;
  for (int k = 0; k < count; k++)
    taps->exact[k] = weights[k] / total;
  finish (taps);
}

gboolean
sep_taps_is_identity (const SepTaps *taps)
{
  return taps->count == 1 && taps->exact[0] == 1;
}

/* Quantizes with the most bits at which no sum of values in [low, high] overflows 32 bits. Rounding
 * the running sum keeps the total exact, so flat pictures stay flat. */
static gboolean
quantize (SepTaps *taps, double low, double high, Mass *weights, Mass *errors)
{
  const double largest = largest_weight (taps);

  for (taps->bits = MAX_BITS; taps->bits >= MIN_BITS; taps->bits--) {
    const double scale = 1 << taps->bits;
    double running = 0;
    double given = 0;

    if (largest * scale >= G_MAXINT16 - 1)
      continue;

    *weights = *errors = (Mass){ 0 };
    for (int k = 0; k < taps->count; k++) {
      running += taps->exact[k];
      taps->fixed[k] = (gint32) (floor (running * scale + 0.5) - given);
      given += taps->fixed[k];
      mass_add (weights, taps->fixed[k] / scale);
      mass_add (errors, taps->fixed[k] / scale - taps->exact[k]);
    }
    /* The rounding term needs room too. */
    if ((mass_peak (*weights, low, high) + ROW_SCALE / 2.0) * scale <= G_MAXINT32)
      return TRUE;
  }
  return FALSE;
}

void
sep_taps_quantize_rows (SepTaps *taps, SepRowRange *range)
{
  const double rounding = 0.5 / ROW_SCALE;
  Mass weights;
  Mass errors;

  if (!quantize (taps, 0, G_MAXUINT8, &weights, &errors) ||
      (mass_peak (weights, 0, G_MAXUINT8) + rounding) * ROW_SCALE > G_MAXINT16) {
    range->error = INFINITY;
    return;
  }
  range->low = MIN (range->low, -weights.negative * G_MAXUINT8 - rounding);
  range->high = MAX (range->high, weights.positive * G_MAXUINT8 + rounding);
  range->error = MAX (range->error, mass_peak (errors, 0, G_MAXUINT8) + rounding);
}

double
sep_taps_quantize_columns (SepTaps *taps, const SepRowRange *rows)
{
  Mass weights;
  Mass errors;

  if (isinf (rows->error) ||
      !quantize (taps, rows->low * ROW_SCALE, rows->high * ROW_SCALE, &weights, &errors))
    return INFINITY;
  return rows->error * (weights.positive + weights.negative) +
      mass_peak (errors, rows->low - rows->error, rows->high + rows->error) +
      1.0 / (1 << SEP_RESULT_FRACTION_BITS);
}
