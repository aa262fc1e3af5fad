/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A frame's way through the base class: into a slot and the backend on the streaming thread, out
 * of them and downstream on the queue's thread. */
#pragma once

#include "gst/gstcudasepbase.h"

G_BEGIN_DECLS

/* Readies the backend for a layout, with no frame in flight. Posts its own error. */
gboolean gst_cuda_sep_flight_configure (GstCudaSepBase *self, const SepLayout *layout);

/* Takes the buffer, and returns the result for upstream. */
GstFlowReturn gst_cuda_sep_flight_begin (GstCudaSepBase *self, GstBuffer *buffer);

/* The queue's GstCudaSepFinishFunc. */
GstFlowReturn gst_cuda_sep_flight_finish (GstElement *element, guint index, gboolean push);

/* Posts an error of GStreamer's domains or of SEP_ERROR. */
void gst_cuda_sep_post_error (GstCudaSepBase *self, const GError *error);
/* Stops the stream until a flush or a restart, and posts the error if it is the first. */
void gst_cuda_sep_fail (GstCudaSepBase *self, const GError *error);

G_END_DECLS
