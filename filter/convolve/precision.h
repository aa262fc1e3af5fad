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

/* For a patch whose plane is set, and boxes whose own sigma is `box_sigma`, or 0. Returns FALSE if
 * the patch would change nothing. */
gboolean sep_choose_arithmetic (const SepBuilder *builder, SepPatch *patch, double box_sigma);

G_END_DECLS
