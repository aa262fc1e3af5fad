/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/branches/gstcudasepmetas.h"
#include "gst/gstcudasepelements.h"

static gboolean
register_element (G_GNUC_UNUSED GstPlugin *plugin)
{
  gst_cuda_sep_metas_register ();
  return TRUE;
}

GST_ELEMENT_REGISTER_DEFINE_CUSTOM (cudasepattach, register_element)
