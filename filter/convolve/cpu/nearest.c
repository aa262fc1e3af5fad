/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/nearest.h"

#include <string.h>

#include "filter/convolve/bins.h"
#include "filter/convolve/cpu/scratch.h"
#include "filter/convolve/cpu/search.h"

#define KEYS_IN_CACHE_LINE 16

struct SepNearestRow {
  GArray *runs; /* SepRun */
  int *keys; /* of the mixed bins, side by side; a run has that of column c at its `ramp` + c */
  ptrdiff_t pitch; /* to the next row's keys */
  int column_samples;
};

struct SepNearest {
  SepLayout layout;
  const SepRowFunctions *functions;
  SepNearestRow *rows[SEP_MAX_PLANES]; /* NULL until the plane is searched */
  SepNearestRow empty_row;
  SepScratch keys;

  const SepPlan *plan;
  int twins[SEP_MAX_PLANES]; /* the plane whose rows serve for this one */
  SepBins bins;
  SepCover cover;
};

static SepNearestRow
make_row (int column_samples)
{
  return (SepNearestRow){ g_array_new (FALSE, FALSE, sizeof (SepRun)),
    .column_samples = column_samples };
}

static inline void
add_run (SepNearestRow *row, SepRun run)
{
  SepRun *last = row->runs->len > 0 ? &g_array_index (row->runs, SepRun, row->runs->len - 1) : NULL;

  if (last && last->group == run.group && last->ramp == run.ramp)
    last->end = run.end;
  else
    g_array_append_val (row->runs, run);
}

SepNearest *
sep_nearest_new (const SepLayout *layout, const SepRowFunctions *functions)
{
  SepNearest *nearest = g_new0 (SepNearest, 1);

  nearest->layout = *layout;
  nearest->functions = functions;
  sep_bins_init (&nearest->bins);
  nearest->empty_row = make_row (1);
  add_run (&nearest->empty_row, (SepRun){ G_MAXINT, SEP_GROUP_NONE, SEP_NO_RAMP });
  return nearest;
}

void
sep_nearest_free (SepNearest *nearest)
{
  for (int p = 0; p < nearest->layout.n_planes; p++) {
    for (int y = 0; nearest->rows[p] && y < nearest->layout.planes[p].height; y++)
      g_array_unref (nearest->rows[p][y].runs);
    g_free (nearest->rows[p]);
  }
  g_array_unref (nearest->empty_row.runs);
  sep_scratch_clear (&nearest->keys);
  sep_bins_clear (&nearest->bins);
  g_free (nearest);
}

/* Adds the runs among one row of a bin's keys. */
static void
add_keys (SepNearestRow *row, const int *keys, SepRange columns, int ramp)
{
  const int n = sep_range_length (columns);
  guint8 is_last[SEP_MAX_BIN_WIDTH];

  for (int i = 0; i < n - 1; i++)
    is_last[i] = sep_key_get_group (keys[i]) != sep_key_get_group (keys[i + 1]);
  is_last[n - 1] = TRUE;

  for (int start = 0, end; start < n; start = end) {
    const int group = sep_key_get_group (keys[start]);

    end = (int) ((guint8 *) memchr (is_last + start, TRUE, n - start) - is_last) + 1;
    add_run (row,
        (SepRun){ (columns.first + end) * row->column_samples, group,
            group != SEP_GROUP_NONE ? ramp : SEP_NO_RAMP });
  }
}

/* Without ramps the runs say everything, and each bin overwrites the keys of the last. */
static gboolean
has_ramps (const SepNearest *nearest)
{
  return nearest->plan->combine[0].ramp_end > 1;
}

/* The rows of a plane in one row of bins; none if the plane is not searched. */
static SepRange
get_rows (const SepNearest *nearest, int plane, int bin_row)
{
  const int height = 1 << SEP_BIN_SHIFT >> nearest->plan->combine[plane].y_shift;
  const int end = nearest->twins[plane] == plane ? nearest->layout.planes[plane].height : 0;

  return (SepRange){ MIN (bin_row * height, end), MIN ((bin_row + 1) * height, end) };
}

static void
add_bin (const SepNearest *nearest, SepSearch *search, SepBin bin, SepNearestRow *rows)
{
  const int end = search->columns.end * rows->column_samples;
  const int place = (int) (search->keys - rows->keys);

  if (bin.group != SEP_GROUP_MIXED) {
    for (int y = 0; y < sep_range_length (search->rows); y++)
      add_run (&rows[y], (SepRun){ end, bin.group, SEP_NO_RAMP });
    return;
  }
  sep_search_run (search, nearest->cover.members + bin.first, bin.end - bin.first);
  for (int y = 0; y < sep_range_length (search->rows); y++)
    add_keys (&rows[y], rows[y].keys + place, search->columns,
        has_ramps (nearest) ? place - search->columns.first : SEP_NO_RAMP);
  if (has_ramps (nearest))
    search->keys += sep_search_get_bin_width (search->plane);
}

/* A task is one row of bins in one plane. */
static void
run_task (gpointer data, guint task, G_GNUC_UNUSED guint worker)
{
  const SepNearest *nearest = data;
  const SepCover *cover = &nearest->cover;
  const int p = (int) task % nearest->layout.n_planes;
  const int bin_row = (int) task / nearest->layout.n_planes;
  const SepRange range = get_rows (nearest, p, bin_row);

  if (range.first == range.end)
    return;

  const SepPlane *plane = &nearest->layout.planes[p];
  const int width = sep_search_get_bin_width (plane);
  SepNearestRow *rows = nearest->rows[p] + range.first;
  SepSearch search = {
    .functions = nearest->functions,
    .plane = plane,
    .combine = &nearest->plan->combine[p],
    .boxes = cover->boxes,
    .rows = range,
    .keys = rows->keys,
    .pitch = rows->pitch,
  };

  for (int y = 0; y < sep_range_length (range); y++)
    g_array_set_size (rows[y].runs, 0);
  for (int i = 0; i < cover->columns; i++) {
    search.columns =
        (SepRange){ i * width, MIN ((i + 1) * width, plane->row_samples / rows->column_samples) };
    add_bin (nearest, &search, cover->bins[bin_row * cover->columns + i], rows);
  }
}

