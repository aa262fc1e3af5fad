/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "infer/motion.h"

#include <math.h>
#include <stdlib.h>

/* A box spans this many of its patch's samples, and is searched for this many around. */
#define BOX_SAMPLES 16
#define PATCH_RANGE 12
#define WINDOW_SIDE (SEP_PATCH_SIDE + 2 * PATCH_RANGE)

#define THUMBNAIL_RANGE 8
/* A thumbnail is scaled to this mean deviation, so that a flash is no cut. One that is flatter than
 * the least contrast stays so, or its noise would be one. */
#define THUMBNAIL_CONTRAST 32.0F
#define LEAST_CONTRAST 8.0F
/* A cut is a mismatch above this, and this many times the last: water and whip pans never match. */
#define CUT_MISMATCH (0.6F * THUMBNAIL_CONTRAST)
#define CUT_RISE 2

/* Levels of mismatch that a sample of distance from the expected place costs, to break ties. */
#define DISTANCE_COST 0.05F

#define MAX_SIDE SEP_THUMBNAIL_SIDE
#define MAX_TAPS 4

/* A square of samples in rows without padding. */
typedef struct {
  const guint8 *levels;
  int side;
  SepRect valid;
} Block;

/* The byte offsets of the pixels that make up each sample of one axis. Returns how many each has,
 * and the samples that lie within the picture. */
static int
place_taps (float centre, float step, int side, int size, ptrdiff_t stride, ptrdiff_t *offsets,
    int *first_valid, int *n_valid)
{
  const float start = centre - step * side / 2;
  /* Two at least, so that a step of about one pixel interpolates. */
  const int n_taps = step < 4 ? 2 : MAX_TAPS;

  for (int i = 0; i < side * n_taps; i++) {
    const float position = start + (i + 0.5F) * step / n_taps;

    offsets[i] = (int) CLAMP (position, 0, size - 1) * stride;
  }
  *first_valid = (int) CLAMP (ceilf (-start / step - 0.5F), 0, side);
  *n_valid = (int) CLAMP (ceilf ((size - start) / step - 0.5F), 0, side) - *first_valid;
  return n_taps;
}

static inline void
add_taps (int *sums, int side, const guint8 *row, const ptrdiff_t *columns, int n_taps, int bytes)
{
  for (int x = 0; x < side; x++) {
    for (int t = 0; t < n_taps; t++) {
      const guint8 *sample = row + columns[x * n_taps + t];

      sums[x] += bytes == 1 ? sample[0] : sample[0] | sample[1] << 8;
    }
  }
}

/* Each sample is the mean of a few pixels, so the cost does not grow with `step`. */
static Block
take_block (const SepPicture *picture, SepVector centre, SepVector step, int side, guint8 *levels)
{
  const SepRaster *luma = &picture->components[0];
  ptrdiff_t columns[MAX_SIDE * MAX_TAPS];
  ptrdiff_t rows[MAX_SIDE * MAX_TAPS];
  Block block = { .levels = levels, .side = side };
  const int n_across = place_taps (
      centre.x, step.x, side, luma->width, luma->step, columns, &block.valid.x, &block.valid.width);
  const int n_down = place_taps (centre.y, step.y, side, luma->height, luma->stride, rows,
      &block.valid.y, &block.valid.height);
  const int shift = g_bit_nth_msf (n_across * n_down, -1) + picture->sample_bits - 8;

  for (int y = 0; y < side; y++) {
    int sums[MAX_SIDE] = { 0 };

    for (int t = 0; t < n_down; t++) {
      const guint8 *row = luma->data + rows[y * n_down + t];

      /* The usual cases gain from being unrolled. */
      if (picture->sample_bytes == 1 && n_across == 2)
        add_taps (sums, side, row, columns, 2, 1);
      else if (picture->sample_bytes == 1)
        add_taps (sums, side, row, columns, MAX_TAPS, 1);
      else
        add_taps (sums, side, row, columns, n_across, 2);
    }
    for (int x = 0; x < side; x++)
      levels[y * side + x] = MIN (sums[x] >> shift, 255);
  }
  return block;
}

static inline int
sum_differences (const guint8 *a, const guint8 *b, int count)
{
  int sum = 0;

  for (int i = 0; i < count; i++)
    sum += abs (a[i] - b[i]);
  return sum;
}

/* The mean difference between `block` and the middle of `window`, moved by (dx, dy), over the
 * samples that both have. It is infinite if those are few, or once it is sure to exceed `limit`. */
