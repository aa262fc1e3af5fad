/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/support/reference.h"

#include "tests/check/support/reference-cover.h"

/* The promised errors, less the last rounding. */
#define ROUNDING 0.5
#define TIGHT_ERROR 0.1
#define LOOSE_ERROR 0.4999

/* What float32 may lose in a sum of weights: a fraction of its terms, and the taps too small for
 * it.
 */
#define FLOAT_FRACTION 2e-6
#define FLOAT_FLOOR 1e-10
/* And in a fraction that comes from a mask. */
#define MASK_FLOOR 2e-7

/* Under a Gaussian of a larger radius, the error grows where the filtered weight is under this
 * fraction. */
#define EXACT_WEIGHTS_RADIUS 12
#define LEAST_WEIGHT 0.25

/* Beyond this lies a ten-thousandth of a 16-bit level. */
#define UNCUT_SIGMAS 6

typedef struct {
  double weights[2 * UNCUT_SIGMAS * SEP_MAX_SIGMA + 1];
  int count;
  double gain;
} Kernel;

SepConvSettings
sep_reference_settings (double sigma)
{
  return (SepConvSettings){
    .x.sigma = sigma,
    .y.sigma = sigma,
    .normalize = TRUE,
    .components = SEP_COMPONENT_ALL,
  };
}

static void
set_gaussian (Kernel *kernel, double sigma, int radius)
{
  const int reach = sigma == 0 ? 0 : radius > 0 ? radius : (int) floor (4 * fabs (sigma) + 0.5);
  double sum = 0;

  kernel->count = 2 * reach + 1;
  for (int k = 0; k < kernel->count; k++)
    sum += kernel->weights[k] = k == reach ? 1 : exp (-pow ((k - reach) / sigma, 2) / 2);
  for (int k = 0; k < kernel->count; k++) {
    const double gaussian = kernel->weights[k] / sum;

    kernel->weights[k] = sigma < 0 ? 2 * (k == reach) - gaussian : gaussian;
  }
}

static void
set_own_taps (Kernel *kernel, const SepAxisSettings *axis, gboolean normalize)
{
  double sum = 0;
  double magnitude = 0;

  kernel->count = axis->kernel_size;
  for (int k = 0; k < kernel->count; k++) {
    sum += axis->kernel[k];
    magnitude += fabs (axis->kernel[k]);
  }
  normalize = normalize && magnitude > 0 && fabs (sum) >= 1e-9 * magnitude;
  for (int k = 0; k < kernel->count; k++)
    kernel->weights[k] = normalize ? axis->kernel[k] / sum : axis->kernel[k];
}

static int
uncut_radius (const Component *component, double sigma, int spacing)
{
  return component->uncut && sigma > 20 ? (int) (UNCUT_SIGMAS * sigma / spacing) : 0;
}

/* A box's sigma replaces a smaller one, and a set radius is at least that sigma's own. */
static void
set_kernel (Kernel *kernel, const Component *component, gboolean vertical, double box_sigma)
{
  const SepConvSettings *settings = component->settings;
  const SepAxisSettings *axis = vertical ? &settings->y : &settings->x;
  const int factor = vertical ? component->y_factor : component->x_factor;
  const int spacing = vertical ? component->pixels_per_row * component->n_fields : factor;

  if (axis->kernel_size > 0)
    set_own_taps (kernel, axis, settings->normalize);
  else if (box_sigma > 0 && box_sigma >= axis->sigma)
    set_gaussian (kernel, box_sigma / spacing, uncut_radius (component, box_sigma, spacing));
  else if (settings->radius > 0)
    set_gaussian (kernel, axis->sigma / spacing,
        (int) MAX (
            ceil ((double) settings->radius / factor), floor (4 * box_sigma / spacing + 0.5)));
  else
    set_gaussian (kernel, axis->sigma / spacing, uncut_radius (component, axis->sigma, spacing));

  kernel->gain = 0;
  for (int k = 0; k < kernel->count; k++)
    kernel->gain += fabs (kernel->weights[k]);
}

/* The promise for these taps, before the unsharp mask and the last rounding. */
static double
promised_error (const SepConvSettings *settings, const Kernel kernels[2], double box_sigma)
{
  const SepAxisSettings *axes[2] = { &settings->x, &settings->y };
  double error = TIGHT_ERROR;
  double gain = 1;

  for (int i = 0; i < 2; i++) {
    const double sigma = box_sigma > 0 ? MAX (box_sigma, axes[i]->sigma) : axes[i]->sigma;

    if (axes[i]->kernel_size > 0)
      gain *= MAX (kernels[i].gain, 1);
    else if (sigma < 0 || sigma > 20)
      error = LOOSE_ERROR;
  }
  return error * gain;
}

