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
    /* None near the end, where the usual step must be the period. */
    if (g_rand_int_range (random, 0, 8) == 0 && start + 1200 < end)
      start += 10 * g_rand_int_range (random, 1, 40);
  }
}

/* The manual's rule, by brute force. */
static void
expect_by_rule (const Schedule *schedule, guint frame)
{
  const GstClockTime time = frame * FRAME_DURATION;
  int newest = NOTHING;

  for (int i = 0; i < schedule->n_slots; i++)
    if (schedule->slots[i].start <= time)
      newest = i;
  if (newest == NOTHING || schedule->slots[newest].start == time) {
    joint_expect (schedule->joint, frame, newest);
    return;
  }

  const Slot *slot = &schedule->slots[newest];
  const GstClockTime limit = slot->start + slot->duration + MS (schedule->max_age_ms);

  if (newest < schedule->n_slots - 1 && slot[1].start <= limit)
    joint_expect_between (schedule->joint, frame, newest, newest + 1);
  else if (newest == schedule->n_slots - 1 && time < slot->start + slot->duration &&
      g_str_equal (schedule->joint->side_pad, "boxes"))
    joint_expect (schedule->joint, frame, newest);
  else
    joint_expect_unserved (schedule->joint, frame, time < limit ? newest : NOTHING);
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
    expect_by_rule (&schedule, i);
  g_thread_join (feeder);
}
GST_END_TEST

GST_START_TEST (test_frame_waits_only_until_the_choice_is_final)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  push_numbered (joint->main, 0, 8);
  joint_expect_waiting (joint);

  /* Its own side buffer ends the wait, but that one's duration tells nothing of later frames. */
  joint_push_side (joint, 10, 0, MS (80));
  joint_expect (joint, 0, 10);
  joint_expect_waiting (joint);

  /* A gap, a later buffer and the end do. */
  fail_unless (gst_harness_push_event (joint->side, gst_event_new_gap (MS (40), MS (40))));
  joint_expect_unserved (joint, 1, 10);
  joint_expect_waiting (joint);
  joint_push_side (joint, 11, MS (130), MS (20));
  joint_expect_between (joint, 2, 10, 11);
  joint_expect_between (joint, 3, 10, 11);
  joint_expect_waiting (joint);
  push_eos (joint->side);
  for (guint i = 4; i < 7; i++)
    joint_expect_between (joint, i, 11, __i__ == 0 ? 11 : NOTHING);
  joint_expect_unserved (joint, 7, 11);
}
GST_END_TEST

static void
push_frame_at (Joint *joint, guint number, GstClockTime time)
{
  GstBuffer *frame = numbered_frame (number);

  GST_BUFFER_PTS (frame) = time;
  assert_equals_int (gst_harness_push (joint->main, frame), GST_FLOW_OK);
}

GST_START_TEST (test_frames_of_one_time_wait_for_as_many_side_buffers)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__ % N_SIDE_PADS]);
  const GstClockTime second = __i__ / N_SIDE_PADS ? GST_CLOCK_TIME_NONE : MS (40);

  push_frame_at (joint, 0, MS (40));
  push_frame_at (joint, 1, second);
  joint_push_side (joint, 10, MS (40), MS (40));
  joint_expect (joint, 0, 10);
  joint_expect_waiting (joint);
  joint_push_side (joint, 11, second, MS (40));
  joint_expect_between (joint, 1, __i__ % N_SIDE_PADS == 0 ? 10 : 11, 11);
}
GST_END_TEST

GST_START_TEST (test_timestamps_out_of_order_pair_by_arrival)
{
  static const guint times[] = { 0, 80, 40, 120 };
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  for (guint i = 0; i < G_N_ELEMENTS (times); i++) {
    push_frame_at (joint, i, MS (times[i]));
    joint_expect_waiting (joint);
    joint_push_side (joint, 10 + (int) i, MS (times[i]), MS (40));
    joint_expect (joint, i, 10 + (int) i);
  }
}
GST_END_TEST

GST_START_TEST (test_usual_step_stands_for_a_missing_duration)
{
  static const guint seconds[] = { 0, 1, 2, 3, 9, 10 };
  g_autoptr (Joint) joint = joint_new ("", "boxes");

  for (guint i = 0; i < G_N_ELEMENTS (seconds); i++)
    joint_push_side (joint, (int) seconds[i], seconds[i] * GST_SECOND, GST_CLOCK_TIME_NONE);
  push_frame_at (joint, 0, MS (2500));
  joint_expect_between (joint, 0, 2, 3);
  /* A pause is not bridged, not even right after its start. */
  push_frame_at (joint, 1, MS (3040));
  joint_expect (joint, 1, NOTHING);
  push_frame_at (joint, 2, MS (9500));
  joint_expect_between (joint, 2, 9, 10);
}
GST_END_TEST

