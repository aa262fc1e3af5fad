/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/meta/gstcudasepmetas.h"

#include <math.h>

static double
display_aspect (const GstVideoInfo *info)
{
  return (double) info->width * info->par_n / ((double) info->height * info->par_d);
}

/* A scale transform does not tell whether borders were added, but only a new shape needs them. */
static gboolean
keeps_shape (const GstVideoMetaTransform *scale)
{
  return fabs (display_aspect (scale->out_info) / display_aspect (scale->in_info) - 1) < 0.01;
}

#if GST_CHECK_VERSION(1, 28, 0)
static gboolean
is_whole_picture (const GstVideoRectangle *rectangle, const GstVideoInfo *info)
{
  return rectangle->x == 0 && rectangle->y == 0 && rectangle->w == info->width &&
      rectangle->h == info->height;
}

static gboolean
only_stretches (const GstVideoMetaTransformMatrix *transform)
{
  return is_whole_picture (&transform->in_rectangle, transform->in_info) &&
      is_whole_picture (&transform->out_rectangle, transform->out_info) &&
      transform->matrix[0][0] > 0 && transform->matrix[0][1] == 0 && transform->matrix[1][0] == 0 &&
      transform->matrix[1][1] > 0;
}
#endif

static void
set_mask_field (GstBuffer *frame, const GValue *value)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (frame, GST_CUDA_SEP_MASK_META);

  if (!meta)
    meta = gst_buffer_add_custom_meta (frame, GST_CUDA_SEP_MASK_META);
  if (value)
    gst_structure_set_value (gst_custom_meta_get_structure (meta), GST_CUDA_SEP_MASK_FIELD, value);
}

static const GValue *
get_mask_field (GstCustomMeta *meta)
{
  return gst_structure_get_value (gst_custom_meta_get_structure (meta), GST_CUDA_SEP_MASK_FIELD);
}

/* A mask covers the whole picture, so it stays true at any size. After a crop, a flip or added
 * borders it would leave the wrong part sharp, so it is dropped, and the frame filtered whole. */
static gboolean
transform_mask (GstBuffer *output, GstCustomMeta *meta, G_GNUC_UNUSED GstBuffer *input, GQuark type,
    gpointer data, G_GNUC_UNUSED gpointer user_data)
{
  gboolean still_fits = FALSE;

  if (GST_META_TRANSFORM_IS_COPY (type))
    still_fits = TRUE;
  else if (GST_VIDEO_META_TRANSFORM_IS_SCALE (type))
    still_fits = keeps_shape (data);
#if GST_CHECK_VERSION(1, 28, 0)
  else if (GST_VIDEO_META_TRANSFORM_IS_MATRIX (type))
    still_fits = only_stretches (data);
#endif
  else
    return FALSE;

  if (still_fits)
    set_mask_field (output, get_mask_field (meta));
  /* The videoscale of 1.20 takes TRUE as leave to copy the meta itself. */
  return still_fits || !GST_VIDEO_META_TRANSFORM_IS_SCALE (type);
}

void
gst_cuda_sep_metas_register (void)
{
  static const char *picture_tags[] = { GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
    GST_META_TAG_VIDEO_ORIENTATION_STR, NULL };
  static const char *no_tags[] = { NULL };

  if (gst_meta_get_info (GST_CUDA_SEP_MASK_META))
    return;
  gst_meta_register_custom (GST_CUDA_SEP_MASK_META, picture_tags, transform_mask, NULL, NULL);
  gst_meta_register_custom (GST_CUDA_SEP_UNKNOWN_BOXES_META, no_tags, NULL, NULL, NULL);
}

void
gst_cuda_sep_mask_attach (GstBuffer *frame, GstBuffer *mask)
{
  g_auto (GValue) value = G_VALUE_INIT;

  g_value_init (&value, GST_TYPE_BUFFER);
  gst_value_set_buffer (&value, mask);
  set_mask_field (frame, &value);
}

