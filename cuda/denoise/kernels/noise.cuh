/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The statistics and estimate passes. */
#pragma once

#include "cuda/denoise/kernels/threads.cuh"
#include "filter/denoise/estimate.h"

static_assert (SEP_GROUP_SIZE == SEP_BLOCK, "A member of a group holds one line of a block");

/* The spare column spreads a row's readers over the banks. */
typedef float Transposer[SEP_BLOCK][SEP_BLOCK + 1];

/* Each member brings a column of the block, and goes on with a row. */
static DEVICE SepSpectrum
group_spectrum (float (&line)[SEP_BLOCK], Transposer &transposer, int member)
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
    spectrum.bands[band] = group_sum (spectrum.bands[band]);
  spectrum.level = group_sum (spectrum.level);
  return spectrum;
}

static DEVICE void
measure (const SepDenoiseField &field, Place place)
{
  __shared__ Transposer transposers[2][SEP_GROUPS];
  const SepDenoiseChannel &channel = field.channels[place.channel];
  const int group = threadIdx.x / SEP_GROUP_SIZE, member = threadIdx.x % SEP_GROUP_SIZE;
  const int index = place.column * SEP_GROUPS + group;
  const int n_stats = channel.stats_columns * channel.stats_rows;
  const SepOffset corner = sep_stats_corner (&channel, min (index, n_stats - 1));
  const SepOffset past = sep_stats_past (&field, &channel, corner);
  /* Without a last field, the differences are 0. */
  const uint16_t *last = field.has_last ? channel.last_samples : channel.samples;
  float block[SEP_BLOCK], difference[SEP_BLOCK], in_place = 0;

#pragma unroll
  for (int y = 0; y < SEP_BLOCK; y++) {
    block[y] = sep_stats_sample (&channel, channel.samples, corner.x + member, corner.y + y);
    difference[y] = block[y] - sep_stats_sample (&channel, last, past.x + member, past.y + y);

    const float step =
        block[y] - sep_stats_sample (&channel, last, corner.x + member, corner.y + y);

    in_place += step * step;
  }

  const SepStatsSums sums = { group_spectrum (block, transposers[0][group], member),
    group_spectrum (difference, transposers[1][group], member), group_sum (in_place) };

  if (index < n_stats && member == 0)
    channel.stats[index] = sep_stats_conclude (&field, &channel, corner, &sums);
}

/* Each member of a group takes a column of the patch. */
static DEVICE void
follow_track (const SepDenoiseField &field, Place place)
{
  static_assert (SEP_GROUP_SIZE == SEP_TRACK_SIDE);
  const SepDenoiseChannel &channel = field.channels[place.channel];
  const int member = threadIdx.x % SEP_GROUP_SIZE;
  const int index = place.column * SEP_GROUPS + threadIdx.x / SEP_GROUP_SIZE;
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
      moments[term][i] = group_sum (column.moments[term][i]);
  /* All have read the state before it is replaced. */
  __syncwarp ();
  if (exists && member == 0)
    sep_track_end (&channel, index, state, moments);
}

template <typename Words>
static DEVICE void
copy_together (Words *to, const Words *from)
{
  static_assert (sizeof (Words) / sizeof (int) <= SEP_MAX_STATS);

  if (threadIdx.x < sizeof (Words) / sizeof (int))
    reinterpret_cast<int *> (to)[threadIdx.x] = reinterpret_cast<const int *> (from)[threadIdx.x];
}

/* One thread block for a channel, a thread for each sampled block. The last also take a track. */
static DEVICE void
estimate (const SepDenoiseField &field, const SepDenoiseChannel &channel)
{
  __shared__ SepHistogram hist;
  __shared__ SepNoiseModel model;
  const int thread = threadIdx.x, track = SEP_MAX_STATS - 1 - thread;
  const bool has_stats = thread < channel.stats_columns * channel.stats_rows;
  const bool has_track = track < channel.track_columns * channel.track_rows;
  const SepBlockStats own = channel.stats[has_stats ? thread : 0];
  const SepTrackEstimate reading =
      has_track ? channel.tracks[track].state.reading : SepTrackEstimate{};

  for (unsigned i = thread; i < sizeof hist / sizeof (int); i += SEP_MAX_STATS)
    reinterpret_cast<int *> (&hist)[i] = 0;
  if (field.has_last)
    copy_together (&model, channel.model);
  __syncthreads ();
  if (has_stats)
    sep_histogram_survey (&hist, &channel, thread);
  __syncthreads ();
  if (thread == 0)
    sep_histogram_floor (&hist, &field, &channel, &model);
  __syncthreads ();
  if (has_stats)
    sep_histogram_count (&hist, &own);
  if (has_track)
    sep_histogram_count_track (&hist, &reading);
  __syncthreads ();
  if (thread <= SEP_TRACKS_ROW)
    sep_histogram_limit (&hist, &field, thread);
  __syncthreads ();
  if (has_stats)
    sep_histogram_add (&hist, &field, &model, &own);
  if (has_track)
    sep_histogram_add_track (&hist, &reading);
  __syncthreads ();
  if (thread < SEP_BRIGHTNESS_BINS)
    sep_histogram_level (&hist, &field, thread);
  __syncthreads ();
  if (thread == 0)
    sep_model_update (&field, &channel, &model, &hist);
  __syncthreads ();
  if (thread < SEP_BLOCK_AREA)
    sep_model_publish (&field, &channel, &model, thread);
  __syncthreads ();
  copy_together (channel.model, &model);
}
