/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs cases on the GPU, with every method and kind of memory, and compares with the CPU. */
#pragma once

#include "cuda/context.h"
#include "tests/check/support/cases.h"

#define SEP_N_SLOTS 3
/* The least shared memory of any GPU. */
#define SEP_TURING_SHARED_BYTES (64 << 10)

/* A fixture for all tests of a program. */
void sep_comparison_set_up (void);
void sep_comparison_tear_down (void);
SepCudaContext *sep_comparison_context (void);

/* Returns the generator that also picks memories and placements. It lasts until the finish. */
GRand *sep_comparison_start (guint32 seed);
/* Runs the cases, which share a layout, in flight together and with mixed methods. Frees them. */
void sep_comparison_run (SepCase *const cases[SEP_N_SLOTS]);
/* Fails the test if any run differed.
 * Each direct method must have run at least once for every so many runs of `texture`, which serves
 * all direct arithmetic. With `one_in` 0, the multi-rate kernels must have run the most. */
void sep_comparison_finish (int one_in);
