/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/attach/gstcudasepannotation.h"

#include "gst/meta/gstcudasepdetections.h"
#include "gst/meta/gstcudasepmetas.h"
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

/* In 1.20 and early 1.22 a dying buffer lets go of its parent while it still shares the memory, and
 * a pool frees such a buffer. So the memory goes first. */
static gboolean
release_memory_first (GstMiniObject *object)
{
  GstBuffer *buffer = gst_buffer_ref (GST_BUFFER_CAST (object));

  object->dispose = NULL;
  gst_buffer_remove_all_memory (buffer);
  gst_buffer_unref (buffer);
  return FALSE;
}

/* gst_buffer_make_writable () would copy memory that is flagged NO_SHARE, and would return the
 * frame to its pool in use, which costs a new device or pinned allocation for every frame. */
static GstBuffer *
make_metas_writable (GstBuffer *frame)
{
  if (gst_buffer_is_writable (frame))
    return frame;

  GstBuffer *twin = gst_buffer_new ();
  GstMetaTransformCopy whole = { .region = FALSE, .size = (gsize) -1 };
  gpointer state = NULL;
  GstMeta *meta = NULL;

  for (guint i = 0; i < gst_buffer_n_memory (frame); i++)
    gst_buffer_append_memory (twin, gst_buffer_get_memory (frame, i));
  gst_buffer_copy_into (twin, frame, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  while ((meta = gst_buffer_iterate_meta (frame, &state)))
    if (meta->info->transform_func)
      meta->info->transform_func (twin, meta, frame, _gst_meta_transform_copy, &whole);

  gst_buffer_add_parent_buffer_meta (twin, frame);
  GST_MINI_OBJECT_CAST (twin)->dispose = release_memory_first;
  gst_buffer_unref (frame);
  return twin;
}

GstBuffer *
gst_cuda_sep_annotation_attach_mask (const GstCudaSepAnnotation *annotation, GstBuffer *frame)
{
  if (annotation) {
    frame = make_metas_writable (frame);
    gst_cuda_sep_mask_attach (frame, annotation->mask);
  }
  return frame;
}

GstBuffer *
gst_cuda_sep_annotation_attach_boxes (
    const GstCudaSepAnnotation *annotation, GstBuffer *frame, SepSize frame_size)
{
  if (!annotation || !annotation->detections) {
    frame = make_metas_writable (frame);
    gst_cuda_sep_mark_boxes_unknown (frame);
    return frame;
  }

  for (guint i = 0; i < annotation->detections->len; i++) {
    GstCudaSepDetection detection = g_array_index (annotation->detections, GstCudaSepDetection, i);

    detection.box = sep_region_scale (detection.box, annotation->size, frame_size);
    frame = make_metas_writable (frame);
    gst_cuda_sep_detection_attach (frame, &detection);
  }
  return frame;
}
