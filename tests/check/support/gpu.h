/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What tests that need a GPU share. */
#pragma once

#include <gst/check/gstcheck.h>

G_BEGIN_DECLS

/* Prints why a GPU test cannot run, and returns its exit status: skipped, or failed under
 * CUDASEPCONV_REQUIRE_GPU=1. */
int sep_test_skip_gpu (const char *reason);

/* Returns only where device 0 works, and otherwise exits with that status. Call it from main before
 * any test: it also turns forking off. */
void sep_test_require_gpu (void);

/* Returns the exit status. Use it in place of gst_check_run_suite (), which tells GLib's idle
 * threads to end and returns without waiting for them: NVIDIA's driver can crash in a thread that
 * ends while the process exits. */
int sep_test_run_suite (Suite *suite);
/* A fixture for before each test and after the last. A failed test leaves its pad tasks running,
 * and the next GST_END_TEST or gst_deinit () would wait for them for ever. */
void sep_test_exit_if_failed (void);

/* TRUE under CUDASEPCONV_TEST_QUICK=1, which asks for runs small enough for compute-sanitizer. */
gboolean sep_test_is_quick (void);

G_END_DECLS
