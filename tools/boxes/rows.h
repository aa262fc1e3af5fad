/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads the boxes file, version 1. docs/boxes-file.md defines it. */
#pragma once

#include "tools/values.h"

#define ROWS_HEADER "start,end,x,y,width,height,id,label"

typedef struct {
  guint line;
  GstClockTime start, end; /* both inclusive; GST_CLOCK_TIME_NONE is the clip's end */
  Region region;
  GQuark id, label; /* 0 for none */
} Row;

/* An array of Row, or NULL with an error that names the line. */
GArray *rows_load (const char *path, GError **error);
