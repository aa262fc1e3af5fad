/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/gst/fixture.h"

#include "cuda/context.h"
#include "tests/check/support/frames.h"
#include "tests/check/support/gpu.h"
#include "tests/check/support/reference.h"

#define COMPLAINTS (GST_MESSAGE_ERROR | GST_MESSAGE_WARNING)
#define PUSH_DELAY_US 3000

GST_PLUGIN_STATIC_DECLARE (cudasepconv);

int
run_suites (int argc, char **argv, const TestSuite *suites, guint n_suites)
{
  g_setenv ("CK_FORK", "no", TRUE);
  gst_check_init (&argc, &argv);
  GST_PLUGIN_STATIC_REGISTER (cudasepconv);
  if (test_on_gpu ())
    sep_test_require_gpu ();

  /* Or else every start would make the primary context anew, which takes a quarter of a second. */
  G_GNUC_UNUSED g_autoptr (SepCudaContext) context =
      test_on_gpu () ? sep_cuda_context_new (0, NULL) : NULL;
  Suite *suite = suite_create ("elements");

  for (guint i = 0; i < n_suites; i++) {
    TCase *tests = tcase_create (suites[i].name);

    tcase_add_checked_fixture (tests, sep_test_exit_if_failed, NULL);
    tcase_add_unchecked_fixture (tests, NULL, sep_test_exit_if_failed);
    suites[i].add (tests);
    suite_add_tcase (suite, tests);
  }
  return sep_test_run_suite (suite);
}

gboolean
test_on_gpu (void)
{
  return g_str_equal (test_backend (), "cuda");
}

guint
test_repeats (guint count)
{
  return sep_test_is_quick () ? MAX (count / 10, 1) : count;
}

static GstElement *
parse (const char *description)
{
  g_autoptr (GError) error = NULL;
  GstElement *element = gst_parse_launch (description, &error);

  fail_if (error != NULL, "%s: %s", description, error ? error->message : "");
  return gst_object_ref_sink (element);
}

GstElement *
element_new (const char *description)
{
  g_autoptr (GstBus) bus = gst_bus_new ();
  GstElement *element = parse (description);

  if (!strstr (description, "backend="))
    gst_util_set_object_arg (G_OBJECT (element), "backend", test_backend ());
  gst_element_set_bus (element, bus);
  return element;
}

static void
drop_messages (gpointer bus)
{
  gst_bus_set_flushing (bus, TRUE);
  gst_object_unref (bus);
}

GstHarness *
harness_new (const char *description, const char *caps)
{
  g_autoptr (GstElement) element = element_new (description);
  GstHarness *harness = gst_harness_new_with_element (element, "sink", "src");

  /* Messages left on the bus would keep the element alive, and it the bus. */
  g_object_set_data_full (
      G_OBJECT (harness->srcpad), "bus", gst_element_get_bus (element), drop_messages);
  if (caps)
    gst_harness_set_src_caps_str (harness, caps);
  return harness;
}

GstElement *
pipeline_new (const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *description = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  GstElement *pipeline = parse (description);
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");

  gst_util_set_object_arg (G_OBJECT (filter), "backend", test_backend ());
  return pipeline;
}

static char *
describe (GstMessage *message)
{
  g_autoptr (GError) error = NULL;

  gst_structure_get (gst_message_get_structure (message), "gerror", G_TYPE_ERROR, &error, NULL);
  return g_strdup (error->message);
}

void
pipeline_play (GstElement *pipeline)
{
  fail_if (gst_element_set_state (pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE);

  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), 60 * GST_SECOND, GST_MESSAGE_EOS | COMPLAINTS);

  fail_unless (message != NULL, "The pipeline stalled");
  if (GST_MESSAGE_TYPE (message) != GST_MESSAGE_EOS)
    fail ("%s", describe (message));
}

GstBuffer *
numbered_frame (guint number)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, GRAY_WIDTH * GRAY_HEIGHT, NULL);
  g_autoptr (GRand) levels = g_rand_new_with_seed (number);

  for (gsize y = 0; y < GRAY_HEIGHT; y++)
    gst_buffer_memset (buffer, y * GRAY_WIDTH, (guint8) g_rand_int (levels), GRAY_WIDTH);
  GST_BUFFER_PTS (buffer) = number * FRAME_DURATION;
  GST_BUFFER_DURATION (buffer) = FRAME_DURATION;
  return buffer;
}

void
assert_numbered (GstBuffer *buffer, guint number)
{
  const GstVideoInfo info = parse_info (GRAY_CAPS);
  const SepConvSettings settings = sep_reference_settings (1.5);
  g_autoptr (GstBuffer) input = numbered_frame (number);

  fail_unless (buffer != NULL, "Frame %u did not come out", number);
  assert_equals_uint64 (GST_BUFFER_PTS (buffer), GST_BUFFER_PTS (input));

  g_autofree char *fault = sep_reference_check_buffers (&settings, &info, input, buffer);

  fail_if (fault != NULL, "Frame %u: %s", number, fault);
  gst_buffer_unref (buffer);
}

