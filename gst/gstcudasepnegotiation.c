/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/gstcudasepnegotiation.h"

#include "gst/gstcudasepformat.h"
#include "gst/gstcudasepneighbours.h"

GstCudaSepOffer
gst_cuda_sep_choose_offer (GstCudaSepBackendChoice choice, gboolean on_gpu, gboolean can_share)
{
  if (choice == GST_CUDA_SEP_BACKEND_CPU)
    return GST_CUDA_SEP_OFFER_CUDA_IF_FORCED;
  if (!can_share)
    return GST_CUDA_SEP_OFFER_SYSTEM_ONLY;
  return on_gpu ? GST_CUDA_SEP_OFFER_CUDA_FIRST : GST_CUDA_SEP_OFFER_CUDA_IF_FORCED;
}

/* Until the start there may be a GPU, and linking must allow for it. */
static GstCudaSepOffer
get_offer (GstCudaSepBase *self)
{
  GST_OBJECT_LOCK (self);
  const GstCudaSepOffer offer =
      self->started ? self->offer : gst_cuda_sep_choose_offer (self->request.backend, TRUE, TRUE);
  GST_OBJECT_UNLOCK (self);
  return offer;
}

/* Upstream asks for caps before it chooses its memory, and has them accepted afterwards. Where it
 * is steered to system memory, CUDAMemory is refused, unless such frames may be under way. */
gboolean
gst_cuda_sep_query_input_caps (GstCudaSepBase *self, GstQuery *query)
{
  GstBaseTransform *trans = GST_BASE_TRANSFORM (self);
  const GstBaseTransformClass *parent_class = g_type_class_peek (GST_TYPE_BASE_TRANSFORM);
  const gboolean steered = gst_cuda_sep_neighbours_steer_upstream (
      trans->sinkpad, get_offer (self) == GST_CUDA_SEP_OFFER_CUDA_FIRST);

  if (!parent_class->query (trans, GST_PAD_SINK, query))
    return FALSE;
  if (steered) {
    g_autoptr (GstCaps) current = gst_pad_get_current_caps (trans->sinkpad);

    gst_cuda_sep_caps_avoid_cuda (query, current && gst_cuda_sep_caps_are_cuda (current));
  }
  return TRUE;
}

static GstCaps *
transform_caps (GstBaseTransform *trans, G_GNUC_UNUSED GstPadDirection direction, GstCaps *caps,
    GstCaps *filter)
{
  return gst_cuda_sep_caps_transform (caps, filter, get_offer (GST_CUDA_SEP_BASE (trans)));
}

static GstCaps *
fixate_caps (GstBaseTransform *trans, G_GNUC_UNUSED GstPadDirection direction, GstCaps *caps,
    GstCaps *candidates)
{
  if (get_offer (GST_CUDA_SEP_BASE (trans)) != GST_CUDA_SEP_OFFER_CUDA_FIRST ||
      gst_cuda_sep_neighbours_need_system_output (trans->srcpad, caps))
    return gst_cuda_sep_caps_fixate (caps, candidates, FALSE);

  g_autoptr (GstCaps) upstream = gst_pad_peer_query_caps (trans->sinkpad, NULL);
  g_autoptr (GstCaps) downstream = gst_pad_peer_query_caps (trans->srcpad, NULL);

  return gst_cuda_sep_caps_fixate (
      caps, candidates, gst_cuda_sep_caps_call_for_cuda (upstream, downstream));
}

static gboolean
set_caps (GstBaseTransform *trans, GstCaps *input, GstCaps *output)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);
  g_autoptr (GError) error = NULL;
  const GstCudaSepVideo earlier = self->video;
  GstCudaSepVideo video = {
    .cuda_input = gst_cuda_sep_caps_are_cuda (input),
    .cuda_output = gst_cuda_sep_caps_are_cuda (output),
  };

  gst_cuda_sep_flight_drain (self->flight);
  if (!gst_cuda_sep_caps_parse (input, &video.info, &error)) {
    /* GStreamer offers refused caps again with every event and buffer. */
    if (!self->refused_caps || !gst_caps_is_equal (self->refused_caps, input))
      gst_cuda_sep_post_error (trans, error);
    gst_caps_replace (&self->refused_caps, input);
    return FALSE;
  }
  gst_clear_caps (&self->refused_caps);
  gst_cuda_sep_layout_from_info (&video.layout, &video.info);
  self->video = video;
  if (gst_cuda_sep_flight_configure (self->flight))
    return TRUE;
  /* The pads keep the earlier caps, and GstBaseTransform does not set those a second time. */
  self->video = earlier;
  return FALSE;
}

static gboolean
decide_allocation (GstBaseTransform *trans, GstQuery *query)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);
  g_autoptr (GError) error = NULL;

  /* An idle probe may have stopped the element on this thread, as the caps left. */
  if (!self->flight)
    return FALSE;
  gst_cuda_sep_flight_drain (self->flight);
  if (gst_cuda_sep_output_decide (&self->output, &self->device, query, &error))
    return TRUE;
  gst_cuda_sep_flight_fail (self->flight, error);
  return FALSE;
}

static gboolean
propose_allocation (GstBaseTransform *trans, G_GNUC_UNUSED GstQuery *decided, GstQuery *query)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (trans);

  return gst_cuda_sep_propose_allocation (&self->output, &self->device, query);
}

void
gst_cuda_sep_negotiation_class_init (GstBaseTransformClass *klass)
{
  klass->transform_caps = transform_caps;
  klass->fixate_caps = fixate_caps;
  klass->set_caps = set_caps;
  klass->decide_allocation = decide_allocation;
  klass->propose_allocation = propose_allocation;
}
