/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>
#include <string.h>

#include "tests/check/filter/denoise/reference.h"

/* From a patch's sum of squares to the variance of white noise: 64 samples less 5 fitted numbers,
 * and the spline's gain for white noise. */
#define WHITE (1 / (59 * 0.225))

typedef double Patch[64];

static double
spline (double x)
{
  return (pow (MAX (2 - fabs (x), 0), 3) - 4 * pow (MAX (1 - fabs (x), 0), 3)) / 6;
}

static double
spline_derivative (double x)
{
  return (spline (x + 1e-5) - spline (x - 1e-5)) / 2e-5;
}

static double
dot (const Patch a, const Patch b)
{
  double sum = 0;

  for (int i = 0; i < 64; i++)
    sum += a[i] * b[i];
  return sum;
}

/* Subtracts the plane that fits best. */
static void
flatten (Patch patch)
{
  double mean = 0, gradient_x = 0, gradient_y = 0;

  for (int y = 0; y < 8; y++) {
    for (int x = 0; x < 8; x++) {
      mean += patch[8 * y + x] / 64;
      gradient_x += patch[8 * y + x] * (x - 3.5) / 336;
      gradient_y += patch[8 * y + x] * (y - 3.5) / 336;
    }
  }
  for (int y = 0; y < 8; y++)
    for (int x = 0; x < 8; x++)
      patch[8 * y + x] -= mean + gradient_x * (x - 3.5) + gradient_y * (y - 3.5);
}

typedef struct {
  Patch level, gradient_x, gradient_y, mean;
  double damping;
} Look;

static void
look_at (const RefPlane *plane, RefPair place, Look *look)
{
  double values[2][4], derivatives[2][4];

  *look = (Look){ 0 };
  for (int i = 0; i < 8; i++) {
    const double distance = (i < 4 ? place.x : place.y) % 256 / 256.0 + 1 - i % 4;

    values[i / 4][i % 4] = spline (distance);
    derivatives[i / 4][i % 4] = spline_derivative (distance);
  }
  for (int i = 0; i < 64; i++) {
    const int x = 2 * (i % 8), y = 2 * (i / 8);

    for (int k = 0; k < 16; k++) {
      const double sample = plane->at[place.y / 256 + y + k / 4][place.x / 256 + x + k % 4];

      look->level[i] += sample * values[0][k % 4] * values[1][k / 4];
      look->gradient_x[i] += sample * derivatives[0][k % 4] * values[1][k / 4];
      look->gradient_y[i] += sample * values[0][k % 4] * derivatives[1][k / 4];
    }
  }
  look->damping =
      0.002 * (dot (look->gradient_x, look->gradient_x) + dot (look->gradient_y, look->gradient_y));
  flatten (look->gradient_x);
  flatten (look->gradient_y);
}

/* The noise in a flattened difference, beside the shift and the contrast that explain it best. */
static double
unexplained (const Look *look, const Patch difference, double shift[2])
{
  const double xx = dot (look->gradient_x, look->gradient_x) + look->damping;
  const double yy = dot (look->gradient_y, look->gradient_y) + look->damping;
  const double xy = dot (look->gradient_x, look->gradient_y);
  const double xd = dot (look->gradient_x, difference), yd = dot (look->gradient_y, difference);

  shift[0] = (yy * xd - xy * yd) / (xx * yy - xy * xy);
  shift[1] = (xx * yd - xy * xd) / (xx * yy - xy * xy);
  return (dot (difference, difference) - shift[0] * xd - shift[1] * yd -
             ref_square (dot (look->mean, difference)) / dot (look->mean, look->mean)) *
      WHITE / 2;
}

static double
discount (double variance, double leak)
{
  return variance > 0 ? variance / (1 + ref_square (leak / variance)) : 0;
}

