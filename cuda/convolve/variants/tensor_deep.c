/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The deep arithmetic, with both passes in one kernel on the tensor cores. */
#include <stdlib.h>

#include "cuda/convolve/kernels/tensor_deep.h"
#include "cuda/convolve/table.h"
#include "cuda/convolve/tensor.h"

extern const unsigned long long sep_cuda_tensor_deep_image[];

/* The time that a warp's work takes, in matrix products: the rest of a tile in a step, and a round
 * of 32 border samples that come from the stage or from elsewhere. */
#define TILE_TIME 40
#define NEAR_BORDER_TIME 14
#define FAR_BORDER_TIME 300

/* The patch's shape in a kernel, with as few K steps as that has code for. None is 0 K steps. */
static SepDeepShape
find_shape (const SepWork *work, const SepPatch *patch, int kernel)
{
  const SepLaunchPatch place = sep_batch_describe (work, patch);
  SepDeepShape shape = {
    .bytes = patch->column_taps->deep.bytes,
    .k_steps = MAX (sep_tensor_count_k_steps (&place.row_taps[0]),
        sep_tensor_count_k_steps (&place.column_taps)),
    .n_channels = work->layout->planes[patch->plane].n_channels,
  };

  for (; shape.k_steps <= SEP_DEEP_MAX_K_STEPS; shape.k_steps++)
    if (sep_deep_has_code (kernel, shape))
      return shape;
  shape.k_steps = 0;
  return shape;
}

/* A patch follows the plan's first into the wide kernel, so that chroma shares a launch with luma.
 */
static int
choose_kernel (const SepWork *work, const SepPatch *patch)
{
  const SepPatch *first = &g_array_index (work->plan->patches, SepPatch, 0);
  const gboolean follows = first->arithmetic == SEP_ARITHMETIC_DEEP &&
      find_shape (work, first, SEP_DEEP_NARROW).k_steps == 0 &&
      find_shape (work, patch, SEP_DEEP_WIDE).k_steps > 0;

  return follows || find_shape (work, patch, SEP_DEEP_NARROW).k_steps == 0 ? SEP_DEEP_WIDE
                                                                           : SEP_DEEP_NARROW;
}

static gboolean
are_equal (const SepTaps *a, const SepTaps *b)
{
  return a->count == b->count && a->before == b->before &&
      memcmp (a->fixed, b->fixed, a->count * sizeof *a->fixed) == 0;
}

