/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/meta/gstcudasepmaskreader.h"

#include "gst/meta/gstcudasepmetas.h"

/* What GstVideoConverter's 8-bit matrices make of white. */
#define CONVERTED_WHITE 253

void
gst_cuda_sep_mask_reader_clear (GstCudaSepMaskReader *reader)
{
  g_clear_pointer (&reader->converter, gst_video_converter_free);
  gst_clear_buffer (&reader->argb);
  reader->reads_alpha = FALSE;
}

static GstBuffer *
describe (GstBuffer *mask, int width, int height, int stride)
{
  gsize offsets[GST_VIDEO_MAX_PLANES] = { 0 };
  int strides[GST_VIDEO_MAX_PLANES] = { stride };

  gst_buffer_add_video_meta_full (
      mask, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, width, height, 1, offsets, strides);
  return mask;
}

static GstBuffer *
wrap (guint8 *levels, int width, int height)
{
  return describe (gst_buffer_new_wrapped (levels, (gsize) width * height), width, height, width);
}

/* A GstVideoMeta may count a decoder's padding, or what videocrop has cut off. */
static gboolean
find_picture (GstBuffer *buffer, const GstVideoInfo *info, GstVideoRectangle *picture)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (buffer);

  *picture = (GstVideoRectangle){ 0, 0, info->width, info->height };
  if (meta && crop && (gint64) crop->x + info->width <= meta->width &&
      (gint64) crop->y + info->height <= meta->height) {
    picture->x = (int) crop->x;
    picture->y = (int) crop->y;
  }
  return !meta ||
      (meta->format == GST_VIDEO_INFO_FORMAT (info) && meta->width >= (guint) info->width &&
          meta->height >= (guint) info->height);
}

static GstBuffer *
share (GstBuffer *buffer, const GstVideoInfo *info, const GstVideoRectangle *picture)
{
  GstBuffer *mask = gst_buffer_copy (buffer);
  GstVideoMeta *meta = gst_buffer_get_video_meta (mask);
  /* Applications push arrays whose rows are not padded to four bytes. */
  const gboolean packed = gst_buffer_get_size (mask) == (gsize) info->width * info->height;

  if (!meta)
    return describe (mask, info->width, info->height, packed ? info->width : info->stride[0]);
  meta->offset[0] += (gssize) picture->y * meta->stride[0] + picture->x;
  meta->width = info->width;
  meta->height = info->height;
  return mask;
}

/* Leaves the picture in reader->argb. FALSE if memory has run out. */
static gboolean
convert (GstCudaSepMaskReader *reader, GstVideoFrame *input, const GstVideoRectangle *picture)
{
  GstVideoInfo info;
  GstVideoFrame output;

  gst_video_info_set_interlaced_format (
      &info, GST_VIDEO_FORMAT_ARGB, input->info.interlace_mode, picture->w, picture->h);
  info.fps_n = input->info.fps_n;
  info.fps_d = input->info.fps_d;
  if (!reader->argb || !gst_video_info_is_equal (&reader->converted, &input->info) ||
      memcmp (&reader->picture, picture, sizeof *picture) != 0) {
    g_clear_pointer (&reader->converter, gst_video_converter_free);
    gst_clear_buffer (&reader->argb);

    gpointer pixels = g_try_malloc (info.size);

    if (!pixels)
      return FALSE;
    reader->converter = gst_video_converter_new (&input->info, &info,
        gst_structure_new ("options", GST_VIDEO_CONVERTER_OPT_SRC_X, G_TYPE_INT, picture->x,
            GST_VIDEO_CONVERTER_OPT_SRC_Y, G_TYPE_INT, picture->y,
            GST_VIDEO_CONVERTER_OPT_SRC_WIDTH, G_TYPE_INT, picture->w,
            GST_VIDEO_CONVERTER_OPT_SRC_HEIGHT, G_TYPE_INT, picture->h,
            GST_VIDEO_CONVERTER_OPT_DITHER_METHOD, GST_TYPE_VIDEO_DITHER_METHOD,
            GST_VIDEO_DITHER_NONE, NULL));
    reader->converted = input->info;
    reader->picture = *picture;
    reader->argb = gst_buffer_new_wrapped (pixels, info.size);
  }
  gst_video_frame_map (&output, &info, reader->argb, GST_MAP_WRITE);
  gst_video_converter_frame (reader->converter, input, &output);
  gst_video_frame_unmap (&output);
  return TRUE;
}

