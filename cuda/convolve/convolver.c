/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs plans on frames that are on the device, by giving each patch to a kernel variant. */
#include "cuda/convolve/variant.h"
#include "cuda/convolve/table.h"
#include "cuda/operation.h"
#include "filter/convolve/bins.h"

extern const unsigned long long sep_cuda_upload_image[];

/* Variants run in this order, so the copy comes before the patches that cover it. The direct ones
 * go from fastest to slowest: a patch takes the first that serves it, and the last in use names the
 * job's method. */
const SepVariant *const sep_cuda_variants[] = {
  &sep_variant_copy,
  &sep_variant_tensor_fused,
  &sep_variant_tensor_passes,
  &sep_variant_tensor_deep,
  &sep_variant_streamed,
  &sep_variant_tiled,
  &sep_variant_texture,
  &sep_variant_multirate,
  NULL,
};

#define N_VARIANTS (G_N_ELEMENTS (sep_cuda_variants) - 1)
#define MAX_TILED_BOX_TAPS 49

typedef struct {
  SepLayout layout;
  SepWork work;
  SepRunner runners[N_VARIANTS];
  SepTable tables[SEP_MAX_IN_FLIGHT];
  GByteArray *contents;
  SepBins bins;
  CUmodule upload_module;
  SepLoadedKernel upload;
} Convolver;

static void
free_scratch (SepWork *work)
{
  sep_cuda_free (SEP_MEMORY_DEVICE, work->scratch);
  work->scratch = NULL;
  work->scratch_bytes = 0;
}

static void
convolver_free (gpointer state)
{
  Convolver *convolver = state;

  for (guint r = 0; r < N_VARIANTS; r++)
    sep_runner_clear (&convolver->runners[r]);
  for (int slot = 0; slot < SEP_MAX_IN_FLIGHT; slot++)
    sep_table_clear (&convolver->tables[slot]);
  if (convolver->upload_module)
    SEP_CUDA_CALL (NULL, cuModuleUnload, convolver->upload_module);
  free_scratch (&convolver->work);
  g_byte_array_unref (convolver->contents);
  sep_bins_clear (&convolver->bins);
  g_free (convolver);
}

static gpointer
convolver_new (SepCudaContext *context, CUstream stream, guint n_slots, GError **error)
{
  Convolver *convolver = g_new0 (Convolver, 1);

  convolver->work = (SepWork){ .context = context, .stream = stream, .layout = &convolver->layout };
  convolver->contents = g_byte_array_sized_new (SEP_CUDA_ALIGNMENT);
  sep_bins_init (&convolver->bins);
  for (guint r = 0; r < N_VARIANTS; r++)
    sep_runner_init (&convolver->runners[r], sep_cuda_variants[r], &convolver->work);

  /* All images are built for the same GPUs. The smallest shows whether this is one of them, while
   * the element can still turn to the CPU. */
  gboolean ok =
      SEP_CUDA_CALL (error, cuModuleLoadData, &convolver->upload_module, sep_cuda_upload_image) &&
      SEP_CUDA_CALL (error, cuModuleGetFunction, &convolver->upload.function,
          convolver->upload_module, "sep_upload");

  /* Loading on first use spares a stream the time and memory of the kernels that it never runs. But
   * compiling PTX takes seconds, which must not fall between two frames. */
  for (guint r = 0; ok && context->needs_ptx && r < N_VARIANTS; r++)
    ok = sep_runner_load (&convolver->runners[r], error);
  for (guint slot = 0; ok && slot < n_slots; slot++)
    ok = sep_table_init (&convolver->tables[slot], error);
  if (!ok)
    g_clear_pointer (&convolver, convolver_free);
  return convolver;
}

static gboolean
convolver_configure (gpointer state, const SepLayout *layout, G_GNUC_UNUSED GError **error)
{
  Convolver *convolver = state;

  for (guint r = 0; r < N_VARIANTS; r++)
    sep_runner_reset (&convolver->runners[r]);
  free_scratch (&convolver->work);
  convolver->layout = *layout;
  return TRUE;
}

/* In boxes, narrow taps mostly take less time than the tensor cores' second launch. */
static SepMethod
choose_method (const SepPlan *plan, const SepPatch *patch)
{
  if (plan->method == SEP_METHOD_AUTO && plan->combine[0].divided &&
      patch->arithmetic == SEP_ARITHMETIC_FIXED &&
      MAX (patch->row_taps[0]->count, patch->column_taps->count) <= MAX_TILED_BOX_TAPS)
    return SEP_METHOD_TILED;
  return plan->method;
}

/* The first variant that serves the patch, if possible one of the plan's method. Tensor cores that
 * are only emulated have to be asked for. */
static SepRunner *
choose_runner (Convolver *convolver, const SepPatch *patch)
{
  const SepMethod method = choose_method (convolver->work.plan, patch);
  SepRunner *first = NULL;

  for (guint r = 0; r < N_VARIANTS; r++) {
    if (!sep_cuda_variants[r]->serves || !sep_cuda_variants[r]->serves (&convolver->work, patch))
      continue;
    if (sep_cuda_variants[r]->method == SEP_METHOD_TENSOR && method != SEP_METHOD_TENSOR &&
        !convolver->work.context->has_tensor_cores)
      continue;
    if (method == SEP_METHOD_AUTO || method == sep_cuda_variants[r]->method)
      return &convolver->runners[r];
    first = first ? first : &convolver->runners[r];
  }
  g_assert (first != NULL);
  return first;
}

