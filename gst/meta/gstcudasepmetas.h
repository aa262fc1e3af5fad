/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a frame carries from a side branch to the filters. Both are GstCustomMetas, so that
 * applications need their names only, which docs/masks.md makes public. */
#pragma once

#include <gst/video/video.h>

#include "filter/convolve/plan.h"

G_BEGIN_DECLS

/* Its one field holds a GstBuffer, which a GstVideoMeta describes as GRAY8. */
#define GST_CUDA_SEP_MASK_META "GstCudaSepMaskMeta"
#define GST_CUDA_SEP_MASK_FIELD "mask"
/* It has no fields, and no tags, so that every element that copies metas keeps it. */
#define GST_CUDA_SEP_UNKNOWN_BOXES_META "GstCudaSepUnknownBoxesMeta"

/* Loading the plugin calls this. Calling it again does nothing. */
void gst_cuda_sep_metas_register (void);

typedef struct {
  SepMask mask; /* its data is NULL unless a mask is mapped */

  /*< private >*/
  GstBuffer *buffer;
  GstMapInfo map;
} GstCudaSepMappedMask;

/* Gives a writable frame a reference to `mask`, in place of any mask that it had. */
void gst_cuda_sep_mask_attach (GstBuffer *frame, GstBuffer *mask);

/* FALSE if the frame has no usable mask. `error` then names the fault, and stays unset if the frame
 * has no mask at all. Either way `mapped` is initialized, and may outlive the frame. */
gboolean gst_cuda_sep_mask_map (GstBuffer *frame, GstCudaSepMappedMask *mapped, GError **error);
/* Does nothing to one that is zeroed, unmapped, or failed to map. */
void gst_cuda_sep_mask_unmap (GstCudaSepMappedMask *mapped);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstCudaSepMappedMask, gst_cuda_sep_mask_unmap)

/* A frame with this mark may show things that none of its boxes covers. */
void gst_cuda_sep_mark_boxes_unknown (GstBuffer *frame);
gboolean gst_cuda_sep_boxes_are_unknown (GstBuffer *frame);

G_END_DECLS
