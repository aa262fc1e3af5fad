/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/convolve/boxes.h"

#include <float.h>

/* A box's own sigma is rounded up to 4, 5, 6 or 7 times a power of two, which is to say that it
 * keeps three significant bits. What is left of the double then counts those values in order. */
#define DROPPED_BITS (DBL_MANT_DIG - 3)

#define NO_OWN_SIGMA (SEP_MAX_BOX_SIGMAS - 1)
#define OFF_PICTURE SEP_MAX_BOX_SIGMAS

/* The outline of a larger ellipse is lost in float32, so it counts as its box. */
#define MAX_ELLIPSE_SIDE (4 * SEP_MAX_DIMENSION)

typedef union {
  double value;
  gint64 bits;
} Double;

static gint64
sigma_to_ordinal (double sigma)
{
  return ((Double){ .value = sigma }.bits + ((gint64) 1 << DROPPED_BITS) - 1) >> DROPPED_BITS;
}

static double
ordinal_to_sigma (gint64 ordinal)
{
  return (Double){ .bits = ordinal << DROPPED_BITS }.value;
}

static double
get_sigma_limit (const SepBuilder *builder)
{
  const SepBox *picture = &builder->plan->picture;

  /* No cell hides more than one that holds the picture. */
  return builder->settings->fill == SEP_FILL_CELLS ? MAX (picture->right, picture->bottom) + 1
                                                   : SEP_MAX_SIGMA;
}

/* How many values the region's sigma lies below the limit. Its size counts before clipping: a face
 * that is half out of the picture is no smaller for it. */
static int
find_set (const SepConvSettings *settings, const SepRegion *region, double limit)
{
  const double sigma =
      MIN (settings->region_sigma * (double) MIN (region->width, region->height), limit);

  if (settings->area != SEP_AREA_INSIDE || settings->fill == SEP_FILL_COLOUR || sigma == 0 ||
      (sigma <= MIN (settings->x.sigma, settings->y.sigma) && settings->radius == 0))
    return NO_OWN_SIGMA;
  return (int) MIN (sigma_to_ordinal (limit) - sigma_to_ordinal (sigma), NO_OWN_SIGMA - 1);
}

static gboolean
touches (const SepRegion *region, const SepBox *picture)
{
  return region->width > 0 && region->height > 0 && region->x <= picture->right &&
      region->y <= picture->bottom && region->x + region->width > 0 &&
      region->y + region->height > 0;
}

static void
clip_region (SepBox *box, const SepRegion *region, const SepBox *picture, SepShape shape)
{
  *box = (SepBox){
    .left = (int) MAX (region->x, 0),
    .top = (int) MAX (region->y, 0),
    .right = (int) MIN (region->x + region->width - 1, picture->right),
    .bottom = (int) MIN (region->y + region->height - 1, picture->bottom),
  };
  if (shape == SEP_SHAPE_ELLIPSE && MAX (region->width, region->height) <= MAX_ELLIPSE_SIDE) {
    box->centre_x = (float) (2 * region->x + region->width) / 2;
    box->centre_y = (float) (2 * region->y + region->height) / 2;
    box->x_scale = 2 / (float) region->width;
    box->y_scale = 2 / (float) region->height;
  }
}

/* A counting sort: with a thousand boxes, qsort () would take longer than the GPU filters them. */
int
sep_sort_boxes (const SepBuilder *builder, SepBoxSet sets[SEP_MAX_BOX_SIGMAS])
{
  const SepConvSettings *settings = builder->settings;
  const SepBox *picture = &builder->plan->picture;
  const double limit = get_sigma_limit (builder);
  guint8 *region_sets =
      g_byte_array_set_size (builder->plan->region_sets, settings->n_regions)->data;
  int counts[OFF_PICTURE + 1] = { 0 };
  int next[SEP_MAX_BOX_SIGMAS];
  int n_boxes = 0;
  int n_sets = 0;

  for (guint i = 0; i < settings->n_regions; i++) {
    const SepRegion *region = &settings->regions[i];

    region_sets[i] = touches (region, picture) ? find_set (settings, region, limit) : OFF_PICTURE;
    counts[region_sets[i]]++;
  }
  for (int set = 0; set < SEP_MAX_BOX_SIGMAS; n_boxes += counts[set++]) {
    next[set] = n_boxes;
    if (counts[set] > 0)
      sets[n_sets++] = (SepBoxSet){ { n_boxes, n_boxes + counts[set] },
        set == NO_OWN_SIGMA ? 0 : ordinal_to_sigma (sigma_to_ordinal (limit) - set) };
  }

  SepBox *boxes = (SepBox *) g_array_set_size (builder->plan->boxes, n_boxes)->data;

  for (guint i = 0; i < settings->n_regions; i++)
    if (region_sets[i] != OFF_PICTURE)
      clip_region (&boxes[next[region_sets[i]]++], &settings->regions[i], picture, settings->shape);
  return n_sets;
}
