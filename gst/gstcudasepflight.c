/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/gstcudasepflight.h"

#include "gst/gstcudasepdebug.h"
#include "gst/gstcudasepinterop.h"

void
gst_cuda_sep_post_error (GstCudaSepBase *self, const GError *error)
{
  static const GstResourceError resource_codes[] = {
    [SEP_ERROR_UNAVAILABLE] = GST_RESOURCE_ERROR_NOT_FOUND,
    [SEP_ERROR_NO_MEMORY] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
    [SEP_ERROR_DRIVER] = GST_RESOURCE_ERROR_FAILED,
  };
  const gboolean ours = error->domain == SEP_ERROR;

  GST_WARNING_OBJECT (self, "error: %s", error->message);
  gst_element_message_full (GST_ELEMENT (self), GST_MESSAGE_ERROR,
      ours ? GST_RESOURCE_ERROR : error->domain,
      ours ? (int) resource_codes[error->code] : error->code, g_strdup (error->message), NULL,
      __FILE__, GST_FUNCTION, __LINE__);
}

void
gst_cuda_sep_fail (GstCudaSepBase *self, const GError *error)
{
  if (gst_cuda_sep_queue_fail (self->queue))
    gst_cuda_sep_post_error (self, error);
}

gboolean
gst_cuda_sep_flight_configure (GstCudaSepBase *self, const SepLayout *layout)
{
  SepBackend *backend = self->device.backend;
  g_autoptr (GError) error = NULL;

  self->restart = TRUE;
  self->configured = backend->configure (backend, layout, &error) &&
      (!backend->reserve ||
          backend->reserve (backend, self->cuda_input ? SEP_MEMORY_DEVICE : SEP_MEMORY_HOST,
              self->cuda_output ? SEP_MEMORY_DEVICE : SEP_MEMORY_PINNED, &error));
  if (!self->configured)
    gst_cuda_sep_fail (self, error);

  GST_OBJECT_LOCK (self);
  gst_cuda_sep_stats_set_backend (&self->stats, backend);
  gst_cuda_sep_stats_forget_work (&self->stats);
  GST_OBJECT_UNLOCK (self);
  return self->configured;
}

/* Rebuilds the backend and the output pool in the context that the input has moved to. */
static GstFlowReturn
follow_context (GstCudaSepBase *self, GstObject *shared, GError **error)
{
  GstBaseTransform *trans = GST_BASE_TRANSFORM (self);

  gst_cuda_sep_queue_drain (self->queue);
  if (!gst_cuda_sep_device_move (&self->device, shared, error))
    return GST_FLOW_ERROR;
  self->configured = FALSE;
  if (!self->cuda_output)
    return GST_FLOW_OK;

  gst_cuda_sep_output_clear (&self->output);
  gst_base_transform_reconfigure_src (trans);
  if (gst_base_transform_reconfigure (trans))
    return GST_FLOW_OK;
  return GST_PAD_IS_FLUSHING (trans->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
}

static SepScan
get_scan (const GstVideoInfo *info, const GstBuffer *buffer)
{
  switch (GST_VIDEO_INFO_INTERLACE_MODE (info)) {
    case GST_VIDEO_INTERLACE_MODE_INTERLEAVED:
      return SEP_SCAN_INTERLEAVED;
    case GST_VIDEO_INTERLACE_MODE_ALTERNATE:
      return SEP_SCAN_SINGLE_FIELD;
    case GST_VIDEO_INTERLACE_MODE_MIXED:
      return GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED)
          ? SEP_SCAN_INTERLEAVED
          : SEP_SCAN_PROGRESSIVE;
    default:
      return SEP_SCAN_PROGRESSIVE;
  }
}

static gboolean
can_pass_on (const GstCudaSepBase *self, const GstCudaSepMapping *input)
{
  return self->cuda_input == self->cuda_output &&
      (self->cuda_output || self->output.demand.video_meta ||
          gst_cuda_sep_mapping_is_default (input, &self->info));
}

