/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps detected boxes over the frames in which a detector misses them. It knows nothing of
 * GStreamer or of pixels. */
#pragma once

#include "gst/meta/gstcudasepgeometry.h"

G_BEGIN_DECLS

/* From earlier frames. This bounds the memory and the work, whatever the hold. */
#define SEP_MAX_HELD_BOXES 16384

typedef struct {
  GQuark label;
  SepRegion box;
} SepLabelledBox;

typedef struct {
  guint64 time; /* of a SepClock */
  SepSize size;
  const SepLabelledBox *boxes;
  guint n_boxes;
} SepSighting;

typedef struct SepHolder SepHolder;

SepHolder *sep_holder_new (void);
void sep_holder_free (SepHolder *holder);
void sep_holder_clear (SepHolder *holder);

/* Takes the next frame. An earlier box goes if it is older than `hold`, or if one of this frame's
 * has its label and shares at least half of their union. */
void sep_holder_add (SepHolder *holder, const SepSighting *frame, guint64 hold);

/* Appends the last frame's boxes and the held ones to an array of SepRegion, at that frame's size.
 * Returns FALSE while some are missing because there were too many. */
gboolean sep_holder_list (const SepHolder *holder, GArray *regions);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepHolder, sep_holder_free)

G_END_DECLS
