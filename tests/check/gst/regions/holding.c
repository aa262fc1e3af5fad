/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The holder, its matcher, its clock and its geometry, without GStreamer's elements or any pixels.
 */
#include <gst/check/check.h>

#include "gst/regions/gstcudasepclock.h"
#include "gst/regions/gstcudasepholder.h"
#include "gst/regions/gstcudasepmatcher.h"

#define MS G_GUINT64_CONSTANT (1000000)
#define N_SEEDS 200
#define PERIOD (40 * MS)
#define HOLD (500 * MS)
#define NO_TRACK (-1)

static const SepSize picture = { 1920, 1080 };

static GArray *
detections_new (void)
{
  return g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));
}

static void
add_box (GArray *detections, GQuark label, int track, SepRegion box)
{
  const GstCudaSepDetection detection = {
    .label = label, .box = box, .tracked = track != NO_TRACK, .track_id = MAX (track, 0)
  };

  g_array_append_val (detections, detection);
}

/* Gives the holder a frame, and empties `detections` for the next. */
static void
add_frame (SepHolder *holder, guint64 time, GArray *detections)
{
  sep_holder_add (holder, &(SepDetectedFrame){ time, picture, detections }, HOLD);
  g_array_set_size (detections, 0);
}

static gboolean
contains (const SepRegion *box, gint64 x, gint64 y)
{
  return x >= box->x && x < box->x + box->width && y >= box->y && y < box->y + box->height;
}

/* By one box, with this margin. */
static gboolean
is_covered (const SepHolder *holder, SepRegion object, double margin)
{
  for (guint i = 0; i < sep_holder_count (holder); i++) {
    const SepRegion box = sep_held_box_sweep (sep_holder_get (holder, i), margin, SEP_SHAPE_BOX);

    if (contains (&box, object.x, object.y) &&
        contains (&box, object.x + object.width - 1, object.y + object.height - 1))
      return TRUE;
  }
  return FALSE;
}

/* The intersection over the union, by counting columns and rows. 0 across labels. */
static double
count_overlap (const GstCudaSepDetection *a, const GstCudaSepDetection *b)
{
  double columns = 0;
  double rows = 0;

  for (gint64 x = a->box.x; x < a->box.x + a->box.width; x++)
    columns += x >= b->box.x && x < b->box.x + b->box.width;
  for (gint64 y = a->box.y; columns > 0 && y < a->box.y + a->box.height; y++)
    rows += y >= b->box.y && y < b->box.y + b->box.height;
  if (a->label != b->label || rows == 0)
    return 0;
  return columns * rows /
      ((double) (a->box.width * a->box.height + b->box.width * b->box.height) - columns * rows);
}

#define MAX_BOXES 90

static GArray *
scatter_boxes (GRand *rand)
{
  GArray *boxes = detections_new ();

  for (int n = g_rand_int_range (rand, 1, MAX_BOXES); n > 0; n--)
    add_box (boxes, g_rand_int_range (rand, 0, 2), MAX (g_rand_int_range (rand, -40, 9), NO_TRACK),
        (SepRegion){ g_rand_int_range (rand, -15, 50), g_rand_int_range (rand, -15, 30),
            g_rand_int_range (rand, 8, 30), g_rand_int_range (rand, 8, 30) });
  return boxes;
}

static gboolean
share_track (const GstCudaSepDetection *a, const GstCudaSepDetection *b)
{
  return a->tracked && b->tracked && a->track_id == b->track_id && a->label == b->label;
}

/* Every pair follows the rule, and no box that is left over would have made a better one,
 * unless it is all but perfect. */
