/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The two metas, as applications attach them and as other elements treat them. */
#include "tests/check/gst/attach/joint.h"
#include "tests/check/support/elements.h"

GST_START_TEST (test_mask_is_attached_by_name_alone)
{
  g_autoptr (GstBuffer) mask = mask_new (GST_VIDEO_FORMAT_GRAY8, 5, 3, 15, 7);
  g_auto (GstCudaSepMappedMask) mapped = { 0 };
  GstBuffer *frame = numbered_frame (0);
  GstCustomMeta *meta = gst_buffer_add_custom_meta (frame, "GstCudaSepMaskMeta");

  gst_structure_set (gst_custom_meta_get_structure (meta), "mask", GST_TYPE_BUFFER, mask, NULL);
  fail_unless (gst_cuda_sep_mask_map (frame, &mapped, NULL));
  gst_buffer_unref (frame);
  assert_equals_int (mapped.mask.width, 5);
  assert_equals_int (mapped.mask.height, 3);
  assert_equals_int (mapped.mask.data[2 * mapped.mask.stride + 4], 7);
}
GST_END_TEST

static const struct {
  guint width, height;
  int stride;
  gsize offset, size;
  const char *fault; /* NULL for a usable mask */
} layouts[] = {
  { 5, 3, 8, 2, 23, NULL },
  { 5, 3, 8, 2, 22, "too short" },
  { 5, 3, -8, 16, 21, NULL },
  { 5, 3, -8, 15, 21, "too short" },
  { 5, 3, 5, G_MAXSIZE, 15, "too short" },
  { 5, 3, G_MAXINT, 0, 15, "too short" },
  { 5, 3, 4, 0, 15, "stride" },
  { 1, 1, 0, 0, 1, NULL },
  { 1, 1, 1, 0, 0, "too short" },
  { 0, 3, 4, 0, 15, "size is 0x3" },
  { 16385, 1, 16385, 0, 16385, "size is 16385x1" },
};

GST_START_TEST (test_every_row_must_lie_in_the_buffer)
{
  g_autoptr (GstBuffer) mask = mask_new (
      GST_VIDEO_FORMAT_GRAY8, layouts[__i__].width, layouts[__i__].height, layouts[__i__].size, 9);
  g_autoptr (GstBuffer) frame = numbered_frame (0);
  g_auto (GstCudaSepMappedMask) mapped = { 0 };
  g_autoptr (GError) error = NULL;
  GstVideoMeta *layout = gst_buffer_get_video_meta (mask);

  layout->stride[0] = layouts[__i__].stride;
  layout->offset[0] = layouts[__i__].offset;
  gst_cuda_sep_mask_attach (frame, mask);
  assert_equals_int (gst_cuda_sep_mask_map (frame, &mapped, &error), !layouts[__i__].fault);
  if (layouts[__i__].fault) {
    fail_unless (strstr (error->message, layouts[__i__].fault), "%s", error->message);
    fail_unless (mapped.mask.data == NULL);
  }
  for (int y = 0; y < mapped.mask.height; y++)
    for (int x = 0; x < mapped.mask.width; x++)
      assert_equals_int (mapped.mask.data[y * mapped.mask.stride + x], 9);
}
GST_END_TEST

static const struct {
  const char *elements;
  gboolean mask_fits;
} neighbours[] = {
  { "cudasepconv backend=cpu", TRUE },
  { "cudasepdenoise backend=cpu noise=5", TRUE },
  { "videoconvert ! capsfilter caps=video/x-raw,format=RGB", TRUE },
  { "videoscale ! capsfilter caps=video/x-raw,width=64,height=48", TRUE },
  { "videoscale ! capsfilter caps=video/x-raw,width=64,height=64", TRUE },
  /* This one adds borders. */
  { "videoscale ! capsfilter caps=video/x-raw,width=64,height=64,pixel-aspect-ratio=1/1", FALSE },
  { "videoflip video-direction=horiz", FALSE },
  { "videoflip video-direction=180", FALSE },
  { "videocrop left=8", FALSE },
};

GST_START_TEST (test_mask_lasts_only_while_it_fits_the_picture)
{
  g_autoptr (GstHarness) harness = gst_harness_new_parse (neighbours[__i__].elements);
  g_autoptr (GstBuffer) mask = mask_new (GST_VIDEO_FORMAT_GRAY8, 5, 3, 15, 7);
  GstBuffer *frame = numbered_frame (0);

  gst_harness_set_src_caps_str (harness, GRAY_CAPS ",pixel-aspect-ratio=1/1");
  gst_cuda_sep_mask_attach (frame, mask);
  gst_cuda_sep_mark_boxes_unknown (frame);

  g_autoptr (GstBuffer) output = filter_frame (harness, frame);
  const int attached = number_attached (output, "mask");

  fail_unless (attached == (neighbours[__i__].mask_fits ? 7 : NOTHING), "%s gave %d",
      neighbours[__i__].elements, attached);
  fail_unless (gst_cuda_sep_boxes_are_unknown (output));
}
GST_END_TEST

void
add_meta_tests (TCase *tests)
{
  tcase_add_test (tests, test_mask_is_attached_by_name_alone);
  tcase_add_loop_test (tests, test_every_row_must_lie_in_the_buffer, 0, G_N_ELEMENTS (layouts));
  for (int i = 0; i < (int) G_N_ELEMENTS (neighbours); i++) {
    g_auto (GStrv) words = g_strsplit (neighbours[i].elements, " ", 2);

    if (sep_test_has_elements (words[0]))
      tcase_add_loop_test (tests, test_mask_lasts_only_while_it_fits_the_picture, i, i + 1);
  }
}