GST_START_TEST (test_branch_that_saw_every_frame_serves_none_after_its_end)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  for (guint i = 0; i < 3; i++) {
    joint_push_side (joint, 10 + (int) i, i * FRAME_DURATION, GST_SECOND);
    push_numbered (joint->main, i, i + 1);
    joint_expect (joint, i, 10 + (int) i);
  }
  push_eos (joint->side);
  push_frame_at (joint, 3, 3 * FRAME_DURATION - MS (6));
  joint_expect_unserved (joint, 3, 12);
  /* A mask video that is shorter than the film. */
  push_frame_at (joint, 4, 2 * GST_SECOND);
  joint_expect (joint, 4, NOTHING);
  assert_one_message (joint->element, GST_MESSAGE_WARNING, "has ended");
}
GST_END_TEST

GST_START_TEST (test_end_of_a_segment_frees_its_frames_only)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", "boxes");

  joint_push_side (joint, 10, 0, MS (80));
  fail_unless (
      gst_harness_push_event (joint->side, gst_event_new_segment_done (GST_FORMAT_TIME, MS (80))));
  push_numbered (joint->main, 0, 3);
  joint_expect (joint, 0, 10);
  joint_expect (joint, 1, 10);
  joint_expect_waiting (joint);
}
GST_END_TEST

GST_START_TEST (test_end_of_a_segment_outlives_a_flush_of_the_frames)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", "boxes");

  fail_unless (
      gst_harness_push_event (joint->side, gst_event_new_segment_done (GST_FORMAT_TIME, MS (80))));
  flush (joint->main);
  push_numbered (joint->main, 1, 2);
  joint_expect (joint, 1, NOTHING);
}
GST_END_TEST

GST_START_TEST (test_timestamps_may_be_rounded)
{
  g_autoptr (Joint) joint = joint_new ("max-age=0", side_pads[__i__]);

  joint_push_side (joint, 10, 0, MS (40));
  joint_push_side (joint, 11, MS (40) + MS (1) / 2, MS (40));
  joint_push_side (joint, 12, MS (80) - MS (1) / 2, MS (40));
  joint_push_side (joint, 13, MS (125), MS (40));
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
  for (int i = 0; i < 4; i++)
    joint_push_side (joint, i, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE);
  for (int i = 0; i < 6; i++) {
    GstBuffer *frame = numbered_frame (i);

    GST_BUFFER_PTS (frame) = GST_BUFFER_DURATION (frame) = GST_CLOCK_TIME_NONE;
    assert_equals_int (gst_harness_push (joint->main, frame), GST_FLOW_OK);
    joint_expect_between (joint, i, i / 2, (i + 1) / 2);
  }
}
GST_END_TEST

/* A leaky queue flags the buffer after those that it has dropped. */
GST_START_TEST (test_branch_without_timestamps_serves_nothing_once_it_has_skipped)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0 max-age=0", side_pads[__i__]);

  for (int i = 0; i < 3; i++) {
    GstBuffer *side = side_buffer_new (10 + i, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE);

    if (i < 2)
      GST_BUFFER_FLAG_SET (side, GST_BUFFER_FLAG_DISCONT);
    assert_equals_int (gst_harness_push (joint->side, side), GST_FLOW_OK);
  }
  for (guint i = 0; i < 4; i++) {
    push_frame_at (joint, i, GST_CLOCK_TIME_NONE);
    joint_expect (joint, i, i == 0 ? 10 : NOTHING);
  }
}
GST_END_TEST

GST_START_TEST (test_only_a_single_mask_serves_for_ever)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);
  const int for_ever = g_str_equal (joint->side_pad, "mask") ? 10 : NOTHING;

  joint_push_side (joint, 10, 0, MS (40));
  push_eos (joint->side);
  push_numbered (joint->main, 0, 100);
  for (guint i = 0; i < 100; i++)
    joint_expect (joint, i, i == 0 ? 10 : for_ever);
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
  tcase_add_loop_test (
      tests, test_frames_of_one_time_wait_for_as_many_side_buffers, 0, 2 * N_SIDE_PADS);
  tcase_add_loop_test (tests, test_timestamps_out_of_order_pair_by_arrival, 0, N_SIDE_PADS);
  tcase_add_test (tests, test_usual_step_stands_for_a_missing_duration);
  tcase_add_loop_test (
      tests, test_branch_that_saw_every_frame_serves_none_after_its_end, 0, N_SIDE_PADS);
  tcase_add_test (tests, test_end_of_a_segment_frees_its_frames_only);
  tcase_add_test (tests, test_end_of_a_segment_outlives_a_flush_of_the_frames);
  tcase_add_loop_test (tests, test_timestamps_may_be_rounded, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_running_time_counts_and_not_timestamps, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_buffers_without_timestamps_count_at_their_rates, 0, N_SIDE_PADS);
  tcase_add_loop_test (
      tests, test_branch_without_timestamps_serves_nothing_once_it_has_skipped, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_only_a_single_mask_serves_for_ever, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_stalled_branch_is_given_up_until_it_returns, 0, N_SIDE_PADS);
  tcase_add_test (tests, test_frame_waits_for_both_branches);
}
