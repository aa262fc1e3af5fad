/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Notices that something awaited, such as a detection or a mask, never comes. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Starts zeroed. */
typedef struct {
  gboolean settled; /* it has come, or the silence is reported */
  gboolean started;
  GstClockTime start;
} GstCudaSepSilence;

/* Both return TRUE when the silence should be reported, which is once at most: when the frames have
 * gone on for long enough, or else when they end. */
gboolean gst_cuda_sep_silence_note_frame (
    GstCudaSepSilence *silence, GstClockTime time, gboolean has_come);
gboolean gst_cuda_sep_silence_note_end (GstCudaSepSilence *silence);

G_END_DECLS
