/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The main stream passes cudasepattach as if it were not there, but for what is attached. */
#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#include "gst/meta/gstcudasepdetections.h"
#include "tests/check/gst/attach/joint.h"

#define DEVICE_CAPS \
  "video/x-raw(memory:CUDAMemory),format=NV12,width=1920,height=1080,framerate=25/1"

GST_START_TEST (test_shared_frame_keeps_its_memory_and_returns_to_its_pool)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);
  g_autoptr (GstBufferPool) pool = gst_video_buffer_pool_new ();
  g_autoptr (GstCaps) caps = gst_caps_from_string (GRAY_CAPS);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  GstBuffer *frame = NULL;

  gst_buffer_pool_config_set_params (config, caps, GRAY_WIDTH * GRAY_HEIGHT, 0, 1);
  gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  fail_unless (gst_buffer_pool_set_config (pool, config));
  fail_unless (gst_buffer_pool_set_active (pool, TRUE));
  assert_equals_int (gst_buffer_pool_acquire_buffer (pool, &frame, NULL), GST_FLOW_OK);

  /* The flag is a camera's, and stays only as long as this very memory does. */
  GstMemory *memory = gst_buffer_peek_memory (frame, 0);

  GST_MINI_OBJECT_FLAG_SET (memory, GST_MEMORY_FLAG_NO_SHARE);
  GST_BUFFER_FLAG_SET (frame, GST_BUFFER_FLAG_DISCONT | GST_VIDEO_BUFFER_FLAG_TFF);
  GST_BUFFER_PTS (frame) = MS (8);
  GST_BUFFER_DTS (frame) = MS (4);
  GST_BUFFER_DURATION (frame) = MS (16);
  GST_BUFFER_OFFSET (frame) = 5;
  gst_buffer_add_reference_timestamp_meta (frame, caps, MS (3), 0);
  joint_push_side (joint, 10, MS (8), MS (40));

  GstBuffer *output = filter_frame (joint->main, gst_buffer_ref (frame));

  assert_equals_int (number_attached (output, joint->side_pad), 10);
  fail_unless (gst_buffer_peek_memory (output, 0) == memory);
  assert_equals_int (
      GST_BUFFER_FLAGS (output) & ~GST_BUFFER_FLAG_TAG_MEMORY, GST_BUFFER_FLAGS (frame));
  assert_equals_uint64 (GST_BUFFER_PTS (output), MS (8));
  assert_equals_uint64 (GST_BUFFER_DTS (output), MS (4));
  assert_equals_uint64 (GST_BUFFER_DURATION (output), MS (16));
  assert_equals_uint64 (GST_BUFFER_OFFSET (output), 5);
  fail_unless (gst_buffer_get_video_meta (output) != NULL);
  fail_unless (gst_buffer_get_reference_timestamp_meta (output, caps) != NULL);

  gst_buffer_unref (frame);
  gst_buffer_unref (output);
  assert_equals_int (gst_buffer_pool_acquire_buffer (pool, &frame, NULL), GST_FLOW_OK);
  fail_unless (GST_MEMORY_IS_NO_SHARE (gst_buffer_peek_memory (frame, 0)), "The pool lost it");
  gst_buffer_unref (frame);
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST

GST_START_TEST (test_events_keep_their_place_behind_a_waiting_frame)
{
  g_autoptr (Joint) joint = joint_new ("", "mask");
  GstEvent *events[] = {
    gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, "rotate-90", NULL)),
    gst_event_new_gap (MS (40), MS (40)),
    gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty ("note")),
    gst_event_new_eos (),
  };

  push_numbered (joint->main, 0, 1);
  gst_event_unref (pull_event (joint->main, GST_EVENT_SEGMENT));
  for (guint i = 0; i < G_N_ELEMENTS (events); i++)
    fail_unless (gst_harness_push_event (joint->main, gst_event_ref (events[i])));
  joint_expect_waiting (joint);
  assert_equals_int (gst_harness_events_in_queue (joint->main), 0);

  joint_push_side (joint, 10, 0, MS (40));
  joint_expect (joint, 0, 10);
  for (guint i = 0; i < G_N_ELEMENTS (events); i++) {
    g_autoptr (GstEvent) event = gst_harness_pull_event (joint->main);

    fail_unless (event == events[i]);
    gst_event_unref (events[i]);
  }
}
GST_END_TEST

