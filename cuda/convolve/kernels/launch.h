/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the host and the convolution kernels agree on: a launch's argument and its geometry.
 *
 * A launch cuts each patch into vertical strips and each strip into segments, one for each thread
 * block.
 */
#pragma once

#include <assert.h>

#include "cuda/convolve/kernels/multirate.h"
#include "filter/convolve/cover.h"
#include "filter/convolve/deep.h"

#define SEP_LAUNCH_MAX_PATCHES 32

#define SEP_WARP_SIZE 32

/* The tensor kernels walk down 16 rows at a time, each warp on a few tiles of 16 x 16 samples. */
#define SEP_TENSOR_TILE 16
#define SEP_TENSOR_WARPS 4
#define SEP_TENSOR_THREADS (SEP_TENSOR_WARPS * SEP_WARP_SIZE)
#define SEP_TENSOR_K 32 /* the samples that one matrix product sums: a K step */
#define SEP_TENSOR_TILE_WORDS 128 /* of the intermediate */
#define SEP_TENSOR_MAX_FUSED_K_STEPS 2

#define SEP_TILED_THREADS 256
#define SEP_TILED_ROWS 32
#define SEP_TILED_VECTOR 8 /* samples in one load */

#define SEP_COPY_THREADS 128
#define SEP_COPY_BYTES (16 * SEP_COPY_THREADS)
#define SEP_COPY_ROWS 4

#define SEP_TEXTURE_THREADS 256
#define SEP_TEXTURE_RUN 8

/* One pass's taps in the launch's table: `count` ints or floats, after a SepDeepPass in the deep
 * arithmetic, or else what a tensor kernel takes. */
typedef struct {
  uint32_t offset;
  int16_t count;
  int16_t before;
  int16_t bits;
  int16_t k_steps; /* tensor only */
  union {
    uint32_t scale; /* 8-bit tensor: takes a row's sum to the upper half of a word */
    struct {
      int8_t bytes; /* deep tensor: of a tap */
      int8_t depth; /* deep tensor: of the samples for the row pass, and 0 for the column pass */
      int8_t is_row_taps; /* deep tensor: the column pass has the row pass's taps */
    };
  };
} SepLaunchTaps;

/* The high and low bytes of four consecutive taps. In quad j the first of them weighs the sample
 * j - SEP_TENSOR_TILE - reach to the right of the output, or below it. */
typedef struct {
  uint32_t high, low;
} SepTapQuad;

typedef struct {
  const uint8_t *input;
  uint8_t *output;
  int input_stride, output_stride;
  uint64_t texture; /* the input again, for the texture kernels */
  SepPlane layout;
  SepCombine combine;
} SepLaunchPlane;

typedef struct {
  int first_block;
  int n_strips, segment_rows;
  int origin; /* the first strip's first sample: `left`, rounded down to an aligned pixel */
  int left, right, top, bottom;
  int16_t plane, field;
  int group;
  int16_t arithmetic; /* a SepArithmetic */
  uint16_t weights;
  /* Where two-pass kernels keep the intermediate, and how much each strip has, in 32-bit words. */
  uint32_t scratch_offset, scratch_pitch;
  SepLaunchTaps row_taps[2]; /* for even and odd channels */
  SepLaunchTaps column_taps;
} SepLaunchPatch;

typedef struct {
  const uint8_t *table;
  SepCover cover;
  uint32_t *scratch;
  uint64_t scratch_texture;
  int n_patches; /* or pieces */
  int n_fields;
  int sample_bytes;
  int alpha_plane, alpha_channel;
  SepBorder border;
  SepLaunchPlane planes[SEP_MAX_PLANES];
  union {
    SepLaunchPatch patches[SEP_LAUNCH_MAX_PATCHES];
    SepPieces pieces;
  };
} SepLaunch;

static_assert (sizeof (SepLaunch) <= 4096, "every driver must take the argument");

SEP_INLINE int
sep_launch_taps_radius (const SepLaunchTaps *taps)
{
  const int after = taps->count - 1 - taps->before;

  return after > taps->before ? after : taps->before;
}

