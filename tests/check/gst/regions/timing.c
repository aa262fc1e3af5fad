/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What cudasepredact hides from frame to frame, through misses, seeks, drops and new sizes. */
#include <malloc.h>

#include "gst/meta/gstcudasepmetas.h"
#include "tests/check/gst/regions/board.h"

static const Box face = { 20, 15, 20, 10 };
static const Box grown_face = { 16, 13, 28, 14 };

static GstBuffer *
blank (guint number)
{
  return board_new (BOARD_CAPS, number * FRAME_DURATION);
}

static GstBuffer *
with_face (guint number)
{
  return with_box (blank (number), "face", face);
}

GST_START_TEST (with_no_settings_a_box_grows_and_stays_half_a_second)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact", BOARD_CAPS);

  assert_hides (harness, blank (0), NO_BOX);
  for (guint i = 1; i <= 11; i++)
    assert_hides (harness, i % 5 == 1 ? with_face (i) : blank (i), grown_face);
  for (guint i = 12; i < 26; i++)
    assert_hides (harness, blank (i), (i - 11) * 40 <= 500 ? grown_face : NO_BOX);

  assert_equals_uint64 (get_count (harness->element, "boxes"), 3);
  assert_equals_uint64 (get_count (harness->element, "empty-frames"), 3);
  assert_no_message (harness->element);
}
GST_END_TEST

GST_START_TEST (a_frame_with_nothing_to_hide_is_not_copied)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact roi-type=plate", BOARD_CAPS);
  g_autoptr (GstBuffer) input = with_face (0);
  g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));

  fail_unless (gst_buffer_peek_memory (output, 0) == gst_buffer_peek_memory (input, 0));
  assert_stats_string (harness->element, "method", "passthrough");
}
GST_END_TEST

GST_START_TEST (a_missed_box_grows_the_way_that_it_was_moving)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact margin=0", BOARD_CAPS);
  Box box = { 0, 5, 12, 12 };

  for (int i = 0; i < 5; i++) {
    box.x = 3 * i;
    assert_hides (harness, with_box (blank (i), "face", box), box);
  }
  for (int missed = 1; missed <= 10; missed++)
    assert_hides (harness, blank (4 + missed), { 12, 5, 12 + MIN (3 * missed, 24), 12 });
}
GST_END_TEST

static const struct {
  const char *parameters[2];
  int x;
  gboolean replaces;
} successors[] = {
  { { "detection", "detection" }, 4, TRUE },
  { { "detection", "detection" }, 5, FALSE },
  { { "detection", "extra-data,label=car" }, 1, FALSE },
  { { "detection,track-id=0", "detection,track-id=0" }, 50, TRUE },
  { { "detection,track-id=0", "detection,track-id=1" }, 1, FALSE },
  { { "detection", "detection,track-id=0" }, 1, FALSE },
  { { "detection,track-id=1", "detection" }, 1, TRUE },
};

GST_START_TEST (a_box_replaces_its_own_track_or_else_what_it_overlaps)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact margin=0", BOARD_CAPS);
  const Box held = { 0, 5, 12, 12 };
  const Box next = { successors[__i__].x, 5, 12, 12 };

  assert_hides (
      harness, with_described_box (blank (0), held, successors[__i__].parameters[0]), held);
  assert_hides (harness, with_described_box (blank (1), next, successors[__i__].parameters[1]),
      next, successors[__i__].replaces ? NO_BOX : held);
}
GST_END_TEST

GST_START_TEST (a_box_stays_three_frames_at_any_rate_unless_the_hold_is_0)
{
  g_autoptr (GstHarness) harness = harness_new (
      __i__ ? "cudasepredact" : "cudasepredact hold=0", BOARD_CAPS_WITHOUT_RATE ",framerate=1/1");

  assert_hides (harness, with_face (0), grown_face);
  for (guint second = 1; second < 6; second++)
    assert_hides (harness, blank (25 * second), __i__ && second <= 3 ? grown_face : NO_BOX);
}
GST_END_TEST

