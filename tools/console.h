/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the user sees and does: errors, the progress bar and Ctrl-C. */
#pragma once

#include <gst/gst.h>

void set_error (GError **error, const char *format, ...) G_GNUC_PRINTF (2, 3);
/* The same, with the value FALSE. */
#define fail(...) (set_error (__VA_ARGS__), FALSE)

/* Writes a line to stderr, after the program's name. */
void console_warn (const char *format, ...) G_GNUC_PRINTF (1, 2);
/* Writes a line to stdout, unless the console is quiet. */
void console_say (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Catches the signals that ask a program to end. The bar shows only on a terminal. */
void console_start (gboolean quiet);
/* Ends the process by the signal that was caught, if any, so that a shell's loop stops too. */
void console_finish (void);
/* FALSE, with an error, once such a signal has come. */
gboolean console_may_go_on (GError **error);

/* The file of this name takes the part of all the work between two fractions. */
void console_begin_file (const char *name, double from, double to);
void console_show_progress (double fraction_of_file);

/* As m:ss.fff, with hours where there are any. */
char *format_time (GstClockTime time);
