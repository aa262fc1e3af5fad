/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pinned memory: who gets it, what it saves and how much of it there may be. */
#include "gst/memory/gstcudaseppinned.h"
#include "tests/check/cuda/ledger.h"
#include "tests/check/cuda/rig.h"
#include "tests/check/support/gpu.h"

#define N_FRAMES 4
#define N_HOARDED (3 * GST_CUDA_SEP_MAX_PINNED_BLOCKS)

static SepClip *
make_clip (const char *element)
{
  return sep_clip_new (element, GST_VIDEO_FORMAT_I420, 70, 45, N_FRAMES, 0);
}

static gboolean
is_pinned (GstBuffer *buffer)
{
  GstMapInfo map;

  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));

  const gboolean pinned = sep_ledger_is_pinned (map.data);

  gst_buffer_unmap (buffer, &map);
  return pinned;
}

static void
assert_nothing_held (void)
{
  sep_ledger_assert_empty ("After the test");
}

GST_START_TEST (test_only_ordinary_input_is_staged)
{
  g_autoptr (SepClip) clip = make_clip (sep_elements[__i__]);

  for (SepMemory input = SEP_MEMORY_HOST; input <= SEP_MEMORY_PINNED; input++) {
    g_autoptr (SepRig) rig = sep_rig_new (sep_elements[__i__], input, SEP_MEMORY_HOST);

    fail_unless (sep_rig_start (rig));
    sep_rig_play (rig, clip);

    g_autoptr (GstBuffer) frame = sep_rig_input (rig, clip, 0);

    ck_assert_int_eq (is_pinned (frame), input == SEP_MEMORY_PINNED);
    ck_assert_uint_eq (sep_stat (rig->element, "staged-frames"), is_pinned (frame) ? 0 : N_FRAMES);
  }
}
GST_END_TEST

/* A stock source takes the pool. Between the elements, frames are pinned if they must be in system
 * memory, and otherwise stay on the device. */
GST_START_TEST (test_nothing_is_staged_in_a_pipeline)
{
  const gboolean on_device = __i__ == 1;
  g_autofree char *description =
      g_strdup_printf ("videotestsrc num-buffers=10 ! video/x-raw,format=NV12,width=70,height=46"
                       " ! cudasepdenoise name=first backend=cuda noise=5 ! %s"
                       " ! cudasepconv name=second backend=cuda ! fakesink",
          on_device ? "queue" : "video/x-raw");
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, NULL);
  static const char *const names[] = { "first", "second" };

  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  ck_assert_int_eq (GST_MESSAGE_TYPE (end), GST_MESSAGE_EOS);
  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), names[i]);

    ck_assert_uint_eq (sep_stat (element, "frames"), 10);
    ck_assert_uint_eq (sep_stat (element, "staged-frames"), 0);
    ck_assert_uint_eq (sep_stat (element, "host-transfers"), on_device ? 10 : 20);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

static GstPadProbeReturn
announce_hoard (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, G_GNUC_UNUSED gpointer data)
{
  if (GST_QUERY_TYPE (info->data) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  gst_query_add_allocation_pool (info->data, NULL, 0, N_HOARDED, 0);
  return GST_PAD_PROBE_HANDLED;
}

/* As x264enc does. Only an input that can be passed on may end up in its hands. */
GST_START_TEST (test_a_sink_that_announces_a_hoard_causes_no_staging)
{
  const SepMemory input = __i__ == 0 ? SEP_MEMORY_PINNED : SEP_MEMORY_DEVICE;
  g_autoptr (SepClip) clip = make_clip (sep_elements[0]);
  g_autoptr (SepRig) rig = sep_rig_new (sep_elements[0], input, SEP_MEMORY_HOST);
  g_autoptr (GstCaps) caps = sep_caps_new (&clip->info, input == SEP_MEMORY_DEVICE);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, FALSE);
  guint min_buffers = 0;

  gst_pad_add_probe (rig->harness->sinkpad,
      GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH, announce_hoard, NULL, NULL);
  fail_unless (sep_rig_start (rig));
  sep_rig_set_caps (rig, clip);
  fail_unless (gst_pad_peer_query (rig->harness->srcpad, query));
  gst_query_parse_nth_allocation_pool (query, 0, NULL, NULL, &min_buffers, NULL);
  ck_assert_int_eq (min_buffers > N_HOARDED, input == SEP_MEMORY_PINNED);

  for (guint i = 0; i < N_HOARDED; i++)
    gst_buffer_unref (gst_harness_push_and_pull (rig->harness, sep_rig_input (rig, clip, 0)));
  ck_assert_uint_eq (sep_stat (rig->element, "staged-frames"), 0);
}
GST_END_TEST

