/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "cuda/convolve/variant.h"

#include <string.h>

void
sep_work_describe (const SepWork *work, SepLaunch *launch)
{
  const SepPlan *plan = work->plan;

  launch->table = work->table;
  launch->cover = work->cover;
  launch->scratch = (guint32 *) work->scratch;
  launch->n_fields = plan->n_fields;
  launch->sample_bytes = work->layout->sample_bytes;
  launch->alpha_plane = plan->alpha_plane;
  launch->alpha_channel = plan->alpha_channel;
  launch->border = plan->border;
  for (int p = 0; p < work->layout->n_planes; p++) {
    SepLaunchPlane *plane = &launch->planes[p];

    plane->input = work->input->data[p];
    plane->output = work->output->data[p];
    plane->input_stride = (int) work->input->stride[p];
    plane->output_stride = (int) work->output->stride[p];
    plane->layout = work->layout->planes[p];
    plane->combine = plan->combine[p];
  }
}

gsize
sep_work_count_samples (const SepWork *work)
{
  gsize samples = 0;

  for (int p = 0; p < work->layout->n_planes; p++)
    samples += (gsize) work->layout->planes[p].row_samples * work->layout->planes[p].height;
  return samples;
}

void
sep_runner_init (SepRunner *runner, const SepVariant *variant, const SepWork *work)
{
  *runner = (SepRunner){
    .variant = variant,
    .work = work,
    .patches = g_ptr_array_new (),
    .state = g_malloc0 (variant->state_size),
  };
}

void
sep_runner_reset (SepRunner *runner)
{
  if (runner->variant->clear)
    runner->variant->clear (runner->state);
  if (runner->state)
    memset (runner->state, 0, runner->variant->state_size);
}

void
sep_runner_clear (SepRunner *runner)
{
  sep_runner_reset (runner);
  if (runner->module)
    SEP_CUDA_CALL (NULL, cuModuleUnload, runner->module);
  g_ptr_array_unref (runner->patches);
  g_free (runner->state);
}

gboolean
sep_runner_load (SepRunner *runner, GError **error)
{
  return runner->module ||
      SEP_CUDA_CALL (error, cuModuleLoadData, &runner->module, runner->variant->image);
}

/* Makes a kernel ready for launches with so much dynamic shared memory. */
static SepLoadedKernel *
find_kernel (SepRunner *runner, int index, int shared_bytes, GError **error)
{
  SepLoadedKernel *kernel = &runner->kernels[index];

  if (!kernel->function &&
      !(sep_runner_load (runner, error) &&
          SEP_CUDA_CALL (error, cuModuleGetFunction, &kernel->function, runner->module,
              runner->variant->kernels[index].name)))
    return NULL;
  if (shared_bytes > kernel->allowed_shared_bytes) {
    if (!SEP_CUDA_CALL (error, cuFuncSetAttribute, kernel->function,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes))
      return NULL;
    kernel->allowed_shared_bytes = shared_bytes;
  }
  return kernel;
}

int
sep_runner_count_resident (SepRunner *runner, int kernel, int shared_bytes, GError **error)
{
  SepLoadedKernel *loaded = find_kernel (runner, kernel, shared_bytes, error);
  int resident = 0;

  if (!loaded)
    return 0;
  if (loaded->resident_blocks == 0 || loaded->shared_bytes != shared_bytes) {
    if (!SEP_CUDA_CALL (error, cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident,
            loaded->function, runner->variant->kernels[kernel].threads, shared_bytes))
      return 0;
    loaded->shared_bytes = shared_bytes;
    loaded->resident_blocks = MAX (resident, 1);
  }
  return loaded->resident_blocks;
}

gboolean
sep_runner_launch (
    SepRunner *runner, int kernel, int blocks, int shared_bytes, gpointer argument, GError **error)
{
  const SepLoadedKernel *loaded = find_kernel (runner, kernel, shared_bytes, error);

  return loaded &&
      sep_cuda_launch (loaded->function, blocks, runner->variant->kernels[kernel].threads,
          shared_bytes, argument, runner->work->stream, error);
}

gboolean
sep_runner_launch_dependent (
    SepRunner *runner, int kernel, int blocks, int shared_bytes, gpointer argument, GError **error)
{
  SepLoadedKernel *loaded = find_kernel (runner, kernel, shared_bytes, error);

  return loaded &&
      sep_cuda_launch_dependent (loaded->function, &loaded->architecture, blocks,
          runner->variant->kernels[kernel].threads, shared_bytes, argument, runner->work->stream,
          error);
}
