/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/support/gpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "cuda/context.h"

#define EXIT_SKIPPED 77

static gboolean
is_switched_on (const char *variable)
{
  return g_strcmp0 (g_getenv (variable), "1") == 0;
}

int
sep_test_skip_gpu (const char *reason)
{
  const gboolean required = is_switched_on ("CUDASEPCONV_REQUIRE_GPU");

  g_printerr ("%s: %s\n", required ? "A GPU test cannot run" : "Skipped", reason);
  return required ? EXIT_FAILURE : EXIT_SKIPPED;
}

void
sep_test_require_gpu (void)
{
  GError *error = NULL;

  /* CUDA does not survive fork (). */
  g_setenv ("CK_FORK", "no", TRUE);
  if (sep_cuda_probe (0, &error))
    return;

  const int status = sep_test_skip_gpu (error->message);

  g_error_free (error);
  exit (status);
}

static SRunner *runner;

void
sep_test_exit_if_failed (void)
{
  if (srunner_ntests_failed (runner) == 0)
    return;
  srunner_print (runner, CK_NORMAL);
  fflush (NULL);
  _Exit (EXIT_FAILURE);
}

int
sep_test_run_suite (Suite *suite)
{
  runner = srunner_create (suite);
  g_thread_pool_set_max_unused_threads (-1);
  g_thread_pool_set_max_idle_time (0);
  srunner_run_all (runner, CK_NORMAL);

  const int n_failed = srunner_ntests_failed (runner);

  srunner_free (runner);
  return n_failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

gboolean
sep_test_is_quick (void)
{
  return is_switched_on ("CUDASEPCONV_TEST_QUICK");
}