/* The width of a strip: the most samples, up to `limit`, that split into whole runs of each
 * channel. */
SEP_CONSTEXPR int
sep_strip_samples (int limit, int run, int n_channels)
{
  return limit - limit % (run * n_channels);
}

/* The row or column that four lanes serve in each half of a tile. A lane later receives results
 * 2 m and 2 m + 1 from both halves, and this order makes those four neighbours. */
SEP_CONSTEXPR int
sep_interleave_halves (int half, int quad)
{
  return 4 * (quad / 2) + 2 * half + quad % 2;
}

/* The largest radius that so many K steps serve: their samples are a tile and a halo on each side.
 */
SEP_CONSTEXPR int
sep_tensor_radius (int k_steps)
{
  return (SEP_TENSOR_K * k_steps - SEP_TENSOR_TILE) / 2;
}

SEP_CONSTEXPR int
sep_tensor_warp_tiles (int n_channels)
{
  return n_channels == 3 ? 3 : 4;
}

SEP_CONSTEXPR int
sep_tensor_halo (int n_channels, int k_steps)
{
  return sep_round_up (sep_tensor_radius (k_steps) * n_channels, 16);
}

/* Pads a row in shared memory so that the rows which a warp accesses at once miss each other's
 * banks. Each lane takes four pixels, as one vector or, for three channels, as single words. */
SEP_CONSTEXPR int
sep_tensor_pitch (int n_channels, int bytes)
{
  const int unit = n_channels == 3 ? 16 : 16 * n_channels;

  return (sep_divide_up (bytes, unit) | 1) * unit;
}

/* The bytes of a row that a block reads: its strip, and the halo on both sides. */
SEP_CONSTEXPR int
sep_tensor_window (int n_channels, int k_steps)
{
  return SEP_TENSOR_WARPS * SEP_TENSOR_TILE * sep_tensor_warp_tiles (n_channels) +
      2 * sep_tensor_halo (n_channels, k_steps);
}

/* A block's shared memory holds so many pipeline stages of 16 rows, after a list that says where
 * each byte of the halo comes from if it lies beyond the picture. */
SEP_CONSTEXPR int
sep_tensor_shared_bytes (int n_channels, int k_steps, int stages)
{
  return (2 * sep_tensor_halo (n_channels, k_steps) + 8) * (int) sizeof (uint16_t) +
      stages * SEP_TENSOR_TILE *
      sep_tensor_pitch (n_channels, sep_tensor_window (n_channels, k_steps));
}

/* The outputs of one thread of a tiled kernel. Weights double a value's size, so their tile is half
 * as wide, which lets it fit the 64 KiB of Turing. */
SEP_CONSTEXPR int
sep_tiled_run (int weighted)
{
  return weighted ? 8 : 16;
}

/* Each warp of the row pass takes one run. */
SEP_CONSTEXPR int
sep_tiled_samples (int weighted)
{
  return SEP_TILED_THREADS / SEP_WARP_SIZE * sep_tiled_run (weighted);
}

/* The samples that the row pass reads to the left or right of a strip, in whole vectors. */
SEP_INLINE int
sep_tiled_halo (const SepPlane *plane, const SepLaunchTaps *row_taps, int rightward)
{
  int halo = 0;

  for (int c = 0; c < 2 && c < plane->n_channels; c++) {
    const int taps = rightward ? row_taps[c].count - 1 - row_taps[c].before : row_taps[c].before;
    const int samples = taps * plane->channels[c].step;

    halo = samples > halo ? samples : halo;
  }
  return sep_round_up (halo, SEP_TILED_VECTOR);
}

/* The values from one row of the input in shared memory to the next. Each lane of a warp reads
 * another row, and an odd pitch puts those reads in different banks. */
SEP_INLINE int
sep_tiled_input_pitch (const SepPlane *plane, const SepLaunchTaps *row_taps, int samples)
{
  return (sep_tiled_halo (plane, row_taps, 0) + samples + sep_tiled_halo (plane, row_taps, 1)) | 1;
}
