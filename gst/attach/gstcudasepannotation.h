/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What is kept of one side buffer, and how a frame gets it. No pixel is mapped or copied. */
#pragma once

#include <gst/video/video.h>

#include "gst/meta/gstcudasepgeometry.h"

G_BEGIN_DECLS

typedef struct {
  GstBuffer *mask; /* with a GstVideoMeta, or NULL */
  GArray *detections; /* GstCudaSepDetection, or NULL where the boxes are unknown */
  SepSize size; /* of the picture that the detections count in */
} GstCudaSepAnnotation;

/* Neither keeps a reference to the buffer, so its pool does not run dry. */
GstCudaSepAnnotation gst_cuda_sep_annotation_of_mask (GstBuffer *buffer, const GstVideoInfo *info);
GstCudaSepAnnotation gst_cuda_sep_annotation_of_boxes (GstBuffer *buffer, const GstVideoInfo *info);
void gst_cuda_sep_annotation_clear (GstCudaSepAnnotation *annotation);

/* Both take the frame and return it, or a buffer of the same memory if it was not writable.
 * `annotation` is NULL where nothing serves the frame. */
GstBuffer *gst_cuda_sep_annotation_attach_mask (
    const GstCudaSepAnnotation *annotation, GstBuffer *frame);
GstBuffer *gst_cuda_sep_annotation_attach_boxes (
    const GstCudaSepAnnotation *annotation, GstBuffer *frame, SepSize frame_size);

G_END_DECLS