static void
extract_levels (GstCudaSepMaskReader *reader, guint8 *levels)
{
  GstMapInfo map;

  gst_buffer_map (reader->argb, &map, GST_MAP_READ);

  const guint8 (*pixels)[4] = (gconstpointer) map.data;
  const gsize n_pixels = map.size / sizeof *pixels;
  const int white = GST_VIDEO_INFO_IS_RGB (&reader->converted) ? G_MAXUINT8 : CONVERTED_WHITE;

  for (gsize i = 0; i < n_pixels && !reader->reads_alpha; i++) {
    const guint8 brightest = MAX (MAX (pixels[i][1], pixels[i][2]), pixels[i][3]);

    reader->reads_alpha = pixels[i][0] < G_MAXUINT8;
    levels[i] = brightest < white ? brightest : G_MAXUINT8;
  }
  for (gsize i = 0; i < n_pixels && reader->reads_alpha; i++)
    levels[i] = pixels[i][0];
  gst_buffer_unmap (reader->argb, &map);
}

GstBuffer *
gst_cuda_sep_mask_reader_read (
    GstCudaSepMaskReader *reader, GstBuffer *buffer, const GstVideoInfo *info)
{
  GstVideoRectangle picture;
  GstVideoFrame frame;
  const gboolean holds_picture = find_picture (buffer, info, &picture);

  if (holds_picture && GST_VIDEO_INFO_FORMAT (info) == GST_VIDEO_FORMAT_GRAY8 &&
      info->colorimetry.range != GST_VIDEO_COLOR_RANGE_16_235 && !reader->reads_alpha)
    return share (buffer, info, &picture);
  if (!holds_picture || !gst_video_frame_map (&frame, info, buffer, GST_MAP_READ))
    return describe (gst_buffer_new (), info->width, info->height, info->width);

  g_autofree guint8 *levels = g_try_malloc_n (info->width, info->height);
  const gboolean converted = levels && convert (reader, &frame, &picture);

  gst_video_frame_unmap (&frame);
  if (!converted)
    return NULL;
  extract_levels (reader, levels);
  return wrap (g_steal_pointer (&levels), info->width, info->height);
}

GstBuffer *
gst_cuda_sep_masks_maximum (GstBuffer *first, GstBuffer *second)
{
  g_auto (GstCudaSepMappedMask) a = { 0 };
  g_auto (GstCudaSepMappedMask) b = { 0 };

  if (!first || !gst_cuda_sep_mask_map_buffer (first, &a, NULL) ||
      !gst_cuda_sep_mask_map_buffer (second, &b, NULL) || a.mask.width != b.mask.width ||
      a.mask.height != b.mask.height)
    return NULL;

  const gssize width = a.mask.width;
  const gssize height = a.mask.height;
  guint8 *levels = g_try_malloc_n (width, height);

  if (!levels)
    return NULL;
  for (gssize y = 0; y < height; y++)
    for (gssize x = 0; x < width; x++)
      levels[y * width + x] =
          MAX (a.mask.data[y * a.mask.stride + x], b.mask.data[y * b.mask.stride + x]);
  return wrap (levels, a.mask.width, a.mask.height);
}

/* The sample between borders under the centre of this one, if the picture fills that `fraction`. */
static int
find_inner_sample (int index, int count, double fraction)
{
  return (int) (count / 2.0 + (index + 0.5 - count / 2.0) * fraction);
}

GstBuffer *
gst_cuda_sep_mask_unscale (GstBuffer *mask, double widening)
{
  g_auto (GstCudaSepMappedMask) mapped = { 0 };
  const SepMask *from = &mapped.mask;
  const double across = MIN (widening, 1);
  const double down = MIN (1 / widening, 1);

  if (!mask || !gst_cuda_sep_mask_map_buffer (mask, &mapped, NULL) ||
      MAX (from->width * (1 - across), from->height * (1 - down)) < 1)
    return mask ? gst_buffer_ref (mask) : NULL;

  guint8 *levels = g_try_malloc_n (from->width, from->height);
  /* Scalers round their borders to whole pixels, so the neighbours on that axis count too. */
  const gssize step = across < 1 ? 1 : from->stride;

  if (!levels)
    return NULL;
  for (int y = 0; y < from->height; y++) {
    const int row = find_inner_sample (y, from->height, down);

    for (int x = 0; x < from->width; x++) {
      const int column = find_inner_sample (x, from->width, across);
      const guint8 *inner = from->data + (gssize) row * from->stride + column;
      const int index = across < 1 ? column : row;
      const int count = across < 1 ? from->width : from->height;
      const guint8 around = MAX (inner[index > 0 ? -step : 0], inner[index < count - 1 ? step : 0]);

      levels[(gsize) y * from->width + x] =
          MAX (MAX (*inner, around), from->data[(gssize) y * from->stride + x]);
    }
  }
  return wrap (levels, from->width, from->height);
}
