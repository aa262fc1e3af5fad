/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Splits text into rows and cells, by RFC 4180 and as spreadsheets bend it. */
#pragma once

#include <glib.h>

typedef struct {
  const char *rest; /* of the text */
  char separator;
  guint next_line; /* counts from 0 */

  /* The row that was read last. */
  guint line; /* counts from 1 */
  gboolean has_open_quote; /* and so reaches to the end of the text */
} Csv;

/* A file's text, without a byte order mark. UTF-16 becomes UTF-8; other bytes stay. */
char *csv_load_text (const char *path, GError **error);
/* The next row's cells, without quotes and surrounding spaces, or NULL at the end. */
GStrv csv_read_row (Csv *csv);
/* Text as one cell, which no spreadsheet takes for a formula. */
char *csv_quote (const char *text);
