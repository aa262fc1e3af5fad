/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The latency that an element declares: it rises with the frames' delays, and falls reluctantly. */
#pragma once

#include <gst/gst.h>

/* Starts zeroed. */
typedef struct {
  guint64 n_frames;
  GstClockTime typical; /* a moving average of their delays */
  guint64 n_overstated; /* frames in a row, with that average under half of what is declared */
  GstClockTime declared;
} GstCudaSepLatency;

/* Notes one frame's delay. Returns whether the declared latency has changed. */
gboolean gst_cuda_sep_latency_add (GstCudaSepLatency *latency, GstClockTime delay);
