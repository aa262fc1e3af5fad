/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The guided filter of He, Sun and Tang, which moves a mask's edges onto a picture's. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Planes of floats, without padding. */
typedef struct {
  int width, height;
} SepPlaneSize;

/* A constant, so that the loops are unrolled and vectorized. */
#define SEP_BOX_RADIUS 4

/* Replaces each sample by the mean of those within that radius, with the edges repeated. `scratch`
 * is one plane. */
void sep_box_filter (float *plane, SepPlaneSize size, float *scratch);

#define SEP_GUIDED_SCRATCH_PLANES 14

/* `guide` is three planes from 0 to 1. The mask is changed in place, and may leave that range. */
void sep_guided_filter (float *mask, const float *guide, SepPlaneSize size, float *scratch);

G_END_DECLS
