/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/convolve/batch.h"

#include <string.h>

#include "cuda/convolve/table.h"

#define MAX_WAVES 4
#define MAX_SCRATCH_WORDS ((gsize) 24 << 20)

static SepLaunchTaps
describe_taps (const SepTaps *taps)
{
  return (SepLaunchTaps){
    .count = (gint16) taps->count,
    .before = (gint16) taps->before,
    .bits = (gint16) taps->bits,
  };
}

SepLaunchPatch
sep_batch_describe (const SepWork *work, const SepPatch *patch)
{
  const int n_channels = work->layout->planes[patch->plane].n_channels;
  const int alignment = SEP_CUDA_ALIGNMENT * (n_channels == 3 ? 3 : 1);

  return (SepLaunchPatch){
    .origin = patch->left - patch->left % alignment,
    .left = patch->left,
    .right = patch->right,
    .top = patch->top,
    .bottom = patch->bottom,
    .plane = (gint16) patch->plane,
    .field = (gint16) patch->field,
    .group = patch->group,
    .arithmetic = (gint16) patch->arithmetic,
    .weights = (guint16) patch->weights,
    .row_taps = { describe_taps (patch->row_taps[0]),
        describe_taps (patch->row_taps[1 % n_channels]) },
    .column_taps = describe_taps (patch->column_taps),
  };
}

void
sep_batch_write_taps (
    GByteArray *contents, SepArithmetic arithmetic, const SepTaps *taps, SepLaunchTaps *pass)
{
  const gboolean fixed = arithmetic == SEP_ARITHMETIC_FIXED || arithmetic == SEP_ARITHMETIC_DEEP;

  if (arithmetic == SEP_ARITHMETIC_DEEP)
    sep_table_append (contents, &taps->deep, sizeof taps->deep);
  /* The kernels load one tap ahead. */
  memcpy (sep_table_extend (contents, (taps->count + 1) * sizeof (gint32), &pass->offset),
      fixed ? (gconstpointer) taps->fixed : taps->real, taps->count * sizeof (gint32));
}

static void
write_patch_taps (const SepBatchRules *rules, GByteArray *contents, const SepPatch *patch,
    SepLaunchPatch *described)
{
  rules->write_taps (contents, patch->arithmetic, patch->column_taps, &described->column_taps);
  rules->write_taps (contents, patch->arithmetic, patch->row_taps[0], &described->row_taps[0]);
  if (patch->row_taps[1] && patch->row_taps[1] != patch->row_taps[0])
    rules->write_taps (contents, patch->arithmetic, patch->row_taps[1], &described->row_taps[1]);
  else
    described->row_taps[1] = described->row_taps[0];
}

static int
compare_kernels (gconstpointer a, gconstpointer b)
{
  return ((const SepBatchPatch *) a)->kernel - ((const SepBatchPatch *) b)->kernel;
}

static int
count_strips (const SepBatchPatch *described, int origin)
{
  return sep_divide_up (described->patch.right - origin, described->strip_samples);
}

/* Enough for all patches in one launch, within a limit that still holds the largest strip. */
static gsize
find_scratch_words (const SepRunner *runner, const GArray *patches)
{
  gsize all = 0, largest = 0;

  for (guint i = 0; runner->variant->rules->strip_words && i < patches->len; i++) {
    const SepBatchPatch *described = &g_array_index (patches, SepBatchPatch, i);
    const gsize words = runner->variant->rules->strip_words (described);

    all += words * count_strips (described, described->patch.origin);
    largest = MAX (largest, words);
  }

  /* A frame at two samples to a word, and half as much again for the halos. */
  const gsize limit = MIN (sep_work_count_samples (runner->work) * 3 / 4, MAX_SCRATCH_WORDS);

  return MAX (largest, MIN (all, limit));
}

static int
find_reach (const SepWork *work, const GArray *patches)
{
  int reach = 0;

  if (work->plan->border == SEP_BORDER_WRAP)
    return work->layout->height;
  for (guint i = 0; i < patches->len; i++) {
    const SepLaunchPatch *patch = &g_array_index (patches, SepBatchPatch, i).patch;
    const int rows = (sep_launch_taps_radius (&patch->column_taps) + 1) * work->plan->n_fields;

    reach = MAX (reach, rows << work->layout->planes[patch->plane].y_shift);
  }
  return reach;
}

