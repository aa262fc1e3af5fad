/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The first two passes of the multi-rate arithmetic. A thread walks down eight neighbouring samples
 * and sums them in its registers, whatever their channels. Only one row in `fine` is then
 * left for the block to reduce across, through shared memory. */
#pragma once

#include "cuda/convolve/kernels/pieces.cuh"

namespace reduce
{

constexpr int SAMPLES = SEP_REDUCE_SAMPLES;
constexpr int WINDOW = SEP_REDUCE_WINDOW;
constexpr int LEAD = SEP_SUPPORT - 1;

/* For the second pass each channel's samples lie apart, in groups of SAMPLES that are GROUP_PITCH
 * words from each other. A thread then reads whole vectors, and misses its neighbours' banks. */
constexpr int GROUP_PITCH = 12;
constexpr int GROUPS = SEP_REDUCE_THREADS + LEAD * SEP_MAX_CHANNELS;

struct Shared {
  alignas (16) float groups[GROUPS * GROUP_PITCH];
  /* At a border: the sums as the threads made them and then each channel's black, and which of
   * those stands in for each sample of the window. */
  alignas (16) float sums[WINDOW + SEP_MAX_CHANNELS];
  alignas (16) uint16_t stand_ins[SEP_REDUCE_THREADS][SAMPLES];
  /* Each thread's words of a row beyond a black border. */
  alignas (16) uint8_t blacks[SEP_REDUCE_THREADS][SAMPLES * sizeof (uint16_t)];
  int first_source;
};

/* A block's part of a piece. Its window is the samples of a row from `start` on, and may reach
 * beyond the picture. Its threads read only the picture: the vectors that stand in for those. */
struct Strip : Field {
  const SepReducePiece &piece;
  SepRange columns, rows;
  int first, length; /* the samples of the window that are needed */
  int start;
  bool at_border;

  DEVICE Strip (const SepLaunch &whole, const SepReducePiece &own, unsigned block)
      : Field (whole, own.plane, own.field), piece (own)
  {
    const int column_samples = piece.fine_x * plane.layout.n_channels;

    columns.first = piece.columns.first + block % piece.n_strips * piece.strip_columns;
    columns.end = min (columns.first + piece.strip_columns, piece.columns.end);
    rows.first = piece.rows.first + block / piece.n_strips * piece.segment_rows;
    rows.end = min (rows.first + piece.segment_rows, piece.rows.end);
    first = (columns.first - LEAD) * column_samples;
    length = (sep_range_length (columns) + LEAD) * column_samples;
    start = first & -SAMPLES;
    at_border = first < 0 || first + length > sep_plane_real_samples (&plane.layout);
  }

