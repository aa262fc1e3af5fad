/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What `redact` hid, frame by frame: for the boxes file, the contact sheet and the summary. */
#pragma once

#include <gst/gst.h>

#include "tools/output.h"

typedef struct Record Record;

/* Rows go to `boxes_file`, if that is not NULL, as soon as they end. */
Record *record_new (FILE *boxes_file, gboolean makes_review);
/* `hidden` is cudasepredact's message about the frame in `result`. */
void record_add_frame (Record *record, const GstStructure *hidden, GstSample *result);
/* Writes the last rows, and the contact sheet if there is one. */
gboolean record_finish (Record *record, Output *review, GError **error);
void record_print_summary (const Record *record, gboolean has_detector);
void record_free (Record *record);
