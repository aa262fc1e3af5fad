/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which side buffer a frame gets, and how long it waits for it. Frames last 40 ms. */
#include "tests/check/gst/attach/joint.h"

#define N_SCHEDULES 12
#define N_FRAMES 60

typedef struct {
  GstClockTime start, duration;
} Slot;

typedef struct {
  Joint *joint;
  Slot slots[250];
  int n_slots;
  guint max_age_ms;
  gboolean slow_side;
} Schedule;

/* Faster and slower than the frames, with a late start, holes and an early end. Times are even
 * and ages odd multiples of 5 ms, so that no answer hangs on the allowance for rounding. */
static void
draw_schedule (Schedule *schedule, guint32 seed)
{
  static const guint periods[] = { 10, 40, 70, 200 };
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  const guint period = periods[seed % G_N_ELEMENTS (periods)];
  const guint end = g_rand_int_range (random, 1500, 3000);

  schedule->max_age_ms = 10 * g_rand_int_range (random, 0, 20) + 5;
  schedule->slow_side = g_rand_boolean (random);
  for (guint start = 10 * g_rand_int_range (random, 0, 15);
       start < end && schedule->n_slots < (int) G_N_ELEMENTS (schedule->slots); start += period) {
    schedule->slots[schedule->n_slots++] = (Slot){ MS (start), MS (period) };
    if (g_rand_int_range (random, 0, 8) == 0)
      start += 10 * g_rand_int_range (random, 1, 40);
  }
}

/* The manual's rule, by brute force. */
static int
expected_number (const Schedule *schedule, const char *side_pad, GstClockTime time)
{
  int newest = NOTHING;

  for (int i = 0; i < schedule->n_slots; i++)
    if (schedule->slots[i].start <= time)
      newest = i;
  if (newest == NOTHING || (newest == schedule->n_slots - 1 && g_str_equal (side_pad, "mask")))
    return newest;

  const Slot *slot = &schedule->slots[newest];

  return time < slot->start + slot->duration + MS (schedule->max_age_ms) ? newest : NOTHING;
}

static gpointer
feed_side (gpointer data)
{
  const Schedule *schedule = data;

  for (int i = 0; i < schedule->n_slots; i++) {
    if (schedule->slow_side)
      g_usleep (100);
    joint_push_side (schedule->joint, i, schedule->slots[i].start, schedule->slots[i].duration);
  }
  push_eos (schedule->joint->side);
  return NULL;
}

GST_START_TEST (test_random_schedules_follow_the_rule)
{
  Schedule schedule = { 0 };

  draw_schedule (&schedule, __i__ / N_SIDE_PADS);

  g_autofree char *properties = g_strdup_printf ("max-age=%u000000", schedule.max_age_ms);
  g_autoptr (Joint) joint = joint_new (properties, side_pads[__i__ % N_SIDE_PADS]);

  schedule.joint = joint;

  GThread *feeder = g_thread_new ("side", feed_side, &schedule);

  push_numbered (joint->main, 0, N_FRAMES);
  for (guint i = 0; i < N_FRAMES; i++)
    joint_expect (joint, i, expected_number (&schedule, joint->side_pad, i * FRAME_DURATION));
  g_thread_join (feeder);
}
GST_END_TEST

GST_START_TEST (test_frame_waits_only_until_the_choice_is_final)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  push_numbered (joint->main, 0, 6);
  joint_expect_waiting (joint);

  /* A duration tells. */
  joint_push_side (joint, 10, 0, MS (80));
  joint_expect (joint, 0, 10);
  joint_expect (joint, 1, 10);
  joint_expect_waiting (joint);

  /* So do a gap, a later buffer and the end. */
  fail_unless (gst_harness_push_event (joint->side, gst_event_new_gap (MS (80), MS (40))));
  joint_expect (joint, 2, 10);
  joint_expect_waiting (joint);
  joint_push_side (joint, 11, MS (150), MS (20));
  joint_expect (joint, 3, 10);
  joint_expect (joint, 4, 11);
  joint_expect_waiting (joint);
  push_eos (joint->side);
  joint_expect (joint, 5, 11);
}
GST_END_TEST

