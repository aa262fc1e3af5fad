/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames in memory:CUDAMemory, on either pad, against the CPU's bytes. */
#include "tests/check/cuda/device.h"
#include "tests/check/cuda/ledger.h"
#include "tests/check/cuda/rig.h"
#include "tests/check/support/gpu.h"

#define SYSTEM "video/x-raw"
#define CUDA "video/x-raw(memory:CUDAMemory)"

/* Those of the elements' formats that GStreamer allocates on the device, and from which version on
 * a build offers them. */
static const struct {
  const char *names;
  guint minor_version;
} device_formats[] = {
  { "NV12 NV21 I420 YV12 Y42B Y444 YUY2 UYVY RGBA BGRA ARGB ABGR RGBx BGRx RGB BGR RGBP BGRP GBR "
    "GBRA P010_10LE P016_LE I420_10LE I422_10LE I422_12LE Y444_16LE",
      22 },
  { "Y444_10LE Y444_12LE I420_12LE P012_LE GBR_10LE GBR_12LE GBR_16LE", 24 },
  { "VUYA", 26 },
};

static GstCudaContext *context;

static void
make_context (void)
{
  context = sep_device_primary_context ();
}

static void
free_context (void)
{
  sep_device_assert_last_unref (context);
  sep_ledger_assert_empty ("After the test");
}

static SepRig *
start_rig (const char *element, SepMemory input, SepMemory output)
{
  SepRig *rig = sep_rig_new (element, input, output);

  sep_device_share_context (rig->element, context);
  fail_unless (sep_rig_start (rig));
  return rig;
}

static void
check_combinations (const char *element, GstVideoFormat format, int width, int height)
{
  g_autoptr (SepClip) clip = sep_clip_new (element, format, width, height, 2, format);

  for (int i = 0; i < 4; i++) {
    const gboolean from_device = i & 1, to_device = i >> 1;
    g_autoptr (SepRig) rig = start_rig (element, from_device ? SEP_MEMORY_DEVICE : SEP_MEMORY_HOST,
        to_device ? SEP_MEMORY_DEVICE : SEP_MEMORY_HOST);

    sep_rig_play (rig, clip);
    ck_assert_int_eq (sep_stat (rig->element, "host-transfers") == 0, from_device && to_device);
  }
}

GST_START_TEST (test_every_format_in_every_combination)
{
  for (guint i = 0; i < G_N_ELEMENTS (device_formats); i++) {
    g_auto (GStrv) names = g_strsplit (device_formats[i].names, " ", -1);

    for (guint n = 0; GST_VERSION_MINOR >= device_formats[i].minor_version && names[n]; n++)
      check_combinations (sep_elements[__i__], gst_video_format_from_string (names[n]), 67, 38);
  }
}
GST_END_TEST

/* At an odd height the chroma planes lie differently in each version of GStreamer. */
GST_START_TEST (test_even_and_odd_heights)
{
  const int width = sep_test_is_quick () ? 18 : 640;

  for (int height = 480; height <= 481; height++) {
    check_combinations (sep_elements[__i__], GST_VIDEO_FORMAT_I420, width, height);
    check_combinations (sep_elements[__i__], GST_VIDEO_FORMAT_NV12, width, height);
  }
}
GST_END_TEST

GST_START_TEST (test_regions_and_other_combinations_with_the_input)
{
  static const char *const elements[] = {
    "cudasepconv sigma=4 regions=\"<<5,3,21,17>,<17,9,30,30>,<-8,50,20,40>>\"",
    "cudasepconv sigma=1 regions=\"<<5,3,41,37>,<60,9,12,12>>\" region-sigma=0.25 feather=5",
    "cudasepconv sigma=3 regions=\"<<25,13,31,27>>\" area=outside feather=9",
    "cudasepconv sigma=2 sharpen=1.5 components=y+g",
    "cudasepconv sigma=2 alpha-weighted=true border=black method=texture",
  };
  static const GstVideoFormat formats[] = { GST_VIDEO_FORMAT_NV12, GST_VIDEO_FORMAT_RGBA,
    GST_VIDEO_FORMAT_P010_10LE };

  for (guint i = 0; i < G_N_ELEMENTS (elements); i++)
    check_combinations (elements[i], formats[__i__], 90, 62);
}
GST_END_TEST

