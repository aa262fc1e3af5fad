/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The GPU gives the CPU's bytes, with every method and kind of memory. */
#include <gst/check/gstcheck.h>

#include "cuda/device.h"
#include "tests/check/cuda/convolve/comparison.h"
#include "tests/check/support/gpu.h"
#include "tests/check/support/reference.h"

static SepCase *cases[SEP_N_SLOTS];
static GRand *dice;

/* A plain blur with a different border in each slot. */
static void
set_blurs (GstVideoFormat format, int width, int height, SepScan scan, double sigma)
{
  const int first_border = g_rand_int_range (dice, 0, SEP_BORDER_BLACK + 1);

  for (int s = 0; s < SEP_N_SLOTS; s++) {
    SepCase *test = cases[s] = sep_case_new (format, width, height, scan);

    test->seed = g_rand_int (dice);
    test->settings.x.sigma = test->settings.y.sigma = sigma;
    test->settings.border = (first_border + s) % (SEP_BORDER_BLACK + 1);
  }
}

/* A set radius keeps them in a direct arithmetic. */
static void
set_radii (int radius)
{
  for (int s = 0; s < SEP_N_SLOTS; s++)
    cases[s]->settings.radius = radius;
}

static void
randomize_slots (int max_radius)
{
  for (int s = 0; s < SEP_N_SLOTS; s++)
    sep_case_randomize (cases[s], g_rand_int (dice), max_radius);
}

GST_START_TEST (test_every_format)
{
  const gboolean quick = sep_test_is_quick ();

  dice = sep_comparison_start (1);
  for (int f = 0; sep_test_formats[f] != GST_VIDEO_FORMAT_UNKNOWN; f++) {
    if (quick && f % 3 != 1)
      continue;
    set_blurs (sep_test_formats[f], quick ? 37 : 318 + f % 2, quick ? 21 : 238 + f % 3,
        SEP_SCAN_PROGRESSIVE, 1.5);
    sep_comparison_run (cases);
  }
  sep_comparison_finish (4);
}

GST_END_TEST;

GST_START_TEST (test_radii)
{
  static const int radii[] = { 1, 7, 8, 9, 23, 24, 25, 41, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 39,
    40, 47, 48, 49, 56, 57, 63, 64, 65, 80, 127, 128, 129, 200, 255, 256, 257, 512, 800, 1023,
    1024 };
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_NV12,
    GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_P010_10LE,
    GST_VIDEO_FORMAT_P016_LE };
  const gboolean quick = sep_test_is_quick ();

  dice = sep_comparison_start (2);
  for (guint r = 0; r < (quick ? 8 : G_N_ELEMENTS (radii)); r++) {
    for (guint f = 0; f < (quick ? 1 : G_N_ELEMENTS (formats)); f++) {
      set_blurs (formats[(f + r) % G_N_ELEMENTS (formats)],
          g_rand_int_range (dice, 1, quick ? 40 : 400),
          g_rand_int_range (dice, 1, quick ? 40 : 300), SEP_SCAN_PROGRESSIVE, radii[r] / 4.0);
      set_radii (radii[r]);
      /* Cut short, so that the outermost taps weigh enough to be missed. */
      cases[0]->settings.x.sigma = MIN (radii[r], SEP_MAX_SIGMA);
      cases[0]->settings.y.sigma = MIN (radii[r], SEP_MAX_SIGMA);
      sep_comparison_run (cases);
    }
  }
  sep_comparison_finish (5);
}

GST_END_TEST;

/* Every shape of the deep tensor kernels, over several strips and steps, for each way in which a
 * level can lie in its word. Exact taps take two bytes at any depth. */
