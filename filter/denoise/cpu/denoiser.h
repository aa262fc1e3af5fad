/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoiser on the CPU, with its history. */
#pragma once

#include "filter/cpu/backend.h"
#include "filter/workers.h"

G_BEGIN_DECLS

typedef struct SepCpuDenoiser SepCpuDenoiser;

/* Borrows the workers, and uses the instruction sets in `features`. NULL if memory runs out. */
SepCpuDenoiser *sep_cpu_denoiser_new (
    const SepLayout *layout, SepWorkers *workers, SepCpuFeatures features, GError **error);
void sep_cpu_denoiser_free (SepCpuDenoiser *denoiser);

/* Writes the job's whole output, and its noise. */
void sep_cpu_denoiser_run (SepCpuDenoiser *denoiser, SepJob *job);

G_END_DECLS
