/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/convolve/table.h"

#include <string.h>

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

/* Zeroed room for the pass's taps. */
static gpointer
extend (GByteArray *draft, SepLaunchTaps *pass, gsize size)
{
  const guint end = draft->len;

  pass->offset = sep_round_up ((int) end, sizeof (SepTapQuad));
  g_byte_array_set_size (draft, pass->offset + size);
  memset (draft->data + end, 0, draft->len - end);
  return draft->data + pass->offset;
}

static void
append_quads (GByteArray *draft, const SepTaps *taps, SepLaunchTaps *pass)
{
  const int count = SEP_TENSOR_CHUNK * pass->chunks + SEP_TENSOR_TILE;
  const int first = SEP_TENSOR_TILE + sep_tensor_reach (pass->chunks) - taps->before;
  SepTapQuad *quads = extend (draft, pass, count * sizeof (SepTapQuad));

  for (int k = 0; k < taps->count; k++) {
    const guint32 tap = (guint16) taps->fixed[k];

    for (int byte = 0; byte < 4; byte++) {
      quads[first + k - byte].high |= tap >> 8 << 8 * byte;
      quads[first + k - byte].low |= (tap & 0xFF) << 8 * byte;
    }
  }
}

void
sep_table_append_taps (
    GByteArray *draft, const SepRoutedPatch *routed, const SepTaps *taps, SepLaunchTaps *pass)
{
  /* The kernels load one tap ahead. */
  const gsize size = (taps->count + 1) * sizeof (guint32);

  if (sep_route_is_tensor (routed->route)) {
    append_quads (draft, taps, pass);
  } else if (routed->variant == SEP_FORM_FIXED) {
    gint32 *widened = extend (draft, pass, size);

    for (int k = 0; k < taps->count; k++)
      widened[k] = taps->fixed[k];
  } else {
    memcpy (extend (draft, pass, size), taps->real, taps->count * sizeof (float));
  }
}

gboolean
sep_table_send (SepTable *table, const GByteArray *draft, CUstream stream, GError **error)
{
  if (draft->len == 0 ||
      (draft->len == table->size && memcmp (draft->data, table->pinned, table->size) == 0))
    return TRUE;
  if (draft->len > table->capacity && !reserve (table, (gsize) 2 * draft->len, error))
    return FALSE;

  memcpy (table->pinned, draft->data, draft->len);

  const gboolean sent = SEP_CUDA_CALL (error, cuMemcpyAsync, sep_cuda_address (table->device),
      sep_cuda_address (table->pinned), draft->len, stream);

  table->size = sent ? draft->len : 0;
  return sent;
}
