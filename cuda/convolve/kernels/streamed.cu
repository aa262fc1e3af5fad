/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The float and weighted arithmetic at small radii, with loops that are unrolled for the radius.
 *
 * A warp walks down its strip alone, so it never waits for another. For the row pass over a slab,
 * each lane takes a run of one row. For the column pass it takes four columns, whose unfinished
 * sums stay in its registers from slab to slab. */
#include "cuda/convolve/kernels/streamed_input.cuh"
#include "cuda/convolve/kernels/streamed_samples.cuh"
#include "cuda/kernels/dependent_launch.h"

constexpr int RUN = SEP_STREAMED_SAMPLES * ROWS / SEP_WARP_SIZE;

/* A slab between the passes. Its odd pitch keeps the row pass's stores in different banks. */
using Middle = float4[ROWS][SEP_WARP_SIZE + 1];

/* A pass's taps, with zeros around them up to the radius. Adding those changes no sum. */
template <int RADIUS>
struct alignas (VECTOR) Taps {
  static constexpr int COUNT = 2 * RADIUS + 1;

  float at[sep_round_up (COUNT, 4)];

  /* Starts them on their way to shared memory. They arrive with the first slab. */
  DEVICE void request (const Segment &segment, const SepLaunchTaps &pass)
  {
    const unsigned k = lane_index () - (RADIUS - pass.before);

    if (k < pass.count)
      __pipeline_memcpy_async (at + lane_index (), segment.taps<float> (pass) + k, sizeof (float));
    else if (lane_index () < sep_round_up (COUNT, 4))
      at[lane_index ()] = 0;
  }
};

