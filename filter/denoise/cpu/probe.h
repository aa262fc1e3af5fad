/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The probe pass, with a block or a track's column in each lane of a vector. Included once per
 * instruction set. */
#pragma once

#include "filter/denoise/cpu/passes.h"
#include "filter/denoise/track.h"

typedef union {
  SepLanes all;
  float lane[SEP_N_LANES];
} Lanes;

/* Blocks lie column by column, which is the order of SepProbeSums. */
typedef union {
  SepLanes all[SEP_BLOCK_AREA];
  float lane[SEP_BLOCK_AREA][SEP_N_LANES];
} Probes;

static void
load_probe (Probes *probes, int lane, const SepDenoiseChannel *channel, const uint16_t *samples,
    SepOffset corner)
{
  if (corner.x >= 0 && corner.x + SEP_BLOCK <= channel->width && corner.y >= 0 &&
      corner.y + SEP_BLOCK <= channel->height) {
    const uint16_t *first = samples + (ptrdiff_t) corner.y * channel->pitch + corner.x;

    SEP_FOR_BLOCK (x, y)
      probes->lane[x * SEP_BLOCK + y][lane] = first[y * channel->pitch + x] * SEP_SAMPLE_UNIT;
    return;
  }
  for (int y = 0; y < SEP_BLOCK; y++)
    for (int x = 0; x < SEP_BLOCK; x++)
      probes->lane[x * SEP_BLOCK + y][lane] =
          sep_probe_sample (channel, samples, corner.x + x, corner.y + y);
}

/* Eight floats or vectors, in the order in which a GPU's team adds them. */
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

    blocks[i] = value * value;
    if (i > 0)
      lines[sep_noise_band (i)][v] += blocks[i];
  }
  for (int lane = 0; lane < SEP_N_LANES; lane++) {
    spectra[lane].level = (Lanes){ blocks[0] }.lane[lane];
    for (int band = 0; band < SEP_NOISE_BANDS; band++)
      spectra[lane].bands[band] = (Lanes){ ADD_IN_PAIRS (lines[band]) }.lane[lane];
  }
}

static void
probe_lanes (const SepDenoiseField *field, const SepDenoiseChannel *channel, int first, int count)
{
  const uint16_t *last_samples = field->has_last ? channel->last_samples : channel->samples;
  Probes now, last, moved;
  SepOffset corners[SEP_N_LANES];
  SepSpectrum blocks[SEP_N_LANES], differences[SEP_N_LANES];
  SepLanes flicker[SEP_BLOCK] = { 0 };

  for (int lane = 0; lane < SEP_N_LANES; lane++) {
    corners[lane] = sep_probe_corner (channel, first + lane % count);
    load_probe (&now, lane, channel, channel->samples, corners[lane]);
    load_probe (&last, lane, channel, last_samples, corners[lane]);
    load_probe (
        &moved, lane, channel, last_samples, sep_probe_past (field, channel, corners[lane]));
  }
  for (int i = 0; i < SEP_BLOCK_AREA; i++) {
    flicker[i / SEP_BLOCK] += (now.all[i] - last.all[i]) * (now.all[i] - last.all[i]);
    moved.all[i] = now.all[i] - moved.all[i];
  }
  measure_spectra (now.all, blocks);
  measure_spectra (moved.all, differences);

  for (int lane = 0; lane < count; lane++) {
    const SepProbeSums sums = { blocks[lane], differences[lane],
      (Lanes){ ADD_IN_PAIRS (flicker) }.lane[lane] };

    channel->probes[first + lane] = sep_probe_conclude (field, channel, corners[lane], &sums);
  }
}

static inline void
split_pairs (float *restrict even, float *restrict odd, const uint16_t *from, int base)
{
  for (ptrdiff_t x = 0; x < SEP_TRACK_SIDE; x++) {
    even[x] = (float) (from[2 * x] - base);
    odd[x] = (float) (from[2 * x + 1] - base);
  }
}

static void
follow_track (const SepDenoiseField *field, const SepDenoiseChannel *channel, int index)
{
  static const float positions[SEP_TRACK_SIDE] = { 0, 1, 2, 3, 4, 5, 6, 7 };
  const SepTrackState state = sep_track_begin (field, channel, index);
  const uint16_t *samples = sep_track_samples (channel, &state);
  SepTrack *track = &channel->tracks[index];
  float phases[SEP_TRACK_SPAN][SEP_TRACK_TAPS][SEP_TRACK_SIDE];
  float sums[SEP_TRACK_TERMS][SEP_MOMENTS][SEP_TRACK_SIDE];
  SepMoments moments[SEP_TRACK_TERMS];

  for (ptrdiff_t y = 0; y < SEP_TRACK_SPAN; y++)
    for (int tap = 0; tap < SEP_TRACK_TAPS; tap += 2)
      split_pairs (
          phases[y][tap], phases[y][tap + 1], samples + y * channel->pitch + tap, *samples);

  for (int x = 0; x < SEP_TRACK_SIDE; x += SEP_N_LANES) {
    SepTrackColumns columns;

    columns.x = sep_lanes_load (&positions[x]);
    for (int y = 0; y < SEP_TRACK_SPAN; y++)
      for (int tap = 0; tap < SEP_TRACK_TAPS; tap++)
        columns.window[y][tap] = sep_lanes_load (&phases[y][tap][x]);
    for (int y = 0; y < SEP_TRACK_SIDE; y++) {
      columns.first[y] = sep_lanes_load (&track->first[y][x]);
      columns.last[y] = sep_lanes_load (&track->last[y][x]);
    }
    sep_track_compare (&state, *samples, &columns);
    for (int y = 0; y < SEP_TRACK_SIDE; y++) {
      sep_lanes_store (&track->first[y][x], columns.first[y]);
      sep_lanes_store (&track->last[y][x], columns.last[y]);
    }
    for (int term = 0; term < SEP_TRACK_TERMS; term++)
      for (int i = 0; i < SEP_MOMENTS; i++)
        sep_lanes_store (&sums[term][i][x], columns.moments[term][i]);
  }

  for (int term = 0; term < SEP_TRACK_TERMS; term++)
    for (int i = 0; i < SEP_MOMENTS; i++)
      moments[term][i] = ADD_IN_PAIRS (sums[term][i]);
  sep_track_end (channel, index, state, moments);
}

static void
probe_channel (const SepDenoiseField *field, const SepDenoiseChannel *channel)
{
  const int n_probes = channel->probe_columns * channel->probe_rows;

  for (int first = 0; first < n_probes; first += SEP_N_LANES)
    probe_lanes (field, channel, first, sep_clamp (n_probes - first, 1, SEP_N_LANES));
}

static void
follow_tracks (const SepDenoiseField *field, const SepDenoiseChannel *channel)
{
  for (int i = 0; i < channel->track_columns * channel->track_rows; i++)
    follow_track (field, channel, i);
}
