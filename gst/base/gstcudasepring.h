/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The frame ring: a slot for each frame between an element's pads. The streaming thread fills a
 * slot and submits it to the backend, and the queue's thread awaits it and pushes the frame.
 *
 * All functions are for the thread that holds the sink pad's stream lock. */
#pragma once

#include <gst/base/gstbasetransform.h>

#include "gst/memory/gstcudasepallocation.h"
#include "gst/base/gstcudasepstats.h"

G_BEGIN_DECLS

typedef struct GstCudaSepRing GstCudaSepRing;

/* What the caps say. Changed only with no frame in flight. */
typedef struct {
  GstVideoInfo info;
  SepLayout layout;
  gboolean cuda_input, cuda_output;
} GstCudaSepVideo;

/* Borrows all five. The device is open, and may be moved to the context of the input. The
 * statistics are updated under the element's object lock. */
GstCudaSepRing *gst_cuda_sep_ring_new (GstBaseTransform *element, const GstCudaSepVideo *video,
    GstCudaSepDevice *device, GstCudaSepOutput *output, GstCudaSepStats *stats, GError **error);
/* Finishes what is left first. */
void gst_cuda_sep_ring_free (GstCudaSepRing *self);

/* Readies the backend for the video, with no frame in flight. Posts its own error. After one, the
 * next frame tries again. */
gboolean gst_cuda_sep_ring_configure (GstCudaSepRing *self);

/* Moves the backend to the buffer's CUDA context, if that is another, and drops an output pool that
 * lies in the old one. Call it before GstBaseTransform negotiates for the buffer. Posts its own
 * error. */
gboolean gst_cuda_sep_ring_update_cuda_context (GstCudaSepRing *self, GstBuffer *buffer);
/* Takes the buffer into the next slot, and waits for one if need be. On GST_FLOW_OK the caller sets
 * the operation's part of `job`, and then submits. `restart` is as in GstCudaSepInput. */
GstFlowReturn gst_cuda_sep_ring_reserve (
    GstCudaSepRing *self, GstBuffer *buffer, SepJob **job, gboolean *restart);
/* Starts the reserved job, in place where that is quicker, or forwards the input where it can if
 * the job `changes` nothing. Returns the result for upstream. A ring of one slot finishes the frame
 * at once and sets `output`, for the caller to push: downstream may then even stop the element. */
GstFlowReturn gst_cuda_sep_ring_submit (GstCudaSepRing *self, gboolean changes, GstBuffer **output);
/* A buffer was dropped, so the next frame is a discontinuity. */
void gst_cuda_sep_ring_mark_discont (GstCudaSepRing *self);

/* Waits until no frame is in flight. */
void gst_cuda_sep_ring_drain (GstCudaSepRing *self);
/* Call it before a serialized event is forwarded, so that it keeps its place among the frames. */
void gst_cuda_sep_ring_handle_serialized_event (GstCudaSepRing *self, const GstEvent *event);

/* Stops the stream until a flush or a restart, and posts the error if it is the first. */
void gst_cuda_sep_ring_fail (GstCudaSepRing *self, const GError *error);
/* Posts an error of GStreamer's domains or of SEP_ERROR. */
void gst_cuda_sep_post_error (GstBaseTransform *element, const GError *error);

G_END_DECLS