static float
measure_mismatch (const Block *block, const Block *window, int dx, int dy, float limit)
{
  const int x_offset = (window->side - block->side) / 2 + dx;
  const int y_offset = (window->side - block->side) / 2 + dy;
  const SepRect *a = &block->valid;
  const SepRect *b = &window->valid;
  const int left = MAX (a->x, b->x - x_offset);
  const int top = MAX (a->y, b->y - y_offset);
  const int width = MIN (a->x + a->width, b->x + b->width - x_offset) - left;
  const int height = MIN (a->y + a->height, b->y + b->height - y_offset) - top;

  if (width <= 0 || height <= 0 || 3 * width * height < block->side * block->side)
    return INFINITY;

  const int most = (int) MIN (limit * width * height, 1e9F);
  int sum = 0;

  for (int y = top; y < top + height; y++) {
    const guint8 *first = block->levels + y * block->side + left;
    const guint8 *second = window->levels + (y + y_offset) * window->side + left + x_offset;

    sum += width == SEP_PATCH_SIDE ? sum_differences (first, second, SEP_PATCH_SIDE)
                                   : sum_differences (first, second, width);
    if (sum > most)
      return INFINITY;
  }
  return (float) sum / (width * height);
}

/* The bottom of a V through three mismatches, relative to the middle one. */
static float
interpolate (float before, float middle, float after)
{
  const float slope = MAX (before, after) - middle;

  return isfinite (slope) && slope > 0 ? CLAMP ((before - after) / (2 * slope), -0.5F, 0.5F) : 0;
}

/* Sets `shift` to the best match's, in samples, and returns its mismatch. */
static float
match (const Block *block, const Block *window, int range, SepVector *shift)
{
  float least = measure_mismatch (block, window, 0, 0, INFINITY);
  int x = 0;
  int y = 0;

  *shift = (SepVector){ 0, 0 };
  if (!isfinite (least))
    return least;

  for (int dy = -range; dy <= range; dy++) {
    for (int dx = -range; dx <= range; dx++) {
      const float distance = DISTANCE_COST * (abs (dx) + abs (dy));
      const float cost = distance + measure_mismatch (block, window, dx, dy, least - distance);

      if (cost < least) {
        least = cost;
        x = dx;
        y = dy;
      }
    }
  }

  const float mismatch = measure_mismatch (block, window, x, y, INFINITY);

  shift->x = x +
      interpolate (measure_mismatch (block, window, x - 1, y, INFINITY), mismatch,
          measure_mismatch (block, window, x + 1, y, INFINITY));
  shift->y = y +
      interpolate (measure_mismatch (block, window, x, y - 1, INFINITY), mismatch,
          measure_mismatch (block, window, x, y + 1, INFINITY));
  return mismatch;
}

static SepVector
get_centre (SepBounds bounds)
{
  return (SepVector){ (bounds.x0 + bounds.x1) / 2, (bounds.y0 + bounds.y1) / 2 };
}

static SepVector
get_step (SepBounds bounds)
{
  return (SepVector){ MAX ((bounds.x1 - bounds.x0) / BOX_SAMPLES, 1),
    MAX ((bounds.y1 - bounds.y0) / BOX_SAMPLES, 1) };
}

void
sep_patch_take (SepPatch *patch, const SepPicture *picture, SepBounds bounds)
{
  const Block block = take_block (
      picture, get_centre (bounds), get_step (bounds), SEP_PATCH_SIDE, (guint8 *) patch->levels);

  patch->valid = block.valid;
}

SepVector
sep_patch_find (const SepPatch *patch, const SepPicture *picture, SepBounds expected)
{
  const SepVector step = get_step (expected);
  guint8 levels[WINDOW_SIDE * WINDOW_SIDE];
  const Block block = { (const guint8 *) patch->levels, SEP_PATCH_SIDE, patch->valid };
  const Block window = take_block (picture, get_centre (expected), step, WINDOW_SIDE, levels);
  SepVector shift;

  match (&block, &window, PATCH_RANGE, &shift);
  return (SepVector){ shift.x * step.x, shift.y * step.y };
}

static void
normalize (guint8 *levels, int count)
{
  int sum = 0;
  int deviation = 0;

  for (int i = 0; i < count; i++)
    sum += levels[i];

  const int mean = sum / count;

  for (int i = 0; i < count; i++)
    deviation += abs (levels[i] - mean);

  const float scale = THUMBNAIL_CONTRAST / MAX ((float) deviation / count, LEAST_CONTRAST);

  for (int i = 0; i < count; i++)
    levels[i] = (guint8) CLAMP (128 + (levels[i] - mean) * scale, 0, 255);
}

gboolean
sep_scene_continue (SepScene *scene, const SepPicture *picture, SepVector *shift)
{
  const int side = SEP_THUMBNAIL_SIDE;
  const SepVector centre = { picture->width / 2.0F, picture->height / 2.0F };
  const SepVector step = { (float) picture->width / side, (float) picture->height / side };
  const SepScene last = *scene;
  const Block now = take_block (picture, centre, step, side, (guint8 *) scene->thumbnail);
  const Block before = { (const guint8 *) last.thumbnail, side, now.valid };

  normalize ((guint8 *) scene->thumbnail, side * side);
  scene->started = TRUE;
  scene->mismatch = last.started ? match (&before, &now, THUMBNAIL_RANGE, shift) : 0;

  const gboolean cut =
      !last.started || scene->mismatch > MAX (CUT_MISMATCH, CUT_RISE * last.mismatch);

  *shift = cut ? (SepVector){ 0, 0 } : (SepVector){ shift->x * step.x, shift->y * step.y };
  return !cut;
}
