/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Samples of more than 8 bits keep the promises on the pictures that are worst for them, and take
 * the fast arithmetic at every sigma. */
#include "tests/check/filter/convolve/checker.h"

static const GstVideoFormat depths[] = { GST_VIDEO_FORMAT_Y444_10LE, GST_VIDEO_FORMAT_Y444_12LE,
  GST_VIDEO_FORMAT_GRAY16_LE };

static SepCase *
new_blur (GstVideoFormat format, int width, int height, double sigma)
{
  SepCase *test = sep_case_new (format, width, height, SEP_SCAN_PROGRESSIVE);

  set_sigma (test, sigma);
  test->settings.components = SEP_COMPONENT_Y;
  return test;
}

static const SepPatch *
get_patch (const SepPlan *plan)
{
  return &g_array_index (plan->patches, SepPatch, 0);
}

/* The error bound varies with how the taps happen to round, and a miss would be a slow sigma. */
GST_START_TEST (test_no_sigma_falls_back)
{
  g_autofree SepCase *test = new_blur (depths[__i__], 8, 8, 0);
  const gboolean ten_bits = test->layout.depth == 10;

  for (int hundredths = 20; hundredths <= (ten_bits ? 1012 : 2000); hundredths++) {
    g_autoptr (SepPlan) plan = (set_sigma (test, hundredths / 100.0), sep_case_make_plan (test));
    const SepPatch *patch = get_patch (plan);

    if (patch->arithmetic == SEP_ARITHMETIC_MULTIRATE && test->layout.depth == 12)
      continue;
    ck_assert_msg (patch->arithmetic == SEP_ARITHMETIC_DEEP, "sigma %g", hundredths / 100.0);
    ck_assert_msg (
        !ten_bits || patch->column_taps->deep.bytes == 2, "sigma %g", hundredths / 100.0);
  }
}

GST_END_TEST;

/* What deep.h defines for the middle sample of a picture as large as the taps, in 64 bits. */
static double
filter_middle (const SepPatch *patch, const SepSamples *samples)
{
  const SepTaps *rows = patch->row_taps[0];
  const SepTaps *columns = patch->column_taps;
  gint64 total = 0;

  for (int y = 0; y < columns->count; y++) {
    gint64 sum = 0;

    for (int x = 0; x < rows->count; x++)
      sum += (gint64) rows->fixed[x] * sep_samples_get (samples, x, y);
    total += sep_deep_column_product (
        columns->fixed[y], sep_deep_intermediate (&rows->deep, sum >> rows->deep.dropped_bits));
  }
  return sep_deep_level (&columns->deep, samples->max_level, total >> columns->deep.dropped_bits);
}

/* Positive where white adds to the error, or else to the CPU's sums of the taps' low bits. */
static double
find_pull (const SepPatch *patch, int kind, int x, int y)
{
  const SepTaps *rows = patch->row_taps[0];
  const SepTaps *columns = patch->column_taps;

  if (kind == 0)
    return ldexp (rows->fixed[x], -rows->bits) * ldexp (columns->fixed[y], -columns->bits) -
        rows->exact[x] * columns->exact[y];
  return 2048 - (kind == 1 ? rows->fixed[x] : columns->fixed[y]) % 4096;
}

GST_START_TEST (test_pictures_crafted_against_the_taps)
{
  static const double sigmas[] = { 0.3, 1.5, 5, 10, 20 };
  const double sigma = sigmas[__i__ / 3];
  const int radius = sep_gaussian_radius (sigma);
  g_autofree SepCase *test = new_blur (depths[__i__ % 3], 2 * radius + 1, 2 * radius + 1, sigma);
  g_autoptr (SepPlan) plan = (test->settings.radius = radius, sep_case_make_plan (test));
  g_autoptr (SepPicture) input = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);
  const SepSamples luma = sep_test_get_samples (&input->video, 0);
  const SepPatch *patch = get_patch (plan);

  ck_assert_int_eq (patch->arithmetic, SEP_ARITHMETIC_DEEP);
  for (int picture = 0; picture < 6; picture++) {
    double exact = 0;

    for (int y = 0; y < luma.height; y++) {
      for (int x = 0; x < luma.width; x++) {
        const int level =
            (find_pull (patch, picture / 2, x, y) > 0) == picture % 2 ? luma.max_level : 0;

        sep_samples_set (&luma, x, y, level);
        exact += level * patch->row_taps[0]->exact[x] * patch->column_taps->exact[y];
      }
    }

    g_autoptr (SepPicture) output = check_picture (test, input);
    const SepSamples result = sep_test_get_samples (&output->video, 0);
    const double level = filter_middle (patch, &luma);

    ck_assert_msg (fabs (level - exact) <= 0.1, "%g, not %g", level, exact);
    ck_assert_int_eq (sep_samples_get (&result, radius, radius), (int) floor (level + 0.5));
  }
}

GST_END_TEST;

GST_START_TEST (test_stray_bits_count_as_full_scale)
{
  g_autofree SepCase *test = new_blur (depths[__i__], 9, 9, 1.5);
  g_autoptr (SepBackend) backend = sep_case_new_cpu_backend (SEP_CPU_ALL, 1);
  g_autoptr (SepPicture) input = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0x40);
  g_autoptr (SepPicture) output = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);
  const SepSamples result = sep_test_get_samples (&output->video, 0);

  sep_case_run (test, backend, input, output);
  ck_assert_int_eq (sep_samples_get (&result, 4, 4), result.max_level);
}

GST_END_TEST;

/* Stripes at the decimation's period alias the most, and a step shows the Gaussian's tail. */
GST_START_TEST (test_wide_gaussians_at_16_bits)
{
  const double sigma = 20.01 * pow (SEP_MAX_SIGMA / 20.01, __i__ / 15.0) * (1 - 1e-9);
  g_autofree SepCase *test = new_blur (GST_VIDEO_FORMAT_GRAY16_LE, (int) (12 * sigma), 1, sigma);
  g_autoptr (SepPlan) plan = sep_case_make_plan (test);
  g_autoptr (SepPicture) input = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);
  const SepSamples luma = sep_test_get_samples (&input->video, 0);

  ck_assert_int_eq (get_patch (plan)->arithmetic, SEP_ARITHMETIC_MULTIRATE);

  const int fine = get_patch (plan)->down->fine;
  const double periods[] = { fine, fine * (1 + 0.3 * fine / sigma), luma.width };

  ck_assert_int_ge (fine, 4);
  for (guint p = 0; p < G_N_ELEMENTS (periods); p++) {
    for (int x = 0; x < luma.width; x++)
      sep_samples_set (&luma, x, 0, (int) (2 * x / periods[p]) % 2 * luma.max_level);
    sep_picture_free (check_picture (test, input));
  }
}

GST_END_TEST;

static Suite *
deep_suite (void)
{
  Suite *suite = suite_create ("deep");
  TCase *tests = tcase_create ("cpu");

  suite_add_tcase (suite, tests);
  tcase_set_timeout (tests, 0);
  use_backends (tests);
  tcase_add_loop_test (tests, test_no_sigma_falls_back, 0, 3);
  tcase_add_loop_test (tests, test_pictures_crafted_against_the_taps, 0, 3 * 5);
  tcase_add_loop_test (tests, test_stray_bits_count_as_full_scale, 0, 2);
  tcase_add_loop_test (tests, test_wide_gaussians_at_16_bits, 0, 16);
  return suite;
}

GST_CHECK_MAIN (deep);
