/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs the suites of masks and side branches on TEST_BACKEND. */
#include "tests/check/gst/attach/joint.h"

const char *
test_backend (void)
{
  return TEST_BACKEND;
}

int
main (int argc, char **argv)
{
  static const TestSuite suites[] = {
    { "metas", add_meta_tests },
    { "mark", add_mark_tests },
    { "masks", add_mask_tests },
    { "live", add_live_tests },
    { "passage", add_passage_tests },
    { "pairing", add_pairing_tests },
    { "interruptions", add_interruption_tests },
    { "pipelines", add_branch_pipeline_tests },
    { "hiding", add_hiding_tests },
    { "sweep", add_sweep_tests },
    { "filtering", add_filtering_tests },
    { "recipes", add_recipe_tests },
  };

  return run_suites (argc, argv, suites, G_N_ELEMENTS (suites));
}
