/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Buffers of every shape: odd layouts, broken ones, their metas, and those passed on. */
#include "gst/meta/gstcudasepmetas.h"
#include "gst/base/gstcudasepformat.h"
#include "tests/check/gst/fixture.h"
#include "tests/check/support/frames.h"

#define CAPS(format) "video/x-raw,format=" format ",width=17,height=13,framerate=25/1"

typedef struct {
  int padding; /* after each row */
  int gap; /* before each plane */
  gboolean bottom_up;
  int memories_per_plane; /* 0 is one for the whole frame */
  guint oversize; /* of the meta */
} Shape;

static const Shape shapes[] = {
  { .padding = 0 }, /* smaller than the caps' size */
  { .padding = 64 },
  { .padding = 3, .gap = 1 },
  { .padding = 2, .gap = 5, .bottom_up = TRUE },
  { .padding = 4, .memories_per_plane = 1 },
  { .gap = 3, .memories_per_plane = 2 },
  { .bottom_up = TRUE, .memories_per_plane = 3 },
  { .padding = 32, .oversize = 3 },
};

static const char *const shaped_caps[] = { CAPS ("GRAY8"), CAPS ("RGB"), CAPS ("RGBA"),
  CAPS ("YUY2"), CAPS ("I420"), CAPS ("NV12"), CAPS ("P010_10LE") };

static void
append_in_pieces (GstBuffer *buffer, const guint8 *bytes, gsize size, int n_pieces)
{
  for (int i = 0; i < n_pieces; i++) {
    const gsize begin = size * i / n_pieces;
    const gsize end = size * (i + 1) / n_pieces;
    GstMemory *memory = gst_allocator_alloc (NULL, end - begin, NULL);

    gst_buffer_append_memory (buffer, memory);
    gst_buffer_fill (
        buffer, gst_buffer_get_size (buffer) - memory->size, bytes + begin, memory->size);
  }
}

/* The same picture amid 0xFF, in memory that ends with its last sample. */
static GstBuffer *
reshape (const char *caps, GstBuffer *packed, const Shape *shape)
{
  const GstVideoInfo info = parse_info (caps);
  GstBuffer *buffer = gst_buffer_new ();
  gsize offsets[GST_VIDEO_MAX_PLANES] = { 0 };
  int strides[GST_VIDEO_MAX_PLANES] = { 0 };
  SepLayout layout;

  gst_cuda_sep_layout_from_info (&layout, &info);
  for (int p = 0; p < layout.n_planes; p++) {
    const int row_bytes = (int) sep_layout_row_bytes (&layout, p);
    const int pitch = row_bytes + shape->padding;
    const int last_row = shape->gap + (layout.planes[p].height - 1) * pitch;
    const int top_row = shape->bottom_up ? last_row : shape->gap;
    g_autofree guint8 *bytes = memset (g_malloc (last_row + row_bytes), 0xff, last_row + row_bytes);

    strides[p] = shape->bottom_up ? -pitch : pitch;
    offsets[p] = gst_buffer_get_size (buffer) + top_row;
    for (int y = 0; y < layout.planes[p].height; y++)
      gst_buffer_extract (
          packed, info.offset[p] + y * info.stride[p], bytes + top_row + y * strides[p], row_bytes);
    append_in_pieces (buffer, bytes, last_row + row_bytes, MAX (shape->memories_per_plane, 1));
  }
  if (shape->memories_per_plane == 0)
    gst_buffer_replace_all_memory (buffer, gst_buffer_get_all_memory (buffer));
  gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT (&info),
      info.width + shape->oversize, info.height + shape->oversize, layout.n_planes, offsets,
      strides);
  return buffer;
}

/* The idle ones must copy, because this downstream cannot read such layouts. */
static const struct {
  const char *description;
  gboolean idle;
} filters[] = {
  { "cudasepconv", FALSE },
  { "cudasepconv regions=<<3,3,6,5>>", FALSE },
  { "cudasepdenoise noise=20 temporal=0", FALSE },
  { "cudasepconv sigma=0", TRUE },
  { "cudasepdenoise noise=0", TRUE },
};

