/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The weighted arithmetic on pixels of four bytes, at small radii, with loops that are unrolled for
 * the radius.
 *
 * A warp walks down its strip alone, so it never waits for another. For the row pass over eight
 * rows, each lane takes a run of one row. For the column pass it takes four columns, whose
 * unfinished sums stay in its registers throughout. */
#include "cuda/convolve/kernels/streamed_input.cuh"
#include "cuda/convolve/kernels/streamed_samples.cuh"
#include "cuda/kernels/dependent_launch.h"
#include "cuda/kernels/launch_bounds.cuh"

constexpr int RUN = SEP_STREAMED_SAMPLES * ROWS / SEP_WARP_SIZE;

/* Eight rows between the passes. Its odd pitch keeps the row pass's stores in different banks. */
using Intermediate = float4[ROWS][SEP_WARP_SIZE + 1];

/* A pass's taps, with zeros around them up to the radius. Adding those changes no sum. */
template <int RADIUS>
struct alignas (VECTOR) Taps {
  static constexpr int COUNT = 2 * RADIUS + 1;

  float at[sep_round_up (COUNT, 4)];

  /* Starts them on their way to shared memory. They arrive with the first rows. */
  DEVICE void prefetch (const BlockRegion &block, const SepLaunchTaps &pass)
  {
    const unsigned k = lane_index () - (RADIUS - pass.before);

    if (k < pass.count)
      __pipeline_memcpy_async (at + lane_index (), block.taps<float> (pass) + k, sizeof (float));
    else if (lane_index () < sep_round_up (COUNT, 4))
      at[lane_index ()] = 0;
  }
};

