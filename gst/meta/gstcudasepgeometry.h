/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Scaling and growing boxes. Every result is rounded outward, so that nothing is uncovered. */
#pragma once

#include "filter/convolve/plan.h"

G_BEGIN_DECLS

/* A picture's size in pixels. */
typedef struct {
  int width, height;
} SepSize;

typedef struct {
  double x, y, width, height;
} SepFractionalRegion;

/* The pixels that `region` touches once it is scaled by these factors. */
SepRegion sep_region_round (SepFractionalRegion region, double x_factor, double y_factor);

/* The same part of a picture that has changed its size. */
SepRegion sep_region_scale (SepRegion region, SepSize from, SepSize to);

/* From a scaled copy back to its original, whose display aspect is `widening` times the copy's. The
 * scaler has either stretched the picture or added borders, and the result covers both readings. */
SepRegion sep_region_unscale (SepRegion region, SepSize copy, SepSize original, double widening);

SepRegion sep_region_enclose (SepRegion a, SepRegion b);

/* Adds so many pixels on each side, or takes them away. */
SepRegion sep_region_pad (SepRegion region, gint64 pixels);

/* Extends it to the picture's nearer edge on one axis. FALSE if it touches any edge, or if that one
 * is more than so many of its own widths or heights away. */
gboolean sep_region_extend_to_edge (
    SepRegion *region, SepSize picture, gboolean vertically, int max_sizes);

/* Adds `margin` times the width or height on each side, and more if the shape that is inscribed in
 * the result would not contain `region`. */
SepRegion sep_region_grow (SepRegion region, double margin, SepShape shape);

gboolean sep_region_is_empty (const SepRegion *region);
gboolean sep_region_touches_picture (const SepRegion *region, SepSize picture);

G_END_DECLS
