/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/attach/gstcudasepannotation.h"

#include "gst/meta/gstcudasepdetections.h"
#include "gst/meta/gstcudasepmetas.h"
#include "gst/meta/gstcudasepwritable.h"
#include "gst/base/gstcudasepformat.h"
#include "gst/memory/gstcudasepmapping.h"

/* A meta may count a decoder's padding, or what videocrop has cut off. One that does not hold the
 * caps' picture stays as it is, for the filter to name its fault. */
static void
narrow_to_picture (GstBuffer *mask, GstVideoMeta *meta, const GstVideoInfo *info)
{
  GstCudaSepMapping mapping = { 0 };
  SepLayout layout;

  gst_cuda_sep_layout_from_info (&layout, info);
  if (!gst_cuda_sep_mapping_init (&mapping, mask, info, &layout, NULL))
    return;
  meta->offset[0] = mapping.planes[0].offset;
  meta->width = info->width;
  meta->height = info->height;
}

GstCudaSepAnnotation
gst_cuda_sep_annotation_of_mask (GstBuffer *buffer, const GstVideoInfo *info)
{
  GstBuffer *mask = gst_buffer_copy (buffer);
  GstVideoMeta *meta = gst_buffer_get_video_meta (mask);

  if (meta) {
    narrow_to_picture (mask, meta, info);
  } else {
    /* Applications push arrays whose rows are not padded to four bytes. */
    const gboolean packed = gst_buffer_get_size (mask) == (gsize) info->width * info->height;
    gsize offsets[GST_VIDEO_MAX_PLANES] = { 0 };
    int strides[GST_VIDEO_MAX_PLANES] = { packed ? info->width : info->stride[0] };

    gst_buffer_add_video_meta_full (mask, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT (info),
        info->width, info->height, 1, offsets, strides);
  }
  return (GstCudaSepAnnotation){ .mask = mask };
}

GstCudaSepAnnotation
gst_cuda_sep_annotation_of_boxes (GstBuffer *buffer, const GstVideoInfo *info)
{
  GstCudaSepAnnotation annotation = { .size = { info->width, info->height } };

  if (!gst_cuda_sep_boxes_are_unknown (buffer)) {
    annotation.detections = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));
    gst_cuda_sep_detections_list (buffer, annotation.detections);
  }
  return annotation;
}

void
gst_cuda_sep_annotation_clear (GstCudaSepAnnotation *annotation)
{
  gst_clear_buffer (&annotation->mask);
  g_clear_pointer (&annotation->detections, g_array_unref);
}

GstBuffer *
gst_cuda_sep_annotation_attach_mask (const GstCudaSepAnnotation *annotation, GstBuffer *frame)
{
  if (annotation) {
    frame = gst_cuda_sep_make_metas_writable (frame);
    gst_cuda_sep_mask_attach (frame, annotation->mask);
  }
  return frame;
}

GstBuffer *
gst_cuda_sep_annotation_attach_boxes (
    const GstCudaSepAnnotation *annotation, GstBuffer *frame, SepSize frame_size)
{
  if (!annotation || !annotation->detections) {
    frame = gst_cuda_sep_make_metas_writable (frame);
    gst_cuda_sep_mark_boxes_unknown (frame);
    return frame;
  }

  for (guint i = 0; i < annotation->detections->len; i++) {
    GstCudaSepDetection detection = g_array_index (annotation->detections, GstCudaSepDetection, i);

    detection.box = sep_region_scale (detection.box, annotation->size, frame_size);
    frame = gst_cuda_sep_make_metas_writable (frame);
    gst_cuda_sep_detection_attach (frame, &detection);
  }
  return frame;
}
