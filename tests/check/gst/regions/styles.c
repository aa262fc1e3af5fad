/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What cudasepredact puts in a box's place, in every format, style and shape. */
#include <math.h>

#include "tests/check/gst/regions/board.h"
#include "tests/check/support/frames.h"

#define N_STYLES 3
#define N_SEEDS 120
#define WIDE 480
#define TALL 200
#define WIDE_CAPS "video/x-raw,format=GRAY8,width=480,height=200,framerate=25/1"

static const char *const styles[N_STYLES] = { "blur", "pixelate", "solid" };

static GstBuffer *
redact (const char *caps, GstBuffer *input, const char *style, const char *settings)
{
  g_autofree char *description = g_strdup_printf ("cudasepredact style=%s %s", style, settings);

  return filter_alone (description, caps, input);
}

static guint8
level_at (GstBuffer *buffer, int width, int x, int y)
{
  guint8 level = 0;

  gst_buffer_extract (buffer, y * GST_ROUND_UP_4 (width) + x, &level, 1);
  return level;
}

/* Neighbours of noise differ by a third of full scale on average. */
static void
assert_noise_is_gone (const SepSamples *before, const SepSamples *after, Box box)
{
  double roughness = 0;

  for (int y = 0; y < before->height; y++) {
    for (int x = 0; x < before->width; x++) {
      const int level = sep_samples_get (after, x, y);

      if (!box_contains (box, x, y) && level != sep_samples_get (before, x, y))
        fail ("Sample %d,%d has changed", x, y);
      if (box_contains (box, x, y) && x > box.x)
        roughness += ABS (level - sep_samples_get (after, x - 1, y));
    }
  }
  fail_unless (roughness <= 0.03 * after->max_level * box.width * box.height);
}

GST_START_TEST (every_format_loses_its_colours_and_its_alpha)
{
  const char *style = styles[__i__ % N_STYLES];
  g_autofree char *caps = g_strdup_printf ("video/x-raw,format=%s,width=67,height=49",
      gst_video_format_to_string (sep_test_formats[__i__ / N_STYLES]));
  GstVideoInfo info = parse_info (caps);
  g_autoptr (GstBuffer) input = with_box (random_frame (caps, 1), "face", (Box){ 12, 8, 40, 32 });
  g_autoptr (GstBuffer) output = redact (caps, input, style, "margin=0 strength=1");
  g_autoptr (GstBuffer) on_cpu = redact (caps, input, style, "margin=0 strength=1 backend=cpu");
  GstVideoFrame frames[2];

  fail_unless (same_picture (caps, output, on_cpu), "%s", caps);
  fail_unless (gst_video_frame_map (&frames[0], &info, input, GST_MAP_READ));
  fail_unless (gst_video_frame_map (&frames[1], &info, output, GST_MAP_READ));
  for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (&info); c++) {
    const SepSamples before = sep_test_get_samples (&frames[0], c);
    const SepSamples after = sep_test_get_samples (&frames[1], c);
    const guint across = info.finfo->w_sub[c];
    const guint down = info.finfo->h_sub[c];

    assert_noise_is_gone (
        &before, &after, (Box){ 12 >> across, 8 >> down, 40 >> across, 32 >> down });
  }
  gst_video_frame_unmap (&frames[0]);
  gst_video_frame_unmap (&frames[1]);
}
GST_END_TEST

/* The levels are those of the standards' colour bars, or follow from their formulas. */
static const struct {
  const char *format, *settings;
  int levels[3];
} colours[] = {
  { "NV12,colorimetry=bt709", "", { 16, 128, 128 } },
  { "NV12,colorimetry=bt709", "color=0xff0000", { 63, 102, 240 } },
  { "YV12,colorimetry=bt601", "color=0x80ff0000", { 81, 90, 240 } },
  { "YUY2,colorimetry=(string)1:4:0:0", "color=0xff0000", { 76, 85, 255 } },
  { "P010_10LE,colorimetry=bt2020", "color=0xff0000", { 294, 387, 960 } },
  { "Y444_16LE,colorimetry=bt709", "color=0xffffff", { 235 << 8, 128 << 8, 128 << 8 } },
  { "GRAY8", "color=0x808080", { 128 } },
  { "GRAY16_LE", "color=0xffffff", { 65535 } },
  { "BGRA", "color=0x123456", { 0x12, 0x34, 0x56 } },
  { "GBR", "color=0x123456", { 0x12, 0x34, 0x56 } },
  { "RGBA64_LE", "color=0x1234ff", { 0x1212, 0x3434, 0xFFFF } },
};

