/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The number type of the denoiser's block arithmetic: a float in kernels and in plain C, and a
 * vector with one block in each lane where SEP_DENOISE_AVX2 or SEP_DENOISE_NEON is defined.
 *
 * All variants round alike. A last bit that differed would sooner or later tip a motion vector, and
 * from there spread through the history. */
#pragma once

#include <float.h>
#include <math.h>
#include <string.h>

#include "filter/layout.h"

/* Unrolled, a kernel keeps a block in registers and every table index is a constant. On a
 * CPU, the filter must stay small enough for the instruction cache. */
#ifdef __CUDACC__
#define SEP_UNROLL _Pragma ("unroll")
#define SEP_UNROLL_SOME _Pragma ("unroll 19")
#define SEP_UNROLL_IN_KERNELS SEP_UNROLL
#else
#define SEP_UNROLL _Pragma ("GCC unroll 16")
#define SEP_UNROLL_SOME
#define SEP_NO_UNROLL _Pragma ("GCC unroll 1")
#define SEP_UNROLL_IN_KERNELS SEP_NO_UNROLL
#endif

#ifdef __CUDA_ARCH__
#define sep_max fmaxf
#define sep_min fminf
#else
/* Unlike fmaxf () and fminf (), these are one instruction. */
SEP_INLINE float
sep_max (float a, float b)
{
  return a > b ? a : b;
}

SEP_INLINE float
sep_min (float a, float b)
{
  return a < b ? a : b;
}
#endif

/* a * b + c, rounded once. */
SEP_INLINE float
sep_fused (float a, float b, float c)
{
#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(FP_FAST_FMAF)
  return fmaf (a, b, c);
#else
  /* Without the instruction fmaf () is slow. A double rounds alike unless it lands on a tie. */
  const double sum = (double) a * b + c;
  const uint64_t half_unit = 1 << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
  uint64_t bits;

  memcpy (&bits, &sum, sizeof bits);
  return bits % (2 * half_unit) == half_unit ? fmaf (a, b, c) : (float) sum;
#endif
}

#if defined(SEP_DENOISE_AVX2)
#include <immintrin.h>
typedef __m256 SepLanes;
typedef int32_t SepLaneBits __attribute__ ((vector_size (sizeof (SepLanes))));
#define sep_lanes_of _mm256_set1_ps
#define sep_lanes_max _mm256_max_ps
#define sep_lanes_min _mm256_min_ps
#define sep_mad _mm256_fmadd_ps
#elif defined(SEP_DENOISE_NEON)
#include <arm_neon.h>
typedef float32x4_t SepLanes;
typedef int32x4_t SepLaneBits;
#define sep_lanes_of vdupq_n_f32
#define sep_lanes_max vmaxq_f32
#define sep_lanes_min vminq_f32
#define sep_mad(a, b, c) vfmaq_f32 (c, a, b)
#else
typedef float SepLanes;
typedef int32_t SepLaneBits;
#define sep_lanes_of(value) (value)
#define sep_lanes_max sep_max
#define sep_lanes_min sep_min
#define sep_mad sep_fused
#endif

#define SEP_N_LANES ((int) (sizeof (SepLanes) / sizeof (float)))

SEP_INLINE SepLanes
sep_lanes_load (const float *from)
{
  SepLanes lanes;

  memcpy (&lanes, from, sizeof lanes);
  return lanes;
}

SEP_INLINE void
sep_lanes_store (float *to, SepLanes lanes)
{
  memcpy (to, &lanes, sizeof lanes);
}

SEP_INLINE SepLanes
sep_add_scaled (SepLanes sum, SepLanes value, float factor)
{
  return sep_mad (value, sep_lanes_of (factor), sum);
}

/* 1 / value within 0.13%, for positive numbers: a guess from the bits, and one Newton step. It is
 * quicker than a division, and unlike the processors' own estimates it is the same on all. */
SEP_INLINE SepLanes
sep_reciprocal (SepLanes value)
{
  SepLaneBits bits;
  SepLanes guess;

  memcpy (&bits, &value, sizeof bits);
  bits = 0x7EF311C7 - bits;
  memcpy (&guess, &bits, sizeof guess);
  return guess * sep_mad (-value, guess, sep_lanes_of (2.00128F));
}
