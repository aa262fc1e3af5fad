/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/console.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define BAR_WIDTH 24
#define REDRAW_INTERVAL (G_USEC_PER_SEC / 5)
#define ERASE_LINE "\r\033[K"

static volatile sig_atomic_t caught_signal;
static gboolean is_quiet;

static struct {
  gboolean enabled, visible;
  gint64 began, drawn;
  const char *name;
  double from, to;
} bar;

void
set_error (GError **error, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_propagate_error (
      error, g_error_new_valist (g_quark_from_static_string ("cudasep"), 0, format, arguments));
  va_end (arguments);
}

static void
erase_bar (void)
{
  if (bar.visible)
    fputs (ERASE_LINE, stderr);
  bar.visible = FALSE;
}

G_GNUC_PRINTF (3, 0)
static void
write_line (FILE *stream, const char *prefix, const char *format, va_list arguments)
{
  g_autofree char *line = g_strdup_vprintf (format, arguments);

  /* Names and tags come from other people's files, and must not drive the terminal. */
  for (char *c = line; *c; c++)
    *c = g_ascii_iscntrl (*c) ? ' ' : *c;
  erase_bar ();
  fprintf (stream, "%s%s\n", prefix, line);
  fflush (stream);
}

void
console_warn (const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  write_line (stderr, "cudasep: ", format, arguments);
  va_end (arguments);
}

void
console_say (const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  if (!is_quiet)
    write_line (stdout, "", format, arguments);
  va_end (arguments);
}

static void
catch_signal (int number)
{
  caught_signal = number;
}

void
console_start (gboolean quiet)
{
  is_quiet = quiet;
  bar.enabled = !quiet && isatty (STDERR_FILENO) && g_strcmp0 (g_getenv ("TERM"), "dumb") != 0;
  bar.began = g_get_monotonic_time ();

  signal (SIGINT, catch_signal);
  signal (SIGTERM, catch_signal);
  if (signal (SIGHUP, catch_signal) == SIG_IGN) /* under nohup */
    signal (SIGHUP, SIG_IGN);
  /* The write then fails, and the partial file is removed. */
  signal (SIGXFSZ, SIG_IGN);
  signal (SIGPIPE, SIG_IGN);
}

void
console_finish (void)
{
  erase_bar ();
  if (caught_signal) {
    signal (caught_signal, SIG_DFL);
    raise (caught_signal);
  }
}

gboolean
console_may_go_on (GError **error)
{
  return !caught_signal || fail (error, "interrupted; nothing was written");
}

void
console_begin_file (const char *name, double from, double to)
{
  bar.name = name;
  bar.from = from;
  bar.to = to;
  console_show_progress (0);
}

void
console_show_progress (double fraction_of_file)
{
  const gint64 now = g_get_monotonic_time ();

  if (!bar.enabled || (bar.visible && now - bar.drawn < REDRAW_INTERVAL))
    return;

  const double done = bar.from + (bar.to - bar.from) * CLAMP (fraction_of_file, 0, 1);
  const double elapsed = (double) (now - bar.began) / G_USEC_PER_SEC;
  g_autofree char *filled = g_strnfill ((gsize) (done * BAR_WIDTH), '#');
  g_autofree char *name = g_filename_display_basename (bar.name);
  g_autofree char *short_name = g_utf8_substring (name, 0, MIN (g_utf8_strlen (name, -1), 30));

  for (char *c = short_name; *c; c++)
    *c = g_ascii_iscntrl (*c) ? ' ' : *c;
  fprintf (stderr, ERASE_LINE "[%-*s] %3d%%  ", BAR_WIDTH, filled, (int) (done * 100));
  if (done > 0 && elapsed > 1) {
    const int left = (int) MIN (elapsed * (1 - done) / done, G_MAXINT);

    fprintf (stderr, "%d:%02d:%02d left  ", left / 3600, left / 60 % 60, left % 60);
  }
  fputs (short_name, stderr);
  bar.visible = TRUE;
  bar.drawn = now;
}

char *
format_time (GstClockTime time)
{
  const guint milliseconds = (guint) (time / GST_MSECOND % 1000);
  const guint seconds = (guint) (time / GST_SECOND);

  if (seconds < 3600)
    return g_strdup_printf ("%u:%02u.%03u", seconds / 60, seconds % 60, milliseconds);
  return g_strdup_printf (
      "%u:%02u:%02u.%03u", seconds / 3600, seconds / 60 % 60, seconds % 60, milliseconds);
}
