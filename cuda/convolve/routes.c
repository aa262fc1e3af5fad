/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/convolve/routes.h"

/* The build makes these from the files in kernels/. */
extern const unsigned long long sep_cuda_copy_image[];
extern const unsigned long long sep_cuda_tensor_fused_image[];
extern const unsigned long long sep_cuda_tensor_passes_image[];
extern const unsigned long long sep_cuda_tiled_image[];
extern const unsigned long long sep_cuda_texture_image[];

enum {
  TENSOR_FUSED,
  TENSOR_PASSES,
  TILED,
  TEXTURE,
  COPY
};

static const void *const images[SEP_N_MODULES] = {
  [TENSOR_FUSED] = sep_cuda_tensor_fused_image,
  [TENSOR_PASSES] = sep_cuda_tensor_passes_image,
  [TILED] = sep_cuda_tiled_image,
  [TEXTURE] = sep_cuda_texture_image,
  [COPY] = sep_cuda_copy_image,
};

static const struct {
  const char *method;
  int module;
  const char *rows[SEP_N_VARIANTS];
  const char *last[SEP_N_VARIANTS];
} routes[SEP_N_ROUTES] = {
  [SEP_ROUTE_COPY] = { "copy", COPY, .last = { "sep_copy" } },
  [SEP_ROUTE_TENSOR_NARROW] = { "tensor", TENSOR_FUSED,
      .last = { "sep_tensor_narrow_plain", "sep_tensor_narrow_combined" } },
  [SEP_ROUTE_TENSOR_WIDE] = { "tensor", TENSOR_FUSED,
      .last = { "sep_tensor_wide_plain", "sep_tensor_wide_combined" } },
  [SEP_ROUTE_TENSOR_PASSES] = { "tensor", TENSOR_PASSES,
      .rows = { "sep_tensor_rows", "sep_tensor_rows" },
      .last = { "sep_tensor_columns_plain", "sep_tensor_columns_combined" } },
  [SEP_ROUTE_TILED] = { "tiled", TILED,
      .last = { "sep_tiled_fixed", "sep_tiled_float", "sep_tiled_grouped", "sep_tiled_weighted" } },
  [SEP_ROUTE_TEXTURE] = { "texture", TEXTURE,
      .rows = { "sep_texture_rows_fixed", "sep_texture_rows_float", "sep_texture_rows_grouped",
          "sep_texture_rows_weighted" },
      .last = { "sep_texture_columns_fixed", "sep_texture_columns_float",
          "sep_texture_columns_grouped", "sep_texture_columns_weighted" } },
};

/* Finding a kernel also loads it, so no frame waits for that. */
static gboolean
find_kernel (CUfunction *kernel, CUmodule module, const char *name, GError **error)
{
  return !name || SEP_CUDA_CALL (error, cuModuleGetFunction, kernel, module, name);
}

static gboolean
allow_all_shared_memory (CUfunction kernel, const SepCudaContext *context, GError **error)
{
  return SEP_CUDA_CALL (error, cuFuncSetAttribute, kernel,
      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, context->max_shared_bytes);
}

gboolean
sep_kernels_load (SepKernels *kernels, const SepCudaContext *context, GError **error)
{
  for (int m = 0; m < SEP_N_MODULES; m++) {
    if (!SEP_CUDA_CALL (error, cuModuleLoadData, &kernels->modules[m], images[m]))
      return FALSE;
  }
  for (int v = 0; v < SEP_N_VARIANTS; v++) {
    for (int r = 0; r < SEP_N_ROUTES; r++) {
      CUmodule module = kernels->modules[routes[r].module];

      if (!find_kernel (&kernels->rows[r][v], module, routes[r].rows[v], error) ||
          !find_kernel (&kernels->last[r][v], module, routes[r].last[v], error))
        return FALSE;
    }
    if (!allow_all_shared_memory (kernels->last[SEP_ROUTE_TILED][v], context, error))
      return FALSE;
  }
  return allow_all_shared_memory (kernels->rows[SEP_ROUTE_TENSOR_PASSES][0], context, error);
}

void
sep_kernels_unload (SepKernels *kernels)
{
  for (int m = 0; m < SEP_N_MODULES && kernels->modules[m]; m++)
    SEP_CUDA_CALL (NULL, cuModuleUnload, kernels->modules[m]);
}