  /* Sample s of this thread in the window, counted from `first`; -1 if it is not needed. */
  DEVICE int needed (int s) const
  {
    const int i = start - first + threadIdx.x * SAMPLES + s;

    return i < length ? max (i, -1) : -1;
  }
};

__device__ __noinline__ static int
find_source (const SepLaunch &launch, const SepPlane &layout, int i)
{
  return sep_border_sample (launch.border, &layout.channels[channel_of (layout, i)], i);
}

/* The sample that stands in for the thread's sample s of the window, or -1 for none. */
DEVICE int
find_stand_in (const Strip &strip, int s)
{
  const SepPlane &layout = strip.plane.layout;
  const int i = strip.first + strip.needed (s);

  if (strip.needed (s) < 0 || (unsigned) i < sep_plane_real_samples (&layout))
    return strip.needed (s) < 0 ? -1 : i;
  if (strip.launch.border != SEP_BORDER_CLAMP)
    return find_source (strip.launch, layout, i);

  const int channel = channel_of (layout, i);
  const SepChannel &grid = layout.channels[channel];
  const int phase = channel < grid.step ? channel : channel - grid.step;

  return i < 0 ? phase : min (i, (grid.width - 1) * grid.step + phase);
}

/* The first sample that a strip at a border reads. All stand-ins lie within a window from there,
 * which for `wrap` may go round the row's end. */
DEVICE int
find_first_source (const Strip &strip, Shared &shared)
{
  const SepPlane &layout = strip.plane.layout;
  const SepBorder border = strip.launch.border;
  int lowest = layout.row_samples - layout.n_channels;

  if (border == SEP_BORDER_CLAMP || border == SEP_BORDER_BLACK)
    return sep_clamp (strip.first, 0, lowest) & -SAMPLES;
  if (border == SEP_BORDER_WRAP)
    return sep_border_index (
               border, strip.first - SEP_REDUCE_SLACK / 2, sep_plane_real_samples (&layout)) &
        -SAMPLES;

  if (threadIdx.x == 0)
    shared.first_source = lowest;
  __syncthreads ();
#pragma unroll 1
  for (int s = 0; s < SAMPLES; s++)
    lowest = min ((unsigned) lowest, (unsigned) find_stand_in (strip, s));
  atomicMin (&shared.first_source, lowest);
  __syncthreads ();
  return shared.first_source & -SAMPLES;
}

DEVICE void
note_stand_ins (const Strip &strip, Shared &shared, int first_source)
{
  const SepPlane &layout = strip.plane.layout;

#pragma unroll 1
  for (int s = 0; s < SAMPLES; s++) {
    const int source = find_stand_in (strip, s);

    shared.stand_ins[threadIdx.x][s] = source < 0
        ? WINDOW + channel_of (layout, strip.first + strip.needed (s))
        : source - first_source +
            (source < first_source ? sep_round_up (layout.row_samples, SAMPLES) : 0);
  }
}

/* Beyond a black border, a column is black all the way down, or has no weight. */
DEVICE void
sum_black_columns (const Strip &strip, Shared &shared)
{
  const int fine = strip.piece.fine_y;

  if (strip.launch.border != SEP_BORDER_BLACK || threadIdx.x >= SEP_MAX_CHANNELS)
    return;

  const float black =
      strip.piece.weights ? 0 : __uint_as_float (strip.plane.layout.channels[threadIdx.x].black);
  float sum = 0;

#pragma unroll 1
  for (int t = 0; t < SEP_SUPPORT * fine; t++)
    sum = fmaf (strip.launch.pieces.reduce_taps[0][fine + t % fine][t / fine], black, sum);
  shared.sums[WINDOW + threadIdx.x] = sum;
}

/* The second pass. A thread takes one group of one channel, and the reduced samples whose kernels
 * end in it. */
class RowReducer
{
  const Strip &strip;
  Shared &shared;
  const int fine;
  const bool at_border;
  bool in_order; /* the thread's own samples are two vectors of one channel */
  int places[SAMPLES]; /* of those in the groups */
  int from; /* the group with which its kernels begin */
  int n_reduced;
  float *to;
  const int pitch;

  DEVICE void take_stand_ins (float (&sums)[SAMPLES]) const
  {
    const auto stand_ins = Words<uint16_t, SAMPLES>::load (shared.stand_ins[threadIdx.x]);

#pragma unroll
    for (int s = 0; s < SAMPLES; s += 4)
      *(float4 *) &shared.sums[threadIdx.x * SAMPLES + s] =
          make_float4 (sums[s], sums[s + 1], sums[s + 2], sums[s + 3]);
    __syncthreads ();
#pragma unroll
    for (int s = 0; s < SAMPLES; s++)
      sums[s] = shared.sums[stand_ins.at (s)];
  }