GST_START_TEST (test_deep_shapes)
{
  static const int radii[] = { 8, 17, 40, 56, 88, 72 };
  static const double exact_taps[] = { -1, 4, 10, 4, -1 };
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_P016_LE,
    GST_VIDEO_FORMAT_RGBA64_LE, GST_VIDEO_FORMAT_I422_10LE, GST_VIDEO_FORMAT_P012_LE,
    GST_VIDEO_FORMAT_I420_12LE };
  const gboolean quick = sep_test_is_quick ();

  dice = sep_comparison_start (12);
  for (guint r = 0; r < G_N_ELEMENTS (radii); r++) {
    for (guint f = 0; f < (quick ? 1 : G_N_ELEMENTS (formats)); f++) {
      set_blurs (formats[(f + r) % G_N_ELEMENTS (formats)],
          g_rand_int_range (dice, 0, 100) + (quick ? 200 : 1000), quick ? 20 : 150,
          sep_case_pick_scan (dice), radii[r] / 4.0);
      set_radii (radii[r]);
      cases[1]->settings.sharpen = 1;
      if (r == 0)
        cases[2]->settings.x = cases[2]->settings.y =
            (SepAxisSettings){ .kernel = exact_taps, .kernel_size = G_N_ELEMENTS (exact_taps) };
      else if (r % 2)
        cases[2]->settings.y.sigma /= 2;
      else
        sep_case_add_mask (cases[2], g_rand_int (dice));
      sep_comparison_run (cases);
    }
  }
  sep_comparison_finish (5);
}

GST_END_TEST;

GST_START_TEST (test_random_settings)
{
  const gboolean quick = sep_test_is_quick ();

  dice = sep_comparison_start (3);
  for (int i = 0; i < (quick ? 16 : 400); i++) {
    const GstVideoFormat format = sep_case_pick_format (dice);
    const int width = i == 0 ? 1 : sep_case_pick_size (dice, quick ? 48 : 500);
    const int height = i == 0 ? 1 : sep_case_pick_size (dice, quick ? 40 : 300);

    set_blurs (format, width, height, sep_case_pick_scan (dice), 0);
    randomize_slots (quick ? 12 : i % 10 == 0 ? SEP_MAX_RADIUS : 48);
    sep_comparison_run (cases);
  }
  sep_comparison_finish (5);
}

GST_END_TEST;

/* With less shared memory, methods give way sooner and the row pass holds one stage, not two. */
GST_START_TEST (test_turing_shared_memory)
{
  static const int radii[] = { 8, 200, 15, 16, 40, 128, 380, 400 };
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_UYVY,
    GST_VIDEO_FORMAT_RGB };
  /* The deep kernel's largest shapes, on both sides of what fits. */
  static const int deep_radii[] = { 40, 88 };
  static const GstVideoFormat deep_formats[] = { GST_VIDEO_FORMAT_RGBA64_LE,
    GST_VIDEO_FORMAT_P016_LE };
  const gboolean quick = sep_test_is_quick ();
  SepCudaContext *context = sep_comparison_context ();
  const int own_bytes = context->max_shared_bytes;

  context->max_shared_bytes = SEP_TURING_SHARED_BYTES;
  dice = sep_comparison_start (5);
  for (guint r = 0; r < (quick ? 2 : G_N_ELEMENTS (radii)); r++) {
    for (guint f = 0; f < (quick ? 1 : G_N_ELEMENTS (formats)); f++) {
      set_blurs (
          formats[f], quick ? 21 : 131, quick ? 9 : 50, SEP_SCAN_PROGRESSIVE, radii[r] / 4.0);
      set_radii (radii[r]);
      sep_comparison_run (cases);
    }
  }
  for (guint r = 0; r < G_N_ELEMENTS (deep_radii); r++) {
    for (guint f = 0; f < (quick ? 1 : G_N_ELEMENTS (deep_formats)); f++) {
      set_blurs (deep_formats[f], quick ? 21 : 131, quick ? 9 : 50, SEP_SCAN_PROGRESSIVE,
          deep_radii[r] / 4.0);
      set_radii (deep_radii[r]);
      cases[0]->settings.sharpen = 1;
      sep_comparison_run (cases);
    }
  }
  context->max_shared_bytes = own_bytes;
  sep_comparison_finish (8);
}

GST_END_TEST;

