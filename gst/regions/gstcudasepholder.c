/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/regions/gstcudasepholder.h"

/* A box keeps the size that it was seen at, so that rounding does not add up. */
typedef struct {
  SepLabelledBox seen;
  SepSize size;
  guint64 time;
} Held;

struct SepHolder {
  GArray *held; /* Held, the oldest first */
  GArray *fresh; /* SepLabelledBox: the last frame's, from left to right */
  SepSize size;
  gboolean overflowed;
  guint64 overflow_time; /* of the newest box that had to go early */
};

SepHolder *
sep_holder_new (void)
{
  SepHolder *holder = g_new0 (SepHolder, 1);

  holder->held = g_array_new (FALSE, FALSE, sizeof (Held));
  holder->fresh = g_array_new (FALSE, FALSE, sizeof (SepLabelledBox));
  return holder;
}

void
sep_holder_free (SepHolder *holder)
{
  g_array_unref (holder->held);
  g_array_unref (holder->fresh);
  g_free (holder);
}

void
sep_holder_clear (SepHolder *holder)
{
  g_array_set_size (holder->held, 0);
  holder->overflowed = FALSE;
}

static int
compare_left_edges (const void *a, const void *b)
{
  const gint64 left_a = ((const SepLabelledBox *) a)->box.x;
  const gint64 left_b = ((const SepLabelledBox *) b)->box.x;

  return (left_a > left_b) - (left_a < left_b);
}

static gboolean
share_half_of_union (const SepRegion *a, const SepRegion *b)
{
  const gint64 width = MIN (a->x + a->width, b->x + b->width) - MAX (a->x, b->x);
  const gint64 height = MIN (a->y + a->height, b->y + b->height) - MAX (a->y, b->y);

  /* The union is the sum of both areas less the shared one. */
  return width > 0 && height > 0 &&
      3.0 * width * height >= (double) a->width * a->height + (double) b->width * b->height;
}

static guint
find_first_from (const GArray *sorted, gint64 left)
{
  guint low = 0;
  guint high = sorted->len;

  while (low < high) {
    const guint middle = (low + high) / 2;

    if (g_array_index (sorted, SepLabelledBox, middle).box.x < left)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static gboolean
replaces (const SepLabelledBox *fresh, GQuark label, const SepRegion *box)
{
  return fresh->label == label && share_half_of_union (box, &fresh->box);
}

/* A box that starts more than a width to the left, or half a width to the right, shares too little.
 * Searching only between those, from the middle, keeps a crowd from costing its number squared. */
static gboolean
is_replaced (const SepHolder *holder, const Held *held)
{
  const SepRegion box = sep_region_scale (held->seen.box, held->size, holder->size);
  const SepLabelledBox *fresh = (gconstpointer) holder->fresh->data;
  const guint middle = find_first_from (holder->fresh, box.x);

  for (guint step = 0;; step++) {
    const guint right = middle + step;
    const guint left = middle - step - 1;
    const gboolean has_right =
        right < holder->fresh->len && fresh[right].box.x <= box.x + box.width / 2;
    const gboolean has_left = step < middle && fresh[left].box.x >= box.x - box.width;

    if (!has_right && !has_left)
      return FALSE;
    if ((has_right && replaces (&fresh[right], held->seen.label, &box)) ||
        (has_left && replaces (&fresh[left], held->seen.label, &box)))
      return TRUE;
  }
}

static void
let_go (SepHolder *holder, guint64 now, guint64 hold)
{
  GArray *held = holder->held;
  guint n_kept = 0;

  for (guint i = 0; i < held->len; i++) {
    const Held *box = &g_array_index (held, Held, i);

    if (now - box->time <= hold && !is_replaced (holder, box))
      g_array_index (held, Held, n_kept++) = *box;
  }
  g_array_set_size (held, n_kept);

  if (n_kept > SEP_MAX_HELD_BOXES) {
    holder->overflowed = TRUE;
    holder->overflow_time = g_array_index (held, Held, n_kept - SEP_MAX_HELD_BOXES - 1).time;
    g_array_remove_range (held, 0, n_kept - SEP_MAX_HELD_BOXES);
  } else if (now - holder->overflow_time > hold) {
    holder->overflowed = FALSE;
  }
}

void
sep_holder_add (SepHolder *holder, const SepSighting *frame, guint64 hold)
{
  holder->size = frame->size;
  g_array_append_vals (g_array_set_size (holder->fresh, 0), frame->boxes, frame->n_boxes);
  g_array_sort (holder->fresh, compare_left_edges);
  let_go (holder, frame->time, hold);

  for (guint i = 0; i < frame->n_boxes; i++) {
    const Held box = { frame->boxes[i], frame->size, frame->time };

    if (!sep_region_is_empty (&box.seen.box))
      g_array_append_val (holder->held, box);
  }
}

gboolean
sep_holder_list (const SepHolder *holder, GArray *regions)
{
  for (guint i = 0; i < holder->held->len; i++) {
    const Held *held = &g_array_index (holder->held, Held, i);
    const SepRegion box = sep_region_scale (held->seen.box, held->size, holder->size);

    g_array_append_val (regions, box);
  }
  return !holder->overflowed;
}
