/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whole pipelines with the filters, a real PNG decoder, face detector and NVDEC. */
#include <glib/gstdio.h>

#include "tests/check/gst/attach/joint.h"
#include "tests/check/support/elements.h"

#define SIDE 256
#define PICTURE_CAPS "video/x-raw,format=GRAY8,width=256,height=256"
#define AFTER " ! video/x-raw ! fakesink name=after t. ! queue ! fakesink name=before "

static GstBuffer *
last_frame (GstElement *pipeline, const char *sink_name)
{
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), sink_name);
  g_autoptr (GstSample) sample = NULL;

  g_object_get (sink, "last-sample", &sample, NULL);
  return gst_buffer_ref (gst_sample_get_buffer (sample));
}

/* Whether the filter has changed any of 16 pixels from here to the right, in the last frame. */
static gboolean
is_changed (GstElement *pipeline, int x, int y)
{
  g_autoptr (GstBuffer) before = last_frame (pipeline, "before");
  g_autoptr (GstBuffer) after = last_frame (pipeline, "after");
  const gsize offset = (gsize) y * SIDE + x;
  guint8 levels[16];

  gst_buffer_extract (before, offset, levels, sizeof levels);
  return gst_buffer_memcmp (after, offset, levels, sizeof levels) != 0;
}

static guint64
filter_count (GstElement *pipeline, const char *stats_field)
{
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");

  return get_count (filter, stats_field);
}

/* 4x4 pixels, white above and black below. Returns the path of a new file. */
static char *
write_png (const char *format)
{
  g_autofree char *encoder =
      g_strdup_printf ("videoconvert ! video/x-raw,format=%s ! pngenc", format);
  g_autoptr (GstHarness) harness = gst_harness_new_parse (encoder);
  GstBuffer *mask = mask_new (GST_VIDEO_FORMAT_GRAY8, 4, 4, 16, 0);
  g_autofree char *bytes = NULL;
  gsize size = 0;
  char *path = NULL;

  gst_buffer_memset (mask, 0, 255, 8);
  gst_harness_set_src_caps_str (harness, "video/x-raw,format=GRAY8,width=4,height=4,framerate=0/1");

  g_autoptr (GstBuffer) png = filter_frame (harness, mask);

  gst_buffer_extract_dup (png, 0, G_MAXSIZE, (gpointer *) &bytes, &size);
  g_close (g_file_open_tmp ("mask-XXXXXX.png", &path, NULL), NULL);
  fail_unless (g_file_set_contents (path, bytes, (gssize) size, NULL));
  return path;
}

GST_START_TEST (test_png_is_a_fixed_mask_also_after_a_seek)
{
  g_autofree char *path = write_png (__i__ ? "RGBA" : "GRAY8");
  g_autoptr (GstElement) pipeline =
      pipeline_new ("videotestsrc pattern=snow num-buffers=8 ! " PICTURE_CAPS ",framerate=1/1 ! "
                    "tee name=t ! queue ! cudasepattach name=a ! "
                    "cudasepconv name=filter mask=true area=outside sigma=25" AFTER
                    "filesrc location=\"%s\" ! pngdec ! a.mask",
          path);

  for (int round = 0; round < 2; round++) {
    gst_element_set_state (pipeline, GST_STATE_PAUSED);
    gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
    if (round > 0)
      fail_unless (
          gst_element_seek_simple (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 3 * GST_SECOND));
    pipeline_play (pipeline);
    fail_if (is_changed (pipeline, 100, 90));
    fail_unless (is_changed (pipeline, 100, 165));
    gst_element_set_state (pipeline, GST_STATE_NULL);
  }
  g_unlink (path);
}
GST_END_TEST

/* The portrait is the first panel of one of the manual's pictures. The detector sees it at seven
 * eighths of its size, and one frame in three. */
