/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pools on both sides of an element. None is ever capped, so acquiring never blocks. */
#pragma once

#include <gst/video/video.h>

#include "gst/memory/gstcudasepdevice.h"

G_BEGIN_DECLS

/* What downstream asked for. */
typedef struct {
  GstCaps *caps;
  GstAllocationParams params;
  guint n_held; /* buffers that it keeps */
  gboolean announced; /* it has stated that number */
  gboolean video_meta;
} GstCudaSepDemand;

/* Starts zeroed. */
typedef struct {
  GstBufferPool *pool; /* active */
  gboolean adopted; /* the pool is downstream's */
  GstCudaSepDemand demand;
} GstCudaSepOutput;

/* Sets up the output from downstream's answer, with a buffer allocated. Takes the pools out of
 * the query, so that GstBaseTransform leaves them alone. */
gboolean gst_cuda_sep_output_decide (
    GstCudaSepOutput *output, GstCudaSepDevice *device, GstQuery *query, GError **error);
void gst_cuda_sep_output_clear (GstCudaSepOutput *output, const GstCudaSepDevice *device);

/* Answers upstream's query for valid caps, with pinned or device memory where the GPU filters. */
gboolean gst_cuda_sep_propose_allocation (
    const GstCudaSepOutput *output, const GstCudaSepDevice *device, GstQuery *query);

/* For an element that passes its input on but holds some back. The first adds so many buffers to
 * each pool that downstream has proposed. A source may have fewer, and the second returns how many
 * its pool can spare, or G_MAXUINT if it has no limit. */
void gst_cuda_sep_reserve_buffers (GstQuery *query, guint count);
guint gst_cuda_sep_count_spare_buffers (GstBuffer *buffer);

/* A buffer from the output's pool. */
GstFlowReturn gst_cuda_sep_output_acquire (
    const GstCudaSepOutput *output, const GstCudaSepDevice *device, GstBuffer **buffer);

G_END_DECLS
