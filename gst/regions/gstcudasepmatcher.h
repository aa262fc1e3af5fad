/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pairs a frame's detections with earlier ones, one to one, in time proportional to their number.
 */
#pragma once

#include "gst/meta/gstcudasepdetections.h"
#include "gst/meta/gstcudasepgeometry.h"

G_BEGIN_DECLS

#define SEP_NO_MATCH (-1)

typedef struct {
  int index; /* of the earlier detection, or SEP_NO_MATCH */
  gboolean certain; /* they have one track, or share half of their union. Else they only overlap. */
} SepMatch;

typedef struct SepMatcher SepMatcher;

SepMatcher *sep_matcher_new (void);
void sep_matcher_free (SepMatcher *matcher);

/* Both are arrays of GstCudaSepDetection in one picture. A detection is paired only within its
 * label: with its own track if it has one, and otherwise with the box that it overlaps best. The
 * first `n_missed` of `earlier` have been missed since, and yield to a close match among the rest.
 * Returns a match for each of `later`, valid until the next call. */
const SepMatch *sep_matcher_run (SepMatcher *matcher, SepSize picture, const GArray *earlier,
    guint n_missed, const GArray *later);

G_END_DECLS
