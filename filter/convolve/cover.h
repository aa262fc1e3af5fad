/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the filter applies: a sample's nearest box, its value in the mask, and the fraction of the
 * filter that follows from both. Kernels include this too.
 *
 * A sample is column x of its channel's grid and row y of its plane, not of its field. */
#pragma once

#include "filter/convolve/combine.h"

/* The side of a bin in pixels, as a power of two. */
#define SEP_BIN_SHIFT 6

/* The group of the samples that no box is near. */
#define SEP_GROUP_NONE (-1)
#define SEP_GROUP_MIXED (-2)

#define SEP_MASK_THRESHOLD 0.125F

/* Inclusive bounds, in pixels of the full-size picture and clipped to it. */
typedef struct {
  int left, top, right, bottom;
  int group; /* the patches that filter this box */
  /* An ellipse's centre, and the reciprocals of its radii, which are 0 for a plain box. */
  float centre_x, centre_y, x_scale, y_scale;
} SepBox;

/* A square of the picture, with the few boxes that can be the nearest to a sample in it. */
typedef struct {
  int group; /* that holds it wholly, or SEP_GROUP_NONE, or else SEP_GROUP_MIXED */
  int first, end; /* where it is mixed: its part of the cover's `members` */
} SepBin;

/* GRAY8, from 1 to SEP_MAX_DIMENSION on a side. White is inside. */
typedef struct {
  const uint8_t *data; /* NULL for no mask */
  ptrdiff_t stride;
  int width, height;
} SepMask;

typedef struct {
  const SepBox *boxes;
  const int *members; /* indices of boxes, rising within a bin */
  const SepBin *bins; /* NULL without boxes */
  int columns; /* of bins */
  SepMask mask; /* without padding, and with one more byte at its end */
} SepCover;

/* A sample belongs to the group of the nearest box, and of equally near ones to the first. */
typedef struct {
  int distance; /* in pixels, squared; ramp_end if no box is nearer */
  int group;
} SepNearestBox;

/* A box on a channel's grid, rounded outward. */
SEP_INLINE SepBox
sep_box_on_grid (SepBox box, const SepCombine *combine, int x_shift)
{
  box.left >>= x_shift;
  box.right >>= x_shift;
  box.top = (box.top >> combine->y_shift) & ~combine->pairs_rows;
  box.bottom = (box.bottom >> combine->y_shift) | combine->pairs_rows;
  return box;
}

/* Steps from the range [low, high] to the range [first, last]; 0 where they meet. */
SEP_INLINE int
sep_gap (int low, int high, int first, int last)
{
  const int gap = low - last > first - high ? low - last : first - high;

  return gap > 0 ? gap : 0;
}

/* How many radii lie between an ellipse's centre and the stretch from `first` to `end`. */
SEP_INLINE float
sep_ellipse_gap (float centre, float scale, int first, int end)
{
  const float before = (float) first - centre;
  const float after = centre - (float) end;
  const float gap = before > after ? before : after;

  return gap > 0 ? gap * scale : 0;
}

/* To first order, and never 0 for a sample that lies wholly outside. */
SEP_INLINE int
sep_ellipse_distance (const SepBox *box, const SepCombine *combine, int x_shift, int x, int y)
{
  const float u = sep_ellipse_gap (box->centre_x, box->x_scale, x << x_shift, (x + 1) << x_shift);
  const float v =
      sep_ellipse_gap (box->centre_y, box->y_scale, (y & ~combine->pairs_rows) << combine->y_shift,
          ((y | combine->pairs_rows) + 1) << combine->y_shift);
  const float radii = sqrtf (u * u + v * v);
  const float slope_x = u * box->x_scale;
  const float slope_y = v * box->y_scale;
  const float excess = (radii - 1) * radii;
  const float distance = excess * excess / (slope_x * slope_x + slope_y * slope_y);
  const float limited = distance < (float) combine->ramp_end ? distance : (float) combine->ramp_end;

  return radii < 1 ? 0 : (int) limited + 1;
}

/* In pixels, squared. */
SEP_INLINE int
sep_box_distance (const SepBox *box, const SepCombine *combine, int x_shift, int x, int y)
{
  const SepBox on_grid = sep_box_on_grid (*box, combine, x_shift);
  const int dx = sep_gap (on_grid.left, on_grid.right, x, x) << x_shift;
  const int dy = sep_gap (on_grid.top, on_grid.bottom, y, y) << combine->y_shift;
  const int to_bounds = dx * dx + dy * dy;
  const int to_ellipse = box->x_scale > 0 ? sep_ellipse_distance (box, combine, x_shift, x, y) : 0;

  return to_bounds > to_ellipse ? to_bounds : to_ellipse;
}

