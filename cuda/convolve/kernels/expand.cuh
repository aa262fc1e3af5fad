/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last two passes of the multi-rate arithmetic. A thread walks down a few neighbouring samples.
 * It keeps the four coarse rows around it in its registers, already expanded to those samples, and
 * needs nothing of any other thread. */
#pragma once

#include "cuda/convolve/kernels/pieces.cuh"
#include "cuda/convolve/kernels/quotients.cuh"

namespace expand
{

/* A thread's part of a piece. */
template <int SAMPLES>
struct Column : Field {
  const SepExpandPiece &piece;
  int i;
  int top, bottom;
  unsigned own; /* bit s: sample s lies in the patch */

  DEVICE Column (const SepLaunch &whole, Assignment assigned)
      : Column (whole, whole.pieces.expand[assigned.piece], assigned.block)
  {
  }

  DEVICE Column (const SepLaunch &whole, const SepExpandPiece &work, unsigned block)
      : Field (whole, work.plane, work.field), piece (work)
  {
    const unsigned segment = block / piece.n_strips;

    i = piece.origin +
        ((block - segment * piece.n_strips) * SEP_EXPAND_THREADS + threadIdx.x) * SAMPLES;
    top = piece.top + segment * piece.segment_rows;
    bottom = min (top + piece.segment_rows, piece.bottom);
    own = ((1U << sep_clamp (piece.right - i, 0, SAMPLES)) - 1) &
        (~0U << sep_clamp (piece.left - i, 0, SAMPLES));
  }

  DEVICE int step (int s) const
  {
    return step_of (plane.layout, s % 2);
  }

  /* The column of sample s, or else the nearest in the patch. */
  DEVICE int x (int s) const
  {
    return column_of (max (min (i + s, piece.right - 1), piece.left), step (s));
  }

  template <typename Word>
  static DEVICE void store (uint8_t *to, const Words<Word, SAMPLES> &words, unsigned samples)
  {
    if (samples == (1 << SAMPLES) - 1) {
      words.stream_out (to);
    } else if (samples != 0) {
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        if (samples >> s & 1)
          ((Word *) to)[s] = words.at (s);
    }
  }
};

/* The four coarse rows around a thread, expanded to its samples. */
template <int SAMPLES, int SIGNALS>
class CoarseRows
{
  float rows[SEP_SUPPORT][SIGNALS][SAMPLES] = {};

public:
  /* Moves one sample on to the next coarse row, in which these four lie around it. */
  DEVICE void push (int signal, int s, float4 taps, const float *near)
  {
#pragma unroll
    for (int k = 0; k < SEP_SUPPORT - 1; k++)
      rows[k][signal][s] = rows[k + 1][signal][s];
    rows[SEP_SUPPORT - 1][signal][s] = sum_four (taps, near[0], near[1], near[2], near[3], 0);
  }

  /* A row of the frame. The first signal's chain begins with `start`. */
  DEVICE void sum (float4 taps, float start, float (&sums)[SIGNALS][SAMPLES]) const
  {
#pragma unroll
    for (int signal = 0; signal < SIGNALS; signal++)
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        sums[signal][s] = sum_four (taps, rows[0][signal][s], rows[1][signal][s],
            rows[2][signal][s], rows[3][signal][s], signal == 0 ? start : 0);
  }
};

template <int SAMPLES, int SIGNALS>
class Expander
{
  const float *coarse_row = nullptr; /* the coarse row that is loaded next */
  const int pitch;
  const unsigned signal_size;
  const float4 *const column_taps;
  const int coarse;
  unsigned places[SAMPLES] = {}; /* of a sample's first coarse sample in that row */
  unsigned ahead = 0; /* what this lane asks the cache for */
  float4 row_taps[SAMPLES] = {};
  CoarseRows<SAMPLES, SIGNALS> rows;
  float4 first_taps = {}, next_taps = {};
  int phase = 0; /* of the next row between two coarse rows */

  DEVICE void advance ()
  {
    float near[SIGNALS][SAMPLES][SEP_SUPPORT];

#pragma unroll
    for (int signal = 0; signal < SIGNALS; signal++)
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
#pragma unroll
        for (int k = 0; k < SEP_SUPPORT; k++)
          near[signal][s][k] = (coarse_row + signal * signal_size + places[s])[k];
    coarse_row += pitch;
    prefetch_near (coarse_row + ahead);
#pragma unroll
    for (int signal = 0; signal < SIGNALS; signal++)
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        rows.push (signal, s, row_taps[s], near[signal][s]);
  }

public:
  DEVICE explicit Expander (const Column<SAMPLES> &column)
      : pitch (column.piece.from.pitch),
        signal_size (column.plane.layout.n_channels * column.piece.from.size),
        column_taps ((const float4 *) (column.launch.table + column.piece.taps_y)),
        coarse (column.piece.coarse_y)
  {
    const SepExpandPiece &piece = column.piece;

    if (piece.n_signals == 0)
      return;

    const Divisor widths[] = { Divisor (piece.coarse_x[0]), Divisor (piece.coarse_x[1]) };
    const int row = (unsigned) column.top / coarse;

#pragma unroll
    for (int s = 0; s < SAMPLES; s++) {
      const int x = column.x (s);
      const int j = widths[s % 2].divide (x);
      const int channel =
          column.i + s - column_of (column.i + s, column.step (s)) * column.step (s);
      const unsigned place = channel * piece.from.size + j - piece.first_column[s % 2];

      places[s] = place;
      row_taps[s] = __ldg ((const float4 *) (column.launch.table + piece.taps_x[s % 2]) +
          (x - j * piece.coarse_x[s % 2]));
      ahead += lane_index () % 4 == s ? place : 0;
    }
    ahead += (lane_index () & 4 ? 3 : 0) + (lane_index () & 8 ? (SIGNALS - 1) * signal_size : 0);
    coarse_row = (const float *) column.launch.scratch +
        (piece.from.offset + (row - piece.first_row) * pitch);
    phase = column.top - row * coarse;
    first_taps = __ldg (column_taps);
    next_taps = __ldg (column_taps + phase);
  }

