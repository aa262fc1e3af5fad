/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs the one suite of cudasepdetect and cudasepsegment that CK_RUN_CASE names. Each has its own
 * process, because a runtime stays once it has loaded. */
#include "infer/runtime.h"
#include "tests/check/gst/inference/stage.h"

#define SKIP 77

typedef enum {
  NEEDS_NOTHING,
  NEEDS_RUNTIME,
  NEEDS_MODELS
} Needs;

const char *
test_backend (void)
{
  return TEST_BACKEND;
}

static gboolean
are_met (Needs needs, GError **error)
{
  if (needs == NEEDS_MODELS) {
    g_autofree char *faces = sep_data_find_model ("faces.onnx", error);
    g_autofree char *person = faces ? sep_data_find_model ("person.onnx", error) : NULL;

    if (!person)
      return FALSE;
  }
  return needs == NEEDS_NOTHING || sep_runtime_get (error);
}

int
main (int argc, char **argv)
{
  static const struct {
    TestSuite suite;
    Needs needs;
  } suites[] = {
    { { "pictures", add_picture_tests }, NEEDS_NOTHING },
    { { "runtimes", add_runtime_tests }, NEEDS_NOTHING },
    { { "loading", add_loading_tests }, NEEDS_RUNTIME },
    { { "finding", add_finding_tests }, NEEDS_RUNTIME },
    { { "following", add_following_tests }, NEEDS_RUNTIME },
    { { "streaming", add_streaming_tests }, NEEDS_RUNTIME },
    { { "segmenting", add_segmenting_tests }, NEEDS_RUNTIME },
    { { "device", add_device_tests }, NEEDS_RUNTIME },
    { { "real", add_real_model_tests }, NEEDS_MODELS },
  };

  for (guint i = 0; i < G_N_ELEMENTS (suites); i++) {
    g_autoptr (GError) error = NULL;

    if (g_strcmp0 (g_getenv ("CK_RUN_CASE"), suites[i].suite.name) != 0)
      continue;
    if (!are_met (suites[i].needs, &error)) {
      g_print ("%s\n", error->message);
      return error->code == SEP_INFER_ERROR_MISSING ? SKIP : 1;
    }

    const int status = run_suites (argc, argv, &suites[i].suite, 1);

    remove_scratch_folder ();
    return status;
  }
  g_printerr ("CK_RUN_CASE must name a suite\n");
  return 1;
}
