/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The statistics and estimate passes. */
#pragma once

#include "cuda/denoise/kernels/threads.cuh"
#include "cuda/kernels/launch_bounds.cuh"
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

#pragma unroll
    for (int band = 0; band < SEP_NOISE_BANDS; band++)
      spectrum.bands[band] += i > 0 && sep_noise_band (i) == band ? value * value : 0;
  }
#pragma unroll
  for (int band = 0; band < SEP_NOISE_BANDS; band++)
    spectrum.bands[band] = group_sum (spectrum.bands[band]);

  return spectrum;
}

static DEVICE void
measure (const SepDenoisePicture &picture, Place place)
{
  __shared__ Transposer transposers[2][SEP_GROUPS];
  const SepDenoiseChannel &channel = picture.channels[place.channel];
  const int group = threadIdx.x / SEP_GROUP_SIZE, member = threadIdx.x % SEP_GROUP_SIZE;
  const int index = place.column * SEP_GROUPS + group;
  const int n_stats = channel.stats_columns * channel.stats_rows;
  const SepOffset corner = sep_stats_corner (&channel, min (index, n_stats - 1));
  const SepOffset past = sep_stats_past (&picture, &channel, corner);
  /* Without a last frame, the differences are 0. */
  const uint16_t *last = picture.has_last ? channel.last_samples : channel.samples;
  float block[SEP_BLOCK], difference[SEP_BLOCK], in_place = 0, level = 0;
  const float past_level = sep_stats_has_past_level (&picture, &channel)
      ? sep_stats_past_column (&channel, past, member)
      : 0;

#pragma unroll
  for (int y = 0; y < SEP_BLOCK; y++) {
    block[y] = sep_stats_sample (&channel, channel.samples, corner.x + member, corner.y + y);
    difference[y] = block[y] - sep_stats_sample (&channel, last, past.x + member, past.y + y);

    const float step =
        block[y] - sep_stats_sample (&channel, last, corner.x + member, corner.y + y);

    in_place += step * step;
    level += block[y];
  }

  const SepStatsSums sums = { group_spectrum (block, transposers[0][group], member),
    group_spectrum (difference, transposers[1][group], member), group_sum (in_place),
    group_sum (level), group_sum (past_level) };

  if (index < n_stats && member == 0)
    channel.stats[index] = sep_stats_conclude (&picture, &channel, corner, &sums);
}

/* Each member of a group takes a column of the patch. */
static DEVICE void
follow_track (const SepDenoisePicture &picture, Place place)
{
  static_assert (SEP_GROUP_SIZE == SEP_PATCH_SIZE);
  const SepDenoiseChannel &channel = picture.channels[place.channel];
  const int member = threadIdx.x % SEP_GROUP_SIZE;
  const int index = place.column * SEP_GROUPS + threadIdx.x / SEP_GROUP_SIZE;
  const bool exists = index < channel.track_columns * channel.track_rows;
  SepTrackState state = {};
  SepTrackColumns column = {};
  SepProducts products[SEP_N_TERMS];

  if (exists) {
    state = sep_track_begin (&picture, &channel, index);

    const uint16_t *samples = sep_track_samples (&channel, &state);
    SepTrack &track = channel.tracks[index];

    column.x = member;
#pragma unroll
    for (int y = 0; y < SEP_PATCH_FOOTPRINT; y++)
#pragma unroll
      for (int tap = 0; tap < SEP_SPLINE_TAPS; tap++)
        column.window[y][tap] = samples[y * channel.pitch + 2 * member + tap] - *samples;
#pragma unroll
    for (int y = 0; y < SEP_PATCH_SIZE; y++) {
      column.first[y] = track.first[y][member];
      column.last[y] = track.last[y][member];
      column.mean[y] = track.mean[y][member];
    }
    sep_track_compare (&state, *samples, &column);
#pragma unroll
    for (int y = 0; y < SEP_PATCH_SIZE; y++) {
      track.first[y][member] = column.first[y];
      track.last[y][member] = column.last[y];
      track.mean[y][member] = column.mean[y];
    }
  }

#pragma unroll
  for (int term = 0; term < SEP_N_TERMS; term++)
#pragma unroll
    for (int i = 0; i < SEP_N_PRODUCTS; i++)
      products[term][i] = group_sum (column.products[term][i]);
  /* Every member has read the track's state before member 0 replaces it. */
  __syncwarp ();
  if (exists && member == 0)
    sep_track_end (&channel, index, state, products);
}

