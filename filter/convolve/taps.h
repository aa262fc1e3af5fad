/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The weights of one pass of a direct arithmetic, as floats and in fixed point. */
#pragma once

#include <glib.h>

#include "filter/convolve/deep.h"

G_BEGIN_DECLS

#define SEP_MAX_SIGMA 256
#define SEP_MAX_RADIUS 1024
#define SEP_MAX_TAPS (2 * SEP_MAX_RADIUS + 1)
/* Keeps float sums finite. Only alpha-weighted 16-bit colour can overflow, and it saturates. */
#define SEP_MAX_TAP_MAGNITUDE 1e12

/* out[x] is the sum over k < count of tap[k] * in[x + k - before]. */
typedef struct {
  int count;
  int before; /* 0 <= before < count */
  double exact[SEP_MAX_TAPS];
  float real[SEP_MAX_TAPS];
  /* Set by the functions that quantize. */
  int bits; /* fractional */
  gint32 fixed[SEP_MAX_TAPS];
  SepDeepPass deep;
} SepTaps;

/* What the fixed arithmetic's row pass can produce from any 8-bit picture, in levels. */
typedef struct {
  double low, high;
  double error;
} SepRowRange;

static inline int
sep_gaussian_radius (double sigma)
{
  return (int) (4 * ABS (sigma) + 0.5);
}

/* Radius 0 is sep_gaussian_radius (). Sigma 0 is the identity; a negative one gives 2 delta - g. */
void sep_taps_init_gaussian (SepTaps *taps, double sigma, int radius);

/* Takes 1 to SEP_MAX_TAPS weights, the one at count / 2 on the pixel. */
void sep_taps_init_custom (SepTaps *taps, const double *weights, int count, gboolean normalize);

/* The sum of those taps: exactly 1 where they are normalized. */
double sep_taps_custom_gain (const double *weights, int count, gboolean normalize);

gboolean sep_taps_is_identity (const SepTaps *taps);

/* Quantizes for the row pass and widens `range`, which starts zeroed, to hold the results. Its
 * error becomes infinite if they overflow the fixed arithmetic. */
void sep_taps_quantize_rows (SepTaps *taps, SepRowRange *range);

/* Quantizes for the column pass. Returns the bound on both passes' error before the last rounding,
 * in levels; infinite if they overflow the fixed arithmetic. */
double sep_taps_quantize_columns (SepTaps *taps, const SepRowRange *rows);

/* Quantizes both passes for the deep arithmetic with 2 or 3 bytes, and returns the same bound. */
double sep_taps_quantize_deep (SepTaps *rows, SepTaps *columns, int depth, int bytes);

G_END_DECLS
