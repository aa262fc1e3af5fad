/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepwatchdog.h"

#define TIMEOUT (10 * GST_SECOND)

gboolean
gst_cuda_sep_watchdog_note_frame (GstCudaSepWatchdog *watchdog, GstClockTime time, gboolean arrived)
{
  if (!watchdog->started)
    watchdog->start = time;
  watchdog->started = TRUE;
  watchdog->arrived |= arrived;
  return time - watchdog->start >= TIMEOUT && gst_cuda_sep_watchdog_note_end (watchdog);
}

gboolean
gst_cuda_sep_watchdog_note_end (GstCudaSepWatchdog *watchdog)
{
  const gboolean due = watchdog->started && !watchdog->arrived && !watchdog->expired;

  watchdog->expired |= due;
  return due;
}