GST_START_TEST (frames_without_timestamps_count_at_the_rate)
{
  static const struct {
    const char *caps;
    guint n_held;
  } rates[] = { { BOARD_CAPS, 12 }, { BOARD_CAPS_WITHOUT_RATE ",framerate=10/1", 5 },
    { BOARD_CAPS_WITHOUT_RATE ",framerate=0/1", 15 } };
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact", rates[__i__].caps);

  for (guint i = 0; i < 18; i++) {
    GstBuffer *input = i == 0 ? with_face (0) : blank (0);

    GST_BUFFER_PTS (input) = GST_CLOCK_TIME_NONE;
    assert_hides (harness, input, i <= rates[__i__].n_held ? grown_face : NO_BOX);
  }
}
GST_END_TEST

GST_START_TEST (a_box_outlasts_timestamps_that_jump_back)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact hold=120000000", BOARD_CAPS);

  assert_hides (harness, with_face (1000000), grown_face);
  for (guint i = 0; i < 5; i++)
    assert_hides (harness, blank (i), i < 3 ? grown_face : NO_BOX);
}
GST_END_TEST

GST_START_TEST (the_hold_counts_in_running_time)
{
  static const double rates[] = { 4, -4 };
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact hold=100000000", BOARD_CAPS);
  GstSegment segment;

  assert_hides (harness, with_face (0), grown_face);
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.rate = rates[__i__];
  segment.start = 100 * FRAME_DURATION;
  segment.stop = 200 * FRAME_DURATION;
  fail_unless (gst_harness_push_event (harness, gst_event_new_segment (&segment)));
  for (guint i = 1; i < 13; i++)
    assert_hides (
        harness, blank (segment.rate > 0 ? 100 + i : 200 - i), i <= 10 ? grown_face : NO_BOX);
}
GST_END_TEST

GST_START_TEST (a_flush_or_a_restart_ends_the_hold)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact", BOARD_CAPS);

  assert_hides (harness, with_face (20), grown_face);
  if (__i__ == 0) {
    flush (harness);
  } else {
    gst_element_set_state (harness->element, GST_STATE_READY);
    gst_harness_play (harness);
    assert_equals_uint64 (get_count (harness->element, "boxes"), 0);
  }
  assert_hides (harness, blank (0), NO_BOX);
  assert_hides (harness, with_face (1), grown_face);
  for (guint i = 2; i <= 13; i++)
    assert_hides (harness, blank (i), grown_face);
  assert_hides (harness, blank (14), NO_BOX);
}
GST_END_TEST

GST_START_TEST (held_boxes_and_fractions_follow_the_size)
{
  static const char larger[] = "video/x-raw,format=GRAY8,width=128,height=72,framerate=25/1";
  const Box scaled[] = { { 40, 22, 40, 16 }, { 0, 54, 32, 18 }, { 60, 2, 3, 3 } };
  g_autoptr (GstHarness) harness =
      harness_new ("cudasepredact margin=0 regions=<<0,0.75,0.25,0.25>,<60,2,3,3>>", BOARD_CAPS);

  assert_hides (harness, with_face (0), face, { 0, 36, 16, 12 }, scaled[2]);
  gst_harness_set_src_caps_str (harness, larger);
  assert_hidden_in (larger, filter_frame (harness, board_new (larger, FRAME_DURATION)), scaled,
      G_N_ELEMENTS (scaled));
  gst_harness_set_src_caps_str (harness, BOARD_CAPS);
  assert_hides (harness, blank (2), face, { 0, 36, 16, 12 }, scaled[2]);
}
GST_END_TEST

GST_START_TEST (the_box_of_a_frame_dropped_for_qos_is_held)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact", BOARD_CAPS);

  assert_hides (harness, blank (0), NO_BOX);
  gst_harness_push_upstream_event (
      harness, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, FRAME_DURATION, FRAME_DURATION));
  assert_equals_int (gst_harness_push (harness, with_face (1)), GST_FLOW_OK);

  GstBuffer *output = filter_frame (harness, blank (10));

  assert_equals_uint64 (GST_BUFFER_PTS (output), 10 * FRAME_DURATION);
  assert_hidden_in (BOARD_CAPS, output, &grown_face, 1);
}
GST_END_TEST