/* The bin of a pixel of the full-size picture. */
SEP_INLINE SepBin
sep_cover_bin (const SepCover *cover, int pixel_x, int pixel_y)
{
  const SepBin empty = { SEP_GROUP_NONE, 0, 0 };

  if (!cover->bins)
    return empty;
  return cover->bins[(pixel_y >> SEP_BIN_SHIFT) * cover->columns + (pixel_x >> SEP_BIN_SHIFT)];
}

/* For a sample of this bin. */
SEP_INLINE SepNearestBox
sep_bin_find_nearest (
    const SepCover *cover, SepBin bin, const SepCombine *combine, int x_shift, int x, int y)
{
  SepNearestBox nearest = { combine->ramp_end, SEP_GROUP_NONE };

  if (bin.group >= 0) {
    nearest.distance = 0;
    nearest.group = bin.group;
  }
  for (int i = bin.first; i < bin.end && nearest.distance > 0; i++) {
    const SepBox *box = &cover->boxes[cover->members[i]];
    const int distance = sep_box_distance (box, combine, x_shift, x, y);

    if (distance < nearest.distance) {
      nearest.distance = distance;
      nearest.group = box->group;
    }
  }
  return nearest;
}

SEP_INLINE SepNearestBox
sep_cover_find_nearest (const SepCover *cover, const SepCombine *combine, int x_shift, int x, int y)
{
  return sep_bin_find_nearest (
      cover, sep_cover_bin (cover, x << x_shift, y << combine->y_shift), combine, x_shift, x, y);
}

/* Where a sample's centre falls along one axis of the mask: between `index` and the next. */
typedef struct {
  int index;
  float fraction; /* 0 at the last index */
} SepMaskPlace;

/* In integers, since a float's position would be off by several levels of 16 bits. */
SEP_INLINE SepMaskPlace
sep_mask_place (int position, int size, int mask_size)
{
  const unsigned unit = 2U * size;
  const unsigned at =
      sep_clamp ((2 * position + 1) * mask_size - size, 0, (mask_size - 1) * 2 * size);
  const SepMaskPlace place = { (int) (at / unit), (float) (at % unit) / (float) unit };

  return place;
}

/* One row of the mask at a place, from 0 to 255. */
SEP_INLINE float
sep_mask_across (const SepMask *mask, int row, SepMaskPlace column)
{
  const uint8_t *left = mask->data + (unsigned) (row * (int) mask->stride + column.index);

  return fmaf (column.fraction, (float) (left[1] - left[0]), (float) left[0]);
}

/* The row under a place's own, where there is one. */
SEP_INLINE int
sep_mask_next_row (const SepMask *mask, SepMaskPlace row)
{
  return row.index + (row.index + 1 < mask->height);
}

/* From 0 to exactly 1, between two results of sep_mask_across (). */
SEP_INLINE float
sep_mask_down (float upper, float lower, float fraction)
{
  return fmaf (fraction, lower - upper, upper) * (1.0F / UINT8_MAX);
}

/* For a sample of a grid of this size; 0 without a mask. */
SEP_INLINE float
sep_mask_at (const SepMask *mask, int x, int width, int y, int height)
{
  if (!mask->data)
    return 0;

  const SepMaskPlace column = sep_mask_place (x, width, mask->width);
  const SepMaskPlace row = sep_mask_place (y, height, mask->height);

  return sep_mask_down (sep_mask_across (mask, row.index, column),
      sep_mask_across (mask, sep_mask_next_row (mask, row), column), row.fraction);
}

/* Where the plan conceals, the faint parts of a mask are hidden as well as its white. */
SEP_INLINE float
sep_mask_harden (const SepCombine *combine, float mask)
{
  if (!combine->conceals)
    return mask;
  return mask > SEP_MASK_THRESHOLD ? 1.0F : 0.0F;
}

/* From 1 in a box down to 0 where its ramp ends. */
SEP_INLINE float
sep_nearness (const SepCombine *combine, int distance)
{
  float nearness = distance == 0 ? 1.0F : 0.0F;

  if (distance > 0 && distance < combine->ramp_end) {
    const float rest = (float) (combine->ramp_end - distance) / (float) combine->ramp_end;

    nearness = rest * rest;
  }
  return nearness;
}

/* The filtered sample's fraction of the output, given the distance to the nearest box and the mask.
 */
SEP_INLINE float
sep_coverage (const SepCombine *combine, int distance, float mask)
{
  if (combine->area == SEP_AREA_WHOLE)
    return 1;

  const float nearness = sep_nearness (combine, distance);
  const float masked = sep_mask_harden (combine, mask);
  const float inside = nearness > masked ? nearness : masked;

  return combine->area == SEP_AREA_INSIDE ? inside : 1 - inside;
}
