/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/support/lineup.h"

#include <gst/check/check.h>

#include "gst/base/gstcudasepbase.h"
#include "tests/check/support/elements.h"
#include "tests/check/support/frames.h"

#define CUDA "video/x-raw(memory:CUDAMemory)"

static const char *const filters[SEP_LINEUP_N_TURNS] = { "cudasepconv sigma=2",
  "cudasepdenoise noise=20", "cudasepredact regions=<<8,8,30,20>> roi-type=\"\"" };

typedef enum {
  ON_CPU,
  ON_GPU,
  ON_CPU_AS_ON_GPU, /* filters on the CPU, but negotiates as on a GPU */
} Backend;

typedef enum {
  NEEDS_SYSTEM,
  PASSES_CUDA,
  PASSES_PROGRESSIVE_CUDA,
  PASSES_CUDA_TO_THE_FILTER,
} Passage;

static const struct {
  const char *line;
  Passage passage;
  const char *demand; /* caps fields at the sink */
} neighbours[] = {
  { "videocrop left=8 top=2", NEEDS_SYSTEM, "" },
  { "videocrop", PASSES_CUDA_TO_THE_FILTER, "" },
  { "videoscale", NEEDS_SYSTEM, ",width=48,height=32" },
  { "videoscale", PASSES_CUDA, "" },
  { "videoconvert", NEEDS_SYSTEM, ",format=Y444" },
  { "videoconvert", PASSES_CUDA, "" },
  { "videoconvert ! queue ! videoscale ! queue", NEEDS_SYSTEM, ",width=48,height=32" },
  { "queue ! videoconvert ! videoscale ! queue", PASSES_CUDA, "" },
  { "videoflip method=horizontal-flip", NEEDS_SYSTEM, "" },
  { "videoconvert ! videobox left=-8 top=4", NEEDS_SYSTEM, ",format=I420" },
  { "videorate", PASSES_CUDA, ",framerate=50/1" },
  { "deinterlace", PASSES_PROGRESSIVE_CUDA, "" },
  { "deinterlace mode=interlaced", NEEDS_SYSTEM, "" },
  { "deinterlace mode=disabled", PASSES_CUDA, "" },
  { "videobalance saturation=0.5", NEEDS_SYSTEM, "" },
  { "videobalance", NEEDS_SYSTEM, "" },
  /* Transparent, because without a font its glyph differs from run to run. */
  { "textoverlay text=A color=0 draw-outline=false draw-shadow=false", NEEDS_SYSTEM, "" },
  { "compositor background=black", NEEDS_SYSTEM, ",format=NV12" },
  { "tee name=t t. ! queue ! fakesink t. ! queue", PASSES_CUDA, "" },
  { "videocrop left=8 ! tee name=t t. ! queue ! fakesink t. ! queue", NEEDS_SYSTEM, "" },
  { "queue", PASSES_CUDA, "" },
  { "cudasepattach", PASSES_CUDA, "" },
};
const guint sep_lineup_n_neighbours = G_N_ELEMENTS (neighbours);

typedef struct {
  GPtrArray *frames; /* in the default layout */
  GstVideoInfo info;
  gboolean interlaced; /* as decoded */
  gboolean cuda_input, cuda_output;
  guint64 host_transfers;
} Result;

static Result
result_new (void)
{
  return (Result){ .frames = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref) };
}

static void
result_clear (Result *result)
{
  g_ptr_array_unref (result->frames);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Result, result_clear)

