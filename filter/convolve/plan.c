/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/plan.h"

/* The fixed form's allowance before rounding, which adds 0.5 to make the promised 0.6 and 1. */
#define TIGHT_ERROR 0.1
#define LOOSE_ERROR 0.499
#define TIGHT_MAX_SIGMA 20

typedef struct {
  SepPlan *plan;
  const SepLayout *layout;
  SepScan scan;
  const SepConvSettings *settings;
} Builder;

SepPlan *
sep_plan_new (void)
{
  SepPlan *plan = g_new0 (SepPlan, 1);

  plan->patches = g_array_new (FALSE, FALSE, sizeof (SepPatch));
  plan->boxes = g_array_new (FALSE, FALSE, sizeof (SepBox));
  plan->taps = g_ptr_array_new_with_free_func (g_free);
  return plan;
}

void
sep_plan_free (SepPlan *plan)
{
  g_array_unref (plan->patches);
  g_array_unref (plan->boxes);
  g_ptr_array_unref (plan->taps);
  g_free (plan);
}

/* The taps of one axis on a grid subsampled by 2^shift, of which every `spacing`th line is used. */
static SepTaps *
make_taps (
    const Builder *builder, const SepAxisSettings *axis, double min_sigma, int shift, int spacing)
{
  SepPlan *plan = builder->plan;
  const int factor = 1 << shift;
  SepTaps *taps;

  if (plan->n_taps == plan->taps->len)
    g_ptr_array_add (plan->taps, g_new (SepTaps, 1));
  taps = g_ptr_array_index (plan->taps, plan->n_taps++);

  if (axis->kernel_size > 0)
    sep_taps_init_custom (taps, axis->kernel, axis->kernel_size, builder->settings->normalize);
  else if (min_sigma > MAX (axis->sigma, 0)) /* a set radius would cut the stronger blur short */
    sep_taps_init_gaussian (taps, min_sigma / factor / spacing, 0);
  else
    sep_taps_init_gaussian (
        taps, axis->sigma / factor / spacing, (builder->settings->radius + factor - 1) / factor);
  return taps;
}

static gboolean
has_loose_promise (const SepAxisSettings *axis, double min_sigma)
{
  const double sigma = min_sigma > 0 ? MAX (axis->sigma, min_sigma) : axis->sigma;

  return axis->kernel_size == 0 && (sigma < 0 || sigma > TIGHT_MAX_SIGMA);
}

static double
allowed_error (const SepConvSettings *settings, double min_sigma)
{
  const gboolean loose =
      has_loose_promise (&settings->x, min_sigma) || has_loose_promise (&settings->y, min_sigma);

  return loose && settings->sharpen == 0 ? LOOSE_ERROR : TIGHT_ERROR;
}

/* Gives a patch its taps and form. Returns FALSE if they would change nothing. */
static gboolean
choose_filter (const Builder *builder, SepPatch *patch, double min_sigma)
{
  const SepConvSettings *settings = builder->settings;
  const SepPlane *plane = &builder->layout->planes[patch->plane];
  const guint channels = builder->plan->combine[patch->plane].channels;
  SepTaps *columns = make_taps (builder, &settings->y, min_sigma, plane->y_shift,
      builder->scan == SEP_SCAN_PROGRESSIVE ? 1 : 2);
  gboolean changes = settings->offset != 0 || !sep_taps_is_identity (columns);
  SepRowRange range = { 0 };
  int most_taps = columns->count;

  for (int c = 0; c < plane->n_channels; c++) {
    int twin = 0;

    while (plane->channels[twin].step != plane->channels[c].step)
      twin++;
    if (twin == c) {
      SepTaps *rows = make_taps (builder, &settings->x, min_sigma, plane->channels[c].x_shift, 1);

      sep_taps_quantize_rows (rows, &range);
      patch->row_taps[c] = rows;
      most_taps = MAX (most_taps, rows->count);
    } else {
      patch->row_taps[c] = patch->row_taps[twin];
    }
    changes |= (channels >> c & 1) && !sep_taps_is_identity (patch->row_taps[c]);
  }
  patch->column_taps = columns;

  if (builder->plan->alpha_plane >= 0 &&
      (patch->plane != builder->plan->alpha_plane || plane->n_channels > 1))
    patch->form = SEP_FORM_WEIGHTED;
  else if (builder->layout->sample_bytes == 1 &&
      sep_taps_quantize_columns (columns, &range) <= allowed_error (settings, min_sigma))
    patch->form = SEP_FORM_FIXED;
  else if (builder->layout->depth == 16 && most_taps > SEP_GROUP_TAPS)
    patch->form = SEP_FORM_GROUPED;
  else
    patch->form = SEP_FORM_FLOAT;
  return changes;
}

