/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A warp's tile of the output, and the search for the groups of boxes that its samples belong to.
 * The lanes test 32 boxes at a time against the whole tile, so no bins are needed. */
#pragma once

#include "cuda/convolve/kernels/pieces.cuh"
#include "filter/convolve/bounds.h"

namespace composite
{

constexpr int SAMPLES = SEP_EXPAND_SAMPLES;
constexpr int ROWS = SEP_COMPOSITE_ROWS;
constexpr int THREADS = SEP_EXPAND_THREADS;

/* Bit r of byte s stands for sample s of a thread's row r. */
using Samples = uint32_t;

constexpr Samples FIRST_ROW = 0x01010101;

/* Ones from `first` to before `end`, neither of which is negative. */
DEVICE uint32_t
make_bits (int first, int end)
{
  return __funnelshift_lc (0, ~0U, first) & __funnelshift_lc (~0U, 0, end);
}

/* The samples from `first` to before `end`, in these rows. */
DEVICE Samples
make_samples (int first, int end, unsigned rows)
{
  return make_bits (ROWS * max (first, 0), ROWS * max (end, 0)) & FIRST_ROW * rows;
}

/* A thread's part of the warp's tile. */
struct Tile : Field {
  int index; /* of the field among those of all planes */
  int left; /* the warp's first sample */
  int i, top;
  Samples valid; /* those that lie in the picture and the slice */

  DEVICE Tile (const SepLaunch &whole, Assignment assignment)
      : Field (whole, assignment.piece >> (whole.n_fields - 1),
            assignment.piece & (whole.n_fields - 1)),
        index (assignment.piece)
  {
    const unsigned n_strips = sep_divide_up (plane.layout.row_samples, SEP_COMPOSITE_WIDTH);
    const unsigned segment = assignment.block / n_strips;
    const SepRange slice = whole.pieces.composite.slices[index];

    left = (assignment.block - segment * n_strips) * SEP_COMPOSITE_WIDTH;
    i = left + lane_index () * SAMPLES;
    top = slice.first + segment * SEP_COMPOSITE_HEIGHT + warp_index () * ROWS;
    valid = make_samples (0, plane.layout.row_samples - i, find_rows (0, slice.end));
  }

  /* Bit r: the tile's row r is among these of the field. */
  DEVICE unsigned find_rows (int first, int end) const
  {
    return make_bits (max (first - top, 0), sep_clamp (end - top, 0, ROWS));
  }

  DEVICE int x (int s) const
  {
    return column_of (i + s, step_of (plane.layout, s % 2));
  }

  DEVICE int x_shift (int s) const
  {
    return plane.layout.channels[plane.layout.n_channels > 1 ? s % 2 : 0].x_shift;
  }

  /* Around the pixels of so many samples from `first` on, in the tile's rows. */
  DEVICE SepRect surround (int first, int count) const
  {
    const int shift = max (x_shift (0), x_shift (1));
    const int y_shift = plane.combine.y_shift;
    const int pairs = plane.combine.pairs_rows;

    return { column_of (first, plane.layout.n_channels) << shift,
      ((plane_row (top) & ~pairs) - pairs) * (1 << y_shift),
      ((column_of (first + count - 1, plane.layout.n_channels) + 1) << shift) - 1,
      (((plane_row (top + ROWS - 1) | pairs) + pairs + 1) << y_shift) - 1 };
  }
};

/* Beyond the last box, it is the last. */
DEVICE uint2
load_outline (const SepLaunch &launch, int index)
{
  const SepCompositePass &pass = launch.pieces.composite;

  return __ldg ((const uint2 *) (launch.table + pass.outlines) + min (index, pass.n_boxes - 1));
}

DEVICE SepBox
unpack_outline (uint2 words)
{
  SepOutline outline;

  memcpy (&outline, &words, sizeof outline);
  return { outline.left, outline.top, outline.right, outline.bottom };
}

/* Samples of a thread that belong to one group. */
struct Claim {
  int group;
  Samples samples;
};

/* With hard edges, a sample belongs to the first box that holds it. */
class HardSearch
{
  /* A box within the tile. */
  struct alignas (uint32_t) Part {
    uint8_t rows, first, end, group;
  };

  const Tile &tile;
  const SepRect bounds;
  Samples unclaimed;
  int next = 0; /* the first box that has not been tested */
  uint2 next_outline;
  unsigned waiting = 0; /* the lanes whose parts are yet to be taken */
  uint32_t own_part = 0;

  DEVICE uint32_t cut_part (SepBox box, int group) const
  {
    const int n_channels = tile.plane.layout.n_channels;
    const int half = tile.launch.n_fields - 1;
    const auto place = [&] (int column) -> uint8_t {
      return sep_clamp (column * n_channels - tile.left, 0, SEP_COMPOSITE_WIDTH);
    };
    uint32_t word;

    box = sep_box_on_grid (box, &tile.plane.combine, tile.x_shift (0));

    const Part part = { (uint8_t) tile.find_rows ((box.top - tile.field + half) >> half,
                            ((box.bottom - tile.field) >> half) + 1),
      place (box.left), place (box.right + 1), (uint8_t) group };

    memcpy (&word, &part, sizeof word);
    return word;
  }

