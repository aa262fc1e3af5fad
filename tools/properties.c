/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/properties.h"

#include <math.h>

#include "tools/console.h"
#include "tools/values.h"

static gboolean
parse_in_range (const char *text, double low, double high, GValue *value, GError **error)
{
  const gboolean whole = !G_VALUE_HOLDS_DOUBLE (value);
  g_auto (GValue) parsed = G_VALUE_INIT;
  double number = 0;

  if (!parse_number (text, &number) || number < low || number > high ||
      (whole && number != floor (number)))
    return fail (
        error, "a %snumber from %g to %g, not '%s'", whole ? "whole " : "", low, high, text);
  g_value_set_double (g_value_init (&parsed, G_TYPE_DOUBLE), number);
  return g_value_transform (&parsed, value);
}

static gboolean
parse_choice (const char *text, GEnumClass *choices, GValue *value, GError **error)
{
  const GEnumValue *choice = g_enum_get_value_by_nick (choices, text);
  g_autoptr (GString) names = g_string_new (NULL);

  if (choice) {
    g_value_set_enum (value, choice->value);
    return TRUE;
  }
  for (guint i = 0; i < choices->n_values; i++)
    g_string_append_printf (names, "%s%s", i > 0 ? ", " : "", choices->values[i].value_nick);
  return fail (error, "one of %s, not '%s'", names->str, text);
}

static gboolean
parse_color (const char *text, GValue *value, GError **error)
{
  if (!g_regex_match_simple ("^(#|0x)?[[:xdigit:]]{6}$", text, 0, 0))
    return fail (error, "six hexadecimal digits, such as ff8000, not '%s'", text);
  g_value_set_uint (value, 0xFF000000 | g_ascii_strtoull (text + (*text == '#'), NULL, 16));
  return TRUE;
}

/* The error's message says what the text should have been. */
static gboolean
parse_value (const char *text, GParamSpec *spec, GValue *value, GError **error)
{
  GstClockTime time = 0;

  if (g_str_equal (spec->name, "color"))
    return parse_color (text, value, error);

  switch (G_TYPE_FUNDAMENTAL (spec->value_type)) {
    case G_TYPE_DOUBLE:
      return parse_in_range (text, G_PARAM_SPEC_DOUBLE (spec)->minimum,
          G_PARAM_SPEC_DOUBLE (spec)->maximum, value, error);
    case G_TYPE_INT:
      return parse_in_range (
          text, G_PARAM_SPEC_INT (spec)->minimum, G_PARAM_SPEC_INT (spec)->maximum, value, error);
    case G_TYPE_UINT:
      return parse_in_range (
          text, G_PARAM_SPEC_UINT (spec)->minimum, G_PARAM_SPEC_UINT (spec)->maximum, value, error);
    case G_TYPE_ENUM:
      return parse_choice (text, G_PARAM_SPEC_ENUM (spec)->enum_class, value, error);
    case G_TYPE_UINT64:
      if (!parse_time (text, &time))
        return fail (error, "a time in seconds, not '%s'", text);
      g_value_set_uint64 (value, time);
      return TRUE;
    case G_TYPE_BOOLEAN:
      g_value_set_boolean (value, TRUE);
      return TRUE;
    default:
      g_value_set_string (value, text);
      return TRUE;
  }
}

gboolean
properties_parse (GstStructure *properties, const char *name, const char *text, GError **error)
{
  g_autoptr (GstElement) element =
      gst_element_factory_make (gst_structure_get_name (properties), NULL);
  GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (element), name);
  g_auto (GValue) value = G_VALUE_INIT;

  if (!parse_value (text, spec, g_value_init (&value, spec->value_type), error)) {
    g_prefix_error (error, "--%s must be ", name);
    return FALSE;
  }
  gst_structure_set_value (properties, name, &value);
  return TRUE;
}

GstElement *
properties_make_element (const GstStructure *properties)
{
  GstElement *element = gst_element_factory_make (gst_structure_get_name (properties), NULL);

  for (int i = 0; i < gst_structure_n_fields (properties); i++) {
    const char *name = gst_structure_nth_field_name (properties, i);

    g_object_set_property (G_OBJECT (element), name, gst_structure_get_value (properties, name));
  }
  return element;
}
