/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoiser's passes over a field on the CPU, in pieces that can run at once. They are written
 * once, in unpack.h, motion.h, probe.h and tile.h, and compiled for each instruction set. */
#pragma once

#include "filter/denoise/noise.h"

/* Blocks that are filtered together. Those along a tile's edge are also in the next tile. */
#define SEP_TILE_COLUMNS 32
#define SEP_TILE_ROWS 24
#define SEP_TILE_WIDTH ((SEP_TILE_COLUMNS - 1) * SEP_CELL)
#define SEP_TILE_HEIGHT ((SEP_TILE_ROWS - 1) * SEP_CELL)

/* The samples under those blocks. */
#define SEP_REGION_CELLS (SEP_TILE_COLUMNS + 8)
#define SEP_REGION_HEIGHT ((SEP_TILE_ROWS + 1) * SEP_CELL)

/* Sample x of a row lies at [x % SEP_CELL][x / SEP_CELL], so that the same sample of neighbouring
 * blocks is one vector. */
typedef float SepRegionRow[SEP_CELL][SEP_REGION_CELLS];

/* One thread's working memory. */
typedef struct {
  SepRegionRow now[SEP_REGION_HEIGHT], past[SEP_REGION_HEIGHT];
  SepRegionRow output[SEP_REGION_HEIGHT], mean[SEP_REGION_HEIGHT];
  /* The past in plain rows, with room for whole motion blocks on each side. */
  float moved[SEP_REGION_HEIGHT][SEP_CELL * SEP_REGION_CELLS + 2 * SEP_MOTION_BLOCK];
} SepTileScratch;

typedef struct {
  const char *name;

  /* Unpacks the rows that belong to one row of coarse blocks. */
  void (*unpack) (const SepDenoiseField *field, int coarse_row);
  void (*search) (const SepDenoiseField *field, int coarse_row);
  void (*refine) (const SepDenoiseField *field, int motion_row);
  void (*probe) (const SepDenoiseField *field, const SepDenoiseChannel *channel);
  void (*follow) (const SepDenoiseField *field, const SepDenoiseChannel *channel);
  /* Filters the tile whose first sample is (left, top). */
  void (*filter) (const SepDenoiseField *field, const SepDenoiseChannel *channel, int left, int top,
      SepTileScratch *scratch);
} SepDenoisePasses;

extern const SepDenoisePasses sep_denoise_passes_c;
extern const SepDenoisePasses sep_denoise_passes_avx2;
extern const SepDenoisePasses sep_denoise_passes_neon;