const char *
sep_route_method (SepRoute route)
{
  return routes[route].method;
}

int
sep_route_shared_bytes (const SepRoutedPatch *routed, const SepPlane *plane)
{
  const SepLaunchPatch *patch = &routed->patch;

  if (routed->route == SEP_ROUTE_TENSOR_PASSES)
    return sep_tensor_shared_bytes (plane->n_channels, patch->row_taps[0].chunks, 1);
  if (routed->route != SEP_ROUTE_TILED)
    return 0;

  const int values = SEP_TILED_ROWS * sep_tiled_input_pitch (plane, patch->row_taps) +
      (SEP_TILED_ROWS + patch->column_taps.count - 1) * SEP_TILED_MIDDLE_PITCH;
  const int taps =
      patch->column_taps.count + patch->row_taps[0].count + patch->row_taps[1].count + 1;

  return (values * sep_form_words (routed->variant) + taps) * (int) sizeof (guint32);
}

static SepLaunchTaps
describe_taps (const SepTaps *taps)
{
  return (SepLaunchTaps){
    .count = (gint16) taps->count,
    .before = (gint16) taps->before,
    .bits = (gint16) taps->bits,
  };
}

static int
count_chunks (const SepLaunchTaps *taps)
{
  return sep_divide_up (2 * sep_launch_taps_radius (taps) + SEP_TENSOR_TILE, SEP_TENSOR_CHUNK);
}

static SepRoutedPatch
take_tensor_route (SepLaunchPatch patch, const SepCombine *combine)
{
  int rows = MAX (count_chunks (&patch.row_taps[0]), count_chunks (&patch.row_taps[1]));
  int columns = count_chunks (&patch.column_taps);
  SepRoute route = SEP_ROUTE_TENSOR_PASSES;

  if (MAX (rows, columns) <= SEP_TENSOR_MAX_FUSED_CHUNKS) {
    rows = columns = MAX (rows, columns);
    route = rows == 1 ? SEP_ROUTE_TENSOR_NARROW : SEP_ROUTE_TENSOR_WIDE;
  }
  for (SepLaunchTaps *taps = patch.row_taps; taps < patch.row_taps + 2; taps++) {
    taps->chunks = (gint16) rows;
    taps->scale = 1U << (16 + SEP_ROW_FRACTION_BITS - taps->bits);
  }
  patch.column_taps.chunks = (gint16) columns;
  return (SepRoutedPatch){ route, .variant = !combine->plain, .patch = patch };
}

SepRoutedPatch
sep_route_patch (const SepCudaContext *context, const SepLayout *layout, const SepPlan *plan,
    const SepPatch *patch)
{
  const SepPlane *plane = &layout->planes[patch->plane];
  const int alignment = SEP_CUDA_ALIGNMENT * (plane->n_channels == 3 ? 3 : 1);
  const SepLaunchPatch described = {
    .origin = patch->left - patch->left % alignment,
    .left = patch->left,
    .right = patch->right,
    .top = patch->top,
    .bottom = patch->bottom,
    .plane = patch->plane,
    .field = patch->field,
    .group = patch->group,
    .row_taps = { describe_taps (patch->row_taps[0]),
        describe_taps (patch->row_taps[1 % plane->n_channels]) },
    .column_taps = describe_taps (patch->column_taps),
  };
  const SepRoutedPatch tiled = { SEP_ROUTE_TILED, patch->form, described };
  const SepRoutedPatch tensor = patch->form == SEP_FORM_FIXED
      ? take_tensor_route (described, &plan->combine[patch->plane])
      : tiled;
  const gboolean tensor_serves = patch->form == SEP_FORM_FIXED &&
      sep_route_shared_bytes (&tensor, plane) <= context->max_shared_bytes;
  const gboolean tiled_serves = sep_route_shared_bytes (&tiled, plane) <= context->max_shared_bytes;

  if (plan->method == SEP_METHOD_TEXTURE || (!tensor_serves && !tiled_serves))
    return (SepRoutedPatch){ SEP_ROUTE_TEXTURE, patch->form, described };
  return tiled_serves && (plan->method == SEP_METHOD_TILED || !tensor_serves) ? tiled : tensor;
}
