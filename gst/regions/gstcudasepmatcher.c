/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The earlier detections are put into buckets, first by track and then by where their centres lie
 * in a grid. A bucket is a linked list, from which a matched detection is taken out. */
#include "gst/regions/gstcudasepmatcher.h"

/* Overlaps are the intersection over the union. */
#define CERTAIN_OVERLAP 0.5
/* A search gives up after so many buckets and boxes, which takes a pile of hundreds. A box that it
 * misses is only held for longer. */
#define MAX_SEARCH_STEPS 256
/* It gives up sooner once it has a match that could hardly be bettered. */
#define GOOD_OVERLAP 0.9
#define GOOD_SEARCH_STEPS 16

/* Close pairs go first, so that a poor match does not take the box that a better one needs. That
 * round leaves out missed boxes, or a detector's jitter would let a passer-by carry one away. */
static const struct {
  double least_overlap;
  gboolean skips_missed;
} rounds[] = { { 0.65, TRUE }, { CERTAIN_OVERLAP, FALSE }, { 0.1, FALSE } };

struct SepMatcher {
  GArray *heads; /* int: each bucket's first index, or SEP_NO_MATCH */
  GArray *next; /* int: for each earlier detection, the index after it in its bucket */
  GArray *taken; /* gboolean: for each earlier detection */
  GArray *matches;

  /* For one run. */
  const GstCudaSepDetection *earlier;
  int n_missed;
  int grid_side; /* in buckets */
  double x_scale, y_scale; /* from pixels to buckets */
};

typedef struct {
  const GstCudaSepDetection *detection;
  double overlap; /* the best so far, or else the least that will do */
  int *link; /* to the best so far, or NULL */
  int steps;
  int first_index; /* lower ones are passed over */
} Search;

SepMatcher *
sep_matcher_new (void)
{
  SepMatcher *matcher = g_new0 (SepMatcher, 1);

  matcher->heads = g_array_new (FALSE, FALSE, sizeof (int));
  matcher->next = g_array_new (FALSE, FALSE, sizeof (int));
  matcher->taken = g_array_new (FALSE, TRUE, sizeof (gboolean));
  matcher->matches = g_array_new (FALSE, FALSE, sizeof (SepMatch));
  return matcher;
}

void
sep_matcher_free (SepMatcher *matcher)
{
  g_array_unref (matcher->heads);
  g_array_unref (matcher->next);
  g_array_unref (matcher->taken);
  g_array_unref (matcher->matches);
  g_free (matcher);
}

static double
measure_overlap (const SepRegion *a, const SepRegion *b)
{
  const gint64 width = MIN (a->x + a->width, b->x + b->width) - MAX (a->x, b->x);
  const gint64 height = MIN (a->y + a->height, b->y + b->height) - MAX (a->y, b->y);
  const double shared = (double) width * height;

  if (width <= 0 || height <= 0)
    return 0;
  return shared / ((double) a->width * a->height + (double) b->width * b->height - shared);
}

static void
empty_buckets (SepMatcher *matcher, guint count)
{
  g_array_set_size (matcher->heads, count);
  for (guint i = 0; i < count; i++)
    g_array_index (matcher->heads, int, i) = SEP_NO_MATCH;
}

static void
prepend (SepMatcher *matcher, guint bucket, int index)
{
  g_array_index (matcher->next, int, index) = g_array_index (matcher->heads, int, bucket);
  g_array_index (matcher->heads, int, bucket) = index;
}

static gboolean
is_over (const Search *search)
{
  return search->steps >= (search->overlap >= GOOD_OVERLAP ? GOOD_SEARCH_STEPS : MAX_SEARCH_STEPS);
}

static void
search_bucket (SepMatcher *matcher, guint bucket, Search *search)
{
  const GstCudaSepDetection *later = search->detection;

  for (int *link = &g_array_index (matcher->heads, int, bucket);
       *link != SEP_NO_MATCH && !is_over (search);
       link = &g_array_index (matcher->next, int, *link)) {
    const GstCudaSepDetection *earlier = &matcher->earlier[*link];

    search->steps++;
    if (*link < search->first_index || earlier->label != later->label ||
        (later->tracked && earlier->track_id != later->track_id))
      continue;

    const double overlap = measure_overlap (&earlier->box, &later->box);

    if (overlap > search->overlap || (overlap == search->overlap && !search->link)) {
      search->overlap = overlap;
      search->link = link;
    }
  }
  search->steps++;
}

static void
take_best (SepMatcher *matcher, const Search *search, SepMatch *match)
{
  if (!search->link)
    return;
  match->index = *search->link;
  match->certain = search->detection->tracked || search->overlap >= CERTAIN_OVERLAP;
  g_array_index (matcher->taken, gboolean, match->index) = TRUE;
  *search->link = g_array_index (matcher->next, int, match->index);
}

