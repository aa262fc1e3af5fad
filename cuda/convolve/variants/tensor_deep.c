/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The deep arithmetic, with both passes in one kernel on the tensor cores. */
#include "cuda/convolve/kernels/tensor_deep.h"
#include "cuda/convolve/table.h"
#include "cuda/convolve/tensor.h"

extern const unsigned long long sep_cuda_tensor_deep_image[];

/* A step's loads and stores take as long as so many products of a byte of taps in one K step. */
#define STEP_OVERHEAD 10

static int
count_k_steps (const SepWork *work, const SepPatch *patch)
{
  const SepLaunchPatch place = sep_batch_describe (work, patch);

  return MAX (
      sep_tensor_count_k_steps (&place.row_taps[0]), sep_tensor_count_k_steps (&place.column_taps));
}

/* The fewest K steps that serve the patch and that the kernel has code for, or 0. */
static int
pad_k_steps (const SepWork *work, const SepPatch *patch, int kernel)
{
  for (int k_steps = count_k_steps (work, patch); k_steps <= SEP_DEEP_MAX_K_STEPS; k_steps++)
    if (sep_deep_has_code (kernel, work->layout->planes[patch->plane].n_channels, k_steps))
      return k_steps;
  return 0;
}

/* The smallest that also serves the plan's first patch, so that chroma shares a launch with luma.
 */
static int
choose_kernel (const SepWork *work, const SepPatch *patch)
{
  const SepPatch *first = &g_array_index (work->plan->patches, SepPatch, 0);
  const int bytes = patch->column_taps->deep.bytes;
  const int largest = bytes == 2 ? SEP_DEEP_2_RADIUS_40 : SEP_DEEP_3_RADIUS_88;
  int kernel = bytes == 2 ? SEP_DEEP_2_RADIUS_8 : SEP_DEEP_3_RADIUS_8;

  if (first->arithmetic != SEP_ARITHMETIC_DEEP || first->column_taps->deep.bytes != bytes)
    first = patch;
  while (kernel < largest &&
      (pad_k_steps (work, patch, kernel) == 0 || pad_k_steps (work, first, kernel) == 0))
    kernel++;
  return kernel;
}

static SepBatchPatch
describe (const SepWork *work, const SepPatch *patch)
{
  const int n_channels = work->layout->planes[patch->plane].n_channels;
  const int kernel = choose_kernel (work, patch);
  const int k_steps = pad_k_steps (work, patch, kernel);
  SepBatchPatch described = {
    .patch = sep_batch_describe (work, patch),
    .kernel = kernel,
    .strip_samples = sep_deep_strip_samples (n_channels, k_steps),
    .shared_bytes = sep_deep_shared_bytes (n_channels, sep_deep_kernel_bytes (kernel), k_steps),
  };

  described.patch.row_taps[0].k_steps = described.patch.column_taps.k_steps = (gint16) k_steps;
  described.in_area = work->plan->combine[patch->plane].area != SEP_AREA_WHOLE ||
      patch->left != described.patch.origin;
  return described;
}

static gboolean
serves (const SepWork *work, const SepPatch *patch)
{
  if (patch->arithmetic != SEP_ARITHMETIC_DEEP)
    return FALSE;

  const SepBatchPatch described = describe (work, patch);

  return described.patch.column_taps.k_steps > 0 &&
      described.shared_bytes <= work->context->max_shared_bytes;
}

