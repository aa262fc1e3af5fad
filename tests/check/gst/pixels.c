/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every format and property, through the element, against the float64 reference. */
#include "tests/check/gst/fixture.h"
#include "tests/check/support/frames.h"
#include "tests/check/support/gpu.h"
#include "tests/check/support/reference.h"

static const double binomial[] = { 1, 4, 6, 4, 1 };
static const double difference[] = { -0.5, 0.5 };
static const SepRegion boxes[] = { { 3, 1, 9, 8 }, { 15, 11, 40, 5 } };

#define BOXES "regions=<<3,1,9,8>,<15,11,40,5>>"
#define SIGMAS(horizontal, vertical) .x.sigma = (horizontal), .y.sigma = (vertical)

/* Properties, and what they mean. Components of 0 stand for all. */
static const struct {
  const char *properties;
  SepConvSettings settings;
} cases[] = {
  { "", { SIGMAS (1.5, 1.5) } },
  { "sigma-x=6 sigma-y=0 border=reflect", { SIGMAS (6, 0), .border = SEP_BORDER_REFLECT } },
  { "sigma=-1 border=reflect-101", { SIGMAS (-1, -1), .border = SEP_BORDER_REFLECT_101 } },
  { "sigma=5 radius=3 border=black", { SIGMAS (5, 5), .radius = 3, .border = SEP_BORDER_BLACK } },
  { "kernel-x=<1,4,6,4,1> border=wrap",
      { .x = { 0, binomial, 5 }, .y.sigma = 1.5, .normalize = TRUE, .border = SEP_BORDER_WRAP } },
  { "kernel-y=<-0.5,0.5> normalize=false offset=0.5",
      { .x.sigma = 1.5, .y = { 0, difference, 2 }, .offset = 0.5 } },
  { "sharpen=2 sharpen-threshold=0.1",
      { SIGMAS (1.5, 1.5), .sharpen = 2, .sharpen_threshold = 0.1 } },
  { "sigma=14 border=reflect", { SIGMAS (14, 14), .border = SEP_BORDER_REFLECT } },
  { "alpha-weighted=true", { SIGMAS (1.5, 1.5), .alpha_weighted = TRUE } },
  { "components=y+v+g",
      { SIGMAS (1.5, 1.5), .components = SEP_COMPONENT_Y | SEP_COMPONENT_V | SEP_COMPONENT_G } },
  { BOXES " region-sigma=0.5",
      { SIGMAS (1.5, 1.5), .area = SEP_AREA_INSIDE, .regions = boxes, .n_regions = 2,
          .region_sigma = 0.5 } },
  { BOXES " area=outside feather=3",
      { SIGMAS (1.5, 1.5), .area = SEP_AREA_OUTSIDE, .regions = boxes, .n_regions = 2,
          .feather = 3 } },
};

static const char *const geometries[] = { "width=37,height=23", "width=1,height=1",
  "width=24,height=20,interlace-mode=interleaved" };

static void
check_frame (GstHarness *harness, guint index, GstVideoFormat format, const char *geometry)
{
  g_autofree char *caps = g_strdup_printf (
      "video/x-raw,format=%s,%s,framerate=25/1", gst_video_format_to_string (format), geometry);
  const GstVideoInfo info = parse_info (caps);
  SepConvSettings settings = cases[index].settings;
  g_autoptr (GstBuffer) input = random_frame (caps, format);

  if (settings.components == 0)
    settings.components = SEP_COMPONENT_ALL;
  gst_harness_set_src_caps_str (harness, caps);

  g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));
  g_autofree char *fault = sep_reference_check_buffers (&settings, &info, input, output);

  fail_if (fault != NULL, "\"%s\" on %s: %s", cases[index].properties, caps, fault);
}

