/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The base of the filters: a video filter with several frames in flight on one backend.
 * A subclass only turns its properties into a job. */
#pragma once

#include "gst/base/gstcudasepcaps.h"
#include "gst/base/gstcudasepring.h"

G_BEGIN_DECLS

#define GST_TYPE_CUDA_SEP_BASE (gst_cuda_sep_base_get_type ())
#define GST_CUDA_SEP_BASE(object) \
  (G_TYPE_CHECK_INSTANCE_CAST ((object), GST_TYPE_CUDA_SEP_BASE, GstCudaSepBase))
#define GST_CUDA_SEP_BASE_CLASS(klass) \
  (G_TYPE_CHECK_CLASS_CAST ((klass), GST_TYPE_CUDA_SEP_BASE, GstCudaSepBaseClass))
#define GST_CUDA_SEP_BASE_GET_CLASS(object) \
  (G_TYPE_INSTANCE_GET_CLASS ((object), GST_TYPE_CUDA_SEP_BASE, GstCudaSepBaseClass))

/* Flags of properties that may change while playing; a GstControlSource can drive the second kind.
 */
#define GST_CUDA_SEP_PARAM_MUTABLE_PLAYING \
  (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)
#define GST_CUDA_SEP_PARAM_CONTROLLABLE \
  (GST_CUDA_SEP_PARAM_MUTABLE_PLAYING | GST_PARAM_CONTROLLABLE)

typedef struct {
  GstBaseTransform parent;

  /* Under the object lock. */
  GstCudaSepDeviceRequest request; /* for the next start */
  gboolean started;
  GstCudaSepMemoryPolicy policy; /* while started */
  GstCudaSepStats stats;

  /* Under the sink pad's stream lock, and changed only with no frame in flight. */
  GstCudaSepDevice device;
  GstCudaSepRing *ring; /* while started */
  GstCudaSepOutput output;
  GstCaps *refused_caps; /* the last input caps, if they were refused */
  GstCudaSepVideo video;

  gboolean warned_of_no_frame; /* under the sink pad's stream lock */
} GstCudaSepBase;

/* An input frame. `info` and `layout` come from the caps, so a crop meta does not change them. */
typedef struct {
  GstBuffer *buffer;
  const GstVideoInfo *info;
  const SepLayout *layout;
  SepScan scan;
  GstClockTime running_time; /* NONE without a timestamp in a segment of time */
  gboolean restart; /* the first frame after a start, a flush, a segment or new caps */
} GstCudaSepInput;

typedef struct {
  GstBaseTransformClass parent_class;

  SepOperation operation;

  /* On the streaming thread: sets the operation's part of the job in `job->slot`, from one
   * snapshot of the settings. Returns FALSE if the job would only copy the frame. */
  gboolean (*prepare_job) (GstCudaSepBase *base, const GstCudaSepInput *input, SepJob *job);

  /* The next three are optional, and called under the stream lock. */
  /* For a buffer that QoS dropped or that holds no frame. Only its metas may be read. */
  void (*buffer_dropped) (GstCudaSepBase *base, const GstCudaSepInput *input);
  /* On start and on FLUSH_STOP, but not on a new segment or new caps. */
  void (*flush) (GstCudaSepBase *base);
  /* After the last frame has been pushed, and before EOS is forwarded. */
  void (*eos) (GstCudaSepBase *base);

  /* Optional, and called under the object lock: adds the subclass's fields to `stats`. */
  void (*extend_stats) (GstCudaSepBase *base, GstStructure *stats);
} GstCudaSepBaseClass;

GType gst_cuda_sep_base_get_type (void);

/* The `components` property, for a subclass that has it: SepComponent flags, all by default. */
GParamSpec *gst_cuda_sep_components_param_spec (void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCudaSepBase, gst_object_unref)

G_END_DECLS