GArray *
sep_batch_start (SepBatch *batch)
{
  if (!batch->patches)
    batch->patches = g_array_new (FALSE, FALSE, sizeof (SepBatchPatch));
  return g_array_set_size (batch->patches, 0);
}

void
sep_batch_clear (gpointer state)
{
  g_clear_pointer (&((SepBatch *) state)->patches, g_array_unref);
}

SepVariantNeeds
sep_batch_prepare (SepRunner *runner, GByteArray *contents)
{
  const SepBatchRules *rules = runner->variant->rules;
  SepBatch *batch = runner->state;
  GArray *patches = sep_batch_start (batch);
  const SepTaps *last_taps = NULL;
  SepLaunchPatch last = { 0 };

  for (guint i = 0; i < runner->patches->len; i++) {
    const SepPatch *patch = g_ptr_array_index (runner->patches, i);
    SepBatchPatch described = rules->describe (runner->work, patch);

    /* Patches with the same taps are adjacent, and share them in the table. */
    if (patch->column_taps == last_taps) {
      memcpy (described.patch.row_taps, last.row_taps, sizeof last.row_taps);
      described.patch.column_taps = last.column_taps;
    } else {
      write_patch_taps (rules, contents, patch, &described.patch);
    }
    last_taps = patch->column_taps;
    last = described.patch;
    g_array_append_val (patches, described);
  }
  g_array_sort (patches, compare_kernels);
  batch->scratch_words = find_scratch_words (runner, patches);
  return (SepVariantNeeds){
    .scratch_bytes = batch->scratch_words * sizeof (guint32),
    .reach = find_reach (runner->work, patches),
  };
}

/* The time that a row of a patch takes, as a fraction of the slowest patch's. */
static void
find_row_costs (const SepLaunch *launch, const SepPass *pass, double *costs)
{
  int most = 1;

  for (int i = 0; pass->row_costs && i < launch->n_patches; i++)
    most = MAX (most, pass->row_costs[i]);
  for (int i = 0; i < launch->n_patches; i++)
    costs[i] = pass->row_costs ? (double) pass->row_costs[i] / most : 1;
}

/* Gives each patch its blocks, where the slowest has so many rows in each. Returns how many. */
static int
assign_blocks (SepLaunch *launch, const SepPass *pass, const double *costs, int rows)
{
  int blocks = 0;

  for (int i = 0; i < launch->n_patches; i++) {
    SepLaunchPatch *patch = &launch->patches[i];

    patch->first_block = blocks;
    patch->segment_rows =
        sep_round_up ((int) (rows / costs[i]) + pass->lead_rows, pass->step_rows) - pass->lead_rows;
    blocks += patch->n_strips * sep_divide_up (patch->bottom - patch->top, patch->segment_rows);
  }
  return blocks;
}

/* Makes segments as short as they can be in so many blocks, and returns how many there are. */
static int
fit_blocks (SepLaunch *launch, const SepPass *pass, int max_blocks, int *rows)
{
  double costs[SEP_LAUNCH_MAX_PATCHES];
  double strip_rows = 0;
  int tallest = 0;

  find_row_costs (launch, pass, costs);
  for (int i = 0; i < launch->n_patches; i++) {
    const int height = launch->patches[i].bottom - launch->patches[i].top;

    strip_rows += costs[i] * height * launch->patches[i].n_strips;
    tallest = MAX (tallest, height);
  }
  if (pass->max_rows > 0)
    tallest = MIN (tallest, pass->max_rows);

  const int even_rows = (int) CLAMP (strip_rows / max_blocks, 1, tallest);

  *rows = sep_round_up (even_rows + pass->lead_rows, pass->step_rows) - pass->lead_rows;
  while (assign_blocks (launch, pass, costs, *rows) > max_blocks && *rows < tallest)
    *rows += pass->step_rows;
  return assign_blocks (launch, pass, costs, *rows);
}

