/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The plugin's elements. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

GST_ELEMENT_REGISTER_DECLARE (cudasepattach)
GST_ELEMENT_REGISTER_DECLARE (cudasepredact)
GST_ELEMENT_REGISTER_DECLARE (cudasepconv)
GST_ELEMENT_REGISTER_DECLARE (cudasepdenoise)
GST_ELEMENT_REGISTER_DECLARE (cudasepdetect)
GST_ELEMENT_REGISTER_DECLARE (cudasepsegment)

G_END_DECLS
