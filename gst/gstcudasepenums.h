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

typedef enum {
  GST_CUDA_SEP_WHEN_EMPTY_SHOW,
  GST_CUDA_SEP_WHEN_EMPTY_HIDE,
} GstCudaSepWhenEmpty;

GType gst_cuda_sep_area_get_type (void);
GType gst_cuda_sep_backend_get_type (void); /* GstCudaSepBackendChoice */
GType gst_cuda_sep_border_get_type (void); /* SepBorder */
GType gst_cuda_sep_components_get_type (void); /* SepComponent */
GType gst_cuda_sep_method_get_type (void); /* SepMethod */
GType gst_cuda_sep_shape_get_type (void); /* SepShape */
GType gst_cuda_sep_style_get_type (void); /* SepFill */
GType gst_cuda_sep_when_empty_get_type (void);

G_END_DECLS
