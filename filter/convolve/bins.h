/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sorts boxes into the bins of the picture, so that finding a sample's nearest box takes about
 * as long among a thousand as among a few. */
#pragma once

#include "filter/convolve/plan.h"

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

/* Returns the plan's cover with bins, which stay valid until the next call. Without boxes there are
 * none. */
SepCover sep_bins_build (SepBins *bins, const SepPlan *plan);

G_END_DECLS
