/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/footprint.h"

#include "filter/copy.h"

/* Starting a transfer takes as long as moving so many bytes. */
#define RECT_COST (64 << 10)
/* What is written is copied twice on the CPU, and on the GPU its download overlaps nothing. */
#define MAX_WRITTEN_FRACTION (1.0 / 3)
/* A whole frame is staged in slices that overlap its transfers, and is not copied back. */
#define MAX_STAGED_FRACTION 0.5

static SepPlaneRect
join (const SepPlaneRect *a, const SepPlaneRect *b)
{
  return (SepPlaneRect){ a->plane, MIN (a->left, b->left), MAX (a->right, b->right),
    MIN (a->top, b->top), MAX (a->bottom, b->bottom) };
}

/* How many more bytes one rectangle around both has. */
static gint64
count_waste (const SepPlaneRect *a, const SepPlaneRect *b)
{
  const SepPlaneRect both = join (a, b);

  return (gint64) (sep_rect_get_size (&both) - sep_rect_get_size (a) - sep_rect_get_size (b));
}

/* Joins the rectangle with others while that is cheaper, or the list is nearly full: each plane
 * must still find room for its first. */
static void
add_rect (SepPlaneRects *list, SepPlaneRect rect)
{
  for (;;) {
    SepPlaneRect *best = NULL;

    for (SepPlaneRect *other = list->rects; other < list->rects + list->count; other++)
      if (other->plane == rect.plane &&
          (!best || count_waste (other, &rect) < count_waste (best, &rect)))
        best = other;
    if (!best ||
        (count_waste (best, &rect) > RECT_COST && list->count < SEP_MAX_RECTS - SEP_MAX_PLANES))
      break;
    rect = join (best, &rect);
    *best = list->rects[--list->count];
  }
  list->rects[list->count++] = rect;
}

static gsize
count_bytes (const SepPlaneRects *list)
{
  gsize size = 0;

  for (guint i = 0; i < list->count; i++)
    size += sep_rect_get_size (&list->rects[i]);
  return size;
}

static int
find_direct_reach (const SepTaps *taps)
{
  return MAX (taps->before, taps->count - 1 - taps->before);
}

static int
find_multirate_reach (const SepResampler *axis, SepRange samples)
{
  const SepRange cells =
      sep_reduced_range (axis, sep_coarse_range (sep_resampler_coarse (axis), samples));

  return MAX (samples.first - (cells.first - (SEP_SUPPORT - 1)) * axis->fine,
      cells.end * axis->fine - samples.end);
}

/* How far a patch reads beyond itself, in samples and in rows of its field. The same on both sides,
 * so that it includes what a border mirrors. */
typedef struct {
  int x, y;
} Reach;

static Reach
find_reach (const SepPatch *patch, const SepPlane *plane)
{
  const gboolean multirate = patch->arithmetic == SEP_ARITHMETIC_MULTIRATE;
  const SepRange columns = { patch->left / plane->n_channels, patch->right / plane->n_channels };
  Reach reach = { 0 };

  if (patch->arithmetic == SEP_ARITHMETIC_COLOUR)
    return reach;
  for (int c = 0; c < plane->n_channels; c++) {
    const int steps = multirate
        ? find_multirate_reach (patch->across[c % 2], sep_channel_columns (plane, c, columns))
        : find_direct_reach (patch->row_taps[c]);

    /* One more for the spare luma sample of packed 4:2:2, which is border. */
    reach.x = MAX (reach.x, (steps + 1) * plane->channels[c].step);
  }
  reach.y = multirate ? find_multirate_reach (patch->down, (SepRange){ patch->top, patch->bottom })
                      : find_direct_reach (patch->column_taps);
  return reach;
}

static SepPlaneRect
surround (const SepPatch *patch, Reach reach, const SepLayout *layout, int n_fields)
{
  const SepPlane *plane = &layout->planes[patch->plane];

  return (SepPlaneRect){
    .plane = patch->plane,
    .left = MAX (patch->left - reach.x, 0) * layout->sample_bytes,
    .right = MIN (patch->right + reach.x, plane->row_samples) * layout->sample_bytes,
    .top = MAX (patch->top - reach.y, 0) * n_fields,
    .bottom = MIN ((patch->bottom + reach.y) * n_fields, plane->height),
  };
}

/* The samples of a separate alpha plane that weigh a rectangle's. */
static SepPlaneRect
find_weights (SepPlaneRect rect, const SepLayout *layout, int alpha_plane)
{
  const SepPlane *plane = &layout->planes[rect.plane];
  const int x_shift = plane->channels[0].x_shift;

  return (SepPlaneRect){
    .plane = alpha_plane,
    .left = rect.left << x_shift,
    .right = MIN (rect.right << x_shift, (int) sep_layout_row_bytes (layout, alpha_plane)),
    .top = MIN (rect.top << plane->y_shift, layout->height),
    .bottom = MIN (rect.bottom << plane->y_shift, layout->height),
  };
}

static void
add_patch (
    SepPlanFootprint *footprint, const SepPlan *plan, const SepLayout *layout, SepPatch patch)
{
  if (patch.top >= patch.bottom)
    return;

  const SepPlaneRect read =
      surround (&patch, find_reach (&patch, &layout->planes[patch.plane]), layout, plan->n_fields);

  add_rect (&footprint->written, surround (&patch, (Reach){ 0 }, layout, plan->n_fields));
  add_rect (&footprint->read, read);
  if (patch.weights & SEP_WEIGHTS_ALPHA && patch.plane != plan->alpha_plane)
    add_rect (&footprint->read, find_weights (read, layout, plan->alpha_plane));
}

gboolean
sep_plan_footprint_find (
    SepPlanFootprint *footprint, const SepPlan *plan, const SepLayout *layout, gboolean staged)
{
  double frame_bytes = 0;

  /* It reads the far side of the frame. */
  if (plan->border == SEP_BORDER_WRAP)
    return FALSE;
  for (int p = 0; p < layout->n_planes; p++)
    frame_bytes += (double) sep_layout_row_bytes (layout, p) * layout->planes[p].height;
  footprint->read.count = footprint->written.count = 0;
  for (guint i = 0; i < plan->patches->len; i++) {
    const SepPatch *patch = &g_array_index (plan->patches, SepPatch, i);
    /* A patch around several boxes leaves alone what lies between them. */
    const gboolean by_box =
        plan->boxes->len <= SEP_MAX_RECTS && sep_range_length (patch->boxes) > 1;

    if (!by_box)
      add_patch (footprint, plan, layout, *patch);
    for (int b = patch->boxes.first; by_box && b < patch->boxes.end; b++)
      add_patch (
          footprint, plan, layout, sep_plan_fit_patch (plan, layout, *patch, plan->cover.boxes[b]));
    if ((double) count_bytes (&footprint->written) > MAX_WRITTEN_FRACTION * frame_bytes)
      return FALSE;
  }
  /* What lies between joined patches is written too, with its own input. */
  for (guint i = 0; i < footprint->written.count; i++)
    add_rect (&footprint->read, footprint->written.rects[i]);
  return !staged || (double) count_bytes (&footprint->read) <= MAX_STAGED_FRACTION * frame_bytes;
}
