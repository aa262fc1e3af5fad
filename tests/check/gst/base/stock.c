/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Among stock elements, behind a stand-in for NVDEC. cuda/nvdec.c does the same behind the real
 * one. */
#include "gst/base/gstcudasepbase.h"
#include "tests/check/gst/fixture.h"
#include "tests/check/support/elements.h"
#include "tests/check/support/gpu.h"
#include "tests/check/support/lineup.h"

#define VIDEO \
  "videotestsrc num-buffers=4 horizontal-speed=3 ! " \
  "video/x-raw,format=NV12,width=64,height=48,framerate=25/1"

static const char *const sources[SEP_LINEUP_N_TURNS] = {
  VIDEO ",interlace-mode=interleaved ! standindec",
  VIDEO ",interlace-mode=interleaved ! capssetter join=false caps=video/x-stand-in ! decodebin",
  VIDEO " ! standindec name=hasty",
};

GST_START_TEST (neighbours_do_their_work_and_idle_ones_cost_no_download)
{
  for (guint turn = 0; turn < (sep_test_is_quick () ? 1 : SEP_LINEUP_N_TURNS); turn++)
    if (!strstr (sources[turn], "capssetter") || sep_test_has_elements ("capssetter"))
      sep_lineup_check (&(SepLineup){ sources[turn], turn, test_on_gpu (), NULL }, __i__);
}
GST_END_TEST

/* An element that is idle for the first frame, on either side of the filter. */
typedef struct {
  const char *line;
  const char *property, *value;
  gboolean gets_cuda;
} Slider;

static const Slider sliders[] = {
  { "videocrop name=idle ! cudasepconv name=filter", "left", "8", TRUE },
  { "queue ! videocrop name=idle ! cudasepconv name=filter", "top", "2", TRUE },
  { "videobalance name=idle ! cudasepconv name=filter", "saturation", "0.5", FALSE },
  { "videobalance name=idle ! queue ! cudasepconv name=filter", "contrast", "0.5", FALSE },
  { "cudasepconv name=filter ! videocrop name=idle", "left", "8", FALSE },
  { "cudasepconv name=filter ! queue ! videocrop name=idle", "top", "2", FALSE },
  { "cudasepconv name=filter ! queue ! videobalance name=idle", "hue", "0.5", FALSE },
};

typedef struct {
  const Slider *slider;
  gboolean was_cuda;
} Move;

static GstPadProbeReturn
move_at_second_frame (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Move *move = data;

  if (GST_BUFFER_PTS (info->data) == FRAME_DURATION) {
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

    move->was_cuda = gst_cuda_sep_caps_are_cuda (caps);
    gst_util_set_object_arg (
        G_OBJECT (GST_PAD_PARENT (pad)), move->slider->property, move->slider->value);
  }
  return GST_PAD_PROBE_OK;
}

/* Of an NV12 picture, whatever its strides. */
static GstPadProbeReturn
add_to_checksum (GstPad *pad, GstPadProbeInfo *probe, gpointer checksum)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstVideoFrame frame;
  GstVideoInfo info;

  g_assert_true (gst_video_info_from_caps (&info, caps));
  g_assert_true (gst_video_frame_map (&frame, &info, probe->data, GST_MAP_READ));
  for (int p = 0; p < 2; p++)
    for (gssize y = 0; y < info.height >> p; y++)
      g_checksum_update (checksum, (guint8 *) frame.data[p] + y * frame.info.stride[p], info.width);
  gst_video_frame_unmap (&frame);
  return GST_PAD_PROBE_OK;
}

/* Returns the checksum of the output. With `prefer_cuda` the filter negotiates as on a GPU. */
static char *
play_to_checksum (GstElement *pipeline, gboolean prefer_cuda)
{
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_MD5);

  gst_pad_add_probe (
      sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, add_to_checksum, checksum, NULL);
  gst_element_set_state (pipeline, GST_STATE_READY);
  gst_element_set_state (filter, GST_STATE_PAUSED);
  if (prefer_cuda)
    GST_CUDA_SEP_BASE (filter)->policy = GST_CUDA_SEP_POLICY_PREFER_CUDA;
  pipeline_play (pipeline);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return g_strdup (g_checksum_get_string (checksum));
}

static char *
play_with_slider (Move *move, const char *after_decoder, const char *before_sink)
{
  g_autoptr (GstElement) pipeline =
      pipeline_new (VIDEO " ! standindec ! %s ! %s ! %s ! fakesink name=sink", after_decoder,
          move->slider->line, before_sink);
  g_autoptr (GstElement) idle = gst_bin_get_by_name (GST_BIN (pipeline), "idle");

  gst_pad_add_probe (
      idle->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, move_at_second_frame, move, NULL);
  return play_to_checksum (pipeline, TRUE);
}

GST_START_TEST (an_idle_neighbour_may_be_given_work)
{
  g_autoptr (GstCaps) all = gst_cuda_sep_caps_new_template ();
  Move move = { .slider = &sliders[__i__] };
  /* Only a GPU can fill a sink's CUDAMemory, which the filter must decline if the slider is last.
   */
  const gboolean cuda_sink = test_on_gpu () || g_str_has_suffix (move.slider->line, "idle");
  g_autofree char *expected = play_with_slider (&move, "video/x-raw", "video/x-raw");
  g_autofree char *actual = play_with_slider (
      &move, "identity", cuda_sink ? "video/x-raw(memory:CUDAMemory); video/x-raw" : "video/x-raw");

  assert_equals_int (
      move.was_cuda, move.slider->gets_cuda && gst_cuda_sep_caps_has_cuda_feature (all));
  assert_equals_string (actual, expected);
}
GST_END_TEST

static const char *const behind_aspect_ratio_crop[] = {
  "aspectratiocrop aspect-ratio=1/1",
  "aspectratiocrop aspect-ratio=4/3",
  "aspectratiocrop aspect-ratio=1/1 ! videoscale",
  "aspectratiocrop aspect-ratio=1/1 ! cudasepdenoise backend=cpu ! videoconvert",
};

static char *
play_behind (const char *after_decoder, const char *before_filter, gboolean prefer_cuda)
{
  g_autoptr (GstElement) pipeline = pipeline_new (VIDEO
      " ! standindec ! %s ! %s ! cudasepconv name=filter ! video/x-raw ! fakesink name=sink",
      after_decoder, before_filter);

  return play_to_checksum (pipeline, prefer_cuda);
}

GST_START_TEST (negotiation_behind_aspectratiocrop_ends)
{
  const char *line = behind_aspect_ratio_crop[__i__];
  g_autofree char *expected = play_behind ("video/x-raw", line, FALSE);
  g_autofree char *actual = play_behind ("identity", line, TRUE);

  assert_equals_string (actual, expected);
}
GST_END_TEST

void
add_stock_tests (TCase *tests)
{
  tcase_add_unchecked_fixture (tests, register_stand_in_decoder, NULL);
  if (sep_test_has_elements ("videocrop ! videobalance"))
    tcase_add_loop_test (tests, an_idle_neighbour_may_be_given_work, 0, G_N_ELEMENTS (sliders));
  if (sep_test_has_elements ("aspectratiocrop"))
    tcase_add_loop_test (
        tests, negotiation_behind_aspectratiocrop_ends, 0, G_N_ELEMENTS (behind_aspect_ratio_crop));
  for (int i = 0; i < (int) sep_lineup_n_neighbours; i++)
    if (sep_lineup_has_neighbour (i))
      tcase_add_loop_test (
          tests, neighbours_do_their_work_and_idle_ones_cost_no_download, i, i + 1);
}
