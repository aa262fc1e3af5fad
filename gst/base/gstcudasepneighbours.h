/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whether CUDAMemory can get past an element's neighbours.
 *
 * Caps alone do not tell. videoconvert, videoscale, videocrop and deinterlace list every kind of
 * memory, since they accept any in passthrough, and NVIDIA's decoders take CUDAMemory wherever it
 * is listed, without asking whether their own size and format would get through in it. */
#pragma once

#include <gst/base/gstbasetransform.h>

#include "gst/base/gstcudasepcaps.h"

G_BEGIN_DECLS

/* Answers a CAPS or ACCEPT_CAPS query on the sink pad, without CUDAMemory where that would not get
 * past an element upstream. From any thread. */
gboolean gst_cuda_sep_neighbours_query_caps (
    GstBaseTransform *trans, GstCudaSepMemoryPolicy policy, GstQuery *query);

/* Whether a GPU's output of this video should be CUDAMemory. */
gboolean gst_cuda_sep_neighbours_prefer_cuda (GstBaseTransform *trans, const GstCaps *video);

G_END_DECLS
