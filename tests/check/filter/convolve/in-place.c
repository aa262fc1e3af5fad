/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Boxes filtered in place, against the same case filtered into a new frame on the CPU. Built once
 * for each backend. */
#include <gst/check/gstcheck.h>

#include "cuda/context.h"
#include "filter/convolve/footprint.h"
#include "filter/copy.h"
#include "tests/check/support/cases.h"
#include "tests/check/support/gpu.h"

#define N_CASES (sep_test_is_quick () ? 40 : 300)
#define MAX_RADIUS 40

static SepBackend *cpu, *tested;

static SepBackend *
new_backend (void)
{
  if (!ON_GPU)
    return sep_case_new_cpu_backend (SEP_CPU_ALL, 2);

  g_autoptr (SepCudaContext) context = sep_cuda_context_new (0, NULL);

  return sep_cuda_backend_new (context, &(SepBackendOptions){ .n_slots = 1 }, NULL);
}

static void
make_backends (void)
{
  cpu = sep_case_new_cpu_backend (SEP_CPU_ALL, 1);
  tested = new_backend ();
}

static void
free_backends (void)
{
  tested->free (tested);
  cpu->free (cpu);
}

/* Any settings, within a few small boxes that may cross the picture's edge. */
static SepCase *
make_case (guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  /* Few formats have weights in a plane of their own. */
  const GstVideoFormat format =
      seed % 10 == 0 ? GST_VIDEO_FORMAT_A420 : sep_case_pick_format (rand);
  const int width = g_rand_int_range (rand, 200, 700);
  const int height = 2 * g_rand_int_range (rand, 100, 250);
  SepCase *test = sep_case_new (format, width, height, sep_case_pick_scan (rand));
  SepConvSettings *settings = &test->settings;

  sep_case_randomize (test, seed, MAX_RADIUS);
  if (seed % 3 > 0)
    (seed % 3 == 1 ? sep_case_add_redaction : sep_case_add_faces) (test, seed);
  test->pattern = SEP_PATTERN_NOISE;
  settings->area = SEP_AREA_INSIDE;
  settings->feather %= 24;
  settings->alpha_weighted |= seed % 10 == 0;
  settings->regions = test->regions;
  settings->n_regions = sep_case_pick_size (rand, 6);
  for (SepRegion *box = test->regions; box < test->regions + settings->n_regions; box++) {
    box->width = g_rand_int_range (rand, 1, 100);
    box->height = g_rand_int_range (rand, 1, 100);
    box->x = g_rand_int_range (rand, 0, width) - box->width / 2;
    box->y = g_rand_int_range (rand, 0, height) - box->height / 2;
  }
  return test;
}

static void
copy_rects (const SepFrame *from, const SepFrame *to, const SepPlaneRects *rects)
{
  SepWorkers *workers = sep_workers_new (1, NULL);

  sep_copy_rects (workers, from, to, rects);
  sep_workers_free (workers);
}

static void
assert_same (
    const SepCase *test, const SepPicture *expected, const SepPicture *actual, const char *what)
{
  g_autofree char *fault = sep_picture_compare (&test->layout, expected, actual);

  fail_if (fault != NULL, "%s: %s: %s", what, sep_case_describe (test), fault);
}

/* Filters a picture that is blank outside what the footprint reads, and takes only what it writes.
 */
static void
check_footprint (const SepCase *test, const SepPlanFootprint *footprint, const SepPicture *expected)
{
  g_autoptr (SepPicture) result = sep_picture_new_input (test, SEP_PLACEMENT_ALIGNED);
  g_autoptr (SepPicture) part = sep_picture_new (test, SEP_PLACEMENT_ALIGNED, 0);
  g_autoptr (SepPicture) filtered = sep_picture_new (test, SEP_PLACEMENT_ALIGNED, 0);

  copy_rects (&result->frame, &part->frame, &footprint->read);
  sep_case_run (test, cpu, part, filtered);
  copy_rects (&filtered->frame, &result->frame, &footprint->written);
  assert_same (test, expected, result, "The footprint");
}