static void
assign_patches (Convolver *convolver)
{
  const GArray *patches = convolver->work.plan->patches;

  for (guint r = 0; r < N_VARIANTS; r++)
    g_ptr_array_set_size (convolver->runners[r].patches, 0);
  convolver->work.composites_all = convolver->work.plan->combine[0].divided && patches->len > 0;
  for (guint i = 0; i < patches->len; i++) {
    SepPatch *patch = &g_array_index (patches, SepPatch, i);

    convolver->work.composites_all &= !patch->column_taps;
    g_ptr_array_add (choose_runner (convolver, patch)->patches, patch);
  }
}

static gboolean
is_in_use (const SepRunner *runner)
{
  return runner->patches->len > 0 || !runner->variant->serves;
}

/* Jobs in flight may use the old scratch, so growing waits for them. It grows by half at least,
 * which keeps that rare when boxes or sigma grow from frame to frame. */
static gboolean
provide_scratch (SepWork *work, gsize bytes, GError **error)
{
  if (bytes <= work->scratch_bytes)
    return TRUE;
  if (work->scratch && !SEP_CUDA_CALL (error, cuStreamSynchronize, work->stream))
    return FALSE;

  bytes = MAX (bytes, work->scratch_bytes * 3 / 2);
  free_scratch (work);
  work->scratch = sep_cuda_alloc (SEP_MEMORY_DEVICE, bytes, error);
  work->scratch_bytes = work->scratch ? bytes : 0;
  return work->scratch != NULL;
}

/* Where the parts of a SepCover lie in the table. */
typedef struct {
  guint32 boxes, members, bins, mask;
} CoverPlaces;

static CoverPlaces
append_cover (Convolver *convolver)
{
  const SepPlan *plan = convolver->work.plan;
  const SepBins *bins = &convolver->bins;
  GByteArray *contents = convolver->contents;
  SepCover *cover = &convolver->work.cover;
  CoverPlaces places = { 0 };

  /* Compositing has a search of its own. */
  *cover = convolver->work.composites_all ? plan->cover : sep_bins_build (&convolver->bins, plan);
  places.boxes = sep_table_append (contents, cover->boxes, plan->boxes->len * sizeof (SepBox));
  places.mask = sep_table_append (contents, cover->mask.data, plan->mask->len);
  if (cover->bins) {
    places.members = sep_table_append (contents, cover->members, bins->members->len * sizeof (int));
    places.bins = sep_table_append (contents, cover->bins, bins->bins->len * sizeof (SepBin));
  }
  return places;
}

static SepCover
place_cover (SepCover cover, const CoverPlaces *places, const guint8 *table)
{
  cover.boxes = (const SepBox *) (table + places->boxes);
  cover.members = (const int *) (table + places->members);
  cover.bins = cover.bins ? (const SepBin *) (table + places->bins) : NULL;
  cover.mask.data = cover.mask.data ? table + places->mask : NULL;
  return cover;
}

static gboolean
convolver_prepare (gpointer state, SepJob *job, int *reach, GError **error)
{
  Convolver *convolver = state;
  SepWork *work = &convolver->work;
  SepTable *table = &convolver->tables[job->slot];
  gsize scratch_bytes = 0;

  work->plan = job->plan;
  assign_patches (convolver);
  g_byte_array_set_size (convolver->contents, 0);

  const CoverPlaces places = append_cover (convolver);

  *reach = 0;
  job->variants = 0;
  for (guint r = 0; r < N_VARIANTS; r++) {
    if (!is_in_use (&convolver->runners[r]))
      continue;

    const SepVariantNeeds needs =
        sep_cuda_variants[r]->prepare (&convolver->runners[r], convolver->contents);

    scratch_bytes = MAX (scratch_bytes, needs.scratch_bytes);
    *reach = MAX (*reach, needs.reach);
    job->method = sep_cuda_variants[r]->name;
    job->variants |= (convolver->runners[r].patches->len > 0 || job->plan->copy[0]) << r;
  }

  work->table_sent = !sep_table_holds (table, convolver->contents);
  if (!provide_scratch (work, scratch_bytes, error) ||
      (work->table_sent &&
          !sep_table_send (table, convolver->contents, &convolver->upload, work->stream, error)))
    return FALSE;
  work->table = table->device;
  work->cover = place_cover (work->cover, &places, table->device);
  return TRUE;
}

static gboolean
convolver_run (gpointer state, const SepFrame *input, const SepFrame *output, int top, int bottom,
    GError **error)
{
  Convolver *convolver = state;

  convolver->work.input = input;
  convolver->work.output = output;
  for (guint r = 0; r < N_VARIANTS; r++) {
    SepRunner *runner = &convolver->runners[r];

    if (is_in_use (runner) && !sep_cuda_variants[r]->run (runner, top, bottom, error))
      return FALSE;
  }
  return TRUE;
}

const SepCudaOperation sep_cuda_convolve = {
  .create = convolver_new,
  .configure = convolver_configure,
  .prepare = convolver_prepare,
  .run = convolver_run,
  .free = convolver_free,
};
