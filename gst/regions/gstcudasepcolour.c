/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepcolour.h"

#include <math.h>

/* Y runs from 0 to 1, and U and V from -0.5 to 0.5. */
static void
convert_to_yuv (GstVideoColorMatrix matrix, double colour[3])
{
  const double red = colour[0];
  const double blue = colour[2];
  double kr = 0;
  double kb = 0;

  if (!gst_video_color_matrix_get_Kr_Kb (matrix, &kr, &kb))
    gst_video_color_matrix_get_Kr_Kb (GST_VIDEO_COLOR_MATRIX_BT601, &kr, &kb);
  colour[0] = kr * red + (1 - kr - kb) * colour[1] + kb * blue;
  colour[1] = (blue - colour[0]) / (2 * (1 - kb));
  colour[2] = (red - colour[0]) / (2 * (1 - kr));
}

void
gst_cuda_sep_colour_to_levels (guint32 argb, const GstVideoInfo *info, int levels[3])
{
  const int n_colours = GST_VIDEO_INFO_IS_GRAY (info) ? 1 : 3;
  double colour[3] = { (argb >> 16 & 0xFF) / 255.0, (argb >> 8 & 0xFF) / 255.0,
    (argb & 0xFF) / 255.0 };
  int offsets[GST_VIDEO_MAX_COMPONENTS];
  int scales[GST_VIDEO_MAX_COMPONENTS];
  GstVideoColorRange range = info->colorimetry.range;

  /* As for the black border, only YUV is limited unless the caps say so. */
  if (range == GST_VIDEO_COLOR_RANGE_UNKNOWN)
    range =
        GST_VIDEO_INFO_IS_YUV (info) ? GST_VIDEO_COLOR_RANGE_16_235 : GST_VIDEO_COLOR_RANGE_0_255;
  if (!GST_VIDEO_INFO_IS_RGB (info))
    convert_to_yuv (info->colorimetry.matrix, colour);
  gst_video_color_range_offsets (range, info->finfo, offsets, scales);
  for (int i = 0; i < n_colours; i++)
    levels[i] = CLAMP ((int) lround (offsets[i] + scales[i] * colour[i]), 0,
        (1 << GST_VIDEO_INFO_COMP_DEPTH (info, i)) - 1);
}
