/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which detections and fixed boxes count in both filters, and what they say when none does. */
#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#include "gst/meta/gstcudasepmetas.h"
#include "tests/check/gst/regions/board.h"

/* Loop tests run each of their rows on both. */
#define N_FILTERS 2
#define ROW (__i__ / N_FILTERS)

static const Box face = { 20, 15, 20, 10 };

static GstHarness *
filter_new (int index, const char *settings)
{
  g_autofree char *description = g_strdup_printf (
      "%s %s", index % N_FILTERS ? "cudasepconv" : "cudasepredact margin=0 hold=0", settings);

  return harness_new (description, BOARD_CAPS);
}

static GstBuffer *
blank (guint seconds)
{
  return board_new (BOARD_CAPS, seconds * GST_SECOND);
}

static void
end_stream (GstHarness *harness)
{
  fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));
}

static const struct {
  const char *roi_type, *label;
  gboolean matches;
} labels[] = {
  { "Face", "face", TRUE },
  { "car, FACE ", " Face\r\n", TRUE },
  { "licence plate", "Licence Plate", TRUE },
  { "*", NULL, TRUE },
  { "*", "\xff%s%n", TRUE },
  { "face", NULL, FALSE },
  { "face", "faces", FALSE },
  { "faces", "face", FALSE },
  { "face", "", FALSE },
};

GST_START_TEST (labels_match_whatever_their_case_and_spaces)
{
  g_autoptr (GstHarness) harness = filter_new (__i__, "");

  g_object_set (harness->element, "roi-type", labels[ROW].roi_type, NULL);
  assert_hides (
      harness, with_box (blank (0), labels[ROW].label, face), labels[ROW].matches ? face : NO_BOX);
}
GST_END_TEST

static const struct {
  Box given, meant;
} odd_boxes[] = {
  { { 40, 6, -20, 10 }, { 20, 6, 20, 10 } },
  { { 5, 30, 10, -35 }, { 5, 0, 10, 30 } },
  { { -10, -3, 20, 10 }, { 0, 0, 10, 7 } },
  { { 13421762, 262140, 20, 10 }, { 0, 0, 20, 10 } },
  { { 40, 6, 13421672, 10 }, { 0, 6, 64, 10 } },
  { { 40, 6, 65535, 262140 }, { 40, 0, 24, 48 } },
  { { G_MAXINT, G_MAXINT, G_MAXINT, G_MAXINT }, { 0, 0, 64, 48 } },
  { { 9, 7, G_MININT, G_MAXINT }, { 0, 7, 9, 48 } },
  { { G_MININT, G_MININT, G_MININT, G_MININT }, { 0 } },
  { { 63, 47, 1, 1 }, { 63, 47, 1, 1 } },
};

GST_START_TEST (odd_corners_are_put_right)
{
  g_autoptr (GstHarness) harness = filter_new (__i__, "roi-type=*");

  assert_hides (harness, with_box (blank (0), "face", odd_boxes[ROW].given), odd_boxes[ROW].meant);
}
GST_END_TEST

static const struct {
  const char *settings;
  Box meant;
} fractions[] = {
  { "regions=<<0.31,0.1,0.25,0.27>>", { 19, 4, 17, 14 } },
  { "regions=<<0,1/2,1,1/4>>", { 0, 24, 64, 12 } },
  { "regions=<<0.0,0.0,1.0,1.0>>", { 0, 0, 64, 48 } },
  { "regions=<<-0.125,0,0.5,0.5>>", { 0, 0, 24, 24 } },
  { "regions=<<0,0,1,1>>", { 0, 0, 64, 48 } },
  { "regions=<<0.5,0.5,1,2>>", { 0, 0, 2, 3 } },
};

GST_START_TEST (numbers_up_to_one_are_fractions)
{
  g_autoptr (GstHarness) harness = filter_new (__i__, fractions[ROW].settings);

  g_object_set (harness->element, "roi-type", "", NULL);
  assert_hides (harness, blank (0), fractions[ROW].meant);
  end_stream (harness);
  assert_no_message (harness->element);
}
GST_END_TEST