static GstPadProbeReturn
keep_frame (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  Result *result = data;
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstVideoFrame from, to;

  g_assert_true (gst_video_info_from_caps (&result->info, caps));

  GstBuffer *copy = gst_buffer_new_allocate (NULL, result->info.size, NULL);

  g_assert_null (gst_buffer_get_video_crop_meta (probe->data));
  g_assert_true (gst_video_frame_map (&from, &result->info, probe->data, GST_MAP_READ));
  g_assert_true (gst_video_frame_map (&to, &result->info, copy, GST_MAP_WRITE));
  /* A decoder's meta may count its padding. */
  from.info.width = to.info.width;
  from.info.height = to.info.height;
  g_assert_true (gst_video_frame_copy (&to, &from));
  gst_video_frame_unmap (&to);
  gst_video_frame_unmap (&from);
  g_ptr_array_add (result->frames, copy);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
filter_apart (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  GstHarness *harness = data;
  g_autoptr (GstBuffer) input = probe->data;

  if (!gst_pad_has_current_caps (harness->srcpad))
    gst_harness_set_src_caps (harness, gst_pad_get_current_caps (pad));
  probe->data = gst_harness_push_and_pull (harness, gst_buffer_ref (input));
  g_assert_true (probe->data != NULL && probe->data != input);
  return GST_PAD_PROBE_OK;
}

static GstPad *
find_pad (GstElement *pipeline, const char *element_name, const char *name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), element_name);

  return gst_element_get_static_pad (element, name);
}

static gboolean
carries (GstElement *pipeline, const char *element, const char *name, const char *caps)
{
  g_autoptr (GstPad) pad = find_pad (pipeline, element, name);
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (pad);
  g_autoptr (GstCaps) parsed = gst_caps_from_string (caps);

  return gst_caps_can_intersect (current, parsed);
}

static GstElement *
build (const char *line)
{
  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_parse_launch_full (line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);

  fail_if (error != NULL, "%s: %s", line, error ? error->message : "");
  return gst_object_ref_sink (pipeline);
}

static void
play (const SepLineup *lineup, GstElement *pipeline, const char *line, Result *result)
{
  g_autoptr (GstPad) sink = find_pad (pipeline, "sink", "sink");

  gst_pad_add_probe (sink, GST_PAD_PROBE_TYPE_BUFFER, keep_frame, result, NULL);
  if (lineup->context)
    gst_element_set_context (pipeline, lineup->context);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline),
      60 * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  const gboolean ended = end && GST_MESSAGE_TYPE (end) == GST_MESSAGE_EOS;

  if (ended) {
    result->interlaced =
        !carries (pipeline, "decoded", "src", "video/x-raw(ANY),interlace-mode=progressive");
    result->cuda_input = carries (pipeline, "filter", "sink", CUDA);
    result->cuda_output = carries (pipeline, "filter", "src", CUDA);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  fail_unless (ended, "%s: %s", line,
      end ? gst_structure_to_string (gst_message_get_structure (end)) : "stalled");
}

static char *
make_line (
    const char *source, const char *filter, guint neighbour, gboolean before, gboolean cuda_sink)
{
  const char *other = neighbours[neighbour].line;
  const char *demand = neighbours[neighbour].demand;
  g_autofree char *named = g_strconcat (filter, " name=filter", NULL);
  g_autofree char *cuda = g_strconcat (CUDA, demand, ";", NULL);

  return g_strdup_printf (
      "%s ! identity name=decoded ! %s ! %s ! %svideo/x-raw%s ! fakesink name=sink", source,
      before ? other : named, before ? named : other, cuda_sink ? cuda : "", demand);
}

static void
play_reference (
    const SepLineup *lineup, const char *filter, guint neighbour, gboolean before, Result *result)
{
  g_autofree char *in_system = g_strconcat (lineup->source, " ! video/x-raw", NULL);
  g_autofree char *line = make_line (in_system, "identity", neighbour, before, FALSE);
  g_autoptr (GstElement) pipeline = build (line);
  g_autofree char *on_cpu = g_strconcat (filter, " backend=cpu", NULL);
  g_autoptr (GstElement) element = build (on_cpu);
  g_autoptr (GstPad) pad = find_pad (pipeline, "filter", "src");
  GstHarness *harness = gst_harness_new_with_element (element, "sink", "src");

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, filter_apart, harness, NULL);
  play (lineup, pipeline, line, result);
  gst_harness_teardown (harness);
}

