/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs plans on frames that are on the device. */
#include <string.h>

#include "cuda/convolve/batch.h"
#include "cuda/convolve/table.h"
#include "cuda/operation.h"

typedef struct {
  SepKernels kernels;
  SepBatch batch;
  SepTable tables[SEP_MAX_IN_FLIGHT];
  GByteArray *draft;

  SepLayout layout;
  /* A texture object is bound to one aligned address, so the texture route reads a copy. */
  SepFrame textured;

  const SepPlan *plan;
  GArray *routed; /* the plan's patches as SepRoutedPatch, by route */
} Convolver;

static void
destroy_texture (guint64 texture)
{
  if (texture)
    SEP_CUDA_CALL (NULL, cuTexObjectDestroy, texture);
}

static void
release_frames (Convolver *convolver)
{
  SepLaunch *launch = &convolver->batch.launch;

  for (int p = 0; p < SEP_MAX_PLANES; p++)
    destroy_texture (launch->planes[p].texture);
  destroy_texture (launch->scratch_texture);
  sep_cuda_free (SEP_MEMORY_DEVICE, launch->scratch);
  sep_cuda_frame_clear (&convolver->textured);
  memset (launch, 0, sizeof *launch);
}

static void
convolver_free (gpointer state)
{
  Convolver *convolver = state;

  release_frames (convolver);
  for (int slot = 0; slot < SEP_MAX_IN_FLIGHT; slot++)
    sep_table_clear (&convolver->tables[slot]);
  sep_kernels_unload (&convolver->kernels);
  g_byte_array_unref (convolver->draft);
  g_array_unref (convolver->routed);
  g_free (convolver);
}

