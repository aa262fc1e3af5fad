/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fails each driver call of an element's whole life in turn: start, caps, frames and stop. */
#include "tests/check/cuda/injector.h"
#include "tests/check/cuda/ledger.h"
#include "tests/check/cuda/rig.h"
#include "tests/check/support/gpu.h"
#if HAVE_CUDA_MEMORY
#include "tests/check/cuda/device.h"
#endif

#define N_FRAMES 3
/* Runs take turns, so that what one leaves in memory is never right for the next. */
#define N_CLIPS 3
#define BOXES "cudasepconv sigma=3 regions=\"<<8,4,24,16>,<40,20,16,24>>\" feather=4"

static const struct {
  const char *element;
  SepMemory input, output;
} scenarios[] = {
  { "cudasepconv sigma=2", SEP_MEMORY_HOST, SEP_MEMORY_HOST },
  { BOXES " method=texture", SEP_MEMORY_HOST, SEP_MEMORY_HOST },
  { "cudasepdenoise noise=20", SEP_MEMORY_HOST, SEP_MEMORY_HOST },
  { "cudasepconv sigma=100", SEP_MEMORY_HOST, SEP_MEMORY_HOST },
  { "cudasepconv sigma=30 mask=true area=outside", SEP_MEMORY_HOST, SEP_MEMORY_HOST },
  { "cudasepredact style=pixelate shape=ellipse", SEP_MEMORY_HOST, SEP_MEMORY_HOST },
#if HAVE_CUDA_MEMORY
  { "cudasepredact strength=1 feather=4", SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE },
  { "cudasepconv sigma=30 mask=true roi-type=person", SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE },
  { BOXES, SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE },
  { "cudasepdenoise noise=20", SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE },
#endif
};

typedef struct {
  SepRig *rig;
  SepClip *clips[N_CLIPS];
  GPtrArray *inputs[N_CLIPS];
  guint n_runs;
#if HAVE_CUDA_MEMORY
  GstCudaContext *context;
#endif
} Bench;

typedef struct {
  guint n_frames;
  gboolean hit; /* the fault came before the element was stopped */
  GPtrArray *messages;
} Outcome;

static void
bench_init (Bench *bench, int scenario)
{
  const char *element = scenarios[scenario].element;

  *bench = (Bench){
    .rig = sep_rig_new (element, scenarios[scenario].input, scenarios[scenario].output),
  };
#if HAVE_CUDA_MEMORY
  if (bench->rig->input == SEP_MEMORY_DEVICE)
    bench->context = sep_device_primary_context ();
#endif
  for (int i = 0; i < N_CLIPS; i++) {
    bench->clips[i] = sep_clip_new (element, GST_VIDEO_FORMAT_NV12, 64, 48, N_FRAMES, i);
#if HAVE_CUDA_MEMORY
    if (bench->context != NULL) {
      bench->inputs[i] = sep_device_upload (bench->context, bench->clips[i]);
      continue;
    }
#endif
    bench->inputs[i] = g_ptr_array_ref (bench->clips[i]->inputs);
  }
}

static void
bench_clear (Bench *bench)
{
  sep_rig_free (bench->rig);
  for (int i = 0; i < N_CLIPS; i++) {
    g_ptr_array_unref (bench->inputs[i]);
    sep_clip_free (bench->clips[i]);
  }
#if HAVE_CUDA_MEMORY
  g_clear_pointer (&bench->context, sep_device_assert_last_unref);
#endif
}

/* Behaves like a source, which sends EOS after a flow error. Checks each frame that comes out. */
static guint
stream (SepRig *rig, const SepClip *clip, GPtrArray *inputs, guint n_inputs)
{
  GstBuffer *output;
  guint n_outputs = 0;

  sep_rig_set_caps (rig, clip);
  for (guint i = 0; i < n_inputs; i++) {
    if (gst_harness_push (rig->harness, gst_buffer_ref (inputs->pdata[i])) != GST_FLOW_OK)
      break;
  }
  gst_harness_push_event (rig->harness, gst_event_new_eos ());
  while ((output = gst_harness_try_pull (rig->harness))) {
    sep_rig_assert_output (rig, clip, n_outputs++, output);
    gst_buffer_unref (output);
  }
  return n_outputs;
}

