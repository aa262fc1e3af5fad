/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What outlives an element, and what must not. Needs the GPU to itself. */
#include "tests/check/cuda/footprint.h"
#include "tests/check/cuda/ledger.h"
#include "tests/check/cuda/rig.h"
#include "tests/check/support/gpu.h"
#if HAVE_CUDA_MEMORY
#include "tests/check/cuda/device.h"
#endif

#define N_SIZES 5

static const SepMemory memories[] = {
  SEP_MEMORY_HOST,
  SEP_MEMORY_PINNED,
#if HAVE_CUDA_MEMORY
  SEP_MEMORY_DEVICE,
#endif
};

static SepMemory
output_for (SepMemory memory)
{
  return memory == SEP_MEMORY_DEVICE ? SEP_MEMORY_DEVICE : SEP_MEMORY_HOST;
}

typedef struct {
  SepClip *clip;
  GstBuffer *input, *output;
} Orphans;

static gpointer
read_and_free (gpointer data)
{
  Orphans *orphans = data;
  const SepClip *clip = orphans->clip;
  const gboolean intact = sep_frames_equal (&clip->info, orphans->input, clip->inputs->pdata[0]) &&
      sep_frames_equal (&clip->info, orphans->output, clip->expected->pdata[0]);

  gst_buffer_unref (orphans->input);
  gst_buffer_unref (orphans->output);
  return GINT_TO_POINTER (intact);
}

GST_START_TEST (test_buffers_outlive_the_element_on_another_thread)
{
  g_autoptr (SepClip) clip =
      sep_clip_new (sep_elements[__i__], GST_VIDEO_FORMAT_RGBA, 50, 30, 1, 0);

  for (guint i = 0; i < G_N_ELEMENTS (memories); i++) {
    SepRig *rig = sep_rig_new (sep_elements[__i__], memories[i], output_for (memories[i]));
    Orphans orphans = { .clip = clip };

    fail_unless (sep_rig_start (rig));
    sep_rig_set_caps (rig, clip);
    orphans.input = sep_rig_input (rig, clip, 0);
    orphans.output = gst_harness_push_and_pull (rig->harness, gst_buffer_ref (orphans.input));
    sep_rig_free (rig);

    /* Pinned buffers alone now keep the context alive. */
    if (memories[i] != SEP_MEMORY_DEVICE)
      ck_assert_int_gt (sep_ledger_read ().pinned_bytes, 0);
    fail_unless (g_thread_join (g_thread_new ("reader", read_and_free, &orphans)) != NULL);
    sep_ledger_assert_empty ("After the last buffer");
  }
}
GST_END_TEST

static void
cycle (SepRig *rig, SepClip **clips, guint count)
{
  const SepClip *last = clips[(count + 1) % N_SIZES];

  rig->input = memories[count % G_N_ELEMENTS (memories)];
  rig->output = output_for (memories[count / G_N_ELEMENTS (memories) % G_N_ELEMENTS (memories)]);
  fail_unless (sep_rig_start (rig));
  sep_rig_play (rig, clips[count % N_SIZES]);

  /* A new size, and then a stop with its frame in flight. */
  sep_rig_set_caps (rig, last);
  ck_assert_int_eq (gst_harness_push (rig->harness, sep_rig_input (rig, last, 0)), GST_FLOW_OK);
  sep_rig_stop (rig);
  sep_ledger_assert_empty ("After a stop");
  g_ptr_array_unref (sep_rig_take_messages (rig, GST_MESSAGE_ERROR));
}

GST_START_TEST (test_memory_is_flat_over_many_starts)
{
  const guint n_cycles = sep_test_is_quick () ? 20 : 200;
  SepRig *rig = sep_rig_new (sep_elements[__i__], SEP_MEMORY_HOST, SEP_MEMORY_HOST);
  SepClip *clips[N_SIZES];
  SepFootprint warm = { 0 };
#if HAVE_CUDA_MEMORY
  GstCudaContext *context = sep_device_primary_context ();
#endif

  for (int i = 0; i < N_SIZES; i++)
    clips[i] =
        sep_clip_new (sep_elements[__i__], GST_VIDEO_FORMAT_NV12, 40 + 33 * i, 30 + 7 * i, 2, i);
  for (guint i = 0; i < n_cycles; i++) {
    if (i == n_cycles / 2)
      warm = sep_footprint_measure ();
#if HAVE_CUDA_MEMORY
    sep_device_share_context (rig->element, context);
#endif
    cycle (rig, clips, i);
  }
  sep_footprint_assert_flat (
      sep_elements[__i__], warm, sep_footprint_measure (), (SepFootprint){ .heap = SEP_MIB / 8 });

  sep_rig_free (rig);
  for (int i = 0; i < N_SIZES; i++)
    sep_clip_free (clips[i]);
#if HAVE_CUDA_MEMORY
  sep_device_assert_last_unref (context);
#endif
}
GST_END_TEST

int
main (int argc, char **argv)
{
  sep_rig_init (&argc, &argv);

  Suite *suite = suite_create ("lifetime");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_loop_test (
      tests, test_buffers_outlive_the_element_on_another_thread, 0, SEP_N_ELEMENTS);
  tcase_add_loop_test (tests, test_memory_is_flat_over_many_starts, 0, SEP_N_ELEMENTS);
  return sep_test_run_suite (suite);
}
