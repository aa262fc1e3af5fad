/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Neighbours that hand over CUDAMemory while their own streams are still busy with it, as
 * GStreamer's decoders and converters do. */
#include <gmodule.h>

#include "cuda/context.h"
#include "cuda/driver.h"
#include "gst/base/gstcudasepformat.h"
#include "tests/check/cuda/device.h"
#include "tests/check/cuda/rig.h"
#include "tests/check/support/gpu.h"

#define N_FRAMES 8
/* Far longer than a frame takes, so that work which does not wait for it runs first. */
#define DELAY (20 * G_TIME_SPAN_MILLISECOND)

typedef struct {
  GstCudaContext *context;
  CUstream stream;
  SepRig *rig;
  SepClip *clip;
  GPtrArray *inputs;
  GPtrArray *own; /* the neighbour's own frames, at first holding another clip */
} Neighbour;

static void
neighbour_init (Neighbour *self, const char *element)
{
  g_autoptr (SepClip) other = sep_clip_new (element, GST_VIDEO_FORMAT_NV12, 96, 64, N_FRAMES, 2);

  self->context = sep_device_primary_context ();
  self->clip = sep_clip_new (element, GST_VIDEO_FORMAT_NV12, 96, 64, N_FRAMES, 1);
  self->inputs = sep_device_upload (self->context, self->clip);
  self->own = sep_device_upload (self->context, other);
  self->rig = sep_rig_new (element, SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE);
  fail_unless (gst_cuda_context_push (self->context));
  fail_unless (SEP_CUDA_CALL (NULL, cuStreamCreate, &self->stream, CU_STREAM_DEFAULT));
  sep_device_share_context (self->rig->element, self->context);
}

static void
neighbour_clear (Neighbour *self)
{
  sep_rig_free (self->rig);
  fail_unless (SEP_CUDA_CALL (NULL, cuStreamDestroy, self->stream));
  fail_unless (gst_cuda_context_pop (NULL));
  g_ptr_array_unref (self->inputs);
  g_ptr_array_unref (self->own);
  sep_clip_free (self->clip);
  sep_device_assert_last_unref (self->context);
}

static void
stall (G_GNUC_UNUSED void *user_data)
{
  g_usleep (DELAY);
}

/* Queues a pause and then a copy, and returns before either is done. */
static void
copy_late (const Neighbour *self, GstBuffer *from, GstBuffer *to)
{
  GModule *driver = g_module_open ("libcuda.so.1", G_MODULE_BIND_LAZY);
  CUresult (*launch_host_function) (CUstream, CUhostFn, void *);
  GstMapInfo source, destination;

  g_assert_true (g_module_symbol (driver, "cuLaunchHostFunc", (gpointer *) &launch_host_function));
  g_assert_true (gst_buffer_map (from, &source, GST_MAP_READ | GST_MAP_CUDA));
  g_assert_true (gst_buffer_map (to, &destination, GST_MAP_WRITE | GST_MAP_CUDA));
  ck_assert_uint_eq (source.size, destination.size);
  ck_assert_int_eq (launch_host_function (self->stream, stall, NULL), CUDA_SUCCESS);
  fail_unless (SEP_CUDA_CALL (NULL, cuMemcpyAsync, (CUdeviceptr) destination.data,
      (CUdeviceptr) source.data, source.size, self->stream));
  gst_buffer_unmap (from, &source);
  gst_buffer_unmap (to, &destination);
  g_module_close (driver);
}

static void
check_late_producer (const char *element, SepMemory output)
{
  Neighbour producer;

  neighbour_init (&producer, element);
  producer.rig->output = output;
  fail_unless (sep_rig_start (producer.rig));
  sep_rig_set_caps (producer.rig, producer.clip);
  for (guint i = 0; i < N_FRAMES; i++) {
    GstBuffer *frame = producer.own->pdata[i];

    copy_late (&producer, producer.inputs->pdata[i], frame);
    ck_assert_int_eq (
        gst_harness_push (producer.rig->harness, gst_buffer_ref (frame)), GST_FLOW_OK);
    sep_rig_expect (producer.rig, producer.clip, i);
  }
  neighbour_clear (&producer);
}

GST_START_TEST (test_waits_for_a_late_producer)
{
  check_late_producer (sep_elements[__i__], SEP_MEMORY_DEVICE);
  check_late_producer (sep_elements[__i__], SEP_MEMORY_HOST);
}
GST_END_TEST