/* A sigma for each box: their taps outgrow a slot's table while other slots are in flight. */
GST_START_TEST (test_many_sigmas)
{
  static const double identity = 1;
  const int n_boxes = sep_test_is_quick () ? 2 : 40;

  dice = sep_comparison_start (6);
  set_blurs (GST_VIDEO_FORMAT_I420, 2 * n_boxes + 1, 7, SEP_SCAN_PROGRESSIVE, 0);
  for (int s = 0; s < SEP_N_SLOTS; s++) {
    SepCase *test = cases[s];

    test->settings.area = SEP_AREA_INSIDE;
    test->settings.regions = test->regions;
    test->settings.n_regions = n_boxes;
    test->settings.region_sigma = 0.01 + 0.12 * s;
    test->settings.y = (SepAxisSettings){ .kernel = &identity, .kernel_size = 1 };
    test->settings.feather = s;
    /* Each reaches further into the picture than the larger ones before it. */
    for (int i = 0, side = 1000; i < n_boxes; i++, side = side * 9 / 10)
      test->regions[i] = (SepRegion){ 2 * i + 1 - side, i % 3, side, side };
  }
  sep_comparison_run (cases);
  sep_comparison_finish (8);
}

GST_END_TEST;

static void
set_random_frames (int max_width, int max_height, double sigma)
{
  const GstVideoFormat format = sep_case_pick_format (dice);
  const int width = sep_case_pick_size (dice, max_width);
  const int height = sep_case_pick_size (dice, max_height);

  set_blurs (format, width, height, sep_case_pick_scan (dice), sigma);
}

/* Every decimation, over several strips or several segments. */
GST_START_TEST (test_multirate)
{
  const gboolean quick = sep_test_is_quick ();

  dice = sep_comparison_start (7);
  for (int i = 0; i < (quick ? 12 : 150); i++) {
    const double sigma = 6.2 * pow (quick ? 5 : 41, pow (g_rand_double (dice), 2));

    set_random_frames (i % 2 ? 2500 : 40, i % 2 ? 12 : 500, sigma);
    cases[1]->settings.alpha_weighted = TRUE;
    cases[2]->settings.sharpen = i % 3;
    (i % 4 < 2 ? &cases[2]->settings.x : &cases[2]->settings.y)->sigma = i % 5;
    sep_comparison_run (cases);
  }
  /* Sizes at which the reduced samples mirror and wrap. */
  for (int i = 0; i < (quick ? 2 : 20); i++) {
    const GstVideoFormat format = sep_case_pick_format (dice);
    const int length = 16 * g_rand_int_range (dice, 1, quick ? 8 : 400);

    set_blurs (format, i % 2 ? length : 32, i % 2 ? 32 : length, sep_case_pick_scan (dice),
        g_rand_double_range (dice, 25, SEP_MAX_SIGMA));
    cases[0]->settings.border = SEP_BORDER_REFLECT;
    cases[1]->settings.border = SEP_BORDER_WRAP;
    sep_comparison_run (cases);
  }
  /* The longest taps, at the largest decimation and at the smallest. */
  for (int deep = 0; deep < 2; deep++) {
    set_blurs (deep ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_UYVY, 37, 9,
        SEP_SCAN_PROGRESSIVE, SEP_MAX_SIGMA);
    for (int s = 0; s < SEP_N_SLOTS && quick; s++)
      cases[s]->settings.border = s % 2 ? SEP_BORDER_BLACK : SEP_BORDER_CLAMP;
    sep_comparison_run (cases);
  }
  sep_comparison_finish (0);
}

GST_END_TEST;

GST_START_TEST (test_masks)
{
  const gboolean quick = sep_test_is_quick ();

  dice = sep_comparison_start (8);
  for (int i = 0; i < (quick ? 10 : 150); i++) {
    set_random_frames (quick ? 150 : 1200, quick ? 70 : 200, 25);
    for (int s = 0; s < SEP_N_SLOTS; s++) {
      if (s > 0)
        sep_case_randomize (cases[s], g_rand_int (dice), s == 1 && !quick ? 12 : 100);
      sep_case_add_mask (cases[s], g_rand_int (dice));
    }
    sep_comparison_run (cases);
  }
  sep_comparison_finish (0);
}

GST_END_TEST;

