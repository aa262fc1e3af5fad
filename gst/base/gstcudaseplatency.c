/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudaseplatency.h"

/* One slow frame should not raise a live pipeline's latency for good. */
#define SMOOTHING_FRAMES 8
/* The first frames touch new memory and take many times as long. By now they are forgotten. */
#define WARM_UP_FRAMES 64
/* Later it falls only after this many quick frames in a row, and by at least this much, or it would
 * follow a detector's boxes down and up. Left high, it starves a pipeline with short queues. */
#define RECOVERY_FRAMES 32
#define LEAST_RECOVERY (10 * GST_MSECOND)

gboolean
gst_cuda_sep_latency_add (GstCudaSepLatency *latency, GstClockTime delay)
{
  if (latency->n_frames++ == 0)
    latency->typical = delay;
  latency->typical = (latency->typical * (SMOOTHING_FRAMES - 1) + delay) / SMOOTHING_FRAMES;

  const gboolean overstated = latency->typical < latency->declared / 2;

  latency->n_overstated = overstated ? latency->n_overstated + 1 : 0;

  const gboolean falls = (overstated && latency->n_frames == WARM_UP_FRAMES) ||
      (latency->n_overstated >= RECOVERY_FRAMES &&
          latency->declared - latency->typical >= LEAST_RECOVERY);

  if (latency->typical <= latency->declared && !falls)
    return FALSE;
  latency->n_overstated = 0;
  /* The margin covers jitter, and keeps the changes few. */
  latency->declared = latency->typical + latency->typical / 4;
  return TRUE;
}