GST_START_TEST (solid_is_the_colour_in_the_caps_colorimetry)
{
  g_autofree char *caps =
      g_strdup_printf ("video/x-raw,width=16,height=16,format=%s", colours[__i__].format);
  GstVideoInfo info = parse_info (caps);
  g_autoptr (GstBuffer) input = with_box (random_frame (caps, 1), "face", (Box){ 0, 0, 16, 16 });
  g_autoptr (GstBuffer) output = redact (caps, input, "solid", colours[__i__].settings);
  GstVideoFrame frame;

  fail_unless (gst_video_frame_map (&frame, &info, output, GST_MAP_READ));
  for (guint c = 0; c < MIN (GST_VIDEO_INFO_N_COMPONENTS (&info), 3); c++) {
    const SepSamples samples = sep_test_get_samples (&frame, c);

    assert_equals_int (sep_samples_get (&samples, 3, 5), colours[__i__].levels[c]);
  }
  gst_video_frame_unmap (&frame);
}
GST_END_TEST

/* A frame whose rows are all alike, with a box of 400 by 100 in its middle. */
static GstBuffer *
make_wide_frame (gboolean is_step)
{
  guint8 *pixels = g_malloc (WIDE * TALL);

  for (int i = 0; i < WIDE * TALL; i++)
    pixels[i] = is_step ? (i % WIDE >= WIDE / 2) * 255 : i % WIDE / 2;
  return with_box (gst_buffer_new_wrapped (pixels, WIDE * TALL), "face", (Box){ 40, 50, 400, 100 });
}

static const struct {
  const char *description;
  double scale;
} strengths[] = {
  { "cudasepredact", 35 },
  { "cudasepredact strength=0.1 margin=0.1", 12 },
  { "cudasepredact strength=0.05 margin=0", 8 },
  { "cudasepredact roi-type=none when-empty=hide", 50 },
  { "cudasepconv roi-type=face region-sigma=0.25 radius=2 sigma=24.9", 25 },
  { "cudasepconv roi-type=face region-sigma=0.25 radius=2 sigma=25", 25 },
};
#define N_REDACT_STRENGTHS 4

/* The area between a blurred step and the sharp one is sigma times the root of 2 / pi. */
GST_START_TEST (the_sigma_is_what_the_strength_asks_or_a_quarter_more)
{
  g_autoptr (GstBuffer) input = make_wide_frame (TRUE);
  g_autoptr (GstBuffer) output = filter_alone (strengths[__i__].description, WIDE_CAPS, input);
  double area = 0;

  for (int x = 0; x < WIDE; x++)
    area += ABS (level_at (output, WIDE, x, TALL / 2) - level_at (input, WIDE, x, TALL / 2));

  const double ratio = area / 255 / sqrt (2 / G_PI) / strengths[__i__].scale;

  fail_unless (ratio > 0.99 && ratio < 1.26, "The sigma is %g times the expected one", ratio);
}
GST_END_TEST

GST_START_TEST (a_cell_is_as_wide_as_the_strength_asks_and_holds_its_mean)
{
  g_autofree char *description =
      g_strconcat (strengths[__i__].description, " style=pixelate", NULL);
  g_autoptr (GstBuffer) input = make_wide_frame (FALSE);
  g_autoptr (GstBuffer) output = filter_alone (description, WIDE_CAPS, input);
  const int level = level_at (output, WIDE, WIDE / 2, TALL / 2);
  int left = WIDE / 2;
  int right = WIDE / 2;

  while (left > 0 && level_at (output, WIDE, left - 1, TALL / 2) == level)
    left--;
  while (right < WIDE - 1 && level_at (output, WIDE, right + 1, TALL / 2) == level)
    right++;
  fail_unless (right - left + 1 >= strengths[__i__].scale, "From %d to %d", left, right);
  fail_unless (right - left + 1 <= 2 * strengths[__i__].scale, "From %d to %d", left, right);
  fail_unless (fabs (level - (left + right - 1) / 4.0) <= 0.75);
}
GST_END_TEST

GST_START_TEST (an_ellipse_spares_the_corners_and_a_feather_lies_outside)
{
  g_autoptr (GstBuffer) input = with_box (board_new (BOARD_CAPS, 0), "", (Box){ 22, 19, 20, 10 });
  g_autoptr (GstBuffer) box = redact (BOARD_CAPS, input, styles[__i__], "margin=0.5");
  g_autoptr (GstBuffer) oval = redact (BOARD_CAPS, input, styles[__i__], "margin=.5 shape=ellipse");
  g_autoptr (GstBuffer) soft = redact (BOARD_CAPS, input, styles[__i__], "margin=0.5 feather=6");

  for (int y = 0; y < 48; y++) {
    for (int x = 0; x < 64; x++) {
      const double radius = hypot ((x + 0.5 - 32) / 20, (y + 0.5 - 24) / 10);

      if (radius < 0.99)
        assert_equals_int (level_at (oval, 64, x, y), level_at (box, 64, x, y));
      if (radius > 1.15)
        assert_equals_int (level_at (oval, 64, x, y), level_at (input, 64, x, y));
      if (box_contains ((Box){ 12, 14, 40, 20 }, x, y))
        assert_equals_int (level_at (soft, 64, x, y), level_at (box, 64, x, y));
      if (!box_contains ((Box){ 6, 8, 52, 32 }, x, y))
        assert_equals_int (level_at (soft, 64, x, y), level_at (input, 64, x, y));
    }
  }
  fail_unless (level_at (soft, 64, 9, 24) != level_at (input, 64, 9, 24));
  fail_unless (level_at (soft, 64, 9, 24) != level_at (soft, 64, 13, 24));
}
GST_END_TEST

