/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Notices that something awaited never comes. For `roi-type`, tells why from what came instead. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_CUDA_SEP_MAX_NAMED_LABELS 8

/* Starts zeroed. */
typedef struct {
  gboolean settled; /* something has matched, or the silence is reported */
  gboolean started;
  GstClockTime start;
  gboolean unconfident; /* a detection failed only by its confidence */
  guint n_labels;
  GQuark labels[GST_CUDA_SEP_MAX_NAMED_LABELS]; /* the first that did not match */
} GstCudaSepSilence;

void gst_cuda_sep_silence_note_other_label (GstCudaSepSilence *silence, GQuark label);

/* Notes a frame without a match. Returns whether it has been long enough to report. */
gboolean gst_cuda_sep_silence_note_frame (GstCudaSepSilence *silence, GstClockTime time);

/* Posts the warning, unless the matter is settled or no frame was noted. */
void gst_cuda_sep_silence_report (
    GstCudaSepSilence *silence, GstElement *element, const char *roi_type);

G_END_DECLS