static void
check_late_consumer (const char *element, SepMemory input)
{
  g_autoptr (GHashTable) memories = g_hash_table_new (NULL, NULL);
  Neighbour consumer;

  neighbour_init (&consumer, element);

  GPtrArray *inputs = input == SEP_MEMORY_DEVICE ? consumer.inputs : consumer.clip->inputs;

  consumer.rig->input = input;
  fail_unless (sep_rig_start (consumer.rig));
  sep_rig_set_caps (consumer.rig, consumer.clip);
  for (guint i = 0; i < N_FRAMES; i++) {
    g_autoptr (GstBuffer) output =
        gst_harness_push_and_pull (consumer.rig->harness, gst_buffer_ref (inputs->pdata[i]));

    fail_unless (output != NULL);
    g_hash_table_add (memories, gst_buffer_peek_memory (output, 0));
    copy_late (&consumer, output, consumer.own->pdata[i]);
  }
  fail_unless (g_hash_table_size (memories) < N_FRAMES, "No output was recycled");
  fail_unless (SEP_CUDA_CALL (NULL, cuStreamSynchronize, consumer.stream));
  for (guint i = 0; i < N_FRAMES; i++)
    sep_rig_assert_output (consumer.rig, consumer.clip, i, consumer.own->pdata[i]);
  neighbour_clear (&consumer);
}

GST_START_TEST (test_waits_for_a_late_consumer_of_a_recycled_output)
{
  check_late_consumer (sep_elements[__i__], SEP_MEMORY_DEVICE);
  check_late_consumer (sep_elements[__i__], SEP_MEMORY_HOST);
}
GST_END_TEST

static SepFrame
map_on_device (GstVideoFrame *video, const SepClip *clip, GstBuffer *buffer, GstMapFlags flags)
{
  SepFrame frame = { .memory = SEP_MEMORY_DEVICE };

  g_assert_true (gst_video_frame_map (
      video, &clip->info, buffer, flags | GST_MAP_CUDA | GST_VIDEO_FRAME_MAP_FLAG_NO_REF));
  for (guint p = 0; p < GST_VIDEO_FRAME_N_PLANES (video); p++) {
    frame.data[p] = video->data[p];
    frame.stride[p] = video->info.stride[p];
  }
  return frame;
}

/* From GStreamer 1.24 on, memory names its stream. This one does not block the legacy default
 * stream, so only a wait for the stream itself is enough. It writes the job's input, or its output.
 */
GST_START_TEST (test_a_job_follows_the_streams_of_its_frames)
{
  g_autoptr (SepCudaContext) context = sep_cuda_context_new (0, NULL);
  g_autoptr (SepBackend) backend =
      sep_cuda_backend_new (context, &(SepBackendOptions){ .n_slots = 1 }, NULL);
  g_autoptr (SepPlan) plan = sep_plan_new ();
  const SepConvSettings settings = { .x.sigma = 2, .y.sigma = 2, .components = SEP_COMPONENT_ALL };
  SepJob job = { .plan = plan };
  GstVideoFrame input, output;
  SepLayout layout;
  Neighbour other;

  neighbour_init (&other, "cudasepconv sigma=2");
  fail_unless (SEP_CUDA_CALL (NULL, cuStreamDestroy, other.stream));
  fail_unless (SEP_CUDA_CALL (NULL, cuStreamCreate, &other.stream, CU_STREAM_NON_BLOCKING));
  gst_cuda_sep_layout_from_info (&layout, &other.clip->info);
  sep_plan_build (plan, &layout, SEP_SCAN_PROGRESSIVE, &settings);
  fail_unless (backend->configure (backend, &layout, NULL));
  *(__i__ ? &job.output_stream : &job.input_stream) = other.stream;

  /* The first job loads its kernel, which takes longer than the neighbour. */
  for (guint i = 0; i < 4; i += 2) {
    GstBuffer *source = other.inputs->pdata[i];
    GstBuffer *result = other.own->pdata[i + 1];

    copy_late (&other, source, __i__ ? result : other.own->pdata[i]);
    job.input =
        map_on_device (&input, other.clip, __i__ ? source : other.own->pdata[i], GST_MAP_READ);
    job.output = map_on_device (&output, other.clip, result, GST_MAP_WRITE);
    fail_unless (backend->submit (backend, &job, NULL) && backend->wait (backend, &job, NULL));
    gst_video_frame_unmap (&input);
    gst_video_frame_unmap (&output);
    fail_unless (SEP_CUDA_CALL (NULL, cuStreamSynchronize, other.stream));
    fail_unless (sep_frames_equal (&other.clip->info, result, other.clip->expected->pdata[i]));
  }
  neighbour_clear (&other);
}
GST_END_TEST

int
main (int argc, char **argv)
{
  sep_rig_init (&argc, &argv);

  Suite *suite = suite_create ("ordering");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_loop_test (tests, test_waits_for_a_late_producer, 0, SEP_N_ELEMENTS);
  tcase_add_loop_test (
      tests, test_waits_for_a_late_consumer_of_a_recycled_output, 0, SEP_N_ELEMENTS);
  tcase_add_loop_test (tests, test_a_job_follows_the_streams_of_its_frames, 0, 2);
  return sep_test_run_suite (suite);
}
