/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Feeds cudasepconv from appsrc, drawing straight into the pinned buffers that the element offers,
 * and animates sigma with a controller. Prints how a bright dot fades as the blur grows. */
#include <string.h>

#include <gst/app/app.h>
#include <gst/controller/controller.h>
#include <gst/video/video.h>

#define SIZE 128
#define N_FRAMES 10
#define FRAME_TIME (GST_SECOND / 10)

typedef struct {
  GstBufferPool *pool;
  GstVideoInfo info;
  int n_frames;
} Source;

/* appsrc leaves allocation to the application, so ask downstream as any other source would. */
static GstBufferPool *
take_pool (GstAppSrc *appsrc, const GstVideoInfo *info)
{
  g_autoptr (GstCaps) caps = gst_app_src_get_caps (appsrc);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  GstBufferPool *pool = NULL;
  guint size = info->size, min = 0, max = 0;

  if (gst_pad_peer_query (GST_BASE_SRC_PAD (appsrc), query) &&
      gst_query_get_n_allocation_pools (query) > 0)
    gst_query_parse_nth_allocation_pool (query, 0, &pool, &size, &min, &max);
  if (pool == NULL)
    pool = gst_video_buffer_pool_new ();

  GstStructure *config = gst_buffer_pool_get_config (pool);

  gst_buffer_pool_config_set_params (config, caps, size, min, max);
  gst_buffer_pool_set_config (pool, config);
  gst_buffer_pool_set_active (pool, TRUE);
  return pool;
}

static void
draw_dot (GstVideoFrame *frame)
{
  guint8 *pixels = GST_VIDEO_FRAME_PLANE_DATA (frame, 0);
  const gsize stride = GST_VIDEO_FRAME_PLANE_STRIDE (frame, 0);

  memset (pixels, 0, SIZE * stride);
  for (int y = SIZE / 2 - 1; y <= SIZE / 2 + 1; y++)
    memset (pixels + y * stride + SIZE / 2 - 1, 255, 3);
}

/* Runs in the streaming thread, after the caps have gone downstream. */
static void
need_data (GstAppSrc *appsrc, G_GNUC_UNUSED guint length, gpointer user_data)
{
  Source *source = user_data;
  GstBuffer *buffer;
  GstVideoFrame frame;

  if (source->pool == NULL)
    source->pool = take_pool (appsrc, &source->info);
  if (source->n_frames == N_FRAMES ||
      gst_buffer_pool_acquire_buffer (source->pool, &buffer, NULL) != GST_FLOW_OK) {
    gst_app_src_end_of_stream (appsrc);
    return;
  }
  if (gst_video_frame_map (&frame, &source->info, buffer, GST_MAP_WRITE)) {
    draw_dot (&frame);
    gst_video_frame_unmap (&frame);
  }
  GST_BUFFER_PTS (buffer) = source->n_frames++ * FRAME_TIME;
  gst_app_src_push_buffer (appsrc, buffer);
}

static void
animate_sigma (GstElement *blur, double from, double to)
{
  g_autoptr (GstControlSource) curve = gst_interpolation_control_source_new ();
  GstTimedValueControlSource *points = GST_TIMED_VALUE_CONTROL_SOURCE (curve);

  g_object_set (curve, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set (points, 0, from);
  gst_timed_value_control_source_set (points, (N_FRAMES - 1) * FRAME_TIME, to);
  gst_object_add_control_binding (GST_OBJECT (blur),
      gst_direct_control_binding_new_absolute (GST_OBJECT (blur), "sigma", curve));
}

/* Returns how many frames came out with a dimmer dot than the frame before. */
static int
watch_dot (GstAppSink *appsink)
{
  GstSample *sample;
  int n_dimmer = 0, previous = 256;

  while ((sample = gst_app_sink_try_pull_sample (appsink, 10 * GST_SECOND))) {
    GstBuffer *buffer = gst_sample_get_buffer (sample);
    guint8 level = 0;

    gst_buffer_extract (buffer, SIZE / 2 * SIZE + SIZE / 2, &level, 1);
    g_print ("%" GST_TIME_FORMAT ": level %d\n", GST_TIME_ARGS (GST_BUFFER_PTS (buffer)), level);
    n_dimmer += level < previous;
    previous = level;
    gst_sample_unref (sample);
  }
  return n_dimmer;
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);

  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline = gst_parse_launch (
      "appsrc name=source format=time ! cudasepconv name=blur ! appsink name=sink sync=false",
      &error);

  if (error != NULL) {
    g_printerr ("%s\n", error->message);
    return 1;
  }

  g_autoptr (GstElement) appsrc = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) blur = gst_bin_get_by_name (GST_BIN (pipeline), "blur");
  g_autoptr (GstElement) appsink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstStructure) stats = NULL;
  Source source = { 0 };
  guint64 n_staged = 0;

  gst_video_info_set_format (&source.info, GST_VIDEO_FORMAT_GRAY8, SIZE, SIZE);

  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&source.info);

  gst_app_src_set_caps (GST_APP_SRC (appsrc), caps);
  g_signal_connect (appsrc, "need-data", G_CALLBACK (need_data), &source);
  animate_sigma (blur, 1, 5);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  const int n_dimmer = watch_dot (GST_APP_SINK (appsink));

  g_object_get (blur, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "staged-frames", &n_staged);
  g_print ("%" G_GUINT64_FORMAT " frames needed a copy into pinned memory\n", n_staged);

  gst_element_set_state (pipeline, GST_STATE_NULL);
  if (source.pool != NULL) {
    gst_buffer_pool_set_active (source.pool, FALSE);
    gst_object_unref (source.pool);
  }
  return n_dimmer == N_FRAMES && n_staged == 0 ? 0 : 1;
}
