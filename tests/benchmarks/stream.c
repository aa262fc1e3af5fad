/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/benchmarks/stream.h"

#define ROUND_TIME 20000
#define WARM_UP_FRAMES 10
#define LATENCY_FRAMES 31
#define PATIENCE (20 * G_TIME_SPAN_SECOND)

struct SepBenchStream {
  GstElement *pipeline;
  GstPad *source, *sink;
  SepBenchMemory memory;
  GstBufferPool *pool;
  GPtrArray *inputs; /* empty if they are writable, and so go back to the pool */
  guint n_inputs;
  guint next_input;
  double start_time;
  double drawing_time;

  GMutex lock;
  GCond done;
  guint awaited; /* frames of this run that are not out yet */
  double first_out, last_out;
};

static GstFlowReturn
sink_chain (GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstBuffer *buffer)
{
  SepBenchStream *stream = gst_pad_get_element_private (pad);
  GstMapInfo map;

  /* Some elements download only once their output is read. */
  if (stream->memory != SEP_BENCH_CUDA_MEMORY && gst_buffer_map (buffer, &map, GST_MAP_READ))
    gst_buffer_unmap (buffer, &map);
  gst_buffer_unref (buffer);

  g_mutex_lock (&stream->lock);
  stream->last_out = sep_bench_now ();
  if (stream->first_out == 0)
    stream->first_out = stream->last_out;
  if (--stream->awaited == 0)
    g_cond_signal (&stream->done);
  g_mutex_unlock (&stream->lock);
  return GST_FLOW_OK;
}

static gboolean
sink_event (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstEvent *event)
{
  gst_event_unref (event);
  return TRUE;
}

static gboolean
sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION)
    return gst_pad_query_default (pad, parent, query);
  gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

/* Sets the error to the pipeline's own, if it has posted one. */
static gboolean
fail (const SepBenchStream *stream, const char *what, GError **error)
{
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (stream->pipeline), GST_MESSAGE_ERROR);

  if (message)
    gst_message_parse_error (message, error, NULL);
  else
    g_set_error_literal (error, GST_CORE_ERROR, GST_CORE_ERROR_FAILED, what);
  return FALSE;
}

static GstPad *
new_active_pad (GstPadDirection direction, GstCaps *caps)
{
  g_autoptr (GstPadTemplate) template =
      gst_object_ref_sink (gst_pad_template_new ("benchmark", direction, GST_PAD_ALWAYS, caps));
  GstPad *pad = gst_object_ref_sink (gst_pad_new_from_template (template, NULL));

  if (direction == GST_PAD_SINK) {
    gst_pad_set_chain_function (pad, sink_chain);
    gst_pad_set_event_function (pad, sink_event);
    gst_pad_set_query_function (pad, sink_query);
  }
  gst_pad_set_active (pad, TRUE);
  return pad;
}

