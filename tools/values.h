/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Numbers, times and boxes as people type them, in options and in the boxes file. */
#pragma once

#include <gst/gst.h>

typedef struct {
  int x, y, width, height;
} Rectangle;

/* x, y, width and height, each in pixels or in percent of the picture. */
typedef struct {
  double values[4];
  gboolean in_percent[4];
} Region;

/* These take the whole text, with a point as the decimal mark in every locale. */
gboolean parse_number (const char *text, double *number);
/* Seconds, m:ss or h:mm:ss, each with any decimals. */
gboolean parse_time (const char *text, GstClockTime *time);
/* Sets one of a region's four values. Sizes must be above 0. */
gboolean region_parse_value (Region *region, int index, const char *text);

/* Whether it looks like fractions of the picture, which as pixels would hide nothing. */
gboolean region_is_fractions (const Region *region);
/* Rounds outward. */
Rectangle region_to_pixels (const Region *region, int width, int height);
gboolean rectangle_touches_picture (Rectangle rectangle, int width, int height);

/* Whether a list with spaces between its words has this one, in any case. */
gboolean has_word (const char *list, const char *word);
/* What follows the last dot of a file's name, or "". */
const char *get_ending (const char *path);
