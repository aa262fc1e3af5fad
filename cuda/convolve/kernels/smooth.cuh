/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The third and fourth pass of the multi-rate arithmetic. Threads first smooth down neighbouring
 * columns, straight from the small picture, and then along the rows that this leaves in shared
 * memory. */
#pragma once

#include "cuda/convolve/kernels/pieces.cuh"

namespace smooth
{

constexpr int THREADS = SEP_SMOOTH_THREADS;
constexpr int RUN = SEP_SMOOTH_RUN;

/* A word of padding after every 32, so that no stride keeps to a few banks. */
DEVICE constexpr int
skew (int i)
{
  return i + (i >> 5);
}

union Shared {
  /* Sliding. Lanes on neighbouring rows miss each other's banks. */
  struct {
    alignas (16) float rows[RUN][THREADS + 4];
    alignas (16) float taps[2][SEP_SMOOTH_MAX_SLIDING + 1];
  };
  /* Stepping. */
  struct {
    float row[SEP_SMOOTH_WINDOW + SEP_SMOOTH_WINDOW / 32];
    float groups[SEP_SMOOTH_WINDOW];
  };
};

/* A block's part of a piece: coarse samples from (left, top) on, of one picture. */
struct Tile {
  const SepLaunch &launch;
  const SepSmoothPiece &piece;
  int left, top;
  int width; /* in a row */
  const float *from;
  float *to; /* the tile's first sample */

  DEVICE Tile (const SepLaunch &whole, Assignment assigned)
      : launch (whole), piece (whole.pieces.smooth[assigned.piece])
  {
    const unsigned segment = assigned.block / piece.n_strips;
    const unsigned picture = segment / piece.n_segments;
    const int x = (assigned.block - segment * piece.n_strips) * piece.strip_width;
    const int y = (segment - picture * piece.n_segments) * (sep_smooth_slides (&piece) ? RUN : 1);

    left = piece.x.outputs.first + x;
    top = piece.y.outputs.first + y;
    width = min (piece.strip_width, piece.x.outputs.end - left);
    from = (const float *) launch.scratch + (piece.from.offset + picture * piece.from.size);
    to = (float *) launch.scratch +
        (piece.to.offset + picture * piece.to.size + y * piece.to.pitch + x);
  }

