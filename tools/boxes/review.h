/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The contact sheet of --review. */
#pragma once

#include <gst/gst.h>

#include "tools/output.h"

typedef struct Review Review;

Review *review_new (void);
/* Keeps a small copy of a frame, and outlines the Rectangles of `found` and `lost` in it. */
void review_add (Review *review, GstSample *frame, const GArray *found, const GArray *lost);
gboolean review_write (Review *review, Output *output, GError **error);
void review_free (Review *review);
