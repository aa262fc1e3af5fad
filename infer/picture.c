/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "infer/picture.h"

#include <math.h>
#include <string.h>

#include "infer/vectorized.h"

/* More is no real video's, and would only multiply the model's work. */
#define MAX_STRETCH 4.0

/* The exposure is measured on a grid of this many pixels on a side. */
#define GRID 64
/* A picture is brightened until this percentile reaches this level, by at most this factor. */
#define BRIGHT_PERCENTILE 99
#define BRIGHT_LEVEL (230.0F / 255)
#define MAX_GAIN 8.0F
/* HDR clips at reference white, unless more than the rest of this percentile lies above it. */
#define WHITE_PERCENTILE 95
#define MAX_WHITE 50.0F

#define CURVE_STEPS 1023

typedef struct {
  float to_linear[SEP_TRANSFER_HLG + 1][CURVE_STEPS + 1]; /* reference white is 1 */
  float root_to_gamma[CURVE_STEPS + 1]; /* by the root of linear light, to resolve shadows */
} Curves;

/* BT.2100's curves, with BT.2408's reference whites: 203 nits, and 75% of HLG's signal. */
static double
pq_to_linear (double signal)
{
  const double power = pow (signal, 1 / 78.84375);

  return pow (fmax (power - 0.8359375, 0) / (18.8515625 - 18.6875 * power), 1 / 0.1593017578125) *
      10000 / 203;
}

