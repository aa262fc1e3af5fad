/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The types of the elements' enum and flags properties. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_SEP_AREA_AUTO,
  GST_CUDA_SEP_AREA_INSIDE,
  GST_CUDA_SEP_AREA_OUTSIDE,
} GstCudaSepArea;

GType gst_cuda_sep_area_get_type (void);
GType gst_cuda_sep_backend_get_type (void); /* GstCudaSepBackendChoice */
GType gst_cuda_sep_border_get_type (void); /* SepBorder */
GType gst_cuda_sep_components_get_type (void); /* SepComponent */
GType gst_cuda_sep_method_get_type (void); /* SepMethod */

G_END_DECLS
