/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The element message in which cudasepredact tells what it hides. */
#pragma once

#include "gst/regions/gstcudasepholder.h"

G_BEGIN_DECLS

/* `regions` are the frame's SepRegions: the fixed ones, and then one for each of the holder's. */
void gst_cuda_sep_post_hidden_boxes (GstElement *element, GstClockTime timestamp,
    gboolean whole_frame, const GArray *regions, const SepHolder *holder);

G_END_DECLS
