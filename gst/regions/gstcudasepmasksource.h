/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Maps each frame's mask for a filter with `mask=true`, and warns of missing and unusable ones. */
#pragma once

#include "gst/meta/gstcudasepmetas.h"
#include "gst/regions/gstcudasepwatchdog.h"

G_BEGIN_DECLS

/* At each start, set the first two fields and zero the rest. */
typedef struct {
  GstElement *element;
  gboolean for_hiding; /* a mask that was made for another frame counts as none */

  /*< private >*/
  GstCudaSepWatchdog watchdog;
  gboolean reported_unusable, reported_gap;
} GstCudaSepMaskSource;

/* FALSE if the frame has no usable mask, and must be filtered whole. `time` is a SepClock's. */
gboolean gst_cuda_sep_mask_source_map (GstCudaSepMaskSource *source, GstBuffer *frame,
    GstClockTime time, GstCudaSepMappedMask *mapped);

void gst_cuda_sep_mask_source_eos (GstCudaSepMaskSource *source);

G_END_DECLS
