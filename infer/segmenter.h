/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a person segmenter's coarse, flickering output to a steady mask with the picture's edges. */
#pragma once

#include "infer/guided.h"
#include "infer/model.h"
#include "infer/picture.h"

G_BEGIN_DECLS

/* Runs the model once, and fails unless it gives one value from 0 to 1 for each pixel. */
gboolean sep_segmenter_check_model (const SepModel *model, GError **error);

typedef struct SepSegmenter SepSegmenter;

/* For one stream of pictures of the size and orientation of this one. Borrows the model. */
SepSegmenter *sep_segmenter_new (const SepModel *model, const SepPicture *picture);
void sep_segmenter_free (SepSegmenter *segmenter);

/* The mask covers the picture as it is stored, at a lower resolution. */
SepPlaneSize sep_segmenter_get_mask_size (const SepSegmenter *segmenter);

/* Writes the next picture's mask, in which 255 is a person, and adds to `cost`. */
gboolean sep_segmenter_run (SepSegmenter *segmenter, const SepPicture *picture, guint8 *mask,
    int stride, SepModelCost *cost, GError **error);

G_END_DECLS
