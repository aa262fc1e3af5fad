/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs the suites about boxes on TEST_BACKEND. */
#include "tests/check/gst/regions/board.h"

const char *
test_backend (void)
{
  return TEST_BACKEND;
}

int
main (int argc, char **argv)
{
  static const TestSuite suites[] = {
    { "masks", add_mask_tests },
    { "matching", add_matching_tests },
    { "neighbours", add_neighbour_tests },
    { "remnants", add_remnant_tests },
    { "styles", add_style_tests },
    { "timing", add_timing_tests },
  };

  return run_suites (argc, argv, suites, G_N_ELEMENTS (suites));
}
