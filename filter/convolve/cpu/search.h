/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the nearest box for all samples of a bin. It is cut into subtiles, and a box is measured
 * only from those to which it may be nearer than the boxes before it. */
#pragma once

#include <glib.h>

#include "filter/convolve/cpu/rows.h"

G_BEGIN_DECLS

/* Packed 4:2:2 has two columns for each pixel. */
#define SEP_MAX_BIN_WIDTH (2 << SEP_BIN_SHIFT)

typedef struct {
  const SepRowFunctions *functions;
  const SepPlane *plane;
  const SepCombine *combine;
  const SepBox *boxes;
  SepRange columns, rows; /* of the plane, in the bin */
  int *keys; /* the result, with room for a whole bin */
  ptrdiff_t pitch;
} SepSearch;

/* The samples of a pixel share a column, except in packed 4:2:2, where each has its own. */
static inline int
sep_search_get_column_samples (const SepPlane *plane)
{
  return plane->channels[0].step == plane->channels[1 % plane->n_channels].step ? plane->n_channels
                                                                                : 1;
}

/* In columns. */
static inline int
sep_search_get_bin_width (const SepPlane *plane)
{
  return (1 << SEP_BIN_SHIFT >> plane->channels[0].x_shift) * plane->channels[0].step /
      sep_search_get_column_samples (plane);
}

/* Takes the indices of the bin's boxes. */
void sep_search_run (const SepSearch *search, const int *members, int n_members);

G_END_DECLS
