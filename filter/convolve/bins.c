/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/bins.h"

#include "filter/convolve/bounds.h"

#define SIDE (1 << SEP_BIN_SHIFT)
/* On a subsampled grid, a gap between pixels can be this much shorter or longer. */
#define SLACK 3
/* In radii: so far within an ellipse's outline, no rounding puts a sample outside. */
#define RADII_MARGIN 0.01F
/* In radii: half the side of a box that fits in an ellipse. */
#define INNER_BOX 0.7F

/* A bin's boxes so far, the last first. */
typedef struct {
  int last_link; /* or -1 */
  int count;
  int bound; /* no sample is further from its nearest box, squared */
} List;

typedef struct {
  int box;
  int least_distance;
  int previous;
} Link;

void
sep_bins_init (SepBins *bins)
{
  *bins = (SepBins){
    .bins = g_array_new (FALSE, FALSE, sizeof (SepBin)),
    .members = g_array_new (FALSE, FALSE, sizeof (int)),
    .lists = g_array_new (FALSE, FALSE, sizeof (List)),
    .unfilled = g_array_new (FALSE, FALSE, sizeof (int)),
    .links = g_array_new (FALSE, FALSE, sizeof (Link)),
  };
}

void
sep_bins_clear (SepBins *bins)
{
  g_array_unref (bins->bins);
  g_array_unref (bins->members);
  g_array_unref (bins->lists);
  g_array_unref (bins->unfilled);
  g_array_unref (bins->links);
}

/* A lower bound on the squared distance from the box to the square's samples. */
static int
find_least_distance (const SepBox *box, const SepRect *square)
{
  const int to_bounds = sep_least_box_distance (box,
      (SepRect){ square->left - SLACK, square->top - SLACK, square->right + SLACK,
          square->bottom + SLACK });

  if (box->x_scale == 0)
    return to_bounds;

  const int to_ellipse = sep_least_ellipse_distance (
      box, (SepRect){ square->left, square->top, square->left + SIDE - 1, square->top + SIDE - 1 });

  return MAX (to_bounds, to_ellipse);
}

static int
find_widest_gap (int low, int high, int first, int last)
{
  const int gap = MAX (low - first, last - high);

  return gap > 0 ? gap + SLACK : 0;
}

static float
get_length (float x, float y)
{
  return sqrtf (x * x + y * y);
}

/* An upper bound on the same. An ellipse is no further than a box within it, nor than the point of
 * its outline on the way to its centre. */
static int
find_most_distance (const SepBox *box, const SepRect *square)
{
  const int dx = find_widest_gap (box->left, box->right, square->left, square->right);
  const int dy = find_widest_gap (box->top, box->bottom, square->top, square->bottom);

  if (box->x_scale == 0)
    return dx * dx + dy * dy;

  const float u = sep_widest_radii (box->centre_x, box->x_scale, square->left, square->right);
  const float v = sep_widest_radii (box->centre_y, box->y_scale, square->top, square->bottom);
  const float radii = get_length (u, v);
  const float to_inner_box =
      get_length (MAX (u - INNER_BOX, 0) / box->x_scale, MAX (v - INNER_BOX, 0) / box->y_scale);
  const float to_outline = get_length (u / box->x_scale, v / box->y_scale) * MAX (1 - 1 / radii, 0);
  const int whole_gap = radii > 1 - RADII_MARGIN
      ? (int) MIN (MIN (to_inner_box, to_outline), SEP_MAX_DIMENSION) + SLACK
      : 0;

  return MAX (dx * dx + dy * dy, whole_gap * whole_gap);
}

/* Whether no sample of the square is nearer to the box than to the earlier one. */
static gboolean
is_shadowed (const SepBox *box, const SepBox *earlier, const SepRect *square)
{
  return earlier->x_scale == 0 && earlier->left <= MAX (box->left, square->left) &&
      earlier->right >= MIN (box->right, square->right) &&
      earlier->top <= MAX (box->top, square->top) &&
      earlier->bottom >= MIN (box->bottom, square->bottom);
}

/* Drops the boxes that are too far now. One that is just as far stays, as the earlier wins a tie.
 */
static void
tighten_bound (SepBins *bins, List *list, int bound)
{
  if (bound >= list->bound)
    return;
  list->bound = bound;
  for (int *at = &list->last_link; *at >= 0;) {
    Link *link = &g_array_index (bins->links, Link, *at);

    if (link->least_distance > bound) {
      *at = link->previous;
      list->count--;
    } else {
      at = &link->previous;
    }
  }
}

