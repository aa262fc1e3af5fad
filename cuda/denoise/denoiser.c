/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Queues the passes of filter/denoise/picture.h. The noise model stays on the device with the rest
 * of the history, so the host never waits for a result. */
#include "cuda/denoise/kernels/denoise.h"
#include "cuda/operation.h"
#include "filter/denoise/history.h"

extern const unsigned long long sep_cuda_denoise_image[];

/* A pass's thread blocks over one of the frame's channels. */
typedef SepGrid (*GridFunc) (const SepDenoisePicture *picture, int channel);

static SepGrid
cell_grid (int width, int height)
{
  return (SepGrid){ sep_divide_up (width, SEP_CELL_COLUMNS * SEP_CELL),
    sep_divide_up (height, SEP_CELL_ROWS * SEP_CELL) };
}

static SepGrid
unpack_grid (const SepDenoisePicture *picture, int channel)
{
  const int width = channel == 0 ? picture->guide_pitch : picture->channels[channel].width;
  const int height = channel == 0 ? picture->coarse_rows * SEP_COARSE_BLOCK + 2 * SEP_GUIDE_MARGIN
                                  : picture->channels[channel].height;

  return cell_grid (width, height);
}

static SepGrid
search_grid (const SepDenoisePicture *picture, int channel)
{
  return (
      SepGrid){ sep_divide_up (picture->coarse_columns * picture->coarse_rows, SEP_SEARCH_BLOCKS),
    channel == 0 && picture->has_last };
}

static SepGrid
refine_grid (const SepDenoisePicture *picture, int channel)
{
  return (SepGrid){ sep_divide_up (4 * picture->coarse_columns * picture->coarse_rows, SEP_GROUPS),
    channel == 0 && picture->has_last };
}

static SepGrid
measure_grid (const SepDenoisePicture *picture, int channel)
{
  /* There are never more tracks than sampled blocks. */
  const int n_stats =
      picture->channels[channel].stats_columns * picture->channels[channel].stats_rows;

  return (SepGrid){ sep_divide_up (n_stats, SEP_GROUPS), 2 };
}

static SepGrid
estimate_grid (G_GNUC_UNUSED const SepDenoisePicture *picture, G_GNUC_UNUSED int channel)
{
  return (SepGrid){ 1, 1 };
}

static SepGrid
move_grid (const SepDenoisePicture *picture, int channel)
{
  const int height = sep_denoise_wants_past (picture) ? picture->channels[channel].height : 0;

  return cell_grid (picture->channels[channel].width, height);
}

static SepGrid
filter_grid (const SepDenoisePicture *picture, int channel)
{
  return (SepGrid){
    sep_divide_up (picture->channels[channel].width, (SEP_FILTER_COLUMNS - 1) * SEP_CELL),
    sep_divide_up (picture->channels[channel].height, (SEP_FILTER_ROWS - 1) * SEP_CELL),
  };
}

static const struct {
  const char *kernel;
  guint threads;
  GridFunc grid;
} passes[] = {
  { "sep_denoise_unpack", SEP_CELL_THREADS, unpack_grid },
  { "sep_denoise_search", SEP_SEARCH_THREADS, search_grid },
  { "sep_denoise_refine", SEP_GROUP_THREADS, refine_grid },
  { "sep_denoise_measure", SEP_GROUP_THREADS, measure_grid },
  { "sep_denoise_estimate", SEP_MAX_STATS, estimate_grid },
  { "sep_denoise_move", SEP_CELL_THREADS, move_grid },
  { "sep_denoise_filter", SEP_FILTER_THREADS, filter_grid },
};

typedef struct {
  CUstream stream;
  CUmodule module;
  CUfunction kernels[G_N_ELEMENTS (passes)];
  int architecture; /* for sep_cuda_launch_dependent () */
  SepNoise *noise; /* for each slot; pinned, so that the kernels write it directly */
  SepDenoiseHistory history;
  const SepJob *job; /* last prepared */
} Denoiser;

static void
denoiser_free (gpointer state)
{
  Denoiser *denoiser = state;

  sep_cuda_free (SEP_MEMORY_DEVICE, denoiser->history.memory);
  sep_cuda_free (SEP_MEMORY_PINNED, denoiser->noise);
  if (denoiser->module)
    SEP_CUDA_CALL (NULL, cuModuleUnload, denoiser->module);
  g_free (denoiser);
}

