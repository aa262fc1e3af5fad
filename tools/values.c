/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/values.h"

#include <math.h>
#include <string.h>

#define MAX_SECONDS 1e9
#define MAX_PIXELS 30000
#define MAX_PERCENT 1000

gboolean
parse_number (const char *text, double *number)
{
  char *end = NULL;

  /* strtod would also take "nan", "inf" and hexadecimal. */
  if (text[strspn (text, "0123456789+-.eE")] != '\0')
    return FALSE;
  *number = g_ascii_strtod (text, &end);
  return end != text && *end == '\0' && isfinite (*number);
}

gboolean
parse_time (const char *text, GstClockTime *time)
{
  g_auto (GStrv) parts = g_strsplit (text, ":", 3);
  double seconds = 0;

  for (int i = 0; parts[i]; i++) {
    double part = 0;

    if (!parse_number (parts[i], &part) || signbit (part) || (i > 0 && part >= 60) ||
        (parts[i + 1] && part != floor (part)))
      return FALSE;
    seconds = seconds * 60 + part;
  }
  if (!parts[0] || seconds > MAX_SECONDS)
    return FALSE;
  *time = (GstClockTime) llround (seconds * GST_SECOND);
  return TRUE;
}

gboolean
region_parse_value (Region *region, int index, const char *text)
{
  const gboolean in_percent = g_str_has_suffix (text, "%");
  g_autofree char *digits = g_strndup (text, strlen (text) - (in_percent ? 1 : 0));
  double *value = &region->values[index];

  region->in_percent[index] = in_percent;
  return parse_number (g_strstrip (digits), value) &&
      fabs (*value) <= (in_percent ? MAX_PERCENT : MAX_PIXELS) && (index < 2 || *value > 0);
}

gboolean
region_is_fractions (const Region *region)
{
  for (int i = 0; i < 4; i++) {
    if (region->in_percent[i] || fabs (region->values[i]) > 1)
      return FALSE;
  }
  return TRUE;
}

Rectangle
region_to_pixels (const Region *region, int width, int height)
{
  double pixels[4];

  for (int i = 0; i < 4; i++) {
    const int side = i % 2 ? height : width;

    pixels[i] = region->in_percent[i] ? region->values[i] * side / 100 : region->values[i];
  }

  const int x = (int) floor (pixels[0]);
  const int y = (int) floor (pixels[1]);

  return (Rectangle){ x, y, (int) ceil (pixels[0] + pixels[2]) - x,
    (int) ceil (pixels[1] + pixels[3]) - y };
}

gboolean
rectangle_touches_picture (Rectangle rectangle, int width, int height)
{
  return rectangle.x < width && rectangle.y < height &&
      (gint64) rectangle.x + rectangle.width > 0 && (gint64) rectangle.y + rectangle.height > 0;
}

gboolean
has_word (const char *list, const char *word)
{
  const size_t length = strlen (word);

  while (*list) {
    const size_t span = strcspn (list, " ");

    if (span == length && g_ascii_strncasecmp (list, word, length) == 0)
      return TRUE;
    list += span + strspn (list + span, " ");
  }
  return FALSE;
}

const char *
get_ending (const char *path)
{
  const char *dot = strrchr (path, '.');

  return dot && !strchr (dot, G_DIR_SEPARATOR) ? dot + 1 : "";
}
