/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/precision.h"

/* The errors allowed before the last rounding, in levels. That adds 0.5, which makes the promised
 * 0.6 and 1. */
#define TIGHT_ERROR 0.1
#define LOOSE_ERROR 0.499
#define TIGHT_MAX_SIGMA 20

/* Dividing by the filtered weight magnifies the error. The promise holds down to this weight. */
#define LEAST_WEIGHT 0.25

/* Up to these radii direct filtering is faster than multi-rate: in fixed point, and in floats. */
#define MAX_FIXED_RADIUS 24
#define MAX_FLOAT_RADIUS 12

/* In deeper formats, boxes of common sizes cannot be decimated in any plane. */
#define MAX_WIDE_BOX_DEPTH 10

/* One axis of a patch, on its channel's grid. */
typedef struct {
  const SepAxisSettings *settings;
  double sigma;
  int radius; /* 0 is the Gaussian's own */
} Axis;

/* On a grid subsampled by 2^shift, of which every `spacing`th line is used. */
static Axis
make_axis (const SepBuilder *builder, const SepAxisSettings *settings, double box_sigma, int shift,
    int spacing)
{
  const int factor = 1 << shift;
  const double least = box_sigma / factor / spacing;
  Axis axis = { settings, settings->sigma / factor / spacing,
    sep_divide_up (builder->settings->radius, factor) };

  /* A set radius must not cut a box's blur shorter than its own sigma would have it. */
  if (least > 0 && least >= axis.sigma)
    axis = (Axis){ settings, least, 0 };
  else if (least > 0 && axis.radius > 0)
    axis.radius = MAX (axis.radius, sep_gaussian_radius (least));
  return axis;
}

static Axis
row_axis (const SepBuilder *builder, const SepPatch *patch, int channel, double box_sigma)
{
  return make_axis (builder, &builder->settings->x, box_sigma,
      builder->layout->planes[patch->plane].channels[channel].x_shift, 1);
}

static int
count_fields (const SepBuilder *builder)
{
  return builder->scan == SEP_SCAN_PROGRESSIVE ? 1 : 2;
}

static Axis
column_axis (const SepBuilder *builder, const SepPatch *patch, double box_sigma)
{
  return make_axis (builder, &builder->settings->y, box_sigma,
      builder->layout->planes[patch->plane].y_shift, count_fields (builder));
}

static double
get_sigma (const SepAxisSettings *axis, double box_sigma)
{
  return box_sigma > 0 ? MAX (axis->sigma, box_sigma) : axis->sigma;
}

static gboolean
has_loose_promise (const SepAxisSettings *axis, double box_sigma)
{
  const double sigma = get_sigma (axis, box_sigma);

  return axis->kernel_size == 0 && (sigma < 0 || sigma > TIGHT_MAX_SIGMA);
}

static double
allowed_error (const SepConvSettings *settings, double box_sigma)
{
  const gboolean loose =
      has_loose_promise (&settings->x, box_sigma) || has_loose_promise (&settings->y, box_sigma);

  return loose && settings->sharpen == 0 ? LOOSE_ERROR : TIGHT_ERROR;
}

/* Whether the taps are all of one sign, and end up positive. */
static gboolean
is_never_negative (const SepAxisSettings *axis, gboolean normalize)
{
  gboolean positive = FALSE;
  gboolean negative = FALSE;

  for (int k = 0; k < axis->kernel_size; k++) {
    positive |= axis->kernel[k] > 0;
    negative |= axis->kernel[k] < 0;
  }
  return axis->kernel_size == 0 ? axis->sigma >= 0
                                : positive != negative && (positive || normalize);
}

guint
sep_choose_weights (const SepBuilder *builder, int plane)
{
  const SepConvSettings *settings = builder->settings;
  const int alpha_plane = builder->plan->alpha_plane;
  guint weights = SEP_WEIGHTS_NONE;

  if (alpha_plane >= 0 && (plane != alpha_plane || builder->layout->planes[plane].n_channels > 1))
    weights |= SEP_WEIGHTS_ALPHA;
  if (settings->mask.data && settings->area == SEP_AREA_OUTSIDE &&
      is_never_negative (&settings->x, settings->normalize) &&
      is_never_negative (&settings->y, settings->normalize))
    weights |= SEP_WEIGHTS_COVER;
  return weights;
}

/* 1 if the odd channels have a coarser grid than the even ones. That one sets the decimation. */
static int
coarser_parity (const SepPlane *plane)
{
  return plane->n_channels > 1 && plane->channels[1].x_shift > plane->channels[0].x_shift;
}

static gboolean
is_whole_gaussian (Axis axis)
{
  return axis.settings->kernel_size == 0 && axis.sigma >= 0 && axis.radius == 0;
}

/* Boxes with sigmas of their own are many patches, which only the multi-rate kernels take in one
 * launch. So where their first plane is multi-rate, the subsampled ones are too. */
