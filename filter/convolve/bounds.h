/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lower bounds on sep_box_distance () over a rectangle, by which a search can leave a box out.
 * Kernels include this too. */
#pragma once

#include <stdbool.h>

#include "filter/convolve/cover.h"

/* Beyond the squared width of any ramp. */
#define SEP_FAR_DISTANCE ((1 << 17) - 1)
/* Covers float32's rounding in an ellipse's radii. */
#define SEP_RADII_DOUBT 1e-4F

/* Inclusive bounds, in pixels of the full-size picture, around all that some samples stand for. */
typedef struct {
  int left, top, right, bottom;
} SepRect;

/* Holds for an ellipse too. Rows that come in pairs can be nearer, by up to one row. */
SEP_INLINE int
sep_least_box_distance (const SepBox *box, SepRect rect)
{
  const int dx = sep_gap (box->left, box->right, rect.left, rect.right);
  const int dy = sep_gap (box->top, box->bottom, rect.top, rect.bottom);

  return dx * dx + dy * dy;
}

/* How many radii lie between an ellipse's centre and the further end of a stretch of pixels. */
SEP_INLINE float
sep_widest_radii (float centre, float scale, int first, int last)
{
  const float before = centre - (float) first;
  const float after = (float) (last + 1) - centre;

  return (before > after ? before : after) * scale;
}

/* By how many radii a step of one pixel leads away from an ellipse at (u, v), squared. */
SEP_INLINE float
sep_ellipse_slope (const SepBox *box, float u, float v)
{
  const float slope_x = u * box->x_scale;
  const float slope_y = v * box->y_scale;

  return (slope_x * slope_x + slope_y * slope_y) / (u * u + v * v);
}

/* The distance is the excess in radii divided by the slope. That depends only on the direction from
 * the centre, and is steepest in the corner that lies most nearly along the shorter axis. */
SEP_INLINE int
sep_least_ellipse_distance (const SepBox *box, SepRect rect)
{
  const float u = sep_ellipse_gap (box->centre_x, box->x_scale, rect.left, rect.right + 1);
  const float v = sep_ellipse_gap (box->centre_y, box->y_scale, rect.top, rect.bottom + 1);
  const float far_u = sep_widest_radii (box->centre_x, box->x_scale, rect.left, rect.right);
  const float far_v = sep_widest_radii (box->centre_y, box->y_scale, rect.top, rect.bottom);
  const bool wide = box->x_scale < box->y_scale;
  const float slope = sep_ellipse_slope (box, wide ? u : far_u, wide ? far_v : v);
  const float excess = sqrtf (u * u + v * v) * (1 - SEP_RADII_DOUBT) - 1;
  const float distance = excess * excess / slope;
  const float limited = distance < SEP_FAR_DISTANCE ? distance : SEP_FAR_DISTANCE;

  return excess > 0 ? (int) limited : 0;
}

/* A key is a squared distance above so many bits of a group. The nearest box has the least key, and
 * one that lies just where its ramp ends loses to SEP_GROUP_NONE. */
#define SEP_KEY_SHIFT 14

SEP_INLINE int
sep_make_key (int distance, int group)
{
  return (distance < SEP_FAR_DISTANCE ? distance : SEP_FAR_DISTANCE) << SEP_KEY_SHIFT |
      (group - SEP_GROUP_NONE);
}

SEP_INLINE int
sep_key_get_group (int key)
{
  return (key & ((1 << SEP_KEY_SHIFT) - 1)) + SEP_GROUP_NONE;
}
