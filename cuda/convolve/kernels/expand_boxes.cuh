/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How far an expansion's samples are from the boxes that it leaves out. */
#pragma once

#include "cuda/convolve/kernels/expand.cuh"

namespace expand
{

constexpr int SAMPLES = SEP_EXPAND_SAMPLES;

__device__ __noinline__ static int
find_distance (const SepBox &box, const SepCombine &combine, int x_shift, int x, int y)
{
  return sep_box_distance (&box, &combine, x_shift, x, y);
}

/* Finds the squared distances of a thread's samples, for a few rows at a time. */
class Boxes
{
  static constexpr int ROWS = 4; /* from a multiple of this on, they lie in one row of bins */

  const Column<SAMPLES> &column;
  const SepCover &cover;
  const SepCombine &combine;
  int x[SAMPLES], x_shift[2];
  int first_bin, last_bin; /* columns */
  int distances[ROWS][SAMPLES] = {};

  DEVICE SepBin bin (int index, int y) const
  {
    return sep_cover_bin (&cover, index << SEP_BIN_SHIFT, column.plane_row (y) << combine.y_shift);
  }

  DEVICE void approach (const SepBox &box, int top)
  {
    const SepBox on_grid = sep_box_on_grid (box, &combine, 0);
    int across[SAMPLES];

    if (box.x_scale > 0) {
#pragma unroll
      for (int r = 0; r < ROWS; r++)
#pragma unroll
        for (int s = 0; s < SAMPLES; s++)
          distances[r][s] = min (distances[r][s],
              find_distance (box, combine, x_shift[s % 2], x[s], column.plane_row (top + r)));
      return;
    }
#pragma unroll
    for (int s = 0; s < SAMPLES; s++) {
      const int shift = x_shift[s % 2];
      const int dx = max (max ((on_grid.left >> shift) - x[s], x[s] - (on_grid.right >> shift)), 0)
          << shift;

      across[s] = dx * dx;
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      const int y = column.plane_row (top + r);
      const int dy = max (max (on_grid.top - y, y - on_grid.bottom), 0) << combine.y_shift;

#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        distances[r][s] = min (distances[r][s], across[s] + dy * dy);
    }
  }

  DEVICE void search (int top, int y)
  {
#pragma unroll
    for (int r = 0; r < ROWS; r++)
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        distances[r][s] = combine.ramp_end;
#pragma unroll 1
    for (int index = first_bin; index <= last_bin; index++) {
      const SepBin near = bin (index, y);

#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
#pragma unroll
        for (int r = 0; r < ROWS; r++)
          if (near.group >= 0 && (x[s] << x_shift[s % 2]) >> SEP_BIN_SHIFT == index)
            distances[r][s] = 0;
#pragma unroll 1
      for (int m = near.first; m < near.end; m++)
        approach (cover.boxes[cover.members[m]], top);
    }
  }

public:
  DEVICE explicit Boxes (const Column<SAMPLES> &work)
      : column (work), cover (work.launch.cover), combine (work.plane.combine),
        first_bin (SEP_MAX_DIMENSION), last_bin (0)
  {
#pragma unroll
    for (int s = 0; s < SAMPLES; s++) {
      x[s] = column.x (s);
      x_shift[s % 2] =
          column.plane.layout.channels[column.plane.layout.n_channels > 1 ? s % 2 : 0].x_shift;
      first_bin = min (first_bin, (x[s] << x_shift[s % 2]) >> SEP_BIN_SHIFT);
      last_bin = max (last_bin, (x[s] << x_shift[s % 2]) >> SEP_BIN_SHIFT);
    }
  }

  /* Lists them for all rows of the column. Returns whether a box is near any of the warp's. */
  DEVICE bool measure (int4 *list)
  {
    int least = combine.ramp_end;

#pragma unroll 1
    for (int top = column.top & -ROWS; top < column.bottom; top += ROWS) {
      search (top, max (top, column.top));
#pragma unroll
      for (int r = 0; r < ROWS; r++) {
        const int (&row)[SAMPLES] = distances[r];

        if (top + r >= column.top && top + r < column.bottom)
          list[(top + r - column.top) * SEP_EXPAND_THREADS] = { row[0], row[1], row[2], row[3] };
        for (int distance : row)
          least = min (least, distance);
      }
    }
    return __any_sync (ALL_LANES, least < combine.ramp_end);
  }
};

} // namespace expand
