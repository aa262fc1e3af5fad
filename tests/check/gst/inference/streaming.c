/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cudasepdetect as a part of a pipeline: what it holds, announces, reports and passes on. */
#include "gst/base/gstcudasepcaps.h"
#include "gst/meta/gstcudasepannouncement.h"
#include "tests/check/gst/inference/stage.h"

static void
push_faces (GstHarness *harness, guint begin, guint end)
{
  for (guint i = begin; i < end; i++)
    push (harness, face_frame (i, 50, 50, WHITE));
}

static void
pull_faces (GstHarness *harness, guint begin, guint end)
{
  for (guint i = begin; i < end; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (harness);

    fail_unless_equals_uint64 (GST_BUFFER_PTS (frame), i * FRAME_DURATION);
    fail_unless (find_track (frame, 50, 50));
  }
}

GST_START_TEST (test_the_look_ahead_is_held_reported_and_drained)
{
  static const struct {
    const char *properties;
    guint held;
  } cases[] = { { "", 5 }, { "interval=9", 8 }, { "look-ahead=2", 2 }, { "look-ahead=0", 0 } };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) harness = detector_new (cases[i].properties, STAGE_CAPS);

    fail_unless_equals_uint64 (gst_harness_query_latency (harness), cases[i].held * FRAME_DURATION);
    push_faces (harness, 0, 12);
    pull_faces (harness, 0, 12 - cases[i].held);
    fail_unless_equals_int (gst_harness_buffers_in_queue (harness), 0);
    fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));
    fail_unless_equals_int (gst_harness_buffers_in_queue (harness), cases[i].held);
    pull_faces (harness, 12 - cases[i].held, 12);
  }
}
GST_END_TEST

GST_START_TEST (test_live_frames_wait_for_no_later_one_and_the_delay_is_reported)
{
  g_autoptr (GstHarness) harness = detector_new ("", STAGE_CAPS);

  gst_harness_set_live (harness, TRUE);
  fail_unless_equals_uint64 (gst_harness_query_latency (harness), 0);
  push_faces (harness, 0, 1);
  pull_faces (harness, 0, 1);

  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (harness->element), GST_MESSAGE_LATENCY);

  fail_unless (message != NULL);
  fail_unless (gst_harness_query_latency (harness) >= get_count (harness->element, "model-time"));
  push_faces (harness, 1, 8);
  pull_faces (harness, 1, 8);
}
GST_END_TEST

/* The frames come faster than any machine searches them. */
GST_START_TEST (test_a_live_interval_that_is_too_short_holds_few_frames)
{
  g_autoptr (GstHarness) harness =
      stage_new ("cudasepdetect interval=1", write_face_model ((FaceModel){ .slow = TRUE }),
          "video/x-raw,format=RGBx,width=320,height=192,framerate=240/1");
  g_autoptr (GstBuffer) frame = face_frame (0, 50, 50, WHITE);

  gst_harness_set_live (harness, TRUE);
  for (guint i = 0; i < 60; i++) {
    push (harness, gst_buffer_ref (frame));
    fail_unless (i < gst_harness_buffers_received (harness) + 40, "Frame %u", i);
  }
}
GST_END_TEST

static GstPadProbeReturn
answer_when_told (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer answers)
{
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GPOINTER_TO_INT (g_async_queue_pop (answers));
  gst_buffer_unref (info->data);
  return GST_PAD_PROBE_HANDLED;
}

/* As in a loop of segment seeks, where the last frames lie beyond the segment's end. */
GST_START_TEST (test_the_end_of_one_segment_does_not_end_the_next)
{
  g_autoptr (GAsyncQueue) answers = g_async_queue_new ();
  g_autoptr (GstHarness) harness = detector_new ("", STAGE_CAPS);
  const gulong probe = gst_pad_add_probe (
      harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, answer_when_told, answers, NULL);

  push_faces (harness, 0, 1);
  gst_harness_push_event (harness, gst_event_new_segment_done (GST_FORMAT_TIME, 0));
  push_segment (harness);
  push_faces (harness, 0, 1);
  g_async_queue_push (answers, GINT_TO_POINTER (GST_FLOW_EOS));
  for (GstEventType type = GST_EVENT_UNKNOWN; type != GST_EVENT_SEGMENT_DONE;) {
    g_autoptr (GstEvent) event = gst_harness_pull_event (harness);

    type = GST_EVENT_TYPE (event);
  }
  push_faces (harness, 1, 2);

  /* This segment's own end still reaches upstream. */
  for (int i = 0; i < 3; i++)
    g_async_queue_push (answers, GINT_TO_POINTER (GST_FLOW_EOS));
  drain (harness);
  fail_unless_equals_int (gst_harness_push (harness, face_frame (2, 0, 0, 0)), GST_FLOW_EOS);
  gst_pad_remove_probe (harness->sinkpad, probe);
  drain (harness);
}
GST_END_TEST

