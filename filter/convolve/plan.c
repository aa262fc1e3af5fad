/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/plan.h"

#include "filter/convolve/precision.h"

/* A box's own sigma is rounded up to 4, 5, 6 or 7 times a power of two: by a quarter at most. */
#define SIGMA_MANTISSA_BITS 3

/* The multi-rate arithmetic passes quickly over what belongs to no box. For more boxes than this,
 * that costs less than launching each. */
#define MAX_SEPARATE_BOXES 24

/* The outline of a larger ellipse is lost in float32, so it counts as its box. */
#define MAX_ELLIPSE_SIDE (4 * SEP_MAX_DIMENSION)

SepPlan *
sep_plan_new (void)
{
  SepPlan *plan = g_new0 (SepPlan, 1);

  plan->patches = g_array_new (FALSE, FALSE, sizeof (SepPatch));
  plan->boxes = g_array_new (FALSE, FALSE, sizeof (SepBox));
  plan->reductions = g_array_new (FALSE, FALSE, sizeof (SepReduction));
  sep_bins_init (&plan->bins);
  plan->mask = g_byte_array_new ();
  plan->resamplers = sep_resamplers_new ();
  plan->taps = g_ptr_array_new_with_free_func (g_free);
  return plan;
}

void
sep_plan_free (SepPlan *plan)
{
  g_array_unref (plan->patches);
  g_array_unref (plan->boxes);
  g_array_unref (plan->reductions);
  sep_bins_clear (&plan->bins);
  g_byte_array_unref (plan->mask);
  sep_resamplers_free (plan->resamplers);
  g_ptr_array_unref (plan->taps);
  g_free (plan);
}

static SepRange
join_ranges (SepRange a, SepRange b)
{
  return (SepRange){ MIN (a.first, b.first), MAX (a.end, b.end) };
}

/* Leaves out the reduced samples that equal the last one kept. Beyond a clamped or black border
 * they are all alike, and pixelation reads nothing beyond its own cell. */
static SepRange
trim_reduced_range (const SepBuilder *builder, SepRange reduced, const SepResampler *axis, int size)
{
  const SepBorder border = builder->plan->border;

  if (builder->settings->fill == SEP_FILL_CELLS)
    return sep_range_clamp (
        reduced, (SepRange){ 0, sep_divide_up (size, sep_resampler_coarse (axis)) * axis->stride });
  if (border != SEP_BORDER_CLAMP && border != SEP_BORDER_BLACK)
    return reduced;
  return sep_range_clamp (
      reduced, (SepRange){ -1, sep_divide_up (size, axis->fine) + SEP_SUPPORT });
}

SepRange
sep_patch_reduced_columns (const SepPatch *patch, const SepPlane *plane, int left, int right)
{
  SepRange columns = { G_MAXINT, G_MININT };

  for (int c = 0; c < MIN (plane->n_channels, 2); c++) {
    const SepRange reduced = sep_reduced_range (
        patch->across[c], sep_patch_coarse_columns (patch, plane, c, left, right));
    /* The luma of packed 4:2:2 has two reduced samples in each column. */
    const int halves = plane->channels[c].step < plane->n_channels;

    columns = join_ranges (
        columns, (SepRange){ reduced.first >> halves, (reduced.end + halves) >> halves });
  }
  return columns;
}

static SepReduction
make_reduction (const SepBuilder *builder, const SepPatch *patch)
{
  const SepPlan *plan = builder->plan;
  const SepPlane *plane = &builder->layout->planes[patch->plane];
  const SepRange rows = sep_coarse_range (
      sep_resampler_coarse (patch->down), (SepRange){ patch->top, patch->bottom });
  const SepRange columns = sep_patch_reduced_columns (patch, plane, patch->left, patch->right);

  return (SepReduction){
    .patch = (int) plan->patches->len,
    .columns = trim_reduced_range (builder, columns,
        patch->across[plane->channels[0].step < plane->n_channels],
        plane->row_samples / plane->n_channels),
    .rows = trim_reduced_range (builder, sep_reduced_range (patch->down, rows), patch->down,
        sep_field_height (plane->height, plan->n_fields, patch->field)),
  };
}

