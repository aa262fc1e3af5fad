/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The command line, checked and typed. */
#pragma once

#include "tools/values.h"

typedef enum {
  JOB_BLUR,
  JOB_REDACT,
  JOB_BACKGROUND,
  JOB_DENOISE,
} JobKind;

typedef struct {
  JobKind job;
  const char *suffix; /* of the outputs' default names */
  /* Each is named after an element, and holds its properties. `model` is NULL if none runs. */
  GstStructure *filter, *model;
  char *detector; /* other elements than the built-in one, or NULL */
  GArray *regions; /* of Region */

  char **inputs;
  char *output, *mask, *boxes, *save_boxes, *review;
  int quality;
  gboolean force, quiet;
  gboolean keeps_tags;
  /* Whether the job hides something, which a cover picture would still show. */
  gboolean hides;
} Options;

/* Exits after printing the help or the version. */
gboolean options_parse (Options *options, char **argv, GError **error);
void options_clear (Options *options);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Options, options_clear)
