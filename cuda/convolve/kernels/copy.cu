/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies what is not filtered. One launch serves all planes, where the driver takes one for each.
 * Its patches count in bytes. */
#include "cuda/convolve/kernels/segment.cuh"
#include "cuda/kernels/dependent_launch.h"

extern "C" __global__ void
__launch_bounds__ (SEP_COPY_THREADS) sep_copy (const __grid_constant__ SepLaunch launch)
{
  const Segment segment (launch);
  const int whole = segment.patch.right & -(int) sizeof (uint4);
  const int i = segment.strip * SEP_COPY_BYTES + threadIdx.x * sizeof (uint4);
  const int rest = whole + threadIdx.x;

  let_next_kernel_start ();
  for (int y = segment.top; y < segment.bottom && i < whole; y += SEP_COPY_ROWS) {
    uint4 vectors[SEP_COPY_ROWS];

#pragma unroll
    for (int r = 0; r < SEP_COPY_ROWS; r++)
      vectors[r] =
          __ldg ((const uint4 *) (segment.input_row (min (y + r, segment.bottom - 1)) + i));
#pragma unroll
    for (int r = 0; r < SEP_COPY_ROWS; r++)
      if (y + r < segment.bottom)
        *(uint4 *) (segment.output_row (y + r) + i) = vectors[r];
  }
  if (segment.strip == 0 && rest < segment.patch.right)
    for (int y = segment.top; y < segment.bottom; y++)
      segment.output_row (y)[rest] = __ldg (segment.input_row (y) + rest);
}