static gint64
count_samples (const SepReduction *reduction)
{
  return (gint64) sep_range_length (reduction->columns) * sep_range_length (reduction->rows);
}

/* Widens a reduction that can serve the patch, where that is less work than one more. Returns its
 * index. */
static int
share_reduction (const SepBuilder *builder, const SepPatch *patch)
{
  const SepPlan *plan = builder->plan;
  const SepReduction own = make_reduction (builder, patch);

  for (guint i = 0; i < plan->reductions->len; i++) {
    SepReduction *shared = &g_array_index (plan->reductions, SepReduction, i);
    const SepPatch *other = &g_array_index (plan->patches, SepPatch, shared->patch);
    const SepReduction joined = { shared->patch, join_ranges (shared->columns, own.columns),
      join_ranges (shared->rows, own.rows) };

    /* Growing a little too much now lets later patches join for nothing. */
    if (other->plane == patch->plane && other->field == patch->field &&
        count_samples (&joined) <= count_samples (shared) + count_samples (&own) * 3 / 2 &&
        sep_resamplers_reduce_alike (other->across[0], patch->across[0]) &&
        sep_resamplers_reduce_alike (other->down, patch->down)) {
      *shared = joined;
      return (int) i;
    }
  }
  g_array_append_val (plan->reductions, own);
  return (int) plan->reductions->len - 1;
}

/* Adds the patch for a box and its ramp, once for each field. */
static void
add_patches (const SepBuilder *builder, SepPatch patch, SepBox box)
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
    if (patch.top >= patch.bottom)
      continue;
    if (patch.arithmetic == SEP_ARITHMETIC_MULTIRATE)
      patch.reduction = share_reduction (builder, &patch);
    g_array_append_val (plan->patches, patch);
  }
}

static double
box_cost (const SepBox *box, double margin)
{
  return (box->right - box->left + 1 + margin) * (box->bottom - box->top + 1 + margin);
}

static gboolean
has_hard_edges (const SepConvSettings *settings)
{
  return settings->feather == 0 && settings->shape == SEP_SHAPE_BOX && !settings->mask.data;
}

/* Plans boxes of one group. They get one patch around them all, unless one for each is less work.
 * Returns whether each has its own. */
static gboolean
add_group (const SepBuilder *builder, const SepBox *boxes, guint n_boxes, double box_sigma)
{
  const SepConvSettings *settings = builder->settings;
  SepPlan *plan = builder->plan;
  const gboolean colour = settings->fill == SEP_FILL_COLOUR;
  const double margin = colour ? 0
                               : 2.0 * settings->feather + settings->y.kernel_size / 2.0 +
          4 * MAX (fabs (settings->y.sigma), box_sigma) + 16;
  SepBox hull = boxes[0];
  double separate_cost = 0;

  for (const SepBox *box = boxes; box < boxes + n_boxes; box++) {
    hull.left = MIN (hull.left, box->left);
    hull.top = MIN (hull.top, box->top);
    hull.right = MAX (hull.right, box->right);
    hull.bottom = MAX (hull.bottom, box->bottom);
    separate_cost += box_cost (box, margin);
  }

  const gboolean sparse = separate_cost < box_cost (&hull, margin);
  const gboolean few = plan->boxes->len <= MAX_SEPARATE_BOXES;
  const gboolean separate = few && sparse && (!colour || has_hard_edges (settings));

  for (int p = 0; p < builder->layout->n_planes; p++) {
    SepPatch patch = { .plane = p };

    if (plan->combine[p].channels == 0 || !sep_choose_arithmetic (builder, &patch, box_sigma))
      continue;
    plan->copy[p] = plan->combine[p].divided;
    if (patch.column_taps ? sparse : separate)
      for (guint i = 0; i < n_boxes; i++)
        add_patches (builder, patch, boxes[i]);
    else
      add_patches (builder, patch, hull);
  }
  return separate || (few && n_boxes == 1);
}

