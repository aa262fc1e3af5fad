/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The steps of kalman.h and wiener.h for a group of neighbouring blocks, one in each lane of a
 * vector. Each loop takes a row or a column through as many steps as the registers allow. */
#pragma once

#include "filter/denoise/cpu/cells.h"
#include "filter/denoise/kalman.h"
#include "filter/denoise/wiener.h"

/* Sample (x, y) lies at [y][x], and coefficient (u, v) at [v][u]. */
typedef SepLanes Line[SEP_BLOCK];

/* The lower rows of one group are the upper rows of the group below, so each is transformed once.
 */
typedef struct {
  Line now[SEP_CELL], difference[SEP_CELL];
} HalfGroup;

static inline void
transform_row (Line to, const float *from)
{
  Line line;

  load_cells (line, from);
  load_cells (line + SEP_CELL, from + SEP_CELL);
  sep_dct_forward_line (line, 1);
  for (int u = 0; u < SEP_BLOCK; u++)
    to[u] = line[u];
}

static inline void
transform_column (Line to[SEP_BLOCK], ptrdiff_t u, const Line upper[SEP_CELL],
    const Line lower[SEP_CELL], const float *whiten)
{
  Line line;

  for (int y = 0; y < SEP_CELL; y++) {
    line[y] = upper[y][u];
    line[y + SEP_CELL] = lower[y][u];
  }
  sep_dct_forward_line (line, 1);
  for (ptrdiff_t v = 0; v < SEP_BLOCK; v++)
    to[v][u] = line[v] * whiten[v * SEP_BLOCK + u];
}

static inline void
restore_column (Line to[SEP_BLOCK], ptrdiff_t u, Line column)
{
  sep_dct_inverse_line (column, 1);
  for (int y = 0; y < SEP_BLOCK; y++)
    to[y][u] = column[y];
}

/* What the Kalman step hands to the Wiener step. */
typedef struct {
  Line coloured[SEP_BLOCK], energies[SEP_BLOCK];
  SepLanes high;
} Mean;

static inline void
kalman_group (const SepBlockRule *rule, SepBlocks *blocks, const HalfGroup *upper,
    const HalfGroup *lower, Mean *mean)
{
  /* Until its row is merged, the mean's memory holds what it is made from. */
  Line *now = mean->coloured, *difference = mean->energies;
  SepLanes high = sep_lanes_of (0.0F);
  SepKalman kalman;

  SEP_NO_UNROLL
  for (ptrdiff_t u = 0; u < SEP_BLOCK; u++)
    transform_column (difference, u, upper->difference, lower->difference, rule->whiten);

  /* Each addition of the count waits for the last, so the input's transform runs beside it. */
  sep_kalman_begin (&kalman);
  SEP_NO_UNROLL
  for (ptrdiff_t i = 0; i < SEP_BLOCK; i++) {
    SEP_UNROLL
    for (ptrdiff_t u = 0; u < SEP_BLOCK; u++)
      sep_kalman_count (&kalman, u, i, difference[i][u]);
    transform_column (now, i, upper->now, lower->now, rule->whiten);
  }
  sep_kalman_weigh (&kalman, rule, blocks, (const SepLanes *) difference);

  SEP_NO_UNROLL
  for (ptrdiff_t v = 0; v < SEP_BLOCK; v++) {
    SEP_UNROLL
    for (ptrdiff_t u = 0; u < SEP_BLOCK; u++) {
      const SepLanes value = sep_kalman_apply (&kalman, u, v, now[v][u], difference[v][u]);

      mean->coloured[v][u] = value * rule->colour[v * SEP_BLOCK + u];
      mean->energies[v][u] = value * value;
      if (!sep_is_low (u, v))
        high += value * value;
    }
  }
  sep_kalman_end (&kalman, rule, blocks);
  mean->high = high;
}

/* Transforms the columns of the output and of the mean back, the mean's in place. */
static inline void
wiener_group (const SepBlockRule *rule, const SepBlocks *blocks, Mean *mean, Line output[SEP_BLOCK])
{
  SepWiener wiener;

  sep_wiener_begin (&wiener, rule, blocks, mean->high);
  SEP_NO_UNROLL
  for (ptrdiff_t u = 0; u < SEP_BLOCK; u++) {
    Line *energies = mean->energies, column;

    SEP_UNROLL
    for (ptrdiff_t v = 0; v < SEP_BLOCK; v++) {
      column[v] = mean->coloured[v][u];
      if (u > 0 || v > 0)
        column[v] *= sep_wiener_gain (&wiener, u, v, energies[v][u],
            energies[v][sep_neighbour_before (u, v)] + energies[v][sep_neighbour_after (u)],
            energies[sep_neighbour_before (v, u)][u] + energies[sep_neighbour_after (v)][u]);
    }
    restore_column (output, u, column);
    for (int v = 0; v < SEP_BLOCK; v++)
      column[v] = mean->coloured[v][u];
    restore_column (mean->coloured, u, column);
  }
}

/* Transforms row y of the blocks back, and adds it to `before` for the cells under their right
 * halves. `beside` holds the left half of that row in the group to the right, and takes this one's.
 */
static inline void
overlap_row (SepLanes sums[SEP_CELL], const SepLanes before[SEP_CELL], const Line row, int y,
    SepLanes beside[SEP_CELL])
{
  Line line;

  for (int x = 0; x < SEP_BLOCK; x++)
    line[x] = row[x];
  sep_dct_inverse_line (line, 1);
  SEP_UNROLL
  for (int x = 0; x < SEP_CELL; x++) {
    const SepLanes sum = sep_block_overlap (before[x], next_lanes (line[x], beside[x]), x, y);

    sums[x] = sep_block_overlap (sum, line[SEP_CELL + x], SEP_CELL + x, y);
    beside[x] = line[x];
  }
}

/* Completes the `cells` under the blocks' upper right quarters. `above` holds what the group above
 * has added to them, and takes what this one adds to the cells below. */
static void
overlap_group (SepLanes *restrict cells, const Line blocks[SEP_BLOCK], SepLanes *restrict above,
    SepLanes (*restrict beside)[SEP_CELL])
{
  const SepLanes nothing[SEP_CELL] = { 0 };

  SEP_UNROLL
  for (int y = 0; y < SEP_CELL; y++) {
    const int i = y * SEP_CELL, lower = y + SEP_CELL;

    overlap_row (&cells[i], &above[i], blocks[y], y, beside[y]);
    overlap_row (&above[i], nothing, blocks[lower], lower, beside[lower]);
  }
}
