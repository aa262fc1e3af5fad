/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/convolver.h"

#include "filter/convolve/cpu/sweep.h"

/* Spare tiles let the other threads make up for one that starts late. */
#define TILES_PER_THREAD 4
/* Each band repeats the row pass over the reach of the column taps. */
#define MIN_BAND_REACHES 4
#define MIN_BAND_ROWS 32

struct SepCpuConvolver {
  SepWorkers *workers;
  const SepRowFunctions *functions;
  GPtrArray *sweeps; /* one for each worker */
  GArray *tiles;
};

SepCpuConvolver *
sep_cpu_convolver_new (SepWorkers *workers, SepCpuFeatures features, GError **error)
{
  SepCpuConvolver *convolver = g_new0 (SepCpuConvolver, 1);

  convolver->workers = workers;
  convolver->functions = sep_rows_select (features);
  convolver->sweeps = g_ptr_array_new_with_free_func ((GDestroyNotify) sep_sweep_free);
  convolver->tiles = g_array_new (FALSE, FALSE, sizeof (SepTile));

  while (convolver->sweeps->len < sep_workers_get_count (workers)) {
    SepSweep *sweep = sep_sweep_new ();

    if (sweep == NULL) {
      g_set_error (error, SEP_ERROR, SEP_ERROR_NO_MEMORY,
          "Not enough memory to filter on %u threads", sep_workers_get_count (workers));
      sep_cpu_convolver_free (convolver);
      return NULL;
    }
    g_ptr_array_add (convolver->sweeps, sweep);
  }
  return convolver;
}

void
sep_cpu_convolver_free (SepCpuConvolver *convolver)
{
  g_array_unref (convolver->tiles);
  g_ptr_array_unref (convolver->sweeps);
  g_free (convolver);
}

static int
divide_up (int dividend, int divisor)
{
  return (dividend + divisor - 1) / divisor;
}

static double
get_area (const SepPatch *patch)
{
  return (double) (patch->right - patch->left) * (patch->bottom - patch->top);
}

/* Cuts a patch into about `wanted` tiles, or into more where the cache asks for narrower strips.
 * Bands come first, since they read memory in longer runs. */
static void
add_tiles (SepCpuConvolver *convolver, SepTile tile, int wanted)
{
  const SepPatch *patch = tile.patch;
  const int width = patch->right - patch->left;
  const int height = patch->bottom - patch->top;
  const int min_strips = divide_up (width, sep_sweep_get_max_width (patch));
  const int max_bands = height / MAX (MIN_BAND_ROWS, MIN_BAND_REACHES * patch->column_taps->count);
  const int n_bands = CLAMP (max_bands, 1, divide_up (wanted, min_strips));
  const int n_strips = MAX (min_strips, wanted / n_bands);
  const int strip_width = divide_up (width, n_strips * SEP_TILE_UNIT) * SEP_TILE_UNIT;
  const int band_height = divide_up (height, n_bands * 2) * 2;

  for (tile.top = patch->top; tile.top < patch->bottom; tile.top += band_height) {
    tile.bottom = MIN (tile.top + band_height, patch->bottom);
    for (tile.left = patch->left; tile.left < patch->right; tile.left += strip_width) {
      tile.width = MIN (strip_width, patch->right - tile.left);
      g_array_append_val (convolver->tiles, tile);
    }
  }
}

static void
run_tile (gpointer data, guint task, guint worker)
{
  const SepCpuConvolver *convolver = data;

  sep_sweep_run (g_ptr_array_index (convolver->sweeps, worker),
      &g_array_index (convolver->tiles, SepTile, task));
}

void
sep_cpu_convolver_run (SepCpuConvolver *convolver, const SepLayout *layout, SepJob *job)
{
  const GArray *patches = job->plan->patches;
  const guint n_threads = sep_workers_get_count (convolver->workers);
  const guint wanted = n_threads == 1 ? 1 : n_threads * TILES_PER_THREAD;
  SepTile tile = { .functions = convolver->functions, .layout = layout, .job = job };
  double total_area = 0;

  for (int p = 0; p < layout->n_planes; p++)
    if (job->plan->copy[p])
      sep_workers_copy_rows (
          convolver->workers, layout, p, &job->input, &job->output, 0, layout->planes[p].height);

  for (guint i = 0; i < patches->len; i++)
    total_area += get_area (&g_array_index (patches, SepPatch, i));

  g_array_set_size (convolver->tiles, 0);
  for (guint i = 0; i < patches->len; i++) {
    tile.patch = &g_array_index (patches, SepPatch, i);
    add_tiles (convolver, tile, (int) ceil (wanted * get_area (tile.patch) / total_area));
  }
  sep_workers_run (convolver->workers, convolver->tiles->len, run_tile, convolver);
  job->method = convolver->functions->name;
}
