/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gst/meta/gstcudasepgeometry.h"

/* Far outside any frame, and near enough for a box's size to fit an int. */
#define MAX_COORDINATE 1e9
/* 0.07 times 100 is a little more than 7 in binary, which should not cost a pixel. */
#define ROUNDING_SLACK 1e-7
/* An ellipse through a box's corners is the square root of 2 times as large. */
#define LEAST_ELLIPSE_MARGIN ((G_SQRT2 - 1) / 2)

static void
round_outward (double start, double size, gint64 *whole_start, gint64 *whole_size)
{
  const double first = floor (CLAMP (start + ROUNDING_SLACK, -MAX_COORDINATE, MAX_COORDINATE));
  const double end = ceil (CLAMP (start + size - ROUNDING_SLACK, -MAX_COORDINATE, MAX_COORDINATE));

  *whole_start = (gint64) first;
  *whole_size = size > 0 ? MAX ((gint64) (end - first), 1) : 0;
}

SepRegion
sep_region_round (SepFractionalRegion region, double x_factor, double y_factor)
{
  SepRegion whole;

  round_outward (region.x * x_factor, region.width * x_factor, &whole.x, &whole.width);
  round_outward (region.y * y_factor, region.height * y_factor, &whole.y, &whole.height);
  return whole;
}

SepRegion
sep_region_scale (SepRegion region, SepSize from, SepSize to)
{
  if (from.width == to.width && from.height == to.height)
    return region;
  return sep_region_round ((SepFractionalRegion){ region.x, region.y, region.width, region.height },
      (double) to.width / from.width, (double) to.height / from.height);
}

SepRegion
sep_region_unscale (SepRegion region, SepSize copy, SepSize original, double widening)
{
  const SepRegion stretched = sep_region_scale (region, copy, original);
  /* What the picture would take up between borders, and one border on each axis. */
  const double width = copy.width * MIN (widening, 1);
  const double height = copy.height * MIN (1 / widening, 1);
  const double left = (copy.width - width) / 2;
  const double top = (copy.height - height) / 2;
  /* Scalers round their borders to whole pixels. */
  const double dx = left >= 0.5 ? 1 : 0;
  const double dy = top >= 0.5 ? 1 : 0;
  const SepFractionalRegion inner = { region.x - left - dx, region.y - top - dy,
    region.width + 2 * dx, region.height + 2 * dy };

  if (dx + dy == 0 || sep_region_is_empty (&stretched))
    return stretched;
  return sep_region_enclose (
      stretched, sep_region_round (inner, original.width / width, original.height / height));
}

SepRegion
sep_region_enclose (SepRegion a, SepRegion b)
{
  const gint64 x = MIN (a.x, b.x);
  const gint64 y = MIN (a.y, b.y);

  return (SepRegion){ x, y, MAX (a.x + a.width, b.x + b.width) - x,
    MAX (a.y + a.height, b.y + b.height) - y };
}

SepRegion
sep_region_pad (SepRegion region, gint64 pixels)
{
  return (SepRegion){ region.x - pixels, region.y - pixels, region.width + 2 * pixels,
    region.height + 2 * pixels };
}

gboolean
sep_region_extend_to_edge (SepRegion *region, SepSize picture, gboolean vertically, int max_sizes)
{
  const gint64 across = MIN (region->x, picture.width - region->x - region->width);
  const gint64 down = MIN (region->y, picture.height - region->y - region->height);
  gint64 *start = vertically ? &region->y : &region->x;
  gint64 *size = vertically ? &region->height : &region->width;
  const gint64 distance = vertically ? down : across;

  if (MIN (across, down) <= 0 || distance > max_sizes * *size)
    return FALSE;
  if (*start == distance)
    *start = 0;
  *size += distance;
  return TRUE;
}

SepRegion
sep_region_grow (SepRegion region, double margin, SepShape shape)
{
  const double fraction = shape == SEP_SHAPE_ELLIPSE ? MAX (margin, LEAST_ELLIPSE_MARGIN) : margin;
  const gint64 dx = (gint64) ceil (fraction * region.width - ROUNDING_SLACK);
  const gint64 dy = (gint64) ceil (fraction * region.height - ROUNDING_SLACK);

  return (SepRegion){ region.x - dx, region.y - dy, region.width + 2 * dx, region.height + 2 * dy };
}

gboolean
sep_region_is_empty (const SepRegion *region)
{
  return region->width == 0 || region->height == 0;
}

gboolean
sep_region_touches_picture (const SepRegion *region, SepSize picture)
{
  return MAX (region->x, 0) < MIN (region->x + region->width, picture.width) &&
      MAX (region->y, 0) < MIN (region->y + region->height, picture.height);
}