  template <int FINE>
  DEVICE void reduce_group (float *reduced) const
  {
    constexpr int VECTORS = sep_divide_up (SAMPLES + LEAD * FINE, 4);
    float values[4 * VECTORS];

#pragma unroll
    for (int v = 0; v < VECTORS; v++) {
      const float4 vector =
          *(const float4 *) &shared.groups[from + v / 2 * GROUP_PITCH + v % 2 * 4];

      values[4 * v] = vector.x;
      values[4 * v + 1] = vector.y;
      values[4 * v + 2] = vector.z;
      values[4 * v + 3] = vector.w;
    }
#pragma unroll
    for (int j = 0; j < SAMPLES / FINE; j++) {
      float sums[SEP_SUPPORT] = {};

#pragma unroll
      for (int t = 0; t < SEP_SUPPORT * FINE; t++)
        sums[t / FINE] = fmaf (strip.launch.pieces.reduce_taps[1][FINE + t % FINE][t / FINE],
            values[j * FINE + t], sums[t / FINE]);
      if (j < n_reduced)
        reduced[j] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
  }

public:
  DEVICE RowReducer (const Strip &work, Shared &memory)
      : strip (work), shared (memory), fine (work.piece.fine_x), at_border (work.at_border),
        pitch (work.piece.to.pitch)
  {
    const SepReducePiece &piece = strip.piece;
    const SepPlane &layout = strip.plane.layout;
    const int n_columns = sep_range_length (strip.columns);
    /* Each channel has an equal part of the threads and of the groups. The luma of packed 4:2:2 has
     * the first two, and needs only half as many samples before its first output. */
    const int threads_each = sep_divide_up (n_columns * fine, SAMPLES);
    const bool is_422 = step_of (layout, 0) != step_of (layout, 1);
    const auto is_422_luma = [&] (int parity) {
      return step_of (layout, parity) < layout.n_channels;
    };

#pragma unroll
    for (int s = 0; s < SAMPLES; s++) {
      const int i = strip.needed (s);
      const int step = step_of (layout, s % 2);
      const int channel = i - column_of (i, step) * step;
      const int x = column_of (i, step) - (is_422_luma (s % 2) ? LEAD * fine : 0);
      const int slot = !is_422 ? channel : is_422_luma (s % 2) ? 0 : 2 + channel / 2;

      /* What is of no use goes to a gap between the groups, which is the thread's own. */
      places[s] = (i | x) < 0 ? threadIdx.x * GROUP_PITCH + SAMPLES
                              : (slot * (threads_each + LEAD) + (x >> 3)) * GROUP_PITCH + (x & 7);
    }
    in_order = layout.n_channels == 1 && fine >= 4;

    const int own_slot = threadIdx.x / threads_each;
    const int slot = is_422 && own_slot == 1 ? 0 : own_slot;
    const int group = threadIdx.x - slot * threads_each;
    const int luma = is_422_luma (1);
    const int channel = !is_422 ? slot : slot == 0 ? luma : 2 * slot - 3 - luma;
    const int each = is_422 && slot == 0 ? 2 : 1;
    const int first_reduced = group * SAMPLES >> __ffs (fine) - 1;

    from = (slot * (threads_each + LEAD) + group) * GROUP_PITCH;
    n_reduced = slot < layout.n_channels ? n_columns * each - first_reduced : 0;
    to = (float *) strip.launch.scratch +
        (piece.to.offset + channel * piece.to.size + (strip.rows.first - piece.rows.first) * pitch +
            (strip.columns.first - piece.columns.first) * each + first_reduced);
  }

  /* Takes a row of the first pass, for the pictures from `offset` on. The whole block calls it. */
  DEVICE void reduce (float (&sums)[SAMPLES], unsigned offset = 0) const
  {
    if (at_border)
      take_stand_ins (sums);
    else
      __syncthreads ();
    if (in_order) {
#pragma unroll
      for (int s = 0; s < SAMPLES; s += 4)
        *(float4 *) &shared.groups[places[s]] =
            make_float4 (sums[s], sums[s + 1], sums[s + 2], sums[s + 3]);
    } else {
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        shared.groups[places[s]] = sums[s];
    }
    __syncthreads ();
    if (n_reduced > 0)
      with_fine (fine, [&] (auto constant) { reduce_group<constant.value> (to + offset); });
  }

  DEVICE void next_row ()
  {
    to += pitch;
  }
};

using Sums = float[SEP_SUPPORT][SAMPLES];

/* The oldest sums drop out, and the others move up. */
DEVICE void
shift_sums (Sums &sums)
{
#pragma unroll
  for (int s = 0; s < SAMPLES; s++)
#pragma unroll
    for (int k = LEAD; k >= 0; k--)
      sums[k][s] = k > 0 ? sums[k - 1][s] : 0;
}

/* Adds a row to the sums of the reduced rows that it belongs to, those from LOW to HIGH. With
 * `first` it also starts the next sum, in no more instructions. */
template <int LOW = 0, int HIGH = LEAD>
DEVICE void
add_row (Sums &sums, bool first, const float (&taps)[SEP_SUPPORT], const float (&values)[SAMPLES])
{
#pragma unroll
  for (int s = 0; s < SAMPLES; s++)
#pragma unroll
    for (int k = HIGH; k >= LOW; k--)
      sums[k][s] = fmaf (taps[k], values[s], !first ? sums[k][s] : k > 0 ? sums[k - 1][s] : 0);
}

struct RowReader {
  const Strip &strip;
  const int i;
  const uint8_t *const column;
  const int step, height;