/* Walks back into [0, size) one bounce at a time; -1 is black. */
static int
fold (SepBorder border, int at, int size)
{
  while (at < 0 || at >= size) {
    if (border == SEP_BORDER_BLACK)
      return -1;
    if (border == SEP_BORDER_CLAMP || size == 1)
      at = CLAMP (at, 0, size - 1);
    else if (border == SEP_BORDER_WRAP)
      at += at < 0 ? size : -size;
    else if (border == SEP_BORDER_REFLECT)
      at = at < 0 ? -1 - at : 2 * size - 1 - at;
    else
      at = at < 0 ? -at : 2 * size - 2 - at;
  }
  return at;
}

/* Correlates `size` values, `stride` apart, in place. */
static void
correlate (
    double *values, int size, gssize stride, const Kernel *kernel, const int *origins, double black)
{
  g_autofree double *padded = g_new0 (double, size + kernel->count);

  for (int i = 0; i < size + kernel->count; i++)
    padded[i] = origins[i] < 0 ? black : values[origins[i] * stride];
  for (int i = 0; i < size; i++) {
    double sum = 0;

    for (int k = 0; k < kernel->count; k++)
      sum += kernel->weights[k] * padded[i + k];
    values[i * stride] = sum;
  }
}

static int *
find_origins (SepBorder border, const Kernel *kernel, int size)
{
  int *origins = g_new (int, size + kernel->count);

  for (int i = 0; i < size + kernel->count; i++)
    origins[i] = fold (border, i - kernel->count / 2, size);
  return origins;
}

static void
filter (const Component *component, const Kernel kernels[2], double *picture, double black)
{
  const SepBorder border = component->settings->border;
  const gssize width = component->input.width;
  const int height = component->input.height;
  g_autofree int *columns = find_origins (border, &kernels[0], (int) width);
  double black_row = 0;

  for (int y = 0; y < height; y++)
    correlate (picture + y * width, (int) width, 1, &kernels[0], columns, black);
  for (int k = 0; k < kernels[0].count; k++)
    black_row += kernels[0].weights[k] * black;

  for (int field = 0; field < MIN (component->n_fields, height); field++) {
    const int size = (height - field - 1) / component->n_fields + 1;
    g_autofree int *rows = find_origins (border, &kernels[1], size);

    for (int x = 0; x < width; x++)
      correlate (picture + field * width + x, size, width * component->n_fields, &kernels[1], rows,
          black_row);
  }
}

static double
mean_alpha (const Component *component, int x, int y)
{
  const int field = y % component->n_fields;
  double sum = 0;
  int count = 0;

  for (int j = 0; j < component->y_factor; j++) {
    const int row = (y - field) * component->y_factor + j * component->n_fields + field;

    for (int i = x * component->x_factor; i < (x + 1) * component->x_factor; i++) {
      if (i < component->alpha.width && row < component->alpha.height) {
        sum += sep_samples_get (&component->alpha, i, row);
        count++;
      }
    }
  }
  return sum / count;
}

static gboolean
is_wide_gaussian (const SepConvSettings *settings, const Kernel kernels[2])
{
  return settings->x.kernel_size == 0 && settings->y.kernel_size == 0 &&
      MAX (kernels[0].count, kernels[1].count) / 2 > EXACT_WEIGHTS_RADIUS;
}

/* Levels weighted by alpha or a mask. Where the weights nearly cancel or vanish, the quotient is as
 * loose as float32 makes it; `masses` is the weights filtered with the taps' magnitudes. */
