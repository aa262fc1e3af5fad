/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps detected boxes over the frames in which a detector misses them, and predicts where their
 * objects have gone. It looks at no pixels. */
#pragma once

#include "gst/meta/gstcudasepdetections.h"
#include "gst/meta/gstcudasepgeometry.h"

G_BEGIN_DECLS

/* From earlier frames. This bounds the memory and the work, whatever the hold. */
#define SEP_MAX_HELD_BOXES 16384
/* At a low frame rate, a time alone would not outlast one miss. */
#define SEP_MIN_HELD_FRAMES 3

typedef struct {
  guint64 time; /* of a SepClock */
  SepSize size;
  const GArray *detections; /* GstCudaSepDetection */
} SepDetectedFrame;

/* In pixels of the last frame. */
typedef struct {
  GstCudaSepDetection seen;
  gint64 dx, dy; /* how far it should have moved since: at most twice its width and height */
} SepHeldBox;

typedef struct SepHolder SepHolder;

SepHolder *sep_holder_new (void);
void sep_holder_free (SepHolder *holder);
void sep_holder_clear (SepHolder *holder);

/* Takes the next frame. An earlier box goes once a detection is certain to be its object, as
 * SepMatcher judges after prediction. It also goes when it is older than `hold` and, unless that is
 * 0, than SEP_MIN_HELD_FRAMES. */
void sep_holder_add (SepHolder *holder, const SepDetectedFrame *frame, guint64 hold);

/* The held boxes, the oldest first, and then those of the last frame. */
guint sep_holder_count (const SepHolder *holder);
const SepHeldBox *sep_holder_get (const SepHolder *holder, guint index);

/* TRUE while boxes are missing because there were too many. */
gboolean sep_holder_has_overflowed (const SepHolder *holder);

/* The region whose inscribed shape covers all the way from where the box was seen to where it
 * should be. The margin is a fraction of the box as it was seen. */
SepRegion sep_held_box_sweep (const SepHeldBox *held, double margin, SepShape shape);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepHolder, sep_holder_free)

G_END_DECLS
