/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The base of the filters: a video filter with several frames in flight on one backend.
 * A subclass only turns its properties into a job. */
#pragma once

#include "gst/gstcudasepcaps.h"
#include "gst/gstcudasepflight.h"

G_BEGIN_DECLS

#define GST_TYPE_CUDA_SEP_BASE (gst_cuda_sep_base_get_type ())
#define GST_CUDA_SEP_BASE(object) \
  (G_TYPE_CHECK_INSTANCE_CAST ((object), GST_TYPE_CUDA_SEP_BASE, GstCudaSepBase))
#define GST_CUDA_SEP_BASE_CLASS(klass) \
  (G_TYPE_CHECK_CLASS_CAST ((klass), GST_TYPE_CUDA_SEP_BASE, GstCudaSepBaseClass))
#define GST_CUDA_SEP_BASE_GET_CLASS(object) \
  (G_TYPE_INSTANCE_GET_CLASS ((object), GST_TYPE_CUDA_SEP_BASE, GstCudaSepBaseClass))

/* The flags of a filter setting, and of one that a controller can drive. */
#define GST_CUDA_SEP_PARAM_LIVE \
  (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)
#define GST_CUDA_SEP_PARAM_CONTROLLABLE (GST_CUDA_SEP_PARAM_LIVE | GST_PARAM_CONTROLLABLE)

typedef struct {
  GstBaseTransform parent;

  /* Under the object lock. */
  GstCudaSepDeviceRequest request; /* for the next start */
  guint components;
  gboolean started;
  GstCudaSepOffer offer; /* while started */
  GstCudaSepStats stats;
  gboolean live; /* as of the last LATENCY query */

  /* Under the sink pad's stream lock, and changed only with no frame in flight. */
  GstCudaSepDevice device;
  GstCudaSepFlight *flight; /* while started */
  GstCudaSepOutput output;
  GstCaps *refused_caps; /* the last input caps, if they were */
  GstVideoInfo info;
  SepLayout layout;
} GstCudaSepBase;

typedef struct {
  GstBuffer *buffer;
  const SepLayout *layout;
  SepScan scan;
  gboolean restart; /* the first frame after a start, a flush, a segment or new caps */
} GstCudaSepInput;

typedef struct {
  GstBaseTransformClass parent_class;

  SepOperation operation;

  /* On the streaming thread: sets the operation's part of the job in `job->slot`, from one
   * snapshot of the settings. Returns FALSE if the job would only copy the frame. */
  gboolean (*prepare_job) (GstCudaSepBase *base, const GstCudaSepInput *input, SepJob *job);

  /* Optional, both called under the object lock: notes a finished job's results, which are zero
   * for a frame passed on, and adds them to `stats`. */
  void (*note_job) (GstCudaSepBase *base, const SepJob *job);
  void (*extend_stats) (GstCudaSepBase *base, GstStructure *stats);
} GstCudaSepBaseClass;

GType gst_cuda_sep_base_get_type (void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCudaSepBase, gst_object_unref)

G_END_DECLS