GST_START_TEST (test_redactions)
{
  const gboolean quick = sep_test_is_quick ();

  dice = sep_comparison_start (9);
  for (int i = 0; i < (quick ? 10 : 150); i++) {
    set_random_frames (quick ? 200 : 900, quick ? 100 : 500, 0);
    for (int s = 0; s < SEP_N_SLOTS; s++)
      sep_case_add_redaction (cases[s], cases[s]->seed);
    sep_comparison_run (cases);
  }
  sep_comparison_finish (0);
}

GST_END_TEST;

GST_START_TEST (test_faces)
{
  const gboolean quick = sep_test_is_quick ();

  dice = sep_comparison_start (10);
  for (int i = 0; i < (quick ? 8 : 60); i++) {
    const GstVideoFormat format = sep_case_pick_format (dice);

    set_blurs (format, quick ? 331 : 1931, quick ? 110 : 400, sep_case_pick_scan (dice), 0);
    for (int s = 0; s < SEP_N_SLOTS; s++)
      sep_case_add_faces (cases[s], cases[s]->seed);
    sep_comparison_run (cases);
  }
  sep_comparison_finish (0);
}

GST_END_TEST;

/* Where bytes are decimated by 2 and 4, random settings seldom have one sigma and few boxes. */
GST_START_TEST (test_least_decimations_in_boxes)
{
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_I420,
    GST_VIDEO_FORMAT_BGRx };
  const gboolean quick = sep_test_is_quick ();

  dice = sep_comparison_start (12);
  for (int i = 0; i < (quick ? 3 : 30); i++) {
    const int width = sep_case_pick_size (dice, quick ? 150 : 1200);
    const int height = sep_case_pick_size (dice, quick ? 70 : 200);

    set_blurs (formats[i % G_N_ELEMENTS (formats)], width, height, SEP_SCAN_PROGRESSIVE, 0);
    for (int s = 0; s < SEP_N_SLOTS; s++) {
      SepConvSettings *settings = &cases[s]->settings;

      sep_case_add_faces (cases[s], cases[s]->seed);

      const guint n_regions = settings->n_regions;

      *settings = sep_reference_settings (g_rand_double_range (dice, 6.3, 13.8));
      settings->regions = cases[s]->regions;
      settings->n_regions = n_regions;
      settings->area = s == 0 ? SEP_AREA_OUTSIDE : SEP_AREA_INSIDE;
      settings->feather = i % 2 * 5;
    }
    sep_comparison_run (cases);
  }
  sep_comparison_finish (0);
}

GST_END_TEST;

/* More boxes than a warp tests at once, overlapping with several sigmas, in every style. */
GST_START_TEST (test_crowds)
{
  const gboolean quick = sep_test_is_quick ();

  dice = sep_comparison_start (11);
  for (int i = 0; i < (quick ? 4 : 40); i++) {
    set_random_frames (quick ? 300 : 1000, quick ? 100 : 400, 0);
    for (int s = 0; s < SEP_N_SLOTS; s++) {
      SepCase *test = cases[s];
      SepConvSettings *settings = &test->settings;

      sep_case_add_faces (test, test->seed);
      settings->x.sigma = settings->y.sigma = 8;
      settings->feather = s == 0 ? i % 9 : 0;
      settings->shape = s == 0 && i % 2 ? SEP_SHAPE_ELLIPSE : SEP_SHAPE_BOX;
      settings->n_regions = g_rand_int_range (dice, 33, quick ? 100 : SEP_CASE_MAX_REGIONS);
      for (guint r = 0; r < settings->n_regions; r++) {
        const int side = sep_case_pick_size (dice, 64);

        test->regions[r] = (SepRegion){ g_rand_int_range (dice, -side, test->info.width),
          g_rand_int_range (dice, -side, test->info.height), side, side + r % 5 };
      }
    }
    sep_comparison_run (cases);
  }
  sep_comparison_finish (0);
}

GST_END_TEST;

