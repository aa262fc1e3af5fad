/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compiled once for each instruction set. */
#include "filter/denoise/cpu/motion.h"
#include "filter/denoise/cpu/statistics.h"
#include "filter/denoise/cpu/tile.h"
#include "filter/denoise/cpu/unpack.h"

#if defined(SEP_DENOISE_AVX2)
#define PASSES sep_denoise_passes_avx2
#define NAME "avx2"
#elif defined(SEP_DENOISE_NEON)
#define PASSES sep_denoise_passes_neon
#define NAME "neon"
#else
#define PASSES sep_denoise_passes_c
#define NAME "c"
#endif

const SepDenoisePasses PASSES = {
  .name = NAME,
  .unpack = unpack_rows,
  .search = search_row,
  .refine = refine_row,
  .measure = measure_channel,
  .follow = follow_tracks,
  .filter = filter_tile,
};
