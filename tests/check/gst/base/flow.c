/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames in flight: their order among events, flow results, flushes, QoS and latency. */
#include "gst/base/gstcudaseplatency.h"
#include "tests/check/gst/fixture.h"

#define DEEP "cudasepconv max-in-flight=4"
#define DEPTH 4
#define SYNCHRONOUS "cudasepconv max-in-flight=1"

GST_START_TEST (one_frame_comes_out_of_a_stalled_stream)
{
  g_autofree char *description = g_strdup_printf ("cudasepconv max-in-flight=%d", __i__);
  g_autoptr (GstHarness) harness = harness_new (description, GRAY_CAPS);

  assert_numbered (filter_frame (harness, numbered_frame (7)), 7);
}
GST_END_TEST

static GstPadProbeReturn
count_input (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer count)
{
  g_atomic_int_inc ((int *) count);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
hold (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, G_GNUC_UNUSED gpointer data)
{
  return GST_PAD_PROBE_OK;
}

/* The pushes return although none can finish; and one more only once the first has. */
GST_START_TEST (max_in_flight_counts_the_frame_being_pushed)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);
  GstPad *pad = GST_PAD_PEER (harness->sinkpad);
  const gulong block = gst_pad_add_probe (
      pad, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, hold, NULL, NULL);
  int n_arrived = 0;

  slow_down (harness);
  gst_pad_add_probe (harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, count_input, &n_arrived, NULL);
  push_numbered (harness, 0, DEPTH);
  assert_equals_int (g_atomic_int_get (&n_arrived), 0);
  gst_pad_remove_probe (pad, block);
  for (int i = DEPTH; i < 12; i++) {
    push_numbered (harness, i, i + 1);
    fail_unless (i + 1 - g_atomic_int_get (&n_arrived) <= DEPTH);
  }
  pull_numbered (harness, 0, 12);
}
GST_END_TEST

typedef struct {
  GstHarness *harness;
  guint n_frames_before;
} Witness;

static GstPadProbeReturn
witness (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer data)
{
  Witness *self = data;

  self->n_frames_before = gst_harness_buffers_received (self->harness);
  return GST_PAD_PROBE_REMOVE;
}

static GstEvent *
make_event (int index)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (GRAY_CAPS ",pixel-aspect-ratio=2/1");
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  switch (index) {
    case 0:
      return gst_event_new_eos ();
    case 1:
      return gst_event_new_caps (caps);
    case 2:
      return gst_event_new_segment (&segment);
    case 3:
      return gst_event_new_gap (DEPTH * FRAME_DURATION, FRAME_DURATION);
    case 4:
      return gst_event_new_tag (gst_tag_list_new (GST_TAG_TITLE, "title", NULL));
    default:
      return gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty ("mark"));
  }
}

GST_START_TEST (events_keep_their_place)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);
  Witness seen = { harness, 0 };
  const gboolean ends = __i__ == 0;

  slow_down (harness);
  push_numbered (harness, 0, DEPTH);
  gst_pad_add_probe (harness->sinkpad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, witness, &seen, NULL);
  fail_unless (gst_harness_push_event (harness, make_event (__i__)));
  assert_equals_int (seen.n_frames_before, DEPTH);
  if (!ends)
    push_numbered (harness, DEPTH, 2 * DEPTH);
  pull_numbered (harness, 0, ends ? DEPTH : 2 * DEPTH);
}
GST_END_TEST

GST_START_TEST (serialized_queries_keep_their_place)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);
  g_autoptr (GstCaps) caps = gst_caps_from_string (GRAY_CAPS);
  g_autoptr (GstQuery) query =
      __i__ == 0 ? gst_query_new_drain () : gst_query_new_allocation (caps, TRUE);

  slow_down (harness);
  push_numbered (harness, 0, DEPTH);
  gst_pad_peer_query (harness->srcpad, query);
  assert_equals_int (gst_harness_buffers_received (harness), DEPTH);
  pull_numbered (harness, 0, DEPTH);
}
GST_END_TEST

/* Unlike buffers and events, these get through an inactive pad. */
GST_START_TEST (a_stopped_element_refuses_serialized_queries)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);
  g_autoptr (GstCaps) caps = gst_caps_from_string (GRAY_CAPS);
  g_autoptr (GstQuery) query =
      __i__ == 0 ? gst_query_new_drain () : gst_query_new_allocation (caps, TRUE);

  gst_element_set_state (harness->element, GST_STATE_READY);
  fail_if (gst_pad_peer_query (harness->srcpad, query));
}
GST_END_TEST

