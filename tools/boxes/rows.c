/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/boxes/rows.h"

#include "tools/boxes/csv.h"
#include "tools/console.h"

enum {
  START,
  END,
  X,
  Y,
  WIDTH,
  HEIGHT,
  ID,
  LABEL,
  N_COLUMNS
};

static const char *const column_names[N_COLUMNS] = { "start", "end", "x", "y", "width", "height",
  "id", "label" };

typedef struct {
  Csv csv;
  int columns[N_COLUMNS]; /* where each is in a row, or -1 */
  guint n_cells; /* of the header */
  guint header_line;
  /* The decimal marks of those numbers that can be read in one way only. */
  gboolean has_point, has_comma;
} Table;

/* Sets the columns if these cells are the header, which may name them in any order and case. */
static gboolean
read_header (Table *table, GStrv cells)
{
  table->n_cells = g_strv_length (cells);
  for (int column = 0; column < N_COLUMNS; column++) {
    int n_found = 0;

    table->columns[column] = -1;
    for (int i = 0; cells[i]; i++) {
      if (g_ascii_strcasecmp (cells[i], column_names[column]) == 0 && n_found++ == 0)
        table->columns[column] = i;
    }
    if (column < ID && n_found != 1)
      return FALSE;
  }
  return TRUE;
}

/* The header shows the separator. The table is left at its first line. */
static gboolean
find_header (Table *table, const char *text)
{
  for (const char *separator = ",;\t"; *separator; separator++) {
    table->csv = (Csv){ .rest = text, .separator = *separator };
    for (;;) {
      g_auto (GStrv) cells = csv_read_row (&table->csv);

      if (!cells)
        break;
      if (read_header (table, cells)) {
        table->header_line = table->csv.line;
        table->csv = (Csv){ .rest = text, .separator = *separator };
        return TRUE;
      }
    }
  }
  return FALSE;
}

static const char *
get_cell (const Table *table, GStrv cells, int column)
{
  const int index = table->columns[column];

  return index >= 0 && index < (int) g_strv_length (cells) ? cells[index] : "";
}

/* A title may stand above the header, but so do the rows once the whole sheet has been sorted. */
static gboolean
is_row (const Table *table, GStrv cells, guint line)
{
  if (line <= table->header_line)
    return g_ascii_isdigit (*get_cell (table, cells, WIDTH)) ||
        g_ascii_isdigit (*get_cell (table, cells, HEIGHT));
  while (*cells && !**cells)
    cells++;
  return *cells != NULL;
}

/* In 1,234 and 1.234 the mark may set off decimals or thousands. */
static gboolean
is_ambiguous (const char *text)
{
  text += *text == '-';

  const size_t n_before = strspn (text, "0123456789");
  const char *mark = text + n_before;

  return n_before >= 1 && n_before <= 3 && *text != '0' && (*mark == '.' || *mark == ',') &&
      strspn (mark + 1, "0123456789") == 3 && mark[4] == '\0';
}

/* Of two marks, as in 1,234.5, the last sets off the decimals. */
static char
get_last_mark (const char *text)
{
  char mark = '\0';

  for (; *text; text++)
    mark = *text == '.' || *text == ',' ? *text : mark;
  return mark;
}

static void
survey_marks (Table *table)
{
  Csv csv = table->csv;

  for (GStrv cells = NULL; (cells = csv_read_row (&csv)); g_strfreev (cells)) {
    for (int column = START; column <= HEIGHT && is_row (table, cells, csv.line); column++) {
      const char *text = get_cell (table, cells, column);
      const char mark = is_ambiguous (text) ? '\0' : get_last_mark (text);

      table->has_point |= mark == '.';
      table->has_comma |= mark == ',';
    }
  }
}

/* The number with a decimal point and no other marks, or NULL if the file does not tell. */
static char *
normalize (const Table *table, const char *text)
{
  char decimal_mark = get_last_mark (text);

  if (is_ambiguous (text)) {
    if (table->has_point != table->has_comma)
      decimal_mark = table->has_point ? '.' : ',';
    else if (table->has_point || decimal_mark == ',' || table->csv.separator == ';')
      return NULL;
  }

  const char other_mark = decimal_mark == ',' ? '.' : ',';
  GString *number = g_string_new (text);

  /* Anywhere else than before three digits it is a typing error, and stays to be refused. */
  for (gssize i = (gssize) number->len - 1; i >= 0; i--) {
    if (text[i] == other_mark && strspn (text + i + 1, "0123456789") == 3)
      g_string_erase (number, i, 1);
  }
  return g_strdelimit (g_string_free (number, FALSE), ",", '.');
}

static gboolean
parse_cell (const Table *table, const char *text, int column, Row *row, GError **error)
{
  g_autofree char *number = normalize (table, text);

  if (!number)
    return fail (error,
        "%s '%s' may have decimals or thousands; write four decimals, or no mark for thousands",
        column_names[column], text);
  if (column >= X)
    return region_parse_value (&row->region, column - X, number) ||
        fail (error, "%s must be pixels or a percentage%s, not '%s'", column_names[column],
            column >= WIDTH ? ", above 0" : "", text);
  return !*text || parse_time (number, column == START ? &row->start : &row->end) ||
      fail (error, "%s must be seconds or h:mm:ss.fff, not '%s'", column_names[column], text);
}

static GQuark
to_quark (const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);

  return *valid ? g_quark_from_string (valid) : 0;
}

static gboolean
parse_row (const Table *table, GStrv cells, Row *row, GError **error)
{
  if (table->csv.has_open_quote)
    return fail (error, "a quotation mark is not closed");
  for (guint i = table->n_cells; i < g_strv_length (cells); i++) {
    if (*cells[i])
      return fail (error, "the row has more cells than the header");
  }

  *row = (Row){ .line = table->csv.line, .end = GST_CLOCK_TIME_NONE };
  for (int column = START; column <= HEIGHT; column++) {
    if (!parse_cell (table, get_cell (table, cells, column), column, row, error))
      return FALSE;
  }
  row->id = to_quark (get_cell (table, cells, ID));
  row->label = to_quark (get_cell (table, cells, LABEL));
  if (region_is_fractions (&row->region))
    return fail (error, "the box is at most a pixel; write fractions as percentages, such as 25%%");
  return row->start <= row->end || fail (error, "the row ends before it starts");
}

GArray *
rows_load (const char *path, GError **error)
{
  g_autofree char *text = csv_load_text (path, error);
  g_autoptr (GArray) rows = g_array_new (FALSE, FALSE, sizeof (Row));
  Table table = { 0 };

  if (!text)
    return NULL;
  if (!find_header (&table, text)) {
    set_error (
        error, "%s has no header that names each of start, end, x, y, width and height once", path);
    return NULL;
  }
  survey_marks (&table);

  for (;;) {
    g_auto (GStrv) cells = csv_read_row (&table.csv);
    Row row;

    if (!cells)
      return g_steal_pointer (&rows);
    if (!is_row (&table, cells, table.csv.line))
      continue;
    if (!parse_row (&table, cells, &row, error)) {
      g_prefix_error (error, "%s, line %u: ", path, table.csv.line);
      return NULL;
    }
    g_array_append_val (rows, row);
  }
}
