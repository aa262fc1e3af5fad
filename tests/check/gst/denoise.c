/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What cudasepdenoise adds to the base class: when its history ends, and its statistics. */
#include <math.h>

#include "filter/cpu/instructions.h"
#include "tests/check/gst/fixture.h"

#define CAPS "video/x-raw,format=I420,width=96,height=64,framerate=25/1"
#define LUMA_BYTES (96 * 64)
#define DENOISER "cudasepdenoise noise=10 max-in-flight=4"

/* Mid-gray with about Gaussian noise, of 10 levels in luma and 4 in chroma. */
static GstBuffer *
noisy_frame (guint32 seed)
{
  const gsize size = parse_info (CAPS).size;
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  guint8 *levels = g_malloc (size);

  for (gsize i = 0; i < size; i++) {
    double normal = 0;

    for (int k = 0; k < 3; k++)
      normal += g_rand_double_range (random, -1, 1);
    levels[i] = (guint8) lround (128 + normal * (i < LUMA_BYTES ? 10 : 4));
  }
  return gst_buffer_new_wrapped (levels, size);
}

static void
do_nothing (G_GNUC_UNUSED GstHarness *harness)
{
}

static void
change_caps (GstHarness *harness)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS ",pixel-aspect-ratio=2/1");

  gst_harness_push_event (harness, gst_event_new_caps (caps));
}

static void
pause_denoising (GstHarness *harness)
{
  g_object_set (harness->element, "noise", 0.0, NULL);
  gst_buffer_unref (filter_frame (harness, noisy_frame (50)));
  g_object_set (harness->element, "noise", 10.0, NULL);
}

static void (*const interruptions[]) (
    GstHarness *) = { do_nothing, flush, push_segment, change_caps, pause_denoising };

GST_START_TEST (an_interruption_drops_the_history)
{
  g_autoptr (GstHarness) harness = harness_new (DENOISER, CAPS);
  g_autoptr (GstBuffer) input = noisy_frame (100);
  g_autoptr (GstBuffer) without_history = filter_alone (DENOISER, CAPS, input);

  for (guint i = 0; i < 4; i++)
    gst_buffer_unref (filter_frame (harness, noisy_frame (i)));
  interruptions[__i__](harness);

  g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_ref (input));

  assert_equals_int (
      same_picture (CAPS, output, without_history), interruptions[__i__] != do_nothing);
}
GST_END_TEST

GST_START_TEST (frames_in_flight_change_nothing)
{
  g_autoptr (GstHarness) deep = harness_new ("cudasepdenoise max-in-flight=8", CAPS);
  g_autoptr (GstHarness) shallow = harness_new ("cudasepdenoise max-in-flight=1", CAPS);

  slow_down (deep);
  for (guint i = 0; i < 12; i++)
    gst_harness_push (deep, noisy_frame (i));
  for (guint i = 0; i < 12; i++) {
    g_autoptr (GstBuffer) input = noisy_frame (i);
    g_autoptr (GstBuffer) expected = filter_frame (shallow, gst_buffer_ref (input));
    g_autoptr (GstBuffer) output = gst_harness_pull (deep);

    fail_unless (same_picture (CAPS, output, expected), "Frame %u", i);
    fail_if (same_picture (CAPS, output, input), "Frame %u is unfiltered", i);
  }
}
GST_END_TEST

#define FIELD_CAPS \
  "video/x-raw(format:Interlaced),format=I420,width=96,height=128,framerate=25/1," \
  "interlace-mode=alternate"

/* A field has the size of a CAPS frame, and must come out as in a stream of its parity alone. */
GST_START_TEST (alternate_fields_have_their_own_histories)
{
  g_autoptr (GstHarness) fields = harness_new ("cudasepdenoise", FIELD_CAPS);
  g_autoptr (GstHarness) top = harness_new ("cudasepdenoise", CAPS);
  g_autoptr (GstHarness) bottom = harness_new ("cudasepdenoise", CAPS);

  for (guint i = 0; i < 12; i++) {
    /* One field is lost, and a flush comes later. */
    const gboolean is_bottom = (i + (i > 4)) % 2;
    GstBuffer *field = noisy_frame (i);

    if (i == 8) {
      flush (fields);
      flush (top);
      flush (bottom);
    }
    GST_BUFFER_FLAG_SET (
        field, is_bottom ? GST_VIDEO_BUFFER_FLAG_BOTTOM_FIELD : GST_VIDEO_BUFFER_FLAG_TOP_FIELD);

    g_autoptr (GstBuffer) output = filter_frame (fields, field);
    g_autoptr (GstBuffer) input = noisy_frame (i);
    g_autoptr (GstBuffer) expected =
        filter_frame (is_bottom ? bottom : top, gst_buffer_ref (input));

    fail_unless (same_picture (CAPS, output, expected), "Field %u", i);
    fail_if (same_picture (CAPS, output, input), "Field %u is unfiltered", i);
  }
}
GST_END_TEST

static void
assert_noise (const GstStructure *stats, const char *field, double expected)
{
  double level = -1;

  fail_unless (gst_structure_get_double (stats, field, &level), "No %s", field);
  fail_unless (fabs (level - expected) <= 0.2 * expected, "%s is %g", field, level);
}

GST_START_TEST (stats_show_the_noise_of_each_component)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepdenoise components=y+v", CAPS);
  g_autoptr (GstStructure) stats = NULL;

  for (guint i = 0; i < 6; i++)
    gst_buffer_unref (filter_frame (harness, noisy_frame (i)));
  g_object_get (harness->element, "stats", &stats, NULL);
  assert_noise (stats, "noise-y", 10);
  assert_noise (stats, "noise-u", 0);
  assert_noise (stats, "noise-v", 4);
  fail_if (gst_structure_has_field (stats, "noise-r"));
}
GST_END_TEST

/* The denoiser has no code for AVX-512. */
GST_START_TEST (stats_name_the_instruction_set_that_runs)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepdenoise backend=cpu", CAPS);
  const SepCpuFeatures features = sep_cpu_get_features ();

  gst_buffer_unref (filter_frame (harness, noisy_frame (0)));
  assert_stats_string (harness->element, "method",
      features & SEP_CPU_AVX2       ? "avx2"
          : features & SEP_CPU_NEON ? "neon"
                                    : "c");
}
GST_END_TEST

void
add_denoise_tests (TCase *tests)
{
  tcase_add_loop_test (tests, an_interruption_drops_the_history, 0, G_N_ELEMENTS (interruptions));
  tcase_add_test (tests, frames_in_flight_change_nothing);
  tcase_add_test (tests, alternate_fields_have_their_own_histories);
  tcase_add_test (tests, stats_name_the_instruction_set_that_runs);
  tcase_add_test (tests, stats_show_the_noise_of_each_component);
}
