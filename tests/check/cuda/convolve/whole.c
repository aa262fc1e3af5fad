/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernels for whole frames give the CPU's bytes. Each is unrolled for a radius
 * or a packing, so these cases visit them all in turn, where random settings would miss some. */
#include <gst/check/gstcheck.h>
#include <math.h>

#include "cuda/convolve/variant.h"
#include "tests/check/support/cases.h"
#include "tests/check/support/gpu.h"
#include "tests/check/support/reference.h"

/* A case whose seed is a multiple of this has stray bits. */
#define STRAY_SEEDS 4

static SepCudaContext *context;
static SepBackend *cpu, *gpu;
static GRand *dice;

static void
set_up (void)
{
  const SepBackendOptions options = { .n_slots = 1 };

  context = sep_cuda_context_new (0, NULL);
  ck_assert (context != NULL);
  gpu = sep_cuda_backend_new (context, &options, NULL);
  ck_assert (gpu != NULL);
  cpu = sep_case_new_cpu_backend (SEP_CPU_ALL, 1);
  dice = g_rand_new_with_seed (1);
}

static void
tear_down (void)
{
  g_rand_free (dice);
  sep_backend_free (cpu);
  sep_backend_free (gpu);
  sep_cuda_context_unref (context);
}

/* Random settings, but for the whole frame and with a blur of this radius on at least one axis. */
static SepCase *
draw_case (GstVideoFormat format, int radius)
{
  const int width = sep_case_pick_size (dice, sep_test_is_quick () ? 300 : 700);
  const int height = sep_case_pick_size (dice, sep_test_is_quick () ? 40 : 200);
  SepCase *test = sep_case_new (format, width, height, sep_case_pick_scan (dice));
  SepConvSettings *settings = &test->settings;

  sep_case_randomize (test, g_rand_int (dice), radius);
  settings->area = SEP_AREA_WHOLE;
  settings->mask.data = NULL;
  settings->fill = SEP_FILL_TAPS;
  settings->radius = radius;
  /* Cut short, so that the outermost taps weigh enough to be missed. */
  *(g_rand_boolean (dice) ? &settings->x : &settings->y) = (SepAxisSettings){ .sigma = radius };
  return test;
}

static void
assert_same_bytes (const SepCase *test)
{
  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_ALIGNED);
  g_autoptr (SepPicture) expected = sep_picture_new (test, SEP_PLACEMENT_TIGHT, 0);
  g_autoptr (SepPicture) output = sep_picture_new (test, SEP_PLACEMENT_ALIGNED, 0xA5);
  g_autofree char *description = sep_case_describe (test);

  /* Words may have stray bits below or above their levels. */
  for (gsize i = 0; test->seed % STRAY_SEEDS == 0 && i < input->sizes[0]; i += 7)
    input->blocks[0][i] = i;
  sep_case_run (test, cpu, input, expected);
  sep_case_run (test, gpu, input, output);

  g_autofree char *fault = sep_picture_compare (&test->layout, expected, output);

  fail_unless (fault == NULL, "%s: %s", description, fault);
}

/* The backend must be configured for the case. */
static guint
find_variants (const SepCase *test)
{
  g_autoptr (SepPicture) input = sep_picture_new_input (test, SEP_PLACEMENT_ALIGNED);
  g_autoptr (SepPicture) output = sep_picture_new (test, SEP_PLACEMENT_ALIGNED, 0);
  g_autoptr (SepPlan) plan = sep_case_make_plan (test);
  SepJob job = { .input = input->frame, .output = output->frame, .plan = plan };

  ck_assert (gpu->submit (gpu, &job, NULL) && gpu->wait (gpu, &job, NULL));
  return job.variants;
}

static int
count_rounds (void)
{
  return sep_test_is_quick () ? 2 : 16;
}

static void
check_small_radii (GstVideoFormat format)
{
  for (int radius = 1; radius <= 13; radius++) {
    for (int round = 0; round < count_rounds (); round++) {
      g_autofree SepCase *test = draw_case (format, radius);

      test->settings.alpha_weighted = TRUE;
      assert_same_bytes (test);
    }
  }
}

