/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoiser on the CPU: its behaviour, every format and size, and one result from every
 * instruction set and thread count. */
#define _GNU_SOURCE /* NOLINT: pthread_setattr_default_np () */
#include <fenv.h>
#include <math.h>
#include <pthread.h>

#include "filter/denoise/cpu/passes.h"
#include "tests/check/filter/denoise/behaviour.h"
#include "tests/check/support/gpu.h"

static const SepShot busy = { .noise = 10, .pan_x = 1.7, .pan_y = -0.8 };

static void
set_up (void)
{
  sep_denoise_backend = sep_film_new_cpu_backend (SEP_CPU_ALL, 3);
}

static void
tear_down (void)
{
  g_clear_pointer (&sep_denoise_backend, sep_backend_free);
}

static int
count_formats (void)
{
  int count = 0;

  while (sep_test_formats[count] != GST_VIDEO_FORMAT_UNKNOWN)
    count++;
  return count;
}

GST_START_TEST (every_colour_of_every_format_is_cleaned_unless_left_out)
{
  const GstVideoFormat format = sep_test_formats[__i__];
  const GstVideoFormatInfo *info = gst_video_format_get_info (format);
  const guint first = GST_VIDEO_FORMAT_INFO_IS_RGB (info) ? SEP_COMPONENT_R : SEP_COMPONENT_Y;
  g_autoptr (SepFilm) film = sep_film_new (
      sep_denoise_backend, format, 97, 75, SEP_SCAN_PROGRESSIVE, (SepShot){ .noise = 12 });

  /* Each colour is left out in turn, and then none. */
  for (guint left_out = 0; left_out <= 3; left_out++) {
    film->settings.components = SEP_COMPONENT_ALL & ~(left_out < 3 ? first << left_out : 0);
    sep_film_run (film, 5);
    for (guint c = 0; c < info->n_components; c++) {
      const double gain = sep_film_gain (film, c, NULL), noise = sep_film_reported_noise (film, c);

      if (c == left_out || c == GST_VIDEO_COMP_A)
        ck_assert (sep_film_difference (film->input, film->output, c, NULL).rms == 0 && noise == 0);
      else
        ck_assert_msg (gain > 6 && fabs (noise - 12) < 1.5,
            "%s, component %u: gains %.1f dB and reads %.1f", info->name, c, gain, noise);
    }
  }
}
GST_END_TEST

GST_START_TEST (black_and_white_stay_exact)
{
  g_autoptr (SepFilm) film = sep_film_new (
      sep_denoise_backend, sep_test_formats[__i__], 21, 13, SEP_SCAN_PROGRESSIVE, busy);

  film->settings.noise = 100;
  film->settings.spatial = 4;
  for (int i = 0; i < 4; i++) {
    for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (&film->frames->info); c++) {
      const SepSamples samples = sep_test_get_samples (&film->input->video, c);

      for (int k = 0; k < samples.width * samples.height; k++)
        sep_samples_set (
            &samples, k % samples.width, k / samples.width, i < 2 ? samples.max_level : 0);
    }
    film->settings.reset = i == 2;
    sep_film_filter (film);

    g_autofree char *fault = sep_test_frames_compare (&film->input->video, &film->output->video);

    ck_assert_msg (fault == NULL, "%s", fault);
  }
}
GST_END_TEST

static void
compare_with_plain_c (GstVideoFormat format, int width, int height, SepScan scan)
{
  g_autoptr (SepBackend) plain = sep_film_new_cpu_backend (SEP_CPU_PLAIN_C, 1);
  g_autoptr (SepFilm) expected = sep_film_new (plain, format, width, height, scan, busy);
  g_autoptr (SepFilm) film = sep_film_new (sep_denoise_backend, format, width, height, scan, busy);

  for (int i = 0; i < 3; i++) {
    sep_film_run (expected, 1);
    sep_film_run (film, 1);
    sep_film_assert_same (film, expected);
    /* A sample that was never written, or that wrapped, would be much further off. */
    for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (&film->frames->info); c++)
      ck_assert (sep_film_difference (film->output, film->input, c, NULL).rms < 3 * busy.noise);
  }
}

GST_START_TEST (all_instruction_sets_and_threads_agree_at_any_size)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (__i__);
  const GstVideoFormat format = sep_test_formats[__i__];

  compare_with_plain_c (format, 1, 1, SEP_SCAN_PROGRESSIVE);
  compare_with_plain_c (format, 1 + __i__ % 3, 1 + __i__ % 5, SEP_SCAN_INTERLEAVED);
  /* Halved chroma crosses a seam of the tiles too. */
  compare_with_plain_c (format, 2 * SEP_TILE_WIDTH + 1 + __i__, 9, SEP_SCAN_PROGRESSIVE);
  for (int i = 0; i < 4; i++) {
    const int width = sep_case_pick_size (rand, 300), height = sep_case_pick_size (rand, 220);

    compare_with_plain_c (format, width, height, sep_case_pick_scan (rand));
  }
}
GST_END_TEST

