/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The steps of kalman.h and wiener.h, for a block that lies in one thread's registers. */
#pragma once

#include "cuda/denoise/kernels/threads.cuh"
#include "filter/denoise/kalman.h"
#include "filter/denoise/wiener.h"

typedef float Block[SEP_BLOCK_AREA];

/* `mean` comes in as the input. */
static DEVICE void
kalman_block (const SepBlockRule &rule, SepBlocks &blocks, Block &mean, const Block &difference)
{
  SepKalman kalman;

  sep_kalman_begin (&kalman);
  SEP_FOR_BLOCK (u, v)
    sep_kalman_count (&kalman, u, v, difference[v * SEP_BLOCK + u]);
  sep_kalman_weigh (&kalman, &rule, &blocks, difference);
  SEP_FOR_BLOCK (u, v) {
    const int i = v * SEP_BLOCK + u;

    mean[i] = sep_kalman_apply (&kalman, u, v, mean[i], difference[i]);
  }
  sep_kalman_end (&kalman, &rule, &blocks);
}

static DEVICE void
wiener_block (const SepBlockRule &rule, const SepBlocks &blocks, const Block &mean, Block &output)
{
  const auto energy = [&] (int u, int v) {
    return mean[v * SEP_BLOCK + u] * mean[v * SEP_BLOCK + u];
  };
  SepWiener wiener;
  float high = 0;

  SEP_FOR_BLOCK (u, v)
    if (!sep_is_low (u, v))
      high += energy (u, v);
  sep_wiener_begin (&wiener, &rule, &blocks, high);
  SEP_FOR_BLOCK (u, v) {
    const int i = v * SEP_BLOCK + u;

    output[i] = mean[i] * rule.colour[i];
    if (i > 0)
      output[i] *= sep_wiener_gain (&wiener, u, v, energy (u, v),
          energy (sep_neighbour_before (u, v), v) + energy (sep_neighbour_after (u), v),
          energy (u, sep_neighbour_before (v, u)) + energy (u, sep_neighbour_after (v)));
  }
}

/* Turns the input `now` into the new mean's whitened coefficients, and uses up `past`. */
static DEVICE void
begin_block (const SepBlockRule &rule, SepBlocks &blocks, Block &now, Block &past)
{
  SEP_FOR_BLOCK (u, v)
    past[v * SEP_BLOCK + u] -= now[v * SEP_BLOCK + u];
  sep_dct_forward (now);
  sep_dct_forward (past);
  SEP_FOR_BLOCK (u, v) {
    now[v * SEP_BLOCK + u] *= rule.whiten[v * SEP_BLOCK + u];
    past[v * SEP_BLOCK + u] *= rule.whiten[v * SEP_BLOCK + u];
  }

  kalman_block (rule, blocks, now, past);
}

/* Turns those coefficients into the samples of the mean and of the output. */
static DEVICE void
finish_block (const SepBlockRule &rule, const SepBlocks &blocks, Block &mean, Block &output)
{
  wiener_block (rule, blocks, mean, output);

  SEP_FOR_BLOCK (u, v)
    mean[v * SEP_BLOCK + u] *= rule.colour[v * SEP_BLOCK + u];
  sep_dct_inverse (mean);
  sep_dct_inverse (output);
}
