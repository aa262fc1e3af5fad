/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/pipeline.h"

#include <gst/app/app.h>

#include "filter/layout.h"
#include "gst/meta/gstcudasepmetas.h"
#include "gst/meta/gstcudasepwritable.h"
#include "tools/console.h"
#include "tools/mask.h"

#define MAX_WAITING_FRAMES 4
#define POLL_INTERVAL (2 * GST_MSECOND)

struct Pipeline {
  Task *task;
  PipelineSetup setup;
  GstElement *bin, *source, *model, *filter;
  Mask *mask;
  /* The filter's messages, one for each frame that is on its way to the sink. */
  GAsyncQueue *hidden;
  guint64 n_pushed, n_delivered;
  gboolean ended;
};

/* Adds `next` to the pipeline, and makes it the `last` of a chain. */
static gboolean
append (Pipeline *pipeline, GstElement **last, GstElement *next, GError **error)
{
  GstElement *previous = *last;

  if (!next)
    return *error ? FALSE : fail (error, "GStreamer's base or good plugins are not installed");
  gst_bin_add (GST_BIN (pipeline->bin), next);
  *last = next;
  return !previous || gst_element_link (previous, next) ||
      fail (error, "cannot link %s to %s", GST_ELEMENT_NAME (previous), GST_ELEMENT_NAME (next));
}

static GstElement *
make_queue (void)
{
  return gst_element_factory_make_full ("queue", "max-size-buffers", MAX_WAITING_FRAMES,
      "max-size-bytes", 0, "max-size-time", (guint64) 0, NULL);
}

static GstElement *
make_source (GstCaps *caps)
{
  return gst_element_factory_make_full (
      "appsrc", "caps", caps, "format", GST_FORMAT_TIME, "max-bytes", (guint64) 0, NULL);
}

static gboolean
append_turn (Pipeline *pipeline, GstElement **last, GstVideoOrientationMethod turn, GError **error)
{
  return turn == GST_VIDEO_ORIENTATION_IDENTITY ||
      append (pipeline, last,
          gst_element_factory_make_full ("videoflip", "video-direction", turn, NULL), error);
}

static gboolean
add_mask_branch (Pipeline *pipeline, GstElement *attach, GError **error)
{
  GstElement *last = NULL;

  pipeline->mask = mask_open (pipeline->task->options->mask, error);
  if (!pipeline->mask || !append (pipeline, &last, make_source (pipeline->mask->caps), error))
    return FALSE;
  pipeline->mask->source = GST_APP_SRC (last);
  return append_turn (pipeline, &last, pipeline->mask->turn, error) &&
      (gst_element_link_pads (last, NULL, attach, "mask") ||
          fail (error, "the mask's pixel format cannot be used"));
}

static gboolean
append_branches (Pipeline *pipeline, GstElement **last, GError **error)
{
  const Options *options = pipeline->task->options;

  if (options->detector && !append (pipeline, last, gst_element_factory_make ("tee", NULL), error))
    return FALSE;

  GstElement *branch = *last;

  /* A file can wait for a detector however slow it is. */
  if (!append (pipeline, last, make_queue (), error) ||
      !append (pipeline, last,
          gst_element_factory_make_full ("cudasepattach", "stall-timeout", (guint64) 0, NULL),
          error))
    return FALSE;
  if (options->detector) {
    if (!append (pipeline, &branch, job_make_detector (pipeline->task->job, error), error))
      return FALSE;
    if (!gst_element_link_pads (branch, NULL, *last, "boxes"))
      return fail (error, "--detector must give out raw video");
  }
  return !options->mask || add_mask_branch (pipeline, *last, error);
}

static GstPadProbeReturn
attach_boxes (GstPad *pad, GstPadProbeInfo *info, gpointer timeline)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstVideoInfo video;

  gst_video_info_from_caps (&video, caps);
  info->data = gst_cuda_sep_make_metas_writable (info->data);
  timeline_attach_boxes (timeline, info->data);
  /* A long stretch without rows is then no sign of a fault. */
  gst_cuda_sep_mark_inspected (info->data, &video);
  return GST_PAD_PROBE_OK;
}

