/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The statistics pass, with a block or a track's column in each lane of a vector. Included once per
 * instruction set. */
#pragma once

#include "filter/denoise/cpu/cells.h"
#include "filter/denoise/cpu/passes.h"
#include "filter/denoise/track.h"

typedef union {
  SepLanes all;
  float lane[SEP_N_LANES];
} Lanes;

/* For each row of SEP_N_LANES blocks, all their left cells and all their right cells. */
typedef uint16_t BlockWords[SEP_BLOCK][2][SEP_N_LANES * SEP_CELL];

static inline void
copy_block (BlockWords words, ptrdiff_t lane, const SepDenoiseChannel *channel,
    const uint16_t *samples, SepOffset corner)
{
  if (corner.x >= 0 && corner.x + SEP_BLOCK <= channel->width && corner.y >= 0 &&
      corner.y + SEP_BLOCK <= channel->height) {
    for (ptrdiff_t y = 0; y < SEP_BLOCK; y++) {
      const uint16_t *row = samples + (corner.y + y) * channel->pitch + corner.x;

      memcpy (&words[y][0][lane * SEP_CELL], row, SEP_CELL * sizeof *row);
      memcpy (&words[y][1][lane * SEP_CELL], row + SEP_CELL, SEP_CELL * sizeof *row);
    }
    return;
  }
  for (int y = 0; y < SEP_BLOCK; y++)
    for (int x = 0; x < SEP_BLOCK; x++)
      words[y][x / SEP_CELL][lane * SEP_CELL + x % SEP_CELL] =
          sep_stats_word (channel, samples, corner.x + x, corner.y + y);
}

/* Loads one block into each lane, column by column, which is the order of SepStatsSums. */
static void
load_blocks (SepLanes blocks[SEP_BLOCK_AREA], const SepDenoiseChannel *channel,
    const uint16_t *samples, const SepOffset corners[SEP_N_LANES])
{
  BlockWords words;

  for (int lane = 0; lane < SEP_N_LANES; lane++)
    copy_block (words, lane, channel, samples, corners[lane]);

  for (int y = 0; y < SEP_BLOCK; y++) {
    for (int half = 0; half < 2; half++) {
      float cells[SEP_N_LANES * SEP_CELL];
      SepLanes columns[SEP_CELL];

      for (int i = 0; i < SEP_N_LANES * SEP_CELL; i++)
        cells[i] = (float) words[y][half][i] * SEP_SAMPLE_UNIT;
      load_cells (columns, cells);
      for (int x = 0; x < SEP_CELL; x++)
        blocks[(half * SEP_CELL + x) * SEP_BLOCK + y] = columns[x];
    }
  }
}

/* Eight floats or vectors, in the order in which a GPU's group adds them. */
#define ADD_IN_PAIRS(at) \
  ((((at)[0] + (at)[1]) + ((at)[2] + (at)[3])) + (((at)[4] + (at)[5]) + ((at)[6] + (at)[7])))

/* Transforms the blocks. */
static void
measure_spectra (SepLanes blocks[SEP_BLOCK_AREA], SepSpectrum spectra[SEP_N_LANES])
{
  SepLanes lines[SEP_NOISE_BANDS][SEP_BLOCK] = { 0 };

  sep_dct_forward (blocks);
  SEP_FOR_BLOCK (u, v) {
    const int i = u * SEP_BLOCK + v;
    const SepLanes value = blocks[i] * sep_dct_scale (i);

    if (i > 0)
      lines[sep_noise_band (i)][v] += value * value;
  }
  for (int lane = 0; lane < SEP_N_LANES; lane++)
    for (int band = 0; band < SEP_NOISE_BANDS; band++)
      spectra[lane].bands[band] = (Lanes){ ADD_IN_PAIRS (lines[band]) }.lane[lane];
}

