/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The search and refine passes, in loops that the compiler vectorizes. Included once per
 * instruction set. */
#pragma once

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "filter/denoise/cpu/passes.h"

/* Blocks are copied into consecutive bytes, so that each sum is one long loop. */
static inline void
gather (uint8_t *to, const uint8_t *from, ptrdiff_t pitch, ptrdiff_t width, int height)
{
  for (int y = 0; y < height; y++)
    memcpy (to + y * width, from + y * pitch, width);
}

static inline unsigned
least_key (unsigned a, unsigned b)
{
  return a < b ? a : b;
}

static SepVector
search_block (const uint8_t *now, const uint8_t *last, ptrdiff_t pitch)
{
  uint8_t block[SEP_COARSE_SIZE * SEP_COARSE_SIZE];
  uint8_t strips[SEP_COARSE_POSITIONS][(SEP_COARSE_SIZE + 2 * SEP_COARSE_RANGE) * SEP_COARSE_SIZE];
  int sums[SEP_COARSE_POSITIONS * SEP_COARSE_POSITIONS];
  unsigned best = UINT_MAX;

  gather (block, now, pitch, SEP_COARSE_SIZE, SEP_COARSE_SIZE);
  for (int x = 0; x < SEP_COARSE_POSITIONS; x++)
    gather (strips[x], last - SEP_COARSE_RANGE * (pitch + 1) + x, pitch, SEP_COARSE_SIZE,
        SEP_COARSE_SIZE + 2 * SEP_COARSE_RANGE);

  for (int y = 0; y < SEP_COARSE_POSITIONS; y++) {
    for (int x = 0; x < SEP_COARSE_POSITIONS; x++) {
      int sum = 0;

      for (int i = 0; i < SEP_COARSE_SIZE * SEP_COARSE_SIZE; i++)
        sum += abs (block[i] - strips[x][y * SEP_COARSE_SIZE + i]);
      sums[y * SEP_COARSE_POSITIONS + x] = sum;
    }
  }
  for (int i = 0; i < SEP_COARSE_POSITIONS * SEP_COARSE_POSITIONS; i++)
    best = least_key (best, sep_coarse_key (sums[i], sep_search_offset (i, SEP_COARSE_RANGE)));
  return sep_coarse_vector (best);
}

static void
search_row (const SepDenoisePicture *picture, int row)
{
  const ptrdiff_t pitch = picture->thumbnail_pitch;

  for (int column = 0; column < picture->coarse_columns; column++) {
    const ptrdiff_t corner = (row * pitch + column) * SEP_COARSE_SIZE;

    picture->coarse_motion[row * picture->coarse_columns + column] =
        search_block (picture->thumbnail + corner, picture->last_thumbnail + corner, pitch);
  }
}

/* gather () for rows of a motion block, whose samples are widened once for all their sums. GCC
 * would store AVX2's rows in halves, which stalls the loads that follow. */
static inline void
gather_wide (int16_t *restrict to, const uint8_t *restrict from, ptrdiff_t pitch, int height)
{
  for (ptrdiff_t y = 0; y < height; y++)
#ifdef SEP_DENOISE_AVX2
    _mm256_storeu_si256 ((__m256i *) (to + y * SEP_MOTION_BLOCK),
        _mm256_cvtepu8_epi16 (_mm_loadu_si128 ((const __m128i *) (from + y * pitch))));
#else
    for (int x = 0; x < SEP_MOTION_BLOCK; x++)
      to[y * SEP_MOTION_BLOCK + x] = from[y * pitch + x];
#endif
}

static inline int
squared_difference (const int16_t *a, const int16_t *b)
{
  int sum = 0;

  for (int i = 0; i < SEP_MOTION_AREA; i++) {
    const int16_t difference = (int16_t) (a[i] - b[i]);

    sum += difference * difference;
  }
  return sum;
}

static SepOffset
best_candidate (const SepDenoisePicture *picture, const int16_t *block, const uint8_t *reference,
    int column, int row)
{
  const ptrdiff_t pitch = picture->guide_pitch;
  SepOffset candidates[SEP_N_CANDIDATES];
  int16_t moved[SEP_MOTION_AREA];
  unsigned best = UINT_MAX;

  SEP_UNROLL
  for (int i = 0; i < SEP_N_CANDIDATES; i++) {
    const SepOffset candidate = candidates[i] = sep_motion_candidate (picture, column, row, i);
    int same = 0;

    /* Of equal candidates the first has the least key. */
    while (candidates[same].x != candidate.x || candidates[same].y != candidate.y)
      same++;
    if (same < i)
      continue;
    gather_wide (moved, reference + candidate.y * pitch + candidate.x, pitch, SEP_MOTION_BLOCK);
    best = least_key (best, sep_candidate_key (squared_difference (block, moved), candidate, i));
  }
  return candidates[sep_motion_key_index (best)];
}

