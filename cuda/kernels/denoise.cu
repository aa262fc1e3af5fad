/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The passes of filter/denoise-field.h, one kernel each. */
#include "cuda/kernels/denoise_filter.cuh"
#include "cuda/kernels/denoise_motion.cuh"
#include "cuda/kernels/denoise_noise.cuh"
#include "cuda/kernels/denoise_unpack.cuh"

extern "C" __global__ void
__launch_bounds__ (SEP_UNPACK_THREADS)
    sep_denoise_unpack (const __grid_constant__ SepDenoiseLaunch launch)
{
  unpack (launch.field, find_place (launch));
}

extern "C" __global__ void
__launch_bounds__ (SEP_SEARCH_THREADS)
    sep_denoise_search (const __grid_constant__ SepDenoiseLaunch launch)
{
  search (launch.field);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEAM_THREADS)
    sep_denoise_refine (const __grid_constant__ SepDenoiseLaunch launch)
{
  refine (launch.field);
}

extern "C" __global__ void
__launch_bounds__ (SEP_TEAM_THREADS)
    sep_denoise_probe (const __grid_constant__ SepDenoiseLaunch launch)
{
  probe (launch.field, find_place (launch));
}

extern "C" __global__ void
__launch_bounds__ (SEP_MAX_PROBES)
    sep_denoise_estimate (const __grid_constant__ SepDenoiseLaunch launch)
{
  estimate (launch.field, launch.field.channels[blockIdx.x]);
}

/* A thread holds two blocks of 64 floats, so 384 threads fill a multiprocessor's registers. */
extern "C" __global__ void
__launch_bounds__ (SEP_FILTER_THREADS, 384 / SEP_FILTER_THREADS)
    sep_denoise_filter (const __grid_constant__ SepDenoiseLaunch launch)
{
  filter (launch.field, find_place (launch));
}
