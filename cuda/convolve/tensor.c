/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/convolve/tensor.h"

#include "cuda/convolve/table.h"

static int
count_chunks (const SepLaunchTaps *taps)
{
  return sep_divide_up (2 * sep_launch_taps_radius (taps) + SEP_TENSOR_TILE, SEP_TENSOR_CHUNK);
}

SepBatchPatch
sep_tensor_describe (const SepWork *work, const SepPatch *patch)
{
  const int n_channels = work->layout->planes[patch->plane].n_channels;
  SepBatchPatch described = {
    .patch = sep_batch_describe (work, patch),
    .kernel = !work->plan->combine[patch->plane].plain,
    .strip_samples = SEP_TENSOR_WARPS * SEP_TENSOR_TILE * sep_tensor_warp_tiles (n_channels),
  };
  SepLaunchTaps *rows = described.patch.row_taps;
  const int row_chunks = MAX (count_chunks (&rows[0]), count_chunks (&rows[1]));

  for (int c = 0; c < 2; c++) {
    rows[c].chunks = (gint16) row_chunks;
    rows[c].scale = 1U << (16 + SEP_ROW_FRACTION_BITS - rows[c].bits);
  }
  described.patch.column_taps.chunks = (gint16) count_chunks (&described.patch.column_taps);
  return described;
}

void
sep_tensor_write_taps (GByteArray *contents, G_GNUC_UNUSED SepArithmetic arithmetic,
    const SepTaps *taps, SepLaunchTaps *pass)
{
  const int count = SEP_TENSOR_CHUNK * pass->chunks + SEP_TENSOR_TILE;
  const int first = SEP_TENSOR_TILE + sep_tensor_reach (pass->chunks) - taps->before;
  SepTapQuad *quads = sep_table_extend (contents, count * sizeof *quads, &pass->offset);

  for (int k = 0; k < taps->count; k++) {
    const guint32 tap = (guint16) taps->fixed[k];

    for (int byte = 0; byte < 4; byte++) {
      quads[first + k - byte].high |= tap >> 8 << 8 * byte;
      quads[first + k - byte].low |= (tap & 0xFF) << 8 * byte;
    }
  }
}
