/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Taps, borders, layouts, plans and workers, each on its own. */
#include <gst/check/gstcheck.h>

#include "filter/workers.h"
#include "tests/check/support/cases.h"

#define N_TASKS 500

static void
assert_taps (const SepTaps *taps, const double *expected, int count, int before)
{
  ck_assert_int_eq (taps->count, count);
  ck_assert_int_eq (taps->before, before);
  for (int k = 0; k < count; k++)
    g_assert_cmpfloat_with_epsilon (taps->exact[k], expected[k], 1e-7);
}

GST_START_TEST (test_gaussian_taps)
{
  g_autofree SepTaps *taps = g_new (SepTaps, 1);

  sep_taps_init_gaussian (taps, 1, 1);
  assert_taps (taps, (double[]){ 0.27406862, 0.45186276, 0.27406862 }, 3, 1);
  sep_taps_init_gaussian (taps, -1, 1);
  assert_taps (taps, (double[]){ -0.27406862, 1.54813724, -0.27406862 }, 3, 1);
  sep_taps_init_gaussian (taps, 0, 9);
  ck_assert (sep_taps_is_identity (taps));
  sep_taps_init_gaussian (taps, 1.374, 0);
  ck_assert_int_eq (taps->count, 11);
  sep_taps_init_gaussian (taps, 1.375, 0);
  ck_assert_int_eq (taps->count, 13);
  sep_taps_init_gaussian (taps, SEP_MAX_SIGMA, 0);
  ck_assert_int_eq (taps->count, SEP_MAX_TAPS);
}

GST_END_TEST;

GST_START_TEST (test_own_taps)
{
  g_autofree SepTaps *taps = g_new (SepTaps, 1);

  sep_taps_init_custom (taps, (double[]){ 1, 3 }, 2, TRUE);
  assert_taps (taps, (double[]){ 0.25, 0.75 }, 2, 1);
  sep_taps_init_custom (taps, (double[]){ 1, 3 }, 2, FALSE);
  assert_taps (taps, (double[]){ 1, 3 }, 2, 1);
  sep_taps_init_custom (taps, (double[]){ 0.1, 0.2, -0.3 }, 3, TRUE);
  assert_taps (taps, (double[]){ 0.1, 0.2, -0.3 }, 3, 1);
  sep_taps_init_custom (taps, (double[]){ 0, 0, 0, 0, 5 }, 5, TRUE);
  assert_taps (taps, (double[]){ 0, 0, 1 }, 3, 0);
}

GST_END_TEST;

GST_START_TEST (test_fixed_taps_total_one)
{
  g_autofree SepTaps *taps = g_new (SepTaps, 1);

  for (int radius = 1; radius <= SEP_MAX_RADIUS; radius++) {
    SepRowRange range = { 0 };
    int total = 0;

    sep_taps_init_gaussian (taps, radius / 4.0, 0);
    sep_taps_quantize_rows (taps, &range);
    for (int k = 0; k < taps->count; k++)
      total += taps->fixed[k];
    ck_assert_int_eq (total, 1 << taps->bits);
  }
}

GST_END_TEST;

GST_START_TEST (test_borders)
{
  static const char *const expected[] = {
    [SEP_BORDER_CLAMP] = "aaaaaaaaaabcdddddddddd",
    [SEP_BORDER_REFLECT] = "aabcddcbaabcddcbaabcdd",
    [SEP_BORDER_REFLECT_101] = "dcbabcdcbabcdcbabcdcba",
    [SEP_BORDER_WRAP] = "dabcdabcdabcdabcdabcda",
    [SEP_BORDER_BLACK] = ".........abcd.........",
  };

  for (SepBorder border = 0; border <= SEP_BORDER_BLACK; border++) {
    for (int i = 0; expected[border][i]; i++)
      ck_assert_msg (".abcd"[1 + sep_border_index (border, i - 9, 4)] == expected[border][i],
          "border %d at %d", border, i - 9);
    ck_assert_int_eq (sep_border_index (border, -7, 1), border == SEP_BORDER_BLACK ? -1 : 0);
  }
}

