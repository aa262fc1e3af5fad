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
class Canvas
{
  template <typename Word>
  using Vector = Words<Word, SAMPLES>;

  const Tile &tile;
  const int bytes; /* of a sample */
  Samples painted = 0;

  static DEVICE void *memory ()
  {
    __shared__ Vector<uint16_t> rows[ROWS * THREADS];

    return rows;
  }

  template <typename Word>
  static DEVICE Vector<Word> &row (Word, int r)
  {
    return ((Vector<Word> *) memory ())[r * THREADS + threadIdx.x];
  }

public:
  DEVICE explicit Canvas (const Tile &own) : tile (own), bytes (own.launch.sample_bytes)
  {
    with_word (bytes, [&] (auto word) {
      const uint8_t *from = tile.input_row (tile.top) + tile.i * sizeof word;

#pragma unroll
      for (int r = 0; r < ROWS; r++, from += tile.input_step)
        if (tile.valid >> r & 1)
          __pipeline_memcpy_async (&row (word, r), from, SAMPLES * sizeof word);
    });
    __pipeline_commit ();

    /* One tile for each warp is too little to keep the memory busy. */
    const int later = tile.top + tile.launch.pieces.composite.wave_rows + lane_index () % ROWS;

    if (tile.valid && later < tile.field_height)
      prefetch (tile.input_row (later) + tile.i * bytes);
  }

  /* Comes before the rows are used. */
  DEVICE void begin (Samples samples)
  {
    painted |= samples;
    __pipeline_wait_prior (0);
  }

  DEVICE void read (int r, uint32_t (&words)[SAMPLES]) const
  {
    with_word (bytes, [&] (auto word) {
      const auto all = row (word, r);

#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        words[s] = all.at (s);
    });
  }

  /* From the low bytes of the words. */
  DEVICE void paint (int r, Samples samples, const uint32_t (&words)[SAMPLES]) const
  {
    const uint32_t chosen = (samples >> r & FIRST_ROW) * UINT8_MAX;

    with_word (bytes, [&] (auto word) {
      auto blended = row (word, r);
      const auto packed = blended.pack ([&] (int s) { return words[s]; });

#pragma unroll
      for (int p = 0; p < (int) sizeof word; p++) {
        const uint32_t mask =
            sizeof word == 1 ? chosen : __byte_perm (chosen, 0, p ? 0x3322 : 0x1100);

        blended.parts[p] = (packed.parts[p] & mask) | (blended.parts[p] & ~mask);
      }
      row (word, r) = blended;
    });
  }

