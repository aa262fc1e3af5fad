/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cudasepdetect on one picture, with the stand-in model. */
#include <math.h>

#include "gst/meta/gstcudasepmetas.h"
#include "tests/check/gst/inference/stage.h"
#include "tests/check/support/elements.h"

static GstBuffer *
detect (const char *properties, const Canvas *canvas)
{
  g_autofree char *caps = canvas_get_caps (canvas, "format=RGBx");
  g_autoptr (GstHarness) harness = detector_new (properties, caps);

  return play_one (harness, canvas_to_frame (canvas, NULL, 0));
}

GST_START_TEST (test_a_face_gets_a_box_and_the_frame_its_mark)
{
  const GstVideoInfo info = parse_info (STAGE_CAPS);
  g_autoptr (GstHarness) harness =
      stage_new ("cudasepdetect", write_face_model ((FaceModel){ .confidence = 0.8F }), STAGE_CAPS);
  g_autoptr (GstBuffer) input = face_frame (3, 100, 52, 0xff0000);
  g_autoptr (GstBuffer) output = play_one (harness, gst_buffer_ref (input));
  g_autoptr (GArray) faces = list_faces (output);
  const GstCudaSepDetection *face = (gconstpointer) faces->data;

  fail_unless_equals_int (faces->len, 1);
  fail_unless_equals_string (g_quark_to_string (face->label), "face");
  fail_unless (fabsf (face->confidence - 0.8F) < 0.001F && face->tracked);
  fail_unless (face->box.x == 94 && face->box.y == 46);
  fail_unless (face->box.width == BOX_SIDE && face->box.height == BOX_SIDE);
  fail_unless_equals_int (gst_cuda_sep_get_mark (output, &info), GST_CUDA_SEP_MARK_VALID);

  fail_unless (gst_buffer_peek_memory (output, 0) == gst_buffer_peek_memory (input, 0));
  fail_unless_equals_uint64 (GST_BUFFER_PTS (output), GST_BUFFER_PTS (input));
  fail_unless_equals_int (count_faces (input), 0);
  fail_unless_equals_uint64 (get_count (harness->element, "faces"), 1);
  fail_unless_equals_uint64 (get_count (harness->element, "model-runs"), 1);
  fail_unless (get_count (harness->element, "model-time") > 0);
}
GST_END_TEST

GST_START_TEST (test_a_dim_picture_is_brightened)
{
  g_auto (Canvas) canvas = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, 1, 0);

  canvas_add_face (&canvas, 100, 52, WHITE);
  for (int i = 0; i < 4 * STAGE_WIDTH * STAGE_HEIGHT; i++)
    canvas.pixels[i / 4][i % 4] /= 6;

  g_autoptr (GstBuffer) frame = detect ("", &canvas);

  fail_unless (find_track (frame, 100, 52));
}
GST_END_TEST

/* Faces 53 and 67 pixels apart fall on the tiles' seams in every way. */
GST_START_TEST (test_tiles_find_each_face_once)
{
  g_auto (Canvas) canvas = canvas_new (1501, 1103, 1, 0);
  g_autofree char *caps = canvas_get_caps (&canvas, "format=RGBx");
  g_autoptr (GstHarness) harness = stage_new (
      "cudasepdetect", write_face_model ((FaceModel){ .fixed_side = 256 * __i__ }), caps);
  const int n_columns = 27;
  const int n_faces = n_columns * 15;

  for (int i = 0; i < n_faces; i++)
    canvas_add_face (
        &canvas, i % n_columns * 53 + i / n_columns * 3, i / n_columns * 67 + i % n_columns, WHITE);

  g_autoptr (GstBuffer) frame = play_one (harness, canvas_to_frame (&canvas, NULL, 0));

  fail_unless_equals_int (count_faces (frame), n_faces);
  for (int i = 0; i < n_faces; i++)
    fail_unless (find_cover (frame, i % n_columns * 53 + i / n_columns * 3,
        i / n_columns * 67 + i % n_columns, FACE_SIDE, FACE_SIDE));
}
GST_END_TEST

