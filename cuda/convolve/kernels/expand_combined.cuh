/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The expansion for all but a plain blur: it divides by the weights, finds the filter's share from
 * the boxes and the mask, and combines with the input. */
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

/* The nearest boxes of a thread's samples, which it finds for a few rows at a time.
 *
 * A key is four times the squared distance, plus 0, 1 or 2 for a group before the patch's, its own,
 * or one after it. The least key is that of the box to which the sample belongs. */
class Boxes
{
  static constexpr int ROWS = 4; /* from a multiple of this on, they lie in one row of sectors */

  const Column<SAMPLES> &column;
  const SepCover &cover;
  const SepCombine &combine;
  int x[SAMPLES], x_shift[2];
  int first_sector, last_sector; /* columns */
  int keys[ROWS][SAMPLES] = {};

  DEVICE int rank (int group) const
  {
    return (group >= column.piece.group) + (group > column.piece.group);
  }

  DEVICE SepSector sector (int index, int y) const
  {
    return sep_cover_sector (
        &cover, index << SEP_SECTOR_SHIFT, column.plane_row (y) << combine.y_shift);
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
          keys[r][s] = min (keys[r][s],
              rank (on_grid.group) +
                  4 *
                      min (find_distance (
                               box, combine, x_shift[s % 2], x[s], column.plane_row (top + r)),
                          combine.ramp_end + 1));
      return;
    }
#pragma unroll
    for (int s = 0; s < SAMPLES; s++) {
      const int shift = x_shift[s % 2];
      const int dx = max (max ((on_grid.left >> shift) - x[s], x[s] - (on_grid.right >> shift)), 0)
          << (shift + 1);

      across[s] = dx * dx + rank (on_grid.group);
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      const int y = column.plane_row (top + r);
      const int dy = max (max (on_grid.top - y, y - on_grid.bottom), 0) << (combine.y_shift + 1);

#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        keys[r][s] = min (keys[r][s], across[s] + dy * dy);
    }
  }

  DEVICE void search (int top, int y)
  {
#pragma unroll
    for (int r = 0; r < ROWS; r++)
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        keys[r][s] = 4 * combine.ramp_end;
#pragma unroll 1
    for (int index = first_sector; index <= last_sector; index++) {
      const SepSector near = sector (index, y);

#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
#pragma unroll
        for (int r = 0; r < ROWS; r++)
          if (near.group >= 0 && (x[s] << x_shift[s % 2]) >> SEP_SECTOR_SHIFT == index)
            keys[r][s] = min (keys[r][s], rank (near.group));
#pragma unroll 1
      for (int m = near.first; m < near.end; m++)
        approach (cover.boxes[cover.members[m]], top);
    }
  }

  DEVICE void drop_row ()
  {
#pragma unroll
    for (int r = 0; r < ROWS - 1; r++)
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        keys[r][s] = keys[r + 1][s];
  }

public:
  DEVICE explicit Boxes (const Column<SAMPLES> &work)
      : column (work), cover (work.launch.cover), combine (work.plane.combine),
        first_sector (SEP_MAX_DIMENSION), last_sector (0)
  {
#pragma unroll
    for (int s = 0; s < SAMPLES; s++) {
      x[s] = column.x (s);
      x_shift[s % 2] =
          column.plane.layout.channels[column.plane.layout.n_channels > 1 ? s % 2 : 0].x_shift;
      first_sector = min (first_sector, (x[s] << x_shift[s % 2]) >> SEP_SECTOR_SHIFT);
      last_sector = max (last_sector, (x[s] << x_shift[s % 2]) >> SEP_SECTOR_SHIFT);
    }
  }

  /* FALSE if none of the thread's samples can belong to the patch's group. */
  DEVICE bool may_own () const
  {
    const int rows = (1 << SEP_SECTOR_SHIFT >> combine.y_shift) / column.launch.n_fields;
    bool found = false;

#pragma unroll 1
    for (int y = column.top & -rows; y < column.bottom; y += rows)
#pragma unroll 1
      for (int index = first_sector; index <= last_sector; index++)
        found = found || sep_sector_has_group (&cover, sector (index, y), column.piece.group);
    return found;
  }

  /* For row y, the one after the last. Returns the samples that belong to the patch's group. */
  DEVICE unsigned next (int y, int (&distance)[SAMPLES])
  {
    unsigned owned = 0;

    if (y % ROWS == 0 || y == column.top) {
      search (y & -ROWS, y);
#pragma unroll 1
      for (int r = 0; r < y % ROWS; r++)
        drop_row ();
    }
#pragma unroll
    for (int s = 0; s < SAMPLES; s++) {
      const bool is_far = keys[0][s] == 4 * combine.ramp_end;

      distance[s] = keys[0][s] >> 2;
      owned |= (column.piece.group == SEP_GROUP_NONE ? is_far : keys[0][s] % 4 == 1) << s;
    }
    drop_row ();
    return owned;
  }
};

