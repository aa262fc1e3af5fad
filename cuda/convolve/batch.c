/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/convolve/batch.h"

#define TENSOR_THREADS (SEP_TENSOR_WARPS * SEP_WARP_SIZE)
#define MAX_WAVES 4
#define MAX_SCRATCH_WORDS ((gsize) 24 << 20)

/* One kernel's launch. A segment is best a whole number of steps, less the lead. */
typedef struct {
  CUfunction kernel;
  int threads;
  int shared_bytes;
  int step_rows;
  int lead_rows;
  int max_rows;
  int start_rows; /* a block's start-up and halo take as long as so many rows */
} Pass;

static int
strip_samples (SepRoute route, int n_channels)
{
  if (sep_route_is_tensor (route))
    return SEP_TENSOR_WARPS * SEP_TENSOR_TILE * sep_tensor_warp_tiles (n_channels);
  if (route == SEP_ROUTE_COPY)
    return SEP_COPY_BYTES;
  if (route == SEP_ROUTE_TILED)
    return sep_strip_samples (SEP_TILED_SAMPLES, SEP_TILED_RUN, n_channels);
  return sep_strip_samples (SEP_TEXTURE_THREADS, SEP_TEXTURE_RUN, n_channels);
}

/* Grows a patch to the rows of the intermediate that its column pass reads. */
static void
extend_for_row_pass (SepRoute route, SepLaunchPatch *patch)
{
  const SepLaunchTaps *taps = &patch->column_taps;

  if (route == SEP_ROUTE_TEXTURE) {
    patch->top -= taps->before;
    patch->bottom += taps->count - 1 - taps->before;
  } else {
    const int rows = sep_round_up (patch->bottom - patch->top, SEP_TENSOR_TILE);

    patch->bottom = patch->top + rows + sep_tensor_reach (taps->chunks);
    patch->top -= sep_tensor_reach (taps->chunks);
  }
}

static gsize
texture_strip_words (int rows, int form)
{
  /* A last run of outputs reads on past the patch. */
  return (gsize) (rows + SEP_TEXTURE_RUN) * SEP_TEXTURE_THREADS * sep_form_words (form);
}

/* The scratch that one strip needs. */
static gsize
strip_words (const SepRoutedPatch *routed, int n_channels)
{
  SepLaunchPatch patch = routed->patch;

  extend_for_row_pass (routed->route, &patch);
  if (routed->route == SEP_ROUTE_TEXTURE)
    return texture_strip_words (patch.bottom - patch.top, routed->variant);
  if (routed->route == SEP_ROUTE_TENSOR_PASSES)
    return (gsize) (patch.bottom - patch.top) * strip_samples (routed->route, n_channels) / 2;
  return 0;
}

gsize
sep_batch_scratch_words (const SepLayout *layout)
{
  const gsize largest_strip =
      texture_strip_words (layout->height + SEP_MAX_TAPS, SEP_FORM_WEIGHTED);
  gsize samples = 0;

  for (int p = 0; p < layout->n_planes; p++)
    samples += (gsize) layout->planes[p].row_samples * layout->planes[p].height;
  /* Two samples to a word, and half as much again for the halos. */
  return MAX (largest_strip, MIN (samples * 3 / 4, MAX_SCRATCH_WORDS));
}

/* Gives each patch its blocks, and returns how many there are. */
static int
deal_blocks (SepLaunch *launch)
{
  int blocks = 0;

  for (int i = 0; i < launch->n_patches; i++) {
    SepLaunchPatch *patch = &launch->patches[i];

    patch->first_block = blocks;
    blocks += patch->n_strips * sep_divide_up (patch->bottom - patch->top, launch->segment_rows);
  }
  return blocks;
}

/* Makes segments as short as they can be in so many blocks, and returns how many there are. */
static int
fit_blocks (SepLaunch *launch, const Pass *pass, int max_blocks)
{
  gint64 strip_rows = 0;
  int tallest = 0;

  for (int i = 0; i < launch->n_patches; i++) {
    const int rows = launch->patches[i].bottom - launch->patches[i].top;

    strip_rows += (gint64) rows * launch->patches[i].n_strips;
    tallest = MAX (tallest, rows);
  }
  tallest = MIN (tallest, pass->max_rows);

  const int even_share = (int) CLAMP (strip_rows / max_blocks, 1, tallest);

  launch->segment_rows =
      sep_round_up (even_share + pass->lead_rows, pass->step_rows) - pass->lead_rows;
  while (deal_blocks (launch) > max_blocks && launch->segment_rows < tallest)
    launch->segment_rows += pass->step_rows;
  return deal_blocks (launch);
}

/* Blocks come in whole waves that fill the GPU. More waves share the rows out more evenly, but
 * each block has its start-up: this picks what leaves the busiest multiprocessor the least. */
static int
shape_launch (SepLaunch *launch, const Pass *pass, int n_multiprocessors, int resident)
{
  const int wave = n_multiprocessors * resident;
  int least = G_MAXINT;
  int best = 1;

  for (int waves = 1; waves <= MAX_WAVES; waves++) {
    const int turns = sep_divide_up (fit_blocks (launch, pass, waves * wave), n_multiprocessors);
    const int load = turns * (launch->segment_rows + pass->start_rows);

    if (load < least) {
      least = load;
      best = waves;
    }
  }
  return fit_blocks (launch, pass, best * wave);
}

