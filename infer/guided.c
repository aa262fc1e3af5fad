/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "infer/guided.h"

#include <string.h>

#include "infer/vectorized.h"

/* A variance below this is noise, and no edge. */
#define REGULARIZATION 1e-4F

/* The planes of the scratch memory. The linear model's four later take the place of the first. */
enum {
  R,
  G,
  B,
  M,
  RM,
  GM,
  BM,
  RR,
  RG,
  RB,
  GG,
  GB,
  BB,
  N_MOMENTS
};

static float
sum_clamped (const float *row, int width, int centre)
{
  float sum = 0;

  for (int x = centre - SEP_BOX_RADIUS; x <= centre + SEP_BOX_RADIUS; x++)
    sum += row[CLAMP (x, 0, width - 1)];
  return sum;
}

SEP_VECTORIZED static void
sum_across (float *restrict sums, const float *restrict row, int width)
{
  const int radius = SEP_BOX_RADIUS;

  for (int x = radius; x < width - radius; x++) {
    float sum = row[x - radius];

    for (int offset = 1 - radius; offset <= radius; offset++)
      sum += row[x + offset];
    sums[x] = sum;
  }
  for (int x = 0; x < MIN (radius, width); x++) {
    sums[x] = sum_clamped (row, width, x);
    sums[width - 1 - x] = sum_clamped (row, width, width - 1 - x);
  }
}

/* Each row's sum follows from the one above. */
SEP_VECTORIZED static void
sum_down (float *scratch, const float *plane, SepPlaneSize size)
{
  const int radius = SEP_BOX_RADIUS;
  const int width = size.width;
  const int last = size.height - 1;
  const float scale = 1.0F / ((2 * radius + 1) * (2 * radius + 1));

  memset (scratch, 0, sizeof (float) * width);
  for (int y = -radius; y <= radius; y++)
    for (int x = 0; x < width; x++)
      scratch[x] += plane[CLAMP (y, 0, last) * width + x] * scale;
  for (int y = 1; y <= last; y++) {
    const float *restrict entering = plane + MIN (y + radius, last) * width;
    const float *restrict leaving = plane + MAX (y - radius - 1, 0) * width;
    const float *restrict above = scratch + (y - 1) * width;
    float *restrict sums = scratch + y * width;

    for (int x = 0; x < width; x++)
      sums[x] = above[x] + (entering[x] - leaving[x]) * scale;
  }
}

void
sep_box_filter (float *plane, SepPlaneSize size, float *scratch)
{
  sum_down (scratch, plane, size);
  for (int y = 0; y < size.height; y++)
    sum_across (plane + y * size.width, scratch + y * size.width, size.width);
}

SEP_VECTORIZED static void
multiply (float *restrict product, const float *a, const float *b, int count)
{
  for (int i = 0; i < count; i++)
    product[i] = a[i] * b[i];
}

/* Fits mask = slopes . colour + offset around each pixel, from the moments' local means. */
SEP_VECTORIZED static void
fit (float *moments, int n)
{
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int i = 0; i < n; i++) {
    float *p = moments + i;
    const float r = p[R * n];
    const float g = p[G * n];
    const float b = p[B * n];
    const float m = p[M * n];
    const float rm = p[RM * n] - r * m;
    const float gm = p[GM * n] - g * m;
    const float bm = p[BM * n] - b * m;
    const float rr = p[RR * n] - r * r + REGULARIZATION;
    const float gg = p[GG * n] - g * g + REGULARIZATION;
    const float bb = p[BB * n] - b * b + REGULARIZATION;
    const float rg = p[RG * n] - r * g;
    const float rb = p[RB * n] - r * b;
    const float gb = p[GB * n] - g * b;

    /* Gaussian elimination: a gray edge makes the covariance too near singular for Cramer's rule.
     */
    const float g_per_r = rg / rr;
    const float b_per_r = rb / rr;
    const float gg_rest = gg - g_per_r * rg;
    const float gb_rest = gb - g_per_r * rb;
    const float gm_rest = gm - g_per_r * rm;
    const float b_per_g = gb_rest / gg_rest;
    const float b_slope =
        (bm - b_per_r * rm - b_per_g * gm_rest) / (bb - b_per_r * rb - b_per_g * gb_rest);
    const float g_slope = (gm_rest - gb_rest * b_slope) / gg_rest;
    const float r_slope = (rm - rg * g_slope - rb * b_slope) / rr;

    p[R * n] = r_slope;
    p[G * n] = g_slope;
    p[B * n] = b_slope;
    p[M * n] = m - r_slope * r - g_slope * g - b_slope * b;
  }
}

