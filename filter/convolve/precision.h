/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses a patch's arithmetic and taps, from the settings and the format alone. */
#pragma once

#include "filter/convolve/plan.h"

G_BEGIN_DECLS

/* What a plan is being built from. */
typedef struct {
  SepPlan *plan;
  const SepLayout *layout;
  SepScan scan;
  const SepConvSettings *settings;
} SepBuilder;

/* The SepWeights flags of a plane's patches, unless they fill with a colour. */
guint sep_choose_weights (const SepBuilder *builder, int plane);

/* The rule by which a plane's patches write, once the plan has its boxes and its alpha. */
SepCombine sep_make_combine (const SepBuilder *builder, int plane_index, SepArea area);

/* For a patch whose plane is set, and boxes whose own sigma is `box_sigma`, or 0. Returns FALSE if
 * the patch would change nothing. */
gboolean sep_choose_arithmetic (const SepBuilder *builder, SepPatch *patch, double box_sigma);

G_END_DECLS
