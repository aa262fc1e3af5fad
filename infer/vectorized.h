/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <glib.h>

/* Compiles a static function for AVX2 too, and lets the loader choose. That gives the same results,
 * since it fuses no multiplication with an addition. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define SEP_VECTORIZED __attribute__ ((target_clones ("avx2", "default")))
#else
#define SEP_VECTORIZED
#endif