GST_END_TEST;

GST_START_TEST (test_layouts_fit_gstreamer_buffers)
{
  for (const GstVideoFormat *format = sep_test_formats; *format; format++) {
    g_autofree SepCase *test = sep_case_new (*format, 17, 13, SEP_SCAN_PROGRESSIVE);
    guint components = 0;

    ck_assert_int_eq (test->layout.n_planes, GST_VIDEO_INFO_N_PLANES (&test->info));
    for (int p = 0; p < test->layout.n_planes; p++) {
      const SepPlane *plane = &test->layout.planes[p];

      ck_assert_int_le (sep_layout_row_bytes (&test->layout, p), test->info.stride[p]);
      ck_assert_int_le (
          test->info.offset[p] + plane->height * test->info.stride[p], test->info.size);
      ck_assert_int_eq (plane->row_samples % plane->n_channels, 0);
      for (int c = 0; c < plane->n_channels; c++)
        components |= plane->channels[c].component;
    }
    ck_assert_int_eq (__builtin_popcount (components), GST_VIDEO_INFO_N_COMPONENTS (&test->info));
  }
}

GST_END_TEST;

static SepArithmetic
find_arithmetic (GstVideoFormat format, double sigma, gboolean alpha_weighted)
{
  g_autofree SepCase *test = sep_case_new (format, 64, 64, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPlan) plan = NULL;

  test->settings.x.sigma = test->settings.y.sigma = sigma;
  test->settings.alpha_weighted = alpha_weighted;
  plan = sep_case_make_plan (test);
  return g_array_index (plan->patches, SepPatch, 0).arithmetic;
}

GST_START_TEST (test_plans_take_the_fast_arithmetic)
{
  for (int tenths = 2; tenths <= 10 * SEP_MAX_SIGMA; tenths += 1 + tenths / 100)
    ck_assert_int_eq (find_arithmetic (GST_VIDEO_FORMAT_RGBA, tenths / 10.0, FALSE),
        tenths <= 61 ? SEP_ARITHMETIC_FIXED : SEP_ARITHMETIC_MULTIRATE);
  for (int tenths = 62; tenths <= 300; tenths++)
    ck_assert_int_eq (
        find_arithmetic (GST_VIDEO_FORMAT_YUY2, tenths / 10.0, FALSE), SEP_ARITHMETIC_MULTIRATE);
  for (int sigma = 8; sigma <= SEP_MAX_SIGMA; sigma += 1 + sigma / 20) {
    ck_assert_int_eq (find_arithmetic (GST_VIDEO_FORMAT_P010_10LE, sigma, FALSE),
        sigma <= 10 ? SEP_ARITHMETIC_DEEP : SEP_ARITHMETIC_MULTIRATE);
    ck_assert_int_eq (find_arithmetic (GST_VIDEO_FORMAT_P016_LE, sigma, FALSE),
        sigma <= 20 ? SEP_ARITHMETIC_DEEP : SEP_ARITHMETIC_MULTIRATE);
    ck_assert_int_eq (
        find_arithmetic (GST_VIDEO_FORMAT_RGBA, sigma, TRUE), SEP_ARITHMETIC_MULTIRATE);
  }
  ck_assert_int_eq (find_arithmetic (GST_VIDEO_FORMAT_RGBx, 2, TRUE), SEP_ARITHMETIC_FIXED);
  ck_assert_int_eq (find_arithmetic (GST_VIDEO_FORMAT_RGBA, 2, TRUE), SEP_ARITHMETIC_WEIGHTED);
  ck_assert_int_eq (find_arithmetic (GST_VIDEO_FORMAT_P010_10LE, 2, FALSE), SEP_ARITHMETIC_DEEP);
}

GST_END_TEST;

