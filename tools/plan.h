/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which files are read, and which are written for each. */
#pragma once

#include "tools/options.h"

typedef enum {
  OUTPUT_RESULT,
  OUTPUT_BOXES,
  OUTPUT_REVIEW,
  N_OUTPUTS,
} OutputKind;

typedef struct {
  char *input;
  guint64 size;
  char *boxes; /* to read, or NULL */
  char *outputs[N_OUTPUTS]; /* NULL where not asked for */
  gboolean makes_folders;
  GError *refusal; /* why this input cannot be done, if that is known already */
} Item;

/* An array of Item, or NULL if the arguments make no sense as a whole. It writes nothing. */
GPtrArray *plan_items (const Options *options, GError **error);
