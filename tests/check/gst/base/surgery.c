/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What applications do to a playing pipeline: end it from a callback, remove a filter, swap one. */
#include "tests/check/gst/fixture.h"

#define N_FRAMES 40

static GstPadProbeReturn
end_at_third_frame (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer pipeline)
{
  if (GST_BUFFER_PTS (info->data) == 2 * FRAME_DURATION)
    gst_element_send_event (pipeline, gst_event_new_eos ());
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (the_sinks_callback_may_end_the_stream)
{
  g_autoptr (GstElement) pipeline =
      pipeline_new ("videotestsrc ! " GRAY_CAPS
                    " ! cudasepconv name=filter max-in-flight=1 ! fakesink name=sink");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");

  gst_pad_add_probe (
      sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, end_at_third_frame, pipeline, NULL);
  pipeline_play (pipeline);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  assert_equals_uint64 (get_count (filter, "frames"), 3);
}
GST_END_TEST

static GstPadProbeReturn
stop_element (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer element)
{
  gst_element_set_state (element, GST_STATE_NULL);
  return GST_PAD_PROBE_REMOVE;
}

/* The pad is busy, so the probe runs on this thread as the push returns, within the filter. */
static GstPadProbeReturn
stop_when_idle (GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer element)
{
  gst_pad_add_probe (GST_PAD_PEER (pad), GST_PAD_PROBE_TYPE_IDLE, stop_element, element, NULL);
  return GST_PAD_PROBE_REMOVE;
}

GST_START_TEST (an_idle_probe_may_stop_the_element)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv max-in-flight=1", GRAY_CAPS);

  gst_pad_add_probe (
      harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, stop_when_idle, harness->element, NULL);
  push_numbered (harness, 0, 1);
  assert_equals_int (GST_STATE (harness->element), GST_STATE_NULL);
  pull_numbered (harness, 0, 1);
}
GST_END_TEST

/* While it passes on new caps, and while it negotiates for the first frame after a new link. */
GST_START_TEST (an_idle_probe_may_stop_the_element_as_it_negotiates)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv max-in-flight=1", GRAY_CAPS);
  g_autoptr (GstPad) src = gst_pad_get_peer (harness->sinkpad);
  g_autoptr (GstCaps) caps = gst_caps_from_string ("video/x-raw,format=RGBA,width=8,height=8");

  gst_pad_add_probe (harness->sinkpad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, stop_when_idle,
      harness->element, NULL);
  if (__i__ == 0) {
    gst_harness_push_event (harness, gst_event_new_caps (caps));
  } else {
    gst_pad_unlink (src, harness->sinkpad);
    /* The pad forgets its events, and so is sent them again. */
    gst_pad_set_active (harness->sinkpad, FALSE);
    gst_pad_set_active (harness->sinkpad, TRUE);
    assert_equals_int (gst_pad_link (src, harness->sinkpad), GST_PAD_LINK_OK);
    assert_equals_int (gst_harness_push (harness, numbered_frame (0)), GST_FLOW_FLUSHING);
  }
  assert_equals_int (GST_STATE (harness->element), GST_STATE_NULL);
  assert_equals_int (gst_harness_buffers_received (harness), 0);
}
GST_END_TEST

/* Between two frames, as from a blocking probe upstream. With a thread of its own, the filter is
 * drained as the manual says. */
GST_START_TEST (swapping_the_filter_loses_no_frame)
{
  const gboolean threaded = __i__ == 1;
  const char *description =
      threaded ? "cudasepconv max-in-flight=4" : "cudasepconv max-in-flight=1";
  g_autoptr (GstHarness) harness = harness_new (description, GRAY_CAPS);
  g_autoptr (GstElement) filter = gst_object_ref (harness->element);

  slow_down (harness);
  for (guint i = 0; i < N_FRAMES; i += 5) {
    push_numbered (harness, i, i + 5);
    if (threaded)
      drain (harness);
    gst_pad_unlink (harness->srcpad, filter->sinkpads->data);
    gst_pad_unlink (filter->srcpads->data, harness->sinkpad);
    gst_element_set_state (filter, GST_STATE_NULL);
    gst_bus_set_flushing (GST_ELEMENT_BUS (filter), TRUE);
    gst_object_unref (filter);

    filter = element_new (description);
    assert_equals_int (gst_pad_link (harness->srcpad, filter->sinkpads->data), GST_PAD_LINK_OK);
    assert_equals_int (gst_pad_link (filter->srcpads->data, harness->sinkpad), GST_PAD_LINK_OK);
    gst_element_set_state (filter, GST_STATE_PLAYING);
  }
  gst_element_set_state (filter, GST_STATE_NULL);
  gst_bus_set_flushing (GST_ELEMENT_BUS (filter), TRUE);
  assert_equals_int (gst_harness_buffers_received (harness), N_FRAMES);
  pull_numbered (harness, 0, N_FRAMES);
}
GST_END_TEST

void
add_surgery_tests (TCase *tests)
{
  tcase_add_test (tests, the_sinks_callback_may_end_the_stream);
  tcase_add_test (tests, an_idle_probe_may_stop_the_element);
  tcase_add_loop_test (tests, an_idle_probe_may_stop_the_element_as_it_negotiates, 0, 2);
  tcase_add_loop_test (tests, swapping_the_filter_loses_no_frame, 0, 2);
}