/* One life of the element, from start to stop. */
static Outcome
run (Bench *bench, SepFault fault, guint n_inputs, GstMessageType messages)
{
  const guint turn = bench->n_runs++ % N_CLIPS;
  Outcome outcome = { 0 };

#if HAVE_CUDA_MEMORY
  if (bench->context != NULL)
    sep_device_share_context (bench->rig->element, bench->context);
#endif
  sep_injector_arm (fault);
  if (sep_rig_start (bench->rig))
    outcome.n_frames = stream (bench->rig, bench->clips[turn], bench->inputs[turn], n_inputs);
  outcome.hit = fault.first > 0 && sep_injector_count (fault.call) >= fault.first;
  sep_rig_stop (bench->rig);
  outcome.messages = sep_rig_take_messages (bench->rig, messages);
  return outcome;
}

static void
assert_runs_well (Bench *bench, guint n_inputs, const char *when)
{
  const Outcome outcome =
      run (bench, SEP_NO_FAULT, n_inputs, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);

  fail_unless (outcome.messages->len == 0, "%s: %s", when, (char *) outcome.messages->pdata[0]);
  fail_unless (outcome.n_frames == n_inputs, "%s: frames were lost", when);
  sep_ledger_assert_empty (when);
  g_ptr_array_unref (outcome.messages);
}

static void
assert_names_fault (const GPtrArray *messages, SepFault fault, const char *when)
{
  const char *reason = NULL;

  sep_cuda_driver.cuGetErrorString (SEP_INJECTED_ERROR, &reason);
  fail_unless (messages->len == 1, "%s: %u messages", when, messages->len);
  fail_unless (strstr (messages->pdata[0], sep_call_name (fault.call)) &&
          strstr (messages->pdata[0], reason),
      "%s: the message lacks the call or the reason: %s", when, (char *) messages->pdata[0]);
}

static void
check_fault (Bench *bench, SepFault fault)
{
  g_autofree char *when = g_strdup_printf (
      "With calls %d to %d of %s failing", fault.first, fault.last, sep_call_name (fault.call));
  const Outcome outcome = run (bench, fault, N_FRAMES, GST_MESSAGE_ERROR);
  /* A pool that gets no pinned memory uses ordinary memory, and a release reports nothing. */
  const gboolean got_by = outcome.messages->len == 0 &&
      (fault.call == SEP_CALL_cuMemHostRegister || fault.call == SEP_CALL_cuCtxPushCurrent);

  if (outcome.hit && !sep_call_releases (fault.call) && !got_by) {
    assert_names_fault (outcome.messages, fault, when);
  } else {
    fail_unless (outcome.messages->len == 0, "%s: %s", when, (char *) outcome.messages->pdata[0]);
    fail_unless (outcome.n_frames == N_FRAMES, "%s: frames were lost without an error", when);
  }
  /* The driver may refuse to take things back without their context. */
  if (got_by && fault.call == SEP_CALL_cuCtxPushCurrent)
    sep_ledger_write_off_refusals ();
  sep_ledger_assert_empty (when);
  g_ptr_array_unref (outcome.messages);
  assert_runs_well (bench, 1, when);
}

static void
count_calls (int counts[SEP_N_CALLS])
{
  for (int call = 0; call < SEP_N_CALLS; call++)
    counts[call] = sep_injector_count (call);
}

static int
count_launches (void)
{
  return sep_injector_count (SEP_CALL_cuLaunchKernel) +
      sep_injector_count (SEP_CALL_cuLaunchKernelEx);
}

GST_START_TEST (test_each_call_fails_in_turn)
{
  int counts[SEP_N_CALLS], n_faults = 0;
  Bench bench;

  bench_init (&bench, __i__);
  assert_runs_well (&bench, N_FRAMES, "Without a fault");
  count_calls (counts);
  ck_assert_int_ge (count_launches (), N_FRAMES);
  for (int call = 0; call < SEP_N_CALLS; call++) {
    /* Polling makes any number of calls. */
    const gboolean ends_only = sep_test_is_quick () || call == SEP_CALL_cuEventQuery ||
        call == SEP_CALL_cuThreadExchangeStreamCaptureMode;
    const int step = ends_only ? MAX (counts[call] - 1, 1) : 1;

    for (int nth = 1; nth <= counts[call]; nth += step, n_faults++)
      check_fault (&bench, (SepFault){ call, nth, nth });
  }
  g_print ("%d calls failed in turn: %s\n", n_faults, scenarios[__i__].element);
  bench_clear (&bench);
}
GST_END_TEST

