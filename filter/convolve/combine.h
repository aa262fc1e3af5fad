/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How a filtered sample and the input combine into the output: components, regions, the unsharp
 * mask and the offset. Kernels include this too. */
#pragma once

#include "filter/convolve/arithmetic.h"

typedef enum {
  SEP_AREA_WHOLE, /* all of each patch */
  SEP_AREA_INSIDE,
  SEP_AREA_OUTSIDE,
} SepArea;

/* One plane's rule. Amounts are in levels. */
typedef struct {
  SepArea area;
  int divided; /* a patch writes only the samples that belong to its group */
  int ramp_end; /* the squared distance from a box at which its ramp has ended */
  int y_shift; /* from picture rows to this plane's rows */
  int pairs_rows; /* 1 where rows alternate between fields and are subsampled within each */
  unsigned channels; /* bit c: channel c is filtered */
  float sharpen;
  float threshold;
  float offset;
  float chroma_bias;
  /* Bit c: channel c's filtered level gains `chroma_bias`, and its output no offset. It is 0
   * wherever `offset` alone gives the same. */
  uint16_t chroma;
  uint16_t conceals; /* see SepConvSettings */
  /* For SEP_ARITHMETIC_COLOUR, and otherwise black. It repeats after the plane's last channel. */
  uint16_t colour[SEP_MAX_CHANNELS];
  int max_level;
  int shift;
  int plain; /* the output is just sep_round (filtered) << shift */
} SepCombine;

/* Whether sep_adjust () does anything. */
SEP_INLINE int
sep_adjusts (const SepCombine *combine)
{
  return combine->sharpen != 0 || combine->offset != 0 || combine->chroma != 0;
}

/* The unsharp mask and the offset, on an input level and its filtered one. */
SEP_INLINE float
sep_adjust (const SepCombine *combine, int channel, float level, float filtered)
{
  const int is_chroma = combine->chroma >> channel & 1;
  float result = is_chroma ? filtered + combine->chroma_bias : filtered;

  if (combine->sharpen > 0) {
    const float detail = level - result;

    result = fabsf (detail) < combine->threshold ? level : fmaf (combine->sharpen, detail, level);
  }
  return is_chroma ? result : result + combine->offset;
}

/* The output word for an input word. A channel that is not filtered has coverage 0. */
SEP_INLINE int
sep_combine (const SepCombine *combine, int channel, int input, float filtered, float coverage)
{
  if (coverage == 0)
    return input;

  const float level = (float) (input >> combine->shift);
  float result = sep_adjust (combine, channel, level, filtered);

  if (coverage < 1)
    result = fmaf (coverage, sep_saturate (result, combine->max_level) - level, level);
  return sep_round (result, combine->max_level) << combine->shift;
}

/* Whether a wholly covered sample is just the filter's result, rounded. */
SEP_INLINE int
sep_only_filters (const SepCombine *combine, const SepPlane *plane)
{
  return !sep_adjusts (combine) && combine->channels == (1U << plane->n_channels) - 1;
}
