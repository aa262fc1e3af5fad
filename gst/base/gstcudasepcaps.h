/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The filters' caps. The two pads differ in nothing but their kind of memory. */
#pragma once

#include "gst/memory/gstcudasepinterop.h"

G_BEGIN_DECLS

typedef enum {
  GST_CUDA_SEP_POLICY_SYSTEM_ONLY,
  GST_CUDA_SEP_POLICY_CUDA_AS_FALLBACK,
  GST_CUDA_SEP_POLICY_PREFER_CUDA,
} GstCudaSepMemoryPolicy;

/* What either pad can ever take. */
GstCaps *gst_cuda_sep_caps_new_template (void);

/* What the other pad can take: a subset of `filter`, in its order, unless that is NULL. */
GstCaps *gst_cuda_sep_caps_transform (
    GstCaps *caps, GstCaps *filter, GstCudaSepMemoryPolicy policy);

/* Whether the output should be CUDAMemory, given the caps that the two peers report. */
gboolean gst_cuda_sep_caps_should_output_cuda (const GstCaps *upstream, const GstCaps *downstream);

/* Consumes `candidates`, and picks the preferred kind of memory if that is among them. */
GstCaps *gst_cuda_sep_caps_fixate (GstCaps *input, GstCaps *candidates, gboolean prefer_cuda);

/* The same video in one kind of memory. */
GstCaps *gst_cuda_sep_caps_with_memory_feature (const GstCaps *caps, gboolean cuda);
/* Takes CUDAMemory out of the result of a CAPS or ACCEPT_CAPS query. With `keep_as_fallback` it
 * stays where the query allows nothing else. */
void gst_cuda_sep_caps_remove_cuda (GstQuery *query, gboolean keep_as_fallback);

/* Whether the caps list CUDAMemory by name, as opposed to taking any memory. */
gboolean gst_cuda_sep_caps_has_cuda_feature (const GstCaps *caps);

/* Fails on fixed caps that the backends cannot serve, such as a frame over the size limit. */
gboolean gst_cuda_sep_caps_parse (const GstCaps *caps, GstVideoInfo *info, GError **error);

G_END_DECLS