static SepOffset
best_step (const int16_t *block, const uint8_t *reference, ptrdiff_t pitch)
{
  int16_t strip[(SEP_MOTION_BLOCK + 2 * SEP_STEP_RANGE) * SEP_MOTION_BLOCK];
  int sums[SEP_STEP_POSITIONS * SEP_STEP_POSITIONS];
  unsigned best = UINT_MAX;

  for (int x = 0; x < SEP_STEP_POSITIONS; x++) {
    gather_wide (strip, reference - SEP_STEP_RANGE * (pitch + 1) + x, pitch,
        SEP_MOTION_BLOCK + 2 * SEP_STEP_RANGE);
    for (ptrdiff_t y = 0; y < SEP_STEP_POSITIONS; y++)
      sums[y * SEP_STEP_POSITIONS + x] = squared_difference (block, strip + y * SEP_MOTION_BLOCK);
  }
  for (int i = 0; i < SEP_STEP_POSITIONS * SEP_STEP_POSITIONS; i++)
    best = least_key (best, sep_step_key (sums[i], i));
  return sep_search_offset (sep_motion_key_index (best), SEP_STEP_RANGE);
}

static SepGradients
sum_gradients (const int16_t *block, const uint8_t *at_rest, SepOffset offset, ptrdiff_t pitch)
{
  const uint8_t *reference = at_rest + offset.y * pitch + offset.x;
  int16_t left[SEP_MOTION_AREA], right[SEP_MOTION_AREA], still[SEP_MOTION_AREA];
  int16_t middle[SEP_MOTION_AREA + 2 * SEP_MOTION_BLOCK];
  SepGradients sums = { 0 };

  gather_wide (left, reference - 1, pitch, SEP_MOTION_BLOCK);
  gather_wide (right, reference + 1, pitch, SEP_MOTION_BLOCK);
  gather_wide (middle, reference - pitch, pitch, SEP_MOTION_BLOCK + 2);
  for (int i = 0; i < SEP_MOTION_AREA; i++) {
    const int16_t x = (int16_t) (right[i] - left[i]);
    const int16_t y = (int16_t) (middle[i + 2 * SEP_MOTION_BLOCK] - middle[i]);
    const int16_t d = (int16_t) (block[i] - middle[i + SEP_MOTION_BLOCK]);

    sums.xx += x * x;
    sums.xy += x * y;
    sums.yy += y * y;
    sums.xd += x * d;
    sums.yd += y * d;
    sums.dd += d * d;
    sums.x += x;
    sums.y += y;
    sums.d += d;
  }
  gather_wide (still, at_rest, pitch, SEP_MOTION_BLOCK);
  for (int i = 0; i < SEP_MOTION_AREA; i++)
    sums.d_at_rest += block[i] - still[i];
  sums.at_rest = squared_difference (block, still);
  sums.displaced = squared_difference (middle + SEP_MOTION_BLOCK, still);
  return sums;
}

static void
refine_row (const SepDenoisePicture *picture, int row)
{
  const ptrdiff_t pitch = picture->guide_pitch;
  const int columns = 2 * picture->coarse_columns;

  for (int column = 0; column < columns; column++) {
    const ptrdiff_t corner = (row * pitch + column) * SEP_MOTION_BLOCK;
    const uint8_t *reference = picture->reference + corner;
    int16_t block[SEP_MOTION_AREA];

    gather_wide (block, picture->guide + corner, pitch, SEP_MOTION_BLOCK);

    const SepOffset start = best_candidate (picture, block, reference, column, row);
    const SepOffset step = best_step (block, reference + start.y * pitch + start.x, pitch);
    const SepOffset offset = { start.x + step.x, start.y + step.y };
    const SepGradients sums = sum_gradients (block, reference, offset, pitch);

    picture->motion[row * columns + column] = sep_motion_vector (picture, offset, &sums);
  }
}