GST_START_TEST (test_deep_samples)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_P016_LE,
    GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_I422_12LE, GST_VIDEO_FORMAT_RGBA64_LE };
  /* On both sides of each number of K steps. */
  static const int radii[] = { 8, 9, 24, 25, 40, 41, 56, 57, 88, 1, 16, 17, 48, 49, 80, 81 };

  for (guint f = 0; f < G_N_ELEMENTS (formats); f++) {
    for (guint i = 0; i < (sep_test_is_quick () ? 9 : 4 * G_N_ELEMENTS (radii)); i++) {
      const int radius = radii[i % G_N_ELEMENTS (radii)];
      g_autofree SepCase *test = draw_case (formats[f], radius);

      test->settings.alpha_weighted = FALSE;
      if (g_rand_boolean (dice)) {
        const SepBorder border = test->settings.border;

        test->settings = sep_reference_settings (radius / 4.0);
        test->settings.radius = radius;
        test->settings.border = border;
      }
      assert_same_bytes (test);
    }
  }
}

GST_END_TEST;

/* Symmetric, so that the CPU may fold them, and with negative lobes. */
static void
draw_own_taps (SepAxisSettings *axis, double *taps)
{
  const int radius = sep_case_pick_size (dice, SEP_DEEP_MAX_RADIUS);
  const double gain = exp2 (g_rand_double_range (dice, -8, 8));

  for (int k = 0; k <= radius; k++)
    taps[radius - k] = taps[radius + k] = g_rand_double_range (dice, -1, 2) * gain / (radius + 1);
  *axis = (SepAxisSettings){ .kernel = taps, .kernel_size = 2 * radius + 1 };
}

/* The gain sets the shifts and biases of both passes. */
GST_START_TEST (test_deep_taps_of_any_gain)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_P016_LE,
    GST_VIDEO_FORMAT_I420_12LE, GST_VIDEO_FORMAT_RGBA64_LE };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (formats) * count_rounds (); i++) {
    g_autofree SepCase *test = draw_case (formats[i % G_N_ELEMENTS (formats)], 1);

    test->settings.alpha_weighted = test->settings.normalize = FALSE;
    draw_own_taps (&test->settings.x, test->kernels[0]);
    draw_own_taps (&test->settings.y, test->kernels[1]);
    assert_same_bytes (test);
  }
}

GST_END_TEST;

/* The multi-rate kernels have an epilogue for whole frames, one for masks and one for boxes. */
GST_START_TEST (test_stray_high_bits_in_wide_blurs)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_I420_10LE,
    GST_VIDEO_FORMAT_I422_12LE };

  for (int i = 0; i < 3 * count_rounds (); i++) {
    g_autofree SepCase *test = sep_case_new (formats[i % 2], 150, 70, SEP_SCAN_PROGRESSIVE);

    test->seed = STRAY_SEEDS * i;
    test->settings = sep_reference_settings (60);
    if (i % 3 == 1)
      sep_case_add_mask (test, i);
    if (i % 3 == 2) {
      test->regions[0] = (SepRegion){ 20, 10, 90, 40 };
      test->settings.area = SEP_AREA_INSIDE;
      test->settings.regions = test->regions;
      test->settings.n_regions = 1;
    }
    assert_same_bytes (test);
  }
}

GST_END_TEST;

GST_START_TEST (test_packed_alpha)
{
  check_small_radii (GST_VIDEO_FORMAT_RGBA);
  check_small_radii (GST_VIDEO_FORMAT_AYUV);
}

GST_END_TEST;

GST_START_TEST (test_sharpen_offset_and_components)
{
  static const GstVideoFormat packings[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_RGB,
    GST_VIDEO_FORMAT_BGRA, GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_UYVY };

  for (guint p = 0; p < G_N_ELEMENTS (packings); p++) {
    for (int round = 0; round < 8 * count_rounds (); round++) {
      g_autofree SepCase *test = draw_case (packings[p], 1 + round % 8 * 2);
      SepConvSettings *settings = &test->settings;

      settings->alpha_weighted = FALSE;
      if (round % 3 == 0)
        settings->offset = g_rand_double_range (dice, -1, 1);
      if (round % 3 == 1 || g_rand_boolean (dice))
        settings->components = g_rand_int_range (dice, 1, SEP_COMPONENT_ALL);
      if (round % 3 == 2) {
        settings->sharpen = g_rand_double_range (dice, 0, 3);
        settings->sharpen_threshold = g_rand_boolean (dice) ? 0.1 : 0;
      }
      assert_same_bytes (test);
    }
  }
}

GST_END_TEST;

