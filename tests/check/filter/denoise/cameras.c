/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Noise as cameras and mixers send it: kept by an encoder, in a part of the picture, in some of the
 * frames or of the bits. And what only looks like it. */
#include <math.h>

#include "tests/check/filter/denoise/behaviour.h"

#define WIDTH 192
#define HEIGHT 144

static SepFilm *
new_film (GstVideoFormat format, SepShot shot)
{
  return sep_film_new (sep_denoise_backend, format, WIDTH, HEIGHT, SEP_SCAN_PROGRESSIVE, shot);
}

typedef struct {
  int x, y;
  int clean, noise;
} Sample;

/* Draws frames whose luma `paint` then changes, and filters them. */
static void
run_painted (SepFilm *film, int count, void (*paint) (const SepFilm *film, Sample *sample))
{
  for (int i = 0; i < count; i++) {
    sep_film_draw (film);

    const SepSamples clean = sep_test_get_samples (&film->clean->video, 0);
    const SepSamples input = sep_test_get_samples (&film->input->video, 0);

    for (int y = 0; y < HEIGHT; y++) {
      for (int x = 0; x < WIDTH; x++) {
        const int level = sep_samples_get (&clean, x, y);
        Sample sample = { x, y, level, sep_samples_get (&input, x, y) - level };

        paint (film, &sample);
        sep_samples_set (&clean, x, y, sample.clean);
        sep_samples_set (&input, x, y, CLAMP (sample.clean + sample.noise, 0, input.max_level));
      }
    }
    sep_film_filter (film);
  }
}

static gboolean
lies_in (const Sample *sample, GstVideoRectangle area)
{
  return sample->x >= area.x && sample->x < area.x + area.w && sample->y >= area.y &&
      sample->y < area.y + area.h;
}

/* From 0 to 1, and the same for the same place. */
static double
speckle (int x, int y)
{
  guint32 bits = (guint32) x * 0x9E3779B1U + (guint32) y * 0x85EBCA6BU;

  bits = (bits ^ bits >> 15) * 0x2C1B3C6DU;
  bits = (bits ^ bits >> 12) * 0x297A2D39U;
  return (bits >> 8) / 16777216.0;
}

static double
psnr (const SepFilm *film, guint component, const GstVideoRectangle *area)
{
  return 20 * log10 (255 / sep_film_difference (film->output, film->clean, component, area).rms);
}

static void
assert_gain (const SepFilm *film, guint component, const GstVideoRectangle *area, double least)
{
  const double gain = sep_film_gain (film, component, area);

  ck_assert_msg (
      gain > least, "Frame %d, component %u gains %.1f dB", film->index, component, gain);
}

static void
assert_kept (const SepFilm *film, guint component, const GstVideoRectangle *area, double least)
{
  const double kept = psnr (film, component, area);

  ck_assert_msg (kept > least, "Frame %d, component %u has %.1f dB", film->index, component, kept);
}

GST_START_TEST (persistent_noise_is_removed)
{
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_I420,
      (SepShot){ .noise = 7, .camera_like = TRUE, .renewal = __i__ ? 12 : 4 });

  sep_film_run (film, 30);
  for (guint c = 0; c < 3; c++)
    assert_gain (film, c, NULL, __i__ ? 4 : 6.5);
}
GST_END_TEST

GST_START_TEST (persistent_noise_is_forgotten_at_a_cut_to_clean_footage)
{
  g_autoptr (SepFilm) film =
      new_film (GST_VIDEO_FORMAT_I420, (SepShot){ .noise = 7, .camera_like = TRUE, .renewal = 6 });

  sep_film_run (film, 16);
  film->shot = (SepShot){ .scene = 1, .pan_x = 0.7 };
  sep_film_run (film, 4);
  for (guint c = 0; c < 3; c++)
    assert_kept (film, c, NULL, 48);
}
GST_END_TEST

static void
darken (G_GNUC_UNUSED const SepFilm *film, Sample *sample)
{
  sample->clean = 10 + sample->clean / 5;
}

GST_START_TEST (persistent_noise_does_not_hide_a_dark_cut)
{
  g_autoptr (SepFilm) film =
      new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .noise = 5, .camera_like = TRUE, .renewal = 6 });

  run_painted (film, 20, darken);
  film->shot.scene = 1;
  run_painted (film, 1, darken);
  assert_gain (film, 0, NULL, 0);
}
GST_END_TEST

static const GstVideoRectangle between_bars = { 0, 32, WIDTH, HEIGHT - 64 };

static void
add_dithered_bars (const SepFilm *film, Sample *sample)
{
  if (lies_in (sample, between_bars))
    return;
  sample->clean = 16;
  sample->noise = (int) (3 * speckle (sample->x, sample->y + film->index * HEIGHT)) - 1;
}

