/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The instruction sets of the CPU backend. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  SEP_CPU_PLAIN_C = 0,
  SEP_CPU_AVX2 = 1 << 0, /* with FMA */
  SEP_CPU_AVX512 = 1 << 1, /* F, BW, DQ, VL and VNNI */
  SEP_CPU_NEON = 1 << 2,
  SEP_CPU_ALL = (1 << 3) - 1,
} SepCpuFeatures;

/* The instruction sets that this build can use on this processor. */
SepCpuFeatures sep_cpu_get_features (void);

#ifdef __cplusplus
}
#endif
