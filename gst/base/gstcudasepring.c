/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudasepring.h"

#include "filter/convolve/footprint.h"
#include "gst/gstcudasepdebug.h"
#include "gst/memory/gstcudasepinterop.h"
#include "gst/memory/gstcudasepmapping.h"
#include "gst/memory/gstcudaseppinned.h"
#include "gst/base/gstcudasepqueue.h"

/* One frame in flight. The streaming thread fills it, then the queue's thread finishes it. */
typedef struct {
  GstCudaSepMapping input;
  GstCudaSepMapping output; /* without a buffer in passthrough and in place */
  SepJob job;
  SepPlanFootprint footprint;
  gboolean has_job; /* FALSE in passthrough */
  gboolean discont;
  GstClockTime arrived;
  GstClockTime submitted;
} Slot;

struct GstCudaSepRing {
  GstBaseTransform *element;
  const GstCudaSepVideo *video;
  GstCudaSepDevice *device;
  GstCudaSepOutput *output;
  GstCudaSepStats *stats;
  GstCudaSepQueue *queue;

  gboolean configured; /* the backend is ready for the video */

  /* For the next frame. */
  guint reserved; /* its slot */
  gboolean discont;
  gboolean restart;

  Slot slots[SEP_MAX_IN_FLIGHT];
};

void
gst_cuda_sep_post_error (GstBaseTransform *element, const GError *error)
{
  static const GstResourceError resource_codes[] = {
    [SEP_ERROR_UNAVAILABLE] = GST_RESOURCE_ERROR_NOT_FOUND,
    [SEP_ERROR_NO_MEMORY] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
    [SEP_ERROR_DRIVER] = GST_RESOURCE_ERROR_FAILED,
  };
  const gboolean ours = error->domain == SEP_ERROR;

  GST_WARNING_OBJECT (element, "error: %s", error->message);
  gst_element_message_full (GST_ELEMENT (element), GST_MESSAGE_ERROR,
      ours ? GST_RESOURCE_ERROR : error->domain,
      ours ? (int) resource_codes[error->code] : error->code, g_strdup (error->message), NULL,
      __FILE__, GST_FUNCTION, __LINE__);
}

void
gst_cuda_sep_ring_fail (GstCudaSepRing *self, const GError *error)
{
  if (gst_cuda_sep_queue_fail (self->queue))
    gst_cuda_sep_post_error (self->element, error);
}

gboolean
gst_cuda_sep_ring_configure (GstCudaSepRing *self)
{
  SepBackend *backend = self->device->backend;
  g_autoptr (GError) error = NULL;

  self->restart = TRUE;
  self->configured = backend->configure (backend, &self->video->layout, &error) &&
      (!backend->reserve ||
          backend->reserve (backend,
              self->video->cuda_input ? SEP_MEMORY_DEVICE : SEP_MEMORY_PINNED,
              self->video->cuda_output ? SEP_MEMORY_DEVICE : SEP_MEMORY_PINNED, &error));
  if (!self->configured)
    gst_cuda_sep_ring_fail (self, error);

  GST_OBJECT_LOCK (self->element);
  gst_cuda_sep_stats_set_backend (self->stats, backend);
  GST_OBJECT_UNLOCK (self->element);
  return self->configured;
}

gboolean
gst_cuda_sep_ring_update_cuda_context (GstCudaSepRing *self, GstBuffer *buffer)
{
  GstObject *shared = gst_cuda_sep_buffer_get_context (buffer);
  g_autoptr (GError) error = NULL;

  if (!gst_cuda_sep_device_should_move (self->device, shared))
    return TRUE;

  gst_cuda_sep_queue_drain (self->queue);
  if (!gst_cuda_sep_device_move (self->device, shared, &error)) {
    gst_cuda_sep_ring_fail (self, error);
    return FALSE;
  }
  self->configured = FALSE;
  if (self->video->cuda_output)
    gst_cuda_sep_output_clear (self->output, self->device);
  return TRUE;
}

/* A camera's pool has a fixed size, set from the minimum in the ALLOCATION query. If downstream
 * gave no minimum, ours is too low for buffers that we forward, and the camera would run out. */
static gboolean
would_starve_source (const GstCudaSepRing *self, const GstBuffer *buffer)
{
  guint max_buffers = 0;

  if (self->output->demand.announced || !buffer->pool)
    return FALSE;

  g_autoptr (GstStructure) config = gst_buffer_pool_get_config (buffer->pool);

  gst_buffer_pool_config_get_params (config, NULL, NULL, NULL, &max_buffers);
  return max_buffers != 0;
}