/* Writes the banded matrix by K step, byte of the taps and lane, as mma.m16n8k32 takes it. */
static void
write_taps (GByteArray *contents, G_GNUC_UNUSED SepArithmetic arithmetic, const SepTaps *taps,
    SepLaunchTaps *pass)
{
  const int bytes = taps->deep.bytes;
  const int shift = taps->before - sep_tensor_radius (pass->k_steps);

  sep_table_append (contents, &taps->deep, sizeof taps->deep);

  gint8 *to = sep_table_extend (
      contents, (gsize) pass->k_steps * bytes * SEP_DEEP_FRAGMENT_BYTES, &pass->offset);

  for (int fragment = 0; fragment < pass->k_steps * bytes; fragment++) {
    gint8 padded[SEP_TENSOR_TILE + SEP_TENSOR_K];

    for (int i = 0; i < (int) sizeof padded; i++) {
      const int k = fragment / bytes * SEP_TENSOR_K + shift + i - SEP_TENSOR_TILE;

      padded[i] = (gint8) sep_deep_tap_byte (
          k >= 0 && k < taps->count ? taps->fixed[k] : 0, fragment % bytes);
    }
    for (int lane = 0; lane < SEP_WARP_SIZE; lane++) {
      for (int word = 0; word < 4; word++, to += 4) {
        const int input = word / 2 * SEP_TENSOR_TILE + lane % 4 * 4;

        memcpy (
            to, padded + SEP_TENSOR_TILE + input - sep_interleave_halves (word % 2, lane / 4), 4);
      }
    }
  }
}

static gsize
strip_words (const SepBatchPatch *described)
{
  const int rows = sep_round_up (described->patch.bottom - described->patch.top, SEP_TENSOR_TILE);

  return described->in_area ? (gsize) rows * described->strip_samples : 0;
}

static gboolean
launch (SepRunner *runner, SepBatch *batch, GError **error)
{
  int row_costs[SEP_LAUNCH_MAX_PATCHES];
  SepPass pass = {
    .kernel = batch->kernel,
    .shared_bytes = batch->shared_bytes,
    .step_rows = SEP_TENSOR_TILE,
    .row_costs = row_costs,
  };

  for (int i = 0; i < batch->launch.n_patches; i++) {
    const SepLaunchPatch *patch = &batch->launch.patches[i];
    const int k_steps = patch->column_taps.k_steps;
    const int tiles =
        sep_deep_warp_tiles (batch->launch.planes[patch->plane].layout.n_channels, k_steps);

    row_costs[i] = tiles * (STEP_OVERHEAD + sep_deep_kernel_bytes (batch->kernel) * k_steps);
    /* The halo needs the row pass only. */
    pass.start_rows = MAX (pass.start_rows, SEP_TENSOR_TILE + sep_tensor_radius (k_steps));
  }
  return sep_batch_run_pass (runner, &batch->launch, &pass, error);
}

static const SepBatchRules rules = {
  .describe = describe,
  .write_taps = write_taps,
  .strip_words = strip_words,
  .launch = launch,
};

const SepVariant sep_variant_tensor_deep = {
  .name = "tensor",
  .method = SEP_METHOD_TENSOR,
  .image = sep_cuda_tensor_deep_image,
  .kernels = {
    [SEP_DEEP_2_RADIUS_8] = { "sep_tensor_deep_2_radius_8", SEP_TENSOR_THREADS },
    [SEP_DEEP_2_RADIUS_24] = { "sep_tensor_deep_2_radius_24", SEP_TENSOR_THREADS },
    [SEP_DEEP_2_RADIUS_40] = { "sep_tensor_deep_2_radius_40", SEP_TENSOR_THREADS },
    [SEP_DEEP_3_RADIUS_8] = { "sep_tensor_deep_3_radius_8", SEP_TENSOR_THREADS },
    [SEP_DEEP_3_RADIUS_8_PACKED] = { "sep_tensor_deep_3_radius_8_packed", SEP_TENSOR_THREADS },
    [SEP_DEEP_3_RADIUS_24] = { "sep_tensor_deep_3_radius_24", SEP_TENSOR_THREADS },
    [SEP_DEEP_3_RADIUS_88] = { "sep_tensor_deep_3_radius_88", SEP_TENSOR_THREADS },
  },
  .state_size = sizeof (SepBatch),
  .rules = &rules,
  .serves = serves,
  .prepare = sep_batch_prepare,
  .run = sep_batch_run,
  .clear = sep_batch_clear,
};
