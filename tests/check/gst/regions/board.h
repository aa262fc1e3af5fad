/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames of black and white pixels in turn. Any filtering makes them gray, so the output shows
 * exactly which pixels were hidden. */
#pragma once

#include "tests/check/gst/fixture.h"

#define BOARD_CAPS_WITHOUT_RATE "video/x-raw,format=GRAY8,width=64,height=48"
#define BOARD_CAPS BOARD_CAPS_WITHOUT_RATE ",framerate=25/1"
/* In levels, for a pixel to count as hidden. */
#define LEAST_CHANGE 10

typedef struct {
  int x, y, width, height;
} Box;

#define NO_BOX ((Box){ 0 })
#define EVERYWHERE ((Box){ 0, 0, G_MAXINT, G_MAXINT })

void add_timing_tests (TCase *tests);
void add_mask_tests (TCase *tests);
void add_matching_tests (TCase *tests);
void add_neighbour_tests (TCase *tests);
void add_remnant_tests (TCase *tests);
void add_style_tests (TCase *tests);

/* For GRAY8 caps. */
GstBuffer *board_new (const char *caps, GstClockTime time);
/* Adds an ROI meta, and returns the buffer. */
GstBuffer *with_box (GstBuffer *buffer, const char *label, Box box);
/* The same for a face with a parameter, such as "detection,track-id=1". */
GstBuffer *with_described_box (GstBuffer *buffer, Box box, const char *parameter);
gboolean box_contains (Box box, int x, int y);

/* Consumes a filtered board, which must have changed in these boxes and nowhere else. */
void assert_hidden_in (const char *caps, GstBuffer *output, const Box *boxes, guint n_boxes);
/* Filters a board of BOARD_CAPS, and checks it against the boxes that follow. */
#define assert_hides(harness, input, ...) \
  assert_hidden_in (BOARD_CAPS, filter_frame ((harness), (input)), (Box[]){ __VA_ARGS__ }, \
      sizeof ((Box[]){ __VA_ARGS__ }) / sizeof (Box))
