/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Works out, row by row, the filter's coverage for a line of samples. */
#pragma once

#include "filter/convolve/cpu/tile.h"

G_BEGIN_DECLS

/* Row functions work through a multiple of so many samples without a slow remainder. */
#define SEP_WHOLE_VECTORS 32

/* Where the output of a span comes from. Only a combined one has fractions. */
typedef enum {
  SEP_SPAN_COMBINED,
  SEP_SPAN_FILTERED, /* the filter's result, rounded */
  SEP_SPAN_INPUT,
} SepSpanKind;

/* Samples of a line, half-open. */
typedef struct {
  int start, end;
  SepSpanKind kind;
  int distance; /* see sep_run_get_distance () */
} SepSpan;

/* Samples of a row from `first` on, which may reach beyond the picture. */
typedef struct {
  int first, length;
  SepRange inner; /* the part that lies in the row */
  const int *origins; /* for the rest: the sample that stands in, or -1 for black */
} SepLine;

typedef struct {
  float factors[SEP_MAX_LINE]; /* the owner sets these before sep_coverage_start () */

  /* For the last row: sep_coverage () times the factor, within the spans. Where the plane is
   * divided, the rest belongs to other patches or stays as it is. Outside a mask, where the
   * fractions serve as weights too, they are complete. */
  float fractions[SEP_MAX_LINE];
  SepSpan spans[SEP_MAX_LINE];
  int n_spans;

  /*< private >*/
  const SepTile *tile;
  SepLine line;
  SepSpanKind in_box, far_away; /* the kinds of the runs without a ramp */
  int distances[SEP_MAX_LINE];
  SepMaskPlace places[SEP_MAX_LINE];
  int mask_rows[2]; /* what `across` holds: the even and the odd one */
  float across[2][SEP_MAX_LINE];
  float mask[SEP_MAX_LINE];
} SepCoverage;

static inline int
sep_line_get_origin (const SepLine *line, int i)
{
  return i >= line->inner.first && i < line->inner.end ? line->first + i : line->origins[i];
}

void sep_coverage_start (SepCoverage *coverage, const SepTile *tile, const SepLine *line);

/* Brings the fractions and spans to row y of the tile's field. */
void sep_coverage_move_to (SepCoverage *coverage, int y);

G_END_DECLS