GST_START_TEST (test_end_of_a_segment_frees_its_frames_only)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", side_pads[__i__]);

  joint_push_side (joint, 10, 0, MS (40));
  fail_unless (
      gst_harness_push_event (joint->side, gst_event_new_segment_done (GST_FORMAT_TIME, MS (80))));
  push_numbered (joint->main, 0, 3);
  joint_expect (joint, 0, 10);
  joint_expect (joint, 1, 10);
  joint_expect_waiting (joint);
}
GST_END_TEST

GST_START_TEST (test_timestamps_may_be_rounded)
{
  g_autoptr (Joint) joint = joint_new ("max-age=0", side_pads[__i__]);

  joint_push_side (joint, 10, 0, MS (40));
  joint_push_side (joint, 11, MS (40) + MS (1) / 2, MS (40));
  joint_push_side (joint, 12, MS (80) - MS (1) / 2, MS (40));
  joint_push_side (joint, 13, MS (122), MS (40));
  push_numbered (joint->main, 0, 4);
  joint_expect (joint, 0, 10);
  joint_expect (joint, 1, 11);
  joint_expect (joint, 2, 12);
  joint_expect (joint, 3, NOTHING);
}
GST_END_TEST

static void
push_custom_segment (GstHarness *harness, double rate, GstClockTime start, GstClockTime stop)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.rate = rate;
  segment.start = start;
  segment.stop = stop;
  fail_unless (gst_harness_push_event (harness, gst_event_new_segment (&segment)));
}

GST_START_TEST (test_running_time_counts_and_not_timestamps)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  /* The frames run backwards, and the branch from 100 s on at twice the speed. */
  push_custom_segment (joint->main, -1, 0, 3 * FRAME_DURATION);
  push_custom_segment (joint->side, 2, 100 * GST_SECOND, GST_CLOCK_TIME_NONE);
  for (guint i = 0; i < 3; i++) {
    push_numbered (joint->main, 2 - i, 3 - i);
    joint_push_side (joint, 10 + i, 100 * GST_SECOND + i * MS (80), MS (80));
    joint_expect (joint, 2 - i, 10 + i);
  }
}
GST_END_TEST

GST_START_TEST (test_buffers_without_timestamps_count_at_their_rates)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  gst_harness_set_src_caps_str (
      joint->side, "video/x-raw,format=GRAY8,width=32,height=24,framerate=25/2");
  for (int i = 0; i < 6; i++) {
    GstBuffer *frame = numbered_frame (i);

    GST_BUFFER_PTS (frame) = GST_BUFFER_DURATION (frame) = GST_CLOCK_TIME_NONE;
    if (i % 2 == 0)
      joint_push_side (joint, i / 2, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE);

    g_autoptr (GstBuffer) output = filter_frame (joint->main, frame);

    assert_equals_int (number_attached (output, joint->side_pad), i / 2);
  }
}
GST_END_TEST

GST_START_TEST (test_only_the_last_mask_serves_for_ever)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);
  const int for_ever = g_str_equal (joint->side_pad, "mask") ? 10 : NOTHING;

  joint_push_side (joint, 10, 0, MS (40));
  push_eos (joint->side);
  push_numbered (joint->main, 0, 100);
  for (guint i = 0; i < 100; i++)
    joint_expect (joint, i, i * FRAME_DURATION < MS (540) ? 10 : for_ever);
  if (for_ever == NOTHING)
    assert_one_message (joint->element, GST_MESSAGE_WARNING, "the boxes branch is late, has ended");
  assert_no_message (joint->element);
}
GST_END_TEST

GST_START_TEST (test_stalled_branch_is_given_up_until_it_returns)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=1000000 max-age=0", side_pads[__i__]);

  push_numbered (joint->main, 0, 2);
  joint_expect (joint, 0, NOTHING);
  joint_expect (joint, 1, NOTHING);
  assert_one_message (joint->element, GST_MESSAGE_WARNING, "nothing within stall-timeout");

  g_object_set (joint->element, "stall-timeout", (guint64) 0, NULL);
  joint_push_side (joint, 10, 0, MS (40));
  push_numbered (joint->main, 2, 3);
  joint_expect_waiting (joint);
  joint_push_side (joint, 12, MS (80), MS (40));
  joint_expect (joint, 2, 12);
}
GST_END_TEST