GST_START_TEST (dithered_bars_do_not_speak_for_the_picture)
{
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .noise = 8 });

  run_painted (film, 10, add_dithered_bars);
  assert_gain (film, 0, &between_bars, 11);
}
GST_END_TEST

static const GstVideoRectangle inset = { 100, 60, 80, 64 };

/* Rows of faint, fine strokes stand for text. */
static void
add_slide (G_GNUC_UNUSED const SepFilm *film, Sample *sample)
{
  if (lies_in (sample, inset))
    return;
  sample->clean = sample->y % 12 < 8 && speckle (sample->x, sample->y / 3) < 0.3 ? 215 : 230;
  sample->noise = 0;
}

GST_START_TEST (a_camera_in_a_slide_is_cleaned_and_the_text_stays)
{
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .noise = 8 });

  run_painted (film, 12, add_slide);
  assert_gain (film, 0, &inset, 10);
  assert_kept (film, 0, &(GstVideoRectangle){ 0, 0, inset.x - 8, HEIGHT }, 55);
}
GST_END_TEST

static void
strobe (const SepFilm *film, Sample *sample)
{
  if (film->index % 2 == (int) film->shot.scene)
    *sample = (Sample){ .clean = 16 };
}

GST_START_TEST (frames_between_flat_ones_are_cleaned)
{
  g_autoptr (SepFilm) film =
      new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .scene = __i__, .noise = 8 });

  run_painted (film, 6 + __i__, strobe);
  for (int i = 0; i < 4; i++) {
    run_painted (film, 1, strobe);
    assert_kept (film, 0, NULL, 90);
    run_painted (film, 1, strobe);
    assert_gain (film, 0, NULL, 6);
  }
}
GST_END_TEST

/* The scene's number is also the number of unused bits. */
static void
drop_bits (const SepFilm *film, Sample *sample)
{
  sample->clean /= 1 << film->shot.scene;
  sample->noise /= 1 << film->shot.scene;
}

GST_START_TEST (low_bits_of_gray16_are_cleaned_as_if_the_noise_were_set)
{
  const SepShot shot = { .scene = 2 + 2 * __i__, .noise = 6 };
  g_autoptr (SepBackend) cpu = sep_film_new_cpu_backend (SEP_CPU_ALL, 1);
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_GRAY16_LE, shot);
  g_autoptr (SepFilm) told =
      sep_film_new (cpu, GST_VIDEO_FORMAT_GRAY16_LE, WIDTH, HEIGHT, SEP_SCAN_PROGRESSIVE, shot);

  told->settings.noise = shot.noise / (1 << shot.scene);
  run_painted (film, 10, drop_bits);
  run_painted (told, 10, drop_bits);
  assert_gain (film, 0, NULL, MAX (sep_film_gain (told, 0, NULL) - 0.5, 8));
}
GST_END_TEST

/* As from a thermal camera. Motion must be found in those few counts too. */
GST_START_TEST (a_narrow_range_gains_what_its_counts_gain_in_8_bits)
{
  static const SepShot shots[] = {
    { .noise = 1, .pedestal = 2800 },
    { .noise = 3.5, .camera_like = TRUE, .dimming = 0.6, .pedestal = 60000 },
    { .noise = 3, .pan_x = 2.3, .pan_y = -0.6, .flicker = 0.02, .pedestal = 2800 },
  };
  g_autoptr (SepBackend) cpu = sep_film_new_cpu_backend (SEP_CPU_ALL, 1);
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_GRAY16_LE, shots[__i__]);
  g_autoptr (SepFilm) bytes =
      sep_film_new (cpu, GST_VIDEO_FORMAT_GRAY8, WIDTH, HEIGHT, SEP_SCAN_PROGRESSIVE, shots[__i__]);

  bytes->shot.pedestal = 0;
  sep_film_run (film, 16);
  sep_film_run (bytes, 16);
  assert_gain (film, 0, NULL, MAX (sep_film_gain (bytes, 0, NULL) - 0.3, 4));
}
GST_END_TEST

static const GstVideoRectangle beside_hot = { 48, 0, WIDTH - 48, HEIGHT };

static void
add_hot_object (G_GNUC_UNUSED const SepFilm *film, Sample *sample)
{
  sample->clean += sample->x < 24 ? 5000 : 0;
}

GST_START_TEST (a_hot_object_does_not_widen_a_narrow_range)
{
  g_autoptr (SepFilm) film =
      new_film (GST_VIDEO_FORMAT_GRAY16_LE, (SepShot){ .noise = 1, .pedestal = 2800 });

  run_painted (film, 20, add_hot_object);
  assert_gain (film, 0, &beside_hot, 6);
}
GST_END_TEST

