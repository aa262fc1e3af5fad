/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fixed arithmetic at large radii, in boxes and under masks: two passes on the tensor cores,
 * with scratch between them. */
#include "cuda/convolve/tensor.h"

extern const unsigned long long sep_cuda_tensor_passes_image[];

#define START_ROWS 8

/* A patch names its column pass's kernel. */
enum {
  COLUMNS_ROUND,
  COLUMNS_BLEND,
  ROWS,
};

static SepBatchPatch
describe (const SepWork *work, const SepPatch *patch)
{
  SepBatchPatch described = sep_tensor_describe (work, patch);

  described.shared_bytes = sep_tensor_shared_bytes (
      work->layout->planes[patch->plane].n_channels, described.patch.row_taps[0].k_steps, 1);
  return described;
}

static gboolean
serves (const SepWork *work, const SepPatch *patch)
{
  return patch->arithmetic == SEP_ARITHMETIC_FIXED &&
      describe (work, patch).shared_bytes <= work->context->max_shared_bytes;
}

/* Grows a patch to the rows of the intermediate that its column pass reads. */
static SepLaunchPatch
with_halo (SepLaunchPatch patch)
{
  const int reach = sep_tensor_radius (patch.column_taps.k_steps);

  patch.bottom = patch.top + sep_round_up (patch.bottom - patch.top, SEP_TENSOR_TILE) + reach;
  patch.top -= reach;
  return patch;
}

static gsize
strip_words (const SepBatchPatch *described)
{
  const SepLaunchPatch rows = with_halo (described->patch);

  /* The intermediate has two samples to a word. */
  return (gsize) (rows.bottom - rows.top) * described->strip_samples / 2;
}

static gboolean
launch_rows (SepRunner *runner, const SepBatch *batch, GError **error)
{
  SepLaunch rows = batch->launch;
  SepPass pass = {
    .kernel = ROWS,
    .shared_bytes = 2 * batch->shared_bytes,
    .step_rows = SEP_TENSOR_TILE,
    .start_rows = START_ROWS,
  };

  for (int i = 0; i < rows.n_patches; i++)
    rows.patches[i] = with_halo (rows.patches[i]);
  /* One slab arrives while the last is filtered; where two do not fit, a block does only one. */
  if (pass.shared_bytes > runner->work->context->max_shared_bytes) {
    pass.shared_bytes = batch->shared_bytes;
    pass.max_rows = SEP_TENSOR_TILE;
  }
  return sep_batch_run_pass (runner, &rows, &pass, error);
}

static gboolean
launch_columns (SepRunner *runner, SepBatch *batch, GError **error)
{
  SepLaunch *columns = &batch->launch;
  const SepPass pass = {
    .kernel = batch->kernel,
    .step_rows = SEP_TENSOR_WARPS * SEP_TENSOR_TILE,
    .start_rows = START_ROWS,
  };

  /* A strip of this pass is what one warp of the row pass wrote. */
  for (int i = 0; i < columns->n_patches; i++) {
    SepLaunchPatch *patch = &columns->patches[i];
    const int tiles = sep_tensor_warp_tiles (columns->planes[patch->plane].layout.n_channels);

    patch->n_strips = sep_divide_up (patch->right - patch->origin, tiles * SEP_TENSOR_TILE);
  }
  return sep_batch_run_pass (runner, columns, &pass, error);
}

static gboolean
launch (SepRunner *runner, SepBatch *batch, GError **error)
{
  /* Each warp of the row pass has its own part of the strip's scratch. */
  for (int i = 0; i < batch->launch.n_patches; i++)
    batch->launch.patches[i].scratch_pitch /= SEP_TENSOR_WARPS;
  return launch_rows (runner, batch, error) && launch_columns (runner, batch, error);
}

static const SepBatchRules rules = {
  .describe = describe,
  .write_taps = sep_tensor_write_taps,
  .strip_words = strip_words,
  .launch = launch,
};

const SepVariant sep_variant_tensor_passes = {
  .name = "tensor",
  .method = SEP_METHOD_TENSOR,
  .image = sep_cuda_tensor_passes_image,
  .kernels = {
    [COLUMNS_ROUND] = { "sep_tensor_columns_round", SEP_TENSOR_THREADS },
    [COLUMNS_BLEND] = { "sep_tensor_columns_blend", SEP_TENSOR_THREADS },
    [ROWS] = { "sep_tensor_rows", SEP_TENSOR_THREADS },
  },
  .state_size = sizeof (SepBatch),
  .rules = &rules,
  .serves = serves,
  .prepare = sep_batch_prepare,
  .run = sep_batch_run,
  .clear = sep_batch_clear,
};
