/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Works out, row by row, the nearest box and the filter's share for a line of samples. */
#pragma once

#include "filter/convolve/cpu/tile.h"

G_BEGIN_DECLS

/* Samples of a line, half-open. */
typedef struct {
  int start, end;
} SepSpan;

typedef struct {
  /* The owner sets these for each sample, and then calls sep_coverage_start (). */
  int x[SEP_MAX_LINE]; /* on its channel's grid */
  int x_shift[SEP_MAX_LINE];
  float factors[SEP_MAX_LINE];

  /* For the last row: sep_coverage () times the factor, within the spans. Where the plane is
   * divided, the rest belongs to other patches or stays as it is. */
  float shares[SEP_MAX_LINE];
  SepSpan spans[SEP_MAX_LINE / 2 + 1];
  int n_spans;

  /*< private >*/
  const SepTile *tile;
  int length;
  int run_ends[SEP_MAX_LINE]; /* of the runs of samples in one column of sectors */
  int n_runs;
  int distance[SEP_MAX_LINE], group[SEP_MAX_LINE];
  int settled_band; /* the row of sectors for which the results hold, or -1 */
  SepMaskPlace places[SEP_MAX_LINE];
  int mask_rows[2]; /* what `across` holds: the even and the odd one */
  float across[2][SEP_MAX_LINE];
  float mask[SEP_MAX_LINE];
} SepCoverage;

void sep_coverage_start (SepCoverage *coverage, const SepTile *tile, int length);

/* Brings the shares and spans to row y of the tile's field. */
void sep_coverage_move_to (SepCoverage *coverage, int y);

G_END_DECLS
