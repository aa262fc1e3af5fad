/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoiser's passes over a frame on the CPU, in pieces that can run at once. They are written
 * once, in unpack.h, motion.h, statistics.h and tile.h, and compiled for each instruction set. */
#pragma once

#include "filter/denoise/statistics.h"

/* Blocks that are filtered together. Those along a tile's edge are also in the next tile. */
#define SEP_TILE_COLUMNS 64
#define SEP_TILE_ROWS 25
#define SEP_TILE_WIDTH ((SEP_TILE_COLUMNS - 1) * SEP_CELL)
#define SEP_TILE_HEIGHT ((SEP_TILE_ROWS - 1) * SEP_CELL)

/* The samples under a row of those blocks, in whole vectors. */
#define SEP_REGION_WIDTH ((SEP_TILE_COLUMNS + 2) * SEP_CELL)

static inline int
sep_lesser (int a, int b)
{
  return a < b ? a : b;
}

typedef struct {
  const char *name;

  /* Unpacks the rows that belong to one row of coarse blocks. */
  void (*unpack) (const SepDenoisePicture *picture, int coarse_row);
  void (*search) (const SepDenoisePicture *picture, int coarse_row);
  void (*refine) (const SepDenoisePicture *picture, int motion_row);
  void (*measure) (const SepDenoisePicture *picture, const SepDenoiseChannel *channel);
  void (*follow) (const SepDenoisePicture *picture, const SepDenoiseChannel *channel);
  /* Filters the tile whose first sample is (left, top). */
  void (*filter) (
      const SepDenoisePicture *picture, const SepDenoiseChannel *channel, int left, int top);
} SepDenoisePasses;

extern const SepDenoisePasses sep_denoise_passes_c;
extern const SepDenoisePasses sep_denoise_passes_avx2;
extern const SepDenoisePasses sep_denoise_passes_neon;
