/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* He and Sun's fast guided filter, which moves a mask's edges onto a picture's. It fits a linear
 * model of the mask at half the size, and applies that to the whole guide. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Planes of floats, without padding. */
typedef struct {
  int width, height;
} SepPlaneSize;

/* A constant, so that the loops are unrolled and vectorized. */
#define SEP_BOX_RADIUS 2

/* Replaces each sample by the mean of those within that radius, with the edges repeated. `scratch`
 * is one plane. */
void sep_box_filter (float *plane, SepPlaneSize size, float *scratch);

/* Enough for either filter. */
float *sep_guided_new_scratch (SepPlaneSize size);

/* `guide` is three planes from 0 to 1. The mask is changed in place, and may leave that range. */
void sep_guided_filter (float *mask, const float *guide, SepPlaneSize size, float *scratch);

G_END_DECLS
