/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cudasepconv as documented, in float64. It shares the struct of settings with the filter, and no
 * code. Interlacing and the colour range come from the input frame. */
#pragma once

#include <gst/video/video.h>

#include "filter/convolve/plan.h"

G_BEGIN_DECLS

/* The element's defaults, with this sigma. Boxes need `area` set as well: there is no auto. */
SepConvSettings sep_reference_settings (double sigma);

/* NULL if the output keeps the accuracy promise and all that is not filtered equals the input, else
 * a new string on the first sample that does not. Within a feather's ramp, whose shape is free,
 * any level between filtered and unfiltered passes. */
char *sep_reference_check (
    const SepConvSettings *settings, const GstVideoFrame *input, const GstVideoFrame *output);
char *sep_reference_check_buffers (
    const SepConvSettings *settings, const GstVideoInfo *info, GstBuffer *input, GstBuffer *output);

G_END_DECLS
