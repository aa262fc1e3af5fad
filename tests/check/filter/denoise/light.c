/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Scenes that change without moving, under noise as faint as a real camera's. */
#include <math.h>

#include "tests/check/filter/denoise/behaviour.h"

#define WIDTH 192
#define HEIGHT 144

/* The frames before anything changes. */
#define SETTLING 10

static SepFilm *
new_film (GstVideoFormat format, SepShot shot)
{
  return sep_film_new (sep_denoise_backend, format, WIDTH, HEIGHT, SEP_SCAN_PROGRESSIVE, shot);
}

/* How far the output trails the input in the direction of the last change, in levels. */
static double
measure_lag (const SepFilm *film)
{
  const SepSamples clean = sep_test_get_samples (&film->clean->video, 0);
  const SepSamples earlier = sep_test_get_samples (&film->last_clean->video, 0);
  const SepSamples input = sep_test_get_samples (&film->input->video, 0);
  const SepSamples output = sep_test_get_samples (&film->output->video, 0);
  double sum = 0, count = 1;

  for (int y = 0; y < HEIGHT; y++) {
    for (int x = 0; x < WIDTH; x++) {
      const int change = sep_samples_get (&clean, x, y) - sep_samples_get (&earlier, x, y);

      sum += CLAMP (change, -1, 1) *
          (sep_samples_get (&input, x, y) - sep_samples_get (&output, x, y));
      count += change != 0;
    }
  }
  return sum / count;
}

static const struct {
  const char *name;
  double fade, step, flicker, bands, dissolve; /* the first and the last for each frame */
  double least_gain;
} changes[] = {
  { "fade", .fade = 0.02, .least_gain = 6 },
  { "slow fade", .fade = 0.002, .least_gain = 6 },
  { "exposure step", .step = 0.25, .least_gain = 6 },
  { "mains flicker", .flicker = 0.04, .least_gain = 6 },
  { "rolling bands", .flicker = 0.04, .bands = 2, .least_gain = 4 },
  { "dissolve", .dissolve = 0.02, .least_gain = 2 },
  { "slow dissolve", .dissolve = 0.004, .least_gain = 4 },
};

GST_START_TEST (a_change_of_the_whole_scene_is_followed_and_every_frame_gains)
{
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_I420,
      (SepShot){ .noise = 2,
          .camera_like = TRUE,
          .flicker = changes[__i__].flicker,
          .bands = changes[__i__].bands });
  const int count = 30;
  double lag = 0;

  sep_film_run (film, SETTLING);
  film->shot.dimming = changes[__i__].step;
  for (int i = 0; i < count; i++) {
    film->shot.dimming += changes[__i__].fade;
    film->shot.dissolve += changes[__i__].dissolve;
    sep_film_run (film, 1);
    lag += measure_lag (film) / (changes[__i__].step > 0 ? 1 : count);
    ck_assert_msg (sep_film_gain (film, 0, NULL) > changes[__i__].least_gain,
        "%s: frame %d gains %.1f dB", changes[__i__].name, film->index,
        sep_film_gain (film, 0, NULL));
    ck_assert_msg (sep_film_gain (film, 1, NULL) > 0 && sep_film_gain (film, 2, NULL) > 0,
        "%s: frame %d loses in chroma", changes[__i__].name, film->index);
  }
  ck_assert_msg (fabs (lag) < 0.5, "%s: lags by %.2f", changes[__i__].name, lag);
}
GST_END_TEST

/* With the noise set, a denoiser that has dropped its history equals one that never had any. */
GST_START_TEST (a_cut_between_dark_scenes_drops_the_history)
{
  const SepShot shot = {
    .noise = __i__ < 2 ? 2 : 7, .camera_like = TRUE, .dimming = 0.9, .renewal = __i__ % 2 * 4
  };
  g_autoptr (SepBackend) cpu = sep_film_new_cpu_backend (SEP_CPU_ALL, 1);
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_GRAY8, shot);
  g_autoptr (SepFilm) forgetful =
      sep_film_new (cpu, GST_VIDEO_FORMAT_GRAY8, WIDTH, HEIGHT, SEP_SCAN_PROGRESSIVE, shot);

  film->settings.noise = forgetful->settings.noise = shot.noise;
  forgetful->settings.temporal = 0;
  for (int i = 0; i <= 2 * SETTLING; i++) {
    film->shot.scene = forgetful->shot.scene = i / SETTLING;
    sep_film_run (film, 1);
    sep_film_run (forgetful, 1);
    ck_assert_int_eq (
        sep_film_difference (film->output, forgetful->output, 0, NULL).rms == 0, i % SETTLING == 0);
  }
}
GST_END_TEST

void
add_light_tests (TCase *tests)
{
  tcase_add_loop_test (tests, a_change_of_the_whole_scene_is_followed_and_every_frame_gains, 0,
      G_N_ELEMENTS (changes));
  tcase_add_loop_test (tests, a_cut_between_dark_scenes_drops_the_history, 0, 4);
}
