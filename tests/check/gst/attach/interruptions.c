/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Flushes, ends, failures and shutdowns, of one pad or of all, while threads are waiting. */
#include "tests/check/gst/attach/joint.h"

#include "gst/meta/gstcudasepdetections.h"

/* How many small buffers a pad takes while its partner sends nothing. */
#define CAPACITY 256

typedef struct {
  GstHarness *harness;
  int n_accepted;
  GstFlowReturn flow;
  GThread *thread;
} Feeder;

static gpointer
feed (gpointer data)
{
  Feeder *feeder = data;

  for (int i = 0; feeder->flow == GST_FLOW_OK; i++) {
    feeder->flow = gst_harness_push (feeder->harness, numbered_frame (i));
    g_atomic_int_add (&feeder->n_accepted, feeder->flow == GST_FLOW_OK);
  }
  return NULL;
}

/* Pushes from a thread until the pad has taken all that it will. */
static void
block (Feeder *feeder, GstHarness *harness)
{
  *feeder = (Feeder){ .harness = harness };
  feeder->thread = g_thread_new ("feeder", feed, feeder);
  while (g_atomic_int_get (&feeder->n_accepted) < CAPACITY)
    g_usleep (1000);
}

static void
assert_released (Feeder *feeder, GstFlowReturn flow)
{
  g_thread_join (feeder->thread);
  assert_equals_int (feeder->flow, flow);
  assert_equals_int (feeder->n_accepted, CAPACITY);
}

GST_START_TEST (test_main_stream_is_flushed_alone)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  joint_push_side (joint, 10, 0, MS (40));
  push_numbered (joint->main, 0, 3);
  joint_expect (joint, 0, 10);
  flush (joint->main);
  gst_event_unref (pull_event (joint->main, GST_EVENT_FLUSH_START));
  gst_event_unref (pull_event (joint->main, GST_EVENT_FLUSH_STOP));

  /* The new first frame shows something else, so the old side buffer must not serve it. */
  push_numbered (joint->main, 0, 2);
  joint_expect_waiting (joint);
  joint_push_side (joint, 11, MS (40), MS (40));
  joint_expect (joint, 0, NOTHING);
  joint_expect (joint, 1, 11);
}
GST_END_TEST

/* The harness accepts the seek but sends no flush, as when a branch answers through an appsrc. */
GST_START_TEST (test_what_a_branch_sent_before_a_seek_serves_no_frame_after_it)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  for (int i = 0; i < 3; i++)
    joint_push_side (joint, 10 + i, i * FRAME_DURATION, FRAME_DURATION);
  push_numbered (joint->main, 0, 1);
  joint_expect (joint, 0, 10);
  fail_unless (gst_harness_push_upstream_event (joint->main,
      gst_event_new_seek (1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, GST_SECOND,
          GST_SEEK_TYPE_NONE, -1)));
  flush (joint->main);

  push_numbered (joint->main, 1, 3);
  joint_expect_waiting (joint);
  joint_push_side (joint, 22, MS (80), MS (40));
  joint_expect (joint, 1, NOTHING);
  joint_expect (joint, 2, 22);
}
GST_END_TEST

static void
jump_to (GstHarness *harness, GstClockTime position)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = segment.time = position;
  fail_unless (gst_harness_push_event (harness, gst_event_new_flush_start ()));
  fail_unless (gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE)));
  fail_unless (gst_harness_push_event (harness, gst_event_new_segment (&segment)));
}

/* An application seeks each source by itself, and they land on different key frames. */
GST_START_TEST (test_streams_that_land_apart_pair_by_stream_time)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__ % N_SIDE_PADS]);
  const gboolean branch_first = __i__ / N_SIDE_PADS;

  joint_push_side (joint, 1, 0, MS (40));
  push_numbered (joint->main, 0, 1);
  joint_expect (joint, 0, 1);
  if (!branch_first)
    jump_to (joint->main, 50 * FRAME_DURATION);
  jump_to (joint->side, 51 * FRAME_DURATION);
  joint_push_side (joint, 51, 51 * FRAME_DURATION, MS (40));
  if (branch_first)
    jump_to (joint->main, 50 * FRAME_DURATION);
  push_numbered (joint->main, 50, 52);
  joint_expect (joint, 50, NOTHING);
  joint_expect (joint, 51, 51);
}
GST_END_TEST

/* The first frame may be the picture of 1.96 s with its timestamp clipped, or either one of 2 s. */
GST_START_TEST (test_first_frame_after_a_seek_gets_all_that_it_could_be)
{
  static const guint frames[] = { 49, 50, 50, 51 };
  static const int numbers[] = { 20, 10, 15, 5 };
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);
  g_autoptr (GArray) boxes = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));
  g_auto (GstCudaSepMappedMask) mapped = { 0 };

  jump_to (joint->main, 50 * FRAME_DURATION);
  jump_to (joint->side, 49 * FRAME_DURATION);
  push_numbered (joint->main, 50, 51);
  for (guint i = 0; i < G_N_ELEMENTS (frames); i++) {
    joint_expect_waiting (joint);
    joint_push_side (joint, numbers[i], frames[i] * FRAME_DURATION, FRAME_DURATION);
  }

  g_autoptr (GstBuffer) frame = gst_harness_pull (joint->main);

  gst_cuda_sep_detections_list (frame, boxes);
  /* Three boxes with the two paths between them, or the greatest of three masks. */
  assert_equals_int (boxes->len, __i__ == 0 ? 5 : 0);
  fail_unless (__i__ == 0 ||
      (gst_cuda_sep_mask_map_for_hiding (frame, &mapped, NULL) && mapped.mask.data[0] == 20));
}
GST_END_TEST

