/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The multi-rate arithmetic on the CPU, in two halves: from the frame to a reduction, and from
 * there to the output. Passes along the rows work on a bundle of rows at once. */
#pragma once

#include "filter/convolve/cpu/source.h"
#include "filter/convolve/cpu/writer.h"

G_BEGIN_DECLS

/* The samples of the frame that a tile of either half covers at most, without its halo. */
#define SEP_MULTIRATE_TILE_WIDTH (8 * SEP_TILE_UNIT)

/* A reduction's result. */
typedef struct {
  const SepReduction *reduction;
  float *signals[SEP_N_SIGNALS]; /* with SEP_BLOCK floats to spare after each row */
  gssize pitch;
} SepReduced;

/* One thread's working memory, which starts zeroed on a cache line. */
typedef struct SepMultirate SepMultirate;

gsize sep_multirate_get_size (void);

/* Here the tile counts reduced samples: its columns and rows are the reduction's. */
void sep_multirate_reduce (
    SepMultirate *work, SepSource *source, const SepTile *part, const SepReduced *reduced);

void sep_multirate_expand (
    SepMultirate *work, SepWriter *writer, const SepTile *tile, const SepReduced *reduced);

G_END_DECLS