GST_START_TEST (reconfiguring_loses_nothing)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);

  slow_down (harness);
  for (guint i = 0; i < 12; i += 3) {
    push_numbered (harness, i, i + 3);
    gst_harness_push_upstream_event (harness, gst_event_new_reconfigure ());
  }
  pull_numbered (harness, 0, 12);
}
GST_END_TEST

GST_START_TEST (no_frame_crosses_a_flush)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);
  const gboolean announced = __i__ == 0;

  slow_down (harness);
  push_numbered (harness, 0, DEPTH);
  if (announced)
    gst_harness_push_event (harness, gst_event_new_flush_start ());
  gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));

  const guint n_before = gst_harness_buffers_received (harness);

  push_segment (harness);
  push_numbered (harness, 100, 100 + DEPTH);
  pull_numbered (harness, 0, n_before);
  pull_numbered (harness, 100, 100 + DEPTH);
}
GST_END_TEST

static GstPadProbeReturn
refuse (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer flow)
{
  gst_buffer_unref (GST_PAD_PROBE_INFO_BUFFER (info));
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GPOINTER_TO_INT (flow);
  return GST_PAD_PROBE_HANDLED;
}

static gulong
refuse_with (GstHarness *harness, GstFlowReturn flow)
{
  return gst_pad_add_probe (
      harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, refuse, GINT_TO_POINTER (flow), NULL);
}

/* A refusal is known by the time that its slot is needed again. */
static void
push_until_refused (GstHarness *harness, GstFlowReturn expected)
{
  GstBuffer *frames[DEPTH + 1] = { NULL };
  GstFlowReturn flow = GST_FLOW_OK;

  for (guint i = 0; i <= DEPTH && flow == GST_FLOW_OK; i++) {
    frames[i] = numbered_frame (i);
    flow = gst_harness_push (harness, gst_buffer_ref (frames[i]));
  }
  assert_equals_int (flow, expected);
  drain (harness);
  for (guint i = 0; i <= DEPTH && frames[i]; i++) {
    ASSERT_BUFFER_REFCOUNT (frames[i], "input", 1);
    gst_buffer_unref (frames[i]);
  }
}

static const GstFlowReturn refusals[] = { GST_FLOW_NOT_LINKED, GST_FLOW_FLUSHING, GST_FLOW_EOS,
  GST_FLOW_NOT_NEGOTIATED, GST_FLOW_ERROR };

GST_START_TEST (refusals_reach_upstream)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);
  const GstFlowReturn flow = refusals[__i__];

  slow_down (harness);
  const gulong probe = refuse_with (harness, flow);
  push_until_refused (harness, flow);
  gst_pad_remove_probe (harness->sinkpad, probe);

  if (flow < GST_FLOW_EOS) {
    assert_equals_int (gst_harness_push (harness, numbered_frame (9)), flow);
    flush (harness);
  }
  push_numbered (harness, 10, 20);
  pull_numbered (harness, 10, 20);
  assert_no_message (harness->element);
}
GST_END_TEST

static GstPadProbeReturn
note_thread (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer thread)
{
  *(GThread **) thread = g_thread_self ();
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (one_in_flight_is_an_ordinary_filter)
{
  g_autoptr (GstHarness) harness = harness_new (SYNCHRONOUS, GRAY_CAPS);
  GThread *thread = NULL;

  for (guint i = 0; i < G_N_ELEMENTS (refusals); i++) {
    const gulong probe = refuse_with (harness, refusals[i]);

    assert_equals_int (gst_harness_push (harness, numbered_frame (i)), refusals[i]);
    gst_pad_remove_probe (harness->sinkpad, probe);
    push_numbered (harness, i, i + 1);
    assert_numbered (gst_harness_try_pull (harness), i);
  }
  gst_pad_add_probe (harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, note_thread, &thread, NULL);
  push_numbered (harness, 9, 10);
  fail_unless (thread == g_thread_self ());
  assert_no_message (harness->element);
}
GST_END_TEST

GST_START_TEST (relinking_resumes)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);
  GstPad *pad = GST_PAD_PEER (harness->sinkpad);

  assert_numbered (filter_frame (harness, numbered_frame (0)), 0);
  fail_unless (gst_pad_unlink (pad, harness->sinkpad));
  push_until_refused (harness, GST_FLOW_NOT_LINKED);
  assert_equals_int (gst_pad_link (pad, harness->sinkpad), GST_PAD_LINK_OK);
  push_numbered (harness, 10, 20);
  pull_numbered (harness, 10, 20);
}
GST_END_TEST