template <typename Words>
static DEVICE void
copy_together (Words *to, const Words *from)
{
  static_assert (sizeof (Words) / sizeof (int) <= SEP_MAX_STATS);

  const unsigned word = unhoisted (threadIdx.x);

  if (word < sizeof (Words) / sizeof (int))
    reinterpret_cast<int *> (to)[word] = reinterpret_cast<const int *> (from)[word];
}

template <typename Words>
static DEVICE void
clear_together (Words *words)
{
  for (unsigned i = threadIdx.x; i < sizeof (Words) / sizeof (int); i += SEP_MAX_STATS)
    reinterpret_cast<int *> (words)[i] = 0;
}

static DEVICE int
warp_sum (int value)
{
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync (ALL_LANES, value);
#else
  for (int distance = 1; distance < warpSize; distance *= 2)
    value += __shfl_xor_sync (ALL_LANES, value, distance);
  return value;
#endif
}

static DEVICE SepLightSums
warp_sum (SepLightSums own)
{
  return { warp_sum (own.w), warp_sum (own.wx), warp_sum (own.wr), warp_sum (own.wxx),
    warp_sum (own.wxr), warp_sum (own.wrr) };
}

/* One thread block for a channel, and one warp for each row of sampled blocks. The last threads
 * also take a track.
 *
 * The filter waits for this pass, whose time is all latency. So the histogram's steps run beside
 * the first steps of the light's fit, with their serial parts in another warp. */
static DEVICE void
estimate (const SepDenoisePicture &picture, const SepDenoiseChannel &channel)
{
  static_assert (SEP_STATS_GRID == 32 && SEP_LIGHT_ROUNDS >= 1);
  __shared__ SepLightFit fit;
  __shared__ SepLightSums rows[SEP_STATS_GRID];
  __shared__ SepHistogram hist;
  __shared__ SepNoiseModel model;
  const int thread = threadIdx.x, warp = thread / SEP_STATS_GRID, lane = thread % SEP_STATS_GRID;
  const int index = warp * channel.stats_columns + lane, track = SEP_MAX_STATS - 1 - thread;
  const bool has_stats = lane < channel.stats_columns && warp < channel.stats_rows;
  const bool has_track = track < channel.track_columns * channel.track_rows;
  const SepBlockStats own = channel.stats[has_stats ? index : 0];
  const SepTrackEstimate tracked =
      has_track ? channel.tracks[track].state.estimate : SepTrackEstimate{};

  clear_together (&fit);
  clear_together (&hist);
  if (picture.has_last)
    copy_together (&model, channel.model);
  __syncthreads ();
  if (has_stats)
    sep_histogram_survey (&hist, &channel, index);

  const SepGuideScale guide = sep_guide_scale (&picture, &model);

#pragma unroll 1
  for (int round = 0;; round++) {
    if (has_stats)
      sep_light_count (&fit, round, &own);
    if (round == 1 && has_stats)
      sep_histogram_add (&hist, &picture, &model, &own);
    if (round == 1 && has_track)
      sep_histogram_add_track (&hist, &tracked);
    __syncthreads ();
    if (thread == 0)
      sep_light_median (&fit, round);
    if (round == SEP_LIGHT_ROUNDS)
      break;
    if (round == 0 && warp == 1 && lane == 0)
      sep_histogram_least_energy (&hist, &picture, &channel, &model);
    __syncthreads ();

    const SepLightSums row =
        warp_sum (has_stats ? sep_light_terms (&fit, &own, guide) : SepLightSums{});

    if (lane == 0)
      rows[warp] = row;
    if (round == 0 && has_stats)
      sep_histogram_count (&hist, &own);
    if (round == 0 && has_track)
      sep_histogram_count_track (&hist, &tracked);
    __syncthreads ();
    if (warp == 0) {
      const SepLightSums all = warp_sum (rows[lane]);

      if (lane < channel.stats_rows)
        sep_light_solve (&fit, lane, rows[lane], all, guide);
    } else if (round == 0 && warp == 1 && lane <= SEP_TRACKS_ROW) {
      sep_histogram_limit (&hist, &picture, lane);
    }
    __syncthreads ();
  }

  copy_together (&model.light, &fit.light);
  if (thread == 0) {
    sep_model_relight (&picture, &channel, &model, &fit);
    sep_model_update (&picture, &channel, &model, &hist);
  }
  __syncthreads ();
  if (thread < SEP_BLOCK_AREA)
    sep_model_publish (&picture, &channel, &model, thread);
  __syncthreads ();
  copy_together (channel.model, &model);
}