GST_START_TEST (a_box_that_mixes_fractions_and_pixels_hides_the_frame)
{
  static const char *const mixes[] = { "<<0.5,0.5,0.3,1.01>>", "<<20,10,0.25,0.25>>" };
  g_autoptr (GstHarness) harness = filter_new (__i__, "");

  gst_util_set_object_arg (G_OBJECT (harness->element), "regions", mixes[ROW]);
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "mixes fractions");
  assert_hides (harness, blank (0), EVERYWHERE);
}
GST_END_TEST

GST_START_TEST (a_roi_type_that_has_swallowed_a_setting_hides_the_frame)
{
  g_autoptr (GstHarness) harness = filter_new (__i__, "");

  g_object_set (harness->element, "roi-type", "regions=<<0,0,4,4>>", NULL);
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "is a setting and no label");
  assert_hides (harness, blank (0), EVERYWHERE);
  g_object_set (harness->element, "roi-type", "face", NULL);
  assert_hides (harness, with_box (blank (1), "face", (Box){ 0, 0, 4, 4 }), { 0, 0, 4, 4 });
}
GST_END_TEST

GST_START_TEST (only_a_stated_low_confidence_is_ignored)
{
  g_autoptr (GstHarness) harness = filter_new (0, "min-confidence=0.7");
  GstBuffer *input = with_box (blank (0), "face", (Box){ 0, 0, 4, 4 });

  with_described_box (input, (Box){ 4, 0, 4, 4 }, "detection,confidence=0.7");
  with_described_box (input, (Box){ 8, 0, 4, 4 }, "detection,confidence=-1.0");
  with_described_box (input, (Box){ 12, 0, 4, 4 }, "detection,confidence=(double)nan");
  with_described_box (input, (Box){ 16, 0, 4, 4 }, "emotion,confidence=0.1");
  with_described_box (input, (Box){ 0, 9, 4, 4 }, "detection,confidence=0.69");
  with_described_box (input, (Box){ 9, 9, 4, 4 }, "extra-data,score=0.0");
  assert_hides (harness, input, { 0, 0, 20, 4 });
  assert_equals_uint64 (get_count (harness->element, "boxes"), 5);
}
GST_END_TEST

GST_START_TEST (a_rotated_box_is_covered)
{
  g_autoptr (GstHarness) harness = filter_new (__i__, "roi-type=face");

  assert_hides (
      harness, with_described_box (blank (0), face, "detection,rotation=1.57"), { 24, 9, 12, 22 });
}
GST_END_TEST

GST_START_TEST (the_label_in_extra_data_matches_and_so_does_the_type)
{
  static const char *const settings[] = { "roi-type=person", "roi-type=face", "roi-type=car" };
  g_autoptr (GstHarness) harness = filter_new (__i__, settings[ROW]);

  assert_hides (harness, with_described_box (blank (0), face, "extra-data,label=person"),
      ROW < 2 ? face : NO_BOX);
}
GST_END_TEST

#ifdef HAVE_ANALYTICS
static void
add_record (GstAnalyticsRelationMeta *meta, const char *label, Box box, float confidence)
{
  GstAnalyticsODMtd record;

  fail_unless (gst_analytics_relation_meta_add_od_mtd (
      meta, g_quark_from_string (label), box.x, box.y, box.width, box.height, confidence, &record));
}

GST_START_TEST (analytics_detections_count_like_roi_metas)
{
  static const Box boxes[] = { { 0, 0, 7, 5 }, { 20, 15, 20, 10 }, { 50, 40, 5, 5 },
    { 50, 0, 5, 5 }, { 0, 40, 5, 5 } };
  g_autoptr (GstHarness) harness = filter_new (__i__, ROW == 0 ? "roi-type=*" : "roi-type=face");
  GstBuffer *input = with_box (blank (0), "face", boxes[2]);
  GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta (input);
  GstAnalyticsClsMtd classification;

  add_record (meta, "Face", (Box){ -3, -5, 10, 10 }, 0.9F);
  gst_analytics_relation_meta_add_one_cls_mtd (
      meta, 1, g_quark_from_string ("face"), &classification);
  add_record (meta, "face", (Box){ 40, 15, -20, 10 }, 0.1F);
  add_record (meta, "car", boxes[3], 1);
  add_record (meta, NULL, boxes[4], 1);

  GstBuffer *output = filter_frame (harness, input);

  assert_equals_int (
      gst_analytics_relation_get_length (gst_buffer_get_analytics_relation_meta (output)), 5);
  assert_hidden_in (BOARD_CAPS, output, boxes, ROW == 0 ? 5 : 3);
}
GST_END_TEST

