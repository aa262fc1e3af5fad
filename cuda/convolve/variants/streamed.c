/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whole frames at small radii, where they have 16-bit samples or are weighted by packed alpha. */
#include "cuda/convolve/kernels/streamed.h"
#include "cuda/convolve/batch.h"

extern const unsigned long long sep_cuda_streamed_image[];

/* Each arithmetic has a kernel for each of these radii, which also serves those below it. */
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

/* A frame that is spread thinly over the GPU leaves each warp more halo than rows of its own. The
 * tiled variant is then faster for unweighted samples. */
static gboolean
is_worthwhile (const SepWork *work)
{
  const SepPatch *first = &g_array_index (work->plan->patches, SepPatch, 0);
  const int warps = SEP_STREAMED_BLOCKS * work->context->n_multiprocessors;
  const int rows = (int) (sep_work_count_samples (work) / SEP_STREAMED_SAMPLES / warps);

  return work->plan->method == SEP_METHOD_TILED || first->arithmetic != SEP_ARITHMETIC_FLOAT ||
      rows >= 2 * MAX (find_radius (first), radii[0]);
}

static gboolean
serves (const SepWork *work, const SepPatch *patch)
{
  const SepLayout *layout = work->layout;
  const SepPlane *plane = &layout->planes[patch->plane];
  const gboolean words = patch->arithmetic == SEP_ARITHMETIC_FLOAT && layout->sample_bytes == 2 &&
      plane->n_channels != 3 && patch->row_taps[1 % plane->n_channels] == patch->row_taps[0] &&
      is_worthwhile (work);
  const gboolean pixels = patch->arithmetic == SEP_ARITHMETIC_WEIGHTED &&
      layout->sample_bytes == 1 && plane->n_channels == 4;

  return (words || pixels) && work->plan->combine[patch->plane].area == SEP_AREA_WHOLE &&
      find_radius (patch) <= radii[N_RADII - 1] && is_modest (patch->row_taps[0]) &&
      is_modest (patch->column_taps);
}

/* The variant is the arithmetic's first kernel, so that all planes share a launch. */
static SepBatchPatch
describe (const SepWork *work, const SepPatch *patch)
{
  return (SepBatchPatch){
    .patch = sep_batch_describe (work, patch),
    .kernel = patch->arithmetic == SEP_ARITHMETIC_WEIGHTED ? N_RADII : 0,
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
    .kernel = batch->kernel + size,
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
    { "sep_streamed_words_6", SEP_WARP_SIZE },
    { "sep_streamed_words_8", SEP_WARP_SIZE },
    { "sep_streamed_words_12", SEP_WARP_SIZE },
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