/* Adds the patch for a box and its ramp, once for each field. */
static void
add_patches (const Builder *builder, SepPatch patch, SepBox box)
{
  SepPlan *plan = builder->plan;
  const SepPlane *plane = &builder->layout->planes[patch.plane];
  const SepCombine *combine = &plan->combine[patch.plane];
  const int feather = builder->settings->feather;
  int group_shift = 0; /* from pixels to groups of n_channels samples */

  for (int c = 0; c < plane->n_channels; c++)
    group_shift = MAX (group_shift, plane->channels[c].x_shift);
  box = sep_box_on_grid (box, combine, group_shift);

  const int ramp_x = (feather + (1 << group_shift) - 1) >> group_shift;
  const int ramp_y = feather >> combine->y_shift;
  const int top = MAX (box.top - ramp_y, 0);
  const int bottom = MIN (box.bottom + 1 + ramp_y, plane->height);

  patch.group = box.group;
  patch.left = MAX (box.left - ramp_x, 0) * plane->n_channels;
  patch.right = MIN ((box.right + 1 + ramp_x) * plane->n_channels, plane->row_samples);
  for (patch.field = 0; patch.field < plan->n_fields; patch.field++) {
    patch.top = sep_field_height (top, plan->n_fields, patch.field);
    patch.bottom = sep_field_height (bottom, plan->n_fields, patch.field);
    if (patch.top < patch.bottom)
      g_array_append_val (plan->patches, patch);
  }
}

/* Plans boxes that share one sigma. */
static void
add_layer (const Builder *builder, const SepBox *boxes, guint n_boxes, double min_sigma)
{
  SepPlan *plan = builder->plan;

  for (int p = 0; p < builder->layout->n_planes; p++) {
    SepPatch patch = { .plane = p };

    if (plan->combine[p].channels == 0 || !choose_filter (builder, &patch, min_sigma))
      continue;
    plan->copy[p] = plan->combine[p].area == SEP_AREA_INSIDE;
    for (guint i = 0; i < n_boxes; i++)
      add_patches (builder, patch, boxes[i]);
  }
}

static double
box_cost (const SepBox *box, double margin)
{
  return (box->right - box->left + 1 + margin) * (box->bottom - box->top + 1 + margin);
}

/* Gives each box its own patches, unless one around them all is less work. */
static void
add_grouped_layer (const Builder *builder, guint first, guint end, double min_sigma)
{
  const SepConvSettings *settings = builder->settings;
  SepBox *boxes = &g_array_index (builder->plan->boxes, SepBox, 0);
  const double margin = 2.0 * settings->feather + settings->y.kernel_size / 2.0 +
      4 * MAX (fabs (settings->y.sigma), min_sigma) + 16;
  SepBox hull = boxes[first];
  double separate_cost = 0;

  for (guint i = first; i < end; i++) {
    hull.left = MIN (hull.left, boxes[i].left);
    hull.top = MIN (hull.top, boxes[i].top);
    hull.right = MAX (hull.right, boxes[i].right);
    hull.bottom = MAX (hull.bottom, boxes[i].bottom);
    separate_cost += box_cost (&boxes[i], margin);
  }

  const gboolean merge = box_cost (&hull, margin) <= separate_cost;

  hull.group = (int) first;
  for (guint i = first; i < end; i++)
    boxes[i].group = (int) (merge ? first : i);
  add_layer (builder, merge ? &hull : boxes + first, merge ? 1 : end - first, min_sigma);
}

/* Until it is grouped, a box's `group` holds its shorter side before clipping: a face that is
 * half out of the picture is no smaller for it. */
static int
compare_sides (const void *a, const void *b)
{
  return ((const SepBox *) b)->group - ((const SepBox *) a)->group;
}

/* The sigma that region-sigma asks for, or 0 where the settings already give as much. */
static double
box_min_sigma (const SepConvSettings *settings, const SepBox *box)
{
  const double sigma = MIN (settings->region_sigma * box->group, SEP_MAX_SIGMA);

  return sigma > MIN (settings->x.sigma, settings->y.sigma) ? sigma : 0;
}