  /* FALSE after the last box. */
  DEVICE bool find_parts ()
  {
    const int n_boxes = tile.launch.pieces.composite.n_boxes;

#pragma unroll 1
    for (; waiting == 0 && next < n_boxes; next += SEP_WARP_SIZE) {
      const int index = next + lane_index ();
      const SepBox box = unpack_outline (next_outline);
      const bool touches = (index < n_boxes) & (box.left <= bounds.right) &
          (box.right >= bounds.left) & (box.top <= bounds.bottom) & (box.bottom >= bounds.top);

      next_outline = load_outline (tile.launch, index + SEP_WARP_SIZE);
      waiting = __ballot_sync (ALL_LANES, touches);
      if (touches)
        own_part = cut_part (box, __ldg (&tile.launch.cover.boxes[index].group));
    }
    return waiting != 0;
  }

public:
  DEVICE explicit HardSearch (const Tile &own)
      : tile (own), bounds (own.surround (own.left, SEP_COMPOSITE_WIDTH)), unclaimed (own.valid),
        next_outline (load_outline (own.launch, lane_index ()))
  {
  }

  /* The whole warp gets the same group. */
  DEVICE bool find (Claim &claim)
  {
    claim = { SEP_GROUP_NONE, 0 };
    for (; __any_sync (ALL_LANES, unclaimed != 0) && find_parts (); waiting &= waiting - 1) {
      const uint32_t word = __shfl_sync (ALL_LANES, own_part, __ffs (waiting) - 1);
      const int first = lane_index () * SAMPLES;
      Part part;

      memcpy (&part, &word, sizeof part);
      if (claim.group != SEP_GROUP_NONE && claim.group != part.group)
        break;

      const Samples taken =
          unclaimed & make_samples (part.first - first, part.end - first, part.rows);

      if (__any_sync (ALL_LANES, taken != 0))
        claim = { part.group, claim.samples | taken };
      unclaimed &= ~taken;
    }
    return claim.group != SEP_GROUP_NONE;
  }
};

/* For ramps, ellipses and masks. It finds each sample's nearest box, and measures only the boxes
 * that may be nearer to one of a thread's samples than those before them. */
class NearestSearch
{
  const Tile &tile;
  Samples unclaimed;

  /* For bit k of Samples. */
  static DEVICE int &key (int k)
  {
    extern __shared__ int keys[][THREADS];

    return keys[k][threadIdx.x];
  }

  /* Returns the greatest distance that is left. */
  DEVICE int approach (const SepBox &box) const
  {
    int greatest = 0;

#pragma unroll 1
    for (int r = 0; r < ROWS; r++) {
#pragma unroll
      for (int s = 0; s < SAMPLES; s++) {
        const int distance = sep_box_distance (
            &box, &tile.plane.combine, tile.x_shift (s), tile.x (s), tile.plane_row (tile.top + r));
        int &least = key (ROWS * s + r);

        least = min (least, sep_make_key (distance, box.group));
        greatest = max (greatest, least);
      }
    }
    return greatest >> SEP_KEY_SHIFT;
  }

public:
  DEVICE explicit NearestSearch (const Tile &own) : tile (own), unclaimed (own.valid)
  {
  }

  DEVICE void measure () const
  {
    const int n_boxes = tile.launch.pieces.composite.n_boxes;
    const int ramp_end = tile.plane.combine.ramp_end;
    const SepRect warp_bounds = tile.surround (tile.left, SEP_COMPOSITE_WIDTH);
    const SepRect bounds = tile.surround (tile.i, SAMPLES);
    int greatest = tile.valid ? ramp_end : 0;
    int warp_greatest = ramp_end;

#pragma unroll 4
    for (int k = 0; k < SAMPLES * ROWS; k++)
      key (k) = sep_make_key (tile.valid >> k & 1 ? ramp_end : 0, SEP_GROUP_NONE);
#pragma unroll 1
    for (int first = 0; first < n_boxes && warp_greatest > 0; first += SEP_WARP_SIZE) {
      const SepBox outline = unpack_outline (load_outline (tile.launch, first + lane_index ()));
      unsigned near = __ballot_sync (ALL_LANES,
          first + lane_index () < n_boxes &&
              sep_least_box_distance (&outline, warp_bounds) < warp_greatest);

      if (near == 0)
        continue;
#pragma unroll 1
      for (; near != 0; near &= near - 1) {
        const SepBox box = tile.launch.cover.boxes[first + __ffs (near) - 1];

        if (sep_least_box_distance (&box, bounds) < greatest &&
            (box.x_scale == 0 || sep_least_ellipse_distance (&box, bounds) < greatest))
          greatest = approach (box);
      }
      warp_greatest = greatest;
      for (int step = 1; step < SEP_WARP_SIZE; step *= 2)
        warp_greatest = max (warp_greatest, __shfl_xor_sync (ALL_LANES, warp_greatest, step));
    }
  }

  /* After measure (), each thread gets its own groups. */
  DEVICE bool find (Claim &claim)
  {
    if (unclaimed == 0)
      return false;
    claim = { sep_key_get_group (key (__ffs (unclaimed) - 1)), 0 };
#pragma unroll 8
    for (int k = 0; k < SAMPLES * ROWS; k++)
      claim.samples |= Samples (sep_key_get_group (key (k)) == claim.group) << k;
    claim.samples &= unclaimed;
    unclaimed &= ~claim.samples;
    return true;
  }

  static DEVICE int get_distance (int r, int s)
  {
    return key (ROWS * s + r) >> SEP_KEY_SHIFT;
  }
};

} // namespace composite
