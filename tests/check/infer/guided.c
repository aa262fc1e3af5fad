/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The guided filter against its definition in float64. */
#include "infer/guided.h"

#include <gst/check/check.h>
#include <math.h>

#define RADIUS SEP_BOX_RADIUS
#define WINDOW ((2 * RADIUS + 1) * (2 * RADIUS + 1))
#define EPSILON 1e-4

static int
get_neighbour (SepPlaneSize size, int pixel, int index)
{
  const int x = pixel % size.width + index % (2 * RADIUS + 1) - RADIUS;
  const int y = pixel / size.width + index / (2 * RADIUS + 1) - RADIUS;

  return CLAMP (y, 0, size.height - 1) * size.width + CLAMP (x, 0, size.width - 1);
}

/* Ridge regression of the mask on the colour and a constant, by its normal equations. */
static void
fit_window (const float *mask, const float *guide, SepPlaneSize size, int pixel, double model[4])
{
  const int n = size.width * size.height;
  double system[4][5] = { { EPSILON }, { [1] = EPSILON }, { [2] = EPSILON } };

  for (int i = 0; i < WINDOW; i++) {
    const int at = get_neighbour (size, pixel, i);
    const double terms[5] = { guide[at], guide[n + at], guide[2 * n + at], 1, mask[at] };

    for (int entry = 0; entry < 20; entry++)
      system[entry / 5][entry % 5] += terms[entry / 5] * terms[entry % 5] / WINDOW;
  }
  for (int pivot = 0; pivot < 4; pivot++) {
    for (int row = 0; row < 4; row++) {
      const double factor = row == pivot ? 0 : system[row][pivot] / system[pivot][pivot];

      for (int column = 0; column < 5; column++)
        system[row][column] -= factor * system[pivot][column];
    }
  }
  for (int row = 0; row < 4; row++)
    model[row] = system[row][4] / system[row][row];
}

static float *
halve (const float *planes, int n_planes, SepPlaneSize size, SepPlaneSize half)
{
  const int n = half.width * half.height;
  float *means = g_new0 (float, n_planes *n);

  for (int i = 0; i < n_planes * n; i++) {
    for (int corner = 0; corner < 4; corner++) {
      const int x = MIN (i % half.width * 2 + corner % 2, size.width - 1);
      const int y = MIN (i % n / half.width * 2 + corner / 2, size.height - 1);

      means[i] += planes[(i / n * size.height + y) * size.width + x] / 4;
    }
  }
  return means;
}

/* The mean of the models around a halved sample, applied to the colour in three planes. */
static double
predict (const double *models, SepPlaneSize half, int sample, const float *colour, int n)
{
  double sum = 0;

  for (int j = 0; j < WINDOW; j++) {
    const double *model = &models[4 * get_neighbour (half, sample, j)];

    sum += model[0] * colour[0] + model[1] * colour[n] + model[2] * colour[2 * n] + model[3];
  }
  return sum / WINDOW;
}

static const SepPlaneSize sizes[] = { { 41, 180 }, { 320, 3 }, { 1, 17 }, { 1, 1 } };

/* Odd cases have a gray guide of black and white, whose covariance is nearest to singular. */
GST_START_TEST (test_the_filter_equals_its_definition)
{
  const SepPlaneSize size = sizes[__i__ / 2];
  const SepPlaneSize half = { (size.width + 1) / 2, (size.height + 1) / 2 };
  const int n = size.width * size.height;
  g_autoptr (GRand) random = g_rand_new_with_seed (__i__);
  g_autofree float *guide = g_new0 (float, 3 * n);
  g_autofree float *mask = g_new0 (float, n);
  g_autofree float *scratch = sep_guided_new_scratch (size);
  g_autofree double *models = g_new0 (double, 4 * n);

  for (int i = 0; i < n; i++) {
    mask[i] = (float) g_rand_double (random);
    for (int c = 0; c < 3; c++)
      guide[c * n + i] = __i__ % 2 ? (float) (i / 13 % 2) : (float) g_rand_double (random);
  }

  g_autofree float *half_mask = halve (mask, 1, size, half);
  g_autofree float *half_guide = halve (guide, 3, size, half);

  for (int i = 0; i < half.width * half.height; i++)
    fit_window (half_mask, half_guide, half, i, &models[4 * i]);
  sep_guided_filter (mask, guide, size, scratch);

  for (int i = 0; i < n; i++) {
    const int row = i / size.width;
    const double u = CLAMP (i % size.width / 2.0 - 0.25, 0, half.width - 1);
    const double v = CLAMP (row / 2.0 - 0.25, 0, half.height - 1);
    double expected = 0;

    for (int y = (int) v; y <= (int) ceil (v); y++)
      for (int x = (int) u; x <= (int) ceil (u); x++)
        expected += (1 - fabs (x - u)) * (1 - fabs (y - v)) *
            predict (models, half, y * half.width + x, guide + i, n);
    fail_unless (fabs (mask[i] - expected) < 1 / 255.0, "%d: %f for %f", i, mask[i], expected);
  }
}
GST_END_TEST

static Suite *
guided_suite (void)
{
  Suite *suite = suite_create ("guided");
  TCase *tests = tcase_create ("general");

  tcase_add_loop_test (tests, test_the_filter_equals_its_definition, 0, 2 * G_N_ELEMENTS (sizes));
  suite_add_tcase (suite, tests);
  return suite;
}

GST_CHECK_MAIN (guided)
