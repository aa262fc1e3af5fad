/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/sectors.h"

#define SIDE (1 << SEP_SECTOR_SHIFT)
/* On a subsampled grid, a gap between pixels can be this much shorter or longer. */
#define SLACK 3
/* Covers float32's rounding in an ellipse's radii. */
#define RADII_DOUBT 0.01F
/* In radii: half the side of a box that fits in an ellipse. */
#define INNER_BOX 0.7F

/* A sector's boxes so far, the last first. */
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
sep_sectors_init (SepSectors *sectors)
{
  *sectors = (SepSectors){
    .sectors = g_array_new (FALSE, FALSE, sizeof (SepSector)),
    .members = g_array_new (FALSE, FALSE, sizeof (int)),
    .lists = g_array_new (FALSE, FALSE, sizeof (List)),
    .links = g_array_new (FALSE, FALSE, sizeof (Link)),
  };
}

void
sep_sectors_clear (SepSectors *sectors)
{
  g_array_unref (sectors->sectors);
  g_array_unref (sectors->members);
  g_array_unref (sectors->lists);
  g_array_unref (sectors->links);
}

/* A lower bound on the squared distance from the box to the square's samples. */
static int
find_least_distance (const SepBox *box, const SepBox *square)
{
  const int dx = MAX (sep_gap (box->left, box->right, square->left, square->right) - SLACK, 0);
  const int dy = MAX (sep_gap (box->top, box->bottom, square->top, square->bottom) - SLACK, 0);

  if (box->x_scale == 0)
    return dx * dx + dy * dy;

  const float radii =
      hypotf (sep_ellipse_gap (box->centre_x, box->x_scale, square->left, square->left + SIDE),
          sep_ellipse_gap (box->centre_y, box->y_scale, square->top, square->top + SIDE));
  const float gap = (radii * (1 - RADII_DOUBT) - 1) / MAX (box->x_scale, box->y_scale);
  const int whole_gap = (int) CLAMP (gap, 0, SEP_MAX_DIMENSION);

  return MAX (dx * dx + dy * dy, whole_gap * whole_gap);
}

static int
find_widest_gap (int low, int high, int first, int last)
{
  const int gap = MAX (low - first, last - high);

  return gap > 0 ? gap + SLACK : 0;
}

static float
find_widest_radii (float centre, float scale, int first, int last)
{
  return MAX (centre - (float) first, (float) last + 1 - centre) * scale;
}

/* An upper bound on the same. An ellipse is no further than a box within it. */
static int
find_most_distance (const SepBox *box, const SepBox *square)
{
  const int dx = find_widest_gap (box->left, box->right, square->left, square->right);
  const int dy = find_widest_gap (box->top, box->bottom, square->top, square->bottom);

  if (box->x_scale == 0)
    return dx * dx + dy * dy;

  const float u = find_widest_radii (box->centre_x, box->x_scale, square->left, square->right);
  const float v = find_widest_radii (box->centre_y, box->y_scale, square->top, square->bottom);
  const float gap =
      hypotf (MAX (u - INNER_BOX, 0) / box->x_scale, MAX (v - INNER_BOX, 0) / box->y_scale);
  const int whole_gap =
      hypotf (u, v) > 1 - RADII_DOUBT ? (int) MIN (gap, SEP_MAX_DIMENSION) + SLACK : 0;

  return MAX (dx * dx + dy * dy, whole_gap * whole_gap);
}

/* Whether no sample of the square is nearer to the box than to the earlier one. */
static gboolean
is_shadowed (const SepBox *box, const SepBox *earlier, const SepBox *square)
{
  return earlier->x_scale == 0 && earlier->left <= MAX (box->left, square->left) &&
      earlier->right >= MIN (box->right, square->right) &&
      earlier->top <= MAX (box->top, square->top) &&
      earlier->bottom >= MIN (box->bottom, square->bottom);
}

/* Drops the boxes that are too far now. One that is just as far stays, as the earlier wins a tie.
 */
