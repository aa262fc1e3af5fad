/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Adding metas to a frame that others share, as after a tee. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Takes the frame, and returns it or a writable buffer with the same memory and metas.
 *
 * gst_buffer_make_writable () would copy memory that is flagged NO_SHARE, and would return the
 * frame to its pool in use, which costs a new device or pinned allocation for every frame. */
GstBuffer *gst_cuda_sep_make_metas_writable (GstBuffer *frame);

G_END_DECLS
