/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the denoiser measures and follows motion. Kernels include this too.
 *
 * A full search in the thumbnails finds a coarse vector. Each motion block then takes the best of a
 * few candidates, the best whole-pixel step from there, and a least-squares step for the fraction.
 * A search takes the least of its keys, which are unique, so its order does not matter. */
#pragma once

#include "filter/denoise/picture.h"

/* In samples of the thumbnail: a coarse block's width, the longest vector in each direction, and
 * the positions that the search tries along an axis. */
#define SEP_COARSE_SIZE (SEP_COARSE_BLOCK / SEP_THUMBNAIL_SCALE)
#define SEP_COARSE_RANGE (SEP_GUIDE_MARGIN / SEP_THUMBNAIL_SCALE)
#define SEP_COARSE_POSITIONS (2 * SEP_COARSE_RANGE + 1)

#define SEP_N_CANDIDATES 8
#define SEP_STEP_RANGE 2
#define SEP_STEP_POSITIONS (2 * SEP_STEP_RANGE + 1)

#define SEP_MOTION_AREA (SEP_MOTION_BLOCK * SEP_MOTION_BLOCK)

/* A coarse vector's cost grows with its length, and doubles at this one. */
#define SEP_COARSE_DOUBLING 64

/* In variances of the noise: the costs of moving at all, of each pixel of a step, and of a
 * subpixel move from rest; and the regularization of the subpixel step. */
#define SEP_MOVE_PENALTY 6
#define SEP_STEP_PENALTY 12
#define SEP_FRACTION_PENALTY 24.0F
#define SEP_FRACTION_DAMPING 5.0F

/* By how much a match must beat the zero vector, in variances of what noise alone would gain. The
 * second is added as `spatial` falls to 0, which leaves noise in the reference. */
#define SEP_CHANCE_PENALTY 6
#define SEP_ROUGH_PENALTY 16

/* In whole pixels. */
typedef struct {
  int x, y;
} SepOffset;

/* Sums over a motion block. x and y are the reference's central differences, d is guide minus
 * reference. */
typedef struct {
  int xx, xy, yy, xd, yd, dd;
  int at_rest; /* what dd would be without motion */
  int displaced; /* the squared differences between the reference at rest and along the vector */
  int x, y, d, d_at_rest; /* the plain sums */
} SepGradients;

SEP_INLINE int
sep_offset_length (SepOffset offset)
{
  return (offset.x < 0 ? -offset.x : offset.x) + (offset.y < 0 ? -offset.y : offset.y);
}

/* Position `index` of a square search that reaches `range` each way. */
SEP_INLINE SepOffset
sep_search_offset (int index, int range)
{
  const SepOffset offset = { index % (2 * range + 1) - range, index / (2 * range + 1) - range };

  return offset;
}

SEP_INLINE SepOffset
sep_vector_round (SepVector vector, int x_shift, int y_shift)
{
  const int x_bits = SEP_VECTOR_FRACTION_BITS + x_shift,
            y_bits = SEP_VECTOR_FRACTION_BITS + y_shift;
  const SepOffset offset = { (vector.x + (1 << (x_bits - 1))) >> x_bits,
    (vector.y + (1 << (y_bits - 1))) >> y_bits };

  return offset;
}

/* Ranks a coarse position by its sum of absolute differences, and prefers short vectors. */
SEP_INLINE unsigned
sep_coarse_key (int sum, SepOffset offset)
{
  const int index =
      (offset.y + SEP_COARSE_RANGE) * SEP_COARSE_POSITIONS + offset.x + SEP_COARSE_RANGE;

  return (unsigned) ((sum + 1) * (SEP_COARSE_DOUBLING + sep_offset_length (offset))) << 9 |
      (unsigned) index;
}

