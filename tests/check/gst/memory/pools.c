/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pools on either side: capped, hoarded, missing, pinned, and outliving the element. */
#include <sys/resource.h>
#include <unistd.h>

#include "gst/memory/gstcudaseppinned.h"
#include "tests/check/gst/fixture.h"

#define FRAME_BYTES (GRAY_WIDTH * GRAY_HEIGHT)

static GstBufferPool *
pool_new (guint max_buffers)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (GRAY_CAPS);
  GstBufferPool *pool = gst_video_buffer_pool_new ();
  GstStructure *config = gst_buffer_pool_get_config (pool);

  gst_buffer_pool_config_set_params (config, caps, FRAME_BYTES, 0, max_buffers);
  fail_unless (gst_buffer_pool_set_config (pool, config));
  return pool;
}

static GstBuffer *
acquire_numbered (GstBufferPool *pool, guint number)
{
  g_autoptr (GstBuffer) frame = numbered_frame (number);
  GstBuffer *buffer = NULL;
  guint8 bytes[FRAME_BYTES];

  assert_equals_int (gst_buffer_pool_acquire_buffer (pool, &buffer, NULL), GST_FLOW_OK);
  gst_buffer_fill (buffer, 0, bytes, gst_buffer_extract (frame, 0, bytes, sizeof bytes));
  GST_BUFFER_PTS (buffer) = GST_BUFFER_PTS (frame);
  return buffer;
}

GST_START_TEST (a_capped_pool_upstream_does_not_stall)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv max-in-flight=8", GRAY_CAPS);
  g_autoptr (GstBufferPool) pool = pool_new (__i__);

  gst_buffer_pool_set_active (pool, TRUE);
  for (guint i = 0; i < 20; i++)
    gst_harness_push (harness, acquire_numbered (pool, i));
  pull_numbered (harness, 0, 20);
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST

typedef struct {
  GstBufferPool *pool; /* NULL fails the query */
  guint max_buffers;
} Offer;

static GstPadProbeReturn
answer_allocation (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  const Offer *offer = data;

  if (GST_QUERY_TYPE (info->data) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;
  if (!offer->pool)
    return GST_PAD_PROBE_DROP;
  gst_query_add_allocation_pool (info->data, offer->pool, FRAME_BYTES, 1, offer->max_buffers);
  return GST_PAD_PROBE_HANDLED;
}

static GstHarness *
harness_with_offer (Offer *offer)
{
  GstHarness *harness = harness_new ("cudasepconv max-in-flight=4", NULL);

  gst_pad_add_probe (harness->sinkpad,
      GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH, answer_allocation, offer,
      NULL);
  gst_harness_set_src_caps_str (harness, GRAY_CAPS);
  return harness;
}

/* The harness keeps every frame until it is pulled. */
GST_START_TEST (a_capped_pool_downstream_does_not_stall)
{
  g_autoptr (GstBufferPool) pool = pool_new (__i__);
  Offer offer = { pool, __i__ };
  g_autoptr (GstHarness) harness = harness_with_offer (&offer);

  push_numbered (harness, 0, 20);
  pull_numbered (harness, 0, 20);
}
GST_END_TEST

/* Like a camera, before a sink that keeps every frame. Only one that says so gets the camera's. */
GST_START_TEST (few_buffers_are_not_passed_on_to_an_unannounced_hoard)
{
  const gboolean announced = __i__ == 1;
  g_autoptr (GstBufferPool) camera = pool_new (2);
  g_autoptr (GstBufferPool) pool = announced ? pool_new (0) : NULL;
  Offer offer = { pool, 0 };
  g_autoptr (GstHarness) harness = harness_with_offer (&offer);
  g_autoptr (GstBuffer) expected = numbered_frame (1);

  g_object_set (harness->element, "sigma", 0.0, NULL);
  gst_buffer_pool_set_active (camera, TRUE);

  g_autoptr (GstBuffer) output = filter_frame (harness, acquire_numbered (camera, 1));

  assert_equals_int (output->pool == camera, announced);
  fail_unless (same_picture (GRAY_CAPS, output, expected));
  gst_buffer_pool_set_active (camera, FALSE);
}
GST_END_TEST

GST_START_TEST (only_the_cpu_writes_into_downstreams_pool)
{
  g_autoptr (GstBufferPool) pool = pool_new (0);
  Offer offer = { pool, 0 };
  g_autoptr (GstHarness) harness = harness_with_offer (&offer);
  GstBuffer *output = filter_frame (harness, numbered_frame (3));

  assert_equals_int (output->pool == pool, !test_on_gpu ());
  /* Now that pool cannot be configured again, since one of its buffers is out. */
  gst_harness_push_upstream_event (harness, gst_event_new_reconfigure ());
  push_numbered (harness, 4, 8);
  assert_numbered (output, 3);
  pull_numbered (harness, 4, 8);
}
GST_END_TEST

GST_START_TEST (the_allocation_query_may_fail)
{
  Offer offer = { 0 };
  g_autoptr (GstHarness) harness = harness_with_offer (&offer);

  push_numbered (harness, 0, 6);
  pull_numbered (harness, 0, 6);
}
GST_END_TEST

GST_START_TEST (hoarding_pins_no_more_than_the_cap)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv", GRAY_CAPS);
  const guint n_frames = GST_CUDA_SEP_MAX_PINNED_BLOCKS + 8;
  guint n_pinned = 0;

  push_numbered (harness, 0, n_frames);
  drain (harness);
  for (guint i = 0; i < n_frames; i++) {
    GstBuffer *output = gst_harness_pull (harness);

    n_pinned += gst_cuda_sep_memory_is_pinned (gst_buffer_peek_memory (output, 0));
    assert_numbered (output, i);
  }
  assert_equals_int (n_pinned, test_on_gpu () ? GST_CUDA_SEP_MAX_PINNED_BLOCKS : 0);
}
GST_END_TEST