GST_START_TEST (test_each_frame_gets_its_own_box)
{
  g_autoptr (SepRig) rig =
      start_rig ("cudasepconv sigma=3 roi-type=face", SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE);
  SepClip *clips[6];

  for (guint i = 0; i < G_N_ELEMENTS (clips); i++) {
    g_autofree char *element =
        g_strdup_printf ("cudasepconv sigma=3 regions=\"<<%u,7,20,30>>\"", 11 * i);

    clips[i] = sep_clip_new (element, GST_VIDEO_FORMAT_NV12, 90, 62, 1, i);
  }
  sep_rig_set_caps (rig, clips[0]);
  for (guint i = 0; i < G_N_ELEMENTS (clips); i++) {
    GstBuffer *input = sep_rig_input (rig, clips[i], 0);

    gst_buffer_add_video_region_of_interest_meta (input, "face", 11 * i, 7, 20, 30);
    ck_assert_int_eq (gst_harness_push (rig->harness, input), GST_FLOW_OK);
  }
  for (guint i = 0; i < G_N_ELEMENTS (clips); i++) {
    sep_rig_expect (rig, clips[i], 0);
    sep_clip_free (clips[i]);
  }
}
GST_END_TEST

/* With nothing to filter, the element uploads, downloads or passes the very memory on. */
GST_START_TEST (test_sigma_zero_only_moves_frames)
{
  const SepMemory input = __i__ & 1 ? SEP_MEMORY_DEVICE : SEP_MEMORY_HOST;
  const SepMemory output = __i__ >> 1 ? SEP_MEMORY_DEVICE : SEP_MEMORY_HOST;
  g_autoptr (SepClip) clip = sep_clip_new (sep_elements[0], GST_VIDEO_FORMAT_NV12, 90, 62, 1, 0);
  g_autoptr (SepRig) rig = start_rig ("cudasepconv sigma=0", input, output);

  sep_rig_set_caps (rig, clip);

  g_autoptr (GstBuffer) before = sep_rig_input (rig, clip, 0);
  g_autoptr (GstBuffer) after = gst_harness_push_and_pull (rig->harness, gst_buffer_ref (before));

  fail_unless (sep_frames_equal (&clip->info, after, clip->inputs->pdata[0]));
  ck_assert_int_eq (sep_device_holds (after), output == SEP_MEMORY_DEVICE);
  ck_assert_int_eq (
      gst_buffer_peek_memory (before, 0) == gst_buffer_peek_memory (after, 0), input == output);
}
GST_END_TEST

GST_START_TEST (test_memory_kinds_change_while_playing)
{
  static const SepMemory kinds[][2] = {
    { SEP_MEMORY_HOST, SEP_MEMORY_HOST },
    { SEP_MEMORY_DEVICE, SEP_MEMORY_DEVICE },
    { SEP_MEMORY_PINNED, SEP_MEMORY_DEVICE },
    { SEP_MEMORY_DEVICE, SEP_MEMORY_HOST },
    { SEP_MEMORY_PINNED, SEP_MEMORY_HOST },
  };
  g_autoptr (SepRig) rig = start_rig (sep_elements[__i__], kinds[0][0], kinds[0][1]);

  for (guint i = 0; i < G_N_ELEMENTS (kinds); i++) {
    g_autoptr (SepClip) clip =
        sep_clip_new (sep_elements[__i__], GST_VIDEO_FORMAT_NV12, 64 + 2 * i, 48, 3, i);

    rig->input = kinds[i][0];
    rig->output = kinds[i][1];
    sep_rig_play (rig, clip);
  }
}
GST_END_TEST

static void
check_caps_query (GstPad *pad, const char *filter_text, const char *expected_order)
{
  g_autoptr (GstCaps) filter = gst_caps_from_string (filter_text);
  g_autoptr (GstCaps) answer = gst_pad_peer_query_caps (pad, filter);
  g_autoptr (GString) order = g_string_new (NULL);

  fail_unless (gst_caps_is_subset (answer, filter));
  for (guint i = 0; i < gst_caps_get_size (answer); i++) {
    const gboolean on_device =
        gst_caps_features_contains (gst_caps_get_features (answer, i), "memory:CUDAMemory");

    g_string_append_printf (order, "%s%s:%s", i > 0 ? " " : "", on_device ? "cuda" : "system",
        gst_structure_get_string (gst_caps_get_structure (answer, i), "format"));
  }
  ck_assert_str_eq (order->str, expected_order);
}

