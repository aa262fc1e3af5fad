/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The probe and estimate passes. */
#pragma once

#include "cuda/denoise/kernels/threads.cuh"
#include "filter/denoise/estimate.h"

static_assert (SEP_TEAM_SIZE == SEP_BLOCK, "A member of a team holds one line of a block");

/* The spare column spreads a row's readers over the banks. */
typedef float Transposer[SEP_BLOCK][SEP_BLOCK + 1];

/* Each member brings a column of the block, and goes on with a row. */
static DEVICE SepSpectrum
team_spectrum (float (&line)[SEP_BLOCK], Transposer &transposer, int member)
{
  SepSpectrum spectrum = {};

  sep_dct_forward_line (line, 1);
#pragma unroll
  for (int v = 0; v < SEP_BLOCK; v++)
    transposer[v][member] = line[v];
  __syncwarp ();
#pragma unroll
  for (int x = 0; x < SEP_BLOCK; x++)
    line[x] = transposer[member][x];
  sep_dct_forward_line (line, 1);

#pragma unroll
  for (int u = 0; u < SEP_BLOCK; u++) {
    const int i = member * SEP_BLOCK + u;
    const float value = line[u] * sep_dct_scale (i);

    spectrum.level += i == 0 ? value * value : 0;
#pragma unroll
    for (int band = 0; band < SEP_NOISE_BANDS; band++)
      spectrum.bands[band] += i > 0 && sep_noise_band (i) == band ? value * value : 0;
  }
#pragma unroll
  for (int band = 0; band < SEP_NOISE_BANDS; band++)
    spectrum.bands[band] = team_sum (spectrum.bands[band]);
  spectrum.level = team_sum (spectrum.level);
  return spectrum;
}

static DEVICE void
probe (const SepDenoiseField &field, Place place)
{
  __shared__ Transposer transposers[2][SEP_TEAMS];
  const SepDenoiseChannel &channel = field.channels[place.channel];
  const int team = threadIdx.x / SEP_TEAM_SIZE, member = threadIdx.x % SEP_TEAM_SIZE;
  const int index = place.column * SEP_TEAMS + team;
  const int n_probes = channel.probe_columns * channel.probe_rows;
  const SepOffset corner = sep_probe_corner (&channel, min (index, n_probes - 1));
  const SepOffset past = sep_probe_past (&field, &channel, corner);
  /* Without a last field, the differences are 0. */
  const uint16_t *last = field.has_last ? channel.last_samples : channel.samples;
  float block[SEP_BLOCK], difference[SEP_BLOCK], flicker = 0;

#pragma unroll
  for (int y = 0; y < SEP_BLOCK; y++) {
    block[y] = sep_probe_sample (&channel, channel.samples, corner.x + member, corner.y + y);
    difference[y] = block[y] - sep_probe_sample (&channel, last, past.x + member, past.y + y);

    const float step =
        block[y] - sep_probe_sample (&channel, last, corner.x + member, corner.y + y);

    flicker += step * step;
  }

  const SepProbeSums sums = { team_spectrum (block, transposers[0][team], member),
    team_spectrum (difference, transposers[1][team], member), team_sum (flicker) };

  if (index < n_probes && member == 0)
    channel.probes[index] = sep_probe_conclude (&field, &channel, corner, &sums);
}

template <typename Words>
static DEVICE void
copy_together (Words *to, const Words *from)
{
  static_assert (sizeof (Words) / sizeof (int) <= SEP_MAX_PROBES);

  if (threadIdx.x < sizeof (Words) / sizeof (int))
    reinterpret_cast<int *> (to)[threadIdx.x] = reinterpret_cast<const int *> (from)[threadIdx.x];
}

/* One thread block for a channel, with a thread for each probe. */
static DEVICE void
estimate (const SepDenoiseField &field, const SepDenoiseChannel &channel)
{
  static_assert (sizeof (SepTally) / sizeof (int) <= SEP_MAX_PROBES);
  __shared__ SepTally tally;
  __shared__ SepNoiseModel model;
  const int thread = threadIdx.x;
  const bool has_probe = thread < channel.probe_columns * channel.probe_rows;
  const SepProbe own = channel.probes[has_probe ? thread : 0];

  if (thread < int (sizeof tally / sizeof (int)))
    reinterpret_cast<int *> (&tally)[thread] = 0;
  if (field.has_last)
    copy_together (&model, channel.model);
  __syncthreads ();
  if (has_probe)
    sep_tally_count (&tally, &own);
  __syncthreads ();
  if (thread <= SEP_ALL_BINS)
    sep_tally_limit (&tally, &field, thread);
  __syncthreads ();
  if (has_probe)
    sep_tally_add (&tally, &field, &model, &own);
  __syncthreads ();
  if (thread < SEP_BRIGHTNESS_BINS)
    sep_tally_level (&tally, &field, thread);
  __syncthreads ();
  if (thread == 0)
    sep_model_update (&field, &channel, &model, &tally);
  __syncthreads ();
  if (thread < SEP_BLOCK_AREA)
    sep_model_publish (&field, &channel, &model, thread);
  __syncthreads ();
  copy_together (channel.model, &model);
}