  DEVICE const float *taps (const SepSmoothAxis &axis) const
  {
    return (const float *) (launch.table + axis.taps);
  }
};

/* Where the first tap of a coarse sample lies in the picture, before clamping. */
DEVICE int
first_input (const SepSmoothAxis &axis, int j)
{
  return j * axis.stride + axis.offset - axis.known.first;
}

/* In one instruction. */
DEVICE const float *
at_row (const float *column, unsigned row, unsigned pitch)
{
  return (
      const float *) ((const char *) column + (uint64_t) row * (unsigned) (pitch * sizeof (float)));
}

/* N neighbouring outputs of up to MAX_TAPS taps. ends (t) says whether they end before tap t. */
template <int MAX_TAPS, int N, int LENGTH, typename Ends>
DEVICE void
apply_taps (const float *taps, Ends ends, const float (&values)[LENGTH], float (&sums)[N])
{
  float4 four;

#pragma unroll
  for (int t = 0; t < MAX_TAPS; t++) {
    if (ends (t))
      return;
    if (t % 4 == 0)
      four = *(const float4 *) (taps + t);

    const float tap = t % 4 == 0 ? four.x : t % 4 == 1 ? four.y : t % 4 == 2 ? four.z : four.w;

#pragma unroll
    for (int i = 0; i < N; i++)
      sums[i] = fmaf (tap, values[t + i], t == 0 ? 0 : sums[i]);
  }
}

/* RUN outputs of one group of taps. load (i) gives the four values from i on. */
template <typename Load>
DEVICE void
slide_group (const float *taps, int padded, Load load, float (&sums)[RUN])
{
  float values[SEP_GROUP_TAPS + RUN];

#pragma unroll
  for (int i = 0; i < SEP_GROUP_TAPS + RUN && (i <= RUN || i < padded + RUN - 1); i += 4) {
    const float4 four = load (i);

    memcpy (values + i, &four, sizeof four);
  }
  apply_taps<SEP_GROUP_TAPS> (
      taps, [&] (int t) { return t == sep_smooth_padded_taps (t) && t == padded; }, values, sums);
}

template <typename Load>
DEVICE void
slide_taps (const float *taps, int count, Load load, float (&sums)[RUN])
{
  const int padded = sep_smooth_padded_taps (count);

#pragma unroll 1
  for (int first = 0; first < padded; first += SEP_GROUP_TAPS) {
    float group[RUN];

    slide_group (
        taps + first, padded - first, [&] (int i) { return load (first + i); }, group);
#pragma unroll
    for (int r = 0; r < RUN; r++)
      sums[r] += group[r];
  }
}

DEVICE void
slide (const Tile &tile, Shared &shared)
{
  const SepSmoothPiece &piece = tile.piece;
  const int top = first_input (piece.y, tile.top);
  const int last_row = sep_range_length (piece.y.known) - 1;
  const int pitch = piece.from.pitch;
  const float *column = tile.from +
      sep_clamp (
          first_input (piece.x, tile.left) + threadIdx.x, 0, sep_range_length (piece.x.known) - 1);
  const auto at = [&] (int r) { return *at_row (column, max (min (top + r, last_row), 0), pitch); };
  float down[RUN] = {}, sums[RUN] = {};
  const SepSmoothAxis &axis = threadIdx.x < THREADS / 2 ? piece.x : piece.y;
  const int tap = threadIdx.x % (THREADS / 2);

  if (tap <= SEP_SMOOTH_MAX_SLIDING)
    shared.taps[threadIdx.x / (THREADS / 2)][tap] = tap < axis.count ? tile.taps (axis)[tap] : 0;
  __syncthreads ();
  wait_for_input (tile.launch);
  slide_taps (
      shared.taps[1], piece.y.count,
      [&] (int r) { return make_float4 (at (r), at (r + 1), at (r + 2), at (r + 3)); }, down);
#pragma unroll
  for (int r = 0; r < RUN; r++)
    shared.rows[r][threadIdx.x] = down[r];
  __syncthreads ();

  const int row = threadIdx.x % RUN;
  const int first = threadIdx.x / RUN * RUN;

  if (first < tile.width)
    slide_taps (
        shared.taps[0], piece.x.count,
        [&] (int i) { return *(const float4 *) &shared.rows[row][first + i]; }, sums);

  /* Through shared memory once more, so that a warp stores whole lines. */
  __syncthreads ();
#pragma unroll
  for (int r = 0; r < RUN; r += 4)
    *(float4 *) &shared.rows[row][first + r] =
        make_float4 (sums[r], sums[r + 1], sums[r + 2], sums[r + 3]);
  __syncthreads ();
#pragma unroll
  for (int r = warp_index (), n = 0; n < RUN * SEP_WARP_SIZE / THREADS;
       r += THREADS / SEP_WARP_SIZE, n++)
    /* The pictures' pitch leaves room for whole runs. */
    if (4 * lane_index () < sep_round_up (tile.width, RUN) && tile.top + r < piece.y.outputs.end)
      ((float4 *) (tile.to + r * piece.to.pitch))[lane_index ()] =
          ((const float4 *) shared.rows[r])[lane_index ()];
}

/* sep_border_index () for consecutive positions, with one division for them all. Without FOLDS the
 * border is clamp. */
template <bool FOLDS>
class BorderWalk
{
  static constexpr int NEVER = 1 << 30;

  const int last, mirror, period;
  int position;

public:
  DEVICE BorderWalk (int border, int size, int start)
      : last (size - 1), mirror (border == SEP_BORDER_REFLECT_101 ? 2 * last : NEVER),
        period (border == SEP_BORDER_WRAP ? size : mirror),
        position (FOLDS && period != NEVER ? (start % period + period) % period : start)
  {
  }

