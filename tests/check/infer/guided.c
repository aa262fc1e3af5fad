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

static const SepPlaneSize sizes[] = { { 40, 180 }, { 320, 3 }, { 1, 17 }, { 1, 1 } };

/* Odd cases have a gray guide of black and white, whose covariance is nearest to singular. */
GST_START_TEST (test_the_filter_equals_its_definition)
{
  const SepPlaneSize size = sizes[__i__ / 2];
  const int n = size.width * size.height;
  g_autoptr (GRand) random = g_rand_new_with_seed (__i__);
  g_autofree float *guide = g_new (float, 3 * n);
  g_autofree float *mask = g_new (float, n);
  g_autofree float *scratch = g_malloc_n (n, sizeof (float) * SEP_GUIDED_SCRATCH_PLANES);
  g_autofree double *models = g_new (double, 4 * n);

  for (int i = 0; i < n; i++) {
    mask[i] = (float) g_rand_double (random);
    for (int c = 0; c < 3; c++)
      guide[c * n + i] = __i__ % 2 ? (float) (i / 13 % 2) : (float) g_rand_double (random);
  }
  for (int i = 0; i < n; i++)
    fit_window (mask, guide, size, i, &models[4 * i]);
  sep_guided_filter (mask, guide, size, scratch);

  for (int i = 0; i < n; i++) {
    double expected = 0;

    for (int j = 0; j < WINDOW; j++) {
      const double *model = &models[4 * get_neighbour (size, i, j)];

      expected +=
          (model[0] * guide[i] + model[1] * guide[n + i] + model[2] * guide[2 * n + i] + model[3]) /
          WINDOW;
    }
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
