/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Notices that something expected, such as a detection or a mask, never arrives. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Starts zeroed. */
typedef struct {
  gboolean started;
  GstClockTime start;
  gboolean arrived, expired;
} GstCudaSepWatchdog;

/* Both return TRUE when it is time to warn, which is once at most: when the frames have gone on for
 * long enough without it, or else when they end. */
gboolean gst_cuda_sep_watchdog_note_frame (
    GstCudaSepWatchdog *watchdog, GstClockTime time, gboolean arrived);
gboolean gst_cuda_sep_watchdog_note_end (GstCudaSepWatchdog *watchdog);

G_END_DECLS
