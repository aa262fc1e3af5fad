/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernels of the multi-rate arithmetic, which filter/convolve/multirate.h defines. */
#include "cuda/convolve/kernels/composite.cuh"
#include "cuda/convolve/kernels/expand_bytes.cuh"
#include "cuda/convolve/kernels/reduce.cuh"
#include "cuda/convolve/kernels/reduce_bytes.cuh"
#include "cuda/convolve/kernels/smooth.cuh"
#include "cuda/kernels/launch_bounds.cuh"

using reduce::Weights;

extern "C" __global__ void
__launch_bounds__ (SEP_BYTES_THREADS, resident_blocks (SEP_BYTES_REDUCE_BLOCKS, 2, 2))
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
  reduce::run<uint8_t, Weights::NONE> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_REDUCE_THREADS, resident_blocks (SEP_REDUCE_BLOCKS, 3, 3))
    sep_reduce_plain_16 (const __grid_constant__ SepLaunch launch)
{
  reduce::run<uint16_t, Weights::NONE> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_REDUCE_THREADS, SEP_REDUCE_BLOCKS)
    sep_reduce_own_alpha_8 (const __grid_constant__ SepLaunch launch)
{
  reduce::run<uint8_t, Weights::OWN_ALPHA> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_REDUCE_THREADS, SEP_REDUCE_WEIGHTED_BLOCKS)
    sep_reduce_mask_8 (const __grid_constant__ SepLaunch launch)
{
  reduce::run<uint8_t, Weights::MASK> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_REDUCE_THREADS, resident_blocks (SEP_REDUCE_WEIGHTED_BLOCKS, 2, 1))
    sep_reduce_mask_16 (const __grid_constant__ SepLaunch launch)
{
  reduce::run<uint16_t, Weights::MASK> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_REDUCE_THREADS, SEP_REDUCE_WEIGHTED_BLOCKS)
    sep_reduce_any_8 (const __grid_constant__ SepLaunch launch)
{
  reduce::run<uint8_t, Weights::ANY> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_REDUCE_THREADS, resident_blocks (SEP_REDUCE_WEIGHTED_BLOCKS, 2, 1))
    sep_reduce_any_16 (const __grid_constant__ SepLaunch launch)
{
  reduce::run<uint16_t, Weights::ANY> (launch);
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
    sep_expand_combined_8 (const __grid_constant__ SepLaunch launch)
{
  expand::run_combined<uint8_t, 1> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, resident_blocks (4, 3, 2))
    sep_expand_combined_16 (const __grid_constant__ SepLaunch launch)
{
  expand::run_combined<uint16_t, 1> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, resident_blocks (4, 3, 2))
    sep_expand_weighted_8 (const __grid_constant__ SepLaunch launch)
{
  expand::run_combined<uint8_t, 2> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, resident_blocks (4, 3, 2))
    sep_expand_weighted_16 (const __grid_constant__ SepLaunch launch)
{
  expand::run_combined<uint16_t, 2> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, resident_blocks (SEP_COMPOSITE_BLOCKS, 5, 5))
    sep_composite_plain_8 (const __grid_constant__ SepLaunch launch)
{
  composite::run_plain<uint8_t> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, resident_blocks (SEP_COMPOSITE_BLOCKS, 5, 5))
    sep_composite_plain_16 (const __grid_constant__ SepLaunch launch)
{
  composite::run_plain<uint16_t> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, 4)
    sep_composite_any_8 (const __grid_constant__ SepLaunch launch)
{
  composite::run_any<uint8_t> (launch);
}

extern "C" __global__ void
__launch_bounds__ (SEP_EXPAND_THREADS, 4)
    sep_composite_any_16 (const __grid_constant__ SepLaunch launch)
{
  composite::run_any<uint16_t> (launch);
}