static SepPlaneSize
halve_size (SepPlaneSize size)
{
  return (SepPlaneSize){ (size.width + 1) / 2, (size.height + 1) / 2 };
}

float *
sep_guided_new_scratch (SepPlaneSize size)
{
  const SepPlaneSize half = halve_size (size);

  return g_malloc0_n ((gsize) half.width * half.height, sizeof (float) * (N_MOMENTS + 1));
}

/* Each sample is the mean of two by two, with the last row and column repeated. */
SEP_VECTORIZED static void
halve (float *restrict half, const float *plane, SepPlaneSize size)
{
  for (int y = 0; y < size.height; y += 2, half += (size.width + 1) / 2) {
    const float *upper = plane + y * size.width;
    const float *lower = plane + MIN (y + 1, size.height - 1) * size.width;

    for (int x = 0; x < size.width / 2; x++)
      half[x] = (upper[2 * x] + lower[2 * x] + upper[2 * x + 1] + lower[2 * x + 1]) / 4;
    if (size.width % 2)
      half[size.width / 2] = (upper[size.width - 1] + lower[size.width - 1]) / 2;
  }
}

/* Row `y` of a halved plane at twice its size, interpolated linearly. */
SEP_VECTORIZED static void
double_row (float *restrict row, const float *half, SepPlaneSize size, int y)
{
  const float *near = half + y / 2 * size.width;
  const float *far = half + CLAMP (y / 2 + (y % 2 ? 1 : -1), 0, size.height - 1) * size.width;
  const int last = size.width - 1;

  row[0] = 0.75F * near[0] + 0.25F * far[0];
  for (int x = 0; x < last; x++) {
    const float left = 0.75F * near[x] + 0.25F * far[x];
    const float right = 0.75F * near[x + 1] + 0.25F * far[x + 1];

    row[2 * x + 1] = 0.75F * left + 0.25F * right;
    row[2 * x + 2] = 0.25F * left + 0.75F * right;
  }
  row[2 * last + 1] = 0.75F * near[last] + 0.25F * far[last];
}

/* Sets row `y` of the mask from the linear model's four planes, behind which there is room. */
SEP_VECTORIZED static void
apply (float *restrict mask, const float *guide, float *model, SepPlaneSize size, int y)
{
  const SepPlaneSize half = halve_size (size);
  const int area = size.width * size.height;
  const int n = half.width * half.height;
  const int stride = 2 * half.width;
  float *rows = model + (M + 1) * n;

  for (int p = R; p <= M; p++)
    double_row (rows + p * stride, model + p * n, half, y);
  for (int x = 0; x < size.width; x++)
    mask[x] = rows[R * stride + x] * guide[x] + rows[G * stride + x] * guide[area + x] +
        rows[B * stride + x] * guide[2 * area + x] + rows[M * stride + x];
}

void
sep_guided_filter (float *mask, const float *guide, SepPlaneSize size, float *scratch)
{
  static const int factors[N_MOMENTS][2] = {
    [RM] = { R, M }, { G, M }, { B, M }, { R, R }, { R, G }, { R, B }, { G, G }, { G, B }, { B, B }
  };
  const SepPlaneSize half = halve_size (size);
  const int area = size.width * size.height;
  const int n = half.width * half.height;
  float *spare = scratch + N_MOMENTS * n;

  for (int p = R; p <= M; p++)
    halve (scratch + p * n, p == M ? mask : guide + p * area, size);
  for (int p = RM; p < N_MOMENTS; p++)
    multiply (scratch + p * n, scratch + factors[p][0] * n, scratch + factors[p][1] * n, n);
  for (int p = 0; p < N_MOMENTS; p++)
    sep_box_filter (scratch + p * n, half, spare);

  fit (scratch, n);
  for (int p = R; p <= M; p++)
    sep_box_filter (scratch + p * n, half, spare);
  for (int y = 0; y < size.height; y++)
    apply (mask + y * size.width, guide + y * size.width, scratch, size, y);
}
