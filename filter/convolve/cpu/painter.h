/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The painter's algorithm for boxes with hard edges. Each is filtered whole, from the smallest
 * sigma to the largest, so that no sample has to look for its box. */
#pragma once

#include "filter/convolve/cpu/tile.h"

G_BEGIN_DECLS

/* Whether the plan can be painted, and sooner than searched. */
gboolean sep_painter_serves (const SepPlan *plan);

/* The plane's rule for writing all samples of a tile. */
SepCombine sep_painter_get_combine (const SepPlan *plan, const SepLayout *layout, int plane);

/* The rows of the picture that the boxes span. */
SepRange sep_painter_find_rows (const SepPlan *plan);

/* Steps through the tiles of all boxes within a slice, in the order in which they must be written.
 */
typedef struct {
  SepTile tile;

  /*< private >*/
  SepRange slice;
  int patch, box;
  int right; /* of that box in the patch's plane */
} SepPainter;

/* The tiles are like `model`. The slice counts rows of the picture. */
void sep_painter_start (SepPainter *painter, const SepTile *model, SepRange slice);
gboolean sep_painter_next (SepPainter *painter);

G_END_DECLS
