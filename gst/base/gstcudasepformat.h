/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The video formats that the elements take, and their description for the backends. */
#pragma once

#include <gst/video/video.h>

#include "filter/layout.h"

G_BEGIN_DECLS

#if GST_CHECK_VERSION(1, 24, 0)
#define GST_CUDA_SEP_NEWER_FORMATS ", A422, A444, A420_12LE, A422_12LE, A444_12LE, GBR_16LE"
#else
#define GST_CUDA_SEP_NEWER_FORMATS ""
#endif

/* Each sample is a byte or a little-endian word of its own, and all have one depth. */
#define GST_CUDA_SEP_FORMATS \
  "{ NV12, I420, YV12, NV21, NV16, Y42B, Y444, A420, YUY2, UYVY, AYUV, VUYA, RGBA, BGRA, ARGB, " \
  "ABGR, RGBx, BGRx, xRGB, xBGR, RGB, BGR, RGBP, BGRP, GBR, GBRA, P010_10LE, P016_LE, " \
  "I420_10LE, I422_10LE, Y444_10LE, Y444_16LE, RGBA64_LE, GRAY8, GRAY16_LE, NV24, NV61, YVYU, " \
  "VYUY, v308, IYU2, Y41B, YUV9, YVU9, P012_LE, I420_12LE, I422_12LE, Y444_12LE, " \
  "GBR_10LE, GBR_12LE, GBRA_10LE, GBRA_12LE, A420_10LE, A422_10LE, " \
  "A444_10LE" GST_CUDA_SEP_NEWER_FORMATS " }"

/* Describes one buffer of one of those formats. */
void gst_cuda_sep_layout_from_info (SepLayout *layout, const GstVideoInfo *info);

G_END_DECLS