GST_START_TEST (test_plans_cover_only_what_changes)
{
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_GRAY8, 900, 900, SEP_SCAN_PROGRESSIVE);
  const SepRegion boxes[] = { { 900, 0, 9, 9 }, { 10, 10, 20, 20 }, { 800, 800, 20, 20 } };
  SepConvSettings idle[] = { test->settings, test->settings, test->settings };
  g_autoptr (SepPlan) plan = sep_plan_new ();

  idle[0].x.sigma = idle[0].y.sigma = 0;
  idle[1].components = SEP_COMPONENT_U | SEP_COMPONENT_A;
  idle[2].area = SEP_AREA_INSIDE;
  idle[2].regions = boxes;
  idle[2].n_regions = 1;
  for (guint i = 0; i < G_N_ELEMENTS (idle); i++) {
    sep_plan_build (plan, &test->layout, test->scan, &idle[i]);
    ck_assert (sep_plan_is_identity (plan));
  }

  idle[2].n_regions = G_N_ELEMENTS (boxes);
  sep_plan_build (plan, &test->layout, test->scan, &idle[2]);
  ck_assert_int_eq (plan->patches->len, 2);
  for (guint i = 0; i < plan->patches->len; i++) {
    const SepPatch *patch = &g_array_index (plan->patches, SepPatch, i);

    ck_assert_int_eq ((patch->right - patch->left) * (patch->bottom - patch->top), 20 * 20);
  }
}

GST_END_TEST;

typedef struct {
  SepWorkers *workers;
  gint done[N_TASKS];
  gint busy[4];
} Tally;

static void
count_task (gpointer data, guint task, guint worker)
{
  Tally *tally = data;

  g_assert_cmpuint (worker, <, sep_workers_get_count (tally->workers));
  g_assert_cmpint (g_atomic_int_add (&tally->busy[worker], 1), ==, 0);
  if (task % 100 == 0)
    g_usleep (100);
  g_atomic_int_inc (&tally->done[task]);
  g_atomic_int_add (&tally->busy[worker], -1);
}

static gpointer
run_and_count (gpointer workers)
{
  for (guint n_tasks = 0; n_tasks <= N_TASKS; n_tasks += 1 + n_tasks / 2) {
    Tally tally = { .workers = workers };

    sep_workers_run (workers, n_tasks, count_task, &tally);
    for (guint task = 0; task < N_TASKS; task++)
      g_assert_cmpint (tally.done[task], ==, task < n_tasks);
  }
  return NULL;
}

GST_START_TEST (test_workers_run_each_task_once)
{
  for (guint count = 1; count <= 4; count++) {
    SepWorkers *workers = sep_workers_new (count, NULL);
    GThread *rival = g_thread_new ("rival", run_and_count, workers);

    run_and_count (workers);
    g_thread_join (rival);
    sep_workers_free (workers);
  }
}

GST_END_TEST;

GST_START_TEST (test_workers_copy_rows)
{
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_RGB, 1001, 500, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepPicture) from = sep_picture_new_input (test, SEP_PLACEMENT_BOTTOM_UP);
  g_autoptr (SepPicture) to = sep_picture_new (test, SEP_PLACEMENT_ODD, 0xA5);
  SepWorkers *workers = sep_workers_new (3, NULL);

  sep_workers_copy_rows (workers, &test->layout, 0, &from->frame, &to->frame, 123, 500);
  sep_workers_copy_rows (workers, &test->layout, 0, &from->frame, &to->frame, 0, 123);
  g_assert_cmpstr (sep_picture_compare (&test->layout, from, to), ==, NULL);
  sep_workers_free (workers);
}

GST_END_TEST;

static Suite *
parts_suite (void)
{
  Suite *suite = suite_create ("parts");
  TCase *tests = tcase_create ("filter");

  suite_add_tcase (suite, tests);
  tcase_add_test (tests, test_gaussian_taps);
  tcase_add_test (tests, test_own_taps);
  tcase_add_test (tests, test_fixed_taps_total_one);
  tcase_add_test (tests, test_borders);
  tcase_add_test (tests, test_layouts_fit_gstreamer_buffers);
  tcase_add_test (tests, test_plans_take_the_fast_arithmetic);
  tcase_add_test (tests, test_plans_cover_only_what_changes);
  tcase_add_test (tests, test_workers_run_each_task_once);
  tcase_add_test (tests, test_workers_copy_rows);
  return suite;
}

GST_CHECK_MAIN (parts);