GST_START_TEST (test_branch_that_stays_behind_serves_once_its_time_starts_anew)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", side_pads[__i__]);

  joint_push_side (joint, 1, 0, MS (40));
  push_numbered (joint->main, 0, 1);
  joint_expect (joint, 0, 1);
  jump_to (joint->main, 50 * FRAME_DURATION);

  /* This has the running time of the frame, but was made from another. */
  joint_push_side (joint, 2, MS (40), MS (40));
  push_numbered (joint->main, 51, 52);
  joint_expect_waiting (joint);

  joint_push_side (joint, 50, 0, MS (40));
  joint_push_side (joint, 51, MS (40), MS (40));
  joint_expect (joint, 51, 51);
}
GST_END_TEST

GST_START_TEST (test_branch_follows_a_loop_whose_seeks_go_straight_to_the_source)
{
  g_autoptr (Joint) joint = joint_new ("", "boxes");
  GstSegment segment;
  GstEventType type = GST_EVENT_UNKNOWN;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_segment_do_seek (&segment, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_SEGMENT, GST_SEEK_TYPE_SET,
      100 * GST_SECOND, GST_SEEK_TYPE_NONE, 0, NULL);
  fail_unless (gst_harness_push_event (joint->main, gst_event_new_segment (&segment)));
  while (type != GST_EVENT_SEEK) {
    g_autoptr (GstEvent) event = gst_harness_pull_upstream_event (joint->side);

    fail_unless (event != NULL, "The branch got no seek");
    type = GST_EVENT_TYPE (event);
  }
}
GST_END_TEST

GST_START_TEST (test_branch_is_flushed_alone)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  joint_push_side (joint, 10, 0, GST_SECOND);
  push_eos (joint->side);
  push_numbered (joint->main, 0, 1);
  joint_expect (joint, 0, 10);
  fail_unless (gst_harness_push_event (joint->side, gst_event_new_flush_start ()));
  push_numbered (joint->main, 1, 3);
  fail_unless (gst_harness_push_event (joint->side, gst_event_new_flush_stop (TRUE)));
  push_segment (joint->side);
  joint_push_side (joint, 12, MS (80), MS (40));
  joint_expect (joint, 1, NOTHING);
  joint_expect (joint, 2, 12);
  /* Stream-start, caps and segment, the announcement of boxes, and nothing of the branch's. */
  assert_equals_int (gst_harness_events_received (joint->main), __i__ == 0 ? 4 : 3);
}
GST_END_TEST

GST_START_TEST (test_fixed_mask_outlives_a_flush_of_the_frames)
{
  g_autoptr (Joint) joint = joint_new ("", "mask");
  const gboolean ends_before_the_flush = __i__;

  joint_push_side (joint, 10, MS (80), MS (40));
  if (ends_before_the_flush)
    push_eos (joint->side);
  push_numbered (joint->main, 2, 3);
  joint_expect (joint, 2, 10);
  flush (joint->main);
  push_numbered (joint->main, 0, 1);
  if (!ends_before_the_flush)
    push_eos (joint->side);
  joint_expect (joint, 0, 10);
}
GST_END_TEST

GST_START_TEST (test_caps_behind_a_waiting_frame_outlive_a_flush)
{
  g_autoptr (Joint) joint = joint_new ("", "mask");
  g_autoptr (GstCaps) caps = gst_caps_from_string (GRAY_CAPS ",pixel-aspect-ratio=2/1");

  push_numbered (joint->main, 0, 1);
  fail_unless (gst_harness_push_event (joint->main, gst_event_new_caps (caps)));
  fail_unless (gst_harness_push_event (joint->main, gst_event_new_flush_stop (TRUE)));
  push_segment (joint->main);
  push_numbered (joint->main, 1, 2);
  joint_push_side (joint, 11, MS (40), MS (40));
  joint_expect (joint, 1, 11);

  g_autoptr (GstCaps) received = gst_pad_get_current_caps (joint->main->sinkpad);

  fail_unless (gst_caps_is_equal (received, caps));
}
GST_END_TEST

GST_START_TEST (test_flush_or_shutdown_releases_a_blocked_pad)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", "mask");
  GstHarness *harness = __i__ % 2 ? joint->side : joint->main;
  Feeder feeder;

  block (&feeder, harness);
  if (__i__ / 2)
    gst_element_set_state (joint->element, GST_STATE_READY);
  else
    fail_unless (gst_harness_push_event (harness, gst_event_new_flush_start ()));
  assert_released (&feeder, GST_FLOW_FLUSHING);
}
GST_END_TEST

