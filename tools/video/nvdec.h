/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decoding on the GPU, within the pipeline, so that frames reach the filter without an upload. */
#pragma once

#include "tools/video/clip.h"

/* A bin that decodes this track into frames like those of `layout`, or NULL if NVDEC is missing
 * or does not suit it. The raw video of `caps` then becomes the track's coded video. */
GstElement *nvdec_try (const Clip *input, const Layout *layout, GstCaps *caps);
GstBuffer *nvdec_wrap_packet (const AVPacket *packet, AVRational time_base);