GST_START_TEST (when_empty_hides_a_frame_without_a_visible_box)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact when-empty=hide hold=0", BOARD_CAPS);

  assert_hides (harness, blank (0), EVERYWHERE);
  assert_hides (harness, with_face (1), grown_face);
  g_object_set (harness->element, "hold", GST_SECOND, NULL);
  assert_hides (harness, blank (2), grown_face);
  assert_hides (harness, blank (100), grown_face);
  g_object_set (harness->element, "hold", (guint64) 0, NULL);
  assert_hides (harness, blank (101), EVERYWHERE);
  assert_hides (harness, with_box (blank (102), "face", (Box){ 64, 0, 9, 9 }), EVERYWHERE);
  assert_hides (harness, with_box (blank (103), "face", (Box){ 5, 5, 0, 9 }), EVERYWHERE);
  assert_equals_uint64 (get_count (harness->element, "empty-frames"), 4);
}
GST_END_TEST

GST_START_TEST (a_fixed_box_does_not_keep_a_frame_from_being_empty)
{
  g_autoptr (GstHarness) harness =
      harness_new ("cudasepredact when-empty=hide regions=<<1,2,3,4>>", BOARD_CAPS);

  assert_hides (harness, blank (0), EVERYWHERE);
  assert_hides (harness, with_face (1), grown_face, { 1, 2, 3, 4 });
}
GST_END_TEST

GST_START_TEST (messages_tell_what_is_hidden)
{
  static const char *const expected[] = {
    "cudasepredact,timestamp=(guint64)0,whole-frame=false,boxes=(structure)<"
    "\"box,x=1,y=2,width=3,height=4,fixed=true\","
    "\"box,x=16,y=13,width=28,height=14,fixed=false,label=face,track-id=(guint64)3\">",
    "cudasepredact,timestamp=(guint64)80000000,whole-frame=true,boxes=(structure)<"
    "\"box,x=1,y=2,width=3,height=4,fixed=true\">",
  };
  g_autoptr (GstHarness) harness = harness_new (
      "cudasepredact post-messages=true hold=0 when-empty=hide regions=<<1,2,3,4>>", BOARD_CAPS);
  g_autoptr (GstBus) bus = gst_element_get_bus (harness->element);

  gst_buffer_unref (
      filter_frame (harness, with_described_box (blank (0), face, "detection,track-id=3")));
  gst_buffer_unref (filter_frame (harness, blank (2)));
  g_object_set (harness->element, "post-messages", FALSE, NULL);
  gst_buffer_unref (filter_frame (harness, blank (3)));
  for (guint i = 0; i < G_N_ELEMENTS (expected); i++) {
    g_autoptr (GstMessage) message = gst_bus_pop_filtered (bus, GST_MESSAGE_ELEMENT);
    g_autoptr (GstStructure) details = gst_structure_new_from_string (expected[i]);

    fail_unless (message && gst_structure_is_equal (gst_message_get_structure (message), details));
  }
  fail_if (gst_bus_pop_filtered (bus, GST_MESSAGE_ELEMENT));
}
GST_END_TEST

GST_START_TEST (unknown_boxes_and_refused_regions_hide_the_frame)
{
  static const char *const descriptions[] = { "cudasepredact margin=0",
    "cudasepconv roi-type=face" };
  g_autoptr (GstHarness) harness = harness_new (descriptions[__i__], BOARD_CAPS);
  GstBuffer *unknown = with_face (1);

  assert_hides (harness, with_face (0), face);
  gst_cuda_sep_mark_boxes_unknown (unknown);
  assert_hides (harness, unknown, EVERYWHERE);
  assert_hides (harness, with_face (2), face);

  gst_util_set_object_arg (G_OBJECT (harness->element), "regions", "<<1,2,3>>");
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "The whole frame is filtered");
  assert_hides (harness, with_face (3), EVERYWHERE);
  gst_util_set_object_arg (G_OBJECT (harness->element), "regions", "<<1,2,3,4>>");
  assert_hides (harness, with_face (4), face, { 1, 2, 3, 4 });
}
GST_END_TEST

