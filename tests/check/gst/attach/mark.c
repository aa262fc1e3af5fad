/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The announcement and the mark: who sends them, and what the filters make of them. */
#include "gst/meta/gstcudasepannouncement.h"
#include "tests/check/gst/attach/joint.h"

#define REDACT "cudasepredact style=solid"

static GstBuffer *
marked_frame (guint number)
{
  const GstVideoInfo info = parse_info (GRAY_CAPS);
  GstBuffer *frame = numbered_frame (number);

  gst_cuda_sep_mark_inspected (frame, &info);
  return frame;
}

/* Whether a frame without boxes, which is taken, comes out as it went in. */
static gboolean
shows (GstHarness *harness, GstBuffer *frame)
{
  g_autoptr (GstBuffer) input = gst_buffer_copy_deep (frame);
  g_autoptr (GstBuffer) output = filter_frame (harness, frame);

  return same_picture (GRAY_CAPS, output, input);
}

static void
announce (GstHarness *harness)
{
  fail_unless (gst_harness_push_event (harness, gst_cuda_sep_announcement_new ()));
}

static void
start_stream (GstHarness *harness)
{
  fail_unless (gst_harness_push_event (harness, gst_event_new_stream_start ("another")));
  push_segment (harness);
}

static guint
count_announcements (GstHarness *harness)
{
  GstEvent *event = NULL;
  guint count = 0;

  while ((event = gst_harness_try_pull_event (harness))) {
    count += gst_cuda_sep_is_announcement (event);
    gst_event_unref (event);
  }
  return count;
}

static const char *const filters[] = { REDACT, "cudasepconv roi-type=face" };

GST_START_TEST (test_unmarked_frame_is_hidden_after_the_announcement_or_any_mark)
{
  g_autoptr (GstHarness) harness = harness_new (filters[__i__ / 2], GRAY_CAPS);

  fail_unless (shows (harness, numbered_frame (0)));
  if (__i__ % 2)
    announce (harness);
  else
    fail_unless (shows (harness, marked_frame (1)));
  fail_if (shows (harness, numbered_frame (2)));
  fail_unless (shows (harness, marked_frame (3)));
  flush (harness);
  fail_if (shows (harness, numbered_frame (4)));
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "has dropped their boxes");

  /* A frame that the next stream-start has overtaken is still of this stream. */
  fail_unless (gst_harness_push_event (harness, gst_event_new_stream_start ("another")));
  fail_if (shows (harness, numbered_frame (5)));
  push_segment (harness);
  fail_unless (shows (harness, numbered_frame (5)));
  /* In the order of compositor. */
  announce (harness);
  start_stream (harness);
  fail_if (shows (harness, numbered_frame (6)));
}
GST_END_TEST

GST_START_TEST (test_filter_that_takes_no_detections_needs_no_mark)
{
  g_autoptr (GstHarness) harness = harness_new (REDACT " roi-type=\"\"", GRAY_CAPS);

  announce (harness);
  fail_unless (shows (harness, numbered_frame (0)));
  assert_no_message (harness->element);
}
GST_END_TEST

static const struct {
  const char *filter;
  guint n_forwarded;
} forwarders[] = {
  { REDACT, 0 },
  { REDACT " roi-type=face", 1 },
  { REDACT " min-confidence=0.5", 1 },
  { "cudasepconv roi-type=*", 1 },
};

GST_START_TEST (test_announcement_ends_where_every_detection_is_hidden)
{
  g_autoptr (GstHarness) harness = harness_new (forwarders[__i__].filter, GRAY_CAPS);

  announce (harness);
  fail_unless (shows (harness, marked_frame (0)));
  assert_equals_int (count_announcements (harness), forwarders[__i__].n_forwarded);
}
GST_END_TEST

static void
crop_at (GstBuffer *frame, guint x)
{
  GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (frame);

  if (!crop)
    crop = gst_buffer_add_video_crop_meta (frame);
  *crop = (GstVideoCropMeta){ crop->meta, x, 0, GRAY_WIDTH / 2, GRAY_HEIGHT };
}