static GstPadProbeReturn
offer_context (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer context)
{
  if (GST_QUERY_TYPE (info->data) != GST_QUERY_CONTEXT)
    return GST_PAD_PROBE_OK;
  gst_query_set_context (info->data, context);
  return GST_PAD_PROBE_HANDLED;
}

static void
assert_context_is_found (GstPad *asking, GstPad *knowing)
{
  g_autoptr (GstContext) context = gst_context_new ("gst.cuda.context", TRUE);
  g_autoptr (GstQuery) query = gst_query_new_context ("gst.cuda.context");
  const gulong probe =
      gst_pad_add_probe (knowing, GST_PAD_PROBE_TYPE_QUERY_BOTH, offer_context, context, NULL);
  GstContext *found = NULL;

  fail_unless (gst_pad_peer_query (asking, query));
  gst_query_parse_context (query, &found);
  fail_unless (found == context);
  gst_pad_remove_probe (knowing, probe);
}

GST_START_TEST (test_neighbours_agree_on_caps_context_and_pool)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", "boxes");
  g_autoptr (GstCaps) caps = gst_caps_from_string (DEVICE_CAPS);
  g_autoptr (GstQuery) allocation = gst_query_new_allocation (caps, TRUE);
  GstHarness *main = joint->main;

  drain (main);
  gst_harness_set_sink_caps_str (main, DEVICE_CAPS);

  g_autoptr (GstCaps) offered = gst_pad_peer_query_caps (main->srcpad, NULL);
  g_autoptr (GstCaps) other = gst_caps_from_string (GRAY_CAPS);

  fail_unless (gst_caps_is_equal (offered, caps));
  fail_if (gst_pad_peer_query_accept_caps (main->srcpad, other));
  gst_harness_set_src_caps_str (main, DEVICE_CAPS);
  assert_context_is_found (main->srcpad, main->sinkpad);
  assert_context_is_found (main->sinkpad, main->srcpad);
  assert_context_is_found (joint->side->srcpad, main->sinkpad);

  /* The query must not wait for this frame, whose branch may need the next one first. */
  push_numbered (main, 0, 1);
  gst_harness_add_propose_allocation_meta (main, GST_VIDEO_CROP_META_API_TYPE, NULL);
  fail_unless (gst_pad_peer_query (main->srcpad, allocation));
  fail_unless (gst_query_find_allocation_meta (allocation, GST_VIDEO_CROP_META_API_TYPE, NULL));

  g_autoptr (GstCaps) received = gst_pad_get_current_caps (main->sinkpad);

  fail_unless (gst_caps_is_equal (received, caps));
}
GST_END_TEST

/* A tee feeds the branch nothing more until the query has been answered. */
GST_START_TEST (test_allocation_for_new_caps_overtakes_a_waiting_frame_and_is_asked_again)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", "mask");
  g_autoptr (GstCaps) caps = gst_caps_from_string (GRAY_CAPS ",pixel-aspect-ratio=2/1");
  g_autoptr (GstQuery) allocation = gst_query_new_allocation (caps, TRUE);

  push_numbered (joint->main, 0, 1);
  fail_unless (gst_harness_push_event (joint->main, gst_event_new_caps (caps)));
  fail_unless (gst_pad_peer_query (joint->main->srcpad, allocation));
  gst_pad_check_reconfigure (joint->main->srcpad);

  joint_push_side (joint, 10, 0, MS (40));
  joint_expect (joint, 0, 10);
  drain (joint->main);
  fail_unless (gst_pad_needs_reconfigure (joint->main->srcpad));
}
GST_END_TEST

/* After a tee, the branch gets nothing more until the query has returned. */
GST_START_TEST (test_drain_takes_back_a_waiting_frame_without_its_branch)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", "boxes");
  g_autoptr (GstBuffer) frame = numbered_frame (0);

  assert_equals_int (gst_harness_push (joint->main, gst_buffer_ref (frame)), GST_FLOW_OK);
  drain (joint->main);
  fail_unless (gst_buffer_is_writable (frame) && gst_buffer_is_all_memory_writable (frame));
  joint_push_side (joint, 10, 0, MS (40));
  joint_expect (joint, 0, 10);
}
GST_END_TEST

