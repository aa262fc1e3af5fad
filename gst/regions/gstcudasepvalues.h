/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The list-valued properties of the elements, between GValues and arrays that never change.
 * An empty list is NULL. Numbers may be of any type, also fractions and numeric strings. */
#pragma once

#include <gst/gst.h>

#include "gst/meta/gstcudasepgeometry.h"

G_BEGIN_DECLS

/* Makes `*list` a new reference to `other`. Either may be NULL. */
void gst_cuda_sep_array_replace (GArray **list, GArray *other);

/* Doubles. On failure the error names the offending value. */
GArray *gst_cuda_sep_taps_from_value (const GValue *value, GError **error);
void gst_cuda_sep_taps_to_value (const GArray *taps, GValue *value);

typedef struct {
  SepFractionalRegion box;
  gboolean in_fractions; /* of the frame; otherwise in pixels */
} GstCudaSepFixedBox;

/* GstCudaSepFixedBoxes. Those in pixels read back rounded outward. */
GArray *gst_cuda_sep_regions_from_value (const GValue *value, GError **error);
void gst_cuda_sep_regions_to_value (const GArray *regions, GValue *value);

G_END_DECLS
