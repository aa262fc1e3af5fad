/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cudasepdetect's tracks, through the frames that the stand-in model misses or skips. */
#include <math.h>

#include "tests/check/gst/inference/stage.h"

/* It changes its speed and direction, so that no constant velocity would follow it. */
static int
wander_x (guint frame)
{
  return 140 + (int) (70 * sin (frame / 6.0));
}

static int
wander_y (guint frame)
{
  return 60 + (int) (25 * sin (frame / 3.5));
}

static void
assert_one_track (GstHarness *harness, guint begin, guint end)
{
  for (guint i = begin; i < end; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (harness);

    fail_unless (count_faces (frame) == 1 && find_track (frame, wander_x (i), wander_y (i)) == 1,
        "Frame %u has %u faces, and track %u", i, count_faces (frame),
        (guint) find_track (frame, wander_x (i), wander_y (i)));
  }
}

GST_START_TEST (test_a_missed_face_is_followed_back_and_on)
{
  g_autoptr (GstHarness) harness = detector_new ("", STAGE_CAPS);

  for (guint i = 0; i < 20; i++)
    push (harness, face_frame (i, wander_x (i), wander_y (i), i == 8 || i == 14 ? WHITE : UNSEEN));
  drain (harness);

  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (harness);

    fail_unless_equals_int (count_faces (frame), 0);
  }
  assert_one_track (harness, 3, 20);
}
GST_END_TEST

GST_START_TEST (test_a_missed_face_is_let_go_and_later_if_it_moves)
{
  const int speed = 3 * __i__;
  const int last = speed ? 60 : 10;
  g_autoptr (GstHarness) harness = detector_new ("", STAGE_CAPS);

  for (int i = 0; i < 70; i++)
    push (harness, face_frame (i, 20 + speed * i, 60, i == 0 ? WHITE : UNSEEN));
  drain (harness);
  for (int i = 0; i < 70; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (harness);

    fail_unless (i <= last ? find_track (frame, 20 + speed * i, 60) : count_faces (frame) == 0);
  }
}
GST_END_TEST

/* The model sees the face with a score of 0.3, which is weak for its size. */
GST_START_TEST (test_a_weak_sighting_is_withdrawn_only_if_the_next_frames_refute_it)
{
  static const struct {
    const char *description;
    const char *seen, *boxed; /* a letter for each frame */
  } cases[] = {
    { "cudasepdetect", "......x.......", ".............." },
    { "cudasepdetect", "......x.x.....", "...xxxxxxxxxxx" },
    { "cudasepdetect", "......x...", "......xxxx" },
    { "cudasepdetect", "x", "x" },
    { "cudasepdetect min-confidence=0.1", "......x.......", ".xxxxxxxxxxxxx" },
    { "cudasepdetect look-ahead=2", "......x.......", "......xxxxxxxx" },
    { "cudasepdetect interval=3", "......x.......", "....xxxxxxxxxx" },
  };

  for (guint c = 0; c < G_N_ELEMENTS (cases); c++) {
    g_autoptr (GstHarness) harness = stage_new (
        cases[c].description, write_face_model ((FaceModel){ .confidence = 0.3F }), STAGE_CAPS);
    g_autofree char *boxed = g_strdup (cases[c].seen);

    for (guint i = 0; boxed[i]; i++)
      push (harness, face_frame (i, 100, 60, cases[c].seen[i] == 'x' ? WHITE : UNSEEN));
    drain (harness);
    for (guint i = 0; boxed[i]; i++) {
      g_autoptr (GstBuffer) frame = gst_harness_pull (harness);

      boxed[i] = find_track (frame, 100, 60) ? 'x' : '.';
    }
    fail_unless_equals_string (boxed, cases[c].boxed);
  }
}
GST_END_TEST

GST_START_TEST (test_an_interval_skips_the_model_but_no_box)
{
  g_autoptr (GstHarness) harness = detector_new ("interval=12", STAGE_CAPS);

  for (guint i = 0; i < 37; i++)
    push (harness, face_frame (i, wander_x (i), wander_y (i), WHITE));
  drain (harness);
  assert_one_track (harness, 0, 37);
  fail_unless_equals_uint64 (get_count (harness->element, "model-runs"), 4);
}
GST_END_TEST

/* It walks in from the left, and stays. */
static int
enter_x (guint frame)
{
  return MIN (-70 + 7 * (int) frame, 200);
}

GST_START_TEST (test_no_face_shows_as_it_enters)
{
  const gboolean live = __i__ % 2;
  g_autoptr (GstHarness) harness =
      stage_new (__i__ / 2 ? "cudasepdetect interval=8" : "cudasepdetect",
          write_face_model ((FaceModel){ .slow = live }), STAGE_CAPS);
  GstBuffer *frames[24];

  gst_harness_set_live (harness, live);
  for (guint i = 0; i < G_N_ELEMENTS (frames); i++)
    frames[i] = face_frame (i, enter_x (i), 60, WHITE);
  for (guint i = 0; i < G_N_ELEMENTS (frames); i++)
    push (harness, frames[i]);
  drain (harness);

  for (guint i = 0; i < G_N_ELEMENTS (frames); i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (harness);

    /* The model needs two thirds of a face. Behind a file's every frame, a sliver is covered too.
     */
    fail_unless (enter_x (i) <= (__i__ == 0 ? -FACE_SIDE : -FACE_SIDE / 3) ||
            find_track (frame, enter_x (i), 60),
        "Frame %u", i);
  }
}
GST_END_TEST

