/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/meta/gstcudasepmetas.h"

#define HIDING_MASK_FIELD "hiding-mask"
/* How wide two borders may be in all, and still be a scaler's rounding. A mask's edge is soft, but
 * a small box is uncovered by a few pixels. */
#define MASK_BORDER_FRACTION 0.01
#define MARK_BORDER_PIXELS 2

/* Notes the frame's crop in the meta, since videocrop adds to a crop meta that is there. */
static GstStructure *
add_picture_meta (GstBuffer *frame, const char *name)
{
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (frame);
  GstStructure *fields = gst_custom_meta_get_structure (gst_buffer_add_custom_meta (frame, name));

  if (crop)
    gst_structure_set (fields, "crop-x", G_TYPE_UINT, crop->x, "crop-y", G_TYPE_UINT, crop->y,
        "crop-width", G_TYPE_UINT, crop->width, "crop-height", G_TYPE_UINT, crop->height, NULL);
  return fields;
}

static gboolean
was_cropped_since (GstBuffer *frame, GstCustomMeta *meta)
{
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (frame);
  GstVideoCropMeta noted;

  if (!crop)
    return FALSE;
  if (!gst_structure_get (gst_custom_meta_get_structure (meta), "crop-x", G_TYPE_UINT, &noted.x,
          "crop-y", G_TYPE_UINT, &noted.y, "crop-width", G_TYPE_UINT, &noted.width, "crop-height",
          G_TYPE_UINT, &noted.height, NULL))
    return gst_meta_compare_seqnum (&crop->meta, &meta->meta) > 0;
  return crop->x != noted.x || crop->y != noted.y || crop->width != noted.width ||
      crop->height != noted.height;
}

static void
remove_meta (GstBuffer *frame, const char *name)
{
  GstCustomMeta *meta = NULL;

  while ((meta = gst_buffer_get_custom_meta (frame, name)))
    gst_buffer_remove_meta (frame, &meta->meta);
}

double
gst_cuda_sep_display_aspect (const GstVideoInfo *info)
{
  return (double) info->width * info->par_n / ((double) info->height * info->par_d);
}

/* The fraction of the output that would be borders. The transform does not tell whether the scaler
 * added them or stretched the picture. */
