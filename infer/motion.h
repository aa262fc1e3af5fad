/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Block matching: where a part of one picture is in another, and whether a scene goes on. */
#pragma once

#include "infer/picture.h"

G_BEGIN_DECLS

typedef struct {
  float x, y;
} SepVector;

#define SEP_PATCH_SIDE 24

/* A box and its surroundings, scaled to a few samples. */
typedef struct {
  guint8 levels[SEP_PATCH_SIDE][SEP_PATCH_SIDE];
  SepRect valid; /* the samples that lay within the picture */
} SepPatch;

void sep_patch_take (SepPatch *patch, const SepPicture *picture, SepBounds bounds);

/* How far from `expected` the patch matches best, within about the box's size. Where little of it
 * is in view or nothing stands out, that is no distance. */
SepVector sep_patch_find (const SepPatch *patch, const SepPicture *picture, SepBounds expected);

#define SEP_THUMBNAIL_SIDE 64

/* What is remembered of the last picture. Starts zeroed. */
typedef struct {
  gboolean started;
  guint8 thumbnail[SEP_THUMBNAIL_SIDE][SEP_THUMBNAIL_SIDE];
  float mismatch; /* with the one before it */
} SepScene;

/* Takes the next picture. Returns FALSE if it is the first, or follows a cut. `shift` is how far
 * the whole has moved, to about a hundredth of its size. */
gboolean sep_scene_continue (SepScene *scene, const SepPicture *picture, SepVector *shift);

G_END_DECLS