GST_START_TEST (test_a_fast_pan_is_followed_and_is_no_cut)
{
  g_autoptr (GstHarness) harness = detector_new ("interval=8", STAGE_CAPS);

  /* The camera starts at once, at more than the face's size in a frame. */
  for (int i = 0; i < 9; i++) {
    g_auto (Canvas) canvas = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, 1, 33 * i);

    canvas_add_face (&canvas, 285 - 33 * i, 60, WHITE);
    push (harness, canvas_to_frame (&canvas, NULL, i));
  }
  drain (harness);
  for (int i = 0; i < 9; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (harness);

    fail_unless_equals_uint64 (find_track (frame, 285 - 33 * i, 60), 1);
  }
  fail_unless_equals_uint64 (get_count (harness->element, "model-runs"), 2);
}
GST_END_TEST

enum {
  BY_CUT,
  BY_CAPS,
  BY_SEGMENT,
  BY_FLUSH,
  N_BREAKS
};

static void
break_stream (GstHarness *harness, int kind)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (STAGE_CAPS ",views=1");

  if (kind == BY_CAPS)
    gst_harness_push_event (harness, gst_event_new_caps (caps));
  if (kind == BY_SEGMENT)
    push_segment (harness);
  if (kind == BY_FLUSH) {
    drain (harness);
    flush (harness);
  }
}

/* One face appears after the last regular run before the break, and another is there after it. */
GST_START_TEST (test_tracks_end_at_a_break_with_both_sides_searched)
{
  g_autoptr (GstHarness) harness = detector_new ("interval=10", STAGE_CAPS);

  for (guint i = 0; i < 9; i++) {
    g_auto (Canvas) canvas = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, i >= 5 && __i__ == BY_CUT, 0);

    if (i == 5)
      break_stream (harness, __i__);
    if (i >= 2)
      canvas_add_face (&canvas, i < 5 ? 50 : 200, 60, WHITE);
    push (harness, canvas_to_frame (&canvas, NULL, i));
  }
  drain (harness);

  for (guint i = 0; i < 9; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (harness);

    if (i >= 2) {
      fail_unless_equals_int (count_faces (frame), 1);
      fail_unless_equals_uint64 (find_track (frame, i < 5 ? 50 : 200, 60), i < 5 ? 1 : 2);
    }
  }
}
GST_END_TEST

static char *
describe_run (const char *properties, gboolean slowly)
{
  g_autoptr (GstHarness) harness = detector_new (properties, STAGE_CAPS);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < 60; i++) {
    g_auto (Canvas) canvas = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, i / 11, 0);

    for (int face = 0; face < 3; face++)
      canvas_add_face (&canvas, wander_x (i) - 70 + 70 * face, wander_y (i + 4 * face),
          g_rand_int_range (random, 0, 3) ? UNSEEN : WHITE);
    push (harness, canvas_to_frame (&canvas, NULL, i));
    g_usleep (slowly ? 3000 : 0);
  }
  drain (harness);

  for (guint i = 0; i < 60; i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (harness);
    g_autoptr (GArray) faces = list_faces (frame);

    for (guint f = 0; f < faces->len; f++) {
      const GstCudaSepDetection *face = &g_array_index (faces, GstCudaSepDetection, f);

      g_string_append_printf (
          text, "%u:%d@%d,%d ", i, (int) face->track_id, (int) face->box.x, (int) face->box.y);
    }
  }
  return g_string_free (text, FALSE);
}

GST_START_TEST (test_a_file_gives_the_same_boxes_at_any_pace)
{
  g_autofree char *quick = describe_run ("interval=4 look-ahead=2 n-threads=4", FALSE);
  g_autofree char *slow = describe_run ("interval=4 look-ahead=2 n-threads=1", TRUE);

  fail_unless (strlen (quick) > 500);
  fail_unless (g_str_equal (quick, slow));
}
GST_END_TEST

void
add_following_tests (TCase *tests)
{
  tcase_add_test (tests, test_a_missed_face_is_followed_back_and_on);
  tcase_add_loop_test (tests, test_a_missed_face_is_let_go_and_later_if_it_moves, 0, 2);
  tcase_add_test (tests, test_a_weak_sighting_is_withdrawn_only_if_the_next_frames_refute_it);
  tcase_add_test (tests, test_an_interval_skips_the_model_but_no_box);
  tcase_add_loop_test (tests, test_no_face_shows_as_it_enters, 0, 4);
  tcase_add_test (tests, test_a_fast_pan_is_followed_and_is_no_cut);
  tcase_add_loop_test (tests, test_tracks_end_at_a_break_with_both_sides_searched, 0, N_BREAKS);
  tcase_add_test (tests, test_a_file_gives_the_same_boxes_at_any_pace);
}