static void
filter_weighted (const Component *component, Kernel kernels[2], double error, Range *ranges)
{
  const SepSamples *input = &component->input;
  const int n = input->width * input->height;
  const double full = input->max_level;
  const double gain = kernels[0].gain * kernels[1].gain;
  const gboolean wide = is_wide_gaussian (component->settings, kernels);
  const double least = component->cover ? MASK_FLOOR : FLOAT_FLOOR;
  const double least_weight = component->settings->conceals ? 1 : LEAST_WEIGHT;
  g_autofree double *levels = g_new0 (double, n);
  g_autofree double *weights = g_new0 (double, n);
  g_autofree double *masses = g_new0 (double, n);

  for (int i = 0; i < n; i++) {
    weights[i] =
        component->alpha.data ? mean_alpha (component, i % input->width, i / input->width) : full;
    masses[i] = weights[i] *= component->cover ? component->cover[i] : 1;
    levels[i] = weights[i] * sep_samples_get (input, i % input->width, i / input->width);
  }
  filter (component, kernels, levels, 0);
  filter (component, kernels, weights, 0);
  for (int axis = 0; axis < 2; axis++)
    for (int k = 0; k < kernels[axis].count; k++)
      kernels[axis].weights[k] = fabs (kernels[axis].weights[k]);
  filter (component, kernels, masses, 0);

  for (int i = 0; i < n; i++) {
    const double cancelled = FLOAT_FRACTION * (masses[i] - weights[i]);
    const double doubt = masses[i] > 0 ? cancelled + least * gain * full : 0;
    const double level = levels[i] / weights[i];
    const double growth = wide ? MAX (least_weight * full / weights[i], 1) : 1;

    if (weights[i] <= -doubt && !wide)
      ranges[i] = around (component->settings->conceals
              ? component->black
              : sep_samples_get (input, i % input->width, i / input->width),
          0);
    else if (weights[i] <= 2 * doubt)
      ranges[i] = around (0, G_MAXFLOAT);
    else
      ranges[i] = around (level, error * growth + (full + fabs (level)) * doubt / weights[i]);
  }
}

/* The mean of the cell with this corner, weighted by alpha if that is asked for. */
static Range
average_cell (const Component *component, int left, int top, int width, int n_rows)
{
  const SepSamples *input = &component->input;
  const int fields = component->n_fields;
  const int field_height = (input->height - top % fields - 1) / fields + 1;
  double sum = 0;
  double weights = 0;

  for (int i = 0; i < width * n_rows; i++) {
    const int x = fold (SEP_BORDER_REFLECT, left + i % width, input->width);
    const int y =
        fold (SEP_BORDER_REFLECT, top / fields + i / width, field_height) * fields + top % fields;
    const double weight = component->alpha.data ? mean_alpha (component, x, y) : 1;

    sum += weight * sep_samples_get (input, x, y);
    weights += weight;
  }
  if (weights > 0)
    return around (sum / weights, TIGHT_ERROR);
  return component->settings->conceals ? around (component->black, 0) : around (0, G_MAXFLOAT);
}

/* Square cells from the picture's corner, each field by itself. The picture is mirrored at its
 * edges. */
static void
fill_cells (const Component *component, double least_side, Range *ranges)
{
  const SepSamples *input = &component->input;
  const int side = (int) ceil (MAX (least_side, 1) / component->cell_unit) * component->cell_unit;
  const int width = side / component->x_factor;
  const int height = side / component->pixels_per_row;
  const int fields = component->n_fields;

  for (int y = 0; y < input->height; y++) {
    for (int x = 0; x < input->width; x++) {
      const int top = y - y % height + y % fields;

      ranges[y * input->width + x] = x % width == 0 && y == top
          ? average_cell (component, x, y, width, height / fields)
          : ranges[top * input->width + x - x % width];
    }
  }
}

static Range *
filter_component (const Component *component, double box_sigma)
{
  const SepSamples *input = &component->input;
  const int n = input->width * input->height;
  Range *ranges = g_new0 (Range, n);
  g_autofree double *levels = g_new0 (double, n);
  Kernel kernels[2];
  const SepConvSettings *settings = component->settings;
  double error;

  for (int i = 0; settings->fill == SEP_FILL_COLOUR && i < n; i++)
    ranges[i] = around (component->colour, 0);
  if (settings->fill == SEP_FILL_CELLS)
    fill_cells (component, MAX (MAX (settings->x.sigma, settings->y.sigma), box_sigma), ranges);
  if (settings->fill != SEP_FILL_TAPS)
    return ranges;

  set_kernel (&kernels[0], component, FALSE, box_sigma);
  set_kernel (&kernels[1], component, TRUE, box_sigma);
  error = promised_error (component->settings, kernels, box_sigma);
  if (component->cover && !component->alpha.data && settings->sharpen == 0)
    error = MAX (error, LOOSE_ERROR);
  if (component->alpha.data || component->cover) {
    filter_weighted (component, kernels, error, ranges);
    return ranges;
  }

  const double zero = component->is_chroma ? component->black : 0;

  for (int i = 0; i < n; i++)
    levels[i] = sep_samples_get (input, i % input->width, i / input->width) - zero;
  filter (component, kernels, levels, component->black - zero);
  for (int i = 0; i < n; i++)
    ranges[i] = around (levels[i] + zero, error);
  return ranges;
}

