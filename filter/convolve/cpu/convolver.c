/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs plans on the CPU: cuts their reductions and patches into tiles, and shares those among
 * threads. */
#include "filter/convolve/cpu/multirate.h"
#include "filter/convolve/cpu/painter.h"
#include "filter/convolve/cpu/scratch.h"
#include "filter/convolve/cpu/sweep.h"
#include "filter/cpu/operation.h"

/* Spare tiles let the other threads make up for one that starts late. */
#define TILES_PER_THREAD 4
/* Each slice repeats the row pass over the reach of the column taps. */
#define MIN_SLICE_REACHES 4
#define MIN_SLICE_ROWS 32

/* One thread's working memory, of which only what its tiles need is ever touched. */
typedef struct {
  gpointer allocation;
  SepSweep *sweep;
  SepMultirate *multirate;
  SepSource source;
  SepWriter writer;
  float colours[SEP_MAX_TILE_WIDTH];
} Workspace;

typedef struct {
  SepLayout layout;
  SepWorkers *workers;
  const SepRowFunctions *functions;
  GPtrArray *workspaces; /* one for each worker */
  SepNearest *nearest;
  GArray *tiles;
  GArray *reduced; /* a SepReduced for each of the plan's reductions */
  SepScratch scratch; /* holds those */
} Convolver;

static Workspace *
workspace_new (void)
{
  const gsize own_size = sep_round_up (sizeof (Workspace), SEP_CACHE_LINE);
  guint8 *allocation =
      g_try_malloc0 (SEP_CACHE_LINE + own_size + sep_sweep_get_size () + sep_multirate_get_size ());

  if (allocation == NULL)
    return NULL;

  guint8 *start = allocation + SEP_CACHE_LINE - (guintptr) allocation % SEP_CACHE_LINE;
  Workspace *workspace = (gpointer) start;

  workspace->allocation = allocation;
  workspace->sweep = (gpointer) (start + own_size);
  workspace->multirate = (gpointer) (start + own_size + sep_sweep_get_size ());
  return workspace;
}

static void
workspace_free (gpointer workspace)
{
  g_free (((Workspace *) workspace)->allocation);
}

static void
convolver_free (gpointer state)
{
  Convolver *convolver = state;

  sep_scratch_clear (&convolver->scratch);
  g_array_unref (convolver->reduced);
  g_array_unref (convolver->tiles);
  sep_nearest_free (convolver->nearest);
  g_ptr_array_unref (convolver->workspaces);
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
  convolver->workspaces = g_ptr_array_new_with_free_func (workspace_free);
  convolver->nearest = sep_nearest_new (layout, convolver->functions);
  convolver->tiles = g_array_new (FALSE, FALSE, sizeof (SepTile));
  convolver->reduced = g_array_new (FALSE, FALSE, sizeof (SepReduced));

  while (convolver->workspaces->len < sep_workers_get_count (workers)) {
    Workspace *workspace = workspace_new ();

    if (workspace == NULL) {
      g_set_error (error, SEP_ERROR, SEP_ERROR_NO_MEMORY,
          "Not enough memory to filter on %u threads", sep_workers_get_count (workers));
      convolver_free (convolver);
      return NULL;
    }
    g_ptr_array_add (convolver->workspaces, workspace);
  }
  return convolver;
}

/* The workspaces stay: new ones from a used heap would be cleared, and so touched all over. */
static void
convolver_set_layout (gpointer state, const SepLayout *layout)
{
  Convolver *convolver = state;

  convolver->layout = *layout;
  sep_nearest_free (convolver->nearest);
  convolver->nearest = sep_nearest_new (layout, convolver->functions);
  sep_scratch_clear (&convolver->scratch);
}

/* How a rectangle is best cut. */
typedef struct {
  int max_width, unit;
  int min_rows;
} Cut;

/* Cuts the tile into about `wanted`, or into more where the cache asks for narrower strips. Slices
 * come first, since they read memory in longer runs. */
static void
add_tiles (Convolver *convolver, const SepTile *whole, Cut cut, int wanted)
{
  const int height = whole->bottom - whole->top;
  const int right = whole->left + whole->width;
  const int min_strips = sep_divide_up (whole->width, cut.max_width);
  const int n_slices = CLAMP (height / cut.min_rows, 1, sep_divide_up (wanted, min_strips));
  const int n_strips = MAX (min_strips, wanted / n_slices);
  const int strip_width = sep_divide_up (whole->width, n_strips * cut.unit) * cut.unit;
  const int slice_height = sep_divide_up (height, n_slices * 2) * 2;
  SepTile tile = *whole;

  for (tile.top = whole->top; tile.top < whole->bottom; tile.top += slice_height) {
    tile.bottom = MIN (tile.top + slice_height, whole->bottom);
    for (tile.left = whole->left; tile.left < right; tile.left += strip_width) {
      tile.width = MIN (strip_width, right - tile.left);
      g_array_append_val (convolver->tiles, tile);
    }
  }
}