GST_START_TEST (matches_are_one_to_one_and_the_best)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autoptr (GArray) earlier = scatter_boxes (rand);
  g_autoptr (GArray) later = scatter_boxes (rand);
  const GstCudaSepDetection *olds = (gconstpointer) earlier->data;
  SepMatcher *matcher = sep_matcher_new ();
  const SepMatch *matches = sep_matcher_run (matcher, (SepSize){ 60, 40 }, earlier, 0, later);
  gboolean replaced[MAX_BOXES] = { FALSE };
  guint n_uses[MAX_BOXES] = { 0 };

  for (guint i = 0; i < later->len; i++) {
    if (matches[i].index != SEP_NO_MATCH) {
      assert_equals_int (++n_uses[matches[i].index], 1);
      replaced[matches[i].index] = matches[i].certain;
    }
  }
  for (guint i = 0; i < later->len; i++) {
    const GstCudaSepDetection *box = &g_array_index (later, GstCudaSepDetection, i);
    const gboolean matched = matches[i].certain;
    const double overlap = matched ? count_overlap (box, &olds[matches[i].index]) : 0;

    if (matched)
      fail_unless (box->tracked ? share_track (box, &olds[matches[i].index]) : overlap >= 0.5);
    for (guint k = 0; k < earlier->len; k++)
      if (!replaced[k] &&
          (box->tracked ? !matched && share_track (box, &olds[k])
                        : overlap < 0.9 && count_overlap (box, &olds[k]) > MAX (overlap, 0.4999)))
        fail ("Box %u should have been matched with %u", i, k);
  }
  sep_matcher_free (matcher);
}
GST_END_TEST

/* It walks up to 60% of its size in a frame, is missed in runs, and the timestamps jitter. */
GST_START_TEST (an_object_that_moves_evenly_stays_covered)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autoptr (SepHolder) holder = sep_holder_new ();
  g_autoptr (GArray) detections = detections_new ();
  const int size = g_rand_int_range (rand, 20, 200);
  const int dx = g_rand_int_range (rand, -size * 6 / 10, size * 6 / 10);
  const int dy = g_rand_int_range (rand, -size / 5, size / 5);
  const int longest_miss = MIN (2 * size / MAX (MAX (ABS (dx), ABS (dy)), 1), 10);
  int next_seen = 0;

  for (int frame = 0; frame < 60; frame++) {
    const SepRegion object = { 900 + frame * dx, 500 + frame * dy, size, size };

    if (frame == next_seen) {
      add_box (detections, 1, __i__ % 2 ? 7 : NO_TRACK, object);
      next_seen +=
          frame < 1 || g_rand_boolean (rand) ? 1 : g_rand_int_range (rand, 2, longest_miss + 2);
    }
    add_frame (holder, frame * PERIOD + g_rand_int_range (rand, 0, 7) * MS, detections);
    fail_unless (is_covered (holder, object, 0), "Frame %d shows it", frame);
    fail_unless (sep_holder_count (holder) <= (__i__ % 2 ? 1 : 4), "Frame %d has a trail", frame);
  }
}
GST_END_TEST

/* Both are 60 pixels wide, and the detector's corners are up to 2 pixels off. */
GST_START_TEST (a_passer_by_does_not_uncover_a_face_at_rest)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autoptr (SepHolder) holder = sep_holder_new ();
  g_autoptr (GArray) detections = detections_new ();
  const SepRegion resting = { 500, 300, 60, 60 };
  const int speed = g_rand_int_range (rand, 4, 20);
  const int missed_from = g_rand_int_range (rand, 10, 20);
  const int jitter = __i__ % 3;

  for (int frame = 0; frame < missed_from + 12; frame++) {
    for (int passes = frame >= missed_from; passes < 2; passes++)
      add_box (detections, 1, NO_TRACK,
          (SepRegion){
              500 + passes * (frame - 20) * speed + g_rand_int_range (rand, -jitter, jitter + 1),
              300 + g_rand_int_range (rand, -jitter, jitter + 1), 60, 60 });
    add_frame (holder, frame * PERIOD, detections);
    fail_unless (is_covered (holder, resting, 0.2), "Frame %d shows it", frame);
  }
}
GST_END_TEST