/* Plain wide blurs of bytes have kernels of their own. */
GST_START_TEST (test_wide_blurs_of_bytes)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_I420,
    GST_VIDEO_FORMAT_BGRA, GST_VIDEO_FORMAT_GRAY8 };
  /* The fewest and the most smoothing taps at each decimation, and then a stride. */
  static const double sigmas[] = { 6.13, 6.3, 12.2, 13.8, 13.9, 23.9, 60 };

  for (guint i = 0; i < G_N_ELEMENTS (formats) * G_N_ELEMENTS (sigmas) * count_rounds (); i++) {
    const gboolean wide = g_rand_boolean (dice);
    /* They mirror and wrap only rows of whole vectors. */
    const int unit = g_rand_boolean (dice) ? 32 : 1;
    const int width = unit * sep_case_pick_size (dice, (wide ? 1600 : 96) / unit);
    const int height = sep_case_pick_size (dice, wide && sep_test_is_quick () ? 30 : 300);
    g_autofree SepCase *test = sep_case_new (formats[i % G_N_ELEMENTS (formats)], width, height,
        g_rand_boolean (dice) ? SEP_SCAN_PROGRESSIVE : sep_case_pick_scan (dice));

    test->seed = g_rand_int (dice);
    test->settings = sep_reference_settings (sigmas[i % G_N_ELEMENTS (sigmas)]);
    if (g_rand_boolean (dice))
      test->settings.border = g_rand_int_range (dice, 0, SEP_BORDER_BLACK + 1);
    if (i % 5 == 0)
      test->settings.y.sigma = g_rand_double_range (dice, 1, 30);
    assert_same_bytes (test);
  }
}

GST_END_TEST;

/* All variants give the same bytes, so only this notices one that is never taken. */
GST_START_TEST (test_every_variant_is_reached)
{
  static const struct {
    const SepVariant *variant;
    GstVideoFormat format;
    SepConvSettings settings;
  } cases[] = {
    { &sep_variant_copy, GST_VIDEO_FORMAT_NV12, { .x.sigma = 2, .components = SEP_COMPONENT_U } },
    { &sep_variant_tensor_fused, GST_VIDEO_FORMAT_NV12, { .x.sigma = 6 } },
    { &sep_variant_tensor_passes, GST_VIDEO_FORMAT_RGBA, { .x.sigma = 10, .radius = 30 } },
    { &sep_variant_tensor_deep, GST_VIDEO_FORMAT_P010_10LE, { .x.sigma = 10 } },
    { &sep_variant_tensor_deep, GST_VIDEO_FORMAT_P016_LE, { .x.sigma = 20 } },
    { &sep_variant_streamed, GST_VIDEO_FORMAT_RGBA, { .x.sigma = 3, .alpha_weighted = TRUE } },
    { &sep_variant_tiled, GST_VIDEO_FORMAT_A420, { .x.sigma = 3, .alpha_weighted = TRUE } },
    { &sep_variant_texture, GST_VIDEO_FORMAT_GRAY16_LE, { .x.sigma = 100, .radius = 400 } },
    { &sep_variant_multirate, GST_VIDEO_FORMAT_RGB, { .x.sigma = 7 } },
    { &sep_variant_multirate, GST_VIDEO_FORMAT_P016_LE, { .x.sigma = 256 } },
  };
  guint reached = 0;

  /* The least that any card with tensor cores has. */
  context->max_shared_bytes = 64 << 10;
  context->has_tensor_cores = TRUE;
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree SepCase *test = sep_case_new (cases[i].format, 200, 50, SEP_SCAN_PROGRESSIVE);
    guint index = 0;

    test->settings = cases[i].settings;
    test->settings.y = test->settings.x;
    if (test->settings.components == 0)
      test->settings.components = SEP_COMPONENT_ALL;
    assert_same_bytes (test);
    while (sep_cuda_variants[index] != cases[i].variant)
      index++;
    ck_assert_msg (find_variants (test) >> index & 1, "case %u took another variant", i);
    reached |= 1U << index;
  }
  for (guint index = 0; sep_cuda_variants[index]; index++)
    ck_assert_msg (reached >> index & 1, "no case reaches variant %u", index);
}

GST_END_TEST;

int
main (int argc, char **argv)
{
  sep_test_require_gpu ();
  gst_check_init (&argc, &argv);

  Suite *suite = suite_create ("whole");
  TCase *tests = tcase_create ("same bytes");

  suite_add_tcase (suite, tests);
  tcase_set_timeout (tests, 0);
  tcase_add_checked_fixture (tests, set_up, tear_down);
  tcase_add_test (tests, test_every_variant_is_reached);
  tcase_add_test (tests, test_deep_samples);
  tcase_add_test (tests, test_deep_taps_of_any_gain);
  tcase_add_test (tests, test_stray_high_bits_in_wide_blurs);
  tcase_add_test (tests, test_packed_alpha);
  tcase_add_test (tests, test_sharpen_offset_and_components);
  tcase_add_test (tests, test_wide_blurs_of_bytes);
  return sep_test_run_suite (suite);
}
