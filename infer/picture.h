/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A frame as the models need it: upright RGB, at any scale. It is read part by part from where it
 * lies, so that no copy grows with its size. */
#pragma once

#include <glib.h>

#include "filter/layout.h"

G_BEGIN_DECLS

/* How to show a stored picture: mirror its axes, and then swap them. */
typedef enum {
  SEP_ORIENTATION_AS_STORED = 0,
  SEP_ORIENTATION_FLIP_X = 1 << 0,
  SEP_ORIENTATION_FLIP_Y = 1 << 1,
  SEP_ORIENTATION_TRANSPOSE = 1 << 2,
} SepOrientation;

/* The same, and then a quarter turn clockwise. */
SepOrientation sep_orientation_turn (SepOrientation orientation);

typedef enum {
  SEP_TRANSFER_GAMMA, /* any curve of standard range */
  SEP_TRANSFER_LINEAR,
  SEP_TRANSFER_PQ,
  SEP_TRANSFER_HLG,
} SepTransfer;

/* One component's samples. */
typedef struct {
  const guint8 *data;
  ptrdiff_t stride;
  int step; /* bytes from one sample to the next */
  int width, height;
  int x_shift, y_shift; /* log2 of the subsampling */
} SepRaster;

typedef struct {
  /* Y, U and V; or G, B and R; or gray alone. The first is what motion is measured on. */
  SepRaster components[3];
  int n_components;
  int sample_bytes;
  int sample_bits; /* a sample's value is below 2 to this power */
  /* R, G and B from 0 to 1 are each a sum of the components' samples times these, and a constant.
   */
  float to_rgb[3][4];
  SepTransfer transfer;
  gboolean wide_gamut; /* BT.2020's primaries, which count only with a transfer other than gamma */

  int width, height; /* as stored */
  double pixel_aspect; /* a stored pixel's width over its height */
  SepOrientation orientation;
  gboolean interleaved; /* even and odd rows were taken at different times */

  /* Set by sep_picture_measure (). */
  float white; /* the linear light that becomes full scale, unless the transfer is gamma */
  float gain; /* brightens a dim picture */
} SepPicture;

/* Sets `white` and `gain` from the pixels. Call it before the first read. */
void sep_picture_measure (SepPicture *picture);

/* The even (0) or odd (1) rows of an interleaved picture, as a picture of its own. */
SepPicture sep_picture_get_field (const SepPicture *picture, int field);

/* The whole picture, turned and then stretched to a size. */
typedef struct {
  SepOrientation orientation;
  int width, height;
} SepView;

/* The view with square pixels that loses none of the picture's. */
SepView sep_picture_get_view (const SepPicture *picture, SepOrientation orientation);

typedef struct {
  int x, y, width, height;
} SepRect;

/* Where to write a part of a view. */
typedef struct {
  float *rgb[3];
  int stride; /* in floats */
  float full_scale;
  float gain; /* applied before clipping to full scale */
} SepPlanes;

/* Averages where the view is smaller than the picture, and interpolates where it is larger. */
void sep_picture_read (
    const SepPicture *picture, const SepView *view, SepRect part, const SepPlanes *planes);

/* A rectangle with fractional corners. */
typedef struct {
  float x0, y0, x1, y1;
} SepBounds;

/* From the view's pixels to the stored picture's. */
SepBounds sep_view_to_picture (const SepView *view, const SepPicture *picture, SepBounds bounds);

/* Where the pixel (x, y) of a stored rectangle lies once that is turned: at origin + x * x_step +
 * y * y_step. `width`, `height` and `stride` are those of the turned rectangle. */
typedef struct {
  ptrdiff_t origin, x_step, y_step;
} SepWalk;

SepWalk sep_orientation_get_walk (SepOrientation orientation, int width, int height, int stride);

G_END_DECLS
