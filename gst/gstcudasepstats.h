/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an element has done since it started, and the latency that follows from it. The caller
 * locks. */
#pragma once

#include <gst/gst.h>

#include "filter/backend.h"

G_BEGIN_DECLS

/* One finished frame. */
typedef struct {
  const char *method; /* a static string */
  gboolean staged;
  guint host_transfers;
  GstClockTime latency; /* from input to push */
  GstClockTime work; /* the part of that which was not spent behind other frames */
} GstCudaSepFrameCost;

/* Starts zeroed. */
typedef struct {
  const char *backend;
  char device[128];
  const char *method;
  guint64 frames;
  guint64 staged_frames;
  guint64 host_transfers;
  GstClockTime total_latency;
  GstClockTime max_latency;
  guint64 measured_frames; /* those that typical_work comes from */
  GstClockTime typical_work;
  guint64 light_frames; /* in a row, with typical_work far below the declared latency */
  GstClockTime declared_latency; /* for LATENCY queries */
} GstCudaSepStats;

void gst_cuda_sep_stats_set_backend (GstCudaSepStats *stats, const SepBackend *backend);

/* Returns whether the declared latency has changed. */
gboolean gst_cuda_sep_stats_add (GstCudaSepStats *stats, const GstCudaSepFrameCost *cost);

/* Starts measuring the declared latency anew, for frames of another kind. */
void gst_cuda_sep_stats_forget_work (GstCudaSepStats *stats);

/* The value of the `stats` property. */
GstStructure *gst_cuda_sep_stats_to_structure (const GstCudaSepStats *stats);

G_END_DECLS