static gboolean
has_wide_boxes (const SepBuilder *builder, double box_sigma)
{
  return builder->plan->combine[0].divided && builder->settings->region_sigma > 0 &&
      builder->layout->depth <= MAX_WIDE_BOX_DEPTH &&
      sep_gaussian_radius (get_sigma (&builder->settings->x, box_sigma)) > MAX_FIXED_RADIUS;
}

/* The default kind of blur. At 8 bits the GPU has kernels for it that make even decimation by 2
 * pay. */
static gboolean
is_plain_blur (const SepBuilder *builder, const SepPatch *patch)
{
  const SepConvSettings *settings = builder->settings;

  return settings->border == SEP_BORDER_CLAMP && settings->x.sigma == settings->y.sigma &&
      count_fields (builder) == 1 &&
      sep_only_filters (
          &builder->plan->combine[patch->plane], &builder->layout->planes[patch->plane]);
}

/* Whether direct filtering is faster than decimation by `fine`. The deep arithmetic is slow among
 * boxes and under masks, and at 12 bits it costs the CPU more than even decimation by 2. */
static gboolean
is_faster_direct (const SepBuilder *builder, const SepPatch *patch, int radius, int fine)
{
  const int depth = patch->weights ? 0 : builder->layout->depth;
  /* Subsampled planes follow the first, with which they then share their launches. */
  const gboolean follows = depth == 8 ? is_plain_blur (builder, patch) : fine >= 4;
  const int shift = follows ? builder->layout->planes[patch->plane].y_shift : 0;

  if (depth == 8)
    return radius << shift <= MAX_FIXED_RADIUS;
  if (depth == 16 && fine < 4)
    return radius <= SEP_DEEP_MAX_RADIUS;
  if (depth == 10 && builder->plan->combine[patch->plane].area == SEP_AREA_WHOLE)
    return radius << shift <= SEP_DEEP_MAX_TWO_BYTE_RADIUS;
  return radius <= MAX_FLOAT_RADIUS;
}

/* At 16 bits the edge of a Gaussian that is cut off shows through any decimation. So there the
 * promise for wide ones is against either that or the uncut one. */
static const SepResampler *
find_resampler (const SepBuilder *builder, Axis axis, double box_sigma, double allowance,
    const SepResampler *twin)
{
  const SepGaussian wanted = { axis.sigma,
    builder->layout->depth == 16 && has_loose_promise (axis.settings, box_sigma), allowance,
    builder->layout->depth == 8 };

  return sep_resamplers_get_gaussian (builder->plan->resamplers, &wanted, twin);
}

/* Returns FALSE where a direct arithmetic is needed, or faster. */
static gboolean
choose_multirate (const SepBuilder *builder, SepPatch *patch, double box_sigma)
{
  const SepPlane *plane = &builder->layout->planes[patch->plane];
  const int coarser = coarser_parity (plane);
  const Axis first = row_axis (builder, patch, coarser, box_sigma);
  const Axis second = row_axis (builder, patch, (1 - coarser) % plane->n_channels, box_sigma);
  const Axis down = column_axis (builder, patch, box_sigma);
  const int radius = sep_gaussian_radius (MAX (second.sigma, down.sigma));
  const gboolean wide_boxes = has_wide_boxes (builder, box_sigma);
  /* A mask's promise is a whole level at any sigma. */
  const double levels = patch->weights == SEP_WEIGHTS_COVER && builder->settings->sharpen == 0
      ? LOOSE_ERROR
      : allowed_error (builder->settings, box_sigma);
  /* What is concealed need not be as accurate under little alpha, which would take more time. */
  const double least_weight = patch->weights && !builder->settings->conceals ? LEAST_WEIGHT : 1;
  /* The errors of the two axes add up. */
  const double allowance = levels * least_weight / 2 / (1 << builder->layout->depth);

  if (!is_whole_gaussian (second) || !is_whole_gaussian (down) ||
      (wide_boxes ? radius <= MAX_FLOAT_RADIUS
                  : is_faster_direct (builder, patch, radius, SEP_MAX_FINE)))
    return FALSE;

  const SepResampler *leader = find_resampler (builder, first, box_sigma, allowance, NULL);

  patch->down = find_resampler (builder, down, box_sigma, allowance, NULL);
  if (!leader || !patch->down)
    return FALSE;

  const int fine = MAX (leader->fine, patch->down->fine);

  if (!wide_boxes && (fine == 1 || is_faster_direct (builder, patch, radius, fine)))
    return FALSE;
  patch->across[coarser] = leader;
  patch->across[1 - coarser] = second.sigma == first.sigma
      ? leader
      : find_resampler (builder, second, box_sigma, allowance, leader);
  return patch->across[1 - coarser] != NULL;
}

