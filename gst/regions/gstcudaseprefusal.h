/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The warning about a property's refused value. A launch line sets properties before there is a
 * bus to take it, so it may have to wait for the start. Call these without the object lock. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Replaces any warning that waits about this property. Without an error there is no new one. */
void gst_cuda_sep_refusal_report (
    GstElement *element, const GParamSpec *property, const GError *error, const char *consequence);

void gst_cuda_sep_refusals_post (GstElement *element);

G_END_DECLS
