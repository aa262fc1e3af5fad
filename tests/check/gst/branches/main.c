/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs the suites of masks and side branches on TEST_BACKEND. */
#include "cuda/context.h"
#include "tests/check/gst/branches/joint.h"
#include "tests/check/support/gpu.h"

GST_PLUGIN_STATIC_DECLARE (cudasepconv);

const char *
test_backend (void)
{
  return TEST_BACKEND;
}

int
main (int argc, char **argv)
{
  static const struct {
    const char *name;
    void (*add) (TCase *tests);
  } suites[] = {
    { "metas", add_meta_tests },
    { "passage", add_passage_tests },
    { "pairing", add_pairing_tests },
    { "interruptions", add_interruption_tests },
    { "pipelines", add_branch_pipeline_tests },
  };

  g_setenv ("CK_FORK", "no", TRUE);
  gst_check_init (&argc, &argv);
  GST_PLUGIN_STATIC_REGISTER (cudasepconv);
  if (test_on_gpu ())
    sep_test_require_gpu ();

  /* Or else every start would make the primary context anew, which takes a quarter of a second. */
  G_GNUC_UNUSED g_autoptr (SepCudaContext) context =
      test_on_gpu () ? sep_cuda_context_new (0, NULL) : NULL;
  Suite *suite = suite_create ("branches");

  for (guint i = 0; i < G_N_ELEMENTS (suites); i++) {
    TCase *tests = tcase_create (suites[i].name);

    suites[i].add (tests);
    suite_add_tcase (suite, tests);
  }
  return gst_check_run_suite (suite, "branches", __FILE__) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
