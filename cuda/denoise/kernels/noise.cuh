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

/* Each member of a team takes a column of the patch. */
static DEVICE void
follow_track (const SepDenoiseField &field, Place place)
{
  static_assert (SEP_TEAM_SIZE == SEP_TRACK_SIDE);
  const SepDenoiseChannel &channel = field.channels[place.channel];
  const int member = threadIdx.x % SEP_TEAM_SIZE;
  const int index = place.column * SEP_TEAMS + threadIdx.x / SEP_TEAM_SIZE;
  const bool exists = index < channel.track_columns * channel.track_rows;
  SepTrackState state = {};
  SepTrackColumns column = {};
  SepMoments moments[SEP_TRACK_TERMS];

  if (exists) {
    state = sep_track_begin (&field, &channel, index);

    const uint16_t *samples = sep_track_samples (&channel, &state);
    SepTrack &track = channel.tracks[index];

    column.x = member;
#pragma unroll
    for (int y = 0; y < SEP_TRACK_SPAN; y++)
#pragma unroll
      for (int tap = 0; tap < SEP_TRACK_TAPS; tap++)
        column.window[y][tap] = samples[y * channel.pitch + 2 * member + tap] - *samples;
#pragma unroll
    for (int y = 0; y < SEP_TRACK_SIDE; y++) {
      column.first[y] = track.first[y][member];
      column.last[y] = track.last[y][member];
    }
    sep_track_compare (&state, *samples, &column);
#pragma unroll
    for (int y = 0; y < SEP_TRACK_SIDE; y++) {
      track.first[y][member] = column.first[y];
      track.last[y][member] = column.last[y];
    }
  }

#pragma unroll
  for (int term = 0; term < SEP_TRACK_TERMS; term++)
#pragma unroll
    for (int i = 0; i < SEP_MOMENTS; i++)
      moments[term][i] = team_sum (column.moments[term][i]);
  /* All have read the state before it is replaced. */
  __syncwarp ();
  if (exists && member == 0)
    sep_track_end (&channel, index, state, moments);
}

template <typename Words>
static DEVICE void
copy_together (Words *to, const Words *from)
{
  static_assert (sizeof (Words) / sizeof (int) <= SEP_MAX_PROBES);

  if (threadIdx.x < sizeof (Words) / sizeof (int))
    reinterpret_cast<int *> (to)[threadIdx.x] = reinterpret_cast<const int *> (from)[threadIdx.x];
}

/* One thread block for a channel, with a thread for each probe. The last ones also take a track. */
static DEVICE void
estimate (const SepDenoiseField &field, const SepDenoiseChannel &channel)
{
  __shared__ SepTally tally;
  __shared__ SepNoiseModel model;
  const int thread = threadIdx.x, track = SEP_MAX_PROBES - 1 - thread;
  const bool has_probe = thread < channel.probe_columns * channel.probe_rows;
  const bool has_track = track < channel.track_columns * channel.track_rows;
  const SepProbe own = channel.probes[has_probe ? thread : 0];
  const SepTrackReading reading =
      has_track ? channel.tracks[track].state.reading : SepTrackReading{};

  for (unsigned i = thread; i < sizeof tally / sizeof (int); i += SEP_MAX_PROBES)
    reinterpret_cast<int *> (&tally)[i] = 0;
  if (field.has_last)
    copy_together (&model, channel.model);
  __syncthreads ();
  if (has_probe)
    sep_tally_survey (&tally, &channel, thread);
  __syncthreads ();
  if (thread == 0)
    sep_tally_floor (&tally, &field, &channel, &model);
  __syncthreads ();
  if (has_probe)
    sep_tally_count (&tally, &own);
  if (has_track)
    sep_tally_count_track (&tally, &reading);
  __syncthreads ();
  if (thread <= SEP_TRACKS_ROW)
    sep_tally_limit (&tally, &field, thread);
  __syncthreads ();
  if (has_probe)
    sep_tally_add (&tally, &field, &model, &own);
  if (has_track)
    sep_tally_add_track (&tally, &reading);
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