GST_START_TEST (test_only_the_main_stream_hears_of_qos)
{
  g_autoptr (Joint) joint = joint_new ("", "boxes");
  const guint main_before = gst_harness_upstream_events_received (joint->main);
  const guint side_before = gst_harness_upstream_events_received (joint->side);

  gst_harness_push_upstream_event (
      joint->main, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 2, MS (10), MS (40)));
  assert_equals_int (gst_harness_upstream_events_received (joint->main), main_before + 1);
  assert_equals_int (gst_harness_upstream_events_received (joint->side), side_before);
}
GST_END_TEST

/* What a 100x50 frame gets of a 32x24 side buffer, which is taken. */
static GArray *
scale_boxes (GstBuffer *side_buffer)
{
  g_autoptr (Joint) joint = joint_new ("", "boxes");
  GArray *detections = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));

  gst_harness_set_src_caps_str (
      joint->main, "video/x-raw,format=GRAY8,width=100,height=50,pixel-aspect-ratio=2/3");
  assert_equals_int (gst_harness_push (joint->side, side_buffer), GST_FLOW_OK);

  g_autoptr (GstBuffer) output = filter_frame (joint->main, numbered_frame (0));

  fail_if (gst_cuda_sep_boxes_are_unknown (output));
  gst_cuda_sep_detections_list (output, detections);
  return detections;
}

static const struct {
  SepRegion found, scaled;
} boxes[] = {
  { { 8, 12, 16, 12 }, { 25, 25, 50, 25 } },
  { { 1, 1, 1, 1 }, { 3, 2, 4, 3 } }, /* 3.125 to 6.25, and 2.08 to 4.17 */
  { { -3, -1, 11, 49 }, { -10, -3, 35, 103 } }, { { 24, 24, -16, -12 }, { 25, 25, 50, 25 } },
  { { 0, 0, G_MAXINT32, 0 }, { 0, 0, G_MAXINT32, 0 } },
  { { 8, 12, 65535, 12 }, { 25, 25, G_MAXINT32, 25 } }, /* to the edge, and not a wrapped size */
};

GST_START_TEST (test_boxes_are_scaled_outwards)
{
  const SepRegion *found = &boxes[__i__].found;
  GstBuffer *buffer = numbered_frame (0);

  gst_buffer_add_video_region_of_interest_meta (
      buffer, "face", found->x, found->y, found->width, found->height);

  g_autoptr (GArray) detections = scale_boxes (buffer);
  const GstCudaSepDetection *detection = (GstCudaSepDetection *) detections->data;

  assert_equals_int (detections->len, 1);
  assert_equals_string (g_quark_to_string (detection->label), "face");
  fail_unless (memcmp (&detection->box, &boxes[__i__].scaled, sizeof (SepRegion)) == 0);
}
GST_END_TEST

GST_START_TEST (test_finding_no_box_is_not_the_same_as_not_knowing)
{
  g_autoptr (GArray) detections = scale_boxes (numbered_frame (0));
  g_autoptr (Joint) joint = joint_new ("", "boxes");
  GstBuffer *unknown = numbered_frame (0);

  assert_equals_int (detections->len, 0);
  gst_cuda_sep_mark_boxes_unknown (unknown);
  assert_equals_int (gst_harness_push (joint->side, unknown), GST_FLOW_OK);
  push_numbered (joint->main, 0, 1);
  joint_expect (joint, 0, NOTHING);
}
GST_END_TEST

#ifdef HAVE_ANALYTICS
GST_START_TEST (test_analytics_detection_keeps_label_and_confidence)
{
  GstBuffer *buffer = numbered_frame (0);

  fail_unless (
      gst_analytics_relation_meta_add_od_mtd (gst_buffer_add_analytics_relation_meta (buffer),
          g_quark_from_string ("plate"), 8, 12, 16, 12, 0.75F, NULL));

  g_autoptr (GArray) detections = scale_boxes (buffer);
  const GstCudaSepDetection *detection = (GstCudaSepDetection *) detections->data;

  assert_equals_int (detections->len, 1);
  assert_equals_string (g_quark_to_string (detection->label), "plate");
  assert_equals_float (detection->confidence, 0.75F);
  fail_unless (memcmp (&detection->box, &boxes[0].scaled, sizeof (SepRegion)) == 0);
}
GST_END_TEST
#endif