/* The side is rounded up so that the cells of all planes and fields coincide. */
static void
choose_cells (const SepBuilder *builder, SepPatch *patch, double box_sigma)
{
  SepResamplers *resamplers = builder->plan->resamplers;
  const SepPlane *plane = &builder->layout->planes[patch->plane];
  const int coarser = coarser_parity (plane);
  const SepChannel *other = &plane->channels[(1 - coarser) % plane->n_channels];
  int unit = 1;

  for (const SepPlane *any = builder->layout->planes;
       any < builder->layout->planes + builder->layout->n_planes; any++) {
    unit = MAX (unit, count_fields (builder) << any->y_shift);
    unit = MAX (unit, 1 << any->channels[coarser_parity (any)].x_shift);
  }

  const double least = MAX (
      get_sigma (&builder->settings->x, box_sigma), get_sigma (&builder->settings->y, box_sigma));
  const int side = sep_round_up ((int) ceil (MAX (least, 1)), unit);

  patch->down = sep_resamplers_get_cells (
      resamplers, (side >> plane->y_shift) / count_fields (builder), NULL);
  patch->across[coarser] =
      sep_resamplers_get_cells (resamplers, side >> plane->channels[coarser].x_shift, NULL);
  patch->across[1 - coarser] = other->x_shift == plane->channels[coarser].x_shift
      ? patch->across[coarser]
      : sep_resamplers_get_cells (resamplers, side >> other->x_shift, patch->across[coarser]);
}

static SepTaps *
make_taps (const SepBuilder *builder, Axis axis)
{
  SepPlan *plan = builder->plan;
  SepTaps *taps;

  if (plan->n_taps == plan->taps->len)
    g_ptr_array_add (plan->taps, g_new (SepTaps, 1));
  taps = g_ptr_array_index (plan->taps, plan->n_taps++);

  if (axis.settings->kernel_size > 0)
    sep_taps_init_custom (
        taps, axis.settings->kernel, axis.settings->kernel_size, builder->settings->normalize);
  else
    sep_taps_init_gaussian (taps, axis.sigma, axis.radius);
  return taps;
}

/* The promise for own taps grows with their gain. */
static double
promised_gain (const SepAxisSettings *axis, const SepTaps *taps)
{
  double gain = 0;

  for (int k = 0; axis->kernel_size > 0 && k < taps->count; k++)
    gain += fabs (taps->exact[k]);
  return MAX (gain, 1);
}

/* With as few bytes as keep the promise. The channels of a deep plane all have the same taps. */
static gboolean
quantize_deep (const SepBuilder *builder, SepTaps *rows, SepTaps *columns, double box_sigma)
{
  const SepConvSettings *settings = builder->settings;
  const double allowed = allowed_error (settings, box_sigma) * promised_gain (&settings->x, rows) *
      promised_gain (&settings->y, columns);

  return sep_taps_quantize_deep (rows, columns, builder->layout->depth, 2) <= allowed ||
      sep_taps_quantize_deep (rows, columns, builder->layout->depth, 3) <= allowed;
}

static gboolean
choose_direct (const SepBuilder *builder, SepPatch *patch, double box_sigma)
{
  const SepConvSettings *settings = builder->settings;
  const SepPlane *plane = &builder->layout->planes[patch->plane];
  const SepCombine *combine = &builder->plan->combine[patch->plane];
  SepTaps *columns = make_taps (builder, column_axis (builder, patch, box_sigma));
  gboolean changes = combine->offset != 0 || !sep_taps_is_identity (columns);
  SepRowRange range = { 0 };
  SepTaps *rows = NULL;

  for (int c = 0; c < plane->n_channels; c++) {
    int twin = 0;

    while (plane->channels[twin].step != plane->channels[c].step)
      twin++;
    if (twin == c) {
      rows = make_taps (builder, row_axis (builder, patch, c, box_sigma));
      sep_taps_quantize_rows (rows, &range);
      patch->row_taps[c] = rows;
    } else {
      patch->row_taps[c] = patch->row_taps[twin];
    }
    changes |= (combine->channels >> c & 1) && !sep_taps_is_identity (patch->row_taps[c]);
  }
  g_assert (rows != NULL);
  patch->column_taps = columns;

  if (patch->weights)
    patch->arithmetic = SEP_ARITHMETIC_WEIGHTED;
  else if (builder->layout->sample_bytes == 1 &&
      sep_taps_quantize_columns (columns, &range) <= allowed_error (settings, box_sigma))
    patch->arithmetic = SEP_ARITHMETIC_FIXED;
  else if (builder->layout->sample_bytes == 2 && quantize_deep (builder, rows, columns, box_sigma))
    patch->arithmetic = SEP_ARITHMETIC_DEEP;
  else
    patch->arithmetic = SEP_ARITHMETIC_FLOAT;
  return changes;
}

gboolean
sep_choose_arithmetic (const SepBuilder *builder, SepPatch *patch, double box_sigma)
{
  if (builder->settings->fill == SEP_FILL_COLOUR) {
    patch->arithmetic = SEP_ARITHMETIC_COLOUR;
    return TRUE;
  }
  patch->arithmetic = SEP_ARITHMETIC_MULTIRATE;
  patch->weights = sep_choose_weights (builder, patch->plane);
  if (builder->settings->fill == SEP_FILL_CELLS) {
    choose_cells (builder, patch, box_sigma);
    return TRUE;
  }
  return choose_multirate (builder, patch, box_sigma) || choose_direct (builder, patch, box_sigma);
}
