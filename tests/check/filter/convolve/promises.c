/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CPU backend is accurate, and gives the same bytes whatever the instruction set, the number of
 * threads and the frames' places in memory. */
#include "tests/check/filter/convolve/checker.h"

static void
check_random_cases (guint32 seed, int count, int max_width, int max_height, int max_radius)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);

  for (int i = 0; i < count_repeats (count); i++) {
    const GstVideoFormat format = sep_case_pick_format (rand);
    const int width = sep_case_pick_size (rand, max_width);
    const int height = sep_case_pick_size (rand, max_height);
    g_autofree SepCase *test = sep_case_new (format, width, height, sep_case_pick_scan (rand));

    sep_case_randomize (test, g_rand_int (rand), max_radius);
    check_case (test);
  }
}

GST_START_TEST (test_random_settings)
{
  check_random_cases (1, 1500, 70, 50, 24);
}

GST_END_TEST;

GST_START_TEST (test_random_strips_and_slices)
{
  check_random_cases (2, 60, 1400, 12, 40);
  check_random_cases (3, 60, 24, 500, 12);
}

GST_END_TEST;

GST_START_TEST (test_random_large_radii)
{
  check_random_cases (4, 60, 24, 16, SEP_MAX_RADIUS);
}

GST_END_TEST;

GST_START_TEST (test_awkward_sizes)
{
  static const int sizes[][2] = { { 1, 1 }, { 2, 2 }, { 1, 64 }, { 64, 1 }, { 17, 13 } };

  for (const GstVideoFormat *format = sep_test_formats; *format; format++) {
    for (guint s = 0; s < G_N_ELEMENTS (sizes); s++) {
      g_autofree SepCase *test =
          sep_case_new (*format, sizes[s][0], sizes[s][1], SEP_SCAN_PROGRESSIVE);

      set_sigma (test, 5);
      for (; test->settings.border <= SEP_BORDER_BLACK; test->settings.border++, test->seed += 5)
        check_case (test);
    }
  }
}

GST_END_TEST;

GST_START_TEST (test_large_sizes)
{
  static const int sizes[][2] = { { 318, 238 }, { 16384, 3 }, { 3, 16384 }, { 1919, 1079 } };

  for (guint s = 0; s < G_N_ELEMENTS (sizes) - sep_test_is_quick (); s++) {
    g_autofree SepCase *test =
        sep_case_new (GST_VIDEO_FORMAT_NV12, sizes[s][0], sizes[s][1], SEP_SCAN_PROGRESSIVE);

    set_sigma (test, 0.8);
    for (; test->settings.border <= SEP_BORDER_BLACK; test->settings.border++, test->seed += 5)
      check_case (test);
  }
}

GST_END_TEST;

/* The longest lines and the largest ring, and strips that begin within the picture. */
GST_START_TEST (test_largest_radius)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA64_LE, GST_VIDEO_FORMAT_UYVY };

  for (guint f = 0; f < G_N_ELEMENTS (formats); f++) {
    g_autofree SepCase *wide = sep_case_new (formats[f], 2200, 1, SEP_SCAN_PROGRESSIVE);
    g_autofree SepCase *high = sep_case_new (formats[f], 101, 2, SEP_SCAN_PROGRESSIVE);

    wide->settings.alpha_weighted = high->settings.alpha_weighted = TRUE;
    wide->settings.radius = high->settings.radius = SEP_MAX_RADIUS;
    wide->settings.x.sigma = high->settings.y.sigma = SEP_MAX_SIGMA;
    check_case (wide);
    check_case (high);
  }
}

GST_END_TEST;

GST_START_TEST (test_step_edge_at_every_sigma)
{
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_GRAY8, 24, 6, SEP_SCAN_PROGRESSIVE);

  test->pattern = SEP_PATTERN_STEP;
  for (int radius = -80; radius <= SEP_MAX_RADIUS; radius += radius < 90 ? 1 : 22) {
    /* Just either side of each change of radius. */
    for (int side = -1; side <= 1; side += 2) {
      set_sigma (test, (radius + 0.5) / 4 + side * 1e-6);
      check_case (test);
    }
  }
}

GST_END_TEST;

GST_START_TEST (test_flat_stays_flat)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_GRAY16_LE };

  for (guint f = 0; f < G_N_ELEMENTS (formats); f++) {
    g_autofree SepCase *test = sep_case_new (formats[f], 2, 2, SEP_SCAN_PROGRESSIVE);

    test->pattern = SEP_PATTERN_FLAT;
    for (int radius = 1; radius <= SEP_MAX_RADIUS;
         radius += 1 + radius / count_repeats (100), test->seed++) {
      set_sigma (test, radius / 4.0);
      check_unchanged (test);
    }
  }
}

GST_END_TEST;

GST_START_TEST (test_sharpening_clamps)
{
  for (const GstVideoFormat *format = sep_test_formats; *format; format++) {
    g_autofree SepCase *test = sep_case_new (*format, 20, 12, SEP_SCAN_PROGRESSIVE);

    test->pattern = SEP_PATTERN_STEP;
    test->settings.sharpen = 10;
    check_unchanged (test);
    test->settings.sharpen = 0;
    set_sigma (test, -2);
    check_unchanged (test);
  }
}

