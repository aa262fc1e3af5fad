/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Models that are damaged, foreign or fail in a run; and how long a good one stays loaded. */
#include <glib/gstdio.h>

#include "tests/check/gst/inference/stage.h"

static void
assert_refused (const char *name, const char *model, const char *text)
{
  g_autoptr (GstElement) element = element_new (name);

  g_object_set (element, "model", model, NULL);
  fail_unless_equals_int (
      gst_element_set_state (element, GST_STATE_READY), GST_STATE_CHANGE_FAILURE);
  assert_one_message (element, GST_MESSAGE_ERROR, text);
}

GST_START_TEST (test_a_cut_model_is_an_error)
{
  g_autofree char *path = make_scratch_path ("cut.onnx");
  g_autofree char *whole = NULL;
  gsize size = 0;

  fail_unless (g_file_get_contents (write_face_model ((FaceModel){ 0 }), &whole, &size, NULL));
  for (gsize length = 0; length < size; length += size / 7) {
    fail_unless (g_file_set_contents (path, whole, (gssize) length, NULL));
    assert_refused ("cudasepdetect", path, "cut.onnx cannot be used");
    assert_refused ("cudasepsegment", path, "cut.onnx cannot be used");
  }
}
GST_END_TEST

GST_START_TEST (test_a_foreign_model_is_an_error)
{
  assert_refused ("cudasepdetect", write_person_model ((PersonModel){ 0 }), "is not a YuNet");
  assert_refused ("cudasepdetect", write_face_model ((FaceModel){ .fixed_side = 64 }), "not a YuN");
  assert_refused ("cudasepsegment", write_face_model ((FaceModel){ 0 }), "is not a segmenter");
  assert_refused (
      "cudasepsegment", write_person_model ((PersonModel){ .gives_logits = TRUE }), "not a segm");
}
GST_END_TEST

static const struct {
  FaceModel model;
  const char *text;
} failures[] = {
  { { .fails = TRUE }, "stand-in-faces.onnx failed: " },
  { { .gives_nan = TRUE }, "not a finite number" },
  { { .wrong_grid = TRUE }, "its outputs have other sizes" },
};

GST_START_TEST (test_no_frame_passes_a_failed_run)
{
  g_autoptr (GstHarness) harness =
      stage_new ("cudasepdetect", write_face_model (failures[__i__].model), STAGE_CAPS);
  GstFlowReturn flow = GST_FLOW_OK;

  for (guint i = 0; flow == GST_FLOW_OK && i < 100; i++)
    flow = gst_harness_push (harness, face_frame (i, 50, 50, WHITE));
  fail_unless_equals_int (flow, GST_FLOW_ERROR);
  gst_harness_push_event (harness, gst_event_new_eos ());
  fail_unless_equals_int (gst_harness_buffers_received (harness), 0);
  assert_one_message (harness->element, GST_MESSAGE_ERROR, failures[__i__].text);
}
GST_END_TEST

static void
restart_stream (GstHarness *harness)
{
  fail_unless (gst_harness_push_event (harness, gst_event_new_stream_start ("again")));
  gst_harness_set_src_caps_str (harness, STAGE_CAPS);
}

GST_START_TEST (test_the_model_stays_until_null_or_a_change)
{
  const char *path = write_face_model ((FaceModel){ 0 });
  g_autoptr (GstHarness) harness = stage_new ("cudasepdetect", path, STAGE_CAPS);

  g_remove (path);
  for (int round = 0; round < 2; round++) {
    g_autoptr (GstBuffer) frame = play_one (harness, face_frame (0, 50, 50, WHITE));

    fail_unless_equals_uint64 (find_track (frame, 50, 50), 1);
    fail_unless_equals_uint64 (get_count (harness->element, "frames"), 1);
    gst_element_set_state (harness->element, GST_STATE_READY);
    fail_unless (gst_element_set_state (harness->element, GST_STATE_PLAYING));
    restart_stream (harness);
  }
  gst_element_set_state (harness->element, GST_STATE_READY);
  g_object_set (harness->element, "model", path, NULL);
  fail_if (gst_element_set_state (harness->element, GST_STATE_PAUSED));
  assert_one_message (harness->element, GST_MESSAGE_ERROR, "does not exist");

  write_face_model ((FaceModel){ 0 });
  fail_unless (gst_element_set_state (harness->element, GST_STATE_PLAYING));
}
GST_END_TEST

void
add_loading_tests (TCase *tests)
{
  tcase_add_test (tests, test_a_cut_model_is_an_error);
  tcase_add_test (tests, test_a_foreign_model_is_an_error);
  tcase_add_loop_test (tests, test_no_frame_passes_a_failed_run, 0, G_N_ELEMENTS (failures));
  tcase_add_test (tests, test_the_model_stays_until_null_or_a_change);
}