static void
go_live (Joint *joint)
{
  gst_harness_set_live (joint->main, TRUE);
  gst_harness_set_live (joint->side, TRUE);
  gst_harness_set_upstream_latency (joint->main, MS (10));
  gst_harness_set_upstream_latency (joint->side, MS (30));
}

GST_START_TEST (test_live_frame_waits_for_the_latency_and_no_longer)
{
  g_autoptr (Joint) joint = joint_new ("latency=20000000 max-age=40000000", side_pads[__i__]);
  g_autoptr (GstTestClock) clock = gst_harness_get_testclock (joint->main);

  go_live (joint);
  assert_equals_uint64 (gst_harness_query_latency (joint->main), MS (50));

  /* A branch that is in time does not make the frame wait for the clock. */
  push_numbered (joint->main, 0, 1);
  gst_test_clock_wait_for_next_pending_id (clock, NULL);
  joint_push_side (joint, 10, 0, MS (40));
  joint_expect (joint, 0, 10);

  /* While it is late, its last buffer serves for max-age. */
  for (guint i = 1; i < 4; i++) {
    push_numbered (joint->main, i, i + 1);
    fail_unless (gst_harness_crank_single_clock_wait (joint->main));
    assert_equals_uint64 (gst_clock_get_time (GST_CLOCK (clock)), i * FRAME_DURATION + MS (50));
    joint_expect (joint, i, i == 1 ? 10 : NOTHING);
  }
  assert_one_message (joint->element, GST_MESSAGE_WARNING, "branch is late");

  /* What comes too late for its own frame serves the next. */
  joint_push_side (joint, 13, MS (120), MS (40));
  push_numbered (joint->main, 4, 5);
  fail_unless (gst_harness_crank_single_clock_wait (joint->main));
  joint_expect (joint, 4, 13);
  assert_no_message (joint->element);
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
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", side_pads[__i__]);

  go_live (joint);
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

GST_START_TEST (test_frame_waits_for_both_branches)
{
  g_autoptr (Joint) joint = joint_new ("", "mask");
  g_autoptr (GstHarness) boxes = gst_harness_new_with_element (joint->element, "boxes", NULL);

  gst_harness_set_live (boxes, FALSE);
  gst_harness_set_src_caps_str (boxes, GRAY_CAPS);
  push_numbered (joint->main, 0, 1);
  joint_push_side (joint, 10, 0, MS (40));
  joint_expect_waiting (joint);
  assert_equals_int (gst_harness_push (boxes, side_buffer_new (20, 0, MS (40))), GST_FLOW_OK);

  g_autoptr (GstBuffer) frame = gst_harness_pull (joint->main);

  assert_equals_int (number_attached (frame, "mask"), 10);
  assert_equals_int (number_attached (frame, "boxes"), 20);
}
GST_END_TEST

void
add_pairing_tests (TCase *tests)
{
  tcase_add_loop_test (tests, test_random_schedules_follow_the_rule, 0, N_SCHEDULES * N_SIDE_PADS);
  tcase_add_loop_test (tests, test_frame_waits_only_until_the_choice_is_final, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_end_of_a_segment_frees_its_frames_only, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_timestamps_may_be_rounded, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_running_time_counts_and_not_timestamps, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_buffers_without_timestamps_count_at_their_rates, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_only_the_last_mask_serves_for_ever, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_stalled_branch_is_given_up_until_it_returns, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_live_frame_waits_for_the_latency_and_no_longer, 0, N_SIDE_PADS);
  tcase_add_loop_test (
      tests, test_live_frames_pass_a_branch_that_is_not_yet_complete, 0, N_SIDE_PADS);
  tcase_add_test (tests, test_frame_waits_for_both_branches);
}