static GstBusSyncReply
take_hidden (G_GNUC_UNUSED GstBus *bus, GstMessage *message, gpointer data)
{
  const Pipeline *pipeline = data;

  if (!gst_message_has_name (message, "cudasepredact"))
    return GST_BUS_PASS;
  if (pipeline->setup.record && GST_MESSAGE_SRC (message) == GST_OBJECT (pipeline->filter))
    g_async_queue_push (pipeline->hidden, gst_message_ref (message));
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static GstFlowReturn
take_result (GstAppSink *sink, gpointer data)
{
  Pipeline *pipeline = data;
  g_autoptr (GstSample) sample = gst_app_sink_pull_sample (sink);
  g_autoptr (GstMessage) hidden = g_async_queue_try_pop (pipeline->hidden);
  g_autoptr (GError) error = NULL;

  if (!sample)
    return GST_FLOW_FLUSHING;
  if (hidden)
    record_add_frame (pipeline->setup.record, gst_message_get_structure (hidden), sample);
  if (!pipeline->setup.deliver (sample, pipeline->setup.data, &error)) {
    gst_element_post_message (
        GST_ELEMENT (sink), gst_message_new_error (GST_OBJECT (sink), error, NULL));
    return GST_FLOW_ERROR;
  }
  pipeline->n_delivered++;
  return GST_FLOW_OK;
}

static GstElement *
make_sink (Pipeline *pipeline)
{
  g_autoptr (GstCaps) caps = gst_caps_new_empty_simple ("video/x-raw");
  GstElement *sink = gst_element_factory_make_full (
      "appsink", "caps", caps, "sync", FALSE, "enable-last-sample", FALSE, NULL);
  GstAppSinkCallbacks callbacks = { .new_sample = take_result };

  if (sink)
    gst_app_sink_set_callbacks (GST_APP_SINK (sink), &callbacks, pipeline, NULL);
  return sink;
}

static gboolean
build (Pipeline *pipeline, GError **error)
{
  const PipelineSetup *setup = &pipeline->setup;
  const Task *task = pipeline->task;
  GstElement *last = NULL;

  if (!append (pipeline, &last, make_source (setup->caps), error))
    return FALSE;
  pipeline->source = last;
  if ((setup->decoder && !append (pipeline, &last, setup->decoder, error)) ||
      !append_turn (pipeline, &last, setup->turn, error))
    return FALSE;
  if (task->options->model) {
    pipeline->model = job_take_model (task->job);
    if (!append (pipeline, &last, pipeline->model, error))
      return FALSE;
  }
  if ((task->options->detector || task->options->mask) && !append_branches (pipeline, &last, error))
    return FALSE;
  pipeline->filter = job_make_filter (task->job, setup->width, setup->height, error);
  if (!append (pipeline, &last, pipeline->filter, error))
    return FALSE;
  if (task->timeline) {
    g_autoptr (GstPad) pad = gst_element_get_static_pad (pipeline->filter, "sink");

    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, attach_boxes, task->timeline, NULL);
  }
  return append (pipeline, &last, make_queue (), error) &&
      append (pipeline, &last, make_sink (pipeline), error);
}

/* Reads the bus, waiting up to `timeout` for its first message. */
static gboolean
watch (Pipeline *pipeline, GstClockTime timeout, GError **error)
{
  const GstMessageType types = GST_MESSAGE_ERROR | GST_MESSAGE_WARNING | GST_MESSAGE_EOS;

  for (;; timeout = 0) {
    g_autoptr (GstMessage) message =
        gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline->bin), timeout, types);
    g_autoptr (GError) reason = NULL;

    if (!message)
      return console_may_go_on (error);
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
      gst_message_parse_error (message, error, NULL);
      return FALSE;
    }
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING) {
      gst_message_parse_warning (message, &reason, NULL);
      task_note (pipeline->task, "%s", reason->message);
    }
    pipeline->ended |= GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS;
  }
}

