/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties `regions` and `roi-type`, which cudasepconv and cudasepredact share. A selector
 * turns them into each frame's boxes, and warns on the bus where they come to nothing. It takes its
 * element's object lock by itself. */
#pragma once

#include "gst/base/gstcudasepbase.h"
#include "gst/regions/gstcudasepholder.h"
#include "gst/regions/gstcudasepvalues.h"

G_BEGIN_DECLS

typedef struct GstCudaSepSelector GstCudaSepSelector;

/* The selector must not outlive the element. `default_roi_type` may be NULL. */
GstCudaSepSelector *gst_cuda_sep_selector_new (GstElement *element, const char *default_roi_type);
void gst_cuda_sep_selector_free (GstCudaSepSelector *selector);

GParamSpec *gst_cuda_sep_selector_make_regions_spec (void);
GParamSpec *gst_cuda_sep_selector_make_roi_type_spec (const char *default_roi_type);

/* Both return FALSE for any other property. The warning about a refused value may wait for
 * gst_cuda_sep_selector_start (). */
gboolean gst_cuda_sep_selector_set_property (
    GstCudaSepSelector *selector, const GValue *value, const GParamSpec *property);
gboolean gst_cuda_sep_selector_get_property (
    GstCudaSepSelector *selector, GValue *value, const GParamSpec *property);

/* The rest is for the streaming thread. */

typedef struct {
  SepDetectedFrame detected; /* the detections that match */
  GArray *regions; /* SepRegion: the fixed boxes in pixels. The caller may change the array. */
  gboolean has_selection; /* `regions` or `roi-type` is set */
  gboolean unknown; /* `regions` was refused, or the frame's detections did not arrive */
} GstCudaSepSelection;

/* Takes the stream's next frame. The result lasts until the next call. */
GstCudaSepSelection gst_cuda_sep_selector_select (
    GstCudaSepSelector *selector, const GstCudaSepInput *input, double min_confidence);

gboolean gst_cuda_sep_selector_takes_all_labels (GstCudaSepSelector *selector);

/* Also posts the element's warnings about refused values. */
void gst_cuda_sep_selector_start (GstCudaSepSelector *selector);
/* Give it every event of the sink pad. */
void gst_cuda_sep_selector_watch_event (GstCudaSepSelector *selector, GstEvent *event);
void gst_cuda_sep_selector_flush (GstCudaSepSelector *selector);
void gst_cuda_sep_selector_eos (GstCudaSepSelector *selector);

G_END_DECLS
