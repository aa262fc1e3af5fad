/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/search.h"

#define MAX_PLOTS \
  (SEP_MAX_SECTOR_WIDTH / SEP_PLOT_WIDTH * (1 << SEP_SECTOR_SHIFT) / SEP_PLOT_HEIGHT)

typedef struct {
  SepPlot at[MAX_PLOTS];
  SepRect rects[MAX_PLOTS];
  int x[SEP_MAX_SECTOR_WIDTH], x_shift[SEP_MAX_SECTOR_WIDTH];
} Plots;

static void
place_columns (const SepSearch *search, Plots *plots)
{
  const SepPlane *plane = search->plane;
  const int width = sep_search_get_sector_width (plane);
  const int n_channels = plane->n_channels / sep_search_get_column_samples (plane);

  for (int c = 0; c < n_channels; c++) {
    const int step = n_channels > 1 ? plane->channels[c].step : 1;
    const int advance = n_channels / step;

    for (int i = c, x = (search->columns.first + c) / step; i < width;
         i += n_channels, x += advance) {
      plots->x[i] = x;
      plots->x_shift[i] = plane->channels[c].x_shift;
    }
  }
}

/* Returns how many there are. */
static int
cut_plots (const SepSearch *search, Plots *plots)
{
  const int y_shift = search->combine->y_shift;
  const int slack = search->combine->pairs_rows << y_shift;
  int count = 0;

  place_columns (search, plots);
  for (int top = search->rows.first; top < search->rows.end; top += SEP_PLOT_HEIGHT) {
    for (int i = 0; i < sep_range_length (search->columns); i += SEP_PLOT_WIDTH) {
      const int last = i + SEP_PLOT_WIDTH - 1;

      plots->at[count] = (SepPlot){ plots->x + i, plots->x_shift + i, top,
        search->keys + (top - search->rows.first) * search->pitch + i, search->pitch };
      plots->rects[count++] = (SepRect){
        .left = plots->x[i] << plots->x_shift[i],
        .top = (top << y_shift) - slack,
        .right = ((plots->x[last] + 1) << plots->x_shift[last]) - 1,
        .bottom = ((top + SEP_PLOT_HEIGHT) << y_shift) - 1 + slack,
      };
    }
  }
  return count;
}

static void
fill_plot (SepPlot plot, int key)
{
  for (int r = 0; r < SEP_PLOT_HEIGHT; r++)
    for (int i = 0; i < SEP_PLOT_WIDTH; i++)
      plot.keys[r * plot.pitch + i] = key;
}

void
sep_search_run (const SepSearch *search, const int *members, int n_members)
{
  const SepRowFunctions *functions = search->functions;
  const int no_box = search->combine->ramp_end << SEP_KEY_SHIFT;
  int bounds[MAX_PLOTS];
  int least[MAX_PLOTS];
  int favourites[MAX_PLOTS];
  int greatest[MAX_PLOTS];
  Plots plots = { 0 };
  const int n_plots = cut_plots (search, &plots);

  for (int i = 0; i < n_plots; i++) {
    fill_plot (plots.at[i], no_box);
    least[i] = greatest[i] = no_box;
    favourites[i] = -1;
  }

  /* Each plot begins with the box that may come nearest, which rules out most of the others. */
  for (int m = 0; m < n_members; m++) {
    functions->bound (&search->boxes[members[m]], plots.rects, bounds, n_plots);
    for (int i = 0; i < n_plots; i++) {
      favourites[i] = bounds[i] < least[i] ? m : favourites[i];
      least[i] = MIN (least[i], bounds[i]);
    }
  }
  for (int i = 0; i < n_plots; i++)
    if (favourites[i] >= 0)
      greatest[i] = functions->approach (
          search->combine, &search->boxes[members[favourites[i]]], &plots.at[i]);

  for (int m = 0; m < n_members; m++) {
    const SepBox *box = &search->boxes[members[m]];

    functions->bound (box, plots.rects, bounds, n_plots);
    for (int i = 0; i < n_plots; i++)
      if (bounds[i] < greatest[i] && m != favourites[i])
        greatest[i] = functions->approach (search->combine, box, &plots.at[i]);
  }
}
