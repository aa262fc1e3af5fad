/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The backend that filters on the CPU. */
#pragma once

#include "filter/backend.h"

G_BEGIN_DECLS

typedef enum {
  SEP_CPU_PLAIN_C = 0,
  SEP_CPU_AVX2 = 1 << 0,
  SEP_CPU_AVX512 = 1 << 1,
  SEP_CPU_NEON = 1 << 2,
  SEP_CPU_ALL = (1 << 3) - 1,
} SepCpuFeatures;

/* The instruction sets that this build can use on this processor. */
SepCpuFeatures sep_cpu_get_features (void);

/* Uses those of the `allowed` instruction sets that the processor has. */
SepBackend *sep_cpu_backend_new (const SepBackendOptions *options, SepCpuFeatures allowed);

G_END_DECLS
