/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The first two passes of the multi-rate arithmetic, for bytes without weights. A lane
 * walks down one vector, and sums two rows with each instruction, in integers. The second pass
 * takes its neighbours from the lanes to the left, so warps never wait for each other. */
#pragma once

#include "cuda/convolve/kernels/multirate_bytes.h"
#include "cuda/convolve/kernels/pieces.cuh"

namespace reduce_bytes
{

constexpr int VECTOR = SEP_BYTES_VECTOR;
constexpr int LEAD = SEP_SUPPORT - 1;
constexpr int BATCH = SEP_MAX_FINE; /* rows */

using Vector = Words<uint8_t, VECTOR>;
using Sums = uint32_t[SEP_SUPPORT][VECTOR];

/* A value that all lanes have. The compiler then keeps it in a register of the warp, and does not
 * load it anew behind each branch. */
template <typename T>
DEVICE T
uniform (T value)
{
  return __shfl_sync (ALL_LANES, value, 0);
}

template <int FINE>
struct Taps {
  uint32_t columns[FINE / 2][SEP_SUPPORT];
  float rows[FINE][SEP_SUPPORT];

  DEVICE explicit Taps (const SepByteReduction &piece)
  {
#pragma unroll
    for (int i = 0; i < FINE * SEP_SUPPORT; i++) {
      const int p = i / SEP_SUPPORT, k = i % SEP_SUPPORT;

      rows[p][k] = uniform (piece.row_taps[p][k]);
      if (p < FINE / 2)
        columns[p][k] = uniform (piece.column_taps[p][k]);
    }
  }
};

/* Each warp has its own. */
struct Shared {
  Vector batch[BATCH][SEP_WARP_SIZE];
  alignas (16) uint32_t offsets[SEP_BYTES_MAX_ROWS + BATCH]; /* of its rows, in vectors */
};

/* A warp's part of a piece, and the lane's vector in it. */
struct Strip {
  const SepByteReduction &piece;
  const SepBorder border;
  SepRange rows;
  int vector; /* which may lie beyond the picture, or beyond the piece */
  int source; /* the one that stands in for it */
  bool has_outputs;

  DEVICE Strip (const SepByteReduction &own, SepBorder kind, int warp) : piece (own), border (kind)
  {
    const int halo = sep_bytes_halo_lanes (piece.n_channels, piece.fine);
    const int segment = divide_by (warp, piece.per_strips);

    rows.first = piece.rows.first + segment * piece.segment_rows;
    rows.end = min (rows.first + piece.segment_rows, piece.rows.end);
    vector = piece.vectors.first + (warp - segment * piece.n_strips) * (SEP_WARP_SIZE - halo) +
        lane_index () - halo;
    source = sep_border_index (border, min (vector, piece.vectors.end - 1), piece.n_vectors);
    has_outputs = lane_index () >= halo;
  }
};

/* The next batch of rows arrives in registers while one is summed from shared memory. Asynchronous
 * copies would need a cache hint, which CUDA 13.0 compiles wrongly in a ring. */
class RowReader
{
  Shared &shared;
  const Vector *const column;
  const uint32_t *offsets; /* of the next batch */
  Vector arriving[BATCH];

public:
  DEVICE RowReader (const Strip &strip, Shared &memory)
      : shared (memory), column (opaque ((const Vector *) strip.piece.input + strip.source)),
        offsets (memory.offsets)
  {
    const SepByteReduction &piece = strip.piece;
    const int top = (strip.rows.first - LEAD) * piece.fine;
    const int n_rows = strip.rows.end * piece.fine - top;

#pragma unroll 1
    for (int r = lane_index (); r < n_rows + BATCH; r += SEP_WARP_SIZE)
      shared.offsets[r] =
          sep_border_index (strip.border, top + min (r, n_rows - 1), piece.height) * piece.step;
    __syncwarp ();
  }

  DEVICE void fetch ()
  {
#pragma unroll
    for (int r = 0; r < BATCH; r += 4, offsets += 4) {
      const auto four = *(const Words<uint32_t, 4> *) offsets;

#pragma unroll
      for (int i = 0; i < 4; i++)
        arriving[r + i] = Vector::stream_in ((const uint8_t *) (column + four.parts[i]));
    }
  }

