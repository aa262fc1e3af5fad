/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/filter/denoise/film.h"

#include <gst/check/gstcheck.h>
#include <math.h>

#define SCENE_SIDE 256
#define N_SCENES 8
#define N_BOXES 60
#define MID_GRAY 128

/* A picture that repeats in both directions. */
typedef float Scene[SCENE_SIDE][SCENE_SIDE];

static void
paint_box (Scene scene, GRand *rand, gboolean textured)
{
  const int left = g_rand_int_range (rand, 0, SCENE_SIDE), width = g_rand_int_range (rand, 6, 60);
  const int top = g_rand_int_range (rand, 0, SCENE_SIDE), height = g_rand_int_range (rand, 6, 60);
  const double level = g_rand_double_range (rand, 65, 190);
  const double across = g_rand_double_range (rand, -1, 1), down = g_rand_double_range (rand, -1, 1);

  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      scene[(top + y) % SCENE_SIDE][(left + x) % SCENE_SIDE] = level +
          0.2 * (across * x + down * y) +
          (textured ? 12 * sin (across * x + down * y) + g_rand_double_range (rand, -8, 8) : 0);
}

static Scene *
get_scene (guint number)
{
  static Scene scenes[N_SCENES];
  static gboolean painted[N_SCENES];
  const double turn = 2 * G_PI / SCENE_SIDE;

  number %= N_SCENES;
  if (!painted[number]) {
    g_autoptr (GRand) rand = g_rand_new_with_seed (number);

    for (int y = 0; y < SCENE_SIDE; y++)
      for (int x = 0; x < SCENE_SIDE; x++)
        scenes[number][y][x] =
            MID_GRAY + 50 * sin (turn * x + number) * cos (2 * turn * y + number);
    for (int i = 0; i < N_BOXES; i++)
      paint_box (scenes[number], rand, i % 3 == 0);
    painted[number] = TRUE;
  }
  return &scenes[number];
}

/* Interpolating over two pixels stands in for the lens. */
static double
look_at (Scene scene, double x, double y)
{
  const double left = floor (x), top = floor (y);
  const double across[] = { (1 - x + left) / 2, 0.5, (x - left) / 2 };
  const double down[] = { (1 - y + top) / 2, 0.5, (y - top) / 2 };
  double level = 0;

  for (int j = 0; j < 3; j++)
    for (int i = 0; i < 3; i++)
      level += across[i] * down[j] *
          scene[((int) top + j) & (SCENE_SIDE - 1)][((int) left + i) & (SCENE_SIDE - 1)];
  return level;
}

/* Four uniform numbers add up to nearly a normal one. GRand would take most of the tests' time. */
static double
next_normal (SepFilm *film)
{
  double sum = 0;

  film->random ^= film->random << 13;
  film->random ^= film->random >> 7;
  film->random ^= film->random << 17;
  for (int i = 0; i < 4; i++)
    sum += (double) (film->random >> 16 * i & 0xFFFF) / 0xFFFF - 0.5;
  return sum * sqrt (3);
}

GstVideoRectangle
sep_film_square (const SepFilm *film, int index)
{
  return (GstVideoRectangle){ 5 + index * film->shot.square_speed, film->frames->layout.height / 3,
    SEP_SQUARE_SIDE, SEP_SQUARE_SIDE };
}

static void
set_level (const SepShot *shot, const SepSamples *samples, int x, int y, double level)
{
  const int scaled = shot->pedestal +
      (int) (level * (shot->pedestal > 0 ? 256 : samples->max_level + 1) / 256 + 0.5);

  sep_samples_set (samples, x, y, CLAMP (scaled, 0, samples->max_level));
}

static const float *
renew_noise (SepFilm *film, guint component, int width, int height)
{
  const int renewal = film->index > 0 ? MAX (film->shot.renewal, 1) : 1;

  if (!film->white[component])
    film->white[component] = g_new0 (float, (gsize) width *(gsize) height);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      if (renewal == 1 || (x / 16 * 5 + y / 16 * 7 + film->index) % renewal == 0)
        film->white[component][y * width + x] = film->shot.noise * next_normal (film);
  return film->white[component];
}

static void
draw_component (SepFilm *film, guint component)
{
  const SepShot *shot = &film->shot;
  const GstVideoFormatInfo *format = film->frames->info.finfo;
  const SepSamples clean = sep_test_get_samples (&film->clean->video, component);
  const SepSamples input = sep_test_get_samples (&film->input->video, component);
  const GstVideoRectangle square = sep_film_square (film, film->index);
  Scene *scene = get_scene (shot->scene + 3 * component);
  Scene *next = get_scene (shot->scene + 3 * component + 1);
  const int pitch = clean.width + 1;
  const float *white = renew_noise (film, component, pitch, clean.height + 1);

  for (int y = 0; y < clean.height; y++) {
    const double light = (1 - shot->dimming) *
        (1 + shot->flicker * sin (2.1 * film->index + 2 * G_PI * shot->bands * y / clean.height));

    for (int x = 0; x < clean.width; x++) {
      const int column = x << format->w_sub[component], row = y << format->h_sub[component];
      const gboolean covered = shot->square_speed != 0 && column >= square.x &&
          column < square.x + square.w && row >= square.y && row < square.y + square.h;
      const double across = column + film->index * shot->pan_x,
                   down = row + film->index * shot->pan_y;
      const double seen =
          covered ? MID_GRAY + shot->square_contrast : look_at (*scene, across, down);
      const double level = light *
          (shot->dissolve > 0 ? seen + shot->dissolve * (look_at (*next, across, down) - seen)
                              : seen);
      const float *at = &white[y * pitch + x];
      const double blurred = 0.8 * at[0] + 0.4 * (at[1] + at[pitch]) + 0.2 * at[pitch + 1];

      set_level (shot, &clean, x, y, level);
      set_level (shot, &input, x, y,
          level + (shot->camera_like ? blurred * sqrt (level / MID_GRAY) : at[0]));
    }
  }
}

