/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gives each frame the boxes that a boxes file has for its time. */
#pragma once

#include <gst/gst.h>

typedef struct Timeline Timeline;

Timeline *timeline_load (const char *path, GError **error);
/* Fits the rows to a clip. One that would hide nothing in it is a mistake, and an error. */
gboolean timeline_start (
    Timeline *timeline, int width, int height, GstClockTime duration, GError **error);
/* Adds ROI metas to a writable frame. Frames must come in order. */
void timeline_attach_boxes (Timeline *timeline, GstBuffer *frame);
/* After the last frame. A row that has not begun is an error. */
gboolean timeline_finish (const Timeline *timeline, GError **error);
void timeline_free (Timeline *timeline);
