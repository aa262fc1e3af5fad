/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The least that a filter must do: read every byte once, and write it. */

extern "C" __global__ void
sep_plain_copy (const uint4 *__restrict__ input, uint4 *__restrict__ output, unsigned count)
{
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    output[i] = input[i];
}
