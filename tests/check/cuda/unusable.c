/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The elements where no GPU can be used. A process loads the driver once, so each cause has a run
 * of its own, with its driver first on the library path:
 *
 *   unusable CAUSE [DEVICE-ID]
 *
 * CAUSE is a regular expression that the element's message must match. */
#include <gst/check/check.h>

#define CUDA_FIRST "video/x-raw(memory:CUDAMemory); video/x-raw"

GST_PLUGIN_STATIC_DECLARE (cudasepconv);

static const char *const factories[] = { "cudasepconv", "cudasepdenoise", "cudasepredact" };
static const char *device_id, *cause;

static GstElement *
make_element (const char *factory, const char *backend, GstBus *bus)
{
  GstElement *element = gst_object_ref_sink (gst_element_factory_make (factory, NULL));

  gst_util_set_object_arg (G_OBJECT (element), "backend", backend);
  gst_util_set_object_arg (G_OBJECT (element), "cuda-device-id", device_id);
  gst_element_set_bus (element, bus);
  return element;
}

/* gst_bus_pop_filtered () would deadlock: it frees messages under the bus's lock, and a pad of the
 * harness that dies with one posts again. */
static GstMessage *
pop_complaint (GstBus *bus)
{
  GstMessage *message;

  while ((message = gst_bus_pop (bus)) &&
      !(GST_MESSAGE_TYPE (message) & (GST_MESSAGE_ERROR | GST_MESSAGE_WARNING)))
    gst_message_unref (message);
  return message;
}

static void
assert_names_cause_once (GstBus *bus, GstMessageType type)
{
  g_autoptr (GstMessage) message = pop_complaint (bus);
  g_autoptr (GError) error = NULL;

  fail_unless (message != NULL);
  ck_assert_int_eq (GST_MESSAGE_TYPE (message), type);
  gst_structure_get (gst_message_get_structure (message), "gerror", G_TYPE_ERROR, &error, NULL);
  g_print ("%s\n", error->message);
  fail_unless (g_regex_match_simple (cause, error->message, 0, 0), "The cause is not named");
  fail_unless (pop_complaint (bus) == NULL);
}

GST_START_TEST (test_cuda_fails_at_every_start)
{
  g_autoptr (GstBus) bus = gst_bus_new ();
  g_autoptr (GstElement) element = make_element (factories[__i__], "cuda", bus);

  for (int attempt = 0; attempt < 2; attempt++) {
    ck_assert_int_eq (gst_element_set_state (element, GST_STATE_PAUSED), GST_STATE_CHANGE_FAILURE);
    gst_element_set_state (element, GST_STATE_NULL);
    assert_names_cause_once (bus, GST_MESSAGE_ERROR);
  }
}
GST_END_TEST

static void
assert_filters_on_the_cpu (GstElement *element)
{
  GstHarness *harness = gst_harness_new_with_element (element, "sink", "src");
  g_autoptr (GstStructure) stats = NULL;

  /* A neighbour that prefers CUDAMemory must be refused it. */
  gst_harness_set_caps_str (
      harness, "video/x-raw,format=RGBA,width=16,height=16,framerate=25/1", CUDA_FIRST);
  for (int i = 0; i < 3; i++) {
    GstBuffer *input = gst_buffer_new_wrapped (g_malloc0 (16 * 16 * 4), 16 * 16 * 4);
    g_autoptr (GstBuffer) output = gst_harness_push_and_pull (harness, input);

    fail_unless (output != NULL);
  }

  g_autoptr (GstCaps) either = gst_caps_from_string (CUDA_FIRST);
  g_autoptr (GstCaps) offered = gst_pad_peer_query_caps (harness->srcpad, either);
  g_autoptr (GstCaps) chosen = gst_pad_get_current_caps (harness->sinkpad);
  g_autoptr (GstCaps) system_memory = gst_caps_from_string ("video/x-raw");
  g_autoptr (GstCaps) cuda_memory = gst_caps_from_string ("video/x-raw(memory:CUDAMemory)");

  fail_if (gst_caps_can_intersect (offered, cuda_memory));
  fail_unless (gst_caps_is_subset (chosen, system_memory));
  g_object_get (element, "stats", &stats, NULL);
  ck_assert_str_eq (gst_structure_get_string (stats, "backend"), "cpu");
  gst_harness_teardown (harness);
}

GST_START_TEST (test_auto_warns_once_and_takes_the_cpu)
{
  g_autoptr (GstBus) bus = gst_bus_new ();
  g_autoptr (GstElement) element = make_element (factories[__i__], "auto", bus);

  assert_filters_on_the_cpu (element);
  assert_names_cause_once (bus, GST_MESSAGE_WARNING);
}
GST_END_TEST

GST_START_TEST (test_cpu_says_nothing)
{
  g_autoptr (GstBus) bus = gst_bus_new ();
  g_autoptr (GstElement) element = make_element (factories[__i__], "cpu", bus);

  assert_filters_on_the_cpu (element);
  fail_unless (pop_complaint (bus) == NULL);
}
GST_END_TEST

int
main (int argc, char **argv)
{
  gst_check_init (&argc, &argv);
  if (argc < 2) {
    g_printerr ("Usage: %s CAUSE [DEVICE-ID]\n", argv[0]);
    return 2;
  }
  cause = argv[1];
  device_id = argc > 2 ? argv[2] : "-1";
  GST_PLUGIN_STATIC_REGISTER (cudasepconv);

  Suite *suite = suite_create ("unusable");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_loop_test (tests, test_cuda_fails_at_every_start, 0, G_N_ELEMENTS (factories));
  tcase_add_loop_test (tests, test_auto_warns_once_and_takes_the_cpu, 0, G_N_ELEMENTS (factories));
  tcase_add_loop_test (tests, test_cpu_says_nothing, 0, G_N_ELEMENTS (factories));
  return gst_check_run_suite (suite, "unusable", __FILE__);
}
