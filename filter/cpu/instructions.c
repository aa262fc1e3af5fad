/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "filter/cpu/instructions.h"

SepCpuFeatures
sep_cpu_get_features (void)
{
#if defined(__x86_64__)
  if (!__builtin_cpu_supports ("avx2") || !__builtin_cpu_supports ("fma"))
    return SEP_CPU_PLAIN_C;
  if (__builtin_cpu_supports ("avx512f") && __builtin_cpu_supports ("avx512bw") &&
      __builtin_cpu_supports ("avx512dq") && __builtin_cpu_supports ("avx512vl") &&
      __builtin_cpu_supports ("avx512vnni"))
    return SEP_CPU_AVX2 | SEP_CPU_AVX512;
  return SEP_CPU_AVX2;
#elif defined(__AARCH64EL__)
  return SEP_CPU_NEON;
#else
  return SEP_CPU_PLAIN_C;
#endif
}
