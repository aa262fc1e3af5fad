/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the settings' regions into a plan's boxes, sorted by their sigma. */
#pragma once

#include "filter/convolve/precision.h"

G_BEGIN_DECLS

/* Boxes have at most so many different sigmas: four for each octave down from the largest, far
 * below any that changes a sample, and none of their own. */
#define SEP_MAX_BOX_SIGMAS (4 * 20 + 1)

/* The boxes that have one sigma. */
typedef struct {
  SepRange boxes; /* of the plan's */
  double sigma; /* what region-sigma asks for, or 0 where the settings already give as much */
} SepBoxSet;

/* Fills the plan's boxes, but for their groups, with the regions that touch its picture. Lists the
 * sets from the largest sigma down, and returns how many there are. */
int sep_sort_boxes (const SepBuilder *builder, SepBoxSet sets[SEP_MAX_BOX_SIGMAS]);

G_END_DECLS
