/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudasepformat.h"

static SepComponent
component_at (const GstVideoFormatInfo *format, guint index)
{
  static const SepComponent rgb[] = { SEP_COMPONENT_R, SEP_COMPONENT_G, SEP_COMPONENT_B,
    SEP_COMPONENT_A };
  static const SepComponent yuv[] = { SEP_COMPONENT_Y, SEP_COMPONENT_U, SEP_COMPONENT_V,
    SEP_COMPONENT_A };

  return GST_VIDEO_FORMAT_INFO_IS_RGB (format) ? rgb[index] : yuv[index];
}

static int
black_level (const GstVideoInfo *info, SepComponent component, int depth)
{
  if (component & (SEP_COMPONENT_U | SEP_COMPONENT_V))
    return 128 << (depth - 8);
  if (component == SEP_COMPONENT_Y && GST_VIDEO_INFO_IS_YUV (info) &&
      info->colorimetry.range != GST_VIDEO_COLOR_RANGE_0_255)
    return 16 << (depth - 8);
  return 0;
}

/* GStreamer 1.22 gives VYUY the offsets of UYVY, although it packs V first. */
static int
get_offset (const GstVideoFormatInfo *format, guint component)
{
  static const int vyuy[] = { 1, 2, 0 };

  return format->format == GST_VIDEO_FORMAT_VYUY ? vyuy[component]
                                                 : (int) format->poffset[component];
}

void
gst_cuda_sep_layout_from_info (SepLayout *layout, const GstVideoInfo *info)
{
  const GstVideoFormatInfo *format = info->finfo;
  const int sample_bytes = format->depth[0] > 8 ? 2 : 1;

  *layout = (SepLayout){
    .width = GST_VIDEO_INFO_WIDTH (info),
    .height = GST_VIDEO_INFO_FIELD_HEIGHT (info),
    .single_fields = GST_VIDEO_INFO_INTERLACE_MODE (info) == GST_VIDEO_INTERLACE_MODE_ALTERNATE,
    .sample_bytes = sample_bytes,
    .depth = (int) format->depth[0],
    .shift = (int) format->shift[0],
    .n_planes = (int) format->n_planes,
  };

  for (guint i = 0; i < format->n_components; i++) {
    SepPlane *plane = &layout->planes[format->plane[i]];
    /* Rounded up, because P010 and P016 give V's offset in samples instead of bytes. */
    const int first = (get_offset (format, i) + sample_bytes - 1) / sample_bytes;
    const SepChannel channel = {
      .component = component_at (format, i),
      .step = format->pixel_stride[i] / sample_bytes,
      .width = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH (format, i, layout->width),
      .x_shift = (int) format->w_sub[i],
      .black = black_level (info, component_at (format, i), layout->depth),
    };

    for (int c = first; c < SEP_MAX_CHANNELS; c += channel.step)
      plane->channels[c] = channel;
    plane->n_channels = MAX (plane->n_channels, channel.step);
    plane->row_samples = MAX (plane->row_samples, channel.width * channel.step);
    plane->height = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT (format, i, layout->height);
    plane->y_shift = (int) format->h_sub[i];
  }

  /* A channel that no component claimed is the x of RGBx and its kin. */
  for (int c = 0; c < layout->planes[0].n_channels; c++) {
    SepChannel *channel = &layout->planes[0].channels[c];

    if (channel->step == 0)
      *channel = (SepChannel){ .step = layout->planes[0].n_channels, .width = layout->width };
  }
}
