/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The real models, on the manual's portrait. */
#include "tests/check/gst/inference/stage.h"
#include "tests/check/support/elements.h"

#define SIDE 256
/* The eyes, the nose and the mouth. */
static const SepRegion features = { 96, 44, 34, 36 };

/* The first panel of the manual's picture, scaled. */
static Canvas
load_portrait (int side)
{
  g_autofree char *line =
      g_strdup_printf ("filesrc location=\"%s\" ! jpegdec ! videocrop right=-1 bottom=-1 ! "
                       "video/x-raw,width=%d,height=%d ! videoscale ! videoconvert ! "
                       "video/x-raw,format=RGBx,width=%d,height=%d ! fakesink name=filter",
          PORTRAIT, SIDE, SIDE, side, side);
  g_autoptr (GstElement) pipeline = pipeline_new ("%s", line);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "filter");
  g_autoptr (GstSample) sample = NULL;
  const Canvas canvas = canvas_new (side, side, 0, 0);

  pipeline_play (pipeline);
  g_object_get (sink, "last-sample", &sample, NULL);
  gst_buffer_extract (gst_sample_get_buffer (sample), 0, canvas.pixels, 4 * side * side);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return canvas;
}

static GstBuffer *
run (const char *description, const char *caps, GstBuffer *frame, int orientation)
{
  g_autoptr (GstHarness) harness = stage_new (description, NULL, caps);

  push_orientation (harness, orientation);
  return play_one (harness, frame);
}

/* Consumes the frame. Its one sure face covers `inner`, and is at most twice as wide and high. */
static void
assert_face (GstBuffer *frame, SepRegion inner, const char *context)
{
  g_autoptr (GArray) faces = list_faces (frame);
  guint n_sure = 0;

  for (guint i = 0; i < faces->len; i++) {
    const GstCudaSepDetection *face = &g_array_index (faces, GstCudaSepDetection, i);

    if (face->confidence > 0.7F) {
      fail_unless (face->box.width <= 2 * inner.width && face->box.height <= 2 * inner.height);
      n_sure++;
    }
  }
  fail_unless (n_sure == 1 && find_cover (frame, inner.x, inner.y, inner.width, inner.height),
      "%s: %u sure faces", context, n_sure);
  gst_buffer_unref (frame);
}

GST_START_TEST (test_the_face_is_found_in_every_kind_of_video)
{
  static const char *const kinds[] = {
    "video/x-raw,format=BGR,width=256,height=256",
    "video/x-raw,format=GRAY8,width=256,height=256",
    "video/x-raw,format=YUY2,width=254,height=255",
    "video/x-raw,format=NV12,width=256,height=256,colorimetry=(string)1:4:7:1",
    "video/x-raw,format=I420,width=128,height=256,pixel-aspect-ratio=2/1",
    "video/x-raw,format=I420,width=256,height=256,interlace-mode=interleaved",
    "video/x-raw(format:Interlaced),format=I420,width=256,height=256,interlace-mode=alternate",
    "video/x-raw,format=P010_10LE,width=256,height=256,colorimetry=bt2100-pq",
    "video/x-raw,format=I420_10LE,width=256,height=256,colorimetry=bt2100-hlg",
  };
  g_auto (Canvas) portrait = load_portrait (SIDE);

  for (guint i = 0; i < G_N_ELEMENTS (kinds); i++) {
    const int width = parse_info (kinds[i]).width;
    GstBuffer *frame = strstr (kinds[i], "bt2100") ? canvas_to_hdr_frame (&portrait, kinds[i])
                                                   : canvas_to_frame (&portrait, kinds[i], 0);

    assert_face (run ("cudasepdetect", kinds[i], frame, 0),
        (SepRegion){
            features.x * width / SIDE, features.y, features.width * width / SIDE, features.height },
        kinds[i]);
  }
}
GST_END_TEST

GST_START_TEST (test_a_tagged_picture_gives_the_upright_faces_and_mask)
{
  g_auto (Canvas) portrait = load_portrait (SIDE);
  g_auto (Canvas) stored = canvas_store (&portrait, __i__);
  g_autofree char *caps = canvas_get_caps (&stored, "format=RGBx");
  g_autoptr (GstBuffer) masked =
      run ("cudasepsegment", caps, canvas_to_frame (&stored, NULL, 0), __i__);
  const SepRegion person = region_store ((SepRegion){ 112, 64, 1, 1 }, &portrait, __i__);
  const SepRegion flag = region_store ((SepRegion){ 20, 30, 1, 1 }, &portrait, __i__);

  assert_face (run ("cudasepdetect", caps, canvas_to_frame (&stored, NULL, 0), __i__),
      region_store (features, &portrait, __i__), "tagged");
  fail_unless (get_mask_level (masked, (double) person.x / SIDE, (double) person.y / SIDE) == 255);
  fail_unless (get_mask_level (masked, (double) flag.x / SIDE, (double) flag.y / SIDE) == 0);
}
GST_END_TEST

GST_START_TEST (test_a_face_across_tiles_is_found_whole)
{
  const int scale = 6;
  g_auto (Canvas) portrait = load_portrait (scale * SIDE);
  g_autofree char *caps = canvas_get_caps (&portrait, "format=RGBx");
  g_autoptr (GstBuffer) frame =
      run ("cudasepdetect", caps, canvas_to_frame (&portrait, NULL, 0), 0);

  fail_unless (find_cover (frame, scale * features.x, scale * features.y, scale * features.width,
      scale * features.height));
}
GST_END_TEST

GST_START_TEST (test_redaction_hides_the_face_and_little_else)
{
  g_auto (Canvas) portrait = load_portrait (SIDE);
  g_autofree char *caps = canvas_get_caps (&portrait, "format=RGBx");
  g_autoptr (GstHarness) harness = gst_harness_new_parse (
      "cudasepdetect ! cudasepredact backend=cpu style=solid color=0xff00ff");
  int n_hidden = 0;

  gst_harness_set_src_caps_str (harness, caps);

  g_autoptr (GstBuffer) frame = filter_frame (harness, canvas_to_frame (&portrait, NULL, 0));

  for (int i = 0; i < SIDE * SIDE; i++) {
    const gboolean hidden = gst_buffer_memcmp (frame, 4 * i, "\xff\x00\xff", 3) == 0;
    const gint64 x = i % SIDE - features.x;
    const gint64 y = i / SIDE - features.y;

    if (!hidden && x >= 0 && y >= 0 && x < features.width && y < features.height)
      fail ("Pixel %d of the face shows", i);
    n_hidden += hidden;
  }
  fail_unless (n_hidden < SIDE * SIDE / 8);
}
GST_END_TEST

void
add_real_model_tests (TCase *tests)
{
  if (!sep_test_has_elements ("jpegdec ! videocrop"))
    exit (77);
  tcase_add_test (tests, test_the_face_is_found_in_every_kind_of_video);
  tcase_add_loop_test (
      tests, test_a_tagged_picture_gives_the_upright_faces_and_mask, 0, N_ORIENTATIONS);
  tcase_add_test (tests, test_a_face_across_tiles_is_found_whole);
  tcase_add_test (tests, test_redaction_hides_the_face_and_little_else);
}
