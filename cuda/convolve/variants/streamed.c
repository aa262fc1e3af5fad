/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whole frames at small radii, weighted by packed 8-bit alpha. */
#include "cuda/convolve/kernels/streamed.h"
#include "cuda/convolve/batch.h"

extern const unsigned long long sep_cuda_streamed_image[];

/* There is a kernel for each of these radii, which also serves those below it. */
static const int radii[] = { 6, 8, 12 };

#define N_RADII ((int) G_N_ELEMENTS (radii))

static int
find_radius (const SepPatch *patch)
{
  const SepTaps *rows = patch->row_taps[0];
  const SepTaps *columns = patch->column_taps;

  return MAX (MAX (rows->before, rows->count - 1 - rows->before),
      MAX (columns->before, columns->count - 1 - columns->before));
}

static gboolean
is_modest (const SepTaps *taps)
{
  for (int k = 0; k < taps->count; k++) {
    if (fabsf (taps->real[k]) > SEP_STREAMED_MAX_TAP)
      return FALSE;
  }
  return TRUE;
}

static gboolean
serves (const SepWork *work, const SepPatch *patch)
{
  return patch->arithmetic == SEP_ARITHMETIC_WEIGHTED && work->layout->sample_bytes == 1 &&
      work->layout->planes[patch->plane].n_channels == 4 &&
      work->plan->combine[patch->plane].area == SEP_AREA_WHOLE &&
      find_radius (patch) <= radii[N_RADII - 1] && is_modest (patch->row_taps[0]) &&
      is_modest (patch->column_taps);
}

static SepBatchPatch
describe (const SepWork *work, const SepPatch *patch)
{
  return (SepBatchPatch){
    .patch = sep_batch_describe (work, patch),
    .strip_samples = SEP_STREAMED_SAMPLES,
  };
}

static gboolean
launch (SepRunner *runner, SepBatch *batch, GError **error)
{
  int size = 0;

  for (guint i = 0; i < runner->patches->len; i++) {
    while (size + 1 < N_RADII && radii[size] < find_radius (g_ptr_array_index (runner->patches, i)))
      size++;
  }

  const SepPass pass = {
    .kernel = size,
    .step_rows = SEP_STREAMED_ROWS,
    .lead_rows = 2 * radii[size],
    .start_rows = 2 * radii[size] + SEP_STREAMED_ROWS,
  };

  return sep_batch_run_pass (runner, &batch->launch, &pass, error);
}

static const SepBatchRules rules = {
  .describe = describe,
  .write_taps = sep_batch_write_taps,
  .launch = launch,
};

const SepVariant sep_variant_streamed = {
  .name = "tiled",
  .method = SEP_METHOD_TILED,
  .image = sep_cuda_streamed_image,
  .kernels = {
    { "sep_streamed_weighted_6", SEP_WARP_SIZE },
    { "sep_streamed_weighted_8", SEP_WARP_SIZE },
    { "sep_streamed_weighted_12", SEP_WARP_SIZE },
  },
  .state_size = sizeof (SepBatch),
  .rules = &rules,
  .serves = serves,
  .prepare = sep_batch_prepare,
  .run = sep_batch_run,
  .clear = sep_batch_clear,
};
