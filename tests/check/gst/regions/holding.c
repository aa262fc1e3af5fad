/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The holder, its clock and its geometry, without GStreamer's elements or any pixels. */
#include <gst/check/check.h>

#include "gst/regions/gstcudasepclock.h"
#include "gst/regions/gstcudasepholder.h"

#define MS G_GUINT64_CONSTANT (1000000)
#define N_SEEDS 200
#define N_FRAMES 60
#define MAX_BOXES 6

typedef struct {
  guint64 time;
  SepSize size;
  guint n_boxes;
  SepLabelledBox boxes[MAX_BOXES];
} Frame;

/* In whole numbers, so that it shares no rounding with the holder. */
static SepRegion
scale_exactly (SepRegion box, SepSize from, SepSize to)
{
  const gint64 lift = 1000; /* makes every corner positive, so that division rounds down */
  const gint64 left = (box.x + lift * from.width) * to.width / from.width;
  const gint64 top = (box.y + lift * from.height) * to.height / from.height;
  const gint64 right = ((box.x + box.width + lift * from.width) * to.width - 1) / from.width + 1;
  const gint64 bottom =
      ((box.y + box.height + lift * from.height) * to.height - 1) / from.height + 1;

  return (SepRegion){ left - lift * to.width, top - lift * to.height, right - left, bottom - top };
}

static gboolean
contains (const SepRegion *box, gint64 x, gint64 y)
{
  return x >= box->x && x < box->x + box->width && y >= box->y && y < box->y + box->height;
}

/* By counting pixels. */
static gboolean
share_half (const SepRegion *a, const SepRegion *b)
{
  gint64 shared = 0;

  for (gint64 y = a->y; y < a->y + a->height; y++)
    for (gint64 x = a->x; x < a->x + a->width; x++)
      shared += contains (b, x, y);
  return 2 * shared >= a->width * a->height + b->width * b->height - shared;
}

static gboolean
replaces (const Frame *later, const Frame *frame, const SepLabelledBox *seen)
{
  const SepRegion box = scale_exactly (seen->box, frame->size, later->size);

  for (guint i = 0; i < later->n_boxes; i++)
    if (later->boxes[i].label == seen->label && share_half (&box, &later->boxes[i].box))
      return TRUE;
  return FALSE;
}

/* Works out from the whole history which boxes the last frame must have. */
static void
list_expected (const Frame *first, const Frame *last, guint64 hold, GArray *expected)
{
  for (const Frame *frame = first; frame <= last; frame++) {
    for (guint i = 0; i < frame->n_boxes && last->time - frame->time <= hold; i++) {
      const SepLabelledBox *seen = &frame->boxes[i];
      const SepRegion box = scale_exactly (seen->box, frame->size, last->size);
      gboolean stays = seen->box.width > 0 && seen->box.height > 0;

      for (const Frame *later = frame + 1; stays && later <= last; later++)
        stays = !replaces (later, frame, seen);
      if (stays)
        g_array_append_val (expected, box);
    }
  }
}

/* Objects wander and change size, and the detector misses them a third of the time. */
static void
make_story (GRand *rand, Frame *frames)
{
  SepLabelledBox objects[MAX_BOXES];
  Frame frame = { .size = { 40, 30 } };

  for (guint i = 0; i < MAX_BOXES; i++)
    objects[i] = (SepLabelledBox){ g_rand_int_range (rand, 0, 2),
      { g_rand_int_range (rand, -5, 30), g_rand_int_range (rand, -5, 10), 8, 8 } };

  for (guint n = 0; n < N_FRAMES; n++) {
    frame.time += g_rand_int_range (rand, 0, 3) * 20 * MS;
    if (g_rand_int_range (rand, 0, 10) == 0)
      frame.size = (SepSize){ g_rand_int_range (rand, 25, 60), g_rand_int_range (rand, 25, 60) };
    frame.n_boxes = 0;
    for (guint i = 0; i < MAX_BOXES; i++) {
      objects[i].box.x += g_rand_int_range (rand, -5, 6);
      objects[i].box.y += g_rand_int_range (rand, -1, 2);
      objects[i].box.width = g_rand_int_range (rand, 0, 14);
      if (g_rand_int_range (rand, 0, 3) > 0)
        frame.boxes[frame.n_boxes++] = objects[i];
    }
    frames[n] = frame;
  }
}

GST_START_TEST (every_box_stays_until_it_is_old_or_replaced)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autoptr (SepHolder) holder = sep_holder_new ();
  const guint64 hold = g_rand_int_range (rand, 0, 12) * 20 * MS;
  Frame frames[N_FRAMES];

  make_story (rand, frames);
  for (const Frame *frame = frames; frame < frames + N_FRAMES; frame++) {
    g_autoptr (GArray) listed = g_array_new (FALSE, FALSE, sizeof (SepRegion));
    g_autoptr (GArray) expected = g_array_new (FALSE, FALSE, sizeof (SepRegion));

    sep_holder_add (
        holder, &(SepSighting){ frame->time, frame->size, frame->boxes, frame->n_boxes }, hold);
    list_expected (frames, frame, hold, expected);
    if (!sep_holder_list (holder, listed) || listed->len != expected->len ||
        (listed->len > 0 &&
            memcmp (listed->data, expected->data, listed->len * sizeof (SepRegion)) != 0))
      fail ("Frame %d has %u boxes, not the expected %u", (int) (frame - frames), listed->len,
          expected->len);
  }
}
GST_END_TEST

GST_START_TEST (too_many_boxes_are_admitted_for_as_long_as_they_would_have_stayed)
{
  const guint count = SEP_MAX_HELD_BOXES + 1;
  g_autoptr (SepHolder) holder = sep_holder_new ();
  g_autoptr (GArray) listed = g_array_new (FALSE, FALSE, sizeof (SepRegion));
  g_autofree SepLabelledBox *boxes = g_new0 (SepLabelledBox, count);

  for (guint i = 0; i < count; i++)
    boxes[i].box = (SepRegion){ i, 0, 1, 1 };
  for (guint64 time = 0; time < 5; time++) {
    static const guint lengths[] = { count, count - 1, count - 1, 0, 0 };

    sep_holder_add (holder, &(SepSighting){ time, { 9, 9 }, boxes, time == 0 ? count : 0 }, 2);
    assert_equals_int (
        sep_holder_list (holder, g_array_set_size (listed, 0)), time == 0 || time > 2);
    assert_equals_int (listed->len, lengths[time]);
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
  tcase_add_loop_test (tests, every_box_stays_until_it_is_old_or_replaced, 0, N_SEEDS);
  tcase_add_test (tests, too_many_boxes_are_admitted_for_as_long_as_they_would_have_stayed);
  tcase_add_loop_test (tests, a_grown_shape_contains_every_pixel_of_the_box, 0, N_SEEDS);
  tcase_add_loop_test (tests, the_clock_makes_sense_of_any_timestamps, 0, G_N_ELEMENTS (timelines));
  suite_add_tcase (suite, tests);
  return suite;
}

GST_CHECK_MAIN (holding)
