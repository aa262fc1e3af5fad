/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* cudasepdetect and cudasepsegment between two elements that keep the frames on the GPU. */
#include "tests/check/gst/inference/stage.h"

#define N_FRAMES 12

static const char *const formats[] = { "NV12", "I420", "P010_10LE", "BGRA" };

static GstHarness *
make_line (const char *memory, const char *caps)
{
  g_autofree char *line = g_strdup_printf (
      "cudasepconv backend=cuda sigma=0.3 ! %s ! cudasepdetect model=\"%s\" interval=3 ! "
      "cudasepsegment model=\"%s\" ! %s ! cudasepredact backend=cuda ! %s ! "
      "cudasepconv backend=cuda mask=true area=outside sigma=5 ! capsfilter caps=video/x-raw",
      memory, write_face_model ((FaceModel){ 0 }), write_person_model ((PersonModel){ 0 }), memory,
      memory);
  GstHarness *harness = gst_harness_new_parse (line);

  gst_harness_set_live (harness, FALSE);
  gst_harness_set_src_caps_str (harness, caps);
  return harness;
}

GST_START_TEST (test_device_memory_gives_what_system_memory_gives)
{
  g_autofree char *caps =
      g_strdup_printf ("video/x-raw,format=%s,width=322,height=192,framerate=25/1", formats[__i__]);
  g_autoptr (GstHarness) device = make_line ("video/x-raw(memory:CUDAMemory)", caps);
  g_autoptr (GstHarness) host = make_line ("video/x-raw", caps);

  for (int i = 0; i < N_FRAMES; i++) {
    g_auto (Canvas) canvas = canvas_new (322, 192, 1, 0);

    canvas_add_face (&canvas, 20 + 8 * i, 52, WHITE);
    canvas_fill (&canvas, (SepRegion){ 200, 60 + 4 * i, 80, 132 }, 0xa04040);
    push (device, canvas_to_frame (&canvas, caps, i));
    push (host, canvas_to_frame (&canvas, caps, i));
  }
  drain (device);
  drain (host);

  for (int i = 0; i < N_FRAMES; i++) {
    g_autoptr (GstBuffer) actual = gst_harness_pull (device);
    g_autoptr (GstBuffer) expected = gst_harness_pull (host);

    fail_unless (find_track (actual, 20 + 8 * i, 52));
    fail_unless_equals_int (get_mask_level (actual, 0.75, 0.9), 255);
    fail_unless (same_picture (caps, actual, expected));
  }

  g_autoptr (GstElement) redact = gst_harness_find_element (device, "cudasepredact");

  fail_unless_equals_uint64 (get_count (redact, "host-transfers"), 0);
}
GST_END_TEST

void
add_device_tests (TCase *tests)
{
  tcase_add_loop_test (
      tests, test_device_memory_gives_what_system_memory_gives, 0, G_N_ELEMENTS (formats));
}
