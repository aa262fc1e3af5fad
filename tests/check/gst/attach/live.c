/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How long live frames wait, on a test clock. Frames last 40 ms. */
#include "tests/check/gst/attach/joint.h"

static Joint *
live_joint_new (const char *properties, const char *side_pad)
{
  Joint *joint = joint_new (properties, side_pad);

  gst_harness_set_live (joint->main, TRUE);
  gst_harness_set_live (joint->side, TRUE);
  gst_harness_set_upstream_latency (joint->main, MS (10));
  gst_harness_set_upstream_latency (joint->side, MS (30));
  return joint;
}

static GstClockTime
await_deadline (Joint *joint)
{
  g_autoptr (GstTestClock) clock = gst_harness_get_testclock (joint->main);

  fail_unless (gst_harness_crank_single_clock_wait (joint->main));
  return gst_clock_get_time (GST_CLOCK (clock));
}

GST_START_TEST (test_masks_add_no_wait_of_their_own)
{
  g_autoptr (Joint) joint = live_joint_new ("latency=20000000 max-age=40000000", "mask");

  assert_equals_uint64 (gst_harness_query_latency (joint->main), MS (50));

  /* A branch that is in time does not make the frame wait for the clock. */
  joint_push_side (joint, 10, 0, MS (40));
  push_numbered (joint->main, 0, 1);
  joint_expect (joint, 0, 10);

  /* While it is late, its last mask serves a blur for max-age. */
  for (guint i = 1; i < 4; i++) {
    push_numbered (joint->main, i, i + 1);
    assert_equals_uint64 (await_deadline (joint), i * FRAME_DURATION + MS (50));
    joint_expect_unserved (joint, i, i == 1 ? 10 : NOTHING);
  }
  assert_one_message (joint->element, GST_MESSAGE_WARNING, "branch is late");

  /* What comes too late for its own frame serves the next. */
  joint_push_side (joint, 13, MS (120), MS (40));
  push_numbered (joint->main, 4, 5);
  await_deadline (joint);
  joint_expect_unserved (joint, 4, 13);
  assert_no_message (joint->element);
}
GST_END_TEST

/* Frames come at their times, and the boxes of each third one `delay` frames after it. */
static void
play_slow_branch (Joint *joint, guint begin, guint end, guint delay)
{
  for (guint i = begin; i < end + delay; i++) {
    fail_unless (gst_harness_set_time (joint->main, i * FRAME_DURATION + MS (10)));
    if (i < end)
      push_numbered (joint->main, i, i + 1);
    if (i >= begin + delay && (i - delay) % 3 == 0)
      joint_push_side (joint, (int) (i - delay), (i - delay) * FRAME_DURATION, FRAME_DURATION);
  }
  for (guint i = begin; i < end; i++)
    joint_expect_between (joint, i, (int) (i / 3 * 3), (int) ((i + 2) / 3 * 3));
}

GST_START_TEST (test_slow_detector_delays_frames_and_leaves_none_unmarked)
{
  g_autoptr (Joint) joint = live_joint_new ("latency=5000000", "boxes");

  gst_harness_query_latency (joint->main);
  play_slow_branch (joint, 0, 31, 4);

  /* Upstream's, its lateness, step and jitter with a quarter to spare, and the property. */
  const GstClockTime latency = gst_harness_query_latency (joint->main);

  assert_equals_uint64 (latency, MS (10 + (160 + 120 + 20) * 5 / 4 + 5));
  assert_no_message (joint->element);

  /* A frame that has waited that long leaves unmarked. */
  push_numbered (joint->main, 35, 36);
  assert_equals_uint64 (await_deadline (joint), 35 * FRAME_DURATION + latency);
  joint_expect (joint, 35, NOTHING);
}
GST_END_TEST

static guint
count_latency_messages (Joint *joint)
{
  GstMessage *message = NULL;
  guint count = 0;

  for (; (message = gst_bus_pop_filtered (GST_ELEMENT_BUS (joint->element), GST_MESSAGE_LATENCY));
       count++)
    gst_message_unref (message);
  return count;
}

GST_START_TEST (test_latency_rises_at_once_to_two_seconds_at_most_and_falls_again)
{
  g_autoptr (Joint) joint = live_joint_new ("", "boxes");

  gst_harness_query_latency (joint->main);
  for (guint i = 0; i < 400; i++) {
    const gboolean is_late = i == 100;

    fail_unless (
        gst_harness_set_time (joint->main, (i + (i >= 100 ? 250 : 0)) * FRAME_DURATION + MS (10)));
    if (is_late)
      count_latency_messages (joint);

    const guint number = i > 100 ? i + 250 : i;

    joint_push_side (joint, 1, number * FRAME_DURATION, FRAME_DURATION);
    if (is_late) {
      assert_equals_int (count_latency_messages (joint), 1);
      assert_equals_uint64 (gst_harness_query_latency (joint->main), 2 * GST_SECOND + MS (10));
    } else {
      push_numbered (joint->main, number, number + 1);
      joint_expect (joint, number, 1);
    }
  }
  ck_assert_uint_lt (gst_harness_query_latency (joint->main), MS (200));
}
GST_END_TEST

/* As from an appsrc whose first frame came long after the pipeline started. */
GST_START_TEST (test_frames_that_come_late_still_wait_for_their_boxes)
{
  g_autoptr (Joint) joint = live_joint_new ("", "boxes");

  fail_unless (gst_harness_set_time (joint->main, 10 * GST_SECOND));
  joint_push_side (joint, 10, 0, MS (40));
  push_numbered (joint->main, 0, 2);
  joint_expect (joint, 0, 10);
  joint_expect_waiting (joint);
  joint_push_side (joint, 11, MS (40), MS (40));
  joint_expect (joint, 1, 11);
}
GST_END_TEST

static gboolean
refuse_query (
    G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstObject *parent, G_GNUC_UNUSED GstQuery *query)
{
  return FALSE;
}

GST_START_TEST (test_live_frames_pass_a_branch_that_is_not_yet_complete)
{
  g_autoptr (Joint) joint = live_joint_new ("stall-timeout=0", side_pads[__i__]);

  gst_pad_set_query_function (joint->side->srcpad, refuse_query);
  fail_unless (gst_harness_set_time (joint->main, 10 * GST_SECOND));
  for (guint i = 0; i <= 50; i++) {
    /* The first two seconds pass without a warning. */
    assert_no_message (joint->element);
    push_numbered (joint->main, i, i + 1);
    joint_expect (joint, i, NOTHING);
  }
  assert_one_message (joint->element, GST_MESSAGE_WARNING, "branch is late");
}
GST_END_TEST

void
add_live_tests (TCase *tests)
{
  tcase_add_test (tests, test_masks_add_no_wait_of_their_own);
  tcase_add_test (tests, test_slow_detector_delays_frames_and_leaves_none_unmarked);
  tcase_add_test (tests, test_latency_rises_at_once_to_two_seconds_at_most_and_falls_again);
  tcase_add_test (tests, test_frames_that_come_late_still_wait_for_their_boxes);
  tcase_add_loop_test (
      tests, test_live_frames_pass_a_branch_that_is_not_yet_complete, 0, N_SIDE_PADS);
}
