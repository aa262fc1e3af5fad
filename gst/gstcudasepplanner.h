/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the properties of cudasepconv and a buffer's metas into a plan. Each slot keeps its own,
 * which is rebuilt only when it is stale. */
#pragma once

#include "gst/gstcudasepbase.h"
#include "gst/gstcudasepenums.h"

G_BEGIN_DECLS

/* The arrays are those of gstcudasepvalues.h. */
typedef struct {
  guint64 version; /* grows with every change */
  SepConvSettings scalars; /* but for the kernels, regions, area and components */
  GstCudaSepArea area;
  GArray *kernel_x;
  GArray *kernel_y;
  GArray *regions;
  gboolean regions_refused;
  GArray *roi_types;
} GstCudaSepConvProperties;

void gst_cuda_sep_conv_properties_clear (GstCudaSepConvProperties *properties);

typedef struct GstCudaSepPlanner GstCudaSepPlanner;

GstCudaSepPlanner *gst_cuda_sep_planner_new (void);
void gst_cuda_sep_planner_free (GstCudaSepPlanner *planner);

/* Takes a snapshot, cheaply enough to do so under the object lock. */
void gst_cuda_sep_planner_update (
    GstCudaSepPlanner *planner, const GstCudaSepConvProperties *properties, guint components);

/* The plan for the last snapshot, valid until the next call with the same slot index. */
const SepPlan *gst_cuda_sep_planner_plan (
    GstCudaSepPlanner *planner, const GstCudaSepInput *input, guint index);

G_END_DECLS
