/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudaseplabels.h"

#include <string.h>

GStrv
sep_labels_parse (const char *text)
{
  g_auto (GStrv) parts = g_strsplit (text ? text : "", ",", -1);
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  for (char **part = parts; *part; part++)
    if (*g_strstrip (*part) != '\0')
      g_strv_builder_add (builder, *part);

  g_auto (GStrv) names = g_strv_builder_end (builder);

  return names[0] ? g_steal_pointer (&names) : NULL;
}

static const char *
skip_spaces (const char *text)
{
  while (g_ascii_isspace (*text))
    text++;
  return text;
}

static gboolean
is_named (const char *label, const char *name)
{
  const gsize length = strlen (name);

  return g_ascii_strncasecmp (label, name, length) == 0 && *skip_spaces (label + length) == '\0';
}

gboolean
sep_labels_match (char *const *names, GQuark label)
{
  const char *text = g_quark_to_string (label);

  for (char *const *name = names; name && *name; name++)
    if (g_str_equal (*name, "*") || (text && is_named (skip_spaces (text), *name)))
      return TRUE;
  return FALSE;
}
