/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The frames between an element's pads: into a slot and the backend on the streaming thread, out of
 * them and downstream on the queue's thread.
 *
 * All functions are for the thread that holds the sink pad's stream lock. */
#pragma once

#include <gst/base/gstbasetransform.h>

#include "gst/gstcudasepallocation.h"
#include "gst/gstcudasepstats.h"

G_BEGIN_DECLS

typedef struct GstCudaSepFlight GstCudaSepFlight;

/* What the caps say. Changed only with no frame in flight. */
typedef struct {
  GstVideoInfo info;
  SepLayout layout;
  gboolean cuda_input, cuda_output;
} GstCudaSepVideo;

/* What the element does for its flight. No lock is held but the stream lock. */
typedef struct {
  /* The backend has been readied for new caps, or replaced. */
  void (*configured) (GstBaseTransform *element);
  /* Sets the operation's part of a job. Returns FALSE if the job would only copy the frame. */
  gboolean (*prepare) (GstBaseTransform *element, GstBuffer *buffer, gboolean restart, SepJob *job);
  /* On the thread that is about to push the frame. */
  void (*finished) (GstBaseTransform *element, const SepJob *job, const GstCudaSepFrameCost *cost);
} GstCudaSepFlightHooks;

/* Borrows all five. The device is open, and may be moved to the context of the input. */
GstCudaSepFlight *gst_cuda_sep_flight_new (GstBaseTransform *element,
    const GstCudaSepFlightHooks *hooks, const GstCudaSepVideo *video, GstCudaSepDevice *device,
    GstCudaSepOutput *output);
/* Finishes what is left first. */
void gst_cuda_sep_flight_free (GstCudaSepFlight *self);

/* Readies the backend for the video, with no frame in flight. Posts its own error. After one, the
 * next frame tries again. */
gboolean gst_cuda_sep_flight_configure (GstCudaSepFlight *self);

/* Moves the backend to the buffer's CUDA context, if that is another, and asks for a new output
 * pool there. Call it before GstBaseTransform negotiates for the buffer. Posts its own error. */
gboolean gst_cuda_sep_flight_follow_context (GstCudaSepFlight *self, GstBuffer *buffer);
/* Takes the buffer, and returns the result for upstream. A flight of one slot finishes the frame at
 * once and sets `output`, for the caller to push: downstream may then even stop the element. */
GstFlowReturn gst_cuda_sep_flight_begin (
    GstCudaSepFlight *self, GstBuffer *buffer, GstBuffer **output);
/* A buffer was dropped, so the next frame is a discontinuity. */
void gst_cuda_sep_flight_skip (GstCudaSepFlight *self);

/* Waits until no frame is in flight. */
void gst_cuda_sep_flight_drain (GstCudaSepFlight *self);
/* Call it before a serialized event is forwarded, so that it keeps its place among the frames. */
void gst_cuda_sep_flight_meet_event (GstCudaSepFlight *self, const GstEvent *event);

/* Stops the stream until a flush or a restart, and posts the error if it is the first. */
void gst_cuda_sep_flight_fail (GstCudaSepFlight *self, const GError *error);
/* Posts an error of GStreamer's domains or of SEP_ERROR. */
void gst_cuda_sep_post_error (GstBaseTransform *element, const GError *error);

G_END_DECLS