GST_START_TEST (analytics_detections_state_their_confidence)
{
  g_autoptr (GstHarness) harness = filter_new (0, "min-confidence=0.7");
  GstBuffer *input = blank (0);
  GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta (input);

  add_record (meta, "face", (Box){ 0, 0, 4, 4 }, 0.7F);
  add_record (meta, "face", (Box){ 4, 0, 4, 4 }, -1);
  add_record (meta, "face", face, 0.69F);
  assert_hides (harness, input, { 0, 0, 8, 4 });
}
GST_END_TEST
#endif

static const struct {
  const char *settings, *label, *complaint;
} silences[] = {
  { "roi-type=face+person", "face",
      "\"face+person\" has matched nothing so far. These labels arrived: \"face\"." },
  { "roi-type=all", "\xff%s", "arrived: \"\xef\xbf\xbd%s\"." },
  { "roi-type=face", NULL, "videocrop, videoflip" },
  { "roi-type=face regions=<<1,2,3,4>>", NULL, "No detection has arrived" },
};

GST_START_TEST (silence_is_reported_once_after_ten_seconds)
{
  g_autoptr (GstHarness) harness = filter_new (__i__, silences[ROW].settings);

  for (guint second = 100; second < 125; second++) {
    GstBuffer *input = blank (second);

    if (silences[ROW].label)
      with_box (input, silences[ROW].label, face);
    gst_buffer_unref (filter_frame (harness, input));
    if (second == 110)
      assert_one_message (harness->element, GST_MESSAGE_WARNING, silences[ROW].complaint);
    assert_no_message (harness->element);
  }
  end_stream (harness);
  assert_no_message (harness->element);
}
GST_END_TEST

static const struct {
  const char *description, *complaint;
} endings[] = {
  { "cudasepredact min-confidence=0.5", "under min-confidence" },
  { "cudasepredact roi-type=car", "arrived: \"face\"" },
  { "cudasepconv roi-type=car", "arrived: \"face\"" },
  { "cudasepredact", NULL },
  { "cudasepredact roi-type=\"\"", NULL },
  { "cudasepredact min-confidence=0.5 regions=<<1,2,3,4>>", "under min-confidence" },
  { "cudasepredact roi-type=\"\" regions=<<1,2,3,4>>", NULL },
  { "cudasepconv", NULL },
};

GST_START_TEST (a_short_stream_reports_silence_at_its_end)
{
  g_autoptr (GstHarness) harness = harness_new (endings[__i__].description, BOARD_CAPS);

  gst_harness_push (harness, with_described_box (blank (0), face, "detection,confidence=0.1"));
  gst_harness_push (harness, blank (1));
  assert_no_message (harness->element);
  end_stream (harness);
  if (endings[__i__].complaint)
    assert_one_message (harness->element, GST_MESSAGE_WARNING, endings[__i__].complaint);
  assert_no_message (harness->element);
}
GST_END_TEST

GST_START_TEST (a_new_roi_type_is_watched_anew)
{
  g_autoptr (GstHarness) harness = filter_new (__i__, "roi-type=face");

  assert_hides (harness, with_box (blank (0), "face", face), face);
  g_object_set (harness->element, "roi-type", "fcae", NULL);
  assert_hides (harness, with_box (blank (60), "face", face), NO_BOX);
  assert_no_message (harness->element);
  assert_hides (harness, with_box (blank (70), "face", face), NO_BOX);
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "\"fcae\" has matched nothing");
}
GST_END_TEST