static SepRig *
start_without_history (int index, SepClip **clip)
{
  static const char *const elements[SEP_N_ELEMENTS] = { "cudasepconv sigma=2",
    "cudasepdenoise noise=20 temporal=0", "cudasepredact roi-type=\"\" regions=<<2,2,30,20>>" };
  SepRig *rig = sep_rig_new (elements[index], SEP_MEMORY_HOST, SEP_MEMORY_HOST);

  *clip = make_clip (elements[index]);
  fail_unless (sep_rig_start (rig));
  sep_rig_set_caps (rig, *clip);
  return rig;
}

static GstBuffer *
filter_checked (SepRig *rig, const SepClip *clip, guint count)
{
  const guint index = count % N_FRAMES;
  GstBuffer *output = gst_harness_push_and_pull (rig->harness, sep_rig_input (rig, clip, index));

  sep_rig_assert_output (rig, clip, index, output);
  return output;
}

GST_START_TEST (test_a_hoarding_sink_gets_ordinary_memory_past_the_cap)
{
  g_autoptr (SepClip) clip = NULL;
  g_autoptr (SepRig) rig = start_without_history (__i__, &clip);
  g_autoptr (GPtrArray) hoard = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  gssize halfway = 0;
  guint n_pinned = 0;

  for (guint i = 0; i < N_HOARDED; i++) {
    g_ptr_array_add (hoard, filter_checked (rig, clip, i));
    if (i == N_HOARDED / 2)
      halfway = sep_ledger_read ().pinned_bytes;
  }
  ck_assert_int_eq (sep_ledger_read ().pinned_bytes, halfway);
  for (guint i = 0; i < N_HOARDED; i++) {
    sep_rig_assert_output (rig, clip, i % N_FRAMES, hoard->pdata[i]);
    n_pinned += is_pinned (hoard->pdata[i]);
  }
  ck_assert_uint_eq (n_pinned, GST_CUDA_SEP_MAX_PINNED_BLOCKS);
}
GST_END_TEST

GST_START_TEST (test_only_one_frame_a_side_is_pinned_before_the_first_output)
{
  g_autoptr (SepClip) clip = sep_clip_new (sep_elements[0], GST_VIDEO_FORMAT_RGBA, 256, 256, 1, 0);
  g_autoptr (SepRig) rig =
      sep_rig_new ("cudasepconv sigma=2 max-in-flight=4", SEP_MEMORY_PINNED, SEP_MEMORY_HOST);
  const gssize frame_bytes = (gssize) clip->info.size;

  fail_unless (sep_rig_start (rig));

  const gssize at_start = sep_ledger_read ().pinned_bytes;

  sep_rig_set_caps (rig, clip);

  GstBuffer *input = sep_rig_input (rig, clip, 0);

  ck_assert_int_lt (sep_ledger_read ().pinned_bytes - at_start, 3 * frame_bytes);
  ck_assert_int_eq (gst_harness_push (rig->harness, input), GST_FLOW_OK);
  sep_rig_expect (rig, clip, 0);
}
GST_END_TEST

/* As FFmpeg's decoders do: they keep each frame mapped, so making it writable copies it. */
static GstBuffer *
copy_while_mapped (GstBuffer *original)
{
  g_autoptr (GstBuffer) kept = original;
  GstMapInfo map;

  fail_unless (gst_buffer_map (kept, &map, GST_MAP_READWRITE));

  GstBuffer *copy = gst_buffer_make_writable (gst_buffer_ref (kept));

  fail_if (gst_buffer_peek_memory (copy, 0) == map.memory);
  gst_buffer_unmap (kept, &map);
  return copy;
}

/* Also where the decoder's own frames have passed the cap. */
GST_START_TEST (test_a_decoders_copies_are_pinned_and_recycled)
{
  g_autoptr (SepClip) clip = make_clip (sep_elements[0]);
  g_autoptr (SepRig) rig = sep_rig_new (sep_elements[0], SEP_MEMORY_PINNED, SEP_MEMORY_HOST);
  g_autoptr (GstBufferList) references = gst_buffer_list_new ();
  gssize allocations = 0;

  fail_unless (sep_rig_start (rig));
  sep_rig_set_caps (rig, clip);
  for (int i = 0; i < __i__ * GST_CUDA_SEP_MAX_PINNED_BLOCKS; i++)
    gst_buffer_list_add (references, sep_rig_input (rig, clip, 0));
  for (guint i = 0; i < 20; i++) {
    GstBuffer *copy = copy_while_mapped (sep_rig_input (rig, clip, i % N_FRAMES));

    if (i == 2)
      allocations = sep_ledger_read ().allocations;
    ck_assert_int_eq (gst_harness_push (rig->harness, copy), GST_FLOW_OK);
    sep_rig_expect (rig, clip, i % N_FRAMES);
  }
  ck_assert_int_eq (sep_ledger_read ().allocations, allocations);
  ck_assert_uint_eq (sep_stat (rig->element, "staged-frames"), 0);
}
GST_END_TEST