GST_START_TEST (a_held_box_grows_by_twice_its_size_at_most)
{
  g_autoptr (SepHolder) holder = sep_holder_new ();
  g_autoptr (GArray) detections = detections_new ();
  const SepRegion last = { 1000, 100, 30, 20 };
  const SepRegion expected = { 1000 - 6, 100 - 40 - 4, 30 + 60 + 12, 20 + 40 + 8 };

  add_box (detections, 1, 0, (SepRegion){ 0, 900, 30, 20 });
  add_frame (holder, 0, detections);
  add_box (detections, 1, 0, last);
  add_frame (holder, PERIOD, detections);
  add_frame (holder, 2 * PERIOD, detections);
  assert_equals_int (sep_holder_count (holder), 1);

  const SepRegion box = sep_held_box_sweep (sep_holder_get (holder, 0), 0.2, SEP_SHAPE_BOX);
  const SepRegion oval = sep_held_box_sweep (sep_holder_get (holder, 0), 0.2, SEP_SHAPE_ELLIPSE);

  fail_unless (memcmp (&box, &expected, sizeof box) == 0);
  assert_equals_int64 (2 * oval.x + oval.width, 2 * box.x + box.width);
  assert_equals_int64 (2 * oval.y + oval.height, 2 * box.y + box.height);
  fail_unless (hypot (90.0 / (double) oval.width, 60.0 / (double) oval.height) <= 1);
}
GST_END_TEST

#define CROWD 10000

static const struct {
  int columns, x_step, y_step, size;
  gboolean tracked;
  guint most_held;
} crowds[] = {
  { 125, 15, 13, 12, FALSE, CROWD }, /* apart */
  { 125, 15, 13, 12, TRUE, CROWD },
  { 125, 11, 7, 500, FALSE, CROWD }, /* each over thousands of others */
  { 1, 0, 0, 100, FALSE, CROWD }, /* all alike */
  { 100, 2, 2, 40, FALSE, SEP_MAX_HELD_BOXES }, /* so dense that searches give up */
};

GST_START_TEST (a_moving_crowd_leaves_no_trail)
{
  g_autoptr (SepHolder) holder = sep_holder_new ();
  g_autoptr (GArray) detections = detections_new ();

  for (int frame = 0; frame < 15; frame++) {
    for (int i = 0; i < CROWD; i++)
      add_box (detections, 1, crowds[__i__].tracked ? i << 16 : NO_TRACK,
          (SepRegion){ i % crowds[__i__].columns * crowds[__i__].x_step + frame,
              i / crowds[__i__].columns * crowds[__i__].y_step, crowds[__i__].size,
              crowds[__i__].size });
    add_frame (holder, frame * PERIOD, detections);
    fail_unless (sep_holder_count (holder) <= crowds[__i__].most_held, "%u boxes",
        sep_holder_count (holder));
  }
}
GST_END_TEST

GST_START_TEST (too_many_boxes_are_admitted_for_as_long_as_they_would_have_stayed)
{
  g_autoptr (SepHolder) holder = sep_holder_new ();
  g_autoptr (GArray) detections = detections_new ();

  for (guint i = 0; i <= SEP_MAX_HELD_BOXES; i++)
    add_box (detections, 0, NO_TRACK, (SepRegion){ i, 0, 1, 1 });
  for (guint frame = 0; frame < 6; frame++) {
    const gboolean is_held = frame <= SEP_MIN_HELD_FRAMES;

    add_frame (holder, frame * HOLD, detections);
    assert_equals_int (sep_holder_has_overflowed (holder), frame > 0 && is_held);
    assert_equals_int (sep_holder_count (holder), is_held ? SEP_MAX_HELD_BOXES + (frame == 0) : 0);
  }
}
GST_END_TEST

