/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* FFmpeg's frames as GStreamer's buffers and back, without a copy. */
#pragma once

#include <gst/video/video.h>

#include "tools/video/layout.h"

/* The format nearest to `wanted` in which frames can be turned like this, and filtered. */
enum AVPixelFormat frames_choose_format (enum AVPixelFormat wanted, GstVideoOrientationMethod turn);
/* These two need such a format. */
GstCaps *layout_to_caps (const Layout *layout, AVRational rate);
GstBuffer *frame_to_buffer (const AVFrame *frame, AVRational time_base);
/* Its times are in nanoseconds. */
AVFrame *frame_from_sample (GstSample *sample, GError **error);