/* The last tile may be narrower than the mirror image that its blocks reach into. */
GST_START_TEST (slivers_of_tiles_are_cleaned)
{
  const int width = SEP_TILE_WIDTH + __i__, height = SEP_TILE_HEIGHT + __i__;
  const GstVideoRectangle right = { width - 1, 0, 1, height }, bottom = { 0, height - 1, width, 1 };
  g_autoptr (SepFilm) film = sep_film_new (sep_denoise_backend, GST_VIDEO_FORMAT_GRAY8, width,
      height, SEP_SCAN_PROGRESSIVE, (SepShot){ .noise = 10 });

  sep_film_run (film, 8);
  ck_assert (sep_film_gain (film, 0, &right) > 5 && sep_film_gain (film, 0, &bottom) > 5);
  compare_with_plain_c (GST_VIDEO_FORMAT_GRAY8, width, height, SEP_SCAN_PROGRESSIVE);
}
GST_END_TEST

/* Subnormal numbers take many processors a hundred times as long. */
GST_START_TEST (the_history_never_fades_into_subnormal_numbers)
{
  g_autoptr (SepBackend) backend = sep_film_new_cpu_backend (SEP_CPU_ALL, 1);
  g_autoptr (SepFilm) film =
      sep_film_new (backend, GST_VIDEO_FORMAT_GRAY8, 96, 48, SEP_SCAN_PROGRESSIVE, busy);
  const SepSamples luma = sep_test_get_samples (&film->input->video, 0);
  int n_underflows = 0;

  for (int i = 0; i < 200; i++) {
    sep_film_draw (film);
    for (int k = 0; k < luma.width * luma.height / 2; k++)
      sep_samples_set (&luma, k / luma.height, k % luma.height, 0);
    feclearexcept (FE_UNDERFLOW);
    sep_film_filter (film);
    n_underflows += fetestexcept (FE_UNDERFLOW) != 0;
  }
  ck_assert_int_eq (n_underflows, 0);
}
GST_END_TEST

/* As under a container's limit on processes, with an automatic number of threads. No thread can
 * have such a stack. */
GST_START_TEST (frames_are_filtered_where_no_thread_can_start)
{
  /* GLib would hand on the threads of a freed backend. */
  G_GNUC_UNUSED g_autoptr (SepBackend) holder = sep_denoise_backend;
  pthread_attr_t usual, impossible;

  ck_assert (pthread_getattr_default_np (&usual) == 0 && pthread_attr_init (&impossible) == 0);
  ck_assert (pthread_attr_setstacksize (&impossible, G_MAXSIZE / 4) == 0);
  ck_assert (pthread_setattr_default_np (&impossible) == 0);
  sep_denoise_backend = sep_film_new_cpu_backend (SEP_CPU_ALL, 0);
  compare_with_plain_c (GST_VIDEO_FORMAT_I420, 96, 96, SEP_SCAN_PROGRESSIVE);
  ck_assert (pthread_setattr_default_np (&usual) == 0);
  pthread_attr_destroy (&impossible);
  pthread_attr_destroy (&usual);
}
GST_END_TEST

static Suite *
denoise_cpu_suite (void)
{
  Suite *suite = suite_create ("denoise-cpu");
  TCase *tests = tcase_create ("general");
  const int n_formats = count_formats ();

  suite_add_tcase (suite, tests);
  tcase_add_checked_fixture (tests, set_up, tear_down);
  add_arithmetic_tests (tests);
  if (!sep_test_is_quick ()) {
    add_picture_tests (tests);
    add_estimate_tests (tests);
    add_camera_tests (tests);
    add_light_tests (tests);
    tcase_add_loop_test (
        tests, every_colour_of_every_format_is_cleaned_unless_left_out, 0, n_formats);
    tcase_add_test (tests, the_history_never_fades_into_subnormal_numbers);
  }
  tcase_add_loop_test (tests, black_and_white_stay_exact, 0, n_formats);
  tcase_add_loop_test (tests, all_instruction_sets_and_threads_agree_at_any_size, 0, n_formats);
  tcase_add_loop_test (tests, slivers_of_tiles_are_cleaned, 0, 2 * SEP_CELL);
  tcase_add_test (tests, frames_are_filtered_where_no_thread_can_start);
  return suite;
}

GST_CHECK_MAIN (denoise_cpu)
