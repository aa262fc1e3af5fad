/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs plans on the CPU: cuts their patches into tiles and shares those among threads. */
#include "filter/convolve/cpu/sweep.h"
#include "filter/cpu/operation.h"

/* Spare tiles let the other threads make up for one that starts late. */
#define TILES_PER_THREAD 4
/* Each band repeats the row pass over the reach of the column taps. */
#define MIN_BAND_REACHES 4
#define MIN_BAND_ROWS 32

typedef struct {
  SepLayout layout;
  SepWorkers *workers;
  const SepRowFunctions *functions;
  GPtrArray *sweeps; /* one for each worker */
  GArray *tiles;
} Convolver;

static void
convolver_free (gpointer state)
{
  Convolver *convolver = state;

  g_array_unref (convolver->tiles);
  g_ptr_array_unref (convolver->sweeps);
  g_free (convolver);
}

static gpointer
convolver_new (
    const SepLayout *layout, SepWorkers *workers, SepCpuFeatures features, GError **error)
{
  Convolver *convolver = g_new0 (Convolver, 1);

  convolver->layout = *layout;
  convolver->workers = workers;
  convolver->functions = sep_rows_select (features);
  convolver->sweeps = g_ptr_array_new_with_free_func ((GDestroyNotify) sep_sweep_free);
  convolver->tiles = g_array_new (FALSE, FALSE, sizeof (SepTile));

  while (convolver->sweeps->len < sep_workers_get_count (workers)) {
    SepSweep *sweep = sep_sweep_new ();

    if (sweep == NULL) {
      g_set_error (error, SEP_ERROR, SEP_ERROR_NO_MEMORY,
          "Not enough memory to filter on %u threads", sep_workers_get_count (workers));
      convolver_free (convolver);
      return NULL;
    }
    g_ptr_array_add (convolver->sweeps, sweep);
  }
  return convolver;
}

static double
get_area (const SepPatch *patch)
{
  return (double) (patch->right - patch->left) * (patch->bottom - patch->top);
}

/* Cuts a patch into about `wanted` tiles, or into more where the cache asks for narrower strips.
 * Bands come first, since they read memory in longer runs. */
static void
add_tiles (Convolver *convolver, SepTile tile, int wanted)
{
  const SepPatch *patch = tile.patch;
  const int width = patch->right - patch->left;
  const int height = patch->bottom - patch->top;
  const int min_strips = sep_divide_up (width, sep_sweep_get_max_width (patch));
  const int max_bands = height / MAX (MIN_BAND_ROWS, MIN_BAND_REACHES * patch->column_taps->count);
  const int n_bands = CLAMP (max_bands, 1, sep_divide_up (wanted, min_strips));
  const int n_strips = MAX (min_strips, wanted / n_bands);
  const int strip_width = sep_divide_up (width, n_strips * SEP_TILE_UNIT) * SEP_TILE_UNIT;
  const int band_height = sep_divide_up (height, n_bands * 2) * 2;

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
  const Convolver *convolver = data;

  sep_sweep_run (g_ptr_array_index (convolver->sweeps, worker),
      &g_array_index (convolver->tiles, SepTile, task));
}

static gboolean
convolver_run (gpointer state, SepJob *job, G_GNUC_UNUSED GError **error)
{
  Convolver *convolver = state;
  const SepLayout *layout = &convolver->layout;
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
  return TRUE;
}

const SepCpuOperation sep_cpu_convolve = {
  .create = convolver_new,
  .run = convolver_run,
  .free = convolver_free,
};