GST_START_TEST (every_format_matches_the_reference)
{
  g_autofree char *description = g_strconcat ("cudasepconv ", cases[__i__].properties, NULL);
  g_autoptr (GstHarness) harness = harness_new (description, NULL);
  const guint n_geometries = sep_test_is_quick () ? 1 : G_N_ELEMENTS (geometries);

  for (const GstVideoFormat *format = sep_test_formats; *format; format++)
    for (guint g = 0; g < n_geometries; g++)
      check_frame (harness, __i__, *format, geometries[g]);
  assert_stats_string (harness->element, "backend", test_backend ());
  /* On the smallest frame the boxes lie outside, which earns a warning. */
  if (cases[__i__].settings.n_regions == 0)
    assert_no_message (harness->element);
}
GST_END_TEST

GST_START_TEST (threads_and_methods_give_the_cpus_bytes)
{
  static const char caps[] = "video/x-raw,format=NV12,width=318,height=238,framerate=25/1";
  static const char *const variants[] = { "cudasepconv n-threads=3", "cudasepconv method=tensor",
    "cudasepconv method=tiled", "cudasepconv method=texture" };
  g_autoptr (GstBuffer) input = random_frame (caps, 1);
  g_autoptr (GstBuffer) expected = expected_output ("cudasepconv n-threads=1", caps, input);

  for (guint i = 0; i < G_N_ELEMENTS (variants); i++) {
    g_autoptr (GstBuffer) output = filter_alone (variants[i], caps, input);

    fail_unless (same_picture (caps, output, expected), "%s", variants[i]);
  }
}
GST_END_TEST

/* What becomes of a flat picture whose Y, U and V are 160, 100 and 180. */
static const struct {
  const char *description;
  int levels[3];
} darkenings[] = {
  { "cudasepconv offset=-0.15", { 122, 100, 180 } },
  { "cudasepconv kernel-x=<0.5> normalize=false", { 80, 114, 154 } },
  { "cudasepconv kernel-x=<-1,1> offset=0.2", { 51, 128, 128 } },
  { "cudasepconv kernel-x=<1.5> normalize=false sharpen=1", { 80, 114, 154 } },
};

GST_START_TEST (chroma_is_signed_and_takes_no_offset)
{
  static const char *const formats[] = { "I420", "NV12", "YUY2", "AYUV", "v308" };
  static const int colour[3] = { 160, 100, 180 };

  for (guint f = 0; f < G_N_ELEMENTS (formats); f++) {
    g_autofree char *caps = g_strdup_printf ("video/x-raw,format=%s,width=8,height=8", formats[f]);
    GstVideoInfo info = parse_info (caps);
    g_autoptr (GstBuffer) input = random_frame (caps, 1);
    GstVideoFrame frame;

    fail_unless (gst_video_frame_map (&frame, &info, input, GST_MAP_WRITE));
    for (guint c = 0; c < 3; c++) {
      const SepSamples samples = sep_test_get_samples (&frame, c);

      for (int i = 0; i < samples.width * samples.height; i++)
        sep_samples_set (&samples, i % samples.width, i / samples.width, colour[c]);
    }
    gst_video_frame_unmap (&frame);

    g_autoptr (GstBuffer) output = filter_alone (darkenings[__i__].description, caps, input);

    fail_unless (gst_video_frame_map (&frame, &info, output, GST_MAP_READ));
    for (guint c = 0; c < 3; c++) {
      const SepSamples samples = sep_test_get_samples (&frame, c);

      assert_equals_int (sep_samples_get (&samples, 1, 1), darkenings[__i__].levels[c]);
    }
    gst_video_frame_unmap (&frame);
  }
}
GST_END_TEST

void
add_pixel_tests (TCase *tests)
{
  tcase_add_loop_test (tests, every_format_matches_the_reference, 0, G_N_ELEMENTS (cases));
  tcase_add_loop_test (tests, chroma_is_signed_and_takes_no_offset, 0, G_N_ELEMENTS (darkenings));
  tcase_add_test (tests, threads_and_methods_give_the_cpus_bytes);
}
