/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fixed arithmetic on whole frames at small radii, with both passes in one tensor kernel. */
#include "cuda/convolve/tensor.h"

extern const unsigned long long sep_cuda_tensor_fused_image[];

/* By the largest radius that they serve, in one K step or two, and by their epilogue. */
enum {
  RADIUS_8_ROUND,
  RADIUS_8_SHARPEN,
  RADIUS_24_ROUND,
  RADIUS_24_SHARPEN,
};

static SepBatchPatch
describe (const SepWork *work, const SepPatch *patch)
{
  SepBatchPatch described = sep_tensor_describe (work, patch);
  SepLaunchTaps *rows = described.patch.row_taps;
  SepLaunchTaps *columns = &described.patch.column_taps;

  rows[0].k_steps = rows[1].k_steps = columns->k_steps = MAX (rows[0].k_steps, columns->k_steps);
  described.kernel = work->plan->combine[patch->plane].plain ? RADIUS_8_ROUND : RADIUS_8_SHARPEN;
  described.kernel += columns->k_steps == 1 ? RADIUS_8_ROUND : RADIUS_24_ROUND;
  return described;
}

static gboolean
serves (const SepWork *work, const SepPatch *patch)
{
  const SepCombine *combine = &work->plan->combine[patch->plane];

  return patch->arithmetic == SEP_ARITHMETIC_FIXED &&
      (combine->plain || (combine->area == SEP_AREA_WHOLE && !combine->chroma)) &&
      describe (work, patch).patch.column_taps.k_steps <= SEP_TENSOR_MAX_FUSED_K_STEPS;
}

static gboolean
launch (SepRunner *runner, SepBatch *batch, GError **error)
{
  const SepPass pass = {
    .kernel = batch->kernel,
    .step_rows = SEP_TENSOR_TILE,
    .start_rows = batch->kernel < RADIUS_24_ROUND ? 12 : 28,
  };

  return sep_batch_run_pass (runner, &batch->launch, &pass, error);
}

static const SepBatchRules rules = {
  .describe = describe,
  .write_taps = sep_tensor_write_taps,
  .launch = launch,
};

const SepVariant sep_variant_tensor_fused = {
  .name = "tensor",
  .method = SEP_METHOD_TENSOR,
  .image = sep_cuda_tensor_fused_image,
  .kernels = {
    [RADIUS_8_ROUND] = { "sep_tensor_radius_8_round", SEP_TENSOR_THREADS },
    [RADIUS_8_SHARPEN] = { "sep_tensor_radius_8_sharpen", SEP_TENSOR_THREADS },
    [RADIUS_24_ROUND] = { "sep_tensor_radius_24_round", SEP_TENSOR_THREADS },
    [RADIUS_24_SHARPEN] = { "sep_tensor_radius_24_sharpen", SEP_TENSOR_THREADS },
  },
  .state_size = sizeof (SepBatch),
  .rules = &rules,
  .serves = serves,
  .prepare = sep_batch_prepare,
  .run = sep_batch_run,
  .clear = sep_batch_clear,
};