GST_END_TEST;

static double
quantized_tap (const SepTaps *taps, int k)
{
  return ldexp (taps->fixed[k], -taps->bits);
}

/* White wherever the quantized taps weigh too much, so that all their errors add up in the middle
 * sample. Returns the fixed arithmetic's error there before rounding, or 0 for the float
 * arithmetic. */
static double
check_crafted_picture (double sigma, int seed)
{
  g_autofree SepCase *probe = sep_case_new (GST_VIDEO_FORMAT_GRAY8, 1, 1, SEP_SCAN_PROGRESSIVE);
  /* A set radius keeps the arithmetic direct. */
  const int radius = probe->settings.radius = sep_gaussian_radius (sigma);
  g_autoptr (SepPlan) plan = (set_sigma (probe, sigma), sep_case_make_plan (probe));
  const SepPatch *patch = &g_array_index (plan->patches, SepPatch, 0);
  const SepTaps *rows = patch->row_taps[0];
  const SepTaps *columns = patch->column_taps;
  g_autofree SepCase *test =
      sep_case_new (GST_VIDEO_FORMAT_GRAY8, rows->count, columns->count, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) input = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);
  /* Several whites move the true result across the point where it rounds the other way. */
  const int white = G_MAXUINT8 - seed;
  double error = 0;

  if (patch->arithmetic != SEP_ARITHMETIC_FIXED)
    return 0;
  for (int y = 0; y < columns->count; y++) {
    for (int x = 0; x < rows->count; x++) {
      const double excess =
          quantized_tap (rows, x) * quantized_tap (columns, y) - rows->exact[x] * columns->exact[y];

      input->frame.data[0][y * rows->count + x] = excess > 0 ? white : 0;
      error += MAX (excess, 0) * white;
    }
  }
  set_sigma (test, sigma);
  test->settings.radius = radius;
  sep_picture_free (check_picture (test, input));
  return error;
}

GST_START_TEST (test_pictures_crafted_against_the_taps)
{
  static const double sigmas[] = { 0.3, 0.7, 1.5, 3, 5, 9, 14, 20, -1, -4, -20, 33 };
  int n_fixed = 0;

  for (guint s = 0; s < G_N_ELEMENTS (sigmas); s++) {
    for (int seed = 0; seed < (fabs (sigmas[s]) < 10 ? 16 : 1); seed++) {
      const double error = check_crafted_picture (sigmas[s], seed);

      ck_assert (error < (sigmas[s] > 0 && sigmas[s] <= 20 ? 0.1 : 0.5));
      n_fixed += seed == 0 && error > 0;
    }
  }
  ck_assert_int_ge (n_fixed, 8);
}

GST_END_TEST;

/* Bright samples under the taps, each chosen so that its step of a float sum rounds up the most.
 * The sum starts afresh every `group` taps. */
static void
craft_line (guint16 *line, gsize step, const SepTaps *taps, int group, int darkest)
{
  float sum = 0;

  for (int k = 0; k < taps->count; k++) {
    double most = -1;

    if (k % group == 0)
      sum = 0;
    for (int level = darkest; level < darkest + 400; level++) {
      const double gain =
          fmaf (taps->real[k], (float) level, sum) - (sum + (double) taps->real[k] * level);

      if (gain > most) {
        most = gain;
        line[k * step] = level;
      }
    }
    sum = fmaf (taps->real[k], line[k * step], sum);
  }
}

GST_START_TEST (test_pictures_crafted_against_float_sums)
{
  static const double sigmas[] = { 3.8, 8, 20, 256 };
  const double sigma = sigmas[__i__ / 2];
  const gboolean down = __i__ % 2;
  g_autofree SepTaps *taps = g_new (SepTaps, 1);

  sep_taps_init_gaussian (taps, sigma, 0);

  /* Many lines, so that some true results lie just short of rounding up. */
  const int n_lines = sigma > 20 ? 4 : 48;
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_GRAY16_LE, down ? n_lines : taps->count,
      down ? taps->count : n_lines, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) input = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);
  guint16 *samples = (guint16 *) input->frame.data[0];

  for (int i = 0; i < n_lines; i++)
    craft_line (samples + (down ? i : i * taps->count), down ? n_lines : 1, taps,
        i % 2 ? SEP_GROUP_TAPS : SEP_MAX_TAPS, 65000 - 97 * i);
  test->settings.x.sigma = down ? 0 : sigma;
  test->settings.y.sigma = down ? sigma : 0;
  sep_picture_free (check_picture (test, input));
}

GST_END_TEST;