static void
check_in_place (const SepCase *test, SepJob job, const SepPicture *expected)
{
  g_autoptr (SepPicture) picture = sep_picture_new_input (test, test->seed % SEP_N_PLACEMENTS);
  GError *error = NULL;

  job.input = job.output = picture->frame;
  if (tested->configure (tested, &test->layout, &error) && tested->submit (tested, &job, &error))
    tested->wait (tested, &job, &error);
  g_assert_no_error (error);
  assert_same (test, expected, picture, "In place");
}

/* Returns FALSE if the case cannot be filtered in place. */
static gboolean
check_plan (const SepCase *test, const SepPlan *plan, SepPlanFootprint *footprint)
{
  if (!sep_plan_footprint_find (footprint, plan, &test->layout, FALSE))
    return FALSE;

  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_ALIGNED);
  g_autoptr (SepPicture) expected = sep_picture_new (test, SEP_PLACEMENT_ALIGNED, 0);

  sep_case_run (test, cpu, input, expected);
  check_footprint (test, footprint, expected);
  check_in_place (test, (SepJob){ .plan = plan, .footprint = footprint }, expected);
  return TRUE;
}

GST_START_TEST (test_in_place_equals_a_new_frame)
{
  int n_in_place = 0;

  for (int seed = 0; seed < N_CASES; seed++) {
    g_autofree SepCase *test = make_case (seed);
    g_autoptr (SepPlan) plan = sep_case_make_plan (test);
    SepPlanFootprint footprint;

    n_in_place += check_plan (test, plan, &footprint);
  }
  ck_assert_int_gt (n_in_place, N_CASES / 3);
}
GST_END_TEST

/* The caller places them. */
static SepCase *
new_boxes (GstVideoFormat format, int width, int height, guint count)
{
  SepCase *test = sep_case_new (format, width, height, SEP_SCAN_PROGRESSIVE);

  test->settings.area = SEP_AREA_INSIDE;
  test->settings.regions = test->regions;
  test->settings.n_regions = count;
  return test;
}

/* More boxes than a footprint has rectangles, too far apart to be joined for nothing. */
GST_START_TEST (test_many_boxes_share_rectangles)
{
  g_autofree SepCase *test = new_boxes (GST_VIDEO_FORMAT_GBRA, 2600, 2600, 10);
  SepPlanFootprint footprint;

  for (int i = 0; i < 10; i++)
    test->regions[i] = (SepRegion){ 270 * i, 270 * i, 80, 80 };

  g_autoptr (SepPlan) plan = sep_case_make_plan (test);

  fail_unless (check_plan (test, plan, &footprint));
  ck_assert_uint_ge (footprint.written.count, SEP_MAX_RECTS - SEP_MAX_PLANES);
}
GST_END_TEST

GST_START_TEST (test_boxes_that_share_a_patch_are_written_apart)
{
  g_autofree SepCase *test = new_boxes (GST_VIDEO_FORMAT_RGBA, 1280, 720, 4);
  SepPlanFootprint footprint;

  test->settings.region_sigma = 0.25;
  for (int i = 0; i < 4; i++)
    test->regions[i] = (SepRegion){ 200 + i % 2 * 600, 100 + i / 2 * 350, 160, 160 };

  g_autoptr (SepPlan) plan = sep_case_make_plan (test);

  ck_assert_uint_eq (plan->patches->len, 1);
  fail_unless (check_plan (test, plan, &footprint));
  ck_assert_uint_eq (footprint.written.count, 4);
}
GST_END_TEST

int
main (int argc, char **argv)
{
  gst_check_init (&argc, &argv);
  if (ON_GPU)
    sep_test_require_gpu ();

  Suite *suite = suite_create ("in-place");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_checked_fixture (tests, make_backends, free_backends);
  tcase_add_test (tests, test_in_place_equals_a_new_frame);
  tcase_add_test (tests, test_many_boxes_share_rectangles);
  tcase_add_test (tests, test_boxes_that_share_a_patch_are_written_apart);
  return sep_test_run_suite (suite);
}
