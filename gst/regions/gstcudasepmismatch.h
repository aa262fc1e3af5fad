/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells why `roi-type` has matched nothing, from the detections that came instead. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define GST_CUDA_SEP_MAX_NAMED_LABELS 8

/* Starts zeroed. */
typedef struct {
  gboolean after_new_caps; /* it did match before them */
  gboolean unconfident; /* a detection failed only by its confidence */
  guint n_labels;
  GQuark labels[GST_CUDA_SEP_MAX_NAMED_LABELS]; /* the first that did not match */
} GstCudaSepMismatch;

void gst_cuda_sep_mismatch_note_label (GstCudaSepMismatch *mismatch, GQuark label);

/* Whether any detection has been noted. */
gboolean gst_cuda_sep_mismatch_has_detections (const GstCudaSepMismatch *mismatch);

/* Posts the warning. */
void gst_cuda_sep_mismatch_report (
    const GstCudaSepMismatch *mismatch, GstElement *element, const char *roi_type);

G_END_DECLS
