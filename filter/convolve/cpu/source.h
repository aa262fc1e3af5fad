/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a tile's input rows as lines: extended to both sides as far as the row taps reach, so that
 * the row functions never meet a border. */
#pragma once

#include "filter/convolve/cpu/coverage.h"

G_BEGIN_DECLS

typedef struct {
  const SepTile *tile;
  int first; /* the sample of the row at which a line begins */
  int length;
  int inner_start, inner_end; /* the part of a line that lies within the picture */
  gboolean in_place; /* so does all that may be read beyond the line */
  int origins[SEP_MAX_LINE]; /* for the other parts: a sample of the row, or -1 for black */
  guint16 black[SEP_MAX_LINE]; /* a line beyond a black border */
  guint16 line[SEP_MAX_LINE];
  SepCoverage coverage; /* for SEP_WEIGHTS_COVER */
} SepSource;

/* Lines will begin `before` samples left of the tile and end `after` samples right of it. The
 * tile itself may lie beyond the picture too. */
void sep_source_init (SepSource *source, const SepTile *tile, int before, int after);

/* The row that stands in for row y of the field, or -1 for black. */
int sep_source_find_row (const SepSource *source, int y);

/* Asks the cache for the line of such a row. */
void sep_source_prefetch (const SepSource *source, int row);

/* Where a row function should do that instead. */
const guint8 *sep_source_locate (const SepSource *source, int row);

/* The line for such a row, which is put into `buffer` if it is nowhere to be found whole. */
const guint8 *sep_source_read (const SepSource *source, int row, gpointer buffer);

/* The same line as floats: its levels, or else weight * level and, if they are a signal
 * of their own, its weights. */
void sep_source_read_signals (SepSource *source, int row, float *levels, float *weights);

G_END_DECLS
