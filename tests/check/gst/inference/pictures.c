/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whatever a frame's format, the models get the upright RGB picture. */
#include <math.h>

#include "gst/inference/gstcudaseppicture.h"
#include "tests/check/gst/inference/stage.h"
#include "tests/check/support/frames.h"

/* Smooth, so that it survives subsampled chroma. */
static Canvas
paint_colours (int width, int height, gboolean gray)
{
  const Canvas canvas = canvas_new (width, height, 0, 0);

  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      for (int c = 0; c < 3; c++)
        canvas.pixels[y * width + x][c] =
            (guint8) (135 + 100 * sin (x / 60.0 + y / 75.0 + (gray ? 0 : 2 * c)));
  return canvas;
}

static float *
read_part (const SepPicture *picture, const SepView *view, SepRect part)
{
  const int n = part.width * part.height;
  float *rgb = g_new (float, 3 * n);

  sep_picture_read (
      picture, view, part, &(SepPlanes){ { rgb, rgb + n, rgb + 2 * n }, part.width, 255, 1 });
  return rgb;
}

/* Consumes the frame. */
static void
assert_reads_as (GstBuffer *frame, const char *caps, const Canvas *expected, double tolerance)
{
  const GstVideoInfo info = parse_info (caps);
  const int n = expected->width * expected->height;
  GstCudaSepPicture input = { 0 };

  fail_unless (gst_cuda_sep_picture_map (&input, frame, &info, SEP_ORIENTATION_AS_STORED, NULL));

  const SepView view = sep_picture_get_view (&input.picture, SEP_ORIENTATION_AS_STORED);

  fail_unless (view.width == expected->width && view.height == expected->height, "%s", caps);

  g_autofree float *rgb =
      read_part (&input.picture, &view, (SepRect){ 0, 0, view.width, view.height });

  for (int i = 0; i < 3 * n; i++) {
    const int level = expected->pixels[i % n][i / n];

    if (!(fabsf (rgb[i] - level) <= tolerance))
      fail ("%s: sample %d is %f, not %d", caps, i, rgb[i], level);
  }
  gst_cuda_sep_mapping_clear (&input.mapping);
}

GST_START_TEST (test_every_format_gives_the_same_picture)
{
  for (const GstVideoFormat *format = sep_test_formats; *format; format++) {
    const GstVideoFormatInfo *finfo = gst_video_format_get_info (*format);
    /* GStreamer swaps U and V in the last column of these two, at odd widths. */
    const int width =
        *format == GST_VIDEO_FORMAT_NV61 || *format == GST_VIDEO_FORMAT_VYUY ? 132 : 131;
    g_auto (Canvas) canvas = paint_colours (width, 77, GST_VIDEO_FORMAT_INFO_IS_GRAY (finfo));
    g_autofree char *more = g_strconcat ("format=", finfo->name, NULL);
    g_autofree char *caps = canvas_get_caps (&canvas, more);

    /* GStreamer's converter rounds coarsely, and places subsampled chroma in its own way. */
    assert_reads_as (canvas_to_frame (&canvas, caps, 0), caps, &canvas,
        4 + 2 * ((1 << finfo->w_sub[1]) + (1 << finfo->h_sub[1]) - 2));
  }
}
GST_END_TEST

GST_START_TEST (test_matrix_range_aspect_and_fields_are_honoured)
{
  static const char *const variants[] = {
    "video/x-raw,format=Y444,width=128,height=80,colorimetry=bt601",
    "video/x-raw,format=Y444,width=128,height=80,colorimetry=bt709",
    "video/x-raw,format=Y444,width=128,height=80,colorimetry=(string)1:4:7:1",
    "video/x-raw,format=Y444_10LE,width=128,height=80,colorimetry=bt2020",
    "video/x-raw,format=RGB,width=96,height=80,pixel-aspect-ratio=4/3",
    "video/x-raw,format=RGB,width=128,height=60,pixel-aspect-ratio=3/4",
    "video/x-raw(format:Interlaced),format=RGB,width=128,height=80,interlace-mode=alternate",
  };
  g_auto (Canvas) canvas = paint_colours (128, 80, FALSE);

  for (guint i = 0; i < G_N_ELEMENTS (variants); i++)
    assert_reads_as (canvas_to_frame (&canvas, variants[i], 0), variants[i], &canvas, 5);
}
GST_END_TEST

