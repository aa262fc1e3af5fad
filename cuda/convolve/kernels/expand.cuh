/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last two passes of the multi-rate form. A thread walks down a few neighbouring samples. It
 * keeps the four coarse rows around it in its registers, already expanded to those samples, and
 * needs nothing of any other thread. */
#pragma once

#include "cuda/convolve/kernels/pieces.cuh"

namespace expand
{

/* A thread's share of a piece. */
template <int SAMPLES>
struct Column : Field {
  const SepExpandPiece &piece;
  int i;
  int top, bottom;
  unsigned own; /* bit s: sample s lies in the patch */

  DEVICE Column (const SepLaunch &whole, Turn turn)
      : Column (whole, whole.pieces.expand[turn.piece], turn.block)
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
      *(Words<Word, SAMPLES> *) to = words;
    } else if (samples != 0) {
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        if (samples >> s & 1)
          ((Word *) to)[s] = words.at (s);
    }
  }
};

template <int SAMPLES, int SIGNALS>
class Expander
{
  const float *cells = nullptr; /* the coarse row that comes next */
  const int pitch;
  const unsigned signal_size;
  const float4 *const column_taps;
  const int coarse;
  /* 1, 2 or 4 channels whose neighbouring pixels lie in the same cell, or else 0. */
  int sharing = 0;
  unsigned places[SAMPLES] = {}; /* of a sample's first cell in that row */
  unsigned ahead = 0; /* what this lane asks the cache for */
  float4 row_taps[SAMPLES] = {};
  float rows[SEP_CELL_REACH][SIGNALS][SAMPLES] = {};
  float4 next_taps = {};
  int phase = 0; /* of the next row within its coarse cell */

  template <int SHARING>
  DEVICE void expand_row ()
  {
#pragma unroll
    for (int signal = 0; signal < SIGNALS; signal++) {
#pragma unroll
      for (int s = 0; s < SAMPLES; s++) {
        const int leader = SHARING == 0 ? s : SHARING == 1 ? s & ~3 : s % SHARING;
        const float *near = cells + (signal * signal_size + places[leader]);
        const float4 taps = row_taps[s];

        rows[SEP_CELL_REACH - 1][signal][s] = fmaf (
            taps.w, near[3], fmaf (taps.z, near[2], fmaf (taps.y, near[1], taps.x * near[0])));
      }
    }
  }

  DEVICE void advance ()
  {
#pragma unroll
    for (int k = 0; k < SEP_CELL_REACH - 1; k++)
#pragma unroll
      for (int signal = 0; signal < SIGNALS; signal++)
#pragma unroll
        for (int s = 0; s < SAMPLES; s++)
          rows[k][signal][s] = rows[k + 1][signal][s];
    prefetch_near (cells + pitch + ahead);
    if (sharing == 1)
      expand_row<1> ();
    else if (sharing == 2)
      expand_row<2> ();
    else if (SAMPLES > 4 && sharing == 4)
      expand_row<4> ();
    else
      expand_row<0> ();
    cells += pitch;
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
      const int cell = widths[s % 2].divide (x);
      const int channel =
          column.i + s - column_of (column.i + s, column.step (s)) * column.step (s);
      const unsigned place = channel * piece.from.size + cell - piece.first_column[s % 2];

      places[s] = place;
      row_taps[s] = __ldg ((const float4 *) (column.launch.table + piece.taps_x[s % 2]) +
          (x - cell * piece.coarse_x[s % 2]));
      ahead += lane_index () % 4 == s ? place : 0;
    }
    ahead += (lane_index () & 4 ? 3 : 0) + (lane_index () & 8 ? (SIGNALS - 1) * signal_size : 0);
    if (piece.coarse_x[0] % 4 == 0 && column.step (0) == column.step (1) && column.step (0) != 3)
      sharing = column.step (0);
    cells = (const float *) column.launch.scratch +
        (piece.from.offset + (row - piece.first_row) * pitch);
    phase = column.top - row * coarse;
    next_taps = __ldg (column_taps + phase);
  }

  /* The small pictures must be complete by now. */
  DEVICE void start ()
  {
#pragma unroll
    for (int k = 1; k < SEP_CELL_REACH; k++)
      prefetch_near (cells + k * pitch + ahead);
#pragma unroll 1
    for (int k = 0; k < SEP_CELL_REACH; k++)
      advance ();
  }

  /* Moves on to the next coarse cell if need be, and returns how many rows are left in it. */
  DEVICE int enter_cell ()
  {
    if (phase == coarse) {
      phase = 0;
      next_taps = __ldg (column_taps);
      advance ();
    }
    return coarse - phase;
  }

  /* The next row of that cell. The first signal's chain begins with `start`. */
  DEVICE void next (float start, float (&sums)[SIGNALS][SAMPLES])
  {
    const float4 taps = next_taps;

    next_taps = __ldg (column_taps + ++phase); /* the table has room for one more */
#pragma unroll
    for (int signal = 0; signal < SIGNALS; signal++)
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        sums[signal][s] = fmaf (taps.w, rows[3][signal][s],
            fmaf (taps.z, rows[2][signal][s],
                fmaf (taps.y, rows[1][signal][s],
                    fmaf (taps.x, rows[0][signal][s], signal == 0 ? start : 0))));
  }
};

/* The whole part of a level that is in range, in the low bits. Converting takes a slow unit. */
DEVICE uint32_t
drop_fraction (float level)
{
  return __float_as_uint (__fadd_rz (level, 1 << 23));
}

/* For a whole plane with nothing to combine. No level is out of range. */
template <typename Word>
DEVICE void
run_plain (const SepLaunch &launch)
{
  constexpr int SAMPLES = SEP_EXPAND_PLAIN_SAMPLES;
  const Column<SAMPLES> column (launch, find_turn (launch));
  const int shift = column.plane.combine.shift;
  Expander<SAMPLES, 1> expander (column);
  uint8_t *output = column.output_row (column.top) + column.i * sizeof (Word);

  wait_for_last_kernel ();
  if (column.own == 0)
    return;
  expander.start ();
#pragma unroll 1
  for (int rest = column.bottom - column.top; rest > 0;) {
    int rows = min (expander.enter_cell (), rest);

    rest -= rows;
#pragma unroll 2
    for (; rows > 0; rows--, output += column.output_step) {
      float raised[1][SAMPLES];

      expander.next (SEP_HALF, raised);

      auto words =
          Words<Word, SAMPLES>::pack ([&] (int s) { return drop_fraction (raised[0][s]); });

      words.add_low_bits (shift);
      column.store (output, words, column.own);
    }
  }
}

} // namespace expand