GST_START_TEST (an_error_on_the_last_frame_is_posted)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);

  refuse_with (harness, __i__ == 0 ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_NOT_LINKED);
  push_numbered (harness, 0, 1);
  gst_harness_push_event (harness, gst_event_new_eos ());
  assert_one_message (harness->element, GST_MESSAGE_ERROR, "stream error");
}
GST_END_TEST

/* A tee may well go on without this branch. */
GST_START_TEST (a_refusal_that_upstream_has_seen_is_not_posted)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);

  refuse_with (harness, GST_FLOW_NOT_LINKED);
  push_until_refused (harness, GST_FLOW_NOT_LINKED);
  gst_harness_push_event (harness, gst_event_new_eos ());
  assert_no_message (harness->element);
}
GST_END_TEST

GST_START_TEST (bare_streams_work)
{
  const char *description = __i__ == 0 ? "cudasepconv" : "cudasepdenoise noise=20";
  g_autoptr (GstHarness) harness =
      harness_new (description, "video/x-raw,format=GRAY8,width=32,height=24,framerate=0/1");
  g_autoptr (GstBuffer) input = numbered_frame (9);
  g_autoptr (GstBuffer) expected = expected_output (description, GRAY_CAPS, input);

  GST_BUFFER_PTS (input) = GST_BUFFER_DURATION (input) = GST_CLOCK_TIME_NONE;
  gst_harness_push_upstream_event (
      harness, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, GST_SECOND, GST_SECOND));

  g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));

  fail_if (GST_BUFFER_PTS_IS_VALID (output));
  fail_unless (same_picture (GRAY_CAPS, expected, output));
}
GST_END_TEST

GST_START_TEST (late_frames_are_dropped_and_the_next_is_discont)
{
  g_autoptr (GstHarness) harness = harness_new (__i__ == 0 ? DEEP : SYNCHRONOUS, GRAY_CAPS);
  guint64 processed = 0;
  guint64 dropped = 0;

  push_numbered (harness, 0, 2);
  pull_numbered (harness, 0, 2);
  gst_harness_push_upstream_event (
      harness, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, FRAME_DURATION, FRAME_DURATION));
  push_numbered (harness, 2, 6);
  for (guint i = 3; i < 6; i++) {
    GstBuffer *output = gst_harness_pull (harness);

    assert_equals_int (GST_BUFFER_IS_DISCONT (output), i == 3);
    assert_numbered (output, i);
  }

  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (harness->element), GST_MESSAGE_QOS);

  gst_message_parse_qos_stats (message, NULL, &processed, &dropped);
  assert_equals_uint64 (processed, 2);
  assert_equals_uint64 (dropped, 1);
}
GST_END_TEST

GST_START_TEST (discont_stays_on_its_own_frame)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);

  slow_down (harness);
  for (guint i = 0; i < 6; i++) {
    GstBuffer *input = numbered_frame (i);

    if (i == 2)
      GST_BUFFER_FLAG_SET (input, GST_BUFFER_FLAG_DISCONT);
    gst_harness_push (harness, input);
  }
  for (guint i = 0; i < 6; i++) {
    GstBuffer *output = gst_harness_pull (harness);

    assert_equals_int (GST_BUFFER_IS_DISCONT (output), i == 2);
    assert_numbered (output, i);
  }
}
GST_END_TEST

GST_START_TEST (latency_gains_the_working_time_alone)
{
  /* An hour a frame: a frame period in the answer could not hide. */
  g_autoptr (GstHarness) harness =
      harness_new (DEEP, "video/x-raw,format=GRAY8,width=32,height=24,framerate=1/3600");

  gst_harness_set_upstream_latency (harness, GST_SECOND);
  assert_equals_uint64 (gst_harness_query_latency (harness), GST_SECOND);
  assert_numbered (filter_frame (harness, numbered_frame (0)), 0);

  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (harness->element), GST_MESSAGE_LATENCY);
  const GstClockTime own = gst_harness_query_latency (harness) - GST_SECOND;
  const GstClockTime measured = get_count (harness->element, "max-latency");

  fail_unless (message != NULL);
  fail_unless (own > 0 && own <= 2 * measured);
  assert_equals_uint64 (get_count (harness->element, "average-latency"), measured);
}
GST_END_TEST

