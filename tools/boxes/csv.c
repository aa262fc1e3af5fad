/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/boxes/csv.h"

#include <string.h>

#include "tools/console.h"

#define UTF8_MARK "\xEF\xBB\xBF"

char *
csv_load_text (const char *path, GError **error)
{
  g_autofree char *bytes = NULL;
  gsize size = 0;

  if (!g_file_get_contents (path, &bytes, &size, error))
    return NULL;
  if (g_str_has_prefix (bytes, "\xFF\xFE") || g_str_has_prefix (bytes, "\xFE\xFF"))
    return g_convert (bytes, (gssize) size, "UTF-8", "UTF-16", NULL, NULL, error);
  if (strlen (bytes) != size) {
    set_error (error, "%s is not text; save it as CSV", path);
    return NULL;
  }
  return g_strdup (bytes + (g_str_has_prefix (bytes, UTF8_MARK) ? strlen (UTF8_MARK) : 0));
}

static gboolean
ends_line (const char *text)
{
  return *text == '\n' || (*text == '\r' && text[1] != '\n');
}

static char *
read_cell (Csv *csv)
{
  GString *cell = g_string_new (NULL);
  const char *c = csv->rest + strspn (csv->rest, " ");
  gboolean quoted = *c == '"';

  for (c += quoted; *c && (quoted || (*c != csv->separator && !ends_line (c))); c++) {
    csv->next_line += ends_line (c);
    if (!quoted || *c != '"')
      g_string_append_c (cell, *c);
    else if (c[1] == '"')
      g_string_append_c (cell, *++c);
    else
      quoted = FALSE;
  }
  csv->rest = c;
  csv->has_open_quote = quoted;
  g_string_replace (cell, "\xC2\xA0", " ", 0); /* a no-break space */
  return g_strstrip (g_string_free (cell, FALSE));
}

GStrv
csv_read_row (Csv *csv)
{
  if (!*csv->rest)
    return NULL;

  GPtrArray *cells = g_ptr_array_new ();
  char after = 0;

  csv->line = ++csv->next_line;
  do {
    g_ptr_array_add (cells, read_cell (csv));
    after = *csv->rest;
    csv->rest += after != '\0';
  } while (after == csv->separator);
  g_ptr_array_add (cells, NULL);
  return (GStrv) g_ptr_array_free (cells, FALSE);
}

char *
csv_quote (const char *text)
{
  GString *cell = g_string_new (text);

  if (*text && strchr ("=+-@\t\r", *text))
    g_string_prepend_c (cell, '\'');
  if (strpbrk (text, ",;\"\t\r\n")) {
    g_string_replace (cell, "\"", "\"\"", 0);
    g_string_append_c (g_string_prepend_c (cell, '"'), '"');
  }
  return g_string_free (cell, FALSE);
}
