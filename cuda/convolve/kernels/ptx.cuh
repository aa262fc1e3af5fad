/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Instructions that CUDA C has no name for. */
#pragma once

#include <stdint.h>
#include <type_traits>

#include "cuda/kernels/launch_bounds.cuh"

#if __CUDA_ARCH__ >= 800
#define MMA(types) \
  asm("mma.sync.aligned.m16n8k32.row.col.s32." types \
      ".s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1))
#else
/* Turing multiplies a quarter of that at a time, with the same layout of registers. */
#define MMA_QUARTER(types, row, taps, samples) \
  asm("mma.sync.aligned.m8n8k16.row.col.s32." types ".s32 {%0,%1}, {%2}, {%3}, {%0,%1};" \
      : "+r"(sums[row]), "+r"(sums[row + 1]) \
      : "r"(taps), "r"(samples))
#define MMA(types) \
  do { \
    MMA_QUARTER (types, 0, a.x, b0); \
    MMA_QUARTER (types, 2, a.y, b0); \
    MMA_QUARTER (types, 0, a.z, b1); \
    MMA_QUARTER (types, 2, a.w, b1); \
  } while (0)
#endif

/* sums (16 x 8) += a (16 x 32 bytes) * b (32 x 8 bytes), spread over the lanes of a warp. */
template <typename TapByte, typename SampleByte>
__device__ __forceinline__ void
mma (int (&sums)[4], const uint4 &a, uint32_t b0, uint32_t b1)
{
  if constexpr (std::is_signed_v<TapByte> && std::is_signed_v<SampleByte>)
    MMA ("s8.s8");
  else if constexpr (std::is_signed_v<TapByte>)
    MMA ("s8.u8");
  else if constexpr (std::is_signed_v<SampleByte>)
    MMA ("u8.s8");
  else
    MMA ("u8.u8");
}

/* Four values clamped to bytes, `a` the lowest. */
__device__ __forceinline__ uint32_t
pack_saturated (int a, int b, int c, int d)
{
  uint32_t upper, all;

  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(upper) : "r"(d), "r"(c));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(all) : "r"(b), "r"(a), "r"(upper));
  return all;
}

/* Two values clamped to 16 bits, `a` the lower. */
__device__ __forceinline__ uint32_t
pack_saturated (int a, int b)
{
  uint32_t both;

  asm("cvt.pack.sat.u16.s32 %0, %1, %2;" : "=r"(both) : "r"(b), "r"(a));
  return both;
}

/* sum + two signed halves times the two low bytes, which are unsigned. */
__device__ __forceinline__ int
dot_low_unsigned (uint32_t halves, uint32_t bytes, int sum)
{
  asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(halves), "r"(bytes));
  return sum;
}

/* Four matrices of 8 rows of 16 bytes from shared memory. Each lane names one row, and gets its
 * part of each matrix as mma () takes it. */
__device__ __forceinline__ uint4
load_matrices (const void *row)
{
  uint4 parts;

  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(parts.x), "=r"(parts.y), "=r"(parts.z), "=r"(parts.w)
               : "r"((uint32_t) __cvta_generic_to_shared (row))
               : "memory");
  return parts;
}

/* Keeps the compiler from adding a pointer's parts anew at each use. */
template <typename T>
__device__ __forceinline__ T *
opaque (T *pointer)
{
  asm("" : "+l"(pointer));
  return pointer;
}

/* __stcs () where 0 <= index < limit. Behind a branch, the compiler would not interleave the work
 * for several stores. */
template <int N>
__device__ __forceinline__ void
stream_out_if_below (int index, int limit, void *to, const uint32_t (&words)[N])
{
  static_assert (N == 1 || N == 2 || N == 4);
  if constexpr (N == 1)
    asm volatile("{.reg .pred p; setp.lt.u32 p, %0, %1; @p st.global.cs.u32 [%2], %3;}"
                 :
                 : "r"(index), "r"(limit), "l"(to), "r"(words[0]));
  else if constexpr (N == 2)
    asm volatile("{.reg .pred p; setp.lt.u32 p, %0, %1; @p st.global.cs.v2.u32 [%2], {%3, %4};}"
                 :
                 : "r"(index), "r"(limit), "l"(to), "r"(words[0]), "r"(words[1]));
  else
    asm volatile(
        "{.reg .pred p; setp.lt.u32 p, %0, %1; @p st.global.cs.v4.u32 [%2], {%3, %4, %5, %6};}"
        :
        : "r"(index), "r"(limit), "l"(to), "r"(words[0]), "r"(words[1]), "r"(words[2]),
        "r"(words[3]));
}

#define LOAD_IF(cache) \
  asm volatile("{.reg .pred p; setp.ne.u32 p, %4, 0; @p ld.global." cache \
               ".v4.u32 {%0,%1,%2,%3}, [%5];}" \
               : "+r"(to.x), "+r"(to.y), "+r"(to.z), "+r"(to.w) \
               : "r"(wanted), "l"(from))

/* A load that is sure not to become a branch. What it STREAMS is the first to leave the caches. */
template <bool STREAMS = false>
__device__ __forceinline__ void
load_if (uint32_t wanted, const uint4 *from, uint4 &to)
{
  if constexpr (STREAMS)
    LOAD_IF ("cs");
  else
    LOAD_IF ("nc");
}

__device__ __forceinline__ void
prefetch (const void *address)
{
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/* Into the multiprocessor's own cache. */
__device__ __forceinline__ void
prefetch_near (const void *address)
{
  asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
}

/* Within one unit in the last place. */
__device__ __forceinline__ float
estimate_reciprocal (float value)
{
  float reciprocal;

  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(value));
  return reciprocal;
}

/* A float whose mantissa ends in a sample is that sample plus a power of two. Making one and
 * subtracting is faster than extracting the sample and converting it. */
constexpr uint32_t TWO_TO_THE_23 = 0x4B000000;

__device__ __forceinline__ float
biased_byte (uint32_t word, int index)
{
  return __uint_as_float (__byte_perm (word, TWO_TO_THE_23, 0x7650 + index));
}

__device__ __forceinline__ float
byte_to_float (uint32_t word, int index)
{
  return biased_byte (word, index) - 0x1p23F;
}
