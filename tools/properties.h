/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Options that set a property of an element, which supplies their type and range. */
#pragma once

#include <gst/gst.h>

/* `properties` is named after the element. A NULL `text` switches a boolean on. */
gboolean properties_parse (
    GstStructure *properties, const char *name, const char *text, GError **error);
/* Makes that element, with those properties. */
GstElement *properties_make_element (const GstStructure *properties);