static SepBatchPatch
describe (const SepWork *work, const SepPatch *patch)
{
  const int kernel = choose_kernel (work, patch);
  const SepDeepShape shape = find_shape (work, patch, kernel);
  const SepDeepShared shared = sep_deep_shared (shape);
  SepBatchPatch described = {
    .patch = sep_batch_describe (work, patch),
    .kernel = kernel,
    .strip_samples = sep_deep_strip_samples (shape),
  };
  SepLaunchTaps *columns = &described.patch.column_taps;

  described.patch.row_taps[0].k_steps = columns->k_steps = (gint16) shape.k_steps;
  described.patch.row_taps[0].depth = (gint8) work->layout->depth;
  columns->bytes = (gint8) shape.bytes;
  columns->is_row_taps = (gint8) are_equal (patch->column_taps, patch->row_taps[0]);
  described.shared_bytes = sep_deep_combines (&work->plan->combine[patch->plane], &described.patch)
      ? shared.end
      : shared.totals;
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

/* With two bytes, the row pass has its levels at the top of their words and drops its sums' lowest
 * byte. That drops nothing that could reach the intermediate, as the bias has no bits there. */
static SepDeepRounding
describe_rounding (const SepDeepPass *deep, const SepLaunchTaps *pass)
{
  SepDeepRounding rounding = { .bias = deep->bias, .shift = deep->shift };

  if (pass->depth > 0)
    rounding.scale = 1U << (deep->shift + (deep->bytes == 2 ? pass->depth - 8 : 0));
  else
    rounding.bias += 1U << (deep->shift - 1);
  return rounding;
}

/* Writes the banded matrix by K step and byte of the taps, each as four matrices for ldmatrix. */
static void
write_taps (GByteArray *contents, G_GNUC_UNUSED SepArithmetic arithmetic, const SepTaps *taps,
    SepLaunchTaps *pass)
{
  const int bytes = taps->deep.bytes;
  const int shift = taps->before - sep_tensor_radius (pass->k_steps);
  const SepDeepRounding rounding = describe_rounding (&taps->deep, pass);
  guint8 *to = sep_table_extend (contents,
      sizeof rounding + (gsize) pass->k_steps * bytes * SEP_DEEP_FRAGMENT_BYTES, &pass->offset);

  memcpy (to, &rounding, sizeof rounding);
  to += sizeof rounding;
  for (int fragment = 0; fragment < pass->k_steps * bytes; fragment++) {
    gint8 padded[SEP_TENSOR_TILE + SEP_TENSOR_K];

    for (int i = 0; i < (int) sizeof padded; i++) {
      const int k = fragment / bytes * SEP_TENSOR_K + shift + i - SEP_TENSOR_TILE;

      padded[i] = (gint8) sep_deep_tap_byte (
          k >= 0 && k < taps->count ? taps->fixed[k] : 0, fragment % bytes);
    }
    for (int row = 0; row < SEP_WARP_SIZE; row++, to += SEP_TENSOR_TILE) {
      const int input = row / SEP_TENSOR_TILE * SEP_TENSOR_TILE;
      const int output = sep_interleave_halves (row / 8 % 2, row % 8);

      memcpy (to, padded + SEP_TENSOR_TILE + input - output, SEP_TENSOR_TILE);
    }
  }
}

/* The pixels of a row that the border makes up for a patch's strips from `first` to `end`. */
static int
count_border_pixels (const SepLaunch *launch, const SepLaunchPatch *patch, int first, int end)
{
  const SepPlane *plane = &launch->planes[patch->plane].layout;
  const SepDeepShape shape = sep_deep_shape (plane, patch);
  const int width = sep_deep_strip_samples (shape);
  const int halo = sep_tensor_radius (shape.k_steps);
  const int radius = sep_launch_taps_radius (&patch->row_taps[0]);
  const int left = (patch->origin + first * width) / shape.n_channels - halo;
  const int right = (patch->origin + end * width) / shape.n_channels + halo;

  return MAX (CLAMP (-left, 0, radius), CLAMP (right - plane->channels[0].width, 0, radius));
}

/* A launch's patch, while its strips are cut into segments. Times are in matrix products. */
typedef struct {
  SepLaunchPatch patch;
  int n_steps; /* of a strip */
  int n_segments;
  int step_time;
  int time; /* of one block */
} Part;

typedef struct {
  SepLaunch *launch;
  Part parts[SEP_LAUNCH_MAX_PATCHES];
  int n_parts;
} Shaping;

/* Makes a part of its own of the strips from this one on, if there are any and it has room. */
static void
split (Shaping *shaping, Part *part, int strip)
{
  SepLaunchPatch *patch = &part->patch;
  const SepDeepShape shape = sep_deep_shape (&shaping->launch->planes[patch->plane].layout, patch);

  if (strip <= 0 || strip >= patch->n_strips || shaping->n_parts == SEP_LAUNCH_MAX_PATCHES)
    return;

  Part *rest = &shaping->parts[shaping->n_parts++];

  *rest = *part;
  patch->right = patch->origin + strip * sep_deep_strip_samples (shape);
  patch->n_strips = strip;
  rest->patch.left = rest->patch.origin = patch->right;
  rest->patch.n_strips -= strip;
}

/* Strips at the picture's edges are slower, and would end the launch late. As parts of their own
 * they get shorter segments. */
static void
split_edges (Shaping *shaping, Part *part)
{
  int first = 0;
  int end = part->patch.n_strips;

  while (end > 0 && count_border_pixels (shaping->launch, &part->patch, end - 1, end) > 0)
    end--;
  while (first < end && count_border_pixels (shaping->launch, &part->patch, first, first + 1) > 0)
    first++;
  split (shaping, part, end);
  split (shaping, part, first);
}

static int
estimate_step_time (const SepLaunch *launch, const SepLaunchPatch *patch)
{
  const SepDeepShape shape = sep_deep_shape (&launch->planes[patch->plane].layout, patch);
  const int products = shape.k_steps * (shape.bytes == 2 ? 16 : 26);
  const int rounds = sep_divide_up (
      count_border_pixels (launch, patch, 0, patch->n_strips) * shape.n_channels, SEP_WARP_SIZE);
  const gboolean far = launch->border == SEP_BORDER_WRAP || launch->border == SEP_BORDER_BLACK;

  return sep_deep_warp_tiles (shape) * (TILE_TIME + products) +
      rounds * (far ? FAR_BORDER_TIME : NEAR_BORDER_TIME);
}

/* Cuts each strip into as few segments as have no more than so many steps. Returns the blocks that
 * this adds. */
static int
cut (Part *part, int most_steps)
{
  const int before = part->n_segments;

  part->n_segments = sep_divide_up (part->n_steps, most_steps);

  const int steps = sep_divide_up (part->n_steps, part->n_segments);

  part->patch.segment_rows = steps * SEP_TENSOR_TILE;
  /* The halo needs the row pass only. */
  part->time = (steps + part->patch.column_taps.k_steps + 1) * part->step_time;
  return (part->n_segments - before) * part->patch.n_strips;
}

/* Shares out the blocks by the parts' work, and then what is left to the slowest. */
static void
cut_all (Shaping *shaping, int blocks)
{
  gint64 work = 0;
  int spare = blocks;

  for (Part *part = shaping->parts; part < shaping->parts + shaping->n_parts; part++) {
    part->n_steps = sep_divide_up (part->patch.bottom - part->patch.top, SEP_TENSOR_TILE);
    part->step_time = estimate_step_time (shaping->launch, &part->patch);
    work += (gint64) part->n_steps * part->step_time * part->patch.n_strips;
  }
  for (Part *part = shaping->parts; part < shaping->parts + shaping->n_parts; part++) {
    const int share = (int) ((gint64) part->n_steps * part->step_time * blocks / work);

    spare -= cut (part, sep_divide_up (part->n_steps, MAX (share, 1)));
  }
  while (spare > 0) {
    Part *slowest = shaping->parts;

    for (Part *part = shaping->parts; part < shaping->parts + shaping->n_parts; part++)
      slowest = part->time > slowest->time ? part : slowest;

    const int shorter = slowest->patch.segment_rows / SEP_TENSOR_TILE - 1;

    if (shorter == 0)
      break;

    const int more_segments = sep_divide_up (slowest->n_steps, shorter) - slowest->n_segments;
    const int affordable = spare / MAX (more_segments, 1);

    split (shaping, slowest, affordable);
    if (slowest->patch.n_strips > affordable)
      break;
    spare -= cut (slowest, shorter);
  }
}

static int
compare_times (gconstpointer a, gconstpointer b)
{
  return ((const Part *) b)->time - ((const Part *) a)->time;
}

/* In one wave of blocks, as each has a costly start. The slowest come first: they then meet the
 * quickest on a multiprocessor, which also favours its older blocks. */
static gboolean
launch (SepRunner *runner, SepBatch *batch, GError **error)
{
  const int wave = runner->work->context->n_multiprocessors *
      sep_runner_count_resident (runner, batch->kernel, batch->shared_bytes, error);
  SepLaunch *pending = &batch->launch;
  Shaping shaping = { .launch = pending, .n_parts = pending->n_patches };
  int blocks = 0;

  if (wave == 0)
    return FALSE;
  for (int i = 0; i < pending->n_patches; i++) {
    shaping.parts[i].patch = pending->patches[i];
    split_edges (&shaping, &shaping.parts[i]);
  }
  cut_all (&shaping, wave);
  qsort (shaping.parts, shaping.n_parts, sizeof (Part), compare_times);
  pending->n_patches = shaping.n_parts;
  for (int i = 0; i < shaping.n_parts; i++) {
    pending->patches[i] = shaping.parts[i].patch;
    pending->patches[i].first_block = blocks;
    blocks += shaping.parts[i].n_segments * shaping.parts[i].patch.n_strips;
  }
  return sep_runner_launch (runner, batch->kernel, blocks, batch->shared_bytes, pending, error);
}

static const SepBatchRules rules = {
  .describe = describe,
  .write_taps = write_taps,
  .launch = launch,
};

const SepVariant sep_variant_tensor_deep = {
  .name = "tensor",
  .method = SEP_METHOD_TENSOR,
  .image = sep_cuda_tensor_deep_image,
  .kernels = {
    [SEP_DEEP_NARROW] = { "sep_tensor_deep_narrow", SEP_TENSOR_THREADS },
    [SEP_DEEP_WIDE] = { "sep_tensor_deep_wide", SEP_TENSOR_THREADS },
  },
  .state_size = sizeof (SepBatch),
  .rules = &rules,
  .serves = serves,
  .prepare = sep_batch_prepare,
  .run = sep_batch_run,
  .clear = sep_batch_clear,
};
