/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cudasepdetect and cudasepsegment with the real models, on a file and behind a camera. */
#include "tests/benchmarks/benchmark.h"

#define RATE 30
/* They are played forwards and back, so that the scene never cuts. */
#define CLIP_FRAMES 30
#define CAMERA_BUFFERS 4

#define HIDE "cudasepdetect name=filter ! cudasepredact backend=cpu"
#define BLUR "cudasepsegment name=filter ! cudasepconv backend=cpu mask=true area=outside sigma=25"

typedef struct {
  const char *name;
  const char *elements;
  int width, height;
  guint n_frames;
  gboolean live;
  double target; /* times the model's own runs, or live a frame's period */
} Case;

static const Case cases[] = {
  { "cudasepdetect 360p, 1 thread", "cudasepdetect name=filter n-threads=1", 640, 360, 60,
      .target = 1.3 },
  { "cudasepdetect 1080p, 1 thread", "cudasepdetect name=filter n-threads=1", 1920, 1080, 20,
      .target = 1.3 },
  { "cudasepdetect 1080p, 2 threads", "cudasepdetect name=filter n-threads=2", 1920, 1080, 20,
      .live = FALSE },
  { "cudasepdetect 1080p, 4 threads", "cudasepdetect name=filter n-threads=4", 1920, 1080, 40,
      .live = FALSE },
  { "cudasepdetect 1080p, 8 threads", "cudasepdetect name=filter n-threads=8", 1920, 1080, 80,
      .live = FALSE },
  { "cudasepsegment 720p", "cudasepsegment name=filter", 1280, 720, 90, .target = 1.3 },
  { "live hiding 1080p30", HIDE, 1920, 1080, 10 * RATE, .live = TRUE },
  { "live background blur 720p30", BLUR, 1280, 720, 5 * RATE, .live = TRUE, .target = 1 },
};

static GstElement *
make_pipeline (const char *description)
{
  GError *error = NULL;
  GstElement *pipeline = gst_parse_launch (description, &error);

  sep_bench_check (error);
  return pipeline;
}

/* Does what an application must. Returns FALSE at the end of the stream. */
static gboolean
serve_bus (GstElement *pipeline, GstClockTime timeout)
{
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), timeout,
      GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_LATENCY);
  const GstMessageType type = message ? GST_MESSAGE_TYPE (message) : GST_MESSAGE_UNKNOWN;
  GError *error = NULL;

  if (type == GST_MESSAGE_LATENCY)
    gst_bin_recalculate_latency (GST_BIN (pipeline));
  if (type == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  sep_bench_check (error);
  return type != GST_MESSAGE_EOS;
}

static void
keep_frame (
    G_GNUC_UNUSED GstElement *sink, GstBuffer *buffer, G_GNUC_UNUSED GstPad *pad, GPtrArray *frames)
{
  g_ptr_array_add (frames, gst_buffer_copy_deep (buffer));
}

static GPtrArray *
decode (const char *clip, const char *caps)
{
  g_autofree char *description = g_strdup_printf (
      "filesrc name=file ! decodebin ! videoconvert ! videoscale ! videorate ! %s ! "
      "fakesink name=sink signal-handoffs=true num-buffers=%d",
      caps, CLIP_FRAMES);
  g_autoptr (GstElement) pipeline = make_pipeline (description);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  GPtrArray *frames = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);

  gst_child_proxy_set (GST_CHILD_PROXY (pipeline), "file::location", clip, NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (keep_frame), frames);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  while (serve_bus (pipeline, GST_CLOCK_TIME_NONE))
    continue;
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return frames;
}

static void
feed (GstElement *pipeline, const Case *what, const GPtrArray *frames)
{
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  GstFlowReturn flow;

  for (guint i = 0; i < what->n_frames; i++) {
    const guint step = i % (2 * frames->len);
    g_autoptr (GstBuffer) frame =
        gst_buffer_copy (frames->pdata[MIN (step, 2 * frames->len - 1 - step)]);
    const GstClockTime due = gst_util_uint64_scale_int (i, GST_SECOND, RATE);

    for (GstClockTime now;
         what->live && (now = gst_element_get_current_running_time (source)) < due;)
      serve_bus (pipeline, due - now);
    GST_BUFFER_PTS (frame) = due;
    g_signal_emit_by_name (source, "push-buffer", frame, &flow);
  }
  g_signal_emit_by_name (source, "end-of-stream", &flow);
  while (serve_bus (pipeline, GST_CLOCK_TIME_NONE))
    continue;
}

static guint64
read_count (GstElement *pipeline, const char *property, const char *field)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 count = 0;

  gst_child_proxy_get (GST_CHILD_PROXY (pipeline), property, &stats, NULL);
  gst_structure_get_uint64 (stats, field, &count);
  return count;
}

static void
run_case (const SepBench *bench, const Case *what)
{
  g_autofree char *caps = g_strdup_printf (
      "video/x-raw,format=NV12,width=%d,height=%d,pixel-aspect-ratio=1/1,framerate=%d/1",
      what->width, what->height, RATE);
  /* Live, these lose frames as a camera's driver and a video sink do. */
  g_autofree char *description = g_strdup_printf (
      "appsrc name=source format=time caps=\"%s\" is-live=%d max-bytes=0 max-buffers=%d "
      "leaky-type=%s ! %s ! fakesink name=sink sync=%d qos=true max-lateness=5000000 "
      "processing-deadline=15000000",
      caps, what->live, what->live ? CAMERA_BUFFERS : 0, what->live ? "upstream" : "none",
      what->elements, what->live);
  g_autoptr (GPtrArray) frames = decode (bench->clip, caps);
  g_autoptr (GstElement) pipeline = make_pipeline (description);
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime latency = 0;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  const double began = what->live ? sep_bench_process_time () : sep_bench_now ();

  feed (pipeline, what, frames);

  const double time = (what->live ? sep_bench_process_time () : sep_bench_now ()) - began;
  const double model_time =
      (double) read_count (pipeline, "filter::stats", "model-time") / GST_USECOND;
  const guint n_runs = (guint) read_count (pipeline, "filter::stats", "model-runs");
  const guint n_lost = what->n_frames - (guint) read_count (pipeline, "sink::stats", "rendered");

  if (gst_element_query (pipeline, query))
    gst_query_parse_latency (query, NULL, &latency, NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);

  g_autofree char *note = g_strdup_printf ("%u runs for %u frames, %u dropped, latency %u ms",
      n_runs, what->n_frames, n_lost, (guint) GST_TIME_AS_MSECONDS (latency));

  sep_bench_print_row (
      &(SepBenchRow){ what->name, time / what->n_frames, what->live ? "one core" : "model's runs",
          what->live ? 1e6 / RATE : model_time / what->n_frames, .target = what->target,
          .note = note });
}

void
sep_bench_run_inference (const SepBench *bench)
{
  sep_bench_print_heading (
      "inference", "Time for a frame of the clip in NV12. Live, it is the process's CPU time.");
  if (!bench->clip) {
    sep_bench_print_row (&(SepBenchRow){ "inference", .note = "needs --clip" });
    return;
  }
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    if (g_regex_match (bench->filter, cases[i].name, 0, NULL))
      run_case (bench, &cases[i]);
}
