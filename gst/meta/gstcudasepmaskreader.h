/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns pictures of any format into masks: GRAY8 at full range, with a GstVideoMeta. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Starts zeroed, and is cleared for each stream. */
typedef struct {
  gboolean reads_alpha; /* a pixel has been transparent */
  GstVideoConverter *converter;
  GstVideoInfo converted; /* what the converter takes */
  GstVideoRectangle picture;
  GstBuffer *argb;
} GstCudaSepMaskReader;

void gst_cuda_sep_mask_reader_clear (GstCudaSepMaskReader *reader);

/* The mask is alpha once any pixel has been transparent, and else the brightest of red, green and
 * blue. It holds no reference to the buffer, whose pool would run dry. A buffer that lacks its
 * picture gives a mask that a filter refuses. This and those below return NULL if memory runs out.
 */
GstBuffer *gst_cuda_sep_mask_reader_read (
    GstCudaSepMaskReader *reader, GstBuffer *buffer, const GstVideoInfo *info);

/* NULL unless both are usable and of one size. The first may be NULL. */
GstBuffer *gst_cuda_sep_masks_maximum (GstBuffer *first, GstBuffer *second);

/* What sep_region_unscale () does for a box: the maximum of the mask as it is, and of the part that
 * would lie between a scaler's borders. Returns a new reference, or NULL for NULL. */
GstBuffer *gst_cuda_sep_mask_unscale (GstBuffer *mask, double widening);

G_END_DECLS
