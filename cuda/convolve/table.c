/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/convolve/table.h"

#include <string.h>

#include "cuda/convolve/kernels/upload.h"

#define INITIAL_CAPACITY ((gsize) 256 << 10)

static gboolean
reserve (SepTable *table, gsize capacity, GError **error)
{
  sep_table_clear (table);
  table->pinned = sep_cuda_alloc (SEP_MEMORY_PINNED, capacity, error);
  table->device = table->pinned ? sep_cuda_alloc (SEP_MEMORY_DEVICE, capacity, error) : NULL;
  table->capacity = table->device ? capacity : 0;
  return table->device != NULL;
}

gboolean
sep_table_init (SepTable *table, GError **error)
{
  return reserve (table, INITIAL_CAPACITY, error);
}

void
sep_table_clear (SepTable *table)
{
  sep_cuda_free (SEP_MEMORY_PINNED, table->pinned);
  sep_cuda_free (SEP_MEMORY_DEVICE, table->device);
  *table = (SepTable){ 0 };
}

gpointer
sep_table_extend (GByteArray *draft, gsize size, guint32 *offset)
{
  const guint end = draft->len;

  *offset = sep_round_up ((int) end, SEP_CUDA_ALIGNMENT);
  g_byte_array_set_size (draft, *offset + size);
  memset (draft->data + end, 0, draft->len - end);
  return draft->data + *offset;
}

guint32
sep_table_append (GByteArray *draft, gconstpointer data, gsize size)
{
  guint32 offset = 0;

  sep_table_extend (draft, 0, &offset);
  g_byte_array_append (draft, data, size);
  return offset;
}

gboolean
sep_table_send (
    SepTable *table, const GByteArray *draft, CUfunction kernel, CUstream stream, GError **error)
{
  if (draft->len == 0 ||
      (draft->len == table->size && memcmp (draft->data, table->pinned, table->size) == 0))
    return TRUE;
  if (draft->len > table->capacity &&
      !reserve (table, (gsize) 2 * sep_round_up ((int) draft->len, SEP_CUDA_ALIGNMENT), error))
    return FALSE;

  memcpy (table->pinned, draft->data, draft->len);

  SepUpload upload = { table->pinned, table->device,
    sep_divide_up ((int) draft->len, SEP_CUDA_ALIGNMENT) };
  const gboolean sent =
      sep_cuda_launch (kernel, sep_divide_up ((int) upload.n_vectors, SEP_UPLOAD_THREADS),
          SEP_UPLOAD_THREADS, 0, &upload, stream, error);

  table->size = sent ? draft->len : 0;
  return sent;
}
