/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/convolve/tensor.h"

#include "cuda/convolve/table.h"

int
sep_tensor_count_k_steps (const SepLaunchTaps *taps)
{
  return sep_divide_up (2 * sep_launch_taps_radius (taps) + SEP_TENSOR_TILE, SEP_TENSOR_K);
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
  const int row_k_steps =
      MAX (sep_tensor_count_k_steps (&rows[0]), sep_tensor_count_k_steps (&rows[1]));

  for (int c = 0; c < 2; c++) {
    rows[c].k_steps = (gint16) row_k_steps;
    rows[c].scale = 1U << (16 + SEP_ROW_FRACTION_BITS - rows[c].bits);
  }
  described.patch.column_taps.k_steps =
      (gint16) sep_tensor_count_k_steps (&described.patch.column_taps);
  return described;
}

void
sep_tensor_write_taps (GByteArray *contents, G_GNUC_UNUSED SepArithmetic arithmetic,
    const SepTaps *taps, SepLaunchTaps *pass)
{
  const int count = SEP_TENSOR_K * pass->k_steps + SEP_TENSOR_TILE;
  const int first = SEP_TENSOR_TILE + sep_tensor_radius (pass->k_steps) - taps->before;
  SepTapQuad *quads = sep_table_extend (contents, count * sizeof *quads, &pass->offset);

  for (int k = 0; k < taps->count; k++) {
    const guint32 tap = (guint16) taps->fixed[k];

    for (int byte = 0; byte < 4; byte++) {
      quads[first + k - byte].high |= tap >> 8 << 8 * byte;
      quads[first + k - byte].low |= (tap & 0xFF) << 8 * byte;
    }
  }
}
