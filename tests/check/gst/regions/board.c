/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/gst/regions/board.h"

/* Not quite black, so that solid black changes every pixel too. */
#define DARK 10
#define LIGHT 245

static guint8
level_at (int x, int y)
{
  return (x + y) % 2 ? LIGHT : DARK;
}

GstBuffer *
board_new (const char *caps, GstClockTime time)
{
  const GstVideoInfo info = parse_info (caps);
  guint8 *pixels = g_malloc0 (info.size);
  GstBuffer *board = gst_buffer_new_wrapped (pixels, info.size);

  for (int y = 0; y < info.height; y++)
    for (int x = 0; x < info.width; x++)
      pixels[y * info.stride[0] + x] = level_at (x, y);
  GST_BUFFER_PTS (board) = time;
  return board;
}

GstBuffer *
with_box (GstBuffer *buffer, const char *label, Box box)
{
  gst_buffer_add_video_region_of_interest_meta (buffer, label, box.x, box.y, box.width, box.height);
  return buffer;
}

GstBuffer *
with_described_box (GstBuffer *buffer, Box box, const char *parameter)
{
  gst_video_region_of_interest_meta_add_param (gst_buffer_add_video_region_of_interest_meta (buffer,
                                                   "face", box.x, box.y, box.width, box.height),
      gst_structure_new_from_string (parameter));
  return buffer;
}

gboolean
box_contains (Box box, int x, int y)
{
  return x >= box.x && x < (gint64) box.x + box.width && y >= box.y &&
      y < (gint64) box.y + box.height;
}

void
assert_hidden_in (const char *caps, GstBuffer *output, const Box *boxes, guint n_boxes)
{
  GstVideoInfo info = parse_info (caps);
  GstVideoFrame frame;

  fail_unless (output && gst_video_frame_map (&frame, &info, output, GST_MAP_READ));
  for (int y = 0; y < info.height; y++) {
    const guint8 *row = (const guint8 *) frame.data[0] + y * frame.info.stride[0];

    for (int x = 0; x < info.width; x++) {
      const int change = ABS (row[x] - level_at (x, y));
      gboolean boxed = FALSE;

      for (guint i = 0; i < n_boxes; i++)
        boxed |= box_contains (boxes[i], x, y);
      if (boxed ? change < LEAST_CHANGE : change > 0)
        fail ("Pixel %d,%d at %" GST_TIME_FORMAT " should be %s", x, y,
            GST_TIME_ARGS (GST_BUFFER_PTS (output)), boxed ? "hidden" : "as it was");
    }
  }
  gst_video_frame_unmap (&frame);
  gst_buffer_unref (output);
}
