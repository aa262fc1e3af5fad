/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How many blocks of a kernel share a multiprocessor, which limits its registers. */
#pragma once

/* Hopper's number is the fastest that was measured, even where some registers spill. The others
 * are the most that spill none and fit the shared memory, of which Turing has the least. 0 leaves
 * it to the compiler. */
constexpr int
resident_blocks (int hopper, int others, int turing)
{
  return __CUDA_ARCH__ == 900 ? hopper : __CUDA_ARCH__ < 800 ? turing : others;
}