/* A 16:9 picture in a square branch takes rows 14 to 50 if the scaler added borders. */
GST_START_TEST (test_box_of_another_aspect_covers_both_readings)
{
  g_autoptr (Joint) joint = joint_new ("", "boxes");
  g_autoptr (GArray) detections = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));
  GstBuffer *side = numbered_frame (0);
  const SepRegion expected = { 80, 10, 80,
    125 }; /* rows 90 to 135, or 20 to 100 with a pixel more */

  gst_harness_set_src_caps_str (joint->main, "video/x-raw,format=GRAY8,width=640,height=360");
  gst_harness_set_src_caps_str (joint->side, "video/x-raw,format=GRAY8,width=64,height=64");
  gst_buffer_add_video_region_of_interest_meta (side, "face", 8, 16, 8, 8);
  assert_equals_int (gst_harness_push (joint->side, side), GST_FLOW_OK);

  g_autoptr (GstBuffer) output = filter_frame (joint->main, numbered_frame (0));

  gst_cuda_sep_detections_list (output, detections);
  assert_equals_int (detections->len, 1);
  fail_unless (
      memcmp (&((GstCudaSepDetection *) detections->data)->box, &expected, sizeof expected) == 0);
}
GST_END_TEST

static void
push_boxes (Joint *joint, guint number, const GstCudaSepDetection *detections, guint n)
{
  GstBuffer *side = numbered_frame (number);

  for (guint i = 0; i < n; i++)
    gst_cuda_sep_detection_attach (side, &detections[i]);
  assert_equals_int (gst_harness_push (joint->side, side), GST_FLOW_OK);
}

GST_START_TEST (test_paths_join_tracks_and_then_the_nearest_of_a_label)
{
  const GQuark face = g_quark_from_string ("face");
  const GQuark plate = g_quark_from_string ("plate");
  const GstCudaSepDetection earlier[] = {
    { face, 0.5F, { 0, 0, 2, 2 }, .tracked = TRUE, .track_id = 1 },
    { face, 0.5F, { 20, 4, 2, 2 }, .tracked = TRUE, .track_id = 2 },
    { plate, 0.9F, { 27, 12, 2, 2 }, .tracked = FALSE /* and leaves */ },
    { plate, 0.9F, { 10, 10, 2, 2 }, .tracked = FALSE },
  };
  const GstCudaSepDetection later[] = {
    { face, 0.5F, { 0, 4, 2, 2 }, .tracked = TRUE, .track_id = 2 },
    { face, 0.5F, { 20, 0, 2, 2 }, .tracked = TRUE, .track_id = 1 },
    { face, 0.5F, { 6, 11, 2, 2 }, .tracked = FALSE /* and enters */ },
    { face, 0.5F, { 16, 11, 1, 1 }, .tracked = FALSE /* and appears far from any edge */ },
    { plate, 0.3F, { 14, 16, 2, 2 }, .tracked = FALSE },
  };
  const GstCudaSepDetection paths[] = {
    { face, 0.5F, { 0, 4, 22, 2 }, .tracked = TRUE, .track_id = 2 },
    { face, 0.5F, { 0, 0, 22, 2 }, .tracked = TRUE, .track_id = 1 },
    { plate, 0.9F, { 10, 10, 6, 8 }, .tracked = FALSE },
    { plate, 0.9F, { 27, 12, 5, 2 }, .tracked = FALSE },
    { plate, 0.9F, { 27, 12, 2, 12 }, .tracked = FALSE },
    { face, 0.5F, { 0, 11, 8, 2 }, .tracked = FALSE },
  };
  const guint n_boxes = G_N_ELEMENTS (earlier) + G_N_ELEMENTS (later);
  g_autoptr (Joint) joint = joint_new ("", "boxes");
  g_autoptr (GArray) detections = g_array_new (FALSE, FALSE, sizeof (GstCudaSepDetection));

  push_boxes (joint, 0, earlier, G_N_ELEMENTS (earlier));
  push_boxes (joint, 2, later, G_N_ELEMENTS (later));

  g_autoptr (GstBuffer) output = filter_frame (joint->main, numbered_frame (1));

  gst_cuda_sep_detections_list (output, detections);
  assert_equals_int (detections->len, n_boxes + G_N_ELEMENTS (paths));
  for (guint i = 0; i < G_N_ELEMENTS (paths); i++) {
    const GstCudaSepDetection *path = &g_array_index (detections, GstCudaSepDetection, n_boxes + i);

    fail_unless (memcmp (&path->box, &paths[i].box, sizeof (SepRegion)) == 0);
    fail_unless (path->label == paths[i].label && path->confidence == paths[i].confidence);
    fail_unless (path->tracked == paths[i].tracked && path->track_id == paths[i].track_id);
  }
}
GST_END_TEST

