/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The mask pad takes pictures as people save them. */
#include "tests/check/gst/attach/joint.h"

GST_START_TEST (test_mask_rows_may_be_padded_or_not)
{
  const int stride = __i__ ? 8 : 5;
  g_autoptr (Joint) joint = joint_new ("", "mask");
  g_auto (GstCudaSepMappedMask) mapped = { 0 };

  gst_harness_set_src_caps_str (joint->side, "video/x-raw,format=GRAY8,width=5,height=3");
  assert_equals_int (
      gst_harness_push (joint->side, gst_buffer_new_allocate (NULL, (gsize) 3 * stride, NULL)),
      GST_FLOW_OK);

  g_autoptr (GstBuffer) output = filter_frame (joint->main, numbered_frame (0));

  fail_unless (gst_cuda_sep_mask_map (output, &mapped, NULL));
  assert_equals_int (mapped.mask.width, 5);
  assert_equals_int (mapped.mask.stride, stride);
}
GST_END_TEST

/* Decoders pad their pictures, and videocrop may only say where its picture lies. */
GST_START_TEST (test_mask_is_the_picture_that_its_caps_describe)
{
  const guint x = __i__ ? 9 : 0, y = __i__ ? 6 : 0;
  g_autoptr (Joint) joint = joint_new ("", "mask");
  g_auto (GstCudaSepMappedMask) mapped = { 0 };
  GstBuffer *larger = mask_new (GST_VIDEO_FORMAT_GRAY8, 48, 32, 48 * 32, 0);

  gst_buffer_memset (larger, y * 48 + x, 255, 1);
  if (x > 0) {
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (larger);

    *crop = (GstVideoCropMeta){ crop->meta, x, y, GRAY_WIDTH, GRAY_HEIGHT };
  }
  assert_equals_int (gst_harness_push (joint->side, larger), GST_FLOW_OK);

  g_autoptr (GstBuffer) output = filter_frame (joint->main, numbered_frame (0));

  fail_unless (gst_cuda_sep_mask_map (output, &mapped, NULL));
  assert_equals_int (mapped.mask.data[0], 255);
  assert_equals_int (mapped.mask.width, GRAY_WIDTH);
  assert_equals_int (mapped.mask.height, GRAY_HEIGHT);
  assert_equals_int (mapped.mask.stride, 48);
}
GST_END_TEST

#define SIDE 16
#define ZONE_CAPS "video/x-raw,width=16,height=16,framerate=25/1,format="

/* A picture whose upper half is `inside` and whose lower half `outside`, both ARGB. */
static GstBuffer *
zone_new (guint32 inside, guint32 outside, const char *format)
{
  g_autofree char *caps = g_strconcat (ZONE_CAPS, format, NULL);
  const GstVideoInfo from = parse_info (ZONE_CAPS "ARGB");
  const GstVideoInfo to = parse_info (caps);
  GstVideoConverter *converter = gst_video_converter_new (&from, &to,
      gst_structure_new ("options", GST_VIDEO_CONVERTER_OPT_DITHER_METHOD,
          GST_TYPE_VIDEO_DITHER_METHOD, GST_VIDEO_DITHER_NONE, NULL));
  guint32 pixels[SIDE * SIDE];
  GstVideoFrame input;
  GstVideoFrame output;

  for (int i = 0; i < SIDE * SIDE; i++)
    pixels[i] = GUINT32_TO_BE (i < SIDE * SIDE / 2 ? inside : outside);

  g_autoptr (GstBuffer) drawn = gst_buffer_new_memdup (pixels, sizeof pixels);
  GstBuffer *zone = gst_buffer_new_allocate (NULL, to.size, NULL);

  fail_unless (gst_video_frame_map (&input, &from, drawn, GST_MAP_READ));
  fail_unless (gst_video_frame_map (&output, &to, zone, GST_MAP_WRITE));
  gst_video_converter_frame (converter, &input, &output);
  gst_video_frame_unmap (&input);
  gst_video_frame_unmap (&output);
  gst_video_converter_free (converter);
  return zone;
}

/* The next frame's mask must have these levels in its first and last rows. */
static void
assert_levels (Joint *joint, GstBuffer *zone, guint number, int upper, int lower, int tolerance)
{
  g_auto (GstCudaSepMappedMask) mapped = { 0 };

  GST_BUFFER_PTS (zone) = number * FRAME_DURATION;
  assert_equals_int (gst_harness_push (joint->side, zone), GST_FLOW_OK);

  g_autoptr (GstBuffer) output = filter_frame (joint->main, numbered_frame (number));

  fail_unless (gst_cuda_sep_mask_map_for_hiding (output, &mapped, NULL));
  for (int x = 0; x < SIDE; x++) {
    ck_assert_int_le (abs (mapped.mask.data[x] - upper), tolerance);
    ck_assert_int_le (
        abs (mapped.mask.data[(SIDE - 1) * mapped.mask.stride + x] - lower), tolerance);
  }
}

