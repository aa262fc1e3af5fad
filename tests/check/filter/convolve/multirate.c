/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The multi-rate arithmetic keeps the promises on the pictures that are worst for it. */
#include "filter/convolve/cpu/painter.h"
#include "tests/check/filter/convolve/checker.h"

/* On both sides of the changes of arithmetic and factor, and of the promise at 20. */
static const double sigmas[] = { 6.13, 6.8, 7.1, 8.9, 10.13, 12.4, 14.2, 16, 20, 20.1, 25.6, 51.3 };
static const GstVideoFormat depths[] = { GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_Y444_10LE };

/* Ten bits stay direct up to sigma 10. */
static GstVideoFormat
pick_depth (int index)
{
  return depths[sigmas[index / 2] > 10 ? index % 2 : 0];
}

static const SepPatch *
get_first_patch (const SepPlan *plan)
{
  const SepPatch *patch = &g_array_index (plan->patches, SepPatch, 0);

  ck_assert_int_eq (patch->arithmetic, SEP_ARITHMETIC_MULTIRATE);
  return patch;
}

/* The weight that output `x` gives to each of the inputs from 0 to size - 1, by multirate.h. */
static double *
find_response (const SepResampler *axis, int x, int size)
{
  const int coarse = sep_resampler_coarse (axis);
  double *weights = g_new0 (double, size);

  for (int k = 0; k < SEP_SUPPORT; k++) {
    for (int t = 0; t < axis->count; t++) {
      const int reduced = (x / coarse + k) * axis->stride + axis->offset + t;

      for (int i = 0; i < SEP_SUPPORT * axis->fine; i++)
        weights[CLAMP ((reduced - 3) * axis->fine + i, 0, size - 1)] +=
            (double) axis->expand[x % coarse][k] * axis->smooth[t] *
            axis->reduce[i % axis->fine][i / axis->fine];
    }
  }
  return weights;
}

static double *
find_gaussian (double sigma, int x, int size)
{
  g_autofree SepTaps *taps = g_new (SepTaps, 1);
  double *weights = g_new0 (double, size);

  sep_taps_init_gaussian (taps, sigma, 0);
  for (int k = 0; k < taps->count; k++)
    weights[CLAMP (x + k - taps->before, 0, size - 1)] += taps->exact[k];
  return weights;
}

/* Half the sum of the errors' magnitudes along one axis, for the worst phase. */
static double
find_worst_error (const SepResampler *axis, double sigma, int *worst_x, int size)
{
  double worst = -1;

  for (int x = size / 2; x < size / 2 + sep_resampler_coarse (axis); x++) {
    g_autofree double *actual = find_response (axis, x, size);
    g_autofree double *exact = find_gaussian (sigma, x, size);
    double error = 0;

    for (int i = 0; i < size; i++)
      error += fabs (actual[i] - exact[i]) / 2;
    *worst_x = error > worst ? x : *worst_x;
    worst = MAX (worst, error);
  }
  return worst;
}

/* Two neighbouring sigmas are then never a visible step apart, nor two phases. */
GST_START_TEST (test_taps_are_near_the_gaussian_at_every_sigma)
{
  g_autofree SepCase *test = sep_case_new (depths[__i__], 8, 8, SEP_SCAN_PROGRESSIVE);
  const int full = (1 << test->layout.depth) - 1;

  for (int step = 0; step <= 120; step++) {
    const double least = full == 255 ? 6.126 : 10.126;
    const double sigma = least * pow (SEP_MAX_SIGMA / least, step / 120.0) * (1 - 1e-9);
    g_autoptr (SepPlan) plan = (set_sigma (test, sigma), sep_case_make_plan (test));
    const SepResampler *axis = get_first_patch (plan)->down;
    int x = 0;
    const double error = 2 * full * find_worst_error (axis, sigma, &x, (int) (16 * sigma));

    ck_assert_msg (error < (sigma <= 20          ? 0.1
                                   : full == 255 ? 0.2
                                                 : 0.5),
        "%g at sigma %g", error, sigma);
    /* The smoothing's multiplications for each sample of the frame stay few. */
    ck_assert_int_le (axis->count, 16 * axis->fine * sep_resampler_coarse (axis));
    ck_assert_int_ge (axis->fine, 4);
    /* The GPU reduces bytes with these as integers. */
    for (int i = 0; full == 255 && i < SEP_SUPPORT * axis->fine; i++)
      ck_assert (
          fmod (ldexp (axis->reduce[i / SEP_SUPPORT][i % SEP_SUPPORT], SEP_REDUCE_BITS), 1) == 0);
  }
}

GST_END_TEST;

