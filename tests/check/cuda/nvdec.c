/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* H.264 from NVDEC, filtered where it lies. CUDASEPCONV_TEST_CLIP may name an MP4 or raw H.264
 * file; otherwise a clip is encoded here. */
#include <glib/gstdio.h>
#include <gst/app/app.h>

#include "tests/check/cuda/device.h"
#include "tests/check/cuda/ledger.h"
#include "tests/check/cuda/rig.h"
#include "tests/check/support/gpu.h"
#include "tests/check/support/lineup.h"

#define DECODER "nvh264dec"
#define FROM_NVDEC "filesrc location=CLIP ! parsebin ! h264parse ! " DECODER
#define SINK "appsink name=sink sync=false max-buffers=2"

static const struct {
  const char *description;
  gboolean device_output;
} variants[] = {
  { FROM_NVDEC " ! ELEMENT ! video/x-raw(memory:CUDAMemory) ! " SINK, TRUE },
  { FROM_NVDEC " ! ELEMENT ! " SINK, FALSE },
  { "filesrc location=CLIP ! decodebin ! ELEMENT ! videoconvert ! " SINK, FALSE },
};

static const char *clip_path;

typedef struct {
  GstElement *pipeline, *element, *sink;
} Player;

static Player
play (const char *variant, const char *element)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GString) description = g_string_new (variant);
  g_autofree char *named = g_strconcat (element, " name=element", NULL);
  g_autofree char *quoted = g_strconcat ("\"", clip_path, "\"", NULL);

  g_string_replace (description, "ELEMENT", named, 1);
  g_string_replace (description, "CLIP", quoted, 1);

  GstElement *pipeline = gst_parse_launch (description->str, &error);

  g_assert_no_error (error);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  return (Player){ pipeline, gst_bin_get_by_name (GST_BIN (pipeline), "element"),
    gst_bin_get_by_name (GST_BIN (pipeline), "sink") };
}

/* NULL at the end of the clip. */
static GstSample *
next_frame (const Player *player)
{
  GstSample *sample = gst_app_sink_try_pull_sample (GST_APP_SINK (player->sink), 20 * GST_SECOND);
  GstMessage *error = gst_bus_pop_filtered (GST_ELEMENT_BUS (player->pipeline), GST_MESSAGE_ERROR);

  fail_unless (error == NULL, "%s", gst_structure_to_string (gst_message_get_structure (error)));
  fail_unless (sample != NULL || gst_app_sink_is_eos (GST_APP_SINK (player->sink)));
  return sample;
}

static void
stop (Player *player)
{
  gst_element_set_state (player->pipeline, GST_STATE_NULL);
  gst_object_unref (player->sink);
  gst_object_unref (player->element);
  gst_object_unref (player->pipeline);
}

/* The CPU's frames come from a second decoder, which H.264 binds to the same bytes. Reading the
 * first decoder's frames would wait for them, and so hide a missing wait in the element. */
GST_START_TEST (test_decoded_frames_are_filtered_on_the_device)
{
  const char *element = sep_elements[__i__ % SEP_N_ELEMENTS];
  const gboolean device_output = variants[__i__ / SEP_N_ELEMENTS].device_output;
  g_autofree char *on_gpu = g_strconcat (element, " backend=cuda", NULL);
  g_autofree char *on_cpu = g_strconcat (element, " backend=cpu", NULL);
  Player gpu = play (variants[__i__ / SEP_N_ELEMENTS].description, on_gpu);
  Player cpu = play (FROM_NVDEC " ! video/x-raw ! ELEMENT ! video/x-raw ! " SINK, on_cpu);
  guint n_frames = 0;

  for (;; n_frames++) {
    g_autoptr (GstSample) actual = next_frame (&gpu);
    g_autoptr (GstSample) expected = next_frame (&cpu);
    GstVideoInfo info;

    ck_assert_int_eq (actual == NULL, expected == NULL);
    if (actual == NULL)
      break;
    ck_assert_int_eq (sep_device_holds (gst_sample_get_buffer (actual)), device_output);
    fail_unless (gst_video_info_from_caps (&info, gst_sample_get_caps (expected)));
    fail_unless (
        sep_frames_equal (&info, gst_sample_get_buffer (actual), gst_sample_get_buffer (expected)),
        "Frame %u is wrong", n_frames);
  }
  g_print ("%s: %u frames equal the CPU's\n", on_gpu, n_frames);
  ck_assert_uint_gt (n_frames, 0);
  ck_assert_uint_eq (sep_stat (gpu.element, "frames"), n_frames);
  ck_assert_uint_eq (sep_stat (gpu.element, "host-transfers"), device_output ? 0 : n_frames);
  stop (&gpu);
  stop (&cpu);
  sep_ledger_assert_empty ("After the clip");
}
GST_END_TEST