static gboolean
can_forward_input (const GstCudaSepRing *self, const GstCudaSepMapping *input)
{
  return self->video->cuda_input == self->video->cuda_output && !input->stale_crop &&
      !would_starve_source (self, input->buffer) &&
      (self->video->cuda_output || self->output->demand.video_meta ||
          gst_cuda_sep_mapping_is_default (input, &self->video->info));
}

/* CUDAMemory that the backend cannot reach is transferred by GStreamer, as for any CPU element. */
static gboolean
map_frame (const GstCudaSepRing *self, GstCudaSepMapping *mapping, GstMapFlags flags,
    SepFrame *frame, gpointer *stream, GError **error)
{
  if (gst_cuda_sep_device_can_reach (
          self->device, gst_cuda_sep_buffer_get_context (mapping->buffer))) {
    flags |= GST_CUDA_SEP_MAP_DEVICE;
    *stream = gst_cuda_sep_interop_get_memory_stream (gst_buffer_peek_memory (mapping->buffer, 0));
  }
  return gst_cuda_sep_mapping_map (mapping, flags, frame, error);
}

static gboolean
remove_crop (G_GNUC_UNUSED GstBuffer *buffer, GstMeta **meta, G_GNUC_UNUSED gpointer data)
{
  if ((*meta)->info->api == GST_VIDEO_CROP_META_API_TYPE)
    *meta = NULL;
  return TRUE;
}

/* Removes the metas that transform_meta () would not copy, except those tagged as memory. */
static gboolean
remove_stale_meta (GstBuffer *buffer, GstMeta **meta, gpointer element)
{
  if (!GST_META_FLAG_IS_SET (*meta, GST_META_FLAG_LOCKED) &&
      !gst_meta_api_type_has_tag ((*meta)->info->api, GST_META_TAG_MEMORY) &&
      !GST_BASE_TRANSFORM_GET_CLASS (element)->transform_meta (element, buffer, *meta, buffer))
    *meta = NULL;
  return TRUE;
}

/* A few boxes in a frame that is ours to change need no new frame, and no transfer of the rest. */
static gboolean
can_work_in_place (const GstCudaSepRing *self, Slot *slot)
{
  const gboolean staged = self->device->on_gpu &&
      !gst_cuda_sep_memory_is_pinned (gst_buffer_peek_memory (slot->input.buffer, 0));

  return slot->job.plan && gst_cuda_sep_mapping_is_writable (&slot->input) &&
      sep_plan_footprint_find (&slot->footprint, slot->job.plan, &self->video->layout, staged) &&
      can_forward_input (self, &slot->input);
}

static GstFlowReturn
map_in_place (GstCudaSepRing *self, Slot *slot, GError **error)
{
  gst_buffer_foreach_meta (slot->input.buffer, remove_stale_meta, self->element);
  GST_BUFFER_FLAG_UNSET (slot->input.buffer, GST_BUFFER_FLAG_GAP);
  if (!gst_cuda_sep_mapping_map (&slot->input, GST_MAP_READWRITE, &slot->job.input, error))
    return GST_FLOW_ERROR;
  slot->job.output = slot->job.input;
  slot->job.footprint = &slot->footprint;
  return GST_FLOW_OK;
}

static GstFlowReturn
map_with_new_output (GstCudaSepRing *self, Slot *slot, GError **error)
{
  GstBaseTransform *trans = self->element;
  SepJob *job = &slot->job;
  GstBuffer *output = NULL;
  const GstFlowReturn flow = gst_cuda_sep_output_acquire (self->output, self->device, &output);

  if (flow == GST_FLOW_ERROR)
    g_set_error_literal (
        error, SEP_ERROR, SEP_ERROR_NO_MEMORY, "Could not allocate an output frame");
  if (flow != GST_FLOW_OK)
    return flow;

  GST_BASE_TRANSFORM_GET_CLASS (trans)->copy_metadata (trans, slot->input.buffer, output);
  if (slot->input.stale_crop)
    gst_buffer_foreach_meta (output, remove_crop, NULL);
  if (gst_cuda_sep_mapping_init (
          &slot->output, output, &self->video->info, &self->video->layout, error) &&
      map_frame (self, &slot->input, GST_MAP_READ, &job->input, &job->input_stream, error) &&
      map_frame (self, &slot->output, GST_MAP_WRITE, &job->output, &job->output_stream, error))
    return GST_FLOW_OK;
  return GST_FLOW_ERROR;
}

