/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an element has done since it started, and the latency that follows from it. The caller
 * locks. */
#pragma once

#include "filter/backend.h"
#include "gst/base/gstcudaseplatency.h"

G_BEGIN_DECLS

/* One finished frame. */
typedef struct {
  const char *method; /* a static string */
  const SepLayout *layout;
  const SepJob *job;
  gboolean staged; /* copied by the CPU through pinned memory, since its own was pageable */
  guint host_transfers; /* copies between host and device */
  GstClockTime latency; /* from input to push */
  GstClockTime processing_time; /* `latency` without the wait for earlier frames */
} GstCudaSepFrameCost;

/* Starts zeroed. */
typedef struct {
  const char *backend;
  char device[128];
  const char *method; /* these three are the last frame's */
  SepLayout layout;
  SepNoise noise; /* the denoiser's estimate */
  guint64 frames;
  guint64 staged_frames;
  guint64 host_transfers;
  GstClockTime total_latency;
  GstClockTime max_latency;
  GstCudaSepLatency own_latency; /* for LATENCY queries */
  gboolean live; /* as of the last such query */
} GstCudaSepStats;

/* Also starts measuring the reported latency anew, since the frames are of another kind now. */
void gst_cuda_sep_stats_set_backend (GstCudaSepStats *stats, const SepBackend *backend);

/* Returns whether the reported latency has changed. */
gboolean gst_cuda_sep_stats_add (GstCudaSepStats *stats, const GstCudaSepFrameCost *cost);

/* The value of the `stats` property. */
GstStructure *gst_cuda_sep_stats_to_structure (const GstCudaSepStats *stats);

G_END_DECLS
