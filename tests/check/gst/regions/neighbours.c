/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Boxes as stock elements hand them on, or fail to. */
#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#include "tests/check/gst/regions/board.h"
#include "tests/check/support/elements.h"

static const Box face = { 24, 16, 16, 16 };

/* The neighbour, and behind it the element "filter". */
static GstHarness *
chain_new (const char *neighbour)
{
  g_autofree char *description = g_strdup_printf (
      "%s ! cudasepredact name=filter backend=%s margin=0", neighbour, test_backend ());
  GstHarness *harness = gst_harness_new_parse (description);

  gst_harness_set_src_caps_str (harness, BOARD_CAPS);
  return harness;
}

static void
attach_roi_meta (GstBuffer *buffer, Box box)
{
  with_box (buffer, "face", box);
}

#ifdef HAVE_ANALYTICS
static void
attach_record (GstBuffer *buffer, Box box)
{
  GstAnalyticsODMtd record;

  gst_analytics_relation_meta_add_od_mtd (gst_buffer_add_analytics_relation_meta (buffer), 0, box.x,
      box.y, box.width, box.height, 1, &record);
}
#endif

static void (*const attachers[]) (GstBuffer *buffer, Box box) = {
  attach_roi_meta,
#ifdef HAVE_ANALYTICS
  attach_record,
#endif
};

GST_START_TEST (negative_numbers_survive_a_scaler)
{
  static const Box boxes[] = { { -10, 8, 30, 20 }, { 20, 28, -20, -20 } };
  static const char half[] = "video/x-raw,format=GRAY8,width=32,height=24";
  g_autoptr (GstHarness) harness =
      chain_new ("videoscale method=nearest-neighbour ! video/x-raw,width=32,height=24");
  g_autoptr (GstBuffer) input = random_frame (BOARD_CAPS, 1);

  attachers[__i__ / 2](input, boxes[__i__ % 2]);

  g_autoptr (GstBuffer) shown = filter_frame (harness, random_frame (BOARD_CAPS, 1));
  g_autoptr (GstBuffer) hidden = filter_frame (harness, gst_buffer_ref (input));
  const GstVideoInfo info = parse_info (half);

  for (int y = 4; y < 14; y++) {
    guint8 row[10];

    gst_buffer_extract (shown, y * info.stride[0], row, sizeof row);
    fail_if (gst_buffer_memcmp (hidden, y * info.stride[0], row, 3) == 0);
    fail_if (gst_buffer_memcmp (hidden, y * info.stride[0] + 7, row + 7, 3) == 0);
  }
}
GST_END_TEST

static const char *const droppers[] = { "videocrop left=8", "videoflip method=horizontal-flip",
  "videobox left=8", "compositor", "deinterlace mode=interlaced" };

/* Which of the two happens depends on GStreamer's version. */
GST_START_TEST (a_box_is_hidden_or_its_loss_is_reported)
{
  g_auto (GStrv) words = g_strsplit (droppers[__i__], " ", 2);
  g_autoptr (GstElement) pipeline = pipeline_new (
      "appsrc name=source format=time caps=video/x-raw,format=I420,width=64,height=48,"
      "framerate=25/1 ! %s ! cudasepredact name=filter ! fakesink",
      droppers[__i__]);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");
  GstFlowReturn flow = GST_FLOW_OK;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (guint i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) input =
        with_box (random_frame ("video/x-raw,format=I420,width=64,height=48", i), "face", face);

    GST_BUFFER_PTS (input) = i * FRAME_DURATION;
    GST_BUFFER_DURATION (input) = FRAME_DURATION;
    g_signal_emit_by_name (source, "push-buffer", input, &flow);
  }
  g_signal_emit_by_name (source, "end-of-stream", &flow);

  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline),
      60 * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);
  g_autoptr (GError) warning = NULL;

  fail_unless (message != NULL);
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS) {
    assert_equals_uint64 (get_count (filter, "empty-frames"), 0);
  } else {
    gst_message_parse_warning (message, &warning, NULL);
    fail_unless (strstr (warning->message, words[0]) != NULL, "%s", warning->message);
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST (boxes_count_in_the_cropped_picture)
{
  static const char uncropped[] = "video/x-raw,format=GRAY8,width=100,height=80";
  g_autoptr (GstHarness) harness =
      harness_new ("cudasepredact margin=0 regions=<<0.5,0,0.5,0.125>>", BOARD_CAPS);
  GstBuffer *input = with_box (board_new (uncropped, 0), "face", face);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (input);

  gst_buffer_add_video_meta (input, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, 100, 80);
  crop->x = 30;
  crop->y = 20;
  crop->width = 64;
  crop->height = 48;

  GstBuffer *output = filter_frame (harness, input);

  fail_if (gst_buffer_get_video_crop_meta (output));
  assert_hidden_in (BOARD_CAPS, output, (Box[]){ face, { 32, 0, 32, 6 } }, 2);
}
GST_END_TEST

void
add_neighbour_tests (TCase *tests)
{
  tcase_add_loop_test (tests, negative_numbers_survive_a_scaler, 0, 2 * G_N_ELEMENTS (attachers));
  for (int i = 0; i < (int) G_N_ELEMENTS (droppers); i++)
    if (sep_test_has_elements (droppers[i]))
      tcase_add_loop_test (tests, a_box_is_hidden_or_its_loss_is_reported, i, i + 1);
  tcase_add_test (tests, boxes_count_in_the_cropped_picture);
}