#define REFUSE(error, ...) \
  (g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, __VA_ARGS__), FALSE)

static gboolean
check_layout (const GstVideoMeta *layout, gsize size, GError **error)
{
  if (!layout)
    return REFUSE (error, "The mask has no GstVideoMeta to give its format and size");
  if (layout->format != GST_VIDEO_FORMAT_GRAY8)
    return REFUSE (error, "The mask's format is %s, not GRAY8",
        layout->format == GST_VIDEO_FORMAT_UNKNOWN ? "unknown"
                                                   : gst_video_format_to_string (layout->format));
  if (MIN (layout->width, layout->height) < 1 ||
      MAX (layout->width, layout->height) > SEP_MAX_DIMENSION)
    return REFUSE (error, "The mask's size is %ux%u, but a side must be from 1 to %d",
        layout->width, layout->height, SEP_MAX_DIMENSION);

  const gint64 stride = layout->stride[0];

  if (layout->height > 1 && ABS (stride) < layout->width)
    return REFUSE (error, "The mask's stride of %d is less than its width of %u", layout->stride[0],
        layout->width);

  const gint64 first_row = (gint64) MIN (layout->offset[0], size);
  const gint64 last_row = first_row + stride * (layout->height - 1);

  if (last_row < 0 || MAX (first_row, last_row) + layout->width > (gint64) size)
    return REFUSE (error,
        "The mask's buffer is too short: %" G_GSIZE_FORMAT " bytes do not hold %ux%u samples with "
        "a stride of %d and an offset of %" G_GSIZE_FORMAT,
        size, layout->width, layout->height, layout->stride[0], layout->offset[0]);
  return TRUE;
}

gboolean
gst_cuda_sep_mask_map (GstBuffer *frame, GstCudaSepMappedMask *mapped, GError **error)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (frame, GST_CUDA_SEP_MASK_META);

  *mapped = (GstCudaSepMappedMask){ 0 };
  if (!meta)
    return FALSE;

  const GValue *field = get_mask_field (meta);
  GstBuffer *buffer = field && GST_VALUE_HOLDS_BUFFER (field) ? gst_value_get_buffer (field) : NULL;

  if (!buffer)
    return REFUSE (error, "The frame's %s has no GstBuffer in its field \"%s\"",
        GST_CUDA_SEP_MASK_META, GST_CUDA_SEP_MASK_FIELD);

  const GstVideoMeta *layout = gst_buffer_get_video_meta (buffer);

  if (!check_layout (layout, gst_buffer_get_size (buffer), error))
    return FALSE;
  if (!gst_buffer_map (buffer, &mapped->map, GST_MAP_READ))
    return REFUSE (error, "The mask's memory cannot be read");

  mapped->buffer = gst_buffer_ref (buffer);
  mapped->mask = (SepMask){
    .data = mapped->map.data + layout->offset[0],
    .stride = layout->stride[0],
    .width = (int) layout->width,
    .height = (int) layout->height,
  };
  return TRUE;
}

void
gst_cuda_sep_mask_unmap (GstCudaSepMappedMask *mapped)
{
  if (!mapped->buffer)
    return;
  gst_buffer_unmap (mapped->buffer, &mapped->map);
  gst_buffer_unref (mapped->buffer);
  *mapped = (GstCudaSepMappedMask){ 0 };
}

void
gst_cuda_sep_mark_boxes_unknown (GstBuffer *frame)
{
  if (!gst_cuda_sep_boxes_are_unknown (frame))
    gst_buffer_add_custom_meta (frame, GST_CUDA_SEP_UNKNOWN_BOXES_META);
}

gboolean
gst_cuda_sep_boxes_are_unknown (GstBuffer *frame)
{
  return gst_buffer_get_custom_meta (frame, GST_CUDA_SEP_UNKNOWN_BOXES_META) != NULL;
}
