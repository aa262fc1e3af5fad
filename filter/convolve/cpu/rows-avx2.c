/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <immintrin.h>

#include "filter/convolve/cpu/rows-pointwise.h"

typedef __m256 Floats;
typedef __m256i Ints;

#define THREE_BYTE_VECTORS 2

static inline Ints
ints_load (const void *from)
{
  return _mm256_loadu_si256 (from);
}

/* Compilers do not repeat this load for each use. */
static inline Ints
ints_load_once (const void *from)
{
  return _mm256_lddqu_si256 (from);
}

/* These two put a sample into each lane. */
static inline Ints
ints_load_bytes (const uint8_t *from)
{
  return _mm256_cvtepu8_epi32 (_mm_loadl_epi64 ((const void *) from));
}

static inline Ints
ints_load_words (const uint8_t *from)
{
  return _mm256_cvtepu16_epi32 (_mm_loadu_si128 ((const void *) from));
}

static inline void
ints_store (void *to, Ints values)
{
  _mm256_storeu_si256 (to, values);
}

static inline Ints
ints_splat (int value)
{
  return _mm256_set1_epi32 (value);
}

static inline Ints
ints_splat_two (const void *two)
{
  int64_t both;

  memcpy (&both, two, sizeof both);
  return _mm256_set1_epi64x (both);
}

static inline Ints
ints_shift_right (Ints values, Ints shift)
{
  return _mm256_srav_epi32 (values, shift);
}

/* Lanes past a row's end hold what an earlier tile left there, so their sums may wrap. */
static inline Ints
ints_dot (Ints sums, Ints taps, Ints couples)
{
  typedef uint32_t Lanes __attribute__ ((vector_size (sizeof (Ints))));

  return (Ints) ((Lanes) sums + (Lanes) _mm256_madd_epi16 (taps, couples));
}

/* Extends the order of four couples to all lanes, as ints_load_couples () needs it. */
static inline Ints
ints_repeat_order (__m128i order, int spacing)
{
  return _mm256_setr_m128i (order, _mm_add_epi32 (order, _mm_set1_epi32 (4 * spacing * 0x10001)));
}

static inline Ints
ints_load_couples (const uint8_t *samples, int spacing, Ints order)
{
  (void) spacing;
  return _mm256_shuffle_epi8 (
      _mm256_broadcastsi128_si256 (_mm_loadu_si128 ((const void *) samples)), order);
}

/* Stores `step` lanes, 1, 2 or 4, of each in turn. */
static inline void
ints_store_twins (void *to, Ints even, Ints odd, int step)
{
  const Ints low = step == 1 ? _mm256_unpacklo_epi32 (even, odd)
      : step == 2            ? _mm256_unpacklo_epi64 (even, odd)
                             : even;
  const Ints high = step == 1 ? _mm256_unpackhi_epi32 (even, odd)
      : step == 2             ? _mm256_unpackhi_epi64 (even, odd)
                              : odd;

  ints_store (to, _mm256_permute2x128_si256 (low, high, 0x20));
  ints_store ((Ints *) to + 1, _mm256_permute2x128_si256 (low, high, 0x31));
}

/* Couples of the first words of one and the second words of the other. */
static inline Ints
ints_mix (Ints first, Ints second)
{
  return _mm256_blend_epi16 (first, second, 0xAA);
}

/* Couples of low >> shift and high >> shift. */
static inline Ints
ints_join (Ints low, Ints high, Ints shift)
{
  return ints_mix (ints_shift_right (low, shift),
      _mm256_sllv_epi32 (high, _mm256_sub_epi32 (ints_splat (16), shift)));
}

static inline Ints
ints_load_order (const uint8_t order[16])
{
  return _mm256_broadcastsi128_si256 (_mm_loadu_si128 ((const void *) order));
}

/* Within each 16 bytes. */
static inline Ints
ints_shuffle (Ints bytes, Ints order)
{
  return _mm256_shuffle_epi8 (bytes, order);
}

/* Unsigned. */
static inline Ints
ints_min_words (Ints a, Ints b)
{
  return _mm256_min_epu16 (a, b);
}

/* Saturates to unsigned words: four of each in turn. */
static inline Ints
ints_to_words (Ints a, Ints b)
{
  return _mm256_packus_epi32 (a, b);
}

/* Saturates. */
static inline Ints
ints_to_bytes (const Ints values[4])
{
  const Ints bytes = _mm256_packus_epi16 (
      _mm256_packs_epi32 (values[0], values[1]), _mm256_packs_epi32 (values[2], values[3]));

  return _mm256_permutevar8x32_epi32 (bytes, _mm256_setr_epi32 (0, 4, 1, 5, 2, 6, 3, 7));
}

static inline Floats
floats_load (const float *from)
{
  return _mm256_loadu_ps (from);
}

static inline void
floats_store (float *to, Floats values)
{
  _mm256_storeu_ps (to, values);
}

static inline Floats
floats_splat (float value)
{
  return _mm256_set1_ps (value);
}

static inline Floats
floats_splat_two (const float *two)
{
  return _mm256_castsi256_ps (ints_splat_two (two));
}

static inline Floats
floats_fma (Floats taps, Floats values, Floats sums)
{
  return _mm256_fmadd_ps (taps, values, sums);
}

#include "filter/convolve/cpu/rows-x86.h"

const SepRowFunctions sep_rows_avx2 = SEP_ROW_FUNCTIONS ("avx2");