  /* The small pictures must be complete by now. */
  DEVICE void start ()
  {
#pragma unroll
    for (int k = 1; k < SEP_SUPPORT; k++)
      prefetch_near (coarse_row + k * pitch + ahead);
#pragma unroll 1
    for (int k = 0; k < SEP_SUPPORT; k++)
      advance ();
  }

  /* Moves on to the next coarse row if need be, and returns how many rows are left before the one
   * after. */
  DEVICE int enter_interval ()
  {
    if (phase == coarse) {
      phase = 0;
      next_taps = SIGNALS == 1 ? first_taps : __ldg (column_taps); /* two leave no registers */
      advance ();
    }
    return coarse - phase;
  }

  DEVICE void skip ()
  {
    next_taps = __ldg (column_taps + ++phase); /* the table has room for one more */
  }

  /* The next row of the frame. */
  DEVICE void next (float start, float (&sums)[SIGNALS][SAMPLES])
  {
    const float4 taps = next_taps;

    skip ();
    rows.sum (taps, start, sums);
  }
};

/* The whole part of a level that is in range, in the low bits. Converting takes a slow unit. */
DEVICE uint32_t
drop_fraction (float level)
{
  return __float_as_uint (__fadd_rz (level, 1 << 23));
}

/* Divides the colours of two pixels by their alpha, and raises all by SEP_HALF. */
template <typename Word, int SAMPLES>
DEVICE void
unweigh_pixels (
    const SepCombine &combine, float (&sums)[SAMPLES], bool alpha_first, const Word *input)
{
#pragma unroll
  for (int first = 0; first < SAMPLES; first += 4) {
    float *pixel = sums + first;
    const float alpha = alpha_first ? pixel[0] : pixel[3];
    const Quotients quotients (alpha);
    const float outer = quotients.of (alpha_first ? pixel[3] : pixel[0]);

    pixel[0] = alpha_first ? alpha : outer;
    pixel[1] = quotients.of (pixel[1]);
    pixel[2] = quotients.of (pixel[2]);
    pixel[3] = alpha_first ? outer : alpha;
    if (alpha <= 0)
      for (int c = 0; c < 4; c++)
        pixel[c] = c == (alpha_first ? 0 : 3) ? 0
            : combine.conceals                ? combine.colour[c]
                                              : input[first + c];
  }
#pragma unroll
  for (float &sum : sums)
    sum += SEP_HALF;
}

/* For a patch with nothing to combine. */
template <typename Word, bool OWN_ALPHA>
DEVICE void
run_plain (const SepLaunch &launch)
{
  constexpr int SAMPLES = SEP_EXPAND_PLAIN_SAMPLES;
  const Column<SAMPLES> column (launch, find_assignment (launch));
  const int max_level = column.plane.combine.max_level, shift = column.plane.combine.shift;
  const bool alpha_first = column.launch.alpha_channel == 0;
  Expander<SAMPLES, 1> expander (column);
  uint8_t *output = column.output_row (column.top) + column.i * sizeof (Word);

  wait_for_last_kernel ();
  if (column.own == 0)
    return;
  expander.start ();
#pragma unroll 1
  for (int y = column.top; y < column.bottom;) {
    const int end = min (y + expander.enter_interval (), column.bottom);

#pragma unroll 2
    for (; y < end; y++, output += column.output_step) {
      float raised[1][SAMPLES];

      expander.next (OWN_ALPHA ? 0 : SEP_HALF, raised);
      if constexpr (OWN_ALPHA)
        unweigh_pixels (column.plane.combine, raised[0], alpha_first,
            (const Word *) column.input_row (y) + column.i);

      Words<Word, SAMPLES> words;

      if constexpr (sizeof (Word) == 1) {
        words = truncate_to_bytes<SAMPLES> ([&] (int s) { return raised[0][s]; });
      } else {
        words = words.pack ([&] (int s) { return drop_fraction (raised[0][s]); });
        words.saturate_and_shift (max_level, shift);
      }
      column.store (output, words, column.own);
    }
  }
}

} // namespace expand
