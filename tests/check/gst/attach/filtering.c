/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Masks and boxes from a side branch, down to the pixels that the filters make of them. */
#include "tests/check/gst/attach/joint.h"
#include "tests/check/support/frames.h"
#include "tests/check/support/reference.h"

static const char *const areas[] = { "inside", "outside" };

static const struct {
  GstVideoFormat format;
  guint width, height;
  gsize size;
  const char *fault;
} bad_masks[] = {
  { GST_VIDEO_FORMAT_GRAY16_LE, 8, 8, 128, "format is GRAY16_LE" },
  { GST_VIDEO_FORMAT_GRAY8, 0, 0, 64, "size is 0x0" },
  { GST_VIDEO_FORMAT_GRAY8, 8, 8, 63, "too short" },
  { GST_VIDEO_FORMAT_GRAY8, 8, 8, 0, "too short" },
};

/* The mask's level would leave the whole frame sharp, were it used. */
GST_START_TEST (test_bad_mask_is_named_once_and_the_frame_filtered_whole)
{
  const guint bad = __i__ / 2;
  const gboolean outside = __i__ % 2;
  g_autofree char *description = g_strconcat ("cudasepconv mask=true area=", areas[outside], NULL);
  g_autoptr (GstHarness) harness = harness_new (description, GRAY_CAPS);
  g_autoptr (GstBuffer) mask = mask_new (bad_masks[bad].format, bad_masks[bad].width,
      bad_masks[bad].height, bad_masks[bad].size, outside ? 255 : 0);

  for (guint i = 0; i < 3; i++) {
    GstBuffer *frame = numbered_frame (i);

    gst_cuda_sep_mask_attach (frame, mask);
    assert_numbered (filter_frame (harness, frame), i);
  }
  assert_one_message (harness->element, GST_MESSAGE_WARNING, bad_masks[bad].fault);
}
GST_END_TEST

/* After ten seconds or at the end, whichever comes first; never once a mask has arrived. */
GST_START_TEST (test_masks_that_never_come_are_reported_once)
{
  const gboolean waits = __i__ & 1, has_mask = __i__ & 2;
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv mask=true", GRAY_CAPS);
  g_autoptr (GstBuffer) mask = mask_new (GST_VIDEO_FORMAT_GRAY8, 8, 8, 64, 255);

  for (guint i = 0; i < 4; i++) {
    GstBuffer *frame = numbered_frame (i);

    GST_BUFFER_PTS (frame) = i * (waits ? 6 * GST_SECOND : MS (40));
    if (has_mask && i == 1)
      gst_cuda_sep_mask_attach (frame, mask);
    gst_buffer_unref (filter_frame (harness, frame));
  }
  if (!waits)
    fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));
  if (has_mask)
    assert_no_message (harness->element);
  else
    assert_one_message (harness->element, GST_MESSAGE_WARNING, "No mask has arrived");
}
GST_END_TEST

/* What comes out of cudasepattach and then this filter, for the next frame. */
static GstBuffer *
filter_next (Joint *joint, GstHarness *filter)
{
  return filter_frame (filter, gst_harness_pull (joint->main));
}

static const struct {
  const char *side_pad, *filter;
} consumers[] = {
  { "mask", "cudasepconv mask=true area=inside" },
  { "mask", "cudasepconv mask=true area=outside" },
  { "boxes", "cudasepconv roi-type=face" },
  { "boxes", "cudasepconv roi-type=face area=outside" },
};

GST_START_TEST (test_frame_that_nothing_serves_is_filtered_whole)
{
  g_autoptr (Joint) joint = joint_new ("max-age=0", consumers[__i__].side_pad);
  g_autoptr (GstHarness) filter = harness_new (consumers[__i__].filter, GRAY_CAPS);
  g_autoptr (GstBuffer) input = numbered_frame (1);
  g_autoptr (GstBuffer) whole = expected_output ("cudasepconv", GRAY_CAPS, input);

  joint_push_side (joint, 28, MS (40), MS (40));
  fail_unless (gst_harness_push_event (joint->side, gst_event_new_gap (MS (80), MS (40))));
  push_numbered (joint->main, 0, 3);
  assert_numbered (filter_next (joint, filter), 0);

  g_autoptr (GstBuffer) served = filter_next (joint, filter);

  fail_if (same_picture (GRAY_CAPS, served, whole));
  assert_numbered (filter_next (joint, filter), 2);
}
GST_END_TEST

