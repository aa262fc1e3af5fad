/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each sample's nearest box, found once for all of a frame's patches and kept in runs. */
#pragma once

#include "filter/convolve/cpu/rows.h"
#include "filter/convolve/plan.h"
#include "filter/workers.h"

G_BEGIN_DECLS

#define SEP_NO_RAMP G_MININT

/* Samples of a row that belong to one group. They begin where the run before ends. */
typedef struct {
  int end;
  int group;
  int ramp; /* where its distances lie; SEP_NO_RAMP if they are all 0, or no box is near */
} SepRun;

#define SEP_DISTANCES_VARY (-1)

/* The squared distance that all of the run's samples have, or SEP_DISTANCES_VARY. */
static inline int
sep_run_get_distance (const SepRun *run)
{
  if (run->ramp != SEP_NO_RAMP)
    return SEP_DISTANCES_VARY;
  return run->group == SEP_GROUP_NONE ? SEP_FAR_DISTANCE : 0;
}

typedef struct SepNearest SepNearest;
typedef struct SepNearestRow SepNearestRow;

SepNearest *sep_nearest_new (const SepLayout *layout, const SepRowFunctions *functions);
void sep_nearest_free (SepNearest *nearest);

/* Replaces the rows of the planes that the plan filters. */
gboolean sep_nearest_search (
    SepNearest *nearest, const SepPlan *plan, SepWorkers *workers, GError **error);

/* Replaces them with rows that no box is near. */
void sep_nearest_reset (SepNearest *nearest);

gboolean sep_nearest_has_boxes (const SepNearest *nearest);
const SepNearestRow *sep_nearest_get_row (const SepNearest *nearest, int plane, int row);

/* The run that holds a sample. Those to its right follow it in memory. */
const SepRun *sep_nearest_find_run (const SepNearestRow *row, int sample);

/* Gives the squared distances of whole pixels of a run, or of one sample. That is followed by up to
 * three copies. */
void sep_nearest_read (
    const SepNearestRow *row, const SepRun *run, SepRange samples, int *distances);

G_END_DECLS
