/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the host and the kernels of the multi-rate arithmetic agree on. A launch lists pieces of
 * work, and cuts each into strips and segments, one for each block.
 *
 * The small pictures hold one channel of one signal each, as floats in the scratch. Those of a
 * piece follow each other: channel c of signal s is picture s * n_channels + c. */
#pragma once

#include "filter/convolve/cover.h"
#include "filter/convolve/multirate.h"

/* As many as fit into a kernel's argument, which is why the pieces have narrow fields. */
#define SEP_MAX_PIECES 32

#define SEP_REDUCE_THREADS 128
#define SEP_REDUCE_BLOCKS 4 /* on a multiprocessor at once */
#define SEP_REDUCE_WEIGHTED_BLOCKS 2 /* whose threads hold the sums of two signals */
#define SEP_REDUCE_SAMPLES 8 /* of one thread */
#define SEP_REDUCE_BATCH SEP_MAX_FINE /* with weights, twice so many rows wait in shared memory */
#define SEP_REDUCE_WINDOW (SEP_REDUCE_THREADS * SEP_REDUCE_SAMPLES)
/* What a window leaves free under the borders that mirror or wrap, since the samples that stand in
 * for a stretch are not aligned as it is, and the grids of packed 4:2:2 drift apart. */
#define SEP_REDUCE_SLACK 64

#define SEP_SMOOTH_THREADS 128
/* Where the stride is 1 and the taps are few, a thread slides along so many samples of each axis.
 */
#define SEP_SMOOTH_RUN 16
#define SEP_SMOOTH_MAX_SLIDING 47
/* Otherwise a block makes one row, from at most so many reduced samples of each row. */
#define SEP_SMOOTH_WINDOW 2304

#define SEP_EXPAND_THREADS 128
#define SEP_EXPAND_PLAIN_SAMPLES 8 /* of one thread */
#define SEP_EXPAND_SAMPLES 4

/* Within boxes, a block has a tile of this size, and each of its warps so many rows. */
#define SEP_COMPOSITE_ROWS 8
#define SEP_COMPOSITE_WIDTH 128
#define SEP_COMPOSITE_HEIGHT \
  (SEP_COMPOSITE_ROWS * SEP_EXPAND_THREADS * SEP_EXPAND_SAMPLES / SEP_COMPOSITE_WIDTH)

/* On one multiprocessor. With these, Hopper holds all tiles of 1080p NV12 at once. */
#define SEP_COMPOSITE_BLOCKS 6

/* Without hard edges, each sample has a key in shared memory. */
#define SEP_COMPOSITE_KEY_BYTES (SEP_COMPOSITE_WIDTH * SEP_COMPOSITE_HEIGHT * (int) sizeof (int))

typedef struct {
  uint32_t offset; /* of the first, in floats */
  uint32_t size; /* from each to the next */
  int pitch;
} SepPictures;

/* A SepReduction. */
typedef struct {
  int plane, field;
  unsigned weights;
  int n_signals; /* 2 where the weights have pictures of their own */
  int fine_x, fine_y;
  SepRange columns, rows;
  int strip_columns, n_strips, segment_rows;
  SepPictures to;
} SepReducePiece;

typedef struct {
  SepRange known; /* the reduced samples that the pictures hold */
  SepRange outputs; /* the coarse samples to be made */
  int16_t stride, offset, count;
  int16_t border; /* of `known`: a SepBorder, which is clamp where the stride is 1 */
  uint32_t taps; /* in the table, with zeros up to whole groups */
} SepSmoothAxis;

/* Pictures that are smoothed alike. */
typedef struct {
  SepPictures from, to;
  SepSmoothAxis x, y;
  int16_t n_pictures, strip_width, n_strips, n_segments;
} SepSmoothPiece;

/* A patch. */
typedef struct {
  int16_t plane, field;
  uint16_t weights;
  int16_t n_signals; /* 0 for a colour; 2 where the weights have pictures of their own */
  int origin, left, right, top, bottom;
  int n_strips, segment_rows;
  int coarse_x[2], coarse_y; /* the decimation */
  uint32_t taps_x[2], taps_y;
  int first_column[2], first_row; /* the coarse sample with which the pictures begin */
  SepPictures from;
} SepExpandPiece;

/* A SepBox's bounds, packed so that a warp can scan many. */
typedef struct {
  int16_t left, top, right, bottom;
} SepOutline;

typedef struct {
  int coarse; /* the decimation */
  uint32_t reciprocal; /* of that */
  uint32_t taps;
} SepLayerAxis;

/* A group's expansion in one field, ready for a thread that has only a few samples of it. */
typedef struct {
  SepRange rows; /* none where the group has no such patch */
  int n_signals;
  unsigned weights;
  uint32_t origins[2]; /* where coarse sample (0, 0) would lie, modulo 2^32 floats */
  uint32_t picture_size, pitch;
  SepLayerAxis x[2], y;
} SepLayer;

/* The expansion within boxes. Its launch has a piece for each field of each plane. */
typedef struct {
  int n_boxes;
  uint32_t outlines, layers; /* in the table; see sep_layer_index () */
  int hard_edges;
  int copies; /* it also writes the samples that it does not filter */
  int wave_rows; /* that the tiles of all resident blocks cover together */
  SepRange slices[2 * SEP_MAX_PLANES]; /* each piece's rows */
} SepCompositePass;

typedef struct {
  int first_blocks[SEP_MAX_PIECES];
  int follows_pass; /* the launch before it made its input, rather than other pieces of its pass */
  union {
    struct {
      /* SepResampler.reduce for the columns and the rows, that of sample p at [fine + p]. At a
       * fixed place, a tap is an operand and needs no load. */
      float reduce_taps[2][2 * SEP_MAX_FINE][SEP_SUPPORT];
      SepReducePiece reduce[SEP_MAX_PIECES];
    };
    SepSmoothPiece smooth[SEP_MAX_PIECES];
    SepExpandPiece expand[SEP_MAX_PIECES];
    SepCompositePass composite;
  };
} SepPieces;

/* A level without a weight is read as a subnormal float, which needs no conversion. That is 2^-149
 * of its value, and the taps of the two passes make up for it without changing any rounding. */
#define SEP_SUBNORMAL_COLUMN_SCALE 0x1p120F
#define SEP_SUBNORMAL_ROW_SCALE 0x1p29F

SEP_INLINE uint32_t
sep_reciprocal (uint32_t divisor)
{
  return INT32_MAX / divisor + 1;
}

/* For a group in one of the frame's fields, which are counted through all planes. */
SEP_INLINE int
sep_layer_index (int group, int field, int n_fields)
{
  return (group - SEP_GROUP_NONE) * n_fields + field;
}

SEP_INLINE int
sep_smooth_slides (const SepSmoothPiece *piece)
{
  return piece->x.stride == 1 && piece->y.stride == 1 && piece->x.count <= SEP_SMOOTH_MAX_SLIDING &&
      piece->y.count <= SEP_SMOOTH_MAX_SLIDING;
}

/* The sliding code can stop after every fourth tap, and pads the list with zeros. */
SEP_CONSTEXPR int
sep_smooth_padded_taps (int count)
{
  return count | 3;
}