  DEVICE void store () const
  {
    const Samples samples = tile.launch.pieces.composite.copies ? tile.valid : painted;
    uint8_t *to = tile.output_row (tile.top) + tile.i * bytes;

    __pipeline_wait_prior (0);
    with_word (bytes, [&] (auto word) {
      if (samples == ~Samples ()) {
#pragma unroll
        for (int r = 0; r < ROWS; r++, to += tile.output_step)
          row (word, r).stream_out (to);
        return;
      }
#pragma unroll 1
      for (int r = 0; r < ROWS && samples != 0; r++, to += tile.output_step)
#pragma unroll
        for (int s = 0; s < SAMPLES; s++)
          if (samples >> (ROWS * s + r) & 1)
            ((decltype (word) *) to)[s] = row (word, r).at (s);
    });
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
  unsigned places[SAMPLES] = {}; /* of each sample's first coarse sample in the next coarse row */
  float4 row_taps[SAMPLES] = {}, next_taps = {};
  int phase = 0;
  expand::CoarseRows<SAMPLES, SIGNALS> rows;

  DEVICE void advance ()
  {
#pragma unroll
    for (int signal = 0; signal < SIGNALS; signal++)
#pragma unroll
      for (int s = 0; s < SAMPLES; s++)
        rows.push (signal, s, row_taps[s], scratch + (places[s] + signal * signal_size));
    for (unsigned &place : places)
      place += pitch;
  }

public:
  DEVICE Expander (const Tile &tile, const SepLayer &layer, int top)
      : scratch ((const float *) tile.launch.scratch),
        column_taps ((const float4 *) (tile.launch.table + layer.y.taps)), coarse (layer.y.coarse),
        pitch (layer.pitch), signal_size (tile.plane.layout.n_channels * layer.picture_size)
  {
    if (SIGNALS == 1 && layer.n_signals == 0)
      return;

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

  /* The next row. */
  DEVICE void next (float start, float (&sums)[SIGNALS][SAMPLES])
  {
    const float4 taps = next_taps;

    if (phase == coarse) {
      phase = 0;
      advance ();
    }
    phase++;
    next_taps = __ldg (column_taps + (phase < coarse ? phase : 0));
    rows.sum (taps, start, sums);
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

/* For a layer with nothing to combine. Only stray high bits take a level out of range. */
DEVICE void
paint_plain (const Tile &tile, const Canvas &canvas, const SepLayer &layer, Samples samples)
{
  const SepRange rows = find_rows (tile, layer);
  const int shift = tile.plane.combine.shift;
  uint32_t words[SAMPLES];

  if (layer.n_signals == 0) {
#pragma unroll
    for (int s = 0; s < SAMPLES; s++)
      words[s] = get_colour (tile, s) << shift;
#pragma unroll 1
    for (int r = rows.first; r < rows.end; r++)
      canvas.paint (r, samples, words);
    return;
  }

  const float max_level = tile.plane.combine.max_level;
  Expander<1> expander (tile, layer, tile.top + rows.first);

#pragma unroll 1
  for (int r = rows.first; r < rows.end; r++) {
    float raised[1][SAMPLES];

    expander.next (SEP_HALF, raised);
#pragma unroll
    for (int s = 0; s < SAMPLES; s++)
      words[s] = expand::drop_fraction (fminf (raised[0][s], max_level)) << shift;
    canvas.paint (r, samples, words);
  }
}

/* Turns a row's input words into its output. */
DEVICE void
combine_row (const Tile &tile, int r, const float (&levels)[SAMPLES], uint32_t (&words)[SAMPLES])
{
  const SepCombine &combine = tile.plane.combine;
  const SepPlane &layout = tile.plane.layout;
  const SepMask &mask = tile.launch.cover.mask;
  const bool hard_edges = tile.launch.pieces.composite.hard_edges;

  if (hard_edges && sep_only_filters (&combine, &layout)) {
#pragma unroll
    for (int s = 0; s < SAMPLES; s++)
      words[s] = expand::drop_fraction (fminf (levels[s], combine.max_level) + SEP_HALF)
          << combine.shift;
    return;
  }
#pragma unroll
  for (int s = 0; s < SAMPLES; s++) {
    const int channel = channel_of (layout, tile.i + s);
    float coverage = combine.channels >> channel & 1;

    if (!hard_edges) {
      const float masked = !mask.data
          ? 0
          : sep_mask_at (&mask, unhoisted (tile.x (s)), layout.channels[channel].width,
                tile.plane_row (tile.top + r), layout.height);

      coverage *= sep_coverage (&combine, NearestSearch::get_distance (r, s), masked);
    }
    words[s] = sep_combine (&combine, channel, words[s], levels[s], coverage);
  }
}

/* One signal also serves a colour, which has none. */
template <int SIGNALS>
DEVICE void
paint_any (const Tile &tile, const Canvas &canvas, const SepLayer &layer, Samples samples)
{
  const SepCombine &combine = tile.plane.combine;
  const SepRange rows = find_rows (tile, layer);
  const bool filters = SIGNALS > 1 || layer.n_signals > 0;
  const bool weighs = SIGNALS > 1 || (filters && layer.weights);
  Expander<SIGNALS> expander (tile, layer, tile.top + rows.first);

#pragma unroll 1
  for (int r = rows.first; r < rows.end; r++) {
    float sums[SIGNALS][SAMPLES] = {}, levels[SAMPLES];
    uint32_t words[SAMPLES];

    canvas.read (r, words);
    if (filters)
      expander.next (weighs ? 0 : SEP_HALF, sums);
#pragma unroll
    for (int s = 0; s < SAMPLES; s++)
      levels[s] = filters ? sums[0][s] - SEP_HALF : get_colour (tile, s);
    if (weighs)
      expand::unweigh<false> (
          sums, tile.launch.alpha_channel == 0,
          [&] (int s) -> float {
            return combine.conceals ? get_colour (tile, s) : words[s] >> combine.shift;
          },
          levels);
    combine_row (tile, r, levels, words);
    canvas.paint (r, samples, words);
  }
}

/* Calls paint () for each claim that find () gives, if its group has a layer in this field. */
template <typename Find, typename Paint>
DEVICE void
paint_claims (const Tile &tile, Canvas &canvas, Find find, Paint paint)
{
  allow_dependent_launch ();
  for (Claim claim; find (claim);) {
    const SepLayer &layer = get_layer (tile, claim.group);

    if (claim.samples != 0 && layer.rows.end > 0) {
      canvas.begin (claim.samples);
      paint (layer, claim.samples);
    }
  }
  canvas.store ();
  outlast_last_kernel ();
}

DEVICE void
run_plain (const SepLaunch &launch)
{
  const Tile tile (launch, find_assignment (launch));
  Canvas canvas (tile);
  HardSearch search (tile);

  paint_claims (
      tile, canvas, [&] (Claim &claim) { return search.find (claim); },
      [&] (const SepLayer &layer, Samples samples) { paint_plain (tile, canvas, layer, samples); });
}

DEVICE void
run_any (const SepLaunch &launch)
{
  const bool hard_edges = launch.pieces.composite.hard_edges;
  const Tile tile (launch, find_assignment (launch));
  Canvas canvas (tile);
  HardSearch hard (tile);
  NearestSearch nearest (tile);

  if (!hard_edges)
    nearest.measure ();
  paint_claims (
      tile, canvas,
      [&] (Claim &claim) { return hard_edges ? hard.find (claim) : nearest.find (claim); },
      [&] (const SepLayer &layer, Samples samples) {
        if (layer.n_signals > 1)
          paint_any<2> (tile, canvas, layer, samples);
        else
          paint_any<1> (tile, canvas, layer, samples);
      });
}

} // namespace composite