static gboolean
run_pass (const SepBatch *batch, SepLaunch *launch, const Pass *pass, GError **error)
{
  int resident = 0;

  if (!SEP_CUDA_CALL (error, cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident, pass->kernel,
          pass->threads, pass->shared_bytes))
    return FALSE;

  const int blocks =
      shape_launch (launch, pass, batch->context->n_multiprocessors, MAX (resident, 1));

  return sep_cuda_launch (
      pass->kernel, blocks, pass->threads, pass->shared_bytes, launch, batch->stream, error);
}

static Pass
describe_pass (const SepBatch *batch, CUfunction kernel)
{
  static const Pass passes[SEP_N_ROUTES] = {
    [SEP_ROUTE_COPY] = { .threads = SEP_COPY_THREADS, .step_rows = SEP_COPY_ROWS, .start_rows = 2 },
    [SEP_ROUTE_TENSOR_NARROW] = { .threads = TENSOR_THREADS,
        .step_rows = SEP_TENSOR_TILE,
        .start_rows = 12 },
    [SEP_ROUTE_TENSOR_WIDE] = { .threads = TENSOR_THREADS,
        .step_rows = SEP_TENSOR_TILE,
        .start_rows = 28 },
    [SEP_ROUTE_TENSOR_PASSES] = { .threads = TENSOR_THREADS,
        .step_rows = SEP_TENSOR_TILE,
        .start_rows = 8 },
    [SEP_ROUTE_TILED] = { .threads = SEP_TILED_THREADS, .step_rows = SEP_TILED_ROWS },
    [SEP_ROUTE_TEXTURE] = { .threads = SEP_TEXTURE_THREADS, .step_rows = SEP_TEXTURE_RUN },
  };
  Pass pass = passes[batch->route];

  pass.kernel = kernel;
  pass.max_rows = G_MAXINT;
  if (batch->route == SEP_ROUTE_TILED) {
    pass.shared_bytes = batch->shared_bytes;
    pass.lead_rows = batch->launch.patches[0].column_taps.count - 1;
    pass.start_rows = pass.lead_rows / 2; /* those need the row pass only */
  }
  return pass;
}

static gboolean
run_row_pass (const SepBatch *batch, CUfunction kernel, GError **error)
{
  SepLaunch launch = batch->launch;
  Pass pass = describe_pass (batch, kernel);

  for (int i = 0; i < launch.n_patches; i++)
    extend_for_row_pass (batch->route, &launch.patches[i]);

  /* One slab arrives while the last is filtered; where two do not fit, a block does only one. */
  pass.shared_bytes = 2 * batch->shared_bytes;
  if (pass.shared_bytes > batch->context->max_shared_bytes) {
    pass.shared_bytes = batch->shared_bytes;
    pass.max_rows = SEP_TENSOR_TILE;
  }
  return run_pass (batch, &launch, &pass, error);
}

static gboolean
run_last_pass (SepBatch *batch, GError **error)
{
  SepLaunch *launch = &batch->launch;
  Pass pass = describe_pass (batch, batch->kernels->last[batch->route][batch->variant]);

  if (batch->route == SEP_ROUTE_TENSOR_PASSES) {
    pass.step_rows *= SEP_TENSOR_WARPS;
    for (SepLaunchPatch *patch = launch->patches; patch < launch->patches + launch->n_patches;
         patch++) {
      const int width =
          strip_samples (batch->route, launch->planes[patch->plane].layout.n_channels);

      patch->n_strips = sep_divide_up (patch->right - patch->origin, width / SEP_TENSOR_WARPS);
    }
  }
  return run_pass (batch, launch, &pass, error);
}

gboolean
sep_batch_flush (SepBatch *batch, GError **error)
{
  CUfunction rows = batch->kernels->rows[batch->route][batch->variant];
  const gboolean launched = batch->launch.n_patches == 0 ||
      ((!rows || run_row_pass (batch, rows, error)) && run_last_pass (batch, error));

  batch->launch.n_patches = 0;
  batch->shared_bytes = 0;
  batch->scratch_used = 0;
  return launched;
}

gboolean
sep_batch_add (SepBatch *batch, const SepRoutedPatch *routed, GError **error)
{
  const SepPlane *plane = &batch->launch.planes[routed->patch.plane].layout;
  const int width = strip_samples (routed->route, plane->n_channels);
  const gsize words = strip_words (routed, plane->n_channels);

  /* A patch that outgrows the scratch goes a few strips at a time. */
  for (int origin = routed->patch.origin; origin < routed->patch.right;) {
    if ((routed->route != batch->route || routed->variant != batch->variant ||
            batch->launch.n_patches == SEP_LAUNCH_MAX_PATCHES ||
            batch->scratch_used + words > batch->scratch_words) &&
        !sep_batch_flush (batch, error))
      return FALSE;

    SepLaunchPatch *part = &batch->launch.patches[batch->launch.n_patches++];

    *part = routed->patch;
    part->n_strips = sep_divide_up (part->right - origin, width);
    if (words > 0)
      part->n_strips =
          MIN (part->n_strips, (int) ((batch->scratch_words - batch->scratch_used) / words));
    part->origin = origin;
    part->left = MAX (part->left, origin);
    origin += part->n_strips * width;
    part->right = MIN (part->right, origin);
    part->scratch_offset = batch->scratch_used;
    part->scratch_pitch = sep_route_is_tensor (routed->route) ? words / SEP_TENSOR_WARPS : words;

    batch->route = routed->route;
    batch->variant = routed->variant;
    batch->shared_bytes = MAX (batch->shared_bytes, sep_route_shared_bytes (routed, plane));
    batch->scratch_used += part->n_strips * words;
  }
  return TRUE;
}