GST_START_TEST (output_buffers_are_recycled_across_renegotiations)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv max-in-flight=2", GRAY_CAPS);
  g_autoptr (GHashTable) seen =
      g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) gst_object_unref);

  for (guint i = 0; i < 20; i++) {
    g_autoptr (GstBuffer) output = filter_frame (harness, numbered_frame (i));

    assert_numbered (gst_buffer_ref (output), i);
    /* Holding the pool keeps a freed buffer's address from passing for a recycled one's. */
    g_hash_table_insert (seen, output->pool, gst_object_ref (output->pool));
    gst_harness_push_upstream_event (harness, gst_event_new_reconfigure ());
  }
  assert_equals_int (g_hash_table_size (seen), 1);
}
GST_END_TEST

GST_START_TEST (the_proposed_pool_needs_no_staging)
{
  g_autoptr (GstHarness) harness = harness_new ("cudasepconv max-in-flight=3", GRAY_CAPS);
  g_autoptr (GstCaps) caps = gst_caps_from_string (GRAY_CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  g_autoptr (GstBufferPool) pool = NULL;
  guint size = 0;
  guint min_buffers = 0;
  guint max_buffers = 0;

  fail_unless (gst_pad_peer_query (harness->srcpad, query));
  fail_unless (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL));
  fail_if (gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL));
  gst_query_parse_nth_allocation_pool (query, 0, &pool, &size, &min_buffers, &max_buffers);
  assert_equals_int (size, FRAME_BYTES);
  assert_equals_int (min_buffers, 3);
  assert_equals_int (max_buffers, 0);

  fail_unless (gst_buffer_pool_set_active (pool, TRUE));
  assert_numbered (filter_frame (harness, acquire_numbered (pool, 1)), 1);
  assert_equals_uint64 (get_count (harness->element, "staged-frames"), 0);
  assert_numbered (filter_frame (harness, numbered_frame (2)), 2);
  assert_equals_uint64 (get_count (harness->element, "staged-frames"), test_on_gpu () ? 1 : 0);
  assert_equals_uint64 (get_count (harness->element, "host-transfers"), test_on_gpu () ? 4 : 0);
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST

GST_START_TEST (stock_elements_take_the_proposed_pool)
{
  g_autoptr (GstElement) pipeline = pipeline_new ("videotestsrc num-buffers=6 ! " GRAY_CAPS
                                                  " ! %s ! cudasepconv name=filter ! fakesink",
      __i__ == 0 ? "queue" : "videoconvert ! video/x-raw,format=RGBA");
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");

  pipeline_play (pipeline);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  assert_equals_uint64 (get_count (filter, "frames"), 6);
  assert_equals_uint64 (get_count (filter, "staged-frames"), 0);
}
GST_END_TEST