GST_START_TEST (test_neighbours_do_their_work_and_idle_ones_cost_no_download)
{
  static const char *const decoders[SEP_LINEUP_N_TURNS] = { ("parsebin ! h264parse ! " DECODER),
    "decodebin", "decodebin ! queue" };
  const guint turn = __i__ / sep_lineup_n_neighbours;
  g_autofree char *source =
      g_strdup_printf ("filesrc location=\"%s\" ! %s", clip_path, decoders[turn]);
  GstCudaContext *shared = sep_device_primary_context ();
  g_autoptr (GstContext) context = gst_context_new_cuda_context (shared);

  sep_lineup_check (&(SepLineup){ source, turn, TRUE, context }, __i__ % sep_lineup_n_neighbours);
  gst_object_unref (shared);
}
GST_END_TEST

static gboolean
have_element (const char *name)
{
  return gst_registry_check_feature_version (gst_registry_get (), name, 1, 0, 0);
}

static gboolean
encode_clip (const char *path)
{
  static const char *const encoders[] = { "x264enc", "openh264enc", "nvh264enc" };
  guint i = 0;

  while (i < G_N_ELEMENTS (encoders) && !have_element (encoders[i]))
    i++;
  if (i == G_N_ELEMENTS (encoders))
    return FALSE;

  g_autofree char *description =
      g_strdup_printf ("videotestsrc num-buffers=30 horizontal-speed=3 ! "
                       "video/x-raw,format=I420,width=640,height=360"
                       " ! videoconvert ! %s ! h264parse ! mp4mux ! filesink location=\"%s\"",
          encoders[i], path);
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, NULL);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  gst_element_set_state (pipeline, GST_STATE_NULL);
  return GST_MESSAGE_TYPE (end) == GST_MESSAGE_EOS;
}

static int
run_tests (const char *path)
{
  Suite *suite = suite_create ("nvdec");
  TCase *tests = tcase_create ("general");

  /* So that decodebin takes it rather than a software decoder of the same rank. */
  g_autoptr (GstPluginFeature) decoder = gst_registry_lookup_feature (gst_registry_get (), DECODER);

  gst_plugin_feature_set_rank (decoder, GST_RANK_PRIMARY * 2);
  clip_path = path;
  suite_add_tcase (suite, tests);
  tcase_add_loop_test (tests, test_decoded_frames_are_filtered_on_the_device, 0,
      G_N_ELEMENTS (variants) * SEP_N_ELEMENTS);
  /* A case each, so that CK_RUN_CASE can spread them over processes. */
  for (int i = 0; i < SEP_LINEUP_N_TURNS * (int) sep_lineup_n_neighbours; i++) {
    if (!sep_lineup_has_neighbour (i % sep_lineup_n_neighbours))
      continue;

    g_autofree char *name = g_strdup_printf ("neighbours-%d", i);
    TCase *lineup = tcase_create (g_intern_string (name));

    tcase_add_loop_test (
        lineup, test_neighbours_do_their_work_and_idle_ones_cost_no_download, i, i + 1);
    suite_add_tcase (suite, lineup);
  }
  return sep_test_run_suite (suite);
}

int
main (int argc, char **argv)
{
  sep_rig_init (&argc, &argv);
  if (!have_element (DECODER))
    return sep_test_skip_gpu ("There is no " DECODER);
  if (g_getenv ("CUDASEPCONV_TEST_CLIP") != NULL)
    return run_tests (g_getenv ("CUDASEPCONV_TEST_CLIP"));

  g_autofree char *path = NULL;

  g_close (g_file_open_tmp ("clip-XXXXXX.mp4", &path, NULL), NULL);

  const int status = encode_clip (path)
      ? run_tests (path)
      : sep_test_skip_gpu ("No H.264 encoder works here; set CUDASEPCONV_TEST_CLIP");

  g_unlink (path);
  return status;
}