/* Turns the expanded signals into filtered levels. With one signal the thread has one pixel, whose
 * alpha is first or last. */
template <int SIGNALS, typename Vector>
DEVICE void
unweigh (
    const float (&sums)[SIGNALS][SAMPLES], bool alpha_first, Vector input, float (&levels)[SAMPLES])
{
  const int alpha = alpha_first ? 0 : SAMPLES - 1;
  float weights[SAMPLES];
  float least = 1;

#pragma unroll
  for (int s = 0; s < SAMPLES; s++) {
    weights[s] = SIGNALS > 1 ? sums[SIGNALS - 1][s]
        : s == alpha         ? 1
        : alpha_first        ? sums[0][0]
                             : sums[0][SAMPLES - 1];
    levels[s] = Quotients (weights[s]).of (sums[0][s]);
    least = fminf (least, weights[s]);
  }
  if (least > 0)
    return;
#pragma unroll
  for (int s = 0; s < SAMPLES; s++)
    levels[s] = weights[s] > 0 ? levels[s] : input.level (s);
}

/* The rest of sep_combine () without a branch, for a level that is not negative. */
DEVICE uint32_t
blend (float input, float filtered, float coverage, float max_level)
{
  const float level = fminf (filtered, max_level);

  return drop_fraction ((coverage < 1 ? fmaf (coverage, level - input, input) : level) + SEP_HALF);
}