/* Leaves this process less than a gigabyte more. Fails under sanitizers and emulators. */
static gboolean
limit_addresses (const struct rlimit *old)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  (void) old;
  return FALSE;
#else
  g_autofree char *pages = NULL;

  g_assert_true (g_file_get_contents ("/proc/self/statm", &pages, NULL, NULL));

  const rlim_t used = g_ascii_strtoull (pages, NULL, 10) * sysconf (_SC_PAGESIZE);
  const struct rlimit limit = { used + (900 << 20), old->rlim_max };
  g_autofree gpointer gigabyte =
      setrlimit (RLIMIT_AS, &limit) == 0 ? g_try_malloc (1 << 30) : g_malloc (1);

  return gigabyte == NULL;
#endif
}

static gboolean
can_limit_addresses (void)
{
  struct rlimit old;

  getrlimit (RLIMIT_AS, &old);

  const gboolean limited = limit_addresses (&old);

  setrlimit (RLIMIT_AS, &old);
  return limited;
}

/* Into the element's own pool, and into a plain one from downstream. */
GST_START_TEST (frames_too_large_for_the_memory_are_an_error)
{
  g_autoptr (GstBufferPool) pool = __i__ == 1 ? pool_new (0) : NULL;
  Offer offer = { pool, 0 };
  g_autoptr (GstHarness) harness = harness_with_offer (&offer);
  g_autoptr (GstCaps) caps =
      gst_caps_from_string ("video/x-raw,format=RGBA,width=16384,height=16384,framerate=25/1");
  struct rlimit old;

  gst_element_set_state (harness->element, GST_STATE_READY);
  gst_element_set_state (harness->element, GST_STATE_PLAYING);
  getrlimit (RLIMIT_AS, &old);
  fail_unless (limit_addresses (&old));
  gst_harness_set_src_caps (harness, gst_caps_ref (caps));

  /* A source would abort in GStreamer's allocator, so it is still offered one that fails. */
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, FALSE);
  g_autoptr (GstAllocator) allocator = NULL;

  fail_unless (gst_pad_peer_query (harness->srcpad, query));
  gst_query_parse_nth_allocation_param (query, 0, &allocator, NULL);
  fail_unless (gst_allocator_alloc (allocator, 1 << 30, NULL) == NULL);
  assert_equals_int (gst_harness_push (harness, numbered_frame (0)), GST_FLOW_ERROR);
  setrlimit (RLIMIT_AS, &old);
  assert_one_message (harness->element, GST_MESSAGE_ERROR, "out of memory");
}
GST_END_TEST

GST_START_TEST (a_mask_too_large_for_the_memory_is_an_error)
{
  g_autoptr (GstHarness) harness = gst_harness_new_with_padnames ("cudasepattach", "mask", NULL);
  g_autoptr (GstBus) bus = gst_bus_new ();
  GstBuffer *mask = gst_buffer_new_allocate (NULL, (gsize) 2 * 16384 * 16384, NULL);
  struct rlimit old;

  gst_element_set_bus (harness->element, bus);
  gst_harness_set_src_caps_str (harness, "video/x-raw,format=GRAY16_LE,width=16384,height=16384");
  getrlimit (RLIMIT_AS, &old);
  fail_unless (limit_addresses (&old));
  assert_equals_int (gst_harness_push (harness, mask), GST_FLOW_ERROR);
  setrlimit (RLIMIT_AS, &old);
  assert_one_message (harness->element, GST_MESSAGE_ERROR, "out of memory");
  gst_element_set_bus (harness->element, NULL);
}
GST_END_TEST

/* Their stacks alone need gigabytes of addresses. */
GST_START_TEST (more_threads_than_can_start_are_an_error)
{
  g_autoptr (GstHarness) harness = harness_new (__i__ ? "cudasepdenoise" : "cudasepconv", NULL);
  struct rlimit old;

  gst_element_set_state (harness->element, GST_STATE_READY);
  g_object_set (harness->element, "n-threads", 1024, NULL);
  getrlimit (RLIMIT_AS, &old);
  fail_unless (limit_addresses (&old));
  assert_equals_int (
      gst_element_set_state (harness->element, GST_STATE_PLAYING), GST_STATE_CHANGE_FAILURE);
  setrlimit (RLIMIT_AS, &old);
  assert_one_message (harness->element, GST_MESSAGE_ERROR, "n-threads=1024");
  g_object_set (harness->element, "n-threads", 2, NULL);
  assert_equals_int (
      gst_element_set_state (harness->element, GST_STATE_PLAYING), GST_STATE_CHANGE_SUCCESS);
}
GST_END_TEST

