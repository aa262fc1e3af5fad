/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "gst/meta/gstcudasepdetections.h"
#include "gst/meta/gstcudasepgeometry.h"

G_BEGIN_DECLS

/* Matches the GstCudaSepDetections of two pictures one to one, by track and then by distance within
 * each label. Attaches the rectangle around each pair to a writable frame, and that from each other
 * box to an edge nearby. */
void gst_cuda_sep_attach_paths (GstBuffer *frame, SepSize picture, GArray *earlier, GArray *later);

G_END_DECLS