GST_START_TEST (more_boxes_than_can_be_held_hide_the_frame)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact margin=0", BOARD_CAPS);
  GstBuffer *crowd = with_face (0);

  for (int i = 0; i < 20000; i++)
    with_box (crowd, "face", (Box){ 100 + i, 0, 1, 1 });
  assert_hides (harness, crowd, face);
  for (guint i = 1; i <= 12; i++)
    assert_hides (harness, blank (i), EVERYWHERE);
  assert_hides (harness, blank (13), NO_BOX);
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "more than 16384 boxes");
}
GST_END_TEST

static gsize
measure_heap (void)
{
  const struct mallinfo2 heap = mallinfo2 ();

  return heap.uordblks + heap.hblkhd;
}

/* CUDASEPCONV_TEST_FRAMES makes it longer. The last four fifths may add less than a leak of the
 * smallest block for each frame would. */
GST_START_TEST (memory_stays_flat_while_boxes_change)
{
  static const char *const descriptions[] = { "cudasepredact", "cudasepredact style=pixelate",
    "cudasepredact style=solid shape=ellipse" };
  const char *wanted = g_getenv ("CUDASEPCONV_TEST_FRAMES");
  const guint n_frames = wanted ? g_ascii_strtoull (wanted, NULL, 10) : 1000;
  g_autoptr (GstHarness) harness = harness_new (descriptions[__i__], BOARD_CAPS);
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  gsize early = 0;

  for (guint i = 0; i < n_frames; i++) {
    GstBuffer *input = blank (i);

    /* Storage is kept at its largest, which a crowd at the start brings about. */
    for (guint n = i < 4 ? 100 : 1; n > 0; n--)
      with_box (input, "face",
          (Box){ g_rand_int_range (rand, -5, 60), g_rand_int_range (rand, -5, 44),
              g_rand_int_range (rand, 1, 40), g_rand_int_range (rand, 1, 40) });
    gst_buffer_unref (filter_frame (harness, input));
    if (i == n_frames / 5)
      early = measure_heap ();
  }

  const gssize growth = (gssize) (measure_heap () - early);

  if (wanted)
    g_print ("%s: %" G_GSSIZE_FORMAT " bytes more than %" G_GSIZE_FORMAT "\n", descriptions[__i__],
        growth, early);
  fail_unless (growth < 24 * n_frames, "The heap grew by %" G_GSSIZE_FORMAT " bytes", growth);
}
GST_END_TEST

void
add_timing_tests (TCase *tests)
{
  tcase_add_test (tests, with_no_settings_a_box_grows_and_stays_half_a_second);
  tcase_add_test (tests, a_frame_with_nothing_to_hide_is_not_copied);
  tcase_add_test (tests, a_missed_box_grows_the_way_that_it_was_moving);
  tcase_add_loop_test (
      tests, a_box_replaces_its_own_track_or_else_what_it_overlaps, 0, G_N_ELEMENTS (successors));
  tcase_add_loop_test (tests, a_box_stays_three_frames_at_any_rate_unless_the_hold_is_0, 0, 2);
  tcase_add_loop_test (tests, frames_without_timestamps_count_at_the_rate, 0, 3);
  tcase_add_test (tests, a_box_outlasts_timestamps_that_jump_back);
  tcase_add_loop_test (tests, the_hold_counts_in_running_time, 0, 2);
  tcase_add_loop_test (tests, a_flush_or_a_restart_ends_the_hold, 0, 2);
  tcase_add_test (tests, held_boxes_and_fractions_follow_the_size);
  tcase_add_test (tests, the_box_of_a_frame_dropped_for_qos_is_held);
  tcase_add_test (tests, when_empty_hides_a_frame_without_a_visible_box);
  tcase_add_test (tests, a_fixed_box_does_not_keep_a_frame_from_being_empty);
  tcase_add_test (tests, messages_tell_what_is_hidden);
  tcase_add_loop_test (tests, unknown_boxes_and_refused_regions_hide_the_frame, 0, 2);
  tcase_add_test (tests, more_boxes_than_can_be_held_hide_the_frame);
  /* A sanitizer has a heap of its own, which this cannot measure. */
  if (measure_heap () > 0)
    tcase_add_loop_test (tests, memory_stays_flat_while_boxes_change, 0, 3);
}
