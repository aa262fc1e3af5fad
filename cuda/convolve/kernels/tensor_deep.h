/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The geometry of the tensor kernels for deep samples. Their dynamic shared memory holds both
 * passes' taps, a list of the samples beyond the picture, and two pipeline stages of input. */
#pragma once

#include "cuda/convolve/kernels/launch.h"

/* One byte of each tap in a K step, as the lanes of a warp hold them for a matrix product. */
#define SEP_DEEP_FRAGMENT_BYTES (SEP_TENSOR_TILE * SEP_TENSOR_K)

#define SEP_DEEP_MAX_K_STEPS 6

/* By the bytes of a tap, and the largest radius. Small radii leave registers for more blocks. */
enum {
  SEP_DEEP_2_RADIUS_8,
  SEP_DEEP_2_RADIUS_24,
  SEP_DEEP_2_RADIUS_40,
  SEP_DEEP_3_RADIUS_8,
  SEP_DEEP_3_RADIUS_8_PACKED, /* four channels */
  SEP_DEEP_3_RADIUS_24,
  SEP_DEEP_3_RADIUS_88,
};

SEP_CONSTEXPR int
sep_deep_kernel_bytes (int kernel)
{
  return kernel < SEP_DEEP_3_RADIUS_8 ? 2 : 3;
}

/* Whether a kernel has code for so many K steps. Those with fewer than its most are for subsampled
 * planes, which then share a launch with the first. */
SEP_CONSTEXPR int
sep_deep_has_code (int kernel, int n_channels, int k_steps)
{
  switch (kernel) {
    case SEP_DEEP_2_RADIUS_8:
    case SEP_DEEP_3_RADIUS_8:
      return n_channels < 4 && k_steps == 1;
    case SEP_DEEP_2_RADIUS_24:
    case SEP_DEEP_3_RADIUS_24:
      return n_channels < 4 && k_steps == 2;
    case SEP_DEEP_2_RADIUS_40:
      return n_channels < 4 && (k_steps == 2 || k_steps == 3);
    case SEP_DEEP_3_RADIUS_8_PACKED:
      return n_channels == 4 && k_steps == 1;
    default:
      return k_steps == 2 || k_steps == 3 || (k_steps == 4 && n_channels < 4) ||
          k_steps == SEP_DEEP_MAX_K_STEPS;
  }
}

/* A warp takes as many tiles as its registers hold the intermediate of. With all channels of its
 * pixels, it stores whole vectors. */
SEP_CONSTEXPR int
sep_deep_warp_tiles (int n_channels, int k_steps)
{
  return k_steps > 3 ? 1 : n_channels == 4 && k_steps == 1 ? 4 : 2;
}

SEP_CONSTEXPR int
sep_deep_strip_samples (int n_channels, int k_steps)
{
  return SEP_TENSOR_WARPS * SEP_TENSOR_TILE * sep_deep_warp_tiles (n_channels, k_steps);
}

/* The pixels of a row that a block reads: its strip, and the halo on both sides. */
SEP_CONSTEXPR int
sep_deep_window (int n_channels, int k_steps)
{
  return sep_deep_strip_samples (n_channels, k_steps) / n_channels +
      2 * sep_tensor_radius (k_steps);
}

/* A stage has 16 rows of low bytes and 16 of high bytes, each with one channel after the other.
 * Rows lie an odd number of vectors apart, so that ldmatrix finds them in different banks. */
SEP_CONSTEXPR int
sep_deep_pitch (int n_channels, int k_steps)
{
  return n_channels * sep_deep_window (n_channels, k_steps) | 16;
}

/* A sample of the window that lies beyond the picture. */
typedef struct {
  int place; /* in a row of a stage */
  int source; /* the same for its stand-in; or -1 for black; or -2 - its sample in the frame */
} SepDeepBorderSample;

SEP_CONSTEXPR int
sep_deep_border_bytes (int n_channels, int k_steps)
{
  return 2 * sep_tensor_radius (k_steps) * n_channels * (int) sizeof (SepDeepBorderSample);
}

SEP_CONSTEXPR int
sep_deep_shared_bytes (int n_channels, int bytes, int k_steps)
{
  return 2 * ((int) sizeof (SepDeepPass) + k_steps * bytes * SEP_DEEP_FRAGMENT_BYTES) +
      sep_deep_border_bytes (n_channels, k_steps) +
      2 * 2 * SEP_TENSOR_TILE * sep_deep_pitch (n_channels, k_steps);
}