Pipeline *
pipeline_new (Task *task, const PipelineSetup *setup, GError **error)
{
  g_autoptr (Pipeline) pipeline = g_new0 (Pipeline, 1);

  pipeline->task = task;
  pipeline->setup = *setup;
  pipeline->bin = gst_pipeline_new (NULL);
  pipeline->hidden = g_async_queue_new_full ((GDestroyNotify) gst_message_unref);
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (pipeline->bin), take_hidden, pipeline, NULL);
  job_share_context (task->job, pipeline->bin);

  if (MAX (setup->width, setup->height) > SEP_MAX_DIMENSION) {
    set_error (error, "it has %dx%d pixels, and the most on a side is %d", setup->width,
        setup->height, SEP_MAX_DIMENSION);
    return NULL;
  }
  if (!build (pipeline, error) ||
      (task->timeline &&
          !timeline_start (task->timeline, setup->width, setup->height, setup->duration, error)))
    return NULL;
  if (gst_element_set_state (pipeline->bin, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    if (watch (pipeline, 0, error))
      set_error (error, "the pipeline does not start");
    return NULL;
  }
  return g_steal_pointer (&pipeline);
}

gboolean
pipeline_push (Pipeline *pipeline, GstBuffer *buffer, GError **error)
{
  GstAppSrc *source = GST_APP_SRC (pipeline->source);
  const GstClockTime time = GST_BUFFER_PTS (buffer);

  gst_app_src_push_buffer (source, buffer);
  pipeline->n_pushed++;
  if (pipeline->mask && !mask_push_until (pipeline->mask, time, error))
    return FALSE;

  /* appsrc could block instead, but neither an error nor Ctrl-C would wake it. */
  gboolean running = watch (pipeline, 0, error);

  while (running && !pipeline->ended &&
      gst_app_src_get_current_level_buffers (source) >= MAX_WAITING_FRAMES)
    running = watch (pipeline, POLL_INTERVAL, error);
  return running && (!pipeline->ended || fail (error, "the pipeline ended early"));
}

gboolean
pipeline_finish (Pipeline *pipeline, GError **error)
{
  Task *task = pipeline->task;
  g_autoptr (GstStructure) stats = NULL;

  gst_app_src_end_of_stream (GST_APP_SRC (pipeline->source));
  if (pipeline->mask)
    gst_app_src_end_of_stream (pipeline->mask->source);
  while (!pipeline->ended) {
    if (!watch (pipeline, POLL_INTERVAL, error))
      return FALSE;
  }
  if (pipeline->n_delivered != pipeline->n_pushed)
    return fail (error, "only %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " frames came through",
        pipeline->n_delivered, pipeline->n_pushed);
  if (task->timeline && !timeline_finish (task->timeline, error))
    return FALSE;

  g_object_get (pipeline->filter, "stats", &stats, NULL);
  GST_INFO ("%" GST_PTR_FORMAT, stats);
  g_free (task->device);
  task->device =
      g_strdup (job_has_gpu (task->job) ? gst_structure_get_string (stats, "device") : "the CPU");
  task->n_frames += pipeline->n_delivered;
  return TRUE;
}

void
pipeline_free (Pipeline *pipeline)
{
  if (pipeline->model) {
    gst_element_set_state (pipeline->bin, GST_STATE_READY);
    gst_bin_remove (GST_BIN (pipeline->bin), pipeline->model);
    job_return_model (pipeline->task->job, pipeline->model);
  }
  gst_element_set_state (pipeline->bin, GST_STATE_NULL);
  gst_object_unref (pipeline->bin);
  g_async_queue_unref (pipeline->hidden);
  g_clear_pointer (&pipeline->mask, mask_free);
  g_free (pipeline);
}