SEP_INLINE SepVector
sep_coarse_vector (unsigned key)
{
  const SepOffset offset = sep_search_offset ((int) (key % 512), SEP_COARSE_RANGE);
  const int scale = SEP_THUMBNAIL_SCALE << SEP_VECTOR_FRACTION_BITS;
  const SepVector vector = { (int16_t) (offset.x * scale), (int16_t) (offset.y * scale) };

  return vector;
}

/* Candidate `index` of a motion block: rest, three of the last frame's vectors, and the four
 * nearest coarse ones. The steps from a candidate, and their gradients, stay within the margins. */
SEP_INLINE SepOffset
sep_motion_candidate (const SepDenoisePicture *picture, int column, int row, int index)
{
  const int columns = 2 * picture->coarse_columns, rows = 2 * picture->coarse_rows;
  const int reach = SEP_GUIDE_MARGIN - 2 * SEP_STEP_RANGE - 4;
  const int longest = 1000; /* pixels; well within a SepVector's range */
  SepVector vector = { 0, 0 };

  if (index >= 4) {
    const int x = sep_clamp ((column + (index & 1 ? 1 : -1)) / 2, 0, picture->coarse_columns - 1);
    const int y = sep_clamp ((row + (index & 2 ? 1 : -1)) / 2, 0, picture->coarse_rows - 1);

    vector = picture->coarse_motion[y * picture->coarse_columns + x];
  } else if (index > 0) {
    /* Neighbours on alternate sides, so that a good vector spreads in every direction. */
    const int side = (column + row) & 1 ? 1 : -1;
    const int x = sep_clamp (column + (index == 2 ? side : 0), 0, columns - 1);
    const int y = sep_clamp (row + (index == 3 ? side : 0), 0, rows - 1);

    vector = picture->last_motion[y * columns + x];
  }

  SepOffset offset = sep_vector_round (vector, 0, 0);

  offset.x = sep_clamp (sep_clamp (offset.x, -longest, longest), -column * SEP_MOTION_BLOCK - reach,
      (columns - 1 - column) * SEP_MOTION_BLOCK + reach);
  offset.y = sep_clamp (sep_clamp (offset.y, -longest, longest), -row * SEP_MOTION_BLOCK - reach,
      (rows - 1 - row) * SEP_MOTION_BLOCK + reach);
  return offset;
}

/* Ranks a sum of squared differences. A good match leaves only noise, so the penalty is in units of
 * the noise's variance, and keeps noise from passing for motion. */
SEP_INLINE unsigned
sep_motion_key (int sum, int penalty, int index)
{
  return (unsigned) (sum + (sum / 16 + 1) * penalty / (SEP_MOTION_AREA / 16)) << 5 |
      (unsigned) index;
}

SEP_INLINE int
sep_motion_key_index (unsigned key)
{
  return (int) (key % 32);
}

SEP_INLINE unsigned
sep_candidate_key (int sum, SepOffset candidate, int index)
{
  return sep_motion_key (sum, sep_offset_length (candidate) > 0 ? SEP_MOVE_PENALTY : 0, index);
}

SEP_INLINE unsigned
sep_step_key (int sum, int index)
{
  return sep_motion_key (
      sum, SEP_STEP_PENALTY * sep_offset_length (sep_search_offset (index, SEP_STEP_RANGE)), index);
}

/* Adds the fraction to the best whole-pixel offset: one damped Lucas-Kanade step. A block at rest
 * stays so unless the step explains clearly more than noise would. */