static const struct {
  const char *format;
  guint32 inside, outside;
  int tolerance;
} zones[] = {
  { "RGB", 0xFFFF0000, 0xFF000000, 0 },
  { "BGRx", 0xFF0000FF, 0xFF000000, 0 },
  { "RGBA", 0xFF00FF00, 0xFF000000, 0 },
  { "RGBA", 0xFF000000, 0x00000000, 0 }, /* black on transparent */
  { "RGBA", 0xFFFFFFFF, 0x00FFFFFF, 0 }, /* white, with its shape in alpha */
  { "ARGB64", 0xFF000000, 0x00FFFFFF, 0 },
  { "A420", 0xFF000000, 0x00FFFFFF, 0 },
  { "GRAY16_BE", 0xFFFFFFFF, 0xFF000000, 1 },
  { "GRAY8,colorimetry=2:4:0:0", 0xFFFFFFFF, 0xFF000000, 0 },
  { "I420,colorimetry=bt709", 0xFFFFFFFF, 0xFF000000, 0 }, /* a matte from H.264 */
  { "I420,colorimetry=1:4:0:0", 0xFFFFFFFF, 0xFF000000, 0 }, /* and from JPEG */
  { "NV12", 0xFFFF0000, 0xFF000000, 3 },
  { "P010_10LE", 0xFFFFFFFF, 0xFF000000, 0 },
};

GST_START_TEST (test_zone_is_wholly_inside_however_it_was_drawn)
{
  g_autoptr (Joint) joint = joint_new ("", "mask");
  g_autofree char *caps = g_strconcat (ZONE_CAPS, zones[__i__].format, NULL);

  gst_harness_set_src_caps_str (joint->side, caps);
  assert_levels (joint, zone_new (zones[__i__].inside, zones[__i__].outside, zones[__i__].format),
      0, 255, 0, zones[__i__].tolerance);
}
GST_END_TEST

GST_START_TEST (test_alpha_stays_the_mask_for_the_rest_of_its_stream)
{
  g_autoptr (Joint) joint = joint_new ("", "mask");

  gst_harness_set_src_caps_str (joint->side, ZONE_CAPS "RGBA");
  assert_levels (joint, zone_new (0xFF804020, 0xFF000000, "RGBA"), 0, 128, 0, 0);
  assert_levels (joint, zone_new (0xFF000000, 0x40FFFFFF, "RGBA"), 1, 255, 64, 0);
  assert_levels (joint, zone_new (0xFF804020, 0xFF000000, "RGBA"), 2, 255, 255, 0);
  fail_unless (gst_harness_push_event (joint->side, gst_event_new_stream_start ("second")));
  assert_levels (joint, zone_new (0xFF804020, 0xFF000000, "RGBA"), 3, 128, 0, 0);
}
GST_END_TEST

GST_START_TEST (test_buffer_without_its_picture_is_a_mask_that_filters_refuse)
{
  g_autoptr (Joint) joint = joint_new ("", "mask");
  g_auto (GstCudaSepMappedMask) mapped = { 0 };
  g_autoptr (GError) error = NULL;

  gst_harness_set_src_caps_str (joint->side, ZONE_CAPS "RGBA");
  assert_equals_int (gst_harness_push (joint->side, numbered_frame (0)), GST_FLOW_OK);

  g_autoptr (GstBuffer) output = filter_frame (joint->main, numbered_frame (0));

  fail_if (gst_cuda_sep_mask_map (output, &mapped, &error));
  fail_unless (strstr (error->message, "too short"), "%s", error->message);
}
GST_END_TEST

GST_START_TEST (test_earlier_mask_does_not_stand_in_for_an_ended_or_released_branch)
{
  g_autoptr (Joint) joint = joint_new ("", "mask");
  g_autoptr (GstBuffer) earlier = mask_new (GST_VIDEO_FORMAT_GRAY8, 4, 4, 16, 7);
  GstBuffer *frame = numbered_frame (0);

  if (__i__)
    gst_harness_teardown (g_steal_pointer (&joint->side));
  else
    push_eos (joint->side);
  gst_cuda_sep_mask_attach (frame, earlier);
  assert_equals_int (gst_harness_push (joint->main, frame), GST_FLOW_OK);
  joint_expect (joint, 0, NOTHING);
}
GST_END_TEST

void
add_mask_tests (TCase *tests)
{
  tcase_add_loop_test (
      tests, test_earlier_mask_does_not_stand_in_for_an_ended_or_released_branch, 0, 2);
  tcase_add_loop_test (tests, test_mask_rows_may_be_padded_or_not, 0, 2);
  tcase_add_loop_test (tests, test_mask_is_the_picture_that_its_caps_describe, 0, 2);
  tcase_add_loop_test (
      tests, test_zone_is_wholly_inside_however_it_was_drawn, 0, G_N_ELEMENTS (zones));
  tcase_add_test (tests, test_alpha_stays_the_mask_for_the_rest_of_its_stream);
  tcase_add_test (tests, test_buffer_without_its_picture_is_a_mask_that_filters_refuse);
}
