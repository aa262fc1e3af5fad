/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The elements behind NVIDIA's decoder, with the frames left on the GPU. */
#include "tests/benchmarks/benchmark.h"

#define WARM_UP_FRAMES 10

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

/* The time between outputs. Also tells what the frames were. */
static double
play_clip (const SepBench *bench, const char *element, GstVideoInfo *info)
{
  g_autofree char *description =
      g_strdup_printf ("filesrc name=file ! parsebin ! h264parse ! nvh264dec ! %s ! "
                       "video/x-raw(memory:CUDAMemory) ! fakesink name=sink signal-handoffs=true",
          element);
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
  gst_video_info_from_caps (info, gst_sample_get_caps (sample));
  return (arrivals.last - arrivals.warm) / (arrivals.n_frames - WARM_UP_FRAMES);
}

void
sep_bench_run_nvdec (const SepBench *bench)
{
  static const char *const elements[] = { "cudasepconv sigma=1.5", "cudasepconv sigma=25",
    "cudasepdenoise" };
  GstVideoInfo info;
  double alone = 0;

  sep_bench_print_heading ("nvdec",
      "Time between outputs over one pass of the clip, from nvh264dec to CUDAMemory, with the "
      "default max-in-flight.");
  if (!bench->clip) {
    sep_bench_print_row (&(SepBenchRow){ "nvh264dec", .note = "needs --clip" });
    return;
  }
  for (guint i = 0; i < G_N_ELEMENTS (elements); i++) {
    g_autofree char *name = g_strconcat ("nvh264dec ! ", elements[i], NULL);
    g_autofree char *on_gpu = g_strconcat (elements[i], " backend=cuda", NULL);

    if (!g_regex_match (bench->filter, name, 0, NULL))
      continue;
    if (alone == 0)
      alone = play_clip (bench, "identity", &info);

    const double time = play_clip (bench, on_gpu, &info);
    g_autofree char *note =
        g_strdup_printf ("%s %dx%d", GST_VIDEO_INFO_NAME (&info), info.width, info.height);

    sep_bench_print_row (&(SepBenchRow){ name, time, "decoder alone", alone, .note = note });
  }
}
