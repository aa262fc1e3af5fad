/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The filters' caps. The two pads differ in nothing but their kind of memory. */
#pragma once

#include "gst/memory/gstcudasepinterop.h"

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

/* Whether a GPU's output should stay on the device, between neighbours that can take these caps. */
gboolean gst_cuda_sep_caps_call_for_cuda (const GstCaps *upstream, const GstCaps *downstream);

/* Consumes `candidates`, and picks the preferred kind of memory if that is among them. */
GstCaps *gst_cuda_sep_caps_fixate (GstCaps *input, GstCaps *candidates, gboolean prefer_cuda);

/* The same video in one kind of memory. */
GstCaps *gst_cuda_sep_caps_in_memory (const GstCaps *caps, gboolean cuda);
/* Takes CUDAMemory out of the answer to a CAPS or ACCEPT_CAPS query. It is forced where it is all
 * that the query allows. */
void gst_cuda_sep_caps_avoid_cuda (GstQuery *query, gboolean unless_forced);

/* Whether the caps list CUDAMemory by name, as opposed to taking any memory. */
gboolean gst_cuda_sep_caps_name_cuda (const GstCaps *caps);

/* Fails on fixed caps that the backends cannot serve, such as a frame over the size limit. */
gboolean gst_cuda_sep_caps_parse (const GstCaps *caps, GstVideoInfo *info, GError **error);

G_END_DECLS