/* Mostly tiny, often ordinary, and now and then absurd. */
static void
pick_span (GRand *rand, int limit, int *start, int *size)
{
  const int kind = g_rand_int_range (rand, 0, 20);

  *size = g_rand_int_range (rand, 1, kind == 0 ? G_MAXINT : kind < 10 ? 4 : 30);
  *start = g_rand_int_range (rand, 0, limit) - g_rand_int_range (rand, 0, *size);
}

GST_START_TEST (no_setting_leaves_a_detected_pixel_as_it_was)
{
  static const char caps[] = "video/x-raw,format=GRAY8,width=65,height=41";
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  g_autofree char *settings = g_strdup_printf ("shape=%s margin=%s strength=%s feather=%d",
      g_rand_boolean (rand) ? "box" : "ellipse",
      __i__ % 2       ? "0"
          : __i__ % 8 ? "0.2"
                      : "4",
      __i__ % 5 ? "0.05" : "1", __i__ % 7 < 4 ? 0 : g_rand_int_range (rand, 1, 257));
  g_autofree char *for_cpu = g_strconcat (settings, " backend=cpu", NULL);
  g_autoptr (GstBuffer) input = board_new (caps, 0);
  Box boxes[5];

  for (guint i = 0; i < G_N_ELEMENTS (boxes); i++) {
    pick_span (rand, 65, &boxes[i].x, &boxes[i].width);
    pick_span (rand, 41, &boxes[i].y, &boxes[i].height);
    with_box (input, "face", boxes[i]);
  }

  g_autoptr (GstBuffer) output = redact (caps, input, styles[__i__ % N_STYLES], settings);
  g_autoptr (GstBuffer) on_cpu = redact (caps, input, styles[__i__ % N_STYLES], for_cpu);

  fail_unless (same_picture (caps, output, on_cpu), "%s", settings);
  for (int y = 0; y < 41; y++)
    for (int x = 0; x < 65; x++)
      for (guint i = 0; i < G_N_ELEMENTS (boxes); i++)
        if (box_contains (boxes[i], x, y) &&
            ABS (level_at (output, GST_ROUND_UP_4 (65), x, y) -
                level_at (input, GST_ROUND_UP_4 (65), x, y)) < LEAST_CHANGE)
          fail ("Pixel %d,%d shows under %s %s", x, y, styles[__i__ % N_STYLES], settings);
}
GST_END_TEST

GST_START_TEST (every_setting_of_the_look_applies_from_the_next_frame)
{
  static const char *const steps[][2] = { { "strength", "0.7" }, { "margin", "0.4" },
    { "style", "pixelate" }, { "style", "solid" }, { "color", "0x808080" }, { "shape", "ellipse" },
    { "feather", "4" }, { "regions", "<<0,0,5,5>>" } };
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact max-in-flight=1", BOARD_CAPS);
  g_autoptr (GstBuffer) input = with_box (random_frame (BOARD_CAPS, 1), "", (Box){ 20, 9, 24, 24 });

  assert_settings_apply_at_once (harness, BOARD_CAPS, input, steps, G_N_ELEMENTS (steps));
}
GST_END_TEST

void
add_style_tests (TCase *tests)
{
  int n_formats = 0;

  while (sep_test_formats[n_formats] != GST_VIDEO_FORMAT_UNKNOWN)
    n_formats++;
  tcase_add_loop_test (
      tests, every_format_loses_its_colours_and_its_alpha, 0, n_formats * N_STYLES);
  tcase_add_loop_test (
      tests, solid_is_the_colour_in_the_caps_colorimetry, 0, G_N_ELEMENTS (colours));
  tcase_add_loop_test (
      tests, the_sigma_is_what_the_strength_asks_or_a_quarter_more, 0, G_N_ELEMENTS (strengths));
  tcase_add_loop_test (
      tests, a_cell_is_as_wide_as_the_strength_asks_and_holds_its_mean, 0, N_REDACT_STRENGTHS);
  tcase_add_loop_test (
      tests, an_ellipse_spares_the_corners_and_a_feather_lies_outside, 0, N_STYLES);
  tcase_add_loop_test (
      tests, no_setting_leaves_a_detected_pixel_as_it_was, 0, test_repeats (N_SEEDS));
  tcase_add_test (tests, every_setting_of_the_look_applies_from_the_next_frame);
}
