/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The last two passes of the multi-rate arithmetic within boxes, for all their sigmas at once. A
 * warp takes a tile of the output. For each group of boxes over the tile it expands that group's
 * small pictures, and lays the result over the input.
 *
 * The table and the input are complete before it starts. Only the small pictures are awaited, so a
 * tile without boxes is copied meanwhile. */
#pragma once

#include "cuda/convolve/kernels/composite_search.cuh"
#include "cuda/convolve/kernels/expand_combined.cuh"

namespace composite
{

/* A thread's samples in shared memory: the input at first, and the output in the end. */
template <typename Word>
class Canvas
{
  using Vector = Words<Word, SAMPLES>;

  const Tile &tile;
  Samples painted = 0;

public:
  static DEVICE Vector &row (int r)
  {
    __shared__ Vector rows[ROWS][THREADS];

    return rows[r][threadIdx.x];
  }

  DEVICE explicit Canvas (const Tile &own) : tile (own)
  {
    const uint8_t *from = tile.input_row (tile.top) + tile.i * sizeof (Word);

#pragma unroll
    for (int r = 0; r < ROWS; r++, from += tile.input_step)
      if (tile.valid >> r & 1)
        __pipeline_memcpy_async (&row (r), from, sizeof (Vector));
    __pipeline_commit ();

    /* One tile for each warp is too little to keep the memory busy. */
    const int later = tile.top + tile.launch.pieces.composite.wave_rows + lane_index () % ROWS;

    if (tile.valid && later < tile.field_height)
      prefetch (tile.input_row (later) + tile.i * sizeof (Word));
  }

  /* Comes before the rows are used. */
  DEVICE void begin (Samples samples)
  {
    painted |= samples;
    __pipeline_wait_prior (0);
  }

  DEVICE void paint (int r, Samples samples, Vector words) const
  {
    const uint32_t bytes = (samples >> r & FIRST_ROW) * UINT8_MAX;
    Vector blended = row (r);

#pragma unroll
    for (int p = 0; p < (int) sizeof (Word); p++) {
      const uint32_t mask =
          sizeof (Word) == 1 ? bytes : __byte_perm (bytes, 0, p ? 0x3322 : 0x1100);

      blended.parts[p] = (words.parts[p] & mask) | (blended.parts[p] & ~mask);
    }
    row (r) = blended;
  }

  DEVICE void store () const
  {
    const Samples samples = tile.launch.pieces.composite.copies ? tile.valid : painted;
    uint8_t *to = tile.output_row (tile.top) + tile.i * sizeof (Word);

    __pipeline_wait_prior (0);
    if (samples == ~Samples ()) {
#pragma unroll
      for (int r = 0; r < ROWS; r++, to += tile.output_step)
        row (r).stream_out (to);
      return;
    }
#pragma unroll 1
    for (int r = 0; r < ROWS && samples != 0; r++, to += tile.output_step)
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        if (samples >> (ROWS * s + r) & 1)
          ((Word *) to)[s] = row (r).at (s);
  }
};

/* Walks down a thread's samples, with the four coarse rows around it expanded in registers. Samples
 * just beside the layer's patch read the scratch beside its pictures, and get any result. */
template <int SIGNALS>
class Expander
{
  const float *const scratch;
  const float4 *const column_taps;
  const int coarse;
  const unsigned pitch, signal_size;
  unsigned places[SAMPLES]; /* of each sample's first coarse sample in the next coarse row */
  float4 row_taps[SAMPLES], next_taps;
  int phase;
  float rows[SEP_SUPPORT][SIGNALS][SAMPLES] = {};

