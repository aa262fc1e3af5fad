/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What becomes of the picture: less noise, and no trails, ghosts or lost detail. */
#include <math.h>

#include "tests/check/filter/denoise/behaviour.h"

#define WIDTH 256
#define HEIGHT 144
#define MOST_GHOST 0.05

SepBackend *sep_denoise_backend;

static SepFilm *
new_film (SepShot shot)
{
  return sep_film_new (
      sep_denoise_backend, GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT, SEP_SCAN_PROGRESSIVE, shot);
}

static void
assert_same (const SepFilm *film, const SepPicture *expected)
{
  g_autofree char *fault = sep_picture_compare (&film->frames->layout, expected, film->output);

  ck_assert_msg (fault == NULL, "%s", fault);
}

/* The output must be that of a denoiser which has seen nothing but the last input. */
static void
assert_no_history (SepFilm *film)
{
  g_autoptr (SepPicture) output = g_steal_pointer (&film->output);

  film->output = sep_picture_new (film->frames, SEP_PLACEMENT_TIGHT, 0);
  ck_assert (film->backend->configure (film->backend, &film->frames->layout, NULL));
  sep_film_filter (film);
  assert_same (film, output);
}

static const struct {
  SepShot shot;
  double luma, chroma; /* the least gain in dB, up to 1 under what is reached */
} gains[] = {
  { { .noise = 10 }, 16, 12.5 },
  { { .noise = 20 }, 17.5, 14 },
  { { .noise = 10, .pan_x = 2.3, .pan_y = -0.6 }, 12.5, 7 },
  { { .noise = 20, .pan_x = -11.5, .pan_y = 4.2 }, 14, 9 },
  { { .noise = 8, .camera_like = TRUE }, 12, 6.5 },
  { { .noise = 8, .camera_like = TRUE, .pan_x = 2.3, .pan_y = -0.6 }, 9.5, 5 },
};

GST_START_TEST (noise_is_removed_at_rest_and_in_a_pan)
{
  g_autoptr (SepFilm) film = new_film (gains[__i__].shot);

  sep_film_run (film, 16);
  for (guint c = 0; c < 3; c++) {
    const double gain = sep_film_gain (film, c, NULL);

    ck_assert_msg (gain > (c == 0 ? gains[__i__].luma : gains[__i__].chroma),
        "Component %u gains %.1f dB", c, gain);
  }
}
GST_END_TEST

static const SepShot squares[] = {
  { .noise = 10, .square_speed = 3, .square_contrast = 90 },
  { .noise = 10, .square_speed = 12, .square_contrast = 90 },
  { .noise = 10, .square_speed = 8, .square_contrast = -20 },
  { .noise = 20, .square_speed = 8, .square_contrast = -70, .pan_x = -1.5 },
  { .noise = 3, .square_speed = 5, .square_contrast = 40 },
  { .noise = 8, .square_speed = 8, .square_contrast = 60, .camera_like = TRUE },
};

/* The same footage through a denoiser without history, whose errors are blur and not ghosts. */
static SepFilm *
new_forgetful_film (SepBackend *backend, SepShot shot)
{
  SepFilm *film =
      sep_film_new (backend, GST_VIDEO_FORMAT_NV12, WIDTH, HEIGHT, SEP_SCAN_PROGRESSIVE, shot);

  film->settings.temporal = 0;
  return film;
}

/* How much of the way back to the earlier clean frame the history pulls the output, from 0 to 1. */
static double
measure_ghost (const SepFilm *film, const SepFilm *forgetful, GstVideoRectangle area)
{
  const SepSamples clean = sep_test_get_samples (&film->clean->video, 0);
  const SepSamples earlier = sep_test_get_samples (&film->last_clean->video, 0);
  const SepSamples output = sep_test_get_samples (&film->output->video, 0);
  const SepSamples baseline = sep_test_get_samples (&forgetful->output->video, 0);
  double shown = 0, whole = 0;

  for (int y = area.y; y < area.y + area.h; y++) {
    for (int x = area.x; x < area.x + area.w; x++) {
      const int change = sep_samples_get (&earlier, x, y) - sep_samples_get (&clean, x, y);

      shown += change * (sep_samples_get (&output, x, y) - sep_samples_get (&baseline, x, y));
      whole += change * change;
    }
  }
  return shown / whole;
}