/* Returns how often the reported latency changed. */
static guint
add_work (GstCudaSepLatency *latency, guint n_frames, GstClockTime work)
{
  guint n_changes = 0;

  for (guint i = 0; i < n_frames; i++)
    n_changes += gst_cuda_sep_latency_add (latency, work);
  return n_changes;
}

/* Below the element, so that no clock is involved. */
GST_START_TEST (latency_forgets_the_slow_first_frames_and_ignores_small_falls)
{
  GstCudaSepLatency latency = { 0 };

  for (int n_caps = 0; n_caps < 2; n_caps++) {
    latency = (GstCudaSepLatency){ 0 };
    assert_equals_int (add_work (&latency, 4, 40 * GST_MSECOND), 1);
    assert_equals_uint64 (latency.reported, 50 * GST_MSECOND);
    assert_equals_int (add_work (&latency, 100, 2 * GST_MSECOND), 1);
    fail_unless (latency.reported > 2 * GST_MSECOND);
    fail_unless (latency.reported < 3 * GST_MSECOND);
    assert_equals_int (add_work (&latency, 200, GST_USECOND), 0);
    add_work (&latency, 100, 10 * GST_MSECOND);
    fail_unless (latency.reported > 9 * GST_MSECOND);
  }
}
GST_END_TEST

GST_START_TEST (latency_recovers_after_heavy_frames_and_does_not_flutter)
{
  GstCudaSepLatency latency = { 0 };

  add_work (&latency, 100, 2 * GST_MSECOND);
  add_work (&latency, 15, 250 * GST_MSECOND);
  fail_unless (latency.reported > 200 * GST_MSECOND);
  for (int i = 0; i < 3; i++) {
    assert_equals_int (add_work (&latency, 20, 2 * GST_MSECOND), 0);
    assert_equals_int (add_work (&latency, 10, 200 * GST_MSECOND), 0);
  }
  assert_equals_int (add_work (&latency, 40, 2 * GST_MSECOND), 1);
  fail_unless (latency.reported < 10 * GST_MSECOND);
}
GST_END_TEST

GST_START_TEST (pull_mode_is_refused)
{
  g_autoptr (GstHarness) harness = harness_new (DEEP, GRAY_CAPS);
  g_autoptr (GstQuery) query = gst_query_new_scheduling ();

  fail_unless (gst_pad_peer_query (harness->sinkpad, query));
  fail_unless (gst_query_has_scheduling_mode (query, GST_PAD_MODE_PUSH));
  fail_if (gst_query_has_scheduling_mode (query, GST_PAD_MODE_PULL));
  fail_if (gst_pad_activate_mode (GST_PAD_PEER (harness->sinkpad), GST_PAD_MODE_PULL, TRUE));
}
GST_END_TEST

void
add_flow_tests (TCase *tests)
{
  tcase_add_loop_test (tests, one_frame_comes_out_of_a_stalled_stream, 1, 9);
  tcase_add_test (tests, max_in_flight_counts_the_frame_being_pushed);
  tcase_add_loop_test (tests, events_keep_their_place, 0, 6);
  tcase_add_loop_test (tests, serialized_queries_keep_their_place, 0, 2);
  tcase_add_loop_test (tests, a_stopped_element_refuses_serialized_queries, 0, 2);
  tcase_add_test (tests, reconfiguring_loses_nothing);
  tcase_add_loop_test (tests, no_frame_crosses_a_flush, 0, 2);
  tcase_add_loop_test (tests, refusals_reach_upstream, 0, G_N_ELEMENTS (refusals));
  tcase_add_test (tests, one_in_flight_is_an_ordinary_filter);
  tcase_add_test (tests, relinking_resumes);
  tcase_add_loop_test (tests, an_error_on_the_last_frame_is_posted, 0, 2);
  tcase_add_test (tests, a_refusal_that_upstream_has_seen_is_not_posted);
  tcase_add_loop_test (tests, bare_streams_work, 0, 2);
  tcase_add_loop_test (tests, late_frames_are_dropped_and_the_next_is_discont, 0, 2);
  tcase_add_test (tests, discont_stays_on_its_own_frame);
  tcase_add_test (tests, latency_gains_the_working_time_alone);
  tcase_add_test (tests, latency_forgets_the_slow_first_frames_and_ignores_small_falls);
  tcase_add_test (tests, latency_recovers_after_heavy_frames_and_does_not_flutter);
  tcase_add_test (tests, pull_mode_is_refused);
}
