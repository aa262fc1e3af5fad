/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/gstcudasepelements.h"

static gboolean
register_element (G_GNUC_UNUSED GstPlugin *plugin)
{
  return TRUE;
}

GST_ELEMENT_REGISTER_DEFINE_CUSTOM (cudasepattach, register_element)
