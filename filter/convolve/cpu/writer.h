/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last step of every form: combines a tile's filtered rows with the input, and stores them. */
#pragma once

#include "filter/convolve/cpu/coverage.h"

G_BEGIN_DECLS

typedef struct {
  const SepTile *tile;
  SepCoverage coverage;
} SepWriter;

void sep_writer_start (SepWriter *writer, const SepTile *tile);

/* Moves to row y of the tile's field. Returns the span that holds all samples to be written. */
SepSpan sep_writer_move_to (SepWriter *writer, int y);

/* Writes that row. `weights` is read only if the patch has any. May overwrite the levels. */
void sep_writer_write (const SepWriter *writer, int y, float *levels, const float *weights);

G_END_DECLS
