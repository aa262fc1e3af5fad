/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoiser on frames that are on the device, with its history. All work goes to one stream. */
#pragma once

#include "cuda/device.h"

G_BEGIN_DECLS

typedef struct SepCudaDenoiser SepCudaDenoiser;

/* Loads the kernels. Borrows the context and the stream. */
SepCudaDenoiser *sep_cuda_denoiser_new (
    SepCudaContext *context, CUstream stream, guint n_slots, GError **error);
void sep_cuda_denoiser_free (SepCudaDenoiser *denoiser);

/* Allocates the history, empty. */
gboolean sep_cuda_denoiser_configure (
    SepCudaDenoiser *denoiser, const SepLayout *layout, GError **error);

/* Queues a job's whole frame, between aligned device frames, and sets its method. Never waits. */
gboolean sep_cuda_denoiser_run (SepCudaDenoiser *denoiser, SepJob *job, const SepFrame *input,
    const SepFrame *output, GError **error);

/* Sets the noise of a job that has finished. Needs no context; may run beside other slots' work. */
void sep_cuda_denoiser_collect (const SepCudaDenoiser *denoiser, SepJob *job);

G_END_DECLS
