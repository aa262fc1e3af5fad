/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/support/frames.h"

const GstVideoFormat sep_test_formats[] = { GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_GRAY16_LE,
  GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_BGRA, GST_VIDEO_FORMAT_ARGB, GST_VIDEO_FORMAT_ABGR,
  GST_VIDEO_FORMAT_RGBx, GST_VIDEO_FORMAT_BGRx, GST_VIDEO_FORMAT_xRGB, GST_VIDEO_FORMAT_xBGR,
  GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_BGR, GST_VIDEO_FORMAT_RGBA64_LE, GST_VIDEO_FORMAT_RGBP,
  GST_VIDEO_FORMAT_BGRP, GST_VIDEO_FORMAT_GBR, GST_VIDEO_FORMAT_GBRA, GST_VIDEO_FORMAT_AYUV,
  GST_VIDEO_FORMAT_VUYA, GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_UYVY, GST_VIDEO_FORMAT_I420,
  GST_VIDEO_FORMAT_YV12, GST_VIDEO_FORMAT_Y42B, GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_A420,
  GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_I422_10LE, GST_VIDEO_FORMAT_Y444_10LE,
  GST_VIDEO_FORMAT_Y444_16LE, GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_NV21, GST_VIDEO_FORMAT_NV16,
  GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_P016_LE, GST_VIDEO_FORMAT_NV24,
  GST_VIDEO_FORMAT_NV61, GST_VIDEO_FORMAT_YVYU, GST_VIDEO_FORMAT_VYUY, GST_VIDEO_FORMAT_v308,
  GST_VIDEO_FORMAT_IYU2, GST_VIDEO_FORMAT_Y41B, GST_VIDEO_FORMAT_YUV9, GST_VIDEO_FORMAT_YVU9,
  GST_VIDEO_FORMAT_P012_LE, GST_VIDEO_FORMAT_I420_12LE, GST_VIDEO_FORMAT_I422_12LE,
  GST_VIDEO_FORMAT_Y444_12LE, GST_VIDEO_FORMAT_GBR_10LE, GST_VIDEO_FORMAT_GBR_12LE,
  GST_VIDEO_FORMAT_GBRA_10LE, GST_VIDEO_FORMAT_GBRA_12LE, GST_VIDEO_FORMAT_A420_10LE,
  GST_VIDEO_FORMAT_A422_10LE, GST_VIDEO_FORMAT_A444_10LE,
#if GST_CHECK_VERSION(1, 24, 0)
  GST_VIDEO_FORMAT_A422, GST_VIDEO_FORMAT_A444, GST_VIDEO_FORMAT_A420_12LE,
  GST_VIDEO_FORMAT_A422_12LE, GST_VIDEO_FORMAT_A444_12LE, GST_VIDEO_FORMAT_GBR_16LE,
#endif
  GST_VIDEO_FORMAT_UNKNOWN };

SepSamples
sep_test_get_samples (const GstVideoFrame *frame, guint component)
{
  const GstVideoFormatInfo *format = frame->info.finfo;
  const guint plane = format->plane[component];
  /* P010 and P016 give V's offset as 1, though its word begins at byte 2. */
  guint offset = format->depth[component] > 8 ? GST_ROUND_UP_2 (format->poffset[component])
                                              : format->poffset[component];

  /* GStreamer 1.22 swaps these two. */
  if (format->format == GST_VIDEO_FORMAT_VYUY && component > 0)
    offset = component == GST_VIDEO_COMP_U ? 2 : 0;

  return (SepSamples){
    .data = (guint8 *) frame->data[plane] + offset,
    .stride = frame->info.stride[plane],
    .pixel_stride = format->pixel_stride[component],
    .width = GST_VIDEO_FRAME_COMP_WIDTH (frame, component),
    .height = GST_VIDEO_FRAME_COMP_HEIGHT (frame, component),
    .shift = (int) format->shift[component],
    .max_level = (1 << format->depth[component]) - 1,
  };
}

/* A hash, which is far quicker than GRand on large frames. */
static guint32
scramble (guint32 seed, int x, int y)
{
  guint32 bits = seed * 0x9E3779B1U + (guint32) x + ((guint32) y << 16);

  bits = (bits ^ bits >> 16) * 0x85EBCA6BU;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
  return bits ^ bits >> 16;
}

/* Random bits, or all zeros or ones. */
static guint32
pattern_bits (const SepSamples *samples, SepPattern pattern, guint32 seed, int x, int y)
{
  guint32 bits;

  switch (pattern) {
    case SEP_PATTERN_EXTREMES:
      return -(scramble (seed, x, y) & 1);
    case SEP_PATTERN_FLAT:
      return scramble (seed, 0, 0);
    case SEP_PATTERN_STEP:
      return -(guint32) ((x < samples->width / 2) != (y < samples->height / 2));
    case SEP_PATTERN_BLOCKS:
      bits = scramble (seed, x / 8, y / 8);
      return bits >> 31 ? bits : -(bits & 1);
    default:
      return scramble (seed, x, y);
  }
}

void
sep_test_frame_fill (GstVideoFrame *frame, SepPattern pattern, guint32 seed)
{
  for (guint c = 0; c < GST_VIDEO_FRAME_N_COMPONENTS (frame); c++) {
    const SepSamples samples = sep_test_get_samples (frame, c);
    const guint32 own_seed = seed * GST_VIDEO_MAX_COMPONENTS + c;

    for (int y = 0; y < samples.height; y++)
      for (int x = 0; x < samples.width; x++)
        sep_samples_set (&samples, x, y,
            (int) (pattern_bits (&samples, pattern, own_seed, x, y) & samples.max_level));
  }
}

GstBuffer *
sep_test_buffer_new (const GstVideoInfo *info, SepPattern pattern, guint32 seed)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, info->size, NULL);
  GstVideoFrame frame;

  gst_buffer_memset (buffer, 0, 0, info->size);
  g_assert_true (gst_video_frame_map (&frame, info, buffer, GST_MAP_WRITE));
  sep_test_frame_fill (&frame, pattern, seed);
  gst_video_frame_unmap (&frame);
  return buffer;
}

char *
sep_test_frames_compare (const GstVideoFrame *expected, const GstVideoFrame *actual)
{
  for (guint c = 0; c < GST_VIDEO_FRAME_N_COMPONENTS (expected); c++) {
    const SepSamples good = sep_test_get_samples (expected, c);
    const SepSamples tested = sep_test_get_samples (actual, c);

    for (int y = 0; y < good.height; y++)
      for (int x = 0; x < good.width; x++)
        if (sep_samples_get (&tested, x, y) != sep_samples_get (&good, x, y))
          return g_strdup_printf ("component %u at %d,%d is %d, not %d", c, x, y,
              sep_samples_get (&tested, x, y), sep_samples_get (&good, x, y));
  }
  return NULL;
}

char *
sep_test_buffers_compare (const GstVideoInfo *info, GstBuffer *expected, GstBuffer *actual)
{
  GstVideoFrame frames[2];
  char *difference;

  g_assert_true (gst_video_frame_map (&frames[0], info, expected, GST_MAP_READ));
  g_assert_true (gst_video_frame_map (&frames[1], info, actual, GST_MAP_READ));
  difference = sep_test_frames_compare (&frames[0], &frames[1]);
  gst_video_frame_unmap (&frames[1]);
  gst_video_frame_unmap (&frames[0]);
  return difference;
}
