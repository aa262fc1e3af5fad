/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The backends share their arithmetic, so their agreement cannot show a mistake in it. This holds
 * it to a reference. */
#include "filter/denoise/cpu/passes.h"
#include "tests/check/filter/denoise/behaviour.h"
#include "tests/check/filter/denoise/reference.h"

/* In levels, beyond rounding. The product's quick reciprocal errs by 0.13%. */
#define MOST_RMS 0.01
#define MOST_READING 0.03

#define WIDTH 144

static const struct {
  GstVideoFormat format;
  int width, n_frames, cut;
  SepShot shot;
  double noise, spatial, temporal;
} takes[] = {
  { GST_VIDEO_FORMAT_I420, WIDTH, 8, 5,
      { .noise = 10, .pan_x = 1.7, .pan_y = -0.8, .square_speed = 6, .square_contrast = 70 }, 9, 2,
      0.3 },
  { GST_VIDEO_FORMAT_Y42B, WIDTH, 5, 0, { .noise = 6, .pan_x = -9.3, .pan_y = 5.1 }, 6, 0.25, 1 },
  { GST_VIDEO_FORMAT_NV12, WIDTH, 10, 6, { .noise = 8, .pan_x = 0.6, .camera_like = TRUE }, -1, 1,
      1 },
  { GST_VIDEO_FORMAT_I420, WIDTH, 28, 0,
      { .noise = 7, .square_speed = 2, .square_contrast = 50, .camera_like = TRUE, .renewal = 6 },
      -1, 1, 1 },
  { GST_VIDEO_FORMAT_I420, WIDTH, 12, 0,
      { .noise = 2, .camera_like = TRUE, .flicker = 0.04, .bands = 1.5 }, -1, 1, 1 },
  { GST_VIDEO_FORMAT_Y444, REF_MOST_WIDTH, 5, 0, { .noise = 9, .pan_x = -2.6, .pan_y = 1.3 }, -1, 1,
      1 },
};

/* The last take crosses the seams of the CPU's tiles. */
G_STATIC_ASSERT (REF_MOST_WIDTH > SEP_TILE_WIDTH && REF_MOST_HEIGHT > SEP_TILE_HEIGHT);

typedef struct {
  RefPlane now, last, output, expected;
  RefHistory history;
  RefEstimator *estimator;
} Component;

static void
read_plane (RefPlane *plane, const SepPicture *picture, guint component)
{
  const SepSamples samples = sep_test_get_samples (&picture->video, component);

  plane->width = samples.width;
  plane->height = samples.height;
  plane->x_scale = GST_VIDEO_FRAME_WIDTH (&picture->video) / samples.width;
  plane->y_scale = GST_VIDEO_FRAME_HEIGHT (&picture->video) / samples.height;
  for (int y = 0; y < samples.height; y++)
    for (int x = 0; x < samples.width; x++)
      plane->at[y][x] = sep_samples_get (&samples, x, y);
}

static RefNoise
white_noise (double deviation, const RefNoise *measured, gboolean is_chroma)
{
  RefNoise noise = { .power = deviation * deviation *
        (1 + (is_chroma ? SEP_ADDED_CHROMA_WHITE : SEP_ADDED_WHITE)),
    .bias_factor = measured->bias_factor,
    .independence = 1,
    .reported = deviation,
    .light = measured->light };

  for (int i = 0; i < 64; i++)
    noise.shape[i / 8][i % 8] = 1;
  return noise;
}

static double
rms_beyond_rounding (const RefPlane *output, const RefPlane *expected)
{
  double sum = 0;

  for (int y = 0; y < output->height; y++)
    for (int x = 0; x < output->width; x++) {
      const double error = fabs (output->at[y][x] - CLAMP (expected->at[y][x], 0, 255));

      /* fmax () would hide a NaN. */
      sum += error < 0.5 ? 0 : ref_square (error - 0.5);
    }
  return sqrt (sum / (output->width * output->height));
}

GST_START_TEST (readings_and_pictures_are_the_references)
{
  g_autoptr (SepFilm) film = sep_film_new (sep_denoise_backend, takes[__i__].format,
      takes[__i__].width, REF_MOST_HEIGHT, SEP_SCAN_PROGRESSIVE, takes[__i__].shot);
  g_autofree Component *components = g_new0 (Component, 3);
  const Component *luma = &components[0];
  SepDenoiseSettings *settings = &film->settings;
  RefMotion motion = { 0 };
  gboolean is_cut = FALSE;

  settings->noise = takes[__i__].noise;
  settings->spatial = takes[__i__].spatial;
  settings->temporal = takes[__i__].temporal;
  for (guint c = 0; c < 3; c++)
    components[c].estimator = ref_estimator_new ();

  for (int i = 0; i < takes[__i__].n_frames; i++) {
    const gboolean follows_cut = is_cut;

    film->shot.scene += i > 0 && i == takes[__i__].cut;
    sep_film_run (film, 1);
    for (guint c = 0; c < 3; c++) {
      Component *own = &components[c];
      const RefInput input = { &own->now, i > 0 ? &own->last : NULL, &own->history.mean, &luma->now,
        &motion };

      own->last = own->now;
      read_plane (&own->now, film->input, c);
      /* With the reference's own last output, one rounding could tip a vector. */
      if (c == 0 && i > 0)
        ref_find_motion (&motion, &own->now, &own->last, &own->output, settings->spatial);
      read_plane (&own->output, film->output, c);

      RefNoise noise = ref_estimate_noise (own->estimator, &input, follows_cut);

      is_cut = c == 0 ? noise.is_cut : is_cut;
      if (settings->noise > 0)
        noise = white_noise (settings->noise, &noise, c > 0);
      ref_filter (&own->history, &input, &noise, i > 0 && !is_cut, settings->spatial,
          settings->temporal, &own->expected);

      const double reading = sep_film_reported_noise (film, c);
      const double rms = rms_beyond_rounding (&own->output, &own->expected);

      ck_assert_msg (fabs (reading - noise.reported) < MOST_READING && rms < MOST_RMS,
          "Frame %d, component %u: reads %.3f for %.3f, and differs by %.3f", i, c, reading,
          noise.reported, rms);
    }
    ck_assert_int_eq (is_cut, i > 0 && i == takes[__i__].cut);
  }
  for (guint c = 0; c < 3; c++)
    g_free (components[c].estimator);
}
GST_END_TEST

void
add_arithmetic_tests (TCase *tests)
{
  tcase_add_loop_test (tests, readings_and_pictures_are_the_references, 0, G_N_ELEMENTS (takes));
}
