/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Converts the R, G and B of 0xAARRGGBB by the caps' matrix and range, into Y, U and V or into R, G
 * and B, in levels of the format's depth. */
void gst_cuda_sep_colour_to_levels (guint32 argb, const GstVideoInfo *info, int levels[3]);

G_END_DECLS