GST_START_TEST (a_grown_shape_contains_every_pixel_of_the_box)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  const double margin = __i__ % 4 == 0 ? 0 : g_rand_double_range (rand, 0, 0.5);
  const SepRegion box = { g_rand_int_range (rand, -50, 50), g_rand_int_range (rand, -50, 50),
    g_rand_int_range (rand, 1, 2 + __i__), g_rand_int_range (rand, 1, 200) };
  const SepRegion grown = sep_region_grow (box, margin, SEP_SHAPE_BOX);
  const SepRegion oval = sep_region_grow (box, margin, SEP_SHAPE_ELLIPSE);

  assert_equals_int64 (box.x - grown.x, ceil (margin * box.width));
  assert_equals_int64 (box.y - grown.y, ceil (margin * box.height));
  assert_equals_int64 (2 * grown.x + grown.width, 2 * box.x + box.width);
  assert_equals_int64 (2 * grown.y + grown.height, 2 * box.y + box.height);

  assert_equals_int64 (2 * oval.x + oval.width, 2 * box.x + box.width);
  assert_equals_int64 (2 * oval.y + oval.height, 2 * box.y + box.height);
  fail_unless (oval.width >= grown.width && oval.height >= grown.height);
  fail_unless (hypot ((double) box.width / oval.width, (double) box.height / oval.height) <= 1);
  fail_unless (margin < 0.21 || memcmp (&oval, &grown, sizeof oval) == 0);
}
GST_END_TEST

#define NONE (-1)
#define N_TICKS 7

/* In milliseconds, with a period of 40. */
static const struct {
  int timestamps[N_TICKS], times[N_TICKS];
} timelines[] = {
  { { 500, 510, 600, 640, 9000, 9001, 9002 }, { 0, 10, 100, 140, 8500, 8501, 8502 } },
  { { NONE, NONE, NONE, 7000, 7010, NONE, 7100 }, { 0, 40, 80, 120, 130, 170, 220 } },
  { { 0, NONE, NONE, 120, NONE, 170, 180 }, { 0, 40, 80, 120, 160, 170, 180 } },
  { { 5, 5, 5, 5, 5, 5, 5 }, { 0, 40, 80, 120, 160, 200, 240 } },
  { { 0, 0, 40, 40, 80, 80, 120 }, { 0, 40, 40, 80, 80, 120, 120 } },
  { { 0, 120, 40, 80, 240, 160, 200 }, { 0, 120, 120, 120, 240, 240, 240 } },
  { { 9000, 9040, 0, 10, 20, 30, 40 }, { 0, 40, 80, 90, 100, 110, 120 } },
};

GST_START_TEST (the_clock_makes_sense_of_any_timestamps)
{
  SepClock clock = { 0 };

  for (guint i = 0; i < N_TICKS; i++) {
    const int timestamp = timelines[__i__].timestamps[i];

    assert_equals_uint64 (
        sep_clock_advance (&clock, timestamp == NONE ? SEP_NO_TIMESTAMP : timestamp * MS, 40 * MS),
        timelines[__i__].times[i] * MS);
  }
}
GST_END_TEST

static Suite *
holding_suite (void)
{
  Suite *suite = suite_create ("holding");
  TCase *tests = tcase_create ("holding");

  g_setenv ("CK_FORK", "no", TRUE);
  tcase_add_loop_test (tests, matches_are_one_to_one_and_the_best, 0, N_SEEDS);
  tcase_add_loop_test (tests, an_object_that_moves_evenly_stays_covered, 0, N_SEEDS);
  tcase_add_loop_test (tests, a_passer_by_does_not_uncover_a_face_at_rest, 0, N_SEEDS);
  tcase_add_test (tests, a_held_box_grows_by_twice_its_size_at_most);
  tcase_add_loop_test (tests, a_moving_crowd_leaves_no_trail, 0, G_N_ELEMENTS (crowds));
  tcase_add_test (tests, too_many_boxes_are_admitted_for_as_long_as_they_would_have_stayed);
  tcase_add_loop_test (tests, a_grown_shape_contains_every_pixel_of_the_box, 0, N_SEEDS);
  tcase_add_loop_test (tests, the_clock_makes_sense_of_any_timestamps, 0, G_N_ELEMENTS (timelines));
  suite_add_tcase (suite, tests);
  return suite;
}

GST_CHECK_MAIN (holding)
