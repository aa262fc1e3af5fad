/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Filters a tile in a direct arithmetic, from top to bottom, two rows at a time. The results of the
 * row pass wait for the column pass in a ring that stays in the cache. */
#pragma once

#include "filter/convolve/cpu/source.h"
#include "filter/convolve/cpu/writer.h"

G_BEGIN_DECLS

/* One thread's working memory. It serves any frame and radius; only what a tile needs is touched.
 */
typedef struct SepSweep SepSweep;

/* It starts zeroed, on a cache line. */
gsize sep_sweep_get_size (void);

/* The widest tiles of this patch: a multiple of SEP_TILE_UNIT. */
int sep_sweep_get_max_width (const SepPatch *patch);

void sep_sweep_run (SepSweep *sweep, SepSource *source, SepWriter *writer, const SepTile *tile);

G_END_DECLS