/* Bright wherever the arithmetic weighs too much, so that all its errors add up in one sample. */
GST_START_TEST (test_pictures_crafted_against_the_arithmetic)
{
  const double sigma = sigmas[__i__ / 2];
  const int size = (int) (10 * sigma);
  g_autofree SepCase *test = sep_case_new (pick_depth (__i__), size, size, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) input = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);
  const SepSamples luma = sep_test_get_samples (&input->video, 0);
  int at = 0;

  set_sigma (test, sigma);
  test->settings.components = SEP_COMPONENT_Y;

  g_autoptr (SepPlan) plan = sep_case_make_plan (test);
  const SepResampler *axis = get_first_patch (plan)->down;
  g_autofree double *actual =
      (find_worst_error (axis, sigma, &at, size), find_response (axis, at, size));
  g_autofree double *exact = find_gaussian (sigma, at, size);
  double fraction = 0;
  int white = luma.max_level;

  for (int i = 0; i < size * size; i++)
    if (actual[i % size] * actual[i / size] > exact[i % size] * exact[i / size])
      fraction += exact[i % size] * exact[i / size];
  /* The white that puts the true result where one more tenth of a level would break the promise. */
  for (int level = white; level > luma.max_level * 3 / 4; level--)
    if (fmod (0.4 - fmod (level * fraction, 1) + 1, 1) <
        fmod (0.4 - fmod (white * fraction, 1) + 1, 1))
      white = level;
  for (int i = 0; i < size * size; i++)
    if (actual[i % size] * actual[i / size] > exact[i % size] * exact[i / size])
      sep_samples_set (&luma, i % size, i / size, white);
  sep_picture_free (check_picture (test, input));
}

GST_END_TEST;

/* The halo of the second sigma folds many times over. */
GST_START_TEST (test_reduced_samples_mirror_and_wrap)
{
  const SepBorder border = __i__ % 2 ? SEP_BORDER_WRAP : SEP_BORDER_REFLECT;
  g_autofree SepCase *test =
      sep_case_new (GST_VIDEO_FORMAT_NV12, __i__ < 2 ? 2576 : 96, 16, SEP_SCAN_PROGRESSIVE);

  set_sigma (test, __i__ < 2 ? 60 : 200);
  test->settings.border = border;
  test->pattern = SEP_PATTERN_BLOCKS;

  g_autoptr (SepPlan) plan = sep_case_make_plan (test);
  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_TIGHT);
  const SepReduction *reduction = sep_plan_get_reduction (plan, get_first_patch (plan));

  ck_assert_int_le (sep_range_length (reduction->columns), test->layout.width / SEP_MAX_FINE + 1);
  ck_assert_int_le (sep_range_length (reduction->rows), test->layout.height / SEP_MAX_FINE + 1);
  sep_picture_free (check_picture (test, input));
}

GST_END_TEST;

GST_START_TEST (test_checkers_and_steps_under_every_border)
{
  g_autofree SepCase *test = sep_case_new (pick_depth (__i__), 71, 45, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) input = sep_picture_new (test, SEP_PLACEMENT_ODD, 0);
  const SepSamples luma = sep_test_get_samples (&input->video, 0);

  set_sigma (test, sigmas[__i__ / 2]);
  test->settings.components = SEP_COMPONENT_Y;

  g_autoptr (SepPlan) plan = sep_case_make_plan (test);
  const int fine = get_first_patch (plan)->down->fine;
  /* Periods at and beside those of the decimation alias to the lowest frequencies. The last is a
   * step.
   */
  const double periods[] = { fine, fine * 1.04, 2 * fine, 75 };

  for (guint p = 0; p < G_N_ELEMENTS (periods); p++) {
    for (int y = 0; y < luma.height; y++)
      for (int x = 0; x < luma.width; x++)
        sep_samples_set (&luma, x, y,
            ((int) (2 * x / periods[p]) + (p % 2 ? 0 : (int) (2 * y / periods[p]))) % 2 *
                luma.max_level);
    for (test->settings.border = 0; test->settings.border <= SEP_BORDER_BLACK;
         test->settings.border++)
      sep_picture_free (check_picture (test, input));
  }
}

GST_END_TEST;

GST_START_TEST (test_frames_smaller_than_the_decimation)
{
  static const int sizes[][2] = { { 1, 1 }, { 2, 3 }, { 7, 1 }, { 5, 9 } };
  int variant = 0;

  for (const GstVideoFormat *format = sep_test_formats; *format; format++) {
    for (guint s = 0; s < G_N_ELEMENTS (sizes); s++, variant++) {
      g_autofree SepCase *test = sep_case_new (*format, sizes[s][0], sizes[s][1], variant % 3);

      set_sigma (test, 15 + variant % 17);
      test->seed = variant;
      test->settings.border = variant % (SEP_BORDER_BLACK + 1);
      check_case (test);
    }
  }
}