/* CUDAMemory that the backend cannot reach is transferred by GStreamer, as for any CPU element. */
static gboolean
map_frame (const GstCudaSepBase *self, GstCudaSepMapping *mapping, GstMapFlags flags,
    SepFrame *frame, GError **error)
{
  if (gst_cuda_sep_device_can_reach (&self->device, gst_cuda_sep_mapping_get_context (mapping)))
    flags |= GST_CUDA_SEP_MAP_DEVICE;
  return gst_cuda_sep_mapping_map (mapping, flags, frame, error);
}

static GstFlowReturn
submit (GstCudaSepBase *self, GstCudaSepSlot *slot, GError **error)
{
  GstBaseTransform *trans = GST_BASE_TRANSFORM (self);
  SepBackend *backend = self->device.backend;
  GstBuffer *output = NULL;
  const GstFlowReturn flow = gst_buffer_pool_acquire_buffer (self->output.pool, &output, NULL);

  if (flow == GST_FLOW_ERROR)
    g_set_error_literal (
        error, SEP_ERROR, SEP_ERROR_NO_MEMORY, "Could not allocate an output frame");
  if (flow != GST_FLOW_OK)
    return flow;

  GST_BASE_TRANSFORM_GET_CLASS (trans)->copy_metadata (trans, slot->input.buffer, output);
  if (gst_cuda_sep_mapping_init (&slot->output, output, &self->info, &self->layout, error) &&
      map_frame (self, &slot->input, GST_MAP_READ, &slot->job.input, error) &&
      map_frame (self, &slot->output, GST_MAP_WRITE, &slot->job.output, error) &&
      backend->submit (backend, &slot->job, error))
    return GST_FLOW_OK;
  return GST_FLOW_ERROR;
}

/* Takes the buffer into the slot. Sets `error` unless the failure is posted already, or is none. */
static GstFlowReturn
fill_slot (GstCudaSepBase *self, guint index, GstBuffer *buffer, GError **error)
{
  GstCudaSepSlot *slot = &self->slots[index];

  if (!gst_cuda_sep_mapping_init (&slot->input, buffer, &self->info, &self->layout, error))
    return GST_FLOW_ERROR;

  GstObject *shared = gst_cuda_sep_mapping_get_context (&slot->input);
  const GstFlowReturn flow = gst_cuda_sep_device_should_move (&self->device, shared)
      ? follow_context (self, shared, error)
      : GST_FLOW_OK;

  if (flow != GST_FLOW_OK)
    return flow;
  if (!self->configured && !gst_cuda_sep_flight_configure (self, &self->layout))
    return GST_FLOW_ERROR;

  const GstCudaSepInput input = {
    .buffer = buffer,
    .layout = &self->layout,
    .scan = get_scan (&self->info, buffer),
    .restart = self->restart,
  };

  slot->job = (SepJob){ .slot = index };
  if (!GST_CUDA_SEP_BASE_GET_CLASS (self)->prepare_job (self, &input, &slot->job) &&
      can_pass_on (self, &slot->input))
    return GST_FLOW_OK;
  return submit (self, slot, error);
}

GstFlowReturn
gst_cuda_sep_flight_begin (GstCudaSepBase *self, GstBuffer *buffer)
{
  g_autoptr (GError) error = NULL;
  guint index = 0;
  GstFlowReturn flow = gst_cuda_sep_queue_reserve (self->queue, &index);
  GstCudaSepSlot *slot = &self->slots[index];

  if (flow != GST_FLOW_OK) {
    gst_buffer_unref (buffer);
    return flow;
  }

  slot->entered = gst_util_get_timestamp ();
  flow = fill_slot (self, index, buffer, &error);
  if (flow == GST_FLOW_OK) {
    slot->submitted = gst_util_get_timestamp ();
    slot->discont = self->discont;
    self->discont = self->restart = FALSE;
    return gst_cuda_sep_queue_commit (self->queue);
  }

  gst_cuda_sep_mapping_clear (&slot->input);
  gst_cuda_sep_mapping_clear (&slot->output);
  self->discont = TRUE;
  if (!error)
    return flow;

  /* The frames before this one are good. A bad buffer is no reason to refuse the next, either. */
  gst_cuda_sep_queue_drain (self->queue);
  if (error->domain == SEP_ERROR)
    gst_cuda_sep_fail (self, error);
  else
    gst_cuda_sep_post_error (self, error);
  return flow;
}