static void
play_filter (const SepLineup *lineup, const char *line, Backend backend, Result *result)
{
  g_autoptr (GstElement) pipeline = build (line);
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");
  g_autoptr (GstStructure) stats = NULL;

  gst_util_set_object_arg (G_OBJECT (filter), "backend", backend == ON_GPU ? "cuda" : "cpu");
  if (backend == ON_CPU_AS_ON_GPU) {
    gst_element_set_state (pipeline, GST_STATE_READY);
    gst_element_set_state (filter, GST_STATE_PAUSED);
    GST_CUDA_SEP_BASE (filter)->policy = GST_CUDA_SEP_POLICY_PREFER_CUDA;
  }
  play (lineup, pipeline, line, result);
  g_object_get (filter, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "host-transfers", &result->host_transfers);
}

static void
assert_same_frames (const char *line, const Result *expected, const Result *actual)
{
  fail_unless (expected->frames->len > 0 && actual->frames->len == expected->frames->len,
      "%s: %u frames, not %u", line, actual->frames->len, expected->frames->len);
  fail_unless (gst_video_info_is_equal (&expected->info, &actual->info), "%s: other caps", line);
  for (guint i = 0; i < expected->frames->len; i++) {
    g_autofree char *fault = sep_test_buffers_compare (
        &expected->info, expected->frames->pdata[i], actual->frames->pdata[i]);

    fail_if (fault != NULL, "%s: frame %u: %s", line, i, fault);
  }
}

static gboolean
is_built_with_cuda_memory (void)
{
  g_autoptr (GstCaps) caps = gst_cuda_sep_caps_new_template ();

  return gst_cuda_sep_caps_has_cuda_feature (caps);
}

static void
check_backend (const SepLineup *lineup, const char *filter, guint neighbour, gboolean before,
    Backend backend, const Result *expected)
{
  const Passage passage = neighbours[neighbour].passage;
  const gboolean idle = passage == PASSES_CUDA ||
      (passage == PASSES_PROGRESSIVE_CUDA && !expected->interlaced) ||
      (passage == PASSES_CUDA_TO_THE_FILTER && before);
  const gboolean likes_cuda = backend != ON_CPU && is_built_with_cuda_memory ();
  /* Without a GPU, the sink may offer CUDAMemory only where it must be declined. */
  const gboolean cuda_sink = backend != ON_CPU_AS_ON_GPU || !(before || idle);
  g_autofree char *line = make_line (lineup->source, filter, neighbour, before, cuda_sink);
  g_auto (Result) actual = result_new ();

  play_filter (lineup, line, backend, &actual);
  assert_same_frames (line, expected, &actual);
  fail_unless (actual.cuda_input == (likes_cuda && (idle || !before)), "%s: input memory", line);
  fail_unless (actual.cuda_output == (likes_cuda && cuda_sink && (idle || before)),
      "%s: output memory", line);
  /* With two branches, a tee passes no pool on to its source. */
  if (lineup->context || !before || !g_str_has_prefix (neighbours[neighbour].line, "tee"))
    fail_if (likes_cuda && idle && actual.host_transfers > 0, "%s: frames left the GPU", line);
}

gboolean
sep_lineup_has_neighbour (guint neighbour)
{
  return sep_test_has_elements (neighbours[neighbour].line);
}

void
sep_lineup_check (const SepLineup *lineup, guint neighbour)
{
  const char *filter = filters[(lineup->turn + neighbour) % G_N_ELEMENTS (filters)];

  for (int before = 0; before < 2; before++) {
    g_auto (Result) expected = result_new ();

    play_reference (lineup, filter, neighbour, before, &expected);
    check_backend (lineup, filter, neighbour, before, ON_CPU, &expected);
    check_backend (
        lineup, filter, neighbour, before, lineup->has_gpu ? ON_GPU : ON_CPU_AS_ON_GPU, &expected);
  }
}