static void
add_boxes_by_sigma (const Builder *builder)
{
  GArray *boxes = builder->plan->boxes;
  guint end = 0;

  g_array_sort (boxes, compare_sides);
  for (guint first = 0; first < boxes->len; first = end) {
    const double sigma = box_min_sigma (builder->settings, &g_array_index (boxes, SepBox, first));

    while (end < boxes->len &&
        box_min_sigma (builder->settings, &g_array_index (boxes, SepBox, end)) == sigma)
      end++;
    add_grouped_layer (builder, first, end, sigma);
  }
}

static void
clip_regions (const Builder *builder, const SepBox *picture)
{
  for (guint i = 0; i < builder->settings->n_regions; i++) {
    const SepRegion *region = &builder->settings->regions[i];
    const SepBox box = {
      .left = (int) CLAMP (region->x, 0, picture->right + 1),
      .top = (int) CLAMP (region->y, 0, picture->bottom + 1),
      .right = (int) CLAMP (region->x + region->width - 1, -1, picture->right),
      .bottom = (int) CLAMP (region->y + region->height - 1, -1, picture->bottom),
      .group = (int) CLAMP (MIN (region->width, region->height), 0, G_MAXINT),
    };

    if (box.left <= box.right && box.top <= box.bottom)
      g_array_append_val (builder->plan->boxes, box);
  }
}

static SepCombine
make_combine (const Builder *builder, const SepPlane *plane, SepArea area)
{
  const SepConvSettings *settings = builder->settings;
  const int max_level = (1 << builder->layout->depth) - 1;
  guint padding = 0;
  SepCombine combine = {
    .area = area,
    .ramp_end = (settings->feather + 1) * (settings->feather + 1),
    .y_shift = plane->y_shift + (builder->scan == SEP_SCAN_SINGLE_FIELD),
    .pairs_rows = builder->scan == SEP_SCAN_INTERLEAVED && plane->y_shift > 0,
    .sharpen = (float) settings->sharpen,
    .threshold = (float) (settings->sharpen_threshold * max_level),
    .offset = (float) (settings->offset * max_level),
    .max_level = max_level,
    .shift = builder->layout->shift,
  };

  for (int c = 0; c < plane->n_channels; c++) {
    if (plane->channels[c].component == SEP_COMPONENT_PADDING)
      padding |= 1U << c;
    else if (plane->channels[c].component & settings->components)
      combine.channels |= 1U << c;
  }
  /* Filtering the padding along with its neighbours is cheaper than keeping it. */
  if (combine.channels != 0)
    combine.channels |= padding;
  combine.plain = area == SEP_AREA_WHOLE && combine.sharpen == 0 && combine.offset == 0 &&
      combine.channels == (1U << plane->n_channels) - 1;
  return combine;
}

static void
find_alpha (SepPlan *plan, const SepLayout *layout)
{
  for (int p = 0; p < layout->n_planes; p++) {
    for (int c = 0; c < layout->planes[p].n_channels; c++) {
      if (layout->planes[p].channels[c].component == SEP_COMPONENT_A) {
        plan->alpha_plane = p;
        plan->alpha_channel = c;
      }
    }
  }
}

void
sep_plan_build (
    SepPlan *plan, const SepLayout *layout, SepScan scan, const SepConvSettings *settings)
{
  const Builder builder = { plan, layout, scan, settings };
  const SepBox picture = {
    .right = layout->width - 1,
    .bottom = layout->height * (scan == SEP_SCAN_SINGLE_FIELD ? 2 : 1) - 1,
  };
  SepArea area = settings->area;

  plan->border = settings->border;
  plan->method = settings->method;
  plan->n_fields = scan == SEP_SCAN_INTERLEAVED ? 2 : 1;
  plan->alpha_plane = plan->alpha_channel = -1;
  plan->n_taps = 0;
  g_array_set_size (plan->patches, 0);
  g_array_set_size (plan->boxes, 0);

  if (settings->alpha_weighted)
    find_alpha (plan, layout);
  if (area != SEP_AREA_WHOLE)
    clip_regions (&builder, &picture);
  if (area == SEP_AREA_OUTSIDE && plan->boxes->len == 0)
    area = SEP_AREA_WHOLE;
  for (int p = 0; p < layout->n_planes; p++) {
    plan->copy[p] = TRUE;
    plan->combine[p] = make_combine (&builder, &layout->planes[p], area);
  }

  if (area == SEP_AREA_INSIDE)
    add_boxes_by_sigma (&builder);
  else
    add_layer (&builder, &picture, 1, 0);
}
