/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The GPU takes scratch memory only for the variants in use, and only once. */
#include <gst/check/gstcheck.h>

#include "cuda/device.h"
#include "tests/check/cuda/ledger.h"
#include "tests/check/support/cases.h"
#include "tests/check/support/gpu.h"

#define N_SLOTS 4

static SepCudaContext *context;
static SepBackend *gpu;

static void
set_up (void)
{
  const SepBackendOptions options = { .n_slots = N_SLOTS };

  context = sep_cuda_context_new (0, NULL);
  ck_assert (context != NULL);
  gpu = sep_cuda_backend_new (context, &options, NULL);
  ck_assert (gpu != NULL);
}

static void
tear_down (void)
{
  sep_backend_free (gpu);
  sep_cuda_context_unref (context);
  sep_ledger_assert_empty ("After the backend");
}

/* Runs the case between device frames, which the backend needs no copies of. */
static void
run_on_device (const SepCase *test, const SepFrame *input, const SepFrame *output)
{
  g_autoptr (SepPlan) plan = sep_case_make_plan (test);
  SepJob job = { .input = *input, .output = *output, .plan = plan };

  ck_assert (gpu->submit (gpu, &job, NULL));
  ck_assert (gpu->wait (gpu, &job, NULL));
}

GST_START_TEST (test_only_variants_in_use_allocate)
{
  const int shrink = sep_test_is_quick () ? 20 : 1;
  g_autofree SepCase *test =
      sep_case_new (GST_VIDEO_FORMAT_RGBA, 3840 / shrink, 2160 / shrink, SEP_SCAN_PROGRESSIVE);
  SepFrame input, output;

  ck_assert (sep_cuda_context_push (context, NULL));
  ck_assert (sep_cuda_frame_alloc (&input, SEP_MEMORY_DEVICE, &test->layout, NULL));
  ck_assert (sep_cuda_frame_alloc (&output, SEP_MEMORY_DEVICE, &test->layout, NULL));

  const gssize idle = sep_ledger_read ().device_bytes;

  ck_assert (gpu->configure (gpu, &test->layout, NULL));
  test->settings.x.sigma = test->settings.y.sigma = 1.5;
  run_on_device (test, &input, &output);
  ck_assert_int_eq (sep_ledger_read ().device_bytes, idle);

  test->settings.method = SEP_METHOD_TEXTURE;
  run_on_device (test, &input, &output);

  const SepLedger textured = sep_ledger_read ();

  ck_assert_int_gt (textured.device_bytes, idle + (gssize) test->info.size);
  for (int i = 0; i < 2; i++) {
    test->settings.method = i == 0 ? SEP_METHOD_AUTO : SEP_METHOD_TEXTURE;
    run_on_device (test, &input, &output);
  }
  ck_assert_int_eq (sep_ledger_read ().allocations, textured.allocations);

  ck_assert (gpu->configure (gpu, &test->layout, NULL));
  ck_assert_int_eq (sep_ledger_read ().device_bytes, idle);
  sep_cuda_frame_clear (&input);
  sep_cuda_frame_clear (&output);
  sep_cuda_context_pop ();
}

GST_END_TEST;

/* Each job's taps are so much longer than the last one's that it needs more scratch. */
GST_START_TEST (test_scratch_grows_under_jobs_in_flight)
{
  static const int radii[N_SLOTS] = { 2, 100, 250, 600 };
  g_autofree SepCase *test = sep_case_new (GST_VIDEO_FORMAT_GRAY8, 70, 20, SEP_SCAN_PROGRESSIVE);
  g_autoptr (SepBackend) cpu = sep_case_new_cpu_backend (SEP_CPU_ALL, 1);
  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_ALIGNED);
  SepPicture *expected[N_SLOTS], *outputs[N_SLOTS];
  SepPlan *plans[N_SLOTS];
  SepJob jobs[N_SLOTS];

  for (int s = 0; s < N_SLOTS; s++) {
    test->settings.x.sigma = test->settings.y.sigma = radii[s] / 4.0;
    test->settings.radius = radii[s];
    test->settings.method = s == 1 ? SEP_METHOD_TENSOR : SEP_METHOD_TEXTURE;
    plans[s] = sep_case_make_plan (test);
    expected[s] = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);
    outputs[s] = sep_picture_new (test, SEP_PLACEMENT_ALIGNED, 0xA5);
    jobs[s] = (SepJob){ s, input->frame, outputs[s]->frame, .plan = plans[s] };
    sep_case_run (test, cpu, input, expected[s]);
  }

  ck_assert (gpu->configure (gpu, &test->layout, NULL));
  ck_assert (gpu->reserve (gpu, SEP_MEMORY_HOST, SEP_MEMORY_HOST, NULL));
  for (int s = 0; s < N_SLOTS; s++) {
    const gssize before = sep_ledger_read ().device_bytes;

    ck_assert (gpu->submit (gpu, &jobs[s], NULL));
    ck_assert_int_gt (sep_ledger_read ().device_bytes, before);
  }
  for (int s = 0; s < N_SLOTS; s++) {
    ck_assert (gpu->wait (gpu, &jobs[s], NULL));

    g_autofree char *fault = sep_picture_compare (&test->layout, expected[s], outputs[s]);

    fail_unless (fault == NULL, "Radius %d: %s", radii[s], fault);
    sep_picture_free (expected[s]);
    sep_picture_free (outputs[s]);
    sep_plan_free (plans[s]);
  }
}

GST_END_TEST;

int
main (int argc, char **argv)
{
  sep_test_require_gpu ();
  gst_check_init (&argc, &argv);
  sep_ledger_install ();

  Suite *suite = suite_create ("scratch");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_checked_fixture (tests, set_up, tear_down);
  tcase_add_test (tests, test_only_variants_in_use_allocate);
  tcase_add_test (tests, test_scratch_grows_under_jobs_in_flight);
  return sep_test_run_suite (suite);
}
