/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoiser on the GPU: its behaviour, and the CPU's very bytes. */
#include "cuda/context.h"
#include "tests/check/filter/denoise/behaviour.h"
#include "tests/check/support/gpu.h"

#define N_SLOTS 3

static const SepShot busy = { .noise = 10,
  .pan_x = 1.7,
  .pan_y = -0.8,
  .square_speed = 6,
  .square_contrast = 70,
  .flicker = 0.03,
  .bands = 1.5 };

static SepCudaContext *context;
static SepBackend *cpu;

static void
set_up (void)
{
  const SepBackendOptions options = { SEP_OPERATION_DENOISE, .n_slots = N_SLOTS, .n_threads = 1 };
  GError *error = NULL;

  context = sep_cuda_context_new (0, &error);
  g_assert_no_error (error);
  sep_denoise_backend = sep_cuda_backend_new (context, &options, &error);
  g_assert_no_error (error);
  cpu = sep_film_new_cpu_backend (SEP_CPU_ALL, 2);
}

static void
tear_down (void)
{
  g_clear_pointer (&cpu, sep_backend_free);
  g_clear_pointer (&sep_denoise_backend, sep_backend_free);
  g_clear_pointer (&context, sep_cuda_context_unref);
}

static void
draw_settings (SepDenoiseSettings *settings, GRand *rand)
{
  settings->noise = g_rand_boolean (rand) ? -1 : g_rand_int_range (rand, 0, 4) * 6;
  settings->spatial = g_rand_int_range (rand, 0, 9) / 2.0;
  settings->temporal = g_rand_int_range (rand, 0, 5) / 4.0;
  settings->reset = g_rand_int_range (rand, 0, 6) == 0;
  if (g_rand_int_range (rand, 0, 3) == 0)
    settings->components = g_rand_int (rand) & SEP_COMPONENT_ALL;
}

/* With `rand`, the settings change with every frame. */
static void
compare (GstVideoFormat format, int width, int height, SepScan scan, int n_frames, GRand *rand)
{
  g_autoptr (SepFilm) film = sep_film_new (sep_denoise_backend, format, width, height, scan, busy);
  g_autoptr (SepFilm) expected = sep_film_new (cpu, format, width, height, scan, busy);

  for (int i = 0; i < n_frames; i++) {
    if (rand)
      draw_settings (&film->settings, rand);
    expected->settings = film->settings;
    sep_film_run (film, 1);
    sep_film_run (expected, 1);
    sep_film_assert_same (film, expected);
  }
}

GST_START_TEST (every_format_agrees_at_any_size)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);

  for (int i = 0; sep_test_formats[i] != GST_VIDEO_FORMAT_UNKNOWN; i++) {
    const int width = sep_case_pick_size (rand, 200), height = sep_case_pick_size (rand, 120);

    compare (sep_test_formats[i], width, height, sep_case_pick_scan (rand), 3, NULL);
    if (sep_test_is_quick ())
      continue;
    compare (sep_test_formats[i], 1, 1, SEP_SCAN_PROGRESSIVE, 2, NULL);
    compare (sep_test_formats[i], 1 + i % 3, 1 + i % 5, SEP_SCAN_INTERLEAVED, 2, NULL);
    /* These sizes pass the edges of tiles by every small amount. */
    compare (sep_test_formats[i], 113 + i, 53 + i, SEP_SCAN_PROGRESSIVE, 4, NULL);
  }
}
GST_END_TEST

GST_START_TEST (changing_settings_agree)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (2);

  for (int i = 0; i < (sep_test_is_quick () ? 2 : 16); i++) {
    const GstVideoFormat format = sep_case_pick_format (rand);

    compare (format, 131, 90, sep_case_pick_scan (rand), 8, rand);
  }
}
GST_END_TEST

/* The tracks grow old, end and begin again, and meet a cut. */
GST_START_TEST (persistent_noise_agrees)
{
  const SepShot shot = { .noise = 7, .pan_x = 0.3, .camera_like = TRUE, .renewal = 6 };
  g_autoptr (SepFilm) film = sep_film_new (
      sep_denoise_backend, GST_VIDEO_FORMAT_NV12, 104, 76, SEP_SCAN_PROGRESSIVE, shot);
  g_autoptr (SepFilm) expected =
      sep_film_new (cpu, GST_VIDEO_FORMAT_NV12, 104, 76, SEP_SCAN_PROGRESSIVE, shot);

  for (int i = 0; i < (sep_test_is_quick () ? 16 : 60); i++) {
    film->shot.scene = expected->shot.scene = i >= 13;
    sep_film_run (film, 1);
    sep_film_run (expected, 1);
    sep_film_assert_same (film, expected);
  }
}
GST_END_TEST