static gboolean
start (SepBenchStream *stream, GstElement *bin, GstCaps *caps, GError **error)
{
  g_autoptr (GstPad) input = gst_element_get_static_pad (bin, "sink");
  g_autoptr (GstPad) output = gst_element_get_static_pad (bin, "src");

  stream->pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  gst_bin_add (GST_BIN (stream->pipeline), bin);
  stream->source = new_active_pad (GST_PAD_SRC, caps);
  stream->sink = new_active_pad (GST_PAD_SINK, caps);
  gst_pad_set_element_private (stream->sink, stream);

  if (gst_pad_link (stream->source, input) != GST_PAD_LINK_OK ||
      gst_pad_link (output, stream->sink) != GST_PAD_LINK_OK)
    return fail (stream, "The elements do not take these caps", error);
  if (gst_element_set_state (stream->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    return fail (stream, "The elements do not start", error);
  return TRUE;
}

static gboolean
negotiate (SepBenchStream *stream, GstCaps *caps, guint size, GError **error)
{
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_push_event (stream->source, gst_event_new_stream_start ("benchmark"));
  gst_pad_push_event (stream->source, gst_event_new_caps (caps));
  gst_pad_push_event (stream->source, gst_event_new_segment (&segment));
  gst_pad_peer_query (stream->source, query);

  if (stream->memory == SEP_BENCH_PAGEABLE)
    stream->pool = gst_video_buffer_pool_new ();
  else if (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_parse_nth_allocation_pool (query, 0, &stream->pool, &size, NULL, NULL);
  if (!stream->pool)
    return fail (stream, "The elements propose no pool", error);

  GstStructure *config = gst_buffer_pool_get_config (stream->pool);

  gst_buffer_pool_config_set_params (config, caps, size, 0, 0);
  gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config (stream->pool, config) ||
      !gst_buffer_pool_set_active (stream->pool, TRUE))
    return fail (stream, "The pool does not start", error);
  return TRUE;
}

static gboolean
fill_inputs (SepBenchStream *stream, guint count, GError **error)
{
  for (guint i = 0; i < count; i++) {
    GstBuffer *buffer = NULL;
    GstMapInfo map;

    if (gst_buffer_pool_acquire_buffer (stream->pool, &buffer, NULL) != GST_FLOW_OK)
      return fail (stream, "The pool gives no buffer", error);
    g_ptr_array_add (stream->inputs, buffer);

    const double begin = sep_bench_now ();

    if (!gst_buffer_map (buffer, &map, GST_MAP_WRITE))
      return fail (stream, "A buffer cannot be written", error);
    sep_bench_fill_random (map.data, map.size);
    gst_buffer_unmap (buffer, &map);
    stream->drawing_time += sep_bench_now () - begin;
  }
  return TRUE;
}

static GstBuffer *
take_input (SepBenchStream *stream)
{
  GstBuffer *input = NULL;

  if (stream->inputs->len > 0)
    return gst_buffer_ref (stream->inputs->pdata[stream->next_input++ % stream->inputs->len]);
  gst_buffer_pool_acquire_buffer (stream->pool, &input, NULL);
  return input;
}

static gboolean
push_frames (SepBenchStream *stream, guint count, GError **error)
{
  stream->awaited = count;
  stream->first_out = 0;
  for (guint i = 0; i < count; i++) {
    const GstFlowReturn flow = gst_pad_push (stream->source, take_input (stream));

    if (flow != GST_FLOW_OK)
      return fail (stream, gst_flow_get_name (flow), error);
  }

  const gint64 deadline = g_get_monotonic_time () + PATIENCE;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  while (stream->awaited > 0) {
    if (!g_cond_wait_until (&stream->done, &stream->lock, deadline))
      return fail (stream, "A frame did not come out", error);
  }
  return TRUE;
}

SepBenchStream *
sep_bench_stream_new (
    const SepBenchLoad *load, const SepBenchStreamOptions *options, GError **error)
{
  GstElement *bin = gst_parse_bin_from_description_full (
      options->elements, TRUE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);

  if (!bin)
    return NULL;

  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&load->info);
  g_autoptr (SepBenchStream) stream = g_new0 (SepBenchStream, 1);

  if (options->memory == SEP_BENCH_CUDA_MEMORY)
    gst_caps_set_features (caps, 0, gst_caps_features_from_string ("memory:CUDAMemory"));
  stream->memory = options->memory;
  stream->n_inputs = options->n_inputs;
  stream->inputs = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  g_mutex_init (&stream->lock);
  g_cond_init (&stream->done);

  if (!start (stream, bin, caps, error))
    return NULL;

  const double begin = sep_bench_now ();

  if (!negotiate (stream, caps, load->info.size, error) ||
      !fill_inputs (stream, options->n_inputs, error) || !push_frames (stream, 1, error))
    return NULL;
  stream->start_time = stream->last_out - begin - stream->drawing_time;
  if (options->writable)
    g_ptr_array_set_size (stream->inputs, 0);
  return g_steal_pointer (&stream);
}

void
sep_bench_stream_free (SepBenchStream *stream)
{
  gst_element_set_state (stream->pipeline, GST_STATE_NULL);
  g_ptr_array_unref (stream->inputs);
  if (stream->pool) {
    gst_buffer_pool_set_active (stream->pool, FALSE);
    gst_object_unref (stream->pool);
  }
  gst_object_unref (stream->pipeline);
  gst_object_unref (stream->source);
  gst_object_unref (stream->sink);
  g_cond_clear (&stream->done);
  g_mutex_clear (&stream->lock);
  g_free (stream);
}

double
sep_bench_stream_get_start_time (const SepBenchStream *stream)
{
  return stream->start_time;
}

double
sep_bench_stream_run (SepBenchStream *stream, guint count)
{
  const double begin = sep_bench_now ();
  GError *error = NULL;

  push_frames (stream, count, &error);
  sep_bench_check (error);
  return stream->last_out - begin;
}

/* Leaves out the time that the first frame needs to get through. */
static double
time_between_outputs (SepBenchStream *stream, guint intervals)
{
  sep_bench_stream_run (stream, intervals + 1);
  return (stream->last_out - stream->first_out) / intervals;
}

double
sep_bench_stream_period (const SepBench *bench, SepBenchStream *stream)
{
  double rounds[SEP_BENCH_ROUNDS];

  /* Where one frame outlasts a round, a few of them say enough. */
  if (bench->quick || sep_bench_stream_run (stream, 1) > ROUND_TIME)
    return time_between_outputs (stream, 2);

  /* Pools grow to their working size here, and inputs in CUDA memory are uploaded. */
  sep_bench_stream_run (stream, WARM_UP_FRAMES + stream->n_inputs);

  const double fitting = ROUND_TIME / time_between_outputs (stream, WARM_UP_FRAMES);

  for (int i = 0; i < SEP_BENCH_ROUNDS; i++)
    rounds[i] = time_between_outputs (stream, (guint) MAX (fitting, WARM_UP_FRAMES));
  return sep_bench_median (rounds, SEP_BENCH_ROUNDS);
}

double
sep_bench_stream_latency (const SepBench *bench, SepBenchStream *stream, gulong pause)
{
  const guint count = bench->quick ? 1 : LATENCY_FRAMES;
  double times[LATENCY_FRAMES];

  for (guint i = 0; i < count; i++) {
    if (pause > 0)
      g_usleep (pause);
    times[i] = sep_bench_stream_run (stream, 1);
  }
  return sep_bench_median (times, count);
}
