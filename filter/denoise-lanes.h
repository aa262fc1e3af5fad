/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The number type of the denoiser's block arithmetic: a float in kernels and in plain C, and a
 * vector with one block in each lane where SEP_DENOISE_AVX2 or SEP_DENOISE_NEON is defined.
 *
 * Every CPU variant rounds alike. Kernels fuse multiply-adds and divide approximately, so their
 * output differs from the CPU's by a level here and there. */
#pragma once

#include <math.h>

#include "filter/layout.h"

#if defined(SEP_DENOISE_AVX2)
#include <immintrin.h>
typedef __m256 SepLanes;
#define sep_lanes_of _mm256_set1_ps
#define sep_lanes_max _mm256_max_ps
#elif defined(SEP_DENOISE_NEON)
#include <arm_neon.h>
typedef float32x4_t SepLanes;
#define sep_lanes_of vdupq_n_f32
#define sep_lanes_max vmaxq_f32
#else
typedef float SepLanes;
#define sep_lanes_of(value) (value)
#define sep_lanes_max sep_max
#endif

#define SEP_N_LANES ((int) (sizeof (SepLanes) / sizeof (float)))

/* Unrolled, a kernel keeps a block in registers and every table index is a constant. */
#ifdef __CUDACC__
#define SEP_UNROLL _Pragma ("unroll")
#else
#define SEP_UNROLL _Pragma ("GCC unroll 8")
#endif

#ifdef __CUDA_ARCH__
#define sep_mad(a, b, c) fmaf (a, b, c)
#define sep_max fmaxf
#define sep_min fminf

/* No divisor is subnormal. __fdividef () would spend three more instructions on that case. */
static __device__ __forceinline__ float
sep_divide (float a, float b)
{
  asm ("rcp.approx.ftz.f32 %0, %0;" : "+f"(b));
  return a * b;
}
#else
#define sep_mad(a, b, c) ((a) * (b) + (c))
#define sep_divide(a, b) ((a) / (b))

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
