/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <stdlib.h>
#include <string.h>

#include "tests/check/filter/denoise/reference.h"

/* From a patch's sum of squares to the variance of white noise. */
#define WHITE (1 / (59 * 0.225))

typedef double Patch[64];

static double
spline (double x)
{
  return (pow (MAX (2 - fabs (x), 0), 3) - 4 * pow (MAX (1 - fabs (x), 0), 3)) / 6;
}

static double
spline_slope (double x)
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

/* Subtracts the plane that fits best. Returns the mean. */
static double
flatten (Patch patch)
{
  double mean = 0, across = 0, down = 0;

  for (int y = 0; y < 8; y++) {
    for (int x = 0; x < 8; x++) {
      mean += patch[8 * y + x] / 64;
      across += patch[8 * y + x] * (x - 3.5) / 336;
      down += patch[8 * y + x] * (y - 3.5) / 336;
    }
  }
  for (int y = 0; y < 8; y++)
    for (int x = 0; x < 8; x++)
      patch[8 * y + x] -= mean + across * (x - 3.5) + down * (y - 3.5);
  return mean;
}

typedef struct {
  Patch level, across, down, turn, zoom;
  double damping;
} Look;

static void
look_at (const RefPlane *plane, RefPair place, Look *look)
{
  double values[2][4], slopes[2][4];

  *look = (Look){ 0 };
  for (int i = 0; i < 8; i++) {
    const double distance = (i < 4 ? place.x : place.y) % 256 / 256.0 + 1 - i % 4;

    values[i / 4][i % 4] = spline (distance);
    slopes[i / 4][i % 4] = spline_slope (distance);
  }
  for (int i = 0; i < 64; i++) {
    const int x = 2 * (i % 8), y = 2 * (i / 8);

    for (int k = 0; k < 16; k++) {
      const double sample = plane->at[place.y / 256 + y + k / 4][place.x / 256 + x + k % 4];

      look->level[i] += sample * values[0][k % 4] * values[1][k / 4];
      look->across[i] += sample * slopes[0][k % 4] * values[1][k / 4];
      look->down[i] += sample * values[0][k % 4] * slopes[1][k / 4];
    }
    look->turn[i] = (y - 7) * look->across[i] - (x - 7) * look->down[i];
    look->zoom[i] = (x - 7) * look->across[i] + (y - 7) * look->down[i];
  }
  look->damping = 0.002 * (dot (look->across, look->across) + dot (look->down, look->down));
  flatten (look->across);
  flatten (look->down);
  flatten (look->turn);
  flatten (look->zoom);
}

/* The noise in a flattened difference, beside the shift that explains it best. */
static double
unexplained (const Look *look, const Patch difference, double shift[2])
{
  const double xx = dot (look->across, look->across) + look->damping;
  const double yy = dot (look->down, look->down) + look->damping;
  const double xy = dot (look->across, look->down);
  const double xd = dot (look->across, difference), yd = dot (look->down, difference);

  shift[0] = (yy * xd - xy * yd) / (xx * yy - xy * xy);
  shift[1] = (xx * yd - xy * xd) / (xx * yy - xy * xy);
  return (dot (difference, difference) - shift[0] * xd - shift[1] * yd) * WHITE / 2;
}

/* Returns whether the track goes on. */
static gboolean
read_track (RefTrack *track, const Look *look, double known)
{
  Patch own, since_first, since_last;
  double shift[2];

  for (int i = 0; i < 64; i++) {
    own[i] = look->level[i];
    since_first[i] = own[i] - track->first[i];
    since_last[i] = own[i] - track->last[i];
  }
  flatten (own);
  flatten (since_first);

  const double jump = flatten (since_last), detail = dot (own, own) * WHITE;
  const double step = unexplained (look, since_last, shift);
  const double whole = unexplained (look, since_first, shift);
  const double slopes = (dot (look->across, look->across) + dot (look->down, look->down)) * WHITE;
  const int way = abs (track->place.x - track->home.x) + abs (track->place.y - track->home.y);
  const double leak = 0.006 * ref_square (MIN (3 * way / 256.0, 1)) *
      ref_square (MIN (slopes / detail, 3)) * slopes;
  const double warp = WHITE / 2 *
      (ref_square (dot (look->turn, since_first)) / dot (look->turn, look->turn) +
          ref_square (dot (look->zoom, since_first)) / dot (look->zoom, look->zoom));
  const double short_term = MAX (MIN (step, detail) - leak, 0);
  const double grown = MAX (MIN (whole - warp, detail) - leak, 0);
  const double most = SEP_UNMATCHED_FACTOR * known + SEP_UNMATCHED_FLOOR;
  const gboolean is_unmatched = grown > most, is_warped = warp > SEP_WARP_FRACTION * whole + 1;

  track->steps += short_term;

  double long_term = grown > track->steps ? ref_square (track->steps) / grown : grown;

  if (is_unmatched)
    long_term = MAX (short_term, SEP_UNMATCHED_FRACTION * long_term);
  if (track->age < 12) {
    const double guess = long_term +
        SEP_TRACK_EXTRAPOLATION * (1 - track->age / 12.0) * MAX (long_term - 1.4 * short_term, 0);

    long_term = MAX (long_term, MIN (track->settled < 0 ? guess : track->settled, detail));
  }
  if (track->age >= 12 || is_unmatched || is_warped)
    track->settled = is_warped ? SEP_WARP_MEMORY * long_term : long_term;
  track->is_valid = TRUE;
  track->long_term = long_term;
  track->short_term = short_term;
  track->detail = detail;
  track->leak = leak;
  track->has_jumped = 64 * jump * jump > 16 * step + 1 || short_term > MAX (most, 0.4 * detail);
  track->place.x -= (int) (256 * CLAMP (shift[0], -1, 1));
  track->place.y -= (int) (256 * CLAMP (shift[1], -1, 1));
  return !is_unmatched && !is_warped;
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
      *track = (RefTrack){ .settled = -1 };
    ref_motion_at (input->motion, now, (int) floor (track->place.x / 256.0) + 9,
        (int) floor (track->place.y / 256.0) + 9, shift);
    track->place.x -= (int) (256 * shift[0]);
    track->place.y -= (int) (256 * shift[1]);
    track->has_jumped = FALSE;
    if (track->age == 0 || MIN (track->place.x, track->place.y) < 0 ||
        track->place.x / 256 + 18 > now->width || track->place.y / 256 + 18 > now->height) {
      track->home.x = (int) ((i % columns + 0.5) * (now->width - 18) / columns) * 256;
      track->home.y = (2 * (i / columns) + 1) * (now->height - 18) / (2 * rows) * 256;
      track->place = track->home;
      track->steps = track->age = 0;
    }
    look_at (now, track->place, &look);
    if (track->age == 0)
      memcpy (track->first, look.level, sizeof (Patch));

    const gboolean goes_on = track->age == 0 || read_track (track, &look, known);

    memcpy (track->last, look.level, sizeof (Patch));
    track->age = goes_on && track->age < 24 + 7 * i % 17 ? track->age + 1 : 0;
  }
  return columns * rows;
}
