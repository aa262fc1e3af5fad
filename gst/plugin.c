/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/gstcudasepelements.h"

static gboolean
plugin_init (GstPlugin *plugin)
{
  /* Registered whether or not there is a GPU, because the registry outlives that answer. */
  return GST_ELEMENT_REGISTER (cudasepconv, plugin) &&
      GST_ELEMENT_REGISTER (cudasepdenoise, plugin) &&
      GST_ELEMENT_REGISTER (cudasepredact, plugin) &&
      GST_ELEMENT_REGISTER (cudasepattach, plugin) &&
      GST_ELEMENT_REGISTER (cudasepdetect, plugin) && GST_ELEMENT_REGISTER (cudasepsegment, plugin);
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, cudasepconv,
    "Separable blur, sharpening, redaction and denoising on the GPU or the CPU", plugin_init,
    VERSION, "LGPL", PACKAGE, ORIGIN)