GST_START_TEST (test_transparent_pixels_lend_no_colour)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_ARGB,
    GST_VIDEO_FORMAT_GBRA, GST_VIDEO_FORMAT_RGBA64_LE };

  for (guint f = 0; f < G_N_ELEMENTS (formats); f++) {
    g_autofree SepCase *test = sep_case_new (formats[f], 40, 40, SEP_SCAN_PROGRESSIVE);
    g_autoptr (SepPicture) input = NULL;
    g_autoptr (SepPicture) output = NULL;
    int n_translucent = 0;

    test->pattern = SEP_PATTERN_STEP;
    test->settings.alpha_weighted = TRUE;
    input = sep_picture_new_input (test, SEP_PLACEMENT_ODD);
    output = check_picture (test, input);

    const SepSamples red = sep_test_get_samples (&output->video, GST_VIDEO_COMP_R);
    const SepSamples alpha = sep_test_get_samples (&output->video, GST_VIDEO_COMP_A);

    for (int i = 0; i < red.width * red.height; i++) {
      const int opacity = sep_samples_get (&alpha, i % red.width, i / red.width);

      if (opacity > 0)
        ck_assert_int_eq (sep_samples_get (&red, i % red.width, i / red.width), red.max_level);
      n_translucent += opacity > 0 && opacity < alpha.max_level;
    }
    ck_assert_int_gt (n_translucent, 100);
  }
}

GST_END_TEST;

GST_START_TEST (test_awkward_boxes)
{
  static const SepRegion boxes[] = { { -5, -5, 12, 12 }, { 300, 3, 5, 5 }, { 9, 9, 0, 4 },
    { 21, 11, 9, 7 }, { 25, 13, 31, 15 }, { 201, 39, 1, 1 }, { 215, 33, G_MAXINT, G_MAXINT } };

  for (SepScan scan = 0; scan <= SEP_SCAN_SINGLE_FIELD; scan++) {
    g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_NV12, 231, 45, scan);

    test->settings.regions = boxes;
    test->settings.n_regions = G_N_ELEMENTS (boxes);
    for (int variant = 0; variant < 4; variant++) {
      test->settings.area = variant & 1 ? SEP_AREA_OUTSIDE : SEP_AREA_INSIDE;
      test->settings.feather = variant & 2 ? 5 : 0;
      check_case (test);
    }
  }
}

GST_END_TEST;

/* The reference leaves the ramp's shape free, so this pins it down. */
GST_START_TEST (test_feather_is_a_smooth_ramp)
{
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_GRAY8, 64, 1, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) input = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);
  g_autoptr (SepPicture) output = NULL;
  const SepRegion box = { 0, 0, 10, 1 };

  test->settings.offset = 1;
  test->settings.area = SEP_AREA_INSIDE;
  test->settings.regions = &box;
  test->settings.n_regions = 1;
  test->settings.feather = 20;
  output = check_picture (test, input);

  for (int x = 10; x <= 30; x++) {
    const int fall = output->frame.data[0][x - 1] - output->frame.data[0][x];

    ck_assert_msg (fall > 0 && fall < 2 * 255 / 20, "falls by %d at %d", fall, x);
  }
}

GST_END_TEST;

GST_START_TEST (test_reference_sees_small_faults)
{
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_I420, 32, 24, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_TIGHT);
  g_autoptr (SepPicture) output = check_picture (test, input);
  SepConvSettings others[] = { test->settings, test->settings, test->settings, test->settings };

  others[0].y.sigma = 1.52;
  others[1].border = SEP_BORDER_REFLECT;
  others[2].offset = 0.2 / 255;
  others[3].components = SEP_COMPONENT_Y | SEP_COMPONENT_U;
  for (guint i = 0; i < G_N_ELEMENTS (others); i++) {
    g_autofree char *fault = sep_reference_check (&others[i], &input->video, &output->video);

    ck_assert_msg (fault != NULL, "change %u went unseen", i);
  }
}

GST_END_TEST;

static Suite *
promises_suite (void)
{
  Suite *suite = suite_create ("promises");
  TCase *tests = tcase_create ("cpu");

  suite_add_tcase (suite, tests);
  tcase_set_timeout (tests, 0);
  use_backends (tests);
  tcase_add_test (tests, test_random_settings);
  tcase_add_test (tests, test_random_strips_and_slices);
  tcase_add_test (tests, test_random_large_radii);
  tcase_add_test (tests, test_awkward_sizes);
  tcase_add_test (tests, test_large_sizes);
  tcase_add_test (tests, test_largest_radius);
  tcase_add_test (tests, test_step_edge_at_every_sigma);
  tcase_add_test (tests, test_flat_stays_flat);
  tcase_add_test (tests, test_sharpening_clamps);
  tcase_add_test (tests, test_pictures_crafted_against_the_taps);
  tcase_add_loop_test (tests, test_pictures_crafted_against_float_sums, 0, 8);
  tcase_add_test (tests, test_transparent_pixels_lend_no_colour);
  tcase_add_test (tests, test_awkward_boxes);
  tcase_add_test (tests, test_feather_is_a_smooth_ramp);
  tcase_add_test (tests, test_reference_sees_small_faults);
  return suite;
}

GST_CHECK_MAIN (promises);