GST_START_TEST (noise_of_one_level_is_removed)
{
  g_autoptr (SepFilm) film =
      new_film (GST_VIDEO_FORMAT_I420, (SepShot){ .noise = 1, .camera_like = __i__ });

  sep_film_run (film, 20);
  for (guint c = 0; c < 3; c++)
    assert_gain (film, c, NULL, 4);
}
GST_END_TEST

static const GstVideoRectangle noisier = { 64, 48, 64, 48 };

static void
add_noisier_area (G_GNUC_UNUSED const SepFilm *film, Sample *sample)
{
  sample->noise *= lies_in (sample, noisier) ? 3 : 1;
}

GST_START_TEST (an_area_with_more_noise_is_cleaned_too)
{
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .noise = 2 });

  run_painted (film, 30, add_noisier_area);
  assert_gain (film, 0, &noisier, 8);
}
GST_END_TEST

#define SPOT_DISTANCE 32
#define SPOT_HEIGHT 8

/* Discs 6 pixels wide. Each row of them has its own speed, from 0.5 to 2.5 pixels a frame. */
static int
spot_at (const SepFilm *film, int x, int y)
{
  const int row = y / SPOT_DISTANCE;
  const double across = remainder (x - 0.5 * (row + 1) * film->index, SPOT_DISTANCE);

  return (int) lround (SPOT_HEIGHT * CLAMP (3.5 - hypot (across, y % SPOT_DISTANCE - 10), 0, 1));
}

static void
add_spots (const SepFilm *film, Sample *sample)
{
  sample->clean += spot_at (film, sample->x, sample->y);
}

GST_START_TEST (faint_moving_spots_keep_their_contrast)
{
  g_autoptr (SepFilm) film = new_film (
      GST_VIDEO_FORMAT_GRAY8, (SepShot){ .noise = __i__ ? 1.5 : 2, .camera_like = __i__ });
  const SepSamples output = sep_test_get_samples (&film->output->video, 0);
  double lost = 0, whole = 0;

  run_painted (film, 15, add_spots);
  for (int i = 0; i < 10; i++) {
    run_painted (film, 1, add_spots);

    const SepSamples clean = sep_test_get_samples (&film->clean->video, 0);

    for (int k = 0; k < WIDTH * HEIGHT; k++) {
      const int x = k % WIDTH, y = k / WIDTH, spot = spot_at (film, x, y);

      lost += spot * (sep_samples_get (&clean, x, y) - sep_samples_get (&output, x, y));
      whole += spot * spot;
    }
  }
  ck_assert_msg (lost / whole < 0.1, "%.0f%% is lost", 100 * lost / whole);
  assert_gain (film, 0, NULL, 5);
}
GST_END_TEST

static GstVideoRectangle
small_object (int index)
{
  return (GstVideoRectangle){ 2 * index, 70, 6, 6 };
}

static void
add_small_object (const SepFilm *film, Sample *sample)
{
  sample->clean += lies_in (sample, small_object (film->index)) ? 15 : 0;
}

/* An encoder skips nearly every block of such frames, so they count as repeats. */
GST_START_TEST (a_small_object_leaves_no_trail_in_frozen_noise)
{
  g_autoptr (SepFilm) film =
      new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .noise = 2, .camera_like = TRUE, .renewal = 4 });
  const int count = 10;
  double lost = 0, trail = 0;

  sep_film_run (film, 20);
  film->shot.renewal = 1000;
  for (int i = 0; i < count; i++) {
    run_painted (film, 1, add_small_object);

    const GstVideoRectangle now = small_object (film->index), left = small_object (film->index - 3);

    lost += sep_film_difference (film->clean, film->output, 0, &now).mean / count;
    trail += sep_film_difference (film->output, film->clean, 0, &left).mean / count;
  }
  ck_assert_msg (lost < 1.5 && trail < 1.5, "Loses %.1f levels, and leaves %.1f", lost, trail);
}
GST_END_TEST

#define STAR_DISTANCE 23
#define STAR_HEIGHT 20
#define SKY 30

static void
make_sky (G_GNUC_UNUSED const SepFilm *film, Sample *sample)
{
  const gboolean is_star = sample->x % STAR_DISTANCE == 9 && sample->y % STAR_DISTANCE == 9;

  sample->clean = SKY + (is_star ? STAR_HEIGHT : 0);
}

