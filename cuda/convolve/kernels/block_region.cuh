/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The region that a thread block filters, and the general epilogue that writes it. */
#pragma once

#include "cuda/convolve/kernels/field.cuh"

DEVICE const SepLaunchPatch &
find_patch (const SepLaunch &launch)
{
  int index = 0;

  while (index + 1 < launch.n_patches && launch.patches[index + 1].first_block <= (int) blockIdx.x)
    index++;
  return launch.patches[index];
}

/* The rectangle of a patch that this thread block writes: rows [top, bottom) of one vertical strip.
 * Each kernel has its own width of a strip. */
struct BlockRegion : Field {
  const SepLaunchPatch &patch;
  int strip;
  int top, bottom;

  DEVICE explicit BlockRegion (const SepLaunch &whole) : BlockRegion (whole, find_patch (whole))
  {
  }

  DEVICE BlockRegion (const SepLaunch &whole, const SepLaunchPatch &own)
      : Field (whole, own.plane, own.field), patch (own)
  {
    const unsigned index = blockIdx.x - patch.first_block;

    strip = index % patch.n_strips;
    top = patch.top + index / patch.n_strips * patch.segment_rows;
    bottom = min (top + patch.segment_rows, patch.bottom);
  }

  template <typename Tap>
  DEVICE const Tap *taps (const SepLaunchTaps &pass) const
  {
    return (const Tap *) (launch.table + pass.offset);
  }

  DEVICE SepDeepPass deep_pass (const SepLaunchTaps &pass) const
  {
    return taps<SepDeepPass> (pass)[-1];
  }
};

/* Stores the first `count` bytes, 15 at most. */
DEVICE void
store_part (uint8_t *to, const uint4 &bytes, int count)
{
  const uint2 pair = count & 8 ? make_uint2 (bytes.z, bytes.w) : make_uint2 (bytes.x, bytes.y);
  const uint32_t word = count & 4 ? pair.y : pair.x;

  if (count & 8)
    *(uint2 *) to = make_uint2 (bytes.x, bytes.y);
  if (count & 4)
    *(uint32_t *) (to + (count & 8)) = pair.x;
  if (count & 2)
    *(uint16_t *) (to + (count & 12)) = word;
  if (count & 1)
    to[count - 1] = word >> 8 * (count & 2);
}

DEVICE void
store_word (int bytes, uint8_t *to, int word)
{
  if (bytes == 1)
    *to = word;
  else
    *(uint16_t *) to = word;
}

/* Stores word (r), of so many bytes, in column i of row y + r, for each bit r of `rows`. */
template <int ROWS, typename Compute>
DEVICE void
store_column (const BlockRegion &block, int bytes, int i, int y, unsigned rows, Compute word)
{
  uint8_t *output = block.output_row (y) + i * bytes;
  int words[ROWS];

#pragma unroll
  for (int r = 0; r < ROWS; r++)
    words[r] = word (r);

  if (rows == (1 << ROWS) - 1) {
#pragma unroll
    for (int r = 0; r < ROWS; r++, output += block.output_step)
      store_word (bytes, output, words[r]);
    return;
  }
#pragma unroll
  for (int r = 0; r < ROWS; r++, output += block.output_step)
    if (rows >> r & 1)
      store_word (bytes, output, words[r]);
}

/* Bit r: column i of row y + r lies in the region, and left of `right`. */
template <int ROWS>
DEVICE unsigned
rows_to_write (const BlockRegion &block, int i, int right, int y)
{
  const int first = sep_clamp (block.top - y, 0, ROWS);
  const int end = sep_clamp (block.bottom - y, first, ROWS);

  return i >= block.patch.left && i < min (right, block.patch.right) ? (1 << end) - (1 << first)
                                                                     : 0;
}

/* The group that holds all those rows of column i, or SEP_GROUP_NONE or SEP_GROUP_MIXED. */
DEVICE int
find_common_group (const BlockRegion &block, int i, int y, unsigned rows)
{
  const SepLaunchPlane &plane = block.plane;
  const SepChannel &channel = plane.layout.channels[channel_of (plane.layout, i)];
  const auto group_at = [&] (int r) {
    return sep_cover_bin (&block.launch.cover, i / channel.step << channel.x_shift,
        block.plane_row (y + r) << plane.combine.y_shift)
        .group;
  };

  if (block.launch.cover.mask.data)
    return SEP_GROUP_MIXED;

  /* Sixteen rows of a field span no more than two bins. */
  const int upper = group_at (__ffs (rows) - 1);

  return upper == group_at (SEP_WARP_SIZE - 1 - __clz (rows)) ? upper : SEP_GROUP_MIXED;
}

/* Combines ROWS filtered levels of column i, from row y down, with the input, and writes them.
 * They lie in memory, `step` apart, so that they take no registers during a search. */
template <int ROWS>
DEVICE void
combine_column (const BlockRegion &block, int bytes, int i, int right, int y, const float *filtered,
    int step = 1)
{
  const SepCombine combine = block.plane.combine;
  const unsigned rows = rows_to_write<ROWS> (block, i, right, y);
  const uint8_t *column = block.input_row (y) + i * bytes;
  const int channel = channel_of (block.plane.layout, i);
  const bool selected = combine.channels >> channel & 1;
  const int group = combine.area == SEP_AREA_WHOLE || rows == 0
      ? SEP_GROUP_NONE
      : find_common_group (block, i, y, rows);

  if (group != SEP_GROUP_MIXED) {
    const bool covered = selected && (combine.area == SEP_AREA_INSIDE) == (group >= 0);
    int input[ROWS];
    float levels[ROWS];

    if (combine.divided && group != block.patch.group)
      return;
#pragma unroll
    for (int r = 0; r < ROWS; r++, column += block.input_step) {
      input[r] = rows >> r & 1 ? load_word (bytes, column, 0) : 0;
      levels[r] = filtered[r * step];
    }
    store_column<ROWS> (block, bytes, i, y, rows, [&] (int r) {
      const int word = sep_combine (&combine, channel, input[r], levels[r], 1);

      return covered ? word : input[r];
    });
    return;
  }
  for (unsigned rest = rows; rest != 0; rest &= rest - 1) {
    const int r = __ffs (rest) - 1;
    const int input = load_word (bytes, column + (ptrdiff_t) r * block.input_step, 0);
    const Coverage own =
        find_coverage (block.launch, block.plane_index, i, block.plane_row (y + r));

    if (!combine.divided || own.group == block.patch.group)
      store_word (bytes, block.output_row (y + r) + i * bytes,
          sep_combine (&combine, channel, input, filtered[r * step], selected ? own.fraction : 0));
  }
}
