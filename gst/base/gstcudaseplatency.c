/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/base/gstcudaseplatency.h"

/* One slow frame should not raise a live pipeline's latency for good. */
#define SMOOTHING_FRAMES 8
/* The first frames are slow with page faults. After this many the average has recovered. */
#define WARM_UP_FRAMES 64
/* Hysteresis: after the warm-up, the reported latency falls only after this many quick frames in a
 * row, and by at least this much, so that it does not oscillate as boxes come and go. It must fall
 * at last, because a latency that is too high starves a pipeline with short queues. */
#define RECOVERY_FRAMES 32
#define MIN_DECREASE (10 * GST_MSECOND)

gboolean
gst_cuda_sep_latency_add (GstCudaSepLatency *latency, GstClockTime elapsed)
{
  if (latency->n_frames++ == 0)
    latency->average = elapsed;
  latency->average = (latency->average * (SMOOTHING_FRAMES - 1) + elapsed) / SMOOTHING_FRAMES;

  const gboolean below_half = latency->average < latency->reported / 2;

  latency->n_below_half = below_half ? latency->n_below_half + 1 : 0;

  const gboolean falls = (below_half && latency->n_frames == WARM_UP_FRAMES) ||
      (latency->n_below_half >= RECOVERY_FRAMES &&
          latency->reported - latency->average >= MIN_DECREASE);

  if (latency->average <= latency->reported && !falls)
    return FALSE;
  latency->n_below_half = 0;
  /* The margin covers jitter, and keeps the changes few. */
  latency->reported = latency->average + latency->average / 4;
  return TRUE;
}
