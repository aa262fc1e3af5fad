/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finding, sharing and changing the GstCudaContext. */
#include "tests/check/cuda/device.h"
#include "tests/check/cuda/ledger.h"
#include "tests/check/cuda/rig.h"
#include "tests/check/support/gpu.h"

#define N_THREADS 8

static SepClip *
make_clip (const char *element, guint32 seed)
{
  return sep_clip_new (element, GST_VIDEO_FORMAT_NV12, 80, 48, 3, seed);
}

static void
assert_nothing_held (void)
{
  sep_ledger_assert_empty ("After the test");
}

/* The context that a pad's peer answers with, borrowed, or NULL. */
static GstCudaContext *
query_context (GstPad *pad)
{
  g_autoptr (GstQuery) query = gst_query_new_context (GST_CUDA_CONTEXT_TYPE);
  GstContext *answer = NULL;

  if (!gst_pad_peer_query (pad, query))
    return NULL;
  gst_query_parse_context (query, &answer);
  return g_value_get_object (
      gst_structure_get_value (gst_context_get_structure (answer), GST_CUDA_CONTEXT_TYPE));
}

/* Claims to have answered a context query, also where `context` is NULL. */
static GstPadProbeReturn
answer_context_query (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer context)
{
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY (info);

  if (GST_QUERY_TYPE (query) != GST_QUERY_CONTEXT)
    return GST_PAD_PROBE_OK;
  if (context != NULL) {
    g_autoptr (GstContext) answer = gst_context_new_cuda_context (context);

    gst_query_set_context (query, answer);
  }
  return GST_PAD_PROBE_HANDLED;
}

static void
answer_with (GstPad *pad, GstCudaContext *context)
{
  const GstPadProbeType incoming = GST_PAD_IS_SRC (pad) ? GST_PAD_PROBE_TYPE_QUERY_UPSTREAM
                                                        : GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM;

  gst_pad_add_probe (pad, incoming, answer_context_query, context, NULL);
}

GST_START_TEST (test_takes_the_context_of_either_neighbour)
{
  const char *element = sep_elements[__i__ % SEP_N_ELEMENTS];
  const gboolean upstream = __i__ >= SEP_N_ELEMENTS;
  g_autoptr (SepClip) clip = make_clip (element, 0);
  GstCudaContext *context = sep_device_primary_context ();
  SepRig *rig = sep_rig_new (element, SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE);

  answer_with (upstream ? rig->harness->srcpad : rig->harness->sinkpad, context);
  fail_unless (sep_rig_start (rig));
  sep_rig_set_caps (rig, clip);

  GstBuffer *output = gst_harness_push_and_pull (rig->harness, sep_rig_input (rig, clip, 0));

  sep_rig_assert_output (rig, clip, 0, output);
  fail_unless (sep_device_context_of (output) == context);
  fail_unless (query_context (upstream ? rig->harness->sinkpad : rig->harness->srcpad) == context);
  gst_buffer_unref (output);
  sep_rig_free (rig);
  sep_device_assert_last_unref (context);
}
GST_END_TEST

GST_START_TEST (test_makes_a_context_when_peers_answer_without_one)
{
  g_autoptr (SepClip) clip = make_clip (sep_elements[__i__], 0);
  SepRig *rig = sep_rig_new (sep_elements[__i__], SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE);

  answer_with (rig->harness->srcpad, NULL);
  answer_with (rig->harness->sinkpad, NULL);
  fail_unless (sep_rig_start (rig));
  sep_rig_play (rig, clip);

  GstMessage *announcement = gst_bus_pop_filtered (rig->bus, GST_MESSAGE_HAVE_CONTEXT);
  GstCudaContext *context = gst_object_ref (query_context (rig->harness->sinkpad));

  fail_unless (announcement != NULL);
  gst_message_unref (announcement);
  sep_rig_free (rig);
  sep_device_assert_last_unref (context);
}
GST_END_TEST

/* The caps stay as they are, and frames of the old context are still in flight. */
static void
check_context_changes (const char *element, SepMemory output, GstCudaContext *contexts[2])
{
  static const guint turns[] = { 0, 0, 1, 1, 0, 1 };
  g_autoptr (SepClip) clip =
      sep_clip_new (element, GST_VIDEO_FORMAT_NV12, 80, 48, G_N_ELEMENTS (turns), 0);
  g_autoptr (GPtrArray) first = sep_device_upload (contexts[0], clip);
  g_autoptr (GPtrArray) second = sep_device_upload (contexts[1], clip);
  g_autoptr (SepRig) rig = sep_rig_new (element, SEP_MEMORY_DEVICE, output);

  sep_device_share_context (rig->element, contexts[0]);
  fail_unless (sep_rig_start (rig));
  sep_rig_set_caps (rig, clip);
  for (guint i = 0; i < G_N_ELEMENTS (turns); i++) {
    GstBuffer *input = gst_buffer_ref ((turns[i] == 0 ? first : second)->pdata[i]);

    ck_assert_int_eq (gst_harness_push (rig->harness, input), GST_FLOW_OK);
  }
  for (guint i = 0; i < G_N_ELEMENTS (turns); i++) {
    g_autoptr (GstBuffer) frame = gst_harness_pull (rig->harness);

    sep_rig_assert_output (rig, clip, i, frame);
    if (output == SEP_MEMORY_DEVICE)
      fail_unless (sep_device_context_of (frame) == contexts[turns[i]]);
  }
  if (output == SEP_MEMORY_DEVICE)
    ck_assert_uint_eq (sep_stat (rig->element, "host-transfers"), 0);
}