static void
measure_lanes (
    const SepDenoisePicture *picture, const SepDenoiseChannel *channel, int first, int count)
{
  const uint16_t *last_samples = picture->has_last ? channel->last_samples : channel->samples;
  SepLanes now[SEP_BLOCK_AREA], last[SEP_BLOCK_AREA], moved[SEP_BLOCK_AREA];
  SepOffset corners[SEP_N_LANES], pasts[SEP_N_LANES];
  SepSpectrum blocks[SEP_N_LANES], differences[SEP_N_LANES];
  SepLanes in_place[SEP_BLOCK] = { 0 }, levels[SEP_BLOCK] = { 0 };

  for (int lane = 0; lane < SEP_N_LANES; lane++) {
    corners[lane] = sep_stats_corner (channel, first + lane % count);
    pasts[lane] = sep_stats_past (picture, channel, corners[lane]);
  }
  load_blocks (now, channel, channel->samples, corners);
  load_blocks (last, channel, last_samples, corners);
  load_blocks (moved, channel, last_samples, pasts);
  for (int i = 0; i < SEP_BLOCK_AREA; i++) {
    in_place[i / SEP_BLOCK] += (now[i] - last[i]) * (now[i] - last[i]);
    levels[i / SEP_BLOCK] += now[i];
    moved[i] = now[i] - moved[i];
  }
  measure_spectra (now, blocks);
  measure_spectra (moved, differences);

  for (int lane = 0; lane < count; lane++) {
    float columns[SEP_BLOCK] = { 0 };

    if (sep_stats_has_past_level (picture, channel))
      for (int x = 0; x < SEP_BLOCK; x++)
        columns[x] = sep_stats_past_column (channel, pasts[lane], x);

    const SepStatsSums sums = { blocks[lane], differences[lane],
      (Lanes){ ADD_IN_PAIRS (in_place) }.lane[lane], (Lanes){ ADD_IN_PAIRS (levels) }.lane[lane],
      ADD_IN_PAIRS (columns) };

    channel->stats[first + lane] = sep_stats_conclude (picture, channel, corners[lane], &sums);
  }
}

static inline void
split_pairs (float *restrict even, float *restrict odd, const uint16_t *from, int base)
{
  for (ptrdiff_t x = 0; x < SEP_PATCH_SIZE; x++) {
    even[x] = (float) (from[2 * x] - base);
    odd[x] = (float) (from[2 * x + 1] - base);
  }
}

static void
follow_track (const SepDenoisePicture *picture, const SepDenoiseChannel *channel, int index)
{
  static const float positions[SEP_PATCH_SIZE] = { 0, 1, 2, 3, 4, 5, 6, 7 };
  const SepTrackState state = sep_track_begin (picture, channel, index);
  const uint16_t *samples = sep_track_samples (channel, &state);
  SepTrack *track = &channel->tracks[index];
  float phases[SEP_PATCH_FOOTPRINT][SEP_SPLINE_TAPS][SEP_PATCH_SIZE];
  float sums[SEP_N_TERMS][SEP_N_PRODUCTS][SEP_PATCH_SIZE];
  SepProducts products[SEP_N_TERMS];

  for (ptrdiff_t y = 0; y < SEP_PATCH_FOOTPRINT; y++)
    for (int tap = 0; tap < SEP_SPLINE_TAPS; tap += 2)
      split_pairs (
          phases[y][tap], phases[y][tap + 1], samples + y * channel->pitch + tap, *samples);

  for (int x = 0; x < SEP_PATCH_SIZE; x += SEP_N_LANES) {
    SepTrackColumns columns;

    columns.x = sep_lanes_load (&positions[x]);
    for (int y = 0; y < SEP_PATCH_FOOTPRINT; y++)
      for (int tap = 0; tap < SEP_SPLINE_TAPS; tap++)
        columns.window[y][tap] = sep_lanes_load (&phases[y][tap][x]);
    for (int y = 0; y < SEP_PATCH_SIZE; y++) {
      columns.first[y] = sep_lanes_load (&track->first[y][x]);
      columns.last[y] = sep_lanes_load (&track->last[y][x]);
      columns.mean[y] = sep_lanes_load (&track->mean[y][x]);
    }
    sep_track_compare (&state, *samples, &columns);
    for (int y = 0; y < SEP_PATCH_SIZE; y++) {
      sep_lanes_store (&track->first[y][x], columns.first[y]);
      sep_lanes_store (&track->last[y][x], columns.last[y]);
      sep_lanes_store (&track->mean[y][x], columns.mean[y]);
    }
    for (int term = 0; term < SEP_N_TERMS; term++)
      for (int i = 0; i < SEP_N_PRODUCTS; i++)
        sep_lanes_store (&sums[term][i][x], columns.products[term][i]);
  }

  for (int term = 0; term < SEP_N_TERMS; term++)
    for (int i = 0; i < SEP_N_PRODUCTS; i++)
      products[term][i] = ADD_IN_PAIRS (sums[term][i]);
  sep_track_end (channel, index, state, products);
}

static void
measure_channel (const SepDenoisePicture *picture, const SepDenoiseChannel *channel)
{
  const int n_stats = channel->stats_columns * channel->stats_rows;

  for (int first = 0; first < n_stats; first += SEP_N_LANES)
    measure_lanes (picture, channel, first, sep_clamp (n_stats - first, 1, SEP_N_LANES));
}

static void
follow_tracks (const SepDenoisePicture *picture, const SepDenoiseChannel *channel)
{
  for (int i = 0; i < channel->track_columns * channel->track_rows; i++)
    follow_track (picture, channel, i);
}