GST_START_TEST (a_narrow_range_agrees)
{
  const SepShot shot = { .noise = 3, .pan_x = 1.3, .dimming = 0.5, .pedestal = 2800 };
  g_autoptr (SepFilm) film = sep_film_new (
      sep_denoise_backend, GST_VIDEO_FORMAT_GRAY16_LE, 104, 76, SEP_SCAN_PROGRESSIVE, shot);
  g_autoptr (SepFilm) expected =
      sep_film_new (cpu, GST_VIDEO_FORMAT_GRAY16_LE, 104, 76, SEP_SCAN_PROGRESSIVE, shot);

  for (int i = 0; i < 12; i++) {
    film->shot.pedestal = expected->shot.pedestal = i < 8 ? shot.pedestal : 0;
    sep_film_run (film, 1);
    sep_film_run (expected, 1);
    sep_film_assert_same (film, expected);
  }
}
GST_END_TEST

GST_START_TEST (long_clips_and_large_frames_agree)
{
  compare (GST_VIDEO_FORMAT_I420, 320, 180, SEP_SCAN_PROGRESSIVE, 100, NULL);
  compare (GST_VIDEO_FORMAT_NV12, 1920, 1080, SEP_SCAN_PROGRESSIVE, 4, NULL);
  compare (GST_VIDEO_FORMAT_YUY2, SEP_MAX_DIMENSION, 9, SEP_SCAN_PROGRESSIVE, 2, NULL);
  compare (GST_VIDEO_FORMAT_P010_10LE, 9, SEP_MAX_DIMENSION, SEP_SCAN_INTERLEAVED, 2, NULL);
}
GST_END_TEST

GST_START_TEST (frames_in_flight_keep_their_own_results)
{
  g_autoptr (SepFilm) film = sep_film_new (
      sep_denoise_backend, GST_VIDEO_FORMAT_NV12, 160, 90, SEP_SCAN_PROGRESSIVE, busy);
  SepBackend *gpu = sep_denoise_backend;
  SepPicture *outputs[N_SLOTS];
  SepJob jobs[N_SLOTS];

  sep_film_draw (film);
  for (guint s = 0; s < N_SLOTS; s++) {
    outputs[s] = sep_picture_new (film->frames, SEP_PLACEMENT_ALIGNED, 0);
    jobs[s] = (SepJob){ s, film->input->frame, outputs[s]->frame, .denoise = film->settings };
    jobs[s].denoise.noise = 4 * (s + 1);
    ck_assert (gpu->submit (gpu, &jobs[s], NULL));
  }
  for (guint s = 0; s < N_SLOTS; s++)
    ck_assert (gpu->wait (gpu, &jobs[s], NULL));

  ck_assert (gpu->configure (gpu, &film->frames->layout, NULL));
  for (guint s = 0; s < N_SLOTS; s++) {
    g_autoptr (SepPicture) output = outputs[s];

    film->settings = jobs[s].denoise;
    sep_film_filter (film);

    g_autofree char *fault = sep_picture_compare (&film->frames->layout, film->output, output);

    ck_assert_msg (fault == NULL, "Slot %u: %s", s, fault);
    ck_assert (jobs[s].noise.level[1][1] == jobs[s].denoise.noise);
  }
}
GST_END_TEST

static Suite *
denoise_gpu_suite (void)
{
  Suite *suite = suite_create ("denoise-gpu");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_set_timeout (tests, 0);
  tcase_add_unchecked_fixture (tests, set_up, tear_down);
  tcase_add_test (tests, every_format_agrees_at_any_size);
  tcase_add_test (tests, changing_settings_agree);
  tcase_add_test (tests, persistent_noise_agrees);
  tcase_add_test (tests, a_narrow_range_agrees);
  tcase_add_test (tests, frames_in_flight_keep_their_own_results);
  if (!sep_test_is_quick ()) {
    tcase_add_test (tests, long_clips_and_large_frames_agree);
    add_picture_tests (tests);
    add_estimate_tests (tests);
    add_camera_tests (tests);
    add_light_tests (tests);
    add_arithmetic_tests (tests);
  }
  return suite;
}

int
main (int argc, char **argv)
{
  sep_test_require_gpu ();
  gst_check_init (&argc, &argv);
  return sep_test_run_suite (denoise_gpu_suite ());
}
