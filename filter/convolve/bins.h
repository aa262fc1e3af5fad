/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sorts boxes into the bins of the picture, so that finding a sample's nearest box takes about
 * as long among a thousand as among a few. */
#pragma once

#include <glib.h>

#include "filter/convolve/cover.h"

G_BEGIN_DECLS

typedef struct {
  GArray *bins; /* SepBin */
  GArray *members; /* int */
  int columns;

  /*< private >*/
  GArray *lists, *links;
  GArray *unfilled; /* int: how many bins of each row no box has filled yet */
} SepBins;

void sep_bins_init (SepBins *bins);
void sep_bins_clear (SepBins *bins);

/* Takes an array of SepBox, whose ramps are `feather` wide. Without boxes there are no bins. */
void sep_bins_build (SepBins *bins, const GArray *boxes, const SepBox *picture, int feather);

G_END_DECLS