GST_START_TEST (matches_that_stop_after_new_caps_are_reported)
{
  static const char turned[] = "video/x-raw,format=GRAY8,width=48,height=64,framerate=25/1";
  const gboolean go_on = ROW;
  g_autoptr (GstHarness) harness = filter_new (__i__, "roi-type=face");

  assert_hides (harness, with_box (blank (0), "face", face), face);
  assert_hides (harness, blank (20), NO_BOX);
  gst_harness_set_src_caps_str (harness, turned);
  for (guint second = 21; second < 50; second++) {
    GstBuffer *input = board_new (turned, second * GST_SECOND);

    gst_buffer_unref (
        filter_frame (harness, go_on && second == 25 ? with_box (input, "face", face) : input));
  }
  if (!go_on)
    assert_one_message (harness->element, GST_MESSAGE_WARNING, "nothing since the caps changed");
  assert_no_message (harness->element);
}
GST_END_TEST

GST_START_TEST (an_inspected_stream_may_be_empty_but_not_mislabelled)
{
  const GstVideoInfo info = parse_info (BOARD_CAPS);
  g_autoptr (GstHarness) harness = filter_new (__i__, "roi-type=fcae");

  for (guint second = 0; second < 40; second++) {
    GstBuffer *input = second < 25 ? blank (second) : with_box (blank (second), "face", face);

    gst_cuda_sep_mark_inspected (input, &info);
    assert_hides (harness, input, NO_BOX);
    if (second == 35)
      assert_one_message (harness->element, GST_MESSAGE_WARNING, "arrived: \"face\"");
    assert_no_message (harness->element);
  }
}
GST_END_TEST

GST_START_TEST (a_fixed_box_outside_the_frame_is_reported_once)
{
  g_autoptr (GstHarness) harness = filter_new (__i__, "regions=<<60,40,9,9>,<64,0,5,5>>");

  for (guint i = 0; i < 3; i++)
    assert_hides (harness, blank (i), { 60, 40, 9, 9 });
  assert_one_message (harness->element, GST_MESSAGE_WARNING,
      "Box 2 of regions, <64,0,5,5> in pixels, lies wholly outside the 64x48 frame");
}
GST_END_TEST

void
add_matching_tests (TCase *tests)
{
  tcase_add_loop_test (
      tests, labels_match_whatever_their_case_and_spaces, 0, N_FILTERS * G_N_ELEMENTS (labels));
  tcase_add_loop_test (tests, odd_corners_are_put_right, 0, N_FILTERS * G_N_ELEMENTS (odd_boxes));
  tcase_add_loop_test (
      tests, numbers_up_to_one_are_fractions, 0, N_FILTERS * G_N_ELEMENTS (fractions));
  tcase_add_loop_test (
      tests, a_box_that_mixes_fractions_and_pixels_hides_the_frame, 0, 2 * N_FILTERS);
  tcase_add_loop_test (tests, a_roi_type_that_has_swallowed_a_setting_hides_the_frame, 0, 2);
  tcase_add_test (tests, only_a_stated_low_confidence_is_ignored);
  tcase_add_loop_test (tests, a_rotated_box_is_covered, 0, N_FILTERS);
  tcase_add_loop_test (
      tests, the_label_in_extra_data_matches_and_so_does_the_type, 0, N_FILTERS * 3);
#ifdef HAVE_ANALYTICS
  tcase_add_loop_test (tests, analytics_detections_count_like_roi_metas, 0, N_FILTERS * 2);
  tcase_add_test (tests, analytics_detections_state_their_confidence);
#endif
  tcase_add_loop_test (
      tests, silence_is_reported_once_after_ten_seconds, 0, N_FILTERS * G_N_ELEMENTS (silences));
  tcase_add_loop_test (tests, a_short_stream_reports_silence_at_its_end, 0, G_N_ELEMENTS (endings));
  tcase_add_loop_test (tests, a_new_roi_type_is_watched_anew, 0, N_FILTERS);
  tcase_add_loop_test (tests, matches_that_stop_after_new_caps_are_reported, 0, N_FILTERS * 2);
  tcase_add_loop_test (tests, an_inspected_stream_may_be_empty_but_not_mislabelled, 0, N_FILTERS);
  tcase_add_loop_test (tests, a_fixed_box_outside_the_frame_is_reported_once, 0, N_FILTERS);
}