/* A full or broken GPU stays so, and GStreamer offers refused caps again with every event. */
GST_START_TEST (test_lasting_fault_is_reported_once)
{
  static const SepCall calls[] = { SEP_CALL_cuMemAlloc, SEP_CALL_cuMemHostAlloc,
    SEP_CALL_cuMemHostRegister, SEP_CALL_cuLaunchKernel, SEP_CALL_cuLaunchKernelEx,
    SEP_CALL_cuEventRecord, SEP_CALL_cuEventSynchronize };
  Bench bench;

  bench_init (&bench, __i__);
  for (guint i = 0; i < G_N_ELEMENTS (calls); i++)
    check_fault (&bench, (SepFault){ calls[i], 1, G_MAXINT });
  bench_clear (&bench);
}
GST_END_TEST

GST_START_TEST (test_earlier_caps_serve_after_later_ones_have_failed)
{
  const char *element = sep_elements[__i__];
  g_autoptr (SepClip) earlier = sep_clip_new (element, GST_VIDEO_FORMAT_NV12, 64, 48, N_FRAMES, 0);
  g_autoptr (SepClip) later = sep_clip_new (element, GST_VIDEO_FORMAT_NV12, 80, 64, N_FRAMES, 1);
  g_autoptr (SepRig) rig = sep_rig_new (element, SEP_MEMORY_HOST, SEP_MEMORY_HOST);
  const SepFault fault = { SEP_CALL_cuMemAlloc, 1, G_MAXINT };

  sep_injector_arm (SEP_NO_FAULT);
  fail_unless (sep_rig_start (rig));
  sep_rig_set_caps (rig, earlier);
  sep_injector_arm (fault);
  sep_rig_set_caps (rig, later);
  sep_injector_arm (SEP_NO_FAULT);

  g_autoptr (GPtrArray) errors = sep_rig_take_messages (rig, GST_MESSAGE_ERROR);

  assert_names_fault (errors, fault, "At the later caps");
  fail_unless (gst_harness_push_event (rig->harness, gst_event_new_flush_start ()));
  fail_unless (gst_harness_push_event (rig->harness, gst_event_new_flush_stop (TRUE)));
  sep_rig_play (rig, earlier);
}
GST_END_TEST

GST_START_TEST (test_auto_takes_the_cpu_when_the_start_fails)
{
  static const SepCall calls[] = { SEP_CALL_cuDeviceGetCount, SEP_CALL_cuDeviceGetName,
    SEP_CALL_cuStreamCreate, SEP_CALL_cuModuleLoadData };
  Bench bench;

  bench_init (&bench, 0);
  gst_util_set_object_arg (G_OBJECT (bench.rig->element), "backend", "auto");
  for (guint i = 0; i < G_N_ELEMENTS (calls); i++) {
    const SepFault fault = { calls[i], 1, G_MAXINT };
    const Outcome outcome = run (&bench, fault, N_FRAMES, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);

    assert_names_fault (outcome.messages, fault, sep_call_name (calls[i]));
    ck_assert_uint_eq (outcome.n_frames, N_FRAMES);
    ck_assert_int_eq (count_launches (), 0);
    g_ptr_array_unref (outcome.messages);

    assert_runs_well (&bench, 1, "After the fault");
    ck_assert_int_gt (count_launches (), 0);
  }
  bench_clear (&bench);
}
GST_END_TEST

int
main (int argc, char **argv)
{
  sep_rig_init (&argc, &argv);
  sep_injector_install ();

  Suite *suite = suite_create ("faults");
  TCase *tests = tcase_create ("general");

  /* A case each, so that CK_RUN_CASE can spread them over processes. */
  for (int i = 0; i < (int) G_N_ELEMENTS (scenarios); i++) {
    g_autofree char *name = g_strdup_printf ("each-call-%d", i);
    TCase *turns = tcase_create (g_intern_string (name));

    tcase_add_loop_test (turns, test_each_call_fails_in_turn, i, i + 1);
    suite_add_tcase (suite, turns);
  }
  suite_add_tcase (suite, tests);
  tcase_add_loop_test (tests, test_lasting_fault_is_reported_once, 0, G_N_ELEMENTS (scenarios));
  tcase_add_loop_test (
      tests, test_earlier_caps_serve_after_later_ones_have_failed, 0, SEP_N_ELEMENTS);
  tcase_add_test (tests, test_auto_takes_the_cpu_when_the_start_fails);
  return sep_test_run_suite (suite);
}
