/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The probe pass, with one block in each lane of a vector. Included once per instruction set. */
#pragma once

#include "filter/cpu/denoise/passes.h"

typedef union {
  SepLanes vectors[SEP_BLOCK_AREA];
  float lanes[SEP_BLOCK_AREA][SEP_N_LANES];
} ProbeBlocks;

static void
load_probe (const SepDenoiseChannel *channel, const uint16_t *samples, SepOffset corner,
    float block[SEP_BLOCK_AREA])
{
  SEP_FOR_BLOCK (x, y)
    block[y * SEP_BLOCK + x] = sep_probe_sample (channel, samples, corner.x + x, corner.y + y);
}

static SepSpectrum
get_spectrum (const ProbeBlocks *transformed, int lane)
{
  SepSpectrum spectrum = { 0 };

  SEP_FOR_BLOCK (u, v) {
    const int i = v * SEP_BLOCK + u;
    const float value = transformed->lanes[i][lane] * sep_dct_scale (i);

    *(i > 0 ? &spectrum.bands[sep_noise_band (i)] : &spectrum.level) += value * value;
  }
  return spectrum;
}

static void
probe_row (const SepDenoiseField *field, const SepDenoiseChannel *channel, int row)
{
  const int end = (row + 1) * channel->probe_columns;

  for (int first = row * channel->probe_columns; first < end; first += SEP_N_LANES) {
    const int count = sep_clamp (end - first, 1, SEP_N_LANES);
    ProbeBlocks blocks = { 0 }, differences = { 0 };
    float flicker[SEP_N_LANES] = { 0 };

    for (int lane = 0; lane < count; lane++) {
      const SepOffset corner = sep_probe_corner (channel, first + lane);
      float now[SEP_BLOCK_AREA], last[SEP_BLOCK_AREA], moved[SEP_BLOCK_AREA];

      load_probe (channel, channel->samples, corner, now);
      for (int i = 0; i < SEP_BLOCK_AREA; i++)
        blocks.lanes[i][lane] = now[i];
      if (!field->has_last)
        continue;

      load_probe (channel, channel->last_samples, corner, last);
      load_probe (channel, channel->last_samples, sep_probe_past (field, channel, corner), moved);
      for (int i = 0; i < SEP_BLOCK_AREA; i++) {
        flicker[lane] += (now[i] - last[i]) * (now[i] - last[i]);
        differences.lanes[i][lane] = now[i] - moved[i];
      }
    }

    sep_dct_forward (blocks.vectors);
    sep_dct_forward (differences.vectors);
    for (int lane = 0; lane < count; lane++) {
      const SepProbeSums sums = { get_spectrum (&blocks, lane), get_spectrum (&differences, lane),
        flicker[lane] };

      channel->probes[first + lane] =
          sep_probe_conclude (field, channel, sep_probe_corner (channel, first + lane), &sums);
    }
  }
}