/* The face is four times the model's size, so only the coarser scale sees it whole. */
GST_START_TEST (test_a_large_face_needs_more_confidence)
{
  static const struct {
    float confidence;
    const char *description;
    gboolean small, large;
  } cases[] = {
    { 0.2F, "cudasepdetect", FALSE, FALSE },
    { 0.3F, "cudasepdetect", TRUE, FALSE },
    { 0.6F, "cudasepdetect", TRUE, TRUE },
    { 0.3F, "cudasepdetect min-confidence=0.1", TRUE, TRUE },
    { 0.6F, "cudasepdetect min-confidence=0.7", FALSE, FALSE },
  };
  g_auto (Canvas) canvas = canvas_new (400, 320, 1, 0);
  g_autofree char *caps = canvas_get_caps (&canvas, "format=RGBx");

  canvas_add_face (&canvas, 30, 30, WHITE);
  canvas_fill (&canvas, (SepRegion){ 200, 40, 4 * FACE_SIDE, 4 * FACE_SIDE }, WHITE);
  canvas_fill (&canvas, (SepRegion){ 200, 40 + 4 * FACE_SIDE, 4 * FACE_SIDE, 4 * BODY_HEIGHT }, 0);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) harness = stage_new (cases[i].description,
        write_face_model ((FaceModel){ .confidence = cases[i].confidence }), caps);
    g_autoptr (GstBuffer) frame = play_one (harness, canvas_to_frame (&canvas, NULL, 0));

    fail_unless_equals_int (find_track (frame, 30, 30) != 0, cases[i].small);
    fail_unless_equals_int (
        find_cover (frame, 200, 40, 4 * FACE_SIDE, 4 * FACE_SIDE) != 0, cases[i].large);
  }
}
GST_END_TEST

GST_START_TEST (test_the_tag_or_rotations_find_a_turned_face)
{
  g_auto (Canvas) upright = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, 1, 0);

  canvas_add_face (&upright, 100, 52, WHITE);

  g_auto (Canvas) stored = canvas_store (&upright, __i__);
  const SepRegion box = region_store ((SepRegion){ 94, 46, BOX_SIDE, BOX_SIDE }, &upright, __i__);
  g_autofree char *caps = canvas_get_caps (&stored, "format=RGBx");
  g_autoptr (GstHarness) harness = detector_new ("", caps);

  push_orientation (harness, __i__);

  g_autoptr (GstBuffer) tagged = play_one (harness, canvas_to_frame (&stored, NULL, 0));
  g_autoptr (GstBuffer) untagged = detect ("", &stored);
  g_autoptr (GstBuffer) searched = detect ("rotations=true", &stored);

  fail_unless (count_faces (tagged) == 1 && find_cover (tagged, box.x, box.y, BOX_SIDE, BOX_SIDE));
  fail_unless_equals_int (count_faces (untagged), __i__ % 4 == 0);
  fail_unless (find_cover (searched, box.x, box.y, BOX_SIDE, BOX_SIDE));
}
GST_END_TEST

GST_START_TEST (test_a_tag_that_videoflip_has_applied_is_ignored)
{
  g_auto (Canvas) upright = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, 1, 0);

  canvas_add_face (&upright, 100, 52, WHITE);

  g_auto (Canvas) stored = canvas_store (&upright, __i__);
  g_autofree char *caps = canvas_get_caps (&stored, "format=RGBx");
  g_autofree char *line =
      g_strdup_printf ("videoflip video-direction=auto ! queue ! cudasepdetect model=\"%s\"",
          write_face_model ((FaceModel){ 0 }));
  g_autoptr (GstHarness) harness = gst_harness_new_parse (line);

  gst_harness_set_src_caps_str (harness, caps);
  push_orientation (harness, __i__);

  g_autoptr (GstBuffer) frame = filter_frame (harness, canvas_to_frame (&stored, NULL, 0));

  fail_unless (find_track (frame, 100, 52));
}
GST_END_TEST

/* A mirror or half a turn leaves a sideways picture sideways, so its tag still counts. Without a
 * turn in the tag, the flip is what sets the picture upright. */
