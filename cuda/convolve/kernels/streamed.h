/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The geometry of the streamed kernels, whose block is one warp. */
#pragma once

#include "cuda/convolve/kernels/launch.h"

/* On one multiprocessor. More would each have fewer rows for the same halo, and be slower. */
#define SEP_STREAMED_BLOCKS 12
#define SEP_STREAMED_ROWS 8 /* in one step */
#define SEP_STREAMED_COLUMNS 4 /* of one lane in the column pass */
#define SEP_STREAMED_SAMPLES (SEP_STREAMED_COLUMNS * SEP_WARP_SIZE)

/* Larger taps could overflow the weighted kernels' division. */
#define SEP_STREAMED_MAX_TAP 1024
