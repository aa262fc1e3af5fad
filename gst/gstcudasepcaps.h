/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Negotiation. The two pads differ in nothing but their kind of memory. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_SEP_OFFER_SYSTEM_ONLY,
  GST_CUDA_SEP_OFFER_CUDA_IF_FORCED,
  GST_CUDA_SEP_OFFER_CUDA_FIRST,
} GstCudaSepOffer;

/* What either pad can ever take. */
GstCaps *gst_cuda_sep_caps_new_template (void);

/* What the other pad can take: a subset of `filter`, in its order, unless that is NULL. */
GstCaps *gst_cuda_sep_caps_transform (GstCaps *caps, GstCaps *filter, GstCudaSepOffer offer);

/* Consumes `candidates`. On the GPU it keeps the input's kind of memory, if that is among them. */
GstCaps *gst_cuda_sep_caps_fixate (GstCaps *input, GstCaps *candidates, GstCudaSepOffer offer);

gboolean gst_cuda_sep_caps_are_cuda (const GstCaps *caps);

/* Fails on fixed caps that the backends cannot serve, such as a frame over the size limit. */
gboolean gst_cuda_sep_caps_parse (const GstCaps *caps, GstVideoInfo *info, GError **error);

G_END_DECLS