static GstPadProbeReturn
note_order (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer order)
{
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    g_string_append (order, "frame ");
  else if (gst_cuda_sep_is_announcement (info->data))
    g_string_append (order, "announcement ");
  else
    g_string_append_printf (order, "%s ", GST_EVENT_TYPE_NAME (info->data));
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (test_events_keep_their_place_and_each_stream_is_announced)
{
  g_autoptr (GString) order = g_string_new (NULL);
  g_autoptr (GstHarness) harness = detector_new ("", STAGE_CAPS);

  gst_pad_add_probe (harness->sinkpad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note_order, order, NULL);
  push_faces (harness, 0, 2);
  push_orientation (harness, 0);
  push_faces (harness, 2, 3);
  /* A gap lets the frames go, since the next may be long in coming. */
  gst_harness_push_event (harness, gst_event_new_gap (3 * FRAME_DURATION, FRAME_DURATION));
  pull_faces (harness, 0, 3);
  gst_harness_push_event (harness, gst_event_new_stream_start ("next"));
  push_segment (harness);
  push_faces (harness, 0, 1);
  gst_harness_push_event (harness, gst_event_new_eos ());
  fail_unless_equals_string (order->str,
      "announcement frame frame tag frame gap stream-start segment announcement frame eos ");
}
GST_END_TEST

GST_START_TEST (test_a_flush_drops_the_held_frames_and_keeps_sticky_events)
{
  g_autoptr (GstHarness) harness = detector_new ("look-ahead=20", STAGE_CAPS);

  push_faces (harness, 0, 3);
  push_orientation (harness, 0);
  flush (harness);
  while (gst_harness_buffers_in_queue (harness) > 0)
    gst_buffer_unref (gst_harness_pull (harness));
  push_faces (harness, 10, 12);
  drain (harness);
  fail_unless_equals_int (gst_harness_buffers_in_queue (harness), 2);
  pull_faces (harness, 10, 12);

  g_autoptr (GstEvent) tags = gst_pad_get_sticky_event (harness->sinkpad, GST_EVENT_TAG, 0);

  fail_unless (tags != NULL);
}
GST_END_TEST

/* Were it an EOS, it would end the playback that the seek has just moved. */
GST_START_TEST (test_an_event_behind_dropped_frames_does_not_overtake_the_flush)
{
  g_autoptr (GString) order = g_string_new (NULL);
  g_autoptr (GstHarness) harness = detector_new ("interval=20", STAGE_CAPS);

  gst_pad_add_probe (
      harness->sinkpad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, note_order, order, NULL);
  for (guint i = 0; i < test_repeats (20); i++) {
    push_faces (harness, 0, 2);
    gst_harness_push_event (harness,
        gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty ("held")));
    g_usleep (10000);
    flush (harness);
  }
  fail_if (strstr (order->str, "custom-downstream "), "%s", order->str);
}
GST_END_TEST

GST_START_TEST (test_it_vouches_only_for_what_an_earlier_detector_did)
{
  const GstVideoInfo info = parse_info (STAGE_CAPS);
  g_autoptr (GstHarness) harness = detector_new ("look-ahead=0", STAGE_CAPS);
  GstBuffer *marked = face_frame (0, 50, 50, WHITE);

  gst_harness_push_event (harness, gst_cuda_sep_announcement_new ());
  gst_cuda_sep_mark_inspected (marked, &info);

  g_autoptr (GstBuffer) first = filter_frame (harness, marked);
  g_autoptr (GstBuffer) second = filter_frame (harness, face_frame (1, 50, 50, WHITE));

  fail_unless (gst_cuda_sep_get_mark (first, &info) == GST_CUDA_SEP_MARK_VALID);
  fail_unless (gst_cuda_sep_get_mark (second, &info) == GST_CUDA_SEP_MARK_NONE);
  fail_unless (gst_cuda_sep_boxes_are_unknown (second) && !gst_cuda_sep_boxes_are_unknown (first));
}
GST_END_TEST

