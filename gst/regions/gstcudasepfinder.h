/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties `regions` and `roi-type`, which cudasepconv and cudasepredact share. A finder
 * turns them into each frame's boxes, and warns on the bus where they come to nothing. It takes its
 * element's object lock by itself. */
#pragma once

#include "gst/base/gstcudasepbase.h"
#include "gst/regions/gstcudasepholder.h"
#include "gst/regions/gstcudasepvalues.h"

G_BEGIN_DECLS

typedef struct GstCudaSepFinder GstCudaSepFinder;

/* The finder must not outlive the element. `default_roi_type` may be NULL. */
GstCudaSepFinder *gst_cuda_sep_finder_new (GstElement *element, const char *default_roi_type);
void gst_cuda_sep_finder_free (GstCudaSepFinder *finder);

GParamSpec *gst_cuda_sep_finder_make_regions_spec (void);
GParamSpec *gst_cuda_sep_finder_make_roi_type_spec (const char *default_roi_type);

/* Both return FALSE for any other property. The warning about a refused value may wait for
 * gst_cuda_sep_finder_start (). */
gboolean gst_cuda_sep_finder_set_property (
    GstCudaSepFinder *finder, const GValue *value, const GParamSpec *property);
gboolean gst_cuda_sep_finder_get_property (
    GstCudaSepFinder *finder, GValue *value, const GParamSpec *property);

/* The rest is for the streaming thread. */

typedef struct {
  SepDetectedFrame detected; /* the detections that match */
  GArray *regions; /* SepRegion: the fixed boxes in pixels. The caller may change the array. */
  gboolean selective; /* `regions` or `roi-type` is set */
  gboolean unknown; /* `regions` was refused, or the frame's detections did not arrive */
} GstCudaSepFinding;

/* Takes the stream's next frame. The result lasts until the next call. */
GstCudaSepFinding gst_cuda_sep_finder_search (
    GstCudaSepFinder *finder, const GstCudaSepInput *input, double min_confidence);

gboolean gst_cuda_sep_finder_takes_all_labels (GstCudaSepFinder *finder);

/* Also posts the element's warnings about refused values. */
void gst_cuda_sep_finder_start (GstCudaSepFinder *finder);
/* Give it every event of the sink pad. */
void gst_cuda_sep_finder_watch_event (GstCudaSepFinder *finder, GstEvent *event);
void gst_cuda_sep_finder_flush (GstCudaSepFinder *finder);
void gst_cuda_sep_finder_end_stream (GstCudaSepFinder *finder);

G_END_DECLS