GST_START_TEST (test_face_found_on_a_small_copy_is_hidden_in_every_frame)
{
  g_autoptr (GstElement) pipeline = pipeline_new (
      "filesrc location=\"%s\" ! jpegdec ! videocrop right=-1 bottom=-1 ! "
      "video/x-raw,width=256,height=256 ! videoconvert ! imagefreeze num-buffers=6 ! " PICTURE_CAPS
      ",framerate=30/1 ! tee name=t ! queue ! cudasepattach name=a ! cudasepredact "
      "name=filter" AFTER "t. ! queue ! videorate ! videoscale ! videoconvert ! "
      "video/x-raw,width=224,height=224,framerate=10/1 ! facedetect display=false ! a.boxes",
      PORTRAIT);

  pipeline_play (pipeline);
  assert_equals_uint64 (filter_count (pipeline, "frames"), 6);
  assert_equals_uint64 (filter_count (pipeline, "empty-frames"), 0);
  /* The first two lie beyond the box unless it has been scaled. */
  fail_unless (is_changed (pipeline, 132, 51));
  fail_unless (is_changed (pipeline, 104, 86));
  fail_if (is_changed (pipeline, 80, 180));
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

/* videorate keeps the last mask of the old size until it has seen a frame of the new one. */
GST_START_TEST (test_frames_change_size_while_the_branch_holds_one_back)
{
  g_autoptr (GstElement) pipeline =
      pipeline_new ("concat name=c ! tee name=t ! queue ! cudasepattach name=a stall-timeout=0 ! "
                    "cudasepconv name=filter mask=true ! video/x-raw ! fakesink "
                    "t. ! queue ! videoscale ! video/x-raw,width=16,height=16 ! videorate ! a.mask "
                    "videotestsrc num-buffers=5 ! " GRAY_CAPS " ! c. "
                    "videotestsrc num-buffers=5 ! "
                    "video/x-raw,format=GRAY8,width=64,height=48,framerate=25/1 ! c.");

  pipeline_play (pipeline);
  assert_equals_uint64 (filter_count (pipeline, "frames"), 10);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST (test_source_draws_on_the_pinned_pool_of_the_filter)
{
  g_autoptr (GstElement) pipeline =
      pipeline_new ("videotestsrc num-buffers=20 ! " PICTURE_CAPS " ! cudasepattach name=a ! "
                    "cudasepconv name=filter mask=true area=outside ! video/x-raw ! fakesink "
                    "videotestsrc ! " GRAY_CAPS " ! a.mask");

  pipeline_play (pipeline);
  assert_equals_uint64 (filter_count (pipeline, "host-transfers"), 40);
  assert_equals_uint64 (filter_count (pipeline, "staged-frames"), 0);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST

static GstPadProbeReturn
find_box (G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, G_GNUC_UNUSED gpointer data)
{
  info->data = gst_buffer_make_writable (info->data);
  gst_buffer_add_video_region_of_interest_meta (info->data, "face", 20, 10, 16, 16);
  return GST_PAD_PROBE_OK;
}

static GObject *
get_cuda_context (GstElement *pipeline, const char *element_name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), element_name);
  g_autoptr (GstQuery) query = gst_query_new_context ("gst.cuda.context");
  GstContext *context = NULL;

  fail_unless (gst_pad_query (element->srcpads->data, query));
  gst_query_parse_context (query, &context);
  return g_value_dup_object (
      gst_structure_get_value (gst_context_get_structure (context), "gst.cuda.context"));
}

static const struct {
  const char *side_pad, *filter;
} jobs[] = {
  { "boxes", "cudasepredact" },
  { "mask", "cudasepconv mask=true area=outside sigma=25" },
};

/* Decodes CUDASEPCONV_TEST_CLIP, or else a clip that it encodes. A probe stands in for the
 * detector, and the luma for a segmenter's mask. */
static GstElement *
play_from_nvdec (
    guint job, const char *backend, const char *after_decoder, const char *after_filter)
{
  const char *clip = g_getenv ("CUDASEPCONV_TEST_CLIP");
  g_autofree char *source = clip
      ? g_strdup_printf ("filesrc location=\"%s\" ! parsebin", clip)
      : g_strdup (
            "videotestsrc num-buffers=30 horizontal-speed=3 ! video/x-raw,format=I420 ! x264enc");
  GstElement *pipeline = pipeline_new (
      "%s ! h264parse ! nvh264dec name=decoder %s ! tee name=t ! queue ! cudasepattach name=a ! "
      "%s name=filter ! %s ! fakesink name=after t. ! queue ! cudadownload ! videoscale ! "
      "videoconvert name=finder ! video/x-raw,format=GRAY8,width=64,height=36 ! a.%s",
      source, after_decoder, jobs[job].filter, after_filter, jobs[job].side_pad);
  g_autoptr (GstElement) finder = gst_bin_get_by_name (GST_BIN (pipeline), "finder");
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter");

  gst_util_set_object_arg (G_OBJECT (filter), "backend", backend);
  gst_pad_add_probe (finder->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, find_box, NULL, NULL);
  pipeline_play (pipeline);
  return pipeline;
}

GST_START_TEST (test_frames_stay_on_the_device_from_nvdec_to_the_filter)
{
  g_autoptr (GstElement) gpu =
      play_from_nvdec (__i__, "cuda", "", "video/x-raw(memory:CUDAMemory)");
  g_autoptr (GstElement) cpu = play_from_nvdec (__i__, "cpu", "! video/x-raw", "video/x-raw");
  g_autoptr (GObject) decoders_context = get_cuda_context (gpu, "decoder");
  g_autoptr (GObject) filters_context = get_cuda_context (gpu, "filter");
  g_autoptr (GstBuffer) actual = last_frame (gpu, "after");
  g_autoptr (GstBuffer) expected = last_frame (cpu, "after");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (cpu), "after");
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (sink->sinkpads->data);
  g_autofree char *caps_text = gst_caps_to_string (caps);

  ck_assert_uint_gt (filter_count (gpu, "frames"), 0);
  assert_equals_uint64 (filter_count (gpu, "frames"), filter_count (cpu, "frames"));
  assert_equals_uint64 (filter_count (gpu, "host-transfers"), 0);
  fail_unless (filters_context == decoders_context);
  fail_unless (same_picture (caps_text, actual, expected));
  gst_element_set_state (gpu, GST_STATE_NULL);
  gst_element_set_state (cpu, GST_STATE_NULL);
}
GST_END_TEST

void
add_recipe_tests (TCase *tests)
{
  tcase_add_test (tests, test_frames_change_size_while_the_branch_holds_one_back);
  if (sep_test_has_elements ("pngdec"))
    tcase_add_loop_test (tests, test_png_is_a_fixed_mask_also_after_a_seek, 0, 2);
  if (sep_test_has_elements ("facedetect") && sep_test_has_elements ("jpegdec"))
    tcase_add_test (tests, test_face_found_on_a_small_copy_is_hidden_in_every_frame);
  if (!test_on_gpu ())
    return;
  tcase_add_test (tests, test_source_draws_on_the_pinned_pool_of_the_filter);
  if (sep_test_has_elements ("nvh264dec") &&
      (g_getenv ("CUDASEPCONV_TEST_CLIP") || sep_test_has_elements ("x264enc")))
    tcase_add_loop_test (
        tests, test_frames_stay_on_the_device_from_nvdec_to_the_filter, 0, G_N_ELEMENTS (jobs));
}