GST_START_TEST (test_caps_query_follows_its_filter)
{
  g_autoptr (SepRig) rig = start_rig (sep_elements[__i__], SEP_MEMORY_HOST, SEP_MEMORY_HOST);
  GstPad *pads[] = { rig->harness->srcpad, rig->harness->sinkpad };

  for (guint i = 0; i < G_N_ELEMENTS (pads); i++) {
    check_caps_query (pads[i], CUDA ",format=RGBA;" SYSTEM ",format=NV12;" CUDA ",format=I420",
        "cuda:RGBA system:NV12 cuda:I420");
    check_caps_query (pads[i], SYSTEM ",format=I420;" CUDA ",format=I420", "system:I420 cuda:I420");
    check_caps_query (pads[i],
        "video/x-raw(memory:GLMemory),format=RGBA;" CUDA ",format=GRAY8;" SYSTEM ",format=GRAY8",
        "system:GRAY8");
  }
}
GST_END_TEST

static SepRig *
start_on_cpu (int element, SepMemory input, SepMemory output)
{
  SepRig *rig = sep_rig_new (sep_elements[element], input, output);

  gst_util_set_object_arg (G_OBJECT (rig->element), "backend", "cpu");
  sep_device_share_context (rig->element, context);
  fail_unless (sep_rig_start (rig));
  return rig;
}

/* The right bytes, or an error where GStreamer's own transfer would lose a plane. */
GST_START_TEST (test_the_cpu_serves_neighbours_that_insist_on_the_device)
{
  guint major, minor, micro, nano;

  gst_version (&major, &minor, &micro, &nano);
  for (int i = 0; i < 4; i++) {
    const gboolean odd = i & 1, from_device = i >> 1;
    g_autoptr (SepClip) clip =
        sep_clip_new (sep_elements[__i__], GST_VIDEO_FORMAT_I420, 66, 38 + odd, 1, 0);
    g_autoptr (GPtrArray) uploaded = sep_device_upload (context, clip);
    g_autoptr (SepRig) rig = start_on_cpu (__i__, from_device ? SEP_MEMORY_DEVICE : SEP_MEMORY_HOST,
        from_device ? SEP_MEMORY_HOST : SEP_MEMORY_DEVICE);
    GstBuffer *input = gst_buffer_ref ((from_device ? uploaded : clip->inputs)->pdata[0]);

    sep_rig_set_caps (rig, clip);
    if (gst_harness_push (rig->harness, input) == GST_FLOW_OK) {
      sep_rig_expect (rig, clip, 0);
      continue;
    }

    g_autoptr (GPtrArray) errors = sep_rig_take_messages (rig, GST_MESSAGE_ERROR);

    fail_unless (odd && minor < 24);
    fail_unless (errors->len == 1 && strstr (errors->pdata[0], "at odd heights"));
  }
}
GST_END_TEST

int
main (int argc, char **argv)
{
  sep_rig_init (&argc, &argv);

  Suite *suite = suite_create ("cudamemory");
  TCase *tests = tcase_create ("general");

  suite_add_tcase (suite, tests);
  tcase_add_checked_fixture (tests, make_context, free_context);
  tcase_add_loop_test (tests, test_every_format_in_every_combination, 0, SEP_N_ELEMENTS);
  tcase_add_loop_test (tests, test_even_and_odd_heights, 0, SEP_N_ELEMENTS);
  tcase_add_loop_test (tests, test_regions_and_other_combinations_with_the_input, 0, 3);
  tcase_add_test (tests, test_each_frame_gets_its_own_box);
  tcase_add_loop_test (tests, test_sigma_zero_only_moves_frames, 0, 4);
  tcase_add_loop_test (tests, test_memory_kinds_change_while_playing, 0, SEP_N_ELEMENTS);
  tcase_add_loop_test (tests, test_caps_query_follows_its_filter, 0, SEP_N_ELEMENTS);
  tcase_add_loop_test (
      tests, test_the_cpu_serves_neighbours_that_insist_on_the_device, 0, SEP_N_ELEMENTS);
  return sep_test_run_suite (suite);
}
