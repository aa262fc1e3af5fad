/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The measured noise: right from the start, steady, and not fooled. */
#include <math.h>

#include "tests/check/filter/denoise/behaviour.h"

static SepFilm *
new_film (SepShot shot)
{
  return sep_film_new (
      sep_denoise_backend, GST_VIDEO_FORMAT_Y444, 192, 144, SEP_SCAN_PROGRESSIVE, shot);
}

/* Every component's reading lies within this fraction of the noise in the input. */
static void
assert_reading (const SepFilm *film, double tolerance)
{
  for (guint c = 0; c < 3; c++) {
    const double truth = sep_film_difference (film->input, film->clean, c, NULL).rms;
    const double reading = sep_film_reported_noise (film, c);

    ck_assert_msg (fabs (reading - truth) <= tolerance * truth,
        "Frame %d, component %u: %.2f, not %.2f", film->index, c, reading, truth);
  }
}

static const SepShot shots[] = {
  { .noise = 3 },
  { .noise = 10 },
  { .noise = 20 },
  { .noise = 5, .pan_x = 2.3, .pan_y = -0.6 },
  { .noise = 10, .pan_x = 45, .pan_y = 38 },
  { .noise = 10, .square_speed = 9, .square_contrast = 90 },
  { .noise = 8, .camera_like = TRUE },
  { .noise = 8, .camera_like = TRUE, .pan_x = 2.3, .pan_y = -0.6 },
};

GST_START_TEST (the_reading_is_right_from_the_start_and_steady)
{
  g_autoptr (SepFilm) film = new_film (shots[__i__]);
  double last = 0;

  for (int i = 0; i < 10; i++) {
    sep_film_run (film, 1);
    assert_reading (film, i == 0 ? 0.2 : film->shot.camera_like ? 0.15 : 0.1);
    ck_assert (i < 4 || fabs (sep_film_reported_noise (film, 0) / last - 1) < 0.02);
    last = sep_film_reported_noise (film, 0);
  }
}
GST_END_TEST

/* Fine grain all over the picture looks just like noise, until it stays where it is. */
GST_START_TEST (texture_is_not_taken_for_noise)
{
  g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = 4 });

  for (int i = 0; i < 4; i++) {
    sep_film_draw (film);
    for (guint k = 0; k < 2; k++) {
      const SepSamples luma = sep_test_get_samples (&(k ? film->input : film->clean)->video, 0);
      g_autoptr (GRand) grain = g_rand_new_with_seed (1);

      for (int y = 0; y < luma.height; y++)
        for (int x = 0; x < luma.width; x++)
          sep_samples_set (
              &luma, x, y, sep_samples_get (&luma, x, y) + g_rand_int_range (grain, -25, 26));
    }
    sep_film_filter (film);
    if (i > 0)
      assert_reading (film, 0.1);
  }
  ck_assert (sep_film_gain (film, 0, NULL) > 0);
}
GST_END_TEST

/* Covers the luma with waves of every direction and fineness, which follow the pan. */
static void
add_waves (const SepFilm *film, const SepPicture *picture)
{
  const SepSamples luma = sep_test_get_samples (&picture->video, 0);

  for (int y = 0; y < luma.height; y++) {
    for (int x = 0; x < luma.width; x++) {
      const double across = x + film->index * film->shot.pan_x;
      const double down = y + film->index * film->shot.pan_y;
      double level = sep_samples_get (&luma, x, y);

      for (int k = 0; k < 24; k++) {
        const double frequency = 0.3 + 0.08 * k;

        level += 2.5 / frequency * sin (frequency * (across * cos (k) + down * sin (k)) + k * k);
      }
      sep_samples_set (&luma, x, y, CLAMP ((int) lround (level), 0, 255));
    }
  }
}

GST_START_TEST (texture_that_moves_by_fractions_is_not_taken_for_noise)
{
  g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = 3 * __i__, .pan_x = 1.5, .pan_y = 0.4 });

  for (int i = 0; i < 6; i++) {
    sep_film_draw (film);
    add_waves (film, film->clean);
    add_waves (film, film->input);
    sep_film_filter (film);
  }

  const double reading = sep_film_reported_noise (film, 0);
  const double error = sep_film_difference (film->output, film->clean, 0, NULL).rms;

  if (film->shot.noise == 0)
    ck_assert_msg (20 * log10 (255 / error) > 45, "Reads %.2f, and errs by %.2f", reading, error);
  else
    ck_assert_msg (fabs (reading / film->shot.noise - 1) < 0.2 && error < film->shot.noise,
        "Reads %.2f, and errs by %.2f", reading, error);
}
GST_END_TEST

GST_START_TEST (repeated_frames_change_neither_reading_nor_picture)
{
  g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = 10, .pan_x = 0.7 });
  const int repeats = __i__ ? 12 : 1;

  for (int i = 0; i < 3; i++) {
    sep_film_run (film, 2);

    const double reading = sep_film_reported_noise (film, 0), gain = sep_film_gain (film, 0, NULL);

    for (int k = 0; k < repeats; k++)
      sep_film_filter (film);
    assert_reading (film, 0.1);
    ck_assert (sep_film_reported_noise (film, 0) == reading);
    ck_assert (sep_film_gain (film, 0, NULL) > gain - 1);
  }
}
GST_END_TEST

GST_START_TEST (cuts_do_not_move_the_reading)
{
  g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = 6 });

  sep_film_run (film, 2);
  for (int i = 2; i < 10; i++) {
    film->shot.scene = i / 2;
    sep_film_run (film, 1);
    assert_reading (film, 0.1);
  }
}
GST_END_TEST

GST_START_TEST (the_reading_follows_the_cameras_gain)
{
  static const double levels[] = { 4, 16, 7, 0 };
  g_autoptr (SepFilm) film = new_film ((SepShot){ .pan_x = 1 });

  for (guint i = 0; i < G_N_ELEMENTS (levels); i++) {
    film->shot.noise = levels[i];
    sep_film_run (film, 4);
    if (levels[i] > 0)
      assert_reading (film, 0.1);
  }
  ck_assert (sep_film_reported_noise (film, 0) < 0.5);
}
GST_END_TEST

GST_START_TEST (black_bars_do_not_lower_the_reading)
{
  g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = 10 });
  const SepSamples luma = sep_test_get_samples (&film->input->video, 0);

  for (int i = 0; i < 4; i++) {
    sep_film_draw (film);
    for (int y = 0; y < luma.height; y++)
      for (int x = 0; x < luma.width; x++)
        if (x < luma.width / 4 || x >= luma.width * 3 / 4)
          sep_samples_set (&luma, x, y, 16);
    sep_film_filter (film);
    ck_assert (fabs (sep_film_reported_noise (film, 0) - 10) < (i == 0 ? 2 : 1));
  }
}
GST_END_TEST

void
add_estimate_tests (TCase *tests)
{
  tcase_add_loop_test (
      tests, the_reading_is_right_from_the_start_and_steady, 0, G_N_ELEMENTS (shots));
  tcase_add_test (tests, texture_is_not_taken_for_noise);
  tcase_add_loop_test (tests, texture_that_moves_by_fractions_is_not_taken_for_noise, 0, 3);
  tcase_add_loop_test (tests, repeated_frames_change_neither_reading_nor_picture, 0, 2);
  tcase_add_test (tests, cuts_do_not_move_the_reading);
  tcase_add_test (tests, the_reading_follows_the_cameras_gain);
  tcase_add_test (tests, black_bars_do_not_lower_the_reading);
}
