/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The frames that cudasepdetect holds. The streaming thread adds them and chooses which the model
 * searches; workers search those, tile by tile; and a thread of its own follows the faces through
 * them and pushes each as soon as the searches that it waits for are done. */
#pragma once

#include "gst/inference/gstcudasepinference.h"
#include "infer/faces.h"

G_BEGIN_DECLS

#define GST_CUDA_SEP_WHEN_IDLE 0
#define GST_CUDA_SEP_UNTIL_SEARCHED (-1)

typedef struct {
  gboolean live;
  guint n_threads;
  guint interval; /* search every nth frame, or the newest GST_CUDA_SEP_WHEN_IDLE */
  /* A frame waits for the searches of itself and this many later ones; or for the first search of
   * itself or any later one, with GST_CUDA_SEP_UNTIL_SEARCHED. */
  int look_ahead;
} GstCudaSepSchedule;

typedef struct {
  GstCudaSepSchedule schedule; /* may change only with `restart` */
  SepFaceSettings settings;
  gboolean restart;
  gboolean boxes_were_complete; /* when it arrived */
} GstCudaSepArrival;

/* Takes a frame, and returns it with the metas for these SepFaces. Called on the pushing thread. */
typedef GstBuffer *(*GstCudaSepAnnotateFunc) (GstCudaSepInference *element, GstBuffer *buffer,
    const GstVideoInfo *info, const GstCudaSepArrival *arrival, const GArray *faces);

typedef struct GstCudaSepLookAhead GstCudaSepLookAhead;

GstCudaSepLookAhead *gst_cuda_sep_look_ahead_new (
    GstCudaSepInference *element, GstCudaSepAnnotateFunc annotate, GError **error);
/* Drops the frames that it holds. */
void gst_cuda_sep_look_ahead_free (GstCudaSepLookAhead *self);

/* From any thread: frames are dropped and refused from now on, until the next reset. */
void gst_cuda_sep_look_ahead_cancel (GstCudaSepLookAhead *self);

/* The rest is for the streaming thread. */

/* Drops what it holds, and forgets a cancellation or a failure. */
void gst_cuda_sep_look_ahead_reset (GstCudaSepLookAhead *self);

/* Takes the buffer, after waiting for room. Returns the result of the last push. */
GstFlowReturn gst_cuda_sep_look_ahead_add (
    GstCudaSepLookAhead *self, GstBuffer *buffer, const GstCudaSepArrival *arrival);
/* Takes a serialized event, which leaves behind the frames that came before it. */
gboolean gst_cuda_sep_look_ahead_add_event (GstCudaSepLookAhead *self, GstEvent *event);
guint gst_cuda_sep_look_ahead_count_frames (GstCudaSepLookAhead *self);

/* The frames that it holds stop waiting for later ones. Their tracks go on. */
void gst_cuda_sep_look_ahead_release (GstCudaSepLookAhead *self);
/* The same, and waits until they have left. Returns the last push's result, unless that has been
 * returned before or a failure has been posted. */
GstFlowReturn gst_cuda_sep_look_ahead_drain (GstCudaSepLookAhead *self);

G_END_DECLS
