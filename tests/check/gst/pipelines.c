/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whole pipelines: prerolling, storms of seeks and state changes, restarts and many instances. */
#include <malloc.h>

#include "tests/check/gst/fixture.h"

#define SOURCE "videotestsrc pattern=zone-plate k0=64 kx=128 ! " GRAY_CAPS
#define PATIENCE (60 * GST_SECOND)
#define N_INSTANCES 8
#define HEAP_SLACK (512 * 1024) /* the caches of GSlice alone move by 250 KiB */

static const guint depths[] = { 1, 2, 8 };

static void
settle (GstElement *pipeline)
{
  assert_equals_int (
      gst_element_get_state (pipeline, NULL, NULL, PATIENCE), GST_STATE_CHANGE_SUCCESS);
}

static GstSample *
last_sample (GstElement *pipeline)
{
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  GstSample *sample = NULL;

  g_object_get (sink, "last-sample", &sample, NULL);
  fail_unless (sample != NULL);
  return sample;
}

GST_START_TEST (one_frame_prerolls)
{
  g_autoptr (GstElement) pipeline =
      pipeline_new ("appsrc name=source format=time caps=" GRAY_CAPS
                    " ! cudasepconv name=filter ! fakesink name=sink");
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstBuffer) input = numbered_frame (5);
  GstFlowReturn flow = GST_FLOW_ERROR;

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  g_signal_emit_by_name (source, "push-buffer", input, &flow);
  settle (pipeline);

  g_autoptr (GstSample) sample = last_sample (pipeline);

  assert_numbered (gst_buffer_ref (gst_sample_get_buffer (sample)), 5);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

typedef struct {
  GstClockTime expected;
  guint n_frames;
  guint n_misplaced;
  guint n_unfiltered;
} Order;

/* The source's columns are black and white in turn, and blurred they are gray. */
static gboolean
is_blurred (GstBuffer *frame)
{
  guint8 level = 0;

  gst_buffer_extract (frame, GRAY_WIDTH * (GRAY_HEIGHT + 1) / 2, &level, 1);
  return level > 96 && level < 160;
}

/* Each segment must begin with its own first frame, and go on without a hole. */
static GstPadProbeReturn
check_order (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Order *order = data;
  const GstSegment *segment = NULL;

  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    order->n_frames++;
    order->n_misplaced += GST_BUFFER_PTS (info->data) != order->expected;
    order->n_unfiltered += !is_blurred (info->data);
    order->expected += FRAME_DURATION;
  } else if (GST_EVENT_TYPE (info->data) == GST_EVENT_SEGMENT) {
    gst_event_parse_segment (info->data, &segment);
    order->expected = segment->start;
  }
  return GST_PAD_PROBE_OK;
}

static GstElement *
watched_pipeline_new (guint depth, Order *order)
{
  GstElement *pipeline = pipeline_new (
      SOURCE " ! cudasepconv name=filter max-in-flight=%u ! fakesink name=sink", depth);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");

  gst_pad_add_probe (sink->sinkpads->data,
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, check_order, order, NULL);
  return pipeline;
}

static gboolean
seek (GstElement *pipeline, GstClockTime position)
{
  return gst_element_seek_simple (
      pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, (gint64) position);
}

/* The first half runs with the sink blocked in preroll. */
GST_START_TEST (seek_storm)
{
  Order order = { 0 };
  g_autoptr (GstElement) pipeline = watched_pipeline_new (depths[__i__], &order);
  g_autoptr (GRand) random = g_rand_new_with_seed (__i__);
  const guint n_seeks = test_repeats (200);

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  settle (pipeline);
  for (guint i = 0; i < n_seeks; i++) {
    const GstClockTime position = g_rand_int_range (random, 0, 1000) * GST_SECOND;

    if (i == n_seeks / 2)
      gst_element_set_state (pipeline, GST_STATE_PLAYING);
    fail_unless (seek (pipeline, position));
    if (i < n_seeks / 2 && i % 4 == 0) {
      settle (pipeline);

      g_autoptr (GstSample) sample = last_sample (pipeline);

      assert_equals_uint64 (GST_BUFFER_PTS (gst_sample_get_buffer (sample)), position);
    }
    g_usleep (g_rand_int_range (random, 0, 500));
  }
  assert_no_message (pipeline);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  fail_unless (order.n_frames >= n_seeks / 8);
  assert_equals_int (order.n_misplaced, 0);
  assert_equals_int (order.n_unfiltered, 0);
}
GST_END_TEST

/* A source posts an error if its first segment meets any filter, even a capsfilter, that is half
 * stopped. Nothing else may complain. */
static void
forgive_the_source (GstElement *pipeline)
{
  GstMessage *message;

  while ((message = gst_bus_pop_filtered (
              GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR | GST_MESSAGE_WARNING))) {
    fail_unless (GST_OBJECT_FLAG_IS_SET (message->src, GST_ELEMENT_FLAG_SOURCE), "%s complained",
        GST_MESSAGE_SRC_NAME (message));
    gst_message_unref (message);
  }
}