static GstBuffer *
expected_of (guint filter, const char *caps, GstBuffer *input)
{
  return filters[filter].idle ? gst_buffer_ref (input)
                              : expected_output (filters[filter].description, caps, input);
}

GST_START_TEST (the_layout_changes_nothing)
{
  const char *caps = shaped_caps[__i__];
  g_autoptr (GstBuffer) packed = random_frame (caps, __i__);

  for (guint f = 0; f < G_N_ELEMENTS (filters); f++) {
    g_autoptr (GstHarness) harness = harness_new (filters[f].description, caps);
    g_autoptr (GstBuffer) expected = expected_of (f, caps, packed);

    for (guint s = 0; s < G_N_ELEMENTS (shapes); s++) {
      g_autoptr (GstBuffer) output = filter_frame (harness, reshape (caps, packed, &shapes[s]));
      /* What an element sees that ignores the meta. */
      g_autoptr (GstBuffer) bare = gst_buffer_copy_region (output, GST_BUFFER_COPY_MEMORY, 0, -1);

      fail_unless (
          same_picture (caps, bare, expected), "%s, %s, shape %u", filters[f].description, caps, s);
    }
  }
}
GST_END_TEST

/* The picture amid noise in a larger frame, as videocrop leaves it for a reader of crop metas. */
static GstBuffer *
surround (const char *caps, GstBuffer *picture, guint x, guint y)
{
  const GstVideoInfo info = parse_info (caps);
  GstVideoInfo larger;
  GstVideoFrame from, to;

  gst_video_info_set_format (&larger, GST_VIDEO_INFO_FORMAT (&info), 40, 30);

  GstBuffer *buffer = sep_test_buffer_new (&larger, SEP_PATTERN_NOISE, 99);

  fail_unless (gst_video_frame_map (&from, &info, picture, GST_MAP_READ));
  fail_unless (gst_video_frame_map (&to, &larger, buffer, GST_MAP_WRITE));
  for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (&info); c++) {
    const SepSamples inner = sep_test_get_samples (&from, c);
    const SepSamples outer = sep_test_get_samples (&to, c);

    for (int i = 0; i < inner.width * inner.height; i++)
      sep_samples_set (&outer, (int) (x >> info.finfo->w_sub[c]) + i % inner.width,
          (int) (y >> info.finfo->h_sub[c]) + i / inner.width,
          sep_samples_get (&inner, i % inner.width, i / inner.width));
  }
  gst_video_frame_unmap (&to);
  gst_video_frame_unmap (&from);
  gst_buffer_add_video_meta (buffer, GST_VIDEO_FRAME_FLAG_NONE, larger.finfo->format, 40, 30);
  return buffer;
}

static GstBuffer *
add_crop (GstBuffer *buffer, GstVideoRectangle rectangle)
{
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

  crop->x = rectangle.x;
  crop->y = rectangle.y;
  crop->width = rectangle.w;
  crop->height = rectangle.h;
  return buffer;
}

GST_START_TEST (a_crop_meta_says_where_the_picture_is)
{
  const char *caps = shaped_caps[__i__];
  const int x = strstr (caps, "YUY2") ? 10 : 11;
  g_autoptr (GstBuffer) picture = random_frame (caps, __i__);
  g_autoptr (GstBuffer) input =
      add_crop (surround (caps, picture, x, 7), (GstVideoRectangle){ x, 7, 17, 13 });

  for (guint f = 0; f < G_N_ELEMENTS (filters); f++) {
    g_autoptr (GstHarness) harness = harness_new (filters[f].description, NULL);
    g_autoptr (GstBuffer) expected = expected_of (f, caps, picture);

    gst_harness_add_propose_allocation_meta (harness, GST_VIDEO_META_API_TYPE, NULL);
    gst_harness_set_src_caps_str (harness, caps);

    g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));

    fail_unless (same_picture (caps, output, expected), "%s, %s", filters[f].description, caps);
    fail_if (gst_buffer_get_video_crop_meta (output));
  }
}
GST_END_TEST

