/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tests/check/support/reference-cover.h"

/* What float32 may get wrong about an ellipse, in radii. */
#define OUTLINE 1e-4

/* A region on the component's grid, clipped and rounded outward; FALSE if nothing is left. Rows
 * that are subsampled within fields round outward to a row of each field. */
static gboolean
place_region (const Component *component, const SepRegion *region, const GstVideoInfo *info,
    GstVideoRectangle *box)
{
  const int height =
      GST_VIDEO_INFO_FIELD_HEIGHT (info) * component->pixels_per_row / component->y_factor;
  const int left = (int) CLAMP (region->x, 0, info->width);
  const int right = (int) CLAMP (region->x + region->width, 0, info->width);
  const int top = (int) CLAMP (region->y, 0, height);
  const int bottom = (int) CLAMP (region->y + region->height, 0, height);
  const int rows = component->y_factor > 1 ? component->n_fields : 1;
  const int unit = component->pixels_per_row * rows;

  box->x = left / component->x_factor;
  box->w = (right + component->x_factor - 1) / component->x_factor - box->x;
  box->y = top / unit * rows;
  box->h = (bottom + unit - 1) / unit * rows - box->y;
  return left < right && top < bottom;
}

/* The least of 4, 5, 6 and 7 times a power of two that is enough. */
static double
find_own_sigma (const SepConvSettings *settings, const SepRegion *region, const GstVideoInfo *info)
{
  const double wanted = MIN (settings->region_sigma * (double) MIN (region->width, region->height),
      settings->fill == SEP_FILL_CELLS
          ? MAX (info->width,
                GST_VIDEO_INFO_FIELD_HEIGHT (info) *
                    (info->interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE ? 2 : 1))
          : 256);

  if (settings->area != SEP_AREA_INSIDE || wanted == 0 ||
      (settings->radius == 0 && wanted <= MIN (settings->x.sigma, settings->y.sigma)))
    return 0;
  for (int step = 0;; step++)
    if (ldexp (4 + step % 4, step / 4 - 40) >= wanted)
      return ldexp (4 + step % 4, step / 4 - 40);
}

/* From the centre of the region's ellipse to the nearest point of the pixels under a sample. */
static double
count_radii (const Component *component, const SepRegion *region, int x, int y)
{
  const int rows = component->y_factor > 1 ? component->n_fields : 1;
  const double top = (double) (y - y % rows) * component->pixels_per_row;
  const double centre_x = (double) region->x + (double) region->width / 2;
  const double centre_y = (double) region->y + (double) region->height / 2;

  return 2 *
      hypot ((CLAMP (centre_x, x * component->x_factor, (x + 1) * component->x_factor) - centre_x) /
              (double) region->width,
          (CLAMP (centre_y, top, top + rows * component->pixels_per_row) - centre_y) /
              (double) region->height);
}

/* The largest sigma wins. */
static void
note_box (Demand *demand, double sigma, Range levels)
{
  if (!demand->in_box || sigma > demand->sigma) {
    demand->sigma = sigma;
    demand->levels = levels;
  }
  demand->in_box = TRUE;
}

static void
apply_box (const Component *component, const SepRegion *region, const GstVideoRectangle *box,
    double sigma, const Range *filtered, Demand *demands)
{
  const SepSamples *input = &component->input;
  const int feather = component->settings->feather;
  const double ramp_end = (feather + 1) * (feather + 1);
  const int bottom = MIN (box->y + box->h + feather, input->height);
  const int right = MIN (box->x + box->w + feather, input->width);

  for (int y = MAX (box->y - feather, 0); y < bottom; y++) {
    for (int x = MAX (box->x - feather, 0); x < right; x++) {
      const int dx = (x - CLAMP (x, box->x, box->x + box->w - 1)) * component->x_factor;
      const int dy = (y - CLAMP (y, box->y, box->y + box->h - 1)) * component->pixels_per_row;
      const int distance = dx * dx + dy * dy;
      const double radii = component->settings->shape == SEP_SHAPE_ELLIPSE
          ? count_radii (component, region, x, y)
          : 0;
      const Range levels = filtered ? filtered[y * input->width + x] : (Range){ 0 };
      Demand *demand = &demands[y * input->width + x];

      demand->fraction = MAX (demand->fraction, pow (MAX (1 - distance / ramp_end, 0), 2));
      if (distance == 0 && radii < 1 - OUTLINE) {
        note_box (demand, sigma, levels);
      } else if (distance < ramp_end && (feather > 0 || radii < 1 + OUTLINE)) {
        demand->ramp_levels = demand->in_ramp ? join (demand->ramp_levels, levels) : levels;
        demand->in_ramp = TRUE;
        demand->on_outline |= distance == 0 && radii < 1 + OUTLINE;
      }
    }
  }
}

static double
stretch_mask (const SepMask *mask, const SepSamples *grid, int x, int y)
{
  const double u = CLAMP ((x + 0.5) * mask->width / grid->width - 0.5, 0, mask->width - 1);
  const double v = CLAMP ((y + 0.5) * mask->height / grid->height - 0.5, 0, mask->height - 1);
  double sum = 0;

  for (int j = (int) v; j <= (int) ceil (v); j++)
    for (int i = (int) u; i <= (int) ceil (u); i++)
      sum += (1 - fabs (u - i)) * (1 - fabs (v - j)) * (mask->data[j * mask->stride + i] - 255);
  return 1 + sum / 255;
}

Demand *
sep_reference_find_demands (
    const Component *component, const GstVideoInfo *info, SepReferenceFilter filter)
{
  const SepConvSettings *settings = component->settings;
  const SepSamples *input = &component->input;
  Demand *demands = g_new0 (Demand, (gsize) input->width * input->height);
  g_autoptr (GHashTable) by_sigma =
      g_hash_table_new_full (g_double_hash, g_double_equal, g_free, g_free);

  for (int i = 0; settings->mask.data && i < input->width * input->height; i++) {
    const double mask = stretch_mask (&settings->mask, input, i % input->width, i / input->width);

    demands[i].fraction = settings->conceals ? mask > 1 / 8.0 : mask;
    demands[i].on_threshold = settings->conceals && fabs (mask - 1 / 8.0) < 1e-6;
  }

  for (guint i = 0; i < settings->n_regions && settings->area != SEP_AREA_WHOLE; i++) {
    const SepRegion *region = &settings->regions[i];
    GstVideoRectangle box;

    if (!place_region (component, region, info, &box))
      continue;

    const double sigma = find_own_sigma (settings, region, info);

    if (filter && !g_hash_table_contains (by_sigma, &sigma))
      g_hash_table_insert (by_sigma, g_memdup2 (&sigma, sizeof sigma), filter (component, sigma));
    apply_box (component, region, &box, sigma, g_hash_table_lookup (by_sigma, &sigma), demands);
  }
  return demands;
}