GST_START_TEST (test_a_tag_counts_behind_a_videoflip_that_leaves_it_undone)
{
  static const struct {
    const char *directions;
    int stored, tag;
  } cases[] = { { "horiz", 1, 1 }, { "vert", 1, 1 }, { "180", 3, 3 }, { "horiz", 2, 2 },
    { "180", 2, 2 }, { "180", 2, 0 }, { "90r", 1, 1 },
    { "auto ! videoflip video-direction=horiz", 1, 1 } };
  g_auto (Canvas) upright = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, 1, 0);

  canvas_add_face (&upright, 100, 52, WHITE);
  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_auto (Canvas) stored = canvas_store (&upright, cases[i].stored);
    g_autofree char *caps = canvas_get_caps (&stored, "format=RGBx");
    g_autofree char *line =
        g_strdup_printf ("videoflip video-direction=%s ! cudasepdetect model=\"%s\"",
            cases[i].directions, write_face_model ((FaceModel){ 0 }));
    g_autoptr (GstHarness) harness = gst_harness_new_parse (line);

    gst_harness_set_src_caps_str (harness, caps);
    push_orientation (harness, cases[i].tag);

    g_autoptr (GstBuffer) frame = filter_frame (harness, canvas_to_frame (&stored, NULL, 0));

    fail_unless (count_faces (frame) == 1, "Case %u", i);
  }
}
GST_END_TEST

/* The face is elsewhere in each field, so the woven picture has only stripes. */
GST_START_TEST (test_a_face_is_covered_in_both_fields)
{
  g_auto (Canvas) canvas = canvas_new (STAGE_WIDTH, STAGE_HEIGHT, 1, 0);
  g_autoptr (GstHarness) harness = detector_new ("", STAGE_CAPS ",interlace-mode=interleaved");

  for (int y = 0; y < 2 * (FACE_SIDE + BODY_HEIGHT); y++)
    canvas_fill (&canvas, (SepRegion){ y % 2 ? 60 : 160, 40 + y, 2 * FACE_SIDE, 1 },
        y < 2 * FACE_SIDE ? WHITE : 0);

  g_autoptr (GstBuffer) frame = play_one (harness, canvas_to_frame (&canvas, NULL, 0));

  fail_unless (find_cover (frame, 60, 40, 2 * FACE_SIDE, 2 * FACE_SIDE));
  fail_unless (find_cover (frame, 160, 40, 2 * FACE_SIDE, 2 * FACE_SIDE));
}
GST_END_TEST

GST_START_TEST (test_the_smallest_and_thinnest_frames_pass)
{
  static const char *const sizes[] = { "width=1,height=1", "width=3000,height=1",
    "width=2,height=3000", "width=5,height=3,pixel-aspect-ratio=1000/1",
    "width=3,height=1,interlace-mode=interleaved", "width=3,height=3,interlace-mode=interleaved" };

  for (guint i = 0; i < 2 * G_N_ELEMENTS (sizes); i++) {
    g_autofree char *caps = g_strconcat ("video/x-raw,format=I420,", sizes[i / 2], NULL);
    g_autoptr (GstHarness) harness = i % 2
        ? detector_new ("rotations=true", caps)
        : stage_new ("cudasepsegment", write_person_model ((PersonModel){ 0 }), caps);

    push (harness, random_frame (caps, 1));
    push (harness, random_frame (caps, 2));
    drain (harness);
    fail_unless_equals_int (gst_harness_buffers_received (harness), 2);
  }
}
GST_END_TEST

void
add_finding_tests (TCase *tests)
{
  tcase_add_test (tests, test_a_face_gets_a_box_and_the_frame_its_mark);
  tcase_add_test (tests, test_a_dim_picture_is_brightened);
  tcase_add_loop_test (tests, test_tiles_find_each_face_once, 0, 2);
  tcase_add_test (tests, test_a_large_face_needs_more_confidence);
  tcase_add_loop_test (tests, test_the_tag_or_rotations_find_a_turned_face, 0, N_ORIENTATIONS);
  if (sep_test_has_elements ("videoflip")) {
    tcase_add_loop_test (
        tests, test_a_tag_that_videoflip_has_applied_is_ignored, 0, N_ORIENTATIONS);
    tcase_add_test (tests, test_a_tag_counts_behind_a_videoflip_that_leaves_it_undone);
  }
  tcase_add_test (tests, test_a_face_is_covered_in_both_fields);
  tcase_add_test (tests, test_the_smallest_and_thinnest_frames_pass);
}
