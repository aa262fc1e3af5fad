/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a frame's kernels look up in device memory: its boxes and mask, then its taps. */
#pragma once

#include "cuda/convolve/variant.h"

G_BEGIN_DECLS

/* One slot's table. It is sent only when it changes. */
typedef struct {
  guint8 *pinned;
  guint8 *device;
  gsize capacity;
  gsize size; /* of what both hold */
} SepTable;

/* Takes a zeroed table, and allocates enough for the taps of a whole frame. It grows when boxes or
 * a mask need more. */
gboolean sep_table_init (SepTable *table, GError **error);
void sep_table_clear (SepTable *table);

/* Appends zeros to a table's contents, aligned for any vector, and sets where it lies in the table.
 * The pointer is valid until they grow again. */
gpointer sep_table_extend (GByteArray *contents, gsize size, guint32 *offset);

/* Appends a copy likewise, and returns where it lies. */
guint32 sep_table_append (GByteArray *contents, gconstpointer data, gsize size);

/* Whether these contents need no upload. */
gboolean sep_table_holds (const SepTable *table, const GByteArray *contents);

/* Queues the upload of the contents, through the kernel sep_upload. No work that reads the table is
 * in flight, so it runs beside the end of the last job. */
gboolean sep_table_send (SepTable *table, const GByteArray *contents, SepLoadedKernel *kernel,
    CUstream stream, GError **error);

G_END_DECLS