GST_START_TEST (test_later_crop_outdates_mark_and_mask)
{
  const gboolean cropped_before = __i__ & 1, cropped_after = __i__ & 2, copied = __i__ & 4;
  const GstVideoInfo info = parse_info (GRAY_CAPS);
  g_autoptr (GstBuffer) mask = mask_new (GST_VIDEO_FORMAT_GRAY8, 4, 4, 16, 7);
  g_autoptr (GstBuffer) original = numbered_frame (0);
  g_auto (GstCudaSepMappedMask) mapped = { 0 };

  if (cropped_before)
    crop_at (original, 2);
  gst_cuda_sep_mark_inspected (original, &info);
  gst_cuda_sep_mask_attach (original, mask);
  if (cropped_after)
    crop_at (original, 4);

  g_autoptr (GstBuffer) frame = copied ? gst_buffer_copy (original) : gst_buffer_ref (original);

  assert_equals_int (
      gst_cuda_sep_get_mark (frame, &info) == GST_CUDA_SEP_MARK_VALID, !cropped_after);
  assert_equals_int (gst_cuda_sep_mask_map (frame, &mapped, NULL), !cropped_after);
}
GST_END_TEST

GST_START_TEST (test_application_announces_and_marks_by_name)
{
  g_autoptr (GstHarness) harness = harness_new (REDACT, GRAY_CAPS);
  GstBuffer *frame = numbered_frame (1);

  fail_unless (gst_harness_push_event (harness,
      gst_event_new_custom (
          GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, gst_structure_new_empty ("GstCudaSepBoxesFollow"))));
  fail_if (shows (harness, numbered_frame (0)));
  gst_buffer_add_custom_meta (frame, "GstCudaSepInspectedMeta");
  fail_unless (shows (harness, frame));
}
GST_END_TEST

GST_START_TEST (test_boxes_pad_is_announced_for_each_stream)
{
  g_autoptr (Joint) joint = joint_new ("", side_pads[__i__]);

  for (guint i = 0; i < 4; i++) {
    if (i == 2)
      start_stream (joint->main);
    joint_push_side (joint, 10, i * FRAME_DURATION, FRAME_DURATION);
    push_numbered (joint->main, i, i + 1);
    joint_expect (joint, i, 10);
    assert_equals_int (count_announcements (joint->main), __i__ == 0 && i % 2 == 0);
  }
}
GST_END_TEST

GST_START_TEST (test_attach_vouches_only_for_what_arrived_marked)
{
  const GstVideoInfo info = parse_info (GRAY_CAPS);
  g_autoptr (Joint) joint = joint_new ("", "boxes");
  GstHarness *announcing = __i__ ? joint->side : joint->main;
  GstHarness *other = __i__ ? joint->main : joint->side;

  announce (announcing);
  for (guint i = 0; i < 2; i++) {
    assert_equals_int (
        gst_harness_push (announcing, i ? marked_frame (i) : numbered_frame (i)), GST_FLOW_OK);
    push_numbered (other, i, i + 1);

    g_autoptr (GstBuffer) frame = gst_harness_pull (joint->main);

    assert_equals_int (gst_cuda_sep_get_mark (frame, &info) == GST_CUDA_SEP_MARK_VALID, i);
    assert_equals_int (gst_cuda_sep_boxes_are_unknown (frame), !i);
  }
}
GST_END_TEST

void
add_mark_tests (TCase *tests)
{
  tcase_add_loop_test (tests, test_unmarked_frame_is_hidden_after_the_announcement_or_any_mark, 0,
      2 * G_N_ELEMENTS (filters));
  tcase_add_test (tests, test_filter_that_takes_no_detections_needs_no_mark);
  tcase_add_loop_test (
      tests, test_announcement_ends_where_every_detection_is_hidden, 0, G_N_ELEMENTS (forwarders));
  tcase_add_loop_test (tests, test_later_crop_outdates_mark_and_mask, 0, 8);
  tcase_add_test (tests, test_application_announces_and_marks_by_name);
  tcase_add_loop_test (tests, test_boxes_pad_is_announced_for_each_stream, 0, N_SIDE_PADS);
  tcase_add_loop_test (tests, test_attach_vouches_only_for_what_arrived_marked, 0, 2);
}