  DEVICE void advance ()
  {
#pragma unroll
    for (int s = 0; s < SAMPLES; s++) {
#pragma unroll
      for (int signal = 0; signal < SIGNALS; signal++) {
        const float *near = scratch + (places[s] + signal * signal_size);
        const float4 taps = row_taps[s];

#pragma unroll
        for (int k = 0; k < SEP_SUPPORT - 1; k++)
          rows[k][signal][s] = rows[k + 1][signal][s];
        rows[SEP_SUPPORT - 1][signal][s] = fmaf (
            taps.w, near[3], fmaf (taps.z, near[2], fmaf (taps.y, near[1], taps.x * near[0])));
      }
      places[s] += pitch;
    }
  }

public:
  DEVICE Expander (const Tile &tile, const SepLayer &layer, int top)
      : scratch ((const float *) tile.launch.scratch),
        column_taps ((const float4 *) (tile.launch.table + layer.y.taps)), coarse (layer.y.coarse),
        pitch (layer.pitch), signal_size (tile.plane.layout.n_channels * layer.picture_size)
  {
    const int row = divide_by (top, layer.y.reciprocal);

    phase = top - row * coarse;
    next_taps = __ldg (column_taps + phase);
#pragma unroll
    for (int s = 0; s < SAMPLES; s++) {
      const SepLayerAxis &axis = layer.x[s % 2];
      const int channel = tile.i + s - tile.x (s) * step_of (tile.plane.layout, s % 2);
      const int column = divide_by (tile.x (s), axis.reciprocal);

      places[s] = layer.origins[s % 2] + channel * layer.picture_size + row * pitch + column;
      row_taps[s] = __ldg (
          (const float4 *) (tile.launch.table + axis.taps) + (tile.x (s) - column * axis.coarse));
    }
    wait_for_last_kernel ();
#pragma unroll
    for (int k = 0; k < SEP_SUPPORT; k++)
      advance ();
  }

