/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last step of every arithmetic: combines a tile's filtered rows with the input, and stores
 * them. */
#pragma once

#include "filter/convolve/cpu/coverage.h"

G_BEGIN_DECLS

typedef struct {
  const SepTile *tile;
  SepCoverage coverage;
  int next_span;
  SEP_ALIGNED guint8 channels[SEP_MAX_TILE_WIDTH]; /* of each sample in a row of the tile */
  SEP_ALIGNED guint16 aside[SEP_MAX_TILE_WIDTH];
} SepWriter;

void sep_writer_start (SepWriter *writer, const SepTile *tile);

/* Moves to row y of the tile's field. FALSE if it has nothing to be written. */
gboolean sep_writer_move_to (SepWriter *writer, int y);

/* Steps through the parts of that row whose levels are needed: whole blocks, up to the tile's end.
 */
gboolean sep_writer_next_blocks (SepWriter *writer, SepRange *samples);

/* Writes that row, from whole blocks of levels, which it may overwrite. `weights` is the second
 * signal if the patch has one, and otherwise scratch. */
void sep_writer_write (SepWriter *writer, int y, float *levels, float *weights);

G_END_DECLS
