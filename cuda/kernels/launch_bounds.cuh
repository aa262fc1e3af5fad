/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How many blocks of a kernel share a multiprocessor, which limits its registers. */
#pragma once

/* The most blocks that spill no register and fit the shared memory, of which Turing has the least.
 * 0 leaves it to the compiler. */
constexpr int
resident_blocks (int hopper, int others, int turing)
{
  return __CUDA_ARCH__ == 900 ? hopper : __CUDA_ARCH__ < 800 ? turing : others;
}

/* Keeps the compiler from working out before a loop what follows from this value. That would hold
 * registers throughout. */
__device__ __forceinline__ int
unhoisted (int value)
{
  asm volatile("" : "+r"(value));
  return value;
}