/* Each sample is converted once, and then added to every output of the run that it reaches. */
template <int STEP, int RADIUS, typename Arithmetic>
DEVICE void
filter_run (const Arithmetic &arithmetic, const Taps<RADIUS> taps,
    const typename Arithmetic::Word *run, float4 *to)
{
  using Packed = typename Arithmetic::Packed;
  constexpr int VECTOR_WORDS = VECTOR / sizeof *run;
  constexpr int HALO = sep_round_up (RADIUS * STEP, VECTOR_WORDS);
  float sums[RUN] = {};

#pragma unroll
  for (int first = -HALO; first < RUN + HALO; first += VECTOR_WORDS) {
    const uint4 vector = *(const uint4 *) (run + first);
    Packed groups[VECTOR_WORDS / COLUMNS];

    memcpy (groups, &vector, sizeof groups);
#pragma unroll
    for (int g = 0; g < VECTOR_WORDS / COLUMNS; g++) {
      Four values;

      arithmetic.read (groups[g], values);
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
template <typename Arithmetic, int RADIUS>
class Columns
{
  using Word = typename Arithmetic::Word;
  using Packed = typename Arithmetic::Packed;
  /* Rows that are finished together, so that their latencies overlap. */
  static constexpr int BATCH = 4;
  static_assert (2 * RADIUS % BATCH == 0, "a batch must begin at the segment's top");

  const Segment &segment;
  const int left;
  Four sums[2 * RADIUS] = {}; /* sums[k] has had taps 0 to k */
  int y; /* the row that is finished next; the first lie above the segment */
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

  DEVICE Packed combine (const Arithmetic &arithmetic, Packed input, const Four &levels) const
  {
    const SepCombine rule = segment.plane.combine;
    int words[COLUMNS];

#pragma unroll
    for (int i = 0; i < COLUMNS; i++) {
      const int channel = arithmetic.place (i) & (segment.plane.layout.n_channels - 1);
      const int word = sep_combine (&rule, channel, arithmetic.word (input, i), levels[i], 1);

      words[i] = rule.channels >> channel & 1 ? word : arithmetic.word (input, i);
    }
    return arithmetic.pack (words);
  }

  DEVICE Packed load (int r) const
  {
    const Word *row = (const Word *) segment.input_row (min (y + r, segment.bottom - 1));

    return __ldg ((const Packed *) (row + left));
  }

  DEVICE void store (const Packed (&rows)[BATCH])
  {
    const int count = segment.patch.right - left;

    if (count >= COLUMNS && y + BATCH <= segment.bottom) {
#pragma unroll
      for (int r = 0; r < BATCH; r++, to += segment.output_step)
        *(Packed *) to = rows[r];
      return;
    }
#pragma unroll
    for (int r = 0; r < BATCH; r++, to += segment.output_step) {
      Word words[COLUMNS];

      memcpy (words, &rows[r], sizeof words);
#pragma unroll
      for (int i = 0; i < COLUMNS; i++)
        if (i < count && y + r < segment.bottom)
          ((Word *) to)[i] = words[i];
    }
  }

  DEVICE void write (const Arithmetic &arithmetic, Four (&levels)[BATCH])
  {
    Packed rows[BATCH];

    arithmetic.finish (levels, [&] (int r) { return load (r); });
    if (segment.plane.combine.plain) {
#pragma unroll
      for (int r = 0; r < BATCH; r++)
        rows[r] = arithmetic.round (levels[r]);
    } else {
#pragma unroll
      for (int r = 0; r < BATCH; r++)
        rows[r] = load (r);
#pragma unroll
      for (int r = 0; r < BATCH; r++)
        rows[r] = combine (arithmetic, rows[r], levels[r]);
    }
    store (rows);
  }

public:
  DEVICE Columns (const Segment &work, int first)
      : segment (work), left (first), y (work.top - 2 * RADIUS),
        to (work.output_row (work.top) + first * sizeof (Word))
  {
  }

  DEVICE bool is_done () const
  {
    return y >= segment.bottom;
  }

  DEVICE void filter_slab (
      const Arithmetic &arithmetic, const Taps<RADIUS> taps, const Middle &middle)
  {
#pragma unroll 1
    for (int first = 0; first < ROWS && !is_done (); first += BATCH, y += BATCH) {
      Four levels[BATCH];

#pragma unroll
      for (int r = 0; r < BATCH; r++)
        add_row (taps, middle[first + r][lane_index ()], levels[r]);
      if (y >= segment.top && left < segment.patch.right)
        write (arithmetic, levels);
    }
  }
};

template <typename Arithmetic, int RADIUS>
DEVICE void
filter_segment (const SepLaunch &launch)
{
  using Reader = StripReader<typename Arithmetic::Word, RADIUS>;
  __shared__ typename Reader::Room room;
  __shared__ Middle middle;
  /* Each pass fetches its own anew for every slab, so that only one set takes up registers. */
  __shared__ Taps<RADIUS> row_taps, column_taps;

  const Segment segment (launch);
  const int left = segment.patch.origin + segment.strip * SEP_STREAMED_SAMPLES;
  const int step = segment.plane.layout.n_channels;
  const int row = lane_index () % ROWS;
  const int first = lane_index () / ROWS * RUN;

  let_next_kernel_start ();
  row_taps.request (segment, segment.patch.row_taps[0]);
  column_taps.request (segment, segment.patch.column_taps);

  Reader reader (segment, room, left);
  Columns<Arithmetic, RADIUS> columns (segment, left + lane_index () * COLUMNS);
  const Arithmetic arithmetic (segment);

  while (!columns.is_done ()) {
    const typename Arithmetic::Word *run = reader.acquire (row) + first;
    float4 *to = &middle[row][first / COLUMNS];

    if (Arithmetic::ONLY_PIXELS || step == 4)
      filter_run<4> (arithmetic, row_taps, run, to);
    else if (step == 2)
      filter_run<2> (arithmetic, row_taps, run, to);
    else
      filter_run<1> (arithmetic, row_taps, run, to);
    __syncwarp ();
    reader.release ();
    columns.filter_slab (arithmetic, column_taps, middle);
  }
}

#define KERNEL(name, Arithmetic, radius) \
  extern "C" __global__ void __launch_bounds__ (SEP_WARP_SIZE, SEP_STREAMED_BLOCKS) \
      name (const __grid_constant__ SepLaunch launch) \
  { \
    filter_segment<Arithmetic, radius> (launch); \
  }

KERNEL (sep_streamed_words_6, Words, 6)
KERNEL (sep_streamed_words_8, Words, 8)
KERNEL (sep_streamed_words_12, Words, 12)
KERNEL (sep_streamed_weighted_6, WeightedPixels, 6)
KERNEL (sep_streamed_weighted_8, WeightedPixels, 8)
KERNEL (sep_streamed_weighted_12, WeightedPixels, 12)
