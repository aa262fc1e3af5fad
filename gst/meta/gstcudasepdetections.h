/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What detectors have attached to a buffer, as ROI metas or as GstAnalytics records. */
#pragma once

#include <gst/gst.h>

#include "filter/convolve/plan.h"

G_BEGIN_DECLS

#define GST_CUDA_SEP_NO_CONFIDENCE (-1.0F)

typedef struct {
  GQuark label; /* 0 for none */
  float confidence; /* at least 0, or GST_CUDA_SEP_NO_CONFIDENCE */
  /* In pixels of the buffer's picture, which it may reach beyond. Swapped and wrapped corners are
   * put right, so the size is not negative. */
  SepRegion box;
} GstCudaSepDetection;

/* Replaces the contents of `detections`, an array of GstCudaSepDetection. */
void gst_cuda_sep_detections_list (GstBuffer *buffer, GArray *detections);

/* Adds an ROI meta that gst_cuda_sep_detections_list () reads back. The buffer must be writable. */
void gst_cuda_sep_detection_attach (GstBuffer *buffer, const GstCudaSepDetection *detection);

G_END_DECLS