  /* Returns the lane's vector in the first of the fetched rows. */
  DEVICE const Vector *land () const
  {
#pragma unroll
    for (int r = 0; r < BATCH; r++)
      shared.batch[r][lane_index ()] = arriving[r];
    return &shared.batch[0][lane_index ()];
  }
};

/* The first pass. The oldest sums drop out and the others move up, with FINE rows added. At a
 * segment's ends, either the two older or the two newer belong to its neighbours. */
template <int FINE>
DEVICE void
add_rows (Sums &sums, const Vector *rows, const Taps<FINE> &taps, bool older, bool newer)
{
  /* Each sample of an even row, followed by the one below it. */
  uint32_t pairs[FINE / 2][VECTOR / 2];

  const auto add = [&] (int k) {
#pragma unroll
    for (int i = 0; i < FINE / 2 * VECTOR; i++) {
      const int p = i / VECTOR, s = i % VECTOR;
      const uint32_t sum = p > 0 ? sums[k][s] : k > 0 ? sums[k - 1][s] : 0;

      sums[k][s] = s % 2 ? __dp2a_hi (taps.columns[p][k], pairs[p][s / 2], sum)
                         : __dp2a_lo (taps.columns[p][k], pairs[p][s / 2], sum);
    }
  };

#pragma unroll
  for (int p = 0; p < FINE / 2; p++) {
    const Vector upper = rows[2 * p * SEP_WARP_SIZE], lower = rows[(2 * p + 1) * SEP_WARP_SIZE];

#pragma unroll
    for (int i = 0; i < VECTOR / 2; i++)
      pairs[p][i] = __byte_perm (upper.parts[i / 2], lower.parts[i / 2], i % 2 ? 0x7362 : 0x5140);
  }
  if (older) {
    add (3);
    add (2);
  }
  if (newer) {
    add (1);
    add (0);
  }
}

/* The second pass. */
class RowReducer
{
  const int n_channels;
  const unsigned picture_size, pitch;
  /* At a border, the source's samples after the first n_real repeat the pixel before them. Then its
   * pixels may be reversed, and then all be like the first. */
  int n_real;
  bool reverses, repeats;
  bool at_border, ends_in_vector; /* for any lane */
  unsigned place, n_columns; /* the lane's first output in a row, and how many the row has */
  float *to;

  /* values[n - BACK], where the lanes to the left have those before the first. */
  template <int BACK, int LANES, int N>
  static DEVICE float before (const float (&values)[N], int n)
  {
    return n >= BACK ? values[n - BACK]
                     : __shfl_up_sync (ALL_LANES, values[(n + BACK * (N - 1)) % N],
                           sep_divide_up (BACK - n, N) * LANES);
  }

  /* So many lanes share the pixels, each with its own channels. */
  template <int CHANNELS, int FINE, int LANES = 1>
  DEVICE void reduce (const uint32_t (&sums)[VECTOR], const Taps<FINE> &taps) const
  {
    constexpr int N = VECTOR / CHANNELS / FINE;
    constexpr int STORED = FINE == SEP_MAX_FINE ? 1 : N < 4 ? N : 4; /* at once */

#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      float chains[SEP_SUPPORT][N] = {}, early[N];
      Words<float, STORED> reduced;

#pragma unroll
      for (int i = 0; i < N * FINE; i++)
#pragma unroll
        for (int k = 0; k < SEP_SUPPORT; k++)
          chains[k][i / FINE] = fmaf (taps.rows[i % FINE][k],
              __uint_as_float (sums[i * CHANNELS + c]), chains[k][i / FINE]);
#pragma unroll
      for (int n = 0; n < N; n++)
        early[n] = before<1, LANES> (chains[0], n) + chains[1][n];
#pragma unroll
      for (int n = 0; n < N; n++) {
        const float late = before<1, LANES> (chains[2], n) + chains[3][n];

        reduced.parts[n % STORED] =
            __float_as_uint ((before<2, LANES> (early, n) + late) * SEP_BYTES_RESULT_SCALE);
        if (n % STORED == STORED - 1 && place + (n + 1 - STORED) < n_columns)
          *(Words<float, STORED> *) (to + c * picture_size + (n + 1 - STORED)) = reduced;
      }
    }
  }

  /* Where two lanes have eight pixels, each takes two channels of them all. */
  DEVICE void reduce_in_two_lanes (
      const uint32_t (&sums)[VECTOR], const Taps<SEP_MAX_FINE> &taps) const
  {
    const bool odd = lane_index () % 2;
    uint32_t own[VECTOR];

#pragma unroll
    for (int i = 0; i < VECTOR / 2; i++) {
      const uint32_t front = sums[i / 2 * 4 + i % 2], back = sums[i / 2 * 4 + 2 + i % 2];
      const uint32_t other = __shfl_xor_sync (ALL_LANES, odd ? front : back, 1);

      own[i] = odd ? other : front;
      own[VECTOR / 2 + i] = odd ? back : other;
    }
    reduce<2, SEP_MAX_FINE, 2> (own, taps);
  }