GST_START_TEST (test_hoarded_copies_are_bounded_and_go_with_the_last_frame)
{
  g_autoptr (SepCudaContext) context = sep_cuda_context_new (0, NULL);
  g_autoptr (GstAllocator) allocator = gst_cuda_sep_pinned_allocator_new (context);
  GstBuffer *original = gst_buffer_new_allocate (allocator, 5000, NULL);
  GstBufferList *hoard = gst_buffer_list_new ();
  guint n_pinned = 1;

  for (guint i = 0; i < N_HOARDED; i++) {
    gst_buffer_list_add (hoard, gst_buffer_copy_deep (original));
    n_pinned += is_pinned (gst_buffer_list_get (hoard, i));
  }
  ck_assert_uint_eq (n_pinned, GST_CUDA_SEP_MAX_PINNED_BLOCKS * 5 / 4);

  const gssize at_most = sep_ledger_read ().pinned_bytes;

  gst_buffer_list_unref (hoard);
  ck_assert_int_lt (sep_ledger_read ().pinned_bytes, at_most / 4);
  gst_buffer_unref (original);
  ck_assert_int_eq (sep_ledger_read ().pinned_bytes, 0);
}
GST_END_TEST

GST_START_TEST (test_steady_frames_allocate_nothing)
{
  g_autoptr (SepClip) clip = NULL;
  g_autoptr (SepRig) rig = start_without_history (__i__, &clip);
  gssize allocations = 0;

  for (guint i = 0; i < 40; i++) {
    if (i == 10)
      allocations = sep_ledger_read ().allocations;
    gst_buffer_unref (filter_checked (rig, clip, i));
  }
  ck_assert_int_eq (sep_ledger_read ().allocations, allocations);
}
GST_END_TEST

/* The second time round, as under a controller and a detector. */
GST_START_TEST (test_changing_settings_allocate_nothing)
{
  static const char *const methods[] = { "auto", "tiled", "texture" };
  g_autoptr (SepClip) clip = NULL;
  g_autoptr (SepRig) rig = start_without_history (0, &clip);
  gssize allocations = 0;

  gst_util_set_object_arg (G_OBJECT (rig->element), "method", methods[__i__]);
  for (int round = 0; round < 2; round++) {
    allocations = sep_ledger_read ().allocations;
    for (guint i = 0; i < 16; i++) {
      g_autofree char *boxes = g_strdup_printf ("<<%u,2,20,20>,<30,%u,9,9>>", i, 2 * i);

      g_object_set (rig->element, "sigma", 0.5 + i * i / 4.0, NULL);
      gst_util_set_object_arg (G_OBJECT (rig->element), "regions", i % 3 == 0 ? "<>" : boxes);
      gst_buffer_unref (gst_harness_push_and_pull (rig->harness, sep_rig_input (rig, clip, 0)));
    }
  }
  ck_assert_int_eq (sep_ledger_read ().allocations, allocations);
}
GST_END_TEST

int
main (int argc, char **argv)
{
  sep_rig_init (&argc, &argv);

  Suite *suite = suite_create ("pinned");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_checked_fixture (tests, NULL, assert_nothing_held);
  tcase_add_loop_test (tests, test_only_ordinary_input_is_staged, 0, SEP_N_ELEMENTS);
  tcase_add_loop_test (tests, test_nothing_is_staged_in_a_pipeline, 0, 1 + HAVE_CUDA_MEMORY);
  tcase_add_loop_test (
      tests, test_a_hoarding_sink_gets_ordinary_memory_past_the_cap, 0, SEP_N_ELEMENTS);
  tcase_add_loop_test (
      tests, test_a_sink_that_announces_a_hoard_causes_no_staging, 0, 1 + HAVE_CUDA_MEMORY);
  tcase_add_test (tests, test_only_one_frame_a_side_is_pinned_before_the_first_output);
  tcase_add_loop_test (tests, test_a_decoders_copies_are_pinned_and_recycled, 0, 2);
  tcase_add_test (tests, test_hoarded_copies_are_bounded_and_go_with_the_last_frame);
  tcase_add_loop_test (tests, test_steady_frames_allocate_nothing, 0, SEP_N_ELEMENTS);
  tcase_add_loop_test (tests, test_changing_settings_allocate_nothing, 0, 3);
  return sep_test_run_suite (suite);
}