static int
count_bin_rows (const SepNearest *nearest)
{
  return (int) nearest->bins.bins->len / nearest->cover.columns;
}

/* Points the rows into `memory`, and returns how many keys they take. */
static gsize
place_keys (SepNearest *nearest, int *memory)
{
  const SepCover *cover = &nearest->cover;
  gsize used = 0;

  for (int bin_row = 0; bin_row < count_bin_rows (nearest); bin_row++) {
    int n_mixed = 0;

    for (int i = 0; i < cover->columns; i++)
      n_mixed += cover->bins[bin_row * cover->columns + i].group == SEP_GROUP_MIXED;
    for (int p = 0; p < nearest->layout.n_planes; p++) {
      const SepRange range = get_rows (nearest, p, bin_row);
      const gssize pitch = (gssize) sep_search_get_bin_width (&nearest->layout.planes[p]) *
          (has_ramps (nearest) ? n_mixed : 1);

      for (int y = range.first; memory && y < range.end; y++) {
        nearest->rows[p][y].keys = memory + used + (y - range.first) * pitch;
        nearest->rows[p][y].pitch = pitch;
      }
      used += pitch * sep_round_up (sep_range_length (range), SEP_SUBTILE_HEIGHT);
    }
  }
  /* The last row too has one after it to fetch. */
  return used + (gsize) cover->columns * SEP_MAX_BIN_WIDTH;
}

/* The first filtered plane whose samples lie like this one's, or -1 if it is not filtered. */
static int
find_twin (const SepNearest *nearest, int p)
{
  const SepPlane *planes = nearest->layout.planes;

  for (int twin = 0; twin <= p && nearest->plan->combine[p].channels != 0; twin++)
    if (nearest->plan->combine[twin].channels != 0 && planes[twin].y_shift == planes[p].y_shift &&
        planes[twin].n_channels == planes[p].n_channels &&
        planes[twin].channels[0].x_shift == planes[p].channels[0].x_shift)
      return twin;
  return -1;
}

gboolean
sep_nearest_search (SepNearest *nearest, const SepPlan *plan, SepWorkers *workers, GError **error)
{
  const SepLayout *layout = &nearest->layout;

  nearest->plan = plan;
  nearest->cover = sep_bins_build (&nearest->bins, plan);
  if (!nearest->cover.bins)
    return TRUE;
  for (int p = 0; p < layout->n_planes; p++) {
    nearest->twins[p] = find_twin (nearest, p);
    if (nearest->twins[p] != p || nearest->rows[p])
      continue;
    nearest->rows[p] = g_new (SepNearestRow, layout->planes[p].height);
    for (int y = 0; y < layout->planes[p].height; y++)
      nearest->rows[p][y] = make_row (sep_search_get_column_samples (&layout->planes[p]));
  }
  if (!sep_scratch_provide (&nearest->keys, place_keys (nearest, NULL) * sizeof (int), error))
    return FALSE;
  place_keys (nearest, nearest->keys.data);
  sep_workers_run (workers, count_bin_rows (nearest) * layout->n_planes, run_task, nearest);
  return TRUE;
}

void
sep_nearest_reset (SepNearest *nearest)
{
  nearest->cover.bins = NULL;
}

gboolean
sep_nearest_has_boxes (const SepNearest *nearest)
{
  return nearest->cover.bins != NULL;
}

const SepNearestRow *
sep_nearest_get_row (const SepNearest *nearest, int plane, int row)
{
  return nearest->cover.bins ? &nearest->rows[nearest->twins[plane]][row] : &nearest->empty_row;
}

const SepRun *
sep_nearest_find_run (const SepNearestRow *row, int sample)
{
  const SepRun *run = &g_array_index (row->runs, SepRun, 0);

  for (guint count = row->runs->len; count > 1; count -= count / 2)
    run += run[count / 2 - 1].end <= sample ? count / 2 : 0;
  return run;
}

/* With a constant number of samples in a column, the loop is vectorized. */
static inline void
read_ramp (const SepNearestRow *row, int ramp, int column_samples, SepRange samples,
    int *restrict distances)
{
  const int *keys = row->keys + (ramp + samples.first / column_samples);
  const int n = sep_divide_up (sep_range_length (samples), column_samples);

  /* The next row's run will be much like this one, and its keys have long left the cache. */
  for (int i = 0; i < n; i += KEYS_IN_CACHE_LINE)
    __builtin_prefetch (keys + row->pitch + i);
  __builtin_prefetch (keys + row->pitch + n);
  for (int i = 0; i < n; i++)
    for (int c = 0; c < column_samples; c++)
      distances[i * column_samples + c] = keys[i] >> SEP_KEY_SHIFT;
}

void
sep_nearest_read (const SepNearestRow *row, const SepRun *run, SepRange samples, int *distances)
{
  if (run->ramp == SEP_NO_RAMP) {
    const int distance = sep_run_get_distance (run);

    for (int i = 0; i < sep_range_length (samples); i++)
      distances[i] = distance;
  } else if (row->column_samples == 1) {
    read_ramp (row, run->ramp, 1, samples, distances);
  } else if (row->column_samples == 2) {
    read_ramp (row, run->ramp, 2, samples, distances);
  } else {
    read_ramp (row, run->ramp, row->column_samples, samples, distances);
  }
}