GST_START_TEST (a_cropped_picture_may_lie_in_a_later_memory_than_its_plane)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", GRAY_CAPS);
  GstBuffer *input = numbered_frame (1);
  const gsize above = 2 * GRAY_WIDTH;
  gpointer rows = g_malloc0 (2 * GRAY_WIDTH * GRAY_HEIGHT);

  gst_buffer_prepend_memory (
      input, gst_memory_new_wrapped (0, rows, above, 0, above, rows, g_free));
  gst_buffer_add_video_meta (
      input, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, GRAY_WIDTH, GRAY_HEIGHT + 2);
  add_crop (input, (GstVideoRectangle){ 0, 2, GRAY_WIDTH, GRAY_HEIGHT });
  assert_numbered (filter_frame (harness, input), 1);
}
GST_END_TEST

/* The first is a part of the picture. The others lie outside the buffer. */
GST_START_TEST (other_crop_metas_move_nothing_and_leave_only_if_true)
{
  static const GstVideoRectangle crops[] = { { 2, 2, 8, 8 }, { 4, 4, GRAY_WIDTH, GRAY_HEIGHT },
    { -1, -1, GRAY_WIDTH, GRAY_HEIGHT } };
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", GRAY_CAPS);

  for (guint i = 0; i < G_N_ELEMENTS (crops); i++) {
    GstBuffer *input = add_crop (numbered_frame (i), crops[i]);

    gst_buffer_add_video_meta (
        input, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, GRAY_WIDTH, GRAY_HEIGHT);

    GstBuffer *output = filter_frame (harness, input);

    assert_equals_int (gst_buffer_get_video_crop_meta (output) != NULL, i == 0);
    assert_numbered (output, i);
  }
}
GST_END_TEST

static const char *const idle_filters[] = { "cudasepconv sigma=0",
  "cudasepconv kernel-x=<0,5,0> sigma-y=0", "cudasepconv components=r+g+b",
  "cudasepconv area=inside", "cudasepconv roi-type=face", "cudasepconv regions=<<100,100,5,5>>",
  "cudasepdenoise noise=0", "cudasepdenoise components=a" };

GST_START_TEST (idle_settings_pass_the_buffer_on)
{
  g_autoptr (GstHarness) harness = harness_new (idle_filters[__i__], CAPS ("NV12"));
  g_autoptr (GstBuffer) input = random_frame (CAPS ("NV12"), 1);
  g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));

  fail_unless (output == input);
  assert_stats_string (harness->element, "method", "passthrough");
  assert_equals_uint64 (get_count (harness->element, "host-transfers"), 0);
}
GST_END_TEST

GST_START_TEST (any_layout_is_passed_on_to_a_reader_of_metas)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv sigma=0", NULL);
  g_autoptr (GstBuffer) packed = random_frame (CAPS ("I420"), 1);
  g_autoptr (GstBuffer) input = reshape (CAPS ("I420"), packed, &shapes[1]);

  gst_harness_add_propose_allocation_meta (harness, GST_VIDEO_META_API_TYPE, NULL);
  gst_harness_set_src_caps_str (harness, CAPS ("I420"));

  g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));

  fail_unless (output == input);
}
GST_END_TEST

static const struct {
  gsize size;
  GstVideoFormat format; /* of the meta; unknown is none */
  guint width;
  gsize offset;
  int stride;
  const char *complaint;
} broken[] = {
  { .size = 767, .complaint = "has 767 bytes, but its caps need 768" },
  { .size = 1, .complaint = "has 1 bytes" },
  { 768, GST_VIDEO_FORMAT_GRAY8, 32, 1, 32, "offset 1 with stride 32, reaches outside" },
  { 768, GST_VIDEO_FORMAT_GRAY8, 32, G_MAXSIZE - 8, 32, "reaches outside" },
  { 768, GST_VIDEO_FORMAT_GRAY8, 32, 0, 33, "stride 33, reaches outside" },
  { 768, GST_VIDEO_FORMAT_GRAY8, 32, 0, G_MAXINT, "reaches outside" },
  { 768, GST_VIDEO_FORMAT_GRAY8, 32, 735, -32, "stride -32, reaches outside" },
  { 768, GST_VIDEO_FORMAT_GRAY8, 32, 0, G_MININT, "reaches outside" },
  { 768, GST_VIDEO_FORMAT_GRAY8, 32, 0, 31, "stride of 31, but rows of 32" },
  { 768, GST_VIDEO_FORMAT_GRAY8, 16, 0, 32, "says GRAY8 16x24" },
  { 4096, GST_VIDEO_FORMAT_RGBA, 32, 0, 128, "says RGBA 32x24" },
};