  DEVICE int next ()
  {
    const int index = FOLDS ? min (position, mirror - position) : position;

    position = FOLDS && position + 1 == period ? 0 : position + 1;
    return max (min (index, last), 0);
  }
};

/* Smooths four neighbouring columns down to the tile's row. A batch's loads travel together. */
template <bool FOLDS>
DEVICE float4
step_down (const Tile &tile, const float *columns)
{
  constexpr int BATCH = SEP_GROUP_TAPS / 2;
  const SepSmoothAxis &axis = tile.piece.y;
  BorderWalk<FOLDS> rows (axis.border, sep_range_length (axis.known), first_input (axis, tile.top));
  const int pitch = tile.piece.from.pitch;
  const int count = axis.count;
  const float4 *taps = (const float4 *) tile.taps (axis);
  float4 total = {}, sum = {};

#pragma unroll 1
  for (int first = 0; first < count; first += BATCH) {
    float4 values[BATCH];

#pragma unroll
    for (int t = 0; t < BATCH; t++)
      values[t] = *(const float4 *) at_row (columns, rows.next (), pitch);
#pragma unroll
    for (int t = 0; t < BATCH; t++) {
      const float4 four = __ldg (taps + first / 4 + t / 4);
      const float tap = t % 4 == 0 ? four.x : t % 4 == 1 ? four.y : t % 4 == 2 ? four.z : four.w;

      sum = make_float4 (fmaf (tap, values[t].x, sum.x), fmaf (tap, values[t].y, sum.y),
          fmaf (tap, values[t].z, sum.z), fmaf (tap, values[t].w, sum.w));
    }
    if (first % SEP_GROUP_TAPS != 0 || first + BATCH >= count) {
      total = make_float4 (total.x + sum.x, total.y + sum.y, total.z + sum.z, total.w + sum.w);
      sum = {};
    }
  }
  return total;
}

template <bool FOLDS>
DEVICE void
step (const Tile &tile, Shared &shared)
{
  const SepSmoothAxis &axis = tile.piece.x;
  const int last = sep_range_length (axis.known) - 1;
  const bool clamps = !FOLDS || axis.border == SEP_BORDER_CLAMP; /* else it takes the whole row */
  const int first = clamps ? sep_clamp (first_input (axis, tile.left), 0, last) & -4 : 0;
  const int reach = first_input (axis, tile.left + tile.width - 1) + axis.count - 1;
  const int end = (clamps ? sep_clamp (reach, 0, last) : last) + 1;
  const int n_groups = sep_divide_up (axis.count, SEP_GROUP_TAPS);
  const Divisor row_length (tile.width);

  if (threadIdx.x * SEP_GROUP_TAPS < axis.count)
    prefetch_near (tile.taps (axis) + threadIdx.x * SEP_GROUP_TAPS);
  if (threadIdx.x * SEP_GROUP_TAPS < tile.piece.y.count)
    prefetch_near (tile.taps (tile.piece.y) + threadIdx.x * SEP_GROUP_TAPS);
  wait_for_input (tile.launch);
#pragma unroll 1
  for (int i = 4 * threadIdx.x; first + i < end; i += 4 * THREADS) {
    const float4 sums = step_down<FOLDS> (tile, tile.from + first + i);
    float *row = shared.row + skew (i);

    row[0] = sums.x;
    row[1] = sums.y;
    row[2] = sums.z;
    row[3] = sums.w;
  }
  __syncthreads ();

  /* Each thread takes one group of one output's taps. */
#pragma unroll 1
  for (int item = threadIdx.x; item < n_groups * tile.width; item += THREADS) {
    const int group = row_length.divide (item);
    const int start =
        first_input (axis, tile.left + item - group * tile.width) + group * SEP_GROUP_TAPS - first;
    const float *taps = tile.taps (axis) + group * SEP_GROUP_TAPS;
    const int count = min (axis.count - group * SEP_GROUP_TAPS, SEP_GROUP_TAPS);
    BorderWalk<FOLDS> columns (axis.border, end - first, start);
    float sum = 0;

#pragma unroll 1
    for (int batch = 0; batch < count; batch += 8)
#pragma unroll
      for (int t = batch; t < batch + 8; t++)
        sum = fmaf (__ldg (taps + t), shared.row[skew (columns.next ())], sum);
    shared.groups[item] = sum;
  }
  __syncthreads ();

#pragma unroll 1
  for (int j = threadIdx.x; j < tile.width; j += THREADS) {
    float sum = 0;

    for (int group = 0; group < n_groups; group++)
      sum += shared.groups[group * tile.width + j];
    tile.to[j] = sum;
  }
}

DEVICE void
run (const SepLaunch &launch)
{
  __shared__ Shared shared;
  const Tile tile (launch, find_assignment (launch));

  if (sep_smooth_slides (&tile.piece))
    slide (tile, shared);
  else if (tile.piece.x.border == SEP_BORDER_CLAMP && tile.piece.y.border == SEP_BORDER_CLAMP)
    step<false> (tile, shared);
  else
    step<true> (tile, shared);
  outlast_last_kernel ();
}

} // namespace smooth