GST_START_TEST (test_hdr_gives_its_standard_range_picture)
{
  g_auto (Canvas) canvas = paint_colours (128, 80, FALSE);
  g_autofree char *caps = canvas_get_caps (&canvas,
      __i__ ? "format=Y444_16LE,colorimetry=bt2100-pq" : "format=Y444_16LE,colorimetry=bt2100-hlg");

  /* A dark component beside a bright one is the small difference of two in BT.2020. */
  for (int i = 0; i < 4 * canvas.width * canvas.height; i++)
    canvas.pixels[i / 4][i % 4] = 80 + canvas.pixels[i / 4][i % 4] * 2 / 3;
  assert_reads_as (canvas_to_hdr_frame (&canvas, caps), caps, &canvas, 8);
}
GST_END_TEST

GST_START_TEST (test_a_negative_stride_and_a_crop_are_honoured)
{
  g_auto (Canvas) canvas = canvas_new (40, 30, 1, 0);
  g_auto (Canvas) part = canvas_new (33, 30, 1, 7);
  g_auto (Canvas) upside_down = canvas_store (&canvas, 6);
  g_autofree char *caps = canvas_get_caps (&part, "format=RGBx");
  GstBuffer *frame = canvas_to_frame (&upside_down, NULL, 0);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (frame);

  gst_buffer_add_video_meta_full (frame, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_RGBx, 40, 30,
      1, (gsize[4]){ 29 * 160 }, (int[4]){ -160 });
  crop->x = 7;
  crop->y = 0;
  crop->width = 33;
  crop->height = 30;
  assert_reads_as (frame, caps, &part, 0.01);
}
GST_END_TEST

/* The weight of input `i` in output `o`: their overlap, with the output at least one input wide. */
static double
get_weight (int i, int o, int n_inputs, int n_outputs)
{
  const double ratio = (double) n_inputs / n_outputs;
  const double span = fmax (ratio, 1);
  const double low = fmin (fmax ((o + 0.5) * ratio - span / 2, 0), n_inputs - span);

  return fmax (fmin (i + 1, low + span) - fmax (i, low), 0) / span;
}

static double
resample (const Canvas *canvas, const SepView *view, int x, int y)
{
  double sum = 0;

  for (int i = 0; i < canvas->width * canvas->height; i++)
    sum += canvas->pixels[i][0] * get_weight (i % canvas->width, x, canvas->width, view->width) *
        get_weight (i / canvas->width, y, canvas->height, view->height);
  return sum;
}

GST_START_TEST (test_any_part_of_any_view_is_that_of_the_upright_picture)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int trial = 0; trial < 200; trial++) {
    const int width = g_rand_int_range (random, 1, 40);
    const int height = g_rand_int_range (random, 1, 40);
    g_auto (Canvas) upright = canvas_new (width, height, trial, 0);
    g_auto (Canvas) stored = canvas_store (&upright, trial % N_ORIENTATIONS);
    g_autofree char *caps = canvas_get_caps (&stored, "format=RGBx");
    const GstVideoInfo info = parse_info (caps);
    SepView view = { 0, g_rand_int_range (random, 1, 50), g_rand_int_range (random, 1, 50) };
    SepRect part = { .x = g_rand_int_range (random, 0, view.width) };
    GstCudaSepPicture input = { 0 };

    view.orientation =
        trial % N_ORIENTATIONS >= 4 ? SEP_ORIENTATION_FLIP_X : SEP_ORIENTATION_AS_STORED;
    for (int n = trial % 4; n > 0; n--)
      view.orientation = sep_orientation_turn (view.orientation);
    part.y = g_rand_int_range (random, 0, view.height);
    part.width = g_rand_int_range (random, 1, view.width - part.x + 1);
    part.height = g_rand_int_range (random, 1, view.height - part.y + 1);
    fail_unless (gst_cuda_sep_picture_map (
        &input, canvas_to_frame (&stored, NULL, 0), &info, view.orientation, NULL));

    g_autofree float *rgb = read_part (&input.picture, &view, part);

    for (int i = 0; i < part.width * part.height; i++)
      if (!(fabs (rgb[i] -
                resample (&upright, &view, part.x + i % part.width, part.y + i / part.width)) <
              0.01))
        fail ("Trial %d differs at %d", trial, i);
    gst_cuda_sep_mapping_clear (&input.mapping);
  }
}
GST_END_TEST

void
add_picture_tests (TCase *tests)
{
  tcase_add_test (tests, test_every_format_gives_the_same_picture);
  tcase_add_test (tests, test_matrix_range_aspect_and_fields_are_honoured);
  tcase_add_loop_test (tests, test_hdr_gives_its_standard_range_picture, 0, 2);
  tcase_add_test (tests, test_a_negative_stride_and_a_crop_are_honoured);
  tcase_add_test (tests, test_any_part_of_any_view_is_that_of_the_upright_picture);
}
