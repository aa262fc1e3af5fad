/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The base of the elements that run a model. They read each frame and add metas to it; its pixels,
 * and caps, pools and contexts, pass through. */
#pragma once

#include "gst/base/gstcudaseplatency.h"
#include "gst/inference/gstcudaseppicture.h"
#include "infer/model.h"

G_BEGIN_DECLS

#define GST_TYPE_CUDA_SEP_INFERENCE (gst_cuda_sep_inference_get_type ())
#define GST_CUDA_SEP_INFERENCE(object) \
  (G_TYPE_CHECK_INSTANCE_CAST ((object), GST_TYPE_CUDA_SEP_INFERENCE, GstCudaSepInference))
#define GST_CUDA_SEP_INFERENCE_CLASS(klass) \
  (G_TYPE_CHECK_CLASS_CAST ((klass), GST_TYPE_CUDA_SEP_INFERENCE, GstCudaSepInferenceClass))
#define GST_CUDA_SEP_INFERENCE_GET_CLASS(object) \
  (G_TYPE_INSTANCE_GET_CLASS ((object), GST_TYPE_CUDA_SEP_INFERENCE, GstCudaSepInferenceClass))

typedef struct {
  GstElement parent;
  GstPad *sink_pad, *src_pad;

  /* Under the object lock. */
  char *model_name;
  guint n_threads;
  gboolean model_is_stale; /* one of those two has changed since it was loaded */
  guint64 n_frames;
  SepModelCost cost;
  GstCudaSepLatency latency;
  GstClockTime frame_period;
  gboolean live; /* as of the last LATENCY query */

  SepModel *model; /* from READY until NULL */

  /* Under the sink pad's stream lock. */
  GstVideoInfo info; /* its finfo is NULL without usable caps */
  SepOrientation orientation;
  gboolean restart; /* the next frame does not continue the last one */
  gboolean warned_of_no_frame;
} GstCudaSepInference;

typedef struct {
  GstElementClass parent_class;

  /* Also checks that the model is of the right kind. `n_threads` is the property's value. */
  SepModel *(*load_model) (const char *name, guint n_threads, GError **error);

  /* Takes a buffer, which is the first after a start, a flush, a segment, new caps or a new
   * orientation if `restart` is set. */
  GstFlowReturn (*take_frame) (GstCudaSepInference *self, GstBuffer *buffer, gboolean restart);

  /* By default these forward. They see only what the base class has accepted. */
  gboolean (*sink_event) (GstCudaSepInference *self, GstEvent *event);
  gboolean (*serialized_query) (GstCudaSepInference *self, GstQuery *query);

  /* Optional, and called under the object lock: how many later frames a frame waits for, and the
   * subclass's fields of `stats`. */
  guint (*count_awaited_frames) (GstCudaSepInference *self, gboolean live);
  void (*extend_stats) (GstCudaSepInference *self, GstStructure *stats);
} GstCudaSepInferenceClass;

GType gst_cuda_sep_inference_get_type (void);

/* Installs the `model` property with this default. A subclass with properties of its own chains up
 * for this id. */
#define GST_CUDA_SEP_INFERENCE_PROP_MODEL 1
void gst_cuda_sep_inference_class_set_model (GstCudaSepInferenceClass *klass, const char *name);

/* Takes the buffer, and maps it as the video that is arriving now. Posts the error if it fails. */
gboolean gst_cuda_sep_inference_map (
    GstCudaSepInference *self, GstBuffer *buffer, GstCudaSepPicture *picture);

/* Counts a frame that is about to leave. `delay` is how long the model may keep such frames. */
void gst_cuda_sep_inference_count_frame (
    GstCudaSepInference *self, const SepModelCost *cost, GstClockTime delay);

void gst_cuda_sep_inference_post_error (GstCudaSepInference *self, const GError *error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCudaSepInference, gst_object_unref)

G_END_DECLS
