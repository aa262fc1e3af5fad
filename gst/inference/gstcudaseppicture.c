/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/inference/gstcudaseppicture.h"

#include "gst/base/gstcudasepformat.h"

static SepRaster
find_samples (const SepLayout *layout, const SepFrame *frame, SepComponent component)
{
  for (int p = 0; p < layout->n_planes; p++) {
    const SepPlane *plane = &layout->planes[p];

    for (int c = 0; c < plane->n_channels; c++) {
      const SepChannel *channel = &plane->channels[c];

      if (channel->component == component)
        return (SepRaster){
          .data = frame->data[p] + c * layout->sample_bytes,
          .stride = frame->stride[p],
          .step = channel->step * layout->sample_bytes,
          .width = channel->width,
          .height = plane->height,
          .x_shift = channel->x_shift,
          .y_shift = plane->y_shift,
        };
    }
  }
  g_return_val_if_reached ((SepRaster){ 0 });
}

static int
count_components (const GstVideoInfo *info)
{
  return GST_VIDEO_INFO_IS_GRAY (info) ? 1 : 3;
}

/* `order` has the index in `info` of each of the picture's components. */
static void
describe_colour (SepPicture *picture, const GstVideoInfo *info, const int order[3], int shift)
{
  int offsets[GST_VIDEO_MAX_COMPONENTS];
  int scales[GST_VIDEO_MAX_COMPONENTS];
  double kr = 0;
  double kb = 0;

  if (!gst_video_color_matrix_get_Kr_Kb (info->colorimetry.matrix, &kr, &kb))
    gst_video_color_matrix_get_Kr_Kb (GST_VIDEO_COLOR_MATRIX_BT709, &kr, &kb);

  const double kg = 1 - kr - kb;
  const double from_yuv[3][3] = { { 1, 0, 2 * (1 - kr) },
    { 1, -2 * kb * (1 - kb) / kg, -2 * kr * (1 - kr) / kg }, { 1, 2 * (1 - kb), 0 } };
  /* As in the filters, an unknown range is limited for YUV, and otherwise full. */
  const GstVideoColorRange range = info->colorimetry.range ? info->colorimetry.range
      : GST_VIDEO_INFO_IS_YUV (info)                       ? GST_VIDEO_COLOR_RANGE_16_235
                                                           : GST_VIDEO_COLOR_RANGE_0_255;

  gst_video_color_range_offsets (range, info->finfo, offsets, scales);
  for (int rgb = 0; rgb < 3; rgb++) {
    for (int c = 0; c < count_components (info); c++) {
      const double weight =
          (GST_VIDEO_INFO_IS_RGB (info) ? order[c] == rgb : from_yuv[rgb][c]) / scales[order[c]];

      picture->to_rgb[rgb][c] = weight / (1 << shift);
      picture->to_rgb[rgb][3] -= weight * offsets[order[c]];
    }
  }

  picture->wide_gamut = info->colorimetry.primaries == GST_VIDEO_COLOR_PRIMARIES_BT2020;
  if (info->colorimetry.transfer == GST_VIDEO_TRANSFER_SMPTE2084)
    picture->transfer = SEP_TRANSFER_PQ;
  else if (info->colorimetry.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67)
    picture->transfer = SEP_TRANSFER_HLG;
  else if (info->colorimetry.transfer == GST_VIDEO_TRANSFER_GAMMA10)
    picture->transfer = SEP_TRANSFER_LINEAR;
}

static gboolean
is_interleaved (const GstVideoInfo *info, GstBuffer *buffer)
{
  return info->interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED ||
      (info->interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
          GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED));
}