GST_START_TEST (a_broken_buffer_is_named)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv max-in-flight=4", GRAY_CAPS);
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, broken[__i__].size, NULL);
  gsize offsets[GST_VIDEO_MAX_PLANES] = { broken[__i__].offset };
  int strides[GST_VIDEO_MAX_PLANES] = { broken[__i__].stride };

  if (broken[__i__].format != GST_VIDEO_FORMAT_UNKNOWN)
    gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, broken[__i__].format,
        broken[__i__].width, GRAY_HEIGHT, 1, offsets, strides);
  slow_down (harness);
  push_numbered (harness, 0, 3);
  assert_equals_int (gst_harness_push (harness, buffer), GST_FLOW_ERROR);
  assert_one_message (harness->element, GST_MESSAGE_ERROR, broken[__i__].complaint);
  push_numbered (harness, 3, 5);
  pull_numbered (harness, 0, 5);
}
GST_END_TEST

GST_START_TEST (buffers_without_a_frame_are_dropped_with_one_warning)
{
  static const struct {
    gsize size;
    GstBufferFlags flags;
  } lost[] = { { 0, GST_BUFFER_FLAG_CORRUPTED }, { 0, 0 }, { 100, GST_BUFFER_FLAG_CORRUPTED },
    { 767, GST_BUFFER_FLAG_GAP } };
  g_autoptr (GstHarness) harness =
      harness_new (__i__ == 0 ? "cudasepconv" : "cudasepconv max-in-flight=1", GRAY_CAPS);

  for (guint i = 0; i < G_N_ELEMENTS (lost); i++) {
    GstBuffer *buffer = gst_buffer_new_allocate (NULL, lost[i].size, NULL);
    GstBuffer *whole = numbered_frame (i);

    GST_BUFFER_FLAG_SET (buffer, lost[i].flags);
    GST_BUFFER_FLAG_SET (whole, lost[i].flags);
    assert_equals_int (gst_harness_push (harness, buffer), GST_FLOW_OK);

    GstBuffer *output = filter_frame (harness, whole);

    fail_unless (GST_BUFFER_IS_DISCONT (output));
    assert_numbered (output, i);
  }
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "holds no whole frame");
}
GST_END_TEST

GST_START_TEST (times_flags_and_metas_are_kept)
{
  static const guint8 caption[] = { 0xfc, 0x80, 0x80 };
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", GRAY_CAPS);
  g_autoptr (GstCaps) clock = gst_caps_new_empty_simple ("timestamp/x-ntp");
  g_autoptr (GstBuffer) mask = gst_buffer_new ();

  /* Enough frames for the output buffers to come round again. */
  for (guint i = 0; i < 8; i++) {
    GstBuffer *input = numbered_frame (i);

    GST_BUFFER_DTS (input) = 5;
    GST_BUFFER_OFFSET (input) = i;
    GST_BUFFER_FLAG_SET (input, GST_BUFFER_FLAG_MARKER);
    gst_buffer_add_reference_timestamp_meta (input, clock, 77, GST_CLOCK_TIME_NONE);
    gst_buffer_add_video_caption_meta (input, GST_VIDEO_CAPTION_TYPE_CEA708_RAW, caption, 3);
    gst_buffer_add_video_region_of_interest_meta (input, "face", i, 2, 3, 4);
    gst_cuda_sep_mask_attach (input, mask);
    gst_cuda_sep_mark_boxes_unknown (input);

    g_autoptr (GstBuffer) output = filter_frame (harness, input);

    assert_equals_uint64 (GST_BUFFER_PTS (output), i * FRAME_DURATION);
    assert_equals_uint64 (GST_BUFFER_DURATION (output), FRAME_DURATION);
    assert_equals_uint64 (GST_BUFFER_DTS (output), 5);
    assert_equals_uint64 (GST_BUFFER_OFFSET (output), i);
    fail_unless (GST_BUFFER_FLAG_IS_SET (output, GST_BUFFER_FLAG_MARKER));
    assert_equals_uint64 (gst_buffer_get_reference_timestamp_meta (output, clock)->timestamp, 77);
    assert_equals_int (gst_buffer_get_n_meta (output, GST_VIDEO_CAPTION_META_API_TYPE), 1);
    assert_equals_int (
        gst_buffer_get_n_meta (output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), 1);
    assert_equals_int (gst_buffer_get_video_region_of_interest_meta_id (output, 0)->x, i);
    fail_unless (gst_buffer_get_custom_meta (output, GST_CUDA_SEP_MASK_META));
    fail_unless (gst_cuda_sep_boxes_are_unknown (output));
    assert_numbered (gst_buffer_ref (output), i);
  }
}
GST_END_TEST