  DEVICE RowReader (const Strip &work, int first_sample)
      : strip (work), i (first_sample), column (work.input + i * work.launch.sample_bytes),
        step (work.input_step), height (work.field_height)
  {
  }

  DEVICE const uint8_t *address (int y) const
  {
    return column + (uint64_t) (unsigned) y * (unsigned) step;
  }

  /* Starts to copy ROWS rows into the thread's column of shared memory. Black has no weight, so any
   * row stands in for it. */
  template <int ROWS, typename Vector>
  DEVICE void fetch (int top, Vector *rows) const
  {
    const int lane_row = max (strip.source_row (top + lane_index () % ROWS), 0);

#pragma unroll
    for (int r = 0; r < ROWS; r++)
      __pipeline_memcpy_async (rows + r * SEP_REDUCE_THREADS,
          address (__shfl_sync (ALL_LANES, lane_row, r)), sizeof (Vector));
  }

  /* Asks the cache for the warp's part of 16 rows. Each lane takes one line of one of them. */
  DEVICE void prefetch_rows (int top) const
  {
    prefetch (column +
        (ptrdiff_t) sep_clamp (top + lane_index () % (SEP_WARP_SIZE / 2), 0, height - 1) * step);
  }

  template <typename Word>
  DEVICE void note_black (Shared &shared) const
  {
    const SepPlane &layout = strip.plane.layout;

#pragma unroll 1
    for (int s = 0; s < SAMPLES && strip.launch.border == SEP_BORDER_BLACK; s++) {
      const Word word = strip.piece.weights
          ? 0
          : layout.channels[channel_of (layout, i + s)].black << strip.plane.combine.shift;

      ((Word *) shared.blacks[threadIdx.x])[s] = word;
    }
  }