  template <int CHANNELS>
  DEVICE void take_stand_ins (uint32_t (&sums)[VECTOR]) const
  {
    if (ends_in_vector) {
#pragma unroll
      for (int s = CHANNELS; s < VECTOR; s++)
        sums[s] = s < unhoisted (n_real) ? sums[s] : sums[s - CHANNELS];
    }
#pragma unroll
    for (int s = 0; s < VECTOR / 2; s++) {
      uint32_t &front = sums[s], &back = sums[VECTOR - CHANNELS - s + 2 * (s % CHANNELS)];
      const uint32_t own = front;

      front = reverses ? back : front;
      back = reverses ? own : back;
    }
#pragma unroll
    for (int s = 0; s < VECTOR; s++)
      sums[s] = repeats ? sums[s % CHANNELS] : sums[s];
  }

  template <int CHANNELS, int FINE>
  DEVICE void reduce_channels (uint32_t (&sums)[VECTOR], const Taps<FINE> &taps) const
  {
    if (at_border)
      take_stand_ins<CHANNELS> (sums);
    if constexpr (CHANNELS * FINE > VECTOR)
      reduce_in_two_lanes (sums, taps);
    else
      reduce<CHANNELS, FINE> (sums, taps);
  }

public:
  DEVICE explicit RowReducer (const Strip &strip)
      : n_channels (uniform (strip.piece.n_channels)),
        picture_size (uniform (strip.piece.picture_size)), pitch (uniform (strip.piece.pitch))
  {
    const SepByteReduction &piece = strip.piece;
    const int column_bytes = piece.fine * piece.n_channels;
    const int channel = column_bytes > VECTOR ? lane_index () % 2 * 2 : 0;
    const bool beyond = (unsigned) strip.vector >= piece.n_vectors;

    n_real = strip.source == piece.n_vectors - 1 ? piece.last_bytes : VECTOR;
    repeats = beyond && strip.border == SEP_BORDER_CLAMP;
    reverses = strip.border == SEP_BORDER_REFLECT
        ? sep_border_index (SEP_BORDER_WRAP, strip.vector, 2 * piece.n_vectors) >= piece.n_vectors
        : repeats && strip.vector > 0;
    ends_in_vector = __any_sync (ALL_LANES, n_real < VECTOR);
    at_border = ends_in_vector || __any_sync (ALL_LANES, beyond);
    place = (strip.vector * VECTOR >> __ffs (column_bytes) - 1) - piece.columns.first;
    n_columns = strip.has_outputs ? sep_range_length (piece.columns) : 0;
    to = piece.to + (int) place +
        (channel * piece.picture_size + (strip.rows.first - piece.rows.first) * piece.pitch);
  }

  template <int FINE>
  DEVICE void next (uint32_t (&sums)[VECTOR], const Taps<FINE> &taps)
  {
    if (n_channels == 1)
      reduce_channels<1, FINE> (sums, taps);
    else if (FINE == 2 || n_channels == 2)
      reduce_channels<2, FINE> (sums, taps);
    else
      reduce_channels<4, FINE> (sums, taps);
    to += pitch;
  }
};

template <int FINE>
DEVICE void
walk (const Strip &strip, RowReader &reader, RowReducer &reducer)
{
  const int n_rows = sep_range_length (strip.rows);
  const Taps<FINE> taps (strip.piece);
  Sums sums = {};

#pragma unroll 1
  for (int j = -LEAD; j < n_rows;) {
    const Vector *rows = reader.land ();
    const int end = min (j + BATCH / FINE, n_rows);

    if (end < n_rows)
      reader.fetch ();
#pragma unroll 1
    do {
      add_rows<FINE> (sums, rows, taps, j >= -1, j < n_rows - 2);
      if (j >= 0)
        reducer.next (sums[LEAD], taps);
      rows += FINE * SEP_WARP_SIZE;
    } while (++j < end && FINE < BATCH);
  }
}

DEVICE void
run (const SepByteReductions &launch)
{
  __shared__ Shared shared[SEP_BYTES_WARPS];
  const int warp = uniform (warp_index ());
  const int index = find_piece (launch.first_blocks);
  const Strip strip (launch.pieces[index], launch.border,
      (blockIdx.x - launch.first_blocks[index]) * SEP_BYTES_WARPS + warp);

  if (strip.rows.first >= strip.rows.end)
    return;

  RowReader reader (strip, shared[warp]);

  wait_for_input (launch.follows_pass);
  reader.fetch ();

  RowReducer reducer (strip);

  if (strip.piece.fine == 2)
    walk<2> (strip, reader, reducer);
  else if (strip.piece.fine == 4)
    walk<4> (strip, reader, reducer);
  else
    walk<8> (strip, reader, reducer);
  outlast_last_kernel ();
}

} // namespace reduce_bytes