GST_START_TEST (mixed_video_follows_each_buffers_flag)
{
  g_autoptr (GstHarness) harness =
      harness_new ("cudasepconv max-in-flight=1", GRAY_CAPS ",interlace-mode=mixed");
  g_autoptr (GstBuffer) input = random_frame (GRAY_CAPS, 1);
  g_autoptr (GstBuffer) progressive = filter_alone ("cudasepconv", GRAY_CAPS, input);
  g_autoptr (GstBuffer) interleaved =
      filter_alone ("cudasepconv", GRAY_CAPS ",interlace-mode=interleaved", input);

  fail_if (same_picture (GRAY_CAPS, progressive, interleaved));
  for (guint i = 0; i < 4; i++) {
    GstBuffer *flagged = gst_buffer_copy (input);

    if (i % 2)
      GST_BUFFER_FLAG_SET (flagged, GST_VIDEO_BUFFER_FLAG_INTERLACED);

    g_autoptr (GstBuffer) output = filter_frame (harness, flagged);

    fail_unless (same_picture (GRAY_CAPS, output, i % 2 ? interleaved : progressive));
  }
}
GST_END_TEST

GST_START_TEST (a_single_field_gets_half_the_vertical_sigma)
{
  g_autoptr (GstBuffer) input = random_frame (GRAY_CAPS, 1);
  g_autoptr (GstBuffer) expected =
      expected_output ("cudasepconv sigma-x=3 sigma-y=1.5", GRAY_CAPS, input);
  g_autoptr (GstBuffer) output = filter_alone ("cudasepconv sigma=3",
      "video/x-raw(format:Interlaced),format=GRAY8,width=32,height=48,framerate=25/1,"
      "interlace-mode=alternate",
      input);

  assert_equals_int (gst_buffer_get_size (output), gst_buffer_get_size (input));
  fail_unless (same_picture (GRAY_CAPS, output, expected));
}
GST_END_TEST

void
add_buffer_tests (TCase *tests)
{
  tcase_add_loop_test (tests, the_layout_changes_nothing, 0, G_N_ELEMENTS (shaped_caps));
  tcase_add_loop_test (tests, a_crop_meta_says_where_the_picture_is, 0, G_N_ELEMENTS (shaped_caps));
  tcase_add_test (tests, a_cropped_picture_may_lie_in_a_later_memory_than_its_plane);
  tcase_add_test (tests, other_crop_metas_move_nothing_and_leave_only_if_true);
  tcase_add_loop_test (tests, idle_settings_pass_the_buffer_on, 0, G_N_ELEMENTS (idle_filters));
  tcase_add_test (tests, any_layout_is_passed_on_to_a_reader_of_metas);
  tcase_add_loop_test (tests, a_broken_buffer_is_named, 0, G_N_ELEMENTS (broken));
  tcase_add_loop_test (tests, buffers_without_a_frame_are_dropped_with_one_warning, 0, 2);
  tcase_add_test (tests, times_flags_and_metas_are_kept);
  tcase_add_test (tests, mixed_video_follows_each_buffers_flag);
  tcase_add_test (tests, a_single_field_gets_half_the_vertical_sigma);
}
