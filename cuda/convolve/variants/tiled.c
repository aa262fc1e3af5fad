/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every direct arithmetic, at radii for which both passes fit shared memory. */
#include "cuda/convolve/batch.h"

extern const unsigned long long sep_cuda_tiled_image[];

static SepBatchPatch
describe (const SepWork *work, const SepPatch *patch)
{
  const SepPlane *plane = &work->layout->planes[patch->plane];
  const SepLaunchPatch place = sep_batch_describe (work, patch);
  const gboolean weighted = patch->arithmetic == SEP_ARITHMETIC_WEIGHTED;
  const int samples = sep_tiled_samples (weighted);
  const int values = SEP_TILED_ROWS * sep_tiled_input_pitch (plane, place.row_taps, samples) +
      (SEP_TILED_ROWS + place.column_taps.count - 1) * (samples + 1);
  const int taps = place.column_taps.count + place.row_taps[0].count + place.row_taps[1].count + 1;

  return (SepBatchPatch){
    .patch = place,
    .kernel = patch->arithmetic,
    .strip_samples = sep_strip_samples (samples, sep_tiled_run (weighted), plane->n_channels),
    .shared_bytes =
        (values * sep_arithmetic_words (patch->arithmetic) + taps) * (int) sizeof (guint32),
  };
}

static gboolean
serves (const SepWork *work, const SepPatch *patch)
{
  return sep_arithmetic_is_direct (patch->arithmetic) &&
      describe (work, patch).shared_bytes <= work->context->max_shared_bytes;
}

static gboolean
launch (SepRunner *runner, SepBatch *batch, GError **error)
{
  const int lead_rows = batch->launch.patches[0].column_taps.count - 1;
  const SepPass pass = {
    .kernel = batch->kernel,
    .shared_bytes = batch->shared_bytes,
    .step_rows = SEP_TILED_ROWS,
    .lead_rows = lead_rows,
    .start_rows = lead_rows / 2, /* those need the row pass only */
  };

  return sep_batch_run_pass (runner, &batch->launch, &pass, error);
}

static const SepBatchRules rules = {
  .describe = describe,
  .write_taps = sep_batch_write_taps,
  .launch = launch,
};

const SepVariant sep_variant_tiled = {
  .name = "tiled",
  .method = SEP_METHOD_TILED,
  .image = sep_cuda_tiled_image,
  .kernels = {
    [SEP_ARITHMETIC_FIXED] = { "sep_tiled_fixed", SEP_TILED_THREADS },
    [SEP_ARITHMETIC_FLOAT] = { "sep_tiled_float", SEP_TILED_THREADS },
    [SEP_ARITHMETIC_DEEP] = { "sep_tiled_deep", SEP_TILED_THREADS },
    [SEP_ARITHMETIC_WEIGHTED] = { "sep_tiled_weighted", SEP_TILED_THREADS },
  },
  .state_size = sizeof (SepBatch),
  .rules = &rules,
  .serves = serves,
  .prepare = sep_batch_prepare,
  .run = sep_batch_run,
  .clear = sep_batch_clear,
};
