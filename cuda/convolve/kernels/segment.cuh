/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A block's share of a launch, and the last step of every kernel: writing it. */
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
  const uint8_t *input;
  uint8_t *output;
  int input_step, output_step; /* from row to row */

  DEVICE explicit Segment (const SepLaunch &whole)
      : launch (whole), patch (find_patch (whole)), plane (whole.planes[patch.plane])
  {
    const unsigned index = blockIdx.x - patch.first_block;

    strip = index % patch.n_strips;
    top = patch.top + index / patch.n_strips * launch.segment_rows;
    bottom = min (top + launch.segment_rows, patch.bottom);
    field_height = height_of (plane);
    input = plane.input + patch.field * plane.input_stride;
    output = plane.output + patch.field * plane.output_stride;
    input_step = plane.input_stride * launch.n_fields;
    output_step = plane.output_stride * launch.n_fields;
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
    return input + (ptrdiff_t) y * input_step;
  }
  DEVICE uint8_t *output_row (int y) const
  {
    return output + (ptrdiff_t) y * output_step;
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

/* Stores word (r) in column i of row y + r, for each bit r of `rows`. */
template <typename Word, int ROWS, typename Compute>
DEVICE void
store_column (const Segment &segment, int i, int y, unsigned rows, Compute word)
{
  uint8_t *output = segment.output_row (y) + i * sizeof (Word);
  Word words[ROWS];

#pragma unroll
  for (int r = 0; r < ROWS; r++)
    words[r] = word (r);

  if (rows == (1 << ROWS) - 1) {
#pragma unroll
    for (int r = 0; r < ROWS; r++, output += segment.output_step)
      *(Word *) output = words[r];
    return;
  }
#pragma unroll
  for (int r = 0; r < ROWS; r++, output += segment.output_step)
    if (rows >> r & 1)
      *(Word *) output = words[r];
}

/* Bit r: column i of row y + r lies in the segment, and left of `right`. */
template <int ROWS>
DEVICE unsigned
rows_to_write (const Segment &segment, int i, int right, int y)
{
  const int first = sep_clamp (segment.top - y, 0, ROWS);
  const int end = sep_clamp (segment.bottom - y, first, ROWS);

  return i >= segment.patch.left && i < min (right, segment.patch.right) ? (1 << end) - (1 << first)
                                                                         : 0;
}

/* Combines ROWS filtered levels of column i, from row y down, with the input, and writes them. A
 * whole warp calls it, on consecutive columns. */
template <typename Word, int ROWS>
DEVICE void
combine_column (const Segment &segment, int i, int right, int y, const float *filtered)
{
  const SepCombine combine = segment.plane.combine;
  const unsigned rows = rows_to_write<ROWS> (segment, i, right, y);
  const bool selected = combine.channels >> channel_of (segment.plane.layout, i) & 1;
  const uint8_t *column = segment.input_row (y) + i * sizeof (Word);
  int input[ROWS];
  int distance[ROWS];

#pragma unroll
  for (int r = 0; r < ROWS; r++, column += segment.input_step) {
    distance[r] = combine.ramp_end;
    input[r] = rows >> r & 1 ? __ldg ((const Word *) column) : 0;
  }

  unsigned written = rows;
  unsigned covered = selected ? ~0U : 0;
  bool in_ramp = false;

  if (combine.area != SEP_AREA_WHOLE) {
    const unsigned owned = find_nearest_boxes (segment, i, y, distance);
    unsigned inside = 0;

#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      inside |= (distance[r] == 0) << r;
      in_ramp |= distance[r] > 0 && distance[r] < combine.ramp_end;
    }
    written &= combine.area == SEP_AREA_INSIDE ? owned : ~0U;
    covered &= combine.area == SEP_AREA_INSIDE ? inside : ~inside;
  }

  if (in_ramp && selected) {
    store_column<Word, ROWS> (segment, i, y, written, [&] (int r) {
      return sep_combine (&combine, input[r], filtered[r], sep_coverage (&combine, distance[r]));
    });
  } else {
    /* Away from ramps it is all or nothing, which needs no branch. */
    store_column<Word, ROWS> (segment, i, y, written, [&] (int r) {
      const int word = sep_combine (&combine, input[r], filtered[r], 1);

      return covered >> r & 1 ? word : input[r];
    });
  }
}
