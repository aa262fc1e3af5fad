/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the host and the denoiser's kernels agree on: how each pass is cut into thread blocks. */
#pragma once

#include "filter/denoise/motion.h"

/* unpack and move: a thread for each cell. */
#define SEP_CELL_COLUMNS 32
#define SEP_CELL_ROWS 4
#define SEP_CELL_THREADS (SEP_CELL_COLUMNS * SEP_CELL_ROWS)

/* search: a thread for each horizontal offset of a coarse block. */
#define SEP_SEARCH_BLOCKS 7
#define SEP_SEARCH_THREADS (SEP_SEARCH_BLOCKS * SEP_COARSE_POSITIONS)

/* refine and measure: a group of threads for each motion block, sampled block or track. */
#define SEP_GROUP_SIZE 8
#define SEP_GROUPS 16
#define SEP_GROUP_THREADS (SEP_GROUPS * SEP_GROUP_SIZE)

/* filter: a thread for each block of a tile. Those along its edge are also in the next tile. */
#define SEP_FILTER_COLUMNS 16
#define SEP_FILTER_ROWS 8
#define SEP_FILTER_THREADS (SEP_FILTER_COLUMNS * SEP_FILTER_ROWS)

/* Thread blocks over one channel. */
typedef struct {
  int columns, rows;
} SepGrid;

/* The argument of every kernel. Where a pass covers all channels, their grids follow each other. */
typedef struct {
  SepDenoisePicture picture;
  SepGrid grids[SEP_DENOISE_CHANNELS];
} SepDenoiseLaunch;
