/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs plans on the CPU: cuts their patches into tiles and shares those among threads. */
#pragma once

#include "filter/cpu/backend.h"
#include "filter/workers.h"

G_BEGIN_DECLS

typedef struct SepCpuConvolver SepCpuConvolver;

/* Borrows the workers, and uses the instruction sets in `features`. NULL if memory runs out. */
SepCpuConvolver *sep_cpu_convolver_new (
    SepWorkers *workers, SepCpuFeatures features, GError **error);
void sep_cpu_convolver_free (SepCpuConvolver *convolver);

/* Writes the job's whole output, and its method. */
void sep_cpu_convolver_run (SepCpuConvolver *convolver, const SepLayout *layout, SepJob *job);

G_END_DECLS