/* Until it is grouped, a box's `group` holds its shorter side before clipping: a face that is
 * half out of the picture is no smaller for it. */
static int
compare_sides (const void *a, const void *b)
{
  return ((const SepBox *) b)->group - ((const SepBox *) a)->group;
}

/* The sigma that region-sigma asks for, rounded up, or 0 where the settings already give as much.
 */
static double
find_box_sigma (const SepBuilder *builder, const SepBox *box)
{
  const SepConvSettings *settings = builder->settings;
  const int height = builder->layout->height << (builder->scan == SEP_SCAN_SINGLE_FIELD);
  /* No cell hides more than one that holds the picture. */
  const double limit =
      settings->fill == SEP_FILL_CELLS ? MAX (builder->layout->width, height) : SEP_MAX_SIGMA;
  const double sigma = MIN (settings->region_sigma * box->group, limit);
  int exponent = 0;
  const double mantissa = ceil (ldexp (frexp (sigma, &exponent), SIGMA_MANTISSA_BITS));

  if (settings->fill == SEP_FILL_COLOUR ||
      (sigma <= MIN (settings->x.sigma, settings->y.sigma) && settings->radius == 0))
    return 0;
  return ldexp (mantissa, exponent - SIGMA_MANTISSA_BITS);
}

/* Returns whether each box has its own patches. */
static gboolean
add_boxes_by_sigma (const SepBuilder *builder)
{
  GArray *array = builder->plan->boxes;
  SepBox *boxes = &g_array_index (array, SepBox, 0);
  gboolean separate = TRUE;
  guint end = 0;

  g_array_sort (array, compare_sides);
  for (guint first = 0; first < array->len; first = end) {
    const double sigma = find_box_sigma (builder, &boxes[first]);

    for (; end < array->len && find_box_sigma (builder, &boxes[end]) == sigma; end++)
      boxes[end].group = (int) first;
    separate &= add_group (builder, boxes + first, end - first, sigma);
  }
  return separate;
}

static gboolean
compete (const SepPatch *a, const SepPatch *b)
{
  return a->group != b->group && a->plane == b->plane && a->field == b->field &&
      a->left < b->right && b->left < a->right && a->top < b->bottom && b->top < a->bottom;
}

/* For patches that are one hard box each: whether all their samples are their own, and can be
 * written without a look at the boxes. Only whole frames take the direct arithmetic's quick stores,
 * and a patch of packed 4:2:2 may have a luma sample more than its box. */
static gboolean
patches_own_their_samples (const SepBuilder *builder)
{
  const GArray *array = builder->plan->patches;
  const SepPatch *patches = &g_array_index (array, SepPatch, 0);

  for (guint i = 0; i < array->len; i++) {
    const SepPlane *plane = &builder->layout->planes[patches[i].plane];

    if (patches[i].column_taps ||
        plane->channels[0].step != plane->channels[1 % plane->n_channels].step)
      return FALSE;
    for (guint earlier = 0; earlier < i; earlier++)
      if (compete (&patches[earlier], &patches[i]))
        return FALSE;
  }
  return TRUE;
}