static gpointer
denoiser_new (G_GNUC_UNUSED SepCudaContext *context, CUstream stream, guint n_slots, GError **error)
{
  Denoiser *denoiser = g_new0 (Denoiser, 1);
  gboolean ok =
      SEP_CUDA_CALL (error, cuModuleLoadData, &denoiser->module, sep_cuda_denoise_image) &&
      SEP_CUDA_CALL (error, cuMemHostAlloc, (void **) &denoiser->noise, n_slots * sizeof (SepNoise),
          CU_MEMHOSTALLOC_DEVICEMAP);

  denoiser->stream = stream;
  for (guint i = 0; ok && i < G_N_ELEMENTS (passes); i++)
    ok = SEP_CUDA_CALL (
        error, cuModuleGetFunction, &denoiser->kernels[i], denoiser->module, passes[i].kernel);
  if (!ok)
    g_clear_pointer (&denoiser, denoiser_free);
  return denoiser;
}

static gboolean
denoiser_configure (gpointer state, const SepLayout *layout, GError **error)
{
  Denoiser *denoiser = state;

  sep_cuda_free (SEP_MEMORY_DEVICE, denoiser->history.memory);
  sep_denoise_history_init (&denoiser->history, layout, TRUE);
  denoiser->history.memory = sep_cuda_alloc (SEP_MEMORY_DEVICE, denoiser->history.size, error);
  return denoiser->history.memory != NULL;
}

/* The first pass follows others' kernels, so it cannot use programmatic dependent launch. */
static gboolean
queue_pass (Denoiser *denoiser, guint pass, guint blocks, gpointer argument, GError **error)
{
  CUfunction kernel = denoiser->kernels[pass];
  const guint threads = passes[pass].threads;

  if (pass == 0)
    return sep_cuda_launch (kernel, blocks, threads, 0, argument, denoiser->stream, error);
  return sep_cuda_launch_dependent (
      kernel, &denoiser->architecture, blocks, threads, 0, argument, denoiser->stream, error);
}

static gboolean
queue_picture (Denoiser *denoiser, const SepDenoisePicture *picture, GError **error)
{
  SepDenoiseLaunch launch = { .picture = *picture };

  if (!picture->has_last &&
      !SEP_CUDA_CALL (error, cuMemsetD8Async, (guintptr) picture->motion, 0,
          sep_motion_bytes (picture), denoiser->stream))
    return FALSE;

  for (guint i = 0; i < G_N_ELEMENTS (passes); i++) {
    guint blocks = 0;

    for (int c = 0; c < picture->n_channels; c++) {
      launch.grids[c] = passes[i].grid (picture, c);
      blocks += launch.grids[c].columns * launch.grids[c].rows;
    }
    if (blocks > 0 && !queue_pass (denoiser, i, blocks, &launch, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
denoiser_prepare (gpointer state, SepJob *job, int *reach, G_GNUC_UNUSED GError **error)
{
  Denoiser *denoiser = state;

  denoiser->job = job;
  job->method = "tiled";
  *reach = denoiser->history.layout.height;
  return TRUE;
}

static gboolean
denoiser_run (gpointer state, const SepFrame *input, const SepFrame *output, G_GNUC_UNUSED int top,
    G_GNUC_UNUSED int bottom, GError **error)
{
  Denoiser *denoiser = state;
  const SepJob *job = denoiser->job;
  const SepLayout *layout = &denoiser->history.layout;
  SepNoise *noise = &denoiser->noise[job->slot];
  SepDenoiseWork work;
  gboolean ok = TRUE;

  *noise = (SepNoise){ 0 };
  sep_denoise_history_advance (&denoiser->history, &job->denoise, input, output, noise, &work);
  for (int p = 0; ok && p < layout->n_planes; p++)
    if (work.copy[p])
      ok = sep_cuda_copy_rows (
          layout, p, input, output, 0, layout->planes[p].height, denoiser->stream, error);
  for (int f = 0; ok && f < work.n_pictures; f++)
    ok = queue_picture (denoiser, &work.pictures[f], error);
  if (!ok)
    sep_denoise_history_drop (&denoiser->history);
  return ok;
}

static void
denoiser_collect (gpointer state, SepJob *job)
{
  const Denoiser *denoiser = state;

  job->noise = denoiser->noise[job->slot];
  sep_denoise_complete_noise (&denoiser->history.layout, &job->noise);
}

const SepCudaOperation sep_cuda_denoise = {
  .create = denoiser_new,
  .configure = denoiser_configure,
  .prepare = denoiser_prepare,
  .run = denoiser_run,
  .collect = denoiser_collect,
  .free = denoiser_free,
};