SEP_INLINE SepVector
sep_motion_vector (const SepDenoisePicture *picture, SepOffset offset, const SepGradients *sums)
{
  /* The sums are taken about their means, or a change of light would pass for motion. */
  const float per_sample = 1.0F / SEP_MOTION_AREA;
  const float sx = (float) sums->x, sy = (float) sums->y, sd = (float) sums->d,
              sr = (float) sums->d_at_rest;
  const float dd = sep_max ((float) sums->dd - sd * sd * per_sample, 0);
  const float at_rest = (float) sums->at_rest - sr * sr * per_sample;
  const float displaced = (float) sums->displaced - (sr - sd) * (sr - sd) * per_sample;
  const float noise = dd / SEP_MOTION_AREA + 0.1F;
  const float xx = (float) sums->xx - sx * sx * per_sample + SEP_FRACTION_DAMPING * noise;
  const float yy = (float) sums->yy - sy * sy * per_sample + SEP_FRACTION_DAMPING * noise;
  const float xy = (float) sums->xy - sx * sy * per_sample;
  const float xd = (float) sums->xd - sx * sd * per_sample,
              yd = (float) sums->yd - sy * sd * per_sample;
  const float determinant = sep_max (xx * yy - xy * xy, 1e-3F * xx * yy);
  const float x = (yy * xd - xy * yd) / determinant, y = (xx * yd - xy * xd) / determinant;
  const float explained = x * xd + y * yd;
  const float trust =
      offset.x || offset.y || explained > SEP_FRACTION_PENALTY * noise ? 1.0F : 0.0F;
  const float gain = at_rest - dd + explained;
  const float penalty = SEP_CHANCE_PENALTY + SEP_ROUGH_PENALTY * sep_max (1 - picture->spatial, 0);
  const SepVector rest = { 0, 0 };

  /* In a flat area some position always fits the noise better than rest does. Going there would
   * smear what little the area holds. */
  if (gain * fabsf (gain) < penalty * noise * displaced)
    return rest;

  const float unit = 1 << SEP_VECTOR_FRACTION_BITS, limit = 0.75F * unit;
  /* Central differences span two pixels, and understate the gradient of fine detail. */
  const float scale = 1.67F * unit * trust;
  const float fraction_x = sep_min (sep_max (scale * x, -limit), limit);
  const float fraction_y = sep_min (sep_max (scale * y, -limit), limit);
  const SepVector vector = { (int16_t) rintf ((float) offset.x * unit + fraction_x),
    (int16_t) rintf ((float) offset.y * unit + fraction_y) };

  return vector;
}

/* The motion at a sample of a channel, which may lie outside the picture. */
SEP_INLINE SepVector
sep_motion_at (const SepDenoisePicture *picture, const SepDenoiseChannel *channel, int x, int y)
{
  const unsigned column = sep_clamp (x, 0, channel->width - 1) << channel->x_shift;
  const unsigned row = sep_clamp (y, 0, channel->height - 1) << channel->y_shift;

  return picture
      ->motion[row / SEP_MOTION_BLOCK * 2 * picture->coarse_columns + column / SEP_MOTION_BLOCK];
}

/* How to read the last mean along one axis: the sum of taps[k] * mean[position + first + k]. */
#define SEP_SHIFT_TAPS 4
typedef struct {
  int first;
  float taps[SEP_SHIFT_TAPS];
} SepShift;

/* A cubic, sharper than Catmull-Rom because the mean is interpolated again in every frame. */
SEP_INLINE SepShift
sep_shift_for (int motion, int subsampling_shift)
{
  const int bits = SEP_VECTOR_FRACTION_BITS + subsampling_shift;
  const int fraction = (motion & ((1 << bits) - 1)) << (8 - bits);
  const float t = (float) fraction * (1.0F / 256);
  const float s = 1 - t;
  const float before = -s * t * (0.34F + (s - t) * 0.17F);
  const float after = -s * t * (0.34F - (s - t) * 0.17F);
  /* The inner taps keep flat areas and ramps exact. */
  const SepShift shift = { (motion >> bits) - 1,
    { before, s - 2 * before + after, t - 2 * after + before, after } };

  return shift;
}

SEP_INLINE float
sep_shift_apply (const SepShift *shift, float a, float b, float c, float d)
{
  return sep_fused (shift->taps[3], d,
      sep_fused (shift->taps[2], c, sep_fused (shift->taps[1], b, shift->taps[0] * a)));
}
