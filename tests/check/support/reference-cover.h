/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The reference's view of one component, and what the boxes and the mask ask of its samples. */
#pragma once

#include "filter/convolve/plan.h"
#include "tests/check/support/frames.h"

/* One component of the frame under test. */
typedef struct {
  const SepConvSettings *settings;
  guint index;
  SepSamples input, output;
  SepSamples alpha; /* its data is NULL unless it weights this component */
  double *cover; /* its weights from the mask and the boxes; NULL where there are none */
  int x_factor, y_factor; /* of subsampling */
  int n_fields;
  int pixels_per_row;
  double black;
  gboolean is_chroma; /* signed around `black` */
  gboolean uncut; /* Gaussians above sigma 20 do not end at 4 sigma */
  int colour;
  int cell_unit; /* the pixels that are whole samples of every component and field */
} Component;

/* Levels that a sample may have. */
typedef struct {
  double low, high;
} Range;

static inline Range
around (double level, double error)
{
  return (Range){ level - error, level + error };
}

static inline Range
join (Range a, Range b)
{
  return (Range){ MIN (a.low, b.low), MAX (a.high, b.high) };
}

typedef struct {
  gboolean in_box, in_ramp;
  gboolean on_outline; /* of an ellipse, where rounding decides; that counts as ramp */
  double sigma; /* the largest among the boxes that hold it */
  Range levels; /* filtered as that box asks */
  Range ramp_levels; /* and as any may ask in whose ramp it lies */
  double fraction; /* of the inside, where there is a mask */
  gboolean on_threshold; /* of a mask that conceals, where rounding decides */
} Demand;

/* The whole component filtered, for boxes that ask for this sigma or for none. */
typedef Range *(*SepReferenceFilter) (const Component *component, double box_sigma);

/* One for each sample. Without `filter`, they have no levels. */
Demand *sep_reference_find_demands (
    const Component *component, const GstVideoInfo *info, SepReferenceFilter filter);
