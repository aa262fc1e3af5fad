/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which boxes apply to which frame, from the property and from metas. */
#include "tests/check/gst/fixture.h"

#define WIDTH 32
#define HEIGHT 24
#define CAPS "video/x-raw,format=NV12,width=32,height=24,framerate=25/1"

typedef struct {
  int x, y, width, height;
} Box;

static gboolean
is_in_boxes (const Box *boxes, guint n_boxes, int x, int y, int size)
{
  for (const Box *box = boxes; box < boxes + n_boxes; box++)
    if (MAX (x, box->x) < MIN (x + size, box->x + box->width) &&
        MAX (y, box->y) < MIN (y + size, box->y + box->height))
      return TRUE;
  return FALSE;
}

/* Consumes `output`, which must be the whole frame's blur on one side of the boxes and the input
 * on the other. Chroma that a box touches belongs to it. */
static void
assert_area (GstBuffer *output, GstBuffer *input, const Box *boxes, guint n_boxes, gboolean inside)
{
  g_autoptr (GstBuffer) blurred = expected_output ("cudasepconv", CAPS, input);

  fail_unless (output != NULL);
  for (int i = 0; i < WIDTH * HEIGHT * 3 / 2; i++) {
    const int x = i % WIDTH;
    const int y = i / WIDTH;
    const gboolean boxed = y < HEIGHT ? is_in_boxes (boxes, n_boxes, x, y, 1)
                                      : is_in_boxes (boxes, n_boxes, x & ~1, (y - HEIGHT) * 2, 2);
    guint8 expected = 0;

    gst_buffer_extract (boxed == inside ? blurred : input, i, &expected, 1);
    if (gst_buffer_memcmp (output, i, &expected, 1) != 0)
      fail ("Byte %d of row %d should be %s", x, y, boxed == inside ? "blurred" : "the input");
  }
  gst_buffer_unref (output);
}

static void
assert_next (GstHarness *harness, GstBuffer *input, const Box *boxes, guint n, gboolean inside)
{
  assert_area (filter_frame (harness, gst_buffer_ref (input)), input, boxes, n, inside);
}

static void
attach (GstBuffer *buffer, const char *type, Box box)
{
  gst_buffer_add_video_region_of_interest_meta (buffer, type, box.x, box.y, box.width, box.height);
}

static void
set_regions (GstHarness *harness, const Box *boxes, guint n_boxes)
{
  g_autoptr (GString) text = g_string_new ("<");

  for (guint i = 0; i < n_boxes; i++)
    g_string_append_printf (text, "%s<%d,%d,%d,%d>", i > 0 ? "," : "", boxes[i].x, boxes[i].y,
        boxes[i].width, boxes[i].height);
  gst_util_set_object_arg (
      G_OBJECT (harness->element), "regions", g_string_append_c (text, '>')->str);
}

GST_START_TEST (awkward_boxes_are_clipped_and_filtered_once)
{
  static const Box boxes[] = { { -3, -2, 8, 7 }, { 27, 19, 100, 100 }, { 40, 3, 5, 5 },
    { 13, 1, 0, 9 }, { 9, 9, 7, 5 }, { 11, 11, 9, 7 }, { 25, 3, 1, 1 } };
  const gboolean inside = __i__ % 2;
  g_autoptr (GstHarness) harness =
      harness_new (inside ? "cudasepconv roi-type=*" : "cudasepconv roi-type=* area=outside", CAPS);
  g_autoptr (GstBuffer) input = random_frame (CAPS, 1);

  if (__i__ < 2)
    set_regions (harness, boxes, G_N_ELEMENTS (boxes));
  for (guint i = 0; __i__ >= 2 && i < G_N_ELEMENTS (boxes); i++)
    attach (input, "face", boxes[i]);
  assert_next (harness, input, boxes, G_N_ELEMENTS (boxes), inside);
}
GST_END_TEST

/* The first is set as a property, the others are attached. */
static const Box typed_boxes[] = { { 0, 0, 4, 4 }, { 7, 3, 5, 5 }, { 15, 13, 6, 4 },
  { 24, 5, 6, 6 } };
static const struct {
  const char *types;
  guint n_boxes;
} selections[] = { { NULL, 1 }, { "", 1 }, { "fac", 1 }, { "face", 2 }, { "face,licence plate", 3 },
  { " licence plate , face ,", 3 }, { "*", 4 }, { "face,*", 4 } };

GST_START_TEST (roi_type_selects_metas_and_keeps_them_all)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", CAPS);
  g_autoptr (GstBuffer) input = random_frame (CAPS, 1);

  set_regions (harness, typed_boxes, 1);
  g_object_set (harness->element, "roi-type", selections[__i__].types, NULL);
  attach (input, "face", typed_boxes[1]);
  attach (input, "licence plate", typed_boxes[2]);
  attach (input, "car", typed_boxes[3]);

  GstBuffer *output = filter_frame (harness, gst_buffer_ref (input));

  assert_equals_int (gst_buffer_get_n_meta (output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), 3);
  assert_area (output, input, typed_boxes, selections[__i__].n_boxes, TRUE);
}
GST_END_TEST

