/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A rectangle of a patch: the piece of work that one thread takes at a time. */
#pragma once

#include "filter/backend.h"
#include "filter/convolve/cpu/nearest.h"

G_BEGIN_DECLS

/* Tiles begin at multiples of this within their patch: whole blocks, and whole pixels. */
#define SEP_TILE_UNIT (3 * SEP_BLOCK)
#define SEP_MAX_TILE_WIDTH (40 * SEP_TILE_UNIT)

/* The most samples that a row function may read from a line. */
#define SEP_MAX_LINE (SEP_MAX_TILE_WIDTH + 2 * SEP_MAX_RADIUS * SEP_MAX_CHANNELS + 2 * SEP_BLOCK)

#define SEP_ALIGNED __attribute__ ((aligned (SEP_CACHE_LINE)))

/* What is filtered. Only a patch with weights has the second. */
enum {
  SEP_LEVELS,
  SEP_WEIGHTS,
  SEP_N_SIGNALS,
};

typedef struct {
  const SepRowFunctions *functions;
  const SepLayout *layout;
  const SepJob *job;
  const SepCombine *combines; /* for each plane: the plan's, or the painter's */
  const SepNearest *nearest;
  const SepPatch *patch;
  int left, width; /* samples */
  int top, bottom; /* rows of the patch's field */
} SepTile;

static inline int
sep_patch_count_signals (const SepPatch *patch, const SepLayout *layout)
{
  return patch->weights &&
          !sep_weights_are_own_alpha (patch->weights, &layout->planes[patch->plane])
      ? SEP_N_SIGNALS
      : 1;
}

static inline const SepPlane *
sep_tile_get_plane (const SepTile *tile)
{
  return &tile->layout->planes[tile->patch->plane];
}

static inline const SepCombine *
sep_tile_get_combine (const SepTile *tile)
{
  return &tile->combines[tile->patch->plane];
}

/* The row of a plane that is row y of the tile's field. */
static inline int
sep_tile_plane_row (const SepTile *tile, int y)
{
  return y * tile->job->plan->n_fields + tile->patch->field;
}

/* Sample i of row y of the tile's field, in one plane of a frame. */
static inline guint8 *
sep_tile_address (const SepTile *tile, const SepFrame *frame, int plane, int y, int i)
{
  return frame->data[plane] + sep_tile_plane_row (tile, y) * frame->stride[plane] +
      (ptrdiff_t) i * tile->layout->sample_bytes;
}

G_END_DECLS
