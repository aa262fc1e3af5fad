/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The arguments of the two kernels for the commonest multi-rate work: bytes without weights, in 1,
 * 2 or 4 like channels. They end within microseconds, so the host works out all that it can. */
#pragma once

#include "cuda/convolve/kernels/launch.h"

#define SEP_BYTES_THREADS 128
#define SEP_BYTES_WARPS (SEP_BYTES_THREADS / SEP_WARP_SIZE)
#define SEP_BYTES_MAX_PIECES 8

/* The reduction. A warp takes a strip of 32 vectors, and reads up to so many rows of it. */
#define SEP_BYTES_VECTOR 16
#define SEP_BYTES_MAX_ROWS 160
#define SEP_BYTES_REDUCE_BLOCKS 2 /* on a multiprocessor at once */
/* An integer sum is read as a subnormal float. The row taps make up for most of that without
 * changing any rounding, and a last factor for the rest. */
#define SEP_BYTES_ROW_SCALE 0x1p120F
#define SEP_BYTES_RESULT_SCALE (0x1p29F / (1 << SEP_REDUCE_BITS))

/* The smoothing and expansion. A block holds so many coarse rows. */
#define SEP_BYTES_COARSE_ROWS 20
#define SEP_BYTES_EXPAND_BLOCKS 4
#define SEP_BYTES_MAX_TAPS 29
#define SEP_BYTES_RUN 12 /* the outputs of a thread that smooths along a row */
#define SEP_BYTES_SHARED (32 << 10) /* all that a block declares, rounded up */

typedef struct {
  const uint8_t *input;
  float *to; /* the first reduced sample */
  int step, height, n_vectors; /* of the field, all but the height in vectors */
  int last_bytes; /* those of the last vector that lie in the picture */
  int n_channels, fine;
  SepRange vectors; /* in which the reduced samples end */
  SepRange columns, rows;
  int n_strips, segment_rows;
  uint32_t per_strips; /* sep_reciprocal (n_strips) */
  uint32_t picture_size, pitch;
  uint32_t column_taps[SEP_MAX_FINE / 2][SEP_SUPPORT]; /* in 16 bits, two rows to a word */
  float row_taps[SEP_MAX_FINE][SEP_SUPPORT];
} SepByteReduction;

typedef struct {
  int first_blocks[SEP_BYTES_MAX_PIECES]; /* INT32_MAX where there is no piece */
  SepBorder border;
  int follows_pass; /* as in SepPieces */
  SepByteReduction pieces[SEP_BYTES_MAX_PIECES];
} SepByteReductions;

typedef struct {
  int shift; /* the decimation's logarithm */
  int count; /* of the smoothing taps */
  int first, last; /* in the picture: the first input of coarse sample 0, and the last of all */
  const float *smooth, *expand; /* the taps */
} SepByteAxis;

typedef struct {
  uint8_t *output;
  const float *from;
  int step, width; /* of the field, in bytes and in pixels */
  int n_channels;
  SepRange rows;
  int n_strips, strip_width, segment_rows;
  uint32_t per_strips;
  uint32_t picture_size, pitch;
  SepByteAxis x, y;
} SepByteExpansion;

typedef struct {
  int first_blocks[SEP_BYTES_MAX_PIECES];
  SepByteExpansion pieces[SEP_BYTES_MAX_PIECES];
} SepByteExpansions;

/* The lanes of a warp that only feed those to their right. */
SEP_CONSTEXPR int
sep_bytes_halo_lanes (int n_channels, int fine)
{
  return sep_divide_up ((SEP_SUPPORT - 1) * fine * n_channels, SEP_BYTES_VECTOR);
}

/* Those that one thread expands. */
SEP_CONSTEXPR int
sep_bytes_pixels (int n_channels, int coarse)
{
  return n_channels == 4 || (n_channels == 2 && coarse == 2) ? 2 : 4;
}

#ifdef __CUDACC__
/* The piece that the block works on. */
static __device__ __forceinline__ int
find_piece (const int (&first_blocks)[SEP_BYTES_MAX_PIECES])
{
  int piece = 0;

#pragma unroll
  for (int i = 1; i < SEP_BYTES_MAX_PIECES; i++)
    piece = first_blocks[i] <= (int) blockIdx.x ? i : piece;
  return piece;
}
#endif
