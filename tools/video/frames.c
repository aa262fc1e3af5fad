/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/frames.h"

#include <libavutil/imgutils.h>

/* FFmpeg's name and GStreamer's, which older versions may not know. */
static const char *const format_names[][2] = {
  { "yuv420p", "I420" },
  { "yuv422p", "Y42B" },
  { "yuv444p", "Y444" },
  { "yuv420p10le", "I420_10LE" },
  { "yuv422p10le", "I422_10LE" },
  { "yuv444p10le", "Y444_10LE" },
  { "yuv420p12le", "I420_12LE" },
  { "yuv422p12le", "I422_12LE" },
  { "yuv444p12le", "Y444_12LE" },
  { "yuv444p16le", "Y444_16LE" },
  { "yuva420p", "A420" },
  { "yuva420p10le", "A420_10LE" },
  { "yuva422p10le", "A422_10LE" },
  { "yuva444p10le", "A444_10LE" },
  { "nv12", "NV12" },
  { "p010le", "P010_10LE" },
  { "gray", "GRAY8" },
  { "gray16le", "GRAY16_LE" },
  { "rgb24", "RGB" },
  { "rgba", "RGBA" },
  { "bgra", "BGRA" },
  { "rgba64le", "RGBA64_LE" },
};

static GstVideoFormat
to_gst_format (enum AVPixelFormat format)
{
  for (guint i = 0; i < G_N_ELEMENTS (format_names); i++) {
    if (av_get_pix_fmt (format_names[i][0]) == format)
      return gst_video_format_from_string (format_names[i][1]);
  }
  return GST_VIDEO_FORMAT_UNKNOWN;
}

static enum AVPixelFormat
from_gst_format (const char *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (format_names); i++) {
    if (g_str_equal (format_names[i][1], name))
      return av_get_pix_fmt (format_names[i][0]);
  }
  return AV_PIX_FMT_NONE;
}

static gboolean
element_takes (const char *element, const char *format)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find (element);
  g_autoptr (GstCaps) caps =
      gst_caps_new_simple ("video/x-raw", "format", G_TYPE_STRING, format, NULL);

  /* Building the pipeline reports a missing element. */
  return !factory || gst_element_factory_can_sink_any_caps (factory, caps);
}

enum AVPixelFormat
frames_choose_format (enum AVPixelFormat wanted, GstVideoOrientationMethod turn)
{
  enum AVPixelFormat usable[G_N_ELEMENTS (format_names) + 1];
  guint n_usable = 0;

  for (guint i = 0; i < G_N_ELEMENTS (format_names); i++) {
    const enum AVPixelFormat format = av_get_pix_fmt (format_names[i][0]);

    if ((format_has_alpha (format) || !format_has_alpha (wanted)) &&
        element_takes ("cudasepconv", format_names[i][1]) &&
        (turn == GST_VIDEO_ORIENTATION_IDENTITY || element_takes ("videoflip", format_names[i][1])))
      usable[n_usable++] = format;
  }
  usable[n_usable] = AV_PIX_FMT_NONE;
  return avcodec_find_best_pix_fmt_of_list (usable, wanted, format_has_alpha (wanted), NULL);
}

GstCaps *
layout_to_caps (const Layout *layout, AVRational rate)
{
  GstVideoInfo info;

  gst_video_info_set_interlaced_format (&info, to_gst_format (layout->format),
      layout->interlaced ? GST_VIDEO_INTERLACE_MODE_INTERLEAVED
                         : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE,
      layout->width, layout->height);
  info.fps_n = rate.num;
  info.fps_d = rate.den;
  if (layout->pixel_aspect.num > 0) {
    info.par_n = layout->pixel_aspect.num;
    info.par_d = layout->pixel_aspect.den;
  }
  info.colorimetry.range =
      layout->full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
  if (GST_VIDEO_INFO_IS_YUV (&info)) {
    const GstVideoColorMatrix matrix =
        gst_video_color_matrix_from_iso (layout_guess_matrix (layout));

    if (matrix != GST_VIDEO_COLOR_MATRIX_UNKNOWN)
      info.colorimetry.matrix = matrix;
    info.colorimetry.transfer = gst_video_transfer_function_from_iso (layout->transfer);
    info.colorimetry.primaries = gst_video_color_primaries_from_iso (layout->primaries);
  }
  return gst_video_info_to_caps (&info);
}