GST_END_TEST;

GST_START_TEST (test_colour_stays_beyond_the_reach_of_any_alpha)
{
  const int opaque = 20;
  const double sigma = sigmas[__i__];
  const int reach = opaque + (int) (7 * sigma);
  g_autofree SepCase *test =
      sep_case_new (GST_VIDEO_FORMAT_RGBA, reach + 40, 1, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_TIGHT);

  for (int x = opaque; x < test->info.width; x++)
    input->frame.data[0][4 * x + 3] = 0;
  set_sigma (test, sigma);
  test->settings.alpha_weighted = TRUE;

  g_autoptr (SepPicture) output = check_picture (test, input);

  ck_assert (
      memcmp (output->frame.data[0] + 4 * reach, input->frame.data[0] + 4 * reach, 4 * 40) == 0);
}

GST_END_TEST;

/* Several tiles and bundles, and one axis that is not reduced. */
GST_START_TEST (test_wide_and_high_frames)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_UYVY,
    GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_A420 };
  const gboolean wide = __i__ % 2;
  g_autofree SepCase *test =
      sep_case_new (formats[__i__ / 2], wide ? 3301 : 21, wide ? 9 : 1203, __i__ % 3);

  test->pattern = SEP_PATTERN_BLOCKS;
  test->settings.alpha_weighted = TRUE;
  test->settings.border = __i__ % (SEP_BORDER_BLACK + 1);
  test->settings.x.sigma = wide ? 13 + 9 * __i__ : __i__ / 4.0;
  test->settings.y.sigma = wide ? __i__ / 4.0 : 27 + 9 * __i__;
  check_case (test);
}

GST_END_TEST;

GST_START_TEST (test_hard_boxes_are_painted)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (5);
  const int n_cases = count_repeats (40);
  int painted = 0;

  for (int i = 0; i < n_cases; i++) {
    const GstVideoFormat format = sep_case_pick_format (rand);
    g_autofree SepCase *test = sep_case_new (format, 331, 150, sep_case_pick_scan (rand));

    sep_case_add_faces (test, test->seed = g_rand_int (rand));

    g_autoptr (SepPlan) plan = sep_case_make_plan (test);

    painted += sep_painter_serves (plan);
    check_case (test);
  }
  ck_assert_int_gt (painted, n_cases / 2);
}

GST_END_TEST;

/* Painting takes time for every box, even for one that others cover. */
GST_START_TEST (test_dense_crowds_and_piles_are_searched)
{
  static const struct {
    int side, pitch;
    gboolean painted;
  } grids[] = { { 32, 40, TRUE }, { 32, 16, FALSE }, { 200, 40, FALSE } };
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_NV12, 1280, 720, SEP_SCAN_PROGRESSIVE);

  test->settings.area = SEP_AREA_INSIDE;
  test->settings.region_sigma = 0.25;
  test->settings.regions = test->regions;
  test->settings.n_regions = 100;
  for (gint64 i = 0; i < 100; i++)
    test->regions[i] = (SepRegion){ i % 10 * grids[__i__].pitch, i / 10 * grids[__i__].pitch,
      grids[__i__].side, grids[__i__].side };

  g_autoptr (SepPlan) plan = sep_case_make_plan (test);

  ck_assert_int_eq (sep_painter_serves (plan), grids[__i__].painted);
}

GST_END_TEST;

static Suite *
multirate_suite (void)
{
  Suite *suite = suite_create ("multirate");
  TCase *tests = tcase_create ("cpu");

  suite_add_tcase (suite, tests);
  tcase_set_timeout (tests, 0);
  use_backends (tests);
  tcase_add_loop_test (tests, test_taps_are_near_the_gaussian_at_every_sigma, 0, 2);
  tcase_add_loop_test (tests, test_pictures_crafted_against_the_arithmetic, 0,
      count_repeats (2 * G_N_ELEMENTS (sigmas)));
  tcase_add_loop_test (
      tests, test_checkers_and_steps_under_every_border, 0, 2 * G_N_ELEMENTS (sigmas));
  tcase_add_loop_test (
      tests, test_colour_stays_beyond_the_reach_of_any_alpha, 0, G_N_ELEMENTS (sigmas));
  tcase_add_loop_test (tests, test_reduced_samples_mirror_and_wrap, 0, 4);
  tcase_add_test (tests, test_frames_smaller_than_the_decimation);
  tcase_add_loop_test (tests, test_wide_and_high_frames, 0, 8);
  tcase_add_test (tests, test_hard_boxes_are_painted);
  tcase_add_loop_test (tests, test_dense_crowds_and_piles_are_searched, 0, 3);
  return suite;
}

GST_CHECK_MAIN (multirate);