GST_START_TEST (a_moving_square_is_cleaned_and_leaves_no_trail)
{
  g_autoptr (SepBackend) cpu = sep_film_new_cpu_backend (SEP_CPU_ALL, 1);
  g_autoptr (SepFilm) film = new_film (squares[__i__]);
  g_autoptr (SepFilm) forgetful = new_forgetful_film (cpu, film->shot);
  const int count = 14, speed = film->shot.square_speed;
  double trail = 0;

  sep_film_run (film, 2);
  sep_film_run (forgetful, 2);
  for (int i = 0; i < count; i++) {
    sep_film_run (film, 1);
    sep_film_run (forgetful, 1);

    const GstVideoRectangle square = sep_film_square (film, film->index);
    const GstVideoRectangle uncovered = { square.x - speed, square.y, speed, square.h };
    const GstVideoRectangle covered = { square.x + square.w - speed, square.y, speed, square.h };

    ck_assert_msg (sep_film_gain (film, 0, &square) > 3, "The square, in frame %d", film->index);
    ck_assert_msg (sep_film_gain (film, 0, &uncovered) > 0, "Behind it, in frame %d", film->index);
    ck_assert_msg (sep_film_gain (film, 0, &covered) > 0, "At its front, in frame %d", film->index);
    trail += measure_ghost (film, forgetful, uncovered) / count;
  }
  ck_assert_msg (trail < MOST_GHOST, "%.1f%% of the square stays behind", 100 * trail);
}
GST_END_TEST

GST_START_TEST (a_cut_leaves_no_ghost)
{
  static const double levels[] = { 2, 10, 20, 30 };
  g_autoptr (SepBackend) cpu = sep_film_new_cpu_backend (SEP_CPU_ALL, 1);
  g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = levels[__i__] });
  g_autoptr (SepFilm) forgetful = new_forgetful_film (cpu, film->shot);

  sep_film_run (film, 12);
  sep_film_run (forgetful, 12);
  film->shot.scene = forgetful->shot.scene = 1;
  sep_film_run (film, 1);
  sep_film_run (forgetful, 1);
  ck_assert (
      measure_ghost (film, forgetful, (GstVideoRectangle){ 0, 0, WIDTH, HEIGHT }) < MOST_GHOST);
  /* More noise than that hides this cut from the frame as a whole, and leaves it to the blocks. */
  if (film->shot.noise <= 20)
    ck_assert (sep_film_gain (film, 0, NULL) > sep_film_gain (forgetful, 0, NULL) - 0.5);
}
GST_END_TEST

GST_START_TEST (a_cut_drops_the_history)
{
  g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = 10 });

  /* A measured noise would rightly outlive the cut. */
  film->settings.noise = film->shot.noise;
  sep_film_run (film, 10);
  film->shot.scene = 1;
  sep_film_run (film, 1);
  assert_no_history (film);
}
GST_END_TEST

/* Too little changes for a cut, so each block must notice by itself. */
GST_START_TEST (a_change_of_light_leaves_no_ghost)
{
  g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = 10 });
  const GstVideoRectangle lit = { 0, 0, WIDTH / 3, HEIGHT };

  sep_film_run (film, 20);
  sep_film_draw (film);
  for (guint i = 0; i < 2; i++) {
    const SepSamples luma = sep_test_get_samples (&(i ? film->input : film->clean)->video, 0);

    for (int y = 0; y < lit.h; y++)
      for (int x = 0; x < lit.w; x++)
        sep_samples_set (&luma, x, y, MIN (sep_samples_get (&luma, x, y) + 15, 255));
  }
  sep_film_filter (film);
  ck_assert (fabs (sep_film_difference (film->output, film->clean, 0, &lit).mean) < 1);
}
GST_END_TEST

GST_START_TEST (a_reset_drops_the_history)
{
  g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = 10, .pan_x = 1 });

  sep_film_run (film, 5);
  film->settings.reset = TRUE;
  sep_film_run (film, 1);
  film->settings.reset = FALSE;
  assert_no_history (film);
}
GST_END_TEST

GST_START_TEST (temporal_0_uses_no_history)
{
  g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = 10 });

  film->settings.noise = 10;
  sep_film_run (film, 5);
  film->settings.temporal = 0;
  sep_film_run (film, 1);
  ck_assert (sep_film_gain (film, 0, NULL) > 5);
  assert_no_history (film);
}
GST_END_TEST