static void
clip_regions (const SepBuilder *builder, const SepBox *picture)
{
  const SepConvSettings *settings = builder->settings;

  for (guint i = 0; i < settings->n_regions; i++) {
    const SepRegion *region = &settings->regions[i];
    SepBox box = {
      .left = (int) CLAMP (region->x, 0, picture->right + 1),
      .top = (int) CLAMP (region->y, 0, picture->bottom + 1),
      .right = (int) CLAMP (region->x + region->width - 1, -1, picture->right),
      .bottom = (int) CLAMP (region->y + region->height - 1, -1, picture->bottom),
    };

    if (box.left > box.right || box.top > box.bottom)
      continue;
    if (settings->area == SEP_AREA_INSIDE)
      box.group = (int) MIN (MIN (region->width, region->height), G_MAXINT);
    if (settings->shape == SEP_SHAPE_ELLIPSE &&
        MAX (region->width, region->height) <= MAX_ELLIPSE_SIDE) {
      box.centre_x = (float) (2 * region->x + region->width) / 2;
      box.centre_y = (float) (2 * region->y + region->height) / 2;
      box.x_scale = 2 / (float) region->width;
      box.y_scale = 2 / (float) region->height;
    }
    g_array_append_val (builder->plan->boxes, box);
  }
}

static void
make_cover (const SepBuilder *builder, const SepBox *picture, const SepMask *mask)
{
  SepPlan *plan = builder->plan;

  sep_bins_build (&plan->bins, plan->boxes, picture, builder->settings->feather);
  plan->cover = (SepCover){
    .boxes = &g_array_index (plan->boxes, SepBox, 0),
    .members = &g_array_index (plan->bins.members, int, 0),
    .bins = plan->boxes->len > 0 ? &g_array_index (plan->bins.bins, SepBin, 0) : NULL,
    .columns = plan->bins.columns,
  };

  g_byte_array_set_size (plan->mask, 0);
  for (int y = 0; mask && y < mask->height; y++)
    g_byte_array_append (plan->mask, mask->data + y * mask->stride, mask->width);
  if (mask) {
    g_byte_array_append (plan->mask, mask->data, 1);
    plan->cover.mask = (SepMask){ plan->mask->data, mask->width, mask->width, mask->height };
  }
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
  const SepBuilder builder = { plan, layout, scan, settings };
  const SepBox picture = {
    .right = layout->width - 1,
    .bottom = layout->height * (scan == SEP_SCAN_SINGLE_FIELD ? 2 : 1) - 1,
    .group = SEP_GROUP_NONE,
  };
  const gboolean masked = settings->mask.data && settings->area != SEP_AREA_WHOLE;
  SepArea area = settings->area;

  /* A cell that the frame cuts to a sliver must still mix many samples. */
  plan->border = settings->fill == SEP_FILL_CELLS ? SEP_BORDER_REFLECT : settings->border;
  plan->method = settings->method;
  plan->n_fields = scan == SEP_SCAN_INTERLEAVED ? 2 : 1;
  plan->alpha_plane = plan->alpha_channel = -1;
  plan->n_taps = 0;
  g_array_set_size (plan->patches, 0);
  g_array_set_size (plan->boxes, 0);
  g_array_set_size (plan->reductions, 0);
  sep_resamplers_trim (plan->resamplers);

  if (settings->alpha_weighted)
    find_alpha (plan, layout);
  if (area != SEP_AREA_WHOLE)
    clip_regions (&builder, &picture);
  if (area == SEP_AREA_OUTSIDE && plan->boxes->len == 0 && !masked)
    area = SEP_AREA_WHOLE;
  for (int p = 0; p < layout->n_planes; p++) {
    plan->copy[p] = TRUE;
    plan->combine[p] = sep_make_combine (&builder, p, area);
  }

  if (area == SEP_AREA_INSIDE && add_boxes_by_sigma (&builder) && has_hard_edges (settings) &&
      patches_own_their_samples (&builder)) {
    g_array_set_size (plan->boxes, 0);
    for (int p = 0; p < layout->n_planes; p++)
      plan->combine[p] = sep_make_combine (&builder, p, SEP_AREA_WHOLE);
  }
  if (area != SEP_AREA_INSIDE || masked)
    add_group (&builder, &picture, 1, 0);
  make_cover (&builder, &picture, masked ? &settings->mask : NULL);
}