gboolean
gst_cuda_sep_picture_map (GstCudaSepPicture *self, GstBuffer *buffer, const GstVideoInfo *info,
    SepOrientation orientation, GError **error)
{
  static const int yuv_order[3] = { 0, 1, 2 };
  static const int green_first[3] = { 1, 2, 0 };
  const gboolean rgb = GST_VIDEO_INFO_IS_RGB (info);
  const int *order = rgb ? green_first : yuv_order;
  SepPicture *picture = &self->picture;
  SepLayout layout;
  SepFrame frame;

  self->info = *info;
  gst_cuda_sep_layout_from_info (&layout, info);
  if (!gst_cuda_sep_mapping_init (&self->mapping, buffer, info, &layout, error) ||
      !gst_cuda_sep_mapping_map (&self->mapping, GST_MAP_READ, &frame, error))
    return FALSE;

  *picture = (SepPicture){
    .n_components = count_components (info),
    .sample_bytes = layout.sample_bytes,
    .sample_bits = layout.depth + layout.shift,
    .width = layout.width,
    .height = layout.height,
    .pixel_aspect =
        (info->par_n > 0 ? (double) info->par_n / info->par_d : 1) / (layout.single_fields ? 2 : 1),
    .orientation = orientation,
    .interleaved = is_interleaved (info, buffer),
  };
  for (int c = 0; c < count_components (info); c++)
    picture->components[c] =
        find_samples (&layout, &frame, (rgb ? SEP_COMPONENT_R : SEP_COMPONENT_Y) << order[c]);
  describe_colour (picture, info, order, layout.shift);
  sep_picture_measure (picture);
  return TRUE;
}

static const SepOrientation orientations[GST_VIDEO_ORIENTATION_CUSTOM + 1] = {
  [GST_VIDEO_ORIENTATION_90R] = SEP_ORIENTATION_FLIP_Y | SEP_ORIENTATION_TRANSPOSE,
  [GST_VIDEO_ORIENTATION_180] = SEP_ORIENTATION_FLIP_X | SEP_ORIENTATION_FLIP_Y,
  [GST_VIDEO_ORIENTATION_90L] = SEP_ORIENTATION_FLIP_X | SEP_ORIENTATION_TRANSPOSE,
  [GST_VIDEO_ORIENTATION_HORIZ] = SEP_ORIENTATION_FLIP_X,
  [GST_VIDEO_ORIENTATION_VERT] = SEP_ORIENTATION_FLIP_Y,
  [GST_VIDEO_ORIENTATION_UL_LR] = SEP_ORIENTATION_TRANSPOSE,
  [GST_VIDEO_ORIENTATION_UR_LL] =
      SEP_ORIENTATION_FLIP_X | SEP_ORIENTATION_FLIP_Y | SEP_ORIENTATION_TRANSPOSE,
};

/* videoflip can pass on the tag of a picture that it has changed. An automatic or a quarter turn
 * has set it upright; after any other, the rest of the tag is still to do. This follows the first
 * input of each element upstream, into bins and out of them. */
static SepOrientation
subtract_upstream_flips (SepOrientation orientation, GstPad *sink_pad)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (sink_pad);
  g_autoptr (GstObject) parent = peer ? gst_pad_get_parent (peer) : NULL;
  GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_IDENTITY;

  if (parent && GST_IS_VIDEO_DIRECTION (parent))
    g_object_get (parent, "video-direction", &method, NULL);
  if (method >= GST_VIDEO_ORIENTATION_AUTO || orientations[method] & SEP_ORIENTATION_TRANSPOSE)
    return SEP_ORIENTATION_AS_STORED;
  orientation ^= orientations[method];

  GstIterator *links = peer ? gst_pad_iterate_internal_links (peer) : NULL;
  g_auto (GValue) next = G_VALUE_INIT;
  const gboolean goes_on = links && gst_iterator_next (links, &next) == GST_ITERATOR_OK;

  g_clear_pointer (&links, gst_iterator_free);
  return goes_on ? subtract_upstream_flips (orientation, g_value_get_object (&next)) : orientation;
}

void
gst_cuda_sep_orientation_update (SepOrientation *orientation, GstPad *sink_pad, GstEvent *tag_event)
{
  GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_IDENTITY;
  GstTagList *tags = NULL;

  gst_event_parse_tag (tag_event, &tags);
  if (!gst_video_orientation_from_tag (tags, &method))
    return;
  /* A flip under a tag of no turn corrects a camera that does not know how it is mounted. */
  *orientation = method == GST_VIDEO_ORIENTATION_IDENTITY
      ? SEP_ORIENTATION_AS_STORED
      : subtract_upstream_flips (orientations[method], sink_pad);
}
