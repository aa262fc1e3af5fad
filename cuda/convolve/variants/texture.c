/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every direct arithmetic at any radius: two passes that read through texture objects. */
#include "cuda/convolve/batch.h"

extern const unsigned long long sep_cuda_texture_image[];

/* Each arithmetic has its own kernel for the rows. */
#define ROWS(arithmetic) (1 + (arithmetic))
#define COLUMNS 0

/* The most words that a linear texture may have on every GPU. */
#define MAX_TEXTURE_WORDS ((gsize) 1 << 27)

typedef struct {
  SepBatch batch; /* its launch holds the texture objects */
  SepFrame input; /* a copy, since a texture object is bound to one aligned address */
  CUDA_RESOURCE_DESC scratch; /* what the scratch's texture object is bound to */
} State;

static gboolean
serves (G_GNUC_UNUSED const SepWork *work, const SepPatch *patch)
{
  return sep_arithmetic_is_direct (patch->arithmetic);
}

static SepBatchPatch
describe (const SepWork *work, const SepPatch *patch)
{
  return (SepBatchPatch){
    .patch = sep_batch_describe (work, patch),
    .kernel = patch->arithmetic,
    .strip_samples = sep_strip_samples (
        SEP_TEXTURE_THREADS, SEP_TEXTURE_RUN, work->layout->planes[patch->plane].n_channels),
  };
}

/* Grows a patch to the rows of the intermediate that its column pass reads. */
static SepLaunchPatch
with_halo (SepLaunchPatch patch)
{
  patch.top -= patch.column_taps.before;
  patch.bottom += patch.column_taps.count - 1 - patch.column_taps.before;
  return patch;
}

static gsize
strip_words (const SepBatchPatch *described)
{
  const SepLaunchPatch rows = with_halo (described->patch);

  /* A last run of outputs reads on past the patch. */
  return (gsize) (rows.bottom - rows.top + SEP_TEXTURE_RUN) * SEP_TEXTURE_THREADS *
      sep_arithmetic_words (described->kernel);
}

static gboolean
launch (SepRunner *runner, SepBatch *batch, GError **error)
{
  const SepPass row_pass = { .kernel = ROWS (batch->kernel), .step_rows = SEP_TEXTURE_RUN };
  const SepPass column_pass = { .kernel = COLUMNS, .step_rows = SEP_TEXTURE_RUN };
  SepLaunch rows = batch->launch;

  for (int i = 0; i < rows.n_patches; i++)
    rows.patches[i] = with_halo (rows.patches[i]);
  return sep_batch_run_pass (runner, &rows, &row_pass, error) &&
      sep_batch_run_pass (runner, &batch->launch, &column_pass, error);
}

static SepVariantNeeds
prepare (SepRunner *runner, GByteArray *table)
{
  SepVariantNeeds needs = sep_batch_prepare (runner, table);

  /* The input is copied in one piece. */
  needs.reach = runner->work->layout->height;
  return needs;
}

static gboolean
create_texture (guint64 *texture, const CUDA_RESOURCE_DESC *resource, GError **error)
{
  const CUDA_TEXTURE_DESC how = {
    .addressMode = { CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP },
    .flags = CU_TRSF_READ_AS_INTEGER,
  };
  CUtexObject created = 0;
  const gboolean ok = SEP_CUDA_CALL (error, cuTexObjectCreate, &created, resource, &how, NULL);

  *texture = created;
  return ok;
}

static void
destroy_texture (guint64 *texture)
{
  if (*texture)
    SEP_CUDA_CALL (NULL, cuTexObjectDestroy, *texture);
  *texture = 0;
}

/* The scratch changes only when no work that uses it is in flight, so the old object is idle. */
static gboolean
bind_scratch (State *state, const SepWork *work, GError **error)
{
  guint64 *texture = &state->batch.launch.scratch_texture;
  const CUDA_RESOURCE_DESC resource = {
    .resType = CU_RESOURCE_TYPE_LINEAR,
    .res.linear = {
      .devPtr = sep_cuda_address (work->scratch),
      .format = CU_AD_FORMAT_UNSIGNED_INT32,
      .numChannels = 1,
      .sizeInBytes = MIN (work->scratch_bytes / sizeof (guint32), MAX_TEXTURE_WORDS) * sizeof (guint32),
    },
  };

  if (*texture && resource.res.linear.devPtr == state->scratch.res.linear.devPtr &&
      resource.res.linear.sizeInBytes == state->scratch.res.linear.sizeInBytes)
    return TRUE;
  destroy_texture (texture);
  state->scratch = resource;
  return create_texture (texture, &resource, error);
}

static gboolean
bind_plane (State *state, const SepLayout *layout, int p, GError **error)
{
  guint64 *texture = &state->batch.launch.planes[p].texture;
  const CUDA_RESOURCE_DESC resource = {
    .resType = CU_RESOURCE_TYPE_PITCH2D,
    .res.pitch2D = {
      .devPtr = sep_cuda_address (state->input.data[p]),
      .format = layout->sample_bytes == 1 ? CU_AD_FORMAT_UNSIGNED_INT8 : CU_AD_FORMAT_UNSIGNED_INT16,
      .numChannels = 1,
      .width = layout->planes[p].row_samples,
      .height = layout->planes[p].height,
      .pitchInBytes = state->input.stride[p],
    },
  };

  return *texture || create_texture (texture, &resource, error);
}

static gboolean
run (SepRunner *runner, int top, int bottom, GError **error)
{
  const SepWork *work = runner->work;
  const SepLayout *layout = work->layout;
  State *state = runner->state;

  if (!state->input.data[0] &&
      !sep_cuda_frame_alloc (&state->input, SEP_MEMORY_DEVICE, layout, error))
    return FALSE;
  for (int p = 0; p < layout->n_planes; p++) {
    if (!bind_plane (state, layout, p, error) ||
        !sep_cuda_copy_rows (layout, p, work->input, &state->input, 0, layout->planes[p].height,
            work->stream, error))
      return FALSE;
  }
  return bind_scratch (state, work, error) && sep_batch_run (runner, top, bottom, error);
}

static void
clear (gpointer data)
{
  State *state = data;

  for (int p = 0; p < SEP_MAX_PLANES; p++)
    destroy_texture (&state->batch.launch.planes[p].texture);
  destroy_texture (&state->batch.launch.scratch_texture);
  sep_cuda_frame_clear (&state->input);
  sep_batch_clear (&state->batch);
}

static const SepBatchRules rules = {
  .describe = describe,
  .write_taps = sep_batch_write_taps,
  .strip_words = strip_words,
  .launch = launch,
};

const SepVariant sep_variant_texture = {
  .name = "texture",
  .method = SEP_METHOD_TEXTURE,
  .image = sep_cuda_texture_image,
  .kernels = {
    [ROWS (SEP_ARITHMETIC_FIXED)] = { "sep_texture_rows_fixed", SEP_TEXTURE_THREADS },
    [ROWS (SEP_ARITHMETIC_FLOAT)] = { "sep_texture_rows_float", SEP_TEXTURE_THREADS },
    [ROWS (SEP_ARITHMETIC_DEEP)] = { "sep_texture_rows_deep", SEP_TEXTURE_THREADS },
    [ROWS (SEP_ARITHMETIC_WEIGHTED)] = { "sep_texture_rows_weighted", SEP_TEXTURE_THREADS },
    [COLUMNS] = { "sep_texture_columns", SEP_TEXTURE_THREADS },
  },
  .state_size = sizeof (State),
  .rules = &rules,
  .serves = serves,
  .prepare = prepare,
  .run = run,
  .clear = clear,
};