GST_START_TEST (test_redact_hides_all_of_a_frame_whose_branch_is_late)
{
  g_autoptr (Joint) joint = joint_new ("", "boxes");
  g_autoptr (GstHarness) filter = harness_new ("cudasepredact style=solid", GRAY_CAPS);
  g_autoptr (GstBuffer) black = side_buffer_new (0, 0, 0);

  joint_push_side (joint, 10, MS (40), MS (40));
  push_numbered (joint->main, 0, 1);

  g_autoptr (GstBuffer) output = filter_next (joint, filter);

  fail_unless (same_picture (GRAY_CAPS, output, black));
}
GST_END_TEST

static const struct {
  int width, height;
  SepPattern pattern;
} masks[] = {
  { 75, 45, SEP_PATTERN_STEP },
  { 1, 1, SEP_PATTERN_NOISE },
  { 2, 3, SEP_PATTERN_EXTREMES },
  { 37, 23, SEP_PATTERN_NOISE },
  { 37, 23, SEP_PATTERN_NOISE },
  { 101, 67, SEP_PATTERN_BLOCKS },
};

/* Each frame has another mask, and all are pushed before the first is pulled. */
GST_START_TEST (test_changing_masks_give_the_formulas)
{
  static const char caps[] = "video/x-raw,format=NV12,width=75,height=45,framerate=25/1";
  const GstVideoInfo info = parse_info (caps);
  const gboolean outside = __i__ % 2;
  const int sigma = __i__ / 2 ? 25 : 2;
  g_autofree char *description =
      g_strdup_printf ("cudasepconv mask=true area=%s sigma=%d", areas[outside], sigma);
  g_autoptr (Joint) joint = joint_new ("max-age=0", "mask");
  g_autoptr (GstHarness) filter = harness_new (description, caps);
  g_autoptr (GstBuffer) input = random_frame (caps, 1);
  g_autoptr (GstBufferList) sent = gst_buffer_list_new ();

  gst_harness_set_src_caps_str (joint->main, caps);
  for (guint i = 0; i < G_N_ELEMENTS (masks); i++) {
    g_autofree char *mask_caps =
        g_strdup_printf ("video/x-raw,format=GRAY8,width=%d,height=%d,framerate=25/1",
            masks[i].width, masks[i].height);
    const GstVideoInfo mask_info = parse_info (mask_caps);
    GstBuffer *mask = sep_test_buffer_new (&mask_info, masks[i].pattern, i);
    GstBuffer *frame = gst_buffer_copy (input);

    GST_BUFFER_PTS (mask) = GST_BUFFER_PTS (frame) = i * FRAME_DURATION;
    gst_buffer_list_add (sent, gst_buffer_copy_deep (mask));
    gst_harness_set_src_caps_str (joint->side, mask_caps);
    assert_equals_int (gst_harness_push (joint->side, mask), GST_FLOW_OK);
    assert_equals_int (gst_harness_push (filter, filter_frame (joint->main, frame)), GST_FLOW_OK);
  }

  for (guint i = 0; i < G_N_ELEMENTS (masks); i++) {
    g_autoptr (GstBuffer) output = gst_harness_pull (filter);
    SepConvSettings settings = sep_reference_settings (sigma);
    g_autofree guint8 *levels = NULL;
    gsize size = 0;

    gst_buffer_extract_dup (
        gst_buffer_list_get (sent, i), 0, G_MAXSIZE, (gpointer *) &levels, &size);
    settings.area = outside ? SEP_AREA_OUTSIDE : SEP_AREA_INSIDE;
    settings.mask =
        (SepMask){ levels, GST_ROUND_UP_4 (masks[i].width), masks[i].width, masks[i].height };

    g_autofree char *fault = sep_reference_check_buffers (&settings, &info, input, output);

    fail_unless (fault == NULL, "%s, mask %u: %s", description, i, fault);
  }
}
GST_END_TEST

#define SCENE_SIDE 96
#define SCENE_CAPS "width=96,height=96,framerate=25/1"

/* Whether a sample lies in the scene's middle third. */
static gboolean
is_in_subject (int x, int y, const SepSamples *samples)
{
  const int column = x * SCENE_SIDE / samples->width;
  const int row = y * SCENE_SIDE / samples->height;

  return MIN (column, row) >= SCENE_SIDE / 3 && MAX (column, row) < 2 * SCENE_SIDE / 3;
}

