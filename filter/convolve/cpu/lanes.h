/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One float for each row of a bundle. Compilers keep sums of plain arrays in memory. */
#pragma once

#include <string.h>

#include "filter/convolve/cpu/rows.h"

#if defined(__AVX512F__)
#include <immintrin.h>

#define SEP_LANES 16

typedef __m512 SepLanes;

#define sep_lanes_splat _mm512_set1_ps
#define sep_lanes_fma _mm512_fmadd_ps
#define sep_lanes_add _mm512_add_ps
#define sep_lanes_load _mm512_loadu_ps
#define sep_lanes_store _mm512_storeu_ps

/* Each round interleaves the first half of the rows with the second. */
static inline void
sep_lanes_transpose (SepLanes rows[SEP_LANES])
{
  const __m512i low = _mm512_setr_epi32 (0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  const __m512i high = _mm512_add_epi32 (low, _mm512_set1_epi32 (SEP_LANES / 2));

#pragma GCC unroll 4
  for (int round = 0; round < 4; round++) {
    SepLanes mixed[SEP_LANES];

    for (int r = 0; r < SEP_LANES; r++)
      mixed[r] =
          _mm512_permutex2var_ps (rows[r / 2], r % 2 ? high : low, rows[(r + SEP_LANES) / 2]);
    for (int r = 0; r < SEP_LANES; r++)
      rows[r] = mixed[r];
  }
}
#elif defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>

#define SEP_LANES 8

typedef __m256 SepLanes;

#define sep_lanes_splat _mm256_set1_ps
#define sep_lanes_fma _mm256_fmadd_ps
#define sep_lanes_add _mm256_add_ps
#define sep_lanes_load _mm256_loadu_ps
#define sep_lanes_store _mm256_storeu_ps

static inline void
sep_lanes_transpose (SepLanes rows[SEP_LANES])
{
  SepLanes pairs[SEP_LANES];
  SepLanes quads[SEP_LANES];

  for (int r = 0; r < SEP_LANES; r += 2) {
    pairs[r] = _mm256_unpacklo_ps (rows[r], rows[r + 1]);
    pairs[r + 1] = _mm256_unpackhi_ps (rows[r], rows[r + 1]);
  }
  for (int r = 0; r < SEP_LANES; r += 2) {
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
#define SEP_LANES 8

typedef struct {
  float at[SEP_LANES];
} SepLanes;

static inline SepLanes
sep_lanes_splat (float value)
{
  return (SepLanes){ { value, value, value, value, value, value, value, value } };
}

static inline SepLanes
sep_lanes_fma (SepLanes taps, SepLanes values, SepLanes sums)
{
  for (int i = 0; i < SEP_LANES; i++)
    sums.at[i] = fmaf (taps.at[i], values.at[i], sums.at[i]);
  return sums;
}

static inline SepLanes
sep_lanes_add (SepLanes a, SepLanes b)
{
  for (int i = 0; i < SEP_LANES; i++)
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
sep_lanes_transpose (SepLanes rows[SEP_LANES])
{
  for (int r = 0; r < SEP_LANES; r++) {
    for (int i = 0; i < r; i++) {
      const float value = rows[r].at[i];

      rows[r].at[i] = rows[i].at[r];
      rows[i].at[r] = value;
    }
  }
}
#endif
