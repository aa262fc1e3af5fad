/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a tile's input rows as lines: extended to both sides as far as the row taps reach, so that
 * the row functions never meet a border. */
#pragma once

#include "filter/convolve/cpu/tile.h"

G_BEGIN_DECLS

/* The most samples that a row function may read from a line. */
#define SEP_MAX_LINE (SEP_MAX_TILE_WIDTH + 2 * SEP_MAX_RADIUS * SEP_MAX_CHANNELS + 2 * SEP_BLOCK)

typedef struct {
  const SepTile *tile;
  int first; /* the sample of the row at which a line begins */
  int length;
  int inner_start, inner_end; /* the part of a line that lies within the picture */
  gboolean in_place; /* so does all that may be read beyond the line */
  int origins[SEP_MAX_LINE]; /* for the other parts: a sample of the row, or -1 for black */
  guint16 black[SEP_MAX_LINE]; /* a line beyond a black border */
  guint16 lines[2][SEP_MAX_LINE];
} SepSource;

/* Lines will begin `before` samples left of the tile and end `after` samples right of it. */
void sep_source_init (SepSource *source, const SepTile *tile, int before, int after);

/* The row that stands in for row y of the field, or -1 for black. */
int sep_source_find_row (const SepSource *source, int y);

/* The line for such a row, valid until the same one of the two buffers is used again. */
const guint8 *sep_source_read (SepSource *source, int row, int buffer);

/* The weights for that line, from an alpha plane of 8 bits. */
void sep_source_read_weights (const SepSource *source, int row, float *weights);

G_END_DECLS
