/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudaseprefusal.h"

#include "gst/gstcudasepdebug.h"

/* A waiting warning is data of the element, under a key that is made from the property's name. */
static char *
make_key (const GParamSpec *property)
{
  return g_strconcat ("cudasepconv-refused-", property->name, NULL);
}

/* A stopped pipeline's bus drops every message. */
static gboolean
reaches_a_bus (GstElement *element)
{
  g_autoptr (GstObject) parent = gst_object_get_parent (GST_OBJECT (element));
  g_autoptr (GstBus) bus = gst_element_get_bus (element);

  if (GST_IS_ELEMENT (parent))
    return reaches_a_bus (GST_ELEMENT (parent));
  return bus && !GST_OBJECT_FLAG_IS_SET (bus, GST_BUS_FLUSHING);
}

void
gst_cuda_sep_refusal_report (
    GstElement *element, const GParamSpec *property, const GError *error, const char *consequence)
{
  g_autofree char *key = make_key (property);

  if (!error) {
    g_object_set_data (G_OBJECT (element), key, NULL);
    return;
  }
  g_object_set_data_full (G_OBJECT (element), key,
      g_strdup_printf ("Refused %s: %s. %s", property->name, error->message, consequence), g_free);
  if (reaches_a_bus (element))
    gst_cuda_sep_refusals_post (element);
}

void
gst_cuda_sep_refusals_post (GstElement *element)
{
  guint count = 0;
  g_autofree GParamSpec **properties =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (element), &count);

  for (guint i = 0; i < count; i++) {
    g_autofree char *key = make_key (properties[i]);
    g_autofree char *text = g_object_steal_data (G_OBJECT (element), key);

    if (text)
      GST_ELEMENT_WARNING (element, RESOURCE, SETTINGS, ("%s", text), (NULL));
  }
}