static int
count_wanted_tiles (const Convolver *convolver)
{
  const guint n_threads = sep_workers_get_count (convolver->workers);

  return n_threads == 1 ? 1 : (int) n_threads * TILES_PER_THREAD;
}

static const SepReduced *
get_reduced (const Convolver *convolver, const SepTile *tile)
{
  return &g_array_index (convolver->reduced, SepReduced, tile->patch->reduction);
}

/* Points each reduction's signals into `memory`, and returns how many floats they take. */
static gsize
place_reductions (Convolver *convolver, const SepPlan *plan, float *memory)
{
  gsize used = 0;

  g_array_set_size (convolver->reduced, plan->reductions->len);
  for (guint i = 0; i < plan->reductions->len; i++) {
    SepReduced *reduced = &g_array_index (convolver->reduced, SepReduced, i);
    const SepReduction *reduction = &g_array_index (plan->reductions, SepReduction, i);
    const SepPatch *patch = &g_array_index (plan->patches, SepPatch, reduction->patch);

    reduced->reduction = reduction;
    reduced->pitch = SEP_BLOCK +
        sep_range_length (reduction->columns) * convolver->layout.planes[patch->plane].n_channels;
    for (int signal = 0; signal < sep_patch_count_signals (patch, &convolver->layout); signal++) {
      reduced->signals[signal] = memory ? memory + used : NULL;
      used += reduced->pitch * sep_range_length (reduction->rows);
    }
  }
  return used;
}

static void
reduce_tile (gpointer data, guint task, guint worker)
{
  const Convolver *convolver = data;
  const SepTile *tile = &g_array_index (convolver->tiles, SepTile, task);
  Workspace *workspace = g_ptr_array_index (convolver->workspaces, worker);

  sep_multirate_reduce (
      workspace->multirate, &workspace->source, tile, get_reduced (convolver, tile));
}

static void
run_reductions (Convolver *convolver, SepTile tile)
{
  const SepPlan *plan = tile.job->plan;

  g_array_set_size (convolver->tiles, 0);
  for (guint i = 0; i < plan->reductions->len; i++) {
    const SepReduction *reduction = &g_array_index (plan->reductions, SepReduction, i);

    tile.patch = &g_array_index (plan->patches, SepPatch, reduction->patch);
    tile.left = reduction->columns.first;
    tile.width = sep_range_length (reduction->columns);
    tile.top = reduction->rows.first;
    tile.bottom = reduction->rows.end;

    const int column_samples = tile.patch->across[0]->fine * sep_tile_get_plane (&tile)->n_channels;

    add_tiles (convolver, &tile,
        (Cut){ SEP_MULTIRATE_TILE_WIDTH / column_samples, 1, MIN_SLICE_ROWS },
        count_wanted_tiles (convolver));
  }
  sep_workers_run (convolver->workers, convolver->tiles->len, reduce_tile, convolver);
}

static void
fill_colour (Workspace *workspace, const SepTile *tile)
{
  const int n_channels = sep_tile_get_plane (tile)->n_channels;

  for (int c = 0; c < n_channels; c++)
    for (int i = c; i < tile->width; i += n_channels)
      workspace->colours[i] = (float) sep_tile_get_combine (tile)->colour[c];
  sep_writer_start (&workspace->writer, tile);
  for (int y = tile->top; y < tile->bottom; y++) {
    sep_writer_move_to (&workspace->writer, y);
    sep_writer_write (&workspace->writer, y, workspace->colours, NULL);
  }
}

static void
filter_tile (const Convolver *convolver, Workspace *workspace, const SepTile *tile)
{
  if (tile->patch->arithmetic == SEP_ARITHMETIC_COLOUR)
    fill_colour (workspace, tile);
  else if (tile->patch->arithmetic == SEP_ARITHMETIC_MULTIRATE)
    sep_multirate_expand (
        workspace->multirate, &workspace->writer, tile, get_reduced (convolver, tile));
  else
    sep_sweep_run (workspace->sweep, &workspace->source, &workspace->writer, tile);
}

static void
filter_listed_tile (gpointer data, guint task, guint worker)
{
  const Convolver *convolver = data;

  filter_tile (convolver, g_ptr_array_index (convolver->workspaces, worker),
      &g_array_index (convolver->tiles, SepTile, task));
}

