/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/cpu/search.h"

#define MAX_SUBTILES \
  (SEP_MAX_BIN_WIDTH / SEP_SUBTILE_WIDTH * (1 << SEP_BIN_SHIFT) / SEP_SUBTILE_HEIGHT)

typedef struct {
  SepSubtile at[MAX_SUBTILES];
  SepRect rects[MAX_SUBTILES];
  int x[SEP_MAX_BIN_WIDTH], x_shift[SEP_MAX_BIN_WIDTH];
} Subtiles;

static void
place_columns (const SepSearch *search, Subtiles *subtiles)
{
  const SepPlane *plane = search->plane;
  const int width = sep_search_get_bin_width (plane);
  const int n_channels = plane->n_channels / sep_search_get_column_samples (plane);

  for (int c = 0; c < n_channels; c++) {
    const int step = n_channels > 1 ? plane->channels[c].step : 1;
    const int advance = n_channels / step;

    for (int i = c, x = (search->columns.first + c) / step; i < width;
         i += n_channels, x += advance) {
      subtiles->x[i] = x;
      subtiles->x_shift[i] = plane->channels[c].x_shift;
    }
  }
}

/* Returns how many there are. */
static int
cut_subtiles (const SepSearch *search, Subtiles *subtiles)
{
  const int y_shift = search->combine->y_shift;
  const int slack = search->combine->pairs_rows << y_shift;
  int count = 0;

  place_columns (search, subtiles);
  for (int top = search->rows.first; top < search->rows.end; top += SEP_SUBTILE_HEIGHT) {
    for (int i = 0; i < sep_range_length (search->columns); i += SEP_SUBTILE_WIDTH) {
      const int last = i + SEP_SUBTILE_WIDTH - 1;

      subtiles->at[count] = (SepSubtile){ subtiles->x + i, subtiles->x_shift + i, top,
        search->keys + (top - search->rows.first) * search->pitch + i, search->pitch };
      subtiles->rects[count++] = (SepRect){
        .left = subtiles->x[i] << subtiles->x_shift[i],
        .top = (top << y_shift) - slack,
        .right = ((subtiles->x[last] + 1) << subtiles->x_shift[last]) - 1,
        .bottom = ((top + SEP_SUBTILE_HEIGHT) << y_shift) - 1 + slack,
      };
    }
  }
  return count;
}

static void
fill_subtile (SepSubtile subtile, int key)
{
  for (int r = 0; r < SEP_SUBTILE_HEIGHT; r++)
    for (int i = 0; i < SEP_SUBTILE_WIDTH; i++)
      subtile.keys[r * subtile.pitch + i] = key;
}

void
sep_search_run (const SepSearch *search, const int *members, int n_members)
{
  const SepRowFunctions *functions = search->functions;
  const int no_box = sep_make_key (search->combine->ramp_end, SEP_GROUP_NONE);
  int bounds[MAX_SUBTILES];
  int least[MAX_SUBTILES];
  int favourites[MAX_SUBTILES];
  int greatest[MAX_SUBTILES];
  Subtiles subtiles = { 0 };
  const int n_subtiles = cut_subtiles (search, &subtiles);

  for (int i = 0; i < n_subtiles; i++) {
    fill_subtile (subtiles.at[i], no_box);
    least[i] = greatest[i] = no_box;
    favourites[i] = -1;
  }

  /* Each subtile begins with the box that may come nearest, which rules out most of the others. */
  for (int m = 0; m < n_members; m++) {
    functions->bound (&search->boxes[members[m]], subtiles.rects, bounds, n_subtiles);
    for (int i = 0; i < n_subtiles; i++) {
      favourites[i] = bounds[i] < least[i] ? m : favourites[i];
      least[i] = MIN (least[i], bounds[i]);
    }
  }
  for (int i = 0; i < n_subtiles; i++)
    if (favourites[i] >= 0)
      greatest[i] = functions->approach (
          search->combine, &search->boxes[members[favourites[i]]], &subtiles.at[i]);

  for (int m = 0; m < n_members; m++) {
    const SepBox *box = &search->boxes[members[m]];

    functions->bound (box, subtiles.rects, bounds, n_subtiles);
    for (int i = 0; i < n_subtiles; i++)
      if (bounds[i] < greatest[i] && m != favourites[i])
        greatest[i] = functions->approach (search->combine, box, &subtiles.at[i]);
  }
}