  /* The next row. The first signal's chain begins with `start`. */
  DEVICE void next (float start, float (&sums)[SIGNALS][SAMPLES])
  {
    const float4 taps = next_taps;

    if (phase == coarse) {
      phase = 0;
      advance ();
    }
    phase++;
    next_taps = __ldg (column_taps + (phase < coarse ? phase : 0));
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

DEVICE const SepLayer &
get_layer (const Tile &tile, int group)
{
  const SepLaunch &launch = tile.launch;

  return ((const SepLayer *) (launch.table +
      launch.pieces.composite.layers))[sep_layer_index (group, tile.index, launch.n_patches)];
}

/* The layer's rows among the tile's, counted from its top. */
DEVICE SepRange
find_rows (const Tile &tile, const SepLayer &layer)
{
  return { max (layer.rows.first - tile.top, 0), min (layer.rows.end - tile.top, ROWS) };
}

DEVICE int
get_colour (const Tile &tile, int s)
{
  return tile.plane.combine.colour[channel_of (tile.plane.layout, tile.i + s)];
}

/* For a layer with nothing to combine. No level is out of range. */
template <typename Word>
DEVICE void
paint_plain (const Tile &tile, const Canvas<Word> &canvas, const SepLayer &layer, Samples samples)
{
  const SepRange rows = find_rows (tile, layer);
  const auto paint_row = [&] (int r, auto level) {
    auto words = Words<Word, SAMPLES>::pack (level);

    words.add_low_bits (tile.plane.combine.shift);
    canvas.paint (r, samples, words);
  };

  if (layer.n_signals == 0) {
#pragma unroll 1
    for (int r = rows.first; r < rows.end; r++)
      paint_row (r, [&] (int s) { return get_colour (tile, s); });
    return;
  }

  Expander<1> expander (tile, layer, tile.top + rows.first);

#pragma unroll 1
  for (int r = rows.first; r < rows.end; r++) {
    float raised[1][SAMPLES];

    expander.next (SEP_HALF, raised);
    paint_row (r, [&] (int s) {
      /* A sample that gets any result must not spill into its neighbour. */
      return expand::drop_fraction (raised[0][s]) &
          (sizeof (Word) == 1 ? ~0U : tile.plane.combine.max_level);
    });
  }
}

template <typename Word>
DEVICE void
combine_row (const Tile &tile, const Canvas<Word> &canvas, int r, Samples samples,
    const float (&levels)[SAMPLES])
{
  const SepCombine &combine = tile.plane.combine;
  const SepPlane &layout = tile.plane.layout;
  const bool hard_edges = tile.launch.pieces.composite.hard_edges;
  const auto input = canvas.row (r);

  if (hard_edges && sep_only_filters (&combine, &layout)) {
    canvas.paint (r, samples, input.pack ([&] (int s) {
      return expand::drop_fraction (fminf (levels[s], combine.max_level) + SEP_HALF)
          << combine.shift;
    }));
    return;
  }
  canvas.paint (r, samples, input.pack ([&] (int s) {
    const int channel = channel_of (layout, tile.i + s);
    float coverage = combine.channels >> channel & 1;

    if (!hard_edges)
      coverage *= sep_coverage (&combine, NearestSearch::get_distance (r, s),
          sep_mask_at (&tile.launch.cover.mask, tile.x (s), layout.channels[channel].width,
              tile.plane_row (tile.top + r), layout.height));
    return sep_combine (&combine, channel, input.at (s), levels[s], coverage);
  }));
}

template <int SIGNALS, typename Word>
DEVICE void
paint_filtered (
    const Tile &tile, const Canvas<Word> &canvas, const SepLayer &layer, Samples samples)
{
  const SepCombine &combine = tile.plane.combine;
  const SepRange rows = find_rows (tile, layer);
  const bool weighs = SIGNALS > 1 || layer.weights;
  Expander<SIGNALS> expander (tile, layer, tile.top + rows.first);

#pragma unroll 1
  for (int r = rows.first; r < rows.end; r++) {
    float sums[SIGNALS][SAMPLES], levels[SAMPLES];

    expander.next (weighs ? 0 : SEP_HALF, sums);
#pragma unroll
    for (int s = 0; s < SAMPLES; s++)
      levels[s] = sums[0][s] - SEP_HALF;
    if (weighs)
      expand::unweigh<false> (
          sums, tile.launch.alpha_channel == 0,
          [&] (int s) -> float {
            return combine.conceals ? get_colour (tile, s) : canvas.row (r).at (s) >> combine.shift;
          },
          levels);
    combine_row (tile, canvas, r, samples, levels);
  }
}

template <typename Word>
DEVICE void
paint_any (const Tile &tile, const Canvas<Word> &canvas, const SepLayer &layer, Samples samples)
{
  const SepRange rows = find_rows (tile, layer);
  float colours[SAMPLES];

  if (layer.n_signals > 1)
    return paint_filtered<2> (tile, canvas, layer, samples);
  if (layer.n_signals == 1)
    return paint_filtered<1> (tile, canvas, layer, samples);
#pragma unroll
  for (int s = 0; s < SAMPLES; s++)
    colours[s] = get_colour (tile, s);
#pragma unroll 1
  for (int r = rows.first; r < rows.end; r++)
    combine_row (tile, canvas, r, samples, colours);
}

/* Calls paint () for each claim that find () gives, if its group has a layer in this field. */
template <typename Word, typename Find, typename Paint>
DEVICE void
paint_claims (const Tile &tile, Canvas<Word> &canvas, Find find, Paint paint)
{
  allow_dependent_launch ();
  for (Claim claim; find (claim);) {
    const SepLayer &layer = get_layer (tile, claim.group);

    if (claim.samples != 0 && layer.rows.end > 0) {
      canvas.begin (claim.samples);
      paint (tile, canvas, layer, claim.samples);
    }
  }
  canvas.store ();
  outlast_last_kernel ();
}

template <typename Word>
DEVICE void
run_plain (const SepLaunch &launch)
{
  const Tile tile (launch, find_assignment (launch));
  Canvas<Word> canvas (tile);
  HardSearch search (tile);

  paint_claims (
      tile, canvas, [&] (Claim &claim) { return search.find (claim); },
      [] (auto &&...arguments) { paint_plain (arguments...); });
}

template <typename Word>
DEVICE void
run_any (const SepLaunch &launch)
{
  const bool hard_edges = launch.pieces.composite.hard_edges;
  const Tile tile (launch, find_assignment (launch));
  Canvas<Word> canvas (tile);
  HardSearch hard (tile);
  NearestSearch nearest (tile);

  if (!hard_edges)
    nearest.measure ();
  paint_claims (
      tile, canvas,
      [&] (Claim &claim) { return hard_edges ? hard.find (claim) : nearest.find (claim); },
      [] (auto &&...arguments) { paint_any (arguments...); });
}

} // namespace composite