GST_START_TEST (test_end_of_the_frames_ends_the_branch)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);
  Feeder feeder;

  block (&feeder, joint->side);
  push_eos (joint->main);
  assert_released (&feeder, GST_FLOW_EOS);
  gst_event_unref (pull_event (joint->main, GST_EVENT_EOS));
}
GST_END_TEST

GST_START_TEST (test_waiting_frames_leave_before_the_end_and_a_new_stream_follows)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  push_numbered (joint->main, 0, 2);
  push_eos (joint->main);
  joint_push_side (joint, 10, 0, MS (40));
  joint_push_side (joint, 11, MS (40), MS (40));
  joint_expect (joint, 0, 10);
  joint_expect (joint, 1, 11);
  gst_event_unref (pull_event (joint->main, GST_EVENT_EOS));

  fail_unless (gst_harness_push_event (joint->side, gst_event_new_stream_start ("second")));
  joint_push_side (joint, 12, MS (80), MS (40));
  fail_unless (gst_harness_push_event (joint->main, gst_event_new_stream_start ("second")));
  push_segment (joint->main);
  push_numbered (joint->main, 2, 3);
  joint_expect (joint, 2, 12);
}
GST_END_TEST

GST_START_TEST (test_releasing_the_branch_lets_frames_go)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", side_pads[__i__]);

  push_numbered (joint->main, 0, 2);
  gst_harness_teardown (joint->side);
  joint_expect (joint, 0, NOTHING);
  joint_expect (joint, 1, NOTHING);

  joint->side = gst_harness_new_with_element (joint->element, joint->side_pad, NULL);
  gst_harness_set_live (joint->side, FALSE);
  gst_harness_set_src_caps_str (joint->side, GRAY_CAPS);
  joint_push_side (joint, 12, MS (80), MS (40));
  push_numbered (joint->main, 2, 3);
  joint_expect (joint, 2, 12);
}
GST_END_TEST

static GstFlowReturn
refuse (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstBuffer *buffer)
{
  gst_buffer_unref (buffer);
  return GST_FLOW_NOT_NEGOTIATED;
}

GST_START_TEST (test_downstream_failure_reaches_both_sources_until_a_flush)
{
  g_autoptr (Joint) joint = joint_new ("", "mask");
  const GstPadChainFunction accept = GST_PAD_CHAINFUNC (joint->main->sinkpad);

  gst_pad_set_chain_function (joint->main->sinkpad, refuse);
  joint_push_side (joint, 10, 0, MS (40));
  push_numbered (joint->main, 0, 1);
  drain (joint->main);
  assert_equals_int (gst_harness_push (joint->main, numbered_frame (1)), GST_FLOW_NOT_NEGOTIATED);
  assert_equals_int (gst_harness_push (joint->side, numbered_frame (1)), GST_FLOW_NOT_NEGOTIATED);

  /* A source that had already sent its last frame would never have heard of it. */
  push_eos (joint->main);
  gst_event_unref (pull_event (joint->main, GST_EVENT_EOS));
  assert_one_message (joint->element, GST_MESSAGE_ERROR, "stream error");

  gst_pad_set_chain_function (joint->main->sinkpad, accept);
  flush (joint->main);
  joint_push_side (joint, 11, MS (40), MS (40));
  push_numbered (joint->main, 1, 2);
  joint_expect (joint, 1, 11);
}
GST_END_TEST

void
add_interruption_tests (TCase *tests)
{
  tcase_add_loop_test (tests, test_main_stream_is_flushed_alone, 0, N_SIDE_PADS);
  tcase_add_loop_test (
      tests, test_what_a_branch_sent_before_a_seek_serves_no_frame_after_it, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_streams_that_land_apart_pair_by_stream_time, 0, 2 * N_SIDE_PADS);
  tcase_add_loop_test (
      tests, test_branch_that_stays_behind_serves_once_its_time_starts_anew, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_branch_is_flushed_alone, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_fixed_mask_outlives_a_flush_of_the_frames, 0, 2);
  tcase_add_test (tests, test_caps_behind_a_waiting_frame_outlive_a_flush);
  tcase_add_loop_test (tests, test_flush_or_shutdown_releases_a_blocked_pad, 0, 4);
  tcase_add_loop_test (tests, test_end_of_the_frames_ends_the_branch, 0, N_SIDE_PADS);
  tcase_add_loop_test (
      tests, test_waiting_frames_leave_before_the_end_and_a_new_stream_follows, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_releasing_the_branch_lets_frames_go, 0, N_SIDE_PADS);
  tcase_add_test (tests, test_downstream_failure_reaches_both_sources_until_a_flush);
  tcase_add_loop_test (
      tests, test_first_frame_after_a_seek_gets_all_that_it_could_be, 0, N_SIDE_PADS);
  tcase_add_test (tests, test_branch_follows_a_loop_whose_seeks_go_straight_to_the_source);
}
