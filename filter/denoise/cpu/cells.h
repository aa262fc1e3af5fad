/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The shuffles that give each lane of a vector one of SEP_N_LANES neighbouring cells. */
#pragma once

#include "filter/denoise/picture.h"

#if defined(SEP_DENOISE_AVX2)
/* Transposes the lower halves of four vectors, and their upper halves. */
static inline void
transpose_halves (SepLanes to[SEP_CELL], const SepLanes from[SEP_CELL])
{
  const SepLanes a = _mm256_unpacklo_ps (from[0], from[1]);
  const SepLanes b = _mm256_unpacklo_ps (from[2], from[3]);
  const SepLanes c = _mm256_unpackhi_ps (from[0], from[1]);
  const SepLanes d = _mm256_unpackhi_ps (from[2], from[3]);

  to[0] = _mm256_shuffle_ps (a, b, 0x44);
  to[1] = _mm256_shuffle_ps (a, b, 0xEE);
  to[2] = _mm256_shuffle_ps (c, d, 0x44);
  to[3] = _mm256_shuffle_ps (c, d, 0xEE);
}
#endif

/* Splits a row of the cells, so that vector x holds sample x of each. */
static inline void
load_cells (SepLanes to[SEP_CELL], const float *from)
{
#if defined(SEP_DENOISE_AVX2)
  SepLanes pairs[SEP_CELL];

  for (ptrdiff_t i = 0; i < SEP_CELL; i++)
    pairs[i] = _mm256_loadu2_m128 (from + (i + SEP_CELL) * SEP_CELL, from + i * SEP_CELL);
  transpose_halves (to, pairs);
#elif defined(SEP_DENOISE_NEON)
  const float32x4x4_t cells = vld4q_f32 (from);

  for (int x = 0; x < SEP_CELL; x++)
    to[x] = cells.val[x];
#else
  memcpy (to, from, SEP_CELL * sizeof (float));
#endif
}

static inline void
store_cells (float *to, const SepLanes from[SEP_CELL])
{
#if defined(SEP_DENOISE_AVX2)
  SepLanes pairs[SEP_CELL];

  transpose_halves (pairs, from);
  for (ptrdiff_t i = 0; i < SEP_CELL; i++)
    _mm256_storeu2_m128 (to + (i + SEP_CELL) * SEP_CELL, to + i * SEP_CELL, pairs[i]);
#elif defined(SEP_DENOISE_NEON)
  vst4q_f32 (to, ((float32x4x4_t){ { from[0], from[1], from[2], from[3] } }));
#else
  memcpy (to, from, SEP_CELL * sizeof (float));
#endif
}

/* Gives each lane the value of the next. The last takes the first of `following`. */
static inline SepLanes
next_lanes (SepLanes lanes, SepLanes following)
{
#if defined(SEP_DENOISE_AVX2)
  return _mm256_permutevar8x32_ps (
      _mm256_blend_ps (lanes, following, 1), _mm256_setr_epi32 (1, 2, 3, 4, 5, 6, 7, 0));
#elif defined(SEP_DENOISE_NEON)
  return vextq_f32 (lanes, following, 1);
#else
  (void) lanes;
  return following;
#endif
}
