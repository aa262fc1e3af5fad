/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fetches a small table from pinned memory. In a stream of kernels, a transfer by the copy engine
 * takes four times as long. */
#include "cuda/convolve/kernels/upload.h"
#include "cuda/kernels/dependent_launch.h"

extern "C" __global__ void
__launch_bounds__ (SEP_UPLOAD_THREADS) sep_upload (const SepUpload upload)
{
  const unsigned i = blockIdx.x * SEP_UPLOAD_THREADS + threadIdx.x;

  allow_dependent_launch ();
  if (i < upload.n_vectors)
    ((uint4 *) upload.to)[i] = ((const uint4 *) upload.from)[i];
  /* What follows waits for this alone, and then overwrites the last job's scratch. */
  wait_for_last_kernel ();
}
