/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <immintrin.h>

#include "filter/convolve/cpu/rows-pointwise.h"

typedef __m512 Floats;
typedef __m512i Ints;

#define THREE_BYTE_VECTORS 4

static inline Ints
ints_load (const void *from)
{
  return _mm512_loadu_si512 (from);
}

/* Compilers would repeat the load for each use, which is slow across two cache lines. */
static inline Ints
ints_load_once (const void *from)
{
  Ints values = ints_load (from);

#ifdef __AVX512F__ /* CI also builds this file on emulated intrinsics */
  __asm__("" : "+v"(values));
#endif
  return values;
}

/* These two are shuffles because SIMDe, on which CI also builds this file, does not widen. */
static inline Ints
ints_load_bytes (const uint8_t *from)
{
  return _mm512_maskz_shuffle_epi8 (0x1111111111111111,
      _mm512_broadcast_i32x4 (_mm_loadu_si128 ((const void *) from)),
      _mm512_setr_epi32 (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
}

static inline Ints
ints_load_words (const uint8_t *from)
{
  return _mm512_maskz_permutexvar_epi16 (0x55555555,
      _mm512_setr_epi32 (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
      _mm512_castsi256_si512 (_mm256_loadu_si256 ((const void *) from)));
}

static inline void
ints_store (void *to, Ints values)
{
  _mm512_storeu_si512 (to, values);
}

static inline Ints
ints_splat (int value)
{
  return _mm512_set1_epi32 (value);
}

static inline Ints
ints_splat_two (const void *two)
{
  int64_t both;

  memcpy (&both, two, sizeof both);
  return _mm512_set1_epi64 (both);
}

static inline Ints
ints_shift_right (Ints values, Ints shift)
{
  typedef int32_t Lanes __attribute__ ((vector_size (sizeof (Ints))));

  return (Ints) ((Lanes) values >> (Lanes) shift);
}

static inline Ints
ints_dot (Ints sums, Ints taps, Ints couples)
{
  return _mm512_dpwssd_epi32 (sums, taps, couples);
}

static inline Ints
ints_repeat_order (__m128i order, int spacing)
{
  (void) spacing;
  return _mm512_broadcast_i32x4 (order);
}

/* Bytes move only within a quarter, so each quarter is first given the 8 samples that it needs. */
static inline Ints
ints_load_couples (const uint8_t *samples, int spacing, Ints order)
{
  const Ints quarters = spacing == 1
      ? _mm512_setr_epi32 (0, 1, 0, 0, 1, 2, 0, 0, 2, 3, 0, 0, 3, 4, 0, 0)
      : _mm512_setr_epi32 (0, 1, 0, 0, 2, 3, 0, 0, 4, 5, 0, 0, 6, 7, 0, 0);
  const Ints bytes = _mm512_castsi256_si512 (_mm256_loadu_si256 ((const void *) samples));

  return _mm512_shuffle_epi8 (_mm512_permutexvar_epi32 (quarters, bytes), order);
}

static inline void
ints_store_twins (void *to, Ints even, Ints odd, int step)
{
  const Ints low = step == 1
      ? _mm512_setr_epi32 (0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
      : step == 2 ? _mm512_setr_epi32 (0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23)
                  : _mm512_setr_epi32 (0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23);
  const Ints high = _mm512_add_epi32 (low, ints_splat (8));

  ints_store (to, _mm512_permutex2var_epi32 (even, low, odd));
  ints_store ((Ints *) to + 1, _mm512_permutex2var_epi32 (even, high, odd));
}

static inline Ints
ints_mix (Ints first, Ints second)
{
  return _mm512_mask_blend_epi16 (0xAAAAAAAA, first, second);
}

static inline Ints
ints_join (Ints low, Ints high, Ints shift)
{
  return ints_mix (ints_shift_right (low, shift),
      _mm512_sllv_epi32 (high, _mm512_sub_epi32 (ints_splat (16), shift)));
}

static inline Ints
ints_load_order (const uint8_t order[16])
{
  return _mm512_broadcast_i32x4 (_mm_loadu_si128 ((const void *) order));
}

static inline Ints
ints_shuffle (Ints bytes, Ints order)
{
  return _mm512_shuffle_epi8 (bytes, order);
}

static inline Ints
ints_min_words (Ints a, Ints b)
{
  return _mm512_min_epu16 (a, b);
}

static inline Ints
ints_to_words (Ints a, Ints b)
{
  return _mm512_packus_epi32 (a, b);
}

static inline Ints
ints_to_bytes (const Ints values[4])
{
  const Ints bytes = _mm512_packus_epi16 (
      _mm512_packs_epi32 (values[0], values[1]), _mm512_packs_epi32 (values[2], values[3]));

  return _mm512_permutexvar_epi32 (
      _mm512_setr_epi32 (0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes);
}

static inline Floats
floats_load (const float *from)
{
  return _mm512_loadu_ps (from);
}

static inline void
floats_store (float *to, Floats values)
{
  _mm512_storeu_ps (to, values);
}

static inline Floats
floats_splat (float value)
{
  return _mm512_set1_ps (value);
}

static inline Floats
floats_splat_two (const float *two)
{
  return _mm512_castsi512_ps (ints_splat_two (two));
}

static inline Floats
floats_fma (Floats taps, Floats values, Floats sums)
{
  return _mm512_fmadd_ps (taps, values, sums);
}

#include "filter/convolve/cpu/rows-x86.h"

const SepRowFunctions sep_rows_avx512 = SEP_ROW_FUNCTIONS ("avx512");
