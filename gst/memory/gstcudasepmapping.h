/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A buffer's planes: where they lie, checked against its size, and mapped for a backend. */
#pragma once

#include <gst/video/video.h>

#include "filter/layout.h"

G_BEGIN_DECLS

typedef struct {
  gsize offset; /* of the picture's top row */
  gssize cropped; /* how much of that offset is due to a crop meta */
  int stride;
  gsize begin, end; /* the bytes between the lowest and the highest address */
  GstMapInfo map;
  gboolean by_meta;
} GstCudaSepPlane;

/* Starts zeroed. */
typedef struct {
  GstBuffer *buffer;
  GstVideoMeta *meta;
  gboolean stale_crop; /* the buffer has a crop meta that is untrue of the picture alone */
  int n_planes;
  int n_mapped;
  GstCudaSepPlane planes[SEP_MAX_PLANES];
} GstCudaSepMapping;

/* Takes the buffer, also on failure, which means that it does not hold the frame that the caps
 * describe. That picture begins where a crop meta of at least its size says. Touches no pixel. */
gboolean gst_cuda_sep_mapping_init (GstCudaSepMapping *mapping, GstBuffer *buffer,
    const GstVideoInfo *info, const SepLayout *layout, GError **error);

/* Whether an element that ignores GstVideoMeta would read the buffer correctly. */
gboolean gst_cuda_sep_mapping_is_default (
    const GstCudaSepMapping *mapping, const GstVideoInfo *info);

/* Whether the frame is plain system memory that nobody else sees, and so may be changed in place.
 */
gboolean gst_cuda_sep_mapping_is_writable (const GstCudaSepMapping *mapping);

/* The GstCudaContext that the whole frame lies in, borrowed, or NULL. */
GstObject *gst_cuda_sep_buffer_get_context (GstBuffer *buffer);

/* With GST_CUDA_SEP_MAP_DEVICE among the flags, the frame is SEP_MEMORY_DEVICE. */
gboolean gst_cuda_sep_mapping_map (
    GstCudaSepMapping *mapping, GstMapFlags flags, SepFrame *frame, GError **error);

/* Unmaps, and returns the buffer, if there is one. */
GstBuffer *gst_cuda_sep_mapping_release (GstCudaSepMapping *mapping);
/* The same, but drops it. */
void gst_cuda_sep_mapping_clear (GstCudaSepMapping *mapping);

G_END_DECLS