/* The unsharp mask, the offset, clamping and rounding. */
static Range
finish (const Component *component, int level, Range filtered)
{
  const SepConvSettings *settings = component->settings;
  const double full = component->input.max_level;
  const double threshold = settings->sharpen_threshold * full;
  const double offset = component->is_chroma ? 0 : settings->offset * full;
  /* Float32 holds 16-bit levels to 1/256. */
  const double margin = ROUNDING + (offset != 0 ? full * 2e-7 : 0);
  Range result = filtered;

  if (settings->sharpen > 0) {
    const Range detail = { level - filtered.high, level - filtered.low };

    result = (Range){ level + settings->sharpen * detail.low - full * 1e-7,
      level + settings->sharpen * detail.high + full * 1e-7 };
    if (detail.low > -threshold && detail.high < threshold)
      result = around (level, 0);
    else if (threshold > 0 && detail.low < threshold && detail.high > -threshold)
      result = join (result, around (level, 0));
  }
  return (Range){ CLAMP (result.low + offset, 0, full) - margin,
    CLAMP (result.high + offset, 0, full) + margin };
}

/* The filter's coverage of a sample is known only under a mask. Else a ramp may have any shape. */
static Range
blend (const Component *component, int level, Range filtered, double fraction)
{
  const Range full = finish (component, level, filtered);
  const double doubt = ROUNDING + component->input.max_level * 2 * MASK_FLOOR;

  if (fraction <= 0)
    return around (level, 0);
  return (Range){ level + fraction * (full.low + ROUNDING - level) - doubt,
    level + fraction * (full.high - ROUNDING - level) + doubt };
}

static Range
allowed_levels (const Component *component, int level, Range filtered, const Demand *demand)
{
  const SepConvSettings *settings = component->settings;
  const gboolean inside = settings->area == SEP_AREA_INSIDE;
  const Range unchanged = around (level, 0);
  const Range boxed = demand->in_box ? demand->levels
      : demand->in_ramp              ? demand->ramp_levels
                                     : filtered;

  if (settings->area == SEP_AREA_WHOLE)
    return finish (component, level, filtered);
  if (demand->on_threshold)
    return join (finish (component, level, boxed), unchanged);
  if (settings->mask.data)
    return blend (component, level, inside ? boxed : filtered,
        inside ? demand->fraction : 1 - demand->fraction);
  if (demand->in_box && inside)
    return finish (
        component, level, demand->on_outline ? join (boxed, demand->ramp_levels) : boxed);
  if (demand->in_ramp && !demand->in_box)
    return join (finish (component, level, boxed), unchanged);
  return inside || demand->in_box ? unchanged : finish (component, level, filtered);
}

/* Taps that can be negative are not weighted by a mask. */
static gboolean
is_weighted_by_mask (const Component *component)
{
  const SepConvSettings *settings = component->settings;
  gboolean weighted = settings->mask.data && settings->area == SEP_AREA_OUTSIDE;
  Kernel kernel;

  for (int vertical = 0; weighted && vertical < 2; vertical++) {
    set_kernel (&kernel, component, vertical, 0);
    weighted = kernel.gain > 0 &&
        ((vertical ? settings->y : settings->x).kernel_size > 0 ||
            (vertical ? settings->y : settings->x).sigma >= 0);
    for (int k = 0; k < kernel.count; k++)
      weighted &= kernel.weights[k] >= 0;
  }
  return weighted;
}

static double *
find_cover (const Component *component, const GstVideoInfo *info)
{
  const int n = component->input.width * component->input.height;
  g_autofree Demand *demands = sep_reference_find_demands (component, info, NULL);
  double *cover = g_new0 (double, n);

  for (int i = 0; i < n; i++)
    cover[i] = 1 - demands[i].fraction;
  return cover;
}

