/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The probe pass, with one block in each lane of a vector. Included once per instruction set. */
#pragma once

#include "filter/denoise/cpu/passes.h"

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

static inline SepLanes
add_in_pairs (const SepLanes lines[SEP_BLOCK])
{
  return ((lines[0] + lines[1]) + (lines[2] + lines[3])) +
      ((lines[4] + lines[5]) + (lines[6] + lines[7]));
}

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
      spectra[lane].bands[band] = (Lanes){ add_in_pairs (lines[band]) }.lane[lane];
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
      (Lanes){ add_in_pairs (flicker) }.lane[lane] };

    channel->probes[first + lane] = sep_probe_conclude (field, channel, corners[lane], &sums);
  }
}

static void
probe_channel (const SepDenoiseField *field, const SepDenoiseChannel *channel)
{
  const int n_probes = channel->probe_columns * channel->probe_rows;

  for (int first = 0; first < n_probes; first += SEP_N_LANES)
    probe_lanes (field, channel, first, sep_clamp (n_probes - first, 1, SEP_N_LANES));
}