static double
hlg_to_linear (double signal)
{
  const double scene = signal <= 0.5 ? signal * signal / 3
                                     : (exp ((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;

  return pow (scene / 0.26496256, 1.2);
}

static gpointer
make_curves (gpointer data)
{
  Curves *curves = data;

  for (int i = 0; i <= CURVE_STEPS; i++) {
    const double signal = (double) i / CURVE_STEPS;

    curves->to_linear[SEP_TRANSFER_LINEAR][i] = signal;
    curves->to_linear[SEP_TRANSFER_PQ][i] = pq_to_linear (signal);
    curves->to_linear[SEP_TRANSFER_HLG][i] = hlg_to_linear (signal);
    curves->root_to_gamma[i] = pow (signal, 2 / 2.4);
  }
  return curves;
}

static const Curves *
get_curves (void)
{
  static Curves curves;
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, make_curves, &curves);
}

static inline float
clip (float value)
{
  return value < 0 ? 0 : value > 1 ? 1 : value;
}

static inline float
look_up (const float *curve, float value)
{
  return curve[(int) lrintf (clip (value) * CURVE_STEPS)];
}

/* These three steps work in place on `count` pixels, in three rows. */
SEP_VECTORIZED static void
convert_to_rgb (const SepPicture *picture, float *const rows[3], int count)
{
  float *restrict first = rows[0];
  float *restrict second = rows[1];
  float *restrict third = rows[2];
  float m[3][4];

  memcpy (m, picture->to_rgb, sizeof m);
  for (int x = 0; x < count; x++) {
    const float a = first[x];
    const float b = second[x];
    const float c = third[x];

    first[x] = m[0][0] * a + m[0][1] * b + m[0][2] * c + m[0][3];
    second[x] = m[1][0] * a + m[1][1] * b + m[1][2] * c + m[1][3];
    third[x] = m[2][0] * a + m[2][1] * b + m[2][2] * c + m[2][3];
  }
}

static void
linearize (const SepPicture *picture, float *const rows[3], int count)
{
  const float *curve = get_curves ()->to_linear[picture->transfer];

  for (int c = 0; c < 3; c++)
    for (int x = 0; x < count; x++)
      rows[c][x] = look_up (curve, rows[c][x]);

  for (int x = 0; picture->wide_gamut && x < count; x++) {
    const float r = rows[0][x];
    const float g = rows[1][x];
    const float b = rows[2][x];

    rows[0][x] = 1.6605F * r - 0.5876F * g - 0.0728F * b;
    rows[1][x] = -0.1246F * r + 1.1329F * g - 0.0083F * b;
    rows[2][x] = -0.0182F * r - 0.1006F * g + 1.1187F * b;
  }
}

static void
encode_gamma (const SepPicture *picture, float *const rows[3], int count)
{
  const float *curve = get_curves ()->root_to_gamma;
  const float scale = 1 / picture->white;

  for (int c = 0; c < 3; c++)
    for (int x = 0; x < count; x++)
      rows[c][x] = look_up (curve, sqrtf (clip (rows[c][x] * scale)));
}

static inline int
load_word (const guint8 *bytes)
{
  return bytes[0] | bytes[1] << 8;
}

/* Of each pixel's brightest component, between two bounds. */
SEP_VECTORIZED static float
find_percentile (float *const rows[3], int percentile, float low, float high)
{
  /* Bisection counts in vectors, which is quicker than sorting. */
  for (int step = 0; step < 14; step++) {
    const float middle = (low + high) / 2;
    int n_above = 0;

    for (int i = 0; i < GRID * GRID; i++)
      n_above += (rows[0][i] > middle) | (rows[1][i] > middle) | (rows[2][i] > middle);
    *(100 * n_above > (100 - percentile) * GRID * GRID ? &low : &high) = middle;
  }
  return high;
}

/* Counted from the side that is shown first, so that a turned copy gives the same pixels. */
static int
get_grid_line (int index, int size, gboolean flipped)
{
  const int position = (2 * index + 1) * size / (2 * GRID);

  return flipped ? size - 1 - position : position;
}

void
sep_picture_measure (SepPicture *picture)
{
  float grid[3][GRID * GRID] = { 0 };
  float *const rows[3] = { grid[0], grid[1], grid[2] };

  for (int i = 0; i < GRID * GRID; i++) {
    const SepOrientation orientation = picture->orientation;
    const int x = get_grid_line (i % GRID, picture->width, orientation & SEP_ORIENTATION_FLIP_X);
    const int y = get_grid_line (i / GRID, picture->height, orientation & SEP_ORIENTATION_FLIP_Y);

    for (int c = 0; c < picture->n_components; c++) {
      const SepRaster *samples = &picture->components[c];
      const guint8 *sample = samples->data +
          MIN (y >> samples->y_shift, samples->height - 1) * samples->stride +
          (x >> samples->x_shift) * samples->step;

      grid[c][i] = picture->sample_bytes == 1 ? *sample : load_word (sample);
    }
  }
  convert_to_rgb (picture, rows, GRID * GRID);
  if (picture->transfer != SEP_TRANSFER_GAMMA) {
    linearize (picture, rows, GRID * GRID);
    picture->white = find_percentile (rows, WHITE_PERCENTILE, 1, MAX_WHITE);
    encode_gamma (picture, rows, GRID * GRID);
  }
  picture->gain = BRIGHT_LEVEL /
      find_percentile (rows, BRIGHT_PERCENTILE, BRIGHT_LEVEL / MAX_GAIN, BRIGHT_LEVEL);
}

SepPicture
sep_picture_get_field (const SepPicture *picture, int field)
{
  SepPicture result = *picture;

  for (int c = 0; c < picture->n_components; c++) {
    SepRaster *samples = &result.components[c];

    if (samples->height > 1) {
      samples->data += field * samples->stride;
      samples->stride *= 2;
      samples->height = sep_field_height (samples->height, 2, field);
    }
  }
  result.height = result.components[0].height;
  result.pixel_aspect /= 2;
  result.interleaved = FALSE;
  return result;
}

SepOrientation
sep_orientation_turn (SepOrientation orientation)
{
  /* A clockwise turn mirrors what is shown as the vertical axis, and swaps the axes. */
  return orientation ^ SEP_ORIENTATION_TRANSPOSE ^
      (orientation & SEP_ORIENTATION_TRANSPOSE ? SEP_ORIENTATION_FLIP_X : SEP_ORIENTATION_FLIP_Y);
}

SepView
sep_picture_get_view (const SepPicture *picture, SepOrientation orientation)
{
  const int width = (int) lrint (picture->width * CLAMP (picture->pixel_aspect, 1, MAX_STRETCH));
  const int height =
      (int) lrint (picture->height * CLAMP (1 / picture->pixel_aspect, 1, MAX_STRETCH));

  return orientation & SEP_ORIENTATION_TRANSPOSE ? (SepView){ orientation, height, width }
                                                 : (SepView){ orientation, width, height };
}

/* The same part of the same view, before it is turned. */
static SepBounds
turn_back (SepView *view, SepBounds b)
{
  if (view->orientation & SEP_ORIENTATION_TRANSPOSE) {
    *view = (SepView){ view->orientation, view->height, view->width };
    b = (SepBounds){ b.y0, b.x0, b.y1, b.x1 };
  }
  if (view->orientation & SEP_ORIENTATION_FLIP_X)
    b = (SepBounds){ view->width - b.x1, b.y0, view->width - b.x0, b.y1 };
  if (view->orientation & SEP_ORIENTATION_FLIP_Y)
    b = (SepBounds){ b.x0, view->height - b.y1, b.x1, view->height - b.y0 };
  view->orientation = SEP_ORIENTATION_AS_STORED;
  return b;
}

SepBounds
sep_view_to_picture (const SepView *view, const SepPicture *picture, SepBounds bounds)
{
  SepView stored = *view;
  const SepBounds b = turn_back (&stored, bounds);
  const float x_scale = (float) picture->width / stored.width;
  const float y_scale = (float) picture->height / stored.height;

  return (SepBounds){ b.x0 * x_scale, b.y0 * y_scale, b.x1 * x_scale, b.y1 * y_scale };
}

SepWalk
sep_orientation_get_walk (SepOrientation orientation, int width, int height, int stride)
{
  const gboolean transposed = orientation & SEP_ORIENTATION_TRANSPOSE;
  SepWalk walk = { 0, transposed ? stride : 1, transposed ? 1 : stride };

  if (orientation & SEP_ORIENTATION_FLIP_X) {
    walk.origin += walk.x_step * ((transposed ? height : width) - 1);
    walk.x_step = -walk.x_step;
  }
  if (orientation & SEP_ORIENTATION_FLIP_Y) {
    walk.origin += walk.y_step * ((transposed ? width : height) - 1);
    walk.y_step = -walk.y_step;
  }
  return walk;
}

typedef float Quad __attribute__ ((vector_size (4 * sizeof (float)), aligned (sizeof (float))));

/* The resampling of one axis: output i is the sum of n_taps inputs from first[i] on, weighted. */
typedef struct {
  int n_taps;
  int stride; /* an output's weights are padded with zeros to whole Quads */
  int *first;
  float *weights;
  gboolean is_copy;
} Axis;

/* Each output is the mean over its own span of the input, or over one sample's if that is more,
 * which amounts to linear interpolation. `ratio` is input samples for one output. */
static Axis
make_axis (int start, int count, double ratio, int n_inputs)
{
  const double span = MIN (MAX (ratio, 1), n_inputs);
  const gboolean aligned = ratio == floor (ratio) && (start + count) * ratio <= n_inputs;
  const int n_taps = MIN ((int) ceil (span) + !aligned, n_inputs);
  const int stride = sep_round_up (n_taps, 4);
  const Axis axis = { n_taps, stride, g_new0 (int, count),
    g_malloc0_n (count, sizeof (float) * stride), aligned && ratio == 1 };

  for (int i = 0; i < count; i++) {
    const double low = CLAMP ((start + i + 0.5) * ratio - span / 2, 0, n_inputs - span);

    axis.first[i] = MIN ((int) low, n_inputs - n_taps);
    for (int t = 0; t < n_taps; t++) {
      const int input = axis.first[i] + t;
      const double covered = MIN (input + 1, low + span) - MAX (input, low);

      axis.weights[i * stride + t] = MAX (covered, 0) / span;
    }
  }
  return axis;
}

/* Sets `sums` to the weighted sum of `n_rows` rows of samples, or adds that to them. */
static inline void
add_samples (float *restrict sums, const guint8 *restrict row, const SepRaster *samples, int count,
    int step, int bytes, const float *restrict weights, int n_rows, gboolean adds)
{
  const ptrdiff_t stride = samples->stride;

  for (int x = 0; x < count; x++) {
    float sum = adds ? sums[x] : 0;

    for (int t = 0; t < n_rows; t++) {
      const guint8 *sample = row + t * stride + x * step;

      sum += weights[t] * (bytes == 1 ? *sample : load_word (sample));
    }
    sums[x] = sum;
  }
}

/* Up to four rows in one pass, which is unrolled only for a constant number. */
static inline __attribute__ ((always_inline)) void
sum_rows (float *sums, const guint8 *row, const SepRaster *samples, int count, int step, int bytes,
    const float *weights, int n_rows)
{
  int t = MIN (n_rows, 4);

  if (t == 4)
    add_samples (sums, row, samples, count, step, bytes, weights, 4, FALSE);
  else if (t == 3)
    add_samples (sums, row, samples, count, step, bytes, weights, 3, FALSE);
  else if (t == 2)
    add_samples (sums, row, samples, count, step, bytes, weights, 2, FALSE);
  else
    add_samples (sums, row, samples, count, step, bytes, weights, 1, FALSE);
  for (; t < n_rows; t++)
    add_samples (
        sums, row + t * samples->stride, samples, count, step, bytes, weights + t, 1, TRUE);
}

SEP_VECTORIZED static void
filter_down (float *sums, const guint8 *row, const SepRaster *samples, int count, int bytes,
    const float *weights, int n_rows)
{
  const int step = samples->step;

  /* Only a constant step is vectorized. */
  if (bytes == 1 && step == 1)
    sum_rows (sums, row, samples, count, 1, 1, weights, n_rows);
  else if (bytes == 1 && step == 2)
    sum_rows (sums, row, samples, count, 2, 1, weights, n_rows);
  else if (bytes == 1 && step == 4)
    sum_rows (sums, row, samples, count, 4, 1, weights, n_rows);
  else if (bytes == 1)
    sum_rows (sums, row, samples, count, step, 1, weights, n_rows);
  else
    sum_rows (sums, row, samples, count, step, 2, weights, n_rows);
}

static inline Quad
weigh (const Axis *axis, int stride, const float *sums, int x)
{
  const Quad *inputs = (const Quad *) (sums + axis->first[x]);
  const Quad *weights = (const Quad *) (axis->weights + x * stride);
  Quad sum = inputs[0] * weights[0];

  for (int i = 1; i < stride / 4; i++)
    sum += inputs[i] * weights[i];
  return sum;
}

static inline Quad
add_pairs (Quad a, Quad b)
{
  return (Quad){ a[0], a[2], b[0], b[2] } + (Quad){ a[1], a[3], b[1], b[3] };
}

static inline void
filter_row (const Axis *axis, int stride, const float *sums, float *restrict row, int count)
{
  int x = 0;

  /* Four at a time share the shuffles that add up a Quad. */
  for (; x + 4 <= count; x += 4)
    *(Quad *) (row + x) =
        add_pairs (add_pairs (weigh (axis, stride, sums, x), weigh (axis, stride, sums, x + 1)),
            add_pairs (weigh (axis, stride, sums, x + 2), weigh (axis, stride, sums, x + 3)));
  for (; x < count; x++) {
    const Quad sum = weigh (axis, stride, sums, x);

    row[x] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
  }
}

/* Reads one component, row by row. */
typedef struct {
  const SepRaster *samples;
  int sample_bytes;
  Axis across, down;
  int count; /* outputs in a row */
  int left, n_columns; /* the inputs that they need, from which `across` counts */
  float *sums; /* for each of those, and the rest of the last Quad */
} Reader;

static Reader
make_reader (const SepPicture *picture, int component, const SepView *view, SepRect part)
{
  const SepRaster *samples = &picture->components[component];
  const double x_ratio = (double) picture->width / view->width / (1 << samples->x_shift);
  const double y_ratio = (double) picture->height / view->height / (1 << samples->y_shift);
  Reader reader = {
    .samples = samples,
    .sample_bytes = picture->sample_bytes,
    .across = make_axis (part.x, part.width, x_ratio, samples->width),
    .down = make_axis (part.y, part.height, y_ratio, samples->height),
    .count = part.width,
  };

  reader.left = reader.across.first[0];
  for (int x = 0; x < part.width; x++)
    reader.across.first[x] -= reader.left;
  reader.n_columns = reader.across.first[part.width - 1] + reader.across.n_taps;
  reader.sums = g_new0 (float, reader.n_columns + 3);
  return reader;
}

static void
clear_reader (Reader *reader)
{
  g_free (reader->across.first);
  g_free (reader->across.weights);
  g_free (reader->down.first);
  g_free (reader->down.weights);
  g_free (reader->sums);
}

SEP_VECTORIZED static void
read_row (const Reader *reader, int y, float *row)
{
  const SepRaster *samples = reader->samples;
  const Axis *down = &reader->down;
  const Axis *across = &reader->across;
  float *sums = across->is_copy ? row : reader->sums;

  filter_down (sums,
      samples->data + down->first[y] * samples->stride + reader->left * samples->step, samples,
      reader->n_columns, reader->sample_bytes, &down->weights[y * down->stride], down->n_taps);

  if (across->is_copy)
    return;
  /* The usual cases gain from being unrolled. */
  if (across->stride == 4)
    filter_row (across, 4, sums, row, reader->count);
  else if (across->stride == 8)
    filter_row (across, 8, sums, row, reader->count);
  else
    filter_row (across, across->stride, sums, row, reader->count);
}

SEP_VECTORIZED static void
write_row (float *restrict to, ptrdiff_t step, const float *row, int count, const SepPlanes *planes)
{
  const float gain = planes->gain;
  const float full_scale = planes->full_scale;

  for (int x = 0; x < count; x++)
    to[x * step] = clip (row[x] * gain) * full_scale;
}

void
sep_picture_read (
    const SepPicture *picture, const SepView *view, SepRect part, const SepPlanes *planes)
{
  const SepWalk walk =
      sep_orientation_get_walk (view->orientation, part.width, part.height, planes->stride);
  SepView stored_view = *view;
  const SepBounds b = turn_back (
      &stored_view, (SepBounds){ part.x, part.y, part.x + part.width, part.y + part.height });
  const SepRect stored = { (int) b.x0, (int) b.y0, (int) (b.x1 - b.x0), (int) (b.y1 - b.y0) };
  g_autofree float *scratch = g_new0 (float, 3 * (gsize) stored.width);
  float *const rows[3] = { scratch, scratch + stored.width, scratch + 2 * stored.width };
  const int n_readers = picture->n_components;
  Reader readers[3];

  for (int c = 0; c < n_readers; c++)
    readers[c] = make_reader (picture, c, &stored_view, stored);

  for (int y = 0; y < stored.height; y++) {
    for (int c = 0; c < n_readers; c++)
      read_row (&readers[c], y, rows[c]);
    convert_to_rgb (picture, rows, stored.width);
    if (picture->transfer != SEP_TRANSFER_GAMMA) {
      linearize (picture, rows, stored.width);
      encode_gamma (picture, rows, stored.width);
    }
    for (int c = 0; c < 3; c++)
      write_row (planes->rgb[c] + walk.origin + y * walk.y_step, walk.x_step, rows[c], stored.width,
          planes);
  }

  for (int c = 0; c < n_readers; c++)
    clear_reader (&readers[c]);
}
