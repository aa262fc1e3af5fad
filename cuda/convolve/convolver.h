/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs plans on frames that are on the device. All its work goes to one stream. */
#pragma once

#include "cuda/device.h"

G_BEGIN_DECLS

typedef struct SepCudaConvolver SepCudaConvolver;

/* Loads the kernels. Borrows the context and the stream. */
SepCudaConvolver *sep_cuda_convolver_new (
    SepCudaContext *context, CUstream stream, guint n_slots, GError **error);
void sep_cuda_convolver_free (SepCudaConvolver *convolver);

gboolean sep_cuda_convolver_configure (
    SepCudaConvolver *convolver, const SepLayout *layout, GError **error);

/* Sets the job's method and queues its taps and boxes, unless its slot already holds them. `reach`
 * is how many rows of the frame below an output row must have arrived to compute it. */
gboolean sep_cuda_convolver_prepare (
    SepCudaConvolver *convolver, SepJob *job, int *reach, GError **error);

/* Queues rows [top, bottom) of the job last prepared, between aligned device frames. `top` is a
 * multiple of 4, and so is `bottom` unless it is the height. */
gboolean sep_cuda_convolver_run (SepCudaConvolver *convolver, const SepFrame *input,
    const SepFrame *output, int top, int bottom, GError **error);

G_END_DECLS