GST_START_TEST (test_pool_is_told_how_many_frames_wait_and_lends_no_more)
{
  g_autoptr (Joint) joint = joint_new ("stall-timeout=0", "boxes");
  g_autoptr (GstBufferPool) pool = gst_video_buffer_pool_new ();
  g_autoptr (GstCaps) caps = gst_caps_from_string (GRAY_CAPS);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  GstBufferPoolAcquireParams at_once = { .flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT };
  GstStructure *config = gst_buffer_pool_get_config (pool);
  guint n_held = 0;

  fail_unless (gst_pad_peer_query (joint->main->srcpad, query));
  gst_query_parse_nth_allocation_pool (query, 0, NULL, NULL, &n_held, NULL);
  ck_assert_uint_gt (n_held, 0);
  gst_buffer_pool_config_set_params (config, caps, GRAY_WIDTH * GRAY_HEIGHT, 0, n_held + 1);
  fail_unless (gst_buffer_pool_set_config (pool, config));
  fail_unless (gst_buffer_pool_set_active (pool, TRUE));

  for (guint i = 0; i < 20; i++) {
    g_autoptr (GstBuffer) picture = numbered_frame (i);
    GstBuffer *frame = NULL;
    GstMapInfo map;

    assert_equals_int (gst_buffer_pool_acquire_buffer (pool, &frame, &at_once), GST_FLOW_OK);
    fail_unless (gst_buffer_map (frame, &map, GST_MAP_WRITE));
    gst_buffer_extract (picture, 0, map.data, map.size);
    gst_buffer_unmap (frame, &map);
    GST_BUFFER_PTS (frame) = GST_BUFFER_PTS (picture);
    assert_equals_int (gst_harness_push (joint->main, frame), GST_FLOW_OK);
  }
  for (guint i = 0; i < 20; i++) {
    joint_push_side (joint, (int) i, i * FRAME_DURATION, FRAME_DURATION);
    joint_expect (joint, i, (int) i);
  }
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST

void
add_passage_tests (TCase *tests)
{
  tcase_add_loop_test (
      tests, test_shared_frame_keeps_its_memory_and_returns_to_its_pool, 0, N_SIDE_PADS);
  tcase_add_test (tests, test_events_keep_their_place_behind_a_waiting_frame);
  tcase_add_test (tests, test_neighbours_agree_on_caps_context_and_pool);
  tcase_add_test (tests, test_allocation_for_new_caps_overtakes_a_waiting_frame_and_is_asked_again);
  tcase_add_test (tests, test_only_the_main_stream_hears_of_qos);
  tcase_add_loop_test (tests, test_boxes_are_scaled_outwards, 0, G_N_ELEMENTS (boxes));
  tcase_add_test (tests, test_finding_no_box_is_not_the_same_as_not_knowing);
#ifdef HAVE_ANALYTICS
  tcase_add_test (tests, test_analytics_detection_keeps_label_and_confidence);
#endif
  tcase_add_test (tests, test_box_of_another_aspect_covers_both_readings);
  tcase_add_test (tests, test_paths_join_tracks_and_then_the_nearest_of_a_label);
  tcase_add_test (tests, test_pool_is_told_how_many_frames_wait_and_lends_no_more);
  tcase_add_test (tests, test_drain_takes_back_a_waiting_frame_without_its_branch);
}