void
push_numbered (GstHarness *harness, guint begin, guint end)
{
  for (guint i = begin; i < end; i++)
    assert_equals_int (gst_harness_push (harness, numbered_frame (i)), GST_FLOW_OK);
}

void
pull_numbered (GstHarness *harness, guint begin, guint end)
{
  for (guint i = begin; i < end; i++)
    assert_numbered (gst_harness_pull (harness), i);
}

GstVideoInfo
parse_info (const char *caps)
{
  g_autoptr (GstCaps) parsed = gst_caps_from_string (caps);
  GstVideoInfo info;

  fail_unless (gst_video_info_from_caps (&info, parsed), "%s", caps);
  return info;
}

GstBuffer *
random_frame (const char *caps, guint32 seed)
{
  const GstVideoInfo info = parse_info (caps);

  return sep_test_buffer_new (&info, SEP_PATTERN_NOISE, seed);
}

GstBuffer *
filter_frame (GstHarness *harness, GstBuffer *input)
{
  assert_equals_int (gst_harness_push (harness, input), GST_FLOW_OK);

  GstBuffer *output = gst_harness_pull (harness);

  fail_unless (output != NULL);
  return output;
}

GstBuffer *
filter_alone (const char *description, const char *caps, GstBuffer *input)
{
  g_autoptr (GstHarness) harness = harness_new (description, caps);

  return filter_frame (harness, gst_buffer_ref (input));
}

GstBuffer *
expected_output (const char *description, const char *caps, GstBuffer *input)
{
  g_autofree char *on_cpu = g_strconcat (description, " backend=cpu", NULL);
  GstBuffer *output = filter_alone (on_cpu, caps, input);

  fail_if (same_picture (caps, output, input), "%s changes nothing in %s", description, caps);
  return output;
}

gboolean
same_picture (const char *caps, GstBuffer *a, GstBuffer *b)
{
  const GstVideoInfo info = parse_info (caps);
  g_autofree char *difference = sep_test_buffers_compare (&info, a, b);

  return difference == NULL;
}

void
drain (GstHarness *harness)
{
  g_autoptr (GstQuery) query = gst_query_new_drain ();

  gst_pad_peer_query (harness->srcpad, query);
}

void
push_segment (GstHarness *harness)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  fail_unless (gst_harness_push_event (harness, gst_event_new_segment (&segment)));
}

void
flush (GstHarness *harness)
{
  fail_unless (gst_harness_push_event (harness, gst_event_new_flush_start ()));
  fail_unless (gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE)));
  push_segment (harness);
}

static GstPadProbeReturn
delay (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, G_GNUC_UNUSED gpointer data)
{
  g_usleep (PUSH_DELAY_US);
  return GST_PAD_PROBE_OK;
}

void
slow_down (GstHarness *harness)
{
  gst_pad_add_probe (GST_PAD_PEER (harness->sinkpad), GST_PAD_PROBE_TYPE_BUFFER, delay, NULL, NULL);
}

guint64
get_count (GstElement *element, const char *stats_field)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 count = 0;

  g_object_get (element, "stats", &stats, NULL);
  fail_unless (gst_structure_get_uint64 (stats, stats_field, &count), "No %s", stats_field);
  return count;
}

void
assert_stats_string (GstElement *element, const char *stats_field, const char *expected)
{
  g_autoptr (GstStructure) stats = NULL;

  g_object_get (element, "stats", &stats, NULL);
  assert_equals_string (gst_structure_get_string (stats, stats_field), expected);
}

void
assert_one_message (GstElement *element, GstMessageType type, const char *text)
{
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (GST_ELEMENT_BUS (element), COMPLAINTS);

  fail_unless (message != NULL, "No message about \"%s\"", text);

  g_autofree char *said = describe (message);

  fail_unless (GST_MESSAGE_TYPE (message) == type && strstr (said, text),
      "Expected %s \"%s\", got %s \"%s\"", gst_message_type_get_name (type), text,
      GST_MESSAGE_TYPE_NAME (message), said);
  assert_no_message (element);
}

void
assert_no_message (GstElement *element)
{
  GstMessage *message = gst_bus_pop_filtered (GST_ELEMENT_BUS (element), COMPLAINTS);

  if (message)
    fail ("Unexpected message: %s", describe (message));
}

void
assert_settings_apply_at_once (GstHarness *harness, const char *caps, GstBuffer *input,
    const char *const (*steps)[2], guint n_steps)
{
  g_autoptr (GString) description =
      g_string_new (GST_OBJECT_NAME (gst_element_get_factory (harness->element)));
  g_autoptr (GstBuffer) previous = filter_frame (harness, gst_buffer_ref (input));

  for (guint i = 0; i < n_steps; i++) {
    gst_util_set_object_arg (G_OBJECT (harness->element), steps[i][0], steps[i][1]);
    g_string_append_printf (description, " %s=%s", steps[i][0], steps[i][1]);

    g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));
    g_autoptr (GstBuffer) expected = filter_alone (description->str, caps, input);

    fail_unless (same_picture (caps, output, expected), "%s is stale", steps[i][0]);
    fail_if (same_picture (caps, output, previous), "%s does nothing", steps[i][0]);
    gst_buffer_replace (&previous, output);
  }
}
