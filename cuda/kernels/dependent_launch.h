/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Programmatic dependent launch: from Hopper on, a kernel may start before the one ahead of it in
 * the stream has ended, which hides the gap between them. Until it has waited, it must not touch
 * what that one uses. */
#pragma once

#define SEP_DEPENDENT_LAUNCH_ARCH 90

#ifdef __CUDACC__
static __device__ __forceinline__ void
wait_for_last_kernel ()
{
#if __CUDA_ARCH__ >= 10 * SEP_DEPENDENT_LAUNCH_ARCH
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Lets the next kernel of the stream start, once every block of this one has called it or ended. */
static __device__ __forceinline__ void
allow_dependent_launch ()
{
#if __CUDA_ARCH__ >= 10 * SEP_DEPENDENT_LAUNCH_ARCH
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
#endif