static void
offer_box (SepBins *bins, List *list, const SepRect *square, const GArray *boxes, int index)
{
  const SepBox *box = &g_array_index (boxes, SepBox, index);
  const Link added = { index, find_least_distance (box, square), list->last_link };

  if (added.least_distance >= list->bound)
    return;
  /* Only plain boxes cast shadows, and beside an ellipse there are hardly any. */
  for (int at = list->last_link; at >= 0 && box->x_scale == 0;) {
    const Link *link = &g_array_index (bins->links, Link, at);

    if (is_shadowed (box, &g_array_index (boxes, SepBox, link->box), square))
      return;
    at = link->previous;
  }
  list->last_link = (int) bins->links->len;
  list->count++;
  g_array_append_val (bins->links, added);
  tighten_bound (bins, list, find_most_distance (box, square));
}

static void
add_box (SepBins *bins, const GArray *boxes, int index, const SepBox *picture, int feather)
{
  const SepBox *box = &g_array_index (boxes, SepBox, index);
  const int reach = feather > 0 ? feather + SLACK : 0;
  const int right = MIN (box->right + reach, picture->right);
  const int bottom = MIN (box->bottom + reach, picture->bottom);

  for (int y = MAX (box->top - reach, 0) & -SIDE; y <= bottom; y += SIDE) {
    List *row = &g_array_index (bins->lists, List, y / SIDE * bins->columns);
    int *unfilled = &g_array_index (bins->unfilled, int, y / SIDE);

    for (int x = MAX (box->left - reach, 0) & -SIDE; x <= right && *unfilled > 0; x += SIDE) {
      if (row[x / SIDE].bound == 0)
        continue;
      offer_box (bins, &row[x / SIDE],
          &(SepRect){ .left = x,
              .top = y,
              .right = MIN (x + SIDE - 1, picture->right | 1), /* see SepPlane.row_samples */
              .bottom = MIN (y + SIDE - 1, picture->bottom) },
          boxes, index);
      *unfilled -= row[x / SIDE].bound == 0;
    }
  }
}

static SepBin
finish_bin (SepBins *bins, const List *list, const GArray *boxes)
{
  const int first = (int) bins->members->len;
  int at = list->last_link;
  int group = SEP_GROUP_NONE;

  if (list->count == 0)
    return (SepBin){ .group = SEP_GROUP_NONE };

  g_array_set_size (bins->members, first + list->count);
  for (int i = list->count - 1; i >= 0; i--) {
    const Link *link = &g_array_index (bins->links, Link, at);
    const int own = g_array_index (boxes, SepBox, link->box).group;

    g_array_index (bins->members, int, first + i) = link->box;
    group = group == SEP_GROUP_NONE || group == own ? own : SEP_GROUP_MIXED;
    at = link->previous;
  }
  if (list->bound > 0 || group == SEP_GROUP_MIXED)
    return (SepBin){ SEP_GROUP_MIXED, first, first + list->count };
  g_array_set_size (bins->members, first);
  return (SepBin){ .group = group };
}

SepCover
sep_bins_build (SepBins *bins, const SepPlan *plan)
{
  const GArray *boxes = plan->boxes;
  const SepBox *picture = &plan->picture;
  const int feather = plan->feather;
  SepCover cover = plan->cover;

  bins->columns = picture->right / SIDE + 1;

  const guint count = boxes->len > 0 ? bins->columns * (picture->bottom / SIDE + 1) : 0;

  g_array_set_size (bins->bins, count);
  g_array_set_size (bins->lists, count);
  g_array_set_size (bins->members, 0);
  g_array_set_size (bins->links, 0);
  for (guint i = 0; i < count; i++)
    g_array_index (bins->lists, List, i) = (List){ -1, 0, (feather + 1) * (feather + 1) };
  g_array_set_size (bins->unfilled, count / bins->columns);
  for (guint i = 0; i < bins->unfilled->len; i++)
    g_array_index (bins->unfilled, int, i) = bins->columns;
  for (guint i = 0; i < boxes->len; i++)
    add_box (bins, boxes, (int) i, picture, feather);
  for (guint i = 0; i < count; i++)
    g_array_index (bins->bins, SepBin, i) =
        finish_bin (bins, &g_array_index (bins->lists, List, i), boxes);

  cover.members = &g_array_index (bins->members, int, 0);
  cover.bins = count > 0 ? &g_array_index (bins->bins, SepBin, 0) : NULL;
  cover.columns = bins->columns;
  return cover;
}