static Cut
choose_cut (const SepPatch *patch)
{
  if (patch->arithmetic == SEP_ARITHMETIC_COLOUR)
    return (Cut){ SEP_MAX_TILE_WIDTH, SEP_TILE_UNIT, MIN_SLICE_ROWS };
  if (patch->arithmetic == SEP_ARITHMETIC_MULTIRATE)
    return (Cut){ SEP_MULTIRATE_TILE_WIDTH, SEP_TILE_UNIT,
      MAX (MIN_SLICE_ROWS, SEP_SUPPORT * sep_resampler_coarse (patch->down)) };
  return (Cut){ sep_sweep_get_max_width (patch), SEP_TILE_UNIT,
    MAX (MIN_SLICE_ROWS, MIN_SLICE_REACHES * patch->column_taps->count) };
}

static double
get_area (const SepPatch *patch)
{
  return (double) (patch->right - patch->left) * (patch->bottom - patch->top);
}

static void
run_patches (Convolver *convolver, SepTile tile)
{
  const GArray *patches = tile.job->plan->patches;
  double total_area = 0;

  for (guint i = 0; i < patches->len; i++)
    total_area += get_area (&g_array_index (patches, SepPatch, i));

  g_array_set_size (convolver->tiles, 0);
  for (guint i = 0; i < patches->len; i++) {
    const SepPatch *patch = tile.patch = &g_array_index (patches, SepPatch, i);

    tile.left = patch->left;
    tile.width = patch->right - patch->left;
    tile.top = patch->top;
    tile.bottom = patch->bottom;
    add_tiles (convolver, &tile, choose_cut (patch),
        (int) ceil (count_wanted_tiles (convolver) * get_area (patch) / total_area));
  }
  sep_workers_run (convolver->workers, convolver->tiles->len, filter_listed_tile, convolver);
}

/* Boxes overlap, so a thread takes a slice of the picture and paints all that lies in it. */
typedef struct {
  const Convolver *convolver;
  SepTile model;
  int top, slice_rows;
} Painting;

static void
paint_slice (gpointer data, guint task, guint worker)
{
  const Painting *painting = data;
  const int top = painting->top + (int) task * painting->slice_rows;
  SepPainter painter;

  sep_painter_start (&painter, &painting->model, (SepRange){ top, top + painting->slice_rows });
  while (sep_painter_next (&painter))
    filter_tile (painting->convolver, g_ptr_array_index (painting->convolver->workspaces, worker),
        &painter.tile);
}

static void
paint_boxes (const Convolver *convolver, SepTile tile)
{
  const SepPlan *plan = tile.job->plan;
  const SepRange rows = sep_painter_find_rows (plan);
  const int even_rows = sep_divide_up (sep_range_length (rows), count_wanted_tiles (convolver));
  Painting painting = { convolver, tile, rows.first, MAX (even_rows, MIN_SLICE_ROWS) };
  SepCombine combines[SEP_MAX_PLANES];

  for (int p = 0; p < tile.layout->n_planes; p++)
    combines[p] = sep_painter_get_combine (plan, tile.layout, p);
  painting.model.combines = combines;
  sep_workers_run (convolver->workers, sep_divide_up (sep_range_length (rows), painting.slice_rows),
      paint_slice, &painting);
}

static gboolean
convolver_run (gpointer state, SepJob *job, GError **error)
{
  Convolver *convolver = state;
  const SepLayout *layout = &convolver->layout;
  const SepTile tile = { convolver->functions, layout, job, job->plan->combine,
    .nearest = convolver->nearest };
  const gboolean paints = sep_painter_serves (job->plan);
  const gsize reduced_size = place_reductions (convolver, job->plan, NULL) * sizeof (float);

  sep_nearest_reset (convolver->nearest);
  if (!sep_scratch_provide (&convolver->scratch, reduced_size, error) ||
      !(paints || sep_nearest_search (convolver->nearest, job->plan, convolver->workers, error)))
    return FALSE;
  place_reductions (convolver, job->plan, convolver->scratch.data);
  for (int p = 0; p < layout->n_planes; p++)
    if (job->plan->copy[p] && !job->footprint)
      sep_workers_copy_rows (
          convolver->workers, layout, p, &job->input, &job->output, 0, layout->planes[p].height);
  run_reductions (convolver, tile);
  if (paints)
    paint_boxes (convolver, tile);
  else
    run_patches (convolver, tile);
  job->method = convolver->functions->name;
  return TRUE;
}

const SepCpuOperation sep_cpu_convolve = {
  .create = convolver_new,
  .run = convolver_run,
  .free = convolver_free,
  .set_layout = convolver_set_layout,
};