GST_START_TEST (each_setting_adds_strength)
{
  static const struct {
    double spatial, temporal;
  } steps[] = { { 0, 0 }, { 0, 0.25 }, { 0, 0.5 }, { 0, 1 }, { 0.25, 1 } };
  double last_gain = 0;

  for (guint i = 0; i < G_N_ELEMENTS (steps); i++) {
    g_autoptr (SepFilm) film = new_film ((SepShot){ .noise = 10 });

    film->settings.spatial = steps[i].spatial;
    film->settings.temporal = steps[i].temporal;
    sep_film_run (film, i == 0 ? 2 : 16);

    const double gain = sep_film_gain (film, 0, NULL);

    if (i == 0)
      assert_same (film, film->input);
    else
      ck_assert_msg (gain > last_gain + 0.3, "Step %u: %.1f dB after %.1f", i, gain, last_gain);
    last_gain = gain;
  }
}
GST_END_TEST

static const SepShot clean_shots[] = {
  { .scene = 0 },
  { .scene = 1, .pan_x = 2.3, .pan_y = -0.6 },
  { .scene = 2, .pan_x = 37, .pan_y = 21 },
  { .scene = 4, .square_speed = 7, .square_contrast = 100 },
};

GST_START_TEST (a_clean_clip_stays_above_48_db)
{
  g_autoptr (SepFilm) film = new_film (clean_shots[__i__]);

  for (int i = 0; i < 10; i++) {
    sep_film_run (film, 1);

    const double psnr =
        20 * log10 (255 / sep_film_difference (film->output, film->clean, 0, NULL).rms);

    ck_assert_msg (psnr > 48, "Frame %d: %.1f dB", i, psnr);
  }
}
GST_END_TEST

/* The fields show different scenes, and each must come out as it would by itself. */
GST_START_TEST (fields_never_mix)
{
  g_autoptr (SepFilm) woven = sep_film_new (sep_denoise_backend, GST_VIDEO_FORMAT_NV12, WIDTH / 2,
      HEIGHT, SEP_SCAN_INTERLEAVED, (SepShot){ 0 });
  g_autoptr (SepBackend) backend = sep_film_new_cpu_backend (SEP_CPU_ALL, 1);
  g_autoptr (SepFilm) field = sep_film_new (backend, GST_VIDEO_FORMAT_NV12, WIDTH / 2, HEIGHT / 2,
      SEP_SCAN_PROGRESSIVE, (SepShot){ .scene = 1, .noise = 10, .pan_x = 1.5 });

  for (int i = 0; i < 4; i++) {
    SepPicture input = *woven->input, output = *woven->output;

    sep_film_run (field, 1);
    sep_film_draw (woven);
    input.video.info = output.video.info = field->frames->info;
    input.video.flags = output.video.flags = 0;
    for (int p = 0; p < 2; p++) {
      input.video.data[p] = input.frame.data[p] + __i__ * input.frame.stride[p];
      output.video.data[p] = output.frame.data[p] + __i__ * output.frame.stride[p];
      input.video.info.stride[p] = 2 * input.frame.stride[p];
      output.video.info.stride[p] = 2 * output.frame.stride[p];
    }
    ck_assert (gst_video_frame_copy (&input.video, &field->input->video));
    sep_film_filter (woven);
    for (guint c = 0; c < 3; c++)
      ck_assert (sep_film_difference (&output, field->output, c, NULL).rms < 0.25);
  }
}
GST_END_TEST

void
add_picture_tests (TCase *tests)
{
  tcase_add_loop_test (tests, noise_is_removed_at_rest_and_in_a_pan, 0, G_N_ELEMENTS (gains));
  tcase_add_loop_test (
      tests, a_moving_square_is_cleaned_and_leaves_no_trail, 0, G_N_ELEMENTS (squares));
  tcase_add_loop_test (tests, a_cut_leaves_no_ghost, 0, 4);
  tcase_add_test (tests, a_cut_drops_the_history);
  tcase_add_test (tests, a_change_of_light_leaves_no_ghost);
  tcase_add_test (tests, a_reset_drops_the_history);
  tcase_add_test (tests, temporal_0_uses_no_history);
  tcase_add_test (tests, each_setting_adds_strength);
  tcase_add_loop_test (tests, a_clean_clip_stays_above_48_db, 0, G_N_ELEMENTS (clean_shots));
  tcase_add_loop_test (tests, fields_never_mix, 0, 2);
}