GST_START_TEST (test_follows_its_input_to_another_context)
{
  /* A rebuilt denoiser starts a new history, which the reference would not. */
  static const char *const elements[] = { "cudasepconv sigma=2",
    "cudasepdenoise noise=20 temporal=0" };
  GstCudaContext *contexts[] = { sep_device_primary_context (), gst_cuda_context_new (0) };

  for (guint i = 0; i < G_N_ELEMENTS (elements); i++) {
    check_context_changes (elements[i], SEP_MEMORY_DEVICE, contexts);
    check_context_changes (elements[i], SEP_MEMORY_HOST, contexts);
  }
  sep_device_assert_last_unref (contexts[0]);
  sep_device_assert_last_unref (contexts[1]);
}
GST_END_TEST

static GstPadProbeReturn
stop_element (G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer element)
{
  gst_element_set_state (element, GST_STATE_NULL);
  return GST_PAD_PROBE_REMOVE;
}

/* A query does not make a pad busy, so the idle probe runs at once, within the filter. */
static GstPadProbeReturn
stop_at_allocation (GstPad *pad, GstPadProbeInfo *info, gpointer element)
{
  if (GST_QUERY_TYPE (GST_PAD_PROBE_INFO_QUERY (info)) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  gst_pad_add_probe (GST_PAD_PEER (pad), GST_PAD_PROBE_TYPE_IDLE, stop_element, element, NULL);
  return GST_PAD_PROBE_REMOVE;
}

GST_START_TEST (test_an_idle_probe_may_stop_it_as_it_moves)
{
  g_autoptr (SepClip) clip = make_clip (sep_elements[0], 0);
  SepRig *rig = sep_rig_new (sep_elements[0], SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE);

  g_object_set (rig->element, "max-in-flight", 1, NULL);
  fail_unless (sep_rig_start (rig));
  sep_rig_play (rig, clip);

  GstCudaContext *context = gst_cuda_context_new (0);
  GPtrArray *moved = sep_device_upload (context, clip);

  gst_pad_add_probe (rig->harness->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, stop_at_allocation,
      rig->element, NULL);
  ck_assert_int_eq (
      gst_harness_push (rig->harness, gst_buffer_ref (moved->pdata[0])), GST_FLOW_FLUSHING);
  ck_assert_int_eq (GST_STATE (rig->element), GST_STATE_NULL);
  ck_assert_uint_eq (gst_harness_buffers_in_queue (rig->harness), 0);
  sep_rig_free (rig);
  g_ptr_array_unref (moved);
  sep_device_assert_last_unref (context);
}
GST_END_TEST

GST_START_TEST (test_names_a_device_that_is_not_there)
{
  g_autoptr (SepRig) rig = sep_rig_new (sep_elements[__i__], SEP_MEMORY_HOST, SEP_MEMORY_HOST);

  g_object_set (rig->element, "cuda-device-id", 99, NULL);
  fail_if (sep_rig_start (rig));

  g_autoptr (GPtrArray) errors = sep_rig_take_messages (rig, GST_MESSAGE_ERROR);

  ck_assert_uint_eq (errors->len, 1);
  fail_unless (strstr (errors->pdata[0], "device 99") != NULL, "%s", (char *) errors->pdata[0]);
}
GST_END_TEST

typedef struct {
  SepRig *rig;
  SepClip *clip;
  GRWLock *starting_gate;
} Instance;

static gpointer
start_and_play (gpointer data)
{
  Instance *instance = data;

  g_rw_lock_reader_lock (instance->starting_gate);
  g_rw_lock_reader_unlock (instance->starting_gate);
  g_assert_true (sep_rig_start (instance->rig));
  sep_rig_play (instance->rig, instance->clip);
  sep_rig_stop (instance->rig);
  return NULL;
}

/* Most share one context. Two find their own, and two need none. */
GST_START_TEST (test_instances_start_at_once)
{
  GstCudaContext *context = sep_device_primary_context ();
  Instance instances[N_THREADS];
  GThread *threads[N_THREADS];
  GRWLock starting_gate;

  g_rw_lock_init (&starting_gate);
  g_rw_lock_writer_lock (&starting_gate);
  for (int i = 0; i < N_THREADS; i++) {
    const char *element = sep_elements[i % SEP_N_ELEMENTS];
    const SepMemory memory = i < 2 ? SEP_MEMORY_HOST : SEP_MEMORY_DEVICE;

    instances[i] =
        (Instance){ sep_rig_new (element, memory, memory), make_clip (element, i), &starting_gate };
    if (i >= 4)
      sep_device_share_context (instances[i].rig->element, context);
    threads[i] = g_thread_new ("instance", start_and_play, &instances[i]);
  }
  g_rw_lock_writer_unlock (&starting_gate);
  for (int i = 0; i < N_THREADS; i++) {
    g_thread_join (threads[i]);
    sep_rig_free (instances[i].rig);
    sep_clip_free (instances[i].clip);
  }
  g_rw_lock_clear (&starting_gate);
  sep_device_assert_last_unref (context);
}
GST_END_TEST

int
main (int argc, char **argv)
{
  sep_rig_init (&argc, &argv);

  Suite *suite = suite_create ("contexts");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_checked_fixture (tests, NULL, assert_nothing_held);
  tcase_add_test (tests, test_instances_start_at_once);
  tcase_add_loop_test (tests, test_takes_the_context_of_either_neighbour, 0, 2 * SEP_N_ELEMENTS);
  tcase_add_loop_test (
      tests, test_makes_a_context_when_peers_answer_without_one, 0, SEP_N_ELEMENTS);
  tcase_add_test (tests, test_follows_its_input_to_another_context);
  tcase_add_test (tests, test_an_idle_probe_may_stop_it_as_it_moves);
  tcase_add_loop_test (tests, test_names_a_device_that_is_not_there, 0, SEP_N_ELEMENTS);
  return sep_test_run_suite (suite);
}
