/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The latency that an element reports: it rises with the processing time, and falls with
 * hysteresis. */
#pragma once

#include <gst/gst.h>

/* Starts zeroed. */
typedef struct {
  guint64 n_frames;
  GstClockTime average; /* a moving average of their processing times */
  guint64 n_below_half; /* frames in a row, with that average under half of what is reported */
  GstClockTime reported;
} GstCudaSepLatency;

/* Adds one frame's processing time. Returns whether the reported latency has changed. */
gboolean gst_cuda_sep_latency_add (GstCudaSepLatency *latency, GstClockTime elapsed);
