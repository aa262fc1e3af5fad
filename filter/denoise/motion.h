/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the denoiser measures and follows motion. Kernels include this too.
 *
 * A full search in the thumbnails finds a coarse vector. Each motion block then takes the best of a
 * few candidates, the best whole-pixel step from there, and a least-squares step for the fraction.
 * A search takes the least of its keys, which are unique, so its order does not matter. */
#pragma once

#include "filter/denoise/field.h"

#define SEP_COARSE_SIDE (SEP_COARSE_BLOCK / SEP_THUMBNAIL_SCALE)
#define SEP_COARSE_RANGE (SEP_GUIDE_MARGIN / SEP_THUMBNAIL_SCALE)
#define SEP_COARSE_SPAN (2 * SEP_COARSE_RANGE + 1)

#define SEP_N_CANDIDATES 8
#define SEP_STEP_RANGE 2
#define SEP_STEP_SPAN (2 * SEP_STEP_RANGE + 1)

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
  int apart; /* the squared differences between the reference here and there */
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
  const int x_bits = SEP_VECTOR_BITS + x_shift, y_bits = SEP_VECTOR_BITS + y_shift;
  const SepOffset offset = { (vector.x + (1 << (x_bits - 1))) >> x_bits,
    (vector.y + (1 << (y_bits - 1))) >> y_bits };

  return offset;
}

/* Ranks a coarse position by its sum of absolute differences, and prefers short vectors. */
SEP_INLINE unsigned
sep_coarse_key (int sum, SepOffset offset)
{
  const int index = (offset.y + SEP_COARSE_RANGE) * SEP_COARSE_SPAN + offset.x + SEP_COARSE_RANGE;

  return (unsigned) ((sum + 1) * (SEP_COARSE_DOUBLING + sep_offset_length (offset))) << 9 |
      (unsigned) index;
}

SEP_INLINE SepVector
sep_coarse_vector (unsigned key)
{
  const SepOffset offset = sep_search_offset ((int) (key % 512), SEP_COARSE_RANGE);
  const int scale = SEP_THUMBNAIL_SCALE << SEP_VECTOR_BITS;
  const SepVector vector = { (int16_t) (offset.x * scale), (int16_t) (offset.y * scale) };

  return vector;
}

/* Candidate `index` of a motion block: rest, three of the last field's vectors, and the four
 * nearest coarse ones. The steps from it, and their gradients, stay within the margins. */
SEP_INLINE SepOffset
sep_motion_candidate (const SepDenoiseField *field, int column, int row, int index)
{
  const int columns = 2 * field->coarse_columns, rows = 2 * field->coarse_rows;
  const int reach = SEP_GUIDE_MARGIN - 2 * SEP_STEP_RANGE - 4;
  const int longest = 1000; /* that a SepVector holds with ease */
  SepVector vector = { 0, 0 };

  if (index >= 4) {
    const int x = sep_clamp ((column + (index & 1 ? 1 : -1)) / 2, 0, field->coarse_columns - 1);
    const int y = sep_clamp ((row + (index & 2 ? 1 : -1)) / 2, 0, field->coarse_rows - 1);

    vector = field->coarse_motion[y * field->coarse_columns + x];
  } else if (index > 0) {
    /* Neighbours on alternate sides, so that a good vector spreads in every direction. */
    const int side = (column + row) & 1 ? 1 : -1;
    const int x = sep_clamp (column + (index == 2 ? side : 0), 0, columns - 1);
    const int y = sep_clamp (row + (index == 3 ? side : 0), 0, rows - 1);

    vector = field->last_motion[y * columns + x];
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
sep_motion_vector (const SepDenoiseField *field, SepOffset offset, const SepGradients *sums)
{
  const float noise = (float) sums->dd / SEP_MOTION_AREA + 0.1F;
  const float xx = (float) sums->xx + SEP_FRACTION_DAMPING * noise;
  const float yy = (float) sums->yy + SEP_FRACTION_DAMPING * noise;
  const float xy = (float) sums->xy, xd = (float) sums->xd, yd = (float) sums->yd;
  const float determinant = sep_max (xx * yy - xy * xy, 1e-3F * xx * yy);
  const float x = (yy * xd - xy * yd) / determinant, y = (xx * yd - xy * xd) / determinant;
  const float explained = x * xd + y * yd;
  const float trust =
      offset.x || offset.y || explained > SEP_FRACTION_PENALTY * noise ? 1.0F : 0.0F;
  const float gain = (float) (sums->at_rest - sums->dd) + explained;
  const float penalty = SEP_CHANCE_PENALTY + SEP_ROUGH_PENALTY * sep_max (1 - field->spatial, 0);
  const SepVector rest = { 0, 0 };

  /* In a flat area some position always fits the noise better than rest does. Going there would
   * smear what little the area holds. */
  if (gain * fabsf (gain) < penalty * noise * (float) sums->apart)
    return rest;

  const float unit = 1 << SEP_VECTOR_BITS, limit = 0.75F * unit;
  /* Central differences span two pixels, and understate the slope of fine detail. */
  const float scale = 1.67F * unit * trust;
  const float fraction_x = sep_min (sep_max (scale * x, -limit), limit);
  const float fraction_y = sep_min (sep_max (scale * y, -limit), limit);
  const SepVector vector = { (int16_t) rintf ((float) offset.x * unit + fraction_x),
    (int16_t) rintf ((float) offset.y * unit + fraction_y) };

  return vector;
}

/* The motion at a sample of a channel, which may lie outside the picture. */
SEP_INLINE SepVector
sep_motion_at (const SepDenoiseField *field, const SepDenoiseChannel *channel, int x, int y)
{
  const unsigned column = sep_clamp (x, 0, channel->width - 1) << channel->x_shift;
  const unsigned row = sep_clamp (y, 0, channel->height - 1) << channel->y_shift;

  return field
      ->motion[row / SEP_MOTION_BLOCK * 2 * field->coarse_columns + column / SEP_MOTION_BLOCK];
}

/* How to read the last mean along one axis: the sum of taps[k] * mean[position + first + k]. */
#define SEP_SHIFT_TAPS 4
typedef struct {
  int first;
  float taps[SEP_SHIFT_TAPS];
} SepShift;

/* A cubic, sharper than Catmull-Rom because the mean goes through it again and again. */
SEP_INLINE SepShift
sep_shift_for (int motion, int subsampling_shift)
{
  const int bits = SEP_VECTOR_BITS + subsampling_shift;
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