static void
tighten_bound (SepSectors *sectors, List *list, int bound)
{
  if (bound >= list->bound)
    return;
  list->bound = bound;
  for (int *at = &list->last_link; *at >= 0;) {
    Link *link = &g_array_index (sectors->links, Link, *at);

    if (link->least_distance > bound) {
      *at = link->previous;
      list->count--;
    } else {
      at = &link->previous;
    }
  }
}

static void
offer_box (SepSectors *sectors, List *list, const SepBox *square, const GArray *boxes, int index)
{
  const SepBox *box = &g_array_index (boxes, SepBox, index);
  const Link added = { index, find_least_distance (box, square), list->last_link };

  if (added.least_distance >= list->bound)
    return;
  for (int at = list->last_link; at >= 0;) {
    const Link *link = &g_array_index (sectors->links, Link, at);

    if (is_shadowed (box, &g_array_index (boxes, SepBox, link->box), square))
      return;
    at = link->previous;
  }
  list->last_link = (int) sectors->links->len;
  list->count++;
  g_array_append_val (sectors->links, added);
  tighten_bound (sectors, list, find_most_distance (box, square));
}

static void
add_box (SepSectors *sectors, const GArray *boxes, int index, const SepBox *picture, int feather)
{
  const SepBox *box = &g_array_index (boxes, SepBox, index);
  const int reach = feather > 0 ? feather + SLACK : 0;
  const int right = MIN (box->right + reach, picture->right);
  const int bottom = MIN (box->bottom + reach, picture->bottom);

  for (int y = MAX (box->top - reach, 0) & -SIDE; y <= bottom; y += SIDE) {
    List *row = &g_array_index (sectors->lists, List, y / SIDE * sectors->columns);

    for (int x = MAX (box->left - reach, 0) & -SIDE; x <= right; x += SIDE) {
      if (row[x / SIDE].bound > 0)
        offer_box (sectors, &row[x / SIDE],
            &(SepBox){ .left = x,
                .top = y,
                .right = MIN (x + SIDE - 1, picture->right),
                .bottom = MIN (y + SIDE - 1, picture->bottom) },
            boxes, index);
    }
  }
}

static SepSector
finish_sector (SepSectors *sectors, const List *list, const GArray *boxes)
{
  const int first = (int) sectors->members->len;
  int at = list->last_link;
  int group = SEP_GROUP_NONE;

  if (list->count == 0)
    return (SepSector){ .group = SEP_GROUP_NONE };

  g_array_set_size (sectors->members, first + list->count);
  for (int i = list->count - 1; i >= 0; i--) {
    const Link *link = &g_array_index (sectors->links, Link, at);
    const int own = g_array_index (boxes, SepBox, link->box).group;

    g_array_index (sectors->members, int, first + i) = link->box;
    group = group == SEP_GROUP_NONE || group == own ? own : SEP_GROUP_MIXED;
    at = link->previous;
  }
  if (list->bound > 0 || group == SEP_GROUP_MIXED)
    return (SepSector){ SEP_GROUP_MIXED, first, first + list->count };
  g_array_set_size (sectors->members, first);
  return (SepSector){ .group = group };
}

void
sep_sectors_build (SepSectors *sectors, const GArray *boxes, const SepBox *picture, int feather)
{
  sectors->columns = picture->right / SIDE + 1;

  const guint count = boxes->len > 0 ? sectors->columns * (picture->bottom / SIDE + 1) : 0;

  g_array_set_size (sectors->sectors, count);
  g_array_set_size (sectors->lists, count);
  g_array_set_size (sectors->members, 0);
  g_array_set_size (sectors->links, 0);
  for (guint i = 0; i < count; i++)
    g_array_index (sectors->lists, List, i) = (List){ -1, 0, (feather + 1) * (feather + 1) };
  for (guint i = 0; i < boxes->len; i++)
    add_box (sectors, boxes, (int) i, picture, feather);
  for (guint i = 0; i < count; i++)
    g_array_index (sectors->sectors, SepSector, i) =
        finish_sector (sectors, &g_array_index (sectors->lists, List, i), boxes);
}
