/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-cudasepsegment
 *
 * Attaches to each frame a mask of the people in it.
 *
 * |[
 * gst-launch-1.0 v4l2src ! videoconvert ! cudasepsegment \
 *   ! cudasepconv mask=true area=outside sigma=25 ! videoconvert ! autovideosink
 * ]|
 */
#include "gst/gstcudasepelements.h"
#include "gst/inference/gstcudasepinference.h"
#include "gst/meta/gstcudasepmetas.h"
#include "gst/meta/gstcudasepwritable.h"
#include "infer/segmenter.h"

G_DECLARE_FINAL_TYPE (
    GstCudaSepSegment, gst_cuda_sep_segment, GST, CUDA_SEP_SEGMENT, GstCudaSepInference)

struct _GstCudaSepSegment {
  GstCudaSepInference parent;

  SepSegmenter *segmenter; /* under the sink pad's stream lock */
};

G_DEFINE_TYPE (GstCudaSepSegment, gst_cuda_sep_segment, GST_TYPE_CUDA_SEP_INFERENCE)
GST_ELEMENT_REGISTER_DEFINE (
    cudasepsegment, "cudasepsegment", GST_RANK_NONE, gst_cuda_sep_segment_get_type ())

/* Automatic is one thread: the model is so small that more would spend their time waking. */
static SepModel *
load_model (const char *name, guint n_threads, GError **error)
{
  g_autoptr (SepModel) model =
      sep_model_new (name, CLAMP (n_threads, 1, g_get_num_processors ()), error);

  return model && sep_segmenter_check_model (model, error) ? g_steal_pointer (&model) : NULL;
}

static GstBuffer *
make_mask (SepSegmenter *segmenter, const SepPicture *picture, SepModelCost *cost, GError **error)
{
  const SepPlaneSize size = sep_segmenter_get_mask_size (segmenter);
  const int stride = GST_ROUND_UP_4 (size.width);
  const gsize n_bytes = (gsize) stride * size.height;
  g_autofree guint8 *levels = g_malloc0 (n_bytes);

  if (!sep_segmenter_run (segmenter, picture, levels, stride, cost, error))
    return NULL;

  GstBuffer *mask = gst_buffer_new_wrapped (g_steal_pointer (&levels), n_bytes);

  gst_buffer_add_video_meta (
      mask, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, size.width, size.height);
  return mask;
}

static GstFlowReturn
take_frame (GstCudaSepInference *base, GstBuffer *buffer, gboolean restart)
{
  GstCudaSepSegment *self = GST_CUDA_SEP_SEGMENT (base);
  const GstClockTime began = gst_util_get_timestamp ();
  GstCudaSepPicture input = { 0 };
  g_autoptr (GError) error = NULL;
  SepModelCost cost = { 0 };

  if (restart)
    g_clear_pointer (&self->segmenter, sep_segmenter_free);
  if (!gst_cuda_sep_inference_map (base, buffer, &input))
    return GST_FLOW_ERROR;
  if (!self->segmenter)
    self->segmenter = sep_segmenter_new (base->model, &input.picture);

  g_autoptr (GstBuffer) mask = make_mask (self->segmenter, &input.picture, &cost, &error);

  if (!mask) {
    gst_cuda_sep_mapping_clear (&input.mapping);
    gst_cuda_sep_inference_post_error (base, error);
    return GST_FLOW_ERROR;
  }
  buffer = gst_cuda_sep_make_metas_writable (gst_cuda_sep_mapping_release (&input.mapping));
  gst_cuda_sep_mask_attach (buffer, mask);
  gst_cuda_sep_inference_count_frame (base, &cost, gst_util_get_timestamp () - began);
  return gst_pad_push (base->src_pad, buffer);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_cuda_sep_segment_parent_class)->change_state (element, transition);

  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    g_clear_pointer (&GST_CUDA_SEP_SEGMENT (element)->segmenter, sep_segmenter_free);
  return result;
}

static void
gst_cuda_sep_segment_class_init (GstCudaSepSegmentClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstCudaSepInferenceClass *base_class = GST_CUDA_SEP_INFERENCE_CLASS (klass);

  gst_cuda_sep_inference_class_set_model (base_class, "person.onnx");
  gst_element_class_set_static_metadata (element_class, "Person segmenter", "Filter/Analyzer/Video",
      "Attaches a mask of the people in each frame", "The cudasepconv project");
  element_class->change_state = change_state;

  base_class->load_model = load_model;
  base_class->take_frame = take_frame;
}

static void
gst_cuda_sep_segment_init (G_GNUC_UNUSED GstCudaSepSegment *self)
{
}
