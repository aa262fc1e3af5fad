/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The passes of filter/denoise/picture.h, one kernel each.
 *
 * To save branches, three kernels load memory that was never written, which initcheck reports. None
 * of it is used: search shifts out the word after a row, measure replaces the patches of a new
 * track, and filter replaces a missing past and the padding of rows. */
#include "cuda/denoise/kernels/filter.cuh"
#include "cuda/denoise/kernels/motion.cuh"
#include "cuda/denoise/kernels/noise.cuh"
#include "cuda/denoise/kernels/unpack.cuh"
#include "cuda/kernels/dependent_launch.h"
#include "cuda/kernels/launch_bounds.cuh"

#define KERNEL(name, ...) \
  extern "C" __global__ void __launch_bounds__ (__VA_ARGS__) \
      name (const __grid_constant__ SepDenoiseLaunch launch)

KERNEL (sep_denoise_unpack, SEP_CELL_THREADS)
{
  unpack (launch.picture, find_place (launch));
}

KERNEL (sep_denoise_search, SEP_SEARCH_THREADS)
{
  wait_for_last_kernel ();
  search (launch.picture);
}

KERNEL (sep_denoise_refine, SEP_GROUP_THREADS, 4)
{
  wait_for_last_kernel ();
  refine (launch.picture);
}

/* The grid's first row follows the tracks, which take longest. */
KERNEL (sep_denoise_measure, SEP_GROUP_THREADS)
{
  const Place place = find_place (launch);

  wait_for_last_kernel ();
  allow_dependent_launch ();
  if (place.row == 0)
    follow_track (launch.picture, place);
  else
    measure (launch.picture, place);
}

/* This pass and the one before leave most of the GPU idle, so the move pass runs beside them. */
KERNEL (sep_denoise_estimate, SEP_MAX_STATS, resident_blocks (0, 1, 1))
{
  allow_dependent_launch ();
  wait_for_last_kernel ();
  estimate (launch.picture, launch.picture.channels[blockIdx.x]);
}

/* Starts once the statistics pass has waited for the motion, and must not end before the estimate.
 * It does not trigger the filter's dependent launch, whose registers would crowd it out. */
KERNEL (sep_denoise_move, SEP_CELL_THREADS)
{
  move (launch.picture, find_place (launch));
  if (blockIdx.x == 0)
    wait_for_last_kernel ();
}

/* A thread holds two blocks of 64 floats, so 384 threads fill a multiprocessor's registers. */
KERNEL (
    sep_denoise_filter, SEP_FILTER_THREADS, resident_blocks (384, 256, 256) / SEP_FILTER_THREADS)
{
  wait_for_last_kernel ();
  filter (launch.picture, find_place (launch));
}