/* Returns whether the track goes on. */
static gboolean
estimate_noise (RefTrack *track, Look *look, double known, gboolean is_luma)
{
  const double count = track->age + 1;
  Patch own, since_first, since_last, curvature;
  double shift[2];

  for (int i = 0; i < 64; i++) {
    own[i] = look->level[i];
    look->mean[i] = track->sum[i] / count;
    since_first[i] = own[i] - track->first[i];
    since_last[i] = own[i] - track->last[i];
    curvature[i] = (own[i] + track->first[i]) / 2 - look->mean[i];
  }
  flatten (own);
  flatten (look->mean);
  flatten (since_first);
  flatten (since_last);
  flatten (curvature);

  const double texture = dot (own, own) * WHITE;
  const double curved = unexplained (look, curvature, shift);
  const double step = unexplained (look, since_last, shift);
  const double whole = unexplained (look, since_first, shift);
  const double gradients =
      (dot (look->gradient_x, look->gradient_x) + dot (look->gradient_y, look->gradient_y)) * WHITE;
  const int displacement =
      abs (track->place.x - track->start.x) + abs (track->place.y - track->start.y);
  const double leak = (is_luma ? SEP_INTERPOLATION_ERROR : SEP_INTERPOLATION_CHROMA_ERROR) *
      ref_square (MIN (3 * displacement / 256.0, 1)) * ref_square (MIN (gradients / texture, 3)) *
      gradients;
  const double short_term = discount (MIN (step, texture), leak);
  double long_term = discount (MIN (whole, texture), leak);
  const gboolean is_lost = long_term > SEP_LOST_FACTOR * known + SEP_LOST_FLOOR;

  if (count > 2)
    long_term = fmin (long_term,
        fmax (discount ((is_luma ? SEP_CURVATURE_WEIGHT : SEP_CURVATURE_CHROMA_WEIGHT) * curved *
                      4 * count / (count - 2),
                  leak),
            short_term));
  if (is_lost)
    long_term = MAX (short_term, SEP_LOST_FRACTION * long_term);
  if (track->age < 12)
    long_term = MAX (long_term, MIN (track->mature_long_term, texture));
  if (track->age >= 12 || is_lost)
    track->mature_long_term = long_term;
  track->is_valid = TRUE;
  track->long_term = long_term;
  track->short_term = short_term;
  track->leak = leak;
  track->texture = texture;

  track->place.x -= (int) (256 * CLAMP (shift[0], -1, 1));
  track->place.y -= (int) (256 * CLAMP (shift[1], -1, 1));
  return !is_lost;
}

int
ref_follow_tracks (RefTrack *tracks, double known, const RefInput *input, gboolean restarts)
{
  const RefPlane *now = input->now;
  const int columns = MIN (now->width / 8, 16), rows = MIN (now->height / 8, 16);

  for (int i = 0; i < columns * rows; i++) {
    RefTrack *track = &tracks[i];
    double shift[2];
    Look look;

    if (restarts)
      *track = (RefTrack){ 0 };
    ref_motion_at (input->motion, now, (int) floor (track->place.x / 256.0) + 9,
        (int) floor (track->place.y / 256.0) + 9, shift);
    track->place.x -= (int) (256 * shift[0]);
    track->place.y -= (int) (256 * shift[1]);

    if (track->age == 0 || MIN (track->place.x, track->place.y) < 0 ||
        track->place.x / 256 + 18 > now->width || track->place.y / 256 + 18 > now->height) {
      track->start.x = (int) ((i % columns + 0.5) * (now->width - 18) / columns) * 256;
      track->start.y = (2 * (i / columns) + 1) * (now->height - 18) / (2 * rows) * 256;
      track->place = track->start;
      track->age = 0;
    }
    look_at (now, track->place, &look);
    if (track->age == 0)
      memcpy (track->first, look.level, sizeof (Patch));
    for (int k = 0; k < 64; k++)
      track->sum[k] = (track->age > 0 ? track->sum[k] : 0) + look.level[k];

    const gboolean goes_on =
        track->age == 0 || estimate_noise (track, &look, known, now == input->luma);

    memcpy (track->last, look.level, sizeof (Patch));
    track->age = goes_on && track->age < 24 + 7 * i % 17 ? track->age + 1 : 0;
  }
  return columns * rows;
}