static GstFlowReturn
start_job (GstCudaSepRing *self, Slot *slot, GError **error)
{
  SepBackend *backend = self->device->backend;
  const GstFlowReturn flow = can_work_in_place (self, slot)
      ? map_in_place (self, slot, error)
      : map_with_new_output (self, slot, error);

  if (flow != GST_FLOW_OK)
    return flow;
  slot->has_job = backend->submit (backend, &slot->job, error);
  return slot->has_job ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static guint
count_transfers (const GstCudaSepRing *self, const GstCudaSepMapping *mapping, SepMemory memory)
{
  if (memory == SEP_MEMORY_DEVICE)
    return 0;
  return (self->device->on_gpu ? 1 : 0) +
      (mapping->buffer && gst_cuda_sep_buffer_get_context (mapping->buffer) ? 1 : 0);
}

static void
update_stats (GstCudaSepRing *self, const Slot *slot, GstClockTime dequeued, GstClockTime done)
{
  GstCudaSepFrameCost cost = {
    .method = "passthrough",
    .layout = &self->video->layout,
    .job = &slot->job,
    .latency = done - slot->arrived,
    .processing_time = (slot->submitted - slot->arrived) + (done - dequeued),
  };

  if (slot->has_job) {
    cost.method = slot->job.method;
    cost.staged = slot->job.staged;
    cost.host_transfers = count_transfers (self, &slot->input, slot->job.input.memory) +
        count_transfers (self, &slot->output, slot->job.output.memory);
  }

  GST_CAT_DEBUG_OBJECT (gst_cuda_sep_timing_debug, self->element,
      "%" GST_TIME_FORMAT " %s%s: submit %" G_GUINT64_FORMAT " us, queued %" G_GUINT64_FORMAT
      " us, wait %" G_GUINT64_FORMAT " us",
      GST_TIME_ARGS (GST_BUFFER_PTS (slot->input.buffer)), cost.method,
      cost.staged ? " (staged)" : "", GST_TIME_AS_USECONDS (slot->submitted - slot->arrived),
      GST_TIME_AS_USECONDS (dequeued - slot->submitted), GST_TIME_AS_USECONDS (done - dequeued));

  GST_OBJECT_LOCK (self->element);
  const gboolean announce = gst_cuda_sep_stats_add (self->stats, &cost) && self->stats->live;
  GST_OBJECT_UNLOCK (self->element);

  if (announce)
    gst_element_post_message (
        GST_ELEMENT (self->element), gst_message_new_latency (GST_OBJECT (self->element)));
}

/* Awaits the frame. Returns it if it is good and wanted, or else NULL. */
static GstBuffer *
finish_slot (GstCudaSepRing *self, Slot *slot, gboolean wanted)
{
  SepBackend *backend = self->device->backend;
  const GstClockTime dequeued = gst_util_get_timestamp ();
  g_autoptr (GError) error = NULL;

  if (slot->has_job && !backend->wait (backend, &slot->job, &error)) {
    gst_cuda_sep_ring_fail (self, error);
    wanted = FALSE;
  }

  if (wanted)
    update_stats (self, slot, dequeued, gst_util_get_timestamp ());

  /* The input returns to its pool before the push, which may block for long. */
  GstBuffer *buffer =
      gst_cuda_sep_mapping_release (slot->output.buffer ? &slot->output : &slot->input);

  gst_cuda_sep_mapping_clear (&slot->input);
  if (!wanted) {
    gst_clear_buffer (&buffer);
  } else if (slot->discont && !GST_BUFFER_IS_DISCONT (buffer)) {
    buffer = gst_buffer_make_writable (buffer);
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  }
  return buffer;
}

static GstFlowReturn
finish (gpointer data, guint index, gboolean push)
{
  GstCudaSepRing *self = data;
  GstBuffer *buffer = finish_slot (self, &self->slots[index], push);

  if (!buffer)
    return GST_FLOW_ERROR;

  const GstClockTime done = gst_util_get_timestamp ();
  const GstFlowReturn flow = gst_pad_push (self->element->srcpad, buffer);

  GST_CAT_DEBUG_OBJECT (gst_cuda_sep_timing_debug, self->element,
      "push %" G_GUINT64_FORMAT " us: %s", GST_TIME_AS_USECONDS (gst_util_get_timestamp () - done),
      gst_flow_get_name (flow));
  return flow;
}

/* Gives up the reserved slot, and posts the error if there is one. */
static GstFlowReturn
abandon (GstCudaSepRing *self, GstFlowReturn flow, const GError *error)
{
  Slot *slot = &self->slots[self->reserved];

  gst_cuda_sep_mapping_clear (&slot->input);
  gst_cuda_sep_mapping_clear (&slot->output);
  self->discont = TRUE;
  if (!error)
    return flow;

  /* The frames before this one are good. A bad buffer is no reason to refuse the next, either. */
  gst_cuda_sep_queue_drain (self->queue);
  if (error->domain == SEP_ERROR)
    gst_cuda_sep_ring_fail (self, error);
  else
    gst_cuda_sep_post_error (self->element, error);
  return flow;
}

GstFlowReturn
gst_cuda_sep_ring_reserve (GstCudaSepRing *self, GstBuffer *buffer, SepJob **job, gboolean *restart)
{
  g_autoptr (GError) error = NULL;
  const GstFlowReturn flow = gst_cuda_sep_queue_reserve (self->queue, &self->reserved);
  Slot *slot = &self->slots[self->reserved];

  if (flow != GST_FLOW_OK) {
    gst_buffer_unref (buffer);
    return flow;
  }
  slot->arrived = gst_util_get_timestamp ();
  if (!gst_cuda_sep_mapping_init (
          &slot->input, buffer, &self->video->info, &self->video->layout, &error) ||
      !(self->configured || gst_cuda_sep_ring_configure (self)))
    return abandon (self, GST_FLOW_ERROR, error);

  slot->job = (SepJob){ .slot = self->reserved };
  slot->has_job = FALSE;
  *job = &slot->job;
  *restart = self->restart;
  return GST_FLOW_OK;
}

GstFlowReturn
gst_cuda_sep_ring_submit (GstCudaSepRing *self, gboolean changes, GstBuffer **output)
{
  g_autoptr (GError) error = NULL;
  Slot *slot = &self->slots[self->reserved];
  const GstFlowReturn flow = !changes && can_forward_input (self, &slot->input)
      ? GST_FLOW_OK
      : start_job (self, slot, &error);

  if (flow != GST_FLOW_OK)
    return abandon (self, flow, error);

  slot->submitted = gst_util_get_timestamp ();
  slot->discont = self->discont;
  self->discont = self->restart = FALSE;
  if (self->device->request.options.n_slots > 1)
    return gst_cuda_sep_queue_commit (self->queue);
  *output = finish_slot (self, slot, TRUE);
  return *output ? GST_FLOW_OK : GST_FLOW_ERROR;
}

void
gst_cuda_sep_ring_mark_discont (GstCudaSepRing *self)
{
  self->discont = TRUE;
}

void
gst_cuda_sep_ring_drain (GstCudaSepRing *self)
{
  gst_cuda_sep_queue_drain (self->queue);
}

void
gst_cuda_sep_ring_handle_serialized_event (GstCudaSepRing *self, const GstEvent *event)
{
  gst_cuda_sep_queue_drain (self->queue);
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP) {
    gst_cuda_sep_queue_reset (self->queue);
    self->discont = FALSE;
    self->restart = TRUE;
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT) {
    self->restart = TRUE;
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_EOS) {
    const GstFlowReturn flow = gst_cuda_sep_queue_take_pending_error (self->queue);

    /* After EOS no chain call can return the error to upstream, so post it here. */
    if (flow != GST_FLOW_OK)
      GST_ELEMENT_FLOW_ERROR (self->element, flow);
  }
}

GstCudaSepRing *
gst_cuda_sep_ring_new (GstBaseTransform *element, const GstCudaSepVideo *video,
    GstCudaSepDevice *device, GstCudaSepOutput *output, GstCudaSepStats *stats, GError **error)
{
  g_autofree GstCudaSepRing *self = g_new0 (GstCudaSepRing, 1);

  self->element = element;
  self->stats = stats;
  self->video = video;
  self->device = device;
  self->output = output;
  self->queue = gst_cuda_sep_queue_new (device->request.options.n_slots, finish, self, error);
  return self->queue ? g_steal_pointer (&self) : NULL;
}

void
gst_cuda_sep_ring_free (GstCudaSepRing *self)
{
  gst_cuda_sep_queue_free (self->queue);
  g_free (self);
}
