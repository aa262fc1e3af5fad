/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps a convolution's plan for each slot, and rebuilds it only when it is stale. */
#pragma once

#include "gst/base/gstcudasepbase.h"

G_BEGIN_DECLS

#define GST_CUDA_SEP_MAX_FEATHER 256

typedef struct {
  SepConvSettings settings;
  guint64 cookie; /* changes with any setting except area, shape, regions and mask */
  gboolean whole_frame; /* fail closed: the frame's boxes or mask are missing */
} GstCudaSepPlanParams;

typedef struct GstCudaSepPlanner GstCudaSepPlanner;

GstCudaSepPlanner *gst_cuda_sep_planner_new (void);
void gst_cuda_sep_planner_free (GstCudaSepPlanner *planner);

/* Gives the job a plan, which lasts until the next call for its slot. Returns FALSE if that plan
 * changes nothing. */
gboolean gst_cuda_sep_planner_prepare_job (GstCudaSepPlanner *planner, const GstCudaSepInput *input,
    const GstCudaSepPlanParams *params, SepJob *job);

G_END_DECLS