GST_START_TEST (state_storm)
{
  Order order = { 0 };
  g_autoptr (GstElement) pipeline = watched_pipeline_new (depths[__i__], &order);
  g_autoptr (GRand) random = g_rand_new_with_seed (__i__);

  for (guint i = 0; i < test_repeats (200); i++) {
    const GstState state = g_rand_int_range (random, GST_STATE_NULL, GST_STATE_PLAYING + 1);

    assert_no_message (pipeline);
    fail_if (gst_element_set_state (pipeline, state) == GST_STATE_CHANGE_FAILURE);
    if (state == GST_STATE_READY)
      forgive_the_source (pipeline);
    g_usleep (g_rand_int_range (random, 0, 500));
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  settle (pipeline);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  fail_unless (order.n_frames > 0);
  assert_equals_int (order.n_misplaced, 0);
  assert_equals_int (order.n_unfiltered, 0);
}
GST_END_TEST

typedef struct {
  GstPad *pad;
  int stop;
} Flood;

static gpointer
flood_with_events (gpointer data)
{
  Flood *flood = data;

  while (!g_atomic_int_get (&flood->stop)) {
    gst_pad_send_event (flood->pad,
        gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty ("mark")));
    g_thread_yield ();
  }
  return NULL;
}

static GstBusSyncReply
dawdle (G_GNUC_UNUSED GstBus *bus, GstMessage *message, G_GNUC_UNUSED gpointer data)
{
  g_usleep (1000);
  gst_message_unref (message);
  return GST_BUS_DROP;
}

/* As when it joins a running pipeline. Its warning about the GPU makes each start take a while. */
GST_START_TEST (upstream_may_stream_during_a_start)
{
  g_autoptr (GstHarness) harness =
      harness_new ("cudasepconv backend=auto cuda-device-id=4096", NULL);
  Flood flood = { GST_PAD_PEER (harness->srcpad), FALSE };

  gst_bus_set_sync_handler (GST_ELEMENT_BUS (harness->element), dawdle, NULL, NULL);

  GThread *thread = g_thread_new ("flood", flood_with_events, &flood);

  for (guint i = 0; i < 10; i++) {
    gst_element_set_state (harness->element, GST_STATE_READY);
    assert_equals_int (
        gst_element_set_state (harness->element, GST_STATE_PAUSED), GST_STATE_CHANGE_SUCCESS);
  }
  g_atomic_int_set (&flood.stop, TRUE);
  g_thread_join (thread);
}
GST_END_TEST

static void
count_release (gpointer count, G_GNUC_UNUSED GstMiniObject *object)
{
  g_atomic_int_add ((int *) count, -1);
}

static GstPadProbeReturn
track_memory (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer count)
{
  g_atomic_int_inc ((int *) count);
  gst_mini_object_weak_ref (
      GST_MINI_OBJECT (gst_buffer_peek_memory (info->data, 0)), count_release, count);
  return GST_PAD_PROBE_OK;
}

static gssize
heap_in_use (void)
{
  const struct mallinfo2 heap = mallinfo2 ();

  return (gssize) (heap.uordblks + heap.hblkhd);
}

/* No frame's memory outlives its run, and the heap stops growing. */
GST_START_TEST (restarts_with_new_sizes_keep_nothing)
{
  g_autoptr (GstElement) pipeline =
      pipeline_new ("videotestsrc num-buffers=3 ! capsfilter name=size ! %s name=filter ! fakesink",
          __i__ == 0 ? "cudasepconv" : "cudasepdenoise");
  g_autoptr (GstElement) size = gst_bin_get_by_name (GST_BIN (pipeline), "size");
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");
  const guint n_runs = test_repeats (200);
  gssize warm_heap = 0;
  int n_alive = 0;

  for (GList *pad = filter->pads; pad; pad = pad->next)
    gst_pad_add_probe (pad->data, GST_PAD_PROBE_TYPE_BUFFER, track_memory, &n_alive, NULL);
  for (guint i = 0; i < n_runs; i++) {
    g_autofree char *caps =
        g_strdup_printf ("video/x-raw,format=NV12,width=%u,height=%u", 1 + i % 61, 1 + i % 37);

    gst_util_set_object_arg (G_OBJECT (size), "caps", caps);
    pipeline_play (pipeline);
    assert_equals_uint64 (get_count (filter, "frames"), 3);
    gst_element_set_state (pipeline, GST_STATE_NULL);
    assert_equals_int (g_atomic_int_get (&n_alive), 0);
    if (i == n_runs / 4)
      warm_heap = heap_in_use ();
  }
  /* The driver has a heap of its own to warm up; cuda/lifetime.c allows for that. */
  if (!test_on_gpu ())
    ck_assert_int_le (heap_in_use () - warm_heap, HEAP_SLACK);
}
GST_END_TEST

