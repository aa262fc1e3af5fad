/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Memory for one frame's intermediate results, which only grows. */
#pragma once

#include "filter/backend.h"

G_BEGIN_DECLS

typedef struct {
  gpointer data;
  gsize size;
} SepScratch;

static inline void
sep_scratch_clear (SepScratch *scratch)
{
  g_clear_pointer (&scratch->data, g_free);
  scratch->size = 0;
}

/* Growing loses the contents. */
static inline gboolean
sep_scratch_provide (SepScratch *scratch, gsize needed, GError **error)
{
  /* Moving boxes ask for a little more from frame to frame. */
  const gsize size = needed + needed / 4;

  if (needed <= scratch->size)
    return TRUE;
  sep_scratch_clear (scratch);
  scratch->data = g_try_malloc0 (size);
  if (!scratch->data) {
    g_set_error (error, SEP_ERROR, SEP_ERROR_NO_MEMORY,
        "Could not allocate %" G_GSIZE_FORMAT " bytes of working memory", size);
    return FALSE;
  }
  scratch->size = size;
  return TRUE;
}

G_END_DECLS
