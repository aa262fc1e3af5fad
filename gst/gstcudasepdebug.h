/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The plugin's debug categories. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

GST_DEBUG_CATEGORY_EXTERN (gst_cuda_sep_debug);
GST_DEBUG_CATEGORY_EXTERN (gst_cuda_sep_timing_debug);
#define GST_CAT_DEFAULT gst_cuda_sep_debug

G_END_DECLS
