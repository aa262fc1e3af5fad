/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The geometry of the tensor kernels for deep samples. */
#pragma once

#include "cuda/convolve/kernels/launch.h"

/* One byte of each tap in a K step, as the lanes of a warp hold them for a matrix product. */
#define SEP_DEEP_FRAGMENT_BYTES (SEP_TENSOR_TILE * SEP_TENSOR_K)

#define SEP_DEEP_MAX_K_STEPS 6

/* Of what a block works out once for all its steps. */
#define SEP_DEEP_CONTEXT_BYTES (224 + 32 * SEP_TENSOR_THREADS)

/* The wide kernel has the shapes that leave registers for only two blocks on an SM. */
enum {
  SEP_DEEP_NARROW,
  SEP_DEEP_WIDE
};

/* What a block's code is compiled for. */
typedef struct {
  int bytes; /* of a tap */
  int k_steps;
  int n_channels;
} SepDeepShape;

SEP_INLINE SepDeepShape
sep_deep_shape (const SepPlane *plane, const SepLaunchPatch *patch)
{
  const SepDeepShape shape = { patch->column_taps.bytes, patch->column_taps.k_steps,
    plane->n_channels };

  return shape;
}

/* A patch takes more K steps than it needs where that saves code, as for the chroma of a wide one.
 */
SEP_CONSTEXPR int
sep_deep_has_code (int kernel, SepDeepShape shape)
{
  if (shape.bytes == 2)
    return kernel == SEP_DEEP_NARROW && shape.k_steps <= 3 && shape.n_channels < 4;
  if (shape.n_channels == 4)
    return kernel == SEP_DEEP_WIDE && shape.k_steps != 4 && shape.k_steps != 5;
  if (kernel == SEP_DEEP_NARROW)
    return shape.k_steps <= 2;
  return shape.k_steps >= 3 && (shape.k_steps != 5 || shape.n_channels == 1);
}

/* A warp takes as many tiles as its registers hold the intermediate of. */
SEP_CONSTEXPR int
sep_deep_warp_tiles (SepDeepShape shape)
{
  return shape.k_steps > 3                                                ? 1
      : shape.k_steps == 1 && (shape.bytes == 2 || shape.n_channels == 4) ? 4
                                                                          : 2;
}

SEP_CONSTEXPR int
sep_deep_strip_samples (SepDeepShape shape)
{
  return SEP_TENSOR_WARPS * SEP_TENSOR_TILE * sep_deep_warp_tiles (shape);
}

/* The pixel of a sample, without a division. */
SEP_CONSTEXPR int
sep_deep_pixel (SepDeepShape shape, int sample)
{
  return sample >> shape.n_channels / 2;
}

/* The pixels of a row that a block reads: its strip, and the halo on both sides. */
SEP_CONSTEXPR int
sep_deep_window (SepDeepShape shape)
{
  return sep_deep_pixel (shape, sep_deep_strip_samples (shape)) +
      2 * sep_tensor_radius (shape.k_steps);
}

/* A stage has 16 rows of low bytes and 16 of high bytes, each with one channel after the other.
 * Rows lie an odd number of vectors apart, so that ldmatrix finds them in different banks. */
SEP_CONSTEXPR int
sep_deep_pitch (SepDeepShape shape)
{
  return shape.n_channels * sep_deep_window (shape) | 16;
}

/* Whether the steps take and give a format's words as they are. Other formats take a detour. */
SEP_INLINE int
sep_deep_takes_words (SepDeepShape shape, int spare_bits, int shift)
{
  return spare_bits == (shape.bytes == 2 ? shift : 0);
}

/* Whether the output is more than the rounded totals, or begins within a vector. */
SEP_INLINE int
sep_deep_combines (const SepCombine *combine, const SepLaunchPatch *patch)
{
  return !combine->plain || patch->left != patch->origin;
}

/* The words from one row of totals to the next, where they wait to be combined with the input. */
SEP_CONSTEXPR int
sep_deep_totals_pitch (int strip_samples)
{
  return strip_samples + 4;
}

/* A SepDeepPass as the steps need it. The fragments of its taps follow it in the table. */
typedef struct {
  uint32_t scale; /* rows: a multiply-add is one instruction, where a shift and a sum are two */
  uint32_t bias; /* columns: with the half that rounds */
  int shift; /* columns */
  int unused;
} SepDeepRounding;

/* A sample of the window that lies beyond the picture. */
typedef struct {
  int place; /* in a row of a stage */
  int source; /* the same for its stand-in; or -1 for black; or -2 - its sample in the frame */
} SepDeepBorderSample;

/* Where the parts of the dynamic shared memory begin, in bytes. The context is first. */
typedef struct {
  int row_pass, column_pass; /* each a SepDeepRounding and the fragments of its taps */
  int border_samples;
  int stages; /* two of them */
  int totals; /* only if the block combines */
  int end;
} SepDeepShared;

SEP_CONSTEXPR SepDeepShared
sep_deep_shared (SepDeepShape shape)
{
  const int pass =
      (int) sizeof (SepDeepRounding) + shape.k_steps * shape.bytes * SEP_DEEP_FRAGMENT_BYTES;
  const int border_samples = SEP_DEEP_CONTEXT_BYTES + 2 * pass;
  const int stages = border_samples +
      2 * sep_tensor_radius (shape.k_steps) * shape.n_channels * (int) sizeof (SepDeepBorderSample);
  const int totals = stages + 2 * 2 * SEP_TENSOR_TILE * sep_deep_pitch (shape);
  const SepDeepShared parts = { SEP_DEEP_CONTEXT_BYTES, SEP_DEEP_CONTEXT_BYTES + pass,
    border_samples, stages, totals,
    totals + SEP_TENSOR_TILE * sep_deep_totals_pitch (sep_deep_strip_samples (shape)) * 4 };

  return parts;
}