GST_START_TEST (still_points_keep_their_height)
{
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .noise = 6 });
  const SepSamples output = sep_test_get_samples (&film->output->video, 0);
  double kept = 0, count = 0;

  film->settings.spatial = __i__;
  run_painted (film, 25, make_sky);
  for (int y = 9; y < HEIGHT; y += STAR_DISTANCE) {
    for (int x = 9; x < WIDTH; x += STAR_DISTANCE) {
      kept += (double) (sep_samples_get (&output, x, y) - SKY) / STAR_HEIGHT;
      count++;
    }
  }
  ck_assert_msg (kept / count > 0.85, "%.0f%% is kept", 100 * kept / count);
  assert_gain (film, 0, NULL, 10);
}
GST_END_TEST

/* What keeps those points at rest must not hold back a slow pan. */
GST_START_TEST (a_slow_pan_is_followed_without_spatial_smoothing)
{
  g_autoptr (SepFilm) film =
      new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .noise = 8, .pan_x = 0.5 });

  film->settings.spatial = 0;
  film->settings.noise = film->shot.noise;
  sep_film_run (film, 25);
  assert_gain (film, 0, NULL, 8.3);
}
GST_END_TEST

/* Every pixel has a level of its own, and a pan blends neighbours. */
static void
cover_with_grain (const SepFilm *film, Sample *sample)
{
  const double place = sample->x + film->index * film->shot.pan_x, fraction = place - floor (place);
  double sum = 0;

  for (int i = 0; i < 3; i++)
    sum += speckle ((int) place + i, sample->y) * (i == 0 ? 1 - fraction : i == 1 ? 1 : fraction);
  *sample = (Sample){ .clean = (int) lround (78 + 50 * sum) };
}

GST_START_TEST (clean_fine_texture_is_left_alone_once_it_has_lasted)
{
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .pan_x = 0.25 * __i__ });

  run_painted (film, 4, cover_with_grain);
  for (int i = 0; i < 10; i++) {
    run_painted (film, 1, cover_with_grain);
    assert_kept (film, 0, NULL, 45);
  }
}
GST_END_TEST

static void
cover_with_noisy_grain (const SepFilm *film, Sample *sample)
{
  const int noise = sample->noise;

  cover_with_grain (film, sample);
  sample->noise = noise;
}

/* Allowing for inexact interpolation must not explain all the noise away. */
GST_START_TEST (noise_is_found_on_fine_texture_that_moves)
{
  g_autoptr (SepFilm) film =
      new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .noise = 4, .pan_x = 0.3 });

  run_painted (film, 16, cover_with_noisy_grain);
  assert_gain (film, 0, NULL, 1.5);
}
GST_END_TEST

GST_START_TEST (a_clean_still_after_noisy_footage_is_left_alone)
{
  g_autoptr (SepFilm) film = new_film (GST_VIDEO_FORMAT_GRAY8, (SepShot){ .noise = 12 });

  sep_film_run (film, 6);
  run_painted (film, 5, cover_with_grain);
  assert_kept (film, 0, NULL, 45);
}
GST_END_TEST

void
add_camera_tests (TCase *tests)
{
  tcase_add_loop_test (tests, persistent_noise_is_removed, 0, 2);
  tcase_add_test (tests, persistent_noise_is_forgotten_at_a_cut_to_clean_footage);
  tcase_add_test (tests, persistent_noise_does_not_hide_a_dark_cut);
  tcase_add_test (tests, dithered_bars_do_not_speak_for_the_picture);
  tcase_add_test (tests, a_camera_in_a_slide_is_cleaned_and_the_text_stays);
  tcase_add_loop_test (tests, frames_between_flat_ones_are_cleaned, 0, 2);
  tcase_add_loop_test (tests, low_bits_of_gray16_are_cleaned_as_if_the_noise_were_set, 0, 3);
  tcase_add_loop_test (tests, a_narrow_range_gains_what_its_counts_gain_in_8_bits, 0, 3);
  tcase_add_test (tests, a_hot_object_does_not_widen_a_narrow_range);
  tcase_add_loop_test (tests, noise_of_one_level_is_removed, 0, 2);
  tcase_add_test (tests, an_area_with_more_noise_is_cleaned_too);
  tcase_add_loop_test (tests, faint_moving_spots_keep_their_contrast, 0, 2);
  tcase_add_test (tests, a_small_object_leaves_no_trail_in_frozen_noise);
  tcase_add_loop_test (tests, still_points_keep_their_height, 0, 2);
  tcase_add_test (tests, a_slow_pan_is_followed_without_spatial_smoothing);
  tcase_add_loop_test (tests, clean_fine_texture_is_left_alone_once_it_has_lasted, 0, 3);
  tcase_add_test (tests, noise_is_found_on_fine_texture_that_moves);
  tcase_add_test (tests, a_clean_still_after_noisy_footage_is_left_alone);
}
