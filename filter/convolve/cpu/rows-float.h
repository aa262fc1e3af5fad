/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The float passes for any vector width. The including file defines `Floats`, and floats_load (),
 * floats_store (), floats_splat (), floats_splat_two () and floats_fma () on it.
 *
 * A tap of 0 leaves a sum as it is, so the padding in the taps changes no result. */
#pragma once

#include "filter/convolve/cpu/rows.h"

#define LANES ((ptrdiff_t) (sizeof (Floats) / sizeof (float)))

/* Independent sums, enough to hide the latency of a multiply-add. */
#define ROW_VECTORS (SEP_BLOCK / LANES < 8 ? SEP_BLOCK / LANES : 8)
#define COLUMN_VECTORS 4

static void
float_row (const SepRowTaps *taps, const float *in, float *out, int n)
{
  for (ptrdiff_t i = 0; i < n; i += ROW_VECTORS * LANES) {
    const float *values = in + i;
    Floats sums[ROW_VECTORS];

    for (int v = 0; v < ROW_VECTORS; v++)
      sums[v] = floats_splat (0);
    for (int k = 0; k < taps->count; k++, values += taps->step) {
      const Floats tap = floats_splat_two (taps->real[k]);

      for (int v = 0; v < ROW_VECTORS; v++)
        sums[v] = floats_fma (tap, floats_load (values + v * LANES), sums[v]);
    }
    for (int v = 0; v < ROW_VECTORS; v++)
      floats_store (out + i + v * LANES, sums[v]);
  }
}

static inline void
add_float_row (const float *values, const float *tap, Floats sums[2][COLUMN_VECTORS])
{
  const Floats upper = floats_splat (tap[1]);
  const Floats lower = floats_splat (tap[0]);

  for (int v = 0; v < COLUMN_VECTORS; v++) {
    const Floats value = floats_load (values + v * LANES);

    sums[0][v] = floats_fma (upper, value, sums[0][v]);
    sums[1][v] = floats_fma (lower, value, sums[1][v]);
  }
}

static void
float_columns (const SepColumnTaps *taps, void *const *pairs, float *const out[2], int n)
{
  const int pitch = sep_whole_blocks (n);

  for (ptrdiff_t i = 0; i < n; i += COLUMN_VECTORS * LANES) {
    Floats sums[2][COLUMN_VECTORS];

    for (int v = 0; v < COLUMN_VECTORS; v++)
      sums[0][v] = sums[1][v] = floats_splat (0);
    for (ptrdiff_t j = 0; j < taps->n_pairs; j++) {
      const float *values = (const float *) pairs[j] + i;

      add_float_row (values, taps->real + 2 * j, sums);
      add_float_row (values + pitch, taps->real + 2 * j + 1, sums);
    }
    for (int v = 0; v < COLUMN_VECTORS; v++) {
      floats_store (out[0] + i + v * LANES, sums[0][v]);
      floats_store (out[1] + i + v * LANES, sums[1][v]);
    }
  }
}