  template <typename Vector, int ROWS>
  DEVICE void read (int top, const Shared &shared, Vector (&rows)[ROWS]) const
  {
    if (top >= 0 && top + ROWS <= height) {
#pragma unroll
      for (int r = 0; r < ROWS; r++)
        rows[r] = Vector::stream_in (address (top + r));
      return;
    }

    /* Each lane looks up one row, which may take a division. */
    const int lane_row = strip.source_row (top + lane_index () % ROWS);

#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      const int row = __shfl_sync (ALL_LANES, lane_row, r);

      rows[r] =
          row < 0 ? Vector::load (shared.blacks[threadIdx.x]) : Vector::stream_in (address (row));
    }
  }
};

template <bool OWN_ALPHA, typename Word>
DEVICE void
convert (Words<Word, SAMPLES> words, int shift, bool alpha_first, float (&values)[SAMPLES])
{
  words.drop_low_bits (shift);
#pragma unroll
  for (int s = 0; s < SAMPLES; s++)
    values[s] = OWN_ALPHA ? words.level (s) : __uint_as_float (words.at (s));
#pragma unroll
  for (int s = 0; OWN_ALPHA && s < SAMPLES; s += 4) {
    const float alpha = alpha_first ? values[s] : values[s + 3];
    const float outer = values[s] * values[s + 3];

    values[s] = alpha_first ? alpha : outer;
    values[s + 1] *= alpha;
    values[s + 2] *= alpha;
    values[s + 3] = alpha_first ? outer : alpha;
  }
}

/* For levels that bring their weights along, or have none. The next FINE rows arrive in registers
 * while these are summed. */
template <typename Word, bool OWN_ALPHA, int FINE>
DEVICE void
walk_levels (const Strip &strip, const Shared &shared, const RowReader &reader, RowReducer &reducer)
{
  const int shift = strip.plane.combine.shift;
  const bool alpha_first = strip.launch.alpha_channel == 0;
  const SepRange reduced = strip.rows;
  Words<Word, SAMPLES> next[FINE];
  Sums sums = {};

  reader.read ((reduced.first - LEAD) * FINE, shared, next);

#pragma unroll 1
  for (int j = reduced.first - LEAD; j < reduced.end; j++) {
    Words<Word, SAMPLES> rows[FINE];

#pragma unroll
    for (int p = 0; p < FINE; p++)
      rows[p] = next[p];
    if (j + 1 < reduced.end)
      reader.read ((j + 1) * FINE, shared, next);

    const auto add_rows = [&] (auto low, auto high) {
#pragma unroll
      for (int p = 0; p < FINE; p++) {
        float values[SAMPLES];

        convert<OWN_ALPHA> (rows[p], shift, alpha_first, values);
        add_row<low.value, high.value> (
            sums, p == 0, strip.launch.pieces.reduce_taps[0][FINE + p], values);
      }
    };

    /* Half of what the first and the last two steps add belongs to other segments. At the largest
     * decimation those are a third of all. */
    if (FINE == SEP_MAX_FINE && !OWN_ALPHA && j < reduced.first - 1)
      add_rows (Constant<0> (), Constant<1> ());
    else if (FINE == SEP_MAX_FINE && !OWN_ALPHA && j >= reduced.end - 2)
      add_rows (Constant<2> (), Constant<LEAD> ());
    else
      add_rows (Constant<0> (), Constant<LEAD> ());
    if (j >= reduced.first) {
      reducer.reduce (sums[LEAD]);
      reducer.next_row ();
    }
  }
}

/* Sets the block up for walk (), which must wait for the input. */
template <typename Walk>
DEVICE void
run (const SepLaunch &launch, Walk walk)
{
  __shared__ Shared shared;
  const Assignment assigned = find_assignment (launch);
  const Strip strip (launch, launch.pieces.reduce[assigned.piece], assigned.block);
  const int last = (strip.first + strip.length - 1) & -SAMPLES;
  const int first_source = strip.at_border ? find_first_source (strip, shared) : 0;
  const RowReader reader (strip,
      strip.at_border ? (first_source + threadIdx.x * SAMPLES) %
              sep_round_up (strip.plane.layout.row_samples, SAMPLES)
                      : min (strip.start + (int) threadIdx.x * SAMPLES, last));

  /* The first rows travel while the rest is worked out. */
  reader.prefetch_rows ((strip.rows.first - LEAD) * strip.piece.fine_y);
  if (strip.at_border)
    note_stand_ins (strip, shared, first_source);
  sum_black_columns (strip, shared);

  RowReducer reducer (strip, shared);

  walk (strip, shared, reader, reducer);
  outlast_last_kernel ();
}

template <typename Word, bool OWN_ALPHA>
DEVICE void
run_levels (const SepLaunch &launch)
{
  run (launch,
      [&] (const Strip &strip, Shared &shared, const RowReader &reader, RowReducer &reducer) {
        reader.note_black<Word> (shared);
        wait_for_input (launch);
        with_fine (strip.piece.fine_y, [&] (auto fine) {
          walk_levels<Word, OWN_ALPHA, fine.value> (strip, shared, reader, reducer);
        });
      });
}

} // namespace reduce