static guint
count_transfers (const GstCudaSepBase *self, const GstCudaSepMapping *mapping, SepMemory memory)
{
  if (memory == SEP_MEMORY_DEVICE)
    return 0;
  return (self->device.on_gpu ? 1 : 0) + (gst_cuda_sep_mapping_get_context (mapping) ? 1 : 0);
}

static void
account (GstCudaSepBase *self, const GstCudaSepSlot *slot, GstClockTime turn, GstClockTime done)
{
  const GstCudaSepBaseClass *klass = GST_CUDA_SEP_BASE_GET_CLASS (self);
  GstCudaSepFrameCost cost = {
    .method = "passthrough",
    .latency = done - slot->entered,
    .work = (slot->submitted - slot->entered) + (done - turn),
  };

  if (slot->output.buffer) {
    cost.method = slot->job.method;
    cost.staged = slot->job.staged;
    cost.host_transfers = count_transfers (self, &slot->input, slot->job.input.memory) +
        count_transfers (self, &slot->output, slot->job.output.memory);
  }

  GST_OBJECT_LOCK (self);
  const gboolean announce = gst_cuda_sep_stats_add (&self->stats, &cost) && self->live;
  if (klass->note_job)
    klass->note_job (self, &slot->job);
  GST_OBJECT_UNLOCK (self);

  GST_CAT_DEBUG_OBJECT (gst_cuda_sep_timing_debug, self,
      "%" GST_TIME_FORMAT " %s%s: submit %" G_GUINT64_FORMAT " us, queued %" G_GUINT64_FORMAT
      " us, wait %" G_GUINT64_FORMAT " us",
      GST_TIME_ARGS (GST_BUFFER_PTS (slot->input.buffer)), cost.method,
      cost.staged ? " (staged)" : "", GST_TIME_AS_USECONDS (slot->submitted - slot->entered),
      GST_TIME_AS_USECONDS (turn - slot->submitted), GST_TIME_AS_USECONDS (done - turn));
  if (announce)
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
}

GstFlowReturn
gst_cuda_sep_flight_finish (GstElement *element, guint index, gboolean push)
{
  GstCudaSepBase *self = GST_CUDA_SEP_BASE (element);
  GstCudaSepSlot *slot = &self->slots[index];
  SepBackend *backend = self->device.backend;
  const GstClockTime turn = gst_util_get_timestamp ();
  g_autoptr (GError) error = NULL;

  if (slot->output.buffer && !backend->wait (backend, &slot->job, &error)) {
    gst_cuda_sep_fail (self, error);
    push = FALSE;
  }

  const GstClockTime done = gst_util_get_timestamp ();

  if (push)
    account (self, slot, turn, done);

  /* The input goes home before the push, which may block for long. */
  GstBuffer *buffer =
      gst_cuda_sep_mapping_release (slot->output.buffer ? &slot->output : &slot->input);

  gst_cuda_sep_mapping_clear (&slot->input);
  if (!push) {
    gst_buffer_unref (buffer);
    return GST_FLOW_ERROR;
  }
  if (slot->discont && !GST_BUFFER_IS_DISCONT (buffer)) {
    buffer = gst_buffer_make_writable (buffer);
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  }

  const GstFlowReturn flow = gst_pad_push (GST_BASE_TRANSFORM_SRC_PAD (self), buffer);

  GST_CAT_DEBUG_OBJECT (gst_cuda_sep_timing_debug, self, "push %" G_GUINT64_FORMAT " us: %s",
      GST_TIME_AS_USECONDS (gst_util_get_timestamp () - done), gst_flow_get_name (flow));
  return flow;
}