static gpointer
convolver_new (SepCudaContext *context, CUstream stream, guint n_slots, GError **error)
{
  Convolver *convolver = g_new0 (Convolver, 1);
  gboolean ok = sep_kernels_load (&convolver->kernels, context, error);

  convolver->batch.context = context;
  convolver->batch.kernels = &convolver->kernels;
  convolver->batch.stream = stream;
  convolver->draft = g_byte_array_new ();
  convolver->routed = g_array_new (FALSE, FALSE, sizeof (SepRoutedPatch));
  for (guint slot = 0; ok && slot < n_slots; slot++)
    ok = sep_table_init (&convolver->tables[slot], error);

  if (!ok)
    g_clear_pointer (&convolver, convolver_free);
  return convolver;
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

static gboolean
create_plane_texture (Convolver *convolver, int p, GError **error)
{
  const SepLayout *layout = &convolver->layout;
  const CUDA_RESOURCE_DESC resource = {
    .resType = CU_RESOURCE_TYPE_PITCH2D,
    .res.pitch2D = {
      .devPtr = sep_cuda_address (convolver->textured.data[p]),
      .format = layout->sample_bytes == 1 ? CU_AD_FORMAT_UNSIGNED_INT8 : CU_AD_FORMAT_UNSIGNED_INT16,
      .numChannels = 1,
      .width = layout->planes[p].row_samples,
      .height = layout->planes[p].height,
      .pitchInBytes = convolver->textured.stride[p],
    },
  };

  return create_texture (&convolver->batch.launch.planes[p].texture, &resource, error);
}

static gboolean
create_scratch (SepBatch *batch, GError **error)
{
  const gsize size = batch->scratch_words * sizeof (guint32);

  batch->launch.scratch = sep_cuda_alloc (SEP_MEMORY_DEVICE, size, error);

  const CUDA_RESOURCE_DESC resource = {
    .resType = CU_RESOURCE_TYPE_LINEAR,
    .res.linear = {
      .devPtr = sep_cuda_address (batch->launch.scratch),
      .format = CU_AD_FORMAT_UNSIGNED_INT32,
      .numChannels = 1,
      .sizeInBytes = size,
    },
  };

  return batch->launch.scratch && create_texture (&batch->launch.scratch_texture, &resource, error);
}

static gboolean
convolver_configure (gpointer state, const SepLayout *layout, GError **error)
{
  Convolver *convolver = state;
  SepBatch *batch = &convolver->batch;

  release_frames (convolver);
  convolver->layout = *layout;
  batch->scratch_words = sep_batch_scratch_words (layout);
  batch->launch.sample_bytes = layout->sample_bytes;

  gboolean ok = create_scratch (batch, error) &&
      sep_cuda_frame_alloc (&convolver->textured, SEP_MEMORY_DEVICE, layout, error);

  for (int p = 0; ok && p < layout->n_planes; p++) {
    batch->launch.planes[p].layout = layout->planes[p];
    ok = create_plane_texture (convolver, p, error);
  }
  return ok;
}

/* Routes the plan's patches, and drafts the table with each set of taps once. */
static void
route_patches (Convolver *convolver)
{
  const SepPlan *plan = convolver->plan;
  GByteArray *draft = convolver->draft;

  g_byte_array_set_size (draft, 0);
  g_byte_array_append (
      draft, (const guint8 *) plan->boxes->data, plan->boxes->len * sizeof (SepBox));
  g_array_set_size (convolver->routed, plan->patches->len);

  for (guint i = 0; i < plan->patches->len; i++) {
    const SepPatch *patch = &g_array_index (plan->patches, SepPatch, i);
    SepRoutedPatch *routed = &g_array_index (convolver->routed, SepRoutedPatch, i);
    SepLaunchTaps *row_taps = routed->patch.row_taps;

    *routed = sep_route_patch (convolver->batch.context, &convolver->layout, plan, patch);
    if (i > 0 && patch->column_taps == patch[-1].column_taps) {
      memcpy (row_taps, routed[-1].patch.row_taps, sizeof routed->patch.row_taps);
      routed->patch.column_taps = routed[-1].patch.column_taps;
      continue;
    }
    sep_table_append_taps (draft, routed, patch->column_taps, &routed->patch.column_taps);
    sep_table_append_taps (draft, routed, patch->row_taps[0], &row_taps[0]);
    if (patch->row_taps[1] && patch->row_taps[1] != patch->row_taps[0])
      sep_table_append_taps (draft, routed, patch->row_taps[1], &row_taps[1]);
    else
      row_taps[1] = row_taps[0];
  }
}

static void
route_copies (Convolver *convolver)
{
  const SepLayout *layout = &convolver->layout;

  for (int p = 0; p < layout->n_planes; p++) {
    for (int field = 0; convolver->plan->copy[p] && field < convolver->plan->n_fields; field++) {
      const SepRoutedPatch copy = {
        .route = SEP_ROUTE_COPY,
        .patch = { .right = (int) sep_layout_row_bytes (layout, p),
            .bottom = layout->planes[p].height,
            .plane = p,
            .field = field },
      };

      g_array_append_val (convolver->routed, copy);
    }
  }
}

static int
compare_routes (gconstpointer first, gconstpointer second)
{
  const SepRoutedPatch *a = first;
  const SepRoutedPatch *b = second;

  return a->route != b->route ? (int) a->route - (int) b->route : a->variant - b->variant;
}

/* The last of the routes is the slowest, and stands for the frame. */
static SepRoute
get_last_route (const Convolver *convolver)
{
  return g_array_index (convolver->routed, SepRoutedPatch, convolver->routed->len - 1).route;
}

static int
find_reach (const Convolver *convolver)
{
  int reach = 0;

  if (convolver->plan->border == SEP_BORDER_WRAP || get_last_route (convolver) == SEP_ROUTE_TEXTURE)
    return convolver->layout.height;
  for (guint i = 0; i < convolver->routed->len; i++) {
    const SepLaunchPatch *patch = &g_array_index (convolver->routed, SepRoutedPatch, i).patch;
    const int rows = (sep_launch_taps_radius (&patch->column_taps) + 1) * convolver->plan->n_fields;

    reach = MAX (reach, rows << convolver->layout.planes[patch->plane].y_shift);
  }
  return reach;
}

static gboolean
convolver_prepare (gpointer state, SepJob *job, int *reach, GError **error)
{
  Convolver *convolver = state;
  const SepPlan *plan = convolver->plan = job->plan;
  SepLaunch *launch = &convolver->batch.launch;
  SepTable *table = &convolver->tables[job->slot];

  route_patches (convolver);
  route_copies (convolver);
  g_array_sort (convolver->routed, compare_routes);
  if (!sep_table_send (table, convolver->draft, convolver->batch.stream, error))
    return FALSE;

  launch->table = table->device;
  launch->boxes = (const SepBox *) table->device;
  launch->n_boxes = (int) plan->boxes->len;
  launch->n_fields = plan->n_fields;
  launch->alpha_plane = plan->alpha_plane;
  launch->alpha_channel = plan->alpha_channel;
  launch->border = plan->border;
  for (int p = 0; p < convolver->layout.n_planes; p++)
    launch->planes[p].combine = plan->combine[p];

  job->method = sep_route_method (get_last_route (convolver));
  *reach = find_reach (convolver);
  return TRUE;
}

/* The row of the patch's field at which row y of the frame begins. */
static int
field_row (const Convolver *convolver, const SepLaunchPatch *patch, int y)
{
  return sep_field_height (sep_plane_row (&convolver->layout.planes[patch->plane], y),
      convolver->plan->n_fields, patch->field);
}

static gboolean
convolver_run (gpointer state, const SepFrame *input, const SepFrame *output, int top, int bottom,
    GError **error)
{
  Convolver *convolver = state;

  for (int p = 0; p < convolver->layout.n_planes; p++) {
    SepLaunchPlane *plane = &convolver->batch.launch.planes[p];

    plane->input = input->data[p];
    plane->output = output->data[p];
    plane->input_stride = (int) input->stride[p];
    plane->output_stride = (int) output->stride[p];
    if (get_last_route (convolver) == SEP_ROUTE_TEXTURE &&
        !sep_cuda_copy_rows (&convolver->layout, p, input, &convolver->textured, 0,
            plane->layout.height, convolver->batch.stream, error))
      return FALSE;
  }

  for (guint i = 0; i < convolver->routed->len; i++) {
    SepRoutedPatch routed = g_array_index (convolver->routed, SepRoutedPatch, i);
    SepLaunchPatch *patch = &routed.patch;

    patch->top = MAX (patch->top, field_row (convolver, patch, top));
    patch->bottom = MIN (patch->bottom, field_row (convolver, patch, bottom));
    if (patch->top < patch->bottom && !sep_batch_add (&convolver->batch, &routed, error))
      return FALSE;
  }
  return sep_batch_flush (&convolver->batch, error);
}

const SepCudaOperation sep_cuda_convolve = {
  .create = convolver_new,
  .configure = convolver_configure,
  .prepare = convolver_prepare,
  .run = convolver_run,
  .free = convolver_free,
};
