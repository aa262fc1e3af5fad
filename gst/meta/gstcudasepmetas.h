/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a frame carries from a detector to the filters. All are GstCustomMetas, so that
 * applications need their names only, which docs/masks.md makes public. */
#pragma once

#include <gst/video/video.h>

#include "filter/convolve/plan.h"

G_BEGIN_DECLS

/* Its field holds a GstBuffer, which a GstVideoMeta describes as GRAY8. */
#define GST_CUDA_SEP_MASK_META "GstCudaSepMaskMeta"
#define GST_CUDA_SEP_MASK_FIELD "mask"
/* The mark. It is tagged like an ROI meta, so that it is lost where the boxes are. */
#define GST_CUDA_SEP_INSPECTED_META "GstCudaSepInspectedMeta"
/* It has no fields, and no tags, so that every element that copies metas keeps it. */
#define GST_CUDA_SEP_UNKNOWN_BOXES_META "GstCudaSepUnknownBoxesMeta"

/* Loading the plugin calls this. Calling it again does nothing. */
void gst_cuda_sep_metas_register (void);

double gst_cuda_sep_display_aspect (const GstVideoInfo *info);

typedef struct {
  SepMask mask; /* its data is NULL unless a mask is mapped */

  /*< private >*/
  GstBuffer *buffer;
  GstMapInfo map;
} GstCudaSepMappedMask;

/* Gives a writable frame a reference to its own `mask`, or NULL, in place of any that it had. */
void gst_cuda_sep_mask_attach (GstBuffer *frame, GstBuffer *mask);
/* The same for a mask that was made for another frame, which is good enough for a blur but not for
 * hiding. `for_hiding` is one that surely covers this frame, or NULL. Without `mask` the frame is
 * left with none. */
void gst_cuda_sep_mask_attach_borrowed (GstBuffer *frame, GstBuffer *mask, GstBuffer *for_hiding);

/* FALSE if the frame has no usable mask. `error` then names the fault, and stays unset if the frame
 * has no mask at all. Either way `mapped` is initialized, and may outlive the frame. */
gboolean gst_cuda_sep_mask_map (GstBuffer *frame, GstCudaSepMappedMask *mapped, GError **error);
/* The same, but a mask that may have missed something in this frame counts as none. */
gboolean gst_cuda_sep_mask_map_for_hiding (
    GstBuffer *frame, GstCudaSepMappedMask *mapped, GError **error);
/* Maps a mask's own buffer into a zeroed `mapped`. */
gboolean gst_cuda_sep_mask_map_buffer (
    GstBuffer *buffer, GstCudaSepMappedMask *mapped, GError **error);
/* Does nothing to one that is zeroed, unmapped, or failed to map. */
void gst_cuda_sep_mask_unmap (GstCudaSepMappedMask *mapped);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstCudaSepMappedMask, gst_cuda_sep_mask_unmap)

/* Whoever announces boxes calls one of these for each frame, which must be writable. The first says
 * that its boxes cover all there is to hide, and the second that they may not. */
void gst_cuda_sep_mark_inspected (GstBuffer *frame, const GstVideoInfo *info);
void gst_cuda_sep_mark_boxes_unknown (GstBuffer *frame);

typedef enum {
  GST_CUDA_SEP_MARK_NONE,
  GST_CUDA_SEP_MARK_OUTDATED, /* the picture was cropped or resized, and its boxes were not */
  GST_CUDA_SEP_MARK_VALID,
} GstCudaSepMark;

/* Elements ask their GstCudaSepWatch instead, which knows whether a mark is due. */
GstCudaSepMark gst_cuda_sep_get_mark (GstBuffer *frame, const GstVideoInfo *info);
gboolean gst_cuda_sep_boxes_are_unknown (GstBuffer *frame);

G_END_DECLS
