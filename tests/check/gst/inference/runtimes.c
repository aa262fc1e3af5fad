/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Starting without a model, or without a runtime that works. */
#include <glib/gstdio.h>

#include "infer/runtime.h"
#include "tests/check/gst/inference/stage.h"

static void
use_scratch_as_data (void)
{
  g_autofree char *folder = make_scratch_path ("");

  g_setenv ("CUDASEP_DATA", folder, TRUE);
  g_unsetenv ("ORT_DISABLE_TELEMETRY");
}

static void
assert_does_not_start (const char *description, const char *text)
{
  g_autoptr (GstElement) element = element_new (description);

  fail_unless_equals_int (
      gst_element_set_state (element, GST_STATE_READY), GST_STATE_CHANGE_FAILURE);
  assert_one_message (element, GST_MESSAGE_ERROR, text);
}

GST_START_TEST (test_a_missing_model_is_named_with_the_script)
{
  assert_does_not_start ("cudasepdetect", "faces.onnx is not in /");
  assert_does_not_start ("cudasepsegment", "person.onnx is not in /");
  assert_does_not_start ("cudasepsegment", "Run cudasep-fetch");
  assert_does_not_start ("cudasepdetect model=/no/such.onnx", "/no/such.onnx does not exist");
}
GST_END_TEST

GST_START_TEST (test_a_missing_cut_or_old_runtime_is_named)
{
  static const char *const description = "cudasepdetect model=stand-in-faces.onnx";
  g_autofree char *library = make_scratch_path ("libonnxruntime.so");
  g_autofree char *old = NULL;
  gsize size = 0;

  write_face_model ((FaceModel){ 0 });
  fail_unless (g_file_get_contents (g_getenv ("OLD_RUNTIME"), &old, &size, NULL));

  fail_unless (g_file_set_contents (library, old, 40, NULL));
  assert_does_not_start (description, "ONNX Runtime does not load");
  fail_unless (g_file_set_contents (library, old, (gssize) size, NULL));
  assert_does_not_start (description, "is ONNX Runtime 1.10-silent, but 1.11 or later is needed");
  g_remove (library);

  /* Last, because the system's own runtime would stay loaded. */
  if (!sep_runtime_get (NULL))
    assert_does_not_start (description, "libonnxruntime.so is neither in /");
}
GST_END_TEST

void
add_runtime_tests (TCase *tests)
{
  use_scratch_as_data ();
  tcase_add_test (tests, test_a_missing_model_is_named_with_the_script);
  tcase_add_test (tests, test_a_missing_cut_or_old_runtime_is_named);
}
