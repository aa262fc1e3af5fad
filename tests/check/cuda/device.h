/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GStreamer's CUDA contexts and memory, as an element's neighbours use them. */
#pragma once

#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudautils.h>

#include "tests/check/cuda/clip.h"

/* Wraps the primary context, which is far quicker than making one. */
GstCudaContext *sep_device_primary_context (void);
void sep_device_share_context (GstElement *element, GstCudaContext *context);

/* The clip's inputs in CUDAMemory of that context. */
GPtrArray *sep_device_upload (GstCudaContext *context, const SepClip *clip);

gboolean sep_device_holds (GstBuffer *buffer);

/* Copies a frame to or from CUDAMemory, plane by plane as cudaupload does. GStreamer 1.22's own
 * transfer, on a map for the CPU, misses the V plane of I420 at an odd height. */
void sep_device_copy (const GstVideoInfo *info, GstBuffer *from, GstBuffer *to);

/* The context of a buffer in CUDAMemory, borrowed. */
GstCudaContext *sep_device_context_of (GstBuffer *buffer);

/* Unrefs a context, and fails the test unless that was its last reference. Every CUDAMemory, pool
 * and element that uses the context holds one. */
void sep_device_assert_last_unref (GstCudaContext *context);