/* Blocks come in whole waves that fill the GPU. More waves share the rows out more evenly, but
 * each block has its start-up: this picks what leaves the busiest multiprocessor the least. */
static int
shape_launch (SepLaunch *launch, const SepPass *pass, int n_multiprocessors, int resident)
{
  const int wave = n_multiprocessors * resident;
  int least = G_MAXINT;
  int best = 1;
  int rows = 0;

  for (int waves = 1; waves <= MAX_WAVES; waves++) {
    const int blocks_each =
        sep_divide_up (fit_blocks (launch, pass, waves * wave, &rows), n_multiprocessors);
    const int load = blocks_each * (rows + pass->start_rows);

    if (load < least) {
      least = load;
      best = waves;
    }
  }
  return fit_blocks (launch, pass, best * wave, &rows);
}

gboolean
sep_batch_run_pass (SepRunner *runner, SepLaunch *launch, const SepPass *pass, GError **error)
{
  const int resident = sep_runner_count_resident (runner, pass->kernel, pass->shared_bytes, error);

  if (resident == 0)
    return FALSE;

  const int blocks =
      shape_launch (launch, pass, runner->work->context->n_multiprocessors, resident);

  return sep_runner_launch (runner, pass->kernel, blocks, pass->shared_bytes, launch, error);
}

/* Queues the pending launch. The batch is empty afterwards, also after a failure. */
static gboolean
flush (SepRunner *runner, GError **error)
{
  SepBatch *batch = runner->state;
  const gboolean launched =
      batch->launch.n_patches == 0 || runner->variant->rules->launch (runner, batch, error);

  batch->launch.n_patches = 0;
  batch->shared_bytes = 0;
  batch->scratch_used = 0;
  return launched;
}

/* Adds the patch to the pending launch, which is queued first whenever the patch cannot join it. */
static gboolean
add (SepRunner *runner, const SepBatchPatch *described, GError **error)
{
  const SepBatchRules *rules = runner->variant->rules;
  const gsize words = rules->strip_words ? rules->strip_words (described) : 0;
  SepBatch *batch = runner->state;

  /* A patch that outgrows the scratch goes a few strips at a time. */
  for (int origin = described->patch.origin; origin < described->patch.right;) {
    if ((described->kernel != batch->kernel || batch->launch.n_patches == SEP_LAUNCH_MAX_PATCHES ||
            batch->scratch_used + words > batch->scratch_words) &&
        !flush (runner, error))
      return FALSE;

    SepLaunchPatch *part = &batch->launch.patches[batch->launch.n_patches++];

    *part = described->patch;
    part->n_strips = count_strips (described, origin);
    if (words > 0)
      part->n_strips =
          MIN (part->n_strips, (int) ((batch->scratch_words - batch->scratch_used) / words));
    part->origin = origin;
    part->left = MAX (part->left, origin);
    origin += part->n_strips * described->strip_samples;
    part->right = MIN (part->right, origin);
    part->scratch_offset = batch->scratch_used;
    part->scratch_pitch = words;

    batch->kernel = described->kernel;
    batch->shared_bytes = MAX (batch->shared_bytes, described->shared_bytes);
    batch->scratch_used += part->n_strips * words;
  }
  return TRUE;
}

/* The row of the patch's field at which row y of the frame begins. */
static int
field_row (const SepWork *work, const SepLaunchPatch *patch, int y)
{
  return sep_field_height (
      sep_plane_row (&work->layout->planes[patch->plane], y), work->plan->n_fields, patch->field);
}

gboolean
sep_batch_run (SepRunner *runner, int top, int bottom, GError **error)
{
  SepBatch *batch = runner->state;

  sep_work_describe (runner->work, &batch->launch);
  for (guint i = 0; i < batch->patches->len; i++) {
    SepBatchPatch described = g_array_index (batch->patches, SepBatchPatch, i);
    SepLaunchPatch *patch = &described.patch;

    patch->top = MAX (patch->top, field_row (runner->work, patch, top));
    patch->bottom = MIN (patch->bottom, field_row (runner->work, patch, bottom));
    if (patch->top < patch->bottom && !add (runner, &described, error))
      return FALSE;
  }
  return flush (runner, error);
}