#define INSTANCE_CAPS "video/x-raw,format=RGBA,width=67,height=45,framerate=25/1"

typedef struct {
  char description[32];
  GstBuffer *input;
  GstBuffer *alone;
  guint n_equal;
} Instance;

static gpointer
run_instance (gpointer data)
{
  Instance *instance = data;
  g_autoptr (GstHarness) harness = harness_new (instance->description, INSTANCE_CAPS);

  for (guint i = 0; i < test_repeats (30); i++)
    gst_harness_push (harness, gst_buffer_ref (instance->input));
  for (guint i = 0; i < test_repeats (30); i++) {
    g_autoptr (GstBuffer) output = gst_harness_pull (harness);

    instance->n_equal += same_picture (INSTANCE_CAPS, output, instance->alone);
  }
  return NULL;
}

GST_START_TEST (instances_do_not_meet)
{
  Instance instances[N_INSTANCES] = { 0 };
  GThread *threads[N_INSTANCES];

  for (guint i = 0; i < N_INSTANCES; i++) {
    Instance *instance = &instances[i];

    g_snprintf (instance->description, sizeof instance->description, "cudasepconv sigma=%u.5", i);
    instance->input = random_frame (INSTANCE_CAPS, i);
    instance->alone = expected_output (instance->description, INSTANCE_CAPS, instance->input);
  }
  for (guint i = 0; i < N_INSTANCES; i++)
    threads[i] = g_thread_new ("instance", run_instance, &instances[i]);
  for (guint i = 0; i < N_INSTANCES; i++)
    g_thread_join (threads[i]);
  for (guint i = 0; i < N_INSTANCES; i++) {
    assert_equals_int (instances[i].n_equal, test_repeats (30));
    gst_buffer_unref (instances[i].input);
    gst_buffer_unref (instances[i].alone);
  }
}
GST_END_TEST

GST_START_TEST (position_is_upstreams)
{
  g_autoptr (GstElement) pipeline = pipeline_new (
      "videotestsrc num-buffers=5 ! " GRAY_CAPS " ! cudasepconv name=filter ! fakesink");
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");
  gint64 position = -1;

  pipeline_play (pipeline);
  fail_unless (gst_pad_query_position (filter->srcpads->data, GST_FORMAT_TIME, &position));
  fail_unless (position >= (gint64) (4 * FRAME_DURATION));
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

static void
feed (GstElement *source, G_GNUC_UNUSED guint size, G_GNUC_UNUSED gpointer data)
{
  g_autoptr (GstBuffer) frame = numbered_frame (0);
  GstFlowReturn flow = GST_FLOW_OK;

  g_signal_emit_by_name (source, "push-buffer", frame, &flow);
  g_signal_emit_by_name (source, "end-of-stream", &flow);
}

static void
set_up_source (G_GNUC_UNUSED GstElement *player, GObject *source, G_GNUC_UNUSED gpointer data)
{
  gst_util_set_object_arg (source, "caps", GRAY_CAPS);
  gst_util_set_object_arg (source, "format", "time");
  g_signal_connect (source, "need-data", G_CALLBACK (feed), NULL);
}

GST_START_TEST (works_as_playbins_video_filter)
{
  g_autoptr (GstElement) player = gst_object_ref_sink (gst_element_factory_make ("playbin", NULL));
  g_autoptr (GstElement) filter = element_new ("cudasepconv");

  g_object_set (player, "uri", "appsrc://", "video-filter", filter, "video-sink",
      gst_element_factory_make ("fakesink", NULL), NULL);
  gst_util_set_object_arg (G_OBJECT (player), "flags", "video");
  g_signal_connect (player, "source-setup", G_CALLBACK (set_up_source), NULL);
  pipeline_play (player);

  g_autoptr (GstSample) sample = NULL;

  g_object_get (player, "sample", &sample, NULL);
  assert_numbered (gst_buffer_ref (gst_sample_get_buffer (sample)), 0);
  gst_element_set_state (player, GST_STATE_NULL);
  assert_equals_uint64 (get_count (filter, "frames"), 1);
}
GST_END_TEST

void
add_pipeline_tests (TCase *tests)
{
  tcase_add_test (tests, one_frame_prerolls);
  tcase_add_loop_test (tests, seek_storm, 0, G_N_ELEMENTS (depths));
  tcase_add_loop_test (tests, state_storm, 0, G_N_ELEMENTS (depths));
  tcase_add_loop_test (tests, restarts_with_new_sizes_keep_nothing, 0, 2);
  tcase_add_test (tests, upstream_may_stream_during_a_start);
  tcase_add_test (tests, instances_do_not_meet);
  tcase_add_test (tests, position_is_upstreams);
  tcase_add_test (tests, works_as_playbins_video_filter);
}
