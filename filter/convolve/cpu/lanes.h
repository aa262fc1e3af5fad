/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SEP_BUNDLE floats that are worked on together. Compilers keep sums of plain arrays in memory. */
#pragma once

#include <string.h>

#include "filter/convolve/cpu/rows.h"

#if defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>

typedef __m256 SepLanes;

static inline SepLanes
sep_lanes_splat (float value)
{
  return _mm256_set1_ps (value);
}

static inline SepLanes
sep_lanes_fma (SepLanes taps, SepLanes values, SepLanes sums)
{
  return _mm256_fmadd_ps (taps, values, sums);
}

static inline SepLanes
sep_lanes_add (SepLanes a, SepLanes b)
{
  return _mm256_add_ps (a, b);
}

static inline SepLanes
sep_lanes_load (const float *from)
{
  return _mm256_loadu_ps (from);
}

static inline void
sep_lanes_store (float *to, SepLanes lanes)
{
  _mm256_storeu_ps (to, lanes);
}

static inline void
sep_lanes_transpose (SepLanes rows[SEP_BUNDLE])
{
  SepLanes pairs[SEP_BUNDLE];
  SepLanes quads[SEP_BUNDLE];

  for (int r = 0; r < SEP_BUNDLE; r += 2) {
    pairs[r] = _mm256_unpacklo_ps (rows[r], rows[r + 1]);
    pairs[r + 1] = _mm256_unpackhi_ps (rows[r], rows[r + 1]);
  }
  for (int r = 0; r < SEP_BUNDLE; r += 2) {
    const int first = r / 4 * 4 + r / 2 % 2;

    quads[r] = _mm256_shuffle_ps (pairs[first], pairs[first + 2], 0x44);
    quads[r + 1] = _mm256_shuffle_ps (pairs[first], pairs[first + 2], 0xEE);
  }
  for (int r = 0; r < 4; r++) {
    rows[r] = _mm256_permute2f128_ps (quads[r], quads[r + 4], 0x20);
    rows[r + 4] = _mm256_permute2f128_ps (quads[r], quads[r + 4], 0x31);
  }
}
#else
typedef struct {
  float at[SEP_BUNDLE];
} SepLanes;

static inline SepLanes
sep_lanes_splat (float value)
{
  return (SepLanes){ { value, value, value, value, value, value, value, value } };
}

static inline SepLanes
sep_lanes_fma (SepLanes taps, SepLanes values, SepLanes sums)
{
  for (int i = 0; i < SEP_BUNDLE; i++)
    sums.at[i] = fmaf (taps.at[i], values.at[i], sums.at[i]);
  return sums;
}

static inline SepLanes
sep_lanes_add (SepLanes a, SepLanes b)
{
  for (int i = 0; i < SEP_BUNDLE; i++)
    a.at[i] += b.at[i];
  return a;
}

static inline SepLanes
sep_lanes_load (const float *from)
{
  SepLanes lanes;

  memcpy (&lanes, from, sizeof lanes);
  return lanes;
}

static inline void
sep_lanes_store (float *to, SepLanes lanes)
{
  memcpy (to, &lanes, sizeof lanes);
}

static inline void
sep_lanes_transpose (SepLanes rows[SEP_BUNDLE])
{
  for (int r = 0; r < SEP_BUNDLE; r++) {
    for (int i = 0; i < r; i++) {
      const float value = rows[r].at[i];

      rows[r].at[i] = rows[i].at[r];
      rows[i].at[r] = value;
    }
  }
}
#endif
