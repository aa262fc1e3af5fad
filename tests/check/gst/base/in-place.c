/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Boxes in a writable frame are filtered in place. A frame that anyone else can see never changes.
 */
#include "tests/check/gst/fixture.h"

#define SIZE ",width=640,height=480,framerate=25/1"
#define CAPS "video/x-raw,format=NV12" SIZE

static const char *const elements[] = {
  "cudasepredact regions=<<20,30,40,40>>",
  "cudasepconv sigma=2 feather=3 regions=<<20,30,40,40>,<50,60,30,20>> max-in-flight=1",
};

/* The same picture in the pool that the element proposes, which is pinned on a GPU. */
static GstBuffer *
copy_to_proposed_memory (GstHarness *harness, GstBuffer *frame)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, FALSE);
  g_autoptr (GstAllocator) allocator = NULL;
  GstMapInfo map;

  fail_unless (gst_pad_peer_query (harness->srcpad, query));
  gst_query_parse_nth_allocation_param (query, 0, &allocator, NULL);

  GstBuffer *copy = gst_buffer_new_allocate (allocator, gst_buffer_get_size (frame), NULL);

  fail_unless (gst_buffer_map (copy, &map, GST_MAP_WRITE));
  gst_buffer_extract (frame, 0, map.data, map.size);
  gst_buffer_unmap (copy, &map);
  return copy;
}

GST_START_TEST (a_writable_frame_is_changed_in_place)
{
  const char *element = elements[__i__ / 2];
  const gboolean proposed = __i__ % 2;
  g_autoptr (GstHarness) harness = harness_new (element, CAPS);

  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) frame = random_frame (CAPS, i);
    g_autoptr (GstBuffer) expected = expected_output (element, CAPS, frame);
    GstBuffer *input =
        proposed ? copy_to_proposed_memory (harness, frame) : gst_buffer_copy_deep (frame);
    g_autoptr (GstBuffer) output = filter_frame (harness, input);

    fail_unless (output->pool == NULL, "The output is a new frame");
    fail_unless (same_picture (CAPS, output, expected));
  }
  assert_equals_uint64 (
      get_count (harness->element, "staged-frames"), test_on_gpu () && !proposed ? 3 : 0);
}
GST_END_TEST

GST_START_TEST (a_writable_frame_with_alpha_is_changed_in_place)
{
  const char *caps = __i__ ? "video/x-raw,format=A420" SIZE : "video/x-raw,format=RGBA" SIZE;
  g_autoptr (GstHarness) harness = harness_new (elements[0], caps);
  g_autoptr (GstBuffer) frame = random_frame (caps, 1);
  g_autoptr (GstBuffer) expected = expected_output (elements[0], caps, frame);
  g_autoptr (GstBuffer) output = filter_frame (harness, gst_buffer_copy_deep (frame));

  fail_unless (output->pool == NULL, "The output is a new frame");
  fail_unless (same_picture (caps, output, expected));
}
GST_END_TEST

enum {
  SAME_BUFFER, /* as after a tee */
  SAME_MEMORY,
  SHARED_MEMORY,
  READ_ONLY_MEMORY,
  N_WAYS_TO_SHARE,
};

static GstBuffer *
share (GstBuffer *frame, int way)
{
  GstMemory *memory = gst_buffer_peek_memory (frame, 0);
  GstMapInfo map;

  if (way == SAME_BUFFER)
    return gst_buffer_ref (frame);
  if (way == SAME_MEMORY)
    return gst_buffer_copy (frame);

  GstBuffer *buffer = gst_buffer_new ();

  fail_unless (gst_memory_map (memory, &map, GST_MAP_READ));
  gst_buffer_append_memory (buffer,
      way == SHARED_MEMORY ? gst_memory_share (memory, 0, -1)
                           : gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, map.data, map.size,
                                 0, map.size, NULL, NULL));
  gst_memory_unmap (memory, &map);
  return buffer;
}

GST_START_TEST (a_frame_that_others_see_is_left_alone)
{
  g_autoptr (GstHarness) harness = harness_new (elements[0], CAPS);
  g_autoptr (GstBuffer) original = random_frame (CAPS, 1);
  g_autoptr (GstBuffer) frame = copy_to_proposed_memory (harness, original);
  g_autoptr (GstBuffer) expected = expected_output (elements[0], CAPS, original);
  g_autoptr (GstBuffer) output = filter_frame (harness, share (frame, __i__));

  fail_unless (same_picture (CAPS, output, expected));
  fail_unless (same_picture (CAPS, frame, original));
}
GST_END_TEST

GST_START_TEST (a_changed_frame_keeps_the_metas_that_a_new_one_gets)
{
  static const char *tags[] = { "samples", NULL };
  g_autoptr (GstHarness) harness = harness_new (elements[1], CAPS);
  GstBuffer *input = random_frame (CAPS, 1);

  gst_meta_register_custom ("TestChecksumMeta", tags, NULL, NULL, NULL);
  gst_buffer_add_custom_meta (input, "TestChecksumMeta");
  gst_buffer_add_video_region_of_interest_meta (input, "car", 1, 2, 3, 4);
  GST_BUFFER_FLAG_SET (input, GST_BUFFER_FLAG_GAP);

  g_autoptr (GstBuffer) output = filter_frame (harness, input);

  fail_unless (output->pool == NULL, "The output is a new frame");
  fail_if (gst_buffer_get_custom_meta (output, "TestChecksumMeta"));
  fail_unless (gst_buffer_get_video_region_of_interest_meta (output));
  fail_if (GST_BUFFER_FLAG_IS_SET (output, GST_BUFFER_FLAG_GAP));
}
GST_END_TEST

void
add_in_place_tests (TCase *tests)
{
  tcase_add_loop_test (tests, a_writable_frame_is_changed_in_place, 0, 2 * G_N_ELEMENTS (elements));
  tcase_add_loop_test (tests, a_writable_frame_with_alpha_is_changed_in_place, 0, 2);
  tcase_add_loop_test (tests, a_frame_that_others_see_is_left_alone, 0, N_WAYS_TO_SHARE);
  tcase_add_test (tests, a_changed_frame_keeps_the_metas_that_a_new_one_gets);
}
