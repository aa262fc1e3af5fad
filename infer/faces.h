/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finding faces with YuNet. A picture is searched at several scales, in tiles of bounded size that
 * can run on any threads, in any order. */
#pragma once

#include "infer/model.h"
#include "infer/picture.h"

G_BEGIN_DECLS

typedef struct {
  SepBounds bounds; /* in the stored picture's pixels, which it may reach beyond */
  float confidence;
  guint64 track; /* 0 until a tracker has seen it */
} SepFace;

/* Intersection over union. */
float sep_bounds_overlap (const SepBounds *a, const SepBounds *b);
SepBounds sep_bounds_union (const SepBounds *a, const SepBounds *b);

/* Fails unless the model has YuNet's outputs. */
gboolean sep_faces_check_model (const SepModel *model, GError **error);

typedef struct {
  float min_confidence;
  gboolean rotations; /* also search the picture on either side and upside down */
} SepFaceSettings;

typedef struct SepFaceSearch SepFaceSearch;

/* Borrows the model and the picture. */
SepFaceSearch *sep_face_search_new (
    const SepModel *model, const SepPicture *picture, const SepFaceSettings *settings);
void sep_face_search_free (SepFaceSearch *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepFaceSearch, sep_face_search_free)

guint sep_face_search_count_tiles (const SepFaceSearch *search);
/* Sets `microseconds` to the model's own time. */
gboolean sep_face_search_run_tile (
    SepFaceSearch *search, guint index, gint64 *microseconds, GError **error);
/* After all tiles have run: a new array of SepFace. */
GArray *sep_face_search_collect (const SepFaceSearch *search);

G_END_DECLS
