/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fills a detector's gaps by following each face's pixels: forwards for a while after it was last
 * found, and back from where it was first found. */
#pragma once

#include "infer/faces.h"
#include "infer/motion.h"

G_BEGIN_DECLS

typedef struct {
  const SepPicture *picture;
  SepVector shift; /* of the whole picture, since the frame before */
  GArray *found; /* SepFace: the model's result, or NULL if it did not see this frame */
  float min_confidence; /* of that search */
  GArray *faces; /* SepFace: the tracker appends to this, one for each track */
} SepTrackedFrame;

typedef struct SepTracker SepTracker;

SepTracker *sep_tracker_new (void);
void sep_tracker_free (SepTracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepTracker, sep_tracker_free)

/* Ends all tracks. Their ids are not used again. */
void sep_tracker_reset (SepTracker *tracker);

/* Takes the next frame, which is the last of `frames`. The others are those directly before it
 * that can still get faces, the oldest first. */
void sep_tracker_advance (SepTracker *tracker, SepTrackedFrame *const *frames, guint n_frames);

G_END_DECLS
