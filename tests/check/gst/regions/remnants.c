/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where hidden things could outlast cudasepredact: in alpha, under alpha, and in metas. */
#include "tests/check/gst/regions/board.h"
#include "tests/check/support/frames.h"

#define N_STYLES 3
#define SIDE 128

static const char *const styles[N_STYLES] = { "blur", "pixelate", "solid" };
static const char *const formats[] = { "RGBA", "ARGB", "AYUV", "A420", "GBRA_10LE", "RGBA64_LE" };

/* Opaque and of one colour left of `edge`. The rest is transparent, over noise from the seed. */
static GstBuffer *
cut_out_frame (const char *caps, int edge, guint32 seed)
{
  GstVideoInfo info = parse_info (caps);
  GstBuffer *buffer = random_frame (caps, seed);
  GstVideoFrame frame;

  fail_unless (gst_video_frame_map (&frame, &info, buffer, GST_MAP_READWRITE));
  for (guint c = 0; c < GST_VIDEO_MAX_COMPONENTS; c++) {
    const SepSamples samples = sep_test_get_samples (&frame, c);

    for (int i = 0; i < samples.width * samples.height; i++) {
      const int x = i % samples.width;
      const gboolean is_opaque = x << info.finfo->w_sub[c] < edge;

      if (c == GST_VIDEO_COMP_A)
        sep_samples_set (&samples, x, i / samples.width, is_opaque * samples.max_level);
      else if (is_opaque)
        sep_samples_set (&samples, x, i / samples.width, 200);
    }
  }
  gst_video_frame_unmap (&frame);
  return buffer;
}

/* Whoever drops the alpha, as most encoders do, would otherwise see what lay under it. */
GST_START_TEST (nothing_is_left_of_the_colours_under_transparency)
{
  g_autofree char *caps = g_strdup_printf (
      "video/x-raw,format=%s,width=%d,height=%d", formats[__i__ / N_STYLES], SIDE, SIDE);
  g_autofree char *description = g_strconcat (
      "cudasepredact regions=<<0,0,1,1>> strength=0.05 style=", styles[__i__ % N_STYLES], NULL);

  for (int edge = 0; edge <= 20; edge += 20) {
    g_autoptr (GstBuffer) input = cut_out_frame (caps, edge, 1);
    g_autoptr (GstBuffer) other_input = cut_out_frame (caps, edge, 2);
    g_autoptr (GstBuffer) output = filter_alone (description, caps, input);
    g_autoptr (GstBuffer) other_output = filter_alone (description, caps, other_input);

    fail_unless (same_picture (caps, output, other_output), "%s in %s", description, caps);
  }
}
GST_END_TEST

GST_START_TEST (a_pattern_in_alpha_alone_is_hidden)
{
  static const char caps[] = "video/x-raw,format=RGBA,width=32,height=32";
  const gboolean is_solid = g_str_equal (styles[__i__], "solid");
  g_autofree char *description = g_strconcat ("cudasepredact margin=0 style=", styles[__i__], NULL);
  g_autoptr (GstBuffer) input = with_box (random_frame (caps, 1), "text", (Box){ 8, 8, 16, 16 });

  gst_buffer_memset (input, 0, 0xFF, -1);
  for (gsize pixel = 0; pixel < 32 * 32; pixel += 2)
    gst_buffer_memset (input, 4 * pixel + 3, 0, 1);

  g_autoptr (GstBuffer) output = filter_alone (description, caps, input);

  for (gsize x = 8; x < 24; x++) {
    guint8 pixel[4];

    gst_buffer_extract (output, 4 * (16 * 32 + x), pixel, sizeof pixel);
    assert_equals_int (pixel[0], is_solid ? 0 : 255);
    fail_unless (is_solid ? pixel[3] == 255 : ABS (pixel[3] - 128) < 24, "Alpha is %d", pixel[3]);
  }
}
GST_END_TEST

static gboolean
init_meta (
    G_GNUC_UNUSED GstMeta *meta, G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED GstBuffer *buffer)
{
  return TRUE;
}

static gboolean
copy_meta (GstBuffer *to, GstMeta *meta, G_GNUC_UNUSED GstBuffer *from, G_GNUC_UNUSED GQuark type,
    G_GNUC_UNUSED gpointer data)
{
  return gst_buffer_add_meta (to, meta->info, NULL) != NULL;
}

/* A stand-in under the name that originalbuffersave registers. */
static const GstMetaInfo *
get_original_buffer_meta (void)
{
  static const char *tags[] = { NULL };
  const GstMetaInfo *info = gst_meta_get_info ("OriginalBufferMeta");

  return info ? info
              : gst_meta_register (gst_meta_api_type_register ("GstOriginalBufferMetaAPI", tags),
                    "OriginalBufferMeta", sizeof (GstMeta), init_meta, NULL, copy_meta);
}

/* With and without something to hide, and in a frame that others share or not. */
GST_START_TEST (metas_that_hold_pixels_are_dropped)
{
  const Box box = __i__ & 1 ? (Box){ 8, 8, 16, 16 } : NO_BOX;
  const GstMetaInfo *original = get_original_buffer_meta ();
  g_autoptr (GstHarness) harness = harness_new ("cudasepredact margin=0", BOARD_CAPS);
  GstBuffer *input = with_box (board_new (BOARD_CAPS, 0), "face", box);

  gst_buffer_add_meta (input, original, NULL);
  gst_buffer_add_video_codec_alpha_meta (input, gst_buffer_new ());

  g_autoptr (GstBuffer) shared = __i__ & 2 ? gst_buffer_ref (input) : NULL;
  GstBuffer *output = filter_frame (harness, input);

  fail_if (gst_buffer_get_meta (output, original->api));
  fail_if (gst_buffer_get_video_codec_alpha_meta (output));
  fail_unless (gst_buffer_get_video_region_of_interest_meta_id (output, 0) != NULL);
  fail_unless (!shared || gst_buffer_get_meta (shared, original->api));
  assert_hidden_in (BOARD_CAPS, output, &box, 1);
}
GST_END_TEST

void
add_remnant_tests (TCase *tests)
{
  tcase_add_loop_test (tests, nothing_is_left_of_the_colours_under_transparency, 0,
      G_N_ELEMENTS (formats) * N_STYLES);
  tcase_add_loop_test (tests, a_pattern_in_alpha_alone_is_hidden, 0, N_STYLES);
  tcase_add_loop_test (tests, metas_that_hold_pixels_are_dropped, 0, 4);
}
