/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A few random frames, and what an element must make of them. */
#pragma once

#include <gst/video/video.h>

#define SEP_CLIP_FRAME_TIME (GST_SECOND / 25)
#define SEP_CLIP_MASK_SIDE 32

typedef struct {
  GstVideoInfo info;
  GPtrArray *inputs; /* GstBuffer, in ordinary memory, numbered by their offsets */
  GPtrArray *expected;
} SepClip;

/* `element` is a factory name with properties. No frame it gives may equal its input. */
SepClip *sep_clip_new (const char *element, GstVideoFormat format, int width, int height,
    guint n_frames, guint32 seed);
void sep_clip_free (SepClip *clip);
/* The mask that a frame of any clip carries. Each also has a box of its own, labelled "person". */
GstBuffer *sep_clip_mask_new (guint index);

/* `actual` may be in CUDAMemory. GST_DEBUG=check:2 shows the first difference. */
gboolean sep_frames_equal (const GstVideoInfo *info, GstBuffer *actual, GstBuffer *expected);

/* Copies a clip's frame, with its timestamp, offset and metas, into a buffer from an active pool.
 */
GstBuffer *sep_frame_copy_to_pool (const GstVideoInfo *info, GstBuffer *frame, GstBufferPool *pool);

/* Activates the pool that the pad's peer proposes for these caps. */
GstBufferPool *sep_pool_from_peer (GstPad *pad, GstCaps *caps);
/* Deactivates and unrefs a pool. */
void sep_pool_release (GstBufferPool *pool);

GstCaps *sep_caps_new (const GstVideoInfo *info, gboolean cuda_memory);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (SepClip, sep_clip_free)
