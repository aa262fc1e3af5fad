/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cudasepsegment with the stand-in model. */
#include "tests/check/gst/inference/stage.h"

/* The model's threshold lies halfway between this and gray. */
#define RED 0xc9c0c0

static GstHarness *
segmenter_new (int shift, const char *caps)
{
  return stage_new ("cudasepsegment", write_person_model ((PersonModel){ .shift = shift }), caps);
}

static GstBuffer *
person_frame (guint32 scene, int x, int width, guint32 rgb)
{
  g_auto (Canvas) canvas = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, scene, 0);

  canvas_fill (&canvas, (SepRegion){ x, 60, width, 132 }, rgb);
  return canvas_to_frame (&canvas, NULL, 0);
}

static int
get_level (GstBuffer *frame, int x, int y)
{
  return get_mask_level (frame, (x + 0.5) / STAGE_WIDTH, (y + 0.5) / STAGE_HEIGHT);
}

/* To a pixel, although a sample of the model's is several wide. */
static void
assert_edges (GstBuffer *frame, int left, int width)
{
  for (int x = 0; x < STAGE_WIDTH; x++) {
    const gboolean inside = x >= left && x < left + width;

    fail_unless (x == left - 1 || x == left + width || (get_level (frame, x, 120) > 127) == inside,
        "Column %d", x);
    fail_unless_equals_int (get_level (frame, x, 30), 0);
  }
  fail_unless_equals_int (get_level (frame, left + width / 2, 120), 255);
}

GST_START_TEST (test_the_mask_follows_a_person_at_once)
{
  g_autoptr (GstHarness) harness = segmenter_new (0, STAGE_CAPS);

  for (int x = 0; x <= 240; x += 24) {
    g_autoptr (GstBuffer) input = person_frame (1, x, 80, RED);
    g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));

    fail_unless (gst_buffer_peek_memory (output, 0) == gst_buffer_peek_memory (input, 0));
    assert_edges (output, x, 80);
  }
}
GST_END_TEST

GST_START_TEST (test_only_a_narrow_person_gets_a_second_look)
{
  static const int widths_and_runs[][2] = { { 0, 1 }, { 80, 2 }, { 280, 1 } };

  for (guint i = 0; i < G_N_ELEMENTS (widths_and_runs); i++) {
    g_autoptr (GstHarness) harness = segmenter_new (0, STAGE_CAPS);

    push (harness, person_frame (1, 20, widths_and_runs[i][0], RED));
    fail_unless_equals_uint64 (get_count (harness->element, "model-runs"), widths_and_runs[i][1]);
  }
}
GST_END_TEST

enum {
  BY_NOTHING,
  BY_CUT,
  BY_FLUSH,
  BY_SEGMENT,
  N_BREAKS
};

/* One level of red flips the model's answer, which is no motion. */
GST_START_TEST (test_flicker_is_smoothed_until_a_break)
{
  g_autoptr (GstHarness) harness = segmenter_new (0, STAGE_CAPS);

  gst_buffer_unref (filter_frame (harness, person_frame (1, 120, 80, 0x858080)));
  if (__i__ == BY_FLUSH)
    flush (harness);
  if (__i__ == BY_SEGMENT)
    push_segment (harness);

  g_autoptr (GstBuffer) frame =
      filter_frame (harness, person_frame (__i__ == BY_CUT ? 2 : 1, 120, 80, 0x848080));

  fail_unless_equals_int (get_level (frame, 160, 130), __i__ == BY_NOTHING ? 255 : 0);
}
GST_END_TEST

/* This model's person begins a quarter of the upright picture lower than the red does. */
GST_START_TEST (test_the_model_sees_the_picture_upright)
{
  g_auto (Canvas) upright = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, 1, 0);

  canvas_fill (&upright, (SepRegion){ 40, 20, 80, 100 }, RED);

  g_auto (Canvas) stored = canvas_store (&upright, __i__);
  g_autofree char *caps = canvas_get_caps (&stored, "format=RGBx");
  g_autoptr (GstHarness) harness = segmenter_new (PERSON_SIDE / 4, caps);

  push_orientation (harness, __i__);

  g_autoptr (GstBuffer) frame = filter_frame (harness, canvas_to_frame (&stored, NULL, 0));

  for (int i = 0; i < 8; i++) {
    const SepRegion pixel = { i < 4 ? 80 : 240, 40 + i % 4 * 48, 1, 1 };
    const SepRegion place = region_store (pixel, &upright, __i__);

    fail_unless_equals_int (
        get_mask_level (frame, (place.x + 0.5) / stored.width, (place.y + 0.5) / stored.height),
        i == 1 || i == 2 ? 255 : 0);
  }
}
GST_END_TEST

void
add_segmenting_tests (TCase *tests)
{
  tcase_add_test (tests, test_the_mask_follows_a_person_at_once);
  tcase_add_test (tests, test_only_a_narrow_person_gets_a_second_look);
  tcase_add_loop_test (tests, test_flicker_is_smoothed_until_a_break, 0, N_BREAKS);
  tcase_add_loop_test (tests, test_the_model_sees_the_picture_upright, 0, N_ORIENTATIONS);
}
