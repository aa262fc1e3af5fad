/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The elements behind FFmpeg's decoder, and behind NVIDIA's with the frames left on the GPU. */
#include "tests/benchmarks/benchmark.h"

/* A decoder with 16 threads takes so long to fill its pool. */
#define WARM_UP_FRAMES 50
#define MAX_FRAMES 350
#define MAX_ELEMENTS 4

typedef struct {
  const char *name;
  const char *caps; /* at the sink */
  const char *elements[MAX_ELEMENTS];
} Decoder;

static const Decoder decoders[] = {
  { "avdec_h264", "video/x-raw",
      { "cudasepconv backend=cuda sigma=1.5", "cudasepconv backend=cuda sigma=25",
          "cudasepdenoise backend=cuda", "cudasepconv backend=cpu sigma=25" } },
  { "nvh264dec", "video/x-raw(memory:CUDAMemory)",
      { "cudasepconv backend=cuda sigma=1.5", "cudasepconv backend=cuda sigma=25",
          "cudasepdenoise backend=cuda" } },
};

typedef struct {
  guint n_frames;
  double warm, last; /* when those frames came out */
} Arrivals;

static void
note_arrival (G_GNUC_UNUSED GstElement *sink, G_GNUC_UNUSED GstBuffer *buffer,
    G_GNUC_UNUSED GstPad *pad, Arrivals *arrivals)
{
  arrivals->last = sep_bench_now ();
  if (++arrivals->n_frames == WARM_UP_FRAMES)
    arrivals->warm = arrivals->last;
}

static void
describe_run (GstElement *pipeline, GstSample *last, GString *note)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 frames = 0;
  guint64 staged = 0;
  GstVideoInfo info;

  gst_video_info_from_caps (&info, gst_sample_get_caps (last));
  gst_child_proxy_get (GST_CHILD_PROXY (pipeline), "filter::stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "frames", &frames);
  gst_structure_get_uint64 (stats, "staged-frames", &staged);
  g_string_printf (note, "%s %dx%d, %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " frames staged",
      GST_VIDEO_INFO_NAME (&info), info.width, info.height, staged, frames);
}

/* The time between outputs. `note` is NULL for an element that is not ours. */
static double
play_clip (const SepBench *bench, const Decoder *decoder, const char *element, GString *note)
{
  g_autofree char *description =
      g_strdup_printf ("filesrc name=file ! parsebin ! h264parse ! %s ! %s name=filter ! %s ! "
                       "fakesink name=sink signal-handoffs=true num-buffers=%d",
          decoder->name, element, decoder->caps, MAX_FRAMES);
  GError *error = NULL;
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, &error);

  sep_bench_check (error);

  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstSample) sample = NULL;
  Arrivals arrivals = { 0 };

  gst_child_proxy_set (GST_CHILD_PROXY (pipeline), "file::location", bench->clip, NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (note_arrival), &arrivals);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR)
    gst_message_parse_error (end, &error, NULL);
  else if (arrivals.n_frames <= WARM_UP_FRAMES)
    g_set_error (&error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED,
        "The clip needs more than %d frames", WARM_UP_FRAMES);
  g_object_get (sink, "last-sample", &sample, NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  sep_bench_check (error);
  if (note)
    describe_run (pipeline, sample, note);
  return (arrivals.last - arrivals.warm) / (arrivals.n_frames - WARM_UP_FRAMES);
}

static void
run_decoder (const SepBench *bench, const Decoder *decoder)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find (decoder->name);
  double alone = 0;

  if (!bench->clip || !factory) {
    sep_bench_print_row (
        &(SepBenchRow){ decoder->name, .note = factory ? "needs --clip" : "not installed" });
    return;
  }
  for (guint i = 0; i < MAX_ELEMENTS && decoder->elements[i]; i++) {
    g_autofree char *name = g_strconcat (decoder->name, " ! ", decoder->elements[i], NULL);
    g_autoptr (GString) note = g_string_new (NULL);

    if (!g_regex_match (bench->filter, name, 0, NULL))
      continue;
    if (alone == 0)
      alone = play_clip (bench, decoder, "identity", NULL);

    const double time = play_clip (bench, decoder, decoder->elements[i], note);

    sep_bench_print_row (&(SepBenchRow){ name, time, "identity", alone, .note = note->str });
  }
}

void
sep_bench_run_decoders (const SepBench *bench)
{
  sep_bench_print_heading ("decoders",
      "Time between outputs over up to 300 frames of the clip, with the default max-in-flight.");
  for (guint i = 0; i < G_N_ELEMENTS (decoders); i++)
    run_decoder (bench, &decoders[i]);
}