GST_START_TEST (test_a_small_pool_is_asked_for_more_and_never_runs_dry)
{
  g_autoptr (GstHarness) harness = detector_new ("look-ahead=20", STAGE_CAPS);
  g_autoptr (GstCaps) caps = gst_caps_from_string (STAGE_CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  g_autoptr (GstBufferPool) pool = gst_buffer_pool_new ();
  GstStructure *config = gst_buffer_pool_get_config (pool);
  GstBufferPoolAcquireParams at_once = { .flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT };
  guint min = 0;

  fail_unless (gst_pad_peer_query (harness->srcpad, query));
  gst_query_parse_nth_allocation_pool (query, 0, NULL, NULL, &min, NULL);
  fail_unless (min >= 6);

  gst_buffer_pool_config_set_params (config, caps, 4 * STAGE_WIDTH * STAGE_HEIGHT, 0, 4);
  fail_unless (
      gst_buffer_pool_set_config (pool, config) && gst_buffer_pool_set_active (pool, TRUE));
  for (guint i = 0; i < 15; i++) {
    g_auto (Canvas) canvas = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, 1, 0);
    GstBuffer *frame = NULL;

    canvas_add_face (&canvas, 50, 50, WHITE);
    fail_unless_equals_int (gst_buffer_pool_acquire_buffer (pool, &frame, &at_once), GST_FLOW_OK);
    gst_buffer_fill (frame, 0, canvas.pixels, 4 * STAGE_WIDTH * STAGE_HEIGHT);
    GST_BUFFER_PTS (frame) = i * FRAME_DURATION;
    push (harness, frame);
  }
  drain (harness);
  pull_faces (harness, 0, 15);
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST

GST_START_TEST (test_an_empty_buffer_is_dropped_and_a_short_one_is_an_error)
{
  g_autoptr (GstHarness) harness = __i__
      ? detector_new ("", STAGE_CAPS)
      : stage_new ("cudasepsegment", write_person_model ((PersonModel){ 0 }), STAGE_CAPS);

  push (harness, gst_buffer_new ());
  push (harness, gst_buffer_new ());
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "no whole frame");
  fail_unless_equals_int (gst_harness_push (harness, numbered_frame (0)), GST_FLOW_ERROR);
  assert_one_message (harness->element, GST_MESSAGE_ERROR, "its caps need");
  drain (harness);
  fail_unless_equals_int (gst_harness_buffers_received (harness), 0);
}
GST_END_TEST

/* A source stops after the elements behind it, and may still be negotiating. */
GST_START_TEST (test_a_stopped_element_refuses_serialized_queries)
{
  g_autoptr (GstHarness) harness = __i__
      ? detector_new ("", STAGE_CAPS)
      : stage_new ("cudasepsegment", write_person_model ((PersonModel){ 0 }), STAGE_CAPS);
  g_autoptr (GstCaps) caps = gst_caps_from_string (STAGE_CAPS);
  g_autoptr (GstQuery) allocation = gst_query_new_allocation (caps, TRUE);
  g_autoptr (GstQuery) drained = gst_query_new_drain ();

  gst_element_set_state (harness->element, GST_STATE_READY);
  fail_if (gst_pad_peer_query (harness->srcpad, allocation));
  fail_if (gst_pad_peer_query (harness->srcpad, drained));
}
GST_END_TEST

static GstElement *
make_pipeline (const char *before, const char *after)
{
  return pipeline_new (
      "videotestsrc %s ! cudasepdetect model=\"%s\" ! cudasepredact name=filter ! %s", before,
      write_face_model ((FaceModel){ 0 }), after);
}