GstBuffer *
frame_to_buffer (const AVFrame *frame, AVRational time_base)
{
  const int n_planes = av_pix_fmt_count_planes (frame->format);
  GstBuffer *buffer = gst_buffer_new ();
  gsize offsets[GST_VIDEO_MAX_PLANES] = { 0 };
  int strides[GST_VIDEO_MAX_PLANES] = { 0 };
  ptrdiff_t line_sizes[GST_VIDEO_MAX_PLANES] = { 0 };
  size_t sizes[GST_VIDEO_MAX_PLANES] = { 0 };

  for (int i = 0; i < n_planes; i++)
    line_sizes[i] = strides[i] = frame->linesize[i];
  av_image_fill_plane_sizes (sizes, frame->format, frame->height, line_sizes);
  for (int i = 0; i < n_planes; i++) {
    offsets[i] = gst_buffer_get_size (buffer);
    gst_buffer_append_memory (buffer,
        gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, frame->data[i], sizes[i], 0, sizes[i],
            av_frame_clone (frame), release_AVFrame));
  }
  gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, to_gst_format (frame->format),
      frame->width, frame->height, n_planes, offsets, strides);
  GST_BUFFER_PTS (buffer) = av_rescale_q (frame->pts, time_base, NANOSECONDS);
  GST_BUFFER_DURATION (buffer) =
      av_rescale_q (frame->pts + FRAME_DURATION (frame), time_base, NANOSECONDS) -
      GST_BUFFER_PTS (buffer);
  return buffer;
}

static void
unmap (void *mapped, G_GNUC_UNUSED uint8_t *data)
{
  gst_video_frame_unmap (mapped);
  g_free (mapped);
}

AVFrame *
frame_from_sample (GstSample *sample, GError **error)
{
  GstBuffer *buffer = gst_sample_get_buffer (sample);
  g_autofree GstVideoFrame *mapped = g_new (GstVideoFrame, 1);
  GstVideoInfo info;

  gst_video_info_from_caps (&info, gst_sample_get_caps (sample));

  const enum AVPixelFormat format = from_gst_format (GST_VIDEO_INFO_NAME (&info));

  if (format == AV_PIX_FMT_NONE || !gst_video_frame_map (mapped, &info, buffer, GST_MAP_READ)) {
    set_error (error, "cannot read a filtered frame in %s", GST_VIDEO_INFO_NAME (&info));
    return NULL;
  }

  AVFrame *frame = av_frame_alloc ();

  frame->format = format;
  frame->width = info.width;
  frame->height = info.height;
  frame->sample_aspect_ratio = (AVRational){ info.par_n, info.par_d };
  frame->color_range =
      info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255 ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  frame->colorspace = gst_video_color_matrix_to_iso (info.colorimetry.matrix);
  frame->pts = (gint64) GST_BUFFER_PTS (buffer);
  FRAME_DURATION (frame) =
      GST_BUFFER_DURATION_IS_VALID (buffer) ? (gint64) GST_BUFFER_DURATION (buffer) : 0;
  for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES (mapped); i++) {
    frame->data[i] = GST_VIDEO_FRAME_PLANE_DATA (mapped, i);
    frame->linesize[i] = GST_VIDEO_FRAME_PLANE_STRIDE (mapped, i);
  }
  frame->buf[0] = av_buffer_create (
      frame->data[0], 0, unmap, g_steal_pointer (&mapped), AV_BUFFER_FLAG_READONLY);
  return frame;
}