void
sep_film_draw (SepFilm *film)
{
  SepPicture *spare = film->last_clean;

  film->last_clean = film->clean;
  film->clean = spare;
  film->index++;
  for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (&film->frames->info); c++)
    draw_component (film, c);
}

SepFilm *
sep_film_new (
    SepBackend *backend, GstVideoFormat format, int width, int height, SepScan scan, SepShot shot)
{
  SepFilm *film = g_new (SepFilm, 1);
  SepCase *frames = sep_case_new (format, width, height, scan);
  GError *error = NULL;

  *film = (SepFilm){
    .shot = shot,
    .settings = { .noise = -1, .spatial = 1, .temporal = 1, .components = SEP_COMPONENT_ALL },
    .frames = frames,
    .clean = sep_picture_new (frames, SEP_PLACEMENT_TIGHT, 0),
    .last_clean = sep_picture_new (frames, SEP_PLACEMENT_TIGHT, 0),
    .input = sep_picture_new (frames, width % SEP_N_PLACEMENTS, 0),
    .output = sep_picture_new (frames, height % SEP_N_PLACEMENTS, 0x5A),
    .index = -1,
    .backend = backend,
    .random = 0x9E3779B97F4A7C15,
  };
  film->settings.scan = scan;
  backend->configure (backend, &frames->layout, &error);
  g_assert_no_error (error);
  return film;
}

void
sep_film_free (SepFilm *film)
{
  sep_picture_free (film->clean);
  sep_picture_free (film->last_clean);
  sep_picture_free (film->input);
  sep_picture_free (film->output);
  for (int c = 0; c < GST_VIDEO_MAX_COMPONENTS; c++)
    g_free (film->white[c]);
  g_free (film->frames);
  g_free (film);
}

void
sep_film_filter (SepFilm *film)
{
  SepJob job = { .input = film->input->frame, .output = film->output->frame };
  GError *error = NULL;

  job.denoise = film->settings;
  job.denoise.bottom_field = film->index % 2;
  if (film->backend->submit (film->backend, &job, &error))
    film->backend->wait (film->backend, &job, &error);
  g_assert_no_error (error);
  film->noise = job.noise;

  g_autofree char *fault = sep_picture_compare (&film->frames->layout, film->output, film->output);

  ck_assert_msg (fault == NULL, "%s", fault);
}

void
sep_film_run (SepFilm *film, int count)
{
  for (int i = 0; i < count; i++) {
    sep_film_draw (film);
    sep_film_filter (film);
  }
}

SepDifference
sep_film_difference (
    const SepPicture *a, const SepPicture *b, guint component, const GstVideoRectangle *area)
{
  const SepSamples first = sep_test_get_samples (&a->video, component);
  const SepSamples second = sep_test_get_samples (&b->video, component);
  const GstVideoRectangle box =
      area ? *area : (GstVideoRectangle){ 0, 0, first.width, first.height };
  const double unit = 256.0 / (first.max_level + 1), count = box.w * box.h;
  double sum = 0, squares = 0;

  g_assert_true (box.x + box.w <= first.width && box.y + box.h <= first.height);
  for (int y = box.y; y < box.y + box.h; y++) {
    for (int x = box.x; x < box.x + box.w; x++) {
      const double step = sep_samples_get (&first, x, y) - sep_samples_get (&second, x, y);

      sum += step;
      squares += step * step;
    }
  }
  return (SepDifference){ unit * sum / count, unit * sqrt (squares / count) };
}

double
sep_film_gain (const SepFilm *film, guint component, const GstVideoRectangle *area)
{
  return 20 *
      log10 (sep_film_difference (film->input, film->clean, component, area).rms /
          sep_film_difference (film->output, film->clean, component, area).rms);
}

double
sep_film_reported_noise (const SepFilm *film, guint component)
{
  const guint plane = GST_VIDEO_INFO_COMP_PLANE (&film->frames->info, component);
  const guint8 *first = sep_test_get_samples (&film->input->video, component).data;
  const gssize offset = first - film->input->frame.data[plane];

  return film->noise.level[plane][offset / film->frames->layout.sample_bytes];
}

void
sep_film_assert_same (const SepFilm *film, const SepFilm *expected)
{
  const GstVideoInfo *info = &film->frames->info;
  g_autofree char *fault =
      sep_picture_compare (&film->frames->layout, expected->output, film->output);

  for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (info) && fault == NULL; c++)
    if (sep_film_reported_noise (film, c) != sep_film_reported_noise (expected, c))
      fault = g_strdup_printf ("the noise of component %u is %.9g, not %.9g", c,
          sep_film_reported_noise (film, c), sep_film_reported_noise (expected, c));
  ck_assert_msg (fault == NULL, "%s %dx%d, scan %d, frame %d: %s", GST_VIDEO_INFO_NAME (info),
      info->width, info->height, film->frames->scan, film->index, fault);
}

SepBackend *
sep_film_new_cpu_backend (SepCpuFeatures features, guint n_threads)
{
  const SepBackendOptions options = { SEP_OPERATION_DENOISE, .n_slots = 1, .n_threads = n_threads };

  return sep_cpu_backend_new (&options, features, NULL);
}
