/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Among stock elements, behind a stand-in for NVDEC. cuda/nvdec.c does the same behind the real
 * one. */
#include "gst/base/gstcudasepcaps.h"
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

static GstPadProbeReturn
crop_from_second_frame (GstPad *pad, GstPadProbeInfo *info, gpointer was_cuda)
{
  if (GST_BUFFER_PTS (info->data) == FRAME_DURATION) {
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

    *(gboolean *) was_cuda = gst_cuda_sep_caps_are_cuda (caps);
    g_object_set (GST_PAD_PARENT (pad), "left", 8, "top", 2, NULL);
  }
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
add_to_checksum (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer checksum)
{
  GstMapInfo map;

  g_assert_true (gst_buffer_map (info->data, &map, GST_MAP_READ));
  g_checksum_update (checksum, map.data, (gssize) map.size);
  gst_buffer_unmap (info->data, &map);
  return GST_PAD_PROBE_OK;
}

/* Returns the checksum of the output, whose rows have no padding at either size. */
static char *
play_with_late_crop (const char *after_decoder, gboolean *was_cuda)
{
  g_autoptr (GstElement) pipeline =
      pipeline_new (VIDEO " ! standindec ! %s ! videocrop name=crop ! cudasepconv name=filter ! "
                          "video/x-raw ! fakesink name=sink",
          after_decoder);
  g_autoptr (GstElement) crop = gst_bin_get_by_name (GST_BIN (pipeline), "crop");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_MD5);

  gst_pad_add_probe (
      crop->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, crop_from_second_frame, was_cuda, NULL);
  gst_pad_add_probe (
      sink->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, add_to_checksum, checksum, NULL);
  pipeline_play (pipeline);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return g_strdup (g_checksum_get_string (checksum));
}

GST_START_TEST (an_idle_videocrop_before_the_filter_may_be_given_work)
{
  g_autoptr (GstCaps) all = gst_cuda_sep_caps_new_template ();
  gboolean was_cuda = FALSE;
  g_autofree char *expected = play_with_late_crop ("video/x-raw", &was_cuda);
  g_autofree char *actual = play_with_late_crop (__i__ ? "queue" : "identity", &was_cuda);

  assert_equals_int (was_cuda, test_on_gpu () && gst_cuda_sep_caps_name_cuda (all));
  assert_equals_string (actual, expected);
}
GST_END_TEST

void
add_stock_tests (TCase *tests)
{
  tcase_add_unchecked_fixture (tests, register_stand_in_decoder, NULL);
  if (sep_test_has_elements ("videocrop"))
    tcase_add_loop_test (tests, an_idle_videocrop_before_the_filter_may_be_given_work, 0, 2);
  for (int i = 0; i < (int) sep_lineup_n_neighbours; i++)
    if (sep_lineup_has_neighbour (i))
      tcase_add_loop_test (
          tests, neighbours_do_their_work_and_idle_ones_cost_no_download, i, i + 1);
}