/* Each sample is converted once, and then added to every output of the run that it reaches. */
template <int RADIUS>
DEVICE void
filter_run (const WeightedPixels &pixels, const Taps<RADIUS> taps, const uint8_t *run, float4 *to)
{
  constexpr int STEP = COLUMNS;
  constexpr int HALO = sep_round_up (RADIUS * STEP, VECTOR);
  float sums[RUN] = {};

#pragma unroll
  for (int first = -HALO; first < RUN + HALO; first += VECTOR) {
    const uint4 vector = *(const uint4 *) (run + first);
    uint32_t groups[VECTOR / COLUMNS];

    memcpy (groups, &vector, sizeof groups);
#pragma unroll
    for (int g = 0; g < VECTOR / COLUMNS; g++) {
      Four values;

      pixels.read (groups[g], values);
#pragma unroll
      for (int i = 0; i < COLUMNS; i++) {
#pragma unroll
        for (int k = 0; k < taps.COUNT; k++) {
          const int output = first + g * COLUMNS + i + (RADIUS - k) * STEP;

          if (output >= 0 && output < RUN)
            sums[output] = fmaf (taps.at[k], values[i], sums[output]);
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < RUN; i += COLUMNS)
    to[i / COLUMNS] = make_float4 (sums[i], sums[i + 1], sums[i + 2], sums[i + 3]);
}

/* A lane's columns, from the intermediate to the frame. */
template <int RADIUS>
class Columns
{
  /* Rows that are finished together, so that their latencies overlap. */
  static constexpr int BATCH = 4;
  static_assert (2 * RADIUS % BATCH == 0, "a batch must begin at the block's top");

  const BlockRegion &block;
  const int left;
  Four sums[2 * RADIUS] = {}; /* sums[k] has had taps 0 to k */
  int y; /* the row that is finished next; the first lie above the region */
  uint8_t *to;

  /* Each multiply-add also moves its sum one place on, which spares rotating the registers. */
  DEVICE void add_row (const Taps<RADIUS> &taps, const float4 &row, Four &finished)
  {
    const Four values = { row.x, row.y, row.z, row.w };

#pragma unroll
    for (int i = 0; i < COLUMNS; i++) {
      finished[i] = fmaf (taps.at[2 * RADIUS], values[i], sums[2 * RADIUS - 1][i]);
#pragma unroll
      for (int k = 2 * RADIUS - 1; k >= 0; k--)
        sums[k][i] = fmaf (taps.at[k], values[i], k > 0 ? sums[k - 1][i] : 0);
    }
  }

  DEVICE uint32_t combine (const WeightedPixels &pixels, uint32_t input, const Four &levels) const
  {
    const SepCombine rule = block.plane.combine;
    int words[COLUMNS];

#pragma unroll
    for (int i = 0; i < COLUMNS; i++) {
      const int channel = pixels.place (i);
      const int word = sep_combine (&rule, channel, pixels.word (input, i), levels[i], 1);

      words[i] = rule.channels >> channel & 1 ? word : pixels.word (input, i);
    }
    return pixels.pack (words);
  }

  DEVICE uint32_t load (int r) const
  {
    const uint8_t *row = (const uint8_t *) block.input_row (min (y + r, block.bottom - 1));

    return __ldg ((const uint32_t *) (row + left));
  }

  DEVICE void store (const uint32_t (&rows)[BATCH])
  {
#pragma unroll
    for (int r = 0; r < BATCH; r++, to += block.output_step)
      if (y + r < block.bottom)
        *(uint32_t *) to = rows[r];
  }

  DEVICE void write (const WeightedPixels &pixels, Four (&levels)[BATCH])
  {
    uint32_t rows[BATCH];

    pixels.finish (levels, [&] (int r) { return load (r); });
    if (block.plane.combine.plain) {
#pragma unroll
      for (int r = 0; r < BATCH; r++)
        rows[r] = pixels.round (levels[r]);
    } else {
#pragma unroll
      for (int r = 0; r < BATCH; r++)
        rows[r] = load (r);
#pragma unroll
      for (int r = 0; r < BATCH; r++)
        rows[r] = combine (pixels, rows[r], levels[r]);
    }
    store (rows);
  }

public:
  DEVICE Columns (const BlockRegion &work, int first)
      : block (work), left (first), y (work.top - 2 * RADIUS),
        to (work.output_row (work.top) + first)
  {
  }

  DEVICE bool is_done () const
  {
    return y >= block.bottom;
  }

  DEVICE void filter_rows (
      const WeightedPixels &pixels, const Taps<RADIUS> taps, const Intermediate &intermediate)
  {
#pragma unroll 1
    for (int first = 0; first < ROWS && !is_done (); first += BATCH, y += BATCH) {
      Four levels[BATCH];

#pragma unroll
      for (int r = 0; r < BATCH; r++)
        add_row (taps, intermediate[first + r][lane_index ()], levels[r]);
      if (y >= block.top && left < block.patch.right)
        write (pixels, levels);
    }
  }
};

template <int RADIUS>
DEVICE void
filter_block (const SepLaunch &launch)
{
  using Reader = StripReader<RADIUS>;
  __shared__ typename Reader::Stages stages;
  __shared__ Intermediate intermediate;
  /* Each pass fetches its own anew for every step, so that only one set takes up registers. */
  __shared__ Taps<RADIUS> row_taps, column_taps;

  const BlockRegion block (launch);
  const int left = block.patch.origin + block.strip * SEP_STREAMED_SAMPLES;
  const int row = lane_index () % ROWS;
  const int first = lane_index () / ROWS * RUN;

  allow_dependent_launch ();
  row_taps.prefetch (block, block.patch.row_taps[0]);
  column_taps.prefetch (block, block.patch.column_taps);

  Reader reader (block, stages, left);
  Columns<RADIUS> columns (block, left + lane_index () * COLUMNS);
  const WeightedPixels pixels (block);

  while (!columns.is_done ()) {
    const uint8_t *run = reader.acquire (row) + first;
    float4 *to = &intermediate[row][first / COLUMNS];

    filter_run (pixels, row_taps, run, to);
    __syncwarp ();
    reader.release ();
    columns.filter_rows (pixels, column_taps, intermediate);
  }
}

#define KERNEL(name, radius) \
  extern "C" __global__ void __launch_bounds__ (SEP_WARP_SIZE, \
      resident_blocks (SEP_STREAMED_BLOCKS, 8, 7)) name (const __grid_constant__ SepLaunch launch) \
  { \
    filter_block<radius> (launch); \
  }

KERNEL (sep_streamed_weighted_6, 6)
KERNEL (sep_streamed_weighted_8, 8)
KERNEL (sep_streamed_weighted_12, 12)
