/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What cudasepredact hides by a mask. */
#include "gst/meta/gstcudasepmetas.h"
#include "tests/check/gst/regions/board.h"

#define WIDTH 64
#define HEIGHT 48

static const char *const styles[] = { "blur", "pixelate", "solid" };
static const Box zone = { 8, 6, 30, 20 };
static const Box face = { 30, 22, 12, 12 };

/* It has `level` in the box, and is black around it. The width is a multiple of 4. */
static GstBuffer *
mask_new (int width, int height, Box box, guint8 level)
{
  const gsize size = (gsize) width * height;
  guint8 *pixels = g_malloc (size);
  GstBuffer *mask = gst_buffer_new_wrapped (pixels, size);

  for (int i = 0; i < width * height; i++)
    pixels[i] = box_contains (box, i % width, i / width) ? level : 0;
  gst_buffer_add_video_meta (mask, 0, GST_VIDEO_FORMAT_GRAY8, width, height);
  return mask;
}

/* Takes the mask. */
static GstBuffer *
masked_board (GstBuffer *mask)
{
  GstBuffer *board = board_new (BOARD_CAPS, 0);

  gst_cuda_sep_mask_attach (board, mask);
  gst_buffer_unref (mask);
  return board;
}

static GstHarness *
redact_new (const char *settings, const char *style)
{
  g_autofree char *description =
      g_strdup_printf ("cudasepredact margin=0 hold=0 %s style=%s", settings, style);

  return harness_new (description, BOARD_CAPS);
}

GST_START_TEST (a_mask_above_an_eighth_hides_as_white_does)
{
  g_autoptr (GstHarness) harness = redact_new ("mask=true", styles[__i__]);
  g_autoptr (GstBuffer) white =
      filter_frame (harness, masked_board (mask_new (WIDTH, HEIGHT, zone, 255)));
  g_autoptr (GstBuffer) faint =
      filter_frame (harness, masked_board (mask_new (WIDTH, HEIGHT, zone, 32)));

  fail_unless (same_picture (BOARD_CAPS, white, faint));
  assert_hidden_in (BOARD_CAPS, gst_buffer_ref (faint), &zone, 1);
  assert_hides (harness, masked_board (mask_new (WIDTH, HEIGHT, zone, 31)), NO_BOX);
  assert_hides (harness,
      with_box (masked_board (mask_new (WIDTH, HEIGHT, zone, 255)), "face", face), zone, face);
  assert_no_message (harness->element);
}
GST_END_TEST

/* The mask's second column is centred on x = 24 and the third on 40, so it is 1/8 at 38. */
GST_START_TEST (a_small_mask_is_stretched_before_it_is_judged)
{
  g_autoptr (GstHarness) harness = redact_new ("mask=true", styles[__i__]);

  assert_hides (
      harness, masked_board (mask_new (4, 1, (Box){ 0, 0, 2, 1 }, 255)), { 0, 0, 38, HEIGHT });
}
GST_END_TEST

GST_START_TEST (the_mask_is_hidden_as_strongly_as_a_whole_frame)
{
  g_autoptr (GstHarness) harness = redact_new ("mask=true strength=0.5", styles[__i__]);
  g_autoptr (GstBuffer) bare = random_frame (BOARD_CAPS, 1);
  g_autoptr (GstBuffer) mask = mask_new (4, 4, EVERYWHERE, 255);
  GstBuffer *masked = with_box (gst_buffer_copy (bare), "face", face);
  g_autofree char *one_box =
      g_strconcat ("cudasepredact regions=<<0,0,1,1>> strength=0.5 style=", styles[__i__], NULL);
  g_autoptr (GstBuffer) expected = expected_output (one_box, BOARD_CAPS, bare);

  gst_cuda_sep_mask_attach (masked, mask);

  g_autoptr (GstBuffer) output = filter_frame (harness, masked);

  fail_unless (same_picture (BOARD_CAPS, output, expected));
}
GST_END_TEST

GST_START_TEST (a_frame_without_a_mask_of_its_own_is_hidden_whole)
{
  g_autoptr (GstHarness) harness = redact_new ("mask=true", "blur");
  g_autoptr (GstBuffer) mask = mask_new (WIDTH, HEIGHT, zone, 255);
  GstBuffer *borrowing = board_new (BOARD_CAPS, 0);

  gst_cuda_sep_mask_attach_borrowed (borrowing, mask, NULL);
  assert_hides (harness, masked_board (gst_buffer_ref (mask)), zone);
  assert_hides (harness, borrowing, EVERYWHERE);
  assert_hides (harness, board_new (BOARD_CAPS, 0), EVERYWHERE);
  assert_hides (harness, masked_board (gst_buffer_ref (mask)), zone);
  assert_one_message (harness->element, GST_MESSAGE_WARNING, "Some frames have no mask");

  g_object_set (harness->element, "mask", FALSE, NULL);
  assert_hides (harness, masked_board (gst_buffer_ref (mask)), NO_BOX);
}
GST_END_TEST

void
add_mask_tests (TCase *tests)
{
  const int n_styles = G_N_ELEMENTS (styles);

  tcase_add_loop_test (tests, a_mask_above_an_eighth_hides_as_white_does, 0, n_styles);
  tcase_add_loop_test (tests, a_small_mask_is_stretched_before_it_is_judged, 0, n_styles);
  tcase_add_loop_test (tests, the_mask_is_hidden_as_strongly_as_a_whole_frame, 0, n_styles);
  tcase_add_test (tests, a_frame_without_a_mask_of_its_own_is_hidden_whole);
}
