/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A block's share of a launch, and the last step of every kernel: writing it. */
#pragma once

#include "cuda/kernels/launch.h"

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

DEVICE const SepLaunchPatch &
find_patch (const SepLaunch &launch)
{
  int index = 0;

  while (index + 1 < launch.n_patches && launch.patches[index + 1].first_block <= (int) blockIdx.x)
    index++;
  return launch.patches[index];
}

/* Rows are those of the patch's field. */
struct Segment {
  const SepLaunch &launch;
  const SepLaunchPatch &patch;
  const SepLaunchPlane &plane;
  int strip;
  int top, bottom;
  int field_height;

  DEVICE explicit Segment (const SepLaunch &whole)
      : launch (whole), patch (find_patch (whole)), plane (whole.planes[patch.plane])
  {
    const unsigned index = blockIdx.x - patch.first_block;

    strip = index % patch.n_strips;
    top = patch.top + index / patch.n_strips * launch.segment_rows;
    bottom = min (top + launch.segment_rows, patch.bottom);
    field_height = height_of (plane);
  }

  DEVICE int height_of (const SepLaunchPlane &any) const
  {
    return launch.n_fields == 1 ? any.layout.height
                                : sep_field_height (any.layout.height, 2, patch.field);
  }

  DEVICE int plane_row (int y) const
  {
    return y * launch.n_fields + patch.field;
  }

  /* The row that stands in for any row, or -1 for black. */
  DEVICE int source_row (int y) const
  {
    return sep_border_index (launch.border, y, field_height);
  }

  DEVICE const uint8_t *input_row (int y) const
  {
    return plane.input + (ptrdiff_t) plane_row (y) * plane.input_stride;
  }

  DEVICE uint8_t *output_row (int y) const
  {
    return plane.output + (ptrdiff_t) plane_row (y) * plane.output_stride;
  }

  DEVICE int load_word (const uint8_t *row, int i) const
  {
    return launch.sample_bytes == 1 ? __ldg (row + i) : __ldg ((const uint16_t *) row + i);
  }

  DEVICE void store_word (uint8_t *row, int i, int word) const
  {
    if (launch.sample_bytes == 1)
      row[i] = word;
    else
      ((uint16_t *) row)[i] = word;
  }

  template <typename Tap>
  DEVICE const Tap *taps (const SepLaunchTaps &pass) const
  {
    return (const Tap *) (launch.table + pass.offset);
  }
};

/* The channel of a sample, which may lie left of the row. */
DEVICE int
channel_of (const SepPlane &layout, int i)
{
  return layout.n_channels == 3 ? (i % 3 + 3) % 3 : i & (layout.n_channels - 1);
}

/* Finds the nearest box for ROWS samples from row y down. The warp first sifts the boxes, 32 at a
 * time, against the 32 columns that it covers. Bit r of the result: row r's box is the patch's. */
template <int ROWS>
DEVICE unsigned
find_nearest_boxes (const Segment &segment, int i, int y, int (&distance)[ROWS])
{
  const SepLaunch &launch = segment.launch;
  const SepPlane &layout = segment.plane.layout;
  const SepCombine &combine = segment.plane.combine;
  const SepChannel &channel = layout.channels[channel_of (layout, i)];
  const int x = i / channel.step;
  const int pixel = x << channel.x_shift;
  /* A pixel of slack each side, for lanes that lie on different grids. */
  const int first_pixel = __shfl_sync (ALL_LANES, pixel, 0) - 1;
  const int last_pixel = __shfl_sync (ALL_LANES, pixel, SEP_WARP_SIZE - 1) + 1;
  unsigned owned = 0;

  for (int first = 0; first < launch.n_boxes; first += SEP_WARP_SIZE) {
    bool near = false;

    if (first + lane_index () < launch.n_boxes) {
      const SepBox box = sep_box_on_grid (launch.boxes[first + lane_index ()], &combine, 0);
      const int dx = sep_gap (box.left, box.right, first_pixel, last_pixel, 0);
      const int dy = sep_gap (box.top, box.bottom, segment.plane_row (y),
          segment.plane_row (y + ROWS - 1), combine.y_shift);

      near = dx * dx + dy * dy < combine.ramp_end;
    }
    for (unsigned rest = __ballot_sync (ALL_LANES, near); rest != 0; rest &= rest - 1) {
      const SepBox box =
          sep_box_on_grid (launch.boxes[first + __ffs (rest) - 1], &combine, channel.x_shift);

#pragma unroll
      for (int r = 0; r < ROWS; r++) {
        const int to_box =
            sep_box_distance (&box, &combine, channel.x_shift, x, segment.plane_row (y + r));

        if (to_box < distance[r]) {
          distance[r] = to_box;
          owned = box.group == segment.patch.group ? owned | 1 << r : owned & ~(1 << r);
        }
      }
    }
  }
  return owned;
}

/* Combines ROWS filtered levels of column i, from row y down, with the input, and writes those
 * that lie in the segment and left of `right`. A whole warp calls it, on consecutive columns. */
template <int ROWS>
DEVICE void
write_column (const Segment &segment, int i, int right, int y, const float (&filtered)[ROWS])
{
  const SepCombine &combine = segment.plane.combine;
  const int first = sep_clamp (segment.top - y, 0, ROWS);
  const int end = sep_clamp (segment.bottom - y, first, ROWS);
  const bool in_patch = i >= segment.patch.left && i < min (right, segment.patch.right);
  const ptrdiff_t output_step = (ptrdiff_t) segment.plane.output_stride * segment.launch.n_fields;
  unsigned rows = in_patch ? (1 << end) - (1 << first) : 0;
  uint8_t *output = segment.output_row (y);

  if (combine.plain) {
#pragma unroll
    for (int r = 0; r < ROWS; r++, output += output_step)
      if (rows >> r & 1)
        segment.store_word (output, i, sep_round (filtered[r], combine.max_level) << combine.shift);
    return;
  }

  const bool selected = combine.channels >> channel_of (segment.plane.layout, i) & 1;
  int distance[ROWS];
  int input[ROWS];

#pragma unroll
  for (int r = 0; r < ROWS; r++) {
    distance[r] = combine.ramp_end;
    input[r] = rows >> r & 1 ? segment.load_word (segment.input_row (y + r), i) : 0;
  }
  if (combine.area != SEP_AREA_WHOLE) {
    const unsigned owned = find_nearest_boxes (segment, i, y, distance);

    if (combine.area == SEP_AREA_INSIDE)
      rows &= owned;
  }
#pragma unroll
  for (int r = 0; r < ROWS; r++, output += output_step) {
    if (rows >> r & 1) {
      const float coverage = selected ? sep_coverage (&combine, distance[r]) : 0;

      segment.store_word (output, i, sep_combine (&combine, input[r], filtered[r], coverage));
    }
  }
}