/* Boxes move, stay and vanish, so that every slot's plan is both reused and replaced. */
GST_START_TEST (a_box_applies_to_exactly_its_frame)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv roi-type=face max-in-flight=3", CAPS);
  Box boxes[18];

  slow_down (harness);
  for (int i = 0; i < (int) G_N_ELEMENTS (boxes); i++) {
    GstBuffer *input = random_frame (CAPS, i);

    boxes[i] = (Box){ MIN (i, 9), 5, i % 5 == 4 ? 0 : 9, 7 };
    if (__i__ == 0)
      set_regions (harness, &boxes[i], boxes[i].width > 0);
    else if (boxes[i].width > 0)
      attach (input, "face", boxes[i]);
    gst_harness_push (harness, input);
  }
  for (guint i = 0; i < G_N_ELEMENTS (boxes); i++) {
    g_autoptr (GstBuffer) input = random_frame (CAPS, i);

    assert_area (gst_harness_pull (harness), input, &boxes[i], 1, TRUE);
  }
}
GST_END_TEST

GST_START_TEST (a_thousand_boxes)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv roi-type=face", CAPS);
  g_autoptr (GstBuffer) input = random_frame (CAPS, 1);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  Box boxes[1000];

  for (guint i = 0; i < G_N_ELEMENTS (boxes); i++) {
    /* Further left, a box of one pixel could be in fractions. */
    boxes[i] =
        (Box){ g_rand_int_range (random, 2, WIDTH), g_rand_int_range (random, 0, HEIGHT), 1, 1 };
    if (__i__ == 1)
      attach (input, "face", boxes[i]);
  }
  if (__i__ == 0)
    set_regions (harness, boxes, G_N_ELEMENTS (boxes));
  assert_next (harness, input, boxes, G_N_ELEMENTS (boxes), TRUE);
}
GST_END_TEST

GST_START_TEST (refused_regions_hide_everything_until_good_ones_come)
{
  static const char *const areas[] = { "auto", "inside", "outside" };
  const Box box = { 4, 4, 8, 8 };
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv roi-type=face", CAPS);
  g_autoptr (GstBuffer) input = random_frame (CAPS, 1);

  gst_util_set_object_arg (G_OBJECT (harness->element), "area", areas[__i__]);
  set_regions (harness, &box, 1);
  assert_next (harness, input, &box, 1, __i__ < 2);

  gst_util_set_object_arg (G_OBJECT (harness->element), "regions", "<<4,4,8,8>,<20,4,8>>");
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "The whole frame is filtered");
  assert_next (harness, input, NULL, 0, FALSE);

  set_regions (harness, &box, 1);
  assert_next (harness, input, &box, 1, __i__ < 2);
}
GST_END_TEST

GST_START_TEST (refused_regions_keep_the_strength_of_region_sigma)
{
  g_autoptr (GstBuffer) input = random_frame (CAPS, 1);
  g_autoptr (GstBuffer) expected = expected_output ("cudasepconv sigma=6", CAPS, input);
  g_autoptr (GstBuffer) output =
      filter_alone ("cudasepconv sigma=0 region-sigma=0.25 regions=<<1,2,3>>", CAPS, input);

  fail_unless (same_picture (CAPS, output, expected));
}
GST_END_TEST

GST_START_TEST (auto_is_the_whole_frame_again_without_regions)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv regions=<<4,4,8,8>>", CAPS);
  g_autoptr (GstBuffer) input = random_frame (CAPS, 1);

  attach (input, "face", (Box){ 1, 1, 4, 4 });
  set_regions (harness, NULL, 0);
  assert_next (harness, input, NULL, 0, FALSE);
}
GST_END_TEST

void
add_region_tests (TCase *tests)
{
  tcase_add_loop_test (tests, awkward_boxes_are_clipped_and_filtered_once, 0, 4);
  tcase_add_loop_test (
      tests, roi_type_selects_metas_and_keeps_them_all, 0, G_N_ELEMENTS (selections));
  tcase_add_loop_test (tests, a_box_applies_to_exactly_its_frame, 0, 2);
  tcase_add_loop_test (tests, a_thousand_boxes, 0, 2);
  tcase_add_loop_test (tests, refused_regions_hide_everything_until_good_ones_come, 0, 3);
  tcase_add_test (tests, refused_regions_keep_the_strength_of_region_sigma);
  tcase_add_test (tests, auto_is_the_whole_frame_again_without_regions);
}