/* Large frames travel in slices, which borders, fields and boxes must cross. */
GST_START_TEST (test_large_frames)
{
  static const struct {
    GstVideoFormat format;
    int width, height;
    SepScan scan;
    double sigma;
  } frames[] = {
    { GST_VIDEO_FORMAT_RGBA, 3840, 2160, SEP_SCAN_PROGRESSIVE, 1.5 },
    { GST_VIDEO_FORMAT_NV12, 3840, 2160, SEP_SCAN_INTERLEAVED, 20 },
    { GST_VIDEO_FORMAT_RGBA, 3840, 2160, SEP_SCAN_PROGRESSIVE, 256 },
    { GST_VIDEO_FORMAT_NV12, 3840, 2160, SEP_SCAN_PROGRESSIVE, 10 },
    { GST_VIDEO_FORMAT_NV12, 3838, 2158, SEP_SCAN_PROGRESSIVE, 14 },
    { GST_VIDEO_FORMAT_I420, 3838, 2158, SEP_SCAN_PROGRESSIVE, 5 },
    { GST_VIDEO_FORMAT_GRAY8, 3839, 2159, SEP_SCAN_PROGRESSIVE, 150 },
    { GST_VIDEO_FORMAT_A420, 2561, 1443, SEP_SCAN_INTERLEAVED, 3 },
    { GST_VIDEO_FORMAT_RGB, 1919, 1079, SEP_SCAN_INTERLEAVED, 10 },
    { GST_VIDEO_FORMAT_YUY2, 3839, 2160, SEP_SCAN_SINGLE_FIELD, 2 },
    { GST_VIDEO_FORMAT_P010_10LE, 2560, 1440, SEP_SCAN_PROGRESSIVE, 1.5 },
    { GST_VIDEO_FORMAT_YUY2, 2559, 1803, SEP_SCAN_PROGRESSIVE, 33 },
    { GST_VIDEO_FORMAT_BGRA, 16384, 67, SEP_SCAN_PROGRESSIVE, 4 },
    { GST_VIDEO_FORMAT_NV12, 322, 16384, SEP_SCAN_PROGRESSIVE, 4 },
    { GST_VIDEO_FORMAT_BGRA, 16384, 67, SEP_SCAN_PROGRESSIVE, 7 },
    { GST_VIDEO_FORMAT_A420, 322, 16384, SEP_SCAN_INTERLEAVED, 18 },
  };
  const int shrink = sep_test_is_quick () ? 64 : 1;

  dice = sep_comparison_start (4);
  for (guint i = 0; i < G_N_ELEMENTS (frames); i++) {
    for (int half = 0; half < (shrink > 1 ? 1 : 2); half++) {
      set_blurs (frames[i].format, frames[i].width / shrink, frames[i].height / shrink,
          frames[i].scan, shrink > 1 ? 2 : frames[i].sigma);
      for (int s = 0; s < SEP_N_SLOTS; s++) {
        SepCase *test = cases[s];

        /* The two halves take the five borders, and then something with boxes. */
        test->settings.border = half * SEP_N_SLOTS + s;
        while (half * SEP_N_SLOTS + s > SEP_BORDER_BLACK && test->settings.n_regions == 0)
          sep_case_randomize (test, g_rand_int (dice), 48);
      }
      sep_comparison_run (cases);
    }
  }
  sep_comparison_finish (5);
}

GST_END_TEST;

static Suite *
filter_gpu_suite (void)
{
  Suite *suite = suite_create ("filter-gpu");
  TCase *tests = tcase_create ("same bytes");

  suite_add_tcase (suite, tests);
  tcase_set_timeout (tests, 0);
  tcase_add_unchecked_fixture (tests, sep_comparison_set_up, sep_comparison_tear_down);
  tcase_add_test (tests, test_every_format);
  tcase_add_test (tests, test_radii);
  tcase_add_test (tests, test_deep_shapes);
  tcase_add_test (tests, test_random_settings);
  tcase_add_test (tests, test_turing_shared_memory);
  tcase_add_test (tests, test_many_sigmas);
  tcase_add_test (tests, test_multirate);
  tcase_add_test (tests, test_masks);
  tcase_add_test (tests, test_redactions);
  tcase_add_test (tests, test_faces);
  tcase_add_test (tests, test_least_decimations_in_boxes);
  tcase_add_test (tests, test_crowds);
  tcase_add_test (tests, test_large_frames);
  return suite;
}

int
main (int argc, char **argv)
{
  sep_test_require_gpu ();
  gst_check_init (&argc, &argv);
  return sep_test_run_suite (filter_gpu_suite ());
}
