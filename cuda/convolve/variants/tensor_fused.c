/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fixed arithmetic at small radii, with both passes in one kernel on the tensor cores. */
#include "cuda/convolve/tensor.h"

extern const unsigned long long sep_cuda_tensor_fused_image[];

/* A narrow kernel takes one chunk of taps, and a wide one SEP_TENSOR_MAX_FUSED_CHUNKS. */
enum {
  NARROW_PLAIN,
  NARROW_ADJUSTED,
  NARROW_COMBINED,
  WIDE_PLAIN,
  WIDE_ADJUSTED,
  WIDE_COMBINED,
};

static SepBatchPatch
describe (const SepWork *work, const SepPatch *patch)
{
  const SepCombine *combine = &work->plan->combine[patch->plane];
  SepBatchPatch described = sep_tensor_describe (work, patch);
  SepLaunchTaps *rows = described.patch.row_taps;
  SepLaunchTaps *columns = &described.patch.column_taps;

  rows[0].chunks = rows[1].chunks = columns->chunks = MAX (rows[0].chunks, columns->chunks);
  described.kernel = combine->plain                         ? NARROW_PLAIN
      : combine->area == SEP_AREA_WHOLE && !combine->chroma ? NARROW_ADJUSTED
                                                            : NARROW_COMBINED;
  described.kernel += columns->chunks == 1 ? NARROW_PLAIN : WIDE_PLAIN;
  return described;
}

static gboolean
serves (const SepWork *work, const SepPatch *patch)
{
  return patch->arithmetic == SEP_ARITHMETIC_FIXED &&
      describe (work, patch).patch.column_taps.chunks <= SEP_TENSOR_MAX_FUSED_CHUNKS;
}

static gboolean
launch (SepRunner *runner, SepBatch *batch, GError **error)
{
  const SepPass pass = {
    .kernel = batch->kernel,
    .step_rows = SEP_TENSOR_TILE,
    .start_rows = batch->kernel < WIDE_PLAIN ? 12 : 28,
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
    [NARROW_PLAIN] = { "sep_tensor_narrow_plain", SEP_TENSOR_THREADS },
    [NARROW_ADJUSTED] = { "sep_tensor_narrow_adjusted", SEP_TENSOR_THREADS },
    [NARROW_COMBINED] = { "sep_tensor_narrow_combined", SEP_TENSOR_THREADS },
    [WIDE_PLAIN] = { "sep_tensor_wide_plain", SEP_TENSOR_THREADS },
    [WIDE_ADJUSTED] = { "sep_tensor_wide_adjusted", SEP_TENSOR_THREADS },
    [WIDE_COMBINED] = { "sep_tensor_wide_combined", SEP_TENSOR_THREADS },
  },
  .state_size = sizeof (SepBatch),
  .rules = &rules,
  .serves = serves,
  .prepare = sep_batch_prepare,
  .run = sep_batch_run,
  .clear = sep_batch_clear,
};
