/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The choice of backend. A device that no machine has stands in for a missing driver. */
#include "cuda/context.h"
#include "tests/check/gst/fixture.h"

#define NO_SUCH_DEVICE 4096
#define WITHOUT_GPU "cuda-device-id=" G_STRINGIFY (NO_SUCH_DEVICE)

static const char *const elements[] = { "cudasepconv", "cudasepdenoise noise=20" };

static char *
cause_of_failure (void)
{
  g_autoptr (GError) error = NULL;

  fail_if (sep_cuda_probe (NO_SUCH_DEVICE, &error));
  return g_strdup (error->message);
}

GST_START_TEST (auto_warns_once_and_takes_the_cpu)
{
  g_autofree char *description = g_strconcat (elements[__i__], " backend=auto " WITHOUT_GPU, NULL);
  g_autofree char *cause = cause_of_failure ();
  g_autoptr (GstHarness) harness = harness_new (description, GRAY_CAPS);
  g_autoptr (GstCaps) cuda = gst_caps_from_string ("video/x-raw(memory:CUDAMemory)");
  g_autoptr (GstCaps) offered = gst_pad_peer_query_caps (harness->srcpad, NULL);
  g_autoptr (GstBuffer) input = numbered_frame (1);
  g_autoptr (GstBuffer) expected = expected_output (elements[__i__], GRAY_CAPS, input);

  for (int i = 0; i < 2; i++) {
    g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));

    fail_unless (same_picture (GRAY_CAPS, output, expected));
    gst_harness_set_src_caps_str (harness, GRAY_CAPS ",pixel-aspect-ratio=2/1");
  }
  assert_one_message (harness->element, GST_MESSAGE_WARNING, cause);
  assert_stats_string (harness->element, "backend", "cpu");
  fail_if (gst_caps_can_intersect (offered, cuda));
}
GST_END_TEST

GST_START_TEST (cuda_fails_with_the_cause_and_can_start_again)
{
  g_autofree char *description = g_strconcat (elements[__i__], " backend=cuda " WITHOUT_GPU, NULL);
  g_autofree char *cause = cause_of_failure ();
  g_autoptr (GstElement) element = element_new (description);

  assert_equals_int (gst_element_set_state (element, GST_STATE_PAUSED), GST_STATE_CHANGE_FAILURE);
  assert_one_message (element, GST_MESSAGE_ERROR, cause);

  gst_util_set_object_arg (G_OBJECT (element), "backend", test_backend ());
  g_object_set (element, "cuda-device-id", -1, NULL);
  assert_equals_int (gst_element_set_state (element, GST_STATE_PAUSED), GST_STATE_CHANGE_SUCCESS);
  assert_stats_string (element, "backend", test_backend ());
  gst_element_set_state (element, GST_STATE_NULL);
  assert_no_message (element);
}
GST_END_TEST

GST_START_TEST (cpu_does_not_look_for_a_gpu)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv backend=cpu", GRAY_CAPS);

  assert_numbered (filter_frame (harness, numbered_frame (1)), 1);
  fail_if (gst_bus_pop_filtered (GST_ELEMENT_BUS (harness->element),
      GST_MESSAGE_WARNING | GST_MESSAGE_NEED_CONTEXT | GST_MESSAGE_HAVE_CONTEXT));
  assert_stats_string (harness->element, "backend", "cpu");
}
GST_END_TEST

GST_START_TEST (start_settings_wait_for_the_next_start)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv max-in-flight=8", GRAY_CAPS);

  push_numbered (harness, 0, 5);
  gst_util_set_object_arg (G_OBJECT (harness->element), "backend", "auto");
  g_object_set (harness->element, "cuda-device-id", NO_SUCH_DEVICE, "max-in-flight", 1, NULL);
  push_numbered (harness, 5, 10);
  pull_numbered (harness, 0, 10);
  assert_no_message (harness->element);
  assert_stats_string (harness->element, "backend", test_backend ());

  gst_element_set_state (harness->element, GST_STATE_READY);
  assert_equals_uint64 (get_count (harness->element, "frames"), 10);
  gst_element_set_state (harness->element, GST_STATE_PLAYING);
  assert_equals_uint64 (get_count (harness->element, "frames"), 0);
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "on the CPU");
}
GST_END_TEST

void
add_backend_tests (TCase *tests)
{
  tcase_add_loop_test (tests, auto_warns_once_and_takes_the_cpu, 0, G_N_ELEMENTS (elements));
  tcase_add_loop_test (
      tests, cuda_fails_with_the_cause_and_can_start_again, 0, G_N_ELEMENTS (elements));
  tcase_add_test (tests, cpu_does_not_look_for_a_gpu);
  tcase_add_test (tests, start_settings_wait_for_the_next_start);
}
