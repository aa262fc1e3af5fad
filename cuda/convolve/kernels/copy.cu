/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies what is not filtered. One launch serves all planes, where the driver takes one for each.
 * Its patches count in bytes. */
#include "cuda/convolve/kernels/block_region.cuh"
#include "cuda/kernels/dependent_launch.h"

extern "C" __global__ void
__launch_bounds__ (SEP_COPY_THREADS) sep_copy (const __grid_constant__ SepLaunch launch)
{
  const BlockRegion block (launch);
  const int whole = block.patch.right & -(int) sizeof (uint4);
  const int i = block.strip * SEP_COPY_BYTES + threadIdx.x * sizeof (uint4);
  const int rest = whole + threadIdx.x;

  allow_dependent_launch ();
  for (int y = block.top; y < block.bottom && i < whole; y += SEP_COPY_ROWS) {
    uint4 vectors[SEP_COPY_ROWS];

#pragma unroll
    for (int r = 0; r < SEP_COPY_ROWS; r++)
      vectors[r] = __ldg ((const uint4 *) (block.input_row (min (y + r, block.bottom - 1)) + i));
#pragma unroll
    for (int r = 0; r < SEP_COPY_ROWS; r++)
      if (y + r < block.bottom)
        *(uint4 *) (block.output_row (y + r) + i) = vectors[r];
  }
  if (block.strip == 0 && rest < block.patch.right)
    for (int y = block.top; y < block.bottom; y++)
      block.output_row (y)[rest] = __ldg (block.input_row (y) + rest);
}