static double
border_fraction (const GstVideoMetaTransform *scale)
{
  const double ratio =
      gst_cuda_sep_display_aspect (scale->out_info) / gst_cuda_sep_display_aspect (scale->in_info);

  return 1 - MIN (ratio, 1 / ratio);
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
copy_field (GstStructure *to, GstCustomMeta *from, const char *name)
{
  const GValue *value = gst_structure_get_value (gst_custom_meta_get_structure (from), name);

  if (value)
    gst_structure_set_value (to, name, value);
}

/* A mask covers the whole picture, so it stays true at any size. After a crop, a flip or added
 * borders it would leave the wrong part sharp, so it is dropped, and the frame filtered whole. */
static gboolean
transform_mask (GstBuffer *output, GstCustomMeta *meta, GstBuffer *input, GQuark type,
    gpointer data, G_GNUC_UNUSED gpointer user_data)
{
  gboolean still_fits = FALSE;

  if (GST_META_TRANSFORM_IS_COPY (type))
    still_fits = TRUE;
  else if (GST_VIDEO_META_TRANSFORM_IS_SCALE (type))
    still_fits = border_fraction (data) < MASK_BORDER_FRACTION;
#if GST_CHECK_VERSION(1, 28, 0)
  else if (GST_VIDEO_META_TRANSFORM_IS_MATRIX (type))
    still_fits = only_stretches (data);
#endif
  else
    return FALSE;

  if (still_fits && !was_cropped_since (input, meta)) {
    remove_meta (output, GST_CUDA_SEP_MASK_META);

    GstStructure *fields = add_picture_meta (output, GST_CUDA_SEP_MASK_META);

    copy_field (fields, meta, GST_CUDA_SEP_MASK_FIELD);
    copy_field (fields, meta, HIDING_MASK_FIELD);
  }
  /* The videoscale of 1.20 takes TRUE as leave to copy the meta itself. */
  return still_fits || !GST_VIDEO_META_TRANSFORM_IS_SCALE (type);
}

/* An application's mark has no size, and fits any. */
static gboolean
mark_fits (GstBuffer *frame, GstCustomMeta *mark, const GstVideoInfo *info)
{
  int width = info->width;
  int height = info->height;

  gst_structure_get_int (gst_custom_meta_get_structure (mark), "width", &width);
  gst_structure_get_int (gst_custom_meta_get_structure (mark), "height", &height);
  return width == info->width && height == info->height && !was_cropped_since (frame, mark);
}

static void
add_mark (GstBuffer *frame, const GstVideoInfo *info)
{
  gst_structure_set (add_picture_meta (frame, GST_CUDA_SEP_INSPECTED_META), "width", G_TYPE_INT,
      info->width, "height", G_TYPE_INT, info->height, NULL);
}

/* The mark must survive only where the boxes do, and in their right places. */
static gboolean
transform_mark (GstBuffer *output, GstCustomMeta *meta, GstBuffer *input, GQuark type,
    gpointer data, G_GNUC_UNUSED gpointer user_data)
{
  if (GST_META_TRANSFORM_IS_COPY (type)) {
    if (!was_cropped_since (input, meta)) {
      GstStructure *fields = add_picture_meta (output, GST_CUDA_SEP_INSPECTED_META);

      copy_field (fields, meta, "width");
      copy_field (fields, meta, "height");
    }
    return TRUE;
  }
  if (GST_VIDEO_META_TRANSFORM_IS_SCALE (type)) {
    const GstVideoMetaTransform *scale = data;
    const int longer_side = MAX (scale->out_info->width, scale->out_info->height);

    if (!mark_fits (input, meta, scale->in_info) ||
        border_fraction (scale) * longer_side > MARK_BORDER_PIXELS)
      return FALSE;
    add_mark (output, scale->out_info);
    return TRUE;
  }
  /* Under the matrix transform of 1.28, a box that reaches an edge is dropped, even by an idle
   * videoflip. Scalers then try the transform above, but flips and crops do not. */
  return FALSE;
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
  gst_meta_register_custom (GST_CUDA_SEP_INSPECTED_META, picture_tags, transform_mark, NULL, NULL);
  gst_meta_register_custom (GST_CUDA_SEP_UNKNOWN_BOXES_META, no_tags, NULL, NULL, NULL);
}

void
gst_cuda_sep_mask_attach (GstBuffer *frame, GstBuffer *mask)
{
  gst_cuda_sep_mask_attach_borrowed (frame, mask, mask);
}

void
gst_cuda_sep_mask_attach_borrowed (GstBuffer *frame, GstBuffer *mask, GstBuffer *for_hiding)
{
  remove_meta (frame, GST_CUDA_SEP_MASK_META);
  if (!mask)
    return;

  GstStructure *fields = add_picture_meta (frame, GST_CUDA_SEP_MASK_META);

  gst_structure_set (fields, GST_CUDA_SEP_MASK_FIELD, GST_TYPE_BUFFER, mask, NULL);
  if (for_hiding != mask)
    gst_structure_set (fields, HIDING_MASK_FIELD, GST_TYPE_BUFFER, for_hiding, NULL);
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
gst_cuda_sep_mask_map_buffer (GstBuffer *buffer, GstCudaSepMappedMask *mapped, GError **error)
{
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

static gboolean
map_field (GstBuffer *frame, gboolean for_hiding, GstCudaSepMappedMask *mapped, GError **error)
{
  GstCustomMeta *meta = gst_buffer_get_custom_meta (frame, GST_CUDA_SEP_MASK_META);

  *mapped = (GstCudaSepMappedMask){ 0 };
  if (!meta)
    return FALSE;
  if (was_cropped_since (frame, meta))
    return REFUSE (error, "The frame was cropped after it got its mask");

  const GstStructure *fields = gst_custom_meta_get_structure (meta);
  const gboolean borrowed = for_hiding && gst_structure_has_field (fields, HIDING_MASK_FIELD);
  const GValue *field =
      gst_structure_get_value (fields, borrowed ? HIDING_MASK_FIELD : GST_CUDA_SEP_MASK_FIELD);
  GstBuffer *buffer = field && GST_VALUE_HOLDS_BUFFER (field) ? gst_value_get_buffer (field) : NULL;

  if (!buffer && borrowed)
    return FALSE;
  if (!buffer)
    return REFUSE (error, "The frame's %s has no GstBuffer in its field \"%s\"",
        GST_CUDA_SEP_MASK_META, GST_CUDA_SEP_MASK_FIELD);
  return gst_cuda_sep_mask_map_buffer (buffer, mapped, error);
}

gboolean
gst_cuda_sep_mask_map (GstBuffer *frame, GstCudaSepMappedMask *mapped, GError **error)
{
  return map_field (frame, FALSE, mapped, error);
}

gboolean
gst_cuda_sep_mask_map_for_hiding (GstBuffer *frame, GstCudaSepMappedMask *mapped, GError **error)
{
  return map_field (frame, TRUE, mapped, error);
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
gst_cuda_sep_mark_inspected (GstBuffer *frame, const GstVideoInfo *info)
{
  remove_meta (frame, GST_CUDA_SEP_INSPECTED_META);
  add_mark (frame, info);
}

GstCudaSepMark
gst_cuda_sep_get_mark (GstBuffer *frame, const GstVideoInfo *info)
{
  GstCustomMeta *mark = gst_buffer_get_custom_meta (frame, GST_CUDA_SEP_INSPECTED_META);

  if (!mark)
    return GST_CUDA_SEP_MARK_NONE;
  return mark_fits (frame, mark, info) ? GST_CUDA_SEP_MARK_VALID : GST_CUDA_SEP_MARK_OUTDATED;
}

void
gst_cuda_sep_mark_boxes_unknown (GstBuffer *frame)
{
  remove_meta (frame, GST_CUDA_SEP_INSPECTED_META);
  if (!gst_cuda_sep_boxes_are_unknown (frame))
    gst_buffer_add_custom_meta (frame, GST_CUDA_SEP_UNKNOWN_BOXES_META);
}

gboolean
gst_cuda_sep_boxes_are_unknown (GstBuffer *frame)
{
  return gst_buffer_get_custom_meta (frame, GST_CUDA_SEP_UNKNOWN_BOXES_META) != NULL;
}