/* Multiplying by 2^64 over the golden ratio spreads ids of any spacing. */
static guint
find_track_bucket (const SepMatcher *matcher, const GstCudaSepDetection *detection)
{
  const guint64 hash = detection->track_id * G_GUINT64_CONSTANT (0x9E3779B97F4A7C15) >> 32;

  return (guint) (hash * matcher->heads->len >> 32);
}

static void
match_tracks (SepMatcher *matcher, const GstCudaSepDetection *later, SepMatch *matches)
{
  empty_buckets (matcher, matcher->next->len);
  for (int i = (int) matcher->next->len - 1; i >= 0; i--)
    if (matcher->earlier[i].tracked)
      prepend (matcher, find_track_bucket (matcher, &matcher->earlier[i]), i);

  for (guint i = 0; i < matcher->matches->len; i++) {
    Search search = { .detection = &later[i] };

    if (later[i].tracked && !sep_region_is_empty (&later[i].box))
      search_bucket (matcher, find_track_bucket (matcher, &later[i]), &search);
    take_best (matcher, &search, &matches[i]);
  }
}

/* Of the point that lies so many widths right of a box's centre. */
static int
find_column (const SepMatcher *matcher, const SepRegion *box, double widths)
{
  const double column = (box->x + (0.5 + widths) * box->width) * matcher->x_scale;

  return (int) CLAMP (column, 0, matcher->grid_side - 1);
}

static int
find_row (const SepMatcher *matcher, const SepRegion *box, double heights)
{
  const double row = (box->y + (0.5 + heights) * box->height) * matcher->y_scale;

  return (int) CLAMP (row, 0, matcher->grid_side - 1);
}

/* Goes outward in square rings, while they can hold a better match. */
static void
search_grid (SepMatcher *matcher, Search *search)
{
  const SepRegion *box = &search->detection->box;
  const int column = find_column (matcher, box, 0);
  const int row = find_row (matcher, box, 0);

  search_bucket (matcher, row * matcher->grid_side + column, search);
  for (int ring = 1; !is_over (search); ring++) {
    /* For a given overlap, the centres are furthest apart when the other box holds this one at
     * its edge. Boxes of one size that only touch are a size apart. */
    const double reach = MIN ((1 - search->overlap) / (2 * search->overlap), 1);
    const int left = find_column (matcher, box, -reach);
    const int right = find_column (matcher, box, reach);
    const int top = find_row (matcher, box, -reach);
    const int bottom = find_row (matcher, box, reach);

    if (ring > MAX (MAX (column - left, right - column), MAX (row - top, bottom - row)))
      return;
    for (int y = MAX (row - ring, top); y <= MIN (row + ring, bottom); y++)
      for (int x = column - ring; x <= column + ring; x += ABS (y - row) == ring ? 1 : 2 * ring)
        if (x >= left && x <= right)
          search_bucket (matcher, y * matcher->grid_side + x, search);
  }
}

static void
match_overlaps (
    SepMatcher *matcher, SepSize picture, const GstCudaSepDetection *later, SepMatch *matches)
{
  matcher->grid_side = (int) ceil (sqrt (matcher->next->len / 2.0));
  matcher->x_scale = (double) matcher->grid_side / picture.width;
  matcher->y_scale = (double) matcher->grid_side / picture.height;
  empty_buckets (matcher, matcher->grid_side * matcher->grid_side);
  for (int i = (int) matcher->next->len - 1; i >= 0; i--) {
    const SepRegion *box = &matcher->earlier[i].box;

    if (!g_array_index (matcher->taken, gboolean, i))
      prepend (matcher,
          find_row (matcher, box, 0) * matcher->grid_side + find_column (matcher, box, 0), i);
  }

  for (guint round = 0; round < G_N_ELEMENTS (rounds); round++) {
    for (guint i = 0; i < matcher->matches->len; i++) {
      Search search = { .detection = &later[i],
        .overlap = rounds[round].least_overlap,
        .first_index = rounds[round].skips_missed ? matcher->n_missed : 0 };

      if (!later[i].tracked && matches[i].index == SEP_NO_MATCH)
        search_grid (matcher, &search);
      take_best (matcher, &search, &matches[i]);
    }
  }
}

const SepMatch *
sep_matcher_run (SepMatcher *matcher, SepSize picture, const GArray *earlier, guint n_missed,
    const GArray *later)
{
  SepMatch *matches = (gpointer) g_array_set_size (matcher->matches, later->len)->data;

  for (guint i = 0; i < later->len; i++)
    matches[i] = (SepMatch){ SEP_NO_MATCH, FALSE };
  if (earlier->len == 0 || later->len == 0)
    return matches;

  matcher->earlier = (gconstpointer) earlier->data;
  matcher->n_missed = (int) n_missed;
  g_array_set_size (matcher->next, earlier->len);
  g_array_set_size (g_array_set_size (matcher->taken, 0), earlier->len);
  match_tracks (matcher, (gconstpointer) later->data, matches);
  match_overlaps (matcher, picture, (gconstpointer) later->data, matches);
  return matches;
}
