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
sep_table_extend (GByteArray *contents, gsize size, guint32 *offset)
{
  const guint end = contents->len;

  *offset = sep_round_up ((int) end, SEP_CUDA_ALIGNMENT);
  g_byte_array_set_size (contents, *offset + size);
  memset (contents->data + end, 0, contents->len - end);
  return contents->data + *offset;
}

guint32
sep_table_append (GByteArray *contents, gconstpointer data, gsize size)
{
  guint32 offset = 0;

  sep_table_extend (contents, 0, &offset);
  g_byte_array_append (contents, data, size);
  return offset;
}

gboolean
sep_table_holds (const SepTable *table, const GByteArray *contents)
{
  return contents->len == 0 ||
      (contents->len == table->size && memcmp (contents->data, table->pinned, table->size) == 0);
}

gboolean
sep_table_send (SepTable *table, const GByteArray *contents, SepLoadedKernel *kernel,
    CUstream stream, GError **error)
{
  if (contents->len > table->capacity &&
      !reserve (table, (gsize) 2 * sep_round_up ((int) contents->len, SEP_CUDA_ALIGNMENT), error))
    return FALSE;

  memcpy (table->pinned, contents->data, contents->len);

  SepUpload upload = { table->pinned, table->device,
    sep_divide_up ((int) contents->len, SEP_CUDA_ALIGNMENT) };
  const gboolean sent = sep_cuda_launch_dependent (kernel->function, &kernel->architecture,
      sep_divide_up ((int) upload.n_vectors, SEP_UPLOAD_THREADS), SEP_UPLOAD_THREADS, 0, &upload,
      stream, error);

  table->size = sent ? contents->len : 0;
  return sent;
}