template <typename Word, int SIGNALS, bool BOXES>
DEVICE void
walk (const Column<SAMPLES> &column)
{
  using Vector = Words<Word, SAMPLES>;
  extern __shared__ uint4 ring[];
  const SepPlane &layout = column.plane.layout;
  const SepCombine &combine = column.plane.combine;
  const SepMask &whole_mask = column.launch.cover.mask;
  Boxes boxes (column);
  const unsigned samples = !BOXES || !combine.divided || boxes.may_own () ? column.own : 0;
  Vector *inputs = (Vector *) ring + threadIdx.x;

  if (!__any_sync (ALL_LANES, samples != 0)) {
    wait_for_input (column.launch);
    return;
  }
  /* No launch writes the input, so it can arrive while the smoothing still runs. */
  if (samples != 0) {
    const uint8_t *from = column.input_row (column.top) + column.i * sizeof (Word);

#pragma unroll 4
    for (int r = 0; r < column.bottom - column.top; r++, from += column.input_step)
      __pipeline_memcpy_async (inputs + r * SEP_EXPAND_THREADS, from, sizeof (Vector));
  }
  __pipeline_commit ();

  const bool masked = whole_mask.data;
  const bool filters = SIGNALS > 1 || column.piece.n_signals > 0;
  const bool weighs = column.piece.weights;
  const bool alpha_first = column.launch.alpha_channel == 0;
  const bool adjusts = combine.sharpen != 0 || combine.offset != 0;
  const bool is_inside = combine.area == SEP_AREA_INSIDE;
  const bool all_selected = combine.channels == (1U << layout.n_channels) - 1;
  /* A whole patch is the outside of nothing. */
  const Shade kept = is_inside ? SHADE_BLACK : SHADE_WHITE;
  const bool has_ramp = BOXES && combine.ramp_end > 1;
  const unsigned foreign = combine.divided ? 0 : ~0U; /* what it writes of other groups' samples */
  const int shift = sizeof (Word) == 1 ? 0 : combine.shift;
  const float max_level = combine.max_level;
  Expander<SAMPLES, SIGNALS> expander (column);
  MaskColumns<SAMPLES> mask (whole_mask);
  SepMaskPlace lane_place = {};
  uint8_t *output = column.output_row (column.top) + column.i * sizeof (Word);
  float selected[SAMPLES], colours[SAMPLES];

#pragma unroll
  for (int s = 0; s < SAMPLES; s++) {
    const int channel = channel_of (layout, column.i + s);

    selected[s] = combine.channels >> channel & 1;
    colours[s] = combine.colour[channel];
    if (masked)
      mask.place (s, column.x (s), layout.channels[channel].width);
  }
  wait_for_input (column.launch);
  if (filters)
    expander.start ();
  __pipeline_wait_prior (0);

  const auto filter = [&] (Vector input, float (&levels)[SAMPLES]) {
    float sums[SIGNALS][SAMPLES];

    if (SIGNALS > 1 || weighs) {
      expander.next (0, sums);
      unweigh (sums, alpha_first, input, levels);
    } else if (filters) {
      expander.next (SEP_HALF, sums);
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        levels[s] = sums[0][s] - SEP_HALF;
    } else {
      memcpy (levels, colours, sizeof levels);
    }
    if (adjusts) {
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        levels[s] = fmaxf (sep_adjust (&combine, input.level (s), levels[s]), 0);
    }
  };

  const auto write_row = [&] (int y) {
    const Vector words = *inputs;
    Vector input = words;
    SepMaskPlace place = {};
    int distance[SAMPLES];
    unsigned written = samples;
    float levels[SAMPLES];

    if (masked) {
      if ((y - column.top) % SEP_WARP_SIZE == 0)
        lane_place =
            sep_mask_place (column.plane_row (y + lane_index ()), layout.height, whole_mask.height);
      place = place_of_lane (lane_place, y - column.top);
      mask.move_to (place);
    }
    if constexpr (BOXES) {
      written &= boxes.next (y, distance) | foreign;
    } else if (mask.shade () == kept) {
      expander.skip ();
      column.store (output, words, written);
      return;
    }

    input.drop_low_bits (shift);
    filter (input, levels);
    if (!BOXES && all_selected && mask.shade () != SHADE_MIXED) {
      column.store (output,
          Vector::pack ([&] (int s) { return blend (0, levels[s], 1, max_level) << shift; }),
          written);
      return;
    }

    column.store (output, Vector::pack ([&] (int s) {
      float inside = mask.at (s, place);

      if constexpr (BOXES)
        inside = fmaxf (inside, has_ramp ? sep_nearness (&combine, distance[s]) : distance[s] == 0);

      const float coverage = selected[s] * (is_inside ? inside : 1 - inside); /* sep_coverage () */
      const uint32_t level = blend (input.level (s), levels[s], coverage, max_level);

      /* A sample that is left alone keeps its low bits too. */
      return sizeof (Word) == 1 ? level : coverage == 0 ? words.at (s) : level << shift;
    }),
        written);
  };

#pragma unroll 1
  for (int y = column.top; y < column.bottom;) {
    const int end = filters ? min (y + expander.enter_cell (), column.bottom) : column.bottom;

#pragma unroll 1
    for (; y < end; y++, output += column.output_step, inputs += SEP_EXPAND_THREADS)
      write_row (y);
  }
}

template <typename Word, int SIGNALS>
DEVICE void
run_combined (const SepLaunch &launch)
{
  const Column<SAMPLES> column (launch, find_turn (launch));

  if (launch.cover.sectors)
    walk<Word, SIGNALS, true> (column);
  else
    walk<Word, SIGNALS, false> (column);
  outlast_last_kernel ();
}

} // namespace expand
