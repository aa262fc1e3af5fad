/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/plan.h"

#include "filter/convolve/boxes.h"

/* With more boxes than this, launching a patch for each costs more than filtering between them. */
#define MAX_SEPARATE_BOXES 24
/* Starting on a box takes as long as so many more pixels on a side. */
#define BOX_OVERHEAD 16

SepPlan *
sep_plan_new (void)
{
  SepPlan *plan = g_new0 (SepPlan, 1);

  plan->patches = g_array_new (FALSE, FALSE, sizeof (SepPatch));
  plan->boxes = g_array_new (FALSE, FALSE, sizeof (SepBox));
  plan->reductions = g_array_new (FALSE, FALSE, sizeof (SepReduction));
  plan->region_sets = g_byte_array_new ();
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
  g_byte_array_unref (plan->region_sets);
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

/* If the picture is whole reduced samples long, they repeat or mirror as it does. A wide blur then
 * need not reduce its halo, which can be larger than the frame. Returns their border. */
static SepBorder
fold_reduced_range (SepBorder border, SepRange *reduced, const SepResampler *axis, int size)
{
  if (axis->fine < SEP_MAX_FINE || axis->stride == 1 || size % axis->fine != 0)
    return SEP_BORDER_CLAMP;
  if (border == SEP_BORDER_WRAP) {
    *reduced = (SepRange){ 0, size / axis->fine };
    return SEP_BORDER_WRAP;
  }
  if (border == SEP_BORDER_REFLECT) {
    /* These two ends are centred on the picture's edges, so each is its own mirror image. */
    *reduced = (SepRange){ 1, size / axis->fine + 2 };
    return SEP_BORDER_REFLECT_101;
  }
  return SEP_BORDER_CLAMP;
}

static SepReduction
make_reduction (const SepBuilder *builder, const SepPatch *patch)
{
  const SepPlan *plan = builder->plan;
  const SepPlane *plane = &builder->layout->planes[patch->plane];
  const SepRange rows = sep_coarse_range (
      sep_resampler_coarse (patch->down), (SepRange){ patch->top, patch->bottom });
  const SepRange columns = sep_patch_reduced_columns (patch, plane, patch->left, patch->right);
  const int width = plane->row_samples / plane->n_channels;
  const int height = sep_field_height (plane->height, plan->n_fields, patch->field);
  SepReduction reduction = {
    .patch = (int) plan->patches->len,
    .columns = trim_reduced_range (
        builder, columns, patch->across[plane->channels[0].step < plane->n_channels], width),
    .rows =
        trim_reduced_range (builder, sep_reduced_range (patch->down, rows), patch->down, height),
  };

  /* Only a whole plane has a reduction to itself. */
  if (plan->combine[patch->plane].divided || builder->settings->fill == SEP_FILL_CELLS)
    return reduction;
  reduction.row_border = fold_reduced_range (plan->border, &reduction.rows, patch->down, height);
  if (plane->channels[0].step == plane->channels[1 % plane->n_channels].step)
    reduction.column_border =
        fold_reduced_range (plan->border, &reduction.columns, patch->across[0], width);
  return reduction;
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
    const SepReduction joined = { .patch = shared->patch,
      .columns = join_ranges (shared->columns, own.columns),
      .rows = join_ranges (shared->rows, own.rows) };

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

SepPatch
sep_plan_fit_patch (const SepPlan *plan, const SepLayout *layout, SepPatch patch, SepBox box)
{
  const SepPlane *plane = &layout->planes[patch.plane];
  const SepCombine *combine = &plan->combine[patch.plane];
  int column_shift = 0; /* from pixels to columns of n_channels samples */

  for (int c = 0; c < plane->n_channels; c++)
    column_shift = MAX (column_shift, plane->channels[c].x_shift);
  box = sep_box_on_grid (box, combine, column_shift);

  const int ramp_x = (plan->feather + (1 << column_shift) - 1) >> column_shift;
  const int ramp_y = plan->feather >> combine->y_shift;

  patch.left = MAX (box.left - ramp_x, 0) * plane->n_channels;
  patch.right = MIN ((box.right + 1 + ramp_x) * plane->n_channels, plane->row_samples);
  patch.top = sep_field_height (MAX (box.top - ramp_y, 0), plan->n_fields, patch.field);
  patch.bottom =
      sep_field_height (MIN (box.bottom + 1 + ramp_y, plane->height), plan->n_fields, patch.field);
  return patch;
}

/* Adds the patch around a box, once for each field. */
static void
add_patches (const SepBuilder *builder, SepPatch patch, const SepBox *box, SepRange boxes)
{
  SepPlan *plan = builder->plan;

  patch.group = box->group;
  patch.boxes = boxes;
  plan->copy[patch.plane] = plan->combine[patch.plane].divided;
  for (patch.field = 0; patch.field < plan->n_fields; patch.field++) {
    patch = sep_plan_fit_patch (plan, builder->layout, patch, *box);
    if (patch.top >= patch.bottom)
      continue;
    if (patch.arithmetic == SEP_ARITHMETIC_MULTIRATE)
      patch.reduction = share_reduction (builder, &patch);
    g_array_append_val (plan->patches, patch);
  }
}

/* FALSE if the plane needs no patch. */
static gboolean
start_patch (const SepBuilder *builder, SepPatch *patch, int plane, double box_sigma)
{
  *patch = (SepPatch){ .plane = plane };
  return builder->plan->combine[plane].channels != 0 &&
      sep_choose_arithmetic (builder, patch, box_sigma);
}

static void
add_whole_frame (const SepBuilder *builder)
{
  SepPatch patch;

  for (int p = 0; p < builder->layout->n_planes; p++)
    if (start_patch (builder, &patch, p, 0))
      add_patches (builder, patch, &builder->plan->picture, (SepRange){ 0 });
}

/* A set's extent, and sums over its boxes. */
typedef struct {
  SepBox hull;
  gint64 count, sides, area;
} Spread;

static Spread
measure_spread (const SepPlan *plan, SepRange range)
{
  const SepBox *boxes = &g_array_index (plan->boxes, SepBox, 0);
  Spread spread = { boxes[range.first], .count = sep_range_length (range) };

  for (const SepBox *box = boxes + range.first; box < boxes + range.end; box++) {
    const gint64 width = box->right - box->left + 1;
    const gint64 height = box->bottom - box->top + 1;

    spread.hull.left = MIN (spread.hull.left, box->left);
    spread.hull.top = MIN (spread.hull.top, box->top);
    spread.hull.right = MAX (spread.hull.right, box->right);
    spread.hull.bottom = MAX (spread.hull.bottom, box->bottom);
    spread.sides += width + height;
    spread.area += width * height;
  }
  return spread;
}

/* Whether the boxes have fewer pixels than their hull, when all grow by a margin in width and
 * height. */
static gboolean
is_sparse (const Spread *spread, gint64 margin)
{
  const SepBox *hull = &spread->hull;

  return spread->area + (spread->sides + spread->count * margin) * margin <
      (hull->right - hull->left + 1 + margin) * (hull->bottom - hull->top + 1 + margin);
}

/* Boxes of one sigma are one group with one patch around them all, unless one for each is less
 * work. */
static void
add_boxes (const SepBuilder *builder, const SepBoxSet *set)
{
  SepPlan *plan = builder->plan;
  SepBox *boxes = &g_array_index (plan->boxes, SepBox, 0);
  const SepConvSettings *settings = builder->settings;
  const Spread spread = measure_spread (plan, set->boxes);
  const int radius = sep_gaussian_radius (MAX (fabs (settings->y.sigma), set->sigma));
  const int margin = 2 * settings->feather + settings->y.kernel_size / 2 + radius + BOX_OVERHEAD;
  const gboolean sparse = is_sparse (&spread, settings->fill == SEP_FILL_COLOUR ? 0 : margin);
  /* Between hard edges nothing is expanded anyway, so only the reduction and its halo count. */
  const gboolean saves = settings->fill == SEP_FILL_COLOUR ? plan->hard_edges
                                                           : !plan->hard_edges ||
          is_sparse (&spread, margin + (settings->fill == SEP_FILL_TAPS ? 2 * radius : 0));
  const gboolean separate = sparse && saves && plan->boxes->len <= MAX_SEPARATE_BOXES;
  SepBox hull = spread.hull;
  SepPatch patch;

  hull.group = plan->n_groups;
  for (int i = set->boxes.first; i < set->boxes.end; i++)
    boxes[i].group = separate ? hull.group + i - set->boxes.first : hull.group;
  plan->n_groups += separate ? sep_range_length (set->boxes) : 1;

  for (int p = 0; p < builder->layout->n_planes; p++) {
    if (!start_patch (builder, &patch, p, set->sigma))
      continue;
    if (patch.column_taps ? sparse : separate)
      for (int i = set->boxes.first; i < set->boxes.end; i++)
        add_patches (builder, patch, &boxes[i], (SepRange){ i, i + 1 });
    else
      add_patches (builder, patch, &hull, set->boxes);
  }
}

static void
make_cover (SepPlan *plan, const SepMask *mask)
{
  plan->cover = (SepCover){ .boxes = &g_array_index (plan->boxes, SepBox, 0) };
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
  const gboolean masked = settings->mask.data && settings->area != SEP_AREA_WHOLE;
  SepArea area = settings->area;
  SepBoxSet sets[SEP_MAX_BOX_SIGMAS];

  /* A cell that the frame cuts to a sliver must still mix many samples. */
  plan->border = settings->fill == SEP_FILL_CELLS ? SEP_BORDER_REFLECT : settings->border;
  plan->method = settings->method;
  plan->n_fields = scan == SEP_SCAN_INTERLEAVED ? 2 : 1;
  plan->alpha_plane = plan->alpha_channel = -1;
  plan->picture = (SepBox){
    .right = layout->width - 1,
    .bottom = layout->height * (scan == SEP_SCAN_SINGLE_FIELD ? 2 : 1) - 1,
    .group = SEP_GROUP_NONE,
  };
  plan->feather = settings->feather;
  plan->hard_edges = settings->feather == 0 && settings->shape == SEP_SHAPE_BOX && !masked &&
      layout->planes[0].channels[0].step ==
          layout->planes[0].channels[1 % layout->planes[0].n_channels].step;
  plan->n_groups = 0;
  plan->n_taps = 0;
  g_array_set_size (plan->patches, 0);
  g_array_set_size (plan->boxes, 0);
  g_array_set_size (plan->reductions, 0);
  sep_resamplers_trim (plan->resamplers);

  if (settings->alpha_weighted)
    find_alpha (plan, layout);

  const int n_sets = area == SEP_AREA_WHOLE ? 0 : sep_sort_boxes (&builder, sets);

  if (area == SEP_AREA_OUTSIDE && plan->boxes->len == 0 && !masked)
    area = SEP_AREA_WHOLE;
  for (int p = 0; p < layout->n_planes; p++) {
    plan->copy[p] = TRUE;
    plan->combine[p] = sep_make_combine (&builder, p, area);
  }

  for (int i = 0; area == SEP_AREA_INSIDE && i < n_sets; i++)
    add_boxes (&builder, &sets[i]);
  if (area != SEP_AREA_INSIDE || masked)
    add_whole_frame (&builder);
  make_cover (plan, masked ? &settings->mask : NULL);
}
