/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/support/elements.h"

#include <gst/gst.h>

gboolean
sep_test_has_elements (const char *line)
{
  if (g_strcmp0 (g_getenv ("CUDASEPCONV_REQUIRE_ELEMENTS"), "1") == 0)
    return TRUE;

  g_auto (GStrv) elements = g_strsplit (line, " ! ", -1);

  for (char **element = elements; *element; element++) {
    g_auto (GStrv) words = g_strsplit (*element, " ", 2);
    g_autoptr (GstElementFactory) factory = gst_element_factory_find (words[0]);

    if (!factory) {
      g_print ("A test is not run, because there is no %s\n", words[0]);
      return FALSE;
    }
  }
  return TRUE;
}
