/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Works out, row by row, which samples of a tile it writes and how much of the filter they get. */
#pragma once

#include "filter/convolve/cpu/tile.h"

G_BEGIN_DECLS

/* Samples of the tile, half-open. */
typedef struct {
  int start, end;
} SepSpan;

typedef struct {
  float shares[SEP_MAX_TILE_WIDTH];
  SepSpan spans[SEP_MAX_TILE_WIDTH / 2]; /* the rest belongs to other patches, or stays as it is */
  int n_spans;

  /*< private >*/
  const SepTile *tile;
  GArray *boxes; /* those near the tile */
  float selected[SEP_MAX_TILE_WIDTH];
  int x[SEP_MAX_TILE_WIDTH], x_shift[SEP_MAX_TILE_WIDTH];
  int distance[SEP_MAX_TILE_WIDTH], group[SEP_MAX_TILE_WIDTH];
} SepCoverage;

void sep_coverage_init (SepCoverage *coverage);
void sep_coverage_clear (SepCoverage *coverage);

void sep_coverage_start_tile (SepCoverage *coverage, const SepTile *tile);

/* Brings the shares and spans to row y of the tile's field. Rows come in order, from the top. */
void sep_coverage_move_to (SepCoverage *coverage, int y);

G_END_DECLS
