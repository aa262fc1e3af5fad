/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Times, and the Markdown tables that show them. */
#include "tests/benchmarks/benchmark.h"

#include <stdlib.h>
#include <time.h>

#define ROW_FORMAT "| %-72s | %9s | %-16s | %9s | %-13s | %-21s | %s |\n"

double
sep_bench_now (void)
{
  return (double) gst_util_get_timestamp () / GST_USECOND;
}

double
sep_bench_process_time (void)
{
  return (double) clock () * G_USEC_PER_SEC / CLOCKS_PER_SEC;
}

static int
compare_doubles (const void *a, const void *b)
{
  const double left = *(const double *) a;
  const double right = *(const double *) b;

  return (left > right) - (left < right);
}

double
sep_bench_median (double *values, guint count)
{
  qsort (values, count, sizeof *values, compare_doubles);
  return values[count / 2];
}

void
sep_bench_check (const GError *error)
{
  if (error) {
    g_printerr ("%s: %s\n", g_get_prgname (), error->message);
    exit (EXIT_FAILURE);
  }
}

void
sep_bench_print_heading (const char *section, const char *method)
{
  g_print ("\n## %s\n\n%s\n\n", section, method);
  g_print (ROW_FORMAT, "Case", "us", "Beside", "us", "Ratio", "Target", "Notes");
  g_print (ROW_FORMAT, "---", "--:", "---", "--:", "---", "---", "---");
}

static char *
format_time (double time)
{
  return time > 0 ? g_strdup_printf ("%.1f", time) : g_strdup ("");
}

static const char *
verdict (gboolean met)
{
  return met ? "met" : "MISSED";
}

void
sep_bench_print_row (const SepBenchRow *row)
{
  g_autofree char *time = format_time (row->time);
  g_autofree char *reference_time = format_time (row->reference_time);
  char ratio[32] = "";
  char target[32] = "";

  if (row->time > 0 && row->reference_time > 0) {
    const double value =
        row->speedup ? row->reference_time / row->time : row->time / row->reference_time;

    g_snprintf (ratio, sizeof ratio, "%.2fx%s", value, row->speedup ? " faster" : "");
    if (row->target > 0)
      g_snprintf (target, sizeof target, "%s %.3gx %s", row->speedup ? ">=" : "<=", row->target,
          verdict (row->speedup ? value >= row->target : value <= row->target));
  }
  if (row->most_time > 0) {
    g_snprintf (target, sizeof target, "<= %.0f us %s", row->most_time,
        verdict (row->time <= row->most_time));
  }
  g_print (ROW_FORMAT, row->name, time, row->reference ? row->reference : "", reference_time, ratio,
      target, row->note ? row->note : "");
}
