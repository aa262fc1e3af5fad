/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The list-valued properties of cudasepconv, between GValues and arrays that never change.
 * An empty list is NULL. Numbers may be of any type, also fractions and numeric strings. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Doubles. On failure the error names the offending value. */
GArray *gst_cuda_sep_taps_from_value (const GValue *value, GError **error);
void gst_cuda_sep_taps_to_value (const GArray *taps, GValue *value);

/* SepRegions, rounded outward. */
GArray *gst_cuda_sep_regions_from_value (const GValue *value, GError **error);
void gst_cuda_sep_regions_to_value (const GArray *regions, GValue *value);

/* The types in a comma-separated list, as an array that gst_cuda_sep_roi_types_match () reads. */
GArray *gst_cuda_sep_roi_types_from_string (const char *text);
gboolean gst_cuda_sep_roi_types_match (const GArray *types, GQuark type);

G_END_DECLS