/* Levels are for 8 bits. */
static GstBuffer *
scene_new (const char *caps, const int *subject, const int *background)
{
  const GstVideoInfo info = parse_info (caps);
  GstBuffer *buffer = sep_test_buffer_new (&info, SEP_PATTERN_FLAT, 0);
  GstVideoFrame frame;

  fail_unless (gst_video_frame_map (&frame, &info, buffer, GST_MAP_WRITE));
  for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (&info); c++) {
    const SepSamples samples = sep_test_get_samples (&frame, c);

    for (int y = 0; y < samples.height; y++)
      for (int x = 0; x < samples.width; x++)
        sep_samples_set (&samples, x, y,
            (is_in_subject (x, y, &samples) ? subject : background)[c] * samples.max_level / 255);
  }
  gst_video_frame_unmap (&frame);
  return buffer;
}

static int
largest_difference (const char *caps, GstBuffer *a, GstBuffer *b)
{
  const GstVideoInfo info = parse_info (caps);
  GstVideoFrame frames[2];
  int largest = 0;

  fail_unless (gst_video_frame_map (&frames[0], &info, a, GST_MAP_READ));
  fail_unless (gst_video_frame_map (&frames[1], &info, b, GST_MAP_READ));
  for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (&info); c++) {
    const SepSamples first = sep_test_get_samples (&frames[0], c);
    const SepSamples second = sep_test_get_samples (&frames[1], c);

    for (int y = 0; y < first.height; y++)
      for (int x = 0; x < first.width; x++)
        largest =
            MAX (largest, abs (sep_samples_get (&first, x, y) - sep_samples_get (&second, x, y)));
  }
  gst_video_frame_unmap (&frames[0]);
  gst_video_frame_unmap (&frames[1]);
  return largest;
}

static const struct {
  const char *format;
  int red[4], green[4];
} scenes[] = {
  { "RGBA", { 255, 0, 0, 255 }, { 0, 255, 0, 255 } },
  { "NV12", { 81, 90, 240 }, { 145, 54, 34 } },
  { "YUY2", { 81, 90, 240 }, { 145, 54, 34 } },
  { "P010_10LE", { 81, 90, 240 }, { 145, 54, 34 } },
};

/* A blur of the green alone is green, so the picture must stay as it is. Sigma 3 is filtered
 * directly, and 25 at a lower rate. */
GST_START_TEST (test_red_subject_lends_the_green_background_no_red)
{
  static const char mask_caps[] = "video/x-raw,format=GRAY8," SCENE_CAPS;
  const guint scene = __i__ / 2;
  g_autofree char *caps =
      g_strdup_printf ("video/x-raw,format=%s," SCENE_CAPS, scenes[scene].format);
  g_autofree char *description =
      g_strdup_printf ("cudasepconv mask=true area=outside sigma=%d", __i__ % 2 ? 25 : 3);
  g_autoptr (Joint) joint = joint_new ("", "mask");
  g_autoptr (GstHarness) filter = harness_new (description, caps);
  g_autoptr (GstBuffer) input = scene_new (caps, scenes[scene].red, scenes[scene].green);

  gst_harness_set_src_caps_str (joint->main, caps);
  gst_harness_set_src_caps_str (joint->side, mask_caps);
  assert_equals_int (
      gst_harness_push (joint->side, scene_new (mask_caps, (int[4]){ 255 }, (int[4]){ 0 })),
      GST_FLOW_OK);
  assert_equals_int (gst_harness_push (joint->main, gst_buffer_ref (input)), GST_FLOW_OK);

  g_autoptr (GstBuffer) output = filter_next (joint, filter);

  ck_assert_int_le (largest_difference (caps, output, input), 1);
  assert_equals_uint64 (get_count (filter->element, "frames"), 1);

  /* The same mask the other way round blurs the subject, which then does take on green. */
  gst_util_set_object_arg (G_OBJECT (filter->element), "area", "inside");

  g_autoptr (GstBuffer) inverse = filter_frame (filter, gst_buffer_ref (output));

  ck_assert_int_gt (largest_difference (caps, inverse, input), 50);
}
GST_END_TEST

void
add_filtering_tests (TCase *tests)
{
  tcase_add_loop_test (tests, test_bad_mask_is_named_once_and_the_frame_filtered_whole, 0,
      2 * G_N_ELEMENTS (bad_masks));
  tcase_add_loop_test (
      tests, test_frame_that_nothing_serves_is_filtered_whole, 0, G_N_ELEMENTS (consumers));
  tcase_add_loop_test (tests, test_masks_that_never_come_are_reported_once, 0, 4);
  tcase_add_loop_test (tests, test_changing_masks_give_the_formulas, 0, 4);
  tcase_add_test (tests, test_redact_hides_all_of_a_frame_whose_branch_is_late);
  tcase_add_loop_test (
      tests, test_red_subject_lends_the_green_background_no_red, 0, 2 * G_N_ELEMENTS (scenes));
}
