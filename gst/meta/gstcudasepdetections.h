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
   * put right, so the size is not negative. A rotated box is the upright one around it. */
  SepRegion box;
  gboolean tracked;
  guint64 track_id; /* if tracked: the same for one object in every frame, and below 2^63 */
  GQuark roi_type; /* of an ROI meta whose label came from its `extra-data`, and otherwise 0 */
} GstCudaSepDetection;

/* Replaces the contents of `detections`, an array of GstCudaSepDetection. A detector that gives
 * each detection both as an ROI meta and as a record has it listed once. */
void gst_cuda_sep_detections_list (GstBuffer *buffer, GArray *detections);

/* Adds an ROI meta that gst_cuda_sep_detections_list () reads back. The buffer must be writable. */
void gst_cuda_sep_detection_attach (GstBuffer *buffer, const GstCudaSepDetection *detection);

G_END_DECLS
