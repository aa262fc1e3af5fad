/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One field of one plane, as every convolution kernel sees it: its rows and its samples' weights.
 */
#pragma once

#include "cuda/convolve/kernels/launch.h"

#define DEVICE __device__ __forceinline__

constexpr unsigned ALL_LANES = 0xFFFFFFFF;

DEVICE int
lane_index ()
{
  return threadIdx.x % SEP_WARP_SIZE;
}

DEVICE int
warp_index ()
{
  return threadIdx.x / SEP_WARP_SIZE;
}

/* The channel of a sample, which may lie left of the row. */
DEVICE int
channel_of (const SepPlane &layout, int i)
{
  return layout.n_channels == 3 ? (i % 3 + 3) % 3 : i & (layout.n_channels - 1);
}

DEVICE int
load_word (int bytes, const uint8_t *row, int i)
{
  return bytes == 1 ? __ldg (row + i) : __ldg ((const uint16_t *) row + i);
}

/* Rows are those of the field. */
struct Field {
  const SepLaunch &launch;
  const SepLaunchPlane &plane;
  int plane_index, field;
  int field_height;
  const uint8_t *input;
  uint8_t *output;
  int input_step, output_step; /* from row to row */

  DEVICE Field (const SepLaunch &whole, int own_plane, int own_field)
      : launch (whole), plane (whole.planes[own_plane]), plane_index (own_plane), field (own_field)
  {
    field_height = height_of (plane);
    input = plane.input + field * plane.input_stride;
    output = plane.output + field * plane.output_stride;
    input_step = plane.input_stride * launch.n_fields;
    output_step = plane.output_stride * launch.n_fields;
  }

  DEVICE int height_of (const SepLaunchPlane &any) const
  {
    return launch.n_fields == 1 ? any.layout.height
                                : sep_field_height (any.layout.height, 2, field);
  }

  DEVICE int plane_row (int y) const
  {
    return y * launch.n_fields + field;
  }

  /* The row that stands in for any row, or -1 for black. */
  DEVICE int source_row (int y) const
  {
    return sep_border_index (launch.border, y, field_height);
  }

  DEVICE const uint8_t *input_row (int y) const
  {
    return input + (ptrdiff_t) y * input_step;
  }
  DEVICE uint8_t *output_row (int y) const
  {
    return output + (ptrdiff_t) y * output_step;
  }
};

/* The fraction of a sample that the filter replaces, and the group that it belongs to. */
struct Coverage {
  float fraction;
  int group;
};

/* For sample i of a row of the plane. A call keeps the search out of the kernels' registers. */
__device__ __noinline__ static Coverage
find_coverage (const SepLaunch &launch, int plane_index, int i, int row)
{
  const SepLaunchPlane &plane = launch.planes[plane_index];
  const SepChannel &channel = plane.layout.channels[channel_of (plane.layout, i)];
  const int x = i / channel.step;
  const SepNearestBox nearest =
      sep_cover_find_nearest (&launch.cover, &plane.combine, channel.x_shift, x, row);
  const float mask = sep_mask_at (&launch.cover.mask, x, channel.width, row, plane.layout.height);

  return { sep_coverage (&plane.combine, nearest.distance, mask), nearest.group };
}

/* `source` gives the word at (plane, sample, row of the plane). */
template <typename Source>
DEVICE float
mean_alpha (const Field &field, Source source, int channel, int i, int y)
{
  const SepLaunch &launch = field.launch;
  const SepLaunchPlane &alpha = launch.planes[launch.alpha_plane];
  const SepPlane &layout = field.plane.layout;
  const int shift = field.plane.combine.shift;

  if (layout.n_channels > 1)
    return source (alpha, i - channel + launch.alpha_channel, field.plane_row (y)) >> shift;

  /* A last column or row that is missing counts its neighbour twice, which keeps the mean. */
  const int x_shift = layout.channels[0].x_shift;
  const int left = i << x_shift;
  const int right = min (left + x_shift, alpha.layout.row_samples - 1);
  const int top = field.plane_row (y << layout.y_shift);
  const int bottom =
      field.plane_row (min ((y << layout.y_shift) + layout.y_shift, field.height_of (alpha) - 1));

  return 0.25F *
      ((source (alpha, left, top) >> shift) + (source (alpha, right, top) >> shift) +
          (source (alpha, left, bottom) >> shift) + (source (alpha, right, bottom) >> shift));
}

/* The weight of a sample that the border rule has chosen; i or y is -1 for black. */
template <typename Source>
DEVICE float
find_weight (const Field &field, unsigned factors, Source source, int channel, int i, int y)
{
  const SepComponent component = field.plane.layout.channels[channel].component;
  float weight = 1;

  if ((i | y) < 0)
    return sep_is_weighted (factors, component) ? 0 : 1;
  if (factors & SEP_WEIGHTS_ALPHA && component != SEP_COMPONENT_A)
    weight = mean_alpha (field, source, channel, i, y);
  if (factors & SEP_WEIGHTS_COVER)
    weight *= find_coverage (field.launch, field.plane_index, i, field.plane_row (y)).fraction;
  return weight;
}