GST_START_TEST (our_memory_is_shared_copied_and_joined_like_any)
{
  const GstAllocationParams params = { .align = 255, .prefix = 256, .padding = 3 };
  g_autoptr (GstBuffer) buffer =
      gst_buffer_new_allocate (gst_cuda_sep_ordinary_allocator (), 8, (gpointer) &params);
  GstMapInfo whole, joined;

  gst_buffer_fill (buffer, 0, "abcdefgh", 8);

  GstMemory *memory = gst_buffer_peek_memory (buffer, 0);
  g_autoptr (GstMemory) copy = gst_memory_copy (memory, 3, -1);
  g_autoptr (GstBuffer) halves =
      gst_buffer_append (gst_buffer_copy_region (buffer, GST_BUFFER_COPY_MEMORY, 1, 3),
          gst_buffer_copy_region (buffer, GST_BUFFER_COPY_MEMORY, 4, 2));

  fail_unless (gst_buffer_map (buffer, &whole, GST_MAP_READ));
  fail_unless (gst_buffer_map (halves, &joined, GST_MAP_READ));
  assert_equals_int (GPOINTER_TO_SIZE (whole.data) & params.align, 0);
  fail_unless (joined.data == whole.data + 1 && joined.size == 5);
  gst_buffer_unmap (halves, &joined);
  gst_buffer_unmap (buffer, &whole);

  fail_unless (gst_memory_map (copy, &whole, GST_MAP_READWRITE));
  g_assert_cmpmem (whole.data, whole.size, "defgh", 5);
  gst_memory_unmap (copy, &whole);
}
GST_END_TEST

static gpointer
read_and_free (gpointer buffer)
{
  assert_numbered (buffer, 42);
  return NULL;
}

GST_START_TEST (outputs_outlive_the_element)
{
  GstHarness *harness = harness_new ("cudasepconv", GRAY_CAPS);
  GstBuffer *output = filter_frame (harness, numbered_frame (42));
  gpointer element = harness->element;
  gpointer pool = output->pool;

  g_object_add_weak_pointer (element, &element);
  g_object_add_weak_pointer (pool, &pool);
  gst_harness_teardown (harness);
  fail_unless (element == NULL);
  g_thread_join (g_thread_new ("reader", read_and_free, output));
  fail_unless (pool == NULL);
}
GST_END_TEST

void
add_pool_tests (TCase *tests)
{
  tcase_add_loop_test (tests, a_capped_pool_upstream_does_not_stall, 1, 3);
  tcase_add_loop_test (tests, a_capped_pool_downstream_does_not_stall, 1, 3);
  tcase_add_loop_test (tests, few_buffers_are_not_passed_on_to_an_unannounced_hoard, 0, 2);
  tcase_add_test (tests, only_the_cpu_writes_into_downstreams_pool);
  tcase_add_test (tests, the_allocation_query_may_fail);
  tcase_add_test (tests, hoarding_pins_no_more_than_the_cap);
  tcase_add_test (tests, output_buffers_are_recycled_across_renegotiations);
  tcase_add_test (tests, the_proposed_pool_needs_no_staging);
  tcase_add_loop_test (tests, stock_elements_take_the_proposed_pool, 0, 2);
  /* The driver needs addresses of its own. */
  if (!test_on_gpu () && can_limit_addresses ()) {
    tcase_add_loop_test (tests, frames_too_large_for_the_memory_are_an_error, 0, 2);
    tcase_add_test (tests, a_mask_too_large_for_the_memory_is_an_error);
    tcase_add_loop_test (tests, more_threads_than_can_start_are_an_error, 0, 2);
  }
  tcase_add_test (tests, our_memory_is_shared_copied_and_joined_like_any);
  tcase_add_test (tests, outputs_outlive_the_element);
}
