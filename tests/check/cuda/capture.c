/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An application that captures a CUDA graph in global mode, while an element lives its whole life
 * on other threads. In that mode, an allocation or a wait on any thread would break the capture. */
#include <gmodule.h>

#include "cuda/device.h"
#include "tests/check/cuda/rig.h"
#include "tests/check/support/gpu.h"

#define N_FRAMES 6

typedef struct {
  CUstream_flags flags;
  guint64 duration; /* microseconds, or 0 to last until end_capture () */
  SepCudaContext *context;
  GThread *thread;
  GAsyncQueue *begun, *may_end;
} Capture;

static gpointer
find_function (const char *name)
{
  GModule *driver = g_module_open ("libcuda.so.1", G_MODULE_BIND_LAZY);
  gpointer function = NULL;

  g_assert_true (g_module_symbol (driver, name, &function));
  g_module_close (driver);
  return function;
}

/* Returns the result of ending the capture. */
static gpointer
capture_graph (gpointer data)
{
  CUresult (*begin) (CUstream, CUstreamCaptureMode) = find_function ("cuStreamBeginCapture_v2");
  CUresult (*end) (CUstream, CUgraph *) = find_function ("cuStreamEndCapture");
  CUresult (*destroy) (CUgraph) = find_function ("cuGraphDestroy");
  const Capture *capture = data;
  CUstream stream = NULL;
  CUgraph graph = NULL;
  CUcontext popped = NULL;

  /* Not the plugin's own push, which relaxes the thread's mode. */
  g_assert_true (SEP_CUDA_CALL (NULL, cuCtxPushCurrent, capture->context->handle));
  g_assert_true (SEP_CUDA_CALL (NULL, cuStreamCreate, &stream, capture->flags));
  g_assert_cmpint (begin (stream, CU_STREAM_CAPTURE_MODE_GLOBAL), ==, CUDA_SUCCESS);
  g_async_queue_push (capture->begun, data);
  if (capture->duration > 0)
    g_usleep (capture->duration);
  else
    g_async_queue_pop (capture->may_end);

  const CUresult result = end (stream, &graph);

  if (graph)
    destroy (graph);
  g_assert_true (SEP_CUDA_CALL (NULL, cuStreamDestroy, stream));
  g_assert_true (SEP_CUDA_CALL (NULL, cuCtxPopCurrent, &popped));
  return GINT_TO_POINTER (result);
}

static void
begin_capture (Capture *capture)
{
  capture->context = sep_cuda_context_new (0, NULL);
  capture->begun = g_async_queue_new ();
  capture->may_end = g_async_queue_new ();
  capture->thread = g_thread_new ("application", capture_graph, capture);
  g_async_queue_pop (capture->begun);
}

static CUresult
end_capture (Capture *capture)
{
  g_async_queue_push (capture->may_end, capture);

  const CUresult result = GPOINTER_TO_INT (g_thread_join (capture->thread));

  g_async_queue_unref (capture->begun);
  g_async_queue_unref (capture->may_end);
  sep_cuda_context_unref (capture->context);
  return result;
}

/* Shows that the other test can fail, and that the plugin gives a thread its mode back. */
GST_START_TEST (test_a_plain_allocation_breaks_a_capture)
{
  CUdeviceptr memory = 0;
  CUcontext popped = NULL;
  Capture capture = { .flags = CU_STREAM_NON_BLOCKING };

  begin_capture (&capture);
  fail_unless (sep_cuda_context_push (capture.context, NULL));
  sep_cuda_context_pop ();
  fail_unless (SEP_CUDA_CALL (NULL, cuCtxPushCurrent, capture.context->handle));
  fail_if (SEP_CUDA_CALL (NULL, cuMemAlloc, &memory, 4096));
  fail_unless (SEP_CUDA_CALL (NULL, cuCtxPopCurrent, &popped));
  ck_assert_int_eq (end_capture (&capture), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}
GST_END_TEST

/* The outputs are hoarded, so that their pool grows, and read only afterwards, since reading
 * CUDAMemory is GStreamer's own call to the driver. */
GST_START_TEST (test_an_element_leaves_a_capture_whole)
{
  const char *element = sep_elements[__i__ % SEP_N_ELEMENTS];
  const SepMemory output = __i__ < SEP_N_ELEMENTS ? SEP_MEMORY_HOST : SEP_MEMORY_DEVICE;
  g_autoptr (SepClip) first = sep_clip_new (element, GST_VIDEO_FORMAT_NV12, 64, 48, 1, 0);
  g_autoptr (SepClip) clip = sep_clip_new (element, GST_VIDEO_FORMAT_NV12, 96, 64, N_FRAMES, 1);
  g_autoptr (SepRig) rig = sep_rig_new (element, SEP_MEMORY_PINNED, output);
  g_autoptr (GstBufferList) outputs = gst_buffer_list_new ();
  Capture capture = { .flags = __i__ == 0 ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING };

  begin_capture (&capture);
  fail_unless (sep_rig_start (rig));
  sep_rig_set_caps (rig, first);
  gst_buffer_unref (gst_harness_push_and_pull (rig->harness, sep_rig_input (rig, first, 0)));
  sep_rig_set_caps (rig, clip);
  for (guint i = 0; i < N_FRAMES; i++)
    gst_buffer_list_add (
        outputs, gst_harness_push_and_pull (rig->harness, sep_rig_input (rig, clip, i)));
  sep_rig_stop (rig);
  ck_assert_int_eq (end_capture (&capture), CUDA_SUCCESS);
  for (guint i = 0; i < N_FRAMES; i++)
    sep_rig_assert_output (rig, clip, i, gst_buffer_list_get (outputs, i));
}
GST_END_TEST

GST_START_TEST (test_cuda_memory_waits_for_a_capture_on_a_blocking_stream)
{
  g_autoptr (SepClip) clip = sep_clip_new (sep_elements[0], GST_VIDEO_FORMAT_NV12, 64, 48, 2, 0);
  g_autoptr (SepRig) rig = sep_rig_new (sep_elements[0], SEP_MEMORY_HOST, SEP_MEMORY_DEVICE);
  Capture capture = { CU_STREAM_DEFAULT, .duration = 200 * G_TIME_SPAN_MILLISECOND };

  fail_unless (sep_rig_start (rig));
  sep_rig_play (rig, clip);
  begin_capture (&capture);
  ck_assert_int_eq (gst_harness_push (rig->harness, sep_rig_input (rig, clip, 0)), GST_FLOW_OK);
  ck_assert_int_eq (end_capture (&capture), CUDA_SUCCESS);
  sep_rig_expect (rig, clip, 0);
}
GST_END_TEST

int
main (int argc, char **argv)
{
  sep_rig_init (&argc, &argv);

  Suite *suite = suite_create ("capture");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_test (tests, test_a_plain_allocation_breaks_a_capture);
  tcase_add_loop_test (
      tests, test_an_element_leaves_a_capture_whole, 0, SEP_N_ELEMENTS * (1 + HAVE_CUDA_MEMORY));
  if (HAVE_CUDA_MEMORY)
    tcase_add_test (tests, test_cuda_memory_waits_for_a_capture_on_a_blocking_stream);
  return sep_test_run_suite (suite);
}
