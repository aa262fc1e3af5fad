/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A file that appears under its name only when it is whole. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct {
  char *path;
  char *partial_path; /* a hidden file beside it, which takes the data meanwhile */
  FILE *stream; /* of that file */
  gboolean replaces;
} Output;

/* The file gets the permissions of `original`, so that a private input gives a private result. */
Output *output_new (const char *path, const char *original, gboolean replaces, GError **error);
/* Brings the data to the disk, where a lack of space may show only now. */
gboolean output_flush (Output *output, GError **error);
gboolean output_publish (Output *output, GError **error);
/* Removes the data, unless it was published. */
void output_free (Output *output);