/* The other branch takes two frames before it blocks, until both sinks have one. */
GST_START_TEST (test_it_prerolls_beside_a_short_queue)
{
  g_autoptr (GstElement) pipeline = make_pipeline (
      "num-buffers=20 ! tee name=t ! queue max-size-buffers=1 ! fakesink t. ! queue", "fakesink");

  pipeline_play (pipeline);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST (test_cuda_memory_links_but_is_not_chosen_for_a_sink_of_any_caps)
{
  g_autoptr (GstCaps) all = gst_cuda_sep_caps_new_template ();
  g_autoptr (GstElement) bin = gst_parse_bin_from_description (
      __i__ ? "cudasepsegment ! fakesink" : "cudasepdetect ! fakesink", TRUE, NULL);
  g_autoptr (GstCaps) linked = gst_pad_query_caps (bin->sinkpads->data, NULL);
  g_autoptr (GstCaps) chosen = gst_pad_query_caps (bin->sinkpads->data, all);

  fail_unless (gst_caps_is_equal (linked, all));
  fail_unless (!gst_caps_is_empty (chosen) && !gst_cuda_sep_caps_has_cuda_feature (chosen));
}
GST_END_TEST

GST_START_TEST (test_a_late_failure_downstream_is_reported)
{
  g_autofree char *line =
      g_strdup_printf ("videotestsrc num-buffers=2 ! cudasepdetect model=\"%s\"",
          write_face_model ((FaceModel){ 0 }));
  g_autoptr (GstElement) pipeline = gst_parse_launch (line, NULL);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) message =
      gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), 60 * GST_SECOND, GST_MESSAGE_ERROR);

  fail_unless (message != NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST (test_seeks_and_state_changes_at_any_moment)
{
  g_autoptr (GstElement) pipeline =
      make_pipeline ("! video/x-raw,width=64,height=48,framerate=25/1", "fakesink name=sink");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (guint i = 0; i < test_repeats (100); i++) {
    const GstClockTime target = g_rand_int_range (random, 0, 1000) * FRAME_DURATION;
    g_autoptr (GstSample) sample = NULL;

    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    g_usleep (g_rand_int_range (random, 0, 3000));
    if (i % 3 == 0)
      gst_element_set_state (pipeline, GST_STATE_READY);
    gst_element_set_state (pipeline, GST_STATE_PAUSED);
    fail_unless (
        gst_element_get_state (pipeline, NULL, NULL, 60 * GST_SECOND) == GST_STATE_CHANGE_SUCCESS);
    fail_unless (gst_element_seek_simple (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, target));
    fail_unless (
        gst_element_get_state (pipeline, NULL, NULL, 60 * GST_SECOND) == GST_STATE_CHANGE_SUCCESS);
    g_object_get (sink, "last-sample", &sample, NULL);
    fail_unless_equals_uint64 (GST_BUFFER_PTS (gst_sample_get_buffer (sample)), target);
  }
  assert_no_message (pipeline);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

void
add_streaming_tests (TCase *tests)
{
  tcase_add_test (tests, test_the_look_ahead_is_held_reported_and_drained);
  tcase_add_test (tests, test_live_frames_wait_for_no_later_one_and_the_delay_is_reported);
  tcase_add_test (tests, test_a_live_interval_that_is_too_short_holds_few_frames);
  tcase_add_test (tests, test_the_end_of_one_segment_does_not_end_the_next);
  tcase_add_test (tests, test_events_keep_their_place_and_each_stream_is_announced);
  tcase_add_test (tests, test_a_flush_drops_the_held_frames_and_keeps_sticky_events);
  tcase_add_test (tests, test_an_event_behind_dropped_frames_does_not_overtake_the_flush);
  tcase_add_test (tests, test_it_vouches_only_for_what_an_earlier_detector_did);
  tcase_add_test (tests, test_a_small_pool_is_asked_for_more_and_never_runs_dry);
  tcase_add_loop_test (tests, test_an_empty_buffer_is_dropped_and_a_short_one_is_an_error, 0, 2);
  tcase_add_loop_test (tests, test_a_stopped_element_refuses_serialized_queries, 0, 2);
  tcase_add_test (tests, test_it_prerolls_beside_a_short_queue);
  tcase_add_loop_test (
      tests, test_cuda_memory_links_but_is_not_chosen_for_a_sink_of_any_caps, 0, 2);
  tcase_add_test (tests, test_a_late_failure_downstream_is_reported);
  tcase_add_test (tests, test_seeks_and_state_changes_at_any_moment);
}
