/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs the elements' suites on TEST_BACKEND. */
#include "tests/check/gst/fixture.h"

const char *
test_backend (void)
{
  return TEST_BACKEND;
}

int
main (int argc, char **argv)
{
  static const TestSuite suites[] = {
    { "backends", add_backend_tests },
    { "buffers", add_buffer_tests },
    { "caps", add_caps_tests },
    { "checksums", add_checksum_tests },
    { "denoise", add_denoise_tests },
    { "flow", add_flow_tests },
    { "in-place", add_in_place_tests },
    { "pipelines", add_pipeline_tests },
    { "pixels", add_pixel_tests },
    { "pools", add_pool_tests },
    { "properties", add_property_tests },
    { "regions", add_region_tests },
    { "stock", add_stock_tests },
    { "surgery", add_surgery_tests },
  };

  return run_suites (argc, argv, suites, G_N_ELEMENTS (suites));
}
