/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/job.h"

#include "tools/console.h"
#include "tools/properties.h"

/* OpenCV's elements misread rows that are padded, as those of RGB are at other widths. */
#define DETECTOR_CAPS "video/x-raw, width=[4, 32768, 4]"

struct Job {
  const Options *options;
  /* A started filter that gets no frames. It keeps the CUDA context alive between files. */
  GstElement *anchor;
  GstContext *context;
  gboolean has_gpu;
  GQueue idle_models;
};

static void
stop_element (gpointer element)
{
  gst_element_set_state (element, GST_STATE_NULL);
  gst_object_unref (element);
}

/* Starts an element outside any pipeline. */
static gboolean
start_alone (Job *job, GstElement *element, GError **error)
{
  g_autoptr (GstBus) bus = gst_bus_new ();

  gst_element_set_bus (element, bus);

  const gboolean started =
      gst_element_set_state (element, GST_STATE_PAUSED) != GST_STATE_CHANGE_FAILURE;

  gst_element_set_bus (element, NULL);
  for (GstMessage *message = NULL; (message = gst_bus_pop (bus)); gst_message_unref (message)) {
    g_autoptr (GError) warning = NULL;

    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR && !*error)
      gst_message_parse_error (message, error, NULL);
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_HAVE_CONTEXT && !job->context)
      gst_message_parse_have_context (message, &job->context);
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING && !job->options->quiet) {
      gst_message_parse_warning (message, &warning, NULL);
      console_warn ("%s", warning->message);
    }
  }
  if (!started && !*error)
    set_error (error, "%s does not start", GST_ELEMENT_NAME (element));
  return !*error;
}

static gboolean
open_device (Job *job, GError **error)
{
  g_autoptr (GstStructure) stats = NULL;

  job->anchor = gst_object_ref_sink (properties_make_element (job->options->filter));
  if (!start_alone (job, job->anchor, error))
    return FALSE;
  g_object_get (job->anchor, "stats", &stats, NULL);
  job->has_gpu = g_str_equal (gst_structure_get_string (stats, "backend"), "cuda");
  return TRUE;
}

static gboolean
load_model (Job *job, GError **error)
{
  g_autoptr (GError) reason = NULL;
  GstElement *model = job_take_model (job);
  const gboolean loaded = start_alone (job, model, &reason);

  gst_element_set_state (model, GST_STATE_READY);
  job_return_model (job, model);
  return loaded ||
      fail (error, "%s Or choose %s.", reason->message,
          job->options->job == JOB_REDACT ? "another detector with --detector"
                                          : "a mask of your own with --mask");
}

Job *
job_new (const Options *options, GError **error)
{
  g_autoptr (Job) job = g_new0 (Job, 1);

  job->options = options;
  if (options->detector) {
    g_autoptr (GstElement) trial = job_make_detector (job, error);

    if (!trial)
      return NULL;
  }
  if ((options->model && !load_model (job, error)) || !open_device (job, error))
    return NULL;
  return g_steal_pointer (&job);
}

void
job_free (Job *job)
{
  g_queue_clear_full (&job->idle_models, stop_element);
  g_clear_pointer (&job->anchor, stop_element);
  g_clear_pointer (&job->context, gst_context_unref);
  g_free (job);
}

gboolean
job_has_gpu (const Job *job)
{
  return job->has_gpu;
}

void
job_share_context (const Job *job, GstElement *pipeline)
{
  if (job->context)
    gst_element_set_context (pipeline, job->context);
}

static void
append_box (GValue *list, Rectangle box)
{
  const int numbers[] = { box.x, box.y, box.width, box.height };
  GValue entry = G_VALUE_INIT;

  gst_value_array_init (&entry, G_N_ELEMENTS (numbers));
  for (guint i = 0; i < G_N_ELEMENTS (numbers); i++) {
    GValue number = G_VALUE_INIT;

    g_value_set_int (g_value_init (&number, G_TYPE_INT), numbers[i]);
    gst_value_array_append_and_take_value (&entry, &number);
  }
  gst_value_array_append_and_take_value (list, &entry);
}

GstElement *
job_make_filter (const Job *job, int width, int height, GError **error)
{
  const GArray *regions = job->options->regions;
  g_auto (GValue) boxes = G_VALUE_INIT;

  gst_value_array_init (&boxes, regions->len);
  for (guint i = 0; i < regions->len; i++) {
    const Rectangle box = region_to_pixels (&g_array_index (regions, Region, i), width, height);

    if (!rectangle_touches_picture (box, width, height)) {
      set_error (error, "--region %d,%d,%d,%d lies outside the upright picture of %dx%d", box.x,
          box.y, box.width, box.height, width, height);
      return NULL;
    }
    append_box (&boxes, box);
  }

  GstElement *filter = properties_make_element (job->options->filter);

  g_object_set (filter, "qos", FALSE, NULL);
  gst_util_set_object_arg (G_OBJECT (filter), "backend", job->has_gpu ? "cuda" : "cpu");
  if (regions->len > 0)
    g_object_set_property (G_OBJECT (filter), "regions", &boxes);
  return filter;
}

GstElement *
job_make_detector (const Job *job, GError **error)
{
  g_autofree char *description = g_strconcat (
      "queue ! videoconvert ! videoscale add-borders=false ! " DETECTOR_CAPS " ! videoconvert ! "
      "videoscale add-borders=false ! ",
      job->options->detector, " ! identity", NULL);
  GstElement *bin = gst_parse_bin_from_description_full (
      description, TRUE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);

  g_prefix_error (error, "--detector: ");
  return bin;
}

GstElement *
job_take_model (Job *job)
{
  GstElement *model = g_queue_pop_head (&job->idle_models);

  return model ? model : gst_object_ref_sink (properties_make_element (job->options->model));
}

void
job_return_model (Job *job, GstElement *model)
{
  g_queue_push_head (&job->idle_models, model);
}
