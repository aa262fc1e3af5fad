/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernels of the multi-rate arithmetic, which filter/convolve/multirate.h defines. */
#include "cuda/convolve/kernels/composite.cuh"
#include "cuda/convolve/kernels/expand_bytes.cuh"
#include "cuda/convolve/kernels/reduce_bytes.cuh"
#include "cuda/convolve/kernels/reduce_weighted.cuh"
#include "cuda/convolve/kernels/smooth.cuh"
#include "cuda/kernels/launch_bounds.cuh"

/* On Hopper it leaves registers for a block of the next kernel, which starts beside it. */
extern "C" __global__ void
__launch_bounds__ (SEP_BYTES_THREADS, resident_blocks (SEP_BYTES_REDUCE_BLOCKS + 1, 2, 2))
    sep_reduce_bytes (const __grid_constant__ SepByteReductions launch)
{
  reduce_bytes::run (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_BYTES_THREADS, resident_blocks (SEP_BYTES_EXPAND_BLOCKS, 2, 2))
    sep_expand_bytes (const __grid_constant__ SepByteExpansions launch)
{
  expand_bytes::run (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_REDUCE_THREADS, SEP_REDUCE_BLOCKS)
    sep_reduce_plain_8 (const __grid_constant__ SepLaunch launch)
{
  reduce::run_levels<uint8_t, false> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_REDUCE_THREADS, SEP_REDUCE_BLOCKS)
    sep_reduce_plain_16 (const __grid_constant__ SepLaunch launch)
{
  reduce::run_levels<uint16_t, false> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_REDUCE_THREADS, SEP_REDUCE_BLOCKS)
    sep_reduce_own_alpha_8 (const __grid_constant__ SepLaunch launch)
{
  reduce::run_levels<uint8_t, true> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_REDUCE_THREADS, SEP_REDUCE_WEIGHTED_BLOCKS)
    sep_reduce_weighted (const __grid_constant__ SepLaunch launch)
{
  reduce::run_weighted (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_SMOOTH_THREADS, resident_blocks (5, 4, 3))
    sep_smooth (const __grid_constant__ SepLaunch launch)
{
  smooth::run (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, resident_blocks (4, 3, 3))
    sep_expand_own_alpha_8 (const __grid_constant__ SepLaunch launch)
{
  expand::run_plain<uint8_t, true> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, 4)
    sep_expand_plain_8 (const __grid_constant__ SepLaunch launch)
{
  expand::run_plain<uint8_t, false> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, 4)
    sep_expand_plain_16 (const __grid_constant__ SepLaunch launch)
{
  expand::run_plain<uint16_t, false> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, resident_blocks (4, 3, 2))
    sep_expand_combined (const __grid_constant__ SepLaunch launch)
{
  expand::run_combined<1> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, resident_blocks (4, 3, 2))
    sep_expand_weighted (const __grid_constant__ SepLaunch launch)
{
  expand::run_combined<2> (launch);
}

extern "C" __global__ void
__launch_bounds__ (
    SEP_EXPAND_THREADS, resident_blocks (SEP_COMPOSITE_BLOCKS, __CUDA_ARCH__ < 1200 ? 5 : 4, 5))
    sep_composite_plain (const __grid_constant__ SepLaunch launch)
{
  composite::run_plain (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, resident_blocks (4, 3, 3))
    sep_composite_any (const __grid_constant__ SepLaunch launch)
{
  composite::run_any (launch);
}