/* Marks the samples that pass, and returns the first fault among those that are still unmarked. */
static char *
check_samples (
    const Component *component, const GstVideoInfo *info, gboolean selected, guint8 *passed)
{
  char *fault = NULL;
  const SepSamples *input = &component->input;
  g_autofree Range *filtered = filter_component (component, 0);
  g_autofree Demand *demands = sep_reference_find_demands (component, info, filter_component);

  for (int y = 0, i = 0; y < input->height; y++) {
    for (int x = 0; x < input->width; x++, i++) {
      const int level = sep_samples_get (input, x, y);
      const int actual = sep_samples_get (&component->output, x, y);
      const Range allowed = selected ? allowed_levels (component, level, filtered[i], &demands[i])
                                     : around (level, 0);

      passed[i] |= actual >= allowed.low && actual <= allowed.high;
      if (!passed[i] && !fault)
        fault = g_strdup_printf ("component %u at %d,%d went from %d to %d, outside [%.4f, %.4f]",
            component->index, x, y, level, actual, allowed.low, allowed.high);
    }
  }
  return fault;
}

/* At 16 bits a wide Gaussian may be the uncut one instead. */
static char *
check_component (Component *component, const GstVideoInfo *info, gboolean selected)
{
  g_autofree guint8 *passed = g_malloc0_n (component->input.width, component->input.height);
  char *fault = check_samples (component, info, selected, passed);

  if (!fault || component->input.max_level != G_MAXUINT16)
    return fault;
  g_free (fault);
  /* Only boxes can have some of each. */
  if (component->settings->area != SEP_AREA_INSIDE)
    memset (passed, 0, (gsize) component->input.width * component->input.height);
  component->uncut = TRUE;
  return check_samples (component, info, selected, passed);
}

static double
find_black (const GstVideoInfo *info, guint c)
{
  const int scale = 1 << (GST_VIDEO_INFO_COMP_DEPTH (info, c) - 8);

  if (!GST_VIDEO_INFO_IS_YUV (info) || c == GST_VIDEO_COMP_A)
    return 0;
  if (c != GST_VIDEO_COMP_Y)
    return 128 * scale;
  return info->colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255 ? 0 : 16 * scale;
}

char *
sep_reference_check (
    const SepConvSettings *settings, const GstVideoFrame *input, const GstVideoFrame *output)
{
  const GstVideoInfo *info = &input->info;
  const gboolean single_field = info->interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE;
  const gboolean weighted = settings->alpha_weighted && GST_VIDEO_INFO_HAS_ALPHA (info);
  const guint first_flag = GST_VIDEO_INFO_IS_RGB (info) ? SEP_COMPONENT_R : SEP_COMPONENT_Y;
  char *fault = NULL;

  for (guint c = 0; c < GST_VIDEO_INFO_N_COMPONENTS (info) && fault == NULL; c++) {
    const guint flag = c == GST_VIDEO_COMP_A ? SEP_COMPONENT_A : first_flag << c;
    Component component = {
      .settings = settings,
      .index = c,
      .input = sep_test_get_samples (input, c),
      .output = sep_test_get_samples (output, c),
      .x_factor = 1 << info->finfo->w_sub[c],
      .y_factor = 1 << info->finfo->h_sub[c],
      .n_fields = GST_VIDEO_FRAME_IS_INTERLACED (input) && !single_field ? 2 : 1,
      .pixels_per_row = (single_field ? 2 : 1) << info->finfo->h_sub[c],
      .black = find_black (info, c),
      .is_chroma = (flag & (SEP_COMPONENT_U | SEP_COMPONENT_V)) != 0,
      .colour = c == GST_VIDEO_COMP_A ? (1 << GST_VIDEO_INFO_COMP_DEPTH (info, c)) - 1
                                      : settings->colour[c],
      .cell_unit = MAX (1 << info->finfo->w_sub[1],
          (GST_VIDEO_FRAME_IS_INTERLACED (input) ? 2 : 1) << info->finfo->h_sub[1]),
    };
    g_autofree double *cover =
        is_weighted_by_mask (&component) ? find_cover (&component, info) : NULL;

    component.cover = cover;
    if (weighted && c != GST_VIDEO_COMP_A)
      component.alpha = sep_test_get_samples (input, GST_VIDEO_COMP_A);
    fault = check_component (&component, info, (settings->components & flag) != 0);
  }
  return fault;
}

char *
sep_reference_check_buffers (
    const SepConvSettings *settings, const GstVideoInfo *info, GstBuffer *input, GstBuffer *output)
{
  GstVideoFrame before;
  GstVideoFrame after;
  char *fault;

  g_assert_true (gst_video_frame_map (&before, info, input, GST_MAP_READ));
  g_assert_true (gst_video_frame_map (&after, info, output, GST_MAP_READ));
  fault = sep_reference_check (settings, &before, &after);
  gst_video_frame_unmap (&after);
  gst_video_frame_unmap (&before);
  return fault;
}
